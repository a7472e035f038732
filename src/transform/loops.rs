//! Gives every cycle one entry and one exit, without copying a block.
//!
//! Afterwards each cycle has one latch, which ends in a branch between the header and the block
//! after the loop. No other edge goes back or out. An edge that used to, or that entered a cycle with
//! several entries, now writes its target into one register. Latches and dispatching blocks read
//! that register and pass the lane on, level by level. This follows Bahmann et al., "Perfect
//! Reconstructability of Control Flow from Demand Dependence Graphs", on Havlak's nest.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::Unsupported;
use crate::analysis::{Cfg, CycleId, Cycles};
use crate::kernel::{BlockId, Kernel, Op, Opcode, Operand, Terminator, limits};

/// The blocks that one cycle ends up with.
#[derive(Clone)]
struct Frame {
    /// Where each trip starts: the header, or a block that dispatches among the entries.
    head: BlockId,
    /// `None` if the cycle has the right form already.
    latch: Option<BlockId>,
}

struct Router<'a> {
    cycles: &'a Cycles,
    frames: IndexVec<CycleId, Frame>,
}

impl Router<'_> {
    /// The next stop of a lane that is inside `level` and bound for `target`, and whether anything
    /// from there on reads the register.
    fn route(&self, level: Option<CycleId>, target: BlockId) -> (BlockId, bool) {
        let cycles = self.cycles;
        let mut level = level;
        while let Some(cycle) =
            level.filter(|&cycle| !cycles.contains(cycle, target) || cycles.all[cycle].header() == target)
        {
            match self.frames[cycle].latch {
                Some(latch) => return (latch, true),
                None if cycles.contains(cycle, target) => return (target, false),
                None => level = cycles.all[cycle].parent,
            }
        }
        match cycles.around(target).take_while(|&cycle| Some(cycle) != level).last() {
            Some(entered) => (self.frames[entered].head, cycles.all[entered].entries.len() > 1),
            None => (target, false),
        }
    }
}

/// Where some ways round a cycle pass a barrier or a sync and others cannot, makes the others a loop of their own. With
/// one latch for all, lanes would come to the barrier on different trips.
fn separate_inner_loops(kernel: &mut Kernel) {
    let cfg = Cfg::of(kernel);
    let cycles = Cycles::of(&cfg);
    for (id, cycle) in cycles.all.iter_enumerated() {
        let header = cycle.header();
        let inside = || cfg.order().iter().copied().filter(|&block| cycles.contains(id, block));
        let mut work: Vec<BlockId> = inside().filter(|&block| kernel.blocks[block].ops.iter().any(Op::waits)).collect();
        if work.is_empty() || work.contains(&header) {
            continue;
        }
        let mut is_after_wait = index_vec![false; cfg.len()];
        while let Some(block) = work.pop() {
            if !std::mem::replace(&mut is_after_wait[block], true) {
                work.extend(cfg.successors(block).filter(|&next| next != header && cycles.contains(id, next)));
            }
        }
        let is_inner = |&from: &BlockId| cycles.contains(id, from) && !is_after_wait[from];
        let inner_latches: Vec<BlockId> = cfg.predecessors(header).filter(is_inner).collect();
        if inner_latches.is_empty() {
            continue;
        }
        // The header stays the outer loop's, and its code moves to the inner one's.
        let inner = kernel.blocks.push(kernel.blocks[header].clone());
        for from in inner_latches {
            let from = if from == header { inner } else { from };
            kernel.blocks[from].terminator.rename(|to| if to == header { inner } else { to });
        }
        let outer = &mut kernel.blocks[header];
        (outer.name, outer.ops, outer.terminator) =
            (format!("{}.outer", outer.name).into(), Vec::new(), Terminator::Jump(inner));
    }
}

/// Takes a kernel from [`super::prepare`], with its calls inlined.
pub fn structure_loops(kernel: &mut Kernel) -> Result<(), Unsupported> {
    if kernel.ops().any(Op::waits) {
        separate_inner_loops(kernel);
    }
    let cfg = Cfg::of(kernel);
    let cycles = Cycles::of(&cfg);
    if cycles.depth() > limits::NESTING {
        return Err(Unsupported(format!("cycles nest {} deep, past the limit of {}", cycles.depth(), limits::NESTING)));
    }
    // For each cycle, the edges that go back to its header or leave it.
    let mut turns: IndexVec<CycleId, SmallVec<[(BlockId, BlockId); 4]>> = index_vec![SmallVec::new(); cycles.all.len()];
    for &from in cfg.order() {
        for to in cfg.successors(from) {
            let crossed = cycles.around(from).take_while(|&cycle| !cycles.contains(cycle, to));
            crossed
                .chain(cycles.headed_by(to).filter(|&cycle| cycles.contains(cycle, from)))
                .for_each(|cycle| turns[cycle].push((from, to)));
        }
    }
    let frame = |(id, turns): (CycleId, &SmallVec<[(BlockId, BlockId); 4]>)| {
        let (header, has_one_entry) = (cycles.all[id].header(), cycles.all[id].entries.len() == 1);
        let is_in_form =
            has_one_entry && matches!(turns[..], [(a, _), (b, _)] if a == b && cycles.innermost(a) == Some(id));
        let mut add =
            |role| kernel.add_block(format!("{}.{role}", kernel.blocks[header].name), Vec::new(), Terminator::Exit);
        Frame { head: if has_one_entry { header } else { add("head") }, latch: (!is_in_form).then(|| add("latch")) }
    };
    let router = Router { cycles: &cycles, frames: turns.iter_enumerated().map(frame).collect() };
    if router.frames.iter().all(|frame| frame.latch.is_none()) {
        return Ok(());
    }
    let (bound_for, matched) = (kernel.add_register("next"), kernel.add_register("matched"));
    let code = |block: BlockId| block.index() as u64;
    for &from in cfg.order() {
        let mut terminator = kernel.blocks[from].terminator.clone();
        let is_jump = matches!(terminator, Terminator::Jump(_));
        for to in terminator.successors_mut() {
            let (record, name) = (Op::mov(bound_for, code(*to)), kernel.blocks[*to].name.clone());
            *to = match router.route(cycles.innermost(from), *to) {
                (stop, false) => stop,
                (stop, true) if is_jump => {
                    kernel.blocks[from].ops.push(record);
                    stop
                }
                (stop, true) => kernel.add_block(format!("to.{name}"), vec![record], Terminator::Jump(stop)),
            };
        }
        kernel.blocks[from].terminator = terminator;
    }
    for (id, cycle) in cycles.all.iter_enumerated() {
        let (Frame { head, latch: Some(latch) }, header) = (router.frames[id].clone(), cycle.header()) else {
            continue;
        };
        let dispatch = |kernel: &mut Kernel, block, cases: &mut Vec<(u64, BlockId)>, default| {
            cases.retain(|&(_, stop)| stop != default);
            cases.sort_unstable();
            cases.dedup();
            kernel.end_with_cases(block, (bound_for.into(), 32), cases, default, matched);
        };
        if head != header {
            let mut entries =
                cycle.entries[1..].iter().map(|&entry| (code(entry), router.route(Some(id), entry).0)).collect();
            dispatch(kernel, head, &mut entries, header);
        }
        // After a loop that nothing leaves, this block stays an exit that no lane reaches.
        let after = kernel.add_block(format!("{}.after", kernel.blocks[header].name), Vec::new(), Terminator::Exit);
        let targets = turns[id].iter().map(|&(_, to)| to).filter(|&to| to != header);
        let mut exits: Vec<_> = targets.map(|to| (code(to), router.route(cycle.parent, to).0)).collect();
        if let Some(&(_, default)) = exits.last() {
            dispatch(kernel, after, &mut exits, default);
        }
        kernel.blocks[latch].ops.push(Op::binary(matched, Opcode::Eq, bound_for, Operand::Imm(code(header))));
        kernel.blocks[latch].terminator = Terminator::branch(matched, head, after);
    }
    Ok(())
}
