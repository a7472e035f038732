//! Other people's compilers: running them, telling how they failed, and asking LLVM's tools about their passes.

mod breakdown;
pub mod device;
mod folders;
pub mod lit;
pub mod llvm;
mod process;
pub mod spirv;
mod tool;

pub use breakdown::{Breakdown, COMPILER, HANGS};
pub use folders::files_in;
pub use process::{INTERRUPTED, Template, is_interrupted};
pub use tool::Tool;
