//! `check --uniformity` and `shrink --uniformity`.

use rayon::prelude::*;

use super::flags::{SEARCHES, Typed};
use super::reduce::{deliver_test, is_our_test};
use super::shrink::{ShrinkArgs, nothing_to_shrink};
use super::solver::SolverArgs;
use super::sweep::COMPILE_TIMEOUT;
use super::{input, output};
use crate::check::{Outcome, Settings, Side};
use crate::error::Error;
use crate::format::llvm::Module;
use crate::format::{Format, Refusal, SourceLines, Use};
use crate::kernel::Verdict;
use crate::library::files::{self, Request, Row, add_source_lines, verify_pins};
use crate::report::worst;
use crate::shrink::text;
use crate::uniformity::{Analysis, FalseClaim};

/// The `opt` of the option, if that was given.
pub fn analysis(command: Option<&str>, typed: &Typed) -> Result<Option<Analysis>, Error> {
    let Some(command) = command else { return Ok(None) };
    let of_machines = ["bx", "reconverge", "inject", "races", "no-races", "strict", "all-inputs", "solve"];
    typed.refuse(&[&of_machines[..], &SEARCHES, &SolverArgs::LIMITS].concat(), "with --uniformity")?;
    Analysis::new(command, "--uniformity", COMPILE_TIMEOUT).map(Some)
}

/// The verdict on each function, and the text that their lines are in.
struct Verdicts {
    functions: Vec<(Outcome, Option<FalseClaim>)>,
    text: String,
}

fn verdicts(
    analysis: &Analysis,
    text: &str,
    wanted: Option<&str>,
    settings: &Settings,
) -> Result<Verdicts, files::Error> {
    if Format::of(text) != Some(Format::Llvm) {
        return Err(files::Error::Unusable("--uniformity takes LLVM IR".into()));
    }
    let printed = analysis.run(text, false).map_err(|Error(why)| files::Error::Unusable(why))?;
    let printed = printed.map_err(|breakdown| files::Error::Unusable(breakdown.message))?;
    // An option can change the target or the size of the wave, which only the printed module then says.
    let text = if analysis.words().len() == 1 && printed.has_the_names_of(text) { text } else { &printed.text };
    let module = Module::parse(text).map_err(files::Error::Source)?.with_probes();
    let names = match wanted {
        Some(wanted) => module.definitions().filter(|name| *name == wanted).collect(),
        None => module.launchable(module.entries(), &settings.launch),
    };
    verify_pins(settings, names.iter().filter_map(|name| Some(module.source(name, Use::Run).ok()?.kernel.interface)))?;
    let verdict =
        |name: &&str| match module.source(name, Use::Run).and_then(|source| printed.claimed(&module, name, source)) {
            Ok(claimed) => Ok(claimed.check(settings)),
            Err(Refusal::Malformed(error)) => Err(files::Error::Source(error)),
            Err(Refusal::Unsupported { line, message }) => {
                let mut outcome = Outcome::new(&(*name).into(), "reference", Verdict::Unknown, message);
                outcome.point_at(Side::Before, line, "here");
                Ok((outcome, None))
            }
        };
    let functions = names.par_iter().with_max_len(1).map(verdict).collect::<Vec<_>>();
    Ok(Verdicts { functions: functions.into_iter().collect::<Result<_, _>>()?, text: text.into() })
}

pub fn check_text(analysis: &Analysis, text: &str, request: &Request) -> Result<Vec<Row>, files::Error> {
    if request.machines.iter().any(|machine| machine != "reference") {
        return Err(files::Error::Unusable("--uniformity runs on `reference`, and on no machine".into()));
    }
    let verdicts = verdicts(analysis, text, request.kernel, request.settings)?;
    let (lines, mut rows) = (SourceLines::new(&verdicts.text), Vec::new());
    for (mut outcome, false_claim) in verdicts.functions {
        if let (Some(claim), Some(input)) = (&false_claim, outcome.input()) {
            let exploit = analysis.exploit(&verdicts.text, &outcome.kernel, claim, input);
            let exploit = exploit.map_err(|Error(why)| files::Error::Unusable(why))?;
            outcome.notes.push(exploit.map_or_else(String::from, |wrong| wrong.to_string()));
        }
        add_source_lines(&mut outcome, |_, line| lines.of(line));
        if verdicts.text != text && !outcome.spots.is_empty() {
            outcome.spots.clear();
            outcome.notes.push("Names and lines are those of the module as `opt -S` prints it.".into());
        }
        rows.push(Row { kernel: None, checked: vec![outcome.into()], is_lowered: false });
    }
    Ok(rows)
}

/// Makes the file small, as long as the first function with a false claim has one.
pub fn shrink(analysis: &Analysis, args: &ShrinkArgs) -> Result<u8, Error> {
    if let Some(path) = &args.out {
        output::spare(path, [&*args.file], is_our_test)?;
    }
    let (file, settings) = (input::read(&args.file)?, args.tuning.settings());
    let first = verdicts(analysis, &file.text, args.kernel.as_deref(), &settings);
    let first = first.map_err(|error| Error(format!("{}: {error}", file.path)))?;
    let Some((failure, _)) = first.functions.iter().find(|(_, false_claim)| false_claim.is_some()) else {
        let status = worst(first.functions.iter().map(|(outcome, _)| outcome.status()));
        return nothing_to_shrink(args, &file.path, "no claim is refuted", status);
    };
    // Many smaller files never end.
    let quick = Settings { max_steps: settings.max_steps.min(200_000), ..settings };
    let fails = |text: &str| {
        let (outcome, false_claim) = verdicts(analysis, text, Some(&failure.kernel), &quick).ok()?.functions.pop()?;
        false_claim.map(|_| outcome)
    };
    let small = text::reduce(&first.text, Some(&failure.kernel), &fails, &|| false);
    let (code, outcome) = small.unwrap_or_else(|| (first.text.clone(), failure.clone()));
    deliver_test(args, &file.text, &code, &analysis.tool, outcome)
}
