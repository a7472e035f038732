//! Recognises one cause of wrong SASS: a value that differs between lanes is kept in a uniform register.
//!
//! A warp has one copy of each uniform register, so divergent groups overwrite each other's. That is
//! named as the cause only if the same listing holds on the same input once each lane has its own copy.
//! It explains a failure, and never excuses one.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::first_wrong::{Watched, Watcher};
use super::judge::{Judge, Judgement};
use super::{Origin, Outcome, Side, Subject};
use crate::kernel::{Collective, Dest, Line, Op, OpKind, Opcode, Operand, Reg, WarpReg};
use crate::machine::barriers::Barriers;
use crate::machine::hanoi::{Hanoi, Instr};
use crate::machine::{Body, JumpTable, Loaded, Machine, Program, Step};
use crate::warp::{Mask, Schedule, Value, Warp};

/// The cause, as reports and campaigns name it.
pub const DIVERGENT_UNIFORM: &str = "divergent value in a uniform register";

/// The same program, with a lane register in the place of each uniform one.
fn with_own_copies(program: &Program<Instr>) -> Program<Instr> {
    let mut copy = program.clone();
    let names = program.code.warp_registers.iter();
    let own: IndexVec<WarpReg, Reg> = names.map(|name| copy.add_register(name.clone())).collect();
    let rename = |operand: &mut Operand| {
        if let Operand::Warp(reg) = *operand {
            *operand = own[reg].into();
        }
    };
    for op in &mut copy.code.ops {
        // `R2UR` takes one lane's value for all.
        if let OpKind::Collective { dest: dest @ Dest::Warp(_), collective: Collective::Readfirst, args } = op.kind {
            *op = Op::compute(dest, Opcode::Mov, 32, &args[..1]).at(op.line);
        }
        op.operands_mut().for_each(rename);
        if let Some(dest) = op.dest_mut()
            && let Dest::Warp(reg) = *dest
        {
            *dest = own[reg].into();
        }
    }
    for instruction in &mut copy.instructions {
        instruction.guard.0.iter_mut().for_each(|test| rename(&mut test.condition));
        if let Body::Control(Instr::Warpsync(operand) | Instr::Brx(JumpTable { address: operand, .. })) =
            &mut instruction.body
        {
            rename(operand);
        }
    }
    copy
}

#[derive(Default)]
struct Overwrites {
    /// What each lane last wrote to a uniform register.
    written: FxHashMap<(WarpReg, u32), Value>,
    /// The first read that gives lanes something else.
    first: Option<(Line, Mask)>,
}

impl Watcher for Overwrites {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        for operand in op.operands() {
            let (Operand::Warp(reg), None) = (operand, self.first) else { continue };
            let shared = warp.data.registers.get(operand, 0);
            let misled = active.iter().filter(|&lane| self.written.get(&(reg, lane)).is_some_and(|&own| own != shared));
            self.first = Some((op.line, misled.collect::<Mask>())).filter(|(_, lanes)| lanes.any());
        }
    }

    fn after(&mut self, op: &Op, active: Mask, warp: &Warp) {
        if let Some(Dest::Warp(reg)) = op.dest() {
            let value = warp.data.registers.get(Operand::Warp(reg), 0);
            self.written.extend(active.iter().map(|lane| ((reg, lane), value)));
        }
    }
}

impl Judge<'_> {
    /// Says so in `outcome` if the subject fails only because its lanes share uniform registers.
    pub(super) fn blame_uniform_registers(&self, schedule: &Schedule, outcome: &mut Outcome) {
        let Subject::Program(executable, Origin::Compiled) = self.subject else { return };
        let Some(program) = executable.program().downcast_ref::<Program<Instr>>() else { return };
        let load = if executable.machine() == Hanoi::NAME { Loaded::<Hanoi>::boxed } else { Loaded::<Barriers>::boxed };
        let repaired = Judge { subject: &Subject::Program(load(with_own_copies(program)), Origin::Compiled), ..*self };
        if repaired.judge(&repaired.run(repaired.warp(schedule), &mut [])) != Judgement::Holds {
            return;
        }
        let mut watched = Watched { warp: self.warp(schedule), watcher: Overwrites::default() };
        let mut execution = executable.start(&mut watched);
        for _ in 0..self.settings.subject_steps(self.baseline.is_declared) {
            if watched.watcher.first.is_some() || !matches!(execution.step(&mut watched), Ok(Step::Issued(..))) {
                break;
            }
        }
        let Some((line, lanes)) = watched.watcher.first else { return };
        let what =
            format!("{lanes} {} a uniform register that other lanes have overwritten", lanes.verb("reads", "read"));
        let place = line.number().map_or(String::new(), |number| format!("at line {number} of the listing, "));
        outcome.notes.push(format!("Cause: {place}{what}. The listing holds if each lane has its own copy."));
        outcome.spots.retain(|spot| (spot.side, Some(spot.line)) != (Side::After, line.number()));
        outcome.point_at(Side::After, line, what);
        outcome.cause = Some(DIVERGENT_UNIFORM);
    }
}
