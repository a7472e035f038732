//! `check` and `validate`. The command, campaigns and the library all come through here.

use super::evidence::Schedules;
use super::examine::Examination;
use super::explain::put_into_words;
use super::hazard::lockstep_hazard;
use super::inputs::Input;
use super::launch;
use super::outcome::{Outcome, Side};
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

/// The code of `own`, which is checked for its own faults too unless it is only the source of a validation.
fn bench<'a>(
    source: Option<&'a Source>,
    mut own: Runner<'a>,
    is_declared: bool,
    is_check: bool,
    settings: &'a Settings,
) -> Bench<'a> {
    // What the callers of a plain function pass in each lane is not known, and decides whether there is a race.
    let is_kernel = own.interface().launch.most_threads > 0;
    own.looks_for_races = settings.races.unwrap_or(is_check && !is_declared && is_kernel);
    own.refuses_unwritten = is_check && !is_declared;
    Bench { source, own, settings, is_declared }
}

pub(super) fn bench_of<'a>(source: &'a Source, is_check: bool, settings: &'a Settings) -> Bench<'a> {
    bench(Some(source), Runner::of_kernel(&source.kernel, Origin::Own), source.is_declared, is_check, settings)
}

/// Runs `source` on each of `targets`, and compares each machine with independent lanes.
pub fn check(source: &Source, targets: &[Target], settings: &Settings) -> Vec<Checked> {
    let settings = &*settings.started();
    let lower = |target: &Target| {
        let program = target.machine().map(|machine| (machine.lower)(&source.kernel, &settings.options)).transpose();
        (target.name(), program.map(|program| program.map(|program| Subject::Program(program, Origin::Lowered))))
    };
    examine_lowered(&bench_of(source, true, settings), targets.iter().map(lower).collect())
}

/// Runs a program that has no source. It can trap, hang, or fail an `ensure` line.
pub fn check_alone(program: &Subject, is_declared: bool, settings: &Settings) -> Outcome {
    let settings = &*settings.started();
    let bench = bench(None, program.own_runner(), is_declared, true, settings);
    examine(&bench, &[None]).0.remove(0).outcome
}

/// Whether two listings of one source, which is not at hand, do the same.
pub fn compare_listings([first, second]: &[Subject; 2], settings: &Settings) -> Outcome {
    let settings = &*settings.started();
    let bench = bench(None, first.own_runner(), false, false, settings);
    examine(&bench, &[Some(second)]).0.remove(0).outcome
}

/// Whether `output` does only what `source` could. That is the first result. If the output is a kernel, those for
/// `machines` follow. Where none is named, a hang that the pass brought into lockstep still gets one.
pub fn validate(source: &Source, output: &Subject, machines: &[&Kind], settings: &Settings) -> Vec<Checked> {
    let settings = &*settings.started();
    let bench = bench_of(source, false, settings);
    let (mut results, waiting) = examine(&bench, &[Some(output)]);
    let (Some(after), false) = (output.source(), results[0].outcome.is_failure()) else { return results };
    if let Some(race) = new_race(source, after, &results[0].outcome, settings) {
        results[0].outcome = race;
        return results;
    }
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

/// A race in a shader whose source has none. No run has to show it as a difference: lanes that meet at a subgroup
/// operation wait for each other there, though that orders no memory.
fn new_race(source: &Source, output: &Source, compared: &Outcome, settings: &Settings) -> Option<Outcome> {
    use Schedules::{Commuting, Independent, Ordered};
    let cannot_race = matches!(compared.evidence.schedules, Independent | Ordered | Commuting);
    if !output.is_shader || settings.races == Some(false) || cannot_race {
        return None;
    }
    let settings = Settings { races: Some(true), searches: Default::default(), ..settings.clone() };
    let alone = |side: &Source| {
        let side = Source { is_declared: source.is_declared, ..side.clone() };
        check(&side, &[Target::Reference], &settings).remove(0).outcome
    };
    let mut race = alone(output);
    if race.verdict != Verdict::Race {
        return None;
    }
    let before = alone(source);
    if before.verdict != Verdict::Ok || before.warnings.iter().any(|warning| warning.verdict == Verdict::Race) {
        return None;
    }
    race.message = format!("in the output, {}", race.message);
    race.kernel_to_blame = false;
    race.spots.iter_mut().for_each(|spot| spot.side = Side::After);
    Some(race)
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

/// A result for each subject, and the inputs on which lanes may wait for each other.
fn examine(bench: &Bench, subjects: &[Option<&Subject>]) -> (Vec<Checked>, Vec<Input>) {
    let (start, plan) = match launch::plan(bench, subjects) {
        Ok(launch) => launch,
        Err(why) => {
            let machine = |subject: &Option<&Subject>| subject.map_or(bench.own.machine(), |it| it.runner().machine());
            let unknown =
                |subject| Outcome::new(&bench.own.interface().name, machine(subject), Verdict::Unknown, &why).into();
            return (subjects.iter().map(unknown).collect(), Vec::new());
        }
    };
    let mut examination = Examination::new(bench, subjects, &start, plan);
    examination.sample();
    let Some(first) = examination.first.clone() else { return Default::default() };
    let prover = Prover::new(&mut examination, first.values);
    examination.share_evidence(examination.reached(prover.reaches_no_more()));

    let Examination { own_failures, trials, waiting, may_wait, .. } = examination;
    let mut results = Vec::new();
    for mut trial in trials {
        let (finding, warnings) = own_failures.sum_up(&bench.own, trial.is_lockstep(), bench.settings.strict);
        if let Some(failure) = finding {
            trial.fail(failure);
        }
        let (subject, is_output) = (trial.subject, trial.is_output());
        let unmodelled_in_output = trial.runner.as_ref().filter(|_| is_output).map(Runner::unmodelled);
        let (mut outcome, issued) = trial.conclude();
        outcome.evidence.unreached = bench.own.unmodelled();
        outcome.evidence.unreached.extend(unmodelled_in_output.into_iter().flatten());
        prover.deepen(subject, may_wait, &mut outcome);
        require_evidence(&mut outcome, bench.own.program().is_some());
        if let (Some(source), true) = (bench.source, is_output) {
            apply_doubts(&mut outcome, source, subject.and_then(Subject::source));
        }
        outcome.warnings = warnings;
        put_into_words(&mut outcome, !bench.is_declared);
        results.push(Checked { subject: None, outcome, issued });
    }
    (results, waiting)
}

/// An `ok` on guessed inputs that miss most of the code says too little.
pub(super) fn require_evidence(outcome: &mut Outcome, is_program: bool) {
    let evidence = &outcome.evidence;
    let is_proved =
        evidence.all_paths.is_some() || evidence.all_inputs.as_ref().is_some_and(|proof| proof.replaces_runs);
    if let (Verdict::Ok, Some(blocks), false) = (outcome.verdict, evidence.blocks, is_proved)
        && !blocks.is_enough()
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
    let unchecked = output.and_then(|output| output.unchecked.clone());
    let is_guessed = outcome.evidence.launch.is_guessed;
    let unchecked = unchecked.or_else(|| new_id(source, output.filter(|_| is_guessed)?));
    if let (Some(why), Verdict::Ok) = (unchecked, outcome.verdict) {
        (outcome.verdict, outcome.message) = (Verdict::Unknown, format!("no input shows a difference, but {why}"));
    }
}

/// A guessed block is as flat as the source's ids, so no run tells a new id along y or z from 0.
fn new_id(source: &Source, output: &Source) -> Option<String> {
    use crate::kernel::LaunchValue::ThreadId;
    let reads = |side: &Source, kind| {
        let id = side.kernel.interface.arguments.position(|argument| argument.kind == kind);
        let operands = side.kernel.ops().flat_map(Op::operands).chain(side.kernel.conditions());
        id.is_some_and(|id| operands.into_iter().any(|operand| operand == Operand::Arg(id)))
    };
    let reads_id = |side: &Source, axis| reads(side, ArgKind::Launch(ThreadId(axis)));
    let unseen = if reads_id(source, Axis::Z) { 3 } else { 1 + usize::from(reads_id(source, Axis::Y)) };
    let axis = Axis::ALL[unseen..].iter().find(|&&axis| reads_id(output, axis))?;
    Some(format!("only the output reads an id along {}, which is 0 in every run", axis.letter()))
}
