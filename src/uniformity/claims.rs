//! Asks `opt` what it takes for uniform, and reads its answer.

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Claimed;
use crate::error::Error;
use crate::format::Refusal;
use crate::format::llvm::{Module, Probed, keep_probes};
use crate::kernel::{Line, Source};
use crate::outside::{Breakdown, Template, Tool};

const PRINTING: [&str; 5] = ["-S", "-passes=print<uniformity>", "{in}", "-o", "{out}"];

/// An `opt`, with the user's options.
#[derive(Clone)]
pub struct Analysis {
    pub tool: Tool,
}

/// What is called uniform in one function.
#[derive(Debug, Default, PartialEq)]
struct Uniform {
    is_everything: bool,
    listed: FxHashSet<Probed>,
}

/// The answer for one module.
pub struct Printed {
    /// The module as `opt` has read it, with the names and numbers that the claims use.
    pub text: String,
    functions: FxHashMap<String, Uniform>,
}

impl Analysis {
    /// `command` is the value of the option `flag`.
    pub fn new(command: &str, flag: &str, timeout: Duration) -> Result<Analysis, Error> {
        let words = Template::parse(command, flag)?.words;
        if words.iter().any(|word| word.contains("{in}") || word.contains("{out}") || word.contains("-passes")) {
            return Err(Error(format!("{flag} takes LLVM's `opt` with no files and no passes, such as `opt-22`")));
        }
        let words = words.into_iter().chain(PRINTING.map(String::from));
        Ok(Analysis { tool: Tool::new(Template::new(words), timeout) })
    }

    /// The program and its options, as the user gave them.
    pub fn words(&self) -> Vec<String> {
        let mut words = self.tool.command().words;
        words.truncate(words.len() - PRINTING.len());
        words
    }

    /// Unless it `has_to_end`, an interrupt kills `opt`.
    pub fn run(&self, module: &str, has_to_end: bool) -> Result<Result<Printed, Breakdown>, Error> {
        let answer = self.tool.output_and_log(module, "ll", has_to_end)?;
        Ok(answer.map(|(text, log)| Printed { text, functions: claims_in(&log) }))
    }
}

/// Only what is listed with no `DIVERGENT:` counts, so a line that is not understood makes no claim.
fn claims_in(log: &str) -> FxHashMap<String, Uniform> {
    let mut functions = FxHashMap::default();
    for part in log.split("UniformityInfo for function '").skip(1) {
        let Some((name, body)) = part.split_once("':\n") else { continue };
        let mut uniform = Uniform { is_everything: body.starts_with("ALL VALUES UNIFORM"), ..Uniform::default() };
        for block in body.split("\nBLOCK ").skip(1) {
            let Some((label, rest)) = block.split_once("\nDEFINITIONS\n") else { continue };
            let Some((definitions, terminator)) = rest.split_once("TERMINATORS\n") else { continue };
            for (value, _) in definitions.lines().filter_map(definition) {
                uniform.listed.insert(Probed::Value(value.into()));
            }
            if !terminator.trim_start().starts_with("DIVERGENT:") {
                uniform.listed.insert(Probed::Branch(label.into()));
            }
        }
        functions.insert(name.into(), uniform);
    }
    functions
}

/// The name that a line defines, and its instruction.
fn definition(line: &str) -> Option<(&str, &str)> {
    let (name, instruction) = line.trim_start().strip_prefix('%')?.split_once(" = ")?;
    Some((name.trim_matches('"'), instruction))
}

impl Printed {
    /// Whether the claims can be held against `module` itself, since `opt` has renamed and replaced nothing in it.
    pub fn has_the_names_of(&self, module: &str) -> bool {
        fn names(text: &str) -> impl Iterator<Item = &str> {
            let values = text.lines().filter_map(definition).filter(|(_, rest)| !rest.starts_with("type "));
            let labels = text.lines().filter_map(|line| line.split_whitespace().next()?.strip_suffix(':'));
            values.map(|(name, _)| name).chain(labels)
        }
        names(module).eq(names(&self.text))
    }

    /// `source` is the function `name` of `module`, which has to have been read with probes.
    pub fn claimed(&self, module: &Module, name: &str, mut source: Source) -> Result<Claimed, Refusal> {
        let refusal = |message: &str| Refusal::Unsupported { line: Line::default(), message: message.into() };
        if !module.is_gpu() {
            return Err(refusal("the module is for no GPU, so LLVM calls everything uniform: give `opt` an -mtriple"));
        }
        let uniform = self.functions.get(name).ok_or_else(|| refusal("`opt` printed no analysis of this function"))?;
        let probes = keep_probes(&mut source.kernel, |it| uniform.is_everything || uniform.listed.contains(it));
        // Claims are about lanes, even in a function that never asks which it is.
        source.is_solitary = false;
        Ok(Claimed { source, probes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_not_called_divergent_is_a_claim() {
        let log = "UniformityInfo for function 'k':\nTEMPORAL DIVERGENCE LIST:\nValue         :  %n = add i32 1, 2\n\n\
                   BLOCK top\nDEFINITIONS\n  DIVERGENT:   %lane = call i32 @id()\n     %\"a b\" = add i32 1, 2\n\
                   TERMINATORS\n  DIVERGENT:   br i1 %c, label %5, label %top\nEND BLOCK\n\n\
                   BLOCK 5\nDEFINITIONS\nTERMINATORS\n     br i1 %d, label %5, label %top\nEND BLOCK\n\
                   UniformityInfo for function 'plain':\nALL VALUES UNIFORM\n";
        let claims = claims_in(log);
        let listed = [Probed::Value("a b".into()), Probed::Branch("5".into())].into_iter().collect();
        assert_eq!(claims["k"], Uniform { is_everything: false, listed });
        assert!(claims["plain"].is_everything && claims.len() == 2);
    }
}
