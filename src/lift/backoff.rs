//! Drops the branches on a clock that only choose how long to sleep.
//!
//! CUDA's barriers and atomic waits poll in such a loop. The clock is opaque, so a branch on it would cost the verdict,
//! although all of its ways lead to one place with nothing changed.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;

use crate::analysis::Liveness;
use crate::kernel::{Block, BlockId, Dest, Kernel, OpKind, Opcode, Operand, Terminator};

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

/// Whether the block only computes values that nothing after it reads.
fn is_idle(block: &Block, liveness: &Liveness) -> bool {
    let is_dead = |index| block.terminator.successors().all(|next| !liveness.live_in[next].contains(index));
    let only_computes = block.ops.iter().all(|op| match op.kind {
        OpKind::Compute { dest: Dest::Reg(dest), opcode, .. } => {
            opcode.is_pure() && !opcode.is_division() && is_dead(dest.index())
        }
        _ => false,
    });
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

pub fn skip_backoff(kernel: &mut Kernel) {
    let registers = kernel.registers.len();
    if kernel.blocks.len() * registers > 1 << 30 || !kernel.ops().any(|op| is_opaque(&op.kind)) {
        return;
    }
    let liveness = Liveness::of(kernel);
    for id in kernel.blocks.indices() {
        if branches_on_clock(&kernel.blocks[id], registers)
            && let Some(next) = meeting_place(kernel, &liveness, id)
        {
            kernel.blocks[id].terminator = Terminator::Jump(next);
        }
    }
}
