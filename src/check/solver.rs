//! What a check adds to its runs on sampled inputs: the static check of predicates, proofs, and all that it
//! asks of the solver. Without the cargo feature `smt`, it asks nothing.

use super::explain::explain_alarm;
use super::{Checker, Outcome, Settings, Side, Subject};
use crate::kernel::{Interface, Verdict};
use crate::machine::Program;
use crate::machine::predicated::{self, may_be_undefined};
use crate::smt::Limits;

const QUERIES: u32 = 64;
const UNROLL: u32 = 100;
const PATHS: u32 = 20_000;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Solver")]
pub struct Solving {
    /// Prove the verdict for all values of `input` memory and arguments, on a few lanes
    #[arg(long)]
    pub all_inputs: bool,
    /// Queries to spend on inputs for edges that sampled inputs miss; with 0, only --all-inputs uses Z3
    #[arg(long, value_name = "N", default_value_t = QUERIES)]
    pub solve: u32,
    /// How often one lane's way may depend on its input before --all-inputs cuts a loop off
    #[arg(long, value_name = "N", default_value_t = UNROLL, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub unroll: u32,
    /// The most paths of the whole warp that --all-inputs follows
    #[arg(long, value_name = "N", default_value_t = PATHS, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_paths: u32,
    #[command(flatten)]
    pub limits: Limits,
    /// Whether the user chose the lanes, so that a proof on fewer will not do.
    #[arg(skip)]
    #[cfg_attr(not(feature = "smt"), expect(dead_code))]
    pub lanes_are_chosen: bool,
}

/// The solver is not used.
impl Default for Solving {
    fn default() -> Solving {
        let limits = Limits::default();
        Solving { all_inputs: false, solve: 0, unroll: UNROLL, max_paths: PATHS, limits, lanes_are_chosen: false }
    }
}

impl Solving {
    /// Refuses what this build cannot do.
    pub fn is_available(&self) -> Result<(), String> {
        #[cfg(not(feature = "smt"))]
        if self.all_inputs {
            return Err(crate::smt::missing("--all-inputs"));
        }
        Ok(())
    }
}

/// A subject, the checker of its source, or both.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "smt"), expect(dead_code))]
pub struct Prover<'a, 'k> {
    pub checker: Option<&'a Checker<'k>>,
    pub subject: Option<&'a Subject>,
    pub settings: &'a Settings,
    pub declared: &'a Interface,
}

impl<'a, 'k> Prover<'a, 'k> {
    pub fn new(
        checker: Option<&'a Checker<'k>>,
        subject: Option<&'a Subject>,
        settings: &'a Settings,
        declared: &'a Interface,
    ) -> Prover<'a, 'k> {
        Prover { checker, subject, settings, declared }
    }

    pub fn deepen(&self, outcome: &mut Outcome) {
        self.check_predicates(outcome);
        self.checker.zip(self.subject).into_iter().for_each(|(checker, subject)| checker.check_paths(subject, outcome));
        #[cfg(feature = "smt")]
        {
            self.checker.into_iter().for_each(|checker| checker.add_coverage(self.subject, outcome));
            self.over_all_inputs(outcome);
        }
    }

    /// Adds what the static check of a predicated program finds, made exact by the solver where it can be.
    fn check_predicates(&self, outcome: &mut Outcome) {
        let program =
            self.subject.and_then(|subject| subject.program()?.program().downcast_ref::<Program<predicated::Instr>>());
        let Some(program) =
            program.filter(|_| matches!(outcome.verdict, Verdict::Ok | Verdict::Convergence | Verdict::Uninitialized))
        else {
            return;
        };
        let is_confirmed = outcome.verdict == Verdict::Uninitialized;
        let (alarm, mut doubt) = match may_be_undefined(program) {
            Ok(None) => return,
            Ok(Some(alarm)) if is_confirmed => return outcome.notes.push(explain_alarm(&alarm, program)),
            Ok(Some(alarm)) => (Some(alarm.line), explain_alarm(&alarm, program)),
            Err(_) if is_confirmed => return,
            Err(unsupported) => (None, unsupported.0),
        };
        #[cfg(feature = "smt")]
        if self.settings.solving.solve > 0 {
            match self.settle_alarm(program) {
                Ok(None) => {
                    return outcome.notes.push(format!("{doubt}, but the solver proves that no input reads one"));
                }
                Ok(Some(failure)) => {
                    *outcome = failure;
                    return outcome.notes.push(doubt);
                }
                Err(why) => outcome.notes.push(format!("the solver could not settle it: {why}")),
            }
        }
        if let Some(line) = alarm {
            let side = self.checker.and(self.subject).map_or(Side::Before, Subject::side);
            outcome.point_at(side, line, "may be read here before it is written");
            doubt += ", but no input that was tried goes that way";
        }
        (outcome.verdict, outcome.message, outcome.is_lawful) = (Verdict::Unknown, doubt, false);
    }
}
