//! The verdict on what a compiler made of one kernel.

use super::compiler::Product;
use crate::check::{Outcome, Settings, Target, check, validate};
use crate::kernel::{Kernel, Verdict};
use crate::outside::{Breakdown, COMPILER};
use crate::uniformity::{Claimed, Printed};

/// A failure of one kernel.
#[derive(Clone)]
pub struct Failed {
    pub verdict: Verdict,
    pub machine: String,
    pub message: String,
    /// For a breakdown, its signature.
    pub breakdown: Option<String>,
    /// A known kind of miscompile that accounts for it.
    pub cause: Option<String>,
    /// The kernel, with the input that shows the failure as its own.
    pub kernel: Kernel,
}

pub enum Tested {
    Passed,
    Unknown(String),
    Failed(Box<Failed>),
}

pub fn settings(kernel: &Kernel, samples: u32) -> Settings {
    // A sampled input gets a hundredth of this.
    let max_steps = 2_000 * (kernel.blocks.len() as u64 + 50);
    // Miscompiled loops often count for ever, and would take most of a campaign's time.
    Settings { max_steps, steps_per_operation: Some(2), samples, ..Settings::default() }
}

/// Shrinking a block can take away what ordered its threads, and a compiler then owes it nothing.
fn has_race(kernel: &Kernel, settings: &Settings) -> bool {
    let settings = Settings { races: Some(true), samples: 0, ..settings.clone() };
    kernel.interface.launch.block.is_some()
        && check(&kernel.clone().into(), &[Target::Reference], &settings)[0].outcome.verdict == Verdict::Race
}

fn judge_claims(
    mut kernel: Kernel,
    claimed: &Claimed,
    printed: &Printed,
    settings: &Settings,
) -> (Tested, Option<Outcome>) {
    let (outcome, false_claim) = claimed.check(settings);
    let tested = match (false_claim, outcome.input()) {
        (Some(claim), Some(input)) => {
            // The IR has the kernel's buffers and arguments, and then some of its own.
            for (own, theirs) in kernel.interface.buffers.iter_mut().zip(&input.buffers) {
                own.initial.clone_from(&theirs.initial);
            }
            for (own, theirs) in kernel.interface.arguments.iter_mut().zip(&input.arguments) {
                own.value.clone_from(&theirs.value);
            }
            let (machine, message, cause) =
                (outcome.machine.to_string(), outcome.message.clone(), claim.kind(&printed.text));
            let failed =
                Failed { verdict: outcome.verdict, machine, message, breakdown: None, cause: Some(cause), kernel };
            Tested::Failed(Box::new(failed))
        }
        _ if outcome.verdict == Verdict::Unknown && kernel.interface.lanes > 1 => {
            Tested::Unknown(outcome.message.clone())
        }
        _ => Tested::Passed,
    };
    (tested, Some(outcome))
}

/// Also gives the outcome, if there was code to run.
pub fn judge(kernel: &Kernel, product: &Product, settings: &Settings) -> (Tested, Option<Outcome>) {
    let mut kernel = kernel.clone();
    let subject = match product {
        Product::Code(subject) => subject,
        Product::Claims(claimed, printed) => return judge_claims(kernel, claimed, printed, settings),
        Product::Unsupported(why) => return (Tested::Unknown(why.clone()), None),
        Product::Broke(Breakdown { signature, message, .. }) => {
            let (machine, message, breakdown) = (COMPILER.into(), message.clone(), Some(signature.clone()));
            let failed = Failed { verdict: Verdict::Fault, machine, message, breakdown, cause: None, kernel };
            return (Tested::Failed(Box::new(failed)), None);
        }
    };
    let mut results = validate(&kernel.clone().into(), subject, &[], settings);
    let deciding = results.iter().find(|result| result.outcome.is_failure()).unwrap_or(&results[0]);
    let outcome = &deciding.outcome;
    let tested = if outcome.verdict == Verdict::Unknown {
        Tested::Unknown(outcome.message.clone())
    } else if !outcome.is_failure() || outcome.kernel_to_blame || has_race(&kernel, settings) {
        Tested::Passed
    } else {
        if let Some(input) = outcome.input() {
            kernel.interface = input.clone();
        }
        let (verdict, machine, message) = (outcome.verdict, outcome.machine.to_string(), outcome.message.clone());
        let cause = outcome.cause.map(String::from);
        Tested::Failed(Box::new(Failed { verdict, machine, message, breakdown: None, cause, kernel }))
    };
    (tested, Some(results.remove(0).outcome))
}

impl Failed {
    /// Whether a baseline with this result has failed too, and alike: with wrong code, or with none.
    pub fn is_known_from(&self, baseline: &Tested) -> bool {
        matches!(baseline, Tested::Failed(old) if old.breakdown.is_some() == self.breakdown.is_some())
    }

    /// Whether `kernel` fails in the same way, given what the compiler made of it.
    pub fn recurs(&self, kernel: &Kernel, product: &Product) -> Option<Failed> {
        let (Tested::Failed(failed), _) = judge(kernel, product, &settings(kernel, 0)) else { return None };
        let kind = |it: &Failed| (it.verdict, it.machine.clone(), it.breakdown.clone(), it.cause.clone());
        (kind(&failed) == kind(self)).then_some(*failed)
    }
}
