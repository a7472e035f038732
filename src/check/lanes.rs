//! Where arguments differ by lane, as a plain function's do, one lane's undefined behaviour need not cost the
//! whole input.

use super::{Run, Settings};
use crate::kernel::{ArgValue, Interface};
use crate::reference::Reference;
use crate::warp::{Ending, Mask};

/// Gives each lane that traps or never ends the arguments of one that has not, as long as one is left.
pub fn spare_failing_lanes(reference: &Reference, input: &mut Interface, settings: &Settings) {
    let mut good = Mask::first(input.lanes);
    while input.arguments.iter().any(|argument| matches!(argument.value, ArgValue::PerLane(_))) {
        let run = Run::of_reference(reference, reference.warp(input), settings.source_steps(false));
        let failing = match (&run.ending, &run.threads) {
            (Ending::Trapped(trap), _) => trap.lanes,
            (_, Some(threads)) => threads.live(),
            (_, None) => Mask::NONE,
        };
        let Some(donor) = (good - failing).lowest().filter(|_| (good & failing).any()) else { return };
        good -= failing;
        for argument in &mut input.arguments {
            if let ArgValue::PerLane(values) = &mut argument.value {
                values.resize(input.lanes as usize, 0);
                (Mask::first(input.lanes) - good)
                    .iter()
                    .for_each(|lane| values[lane as usize] = values[donor as usize]);
            }
        }
    }
}
