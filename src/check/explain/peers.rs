//! Says how two listings differ.

use super::explainer::{Explainer, last_write};
use super::replay::logging;
use crate::check::judge::{Failure, Judgement, Peers, first_disagreement};
use crate::check::outcome::{Outcome, Side, Witness};
use crate::kernel::Verdict;
use crate::run::Run;
use crate::warp::{Ending, Schedule};

impl Peers<'_> {
    /// Runs both again under `schedule`.
    pub fn replay(&self, failure: Failure, schedule: &Schedule) -> Outcome {
        let runs = [0, 1].map(|side| self.run(side, logging(self.warp(side, schedule)), &mut []));
        let again = (self.judge(runs.each_ref()) == Judgement::Fails(failure)).then_some(failure);
        let side = usize::from(runs[0].ending == Ending::Finished);
        let mut outcome = if again == Some(Failure::Memory) {
            self.different_memory(&runs, schedule)
        } else {
            let (subject, input) = (self.listings[side], &self.baseline.input);
            let explainer = Explainer { subject, run: &runs[side], input, is_in_file: false, source: None };
            let mut outcome = explainer.explain(again, schedule);
            outcome.message = format!("only in the {} listing: {}", ["first", "second"][side], outcome.message);
            outcome
        };
        outcome.machine = self.listings[1].machine().into();
        outcome
            .notes
            .push("Either listing may be the wrong one, or their source may be undefined on this input.".into());
        if schedule.warps.is_reversed {
            outcome.notes.push("It shows when the last warp runs ahead.".into());
        }
        outcome
    }

    fn different_memory(&self, runs: &[Run; 2], schedule: &Schedule) -> Outcome {
        let (input, [first, second]) = (&self.baseline.input, runs.each_ref().map(|run| &run.warp.data.memory));
        let mut outcome = Outcome::new(&input.name, "", Verdict::Mismatch, "");
        if let Some((buffer, index, values @ [ours, theirs])) = first_disagreement(first, second) {
            let place = first.describe(first.address_of_word(buffer, index));
            outcome.message = format!("{place} ends as {ours} in the first listing, and as {theirs} in the second");
            for ((run, side), value) in runs.iter().zip([Side::Before, Side::After]).zip(values) {
                if let Some(write) = last_write(run, first, buffer, index) {
                    outcome.point_at(side, write.line, format!("stores {value} in {place}"));
                }
            }
        }
        outcome.witness =
            Some(Box::new(Witness { input: input.clone(), schedule: schedule.clone(), is_in_file: false }));
        outcome
    }
}
