//! The verdict on what a compiler made of one kernel.

use super::compiler::{Breakdown, Product};
use crate::check::{Checker, Outcome, Settings, Subject, lockstep_hazard};
use crate::kernel::{Kernel, Verdict};
use crate::machine::Kind;

/// What stands in the place of a machine when the compiler gave no code.
pub const COMPILER: &str = "compiler";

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

pub fn judge(checker: &Checker, product: &Product) -> Tested {
    let mut kernel = checker.kernel().clone();
    let subject = match product {
        Product::Code(subject) => subject,
        Product::Unsupported(why) => return Tested::Unknown(why.clone()),
        Product::Broke(Breakdown { signature, message, .. }) => {
            let (machine, message, breakdown) = (COMPILER.into(), message.clone(), Some(signature.clone()));
            return Tested::Failed(Box::new(Failed {
                verdict: Verdict::Fault,
                machine,
                message,
                breakdown,
                cause: None,
                kernel,
            }));
        }
    };
    let mut outcome: Outcome = checker.check(subject);
    if let (Verdict::Ok, Subject::Kernel(_), Ok(stack)) = (outcome.verdict, &**subject, Kind::named("stack")) {
        outcome = lockstep_hazard(checker, subject, stack).map_or(outcome, |(_, hazard)| hazard);
    }
    if outcome.verdict == Verdict::Unknown {
        return Tested::Unknown(outcome.message);
    }
    if !outcome.is_failure() || outcome.kernel_to_blame {
        return Tested::Passed;
    }
    outcome.witness.into_iter().for_each(|witness| kernel.interface = witness.input);
    let (verdict, machine, message) = (outcome.verdict, outcome.machine.to_string(), outcome.message);
    Tested::Failed(Box::new(Failed {
        verdict,
        machine,
        message,
        breakdown: None,
        cause: outcome.cause.map(String::from),
        kernel,
    }))
}

impl Failed {
    /// Whether `kernel` fails in the same way, given what the compiler made of it.
    pub fn recurs(&self, kernel: &Kernel, product: &Product) -> Option<Failed> {
        let settings = settings(kernel, 0);
        let Tested::Failed(failed) = judge(&Checker::new(kernel, &settings), product) else { return None };
        let kind = |it: &Failed| (it.verdict, it.machine.clone(), it.breakdown.clone(), it.cause.clone());
        (kind(&failed) == kind(self)).then_some(*failed)
    }
}
