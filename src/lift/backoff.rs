//! Drops the branches on a clock that only choose how long to sleep.
//!
//! CUDA's barriers and atomic waits poll in such a loop. The clock is opaque, so a branch on it would cost the verdict,
//! although all of its ways lead to one place with nothing changed.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;

use crate::analysis::Liveness;
use crate::kernel::{Block, BlockId, Dest, Kernel, Op, OpKind, Opcode, Operand, Reg, Terminator};

/// The most blocks between a branch and the place where its ways meet.
const LONGEST: usize = 16;

fn is_opaque(kind: &OpKind) -> bool {
    matches!(kind, OpKind::Compute { opcode: Opcode::Opaque, .. })
}

/// Whether the block itself reads the clock, and computes its branch's condition from that.
fn branches_on_clock(block: &Block, registers: usize) -> bool {
    let mut timed = FixedBitSet::with_capacity(registers);
    let is_timed = |timed: &FixedBitSet, operand| matches!(operand, Operand::Reg(reg) if timed.contains(reg.index()));
    for op in &block.ops {
        if let Some(Dest::Reg(dest)) = op.dest() {
            let depends = is_opaque(&op.kind) || op.operands().any(|operand| is_timed(&timed, operand));
            timed.set(dest.index(), depends);
        }
    }
    matches!(block.terminator, Terminator::Branch { condition, .. } if is_timed(&timed, condition))
}

/// The register that `op` writes, if it does nothing else and cannot trap.
fn harmless_result(op: &Op) -> Option<Reg> {
    let OpKind::Compute { dest: Dest::Reg(dest), opcode, .. } = op.kind else { return None };
    (opcode == Opcode::Opaque || (opcode.is_pure() && !opcode.is_division())).then_some(dest)
}

/// Whether the block only computes values that nothing after it reads.
fn is_idle(block: &Block, liveness: &Liveness) -> bool {
    let is_dead = |index| block.terminator.successors().all(|next| !liveness.live_in[next].contains(index));
    let only_computes = block.ops.iter().all(|op| harmless_result(op).is_some_and(|dest| is_dead(dest.index())));
    only_computes && matches!(block.terminator, Terminator::Jump(_) | Terminator::Branch { .. })
}

/// The one block that every way from `from` gets to through idle blocks. A loop of those is too long.
fn meeting_place(kernel: &Kernel, liveness: &Liveness, from: BlockId) -> Option<BlockId> {
    let mut front: IndexSet<BlockId> = kernel.blocks[from].terminator.successors().collect();
    for _ in 0..LONGEST {
        if front.len() == 1 {
            return front.pop();
        }
        let idle = front.iter().position(|&id| is_idle(&kernel.blocks[id], liveness))?;
        let block = front.shift_remove_index(idle)?;
        front.extend(kernel.blocks[block].terminator.successors());
    }
    None
}

/// Removes the harmless operations whose results nothing reads, and says whether there were any.
fn drop_unused_values(kernel: &mut Kernel) -> bool {
    let (liveness, mut has_dropped) = (Liveness::of(kernel), false);
    for block in &mut kernel.blocks {
        let mut live = FixedBitSet::with_capacity(kernel.registers.len());
        for next in block.terminator.successors() {
            live.union_with(&liveness.live_in[next]);
        }
        if let Some(Operand::Reg(condition)) = block.terminator.condition() {
            live.insert(condition.index());
        }
        for position in (0..block.ops.len()).rev() {
            if harmless_result(&block.ops[position]).is_some_and(|dest| !live.contains(dest.index())) {
                block.ops.remove(position);
                has_dropped = true;
            } else {
                Liveness::step_back(&mut live, &block.ops[position]);
            }
        }
    }
    has_dropped
}

pub fn skip_backoff(kernel: &mut Kernel) {
    let registers = kernel.registers.len();
    if kernel.blocks.len() * registers > 1 << 30 || !kernel.ops().any(|op| is_opaque(&op.kind)) {
        return;
    }
    let (liveness, mut has_changed) = (Liveness::of(kernel), false);
    for id in kernel.blocks.indices() {
        if branches_on_clock(&kernel.blocks[id], registers)
            && let Some(next) = meeting_place(kernel, &liveness, id)
        {
            kernel.blocks[id].terminator = Terminator::Jump(next);
            has_changed = true;
        }
    }
    // A run that reads the clock at all counts as one with undefined values.
    for _ in 0..LONGEST {
        has_changed = has_changed && drop_unused_values(kernel);
    }
}
