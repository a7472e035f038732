//! Reads the listings that `nvdisasm` prints: sm_50 to sm_62 as programs for `tokens`, and sm_70 to
//! sm_90 as programs for `barriers` and `hanoi`.
//!
//! Each instruction becomes a few of the shared data operations, which carry its line, or a control
//! instruction. An opcode, modifier or operand that no rule takes makes the whole kernel unsupported,
//! by name, even where it would never run.
//!
//! What it can miss: NVIDIA publishes no semantics for SASS, so the rules come from open-source drivers
//! and emulators, and from comparing compiled kernels with their sources. Every instruction completes
//! before the next, so a wrong stall count, scoreboard wait or fence goes unseen.

mod arithmetic;
mod bits;
mod compare;
mod control;
mod decoder;
mod flags;
mod float;
mod lanes;
mod launch;
mod listing;
mod memory;
mod statement;
mod table;
#[cfg(test)]
mod tests;

pub use listing::is_listing;

use self::control::assemble;
use self::launch::Launch;
use self::listing::Entry;
use super::load::{Content, Request, Unit};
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

/// The machine that models a listing's hardware.
pub fn own_machine(text: &str) -> Option<&'static str> {
    text.lines().find_map(|line| listing::generation(line.trim())).map(|generation| machines(generation)[0])
}

/// Each kernel of a listing, launched as its source is, or with zeroed memory if it has none.
pub fn read(text: &str, request: Request) -> Result<Vec<Unit>, SyntaxError> {
    let entries = listing::kernels(text)?;
    let only_source = request.sources.first().filter(|_| request.sources.len() == 1 && entries.len() == 1);
    let unit = |entry: &Entry| {
        let machine = request.machine.map_or(entry.machines()[0], |machine| machine.name);
        let is_source = |source: &&&Interface| source.name == entry.name || ptx::symbol(&source.name) == *entry.name;
        let (name, program) = match request.sources.iter().find(is_source).or(only_source) {
            Some(source) => (&source.name, entry.load(source, machine)),
            None => (&entry.name, entry.load(&entry.interface(request.lanes.unwrap_or(ptx::LANES)), machine)),
        };
        Unit { name: name.clone(), content: program.map(Content::Program) }
    };
    Ok(entries.iter().map(unit).collect())
}

impl Entry {
    fn is_before_volta(&self) -> bool {
        self.generation < VOLTA
    }

    fn machines(&self) -> &'static [&'static str] {
        machines(self.generation)
    }

    /// Its program for `machine`, launched with the lanes, buffers and arguments of `source`.
    fn load(&self, source: &Interface, machine: &str) -> Result<Box<dyn Executable>, Unsupported> {
        let generation = self.generation;
        if !(50..=90).contains(&generation) {
            return Err(Unsupported(format!("sm_{generation} is not supported, only sm_50 to sm_90")));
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
