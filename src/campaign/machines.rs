//! Tests kernels on our own machines and lowerings.

use super::plan::Origin;
use super::{Hit, Plan, Sample, Tally, Tester, Writeup};
use crate::check::{Checked, Outcome, Searches, Settings, Target, check};
use crate::error::Error;
use crate::kernel::{Kernel, Verdict};
use crate::machine::{Options, Pc};
use crate::run::Subject;
use crate::shrink::{reproducer, shrink};

pub struct Machines {
    targets: Vec<Target>,
    searches: Searches,
}

impl Machines {
    pub fn new(plan: &Plan) -> Result<Machines, Error> {
        let own: Vec<String> = plan.inject.iter().map(|fault| fault.machine().into()).collect();
        let default = Searches::default();
        let searches = Searches {
            all_schedules: plan.all_schedules,
            all_paths: plan.all_paths || plan.source == Some(Origin::Exhaustive),
            path_lanes: plan.lanes.unwrap_or(default.path_lanes),
            ..default
        };
        Ok(Machines { targets: Target::list(if plan.machines.is_empty() { &own } else { &plan.machines })?, searches })
    }

    fn settings(&self, sample: &Sample) -> Settings {
        // Generated kernels end within a few thousand steps. The bound is for broken lowerings.
        let max_steps = 2_000 * (sample.kernel.blocks.len() as u64 + 50);
        Settings {
            options: sample.options,
            schedule: sample.schedule.clone(),
            max_steps,
            samples: 0,
            searches: self.searches.clone(),
            ..Settings::default()
        }
    }

    /// With an injected fault, a failure counts only if the kernel passes without it.
    fn is_finding(&self, kernel: &Kernel, settings: &Settings, target: Target, outcome: &Outcome) -> bool {
        let passes_unbroken = || {
            let settings = Settings { options: Options { fault: None, ..settings.options }, ..settings.clone() };
            outcome_on(kernel, target, &settings).verdict == Verdict::Ok
        };
        outcome.is_failure() && (settings.options.fault.is_none() || passes_unbroken())
    }
}

fn outcome_on(kernel: &Kernel, target: Target, settings: &Settings) -> Outcome {
    check(&kernel.clone().into(), &[target], settings).remove(0).outcome
}

fn signature(outcome: &Outcome) -> &'static str {
    if outcome.kernel_to_blame { "the kernel is to blame" } else { "" }
}

impl Tester for Machines {
    fn batch_size(&self) -> usize {
        64
    }

    fn test(&self, samples: &[Sample], tally: &mut Tally) -> Result<Vec<Hit>, Error> {
        let mut hits = Vec::new();
        let mut controls = rustc_hash::FxHashMap::<(&str, &str), u64>::default();
        for sample in samples {
            let settings = Settings { solving: sample.solving(), ..self.settings(sample) };
            let results = check(&sample.kernel.clone().into(), &self.targets, &settings);
            if let Some(any) = results.iter().min_by_key(|result| result.outcome.evidence.held == 0) {
                tally.count_inputs(sample, &any.outcome);
            }
            let mut unknown = None;
            for (&target, Checked { subject, outcome, issued }) in self.targets.iter().zip(results) {
                if let Some(program) = subject.as_ref().and_then(Subject::program) {
                    let executed = issued.iter().enumerate().filter(|(_, issued)| issued.times > 0);
                    for (mnemonic, issued) in
                        executed.filter_map(|(pc, issued)| Some((program.mnemonic(Pc::new(pc))?, issued)))
                    {
                        *controls.entry((target.name(), mnemonic)).or_default() += issued.times;
                    }
                }
                if self.is_finding(&sample.kernel, &settings, target, &outcome) {
                    let (machine, signature) = (target.name().into(), signature(&outcome).into());
                    let mut sample = sample.clone();
                    // A solved input becomes the kernel's own, so that it shrinks and replays as any other.
                    if let Some(input) = outcome.input() {
                        sample.kernel.interface = input.clone();
                    }
                    let (verdict, message) = (outcome.verdict, outcome.message);
                    hits.push(Hit { sample, verdict, machine, signature, cause: None, message });
                } else if outcome.verdict == Verdict::Unknown {
                    unknown = unknown.or(Some(format!("{}: {}", target.name(), outcome.message)));
                }
            }
            if let Some(why) = unknown {
                tally.count_unknown(sample, &why);
            }
        }
        for ((machine, mnemonic), times) in controls {
            tally.add(&format!("executed on {machine}"), mnemonic, times);
        }
        Ok(hits)
    }

    fn shrink(&self, hit: &Hit, stop: &dyn Fn() -> bool) -> Result<Hit, Error> {
        let (settings, target) = (self.settings(&hit.sample), Target::named(&hit.machine)?);
        let settings = Settings { max_steps: settings.max_steps / 50, ..settings };
        let mut smallest = hit.clone();
        smallest.sample.kernel = shrink(hit.sample.kernel.clone(), |kernel| {
            if stop() {
                return false;
            }
            let outcome = outcome_on(kernel, target, &settings);
            let is_same = outcome.verdict == hit.verdict
                && signature(&outcome) == hit.signature
                && self.is_finding(kernel, &settings, target, &outcome);
            if is_same {
                smallest.message = outcome.message;
            }
            is_same
        });
        Ok(smallest)
    }

    fn write_up(&self, hit: &Hit) -> Result<Writeup, Error> {
        let text = reproducer(&hit.sample.kernel, &self.settings(&hit.sample), hit.verdict, &hit.machine, &hit.message);
        Ok(Writeup {
            files: vec![(".simt".into(), text.into())],
            replay: ["warpcheck", "check", "{0}"].map(String::from).into(),
        })
    }
}
