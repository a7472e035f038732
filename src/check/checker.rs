//! Checks subjects against one kernel, over all of its inputs.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::baseline::Baseline;
use super::explain::Explainer;
use super::inputs::Sampler;
use super::judge::{Failure, Judge, Judgement, failing_ensure, out_of_steps};
use super::schedules::Schedules;
use super::solver::Prover;
use super::{Issued, Origin, Outcome, Run, Searches, Side, Solving, Subject, Target};
use crate::explore::paths::Facts;
use crate::kernel::{Interface, Kernel, Verdict};
use crate::machine::{Options, Unsupported};
use crate::reference::Reference;
use crate::warp::{Ending, Schedule, Sharing};

#[derive(Clone, Debug)]
pub struct Settings {
    pub options: Options,
    pub schedule: Schedule,
    /// The step bound of one run on the declared input.
    pub max_steps: u64,
    /// If set, a subject is also stopped after this many steps for each operation that a lane of the source ran.
    pub steps_per_operation: Option<u64>,
    /// How many inputs to try besides the declared one.
    pub samples: u32,
    /// Whether the kernel's own input is one that its author chose. It is not for LLVM IR.
    pub input_is_declared: bool,
    /// What every input has.
    pub pins: Vec<super::Pin>,
    pub searches: Searches,
    pub solving: Solving,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            options: Options::default(),
            schedule: Schedule::default(),
            max_steps: 10_000_000,
            steps_per_operation: None,
            samples: 16,
            input_is_declared: true,
            pins: Vec::new(),
            searches: Searches::default(),
            solving: Solving::default(),
        }
    }
}

impl Settings {
    /// A sampled input may well never end, so it gets a hundredth of the bound.
    pub fn source_steps(&self, is_declared: bool) -> u64 {
        if is_declared { self.max_steps } else { self.max_steps.div_ceil(100) }
    }

    /// A machine takes several steps for one of the reference, and runs apart what that runs together.
    pub fn subject_steps(&self, is_declared: bool) -> u64 {
        self.source_steps(is_declared).saturating_mul(if is_declared { 10 } else { 100 })
    }
}

pub struct Checker<'a> {
    pub reference: Reference<'a>,
    pub settings: &'a Settings,
    /// The kernel's own input first.
    pub baselines: Vec<Baseline>,
    /// What proofs over all paths share, once one has been asked for.
    pub(super) facts: OnceLock<Result<Facts<'a>, Unsupported>>,
    #[cfg(feature = "smt")]
    pub covered: Option<super::solved::Covered>,
}

impl<'a> Checker<'a> {
    pub fn new(kernel: &'a Kernel, settings: &'a Settings) -> Checker<'a> {
        let mut checker = Checker::without_inputs(kernel, settings);
        checker.add_input(kernel.interface.clone(), settings.input_is_declared);
        if let Some(sampler) = (settings.samples > 0).then(|| Sampler::of(kernel)).flatten() {
            (0..settings.samples).for_each(|number| checker.add_input(sampler.input(number), false));
        }
        #[cfg(feature = "smt")]
        checker.solve_inputs(&settings.solving);
        checker
    }

    pub(super) fn without_inputs(kernel: &'a Kernel, settings: &'a Settings) -> Checker<'a> {
        Checker {
            reference: Reference::new(kernel),
            settings,
            baselines: Vec::new(),
            facts: OnceLock::new(),
            #[cfg(feature = "smt")]
            covered: None,
        }
    }

    pub fn add_input(&mut self, mut input: Interface, is_declared: bool) {
        self.settings.pins.iter().for_each(|pin| pin.apply(&mut input, 0));
        if !is_declared {
            super::lanes::spare_failing_lanes(&self.reference, &mut input, self.settings);
        }
        self.baselines.push(Baseline::new(&self.reference, input, is_declared, self.settings));
    }

    pub fn kernel(&self) -> &'a Kernel {
        self.reference.kernel
    }

    fn outcome(&self, machine: &str, verdict: Verdict, message: impl Into<String>) -> Outcome {
        Outcome::new(&self.kernel().interface.name, machine, verdict, message)
    }

    /// Lowers the kernel for a machine, and checks the program. `issued` gets a count for each instruction.
    pub fn check_target(&self, target: Target, issued: &mut Vec<Issued>) -> (Option<Subject>, Outcome) {
        let Some(machine) = target.machine() else { return (None, self.check_reference()) };
        match (machine.lower)(self.kernel(), &self.settings.options) {
            Ok(program) => {
                issued.clear();
                issued.resize(program.len(), Issued::default());
                let subject = Subject::Program(program, Origin::Lowered);
                let outcome = self.check_counting(&subject, issued);
                (Some(subject), outcome)
            }
            Err(unsupported) => (None, self.outcome(machine.name, Verdict::Unknown, unsupported.0)),
        }
    }

    pub fn check(&self, subject: &Subject) -> Outcome {
        self.check_counting(subject, &mut [])
    }

    /// Also adds up how often each instruction is issued.
    fn check_counting(&self, subject: &Subject, issued: &mut [Issued]) -> Outcome {
        let mut outcome = self.judge(subject, issued);
        Prover::new(Some(self), Some(subject), self.settings, &self.baselines[0].input).deepen(&mut outcome);
        outcome
    }

    pub(super) fn judge(&self, subject: &Subject, issued: &mut [Issued]) -> Outcome {
        let mut schedules = Schedules { settings: self.settings, searched: None };
        let subject_shares = Cell::new(false);
        let mut outcome = self.over_inputs(subject.machine(), &subject_shares, |baseline| {
            let judge = Judge { reference: &self.reference, baseline, subject, settings: self.settings };
            let mut warp = judge.warp(&self.settings.schedule);
            // Our lowerings keep the kernel's accesses. Other code can bring in a race that the source lacks.
            warp.sharing = (!subject.is_lowered()).then(|| Sharing::new(&warp.data.memory, Default::default()));
            let run = judge.run(warp, issued);
            let shares = run.warp.sharing.as_ref().is_some_and(|sharing| sharing.found);
            subject_shares.set(subject_shares.get() || shares);
            let first = match judge.judge(&run) {
                Judgement::Fails(failure) => Err(Box::new(judge.replay(failure, &self.settings.schedule))),
                other => Ok(other),
            };
            schedules.against_source(&judge, shares, first)
        });
        schedules.report(&mut outcome);
        outcome
    }

    /// The kernel by itself: does it end, keep the rules, and meet its `ensure` lines?
    fn check_reference(&self) -> Outcome {
        let mut outcome = self.judge_reference();
        Prover::new(Some(self), None, self.settings, &self.baselines[0].input).deepen(&mut outcome);
        outcome
    }

    pub(super) fn judge_reference(&self) -> Outcome {
        let subject = Subject::Kernel(self.kernel().clone());
        let mut schedules = Schedules { settings: self.settings, searched: None };
        let mut outcome = self.over_inputs("reference", &Cell::new(false), |baseline| {
            let first = match own_failure(&baseline.run, &baseline.input, baseline.is_declared) {
                Some(failure) => Err(Box::new(replay_alone(&subject, &baseline.input, failure, self.settings))),
                None => Ok(Judgement::Holds),
            };
            schedules.of_reference(&self.reference, baseline, first)
        });
        schedules.report(&mut outcome);
        outcome
    }

    /// The first failure on any input, or else what the inputs add up to.
    fn over_inputs(
        &self,
        machine: &str,
        subject_shares: &Cell<bool>,
        mut judge: impl FnMut(&Baseline) -> Result<Judgement, Box<Outcome>>,
    ) -> Outcome {
        let (mut held, mut skipped) = (0, BTreeMap::<&str, usize>::new());
        let (mut unknown, mut lawful) = (None, None);
        for baseline in &self.baselines {
            match baseline.flaw().map_or_else(|| judge(baseline), |flaw| Ok(Judgement::Skipped(flaw))) {
                Err(outcome) if outcome.is_failure() => return *outcome,
                Err(outcome) if outcome.is_lawful => lawful = lawful.or(Some(*outcome)),
                Err(outcome) => unknown = unknown.or(Some(*outcome)),
                Ok(Judgement::Unknown(why)) => {
                    unknown = unknown.or_else(|| Some(self.outcome(machine, Verdict::Unknown, why)))
                }
                // The author's own input has to be settled, whatever the others show.
                Ok(Judgement::Skipped(why)) if baseline.is_declared && !baseline.input.ensures.is_empty() => {
                    unknown = unknown.or_else(|| {
                        Some(self.outcome(machine, Verdict::Unknown, format!("`ensure` is unchecked: {why}")))
                    });
                }
                Ok(Judgement::Skipped(why)) => *skipped.entry(why).or_default() += 1,
                Ok(_) => held += 1,
            }
        }
        let skips = skipped.iter().map(|(why, count)| format!("{} skipped: {why}", inputs(*count)));
        let mut outcome = match unknown.or(lawful) {
            Some(outcome) => outcome,
            None if held == 0 => {
                let reasons: Vec<&str> = skipped.keys().copied().collect();
                return self.outcome(machine, Verdict::Unknown, format!("no input was usable: {}", reasons.join("; ")));
            }
            None => {
                let all_schedules = !subject_shares.get()
                    && !self.baselines.iter().any(|baseline| baseline.flaw().is_none() && baseline.shares_memory());
                let schedules = schedules(all_schedules);
                Outcome {
                    all_schedules,
                    ..self.outcome(machine, Verdict::Ok, format!("holds on {}; {schedules}", inputs(held)))
                }
            }
        };
        outcome.notes.extend(skips);
        outcome
    }
}

pub(super) fn schedules(one_stands_for_all: bool) -> &'static str {
    if one_stands_for_all {
        "no lane touches what another writes, so one schedule stands for all"
    } else {
        "lanes share memory, and one schedule was run"
    }
}

fn inputs(count: usize) -> String {
    if count == 1 { "1 input".into() } else { format!("{count} inputs") }
}

/// What is wrong with a run that is compared with nothing.
pub(super) fn own_failure(run: &Run, input: &Interface, is_declared: bool) -> Option<Failure> {
    match run.ending {
        Ending::Finished => failing_ensure(input, &run.warp.data.memory).filter(|_| is_declared),
        Ending::Stuck | Ending::Repeats { .. } => Some(Failure::Hang),
        Ending::Trapped(_) => Some(Failure::Trap),
        Ending::OutOfSteps => None,
    }
}

pub(super) fn replay_alone(subject: &Subject, input: &Interface, failure: Failure, settings: &Settings) -> Outcome {
    let mut warp = subject.warp(input);
    warp.schedule = settings.schedule.clone();
    (warp.log.trace, warp.log.accesses) = (Some(Vec::new()), Some(Vec::new()));
    let run = subject.run(warp, settings.subject_steps(true), &mut []);
    let explainer = Explainer { subject, run: &run, input, side: Side::Before, source: None };
    let mut outcome =
        explainer.explain(own_failure(&run, input, true).filter(|again| *again == failure), &settings.schedule);
    outcome.kernel_to_blame = subject.program().is_none();
    outcome
}

/// One run with nothing to compare it with: it can hang, trap, or fail an `ensure` line.
pub fn run_alone(subject: &Subject, settings: &Settings, keeps_trace: bool, issued: &mut [Issued]) -> (Run, Outcome) {
    let input = subject.interface();
    let mut warp = subject.warp(input);
    (warp.schedule, warp.log.trace) = (settings.schedule.clone(), keeps_trace.then(Vec::new));
    let bound = settings.subject_steps(true);
    let run = subject.run(warp, bound, issued);
    let answer = |verdict, message: String| Outcome::new(&input.name, subject.machine(), verdict, message);
    let outcome = match own_failure(&run, input, true) {
        Some(failure) => replay_alone(subject, input, failure, settings),
        None if run.ending == Ending::OutOfSteps => answer(Verdict::Unknown, out_of_steps(bound)),
        None => answer(Verdict::Ok, "finishes on 1 input and one schedule, and is compared with nothing".into()),
    };
    (run, outcome)
}

/// Checks a machine program that has no kernel.
pub fn check_alone(subject: &Subject, settings: &Settings) -> Outcome {
    let mut outcome = Schedules { settings, searched: None }.of_program_alone(subject);
    Prover::new(None, Some(subject), settings, subject.interface()).deepen(&mut outcome);
    outcome
}

/// What is wrong with a machine program that has no kernel, on one input.
#[cfg(feature = "smt")]
pub(super) fn failure_alone(subject: &Subject, input: &Interface, settings: &Settings) -> Option<Outcome> {
    let mut warp = subject.warp(input);
    warp.schedule = settings.schedule.clone();
    let failure = own_failure(&subject.run(warp, settings.subject_steps(false), &mut []), input, true)?;
    Some(replay_alone(subject, input, failure, settings)).filter(Outcome::is_failure)
}
