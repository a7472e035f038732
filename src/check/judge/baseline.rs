//! The source's own run on one input.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::reachable::Reachable;
use crate::check::evidence::Skip;
use crate::check::inputs::{Input, InputKind, grow, spare_failing_lanes};
use crate::check::settings::Settings;
use crate::kernel::{Interface, Verdict};
use crate::run::{Issued, Run, Runner};
use crate::warp::{Ending, Frozen, Mask, Sizes, Warp};

/// How often one input's buffers may grow.
pub const GROWTHS: usize = 12;

/// What a baseline keeps besides its end, and what it may cost.
#[derive(Clone, Copy)]
pub struct Recording {
    /// The blocks or instructions that were run.
    pub places: bool,
    pub volatiles: bool,
    pub most_work: u64,
}

pub struct Baseline {
    pub input: Interface,
    pub kind: InputKind,
    pub run: Run,
    /// For a program, how often each instruction was issued, if that was recorded.
    pub issued: Vec<Issued>,
    pub recording: Recording,
    /// What its other schedules give, once that has been asked.
    pub reachable: OnceLock<Reachable>,
    pub can_hang: OnceLock<bool>,
    pub is_loose: OnceLock<bool>,
    /// All that has been spent on this input so far.
    work: AtomicU64,
}

impl Baseline {
    /// Runs `own`, and again whenever its buffers have to grow or some of its lanes need other arguments.
    pub fn new(own: &Runner, input: Input, recording: Recording, settings: &Settings) -> Baseline {
        let Input { values: mut input, kind } = input;
        let is_declared = kind == InputKind::Declared;
        let (mut good_lanes, mut growths, mut work) = (Mask::first(input.lanes), 0, 0);
        loop {
            let counted = if recording.places { own.program().map_or(0, |program| program.len()) } else { 0 };
            let mut issued = vec![Issued::default(); counted];
            let mut run_with = |is_reversed, frozen| {
                let start = || {
                    let mut warp = own_warp(own, &input, settings, recording.most_work);
                    own.watch(&mut warp);
                    (warp.sizes, warp.log.misses) = (Sizes::recorded(&warp.data.memory), Some(Vec::new()));
                    warp.log.trace = (recording.places && own.program().is_none()).then(Vec::new);
                    warp.log.volatiles = recording.volatiles.then(Vec::new);
                    (warp.schedule.warps.is_reversed, warp.schedule.frozen) = (is_reversed, frozen);
                    warp
                };
                let run = own.run_screened(start, own_steps(own, settings, is_declared), &mut issued);
                work += run.work();
                run
            };
            let mut run = run_with(false, settings.schedule.frozen);
            if own.refuses_unwritten
                && let Some(failing) = behind_opaque_values(&run, |frozen| run_with(false, frozen))
            {
                run = failing;
            }
            // Where the order of warps matters, the code may hang or trap only if the last one is ahead.
            let may_depend_on_order = || run.shares_memory() || own.has_counted_barriers();
            if run.ending == Ending::Finished && run.warp.seating.warps() > 1 && may_depend_on_order() {
                let other = run_with(true, settings.schedule.frozen);
                if other.hangs() || matches!(&other.ending, Ending::Trapped(trap) if trap.verdict != Verdict::Unknown) {
                    run = other;
                }
            }

            let mut next = None;
            if work < 2 * recording.most_work {
                let misses = run.warp.log.misses.as_deref().unwrap_or_default();
                if !misses.is_empty() && growths < GROWTHS {
                    growths += 1;
                    let mut grown = input.clone();
                    next = grow(&mut grown, misses, &settings.pins).then_some(grown);
                } else if misses.is_empty() && !is_declared && run.ending != Ending::Finished {
                    let mut spared = input.clone();
                    next = spare_failing_lanes(&mut spared, &run, &mut good_lanes).then_some(spared);
                }
            }
            match next {
                Some(next) => input = next,
                None => {
                    let (reachable, can_hang, is_loose) = Default::default();
                    return Baseline {
                        input,
                        kind,
                        run,
                        issued,
                        recording,
                        reachable,
                        can_hang,
                        is_loose,
                        work: work.into(),
                    };
                }
            }
        }
    }

    pub fn is_declared(&self) -> bool {
        self.kind == InputKind::Declared
    }

    pub fn to_input(&self) -> Input {
        Input { values: self.input.clone(), kind: self.kind }
    }

    /// Whether lanes meet in memory so that another schedule may give another result.
    pub fn shares_memory(&self) -> bool {
        self.run.shares_memory()
    }

    pub fn work(&self) -> u64 {
        self.work.load(Ordering::Relaxed)
    }

    pub fn spend(&self, work: u64) {
        self.work.fetch_add(work, Ordering::Relaxed);
    }

    /// Whether it ended at a line that is not modelled, and not at a bound.
    pub fn met_unmodelled_code(&self) -> bool {
        let is_unknown = matches!(&self.run.ending, Ending::Trapped(trap) if trap.verdict == Verdict::Unknown);
        is_unknown && !self.run.warp.budget.is_spent() && self.run.warp.log.misses.as_ref().is_none_or(Vec::is_empty)
    }

    /// Why nothing can be learnt from this input, if so. On its declared input, a kernel's own failure is a result.
    pub fn flaw(&self) -> Option<Skip> {
        match &self.run.ending {
            _ if self.run.warp.log.misses.as_ref().is_some_and(|misses| !misses.is_empty()) => Some(too_much_memory()),
            Ending::OutOfSteps => Some(Skip::StepBound),
            Ending::Trapped(trap) if trap.verdict == Verdict::Unknown => Some(Skip::Limit(trap.message.clone())),
            _ if self.is_declared() => None,
            Ending::Trapped(_) => Some(Skip::UndefinedBehaviour),
            Ending::Stuck | Ending::Repeats { .. } => Some(Skip::NeverEnds),
            Ending::Finished => None,
        }
    }
}

/// Opaque values are held as undefined bits, so a run that has one lets every use of such bits pass. This gives a run
/// that fails at such a use whether the opaque values are all zeros or all ones.
fn behind_opaque_values(run: &Run, mut run_with: impl FnMut(Frozen) -> Run) -> Option<Run> {
    let log = &run.warp.log;
    let stopped_at = match &run.ending {
        _ if log.opaque.is_none() || log.misses.as_ref().is_some_and(|misses| !misses.is_empty()) => return None,
        Ending::Trapped(trap) if trap.is_unmodelled => Some(trap.line),
        _ if log.stored_undefined => None,
        _ => return None,
    };
    let undefined_use = |run: &Run| match &run.ending {
        Ending::Trapped(trap) if trap.verdict == Verdict::Uninitialized && trap.assumed.is_none() => Some(trap.line),
        _ => None,
    };
    let with_zeros = run_with(Frozen::WithOpaque(0));
    let line = undefined_use(&with_zeros)?;
    // Past a branch on an opaque value, these runs show only what two guesses of it do.
    let is_reached = stopped_at.is_none_or(|stop| stop == line);
    (is_reached && undefined_use(&run_with(Frozen::WithOpaque(u64::MAX))) == Some(line)).then_some(with_zeros)
}

pub fn too_much_memory() -> Skip {
    Skip::Limit("a buffer would have to grow past its bound".into())
}

/// The start of a run of the code whose input this is.
pub fn own_warp(own: &Runner, input: &Interface, settings: &Settings, most_work: u64) -> Warp {
    let mut warp = own.warp(input);
    (warp.schedule, warp.budget) = (settings.schedule.clone(), settings.budget(most_work));
    warp
}

pub fn own_steps(own: &Runner, settings: &Settings, is_declared: bool) -> u64 {
    if own.program().is_some() { settings.subject_steps(is_declared) } else { settings.source_steps(is_declared) }
}
