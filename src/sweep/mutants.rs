//! `fuzz --seeds`: each mutant goes through the compiler as a file of the user's would.

use std::sync::Arc;

use super::compare::{Output, judge, output_of};
use super::reduce::Reducer;
use crate::campaign::{Hit, Mutated, PassPlan, Sample, Tally, Tester, Writeup, sound_kernel};
use crate::check::{Outcome, Settings, without_lines};
use crate::error::Error;
use crate::format::Format;
use crate::kernel::Verdict;
use crate::library::files::Request;
use crate::outside::{COMPILER, Template, Tool, llvm};
use crate::report::File;
use crate::shrink::{commented, text};

pub struct Mutants {
    tool: Tool,
    baseline: Option<Tool>,
    plan: PassPlan,
    settings: Settings,
}

enum Tested {
    Passed,
    Unknown(String),
    /// With a breakdown's signature.
    Failed(Box<Outcome>, Option<String>),
}

fn file(text: &str) -> Arc<File> {
    Arc::new(File { path: "a mutant".into(), text: text.into() })
}

fn mutated(sample: &Sample) -> Result<&Mutated, Error> {
    sample.mutated.as_deref().ok_or_else(|| Error("a bug in warpcheck: this kernel is no mutant".into()))
}

impl Mutants {
    pub fn new(plan: &PassPlan) -> Result<Mutants, Error> {
        let tool = Tool::new(Template::parse(plan.pass.as_deref().unwrap_or_default(), "--pass")?, plan.timeout());
        let baseline = plan.baseline.as_ref().map(|baseline| tool.baseline(baseline)).transpose()?;
        Ok(Mutants { tool, baseline, plan: plan.clone(), settings: Mutated::settings() })
    }

    fn request<'a>(&'a self, function: &'a str) -> Request<'a> {
        let (kernel, settings) = (Some(function), &self.settings);
        Request { kernel, except: &[], machines: &[], settings, keeps_code: false, progress: &|_| {} }
    }

    fn through(&self, tool: &Tool, text: &str, function: &str) -> Result<Tested, Error> {
        match output_of(tool, text)? {
            Output::Code(output) => self.compare(tool, [text, &output], function),
            Output::Useless(reason, _) => Ok(Tested::Unknown(reason.into())),
            Output::Broke(breakdown) => {
                let outcome = Outcome::new(&function.into(), COMPILER, Verdict::Fault, breakdown.message);
                Ok(Tested::Failed(Box::new(outcome), Some(breakdown.signature)))
            }
        }
    }

    fn compare(&self, tool: &Tool, texts: [&str; 2], function: &str) -> Result<Tested, Error> {
        let judged = judge(tool, texts.map(file), &self.request(function))?;
        // A hang in lockstep comes after the result for independent lanes.
        let outcomes = judged.into_iter().flat_map(|it| it.checked).map(|it| it.outcome);
        let Some(outcome) = outcomes.min_by_key(|outcome| !outcome.is_failure()) else {
            return Ok(Tested::Unknown("the output lacks the function".into()));
        };
        Ok(match outcome.verdict {
            Verdict::Unknown => Tested::Unknown(without_lines(&outcome.message)),
            _ if outcome.is_failure() && !outcome.kernel_to_blame => Tested::Failed(Box::new(outcome), None),
            _ => Tested::Passed,
        })
    }

    /// Whether the baseline fails too, and alike: with wrong code, or with none.
    fn is_known(&self, text: &str, function: &str, is_breakdown: bool) -> Result<bool, Error> {
        let Some(baseline) = &self.baseline else { return Ok(false) };
        Ok(matches!(self.through(baseline, text, function)?, Tested::Failed(_, old) if old.is_some() == is_breakdown))
    }

    /// The guilty pass, or else the seed, whose mutants are likely to share a fault.
    fn cause(&self, Mutated { seed, function, text, .. }: &Mutated) -> Result<String, Error> {
        let fails = |output: Result<String, _>| {
            output.is_ok_and(|it| matches!(self.compare(&self.tool, [text, &it], function), Ok(Tested::Failed(..))))
        };
        let pass = if llvm::kind_of(&self.tool).is_some() { llvm::bisect(&self.tool, text, fails)? } else { None };
        Ok(pass.unwrap_or_else(|| seed.file_name().unwrap_or_default().to_string_lossy().into_owned()))
    }
}

impl Tester for Mutants {
    fn batch_size(&self) -> usize {
        1
    }

    fn test(&self, samples: &[Sample], tally: &mut Tally) -> Result<Vec<Hit>, Error> {
        let mut hits = Vec::new();
        for sample in samples {
            let mutated @ Mutated { function, text, changes, .. } = mutated(sample)?;
            for change in changes {
                tally.add("changes", change, 1);
            }
            match self.through(&self.tool, text, function)? {
                Tested::Passed => {}
                Tested::Unknown(why) => tally.count_unknown(sample, &why),
                Tested::Failed(_, breakdown) if self.is_known(text, function, breakdown.is_some())? => {
                    tally.add(PassPlan::BASELINE, "wrong in both", 1);
                }
                Tested::Failed(outcome, breakdown) => {
                    let Outcome { verdict, machine, message, .. } = *outcome;
                    let signature = breakdown.map_or_else(|| self.cause(mutated), Ok)?;
                    let (sample, machine) = (sample.clone(), machine.to_string());
                    self.plan.keep(Hit { sample, verdict, machine, signature, cause: None, message }, &mut hits, tally);
                }
            }
        }
        Ok(hits)
    }

    fn shrink(&self, hit: &Hit, stop: &dyn Fn() -> bool) -> Result<Hit, Error> {
        let Mutated { seed, function, text, changes } = mutated(&hit.sample)?;
        let reducer = Reducer { tool: &self.tool, request: self.request(function) };
        let Ok((goal, _)) = reducer.goal(&file(text))? else { return Ok(hit.clone()) };
        let failure = |smaller: &str| {
            let (outcome, kernel) = (reducer.meets(&goal, smaller)?, sound_kernel(smaller, function)?);
            (!self.is_known(smaller, function, hit.machine == COMPILER).ok()?).then_some((outcome.message, kernel))
        };
        let Some((text, (message, kernel))) = text::reduce(text, Some(function), &failure, stop) else {
            return Ok(hit.clone());
        };
        let mutated = Mutated { seed: seed.clone(), function: function.clone(), text, changes: changes.clone() };
        Ok(Hit {
            sample: Sample { kernel, mutated: Some(mutated.into()), ..hit.sample.clone() },
            message,
            ..hit.clone()
        })
    }

    fn write_up(&self, hit: &Hit) -> Result<Writeup, Error> {
        let Mutated { seed, function, text, .. } = mutated(&hit.sample)?;
        let lines = [
            format!("RUN: {}", self.tool.command().run_line()),
            format!("{} on {}: {}", hit.verdict, hit.machine, hit.message),
            format!("A mutant of `{function}` in {}", seed.display()),
        ];
        let header = commented(";", &lines);
        let mut files = vec![(".ll".to_string(), (header + text).into())];
        let output = if hit.machine == COMPILER { None } else { self.tool.output(text, "ll", true)?.ok() };
        let Some(output) = output else { return Ok(Writeup::of_breakdown(files, &self.tool)) };
        files.push((format!(".after.{}", Format::of(&output).unwrap_or(Format::Llvm).extension()), output.into()));
        let replay = ["warpcheck", "validate", "{0}", "{1}", "--kernel", function].map(String::from).into();
        Ok(Writeup { files, replay })
    }
}
