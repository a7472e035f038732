//! Which parts of the source its inputs have reached: a kernel's blocks, or a program's instructions.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::evidence::Reached;
use super::judge::Baseline;
use crate::kernel::{Block, BlockId, Kernel, Line, OpKind, Opcode, Operand, Terminator};
use crate::machine::Pc;
use crate::run::{Code, Runner};

/// The places that one run was at, if they were recorded.
pub fn visited(baseline: &Baseline) -> FixedBitSet {
    let mut visited = FixedBitSet::new();
    for entered in baseline.run.warp.log.trace.iter().flatten() {
        visited.grow_and_insert(entered.block.index());
    }
    for (pc, _) in baseline.issued.iter().enumerate().filter(|(_, issued)| issued.times > 0) {
        visited.grow_and_insert(pc);
    }
    visited
}

/// Whether one of `places` has code from `line`.
pub fn have_line(own: &Runner, places: &FixedBitSet, line: usize) -> bool {
    let is_it = |other: Line| other.number() == Some(line);
    places.ones().any(|place| match &own.code {
        Code::Kernel(reference) => {
            let block = &reference.kernel.blocks[BlockId::new(place)];
            is_it(block.line) || block.ops.iter().any(|op| is_it(op.line))
        }
        Code::Program(program) => {
            is_it(program.line(Pc::new(place))) || program.stretch(Pc::new(place)).iter().any(|op| is_it(op.line))
        }
    })
}

/// What the usable inputs have reached together.
#[derive(Default)]
pub struct Places {
    visited: FixedBitSet,
    edges: FxHashSet<(BlockId, BlockId)>,
}

impl Places {
    /// Says whether the run went anywhere new.
    pub fn add(&mut self, baseline: &Baseline) -> bool {
        let (visited, edges) = (visited(baseline), self.edges.len());
        let trace = baseline.run.warp.log.trace.as_deref().unwrap_or_default();
        self.edges.extend(trace.windows(2).map(|pair| (pair[0].block, pair[1].block)));
        let is_new = self.edges.len() > edges || !visited.is_subset(&self.visited);
        self.visited.union_with(&visited);
        is_new
    }

    pub fn reached(&self, own: &Runner) -> Reached {
        let kernel = match &own.code {
            Code::Kernel(reference) => reference.kernel,
            Code::Program(program) => return Reached { reached: self.visited.count_ones(..), total: program.len() },
        };
        // A reader may split one basic block into several, or inline it many times. They keep its name.
        let (mut all, mut reached) = (FxHashSet::default(), FxHashSet::default());
        for id in possible_blocks(kernel) {
            all.insert(&kernel.blocks[id].name);
            if self.visited.contains(id.index()) {
                reached.insert(&kernel.blocks[id].name);
            }
        }
        Reached { reached: reached.len(), total: all.len() }
    }
}

/// The blocks that a run without undefined behaviour may enter, as far as literals show.
fn possible_blocks(kernel: &Kernel) -> Vec<BlockId> {
    let (mut seen, mut possible) = (FixedBitSet::with_capacity(kernel.blocks.len()), Vec::new());
    let mut work = vec![Kernel::ENTRY];
    while let Some(id) = work.pop() {
        let block = &kernel.blocks[id];
        if seen.put(id.index()) || is_doomed(block) {
            continue;
        }
        possible.push(id);
        match block.terminator {
            Terminator::Branch { condition: Operand::Imm(bits), taken, not_taken } => {
                work.push(if bits != 0 { taken } else { not_taken });
            }
            Terminator::Switch { value: Operand::Imm(bits), ref cases, default, .. } => {
                work.push(cases.iter().find(|&&(case, _)| case == bits).map_or(default, |&(_, target)| target));
            }
            ref other => work.extend(other.successors().chain(other.callee())),
        }
    }
    possible
}

/// Whether it assumes what is plainly false, as `unreachable` does.
fn is_doomed(block: &Block) -> bool {
    let mut zero = Operand::Imm(0);
    for op in &block.ops {
        match op.kind {
            OpKind::Assume(condition) if condition == zero || condition == Operand::Imm(0) => return true,
            OpKind::Compute { dest, opcode: Opcode::Mov, args: [Operand::Imm(0), ..], .. } => zero = dest.into(),
            _ => zero = Operand::Imm(0),
        }
    }
    false
}
