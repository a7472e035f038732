//! The options of random kernels, as one value.

use strum::VariantArray;

use crate::generate::rich::{self, Feature};
use crate::generate::{Family, random_kernel, random_lanes, rng};
use crate::kernel::{Kernel, limits};

/// Makes random kernels. With the `proptest` feature, it is a strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generator {
    pub(super) family: Family,
    blocks: usize,
    lanes: Option<u32>,
    is_rich: bool,
}

/// `Mixed` kernels of up to 16 blocks, with 1 to 64 lanes.
impl Default for Generator {
    fn default() -> Generator {
        Generator { family: Family::Mixed, blocks: 16, lanes: None, is_rich: false }
    }
}

impl Generator {
    /// Makes kernels of this family.
    pub fn family(self, family: Family) -> Generator {
        Generator { family, ..self }
    }

    /// Makes kernels of up to this many blocks, which is brought within 1 to 50,000.
    pub fn blocks(self, most: usize) -> Generator {
        Generator { blocks: most.clamp(1, limits::BLOCKS / 2), ..self }
    }

    /// Makes kernels with this many lanes, which is brought within 1 to 64.
    pub fn lanes(self, lanes: u32) -> Generator {
        Generator { lanes: Some(lanes.clamp(1, limits::LANES)), ..self }
    }

    /// Makes the kernels that `fuzz` gives a compiler: each has a few of atomics, ballots, other widths, floats, private
    /// and shared memory, calls and many live values. The families `Sync`, `Convergent`, `Block` and `Shader` stay as they are.
    pub fn rich(self) -> Generator {
        Generator { is_rich: true, ..self }
    }

    /// The kernel of `seed`.
    pub fn kernel(&self, seed: u64) -> Kernel {
        let rng = &mut rng(seed, 0);
        if self.is_rich && rich::takes_features(self.family) {
            let lanes = self.lanes.unwrap_or_else(|| random_lanes(rng));
            return rich::kernel(self.family, self.blocks, lanes, Feature::VARIANTS, rng).kernel;
        }
        random_kernel(self.family, self.blocks, self.lanes, rng)
    }
}
