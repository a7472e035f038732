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
#[cfg(test)]
mod tests;

pub use listing::is_listing;

use super::load::{Content, Request, Unit};
use crate::kernel::SyntaxError;
use crate::machine::execmask::Execmask;
use crate::machine::forkjoin::Forkjoin;
use crate::machine::{Loaded, Machine};

/// Each kernel of a listing, launched as its source is, or with zeroed memory if it has none.
pub fn read(text: &str, request: Request) -> Result<Vec<Unit>, SyntaxError> {
    let functions = listing::kernels(text)?;
    let only_source = request.sources.first().filter(|_| request.sources.len() == 1 && functions.len() == 1);
    let is_forkjoin = request.machine.is_some_and(|machine| machine.name == Forkjoin::NAME);
    let load = if is_forkjoin { Loaded::<Forkjoin>::boxed } else { Loaded::<Execmask>::boxed };
    let unit = |function: &listing::Function| {
        let program = match request.sources.iter().find(|source| *source.name == *function.name).or(only_source) {
            Some(source) => function.program(source),
            None => function.program(&function.own_interface(request.lanes)),
        };
        let content = program.map(load).map(Content::Program);
        Unit { name: function.name.into(), content }
    };
    Ok(functions.iter().map(unit).collect())
}
