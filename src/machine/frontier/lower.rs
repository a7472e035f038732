//! Lays the blocks out by priority: reverse post-order, with each cycle's blocks together, so that
//! the lanes that leave a loop wait for those still in it.

use index_vec::IndexVec;

use super::Instr;
use crate::analysis::{Cfg, Cycles};
use crate::kernel::{BlockId, Kernel, Terminator};
use crate::machine::{Guard, Label, Program, Unsupported};

pub fn lower(original: &Kernel) -> Result<Program<Instr>, Unsupported> {
    let (mut program, kernel) = Program::prepare(original)?;
    let cycles = Cycles::of(&Cfg::of(&kernel));
    let labels: IndexVec<BlockId, Label> = kernel.blocks.iter().map(|at| program.label(at.name.clone())).collect();
    for &id in cycles.order() {
        let block = &kernel.blocks[id];
        let jump_to = |to: BlockId| (cycles.position(to) != cycles.position(id) + 1).then(|| labels[to]);
        program.bind(labels[id]);
        program.push_ops(&block.ops);
        let (guard, instr) = match block.terminator {
            Terminator::Branch { condition, taken, not_taken } => {
                (Guard::when(condition), Instr::Bra { target: labels[taken], otherwise: jump_to(not_taken) })
            }
            Terminator::Jump(next) => match jump_to(next) {
                Some(target) => (Guard::ALWAYS, Instr::Bra { target, otherwise: None }),
                None => continue,
            },
            _ => (Guard::ALWAYS, Instr::Exit),
        };
        program.push_guarded(guard, instr, block.line);
    }
    Ok(program)
}
