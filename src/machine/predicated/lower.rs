//! RK if-conversion.
//!
//! R gives one predicate to the blocks that have one control dependence, K(p) is that dependence, and
//! A(START) holds the predicates that some path leaves unwritten. Loops are first given one entry and
//! one exit, so dependences can be taken on the graph without back edges. The blocks that run on every
//! trip share the loop's active predicate, and each trip clears the body's other predicates.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;
use smallvec::SmallVec;

use super::Instr;
use crate::analysis::{CycleId, Edge, LoopForm, control_dependence};
use crate::kernel::text::unique;
use crate::kernel::{BlockId, Dest, Kernel, Name, Op, Opcode, Operand, Terminator, WarpReg};
use crate::machine::{Fault, Guard, Label, Options, Program, Unsupported};
use crate::transform::structure_loops;

type Dependence = SmallVec<[Edge; 2]>;

struct Conversion {
    kernel: Kernel,
    form: LoopForm,
    program: Program<Instr>,
    dependences: IndexVec<BlockId, Dependence>,
    /// R. A block that always runs has none.
    guards: IndexVec<BlockId, Option<WarpReg>>,
    /// K, turned round: the predicates that each block defines, and whether from its taken edge.
    defines: IndexVec<BlockId, SmallVec<[(WarpReg, bool); 2]>>,
    /// The predicates outside all loops.
    outermost: Vec<WarpReg>,
    loops: IndexVec<CycleId, Loop>,
}

#[derive(Clone, Default)]
struct Loop {
    /// Holds in the lanes that enter it.
    entering: Option<WarpReg>,
    /// The predicates of its body, those of inner loops aside.
    body: Vec<WarpReg>,
}

impl Conversion {
    fn of(original: &Kernel) -> Result<Conversion, Unsupported> {
        let (mut program, mut kernel) = Program::prepare(original)?;
        structure_loops(&mut kernel)?;
        program.code.registers.clone_from(&kernel.registers);
        let form = LoopForm::of(&kernel);
        let dependences = control_dependence(&form.forward, &form.post_dominators);
        let mut guards = index_vec![None; kernel.blocks.len()];
        let mut defines = index_vec![SmallVec::new(); kernel.blocks.len()];
        let (mut outermost, mut loops) = (Vec::new(), index_vec![Loop::default(); form.cycles.all.len()]);
        let mut known: FxHashMap<(Option<CycleId>, &[Edge]), WarpReg> = FxHashMap::default();
        let mut predicate = |level: Option<CycleId>, block: BlockId, loops: &mut IndexVec<CycleId, Loop>| {
            let dependence = &dependences[block][..];
            let always = level.map_or(&[][..], |cycle| &dependences[form.cycles.all[cycle].header()]);
            let add = || {
                // As in the paper, p1 is left for the blocks that always run.
                let new = program.add_warp_register("p", program.code.warp_registers.len() + 2);
                if dependence != always {
                    dependence.iter().for_each(|edge| defines[edge.from].push((new, edge.side == 0)));
                    level.map_or(&mut outermost, |cycle| &mut loops[cycle].body).push(new);
                }
                new
            };
            (level.is_some() || !dependence.is_empty()).then(|| *known.entry((level, dependence)).or_insert_with(add))
        };
        for block in kernel.blocks.indices().filter(|&block| form.forward.is_reachable(block)) {
            if let Some(cycle) = form.cycles.headed_by(block) {
                loops[cycle].entering = predicate(form.cycles.all[cycle].parent, block, &mut loops);
            }
            guards[block] = predicate(form.cycles.innermost(block), block, &mut loops);
        }
        Ok(Conversion { kernel, form, program, dependences, guards, defines, outermost, loops })
    }

    /// A(START): the outermost predicates for which some path to an exit passes no define.
    fn initialized(&self) -> Vec<WarpReg> {
        let forward = &self.form.forward;
        let mut arriving: IndexVec<BlockId, Option<FixedBitSet>> = index_vec![None; forward.len()];
        let mut at_stop = FixedBitSet::with_capacity(self.program.code.warp_registers.len());
        arriving[Kernel::ENTRY]
            .insert(at_stop.clone())
            .extend(self.outermost.iter().map(|predicate| predicate.index()));
        for &block in forward.order() {
            let Some(mut unwritten) = arriving[block].take() else { continue };
            self.defines[block].iter().for_each(|(predicate, _)| unwritten.remove(predicate.index()));
            for next in forward.successors(block) {
                arriving[next].get_or_insert_default().union_with(&unwritten);
            }
            if forward.is_exit(block) {
                at_stop.union_with(&unwritten);
            }
        }
        at_stop.ones().map(WarpReg::new).collect()
    }
}

fn clear(program: &mut Program<Instr>, predicates: &[WarpReg]) {
    predicates.iter().for_each(|&predicate| program.push_ops(&[Op::mov(Dest::Pred(predicate), 0)]));
}

pub fn lower(kernel: &Kernel, options: &Options) -> Result<Program<Instr>, Unsupported> {
    let conversion = Conversion::of(kernel)?;
    let initialized = if options.injects(Fault::DropPredicateInit) { Vec::new() } else { conversion.initialized() };
    let Conversion { kernel, form, mut program, guards, defines, loops, .. } = conversion;
    clear(&mut program, &initialized);
    let tops: IndexVec<CycleId, Label> =
        form.cycles.all.iter().map(|cycle| program.label(kernel.blocks[cycle.header()].name.clone())).collect();
    for &id in form.cycles.order() {
        let block = &kernel.blocks[id];
        if let (Some(cycle), Some(active)) = (form.cycles.headed_by(id), guards[id]) {
            program
                .push_ops(&[Op::mov(Dest::Pred(active), loops[cycle].entering.map_or(Operand::Imm(1), Operand::Pred))]);
            program.bind(tops[cycle]);
            program.push(Instr::Loop(loops[cycle].body.clone()));
            if !options.injects(Fault::DropLoopPredicateInit) {
                clear(&mut program, &loops[cycle].body);
            }
        }
        let guard = guards[id].map_or(Guard::ALWAYS, |predicate| Guard::when(Operand::Pred(predicate)));
        let define = |predicate, condition, when| {
            let opcode = if when { Opcode::Ne } else { Opcode::Eq };
            [Op::compute(Dest::Pred(predicate), opcode, 64, &[condition, Operand::Imm(0)]).at(block.line)]
        };
        program.push_guarded_ops(&guard, &block.ops);
        if let (Some(latch), Some(active)) = (form.latch(&kernel, id), guards[id]) {
            program.push_guarded_ops(&guard, &define(active, latch.condition, latch.again_if));
            program.push_guarded(Guard::ALWAYS, Instr::Again(Operand::Pred(active), tops[latch.cycle]), block.line);
        } else if let Some(condition) = block.terminator.condition() {
            defines[id]
                .iter()
                .for_each(|&(predicate, when)| program.push_guarded_ops(&guard, &define(predicate, condition, when)));
        } else if block.terminator == Terminator::Exit {
            program.push_guarded(guard, Instr::Exit, block.line);
        }
    }
    Ok(program)
}

/// The paper's tables, by name. An edge is `+B` or `-B`: B's taken edge, or its other one.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tables {
    /// CD, for the blocks that have any.
    pub dependences: IndexMap<Name, Vec<String>>,
    /// R, without the blocks that always run.
    pub guards: IndexMap<Name, Name>,
    /// K.
    pub defines: IndexMap<Name, Vec<String>>,
    /// A(START).
    pub initialized: Vec<Name>,
    /// For each loop's active predicate, the predicates that each trip clears.
    pub loops: IndexMap<Name, Vec<Name>>,
}

pub fn tables(kernel: &Kernel) -> Result<Tables, Unsupported> {
    let conversion = Conversion::of(kernel)?;
    // The kernel's own blocks keep their names, even one that is called like the added entry.
    let blocks = conversion.kernel.blocks.iter().map(|block| &block.name);
    let mut names: Vec<Name> = unique(blocks.clone().skip(1).chain(blocks.take(1))).collect();
    names.rotate_right(1);
    let predicate = |predicate: WarpReg| conversion.program.code.warp_registers[predicate].clone();
    let edge = |from: BlockId, is_taken| format!("{}{}", if is_taken { '+' } else { '-' }, names[from.index()]);
    let mut tables =
        Tables { initialized: conversion.initialized().into_iter().map(predicate).collect(), ..Tables::default() };
    let mut defines = index_vec![Vec::new(); conversion.program.code.warp_registers.len()];
    for (id, name) in conversion.kernel.blocks.indices().zip(&names) {
        let dependence: Vec<String> = conversion.dependences[id].iter().map(|at| edge(at.from, at.side == 0)).collect();
        tables.dependences.extend((!dependence.is_empty()).then(|| (name.clone(), dependence)));
        tables.guards.extend(conversion.guards[id].map(|guard| (name.clone(), predicate(guard))));
        conversion.defines[id].iter().for_each(|&(defined, when)| defines[defined].push(edge(id, when)));
        if let (Some(cycle), Some(active)) = (conversion.form.cycles.headed_by(id), conversion.guards[id]) {
            tables
                .loops
                .insert(predicate(active), conversion.loops[cycle].body.iter().copied().map(predicate).collect());
        }
    }
    tables.defines = defines
        .into_iter_enumerated()
        .filter(|(_, edges)| !edges.is_empty())
        .map(|(id, edges)| (predicate(id), edges))
        .collect();
    Ok(tables)
}
