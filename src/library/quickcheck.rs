//! Kernels for quickcheck.

use quickcheck::{Arbitrary, Gen};

use super::Generator;
use crate::kernel::Kernel;
use crate::shrink::Manners;
use crate::transform::reductions;

/// quickcheck's default size of 100 gives up to 16 blocks.
impl Arbitrary for Kernel {
    fn arbitrary(generator: &mut Gen) -> Kernel {
        // quickcheck favours edge values, so one number would repeat too often to be a seed.
        let seed = (0..4).fold(0u64, |seed, _| seed.rotate_left(17) ^ u64::arbitrary(generator));
        Generator::default().blocks(generator.size() / 6).kernel(seed)
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Kernel>> {
        if self.verify().is_err() {
            return quickcheck::empty_shrinker();
        }
        let manners = Manners::of(self);
        Box::new(reductions(self, 0).flatten().filter(move |candidate| manners.are_kept_by(candidate)))
    }
}
