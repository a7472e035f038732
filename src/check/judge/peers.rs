//! Judges one listing against another, on one input. Neither is the source, so either may be the wrong one.
//!
//! A listing does not say what its source left open. So a difference counts only where nothing of that kind is in
//! sight: both runs stay within their memory, the words that differ are defined, every float was exact, and the order
//! of threads and who meets at a vote do not matter.
//!
//! What it can miss: a fault that both have. What it can mistake for one: other undefined behaviour of the source,
//! such as a signed overflow or a shift by too much.

use super::exact::Exactness;
use super::{Attempt, Baseline, Failure, Judgement, out_of_steps, own_steps};
use crate::check::evidence::Skip;
use crate::check::settings::Settings;
use crate::kernel::{BufferId, Verdict};
use crate::run::{Issued, Run, Runner, Watched};
use crate::warp::{Ending, Memory, Schedule, Warp, WarpOrder};

pub struct Peers<'a> {
    /// The listing whose inputs these are, and the other.
    pub listings: [&'a Runner<'a>; 2],
    pub baseline: &'a Baseline,
    pub settings: &'a Settings,
}

/// The first observed word in which a bit that both define differs: its buffer in `first`, its index, and both values.
pub fn first_disagreement(first: &Memory, second: &Memory) -> Option<(BufferId, usize, [u64; 2])> {
    let observed = first.extents.iter_enumerated().filter(|(_, extent)| extent.space.is_observed());
    observed.into_iter().find_map(|(buffer, _)| {
        let mut words = first.words(buffer).zip(second.words(second.namesake(first, buffer)?)).enumerate();
        let (index, (ours, theirs)) =
            words.find(|(_, (a, b))| (a.bits ^ b.bits) & !(a.undefined | b.undefined) != 0)?;
        Some((buffer, index, [ours.bits, theirs.bits]))
    })
}

impl Peers<'_> {
    fn steps(&self) -> u64 {
        own_steps(self.listings[0], self.settings, false)
    }

    pub fn warp(&self, side: usize, schedule: &Schedule) -> Warp {
        let mut warp = self.listings[side].warp(&self.baseline.input);
        // One may be built with -O0.
        warp.budget = self.settings.budget(self.baseline.recording.most_work.saturating_mul(8));
        (warp.schedule, warp.log.meetings, warp.log.misses) = (schedule.clone(), Some(Vec::new()), Some(Vec::new()));
        self.listings[side].watch(&mut warp);
        warp
    }

    pub fn run(&self, side: usize, warp: Warp, issued: &mut [Issued]) -> Run {
        let run = self.listings[side].run(warp, self.steps(), issued);
        self.baseline.spend(run.work());
        run
    }

    pub fn attempt(&self, issued: &mut [Issued]) -> Result<Attempt, Skip> {
        if let Some(flaw @ (Skip::StepBound | Skip::Limit(_))) = self.baseline.flaw() {
            return Err(flaw);
        }
        let (first, schedule) = (&self.baseline.run, &self.baseline.run.warp.schedule);
        let mut second = self.run(1, self.warp(1, schedule), issued);
        let mut attempt = Attempt {
            judgement: self.judge([first, &second]),
            schedule: schedule.clone(),
            misses: second.warp.log.misses.take().unwrap_or_default(),
            shares_memory: second.shares_memory(),
            is_contended: second.is_contended(),
            shares_registers: false,
        };
        // Only one has a race, as after a barrier was lost. That may show once the last warp runs ahead.
        if attempt.judgement == Judgement::Holds && first.shares_memory() != second.shares_memory() {
            let reversed = Schedule { warps: WarpOrder { is_reversed: true, ..schedule.warps }, ..schedule.clone() };
            let runs = [0, 1].map(|side| self.run(side, self.warp(side, &reversed), &mut []));
            if let failure @ Judgement::Fails(_) = self.judge(runs.each_ref()) {
                (attempt.judgement, attempt.schedule) = (failure, reversed);
            }
        }
        Ok(attempt)
    }

    pub fn judge(&self, runs: [&Run; 2]) -> Judgement {
        for run in runs {
            match &run.ending {
                Ending::OutOfSteps => return Judgement::Unknown(out_of_steps(self.steps())),
                Ending::Trapped(trap) if trap.verdict == Verdict::Unknown => {
                    return Judgement::Unknown(trap.message.clone());
                }
                _ => {}
            }
        }
        let overruns = |run: &&Run| matches!(&run.ending, Ending::Trapped(trap) if trap.is_overrun);
        let failure = match runs.iter().filter(|run| run.ending != Ending::Finished).collect::<Vec<_>>()[..] {
            [] => match self.compare_memory(runs) {
                Judgement::Fails(failure) => failure,
                other => return other,
            },
            [_, _] if runs.iter().all(|run| run.hangs()) => return Judgement::Skipped(Skip::NeverEnds),
            // The other may keep in registers the array that this one indexes too far.
            [only] if !overruns(only) && only.hangs() => Failure::Hang,
            [only] if !overruns(only) => Failure::Trap,
            _ => return Judgement::Skipped(Skip::UndefinedBehaviour),
        };
        self.excuse(runs).unwrap_or(Judgement::Fails(failure))
    }

    fn compare_memory(&self, runs: [&Run; 2]) -> Judgement {
        let [first, second] = runs.map(|run| &run.warp.data.memory);
        if runs.iter().any(|run| run.warp.log.opaque.is_some() && run.warp.log.stored_undefined) {
            Judgement::Unknown("a value that is not modelled is part of the result".into())
        } else if second.first_difference(first).is_none() && first.first_difference(second).is_none() {
            Judgement::Holds
        } else if first_disagreement(first, second).is_some() {
            Judgement::Fails(Failure::Memory)
        } else {
            Judgement::Unknown("one listing stores an undefined value where the other stores a number".into())
        }
    }

    /// The judgement of a difference that the source may have allowed.
    fn excuse(&self, runs: [&Run; 2]) -> Option<Judgement> {
        if runs.iter().all(|run| run.shares_memory()) {
            return Some(Judgement::Skipped(Skip::OpenOrder));
        }
        let again = [0, 1].map(|side| {
            let mut watched =
                Watched { warp: self.warp(side, &runs[side].warp.schedule), watcher: Exactness::default() };
            self.listings[side].drive_concretely(&mut watched, self.steps());
            self.baseline.spend(4 * watched.warp.budget.spent);
            watched.warp.log.meetings.iter_mut().for_each(|meetings| meetings.sort_unstable());
            watched
        });
        let [first, second] = runs.map(|run| &run.warp.data.memory);
        let is_of_zeros = first_disagreement(first, second).is_some_and(|(.., [a, b])| (a | b) == 1 << 31);
        if again.iter().any(|run| run.watcher.is_inexact || (run.watcher.has_floats && is_of_zeros)) {
            let why = "the listings differ where floats are rounded, and only their source says how much they may";
            return Some(Judgement::Unknown(why.into()));
        }
        let [first, second] = again.each_ref().map(|run| &run.warp.log);
        let meets_freely = self.listings[1].program().is_some_and(|program| program.code().meets_freely);
        if meets_freely && (first.diverged || second.diverged) && first.meetings != second.meetings {
            return Some(Judgement::Unknown(
                "lanes meet otherwise in the two listings, which may be why they differ".into(),
            ));
        }
        None
    }
}
