//! One input, on both functions.

use rustc_hash::FxHashSet;

use super::inputs::Edge;
use crate::check::baseline::Baseline;
use crate::check::judge::{Failure, Judge, Judgement};
use crate::check::{Run, Settings, Subject};
use crate::format::llvm::Function;
use crate::kernel::Interface;
use crate::reference::Reference;
use crate::warp::{Access, Frozen, Schedule};

pub struct Pair<'a> {
    pub source: &'a Function,
    pub target: &'a Function,
    pub settings: &'a Settings,
    pub reference: Reference<'a>,
    pub subject: &'a Subject,
}

pub struct Failed {
    /// `None` if all that differs is the volatile accesses.
    pub failure: Option<Failure>,
    pub baseline: Baseline,
    /// The target's choices.
    pub schedule: Schedule,
}

#[derive(Default)]
pub enum Tried {
    #[default]
    Holds,
    Skipped(&'static str),
    Unknown(String),
    Fails(Box<Failed>),
}

#[derive(Default)]
pub struct Coverage {
    pub edges: FxHashSet<Edge>,
    pub operations: u64,
}

impl Coverage {
    fn add(&mut self, run: &Run, is_target: bool) {
        let trace = run.warp.log.trace.as_deref().unwrap_or_default();
        self.edges.extend(trace.iter().take(1).map(|first| (is_target, first.block.raw(), u32::MAX)));
        self.edges.extend(trace.windows(2).map(|pair| (is_target, pair[0].block.raw(), pair[1].block.raw())));
        // Setting up memory is work too.
        self.operations += run.warp.log.operations + trace.len() as u64 + run.warp.data.memory.bytes.len() as u64 / 64;
    }
}

/// Each lane's volatile accesses, in order.
fn volatile_accesses(run: &Run) -> Vec<Access> {
    let mut accesses: Vec<Access> =
        run.warp.log.accesses.iter().flatten().filter(|access| access.ordered).copied().collect();
    accesses.sort_by_key(|access| access.lane);
    accesses
}

impl Pair<'_> {
    pub fn judge<'j>(&'j self, baseline: &'j Baseline) -> Judge<'j> {
        Judge { reference: &self.reference, baseline, subject: self.subject, settings: self.settings }
    }

    /// The source's run on `input`, as if it had made no choice.
    pub fn baseline(&self, input: &Interface, frozen: Frozen) -> (Baseline, bool) {
        let settings =
            Settings { schedule: Schedule { frozen, ..self.settings.schedule.clone() }, ..self.settings.clone() };
        let mut baseline = Baseline::new(&self.reference, input.clone(), false, &settings);
        let picked = std::mem::take(&mut baseline.run.warp.log.picked_a_value);
        (baseline, picked)
    }

    pub fn logged_source(&self, input: &Interface) -> Run {
        let mut warp = self.reference.warp(input);
        (warp.log.trace, warp.log.accesses) = (Some(Vec::new()), Some(Vec::new()));
        Run::of_reference(&self.reference, warp, self.settings.source_steps(false))
    }

    pub fn logged_target(&self, baseline: &Baseline, schedule: &Schedule) -> Run {
        let mut warp = self.judge(baseline).warp(schedule);
        (warp.log.trace, warp.log.accesses) = (Some(Vec::new()), Some(Vec::new()));
        self.judge(baseline).run(warp, &mut [])
    }

    /// The first volatile access that the source makes and the target does not, or the other way round.
    pub fn volatile_difference(&self, source: &Run, target: &Run) -> Option<(Option<Access>, Option<Access>)> {
        // A pass may merge atomic accesses, and the log does not tell them from volatile ones.
        if self.source.traits.has_atomics || source.warp.log.truncated || target.warp.log.truncated {
            return None;
        }
        let (theirs, ours) = (volatile_accesses(source), volatile_accesses(target));
        let is_kept = |(right, made): (&Access, &Access)| {
            let writes_alike =
                right.written.zip(made.written).map_or(right.written == made.written, |(a, b)| b.refines(a));
            (right.lane, right.pointer, right.width) == (made.lane, made.pointer, made.width) && writes_alike
        };
        let kept = theirs.iter().zip(&ours).take_while(|&pair| is_kept(pair)).count();
        (kept < theirs.len().max(ours.len())).then(|| (theirs.get(kept).copied(), ours.get(kept).copied()))
    }

    /// Where the target freezes an undefined value, it has to be right both with zeros and with ones.
    pub fn attempt(&self, input: &Interface, is_tame: bool) -> (Tried, Coverage) {
        let mut coverage = Coverage::default();
        let (baseline, source_picked) = self.baseline(input, Frozen::default());
        coverage.add(&baseline.run, false);
        if let Some(flaw) = baseline.flaw() {
            return (Tried::Skipped(flaw), coverage);
        }
        let source = self.logged_source(input);
        coverage.add(&source, false);
        for bits in [0, u64::MAX] {
            let schedule = Schedule { frozen: Frozen::To(bits), ..self.settings.schedule.clone() };
            let run = self.logged_target(&baseline, &schedule);
            coverage.add(&run, true);
            let is_settled = !source_picked && !baseline.shares_memory();
            let tried = match self.judge(&baseline).judge(&run) {
                Judgement::Holds if is_settled && self.volatile_difference(&source, &run).is_some() => {
                    return (Tried::Fails(Box::new(Failed { failure: None, baseline, schedule })), coverage);
                }
                Judgement::Holds => Tried::Holds,
                Judgement::Skipped(why) => Tried::Skipped(why),
                Judgement::Unknown(why) => Tried::Unknown(why),
                Judgement::Fails(_) if source_picked => self.among_choices(&baseline, &run, schedule, is_tame),
                Judgement::Fails(failure) => {
                    return (Tried::Fails(Box::new(Failed { failure: Some(failure), baseline, schedule })), coverage);
                }
            };
            if !matches!(tried, Tried::Holds) || !run.warp.log.picked_a_value {
                return (tried, coverage);
            }
        }
        (Tried::Holds, coverage)
    }
}
