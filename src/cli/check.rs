//! `check` and `validate`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Parser};
use rayon::prelude::*;

use super::args::{Cli, Command, OutputArgs, Tuning};
use super::input;
use super::output::{Forms, complain};
use crate::campaign::Error;
use crate::check::{Checker, Outcome, Settings, Solving, Subject, Target, check_alone, lockstep_hazard, take_output};
use crate::format::load::{Content, Format, Request, Unit};
use crate::kernel::{Interface, Kernel, Name, SyntaxError, Verdict};
use crate::machine::Kind;
use crate::report::{Case, Checked, File, html, json, junit, terminal, worst};

#[derive(Args)]
pub struct CheckArgs {
    /// Files or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct ValidateArgs {
    /// The kernels that the compiler read
    before: PathBuf,
    /// What it wrote: kernels, a machine program or a vendor's listing
    after: PathBuf,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// Only the kernel or function of this name
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    solving: Solving,
    #[command(flatten)]
    output: OutputArgs,
}

pub struct Results {
    pub cases: Vec<Case>,
    pub errors: Vec<String>,
}

impl Forms for Results {
    fn terminal(&self) -> String {
        if self.cases.is_empty() { String::new() } else { terminal::render(&self.cases) }
    }

    fn json(&self) -> serde_json::Value {
        json::results(&self.cases, &self.errors)
    }

    fn html(&self) -> String {
        html::results(&self.cases, &self.errors)
    }

    fn junit(&self) -> String {
        junit::results(&self.cases, &self.errors)
    }
}

impl Common {
    fn settings(&self, tuning: &Tuning, format: Format) -> Settings {
        let solving = Solving { lanes_are_chosen: tuning.lanes.is_some(), ..self.solving.clone() };
        Settings { input_is_declared: format.is_ours(), solving, ..tuning.settings() }
    }

    fn wants(&self, unit: &Unit) -> bool {
        self.kernel.as_ref().is_none_or(|wanted| *unit.name == **wanted)
    }

    /// One bad file does not hide the verdicts of the others.
    fn deliver(&self, found: Vec<Result<Vec<Case>, Error>>) -> Result<u8, Error> {
        let mut results = Results { cases: Vec::new(), errors: Vec::new() };
        for result in found {
            match result {
                Ok(cases) => results.cases.extend(cases),
                Err(Error(message)) => results.errors.push(message),
            }
        }
        if results.cases.is_empty() && results.errors.is_empty() {
            results.errors.push(
                self.kernel
                    .as_ref()
                    .map_or("there is no kernel to check".into(), |name| format!("there is no kernel `{name}`")),
            );
        }
        results.errors.iter().for_each(|error| complain(error));
        let statuses = results.cases.iter().flat_map(|case| &case.checked).map(|checked| checked.outcome.status());
        self.output.deliver(&results, worst(statuses.chain(results.errors.iter().map(|_| 2))))
    }
}

/// Builds the commands that replay results.
struct Replay<'a> {
    words: Vec<&'a str>,
    flags: &'a [String],
    /// Whether the file has several kernels, so that the command has to name one.
    names_kernel: bool,
}

impl Replay<'_> {
    fn checked(&self, subject: Option<Subject>, outcome: Outcome) -> Checked {
        let kernel = (self.names_kernel && !self.flags.iter().any(|flag| flag == "--kernel"))
            .then_some(["--kernel", &outcome.kernel]);
        let words =
            self.words.iter().copied().chain(kernel.into_iter().flatten()).chain(["--machine", &outcome.machine]);
        let replay = shlex::try_join(words.chain(self.flags.iter().map(String::as_str))).unwrap_or_default();
        Checked { subject, outcome, replay }
    }
}

/// The targets of a file's `expect` lines.
fn expected_targets(file: &File, interface: &Interface) -> Result<Vec<Target>, Error> {
    let at = |line: crate::kernel::Line, message| {
        input::located(file, &SyntaxError::new(line.number().unwrap_or(1), 1, message))
    };
    interface
        .expects
        .iter()
        .map(|expect| Target::named(&expect.machine).map_err(|message| at(expect.line, message)))
        .collect()
}

fn with_expectation(mut outcome: Outcome, interface: &Interface) -> Outcome {
    outcome.expected =
        interface.expects.iter().find(|expect| expect.machine == outcome.machine).map(|expect| expect.verdict);
    outcome
}

/// The targets asked for, or else `default` and those that `expect` lines name.
fn targets_for(tuning: &Tuning, file: &File, interface: &Interface, default: &[String]) -> Result<Vec<Target>, Error> {
    let expected = expected_targets(file, interface)?;
    if !tuning.machines.is_empty() {
        return Ok(Target::list(&tuning.machines)?);
    }
    let names: Vec<String> =
        Target::list(default)?.into_iter().chain(expected).map(|target| target.name().into()).collect();
    Ok(Target::list(&names)?)
}

/// Reads a file of programs once for each machine that it is to run on. A file of kernels is read once.
fn readings(file: &File, tuning: &Tuning, request: Request) -> Result<(Format, Vec<Vec<Unit>>), Error> {
    let (format, units) = input::load(file, request)?;
    let program = units
        .iter()
        .find_map(|unit| if let Ok(Content::Program(program)) = &unit.content { Some(program) } else { None });
    let Some(program) = program else { return Ok((format, vec![units])) };
    let own = program.machine();
    let targets = targets_for(tuning, file, &program.code().interface, &[own.into()])?;
    let is_any_machine = tuning.machines.iter().any(|name| name == "all");
    let (mut readings, mut own_units) = (Vec::new(), Some(units));
    for target in targets {
        let read_as = |machine: &Kind| input::load(file, Request { machine: Some(machine), ..request });
        match target.machine().filter(|machine| machine.name == own || machine.shares_programs_with(own)) {
            Some(machine) if machine.name == own => readings.extend(own_units.take()),
            Some(machine) => readings.push(read_as(machine)?.1),
            None if is_any_machine => {}
            None => return Err(Error(format!("{}: a program for {own} cannot run on {}", file.path, target.name()))),
        }
    }
    Ok((format, readings))
}

/// Refuses an `--arg` or a `--buffer` that none of `interfaces` has, unless there is none to have it.
pub fn known_pins<'a>(
    settings: &Settings,
    interfaces: impl Iterator<Item = &'a Interface> + Clone,
) -> Result<(), Error> {
    let unknown = settings.pins.iter().find(|pin| !interfaces.clone().any(|interface| pin.applies_to(interface)));
    let Some((pin, first)) = unknown.zip(interfaces.clone().next()) else { return Ok(()) };
    let buffers = first.buffers.iter().filter(|buffer| buffer.space.is_observed()).map(|buffer| &*buffer.name);
    let names: indexmap::IndexSet<&str> =
        first.arguments.iter().map(|argument| &*argument.name).chain(buffers).collect();
    let names: Vec<&str> = names.into_iter().take(20).collect();
    Err(Error(format!("there is no argument or buffer `{}`; `{}` has: {}", pin.name, first.name, names.join(", "))))
}

fn unsupported(name: &Name, machine: &str, why: &str) -> Outcome {
    Outcome::new(name, machine, Verdict::Unknown, why)
}

fn check_file(path: &Path, common: &Common, flags: &[String]) -> Result<Vec<Case>, Error> {
    let file = input::read(path)?;
    let tuning = common.tuning.for_file(&file)?;
    let (format, readings) = readings(&file, &tuning, Request { lanes: tuning.lanes, ..Request::default() })?;
    let settings = common.settings(&tuning, format);
    let replay = Replay {
        words: vec!["warpcheck", "check", &file.path],
        flags,
        names_kernel: readings.iter().any(|units| units.len() > 1),
    };
    let kernels = readings.iter().flatten().filter_map(|unit| match &unit.content {
        Ok(Content::Kernel(kernel)) => Some(&kernel.interface),
        _ => None,
    });
    known_pins(&settings, kernels)?;
    let mut cases = indexmap::IndexMap::<Name, Case>::new();
    for unit in readings.into_iter().flatten().filter(|unit| common.wants(unit)) {
        let case = cases.entry(unit.name.clone()).or_insert_with(|| Case {
            before: file.clone(),
            after: None,
            kernel: None,
            schedule: settings.schedule.clone(),
            checked: Vec::new(),
        });
        match unit.content {
            Err(why) if case.checked.is_empty() => {
                let machines = match format.own_machine(&file.text) {
                    Some(own) => vec![own],
                    None => Target::list(&tuning.machines)?.into_iter().map(Target::name).collect(),
                };
                let outcomes = machines.into_iter().map(|machine| unsupported(&unit.name, machine, &why.0));
                case.checked.extend(outcomes.map(|outcome| replay.checked(None, outcome)));
            }
            Err(_) => {}
            Ok(Content::Kernel(kernel)) => {
                let checker = Checker::new(&kernel, &settings);
                for target in targets_for(&tuning, &file, &kernel.interface, &[])? {
                    let (subject, outcome) = checker.check_target(target, &mut Vec::new());
                    case.checked.push(replay.checked(subject, with_expectation(outcome, &kernel.interface)));
                }
                drop(checker);
                case.kernel = Some(kernel);
            }
            Ok(program) => {
                let subject = Subject::of(program, format);
                let outcome = with_expectation(check_alone(&subject, &settings), subject.interface());
                case.checked.push(replay.checked(Some(subject), outcome));
            }
        }
    }
    Ok(cases.into_values().collect())
}

pub fn check(args: &CheckArgs, flags: &[String]) -> Result<u8, Error> {
    Target::list(&args.common.tuning.machines)?;
    args.common.solving.is_available()?;
    let paths: Vec<Result<PathBuf, Error>> = args
        .paths
        .iter()
        .flat_map(|path| {
            input::expand(path).map_or_else(|error| vec![Err(error)], |paths| paths.into_iter().map(Ok).collect())
        })
        .collect();
    args.common.deliver(paths.into_par_iter().map(|path| check_file(&path?, &args.common, flags)).collect())
}

/// What one kernel's output gets: a program on its machine, or another kernel as independent lanes.
fn validate_output(checker: &Checker, output: Subject, replay: &Replay) -> Vec<Checked> {
    let mut outcome = checker.check(&output);
    if output.program().is_some() {
        outcome = with_expectation(outcome, output.interface());
    }
    let stack = Kind::named("stack").ok().filter(|_| !outcome.is_failure());
    let hazard = stack.and_then(|stack| lockstep_hazard(checker, &output, stack));
    let hazard = hazard.map(|(program, hang)| replay.checked(Some(program), hang));
    [replay.checked(Some(output), outcome)].into_iter().chain(hazard).collect()
}

fn validate_files(
    before: &Arc<File>,
    after: &Arc<File>,
    common: &Common,
    flags: &[String],
) -> Result<Vec<Case>, Error> {
    let tuning = common.tuning.for_file(after)?;
    if [before, after].iter().all(|file| Format::of(&file.text) == Some(Format::Llvm)) {
        let settings = common.settings(&tuning, Format::Llvm);
        let compared = super::ir::compare([before, after], common.kernel.as_deref(), &tuning, &settings)?;
        let words = vec!["warpcheck", "validate", &before.path, &after.path];
        let replay = Replay { words, flags, names_kernel: compared.len() > 1 };
        let case = |(kernel, results): super::ir::Compared| {
            let checked = results.into_iter().map(|(subject, outcome)| replay.checked(subject, outcome)).collect();
            Case {
                before: before.clone(),
                after: Some(after.clone()),
                kernel,
                checked,
                schedule: settings.schedule.clone(),
            }
        };
        return Ok(compared.into_iter().map(case).collect());
    }
    let (format, units) = input::load(before, Request { lanes: tuning.lanes, ..Request::default() })?;
    let is_only = units.len() == 1;
    let mut kernels: Vec<(Name, Result<Kernel, String>)> = Vec::new();
    for unit in units.into_iter().filter(|unit| common.wants(unit)) {
        let kernel = match unit.content {
            Ok(content) => Ok(input::kernel(before, content)?),
            Err(why) => Err(why.0),
        };
        kernels.push((unit.name, kernel));
    }
    let sources: Vec<&Interface> =
        kernels.iter().filter_map(|(_, kernel)| kernel.as_ref().ok()).map(|kernel| &kernel.interface).collect();
    known_pins(&tuning.settings(), sources.iter().copied())?;
    let (after_format, mut readings) =
        readings(after, &tuning, Request { lanes: tuning.lanes, machine: None, sources: &sources })?;
    let settings = common.settings(&tuning, format);
    let replay =
        Replay { words: vec!["warpcheck", "validate", &before.path, &after.path], flags, names_kernel: !is_only };
    let mut outputs_for = |name: &Name| {
        readings.iter_mut().map(|outputs| take_output(name, is_only, outputs, after_format)).collect::<Vec<_>>()
    };
    let jobs: Vec<_> = kernels.into_iter().map(|(name, kernel)| (outputs_for(&name), name, kernel)).collect();
    let own_machine = after_format.own_machine(&after.text).unwrap_or("reference");
    let cases = jobs.into_par_iter().map(|(outputs, name, kernel)| {
        let checker = kernel.as_ref().map(|kernel| Checker::new(kernel, &settings));
        let checked = outputs.into_iter().flat_map(|output| match (&checker, output) {
            (Ok(checker), Ok(output)) => validate_output(checker, output, &replay),
            (Err(why), _) => vec![replay.checked(None, unsupported(&name, "reference", why))],
            (_, Err(why)) => vec![replay.checked(None, unsupported(&name, own_machine, &why.0))],
        });
        let checked = checked.collect();
        drop(checker);
        Case {
            before: before.clone(),
            after: Some(after.clone()),
            kernel: kernel.ok(),
            schedule: settings.schedule.clone(),
            checked,
        }
    });
    Ok(cases.collect())
}

pub fn validate(args: &ValidateArgs, flags: &[String]) -> Result<u8, Error> {
    Target::list(&args.common.tuning.machines)?;
    args.common.solving.is_available()?;
    let cases = input::read(&args.before)
        .and_then(|before| validate_files(&before, &input::read(&args.after)?, &args.common, flags));
    args.common.deliver(vec![cases])
}

/// Runs a saved finding's command again, if it is one that only reads files.
pub fn replay(words: &[String]) -> Option<Case> {
    let cases = match Cli::try_parse_from(words).ok()?.command {
        Command::Check(args) => check_file(args.paths.first()?, &args.common, &[]),
        Command::Validate(args) => {
            validate_files(&input::read(&args.before).ok()?, &input::read(&args.after).ok()?, &args.common, &[])
        }
        _ => return None,
    };
    cases.ok()?.into_iter().next()
}
