//! `--each-pass`: which pass is the first to go wrong.
//!
//! `opt` prints the module after each pass that changes it, and each is validated against the one before. `llc` has no
//! such form for machine code, so its optional passes are bisected. If none of those is to blame, its IR is followed as
//! far as instruction selection.

use std::sync::Arc;

use super::compare::{Judged, judge};
use crate::error::Error;
use crate::kernel::Verdict;
use crate::library::files::{Request, compiled_alike};
use crate::outside::{Tool, llvm};
use crate::report::File;

impl Judged {
    fn note(&mut self, note: &str) {
        self.checked.iter_mut().for_each(|checked| checked.outcome.notes.push(note.into()));
    }

    fn blame(&mut self, pass: &str) {
        self.note(&format!("The first wrong pass is `{pass}`."));
        self.checked.iter_mut().for_each(|checked| checked.guilty_pass = Some(pass.into()));
    }

    fn is_blamed(&self) -> bool {
        self.checked[0].guilty_pass.is_some()
    }
}

/// Names the guilty pass in each of `results` that fails. A function that only a later pass puts right fails too.
pub fn blame(tool: &Tool, source: &Arc<File>, results: &mut [Judged], request: &Request) -> Result<(), Error> {
    let Some(kind) = llvm::kind_of(tool) else {
        results
            .iter_mut()
            .for_each(|judged| judged.note("--each-pass follows one command, and this line has several."));
        return Ok(());
    };
    if kind == "opt" {
        validate_stages(tool, source, results, request)?;
    }
    for judged in results.iter_mut().filter(|judged| judged.failure().is_some() && !judged.is_blamed()) {
        let name = judged.name().clone();
        let request = &Request { kernel: Some(&name), keeps_code: false, ..*request };
        let fails = |output: Result<String, _>| {
            let Ok(text) = output else { return false };
            let results = judge(tool, [source.clone(), Arc::new(File { path: String::new(), text })], request);
            results.is_ok_and(|results| results.iter().any(|judged| judged.failure().is_some()))
        };
        match llvm::bisect(tool, &source.text, fails)? {
            Some(pass) => judged.blame(&pass),
            None if kind == "llc" => blame_required_pass(tool, source, judged, request)?,
            None => judged.note("It fails even with no optional pass."),
        }
    }
    Ok(())
}

fn validate_stages(tool: &Tool, source: &Arc<File>, results: &mut [Judged], request: &Request) -> Result<(), Error> {
    let stages = match llvm::stages(tool, &source.text, None)? {
        Ok(stages) => stages,
        Err(why) => {
            for checked in results.iter_mut().flat_map(|judged| &mut judged.checked) {
                if checked.outcome.verdict == Verdict::Ok {
                    checked.outcome = checked.outcome.clone().doubted(format!("only the last output holds: {why}"));
                }
            }
            return Ok(());
        }
    };
    // For each function, the passes that changed it and those of them that could not be judged.
    let mut counts = vec![(0, 0); results.len()];
    let mut before = source.clone();
    for stage in stages {
        let after = Arc::new(File { path: format!("{} (after {})", source.path, stage.pass), text: stage.module });
        // A pass over one function changes no other, unless through a call, which is judged in the callee.
        let only = results.iter().map(|judged| &**judged.name()).find(|&name| name == stage.unit).map(String::from);
        let narrowed = Request { kernel: only.as_deref().or(request.kernel), ..*request };
        let mut except = compiled_alike(&before.text, [&before.text, &after.text], &narrowed);
        except.extend(results.iter().filter(|judged| judged.is_blamed()).map(|judged| judged.name().clone()));
        except.extend_from_slice(request.except);
        for mut step in judge(tool, [before, after.clone()], &Request { except: &except, ..narrowed })? {
            let Some(position) = results.iter().position(|judged| judged.name() == step.name()) else { continue };
            counts[position].0 += 1;
            counts[position].1 += usize::from(step.checked[0].outcome.verdict == Verdict::Unknown);
            if step.failure().is_some() {
                step.blame(&stage.pass);
                if results[position].failure().is_none() {
                    step.note("The pipeline's last output shows no fault.");
                }
                results[position] = step;
            }
        }
        before = after;
    }
    for (judged, (changes, unknown)) in results.iter_mut().zip(counts).filter(|(judged, _)| !judged.is_blamed()) {
        judged.note(&format!(
            "of the {changes} passes that changed it, {} hold and {unknown} are unknown",
            changes - unknown
        ));
    }
    Ok(())
}

fn blame_required_pass(tool: &Tool, source: &Arc<File>, judged: &mut Judged, request: &Request) -> Result<(), Error> {
    let required_only = tool.with_options(&["-opt-bisect-limit=0"]);
    let mut last_right = None;
    for stage in llvm::stages(&required_only, &source.text, request.kernel)?.unwrap_or_default() {
        let after = Arc::new(File { path: String::new(), text: stage.module });
        let results = judge(tool, [source.clone(), after], request)?;
        if results.iter().any(|step| step.failure().is_some()) {
            judged.blame(&stage.pass);
            return Ok(());
        }
        if !results.iter().any(|step| step.checked[0].outcome.verdict == Verdict::Ok) {
            break;
        }
        last_right = Some(stage.pass);
    }
    let known = last_right.map_or(String::new(), |pass| format!(" The IR is right up to `{pass}`."));
    judged.note(&format!("It fails even with no optional pass, so a required one is to blame.{known}"));
    Ok(())
}
