//! Recognises one cause of a wrong listing: a value that differs between lanes is kept in a uniform register.
//!
//! A warp has one copy of each uniform register, so divergent groups overwrite each other's. That is
//! named as the cause only if the same listing holds on the same input once each lane has its own copy.
//! It explains a failure, and never excuses one.

use rustc_hash::FxHashMap;

use crate::check::judge::{Judge, Judgement};
use crate::check::outcome::{Outcome, Side};
use crate::kernel::{Dest, Line, Op, Operand, WarpReg};
use crate::machine::with_own_registers;
use crate::run::{Origin, Runner, Watched, Watcher};
use crate::warp::{Mask, Schedule, Value, Warp};

/// The cause, as reports and campaigns name it.
pub const DIVERGENT_UNIFORM: &str = "divergent value in a uniform register";

#[derive(Default)]
struct Overwrites {
    /// What each thread last wrote to a uniform register.
    written: FxHashMap<(WarpReg, u32), Value>,
    /// The first read that gives lanes something else.
    first: Option<(Line, Mask)>,
}

impl Watcher for Overwrites {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        for operand in op.operands() {
            let (Operand::Warp(reg), None) = (operand, self.first) else { continue };
            let shared = warp.data.registers.get(operand, 0);
            let misled = active
                .iter()
                .filter(|&lane| self.written.get(&(reg, warp.thread(lane))).is_some_and(|&own| own != shared));
            self.first = Some((op.line, misled.collect::<Mask>())).filter(|(_, lanes)| lanes.any());
        }
    }

    fn after(&mut self, op: &Op, active: Mask, warp: &mut Warp) {
        if let Some(Dest::Warp(reg)) = op.dest() {
            let value = warp.data.registers.get(Operand::Warp(reg), 0);
            self.written.extend(active.iter().map(|lane| ((reg, warp.thread(lane)), value)));
        }
    }
}

impl Judge<'_> {
    /// Says so in `outcome` if the subject fails only because its lanes share uniform registers.
    pub(super) fn blame_uniform_registers(&self, schedule: &Schedule, outcome: &mut Outcome) {
        let (Some(executable), Origin::Compiled) = (self.subject.program(), self.subject.origin) else { return };
        let Some(repaired) = with_own_registers(executable) else { return };
        let repaired = Judge { subject: &Runner::of_program(&*repaired, Origin::Compiled), ..*self };
        if repaired.judge(&repaired.run(repaired.warp(schedule), &mut [])) != Judgement::Holds {
            return;
        }
        let mut watched = Watched { warp: self.warp(schedule), watcher: Overwrites::default() };
        self.subject.drive_concretely(&mut watched, self.settings.subject_steps(self.baseline.is_declared()));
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
