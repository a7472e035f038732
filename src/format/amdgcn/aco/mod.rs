//! Reads the compute shaders that ACO, the compiler of Mesa's Vulkan driver for AMD, prints.
//!
//! The instructions are LLVM's disassembly, and go through the same decoder as `llc`'s. What differs is around them:
//! there is no descriptor and no metadata, so `examples/vulkan` writes a header in their place, and memory is reached
//! through Vulkan's descriptor sets.
//!
//! What it can miss: the header is taken at its word.

mod launch;
mod text;

pub use launch::{Driver, start_shader};
pub use text::{FIRST_DIRECTIVE, Shader, parse};
