//! Greedy shrinking of a kernel.

use crate::kernel::Kernel;
use crate::transform::reductions;

/// Yields simpler kernels, lap after lap, until a whole lap passes in which none is accepted.
pub struct Shrinker {
    /// The simplest kernel accepted so far.
    pub kernel: Kernel,
    steps: Box<dyn Iterator<Item = Option<Kernel>>>,
    position: usize,
    lap_is_whole: bool,
}

impl Shrinker {
    pub fn new(kernel: Kernel) -> Shrinker {
        Shrinker { kernel, steps: Box::new(std::iter::empty()), position: 0, lap_is_whole: false }
    }

    /// Goes on from the step that made `smaller`, since the earlier ones have just failed.
    pub fn accept(&mut self, smaller: Kernel) {
        self.position = self.position.saturating_sub(1);
        (self.steps, self.lap_is_whole) = (Box::new(reductions(&smaller, self.position)), false);
        self.kernel = smaller;
    }
}

impl Iterator for Shrinker {
    type Item = Kernel;

    fn next(&mut self) -> Option<Kernel> {
        loop {
            self.position += 1;
            match self.steps.next() {
                Some(Some(candidate)) => return Some(candidate),
                Some(None) => {}
                None if self.lap_is_whole => return None,
                None => {
                    (self.steps, self.position, self.lap_is_whole) = (Box::new(reductions(&self.kernel, 0)), 0, true)
                }
            }
        }
    }
}

/// A kernel that `still_fails`, and that no single step can make simpler without curing it.
pub fn shrink(kernel: Kernel, mut still_fails: impl FnMut(&Kernel) -> bool) -> Kernel {
    let mut shrinker = Shrinker::new(kernel);
    while let Some(smaller) = shrinker.find(&mut still_fails) {
        shrinker.accept(smaller);
    }
    shrinker.kernel
}
