//! `check` and `validate`. The command, campaigns and the library all come through here.

use super::examine::Examination;
use super::explain::put_into_words;
use super::hazard::lockstep_hazard;
use super::inputs::Input;
use super::outcome::Outcome;
use super::prove::Prover;
use super::settings::Settings;
use super::target::Target;
use super::trial::Bench;
use crate::kernel::{ArgKind, Axis, Op, Operand, Source, Verdict};
use crate::machine::{Kind, MACHINES, Unsupported};
use crate::run::{Issued, Origin, Runner, Subject};

/// One result, and what was run for it.
pub struct Checked {
    /// A program that was made for this result.
    pub subject: Option<Subject>,
    pub outcome: Outcome,
    /// How often each instruction of a program was issued.
    pub issued: Vec<Issued>,
}

impl From<Outcome> for Checked {
    fn from(outcome: Outcome) -> Checked {
        Checked { subject: None, outcome, issued: Vec::new() }
    }
}

fn bench_of<'a>(source: &'a Source, settings: &'a Settings) -> Bench<'a> {
    Bench {
        source: Some(source),
        own: Runner::of_kernel(&source.kernel, Origin::Own),
        settings,
        is_declared: source.is_declared,
    }
}

/// Runs `source` on each of `targets`, and compares each machine with independent lanes.
pub fn check(source: &Source, targets: &[Target], settings: &Settings) -> Vec<Checked> {
    let settings = &*settings.started();
    let lower = |target: &Target| {
        let program = target.machine().map(|machine| (machine.lower)(&source.kernel, &settings.options)).transpose();
        (target.name(), program.map(|program| program.map(|program| Subject::Program(program, Origin::Lowered))))
    };
    examine_lowered(&bench_of(source, settings), targets.iter().map(lower).collect())
}

/// Runs a program that has no source. It can trap, hang, or fail an `ensure` line.
pub fn check_alone(program: &Subject, is_declared: bool, settings: &Settings) -> Outcome {
    let settings = &*settings.started();
    let bench = Bench { source: None, own: program.own_runner(), settings, is_declared };
    examine(&bench, &[None]).0.remove(0).outcome
}

/// Whether `output` does only what `source` could. That is the first result. If the output is a kernel, those for
/// `machines` follow. Where none is named, a hang that the pass brought into lockstep still gets one.
pub fn validate(source: &Source, output: &Subject, machines: &[&Kind], settings: &Settings) -> Vec<Checked> {
    let settings = &*settings.started();
    let bench = bench_of(source, settings);
    let (mut results, waiting) = examine(&bench, &[Some(output)]);
    let (Some(after), false) = (output.source(), results[0].outcome.is_failure()) else { return results };
    let hazard = |machine| {
        let (program, mut outcome) = lockstep_hazard(&bench, after, machine, &waiting)?;
        put_into_words(&mut outcome, !source.is_declared);
        Some(Checked { subject: Some(program), ..outcome.into() })
    };
    if machines.is_empty() {
        results.extend(hazard(&MACHINES[0]));
    }
    for &machine in machines {
        results.extend(hazard(machine).map_or_else(
            || {
                let program = (machine.lower)(&after.kernel, &settings.options);
                let program = program.map(|program| Some(Subject::Program(program, Origin::Written)));
                let mut results = examine_lowered(&bench, vec![(machine.name, program)]);
                results.iter_mut().for_each(|result| apply_doubts(&mut result.outcome, source, Some(after)));
                results
            },
            |hazard| vec![hazard],
        ));
    }
    results
}

/// Each machine's name and program. `None` is the reference.
type Lowered = (&'static str, Result<Option<Subject>, Unsupported>);

fn examine_lowered(bench: &Bench, lowered: Vec<Lowered>) -> Vec<Checked> {
    let subjects: Vec<Option<&Subject>> =
        lowered.iter().filter_map(|(_, it)| Some(it.as_ref().ok()?.as_ref())).collect();
    let mut results = examine(bench, &subjects).0.into_iter();
    let with_subject = |(machine, lowered): Lowered| match lowered {
        Ok(subject) => results.next().map(|result| Checked { subject, ..result }),
        Err(why) => Some(Outcome::new(&bench.own.interface().name, machine, Verdict::Unknown, why.0).into()),
    };
    lowered.into_iter().filter_map(with_subject).collect()
}

/// The lanes of most inputs and whether each is one lane by itself, or why the code cannot be launched.
fn launch(bench: &Bench, subjects: &[Option<&Subject>]) -> Result<(u32, bool), String> {
    let own = bench.own.interface();
    if bench.is_declared {
        return Ok((own.lanes, false));
    }
    let chosen = bench.settings.lanes;
    let mut lanes = own.launched_with(chosen)?;
    for subject in subjects.iter().flatten() {
        subject.interface().launched_with(chosen)?;
        lanes = lanes.min(subject.interface().launch.most_lanes);
    }
    // It takes more than one lane to show what a machine does.
    let has_machine = subjects.iter().flatten().any(|subject| subject.program().is_some());
    let is_solitary = chosen.is_none() && !has_machine && bench.source.is_some_and(|source| source.is_solitary);
    Ok((if is_solitary { 1 } else { lanes }, is_solitary))
}

/// A result for each subject, and the inputs on which lanes may wait for each other.
fn examine(bench: &Bench, subjects: &[Option<&Subject>]) -> (Vec<Checked>, Vec<Input>) {
    let (lanes, is_solitary) = match launch(bench, subjects) {
        Ok(launch) => launch,
        Err(why) => {
            let machine = |subject: &Option<&Subject>| subject.map_or(bench.own.machine(), |it| it.runner().machine());
            let unknown =
                |subject| Outcome::new(&bench.own.interface().name, machine(subject), Verdict::Unknown, &why).into();
            return (subjects.iter().map(unknown).collect(), Vec::new());
        }
    };
    let mut examination = Examination::new(bench, subjects, lanes, is_solitary);
    examination.sample();
    let Some(first) = examination.first.clone() else { return Default::default() };
    let prover = Prover::new(&mut examination, first.values);
    examination.share_evidence(examination.reached(prover.reaches_no_more()));

    // Under `validate` the question is the output, and the source's own failures only cost inputs.
    let Examination { own_failures, mut trials, waiting, may_wait, plan, .. } = examination;
    let certain = if plan.has_unusual || bench.is_declared { None } else { own_failures.finding(&bench.own) };
    let strict = if bench.settings.strict { own_failures.first() } else { None };
    if let Some(failure) = certain.or(strict) {
        trials.iter_mut().for_each(|trial| trial.fail(failure));
    }
    let warnings = if certain.or(strict).is_some() { Vec::new() } else { own_failures.warnings() };

    let mut results = Vec::new();
    for trial in trials {
        let (subject, is_output) = (trial.subject, trial.is_output());
        let (mut outcome, issued) = trial.conclude();
        prover.deepen(subject, may_wait, &mut outcome);
        require_evidence(&mut outcome, bench.own.program().is_some());
        if let (Some(source), true) = (bench.source, is_output) {
            apply_doubts(&mut outcome, source, subject.and_then(Subject::source));
        }
        outcome.warnings.clone_from(&warnings);
        put_into_words(&mut outcome, !bench.is_declared);
        results.push(Checked { subject: None, outcome, issued });
    }
    (results, waiting)
}

/// An `ok` on guessed inputs that miss most of the code says too little.
fn require_evidence(outcome: &mut Outcome, is_program: bool) {
    let evidence = &outcome.evidence;
    let is_proved =
        evidence.all_paths.is_some() || evidence.all_inputs.as_ref().is_some_and(|proof| proof.replaces_runs);
    if let (Verdict::Ok, Some(blocks), false) = (outcome.verdict, evidence.blocks, is_proved)
        && 2 * blocks.reached < blocks.total
    {
        outcome.verdict = Verdict::Unknown;
        outcome.message = format!(
            "the inputs that were guessed reach only {} of {} {}: give one with --arg and --buffer, or more with --samples",
            blocks.reached,
            blocks.total,
            if is_program { "instructions" } else { "basic blocks" }
        );
    }
}

/// Takes back what either side's reader said that runs cannot show.
fn apply_doubts(outcome: &mut Outcome, source: &Source, output: Option<&Source>) {
    let excuse = source.excuse.as_ref().or(output.and_then(|output| output.excuse.as_ref()));
    if let (Some(excuse), true) = (excuse, outcome.is_failure() && !outcome.kernel_to_blame) {
        *outcome = outcome.clone().doubted(format!("the results differ, but {excuse}"));
    }
    let unchecked = output.and_then(|output| output.unchecked.clone().or_else(|| new_id(source, output)));
    if let (Some(why), Verdict::Ok) = (unchecked, outcome.verdict) {
        (outcome.verdict, outcome.message) = (Verdict::Unknown, format!("no input shows a difference, but {why}"));
    }
}

/// The launch is along x, so no run tells one id along y or z from another.
fn new_id(source: &Source, output: &Source) -> Option<String> {
    use crate::kernel::LaunchValue::{GroupId, ThreadId};
    let reads = |side: &Source, kind| {
        let id = side.kernel.interface.arguments.position(|argument| argument.kind == kind);
        let operands = side.kernel.ops().flat_map(Op::operands).chain(side.kernel.conditions());
        id.is_some_and(|id| operands.into_iter().any(|operand| operand == Operand::Arg(id)))
    };
    let is_new = |&axis: &Axis| {
        let kinds = [ThreadId(axis), GroupId(axis)].map(ArgKind::Launch);
        kinds.into_iter().any(|kind| reads(output, kind) && !reads(source, kind))
    };
    let axis = [Axis::Y, Axis::Z].into_iter().find(is_new)?;
    Some(format!("only the output reads an id along {}, which is 0 in every run", axis.letter()))
}
