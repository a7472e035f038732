//! Reads the AMDGCN assembly that `llc` and clang print for gfx9 to gfx11, as programs for `execmask`.
//!
//! [`kernels`] splits a listing, and [`Function::program`] decodes one kernel. Each instruction becomes a few of the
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

pub use listing::{Function, is_listing, kernels};
