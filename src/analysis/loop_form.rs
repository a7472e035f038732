//! A graph whose cycles each have one entry and one latch that is the only way out, seen as acyclic.

use smallvec::SmallVec;

use super::{Cfg, CycleId, Cycles, PostDominators};
use crate::kernel::{BlockId, Kernel, Operand, Terminator};

pub struct LoopForm {
    pub cycles: Cycles,
    /// The graph without its back edges. A latch has only its exit there.
    pub forward: Cfg,
    /// Of `forward`.
    pub post_dominators: PostDominators,
}

/// How a latch ends.
pub struct Latch {
    pub cycle: CycleId,
    pub condition: Operand,
    /// Whether lanes go round again when the condition holds, or when it does not.
    pub again_if: bool,
    pub after: BlockId,
}

impl LoopForm {
    pub fn of(kernel: &Kernel) -> LoopForm {
        let cycles = Cycles::of(&Cfg::of(kernel));
        let forward = Cfg::new(kernel.blocks.len(), [Kernel::ENTRY].into_iter(), |from| {
            let successors = kernel.blocks[from].terminator.successors();
            successors
                .filter(|&to| cycles.position(to) > cycles.position(from))
                .collect::<SmallVec<[BlockId; 2]>>()
                .into_iter()
        });
        LoopForm { post_dominators: PostDominators::of(&forward), forward, cycles }
    }

    pub fn latch(&self, kernel: &Kernel, block: BlockId) -> Option<Latch> {
        let Terminator::Branch { condition, taken, not_taken } = kernel.blocks[block].terminator else { return None };
        let cycle = self.cycles.innermost(block)?;
        let header = self.cycles.all[cycle].header();
        let after = if taken == header { not_taken } else { taken };
        (taken == header || not_taken == header).then_some(Latch { cycle, condition, again_if: taken == header, after })
    }
}
