//! The first step of every lowering: marks, zeroed registers, no switches, and calls dealt with.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;

use super::Unsupported;
use crate::analysis::Liveness;
use crate::kernel::{Block, BlockId, Kernel, Mark, Op, Opcode, Operand, Reg, Terminator, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    Inline,
    /// Each subroutine is kept once, with a single `Return`.
    Keep,
}

type Routines = IndexVec<BlockId, Option<BlockId>>;

/// The first block of each routine, callers before those that they call.
pub fn callers_first(kernel: &Kernel, routines: &Routines) -> Result<Vec<BlockId>, Unsupported> {
    let calls = kernel
        .blocks
        .iter()
        .zip(routines)
        .filter_map(|(block, &caller)| Some((caller?.raw(), block.terminator.callee()?.raw())));
    let graph = DiGraph::<(), ()>::from_edges(calls);
    let block = |node: NodeIndex| BlockId::new(node.index());
    let order = toposort(&graph, None).map_err(|cycle| {
        Unsupported(format!(
            "`{}` is recursive, which only the reference can run",
            kernel.blocks[block(cycle.node_id())].name
        ))
    })?;
    let subroutines =
        order.into_iter().map(block).filter(|&first| first != Kernel::ENTRY && routines[first] == Some(first));
    Ok([Kernel::ENTRY].into_iter().chain(subroutines).collect())
}

/// The registers that may be read before they are written.
fn needing_zero(kernel: &Kernel) -> FixedBitSet {
    // Past this many bits, zeroing every register is the smaller cost.
    if kernel.blocks.len() * kernel.registers.len() > 1 << 30 {
        let mut all = FixedBitSet::with_capacity(kernel.registers.len());
        all.insert_range(..);
        return all;
    }
    Liveness::of(kernel).live_in.swap_remove(Kernel::ENTRY)
}

/// A kernel that does the same, whose blocks can all be reached and keep their order. A new entry
/// block zeroes registers. No branch has both edges to one block.
pub fn prepare(kernel: &Kernel, calls: Calls) -> Result<Kernel, Unsupported> {
    let routines = kernel.routines().map_err(|error| Unsupported(error.message))?;
    let mut members: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); kernel.blocks.len()];
    let mut offsets = index_vec![0; kernel.blocks.len()];
    for (id, &routine) in routines.iter_enumerated() {
        if let Some(routine) = routine {
            offsets[id] = members[routine].len();
            members[routine].push(id);
        }
    }
    if kernel.has_calls() {
        callers_first(kernel, &routines)?;
    }
    let mut copy = Copier {
        source: kernel,
        target: Kernel { registers: kernel.registers.clone(), ..Kernel::new(kernel.interface.clone()) },
        members,
        offsets,
        pending: Vec::new(),
        operations: 0,
    };
    let zeroes = needing_zero(kernel).ones().map(|reg| Op::mov(Reg::new(reg), 0)).collect();
    let start = copy.target.add_block("start", zeroes, Terminator::Exit);
    copy.target.blocks[start].terminator = Terminator::Jump(copy.routine(Kernel::ENTRY, None)?);
    let mut kept: IndexVec<BlockId, Option<BlockId>> = index_vec![None; kernel.blocks.len()];
    while let Some((caller, callee, next)) = copy.pending.pop() {
        copy.target.blocks[caller].terminator = match (calls, kept[callee]) {
            (Calls::Inline, _) => Terminator::Jump(copy.routine(callee, Some(next))?),
            (Calls::Keep, Some(callee)) => Terminator::Call { callee, next },
            (Calls::Keep, None) => {
                let name = format!("{}.return", kernel.blocks[callee].name);
                let returning = copy.target.add_block(name, Vec::new(), Terminator::Return);
                Terminator::Call { callee: *kept[callee].insert(copy.routine(callee, Some(returning))?), next }
            }
        };
    }
    split_switches(&mut copy.target);
    Ok(copy.target)
}

struct Copier<'a> {
    source: &'a Kernel,
    target: Kernel,
    /// For a routine's first block, all of its blocks.
    members: IndexVec<BlockId, Vec<BlockId>>,
    /// Each block's place among those.
    offsets: IndexVec<BlockId, usize>,
    /// Calls to resolve: the copied caller, the callee in the source, and the copied next block.
    pending: Vec<(BlockId, BlockId, BlockId)>,
    operations: usize,
}

impl Copier<'_> {
    /// Copies one routine, with its returns as jumps to `after`, and gives the copy's first block.
    fn routine(&mut self, first: BlockId, after: Option<BlockId>) -> Result<BlockId, Unsupported> {
        let base = self.target.blocks.next_idx();
        let copied = |id: BlockId| base + self.offsets[id];
        for &id in &self.members[first] {
            let block = &self.source.blocks[id];
            self.operations += block.ops.len();
            if self.target.blocks.len() > limits::BLOCKS || self.operations > limits::OPERATIONS {
                let (blocks, operations) = (limits::BLOCKS, limits::OPERATIONS);
                return Err(Unsupported(format!(
                    "inlining calls passes the limit of {blocks} blocks and {operations} operations"
                )));
            }
            let mut ops = Vec::with_capacity(block.ops.len() + 2);
            ops.push(Mark::Block(id).into());
            ops.extend_from_slice(&block.ops);
            ops.extend(
                block.terminator.condition().map(|condition| Op::from(Mark::Branch(id, condition)).at(block.line)),
            );
            let mut terminator = block.terminator.clone();
            for next in terminator.successors_mut() {
                *next = copied(*next);
            }
            match (&terminator, after) {
                (Terminator::Exit, _) => ops.push(Mark::Exit.into()),
                (Terminator::Return, Some(after)) => terminator = Terminator::Jump(after),
                (&Terminator::Call { callee, next }, _) => self.pending.push((copied(id), callee, next)),
                (&Terminator::Branch { taken, not_taken, .. }, _) if taken == not_taken => {
                    terminator = Terminator::Jump(taken)
                }
                _ => {}
            }
            self.target.blocks.push(Block { name: block.name.clone(), ops, terminator, line: block.line });
        }
        Ok(copied(first))
    }
}

impl Kernel {
    /// Ends `block` with a chain of tests that sends a lane to the first case that equals `value`.
    /// `matched` is a scratch register.
    pub(super) fn end_with_cases(
        &mut self,
        block: BlockId,
        (value, width): (Operand, u8),
        mut cases: &[(u64, BlockId)],
        default: BlockId,
        matched: Reg,
    ) {
        while let [earlier @ .., (_, last)] = cases
            && *last == default
        {
            cases = earlier;
        }
        let mut tests = Vec::new();
        for &(case, target) in cases {
            tests.push((vec![Op::compute(matched, Opcode::Eq, width, &[value, case.into()])], target));
        }
        self.end_with_tests(block, tests, default, matched);
    }

    /// Ends `block` with a chain of branches. A lane goes to the first target whose operations set `matched`.
    fn end_with_tests(&mut self, mut block: BlockId, tests: Vec<(Vec<Op>, BlockId)>, default: BlockId, matched: Reg) {
        let (name, line, count) = (self.blocks[block].name.clone(), self.blocks[block].line, tests.len());
        self.blocks[block].terminator = Terminator::Jump(default);
        for (position, (ops, target)) in tests.into_iter().enumerate() {
            let is_last = position + 1 == count;
            let rest = if is_last { default } else { self.add_block(name.clone(), Vec::new(), Terminator::Exit) };
            let tester = &mut self.blocks[block];
            tester.ops.extend(ops.into_iter().map(|op| op.at(line)));
            (tester.terminator, tester.line) = (Terminator::branch(matched, target, rest), line);
            block = rest;
        }
    }
}

/// The values that lead to each target but the default. Of two cases with one value, the first counts, so a target
/// can have none.
fn values_by_target(cases: &[(u64, BlockId)], default: BlockId) -> IndexMap<BlockId, Vec<u64>> {
    let (mut seen, mut by_target) = (FxHashSet::default(), IndexMap::<BlockId, Vec<u64>>::new());
    for &(case, target) in cases {
        let is_first = seen.insert(case);
        if target != default {
            by_target.entry(target).or_default().extend(is_first.then_some(case));
        }
    }
    by_target
}

/// Gives each target of a switch one branch, so that the lanes of all its cases arrive there together.
fn split_switches(kernel: &mut Kernel) {
    let (mut matched, mut equal) = (None, None);
    for id in kernel.blocks.indices() {
        let Terminator::Switch { value, width, ref cases, default } = kernel.blocks[id].terminator else { continue };
        let by_target = values_by_target(cases, default);
        let matched = *matched.get_or_insert_with(|| kernel.add_register("matched"));
        let mut tests = Vec::new();
        for (target, cases) in by_target {
            let mut ops = vec![match cases.first() {
                Some(&case) => Op::compute(matched, Opcode::Eq, width, &[value, case.into()]),
                None => Op::compute(matched, Opcode::Mov, 1, &[Operand::Imm(0)]),
            }];
            for &case in cases.iter().skip(1) {
                let equal = *equal.get_or_insert_with(|| kernel.add_register("equal"));
                ops.push(Op::compute(equal, Opcode::Eq, width, &[value, case.into()]));
                ops.push(Op::compute(matched, Opcode::Or, 1, &[matched.into(), equal.into()]));
            }
            tests.push((ops, target));
        }
        kernel.end_with_tests(id, tests, default, matched);
    }
}
