//! Checks GPU (SIMT) control flow without a GPU.

mod analysis;
mod campaign;
mod check;
mod cli;
mod format;
mod generate;
pub mod kernel;
pub mod machine;
mod reference;
mod report;
mod smt;
#[cfg(test)]
mod testing;
mod transform;
pub mod warp;

#[doc(hidden)]
pub use cli::main as command_line;
