//! Each measure of a graph, taken with the analyses and lowerings that the checker itself uses.
//!
//! This shares nothing with the solver's formulas, and every graph that the solver offers is held to it.

use index_vec::index_vec;

use super::requirement::Measure;
use crate::analysis::{Cfg, Cycles, PostDominators};
use crate::generate::Shape;
use crate::kernel::{BlockId, Interface, Kernel, Name, Operand, Terminator};
use crate::machine::Unsupported;
use crate::machine::hanoi::Regions;
use crate::machine::predicated::tables;

impl Measure {
    pub fn of(self, shape: &Shape) -> Result<usize, Unsupported> {
        let cfg = shape.cfg();
        Ok(match self {
            Measure::Irreducible => Cycles::of(&cfg).is_irreducible().into(),
            Measure::Acyclic => Cycles::of(&cfg).all.is_empty().into(),
            Measure::LoopDepth => Cycles::of(&cfg).depth(),
            Measure::LoopExits => loop_exits(&cfg),
            Measure::Exits => cfg.order().iter().filter(|&&block| cfg.is_exit(block)).count(),
            Measure::EarlyJoin => has_early_join(&cfg).into(),
            Measure::NeedsInit => tables(&bare_kernel(shape))?.initialized.len(),
            Measure::SharedPredicate => {
                tables(&bare_kernel(shape))?.defines.values().any(|defines| defines.len() > 1).into()
            }
            Measure::Nesting => {
                let regions = Regions::of(&cfg, &PostDominators::of(&cfg), None);
                regions.owner.iter().map(|&innermost| regions.chain(innermost).count()).max().unwrap_or(0)
            }
        })
    }
}

/// The shape as a kernel with no operations.
fn bare_kernel(shape: &Shape) -> Kernel {
    let mut kernel = Kernel::new(Interface::new("shape", 1));
    for (number, targets) in shape.0.iter().enumerate() {
        let terminator = match targets[..] {
            [] => Terminator::Exit,
            [next] => Terminator::Jump(next.into()),
            [taken, not_taken, ..] => Terminator::branch(Operand::Lane, taken.into(), not_taken.into()),
        };
        kernel.add_block(Name::numbered("b", number), Vec::new(), terminator);
    }
    kernel
}

fn loop_exits(cfg: &Cfg) -> usize {
    let cycles = Cycles::of(cfg);
    let leaving = |cycle| {
        let targets = cycles.blocks(cycle).iter().flat_map(|&block| cfg.successors(block));
        targets.filter(|&target| !cycles.contains(cycle, target)).count()
    };
    cycles.all.indices().map(leaving).max().unwrap_or(0)
}

fn has_early_join(cfg: &Cfg) -> bool {
    const BOTH: u8 = 0b11;
    let post_dominators = PostDominators::of(cfg);
    let forward = |from: BlockId| cfg.successors(from).filter(move |&to| cfg.rank(to) > cfg.rank(from));
    cfg.order().iter().filter(|&&block| forward(block).count() == 2).any(|&branch| {
        let mut sides = index_vec![0; cfg.len()];
        forward(branch).zip([0b01, 0b10]).for_each(|(target, side)| sides[target] |= side);
        let mut before_join =
            cfg.order()[cfg.rank(branch)..].iter().filter(|&&block| Some(block) != post_dominators.immediate(branch));
        before_join.any(|&block| {
            let arrived = sides[block];
            forward(block).for_each(|next| sides[next] |= arrived);
            arrived == BOTH
        })
    })
}
