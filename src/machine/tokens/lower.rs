//! Puts `SSY` on the edges that enter a region, outermost first, and `SYNC` on those that end one.
//!
//! The regions are Hanoi's. They nest, and are left only for their join, which is what a stack needs.

use index_vec::{IndexVec, index_vec};

use super::{Instr, Reason};
use crate::analysis::{Cfg, PostDominators};
use crate::kernel::{BlockId, Kernel, Terminator};
use crate::machine::hanoi::Regions;
use crate::machine::{Guard, Label, Program, Unsupported};

pub fn lower(kernel: &Kernel) -> Result<Program<Instr>, Unsupported> {
    let (mut program, kernel) = Program::prepare(kernel)?;
    let cfg = Cfg::of(&kernel);
    let pruned = kernel.has_barriers().then(|| Cfg::without_early_exits(&kernel));
    let meeting = pruned.as_ref().unwrap_or(&cfg);
    let regions = Regions::of(meeting, &PostDominators::of(meeting), None);
    let labels: IndexVec<BlockId, Label> =
        kernel.blocks.iter().map(|block| program.label(block.name.clone())).collect();
    let mut pads = index_vec![None; cfg.len()];
    for &join in &regions.joins {
        pads[join] = Some(program.label([&kernel.blocks[join].name, ".join"].concat()));
    }
    // The instructions that take lanes from inside the region `from` to the block `to`.
    let edge = |from: Option<BlockId>, to: BlockId| -> Vec<Instr> {
        if from == Some(to) {
            return vec![Instr::Park(Reason::Sync)];
        }
        let entered = regions.chain(regions.owner[to]).take_while(|&region| Some(region) != from);
        let pushes = entered.filter_map(|region| pads[region]).map(|pad| Instr::Push(Reason::Sync, pad));
        let mut instrs: Vec<Instr> = [Instr::Bra(labels[to])].into_iter().chain(pushes).collect();
        instrs.reverse();
        instrs
    };
    for (position, &id) in cfg.order().iter().enumerate() {
        let block = &kernel.blocks[id];
        let follow = |program: &mut Program<Instr>, instrs: Vec<Instr>, next: Option<Label>| {
            let needed = instrs.into_iter().filter(|instr| next.is_none_or(|next| *instr != Instr::Bra(next)));
            needed.for_each(|instr| program.push_guarded(Guard::ALWAYS, instr, block.line));
        };
        if let Some(pad) = pads[id] {
            program.bind(pad);
            follow(&mut program, edge(regions.parent[id], id), Some(labels[id]));
        }
        program.bind(labels[id]);
        program.push_ops(&block.ops);
        let here = regions.owner[id];
        let mut last = block.terminator.successors().last().map_or(vec![Instr::Exit], |to| edge(here, to));
        if let Terminator::Branch { condition, taken, .. } = block.terminator {
            let away = edge(here, taken);
            if let [only] = &away[..] {
                program.push_guarded(Guard::when(condition), only.clone(), block.line);
            } else {
                let detour = program.label([&block.name, ".taken"].concat());
                program.push_guarded(Guard::when(condition), Instr::Bra(detour), block.line);
                follow(&mut program, std::mem::replace(&mut last, away), None);
                program.bind(detour);
            }
        }
        let next = cfg.order().get(position + 1).map(|&next| pads[next].unwrap_or(labels[next]));
        follow(&mut program, last, next);
    }
    Ok(program)
}
