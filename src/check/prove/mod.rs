//! What a check adds to its runs: inputs from the solver, the static check of predicates, and proofs over all paths
//! or all inputs. Without the cargo feature `smt`, it asks nothing of a solver.

#[cfg(feature = "smt")]
mod all_inputs;
#[cfg(feature = "smt")]
mod coverage;
mod paths;
mod predicates;

use std::sync::OnceLock;

use super::examine::Examination;
use super::outcome::Outcome;
use super::trial::Bench;
use crate::explore::paths::Facts;
use crate::kernel::Interface;
use crate::machine::Unsupported;
use crate::run::Subject;

pub struct Prover<'a> {
    bench: &'a Bench<'a>,
    /// The first input, where every proof starts.
    #[cfg_attr(not(feature = "smt"), expect(dead_code))]
    first: Interface,
    /// Whether the launch is one of several warps, of which proofs know nothing.
    #[cfg_attr(not(feature = "smt"), expect(dead_code))]
    is_block: bool,
    /// What proofs over all paths share, once one has been asked for.
    facts: OnceLock<Result<Facts<'a>, Unsupported>>,
    #[cfg(feature = "smt")]
    solved: coverage::Solved,
}

impl<'a> Prover<'a> {
    /// Also has the solver make inputs for the edges that the examination has missed so far, and tries them.
    pub fn new(examination: &mut Examination<'a>, first: Interface) -> Prover<'a> {
        let is_block = first.running_warps() > 1 && !examination.plan.varies_lanes;
        let first = if examination.plan.varies_lanes { first.on_one_warp(examination.plan.lanes) } else { first };
        Prover {
            is_block,
            bench: examination.bench,
            #[cfg(feature = "smt")]
            solved: coverage::Solved::for_missed_edges(examination, &first),
            first,
            facts: OnceLock::new(),
        }
    }

    /// Whether no input can reach a block of the source that none has.
    pub fn reaches_no_more(&self) -> bool {
        #[cfg(feature = "smt")]
        return self.solved.is_complete;
        #[cfg(not(feature = "smt"))]
        false
    }

    /// `subject` is `None` where the code is checked by itself. With `may_wait`, lanes shared memory on some input.
    pub fn deepen(&self, subject: Option<&Subject>, may_wait: bool, outcome: &mut Outcome) {
        self.check_predicates(subject, outcome);
        self.check_paths(subject, may_wait, outcome);
        #[cfg(feature = "smt")]
        {
            self.solved.report(self.bench, subject, outcome);
            self.refute_quickly(subject, outcome);
            self.over_all_inputs(subject, outcome);
        }
    }
}

impl Outcome {
    /// Puts `failure` in its place, with what is known of the inputs so far.
    fn replace_with(&mut self, failure: Outcome) {
        *self = Outcome { evidence: std::mem::take(&mut self.evidence), ..failure };
    }
}
