//! Textual LLVM IR, as versions 14 to 22 print and read it. Nothing here links LLVM.

mod write;

pub use write::{Parameter, Target, parameters, write_module};
