//! Lays the blocks out in reverse post-order, and gives each branch its immediate post-dominator as its join.

use index_vec::IndexVec;

use super::Instr;
use crate::analysis::{Cfg, PostDominators};
use crate::kernel::{BlockId, Kernel, Terminator};
use crate::machine::{Guard, Label, Program, Unsupported};

pub fn lower(kernel: &Kernel) -> Result<Program<Instr>, Unsupported> {
    let (mut program, kernel) = Program::prepare(kernel)?;
    let cfg = Cfg::of(&kernel);
    let pruned = kernel.has_barriers().then(|| Cfg::without_early_exits(&kernel));
    let joins = PostDominators::of(pruned.as_ref().unwrap_or(&cfg));
    let labels: IndexVec<BlockId, Label> =
        kernel.blocks.iter().map(|block| program.label(block.name.clone())).collect();
    for (position, &id) in cfg.order().iter().enumerate() {
        let block = &kernel.blocks[id];
        program.bind(labels[id]);
        program.push_ops(&block.ops);
        if let Terminator::Branch { condition, taken, not_taken } = block.terminator
            && taken != not_taken
        {
            let join = joins.immediate(id).map(|join| labels[join]);
            program.push_guarded(Guard::when(condition), Instr::Bra { target: labels[taken], join }, block.line);
        }
        let last = match block.terminator.successors().last() {
            Some(next) if cfg.order().get(position + 1) == Some(&next) => continue,
            Some(next) => Instr::Bra { target: labels[next], join: None },
            None => Instr::Exit,
        };
        program.push_guarded(Guard::ALWAYS, last, block.line);
    }
    Ok(program)
}
