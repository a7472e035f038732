//! A pass that leaves each thread's meaning alone can still make lockstep hang, by moving the place where
//! lanes meet. LLVM promises no progress between lanes, so that is reported apart from a miscompile.

use super::inputs::Input;
use super::outcome::{Outcome, Side};
use super::trial::Bench;
use crate::kernel::{Source, Verdict};
use crate::machine::Kind;
use crate::run::{Origin, Runner, Subject};

/// The hang of `output` on `machine`, on one of `inputs` where the source finishes there, with the program that hangs.
pub fn lockstep_hazard(
    before: &Bench,
    output: &Source,
    machine: &Kind,
    inputs: &[Input],
) -> Option<(Subject, Outcome)> {
    if inputs.is_empty() {
        return None;
    }
    let settings = before.settings;
    let lower = |source: &Source| {
        Some(Subject::Program((machine.lower)(&source.kernel, &settings.options).ok()?, Origin::Lowered))
    };
    let (old, new) = (lower(before.source?)?, lower(output)?);
    // The input has to stay as it is, to be given to both sides.
    let after = Bench {
        source: Some(output),
        own: Runner::of_kernel(&output.kernel, Origin::Own),
        settings,
        is_declared: true,
    };
    let bound = Runner::of_kernel(&output.kernel, Origin::Written);
    for input in inputs {
        let values = bound.bind(&input.values).into_owned();
        let mut hang = after.outcome_on(Some(&new), Input { values, kind: input.kind });
        if hang.verdict != Verdict::Deadlock || before.outcome_on(Some(&old), input.clone()).verdict != Verdict::Ok {
            continue;
        }
        hang.kernel = input.values.name.clone();
        hang.message = format!("the pass keeps each thread's meaning, but makes lockstep hang: {}", hang.message);
        hang.notes.insert(
            0,
            format!("Before the pass it finishes on `{}`. This is a hazard, not a miscompile.", machine.name),
        );
        (hang.evidence.launch.lanes, hang.evidence.launch.threads) = (input.values.lanes, input.values.block());
        for spot in &mut hang.spots {
            spot.side = Side::After;
        }
        if let Some(witness) = &mut hang.witness {
            witness.input = input.values.clone();
        }
        return Some((new, hang));
    }
    None
}
