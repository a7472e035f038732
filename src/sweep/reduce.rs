//! `shrink --pass`: the user's own file, made small through the user's compiler.
//!
//! A smaller file has to fail in the same function with the same verdict, or crash the compiler with the same words.
//! Validation skips an input on which the source is undefined, so the failing input is always a defined one. Beyond
//! that, a smaller file may gain no `undef` or `poison`, and no kind of fault of its own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::compare::{Output, judge, output_of};
use crate::check::{Outcome, Settings, Solving};
use crate::error::Error;
use crate::format::{self, Format};
use crate::kernel::{Name, Verdict};
use crate::library::files::{Request, check_text};
use crate::outside::{COMPILER, Template, Tool, is_interrupted, llvm};
use crate::report::File;
use crate::shrink::text;

/// The failure that has to stay.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Symptom {
    Breakdown { signature: String },
    Wrong { kernel: Name, verdict: Verdict },
}

/// All that a smaller file is held to. The test that `llvm-reduce` runs gets it as text.
#[derive(Serialize, Deserialize)]
pub struct Goal {
    symptom: Symptom,
    undefined_words: usize,
    own_faults: Vec<Verdict>,
    /// Whether the failure shows without the solver and under a low step bound.
    is_shallow: bool,
}

pub struct Reducer<'a> {
    pub tool: &'a Tool,
    pub request: Request<'a>,
}

/// How often LLVM IR says `undef` or `poison`, or how many registers PTX reads and never sets.
fn undefined_words(text: &str) -> usize {
    if Format::of(text) == Some(Format::Ptx) {
        return text::unset_registers(text);
    }
    let code = text.lines().filter(|line| !line.trim_start().starts_with([';', '!', '#']));
    code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric()))
        .filter(|it| matches!(*it, "undef" | "poison"))
        .count()
}

/// Many smaller files never end, and most are right, so each test has to be quick.
fn shallow(settings: &Settings) -> Settings {
    Settings { max_steps: settings.max_steps.min(200_000), solving: Solving::default(), ..settings.clone() }
}

impl Reducer<'_> {
    /// The first failure, or else the exit status of a validation.
    fn failure(&self, file: &Arc<File>, request: &Request) -> Result<Result<(Symptom, Outcome), u8>, Error> {
        let text = match output_of(self.tool, &file.text)? {
            Output::Code(text) => text,
            Output::Useless(reason, detail) => return Err(Error(format!("{}: {reason}: {detail}", file.path))),
            Output::Broke(breakdown) => {
                let outcome = Outcome::new(&"(file)".into(), COMPILER, Verdict::Fault, breakdown.message);
                return Ok(Ok((Symptom::Breakdown { signature: breakdown.signature }, outcome)));
            }
        };
        let results = judge(self.tool, [file.clone(), Arc::new(File { path: String::new(), text })], request)?;
        let mut outcomes = results.iter().flat_map(|judged| &judged.checked).map(|checked| &checked.outcome);
        Ok(match outcomes.clone().find(|outcome| outcome.is_failure() && !outcome.kernel_to_blame) {
            Some(it) => Ok((Symptom::Wrong { kernel: it.kernel.clone(), verdict: it.verdict }, it.clone())),
            None if !results.is_empty() && outcomes.all(|outcome| outcome.status() == 0) => Err(0),
            None => Err(3),
        })
    }

    /// The kinds of findings and warnings that the source has by itself.
    fn own_faults(&self, text: &str, symptom: &Symptom) -> Vec<Verdict> {
        let Symptom::Wrong { kernel, .. } = symptom else { return Vec::new() };
        let (settings, machines) = (&shallow(self.request.settings), &["reference".into()]);
        let rows = check_text(text, &Request { kernel: Some(kernel), machines, settings, ..self.request });
        let mut faults = Vec::new();
        for checked in rows.into_iter().flatten().flat_map(|row| row.checked) {
            if checked.outcome.is_failure() {
                faults.push(checked.outcome.verdict);
            }
            if checked.outcome.evidence.stores_undefined {
                faults.push(Verdict::Uninitialized);
            }
            faults.extend(checked.outcome.warnings.iter().map(|warning| warning.verdict));
        }
        faults
    }

    /// How `file` fails, or else the exit status of its validation.
    pub fn goal(&self, file: &Arc<File>) -> Result<Result<(Goal, Outcome), u8>, Error> {
        let quick = self.failure(file, &Request { settings: &shallow(self.request.settings), ..self.request })?;
        let is_shallow = quick.is_ok();
        let found = if is_shallow { quick } else { self.failure(file, &self.request)? };
        Ok(found.map(|(symptom, outcome)| {
            let own_faults = self.own_faults(&file.text, &symptom);
            (Goal { symptom, undefined_words: undefined_words(&file.text), own_faults, is_shallow }, outcome)
        }))
    }

    /// The failure of `text`, if it is the one of `goal`.
    pub fn meets(&self, goal: &Goal, text: &str) -> Option<Outcome> {
        let shallow = shallow(self.request.settings);
        let mut request =
            Request { settings: if goal.is_shallow { &shallow } else { self.request.settings }, ..self.request };
        if let Symptom::Wrong { kernel, .. } = &goal.symptom {
            request.kernel = Some(kernel);
            // Reading is much quicker than starting the compiler.
            let file = format::File::parse(text, request.settings.launch).ok()?;
            let source = file.find_output(kernel, false).map(|unit| file.source(unit, format::Use::Run));
            if matches!(source, Some(Err(format::Refusal::Malformed(_)))) {
                return None;
            }
        }
        if undefined_words(text) > goal.undefined_words {
            return None;
        }
        let (symptom, outcome) =
            self.failure(&Arc::new(File { path: String::new(), text: text.into() }), &request).ok()?.ok()?;
        let is_sound = || self.own_faults(text, &symptom).iter().all(|fault| goal.own_faults.contains(fault));
        (symptom == goal.symptom && is_sound()).then_some(outcome)
    }

    /// The smallest text that was found from `start` on, and its failure. `test` is a command that succeeds if the file
    /// named after it meets `goal`.
    pub fn reduce(
        &self,
        start: (String, Outcome),
        goal: &Goal,
        test: &[String],
        time: Duration,
    ) -> Result<(String, Outcome), Error> {
        let started = Instant::now();
        let is_late = || started.elapsed() > time || is_interrupted();
        let kept = match &goal.symptom {
            Symptom::Wrong { kernel, .. } => Some(&**kernel),
            Symptom::Breakdown { .. } => None,
        };
        let by_text = |text: &str| text::reduce(text, kept, &|smaller| self.meets(goal, smaller), &is_late);
        let mut small = by_text(&start.0).unwrap_or(start);
        if let (Some(Format::Llvm), Some(program)) = (Format::of(&small.0), llvm::beside(self.tool, "llvm-reduce")) {
            // A last round of our own takes out the comments and attributes that it prints.
            let share = time.saturating_sub(started.elapsed()).mul_f64(0.8);
            let reduced = run_llvm_reduce(&program.to_string_lossy(), &small.0, test, share)?;
            if let Some(reduced) = reduced.and_then(|reduced| by_text(&reduced)) {
                small = std::cmp::min_by_key(small, reduced, |(text, _)| text::size(text));
            }
        }
        Ok(small)
    }
}

/// The smallest file that it has written when it ends, or when `time` is up.
fn run_llvm_reduce(program: &str, source: &str, test: &[String], time: Duration) -> Result<Option<String>, Error> {
    let output = tempfile::Builder::new().prefix("warpcheck-").suffix(".ll").tempfile();
    let output = output.map_err(|cause| Error::at(&std::env::temp_dir(), cause))?;
    let mut words = vec![program.into(), "{in}".into(), format!("-o={}", output.path().display())];
    words.push(format!("--test={}", test[0]));
    words.extend(test[1..].iter().map(|word| format!("--test-arg={word}")));
    Template::new(words).run(source.as_bytes(), "ll", time, false)?;
    Ok(std::fs::read_to_string(output.path()).ok().filter(|text| !text.is_empty()))
}
