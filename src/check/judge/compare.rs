//! Whether some schedule of the source ends with the subject's memory.
//!
//! The source's own run is tried first. If lanes share memory, the reference then follows the subject's order of
//! accesses. Last, all of its outcomes are searched.

use super::reachable::Reachable;
use super::{Failure, Judge, Judgement};
use crate::check::evidence::Skip;
use crate::kernel::{Op, OpKind};
use crate::reference::Guide;
use crate::run::Runner;
use crate::warp::{Ending, Mask, Warp};

/// About what one state of a search costs, in operations.
const WORK_OF_A_STATE: u64 = 200;

impl Judge<'_> {
    pub fn reachable(&self) -> &Reachable {
        self.baseline.reachable.get_or_init(|| {
            let settings = self.settings.searches.for_reference(self.baseline.is_declared());
            self.baseline.spend(settings.max_states.min(1 << 16) * WORK_OF_A_STATE);
            Reachable::of(self.reference, &self.baseline.input, settings)
        })
    }

    /// The ways in which the reference can follow what `finished` did.
    pub(super) fn guides<'w>(&self, finished: &'w Warp, meetings: Option<&'w [Mask]>) -> Vec<Guide<'w>> {
        let accesses = finished.log.accesses.as_deref().unwrap_or_default();
        let mut guides = vec![Guide { accesses, ordered_only: false, meetings }];
        if self.subject.is_output() {
            guides.push(Guide { accesses, ordered_only: true, meetings });
        }
        guides
    }

    /// The start and the step bound of a run that follows a guide. It moves one lane at a time.
    pub(super) fn follower(&self) -> (Warp, u64) {
        let (mut warp, lanes) = (self.source_warp(), u64::from(self.baseline.input.lanes));
        warp.budget = self.settings.budget(self.baseline.recording.most_work.saturating_mul(8));
        (warp, self.source_steps().saturating_mul(lanes))
    }

    fn is_reached_following(&self, finished: &Warp, meetings: Option<&[Mask]>) -> bool {
        self.guides(finished, meetings).into_iter().any(|guide| {
            let (mut warp, steps) = self.follower();
            let ending = self.reference.follow(guide, &mut warp, steps);
            self.baseline.spend(8 * warp.budget.spent);
            ending == Ending::Finished && finished.data.memory.first_difference(&warp.data.memory).is_none()
        })
    }

    pub(super) fn compare(&self, finished: &Warp) -> Judgement {
        let (source, memory) = (&self.baseline.run, &finished.data.memory);
        if source.ending == Ending::Finished && memory.first_difference(&source.warp.data.memory).is_none() {
            return Judgement::Holds;
        }
        if !self.can_search() {
            return self.compare_unsearched(finished);
        }
        // Another order of lock holders is no fault.
        let shares_memory = self.baseline.shares_memory();
        if shares_memory && self.is_reached_following(finished, None) {
            return Judgement::Holds;
        }
        let reads_masks = self.reference.reads_masks();
        if reads_masks && let Some(judgement) = self.blame_meetings(finished) {
            return judgement;
        }
        if shares_memory {
            return match self.reachable().includes(memory) {
                Ok(true) => Judgement::Holds,
                Ok(false) => Judgement::Fails(Failure::Memory),
                // With no atomic, that is a data race of the source's. The inputs of one lane have none.
                Err(_) if self.has_guessed_launch() && !self.source.kernel.ops().any(is_atomic) => {
                    Judgement::Skipped(Skip::OpenOrder)
                }
                Err(why) => Judgement::Unknown(why),
            };
        }
        // The reference cannot follow a pass that merged two mask-reading operations into one.
        if reads_masks && self.subject.kernel().is_some() && self.meets_otherwise(finished) {
            return Judgement::Fails(Failure::Convergence);
        }
        Judgement::Fails(Failure::Memory)
    }

    fn has_guessed_launch(&self) -> bool {
        self.settings.launch.is_open() && !self.source.is_declared && !self.baseline.is_declared()
    }

    /// A difference on an input whose schedules cannot be searched.
    fn compare_unsearched(&self, finished: &Warp) -> Judgement {
        if self.baseline.shares_memory() {
            return self.in_open_order();
        }
        // A machine may lawfully bring other lanes together, but only once some have parted.
        let has_open_meetings = self.reference.reads_masks() && finished.log.diverged && self.meets_in_part();
        match self.subject.program() {
            Some(program) if has_open_meetings && (!program.is_lockstep() || self.subject.is_lowered()) => {
                Judgement::Skipped(Skip::OpenOrder)
            }
            _ => Judgement::Fails(Failure::Memory),
        }
    }

    /// Whether some mask-reading operation of either side is run by a part of a warp.
    fn meets_in_part(&self) -> bool {
        let in_part = |runner: &Runner, mut warp: Warp, steps| {
            warp.log.meetings = Some(Vec::new());
            let (seating, log) = (warp.seating, runner.run(warp, steps, &mut []).warp.log);
            let whole = [0, seating.warps() - 1].map(|warp| seating.lanes_of(warp));
            log.meetings.iter().flatten().any(|lanes| !whole.contains(lanes))
        };
        in_part(self.own, self.source_warp(), self.source_steps())
            || in_part(self.subject, self.warp(&self.settings.schedule), self.max_steps())
    }

    /// The judgement of a difference that another order of the source's threads may explain.
    pub(super) fn in_open_order(&self) -> Judgement {
        let has_race = self.baseline.run.conflicts().iter().any(|it| !it.is_harmless && !it.is_volatile);
        // With a guessed launch, inputs of one warp get a search.
        if has_race || self.subject.is_lowered() || self.has_guessed_launch() {
            return Judgement::Skipped(Skip::OpenOrder);
        }
        let why = "the results differ where threads share memory in an open order, and only one warp can be searched";
        Judgement::Unknown(why.into())
    }

    /// The judgement if the difference comes, or may come, of which lanes meet at mask-reading operations.
    fn blame_meetings(&self, finished: &Warp) -> Option<Judgement> {
        if self.is_reached_following(finished, finished.log.meetings.as_deref()) {
            return Some(Judgement::Fails(Failure::Convergence));
        }
        if finished.log.truncated {
            return Some(Judgement::Unknown("the run is too long to replay its mask-reading operations".into()));
        }
        // The reference cannot always follow code that has votes of its own.
        let meets_freely = self.subject.program().is_some_and(|program| program.code().meets_freely);
        if meets_freely
            && finished.log.diverged
            && sorted_meetings(&self.source_meetings()) != sorted_meetings(finished)
        {
            let why = "lanes meet otherwise than on the reference, which may be why the result differs";
            return Some(Judgement::Unknown(why.into()));
        }
        None
    }

    /// The source's run, with its meetings logged.
    fn source_meetings(&self) -> Warp {
        let mut source = self.source_warp();
        source.log.meetings = Some(Vec::new());
        self.reference.run(&mut source, self.source_steps());
        source
    }

    /// Whether each lane does as many mask-reading operations as in the source, but some with other lanes.
    fn meets_otherwise(&self, finished: &Warp) -> bool {
        let of_lanes = |warp: &Warp| -> Vec<Vec<Mask>> {
            let of_lane = |lane| warp.log.meetings.iter().flatten().copied().filter(|met| met.has(lane)).collect();
            (0..self.baseline.input.lanes).map(of_lane).collect()
        };
        let (right, made) = (of_lanes(&self.source_meetings()), of_lanes(finished));
        right != made && right.iter().map(Vec::len).eq(made.iter().map(Vec::len))
    }
}

fn is_atomic(op: &Op) -> bool {
    matches!(op.kind, OpKind::Atomic { .. })
}

fn sorted_meetings(warp: &Warp) -> Vec<Mask> {
    let mut groups = warp.log.meetings.clone().unwrap_or_default();
    groups.sort_unstable();
    groups
}
