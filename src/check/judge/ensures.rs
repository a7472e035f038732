//! A run that is compared with nothing: it can trap, hang, or fail an `ensure` line.

use super::Failure;
use crate::kernel::{Ensure, Interface, Term};
use crate::run::Run;
use crate::warp::{Ending, Memory};

/// What is wrong with a run by itself. `ensure` lines are about the declared input only.
pub fn own_failure(run: &Run, input: &Interface, is_declared: bool) -> Option<Failure> {
    match run.ending {
        Ending::Finished if is_declared => failing_ensure(input, &run.warp.data.memory),
        Ending::Finished | Ending::OutOfSteps => None,
        Ending::Stuck | Ending::Repeats { .. } => Some(Failure::Hang),
        Ending::Trapped(_) => Some(Failure::Trap),
    }
}

/// The value of an `ensure` line's term. `memory` may hold the buffers of `input` in another order.
pub fn term_value(term: Term, lane: u32, input: &Interface, memory: &Memory) -> Option<u32> {
    match term {
        Term::Number(number) => Some(number.value(lane, input.lanes)),
        Term::Word(buffer, index) => {
            let buffer = memory.extents.position(|extent| extent.name == input.buffers[buffer].name)?;
            memory.words(buffer).nth(index.value(lane, input.lanes) as usize)?.defined().map(|bits| bits as u32)
        }
    }
}

pub fn failing_ensure(input: &Interface, memory: &Memory) -> Option<Failure> {
    let holds = |ensure: &Ensure, lane| {
        let sides = term_value(ensure.left, lane, input, memory).zip(term_value(ensure.right, lane, input, memory));
        sides.is_some_and(|(left, right)| ensure.relation.holds(left, right))
    };
    for (number, ensure) in input.ensures.iter().enumerate() {
        if let Some(lane) = (0..input.lanes).find(|&lane| !holds(ensure, lane)) {
            return Some(Failure::Ensure(number, lane));
        }
    }
    None
}
