//! The steps that make LLVM IR smaller. They take it as LLVM prints it, with one instruction to a line.

use std::fmt;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Choose, Document, without_comment};

#[derive(Clone)]
pub struct Module {
    items: Vec<Item>,
    /// The function that has to stay, with its `@`.
    kept: Option<String>,
}

/// A line outside all functions, or a function: its first line and its blocks.
#[derive(Clone)]
struct Item {
    head: String,
    blocks: Vec<Block>,
}

#[derive(Clone, Default)]
struct Block {
    /// With its `%`. An entry may have none.
    label: Option<String>,
    /// A `switch` is one, with line breaks in it.
    instructions: Vec<String>,
}

/// Where `text` has names that start with one of `sigils`.
fn spans<'a>(text: &'a str, sigils: &'a [char]) -> impl Iterator<Item = Range<usize>> + 'a {
    text.match_indices(sigils).filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find(|c: char| !(c.is_alphanumeric() || "-$._".contains(c))).unwrap_or(rest.len()),
        };
        (length > 0).then_some(start..start + 1 + length)
    })
}

fn locals(text: &str) -> impl Iterator<Item = &str> {
    spans(text, &['%']).map(|span| &text[span])
}

fn rename(text: &mut String, old: &str, new: &str) {
    let found: Vec<Range<usize>> = spans(text, &['%']).filter(|span| text[span.clone()] == *old).collect();
    found.into_iter().rev().for_each(|span| text.replace_range(span, new));
}

/// The name that an instruction defines, and what follows its `=`.
fn result(instruction: &str) -> Option<(&str, &str)> {
    instruction.split_once(" = ").filter(|(name, _)| name.starts_with('%'))
}

/// What comes before a phi's first entry, and each entry's value and block.
fn phi(instruction: &str) -> Option<(&str, Vec<(&str, &str)>)> {
    let (head, entries) = instruction.split_once("[ ").or(instruction.split_once('['))?;
    result(head).filter(|(_, rest)| rest.starts_with("phi "))?;
    let entries = entries.split(']').filter_map(|entry| entry.trim_start_matches([',', ' ', '[']).rsplit_once(','));
    Some((head, entries.map(|(value, block)| (value.trim(), block.trim())).collect()))
}

impl Block {
    fn successors(&self) -> Vec<&str> {
        let targets = self.instructions.last().into_iter().flat_map(|last| last.split("label ").skip(1));
        targets.filter_map(|rest| locals(rest).next()).collect()
    }
}

impl Item {
    fn instructions(&mut self) -> impl Iterator<Item = &mut String> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }

    fn lines(&self) -> impl Iterator<Item = &String> {
        [&self.head].into_iter().chain(self.blocks.iter().flat_map(|block| &block.instructions))
    }

    /// The global, type, attribute group or numbered metadata that it defines.
    fn symbol(&self) -> Option<&str> {
        let span = match self.head.split_whitespace().next()? {
            "define" | "declare" => spans(&self.head, &['@']).next()?,
            "attributes" => spans(&self.head, &['#']).next()?,
            _ => spans(&self.head, &['@', '%', '!', '$']).next().filter(|span| span.start == 0)?,
        };
        Some(&self.head[span]).filter(|name| !name.starts_with('!') || name[1..].parse::<u64>().is_ok())
    }

    fn replace(&mut self, old: &str, new: &str) {
        self.instructions().for_each(|instruction| rename(instruction, old, new));
    }

    fn block(&self, label: &str) -> Option<usize> {
        self.blocks.iter().position(|block| block.label.as_deref() == Some(label))
    }

    /// The blocks with an edge to `label`, once for each edge.
    fn predecessors(&self, label: &str) -> Vec<usize> {
        let edges =
            self.blocks.iter().enumerate().flat_map(|(from, it)| it.successors().into_iter().map(move |to| (from, to)));
        edges.filter(|&(_, to)| to == label).map(|(from, _)| from).collect()
    }

    /// Drops the blocks that nothing reaches, and the entries of phis that have no edge.
    fn mend(&mut self) {
        let (mut is_reached, mut pending) = (vec![false; self.blocks.len()], vec![0]);
        while let Some(next) = pending.pop().filter(|&next| next < self.blocks.len()) {
            if !std::mem::replace(&mut is_reached[next], true) {
                pending.extend(self.blocks[next].successors().into_iter().filter_map(|label| self.block(label)));
            }
        }
        for position in 0..self.blocks.len() {
            let edges = self.blocks[position].label.as_ref().map_or(Vec::new(), |label| self.predecessors(label));
            let mut instructions = self.blocks[position].instructions.clone();
            for instruction in &mut instructions {
                let Some((head, entries)) = phi(instruction) else { continue };
                let mut edges: Vec<usize> = edges.iter().copied().filter(|&from| is_reached[from]).collect();
                // A label that no block has is that of an entry without one.
                let mut has_edge = |block: &str| {
                    let edge = edges.iter().position(|&from| from == self.block(block).unwrap_or(0));
                    edge.map(|edge| edges.swap_remove(edge)).is_some()
                };
                let kept = entries.iter().filter(|(_, block)| has_edge(block));
                let kept: Vec<String> = kept.map(|(value, block)| format!("[ {value}, {block} ]")).collect();
                if kept.len() < entries.len() {
                    *instruction = format!("{head}{}", kept.join(", "));
                }
            }
            self.blocks[position].instructions = instructions;
        }
        let mut is_reached = is_reached.into_iter();
        self.blocks.retain(|_| is_reached.next() == Some(true));
    }

    /// Takes out each instruction for which `substitute` gives a value, and uses that in its place.
    fn drop_instructions(&mut self, choose: Choose, substitute: impl Fn(&str) -> Option<String>) {
        for block in 0..self.blocks.len() {
            // The last is the terminator.
            for position in (0..self.blocks[block].instructions.len().saturating_sub(1)).rev() {
                if let Some(value) = substitute(&self.blocks[block].instructions[position])
                    && choose()
                    && let Some((name, _)) = result(&self.blocks[block].instructions.remove(position))
                {
                    self.replace(name, &value);
                }
            }
        }
    }

    /// Joins a block to the one before it, if the edge between them is the only way out and the only way in.
    fn join_blocks(&mut self, choose: Choose) {
        for position in (1..self.blocks.len()).rev() {
            let Some(label) = self.blocks[position].label.clone() else { continue };
            let [from] = self.predecessors(&label)[..] else { continue };
            let has_phi = self.blocks[position].instructions.iter().any(|instruction| phi(instruction).is_some());
            let is_empty =
                self.blocks[position].instructions.len() == 1 && self.blocks[position].successors().len() == 1;
            if has_phi || !(is_empty || self.blocks[from].successors().len() == 1) || from == position || !choose() {
                continue;
            }
            let moved = std::mem::take(&mut self.blocks[position]);
            if self.blocks[from].successors().len() == 1 {
                self.blocks[from].instructions.pop();
                self.blocks[from].instructions.extend(moved.instructions);
            } else if let Some(terminator) = self.blocks[from].instructions.last_mut() {
                // An empty block on one side of a branch is jumped over.
                rename(terminator, &label, moved.successors()[0]);
            }
            if let Some(from) = self.blocks[from].label.clone() {
                self.replace(&label, &from);
            }
            self.blocks.remove(position);
        }
    }
}

/// The zero of an instruction's type.
fn zero(instruction: &str) -> Option<String> {
    let typed = if instruction.contains("= load ") { instruction.split(',').next()? } else { instruction };
    let is_integer = !["<", "{", "ptr", "float", "double", "half", "fp", "alloca"].iter().any(|it| typed.contains(it));
    Some(if is_integer { "0" } else { "zeroinitializer" }.into())
}

/// The value among an instruction's operands at `position`.
fn operand(instruction: &str, position: usize) -> Option<String> {
    match phi(instruction) {
        Some((_, entries)) => entries.get(position).map(|&(value, _)| value.into()),
        None => locals(result(instruction)?.1).nth(position).map(String::from),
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

    fn instructions(&mut self) -> impl Iterator<Item = &mut String> {
        self.items.iter_mut().flat_map(Item::instructions)
    }

    /// Functions, and what `tidy` would never drop. The target stays.
    fn drop_items(&mut self, choose: Choose) {
        let is_kept = |item: &Item| {
            item.head.starts_with("target") || (item.symbol().is_some() && item.symbol() == self.kept.as_deref())
        };
        let may_go = |item: &Item| (!item.blocks.is_empty() || item.symbol().is_none()) && !is_kept(item);
        self.items.retain(|item| !(may_go(item) && choose()));
    }

    /// Metadata and groups of attributes, wherever they are attached.
    fn drop_attachments(&mut self, choose: Choose) {
        for item in self.items.iter_mut().filter(|item| item.head.starts_with("de")) {
            let lines =
                [&mut item.head].into_iter().chain(item.blocks.iter_mut().flat_map(|block| &mut block.instructions));
            for line in lines {
                let end = line.trim_end_matches(" {").len();
                let start = [" #", ", !", " !"].iter().filter_map(|mark| line[..end].find(mark)).min();
                if let Some(start) = start.filter(|&start| !line[start..end].contains(')') && choose()) {
                    line.replace_range(start..end, "");
                }
            }
        }
    }

    /// Makes a branch or a switch a jump to its target at `side`.
    fn fold_branches(&mut self, choose: Choose, side: usize) {
        for block in self.items.iter_mut().flat_map(|item| &mut item.blocks) {
            let successors = block.successors();
            if successors.len() > 1 && choose() {
                let jump = format!("br label {}", successors[side]);
                block.instructions.pop();
                block.instructions.push(jump);
            }
        }
    }

    fn drop_cases(&mut self, choose: Choose) {
        for switch in self.instructions().filter(|instruction| instruction.starts_with("switch ")) {
            let lines = switch.lines().filter(|line| !(line.starts_with("    ") && choose()));
            *switch = lines.collect::<Vec<_>>().join("\n");
        }
    }

    fn in_each_function(&mut self, step: impl FnMut(&mut Item)) {
        self.items.iter_mut().for_each(step);
    }
}

impl Document for Module {
    const STEPS: &'static [fn(&mut Module, Choose)] = &[
        Module::drop_items,
        Module::drop_attachments,
        |module, choose| module.fold_branches(choose, 0),
        |module, choose| module.fold_branches(choose, 1),
        Module::drop_cases,
        |module, choose| module.in_each_function(|item| item.drop_instructions(choose, zero)),
        |module, choose| module.in_each_function(|item| item.drop_instructions(choose, |it| operand(it, 0))),
        |module, choose| module.in_each_function(|item| item.drop_instructions(choose, |it| operand(it, 1))),
        |module, choose| module.in_each_function(|item| item.join_blocks(choose)),
    ];

    fn tidy(&mut self) {
        self.items.iter_mut().for_each(Item::mend);
        let mut is_used: Vec<bool> =
            self.items.iter().map(|it| !it.blocks.is_empty() || it.symbol().is_none()).collect();
        let mut named: FxHashSet<&str> = self.kept.as_deref().into_iter().collect();
        let mut pending: Vec<usize> = (0..self.items.len()).filter(|&position| is_used[position]).collect();
        loop {
            for line in pending.drain(..).flat_map(|position| self.items[position].lines()) {
                named.extend(spans(line, &['@', '%', '!', '#', '$']).map(|span| &line[span]));
            }
            for (position, item) in self.items.iter().enumerate() {
                // A bare `comdat` names the one that is called as its user is.
                let is_named = |name: &str| {
                    named.contains(name) || (name.starts_with('$') && named.contains(&*name.replacen('$', "@", 1)))
                };
                if !is_used[position] && item.symbol().is_some_and(is_named) {
                    is_used[position] = true;
                    pending.push(position);
                }
            }
            if pending.is_empty() {
                break;
            }
        }
        let mut is_used = is_used.into_iter();
        self.items.retain(|_| is_used.next() == Some(true));
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Item { head, blocks } in &self.items {
            writeln!(f, "{head}")?;
            for Block { label, instructions } in blocks {
                label.iter().try_for_each(|label| writeln!(f, "{}:", &label[1..]))?;
                instructions.iter().try_for_each(|instruction| writeln!(f, "  {instruction}"))?;
            }
            if !blocks.is_empty() {
                writeln!(f, "}}")?;
            }
        }
        Ok(())
    }
}
