//! Reads the AMDGCN assembly that `llc` and clang print for gfx9 to gfx11, as programs for `execmask`.
//!
//! A listing is split into kernels, and each is decoded by itself. Each instruction becomes a few of the
//! shared data operations, which carry its line, or one of the machine's control instructions. Whatever the tables
//! do not list makes the whole kernel unsupported, by name, even where it would never run.
//!
//! What it can miss: every instruction completes before the next, so a missing wait count, hazard NOP or cache
//! flush goes unseen. Operands mean what the text says, whether or not the processor can encode them.

mod alu;
mod builder;
mod constants;
mod decode;
mod formula;
mod launch;
mod listing;
mod memory;
mod syntax;
mod table;
mod target;
#[cfg(test)]
mod tests;

pub use listing::is_listing;

use crate::kernel::{Interface, Processor, SyntaxError};
use crate::machine::execmask::Execmask;
use crate::machine::forkjoin::Forkjoin;
use crate::machine::{Executable, Loaded, Machine, Unsupported};

/// The kernels of a listing. Each is decoded only when it is asked for.
pub struct Listing<'a> {
    functions: Vec<listing::Function<'a>>,
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str) -> Result<Listing<'a>, SyntaxError> {
        Ok(Listing { functions: listing::kernels(text)? })
    }

    pub fn names(&self) -> Vec<&str> {
        self.functions.iter().map(|function| function.name).collect()
    }

    /// The kernel that was compiled from the function `source_name`, as a position in [`Listing::names`].
    pub fn find(&self, source_name: &str) -> Option<usize> {
        self.functions.iter().position(|function| function.name == source_name)
    }

    pub fn processor(&self, index: usize) -> Processor {
        self.functions[index].processor()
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
        self.functions[index].program(source).map(load)
    }
}
