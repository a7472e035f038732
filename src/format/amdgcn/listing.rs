//! Splits a listing into kernels: their code, their `.amdhsa_kernel` descriptors, and their arguments.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::syntax::integer;
use crate::kernel::SyntaxError;
use crate::transform::Unsupported;

/// A line without its comment and its margins.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub number: usize,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn error(self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.number, 1, message)
    }
}

/// One entry of a kernel's `.args` metadata.
#[derive(Clone, Debug, Default)]
pub struct Parameter<'a> {
    pub name: Option<&'a str>,
    pub kind: &'a str,
    pub offset: u64,
    pub size: u64,
}

/// One kernel of a listing, not yet decoded.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    /// Such as `gfx90a`.
    pub(super) processor: &'a str,
    /// Labels, instructions and directives.
    pub(super) body: Vec<Source<'a>>,
    /// The descriptor's directives, without their `.amdhsa_`.
    settings: FxHashMap<&'a str, &'a str>,
    pub(super) parameters: Vec<Parameter<'a>>,
    /// The largest work-group that it was compiled for.
    pub(super) most_threads: u32,
    /// The directives that fill each read-only object of the listing.
    pub(super) constants: Arc<FxHashMap<&'a str, Vec<Source<'a>>>>,
}

impl Function<'_> {
    /// `default` if the directive is left out, and `None` if it is an expression and not a number.
    pub(super) fn setting(&self, name: &str, default: u64) -> Option<u64> {
        self.settings.get(name).map_or(Some(default), |value| integer(value))
    }

    pub(super) fn number(&self, name: &str, default: u64) -> Result<u64, Unsupported> {
        self.setting(name, default).ok_or_else(|| Unsupported(format!("`.amdhsa_{name}` is not a plain number")))
    }
}

fn lines(text: &str) -> impl Iterator<Item = Source<'_>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let all = text.lines().enumerate().map(|(index, line)| {
        let code = line.split_once(';').map_or(line, |(code, _)| code);
        Source { number: index + 1, text: code.split_once("//").map_or(code, |(code, _)| code).trim() }
    });
    all.filter(|line| !line.text.is_empty())
}

pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

pub fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

/// Whether `text` looks like AMDGCN assembly.
pub fn is_listing(text: &str) -> bool {
    lines(text).any(|line| matches!(first_word(line.text).0, ".amdgcn_target" | ".amdhsa_kernel" | ".AMDGPU.config"))
}

/// The kernels of a listing, in order.
pub fn kernels(text: &str) -> Result<Vec<Function<'_>>, SyntaxError> {
    let all: Vec<Source> = lines(text).collect();
    let last = all.last().copied().unwrap_or(Source { number: 1, text: "" });
    let mut processor = None;
    let mut symbols = FxHashMap::default();
    let mut descriptors = IndexMap::new();
    let mut parameters = FxHashMap::default();
    let (mut constants, mut is_read_only) = (FxHashMap::default(), false);
    let mut next = 0;
    while let Some(&line) = all.get(next) {
        next += 1;
        let mut section_until = |end: &str| {
            let length = all[next..].iter().position(|line| line.text == end);
            let section = &all[next..next + length.ok_or_else(|| line.error(format!("`{end}` is missing")))?];
            next += section.len();
            Ok::<_, SyntaxError>(section)
        };
        match first_word(line.text) {
            (".amdgcn_target", target) => {
                let target = unquoted(target);
                processor = target.find("gfx").and_then(|start| target[start..].split([':', '+']).next());
            }
            (".amdhsa_kernel", name) => {
                if descriptors.insert(unquoted(name), (line, section_until(".end_amdhsa_kernel")?)).is_some() {
                    return Err(line.error(format!("the kernel `{name}` has a second descriptor")));
                }
            }
            (".amdgpu_metadata", _) => metadata(text, section_until(".end_amdgpu_metadata")?, &mut parameters)?,
            (".section", section) => is_read_only = unquoted(section).starts_with(".rodata"),
            (".text" | ".data" | ".bss", _) => is_read_only = false,
            _ => match line.text.strip_suffix(':').map(unquoted) {
                Some(symbol) if is_read_only => {
                    let data = all[next..].iter().take_while(|line| !line.text.ends_with(':') && !ends_code(line.text));
                    constants.insert(symbol, data.copied().collect());
                }
                Some(symbol) if !symbol.starts_with(".L") => _ = symbols.entry(symbol).or_insert(next),
                _ => {}
            },
        }
    }
    if descriptors.is_empty() {
        return Err(last.error("the listing has no `.amdhsa_kernel`; compile a kernel for amdgcn-amd-amdhsa"));
    }
    let constants = Arc::new(constants);
    let function = |(name, (line, settings)): (_, (Source, _))| {
        let missing = |what: &str| line.error(format!("the kernel `{name}` has no {what}"));
        let start = *symbols.get(name).ok_or_else(|| missing("code"))?;
        let (parameters, most_threads) =
            parameters.remove(name).ok_or_else(|| missing("entry in `.amdgpu_metadata`"))?;
        Ok(Function {
            name,
            processor: processor.ok_or_else(|| missing("`.amdgcn_target` that names its processor"))?,
            body: all[start..].iter().copied().take_while(|line| !ends_code(line.text)).collect(),
            settings: descriptor(settings),
            constants: Arc::clone(&constants),
            parameters,
            most_threads,
        })
    };
    descriptors.into_iter().map(function).collect()
}

fn descriptor<'a>(lines: &[Source<'a>]) -> FxHashMap<&'a str, &'a str> {
    lines.iter().map(|line| first_word(line.text.strip_prefix(".amdhsa_").unwrap_or(line.text))).collect()
}

fn ends_code(line: &str) -> bool {
    line.starts_with(".Lfunc_end")
        || matches!(first_word(line).0, ".section" | ".rodata" | ".size" | ".amdhsa_kernel" | ".amdgpu_metadata")
}

/// The column at which `part` of `text` starts, with a tab stop every eight.
fn column(text: &str, part: &str) -> usize {
    let before = &text[..part.as_ptr().addr() - text.as_ptr().addr()];
    let margin = before.rsplit('\n').next().unwrap_or(before);
    margin.bytes().fold(0, |column, byte| if byte == b'\t' { column / 8 * 8 + 8 } else { column + 1 })
}

/// Reads `amdhsa.kernels` from the block-style YAML that LLVM prints.
fn metadata<'a>(
    text: &str,
    lines: &[Source<'a>],
    kernels: &mut FxHashMap<&'a str, (Vec<Parameter<'a>>, u32)>,
) -> Result<(), SyntaxError> {
    let list = lines.iter().skip_while(|line| line.text != "amdhsa.kernels:").skip(1);
    let list: Vec<Source> = list.copied().take_while(|line| line.text.starts_with(['-', '.'])).collect();
    let Some(depth) = list.first().map(|first| column(text, first.text)) else { return Ok(()) };
    for entry in list.chunk_by(|_, line| column(text, line.text) > depth) {
        let (mut name, mut parameters, mut field) = (None, Vec::<Parameter>::new(), "");
        let (mut field_depth, mut most_threads) = (None, u32::MAX);
        for &line in entry {
            let item = line.text.strip_prefix('-').filter(|rest| rest.starts_with([' ', '\t'])).map(str::trim_start);
            let pair = item.unwrap_or(line.text);
            let (key, value) = pair.split_once(':').map_or((pair, ""), |(key, value)| (key, unquoted(value)));
            let key_depth = column(text, pair);
            if key_depth <= *field_depth.get_or_insert(key_depth) {
                field = key;
                match key {
                    ".name" => name = Some(untagged(value)),
                    ".max_flat_workgroup_size" => most_threads = value.parse().unwrap_or(u32::MAX).max(1),
                    _ => {}
                }
            } else if field == ".args" {
                if item.is_some() {
                    parameters.push(Parameter::default());
                }
                let parameter = parameters.last_mut().ok_or_else(|| line.error("`.args` has to be a list"))?;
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
        kernels.extend(name.map(|name| (name, (parameters, most_threads))));
    }
    Ok(())
}

/// LLVM writes `!str n` for a name that YAML would take for a Boolean or a number.
fn untagged(value: &str) -> &str {
    unquoted(value.strip_prefix("!str ").unwrap_or(value))
}
