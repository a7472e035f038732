//! Which registers may be read before they are next written.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};

use super::Cfg;
use crate::kernel::{BlockId, Dest, Kernel, Op, Operand, Terminator};

/// The registers that are live where each block starts. A `ret` counts as leading to the block
/// after every call.
pub struct Liveness {
    pub live_in: IndexVec<BlockId, FixedBitSet>,
}

impl Liveness {
    pub fn of(kernel: &Kernel) -> Liveness {
        let calls = kernel.blocks.iter().filter(|block| block.terminator.callee().is_some());
        let after_calls: Vec<BlockId> = calls.flat_map(|block| block.terminator.successors()).collect();
        // One more node joins every `ret` to every call's next block, to keep the edges linear.
        let returned = kernel.blocks.next_idx();
        let cfg = Cfg::new(kernel.blocks.len() + 1, [Kernel::ENTRY].into_iter(), |id| {
            let next: smallvec::SmallVec<[BlockId; 2]> = match kernel.blocks.get(id).map(|block| &block.terminator) {
                None => after_calls.as_slice().into(),
                Some(Terminator::Return) => smallvec::smallvec![returned],
                Some(Terminator::Call { callee, .. }) => smallvec::smallvec![*callee],
                Some(other) => other.successors().collect(),
            };
            next.into_iter()
        });
        let mut live = FixedBitSet::with_capacity(kernel.registers.len());
        let mut live_in = index_vec![live.clone(); cfg.len()];
        let mut stale = index_vec![true; cfg.len()];
        while cfg.order().iter().any(|&id| stale[id]) {
            for &id in cfg.order().iter().rev() {
                if !std::mem::take(&mut stale[id]) {
                    continue;
                }
                live.clear();
                cfg.successors(id).for_each(|next| live.union_with(&live_in[next]));
                if let Some(block) = kernel.blocks.get(id) {
                    read(&mut live, block.terminator.condition());
                    block.ops.iter().rev().for_each(|op| Liveness::step_back(&mut live, op));
                }
                if live != live_in[id] {
                    live_in[id].clone_from(&live);
                    cfg.predecessors(id).for_each(|from| stale[from] = true);
                }
            }
        }
        live_in.pop();
        Liveness { live_in }
    }

    /// Turns what is live after `op` into what is live before it.
    pub fn step_back(live: &mut FixedBitSet, op: &Op) {
        if let Some(Dest::Reg(reg)) = op.dest() {
            live.remove(reg.index());
        }
        read(live, op.operands());
    }
}

fn read(live: &mut FixedBitSet, operands: impl IntoIterator<Item = Operand>) {
    for operand in operands {
        if let Operand::Reg(reg) = operand {
            live.insert(reg.index());
        }
    }
}
