//! The static check of a predicated program, made exact by the solver where it can be.

use super::Prover;
use crate::check::explain::explain_alarm;
use crate::check::outcome::{Outcome, Side};
use crate::kernel::Verdict;
use crate::machine::Program;
use crate::machine::predicated::{Instr, may_be_undefined};
use crate::run::Subject;

impl Prover<'_> {
    pub(super) fn check_predicates(&self, subject: Option<&Subject>, outcome: &mut Outcome) {
        if !matches!(outcome.verdict, Verdict::Ok | Verdict::Convergence | Verdict::Uninitialized) {
            return;
        }
        let executable = subject.map_or(self.bench.own.program(), Subject::program);
        let Some(program) = executable.and_then(|it| it.program().downcast_ref::<Program<Instr>>()) else { return };
        let is_confirmed = outcome.verdict == Verdict::Uninitialized;
        let (alarm, mut doubt) = match may_be_undefined(program) {
            Ok(None) => return,
            Ok(Some(alarm)) if is_confirmed => return outcome.notes.push(explain_alarm(&alarm, program)),
            Ok(Some(alarm)) => (Some(alarm.line), explain_alarm(&alarm, program)),
            Err(_) if is_confirmed => return,
            Err(unsupported) => (None, unsupported.0),
        };
        #[cfg(feature = "smt")]
        if self.bench.settings.solving.solve > 0 {
            match self.settle_alarm(subject, program) {
                Ok(None) => {
                    return outcome.notes.push(format!("{doubt}, but the solver proves that no input reads one"));
                }
                Ok(Some(failure)) => {
                    outcome.replace_with(failure);
                    return outcome.notes.push(doubt);
                }
                Err(why) => outcome.notes.push(format!("the solver could not settle it: {why}")),
            }
        }
        if let Some(line) = alarm {
            let side = subject.map_or(Side::Before, |subject| Side::of(&subject.runner()));
            outcome.point_at(side, line, "may be read here before it is written");
            doubt += ", but no input that was tried goes that way";
        }
        (outcome.verdict, outcome.message, outcome.is_lawful) = (Verdict::Unknown, doubt, false);
    }
}
