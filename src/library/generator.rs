//! The options of random kernels, as one value.

use crate::generate::{Family, random_kernel, rng};
use crate::kernel::{Kernel, limits};

/// Makes random kernels. With the `proptest` feature, it is a strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generator {
    family: Family,
    blocks: usize,
    lanes: Option<u32>,
}

/// `Mixed` kernels of up to 16 blocks, with 1 to 64 lanes.
impl Default for Generator {
    fn default() -> Generator {
        Generator { family: Family::Mixed, blocks: 16, lanes: None }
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

    /// The kernel of `seed`.
    pub fn kernel(&self, seed: u64) -> Kernel {
        random_kernel(self.family, self.blocks, self.lanes, &mut rng(seed, 0))
    }
}
