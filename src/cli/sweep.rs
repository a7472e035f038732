//! `validate --pass` and `validate --lit`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::flags::Typed;
use super::input;
use super::interrupt::stop_on_interrupt;
use super::output::{OutputArgs, tell};
use crate::check::{Settings, Solving};
use crate::error::Error;
use crate::library::files::Request;
use crate::outside::{Template, Tool, files_in};
use crate::report::{Results, plain};
use crate::smt::duration;
use crate::sweep::{Commands, Sweep};

const SAMPLES: u32 = 4;
pub const COMPILE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(next_help_heading = "Running a compiler")]
pub struct SweepArgs {
    /// Compile each file with this command, such as 'opt -S -passes=simplifycfg {in} -o {out}'; no shell runs it
    #[arg(long, value_name = "COMMAND", conflicts_with = "lit")]
    pass: Option<String>,
    /// Compile each file with the opt and llc commands of its RUN lines
    #[arg(long)]
    lit: bool,
    /// The folder that has the opt and llc for --lit [default: the PATH]
    #[arg(long, value_name = "DIR", requires = "lit")]
    bin: Option<PathBuf>,
    /// Fail only on what is new against this other command, or against the same programs in this folder
    #[arg(long, value_name = "CMD_OR_DIR")]
    baseline: Option<String>,
    /// Validate after each pass of opt, bisect the passes of llc, and name the first wrong one
    #[arg(long)]
    each_pass: bool,
    /// Let `unknown` give exit status 3; with --baseline, only a new one
    #[arg(long)]
    fail_on_unknown: bool,
    /// How long one run of a compiler may take [default: 60s]
    #[arg(long, value_name = "T", value_parser = duration)]
    compile_timeout: Option<Duration>,
    /// Files to work on at once [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
}

/// The files of one language among `files`: the one that `commands` are for, or else the first that is there.
fn of_one_language(files: &[PathBuf], commands: &Commands) -> Vec<PathBuf> {
    let languages: &[&[&str]] = match commands {
        Commands::Lit(_) => &[&["ll"]],
        Commands::Pass(tool) if tool.command().program().contains("ptx") => &[&["ptx"], &["ll", "bc"]],
        Commands::Pass(_) => &[&["ll", "bc"], &["ptx"], &["spv"], &["spvasm"], &["simt"]],
    };
    let in_language = |extensions: &&[&str]| -> Vec<PathBuf> {
        files.iter().filter(|file| input::has_extension(file, extensions)).cloned().collect()
    };
    languages.iter().map(in_language).find(|found| !found.is_empty()).unwrap_or_default()
}

/// Each of `paths` that is a file, and what the compiler reads in each that is a folder.
fn inputs(paths: &[PathBuf], commands: &Commands) -> Result<Vec<PathBuf>, Error> {
    let mut all = Vec::new();
    for path in paths {
        if !path.is_dir() {
            all.push(path.clone());
            continue;
        }
        let files =
            files_in(path, |file| input::has_extension(file, &["ll", "bc", "mir", "ptx", "spv", "spvasm", "simt"]))?;
        let chosen = of_one_language(&files, commands);
        match files.len() - chosen.len() {
            _ if chosen.is_empty() => return Err(Error::at(path, "the folder holds nothing for this compiler")),
            0 => {}
            others => tell(&format!("note: {}: files in another language, left out: {others}", path.display())),
        }
        all.extend(chosen);
    }
    Ok(all)
}

impl SweepArgs {
    /// The options that need a compiler to run.
    pub const NAMES: [&str; 5] = ["baseline", "each-pass", "fail-on-unknown", "compile-timeout", "jobs"];

    pub fn runs_compiler(&self) -> bool {
        self.lit || self.pass.is_some()
    }

    /// Thousands of functions get fewer inputs each, and no solver, unless the user says otherwise.
    pub fn settings(&self, usual: Settings, typed: &Typed) -> Settings {
        let asks_solver = usual.solving.all_inputs || typed.has("solve");
        let samples = if typed.has("samples") { usual.samples } else { SAMPLES };
        Settings { samples, solving: if asks_solver { usual.solving.clone() } else { Solving::default() }, ..usual }
    }

    pub fn run(
        &self,
        paths: &[PathBuf],
        request: Request,
        output: &OutputArgs,
        typed: &Typed,
    ) -> Result<Results, Error> {
        if !request.settings.solving.all_inputs && request.settings.solving.solve == 0 {
            typed.refuse(
                &super::solver::SolverArgs::LIMITS,
                "over a compiler's output without --solve or --all-inputs",
            )?;
        }
        if self.lit && self.baseline.as_ref().is_some_and(|baseline| !Path::new(baseline).is_dir()) {
            return Err(Error("with --lit, --baseline needs the folder that has the other opt and llc".into()));
        }
        let timeout = self.compile_timeout.unwrap_or(COMPILE_TIMEOUT);
        let commands = match &self.pass {
            Some(command) => Commands::Pass(Tool::new(Template::parse(command, "--pass")?, timeout)),
            None => Commands::Lit(self.bin.clone()),
        };
        let files = inputs(paths, &commands)?;
        output.spare(files.iter().map(PathBuf::as_path))?;
        let jobs = self.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), usize::from);
        _ = rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global();
        stop_on_interrupt();

        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} files, {eta} left: {wide_msg}");
        let bar =
            ProgressBar::new(files.len() as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let finished = |path: &Path| {
            bar.set_message(plain(&path.to_string_lossy()));
            bar.inc(1);
        };
        let (baseline, mut flags) = (self.baseline.as_deref(), typed.to_replay(|_| true));
        flags.extend(request.machines.iter().map(|machine| format!("--machine={machine}")));
        let sweep = Sweep { commands, baseline, names_passes: self.each_pass, timeout, request, flags };
        let mut results = sweep.run(&files, jobs, &finished)?;
        bar.finish_and_clear();
        if let Some(gate) = &mut results.gate {
            gate.fails_on_unknown = self.fail_on_unknown;
        }
        Ok(results)
    }
}
