//! `shrink`: the smallest kernel that fails in the same way.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::args::Tuning;
use super::{input, output};
use crate::campaign::{Error, write_atomically};
use crate::check::{self, Checker, Settings, Target};
use crate::format::load::Request;
use crate::kernel::Kernel;
use crate::report::{json, worst};

#[derive(Args)]
pub struct ShrinkArgs {
    /// A kernel that fails on some machine
    file: PathBuf,
    /// Which kernel or function of the file
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Write the small kernel here, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print one JSON object, with the small kernel under `text`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn shrink(args: &ShrinkArgs) -> Result<u8, Error> {
    let file = input::read(&args.file)?;
    let tuning = args.tuning.for_file(&file)?;
    let (format, units) = input::load(&file, Request { lanes: tuning.lanes, ..Request::default() })?;
    let content = input::choose(&file, units, args.kernel.as_deref())?
        .content
        .map_err(|why| Error(format!("{}: {why}", file.path)))?;
    let mut kernel = input::kernel(&file, content)?;
    kernel.interface.expects.clear();
    let settings = Settings { input_is_declared: format.is_ours(), ..tuning.settings() };
    let check = |kernel: &Kernel, settings: &Settings, target| {
        Checker::new(kernel, settings).check_target(target, &mut Vec::new()).1
    };
    let outcomes: Vec<_> =
        Target::list(&tuning.machines)?.into_iter().map(|target| (target, check(&kernel, &settings, target))).collect();
    let Some((target, first)) = outcomes.iter().find(|(_, outcome)| outcome.is_failure()) else {
        output::tell(&format!("{}: no machine shows a failure, so there is nothing to shrink", file.path));
        let status = worst(outcomes.iter().map(|(_, outcome)| outcome.status()));
        let verdict = if status == 0 { "ok" } else { "unknown" };
        return output::print(&if args.json { json::document(json!({ "verdict": verdict })) } else { String::new() })
            .map(|()| status);
    };
    // The failing input becomes the kernel's own, so that it shrinks too.
    kernel.interface = first.witness.as_ref().map_or(kernel.interface.clone(), |witness| witness.input.clone());
    let is_same =
        |outcome: &check::Outcome| (outcome.verdict, outcome.kernel_to_blame) == (first.verdict, first.kernel_to_blame);
    // Many candidates never end, so they get the lowest bound under which the failure still shows.
    let bounds =
        std::iter::successors(Some(1000), |bound| Some(bound * 10)).take_while(|&bound| bound < settings.max_steps);
    let with_bound = |max_steps| Settings { max_steps, samples: 0, input_is_declared: true, ..settings.clone() };
    let quick = bounds
        .map(with_bound)
        .find(|quick| is_same(&check(&kernel, quick, *target)))
        .unwrap_or_else(|| with_bound(settings.max_steps));
    let small = check::shrink(kernel, |candidate| is_same(&check(candidate, &quick, *target)));
    let outcome = check(&small, &quick, *target);
    let text = check::reproducer(&small, &quick, outcome.verdict, target.name(), &outcome.message);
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
