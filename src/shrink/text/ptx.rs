//! The steps that make PTX smaller.

use std::fmt;

use rustc_hash::FxHashSet;

use super::{Choose, Document};
use crate::format::without_comment;

#[derive(Clone)]
pub struct Module {
    lines: Vec<String>,
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !(c.is_alphanumeric() || "_$%".contains(c))).filter(|word| !word.is_empty())
}

/// How many registers are named by instructions, and are the result of none.
pub fn unset_registers(text: &str) -> usize {
    let (mut named, mut set) = (FxHashSet::default(), FxHashSet::default());
    for line in text.lines().map(str::trim).filter(|line| line.ends_with(';') && !line.starts_with('.')) {
        named.extend(words(line).filter(|word| word.starts_with('%')));
        let parts = line.splitn(2 + usize::from(line.starts_with('@')), char::is_whitespace);
        let operands = parts.last().unwrap_or_default().trim_start();
        let results = operands.split(if operands.starts_with('{') { '}' } else { ',' }).next();
        set.extend(results.filter(|results| !results.starts_with('[')).into_iter().flat_map(words));
    }
    named.difference(&set).count()
}

impl Module {
    pub fn new(text: &str) -> Module {
        let lines = text.lines().map(|line| without_comment(line, "//")).filter(|line| !line.is_empty());
        Module { lines: lines.map(String::from).collect() }
    }

    /// Functions and sections, each from its first line to the brace that closes it.
    fn drop_functions(&mut self, choose: Choose) {
        let (mut is_inside, mut is_dropped, mut depth) = (false, false, 0);
        self.lines.retain(|line| {
            let starts_one = line.split_whitespace().any(|word| matches!(word, ".entry" | ".func" | ".section"));
            if starts_one && !is_inside {
                (is_inside, is_dropped) = (true, choose());
            }
            let is_kept = !(is_inside && is_dropped);
            depth += line.matches('{').count() as i64 - line.matches('}').count() as i64;
            is_inside &= depth > 0 || !line.ends_with(['}', ';']);
            is_kept
        });
    }

    fn drop_statements(&mut self, choose: Choose) {
        let is_statement = |line: &str| {
            let first = line.split_whitespace().next().unwrap_or_default();
            (line.ends_with(';') && first != ".reg") || matches!(first, ".loc" | ".file" | ".maxntid" | ".minnctapersm")
        };
        self.lines.retain(|line| !(is_statement(line) && choose()));
    }

    /// The type that a `.reg` line gives `register`, by itself or in a row such as `%r<9>`.
    fn type_of(&self, register: &str) -> Option<&str> {
        let row = register.trim_end_matches(|c: char| c.is_ascii_digit());
        let declares =
            |line: &&String| line.contains(".reg") && words(line).any(|word| word == register || word == row);
        words(self.lines.iter().find(declares)?).nth(1)
    }

    /// An instruction that gives 0 needs none of those that made its operands.
    fn zero_results(&mut self, choose: Choose) {
        for position in 0..self.lines.len() {
            let line = &self.lines[position];
            let Some((opcode, operands)) = line.trim().split_once(char::is_whitespace) else { continue };
            let (Some((result, _)), false) = (operands.trim().split_once(','), opcode.starts_with(['.', '@'])) else {
                continue;
            };
            if let Some(kind) = self.type_of(result)
                && !line.ends_with(", 0;")
                && choose()
            {
                self.lines[position] = format!("\tmov.{} {result}, 0;", kind.replace(['f', 'u', 's'], "b"));
            }
        }
    }

    fn drop_guards(&mut self, choose: Choose) {
        for line in self.lines.iter_mut().filter(|line| line.trim_start().starts_with('@')) {
            if let Some((_, instruction)) = line.trim_start().split_once(char::is_whitespace)
                && choose()
            {
                *line = format!("\t{instruction}");
            }
        }
    }

    fn drop_declarations(&mut self, choose: Choose) {
        let is_one = |line: &str| [".reg", ".param"].iter().any(|start| line.trim_start().starts_with(start));
        self.lines.retain(|line| !(is_one(line) && choose()));
    }
}

impl Document for Module {
    const STEPS: &'static [fn(&mut Module, Choose)] = &[
        Module::drop_functions,
        Module::drop_statements,
        Module::zero_results,
        Module::drop_guards,
        Module::drop_declarations,
    ];

    fn tidy(&mut self) {
        let is_named_once =
            |label: &str| self.lines.iter().flat_map(|line| words(line)).filter(|&it| it == label).count() == 1;
        let is_dead = |line: &&String| line.trim().strip_suffix(':').is_some_and(is_named_once);
        self.lines = self.lines.iter().filter(|line| !is_dead(line)).cloned().collect();
        // The last parameter has no comma.
        for position in 1..self.lines.len() {
            if self.lines[position].trim() == ")" && self.lines[position - 1].ends_with(',') {
                self.lines[position - 1].pop();
            }
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
