//! `validate` where both files are LLVM IR.

use rayon::prelude::*;

use super::args::Tuning;
use super::input::located;
use crate::campaign::Error;
use crate::check::ir::{Comparison, source_kernel};
use crate::check::{Outcome, Settings, Side, Subject, Target};
use crate::format::llvm::{Function, Module, Refusal, Role};
use crate::kernel::{Kernel, Name, Verdict};
use crate::report::File;

/// A function's source, and each of its results with what was run.
pub type Compared = (Option<Kernel>, Vec<(Option<Subject>, Outcome)>);

/// Both sides of a function, or the `unknown` that it gets.
type Sides = Result<[Function; 2], Box<Outcome>>;

fn unknown(name: &str, why: String) -> Box<Outcome> {
    Box::new(Outcome::new(&Name::from(name), "reference", Verdict::Unknown, why))
}

fn read_sides(files: [&File; 2], modules: [&Module; 2], names: [&str; 2]) -> Result<Sides, Error> {
    let read = |side: usize, role: Role| match modules[side].function(names[side], role) {
        Ok(function) => Ok(Ok(function)),
        Err(Refusal::Malformed(error)) => Err(located(files[side], &error)),
        Err(Refusal::Unsupported { line, message }) => {
            let mut outcome = unknown(names[0], format!("{}: {message}", files[side].path));
            outcome.point_at([Side::Before, Side::After][side], line, "here");
            Ok(Err(outcome))
        }
    };
    Ok(match read(0, Role::Source)? {
        Ok(source) => read(1, Role::Target(&source.launch))?.map(|target| [source.clone(), target]),
        Err(outcome) => Err(outcome),
    })
}

/// Compares each function of the first file, or the one that is `wanted`, with its namesake in the second.
pub fn compare(
    files: [&File; 2],
    wanted: Option<&str>,
    tuning: &Tuning,
    settings: &Settings,
) -> Result<Vec<Compared>, Error> {
    let [before, after] = files.map(|file| Module::parse(&file.text).map_err(|error| located(file, &error)));
    let (mut before, after) = (before?, after?);
    before.inherit_layout(&after);
    let only = |module: &Module| {
        Some(module.definitions().collect::<Vec<_>>().pop()?.to_string()).filter(|_| module.definitions().count() == 1)
    };
    let renamed = only(&before).and(only(&after));
    let mut pairs = Vec::new();
    for name in before.definitions() {
        let output = renamed.as_deref().unwrap_or(name);
        let is_covered = before.is_helper(name) || (before.is_discardable(name) && !after.defines(output));
        if wanted.map_or(!is_covered, |wanted| wanted == name) {
            pairs.push(read_sides(files, [&before, &after], [name, output])?);
        }
    }
    let interfaces = || pairs.iter().flatten().map(|[_, target]| &target.kernel.interface);
    super::check::known_pins(settings, interfaces())?;
    let named = if tuning.machines.is_empty() { Vec::new() } else { Target::list(&tuning.machines)? };
    let machines: Vec<_> = named.into_iter().filter_map(Target::machine).collect();
    let compared = pairs.into_par_iter().map(|sides| {
        let [source, target] = match sides {
            Ok(sides) => sides,
            Err(outcome) => return (None, vec![(None, *outcome)]),
        };
        if let Some(why) = source.launch.refuses(tuning.lanes) {
            return (None, vec![(None, *unknown(&source.kernel.interface.name, why))]);
        }
        let kernel = source_kernel(&source, &target);
        let (outcome, on_machines) =
            Comparison { source: &source, target: &target, settings, lanes: tuning.lanes }.run(&kernel, &machines);
        (Some(kernel), [(Some(Subject::Kernel(target.kernel)), outcome)].into_iter().chain(on_machines).collect())
    });
    Ok(compared.collect())
}
