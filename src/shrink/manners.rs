//! How well a kernel behaves on its own input. Shrinking must not make that worse, or a test of a pass would end
//! up with a kernel that fails by itself.

use crate::kernel::Kernel;
use crate::run::{Origin, Runner};
use crate::warp::Ending;

#[derive(Clone, Copy)]
pub struct Manners {
    /// Soon, and without undefined behaviour.
    pub ends: bool,
    pub is_race_free: bool,
}

impl Manners {
    pub fn of(kernel: &Kernel) -> Manners {
        let runner = Runner::of_kernel(kernel, Origin::Own);
        let mut warp = runner.warp(&kernel.interface);
        runner.watch(&mut warp);
        let run = runner.run(warp, 100 * (kernel.blocks.len() as u64 + 50), &mut []);
        Manners { ends: run.ending == Ending::Finished, is_race_free: !run.is_contended() }
    }

    pub fn are_kept_by(self, kernel: &Kernel) -> bool {
        let new = Manners::of(kernel);
        new.ends >= self.ends && new.is_race_free >= self.is_race_free
    }
}
