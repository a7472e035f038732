//! `run`: the driver against the reference.
//!
//! A `.simt` kernel is run by the reference as it stands and by the driver as SPIR-V, so a fault of warpcheck's writer
//! shows too. A module is run by both, which tests warpcheck's reader.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde::Deserialize;

use crate::Result;
use crate::device::Device;
use crate::dispatch::{self, Start};
use crate::module::Module;

#[derive(clap::Args)]
pub struct Options {
    /// `.simt` kernels, `.spv` modules, or folders of them
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Give the driver this module in place of the file's own, such as what a tool made of that
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// The command that runs the reference
    #[arg(long, value_name = "PROGRAM", default_value = "warpcheck")]
    warpcheck: PathBuf,
    /// Name each file before it runs, to find one on which the driver crashes
    #[arg(long)]
    verbose: bool,
    /// More options for `warpcheck run`, such as --arg and --buffer
    #[arg(last = true, value_name = "OPTIONS")]
    for_reference: Vec<String>,
}

/// What `warpcheck run --json` prints.
#[derive(Deserialize)]
struct Reference {
    verdict: String,
    message: String,
    /// A word is `None` where it is undefined.
    memory: HashMap<String, Vec<Option<u32>>>,
    dispatch: Option<Start>,
}

enum Outcome {
    Agrees,
    Differs(String),
    /// A difference would show nothing.
    Skipped(String),
}

fn is_kernel(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "simt")
}

fn files_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let Ok(entries) = path.read_dir() else {
            files.push(path.clone());
            continue;
        };
        let mut inside: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        inside.retain(|file| is_kernel(file) || file.extension().is_some_and(|extension| extension == "spv"));
        if inside.is_empty() {
            return Err(format!("{}: the folder has no .simt or .spv file", path.display()).into());
        }
        inside.sort();
        files.extend(inside);
    }
    Ok(files)
}

/// What `command` prints. A verdict other than `ok` is no error.
fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|why| format!("cannot run `{program}`: {why}; see --warpcheck"))?;
    if output.stdout.is_empty() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!("`{program}` says: {}", complaint.trim().trim_start_matches("error: ")).into());
    }
    Ok(output.stdout)
}

impl Options {
    fn reference(&self, device: &Device, file: &Path) -> Result<Reference> {
        let mut command = Command::new(&self.warpcheck);
        command.arg("run").arg(file).args(["--json", "--no-trace", "--races"]).args(&self.for_reference);
        if !is_kernel(file) {
            command.args(["--lanes", &device.subgroup.to_string()]);
            // Without this the number of groups is a guess, of which one runs.
            if !self.for_reference.iter().any(|option| option.starts_with("--groups")) {
                command.args(["--groups", "1"]);
            }
        }
        Ok(serde_json::from_slice(&output_of(&mut command)?)?)
    }

    fn module(&self, file: &Path) -> Result<Module> {
        match &self.module {
            Some(path) => Module::read(path),
            None if is_kernel(file) => {
                Module::parse(&output_of(Command::new(&self.warpcheck).arg("lower").arg(file).args(["--to", "spirv"]))?)
            }
            None => Module::parse(&std::fs::read(file)?),
        }
    }

    fn compare(&self, device: &Device, file: &Path) -> Result<Outcome> {
        let reference = self.reference(device, file)?;
        if reference.verdict != "ok" {
            return Ok(Outcome::Skipped(format!("the reference says {}: {}", reference.verdict, reference.message)));
        }
        let Some(start) = &reference.dispatch else {
            return Ok(Outcome::Skipped("no dispatch starts as the reference's run does".into()));
        };
        let is_one_subgroup = start.threads.iter().product::<u32>() <= start.lanes.min(device.subgroup);
        if start.lanes != device.subgroup && !is_one_subgroup {
            return Ok(Outcome::Skipped(format!("it has {} lanes, and a subgroup {}", start.lanes, device.subgroup)));
        }
        let module = self.module(file)?;
        if module.workgroup != start.threads {
            return Err(format!("the module's workgroup is {:?}, not {:?}", module.workgroup, start.threads).into());
        }
        for (bound, theirs) in start.buffers.iter().zip(dispatch::run(device, &module, start)?) {
            // A constant buffer is no part of the result.
            let Some(ours) = reference.memory.get(&bound.name) else { continue };
            for (index, (&ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                if let Some(ours) = ours
                    && ours != theirs
                {
                    let word = format!("{}[{index}]", bound.name);
                    return Ok(Outcome::Differs(format!(
                        "{word} is {theirs} on the driver, and {ours} on the reference"
                    )));
                }
            }
        }
        Ok(Outcome::Agrees)
    }
}

/// The statuses are warpcheck's: 1 for a difference, else 2 for an error, else 3 if a file was skipped.
pub fn run_all(device: &Device, options: &Options) -> Result<ExitCode> {
    let mut out = std::io::stdout();
    let (mut agree, mut differ, mut skipped, mut errors) = (0, 0, 0, 0);
    for file in files_in(&options.files)? {
        let name = file.display();
        if options.verbose {
            eprintln!("{name}");
        }
        match options.compare(device, &file) {
            Ok(Outcome::Agrees) => agree += 1,
            Ok(Outcome::Differs(how)) => {
                differ += 1;
                writeln!(out, "differs: {name}: {how}")?;
            }
            Ok(Outcome::Skipped(why)) => {
                skipped += 1;
                writeln!(out, "skipped: {name}: {why}")?;
            }
            Err(why) => {
                errors += 1;
                eprintln!("error: {name}: {why}");
            }
        }
    }
    let Device { name, driver, subgroup, .. } = device;
    writeln!(out, "{agree} agree, {differ} differ, {skipped} skipped, {errors} failed to run")?;
    writeln!(out, "on {name}, {driver}, with subgroups of {subgroup}")?;
    Ok(ExitCode::from(match (differ, errors, skipped) {
        (1.., _, _) => 1,
        (_, 1.., _) => 2,
        (_, _, 1..) => 3,
        _ => 0,
    }))
}
