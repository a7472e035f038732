//! LLVM IR as functions, blocks and lines of text, to be changed and printed again. It takes IR as LLVM prints it, with
//! one instruction to a line, and knows nothing of types.

use std::fmt;
use std::ops::Range;

use crate::format::without_comment;

#[derive(Clone)]
pub struct Module {
    pub items: Vec<Item>,
    /// The function that has to stay, with its `@`.
    pub kept: Option<String>,
}

/// A line outside all functions, or a function: its first line and its blocks.
#[derive(Clone)]
pub struct Item {
    pub head: String,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Default)]
pub struct Block {
    /// With its `%`. An entry may have none.
    pub label: Option<String>,
    /// A `switch` is one, with line breaks in it.
    pub instructions: Vec<String>,
}

/// Where `text` has names that start with one of `sigils`.
pub fn spans<'a>(text: &'a str, sigils: &'a [char]) -> impl Iterator<Item = Range<usize>> + 'a {
    text.match_indices(sigils).filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find(|c: char| !(c.is_alphanumeric() || "-$._".contains(c))).unwrap_or(rest.len()),
        };
        (length > 0).then_some(start..start + 1 + length)
    })
}

pub fn locals(text: &str) -> impl Iterator<Item = &str> {
    spans(text, &['%']).map(|span| &text[span])
}

pub fn rename(text: &mut String, old: &str, new: &str) {
    let found: Vec<Range<usize>> = spans(text, &['%']).filter(|span| text[span.clone()] == *old).collect();
    for span in found.into_iter().rev() {
        text.replace_range(span, new);
    }
}

/// The name that an instruction defines, and what follows its `=`.
pub fn result(instruction: &str) -> Option<(&str, &str)> {
    instruction.split_once(" = ").filter(|(name, _)| name.starts_with('%'))
}

/// What comes before a phi's first entry, and each entry's value and block.
pub fn phi(instruction: &str) -> Option<(&str, Vec<(&str, &str)>)> {
    let (head, entries) = instruction.split_once("[ ").or(instruction.split_once('['))?;
    result(head).filter(|(_, rest)| rest.starts_with("phi "))?;
    let entries = entries.split(']').filter_map(|entry| entry.trim_start_matches([',', ' ', '[']).rsplit_once(','));
    Some((head, entries.map(|(value, block)| (value.trim(), block.trim())).collect()))
}

impl Block {
    pub fn successors(&self) -> Vec<&str> {
        let targets = self.instructions.last().into_iter().flat_map(|last| last.split("label ").skip(1));
        targets.filter_map(|rest| locals(rest).next()).collect()
    }
}

impl Item {
    pub fn instructions(&mut self) -> impl Iterator<Item = &mut String> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }

    pub fn lines(&self) -> impl Iterator<Item = &String> {
        [&self.head].into_iter().chain(self.blocks.iter().flat_map(|block| &block.instructions))
    }

    /// The global, type, attribute group or numbered metadata that it defines.
    pub fn symbol(&self) -> Option<&str> {
        let span = match self.head.split_whitespace().next()? {
            "define" | "declare" => spans(&self.head, &['@']).next()?,
            "attributes" => spans(&self.head, &['#']).next()?,
            _ => spans(&self.head, &['@', '%', '!', '$']).next().filter(|span| span.start == 0)?,
        };
        Some(&self.head[span]).filter(|name| !name.starts_with('!') || name[1..].parse::<u64>().is_ok())
    }

    pub fn replace(&mut self, old: &str, new: &str) {
        for instruction in self.instructions() {
            rename(instruction, old, new);
        }
    }

    pub fn block(&self, label: &str) -> Option<usize> {
        self.blocks.iter().position(|block| block.label.as_deref() == Some(label))
    }

    /// The blocks with an edge to `label`, once for each edge.
    pub fn predecessors(&self, label: &str) -> Vec<usize> {
        let edges =
            self.blocks.iter().enumerate().flat_map(|(from, it)| it.successors().into_iter().map(move |to| (from, to)));
        edges.filter(|&(_, to)| to == label).map(|(from, _)| from).collect()
    }
}

impl Module {
    pub fn new(text: &str, kept: Option<&str>) -> Module {
        let (mut items, mut is_in_body, mut is_in_switch) = (Vec::<Item>::new(), false, false);
        for line in text.lines().map(|line| without_comment(line, ";").trim()).filter(|line| !line.is_empty()) {
            let (true, Some(Item { blocks, .. })) = (is_in_body, items.last_mut()) else {
                is_in_body = line.starts_with("define") && line.ends_with('{');
                items.push(Item { head: line.into(), blocks: Vec::new() });
                continue;
            };
            if line == "}" {
                is_in_body = false;
            } else if let Some(label) = line.strip_suffix(':') {
                blocks.push(Block { label: Some(format!("%{label}")), instructions: Vec::new() });
            } else {
                if blocks.is_empty() {
                    blocks.push(Block::default());
                }
                let last = blocks.len() - 1;
                let instructions = &mut blocks[last].instructions;
                match instructions.last_mut() {
                    Some(switch) if is_in_switch => {
                        *switch += &format!("\n  {}{line}", if line.starts_with(']') { "" } else { "  " })
                    }
                    _ => instructions.push(line.into()),
                }
                is_in_switch = (is_in_switch || line.starts_with("switch ")) && !line.contains(']');
            }
        }
        Module { items, kept: kept.map(|name| format!("@{name}")) }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Item { head, blocks } in &self.items {
            writeln!(f, "{head}")?;
            for Block { label, instructions } in blocks {
                if let Some(label) = label {
                    writeln!(f, "{}:", &label[1..])?;
                }
                for instruction in instructions {
                    writeln!(f, "  {instruction}")?;
                }
            }
            if !blocks.is_empty() {
                writeln!(f, "}}")?;
            }
        }
        Ok(())
    }
}
