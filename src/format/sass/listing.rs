//! Cuts the output of `nvdisasm` into kernels: their code, parameters, constants and memory sizes.

use std::sync::Arc;

use indexmap::IndexMap;

use super::entry::{DRIVERS_STACK_BYTES, Entry, Item, stack_for, without_comments};
use super::link::linked;
use super::statement::number;
use super::variables::Variables;
use crate::kernel::{Dimensions, Line, SyntaxError, limits};
use crate::lift::{Declared, Object, Passed};

/// A record of an `.nv.info` section, under the name that its comment gives.
struct Record<'a> {
    name: &'a str,
    line: usize,
    /// What its `.word` and `.short` lines say, after the one that gives its size.
    fields: Vec<&'a str>,
    bytes: Vec<u8>,
}

#[derive(Default)]
struct Section<'a> {
    line: usize,
    items: Vec<(Line, Item)>,
    is_entry: bool,
    records: Vec<Record<'a>>,
    bytes: Vec<u8>,
    /// The values that are left to the linker, each with its offset.
    symbols: Vec<(u64, &'a str)>,
    labels: Vec<(u64, &'a str)>,
    alignment: u64,
    /// The bytes that `.zero` reserves at its end.
    zeros: u64,
}

fn error(line: usize, message: impl Into<String>) -> SyntaxError {
    SyntaxError::new(line, 1, message)
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

impl<'a> Section<'a> {
    /// Whether a function gives back a frame of the stack, whose pointer is R1. A kernel just exits.
    fn has_called_frames(&self) -> bool {
        let pops = |text: &str| text.contains(" R1, R1, 0x") || text.contains(" R1, PT, PT, R1, 0x");
        let is_pop = |text: &str| pops(text) && !text.contains(" 0xfff");
        self.items.iter().any(|(_, item)| matches!(item, Item::Instruction { text, .. } if is_pop(text)))
    }

    fn read_code(&mut self, line: &str, number: usize) {
        let (address, text) = without_comments(line);
        let mut text = text.trim();
        let (word, rest) = first_word(text);
        if let Some(label) = word.strip_suffix(':') {
            self.items.push((Line::new(number), Item::Label(label.into())));
            text = rest;
        }
        self.is_entry |= word == ".other" && rest.contains("STO_CUDA_ENTRY");
        const DIRECTIVES: [&str; 9] =
            [".align", ".global", ".weak", ".local", ".type", ".size", ".other", ".sectioninfo", ".sectionflags"];
        // Braces pair two instructions that issue together, and still take effect in order.
        let text = text.trim_matches(|c: char| matches!(c, '{' | '}' | ';') || c.is_whitespace());
        if !text.is_empty() && !DIRECTIVES.contains(&word) {
            self.items.push((Line::new(number), Item::Instruction { address, text: text.into() }));
        }
    }

    fn read_data(&mut self, line: &'a str, at: usize) -> Result<(), SyntaxError> {
        let line = line.strip_prefix("/*").and_then(|rest| rest.split_once("*/")).map_or(line, |(_, rest)| rest.trim());
        let (directive, values) = first_word(line);
        let size = match directive {
            ".byte" => 1,
            ".short" => 2,
            ".word" => 4,
            ".dword" => 8,
            ".zero" => {
                let zeros = number(values).map(|zeros| zeros.saturating_add(self.zeros));
                self.zeros = zeros.ok_or_else(|| error(at, "expected a number of bytes"))?;
                return Ok(());
            }
            ".align" => {
                self.alignment = self.alignment.max(number(values).unwrap_or(0));
                return Ok(());
            }
            _ => {
                let offset = self.size();
                self.labels.extend(directive.strip_suffix(':').map(|label| (offset, label)));
                return Ok(());
            }
        };
        if let Some(record) = self.records.last_mut() {
            match size {
                1 => record.bytes.extend(values.split(',').filter_map(|value| Some(number(value.trim())? as u8))),
                _ if values.starts_with('(') => {}
                _ => record.fields.push(values),
            }
            return Ok(());
        }
        if self.zeros.saturating_add(self.bytes.len() as u64) > limits::MEMORY_BYTES {
            return Err(error(at, format!("a section is past the limit of {} bytes", limits::MEMORY_BYTES)));
        }
        self.bytes.resize(self.bytes.len() + std::mem::take(&mut self.zeros) as usize, 0);
        for text in values.split(',').map(str::trim) {
            let value = number(text);
            if value.is_none() {
                self.symbols.push((self.bytes.len() as u64, text));
            }
            self.bytes.extend(&value.unwrap_or(0).to_le_bytes()[..size]);
        }
        Ok(())
    }

    fn size(&self) -> u64 {
        self.zeros.saturating_add(self.bytes.len() as u64)
    }

    /// Adds the section's variables. Each reaches to the next label.
    fn add_variables(&self, variables: &mut Variables, is_constant: bool) {
        for (position, &(start, name)) in self.labels.iter().enumerate() {
            let end = self.labels.get(position + 1).map_or(self.size(), |&(next, _)| next);
            if name.starts_with('.') {
                continue;
            }
            let mut object = Object { is_read_only: is_constant, ..Object::default() };
            let stored = |offset: u64| offset.min(self.bytes.len() as u64) as usize;
            object.append(&self.bytes[stored(start)..stored(end)]);
            object.append_zeros(end - start - object.bytes);
            let next_symbol = self.symbols.get(self.symbols.partition_point(|&(offset, _)| offset < start));
            let is_plain = next_symbol.is_none_or(|&(offset, _)| offset >= end);
            variables.objects.insert(name.into(), is_plain.then_some(object));
            if is_constant {
                variables.constants.push((name.into(), start..end));
            }
        }
    }

    fn records(&self, name: &str) -> impl Iterator<Item = &Record<'a>> {
        self.records.iter().filter(move |record| record.name == name)
    }

    fn block(&self, name: &str) -> Option<Dimensions> {
        let sizes = self.records(name).next()?.fields.iter().map(|field| u32::try_from(number(field)?).ok());
        let sizes: [u32; 3] = sizes.collect::<Option<Vec<u32>>>()?.try_into().ok()?;
        (!sizes.contains(&0)).then_some(Dimensions(sizes))
    }

    fn parameters(&self) -> Result<Vec<Declared>, SyntaxError> {
        let field = |record: &Record, position: usize| {
            let value = record.fields.get(position).and_then(|field| number(field)).filter(|&value| value <= 0xffff);
            value.ok_or_else(|| error(record.line, format!("this {} record is incomplete", record.name)))
        };
        let start = self.records("EIATTR_PARAM_CBANK").next().map(|record| field(record, 1)).transpose()?;
        let mut parameters = Vec::new();
        // The second form is for a kernel with over 4 KB of parameters.
        for record in self.records("EIATTR_KPARAM_INFO").chain(self.records("EIATTR_KPARAM_INFO_V2")) {
            let (start, bytes) = match (start, &record.bytes[..]) {
                (Some(start), _) if record.name.ends_with("V2") => (start, field(record, 3)?),
                (Some(start), &[_, _, _, _, low, high]) => (start, u64::from(u16::from_le_bytes([low, high]) >> 2)),
                _ => return Err(error(record.line, "this parameter has no size, or no EIATTR_PARAM_CBANK to lie in")),
            };
            let (ordinal, offset) = (field(record, 1)?, start + field(record, 2)?);
            parameters
                .push((ordinal, Declared { name: format!("param{ordinal}"), passed: Passed::Unsaid, offset, bytes }));
        }
        parameters.sort_by_key(|&(ordinal, _)| ordinal);
        Ok(parameters.into_iter().map(|(_, parameter)| parameter).collect())
    }
}

/// The number in the header's `EF_CUDA_SM75`, or in the `.target sm_75` of later releases.
pub fn generation(line: &str) -> Option<u32> {
    let rest = match first_word(line) {
        (".headerflags", flags) => flags.split_once("EF_CUDA_SM")?.1,
        (".target", target) => target.strip_prefix("sm_")?,
        _ => return None,
    };
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Whether `text` looks like the output of `nvdisasm` or `cuobjdump`.
pub fn is_listing(text: &str) -> bool {
    text.lines().any(|line| match first_word(line.trim_start_matches('\u{feff}').trim()) {
        (".headerflags", flags) => flags.contains("EF_CUDA"),
        (word, _) => word == ".elftype",
    })
}

fn variables(sections: &IndexMap<&str, Section>) -> Variables {
    let mut variables = Variables::default();
    for (name, is_constant) in [(".nv.constant3", true), (".nv.global", false), (".nv.global.init", false)] {
        if let Some(section) = sections.get(name) {
            section.add_variables(&mut variables, is_constant);
        }
    }
    if let Some(table) = sections.get(".nv.constant4") {
        variables.addresses = table.symbols.iter().map(|&(offset, symbol)| (offset, symbol.into())).collect();
    }
    variables
}

/// Every kernel of a listing, in its order.
pub fn kernels(text: &str) -> Result<Vec<Entry>, SyntaxError> {
    let mut sections: IndexMap<&str, Section> = IndexMap::new();
    let (mut target, mut current) = (None, None);
    for (line, at) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
        let (line, comment) = line.split_once("//").map_or((line, ""), |(line, comment)| (line.trim_end(), comment));
        if let (".section", rest) = first_word(line) {
            let name = rest.split(',').next().unwrap_or(rest).trim();
            let (index, earlier) = sections.insert_full(name, Section { line: at, ..Section::default() });
            if let Some(earlier) = earlier {
                return Err(error(at, format!("section `{name}` was already given on line {}", earlier.line)));
            }
            current = Some(index);
        } else if let Some((name, section)) = current.and_then(|index| sections.get_index_mut(index)) {
            if name.starts_with(".text.") {
                section.read_code(line, at);
            } else if let Some((_, name)) = comment.split_once("nvinfo").and_then(|(_, rest)| rest.split_once(':')) {
                section.records.push(Record { name: name.trim(), line: at, fields: Vec::new(), bytes: Vec::new() });
            } else if name.starts_with(".nv.") {
                section.read_data(line, at)?;
            }
        } else {
            target = target.or(generation(line));
        }
    }
    let generation = target.ok_or_else(|| error(1, "the listing does not name its architecture, such as sm_75"))?;
    let stack_sizes = sections.get(".nv.info").into_iter().flat_map(|info| info.records("EIATTR_MIN_STACK_SIZE"));
    let stack_sizes: IndexMap<&str, u64> =
        stack_sizes.filter_map(|record| Some((*record.fields.first()?, number(record.fields.get(1)?)?))).collect();
    let (variables, mut entries) = (Arc::new(variables(&sections)), Vec::new());
    for (name, code) in sections.iter().filter(|(_, section)| section.is_entry) {
        let name = name.trim_start_matches(".text.");
        let own = |prefix: &str| sections.get(&*format!("{prefix}.{name}"));
        let info = own(".nv.info").ok_or_else(|| {
            error(code.line, format!("the parameters of `{name}` are missing: run nvdisasm without -c"))
        })?;
        let literals = own(".nv.constant2").filter(|section| section.symbols.is_empty() && section.size() <= 1 << 16);
        let frames = stack_sizes.get(&*format!("index@({name})")).copied().unwrap_or(0);
        let mut stack_bytes = frames.saturating_add(if code.has_called_frames() { DRIVERS_STACK_BYTES } else { 0 });
        let linked = linked(name, |function| Some(&sections.get(&*format!(".text.{function}"))?.items));
        if let Some(items) = &linked {
            stack_bytes = stack_for(items);
        }
        entries.push(Entry {
            name: name.into(),
            generation,
            items: linked.unwrap_or_else(|| code.items.clone()),
            parameters: Some(info.parameters()?),
            literals: literals.map_or(Vec::new(), |bank| [&bank.bytes[..], &vec![0; bank.zeros as usize]].concat()),
            stack_bytes,
            required_block: info.block("EIATTR_REQNTID"),
            largest_block: info.block("EIATTR_MAX_THREADS"),
            shared_bytes: own(".nv.shared").map_or(0, Section::size),
            may_have_dynamic_shared: own(".nv.shared").is_some_and(|section| section.alignment >= 16),
            variables: Arc::clone(&variables),
        });
    }
    if entries.is_empty() {
        return Err(error(1, "the listing has no kernel: give the whole output of nvdisasm or of `cuobjdump -sass`"));
    }
    Ok(entries)
}
