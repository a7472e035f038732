//! Runs a machine on concrete values until it ends, sticks or repeats itself.

use std::cell::RefCell;

use super::{Execution, Issued, Pc, Step};
use crate::warp::{Data, Ending, Mask, Repeats, Trapped, Warp};

/// Called after each issued instruction.
pub trait Observer: FnMut(Pc, Mask, &dyn Execution, &Warp) {}

impl<F: FnMut(Pc, Mask, &dyn Execution, &Warp)> Observer for F {}

/// States are compared this seldom, so that a long run pays almost nothing for it.
const STEPS_BETWEEN_LOOKS: u64 = 64;

/// The instruction that a step issued, or else how the run ends.
#[inline]
pub(super) fn issue_of(step: Trapped<Step>) -> Result<(Pc, Mask), Ending> {
    match step {
        Ok(Step::Issued(pc, lanes)) => Ok((pc, lanes)),
        Ok(Step::Finished) => Err(Ending::Finished),
        Ok(Step::Stuck) => Err(Ending::Stuck),
        Err(trap) => Err(Ending::Trapped(trap)),
    }
}

/// Steps at most `max_steps` times. After `Ending::Repeats`, the period is the shortest one.
pub fn run(execution: &mut dyn Execution, warp: &mut Warp, max_steps: u64, mut observe: impl Observer) -> Ending {
    run_by(execution, warp, max_steps, |execution, warp, count| {
        for _ in 0..count {
            match issue_of(execution.step(warp)) {
                Ok((pc, lanes)) => observe(pc, lanes, execution, warp),
                Err(ending) => return Some(ending),
            }
        }
        None
    })
}

/// The same, and faster, where instructions are only counted.
pub fn run_counting(execution: &mut dyn Execution, warp: &mut Warp, max_steps: u64, issued: &mut [Issued]) -> Ending {
    run_by(execution, warp, max_steps, |execution, warp, count| execution.steps(warp, count, issued))
}

/// `advance` takes a number of steps, unless the run ends first.
fn run_by(
    execution: &mut dyn Execution,
    warp: &mut Warp,
    max_steps: u64,
    mut advance: impl FnMut(&mut dyn Execution, &mut Warp, u64) -> Option<Ending>,
) -> Ending {
    let mut repeats = Repeats::<(u32, Data)>::new();
    let mut last_lap: Option<((u32, Data), u64)> = None;
    let mut steps = 0;
    while steps < max_steps || last_lap.is_some() {
        // The last lap goes step by step, to find the shortest period.
        let count = if last_lap.is_some() { 1 } else { STEPS_BETWEEN_LOOKS.min(max_steps - steps) };
        if let Some(ending) = advance(execution, warp, count) {
            return ending;
        }
        steps += count;
        let execution = RefCell::new(&mut *execution);
        let is_same = |(state, data): &(u32, Data)| execution.borrow().is_at(*state) && *data == warp.data;
        let copy = || (execution.borrow_mut().save(), warp.data.clone());
        if let Some((start, then)) = &last_lap {
            if is_same(start) {
                return Ending::Repeats { period: steps - then };
            }
        } else if steps % STEPS_BETWEEN_LOOKS == 0
            && warp.schedule.is_fixed()
            && repeats.look(steps, is_same, copy).is_some()
        {
            last_lap = Some((copy(), steps));
        }
    }
    Ending::OutOfSteps
}
