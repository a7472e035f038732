//! `shrink`: the smallest kernel that fails in the same way.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::flags::Typed;
use super::tuning::Tuning;
use super::{input, output, uniformity};
use crate::campaign::write_atomically;
use crate::check::{self, Outcome, Settings, Target};
use crate::error::Error;
use crate::kernel::{Asked, Kernel, Source};
use crate::report::{json, worst};
use crate::shrink::{is_reproducer, reproducer};
use crate::smt::duration;

#[derive(Args)]
pub struct ShrinkArgs {
    /// A kernel that fails on some machine; with --pass, LLVM IR or PTX that the command gets wrong
    pub file: PathBuf,
    /// Which kernel or function of the file
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Write the small kernel here, and not to standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Print one JSON object, with the small kernel under `text`
    #[arg(long)]
    pub json: bool,
    /// Reduce the file itself through this compiler, such as 'llc -mcpu=gfx900 {in} -o {out}'; no shell runs it
    #[arg(long, value_name = "COMMAND")]
    pub pass: Option<String>,
    /// Reduce LLVM IR about which this `opt` makes a false claim of uniformity
    #[arg(long, value_name = "OPT", conflicts_with_all = ["pass", "machines"])]
    pub uniformity: Option<String>,
    /// With --pass, stop after about this long with the smallest file so far [default: 100s]
    #[arg(long, value_name = "T", value_parser = duration, requires = "pass")]
    pub time: Option<Duration>,
    /// How long one run of the compiler may take [default: 60s]
    #[arg(long, value_name = "T", value_parser = duration, requires = "pass")]
    pub compile_timeout: Option<Duration>,
    /// The test that llvm-reduce runs: only say whether the file still meets the goal that is saved here
    #[arg(long, hide = true, requires = "pass")]
    pub meets: Option<PathBuf>,
    #[command(flatten)]
    pub tuning: Tuning,
}

/// Says why the file at `path` stays as it is, and gives `status`, which is that of its check.
pub fn nothing_to_shrink(args: &ShrinkArgs, path: &str, why: &str, status: u8) -> Result<u8, Error> {
    output::tell(&format!("{path}: {why}, so there is nothing to shrink"));
    if args.json {
        output::print(&json::document(json!({ "verdict": if status == 0 { "ok" } else { "unknown" } })))?;
    }
    Ok(status)
}

pub fn shrink(args: &ShrinkArgs, typed: &Typed) -> Result<u8, Error> {
    if let Some(analysis) = uniformity::analysis(args.uniformity.as_deref(), typed)? {
        return uniformity::shrink(&analysis, args);
    }
    if let Some(path) = &args.out {
        output::spare(path, [&*args.file], is_reproducer)?;
    }
    let file = input::read(&args.file)?;
    let tuning = args.tuning.for_file(&file)?;
    let targets = Target::list(&tuning.machines)?;
    let names: Vec<&str> = targets.iter().map(|target| target.name()).collect();
    typed.refuse_for(&names, &names, args.tuning.inject)?;
    let source = input::plain_source(&file, tuning.launch(), args.kernel.as_deref())?;
    let mut source = source.map_err(|why| Error(format!("{}: {why}", file.path)))?;
    source.kernel.interface.expects.clear();
    // The launch is now a part of the code.
    let launch = Asked { lanes: Some(source.kernel.interface.lanes), ..Asked::default() };
    let settings = tuning.settings();
    // Candidates declare their input, and have to be checked as their source is.
    let settings = Settings { launch, races: settings.races.or(Some(!source.is_declared)), ..settings };
    input::verify_pins(&file, &settings, &source.kernel.interface)?;
    let check = |kernel: &Kernel, settings: &Settings, target| {
        check::check(&Source::from(kernel.clone()), &[target], settings).remove(0).outcome
    };
    let checked = check::check(&source, &targets, &settings).into_iter().map(|checked| checked.outcome);
    let (mut kernel, outcomes): (_, Vec<_>) = (source.kernel, targets.iter().copied().zip(checked).collect());
    let Some((target, first)) = outcomes.iter().find(|(_, outcome)| outcome.is_failure()) else {
        let status = worst(outcomes.iter().map(|(_, outcome)| outcome.status()));
        return nothing_to_shrink(args, &file.path, "no machine shows a failure", status);
    };
    // The failing input becomes the kernel's own, so that it shrinks too.
    kernel.interface = first.input().unwrap_or(&kernel.interface).clone();
    let is_same =
        |outcome: &Outcome| (outcome.verdict, outcome.kernel_to_blame) == (first.verdict, first.kernel_to_blame);
    // Many candidates never end, so they get the lowest bound under which the failure still shows.
    let bounds =
        std::iter::successors(Some(1000), |bound| Some(bound * 10)).take_while(|&bound| bound < settings.max_steps);
    let with_bound = |max_steps| Settings { max_steps, samples: 0, pins: Vec::new(), ..settings.clone() };
    let quick = bounds
        .map(with_bound)
        .find(|quick| is_same(&check(&kernel, quick, *target)))
        .unwrap_or_else(|| with_bound(settings.max_steps));
    let small = crate::shrink::shrink(kernel, |candidate| is_same(&check(candidate, &quick, *target)));
    let outcome = check(&small, &quick, *target);
    let text = reproducer(&small, &quick, outcome.verdict, target.name(), &outcome.message);
    if let Some(path) = &args.out {
        write_atomically(path, &text)?;
    }
    let (blocks, lanes) = (small.blocks.len(), small.interface.lanes);
    if args.json {
        output::print(&json::document(
            json!({ "verdict": outcome.verdict, "machine": target.name(), "blocks": blocks, "lanes": lanes, "text": text }),
        ))?;
    } else {
        output::tell(&format!("{} on {}, shrunk to {blocks} blocks and {lanes} lanes", outcome.verdict, target.name()));
        output::print(if args.out.is_some() { "" } else { &text })?;
    }
    Ok(1)
}
