//! `--all-paths`: a proof of a machine program against its kernel, put into a verdict.

use super::Prover;
use crate::check::outcome::{Outcome, Picture, Side};
use crate::explore::paths::{Claim, Facts, Failure, Proof};
use crate::kernel::{Kernel, Verdict};
use crate::machine::Unsupported;
use crate::run::Subject;

impl<'a> Prover<'a> {
    fn prove_paths(&self, kernel: &'a Kernel, subject: &Subject) -> Result<Proof, Unsupported> {
        let program =
            subject.program().ok_or_else(|| Unsupported("it proves machine programs, and this is a kernel".into()))?;
        let facts = self.facts.get_or_init(|| Facts::of(kernel)).as_ref().map_err(Clone::clone)?;
        let (searches, sides) = (&self.bench.settings.searches, self.bench.settings.schedule.sides);
        let (lanes, vary_sides, settings) = (searches.path_lanes, searches.all_schedules, &searches.explore);
        Claim { facts, program, lanes, sides, vary_sides, settings }.prove()
    }

    /// Adds the proof to `outcome`, which is what running the subject gave. A failure there stands.
    pub(super) fn check_paths(&self, subject: Option<&Subject>, may_wait: bool, outcome: &mut Outcome) {
        let searches = &self.bench.settings.searches;
        if !searches.all_paths || outcome.is_failure() {
            return;
        }
        let leave_open = |outcome: &mut Outcome, why: String| {
            (outcome.verdict, outcome.message, outcome.is_lawful) = (Verdict::Unknown, why, false);
        };
        let Some(kernel) = self.bench.own.kernel() else {
            return leave_open(outcome, "--all-paths needs the program's kernel: use `validate`".into());
        };
        // The reference is what the others are proved against.
        let Some(subject) = subject else { return };
        let proof = match self.prove_paths(kernel, subject) {
            Ok(proof) => proof,
            Err(why) => return leave_open(outcome, format!("--all-paths: {why}")),
        };
        let mut searched = outcome.search.take().unwrap_or_default();
        searched.add(proof.size, proof.bound);
        match (proof.failure, proof.bound) {
            (Some(failure), _) => outcome.replace_with(self.explain_path(kernel, subject, failure)),
            (None, Some(bound)) => leave_open(outcome, format!("the search of paths stopped at {bound}")),
            (None, None) => {
                outcome.evidence.all_paths = Some(searches.path_lanes);
                // The proof settles runs that were too long, unless data or waiting matter.
                let is_settled = !searches.all_schedules && kernel.interface.ensures.is_empty() && !may_wait;
                if outcome.verdict == Verdict::Unknown && is_settled {
                    outcome.notes.insert(0, format!("when run: {}", outcome.message));
                    outcome.verdict = Verdict::Ok;
                    outcome.spots.clear();
                }
            }
        }
        outcome.search = Some(searched);
    }

    fn explain_path(&self, kernel: &Kernel, subject: &Subject, failure: Failure) -> Outcome {
        let (runner, lanes) = (subject.runner(), self.bench.settings.searches.path_lanes);
        let mut outcome = Outcome::new(&kernel.interface.name, runner.machine(), failure.verdict, failure.message);
        outcome.point_at(Side::of(&runner), failure.line, format!("goes wrong for {}", failure.lanes));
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
