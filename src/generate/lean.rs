//! Changes to a random kernel that give compilers more to do, and more to get wrong. None touches the visit
//! counters, so the kernel still ends, and none adds a race.

use rand::RngExt;

use super::{Rng, pick};
use crate::analysis::{Cfg, Cycles};
use crate::kernel::{Collective, Kernel, Op, Opcode, Operand, Reg, Terminator};

/// The registers of `data` that these changes work with.
struct Registers {
    path: Reg,
    values: [Reg; 3],
    flags: [Reg; 2],
}

impl Registers {
    fn of(kernel: &Kernel) -> Option<Registers> {
        let named = |name: &str| kernel.registers.position(|register| &**register == name);
        Some(Registers {
            path: named("path")?,
            values: [named("x")?, named("y")?, named("z")?],
            flags: [named("f")?, named("g")?],
        })
    }
}

/// Known faults of compilers involve empty blocks, branches on a constant or on a flag from another block or
/// an earlier trip, and flags that outlive a loop. A kernel that folds every block into its path has few of those.
pub fn lean(kernel: &mut Kernel, rng: &mut Rng) {
    let Some(Registers { path, flags, .. }) = Registers::of(kernel) else { return };
    let [bare, stale, constant] = [(); 3].map(|()| pick(rng, &[0, 1, 2, 4]));
    let sets = |op: &Op, registers: &[Reg]| registers.iter().any(|&reg| op.dest() == Some(reg.into()));
    for block in kernel.blocks.iter_mut().skip(1) {
        let is_jump = matches!(block.terminator, Terminator::Jump(_));
        if block.terminator == Terminator::Exit {
            continue;
        }
        if rng.random_ratio(bare, 8) {
            let keeps_others = !is_jump || rng.random();
            block.ops.retain(|op| keeps_others && !sets(op, &[path]));
        }
        if !is_jump && rng.random_ratio(stale, 10) {
            block.ops.retain(|op| !sets(op, &flags));
        }
        if is_jump && rng.random_ratio(constant, 8) {
            block.ops.push(Op::mov(pick(rng, &flags), rng.random_range(0..2)));
        }
    }
}

/// Adds operations that read the active mask. Often the blocks that lead to one join all end with the same
/// ones, which tempts a compiler to merge them. None goes in a cycle: without convergence tokens, LLVM does not
/// say which trips meet, and folding a branch that is never taken can change that.
pub fn add_ballots(kernel: &mut Kernel, rng: &mut Rng) {
    let Some(Registers { path, values, flags }) = Registers::of(kernel) else { return };
    let mask = kernel.add_register("mask");
    let operations = |rng: &mut Rng| {
        let (collective, operand): (_, Operand) = match rng.random_range(0..6) {
            0..3 => (Collective::Ballot, pick(rng, &flags).into()),
            3 => (Collective::Activemask, 0.into()),
            _ => (Collective::Readfirst, pick(rng, &values).into()),
        };
        let kept = pick(rng, &[path, values[0], values[2]]);
        [Op::collective(mask, collective, &[operand]), Op::binary(kept, Opcode::Xor, kept, mask)]
    };
    let before_join: Vec<_> = kernel.blocks.iter().map(|_| rng.random_ratio(1, 2).then(|| operations(rng))).collect();
    let cycles = Cycles::of(&Cfg::of(kernel));
    for (_, block) in kernel.blocks.iter_mut_enumerated().filter(|&(id, _)| cycles.innermost(id).is_none()) {
        if block.terminator == Terminator::Exit || rng.random_ratio(1, 3) {
            block.ops.splice(0..0, operations(rng));
        }
        if let Terminator::Jump(join) = block.terminator {
            block.ops.extend(before_join[join.index()].into_iter().flatten());
        }
    }
}
