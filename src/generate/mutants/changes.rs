//! The changes to one function of LLVM IR. Each keeps every instruction, so the mutant is still the user's kind of code.

use rand::RngExt;

use crate::analysis::{Cfg, Dominators};
use crate::format::llvm::outline::{Block, Item, locals, phi, rename, result};
use crate::generate::{Rng, pick};
use crate::kernel::{BlockId, Kernel};

/// What the names of all new values and blocks start with.
const STEM: &str = "%mutant";

pub struct Mutator<'a> {
    function: &'a mut Item,
    /// Parameters that are `i32`.
    numbers: Vec<String>,
    names: usize,
}

/// The intrinsics that give a thread's id and its block's.
pub type Ids = [&'static str; 2];

impl<'a> Mutator<'a> {
    /// Gives the entry a label if it has none, and has it read both `ids`.
    pub fn new(function: &'a mut Item, ids: Ids) -> Mutator<'a> {
        let parameters = function.head.split_once('(').map_or("", |(_, rest)| rest);
        let numbered = locals(parameters).filter(|name| name[1..].parse::<u32>().is_ok()).count();
        let integers = parameters.split(',').filter(|parameter| parameter.trim_start().starts_with("i32 "));
        let mut numbers: Vec<String> = integers.filter_map(|it| locals(it).next().map(String::from)).collect();
        numbers.push(format!("{STEM}.group"));
        let entry = &mut function.blocks[0];
        entry.label.get_or_insert(format!("%{numbered}"));
        let reads =
            ["lane", "group"].into_iter().zip(ids).map(|(name, id)| format!("{STEM}.{name} = call i32 @{id}()"));
        // An earlier mutant may be the seed, and then has these and other names of ours.
        let reads: Vec<String> = reads.filter(|read| !entry.instructions.contains(read)).collect();
        entry.instructions.splice(0..0, reads);
        let names = function.lines().flat_map(|line| locals(line));
        let names =
            names.filter_map(|name| name.strip_prefix(STEM)?.strip_prefix('.')?.parse().ok()).max().unwrap_or(0);
        Mutator { function, numbers, names }
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("{STEM}.{}", self.names)
    }

    /// Adds an instruction before the terminator of `block`, and gives its result.
    fn add(&mut self, block: usize, instruction: String) -> String {
        let name = self.fresh();
        let instructions = &mut self.function.blocks[block].instructions;
        instructions.insert(instructions.len() - 1, format!("{name} = {instruction}"));
        name
    }

    fn end(&mut self, block: usize, terminator: String) {
        let instructions = &mut self.function.blocks[block].instructions;
        instructions.pop();
        instructions.push(terminator);
    }

    fn label(&self, block: usize) -> String {
        self.function.blocks[block].label.clone().unwrap_or_default()
    }

    fn terminator(&self, block: usize) -> &str {
        self.function.blocks[block].instructions.last().map_or("", String::as_str)
    }

    /// A few low bits of something that differs by lane, or of something that does not.
    fn bits(&mut self, block: usize, is_divergent: bool, rng: &mut Rng) -> String {
        let source = match is_divergent {
            true => format!("{STEM}.lane"),
            false => self.numbers[rng.random_range(0..self.numbers.len())].clone(),
        };
        self.add(block, format!("and i32 {source}, {}", pick(rng, &[1, 2, 3, 3])))
    }

    fn condition(&mut self, block: usize, is_divergent: bool, rng: &mut Rng) -> String {
        let bits = self.bits(block, is_divergent, rng);
        self.add(block, format!("icmp {} i32 {bits}, 0", pick(rng, &["eq", "ne"])))
    }

    /// Tells the phis of `block` that what came from `old` comes from each of `new`.
    fn redirect_phis(&mut self, block: &str, old: &str, new: &[String]) {
        let Some(block) = self.function.block(block) else { return };
        for instruction in &mut self.function.blocks[block].instructions {
            let Some((head, entries)) = phi(instruction) else { continue };
            let mut written = Vec::new();
            for (value, from) in entries {
                let froms = if from == old { new.iter().map(String::as_str).collect() } else { vec![from] };
                written.extend(froms.into_iter().map(|from| format!("[ {value}, {from} ]")));
            }
            *instruction = format!("{head}{}", written.join(", "));
        }
    }

    /// Moves the instructions from `at` on into a new block just after `block`, which then jumps there.
    fn split(&mut self, block: usize, at: usize) {
        let (old, new) = (self.label(block), self.fresh());
        let instructions = self.function.blocks[block].instructions.split_off(at);
        self.function.blocks[block].instructions.push(format!("br label {new}"));
        let tail = Block { label: Some(new.clone()), instructions };
        let successors: Vec<String> = tail.successors().into_iter().map(String::from).collect();
        self.function.blocks.insert(block + 1, tail);
        for successor in successors {
            self.redirect_phis(&successor, &old, std::slice::from_ref(&new));
        }
    }

    /// A place in `block` where it can be split: after its phis, and in the entry after the allocas and the ids.
    fn place(&self, block: usize, rng: &mut Rng) -> usize {
        let instructions = &self.function.blocks[block].instructions;
        let ids = format!("{STEM}.group =");
        let stays = |it: &String| phi(it).is_some() || it.contains("= alloca ") || it.starts_with(&ids);
        rng.random_range(instructions.iter().rposition(stays).map_or(0, |last| last + 1)..instructions.len())
    }

    fn new_block(&mut self, terminator: String) -> String {
        let label = self.fresh();
        self.function.blocks.push(Block { label: Some(label.clone()), instructions: vec![terminator] });
        label
    }

    /// Makes one change and names it, if the place that it picks allows it.
    pub fn try_change(&mut self, rng: &mut Rng) -> Option<&'static str> {
        let before = self.function.clone();
        match self.change(rng) {
            Some(change) if is_in_ssa_form(self.function) => Some(change),
            _ => {
                *self.function = before;
                None
            }
        }
    }

    fn change(&mut self, rng: &mut Rng) -> Option<&'static str> {
        let (block, is_divergent) = (rng.random_range(0..self.function.blocks.len()), rng.random_ratio(3, 4));
        match rng.random_range(0..12) {
            0..3 => self.mix_condition(block, rng).map(|()| "divergent condition"),
            3 => self.replace_condition(block, rng).map(|()| "uniform condition"),
            4..6 => self.repeat(block, is_divergent, rng).map(|()| "new loop"),
            6 => self.leave_early(block, is_divergent, rng).map(|()| "early return"),
            7 | 8 => self.double_edge(block, is_divergent, rng).map(|()| "second edge"),
            _ => self.add_edge(block, is_divergent, rng).map(|()| "new edge"),
        }
    }

    fn branch_condition(&self, block: usize) -> Option<String> {
        Some(self.terminator(block).strip_prefix("br i1 ")?.split(',').next()?.into())
    }

    fn set_condition(&mut self, block: usize, old: &str, new: &str) {
        self.end(block, self.terminator(block).replacen(&format!("i1 {old},"), &format!("i1 {new},"), 1));
    }

    fn mix_condition(&mut self, block: usize, rng: &mut Rng) -> Option<()> {
        let old = self.branch_condition(block)?;
        let lanes = self.condition(block, true, rng);
        let new = self.add(block, format!("{} i1 {old}, {lanes}", pick(rng, &["and", "or", "xor"])));
        self.set_condition(block, &old, &new);
        Some(())
    }

    fn replace_condition(&mut self, block: usize, rng: &mut Rng) -> Option<()> {
        let old = self.branch_condition(block)?;
        let new = self.condition(block, false, rng);
        self.set_condition(block, &old, &new);
        Some(())
    }

    /// Runs the rest of a block up to four times.
    fn repeat(&mut self, block: usize, is_divergent: bool, rng: &mut Rng) -> Option<()> {
        let body = block + 1;
        self.split(block, self.place(block, rng));
        self.split(body, self.function.blocks[body].instructions.len() - 1);
        let ([before, inside, after], trip) = ([block, body, body + 1].map(|it| self.label(it)), self.fresh());
        let (next, most) = (self.add(body, format!("add i32 {trip}, 1")), self.bits(block, is_divergent, rng));
        let again = self.add(body, format!("icmp ult i32 {trip}, {most}"));
        self.end(body, format!("br i1 {again}, label {inside}, label {after}"));
        let counter = format!("{trip} = phi i32 [ 0, {before} ], [ {next}, {inside} ]");
        self.function.blocks[body].instructions.insert(0, counter);
        Some(())
    }

    /// Splits `block`, and has some lanes go from there to `target`.
    fn branch_off(&mut self, block: usize, target: &str, is_divergent: bool, rng: &mut Rng) {
        self.split(block, self.place(block, rng));
        let (condition, rest) = (self.condition(block, is_divergent, rng), self.label(block + 1));
        self.end(block, format!("br i1 {condition}, label {target}, label {rest}"));
    }

    fn leave_early(&mut self, block: usize, is_divergent: bool, rng: &mut Rng) -> Option<()> {
        if !self.function.head.contains(" void @") {
            return None;
        }
        let exit = self.new_block("ret void".into());
        self.branch_off(block, &exit, is_divergent, rng);
        Some(())
    }

    /// Lanes take one edge by two ways. Where it is a back edge, the loop then has two latches.
    fn double_edge(&mut self, block: usize, is_divergent: bool, rng: &mut Rng) -> Option<()> {
        let successors: Vec<String> = self.function.blocks[block].successors().into_iter().map(String::from).collect();
        let target = successors.get(rng.random_range(0..2))?;
        if successors.iter().filter(|other| *other == target).count() > 1 {
            return None;
        }
        let ways = [(); 2].map(|()| self.new_block(format!("br label {target}")));
        let condition = self.condition(block, is_divergent, rng);
        let fork = self.new_block(format!("br i1 {condition}, label {}, label {}", ways[0], ways[1]));
        rename(self.function.blocks[block].instructions.last_mut()?, target, &fork);
        self.redirect_phis(target, &self.label(block), &ways);
        Some(())
    }

    /// A `break`, a `continue` or a `goto`. The target's phis take the new edge for one that they have.
    fn add_edge(&mut self, block: usize, is_divergent: bool, rng: &mut Rng) -> Option<()> {
        let last = self.function.blocks.len() - 1;
        if last == 0 {
            return None;
        }
        let target = self.label(rng.random_range(block.saturating_sub(2).max(1)..=(block + 5).min(last)));
        self.branch_off(block, &target, is_divergent, rng);
        let mut others = self.function.predecessors(&target);
        others.retain(|&other| other != block);
        let like = self.label(*others.get(rng.random_range(0..others.len().max(1)))?);
        self.redirect_phis(&target, &like, &[like.clone(), self.label(block)]);
        Some(())
    }
}

/// Whether every value's definition dominates its uses, which a new edge can undo.
fn is_in_ssa_form(function: &Item) -> bool {
    let id_of = |label: &str| function.block(label).map(BlockId::new);
    let successors = |id: BlockId| function.blocks[id.index()].successors().into_iter().filter_map(id_of);
    let cfg = Cfg::new(function.blocks.len(), [Kernel::ENTRY].into_iter(), successors);
    let dominators = Dominators::of(&cfg);
    let mut homes = rustc_hash::FxHashMap::default();
    for (position, block) in function.blocks.iter().enumerate() {
        homes.extend(block.instructions.iter().filter_map(|it| Some((result(it)?.0, BlockId::new(position)))));
    }
    let is_known_in = |value: &str, block: BlockId| {
        let mut above = std::iter::successors(Some(block), |&block| dominators.immediate(block));
        !cfg.is_reachable(block) || homes.get(value).is_none_or(|home| above.any(|block| block == *home))
    };
    cfg.order().iter().all(|&id| {
        function.blocks[id.index()].instructions.iter().all(|instruction| match phi(instruction) {
            Some((_, entries)) => {
                entries.iter().all(|(value, from)| id_of(from).is_some_and(|it| is_known_in(value, it)))
            }
            None => locals(instruction).all(|value| is_known_in(value, id)),
        })
    })
}
