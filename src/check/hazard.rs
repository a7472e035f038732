//! A pass that leaves each thread's meaning alone can still make lockstep hang, by moving the place where
//! lanes meet. LLVM promises no progress between lanes, so that is reported apart from a miscompile.

use super::{Checker, Origin, Outcome, Settings, Side, Subject};
use crate::kernel::{Kernel, Op, Verdict};
use crate::machine::Kind;

/// The hang of `output` on `machine`, on an input where the source finishes there, with the program that hangs.
pub fn lockstep_hazard(source: &Checker, output: &Subject, machine: &Kind) -> Option<(Subject, Outcome)> {
    let Subject::Kernel(after) = output else { return None };
    // Lanes that never wait for one another finish in any order.
    let syncs = after.ops().any(Op::is_sync);
    let waiting =
        source.baselines.iter().filter(|baseline| baseline.flaw().is_none() && (syncs || baseline.shares_memory()));
    let settings = Settings { samples: 0, input_is_declared: false, pins: Vec::new(), ..source.settings.clone() };
    let on_machine = |kernel: &Kernel, interface| {
        let kernel = Kernel { interface, ..kernel.clone() };
        let program = Subject::Program((machine.lower)(&kernel, &settings.options).ok()?, Origin::Lowered);
        let outcome = Checker::new(&kernel, &settings).check(&program);
        Some((program, outcome))
    };
    waiting.into_iter().find_map(|baseline| {
        let (program, mut hang) = on_machine(after, output.bind(&baseline.input))?;
        if hang.verdict != Verdict::Deadlock
            || on_machine(source.kernel(), baseline.input.clone())?.1.verdict != Verdict::Ok
        {
            return None;
        }
        hang.kernel = baseline.input.name.clone();
        hang.message = format!("the pass keeps each thread's meaning, but makes lockstep hang: {}", hang.message);
        hang.notes.insert(
            0,
            format!("Before the pass it finishes on `{}`. This is a hazard, not a miscompile.", machine.name),
        );
        hang.spots.iter_mut().for_each(|spot| spot.side = Side::After);
        hang.witness.iter_mut().for_each(|witness| witness.input = baseline.input.clone());
        Some((program, hang))
    })
}
