//! Reads `amdhsa.kernels` from the block-style YAML that LLVM prints.

use rustc_hash::FxHashMap;

use super::listing::{Source, unquoted};
use super::syntax::integer;
use crate::kernel::{Dimensions, SyntaxError};

/// One entry of a kernel's `.args`.
#[derive(Clone, Debug, Default)]
pub struct Parameter<'a> {
    pub name: Option<&'a str>,
    pub kind: &'a str,
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Metadata<'a> {
    pub parameters: Vec<Parameter<'a>>,
    /// The largest work-group that the kernel was compiled for.
    pub most_threads: Option<u32>,
    pub required_block: Option<Dimensions>,
}

/// The column at which `part` of `text` starts, with a tab stop every eight.
fn column(text: &str, part: &str) -> usize {
    let before = &text[..part.as_ptr().addr() - text.as_ptr().addr()];
    let margin = before.rsplit('\n').next().unwrap_or(before);
    margin.bytes().fold(0, |column, byte| if byte == b'\t' { column / 8 * 8 + 8 } else { column + 1 })
}

/// Adds the kernels that `lines` of `text` describe.
pub fn read<'a>(
    text: &str,
    lines: &[Source<'a>],
    kernels: &mut FxHashMap<&'a str, Metadata<'a>>,
) -> Result<(), SyntaxError> {
    let list = lines.iter().skip_while(|line| line.text != "amdhsa.kernels:").skip(1);
    let list: Vec<Source> = list.copied().take_while(|line| line.text.starts_with(['-', '.'])).collect();
    let Some(depth) = list.first().map(|first| column(text, first.text)) else { return Ok(()) };
    for entry in list.chunk_by(|_, line| column(text, line.text) > depth) {
        let (mut name, mut metadata) = (None, Metadata::default());
        // The kernel's own field that the lines are in, and the column of those fields.
        let (mut field, mut field_depth) = ("", None);
        let mut required = Vec::new();
        for &line in entry {
            let item = line.text.strip_prefix('-').filter(|rest| rest.starts_with([' ', '\t'])).map(str::trim_start);
            let pair = item.unwrap_or(line.text);
            let (key, value) = pair.split_once(':').map_or((pair, ""), |(key, value)| (key, unquoted(value)));
            let key_depth = column(text, pair);
            if key_depth <= *field_depth.get_or_insert(key_depth) {
                field = key;
                match key {
                    ".name" => name = Some(untagged(value)),
                    ".max_flat_workgroup_size" => metadata.most_threads = value.parse().ok().filter(|&most| most > 0),
                    _ => {}
                }
            } else if field == ".reqd_workgroup_size" {
                required.push(pair);
            } else if field == ".args" {
                if item.is_some() {
                    metadata.parameters.push(Parameter::default());
                }
                let parameter = metadata.parameters.last_mut().ok_or_else(|| line.error("`.args` has to be a list"))?;
                let number = || integer(value).ok_or_else(|| line.error(format!("`{key}` has to be a number")));
                match key {
                    ".name" => parameter.name = Some(untagged(value)),
                    ".value_kind" => parameter.kind = value,
                    ".offset" => parameter.offset = number()?,
                    ".size" => parameter.size = number()?,
                    _ => {}
                }
            }
        }
        metadata.required_block = required.join(",").parse().ok();
        if let Some(name) = name {
            kernels.insert(name, metadata);
        }
    }
    Ok(())
}

/// LLVM writes `!str n` for a name that YAML would take for a Boolean or a number.
fn untagged(value: &str) -> &str {
    unquoted(value.strip_prefix("!str ").unwrap_or(value))
}
