//! Runs a failure again with everything logged. One that does not come back is `unknown`.

use super::explainer::{Expected, Explainer};
use crate::check::judge::{Baseline, Failure, Judge, Judgement, can_hang, own_failure, own_steps, own_warp};
use crate::check::outcome::Outcome;
use crate::check::settings::Settings;
use crate::kernel::Observed;
use crate::run::Runner;
use crate::warp::{Frozen, Schedule, Warp, WarpOrder};

pub(super) fn logging(mut warp: Warp) -> Warp {
    (warp.log.trace, warp.log.accesses) = (Some(Vec::new()), Some(Vec::new()));
    warp
}

/// A failure of the code whose input it is, with nothing to compare it with.
pub fn replay_alone(
    own: &Runner,
    baseline: &Baseline,
    failure: Failure,
    schedule: &Schedule,
    settings: &Settings,
) -> Outcome {
    let (input, is_declared) = (&baseline.input, baseline.is_declared());
    let mut warp = logging(own_warp(own, input, settings, baseline.recording.most_work));
    warp.schedule = schedule.clone();
    let run = own.run(warp, own_steps(own, settings, is_declared), &mut []);
    let explainer = Explainer { subject: own, run: &run, input, is_in_file: is_declared, source: None };
    let again = own_failure(&run, input, is_declared).filter(|&again| again == failure);
    Outcome { kernel_to_blame: own.program().is_none(), ..explainer.explain(again, schedule) }
}

impl Judge<'_> {
    /// Runs the subject again under `schedule`. `observed` is the output's, which extends the source's.
    pub fn replay(&self, failure: Failure, schedule: &Schedule, observed: &Observed) -> Outcome {
        let Judge { baseline, subject, settings, .. } = *self;
        if failure == Failure::Source {
            let mut outcome = replay_alone(self.own, baseline, Failure::Trap, &baseline.run.warp.schedule, settings);
            outcome.machine = subject.machine().into();
            outcome.notes.push("The kernel is to blame: independent lanes fail too.".into());
            return outcome;
        }
        let mut source_warp = logging(self.source_warp());
        source_warp.log.volatiles = Some(Vec::new());
        let source_run = self.own.run(source_warp, self.source_steps(), &mut []);
        let run = self.run(logging(self.warp(schedule)), &mut []);
        let again = (self.judge(&run) == Judgement::Fails(failure)).then_some(failure);

        let is_output = failure == Failure::Memory && subject.is_output();
        let widest = if is_output { self.widest_memory(&run.warp.data.memory) } else { None };
        let source = Expected {
            kernel: &self.source.kernel,
            observed,
            run: &source_run,
            widest: widest.as_ref(),
            shares_memory: baseline.run.is_contended(),
            can_hang: failure == Failure::Hang && self.source_can_hang(),
        };
        let (input, is_in_file) = (&baseline.input, baseline.is_declared());
        let mut outcome =
            Explainer { subject, run: &run, input, is_in_file, source: Some(source) }.explain(again, schedule);
        if outcome.is_failure() {
            self.blame_uniform_registers(schedule, &mut outcome);
        }
        if let Frozen::Narrowly(bits @ 1..) = schedule.frozen {
            outcome.notes.push(format!("It shows when the output's undefined bits are those of {bits:#x}."));
        }
        match schedule.warps {
            WarpOrder { parts_lanes: true, .. } => {
                outcome.notes.push("It shows when one lane runs ahead of its warp.".into())
            }
            WarpOrder { is_reversed: true, .. } => outcome.notes.push("It shows when the last warp runs ahead.".into()),
            _ => {}
        }
        if schedule.sides != settings.schedule.sides {
            outcome
                .notes
                .push(format!("It shows with `--sides {}`: hardware may run either side first.", schedule.sides));
        }
        outcome
    }

    /// Whether independent lanes hang too, on their one schedule or on another that is fair.
    pub fn source_can_hang(&self) -> bool {
        let baseline = self.baseline;
        let search =
            || can_hang(self.reference, &baseline.input, self.settings.searches.for_reference(baseline.is_declared()));
        baseline.run.hangs()
            || (baseline.shares_memory() && self.can_search() && *baseline.can_hang.get_or_init(search))
    }
}
