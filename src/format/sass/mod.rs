//! Reads the listings that `nvdisasm` and `cuobjdump` print: sm_50 to sm_62 as programs for `tokens`, and sm_70 to
//! sm_121 as programs for `barriers` and `hanoi`.
//!
//! Each instruction becomes a few of the shared data operations, which carry its line, or a control
//! instruction. An opcode, modifier or operand that no rule takes becomes a trap, which makes the
//! verdict `unknown`, by name, if a lane gets there.
//!
//! What it can miss: NVIDIA publishes no semantics for SASS, so the rules come from open-source drivers
//! and emulators, and from comparing compiled kernels with their sources. Every instruction completes
//! before the next, so a wrong stall count, scoreboard wait or fence goes unseen.

mod arithmetic;
mod arrivals;
mod bits;
mod compare;
mod control;
mod decoder;
mod dump;
mod entry;
mod flags;
mod float;
mod halves;
mod lanes;
mod launch;
mod link;
mod listing;
mod maxwell;
mod memory;
mod opaque;
mod runtime;
mod statement;
mod table;
#[cfg(test)]
mod tests;
mod variables;
mod volta;

use std::marker::PhantomData;

pub use listing::is_listing;

use self::control::assemble;
use self::entry::Entry;
use self::launch::Launch;
use super::ptx;
use crate::kernel::{Interface, SyntaxError, limits};
use crate::machine::barriers::Barriers;
use crate::machine::hanoi::Hanoi;
use crate::machine::tokens::Tokens;
use crate::machine::{Executable, Loaded, Machine, Unsupported};

const VOLTA: u32 = 70;

/// The machines that can run a generation's code. The first models its hardware.
fn machines(generation: u32) -> &'static [&'static str] {
    if generation < VOLTA { &[Tokens::NAME] } else { &[Barriers::NAME, Hanoi::NAME] }
}

/// The kernels of a listing. Each is decoded only when it is asked for.
pub struct Listing<'a> {
    entries: Vec<Entry>,
    text: PhantomData<&'a str>,
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str) -> Result<Listing<'a>, SyntaxError> {
        let entries = if dump::is_dump(text) { dump::kernels(text)? } else { listing::kernels(text)? };
        Ok(Listing { entries, text: PhantomData })
    }

    pub fn names(&self) -> Vec<&str> {
        self.entries.iter().map(|entry| &*entry.name).collect()
    }

    /// The kernel that was compiled from the function `source_name`, as a position in [`Listing::names`].
    pub fn find(&self, source_name: &str) -> Option<usize> {
        let named = |name: &str| self.entries.iter().position(|entry| *entry.name == *name);
        named(source_name).or_else(|| named(&ptx::symbol(source_name)))
    }

    /// The machine that models the kernel's hardware, even if the kernel cannot be decoded.
    pub fn machine(&self, index: usize) -> &'static str {
        self.entries[index].machines()[0]
    }

    /// The kernel's program, over the memory and the arguments of `source`, or over guessed ones. It runs on its own
    /// machine unless another is named, with any number of lanes up to the warp's.
    pub fn program(
        &self,
        index: usize,
        source: Option<&Interface>,
        machine: Option<&str>,
    ) -> Result<Box<dyn Executable>, Unsupported> {
        self.entries[index].load(source, machine.unwrap_or(self.machine(index)))
    }
}

impl Entry {
    fn is_before_volta(&self) -> bool {
        self.generation < VOLTA
    }

    fn machines(&self) -> &'static [&'static str] {
        machines(self.generation)
    }

    fn load(&self, source: Option<&Interface>, machine: &str) -> Result<Box<dyn Executable>, Unsupported> {
        let generation = self.generation;
        if !(50..=121).contains(&generation) {
            return Err(Unsupported(format!("sm_{generation} is not supported, only sm_50 to sm_121")));
        }
        if self.items.len() > limits::OPERATIONS {
            return Err(Unsupported(format!("`{}` has more than {} lines", self.name, limits::OPERATIONS)));
        }
        let launch = Launch::new(self, source)?;
        match (machine, self.is_before_volta()) {
            (Tokens::NAME, true) => assemble(launch).map(Loaded::<Tokens>::boxed),
            (Barriers::NAME, false) => assemble(launch).map(Loaded::<Barriers>::boxed),
            (Hanoi::NAME, false) => assemble(launch).map(Loaded::<Hanoi>::boxed),
            _ => Err(Unsupported(format!(
                "sm_{generation} code runs on {}, not on {machine}",
                self.machines().join(" and ")
            ))),
        }
    }
}
