//! Judges one run of a subject against the reference on the same input.
//!
//! Equivalence means that the subject's final memory is one that the reference can reach. The
//! reference's own run is tried first. If lanes share memory, the reference then follows the subject's
//! order of accesses. Last, all of its outcomes are searched.

use super::baseline::Baseline;
use super::reachable::Reachable;
use super::{Issued, Origin, Run, Settings, Subject};
use crate::kernel::{Ensure, Interface, Op, Term};
use crate::reference::{Guide, Reference};
use crate::warp::{Ending, Memory, Schedule, Warp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    Holds,
    /// This input cannot show anything, for this reason.
    Skipped(&'static str),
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
    /// This `ensure` line fails for this lane.
    Ensure(usize, u32),
    /// The reference itself traps.
    Source,
}

pub struct Judge<'a> {
    pub reference: &'a Reference<'a>,
    pub baseline: &'a Baseline,
    pub subject: &'a Subject,
    pub settings: &'a Settings,
}

impl Judge<'_> {
    fn reads_masks(&self) -> bool {
        self.reference.kernel.ops().any(Op::reads_mask)
    }

    /// The subject's start, logging what a comparison needs.
    pub fn warp(&self, schedule: &Schedule) -> Warp {
        let mut warp = self.subject.warp(&self.baseline.input);
        warp.schedule = schedule.clone();
        warp.may_store_undefined |= self.baseline.run.warp.log.stored_undefined;
        if self.baseline.shares_memory() || self.reads_masks() {
            (warp.log.accesses, warp.log.meetings) = (Some(Vec::new()), Some(Vec::new()));
        }
        warp
    }

    fn max_steps(&self) -> u64 {
        let (bound, source) = (self.settings.subject_steps(self.baseline.is_declared), &self.baseline.run);
        // How long a source that waits has run says nothing about another schedule.
        match self.settings.steps_per_operation.filter(|_| !self.baseline.shares_memory()) {
            Some(steps) => bound.min((steps * source.warp.log.lane_operations).next_power_of_two().max(1 << 13)),
            None => bound,
        }
    }

    pub fn run(&self, warp: Warp, issued: &mut [Issued]) -> Run {
        self.subject.run(warp, self.max_steps(), issued)
    }

    pub fn judge(&self, run: &Run) -> Judgement {
        let source = &self.baseline.run;
        let judgement = match (&source.ending, &run.ending) {
            (Ending::Trapped(_), _) if self.subject.is_lowered() => return Judgement::Fails(Failure::Source),
            (Ending::Trapped(_), _) => return Judgement::Skipped("the source has undefined behaviour"),
            (_, Ending::OutOfSteps) => {
                return Judgement::Unknown(out_of_steps(self.max_steps()));
            }
            (_, Ending::Trapped(trap)) if trap.verdict == crate::kernel::Verdict::Unknown => {
                Judgement::Unknown(trap.message.clone())
            }
            (_, Ending::Trapped(_)) => Judgement::Fails(Failure::Trap),
            (_, Ending::Stuck | Ending::Repeats { .. }) => Judgement::Fails(Failure::Hang),
            (_, Ending::Finished) => self.compare(&run.warp),
        };
        match judgement {
            Judgement::Fails(_) if source.warp.log.picked_a_value && !self.subject.is_lowered() => {
                Judgement::Skipped("the source freezes an undefined value, which leaves its result open")
            }
            Judgement::Holds if self.baseline.is_declared => {
                failing_ensure(&self.baseline.input, &run.warp.data.memory).map_or(Judgement::Holds, Judgement::Fails)
            }
            other => other,
        }
    }

    pub fn reachable(&self) -> &Reachable {
        let Baseline { input, reachable, is_declared, .. } = self.baseline;
        reachable
            .get_or_init(|| Reachable::of(self.reference, input, self.settings.searches.for_reference(*is_declared)))
    }

    /// Whether the reference can end with the memory of `finished`.
    pub fn compare(&self, finished: &Warp) -> Judgement {
        let source = &self.baseline.run;
        let memory = &finished.data.memory;
        if source.ending == Ending::Finished && memory.first_difference(&source.warp.data.memory).is_none() {
            return Judgement::Holds;
        }
        let is_reached_following = |meetings| {
            let accesses = finished.log.accesses.as_deref().unwrap_or_default();
            [false, true].into_iter().filter(|&ordered_only| !(ordered_only && self.subject.is_lowered())).any(
                |ordered_only| {
                    let mut warp = self.reference.warp(&self.baseline.input);
                    let steps =
                        self.settings.source_steps(self.baseline.is_declared) * u64::from(self.baseline.input.lanes);
                    let ending = self.reference.follow(Guide { accesses, ordered_only, meetings }, &mut warp, steps);
                    ending == Ending::Finished && memory.first_difference(&warp.data.memory).is_none()
                },
            )
        };
        if self.baseline.shares_memory() && is_reached_following(None) {
            Judgement::Holds
        } else if self.reads_masks() && is_reached_following(finished.log.meetings.as_deref()) {
            Judgement::Fails(Failure::Convergence)
        } else if self.reads_masks() && finished.log.truncated {
            Judgement::Unknown("the run is too long to replay its mask-reading operations".into())
        } else if self.reads_masks() && self.is_sass() && self.meets_in_other_groups(finished) {
            Judgement::Unknown("lanes meet otherwise than on the reference, which may be why the result differs".into())
        } else if self.baseline.shares_memory() {
            match self.reachable().includes(memory) {
                Ok(true) => Judgement::Holds,
                Ok(false) => Judgement::Fails(Failure::Memory),
                Err(why) => Judgement::Unknown(why),
            }
        } else if self.reads_masks() && self.subject.program().is_none() && self.meets_otherwise(finished) {
            Judgement::Fails(Failure::Convergence)
        } else {
            Judgement::Fails(Failure::Memory)
        }
    }

    fn is_sass(&self) -> bool {
        matches!(self.subject, Subject::Program(program, Origin::Compiled) if program.code().mask_register.is_none())
    }

    /// Whether the groups at mask-reading operations are not the source's. `ptxas` promises no convergence, and adds
    /// and drops votes of its own, so the reference cannot always follow it.
    fn meets_in_other_groups(&self, finished: &Warp) -> bool {
        let groups = |warp: &Warp| {
            let mut groups = warp.log.meetings.clone().unwrap_or_default();
            groups.sort_unstable();
            groups
        };
        finished.log.diverged && groups(&self.source_meetings()) != groups(finished)
    }

    /// The source's run, with its meetings logged.
    fn source_meetings(&self) -> Warp {
        let mut source = self.reference.warp(&self.baseline.input);
        source.log.meetings = Some(Vec::new());
        self.reference.run(&mut source, self.settings.source_steps(self.baseline.is_declared));
        source
    }

    /// Whether each lane does as many mask-reading operations as in the source, but some with other lanes. The
    /// reference cannot follow a pass that merged two of them into one.
    fn meets_otherwise(&self, finished: &Warp) -> bool {
        let source = self.source_meetings();
        let of_lanes = |warp: &Warp| -> Vec<Vec<_>> {
            let of_lane = |lane| warp.log.meetings.iter().flatten().copied().filter(|met| met.has(lane)).collect();
            (0..self.baseline.input.lanes).map(of_lane).collect()
        };
        let (right, made) = (of_lanes(&source), of_lanes(finished));
        right != made && right.iter().map(Vec::len).eq(made.iter().map(Vec::len))
    }
}

pub fn out_of_steps(bound: u64) -> String {
    format!("it did not end or repeat a state within {bound} steps (--max-steps)")
}

/// The value of an `ensure` line's term. `memory` may hold the buffers of `input` in another order.
pub fn term_value(term: Term, lane: u32, input: &Interface, memory: &Memory) -> Option<u32> {
    match term {
        Term::Number(number) => Some(number.value(lane, input.lanes)),
        Term::Word(buffer, index) => {
            let buffer = memory.extents.position(|extent| extent.name == input.buffers[buffer].name)?;
            memory.words(buffer).nth(index.value(lane, input.lanes) as usize)?.defined().map(|bits| bits as u32)
        }
    }
}

pub fn failing_ensure(input: &Interface, memory: &Memory) -> Option<Failure> {
    let holds = |ensure: &Ensure, lane| {
        let sides = term_value(ensure.left, lane, input, memory).zip(term_value(ensure.right, lane, input, memory));
        sides.is_some_and(|(left, right)| ensure.relation.holds(left, right))
    };
    let mut ensures = input.ensures.iter().enumerate();
    ensures.find_map(|(number, ensure)| {
        Some(Failure::Ensure(number, (0..input.lanes).find(|&lane| !holds(ensure, lane))?))
    })
}
