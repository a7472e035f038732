//! PTX, NVIDIA's portable assembly: a reader for modules and for inline assembly, and a writer.

mod read;
mod write;

pub use read::{Inline, Module, Reading, is_module, new_freedom, read_inline};
pub use write::{symbol, write};

use crate::kernel::Processor;

/// The lanes of an NVIDIA warp.
pub const LANES: u32 = 32;

pub const PROCESSOR: Processor = Processor { wave: LANES, permute_reach: LANES };
