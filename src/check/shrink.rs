//! Greedy shrinking.

use crate::kernel::Kernel;
use crate::transform::reductions;

/// A kernel that `still_fails`, and that no single step can make simpler without curing it.
pub fn shrink(mut kernel: Kernel, mut still_fails: impl FnMut(&Kernel) -> bool) -> Kernel {
    // After a success, go on from the same step: the earlier ones have just failed. End when a whole lap fails.
    let (mut position, mut lap_is_whole) = (0, true);
    loop {
        let mut candidates = reductions(&kernel, position).enumerate();
        match candidates.find_map(|(offset, candidate)| Some((offset, candidate.filter(&mut still_fails)?))) {
            Some((offset, smaller)) => (kernel, position, lap_is_whole) = (smaller, position + offset, false),
            None if lap_is_whole => return kernel,
            None => (position, lap_is_whole) = (0, true),
        }
    }
}
