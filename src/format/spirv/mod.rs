//! Reads the compute shaders of a SPIR-V module.
//!
//! - A binary module is listed first, as `spirv-dis --raw-id` would, so that a report can point at an instruction.
//! - Vectors, matrices, arrays and structures are split into scalars. A small variable of a function lives in registers.
//! - Pointers are followed while reading, as logical addressing allows, and calls are inlined.
//! - Each binding is a guessed buffer, and each push constant an argument. Two modules share those by set, binding and
//!   offset.
//!
//! What it can miss: a missing memory barrier, and all that shows only where a specialization constant has another
//! value than its default.

mod arithmetic;
mod atomics;
mod binary;
mod composites;
mod constants;
mod control;
mod entry;
mod extended;
mod floats;
mod images;
mod launch;
mod memory;
mod reader;
mod subgroups;
mod syntax;
mod table;
mod types;
mod variables;

pub use binary::{disassemble, is_spirv};
pub use syntax::{Module, is_module};
