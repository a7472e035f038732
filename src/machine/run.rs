//! Runs a machine on concrete values until it ends, sticks or repeats itself.

use std::cell::RefCell;

use super::{Execution, Pc, Step};
use crate::warp::{Data, Ending, Mask, Repeats, Warp};

/// Called after each issued instruction.
pub trait Observer: FnMut(Pc, Mask, &dyn Execution, &Warp) {}

impl<F: FnMut(Pc, Mask, &dyn Execution, &Warp)> Observer for F {}

/// States are compared this seldom, so that a long run pays almost nothing for it.
const STEPS_BETWEEN_LOOKS: u64 = 64;

/// Steps at most `max_steps` times. After `Ending::Repeats`, the period is the shortest one.
pub fn run(execution: &mut dyn Execution, warp: &mut Warp, max_steps: u64, mut observe: impl Observer) -> Ending {
    let mut repeats = Repeats::<(u32, Data)>::new();
    let mut last_lap: Option<((u32, Data), u64)> = None;
    let mut steps = 0;
    while steps < max_steps || last_lap.is_some() {
        match execution.step(warp) {
            Ok(Step::Issued(pc, lanes)) => observe(pc, lanes, execution, warp),
            Ok(Step::Finished) => return Ending::Finished,
            Ok(Step::Stuck) => return Ending::Stuck,
            Err(trap) => return Ending::Trapped(trap),
        }
        steps += 1;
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
