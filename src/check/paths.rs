//! `--all-paths`: a proof of a machine program against its kernel, put into a verdict.

use super::{Checker, Outcome, Picture, Subject};
use crate::explore::paths::{Claim, Facts, Failure, Proof};
use crate::kernel::Verdict;
use crate::machine::Unsupported;

impl Checker<'_> {
    fn prove(&self, subject: &Subject) -> Result<Proof, Unsupported> {
        let program =
            subject.program().ok_or_else(|| Unsupported("it proves machine programs, and this is a kernel".into()))?;
        let facts = self.facts.get_or_init(|| Facts::of(self.kernel())).as_ref().map_err(Clone::clone)?;
        let searches = &self.settings.searches;
        let (lanes, vary_sides, settings) = (searches.path_lanes, searches.all_schedules, &searches.explore);
        Claim { facts, program, lanes, sides: self.settings.schedule.sides, vary_sides, settings }.prove()
    }

    /// Adds the proof to `outcome`, which is what running the subject gave. A failure there stands.
    pub(super) fn check_paths(&self, subject: &Subject, outcome: &mut Outcome) {
        let searches = &self.settings.searches;
        if !searches.all_paths || outcome.is_failure() {
            return;
        }
        let ran = outcome.search.take();
        let answer = |verdict, message| Outcome::new(&outcome.kernel, &outcome.machine, verdict, message);
        let proof = match self.prove(subject) {
            Ok(proof) => proof,
            Err(why) => {
                return *outcome = Outcome { search: ran, ..answer(Verdict::Unknown, format!("--all-paths: {why}")) };
            }
        };
        let lanes = searches.path_lanes;
        // The proof settles what the runs left open, unless that is about data or about waiting.
        let is_settled = !searches.all_schedules
            && self.kernel().interface.ensures.is_empty()
            && !self.baselines.iter().any(|baseline| baseline.shares_memory());
        match (proof.failure, proof.bound) {
            (Some(failure), _) => *outcome = self.explain_path(subject, failure),
            (None, Some(bound)) => {
                *outcome = answer(Verdict::Unknown, format!("the search of paths stopped at {bound}"))
            }
            (None, None) => {
                let proved = format!(
                    "proved for every path of {lanes} {}, on all inputs and any number of trips, \
                     but cycles are ignored, so this says nothing of waiting through memory",
                    if lanes == 1 { "lane" } else { "lanes" }
                );
                if outcome.verdict == Verdict::Ok || (outcome.verdict == Verdict::Unknown && is_settled) {
                    let runs = std::mem::replace(&mut outcome.message, proved);
                    outcome.notes.insert(0, format!("when run: {runs}"));
                    outcome.verdict = Verdict::Ok;
                    outcome.spots.clear();
                } else {
                    outcome.notes.push(format!("The program is {proved}."));
                }
            }
        }
        outcome.search = ran;
        outcome.search.get_or_insert_default().add(proof.size, proof.bound);
    }

    fn explain_path(&self, subject: &Subject, failure: Failure) -> Outcome {
        let (kernel, lanes) = (self.kernel(), self.settings.searches.path_lanes);
        let mut outcome = Outcome::new(&kernel.interface.name, subject.machine(), failure.verdict, failure.message);
        outcome.point_at(subject.side(), failure.line, format!("goes wrong for {}", failure.lanes));
        let steps: Vec<_> =
            failure.trace.iter().map(|step| (kernel.blocks[step.block].name.clone(), step.lanes)).collect();
        let wrong = Some((steps.len() - usize::from(failure.is_last_step_wrong), failure.lanes));
        outcome.picture = (!steps.is_empty()).then(|| Box::new(Picture { lanes, steps, wrong, cycle: None }));
        outcome
            .notes
            .push(format!("Each of {lanes} lanes was free to take either side of every branch, whatever the data."));
        outcome
    }
}
