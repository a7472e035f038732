//! Splits a listing into functions and variables. A kernel is a function with an `.amdhsa_kernel` descriptor.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::aco;
use super::metadata::{self, Metadata};
use super::symbols::mentioned_symbol;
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

/// One function of a listing, not yet decoded.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    /// Such as `gfx90a`.
    pub processor: &'a str,
    /// Labels, instructions and directives.
    pub body: Vec<Source<'a>>,
    pub is_kernel: bool,
    /// The descriptor's directives, without their `.amdhsa_`.
    pub settings: FxHashMap<&'a str, &'a str>,
    pub metadata: Metadata<'a>,
}

impl Function<'_> {
    /// `default` if the directive is left out, and `None` if it is an expression and not a number.
    pub fn setting(&self, name: &str, default: u64) -> Option<u64> {
        self.settings.get(name).map_or(Some(default), |value| integer(value))
    }

    pub fn number(&self, name: &str, default: u64) -> Result<u64, Unsupported> {
        self.setting(name, default).ok_or_else(|| Unsupported(format!("`.amdhsa_{name}` is not a plain number")))
    }
}

/// The directives that fill a variable.
pub struct Variable<'a> {
    pub directives: Vec<Source<'a>>,
    pub is_read_only: bool,
}

/// The functions of a listing. Each is decoded only when it is asked for.
pub struct Listing<'a> {
    /// Those that can be checked come first, and then those that only others call.
    pub(super) functions: IndexMap<&'a str, Function<'a>>,
    pub(super) entries: usize,
    pub(super) variables: FxHashMap<&'a str, Variable<'a>>,
    /// Whether it is for the HSA runtime, which lets plain accesses be misaligned.
    pub(super) is_hsa: bool,
    /// The wave of a function that does not show its own.
    pub(super) usual_wave: Option<u32>,
    /// For a listing of ACO, which has one function.
    pub(super) aco: Option<Box<aco::Shader<'a>>>,
}

/// `text` up to its comment.
fn code_of(text: &str) -> &str {
    // A string may hold any character.
    if text.trim_start().starts_with(".asci") {
        return text;
    }
    let code = text.split_once(';').map_or(text, |(code, _)| code);
    code.split_once("//").map_or(code, |(code, _)| code)
}

pub fn lines(text: &str) -> impl Iterator<Item = Source<'_>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let all = text.lines().enumerate().map(|(index, line)| Source { number: index + 1, text: code_of(line).trim() });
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
    const SIGNS: [&str; 4] = [".amdgcn_target", ".amdhsa_kernel", ".AMDGPU.config", aco::FIRST_DIRECTIVE];
    lines(text).any(|line| SIGNS.contains(&first_word(line.text).0))
}

/// Whether `line` is past the code or the data of the symbol before it.
fn ends_symbol(line: &str) -> bool {
    const ENDS: [&str; 6] = [".section", ".rodata", ".size", ".type", ".amdhsa_kernel", ".amdgpu_metadata"];
    line.starts_with(".Lfunc_end") || ENDS.contains(&first_word(line).0)
}

/// What one pass over the lines finds.
#[derive(Default)]
struct Survey<'a> {
    target: Option<&'a str>,
    /// Where each symbol's lines start.
    starts: FxHashMap<&'a str, usize>,
    /// The functions, each with the line that declares it.
    functions: IndexMap<&'a str, Source<'a>>,
    descriptors: FxHashMap<&'a str, FxHashMap<&'a str, &'a str>>,
    metadata: FxHashMap<&'a str, Metadata<'a>>,
    variables: FxHashMap<&'a str, Variable<'a>>,
    exported: FxHashSet<&'a str>,
    hidden: FxHashSet<&'a str>,
    mentioned: FxHashSet<&'a str>,
}

impl<'a> Survey<'a> {
    fn of(text: &str, all: &[Source<'a>]) -> Result<Survey<'a>, SyntaxError> {
        let mut survey = Survey::default();
        let (mut section, mut next) = (".text", 0);
        while let Some(&line) = all.get(next) {
            next += 1;
            let mut block_until = |end: &str| {
                let length = all[next..].iter().position(|line| line.text == end);
                let block = &all[next..next + length.ok_or_else(|| line.error(format!("`{end}` is missing")))?];
                next += block.len();
                Ok::<_, SyntaxError>(block)
            };
            let (word, rest) = first_word(line.text);
            let symbol = unquoted(rest.split(',').next().unwrap_or(rest));
            match word {
                ".amdgcn_target" => survey.target = Some(unquoted(rest)),
                ".amdhsa_kernel" => {
                    let lines = block_until(".end_amdhsa_kernel")?.iter();
                    let settings = lines.map(|line| first_word(line.text.trim_start_matches(".amdhsa_"))).collect();
                    if survey.descriptors.insert(symbol, settings).is_some() {
                        return Err(line.error(format!("the kernel `{symbol}` has a second descriptor")));
                    }
                    survey.functions.insert(symbol, line);
                }
                ".amdgpu_metadata" => metadata::read(text, block_until(".end_amdgpu_metadata")?, &mut survey.metadata)?,
                ".section" => section = symbol,
                ".text" | ".data" | ".bss" => section = word,
                ".type" if rest.ends_with("@function") => _ = survey.functions.insert(symbol, line),
                ".globl" | ".global" | ".weak" => _ = survey.exported.insert(symbol),
                ".hidden" => _ = survey.hidden.insert(symbol),
                ".comm" | ".amdgpu_lds" => {
                    survey.variables.insert(symbol, Variable { directives: vec![line], is_read_only: false });
                }
                _ => match line.text.strip_suffix(':').map(unquoted) {
                    Some(label) if [".rodata", ".data", ".bss"].iter().any(|kind| section.starts_with(kind)) => {
                        let data = all[next..].iter().take_while(|it| !it.text.ends_with(':') && !ends_symbol(it.text));
                        let is_read_only = section.starts_with(".rodata");
                        survey.variables.insert(label, Variable { directives: data.copied().collect(), is_read_only });
                    }
                    Some(label) => _ = survey.starts.entry(label).or_insert(next),
                    None => survey.mentioned.extend(mentioned_symbol(line.text)),
                },
            }
        }
        Ok(survey)
    }

    /// Whether code outside the listing can call `name`. Clang hides the helpers of a kernel, but exports them too.
    fn is_entry(&self, name: &str) -> bool {
        let is_helper = self.hidden.contains(name) && self.mentioned.contains(name);
        self.descriptors.contains_key(name) || (self.exported.contains(name) && !is_helper)
    }
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str) -> Result<Listing<'a>, SyntaxError> {
        let all: Vec<Source> = lines(text).collect();
        if all.iter().any(|line| first_word(line.text).0 == aco::FIRST_DIRECTIVE) {
            return aco::parse(text);
        }
        let mut survey = Survey::of(text, &all)?;
        survey.functions.retain(|name, _| survey.starts.contains_key(name) || survey.descriptors.contains_key(name));
        let mut names: IndexSet<&str> = survey.functions.keys().copied().filter(|name| survey.is_entry(name)).collect();
        let entries = names.len();
        if entries == 0 {
            let last = all.last().copied().unwrap_or(Source { number: 1, text: "" });
            return Err(last.error("the listing has no `.amdhsa_kernel`, and no function that is exported"));
        }
        names.extend(survey.functions.keys());
        let target = survey.target.unwrap_or("");
        let processor = target.find("gfx").and_then(|start| target[start..].split([':', '+']).next());
        let starts: FxHashSet<usize> = names.iter().filter_map(|name| survey.starts.get(name).copied()).collect();
        let mut functions = IndexMap::new();
        for name in names {
            let settings = survey.descriptors.remove(name);
            let (is_kernel, line) = (settings.is_some(), survey.functions[name]);
            let kind = if is_kernel { "kernel" } else { "function" };
            let missing = |what: &str| line.error(format!("the {kind} `{name}` has no {what}"));
            let start = *survey.starts.get(name).ok_or_else(|| missing("code"))?;
            let processor = processor.ok_or_else(|| missing("`.amdgcn_target` that names its processor"))?;
            let metadata = match survey.metadata.remove(name) {
                None if is_kernel => return Err(missing("entry in `.amdgpu_metadata`")),
                metadata => metadata.unwrap_or_default(),
            };
            let own = (start..all.len()).take_while(|&at| !ends_symbol(all[at].text) && !starts.contains(&(at + 1)));
            let (body, settings) = (own.map(|at| all[at]).collect(), settings.unwrap_or_default());
            functions.insert(name, Function { name, processor, body, is_kernel, settings, metadata });
        }
        let usual_wave = functions.values().find_map(Function::own_wave);
        let is_hsa = target.contains("-amdhsa-");
        Ok(Listing { functions, entries, variables: survey.variables, is_hsa, usual_wave, aco: None })
    }
}
