//! The steps that make LLVM IR smaller.

use rustc_hash::FxHashSet;

use super::{Choose, Document};
use crate::format::llvm::outline::{Item, Module, locals, phi, rename, result, spans};

impl Item {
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
