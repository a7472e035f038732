//! A compiler, as one command or as several that feed each other.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::breakdown::Breakdown;
use super::process::{Finished, Template};
use super::{llvm, spirv};
use crate::error::Error;
use crate::format::is_spirv;

#[derive(Clone)]
pub struct Tool {
    /// There is at least one.
    stages: Vec<Template>,
    /// For each stage.
    pub timeout: Duration,
    /// Set once `opt` has aborted because a second run of `instcombine` would find more to do. That check is for
    /// LLVM's own tests, and no pipeline has it.
    skips_fixpoint_check: Arc<AtomicBool>,
}

fn without_fixpoint_check(word: &str) -> String {
    if !word.contains("passes") || word.contains("instcombine<") {
        return word.into();
    }
    word.replace("instcombine", "instcombine<no-verify-fixpoint>")
        .replace("aggressive-instcombine<no-verify-fixpoint>", "aggressive-instcombine")
}

impl Tool {
    pub fn new(command: Template, timeout: Duration) -> Tool {
        Tool { stages: vec![command], timeout, skips_fixpoint_check: Arc::default() }
    }

    /// The same, with its output going on through `command`.
    pub fn feeding(mut self, command: Template) -> Tool {
        self.stages.push(command);
        self
    }

    /// The other compiler of `--baseline`: a command of its own, or this one with its programs taken from a folder.
    pub fn baseline(&self, command_or_folder: &str) -> Result<Tool, Error> {
        if !Path::new(command_or_folder).is_dir() {
            return Ok(Tool::new(Template::parse(command_or_folder, "--baseline")?, self.timeout));
        }
        let mut other = Tool { skips_fixpoint_check: Arc::default(), ..self.clone() };
        for stage in &mut other.stages {
            stage.words[0] = llvm::program_in(Path::new(command_or_folder), stage.program())?;
        }
        Ok(other)
    }

    /// The commands as they are run.
    pub fn stages(&self) -> Vec<Template> {
        let mut stages = self.stages.clone();
        if self.skips_fixpoint_check.load(Ordering::Relaxed) {
            for word in stages.iter_mut().flat_map(|stage| &mut stage.words) {
                *word = without_fixpoint_check(word);
            }
        }
        stages
    }

    /// The command that reads the source.
    pub fn command(&self) -> Template {
        self.stages().swap_remove(0)
    }

    /// The command, unless there are several.
    pub fn only_command(&self) -> Option<Template> {
        (self.stages.len() == 1).then(|| self.command())
    }

    /// The same, with more options for its first command.
    pub fn with_options(&self, options: &[&str]) -> Tool {
        let mut tool = self.clone();
        tool.stages[0].words.splice(1..1, options.iter().map(|&option| option.into()));
        tool
    }

    /// As the user gave it, for a report.
    pub fn spelt(&self) -> String {
        self.stages.iter().map(|stage| stage.spelt("{in}", "{out}")).collect::<Vec<_>>().join(" | ")
    }

    /// How the last stage ended, or the first that failed.
    pub(super) fn run(&self, source: &[u8], extension: &str, has_to_end: bool) -> Result<Finished, Error> {
        let stages = self.stages();
        let mut finished = Finished { output: Ok(source.into()), log: String::new() };
        for stage in &stages {
            if let Ok(input) = &finished.output {
                finished = stage.run(input, extension, self.timeout, has_to_end)?;
            }
        }
        if finished.output.is_err() && finished.log.contains("instcombine<no-verify-fixpoint>") {
            self.skips_fixpoint_check.store(true, Ordering::Relaxed);
            if self.stages() != stages {
                return self.run(source, extension, has_to_end);
            }
        }
        Ok(finished)
    }

    /// What it makes of `source`, which goes in a file that ends in `extension`. Unless it `has_to_end`, an interrupt
    /// kills it.
    pub fn output(
        &self,
        source: impl AsRef<[u8]>,
        extension: &str,
        has_to_end: bool,
    ) -> Result<Result<String, Breakdown>, Error> {
        Ok(self.output_and_log(source, extension, has_to_end)?.map(|(output, _)| output))
    }

    /// The same, with its standard error.
    pub fn output_and_log(
        &self,
        source: impl AsRef<[u8]>,
        extension: &str,
        has_to_end: bool,
    ) -> Result<Result<(String, String), Breakdown>, Error> {
        let Finished { output, log } = self.run(source.as_ref(), extension, has_to_end)?;
        let output = match output {
            Ok(bytes) if llvm::is_bitcode(&bytes) => {
                llvm::disassemble(self, &bytes).map_err(|why| Breakdown::invalid(&why))
            }
            Ok(bytes) if is_spirv(&bytes) => spirv::listing(&bytes, self.timeout, has_to_end)?,
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Err(failure) => Err(Breakdown::new(&failure, &log)),
        };
        Ok(output.map(|output| (output, log)))
    }
}
