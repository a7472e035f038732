//! Where arguments differ by lane, as a plain function's do, one lane's undefined behaviour need not cost the
//! whole input.

use crate::kernel::{ArgValue, Argument, Interface};
use crate::run::Run;
use crate::warp::{Ending, Mask};

/// Gives each lane that trapped or never ended in `run` the arguments of one that is still `good`, as long as one
/// is left. Says whether that changed the input.
pub fn spare_failing_lanes(input: &mut Interface, run: &Run, good: &mut Mask) -> bool {
    let differs_by_lane = |argument: &Argument| argument.is_number() && matches!(argument.value, ArgValue::PerLane(_));
    let failing = match (&run.ending, &run.threads) {
        (Ending::Trapped(trap), _) if trap.is_unmodelled => return false,
        (Ending::Trapped(trap), _) => trap.lanes,
        (_, Some(threads)) => threads.live(),
        (_, None) => Mask::NONE,
    };
    let Some(donor) = (*good - failing).lowest() else { return false };
    if (*good & failing).is_empty() || !input.arguments.iter().any(differs_by_lane) {
        return false;
    }
    *good -= failing;
    for argument in input.arguments.iter_mut().filter(|argument| differs_by_lane(argument)) {
        if let ArgValue::PerLane(values) = &mut argument.value {
            values.resize(input.lanes as usize, 0);
            for lane in (Mask::first(input.lanes) - *good).iter() {
                values[lane as usize] = values[donor as usize];
            }
        }
    }
    true
}
