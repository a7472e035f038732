//! The run before a merge: the user's files through the user's compiler, against a baseline if there is one.
//!
//! Each file is a job, and each of its commands a compilation. Whatever goes wrong in one costs no other.

mod compare;
pub mod known;
pub mod mutants;
mod passes;
pub mod reduce;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::error::Error;
use crate::format::text_of;
use crate::library::files::Request;
use crate::outside::{Template, Tool, is_interrupted, lit, llvm};
use crate::report::{Alike, Case, File, Gate, Results, Skipped};
use compare::{Output, output_of, output_of_file};

/// Where a file's commands come from.
pub enum Commands {
    Pass(Tool),
    /// Its RUN lines, with the programs in this folder, or else on the `PATH`.
    Lit(Option<PathBuf>),
}

pub struct Sweep<'a> {
    pub commands: Commands,
    /// A command, or a folder of programs.
    pub baseline: Option<&'a str>,
    pub names_passes: bool,
    /// For one run of a compiler.
    pub timeout: Duration,
    pub request: Request<'a>,
    /// The user's options that bear on a verdict, for the command that replays one.
    pub flags: Vec<String>,
}

/// What came of one file.
#[derive(Default)]
struct Found {
    cases: Vec<Case>,
    alike: Vec<Alike>,
    skipped: Vec<Skipped>,
    compilations: usize,
}

/// Bitcode is read through the `llvm-dis` beside `tool`.
pub fn read_input(path: &Path, tool: &Tool) -> Result<File, Error> {
    let bytes = std::fs::read(path).map_err(|cause| Error::at(path, cause))?;
    let text = if llvm::is_bitcode(&bytes) { llvm::disassemble(tool, &bytes) } else { text_of(&bytes) };
    Ok(File { path: path.to_string_lossy().into_owned(), text: text.map_err(|why| Error::at(path, why))? })
}

impl Sweep<'_> {
    /// Refuses a compiler that is not there, before every file says so.
    fn verify(&self) -> Result<(), Error> {
        let tool = match &self.commands {
            Commands::Pass(tool) => tool.clone(),
            Commands::Lit(folder) => {
                for folder in folder.as_deref().into_iter().chain(self.baseline.map(Path::new)) {
                    llvm::program_in(folder, "opt")
                        .or_else(|missing| llvm::program_in(folder, "llc").or(Err(missing)))?;
                }
                return Ok(());
            }
        };
        if self.names_passes && llvm::kind_of(&tool).is_none() {
            return Err(Error("--each-pass needs a command that starts with opt or llc".into()));
        }
        let baseline = self.baseline.map(|baseline| tool.baseline(baseline)).transpose()?;
        for Template { words, .. } in baseline.iter().chain([&tool]).map(Tool::command) {
            which::which(&words[0]).map_err(|cause| Error(format!("cannot run `{}`: {cause}", words[0])))?;
        }
        Ok(())
    }

    fn file(&self, path: &Path) -> Result<Found, Error> {
        let mut found = Found::default();
        let folder = match &self.commands {
            Commands::Lit(folder) => folder.as_deref(),
            Commands::Pass(tool) => {
                let file = read_input(path, tool)?;
                self.compile(&file, None, tool, output_of_file(tool, &file)?, &mut found)?;
                return Ok(found);
            }
        };
        let bytes = std::fs::read(path).map_err(|cause| Error::at(path, cause))?;
        let file =
            File { path: path.to_string_lossy().into_owned(), text: String::from_utf8_lossy(&bytes).into_owned() };
        let lines = lit::run_lines(&file.text);
        let skip = |line, reason| Skipped { path: file.path.clone(), line, reason, detail: None };
        if lines.is_empty() {
            found.skipped.push(skip(None, "the file has no RUN line"));
        }
        for (position, lit::RunLine { line, pipeline, as_written }) in lines.iter().enumerate() {
            match pipeline {
                Err(reason) => found.skipped.push(skip(Some(*line), reason)),
                Ok(_) if lines[..position].iter().any(|earlier| earlier.pipeline == *pipeline) => {
                    found.skipped.push(skip(Some(*line), "an earlier line has the same command"));
                }
                Ok(pipeline) => {
                    let tool = pipeline.tool(folder, self.timeout)?;
                    let mut output = output_of(&tool, &file.text)?;
                    if let (Output::Broke(breakdown), Some(as_written)) = (&output, as_written)
                        && !matches!(output_of(&as_written.tool(folder, self.timeout)?, &file.text)?, Output::Broke(_))
                    {
                        output =
                            Output::Useless("it compiles only for a triple with no system", breakdown.message.clone());
                    }
                    self.compile(&file, Some(*line), &tool, output, &mut found)?;
                }
            }
        }
        Ok(found)
    }

    /// `finished` hears of each file. The results are in the order of `paths`, however many `jobs` there are.
    pub fn run(&self, paths: &[PathBuf], jobs: usize, finished: &(dyn Fn(&Path) + Sync)) -> Result<Results, Error> {
        self.verify()?;
        // Not rayon's threads: one that waits for a file's functions would start on another file, and keep both.
        let (next, all) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            loop {
                let position = next.fetch_add(1, Ordering::Relaxed);
                let Some(path) = paths.get(position) else { return };
                let found = self.file(path);
                if is_interrupted() {
                    return;
                }
                all.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push((position, found));
                finished(path);
            }
        };
        std::thread::scope(|scope| (0..jobs.min(paths.len())).for_each(|_| _ = scope.spawn(work)));

        let mut all = all.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
        all.sort_by_key(|&(position, _)| position);
        let (has_baseline, was_interrupted) = (self.baseline.is_some(), is_interrupted());
        let mut gate = Gate { has_baseline, was_interrupted, files: all.len(), ..Gate::default() };
        let mut results = Results::default();
        for (_, found) in all {
            match found {
                Ok(Found { cases, alike, skipped, compilations }) => {
                    results.cases.extend(cases);
                    gate.alike.extend(alike);
                    gate.skipped.extend(skipped);
                    gate.compilations += compilations;
                }
                Err(Error(message)) => results.errors.push(message),
            }
        }
        // A command that is turned down for every file is a mistake of the user's.
        if let (0, Some(Skipped { path, reason, detail: Some(detail), .. })) =
            (gate.compilations, gate.skipped.iter().find(|skipped| skipped.detail.is_some()))
        {
            results.errors.push(format!("{path}: {reason}: {detail}"));
        }
        Ok(Results { gate: Some(gate), ..results })
    }
}
