//! `check` and `validate`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Parser};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::compile::{Built, CompileArgs, Compiler};
use super::flags::Typed;
use super::input;
use super::output::{Forms, OutputArgs, complain};
use super::solver::SolverArgs;
use super::sweep::SweepArgs;
use super::tuning::Tuning;
use super::uniformity;
use crate::check::{self, Settings, Target};
use crate::error::Error;
use crate::format;
use crate::kernel::Name;
use crate::library::files::{self, Progress, Request, Row, check_text, validate_texts};
use crate::library::nothing_to_check;
use crate::report::{
    Case, Checked, File, Gate, Results, callings, demangled, html, is_called, json, junit, sarif, summary, terminal,
};
use crate::smt::duration;
use crate::sweep::known::Known;
use crate::uniformity::Analysis;

/// The backstop of a check that asks for no proof and no other bound.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct CheckArgs {
    /// Files, folders or a compile_commands.json; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Fail only on what this file does not list, and print a summary
    #[arg(long, value_name = "FILE", conflicts_with = "save_baseline")]
    baseline: Option<PathBuf>,
    /// Write today's findings and warnings to this file, for --baseline
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
    /// With --baseline, let a new `unknown` give exit status 3
    #[arg(long, requires = "baseline")]
    fail_on_unknown: bool,
    /// Hold what this `opt` takes for uniform in LLVM IR against execution, such as opt-22
    #[arg(long, value_name = "OPT")]
    uniformity: Option<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    compile: CompileArgs,
}

#[derive(Args)]
pub struct ValidateArgs {
    /// What the compiler read and what it wrote, or two listings; with --pass or --lit, files and folders to compile
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    sweep: SweepArgs,
}

#[derive(Args)]
struct Common {
    /// Only the kernel or function of this name, mangled or not
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Make warnings findings
    #[arg(long)]
    strict: bool,
    /// Show each machine's own report, the compiler's lines, and how inputs, edges and skips were counted
    #[arg(long, short, conflicts_with = "json")]
    verbose: bool,
    /// The most time for one kernel [default: 60s, or none with a proof, a search, --samples or --max-steps]
    #[arg(long, value_name = "T", value_parser = duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Forms for Results {
    fn terminal(&self) -> String {
        match &self.gate {
            Some(gate) => summary::render(self, gate),
            None if self.cases.is_empty() => String::new(),
            None => terminal::render(&self.cases, self.is_verbose),
        }
    }

    fn json(&self) -> String {
        json::results(self)
    }

    fn html(&self) -> String {
        html::results(self)
    }

    fn junit(&self) -> String {
        junit::results(self)
    }

    fn sarif(&self) -> String {
        sarif::results(self)
    }
}

/// One run of either command.
struct Job<'a> {
    common: &'a Common,
    typed: &'a Typed,
    solving: check::Solving,
    keeps_code: bool,
    is_strict: bool,
    analysis: Option<Analysis>,
    /// Drawn on standard error, and only if that is a terminal.
    progress: ProgressBar,
    /// The last words of a command that replays a result of source code.
    compiler_words: Vec<String>,
}

/// A file's cases, and the machines that our own lowerings ran on for them.
type Found = Result<(Vec<Case>, Vec<String>), Error>;

impl<'a> Job<'a> {
    fn new(common: &'a Common, typed: &'a Typed) -> Result<Job<'a>, Error> {
        Target::list(&common.tuning.machines)?;
        let style = ProgressStyle::with_template("{spinner} {pos}/{len} kernels, {elapsed}: {wide_msg}");
        let progress = ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Ok(Job {
            common,
            typed,
            solving: common.solver.solving(typed)?,
            keeps_code: common.output.html.is_some(),
            is_strict: common.strict,
            analysis: None,
            progress,
            compiler_words: Vec::new(),
        })
    }

    fn settings(&self, tuning: &Tuning) -> Settings {
        let settings = Settings { solving: self.solving.clone(), strict: self.is_strict, ..tuning.settings() };
        let searches = &settings.searches;
        let asks_for_more =
            searches.all_schedules || searches.all_paths || self.solving.all_inputs || tuning.sets_bounds();
        Settings { timeout: self.common.timeout.or((!asks_for_more).then_some(TIMEOUT)), ..settings }
    }

    fn show(&self, progress: Progress) {
        match progress {
            Progress::Found(count) if !self.progress.is_hidden() => {
                self.progress.inc_length(count as u64);
                self.progress.enable_steady_tick(Duration::from_millis(200));
            }
            Progress::Found(_) => {}
            Progress::Started(name) => self.progress.set_message(crate::report::plain(&demangled(name))),
            Progress::Finished => self.progress.inc(1),
        }
    }

    /// The rows that `--kernel` means. A name that no function has may be that of some once they are demangled.
    fn rows(&self, before: &File, after: Option<&File>, request: &Request) -> Result<Vec<Row>, files::Error> {
        let rows_of = |request: &Request| match (after, &self.analysis) {
            (None, Some(analysis)) => uniformity::check_text(analysis, &before.text, request),
            (None, None) => check_text(&before.text, request),
            (Some(after), _) => validate_texts([&before.text, &after.text], request),
        };
        let rows = rows_of(request)?;
        let (Some(wanted), true) = (request.kernel, rows.is_empty()) else { return Ok(rows) };
        let names = format::File::parse(&before.text, request.settings.launch).map_err(files::Error::Source)?.names;
        let (meant, mut except): (Vec<Name>, Vec<Name>) = names.into_iter().partition(|name| is_called(name, wanted));
        except.extend_from_slice(request.except);
        match (&meant[..], &self.analysis) {
            ([only], _) => rows_of(&Request { kernel: Some(only), ..*request }),
            ([_, ..], None) => rows_of(&Request { kernel: None, except: &except, ..*request }),
            _ => Ok(rows),
        }
    }

    /// Checks one file, or validates the second against the first. `built` says what `before` was compiled from.
    fn run(&self, before: Arc<File>, after: Option<Arc<File>>, built: Option<&Built>) -> Found {
        let mut tuning = self.common.tuning.for_file(after.as_ref().unwrap_or(&before))?;
        if let Some(built) = built
            && tuning.machines.is_empty()
            && self.analysis.is_none()
        {
            tuning.machines.push(built.machine.into());
        }
        let settings = &self.settings(&tuning);
        let (kernel, progress) = (self.common.kernel.as_deref(), &|progress: Progress| self.show(progress));
        let request = Request {
            kernel,
            except: built.map_or(&[], |built| &built.helpers),
            machines: &tuning.machines,
            settings,
            keeps_code: self.keeps_code,
            progress,
        };
        let rows = self.rows(&before, after.as_deref(), &request);
        let rows = rows.map_err(|error| match (error, &after) {
            (files::Error::Output(error), Some(after)) => input::located(after, &error),
            (files::Error::Source(error), _) => input::located(&before, &error),
            (other, _) => Error(format!("{}: {other}", before.path)),
        })?;

        let path = built.map_or(&before.path, |built| &built.compilation.path);
        let mut words = vec!["warpcheck", if after.is_some() { "validate" } else { "check" }, path];
        words.extend(after.as_ref().map(|after| &*after.path));
        let (names_kernel, is_lowered) = (rows.len() > 1 && kernel.is_none(), rows.iter().any(|row| row.is_lowered));
        let mut meanings = std::collections::HashMap::<String, usize>::new();
        for calling in rows.iter().filter_map(|row| row.checked.first()).flat_map(|it| callings(&it.outcome.kernel)) {
            *meanings.entry(calling).or_default() += 1;
        }
        let with_replay = |check::Checked { subject, outcome, .. }| {
            let (mut words, short_name) = (words.clone(), demangled(&outcome.kernel));
            if names_kernel {
                let is_clear = meanings.get(&*short_name) == Some(&1);
                words.extend(["--kernel", if is_clear { &short_name } else { &outcome.kernel }]);
            }
            words.extend(["--machine", &outcome.machine]);
            // A command for this machine alone would refuse the options of the others.
            let ran = [&*outcome.machine];
            let mut flags = self
                .typed
                .to_replay(|one| one.refuse_for(&ran, if is_lowered { &ran } else { &[] }, tuning.inject).is_ok());
            if built.is_some() {
                flags.extend_from_slice(&self.compiler_words);
            }
            let replay = shlex::try_join(words.into_iter().chain(flags.iter().map(String::as_str))).unwrap_or_default();
            Checked::new(subject, outcome, replay)
        };
        let lowered = rows.iter().filter(|row| row.is_lowered).flat_map(|row| &row.checked);
        let lowered = lowered.map(|checked| checked.outcome.machine.to_string()).collect();
        let case = |Row { kernel, checked, .. }| Case {
            before: before.clone(),
            after: after.clone(),
            compilation: built.map(|built| built.compilation.clone()),
            kernel: kernel.map(Box::new),
            schedule: settings.schedule.clone(),
            checked: checked.into_iter().map(with_replay).collect(),
        };
        Ok((rows.into_iter().map(case).collect(), lowered))
    }

    /// One bad file does not hide the verdicts of the others.
    fn gather(&self, found: Vec<Found>) -> Result<Results, Error> {
        self.progress.finish_and_clear();
        let (mut results, mut lowered) = (Results::default(), Vec::new());
        for result in found {
            match result {
                Ok((cases, machines)) => {
                    results.cases.extend(cases);
                    lowered.extend(machines);
                }
                Err(Error(message)) => results.errors.push(message),
            }
        }
        let outcomes = || results.cases.iter().flat_map(|case| &case.checked).map(|checked| &checked.outcome);
        if results.errors.is_empty() {
            // Which options matter is known only once every file has been read.
            let ran: Vec<&str> = outcomes().map(|outcome| &*outcome.machine).chain(self.named_machines()).collect();
            let lowered: Vec<&str> = lowered.iter().map(String::as_str).collect();
            let lowered =
                if lowered.is_empty() { lowered } else { lowered.into_iter().chain(self.named_machines()).collect() };
            if results.cases.is_empty() {
                results.errors.push(nothing_to_check(self.common.kernel.as_deref()));
            } else {
                self.typed.refuse_for(&ran, &lowered, self.common.tuning.inject)?;
            }
        }
        Ok(results)
    }

    fn deliver(&self, mut results: Results) -> Result<u8, Error> {
        results.is_verbose = self.common.verbose;
        results.errors.iter().for_each(|error| complain(error));
        self.common.output.deliver(&results, results.status())
    }

    /// A failure on the reference ends a validation before these run.
    fn named_machines(&self) -> Vec<&'static str> {
        let names = &self.common.tuning.machines;
        let targets = if names.is_empty() { Vec::new() } else { Target::list(names).unwrap_or_default() };
        targets.into_iter().map(Target::name).collect()
    }
}

pub fn check(args: &CheckArgs, typed: &Typed) -> Result<u8, Error> {
    let saves = args.save_baseline.is_some();
    let known =
        args.baseline.iter().chain(&args.save_baseline).next().map(|file| Known::read(file, saves)).transpose()?;
    // Against a baseline, each warning is wanted, and only a new one counts.
    let analysis = uniformity::analysis(args.uniformity.as_deref(), typed)?;
    let is_strict = args.common.strict && known.is_none();
    let compiler = Compiler::new(&args.compile, &args.paths)?;
    let job =
        Job { is_strict, analysis, compiler_words: compiler.to_replay(&args.paths), ..Job::new(&args.common, typed)? };
    let mut paths: Vec<Result<PathBuf, Error>> = Vec::new();
    for path in &args.paths {
        match compiler.expand(path) {
            Ok(found) => paths.extend(found.into_iter().map(Ok)),
            Err(error) => paths.push(Err(error)),
        }
    }
    if paths.iter().all(Result::is_ok) {
        compiler.refuse_if_idle(paths.iter().flatten(), typed)?;
    }
    let baselines = args.baseline.iter().chain(&args.save_baseline);
    let whole = |path: &PathBuf| std::path::absolute(path).ok();
    let mut reports = args.common.output.files().into_iter().map(|(_, path)| path);
    if let Some(both) = reports.find(|report| args.save_baseline.as_ref().and_then(whole) == whole(report)) {
        return Err(Error::at(both, "a report and a baseline need a file each"));
    }
    args.common.output.spare(paths.iter().flatten().chain(baselines).map(PathBuf::as_path))?;
    let files = paths.len();
    let check_file = |path: PathBuf| {
        if !compiler.takes(&path) {
            return job.run(input::read(&path)?, None, None);
        }
        let built = compiler.build(&path)?;
        job.run(built.file.clone(), None, Some(&built))
    };
    let found = paths.into_par_iter().with_max_len(1).map(|path| check_file(path?));
    let mut results = job.gather(found.collect())?;
    if let Some(mut known) = known {
        if saves {
            known.save(&results)?;
        }
        known.compare(&mut results, job.settings(&args.common.tuning).races != Some(false));
        let (fails_on_unknown, fails_on_warnings) = (args.fail_on_unknown, args.common.strict);
        results.gate = Some(Gate { has_baseline: true, fails_on_unknown, fails_on_warnings, files, ..Gate::default() });
    }
    job.deliver(results)
}

pub fn validate(args: &ValidateArgs, typed: &Typed) -> Result<u8, Error> {
    let (common, job) = (&args.common, Job::new(&args.common, typed)?);
    if args.sweep.runs_compiler() {
        let (settings, kernel) = (&args.sweep.settings(job.settings(&common.tuning), typed), common.kernel.as_deref());
        let machines = &common.tuning.machines;
        let request =
            Request { kernel, except: &[], machines, settings, keeps_code: job.keeps_code, progress: &|_| {} };
        let named = job.named_machines();
        typed.refuse_other_lowerings(&named, common.tuning.inject)?;
        return job.deliver(args.sweep.run(&args.paths, request, &common.output, typed)?);
    }
    typed.refuse(&SweepArgs::NAMES, "without --pass or --lit")?;
    let [before, after] = &args.paths[..] else {
        return Err(Error("`validate` takes what a compiler read and what it wrote, or --pass or --lit".into()));
    };
    common.output.spare([&**before, &**after])?;
    let found = input::read(before).and_then(|before| job.run(before, Some(input::read(after)?), None));
    job.deliver(job.gather(vec![found])?)
}

/// The commands that only read files.
#[derive(Parser)]
enum Replayed {
    Check(Box<CheckArgs>),
    Validate(Box<ValidateArgs>),
}

/// Runs a saved finding's command again, if it is one of those.
pub fn replay(words: &[String]) -> Option<Case> {
    let (replayed, typed) = (Replayed::try_parse_from(words).ok()?, Typed::default());
    let (common, before, after): (_, &Path, _) = match &replayed {
        Replayed::Check(args) if args.uniformity.is_some() => return None,
        Replayed::Check(args) => (&args.common, args.paths.first()?, None),
        Replayed::Validate(args) if args.sweep.runs_compiler() => return None,
        Replayed::Validate(args) => (&args.common, args.paths.first()?, Some(input::read(args.paths.get(1)?).ok()?)),
    };
    let job = Job { keeps_code: true, progress: ProgressBar::hidden(), ..Job::new(common, &typed).ok()? };
    job.run(input::read(before).ok()?, after, None).ok()?.0.into_iter().next()
}
