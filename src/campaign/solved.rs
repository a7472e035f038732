//! Solved inputs in a campaign, for the few kernels that get them.

use super::{Sample, Tally};
use crate::check::Checker;

impl Sample {
    #[cfg(feature = "smt")]
    pub fn add_solved_inputs(&self, checker: &mut Checker, tally: &mut Tally) {
        const QUERIES: u32 = 8;
        let Some(limits) = self.solver.clone() else { return };
        checker.solve_inputs(&crate::check::Solving { solve: QUERIES, limits, ..Default::default() });
        let counts = match checker.covered.take() {
            None => return,
            Some(Err(_)) => vec![("kernels given up", 1)],
            Some(Ok(coverage)) => vec![
                ("kernels", 1),
                ("inputs", coverage.solved_inputs),
                ("edges", coverage.edges),
                ("edges taken", coverage.edges_taken),
                ("branches", coverage.branches),
                ("branches diverged", coverage.branches_diverged),
            ],
        };
        counts.into_iter().for_each(|(key, amount)| tally.add("solved inputs", key, amount as u64));
    }

    #[cfg(not(feature = "smt"))]
    pub fn add_solved_inputs(&self, _: &mut Checker, _: &mut Tally) {}
}
