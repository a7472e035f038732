//! Runs the subject under each of its own choices that matters on this input. All have to be right.

use super::{Failure, Judge, Judgement};
use crate::check::evidence::Skip;
use crate::kernel::BufferId;
use crate::run::{Issued, Run};
use crate::warp::{Ending, Frozen, Schedule, SideOrder, WarpOrder};

/// What an output's undefined bits are tried as.
const PICKS: [u64; 5] = [0, u64::MAX, 1, 0x5555_5555_5555_5555, 0x8000_0000_8000_8080];

pub struct Attempt {
    pub judgement: Judgement,
    /// The subject's choices in the run that gave that judgement.
    pub schedule: Schedule,
    /// The parts of buffers that have to be stored before it can be judged. If there are any, the rest is void.
    pub misses: Vec<(BufferId, i64)>,
    pub shares_memory: bool,
    pub is_contended: bool,
    pub shares_registers: bool,
}

impl Judge<'_> {
    pub fn attempt(&self, issued: &mut [Issued]) -> Attempt {
        let schedule = &self.settings.schedule;
        let start = || {
            let mut warp = self.warp(schedule);
            // Our lowerings keep the kernel's accesses. Other code can touch more, and can race where the source does not.
            if self.subject.is_output() {
                self.subject.watch(&mut warp);
                warp.log.misses = Some(Vec::new());
            }
            warp
        };
        let mut run = self.subject.run_screened(start, self.max_steps(), issued);
        self.baseline.spend(run.work());
        let mut attempt = Attempt {
            judgement: Judgement::Holds,
            schedule: schedule.clone(),
            misses: run.warp.log.misses.take().unwrap_or_default(),
            shares_memory: run.shares_memory(),
            is_contended: run.is_contended(),
            shares_registers: run.warp.log.wrote_warp_register_apart && run.warp.log.diverged,
        };
        if !attempt.misses.is_empty() {
            return attempt;
        }
        if self.baseline.run.hangs() && !self.baseline.is_declared() {
            attempt.judgement = self.against_endless_source(&run);
            return attempt;
        }
        attempt.judgement = self.judge(&run);
        if self.subject.kernel().is_some() && (run.warp.log.picked_a_value || run.warp.log.widened) {
            self.try_other_picks(&run, &mut attempt);
        }
        if attempt.shares_registers && attempt.judgement == Judgement::Holds && !self.settings.sides_are_chosen {
            self.try_other_sides(&mut attempt);
        }
        let is_block = self.subject.has_barriers || self.own.has_barriers || run.warp.seating.warps() > 1;
        if is_block && attempt.shares_memory && !self.baseline.shares_memory() && attempt.judgement == Judgement::Holds
        {
            self.try_other_orders(&mut attempt);
        }
        attempt
    }

    /// The source orders all that its threads share, and the subject does not. That is harmless if it only loads more.
    fn try_other_orders(&self, attempt: &mut Attempt) {
        let parts = if self.subject.kernel().is_some() {
            &[(true, false), (false, true), (true, true)][..]
        } else {
            &[(true, false)]
        };
        for &(is_reversed, parts_lanes) in parts {
            let schedule = Schedule {
                warps: WarpOrder { is_reversed, parts_lanes, alternates: false },
                ..attempt.schedule.clone()
            };
            if let failure @ Judgement::Fails(_) = self.judge(&self.run(self.warp(&schedule), &mut [])) {
                return (attempt.judgement, attempt.schedule) = (failure, schedule);
            }
        }
    }

    /// Whether an input on which the source never ends can still show something: a loop without end has to stay.
    pub fn keeps_endless_loops(&self) -> bool {
        let is_endless = matches!(self.baseline.run.ending, Ending::Repeats { .. });
        is_endless
            && !self.source.must_progress
            && self.subject.kernel().is_some()
            && self.baseline.input.running_threads() == 1
    }

    fn against_endless_source(&self, run: &Run) -> Judgement {
        let source = &self.baseline.run.warp;
        match &run.ending {
            _ if source.log.picked_a_value => Judgement::Skipped(Skip::NeverEnds),
            Ending::Finished | Ending::Trapped(_) => self.judge(run),
            _ => Judgement::Skipped(Skip::NeverEnds),
        }
    }

    /// The first run had one value for each `freeze`, and more than are possible for some other undefined bits.
    fn try_other_picks(&self, first: &Run, attempt: &mut Attempt) {
        let is_exact = !first.warp.log.widened;
        let mut doubt = None;
        match &attempt.judgement {
            Judgement::Holds => {}
            Judgement::Skipped(_) => return,
            _ if is_exact => return,
            Judgement::Fails(_) => {
                doubt = Some("the output's result may be undefined where the source's is not".into())
            }
            // What could not be shown of all values at once may be shown of each.
            Judgement::Unknown(_) => {}
        }
        for bits in PICKS {
            let schedule = Schedule { frozen: Frozen::Narrowly(bits), ..attempt.schedule.clone() };
            match self.judge(&self.run(self.warp(&schedule), &mut [])) {
                Judgement::Holds => {}
                Judgement::Unknown(why) => doubt = Some(why),
                settled => return (attempt.judgement, attempt.schedule) = (settled, schedule),
            }
        }
        attempt.judgement = doubt.map_or(Judgement::Holds, Judgement::Unknown);
    }

    /// A warp register that divergent lanes write is shared state, and hardware may run either side first.
    fn try_other_sides(&self, attempt: &mut Attempt) {
        for sides in [SideOrder::NotTaken, SideOrder::Taken] {
            let schedule = Schedule { sides, ..attempt.schedule.clone() };
            match self.judge(&self.run(self.warp(&schedule), &mut [])) {
                // Who meets, and who waits for whom, depend on the order anyway.
                Judgement::Fails(Failure::Convergence) | Judgement::Holds | Judgement::Skipped(_) => {}
                Judgement::Fails(Failure::Hang) | Judgement::Unknown(_) if self.baseline.shares_memory() => {}
                other => return (attempt.judgement, attempt.schedule) = (other, schedule),
            }
        }
    }
}
