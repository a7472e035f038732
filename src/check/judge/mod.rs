//! Judges a subject against its source on one input.
//!
//! The subject is right if the source can do what it did. `compare` looks for that among the source's schedules,
//! and `open` among the values that its language leaves to the compiler. `attempt` does the converse: where the
//! subject has a choice, each that is tried has to be right.
//!
//! What it can miss: a subject's choices are sampled, and only final memory, calls and volatile accesses are compared.

mod attempt;
mod baseline;
mod compare;
mod ensures;
mod exact;
mod loose;
mod open;
mod peers;
mod reachable;
mod rounding;
mod volatile;

pub use attempt::Attempt;
pub use baseline::{Baseline, GROWTHS, Recording, own_steps, own_warp, too_much_memory};
pub use ensures::{failing_ensure, own_failure, term_value};
pub use peers::{Peers, first_disagreement};
pub use reachable::can_hang;
pub use volatile::first_volatile_difference;

use super::evidence::Skip;
use super::settings::Settings;
use crate::kernel::{Source, Verdict};
use crate::reference::Reference;
use crate::run::{Issued, Origin, Run, Runner};
use crate::warp::{Ending, Schedule, Sizes, Warp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    Holds,
    /// This input cannot show anything.
    Skipped(Skip),
    Unknown(String),
    Fails(Failure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The subject's run ended in a trap.
    Trap,
    Hang,
    /// The subject finished with memory that the reference cannot reach.
    Memory,
    /// It can reach it, but only if other lanes meet at mask-reading operations.
    Convergence,
    /// Memory is right, but a volatile access was added, dropped or changed.
    Volatile,
    /// This `ensure` line fails for this lane.
    Ensure(usize, u32),
    /// The reference itself traps.
    Source,
}

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub source: &'a Source,
    /// Runs the source.
    pub own: &'a Runner<'a>,
    pub reference: &'a Reference<'a>,
    pub baseline: &'a Baseline,
    pub subject: &'a Runner<'a>,
    pub settings: &'a Settings,
}

impl Judge<'_> {
    /// Whether both sides can be searched and followed on this input.
    pub fn can_search(&self) -> bool {
        [self.own, self.subject].iter().all(|runner| runner.can_be_searched(&self.baseline.input))
    }

    /// The source's start, for another run of it.
    pub fn source_warp(&self) -> Warp {
        own_warp(self.own, &self.baseline.input, self.settings, self.baseline.recording.most_work)
    }

    pub fn source_steps(&self) -> u64 {
        self.settings.source_steps(self.baseline.is_declared())
    }

    /// The subject's start, logging what a comparison needs.
    pub fn warp(&self, schedule: &Schedule) -> Warp {
        let source = &self.baseline.run.warp;
        let mut warp = self.subject.warp(&self.baseline.input);
        warp.schedule = schedule.clone();
        warp.may_store_undefined |= source.log.stored_undefined;
        // A compiler turns one operation into several, and a machine runs apart what the reference runs together.
        let work = self.settings.source_work(self.baseline.is_declared());
        warp.budget = self.settings.budget(work.saturating_add(source.budget.spent.saturating_mul(16)));
        if (self.baseline.shares_memory() || self.reference.reads_masks()) && warp.seating.warps() == 1 {
            (warp.log.accesses, warp.log.meetings) = (Some(Vec::new()), Some(Vec::new()));
        }
        if self.subject.keeps_volatiles() && source.log.volatiles.is_some() {
            warp.log.volatiles = Some(Vec::new());
        }
        // Where lanes race, another schedule of the source may touch other places.
        if let Sizes::Recorded(reaches) = &source.sizes
            && self.subject.is_output()
            && !self.baseline.shares_memory()
        {
            warp.sizes = Sizes::limited(reaches, self.subject.origin == Origin::Compiled);
        }
        warp
    }

    fn max_steps(&self) -> u64 {
        let (bound, source) = (self.settings.subject_steps(self.baseline.is_declared()), &self.baseline.run);
        match self.settings.steps_per_operation {
            // How long a source that waits has run says nothing about another schedule.
            Some(steps) if !source.is_contended() => {
                bound.min((steps * source.warp.log.lane_operations).next_power_of_two().max(1 << 13))
            }
            _ => bound,
        }
    }

    pub fn run(&self, warp: Warp, issued: &mut [Issued]) -> Run {
        let run = self.subject.run(warp, self.max_steps(), issued);
        self.baseline.spend(run.work());
        run
    }

    pub fn judge(&self, run: &Run) -> Judgement {
        let (source, log) = (&self.baseline.run, &self.baseline.run.warp.log);
        let mut judgement = match (&source.ending, &run.ending) {
            (Ending::Trapped(_), _) if self.subject.is_lowered() => return Judgement::Fails(Failure::Source),
            (Ending::Trapped(_), _) => return Judgement::Skipped(Skip::UndefinedBehaviour),
            (_, Ending::OutOfSteps) => return Judgement::Unknown(out_of_steps(self.max_steps())),
            (_, Ending::Trapped(trap)) if trap.verdict == Verdict::Unknown => {
                return Judgement::Unknown(trap.message.clone());
            }
            // A back end's division or square root branches on its operands, even where its result is never used. One
            // may be an undefined float, or may come from an absent lane. And where the source selects by what nothing
            // has written, its output may branch.
            (_, Ending::Trapped(trap))
                if trap.verdict == Verdict::Uninitialized
                    && self.subject.origin == Origin::Compiled
                    && (log.had_undefined_floats || log.divided_undefined || log.read_unwritten_memory) =>
            {
                return Judgement::Skipped(Skip::UndefinedBehaviour);
            }
            (_, Ending::Trapped(trap))
                if trap.verdict == Verdict::Uninitialized
                    && self.subject.origin == Origin::Compiled
                    && log.picked_a_value =>
            {
                let why = "the source freezes an undefined value, for which the output may read any register";
                return Judgement::Unknown(why.into());
            }
            (_, Ending::Trapped(_)) => Judgement::Fails(Failure::Trap),
            (_, Ending::Stuck | Ending::Repeats { .. }) => Judgement::Fails(Failure::Hang),
            (_, Ending::Finished) => self.compare(&run.warp),
        };
        // Undefined bits stand in for an opaque value, and would match anything or nothing.
        let stores_opaque = |run: &Run| run.warp.log.opaque.is_some() && run.warp.log.stored_undefined;
        if self.subject.is_output() && (stores_opaque(source) || stores_opaque(run)) {
            return Judgement::Unknown("a value that is not modelled is part of the result".into());
        }
        // Where threads race, the subject may well take a way that the source's one run did not.
        if matches!(judgement, Judgement::Fails(Failure::Trap)) && self.baseline.shares_memory() && !self.can_search() {
            judgement = self.in_open_order();
        }
        if judgement == Judgement::Holds
            && !self.baseline.shares_memory()
            && first_volatile_difference(&source.warp, &run.warp).is_some()
        {
            judgement = Judgement::Fails(Failure::Volatile);
        }
        // Our lowerings compute as the reference does, and so make the same choices.
        if self.subject.is_output() {
            judgement = self.among_choices(run, judgement);
        }
        if judgement == Judgement::Holds
            && self.baseline.is_declared()
            && let Some(failure) = failing_ensure(&self.baseline.input, &run.warp.data.memory)
        {
            return Judgement::Fails(failure);
        }
        judgement
    }
}

pub fn out_of_steps(bound: u64) -> String {
    format!("it did not end or repeat a state within {bound} steps (--max-steps)")
}
