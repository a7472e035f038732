//! Looks past the first schedule: at all of them, or, where lanes share memory, at as many as a small budget buys.
//!
//! What a search finds on a machine is a script of choices, which is judged and explained like any other run.

use super::evidence::Skip;
use super::explain::{Expected, Explainer, replay_alone};
use super::judge::{
    Baseline, Failure, Judge, Judgement, failing_ensure, out_of_steps, own_failure, own_steps, own_warp,
};
use super::outcome::Outcome;
use super::searches::{Hangs, Searched};
use super::settings::Settings;
use crate::explore::interleavings::{Interleavings, Judged, Move, Witness, interleavings};
use crate::explore::orders::{Orders, orders};
use crate::explore::{Bound, Fairness, Progress};
use crate::kernel::{Kernel, Observed, Verdict};
use crate::machine::Executable;
use crate::reference::Reference;
use crate::run::{Run, Runner};
use crate::warp::{Access, Choices, Ending, Mask, Memory, Schedule, Warp};

/// A judgement, or a failure that has been explained.
pub type Found = Result<Judgement, Box<Outcome>>;

/// The schedules that one check searches, over all of its inputs.
pub struct Search<'a> {
    pub settings: &'a Settings,
    /// `None` until there has been a search.
    pub searched: Option<Searched>,
}

fn is_hang(found: &Found) -> bool {
    found.as_ref().is_err_and(|outcome| outcome.verdict == Verdict::Deadlock)
}

/// Whether a search could still find something that matters more.
fn is_open(found: &Found) -> bool {
    matches!(found, Ok(Judgement::Holds | Judgement::Unknown(_)))
        || found.as_ref().is_err_and(|outcome| outcome.is_lawful)
}

impl Search<'_> {
    fn wants_all(&self) -> bool {
        self.settings.searches.all_schedules
    }

    /// Whether to go on from `first`, which is what one schedule gave.
    pub fn is_called_for(&self, shares_memory: bool, first: &Found) -> bool {
        (self.wants_all() || shares_memory) && (is_open(first) || is_hang(first))
    }

    pub fn against_source(&mut self, judge: &Judge, observed: &Observed, first: Found) -> Found {
        match (judge.subject.reference(), judge.subject.program()) {
            (Some(reference), _) => self.of_compiled_kernel(judge, reference, observed, first),
            (_, Some(program)) => {
                let mut warp = judge.warp(&self.settings.schedule);
                (warp.log.accesses, warp.log.meetings) = (None, None);
                self.of_machine(program, warp, judge.baseline, first, |schedule| {
                    match judge.judge(&judge.run(judge.warp(schedule), &mut [])) {
                        Judgement::Fails(failure) => Err(Box::new(judge.replay(failure, schedule, observed))),
                        other => Ok(other),
                    }
                })
            }
            _ => first,
        }
    }

    /// Searches a kernel or a program by itself.
    pub fn alone(&mut self, own: &Runner, baseline: &Baseline, first: Found) -> Found {
        if let Some(reference) = own.reference() {
            return self.of_reference(own, reference, baseline, first);
        }
        let Some(program) = own.program() else { return first };
        let (settings, is_declared) = (self.settings, baseline.is_declared());
        let start = |schedule: &Schedule| {
            let mut warp = own_warp(own, &baseline.input, settings, baseline.recording.most_work);
            warp.schedule = schedule.clone();
            warp
        };
        self.of_machine(program, start(&settings.schedule), baseline, first, |schedule| {
            let steps = own_steps(own, settings, is_declared);
            let run = own.run(start(schedule), steps, &mut []);
            match own_failure(&run, &baseline.input, is_declared) {
                Some(failure) => Err(Box::new(replay_alone(own, baseline, failure, schedule, settings))),
                None if run.ending == Ending::OutOfSteps => Ok(Judgement::Unknown(out_of_steps(steps))),
                None => Ok(Judgement::Holds),
            }
        })
    }

    fn of_machine(
        &mut self,
        program: &dyn Executable,
        mut warp: Warp,
        baseline: &Baseline,
        first: Found,
        judge: impl Fn(&Schedule) -> Found,
    ) -> Found {
        // A search has bounds of its own.
        (warp.budget, warp.log.volatiles) = (self.settings.budget(u64::MAX), None);
        let is_declared = baseline.is_declared();
        let Orders { size, bound, outcomes, trap, hang } =
            orders(program, warp, self.wants_all(), &self.settings.searches.for_machine(is_declared));
        self.searched.get_or_insert_default().add(size, bound);
        let (can_end, mut found) = (!outcomes.is_empty() || trap.is_some(), first);
        let failing = |choices: Option<Choices>| choices.map(|choices| (choices, true));
        let finishing = outcomes.into_iter().map(|choices| (choices, false));
        for (choices, has_to_fail) in failing(trap).into_iter().chain(finishing).chain(failing(hang)) {
            if !is_open(&found) {
                break;
            }
            let (schedule, note) = self.schedule_of(choices);
            match judge(&schedule) {
                Err(mut outcome) if outcome.is_failure() || matches!(found, Ok(Judgement::Holds)) => {
                    outcome.notes.push(note.into());
                    found = Err(outcome);
                }
                // A doubt about one schedule stands, whatever another shows.
                Ok(Judgement::Skipped(_)) if matches!(found, Ok(Judgement::Unknown(_))) => {}
                Ok(other @ (Judgement::Unknown(_) | Judgement::Skipped(_))) => found = Ok(other),
                Ok(_) if has_to_fail => found = Ok(Judgement::Unknown("what the search found does not replay".into())),
                Err(outcome) if !outcome.is_lawful => found = Ok(Judgement::Unknown(outcome.message)),
                _ => {}
            }
        }
        let scope = if self.wants_all() { "schedule" } else { "order of accesses, with this order of sides" };
        self.conclude(found, can_end, bound, scope)
    }

    fn schedule_of(&self, choices: Choices) -> (Schedule, &'static str) {
        let note = match choices.vary_sides {
            true => {
                "The usual schedule does not show this: it takes another order of sides, or of lanes within an access."
            }
            false => "The usual schedule does not show this: it takes another order of lanes within an access.",
        };
        (Schedule { choices: Some(choices), ..self.settings.schedule.clone() }, note)
    }

    /// Says on how many schedules a hang happens, and lets a bound make `ok` into `unknown` if all were asked for.
    fn conclude(&mut self, mut found: Found, can_end: bool, bound: Option<Bound>, scope: &str) -> Found {
        match (&mut found, bound) {
            (Err(outcome), _) if outcome.verdict == Verdict::Deadlock => {
                let (hangs, note) = match bound {
                    _ if can_end => (Hangs::Sometimes, "It can hang, but does not on every schedule.".into()),
                    Some(bound) => {
                        (Hangs::Perhaps, format!("It can hang. No schedule was seen to finish within {bound}."))
                    }
                    None => (Hangs::Always, format!("It hangs on every {scope}.")),
                };
                self.searched.get_or_insert_default().hangs = Some(hangs);
                outcome.notes.push(note);
            }
            (found, Some(bound)) if self.settings.searches.all_schedules && is_open(found) => {
                *found = Ok(Judgement::Unknown(format!("the search of schedules stopped at {bound}")));
            }
            _ => {}
        }
        found
    }

    /// The kernel by itself. `first` is what its one fair schedule gave.
    fn of_reference(&mut self, own: &Runner, reference: &Reference, baseline: &Baseline, first: Found) -> Found {
        let (input, settings) = (&baseline.input, self.settings.searches.for_reference(baseline.is_declared()));
        let failure = |memory: &Memory| if baseline.is_declared() { failing_ensure(input, memory) } else { None };
        let Interleavings { size, bound, can_finish, witness } =
            interleavings(reference, input, &settings, Judged::Ensures, &mut |memory| failure(memory).is_some());
        self.searched.get_or_insert_default().add(size, bound);
        let found = match witness {
            Some(witness) => {
                let at_end = failure(&witness.warp.data.memory);
                let mut outcome = self.explain((own, reference), baseline, witness, at_end, None);
                outcome.kernel_to_blame = true;
                Err(Box::new(outcome))
            }
            // The one schedule may be a cycle that strong fairness rules out.
            None if settings.fairness == Fairness::Strong && is_hang(&first) => match bound {
                Some(bound) => Ok(Judgement::Unknown(format!(
                    "one schedule hangs, and the search for a way out stopped at {bound}"
                ))),
                None => Ok(Judgement::Holds),
            },
            None => first,
        };
        self.conclude(found, can_finish || baseline.run.ending == Ending::Finished, bound, "schedule")
    }

    /// A compiler's output as independent lanes: each of its outcomes has to be one of the source's.
    fn of_compiled_kernel(&mut self, judge: &Judge, reference: &Reference, observed: &Observed, first: Found) -> Found {
        let (baseline, input) = (judge.baseline, judge.subject.bind(&judge.baseline.input));
        let settings = self.settings.searches.for_reference(baseline.is_declared());
        let mut doubt = None;
        let mut failure = |memory: &Memory| match judge.reachable().includes(memory) {
            Ok(true) if baseline.is_declared() => failing_ensure(&baseline.input, memory),
            Ok(true) => None,
            Ok(false) if judge.may_round_otherwise() => {
                doubt = Some("the source leaves floats open, which a search of schedules does not follow".into());
                None
            }
            Ok(false) => Some(Failure::Memory),
            Err(why) => {
                doubt = Some(why);
                None
            }
        };
        let Interleavings { size, bound, can_finish, witness } =
            interleavings(reference, &input, &settings, Judged::Memory, &mut |memory| failure(memory).is_some());
        let at_end = witness
            .as_ref()
            .filter(|found| found.ending == Ending::Finished)
            .and_then(|found| failure(&found.warp.data.memory));
        // An outcome that could not be looked up counts as a schedule that was not searched.
        let bound = bound.or(doubt.as_ref().map(|_| Bound::States(settings.max_states)));
        self.searched.get_or_insert_default().add(size, bound);
        let is_sources_own =
            |witness: &Witness| matches!(witness.ending, Ending::Trapped(_)) && judge.reachable().can_trap;
        let found = match (witness, doubt) {
            (Some(witness), _) if is_sources_own(&witness) => Ok(Judgement::Skipped(Skip::UndefinedBehaviour)),
            (Some(witness), _) if is_open(&first) => {
                let can_hang =
                    matches!(witness.ending, Ending::Stuck | Ending::Repeats { .. }) && judge.source_can_hang();
                let (kernel, run) = (&judge.source.kernel, &baseline.run);
                let source = Expected { kernel, observed, run, widest: None, shares_memory: true, can_hang };
                Err(Box::new(self.explain((judge.subject, reference), baseline, witness, at_end, Some(source))))
            }
            (_, Some(why)) if self.wants_all() && is_open(&first) => return Ok(Judgement::Unknown(why)),
            _ => first,
        };
        self.conclude(found, can_finish, bound, "schedule")
    }

    /// `at_end` is what is wrong with the witness's memory, if it finishes.
    fn explain(
        &mut self,
        (subject, reference): (&Runner, &Reference),
        baseline: &Baseline,
        witness: Witness,
        at_end: Option<Failure>,
        source: Option<Expected>,
    ) -> Outcome {
        let kernel = reference.kernel;
        let Witness { ending, moves, mut warp, mut threads } = witness;
        let (failure, period) = match &ending {
            Ending::Finished => (at_end, 0),
            Ending::Trapped(trap) if trap.verdict == Verdict::Unknown => {
                return Outcome::new(&baseline.input.name, subject.machine(), Verdict::Unknown, &trap.message);
            }
            Ending::Trapped(_) => (Some(Failure::Trap), 0),
            Ending::Repeats { period } => (Some(Failure::Hang), *period as usize),
            _ => (Some(Failure::Hang), 0),
        };
        let (stem, lap) = moves.split_at(moves.len() - period);
        let moving = lap.iter().fold(Mask::NONE, |all, made| all | made.lanes);
        let passed_over = if period > 0 { reference.enabled(&threads) - moving } else { Mask::NONE };
        passed_over.iter().for_each(|lane| _ = threads.take(Mask::lane(lane)));
        if let Some(trace) = warp.log.trace.as_mut().filter(|_| period > 0) {
            // The explanation takes its loop from a trace that goes round it many times.
            let once = trace[trace.len() - lap.iter().map(|made| made.entered).sum::<usize>()..].to_vec();
            let times = 4 + trace.len() / once.len().max(1);
            trace.extend(once.repeat(times));
        }
        let [stem, lap] = [stem, lap]
            .map(|moves| moves.iter().map(|made| describe(made, kernel, &warp.data.memory)).collect::<Vec<_>>());
        let run = Run::of_one_warp(ending, warp, Vec::new(), Some(threads));
        let explainer =
            Explainer { subject, run: &run, input: &baseline.input, is_in_file: baseline.is_declared(), source };
        let mut outcome = explainer.explain(failure, &self.settings.schedule);
        outcome.notes.extend(listed(if lap.is_empty() { "Schedule" } else { "Stem" }, &stem));
        outcome.notes.extend(listed("Loop", &lap));
        if passed_over.any() {
            outcome.message += &format!(", and {passed_over} never {} a turn", passed_over.verb("gets", "get"));
        }
        if period > 0 {
            outcome.notes.push(format!("Scheduling {} allows this loop.", self.model()));
        }
        let searched = self.searched.get_or_insert_default();
        (searched.stem, searched.lap) = (stem, lap);
        outcome
    }

    fn model(&self) -> String {
        match (self.settings.searches.explore.progress, self.settings.searches.explore.fairness) {
            (Progress::Unfair, _) => "with no fairness".into(),
            (progress, fairness) => format!("with `{progress}` progress and {fairness} fairness"),
        }
    }
}

/// `lane 0 in `spin` (line 7) reads 1 in mutex[0]`
fn describe(made: &Move, kernel: &Kernel, memory: &Memory) -> String {
    let access = |access: &Access| {
        let place = memory.describe(access.pointer);
        match (access.read, access.written) {
            (Some(read), Some(written)) if read != written => Some(format!("changes {place} from {read} to {written}")),
            (Some(read), _) => Some(format!("reads {read} in {place}")),
            (None, written) => Some(format!("writes {} in {place}", written?)),
        }
    };
    let line = made.line.number().map(|line| format!(" (line {line})")).unwrap_or_default();
    let did: Vec<String> = made.accesses.iter().take(3).filter_map(access).collect();
    let did = if did.is_empty() { made.lanes.verb("moves on", "move on").into() } else { did.join(", then ") };
    format!("{} in `{}`{line} {did}", made.lanes, kernel.blocks[made.block].name)
}

/// A title, and the first and last moves, one a line.
fn listed(title: &str, moves: &[String]) -> Vec<String> {
    const AT_EACH_END: usize = 10;
    let mut lines: Vec<String> = moves.iter().map(|made| format!("  {made}")).collect();
    if moves.len() > 2 * AT_EACH_END + 1 {
        let left_out = format!("  … {} more, which --json lists", moves.len() - 2 * AT_EACH_END);
        lines.splice(AT_EACH_END..moves.len() - AT_EACH_END, [left_out]);
    }
    (!moves.is_empty()).then(|| format!("{title}:")).into_iter().chain(lines).collect()
}
