//! Other people's compilers: running them, telling how they failed, and asking LLVM's tools about their passes.

mod breakdown;
pub mod lit;
pub mod llvm;
mod process;
mod tool;

pub use breakdown::{Breakdown, COMPILER, HANGS};
pub use process::{INTERRUPTED, Template, is_interrupted};
pub use tool::Tool;
