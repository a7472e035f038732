//! Solved inputs in a campaign, for the few kernels that get them.

use super::{Sample, Tally};
use crate::check::{Outcome, Solving};

impl Sample {
    pub fn solving(&self) -> Solving {
        const QUERIES: u32 = if cfg!(feature = "smt") { 8 } else { 0 };
        match self.solver.clone() {
            Some(limits) => Solving { solve: QUERIES, limits, ..Solving::default() },
            None => Solving::default(),
        }
    }
}

impl Tally {
    /// Counts what the inputs of one kernel did, given any one of its outcomes.
    pub fn count_inputs(&mut self, sample: &Sample, outcome: &Outcome) {
        self.count_divergence(&sample.kernel, outcome.evidence.diverged);
        if outcome.evidence.solver_gave_up.is_some() {
            self.add("solved inputs", "kernels given up", 1);
        }
        #[cfg(feature = "smt")]
        if let Some(coverage) = &outcome.coverage {
            for (key, amount) in [
                ("kernels", 1),
                ("inputs", coverage.solved_inputs),
                ("edges", coverage.edges),
                ("edges taken", coverage.edges_taken),
                ("branches", coverage.branches),
                ("branches diverged", coverage.branches_diverged),
            ] {
                self.add("solved inputs", key, amount as u64);
            }
        }
    }
}
