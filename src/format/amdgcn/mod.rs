//! Reads the AMDGCN assembly that `llc` and clang print for gfx9 to gfx12, as programs for `execmask`. `aco` adds
//! what Mesa's listings need.
//!
//! A listing is split into functions, and each is decoded with those that it calls. Each instruction becomes a few of
//! the shared data operations, which carry its line, or one of the machine's control instructions. Whatever no rule
//! takes becomes a trap, which makes the verdict `unknown`, by name, if the wave gets there.
//!
//! What it can miss: every instruction completes before the next, so a missing wait count, hazard NOP or cache
//! flush goes unseen. Operands mean what the text says, whether or not the processor can encode them.

mod aco;
mod address;
mod alu;
mod builder;
mod convention;
mod decode;
mod floats;
mod foreign;
mod formula;
mod indexing;
mod lanes;
mod launch;
mod listing;
mod memory;
mod metadata;
mod packed;
mod packing;
mod symbols;
mod syntax;
mod table;
mod target;
#[cfg(test)]
mod tests;

pub use listing::{Listing, is_listing};

use crate::kernel::Interface;
use crate::machine::execmask::Execmask;
use crate::machine::forkjoin::Forkjoin;
use crate::machine::{Executable, Loaded, Machine, Unsupported};

impl Listing<'_> {
    /// The kernels, and the functions that code outside can call.
    pub fn names(&self) -> Vec<&str> {
        self.functions.keys().take(self.entries).copied().collect()
    }

    /// What was compiled from the function `source_name`, as a position in [`Listing::names`].
    pub fn find(&self, source_name: &str) -> Option<usize> {
        self.functions.get_index_of(source_name).filter(|&index| index < self.entries)
    }

    /// Whether it is a Vulkan shader, whose buffers have bindings.
    pub fn is_shader(&self) -> bool {
        self.aco.is_some()
    }

    /// The machine that models the kernel's hardware, even if the kernel cannot be decoded.
    pub fn machine(&self, _index: usize) -> &'static str {
        Execmask::NAME
    }

    /// The kernel's program, over the memory and the arguments of `source`, or over guessed ones. It runs on its own
    /// machine unless another is named, with any number of lanes up to the wave's.
    pub fn program(
        &self,
        index: usize,
        source: Option<&Interface>,
        machine: Option<&str>,
    ) -> Result<Box<dyn Executable>, Unsupported> {
        let load = match machine.unwrap_or(self.machine(index)) {
            Execmask::NAME => Loaded::<Execmask>::boxed,
            Forkjoin::NAME => Loaded::<Forkjoin>::boxed,
            other => return Err(Unsupported(format!("AMDGCN code runs on execmask and forkjoin, not on {other}"))),
        };
        self.decode(index, source).map(load)
    }
}
