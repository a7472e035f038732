//! Checks GPU (SIMT) control flow without a GPU.

mod analysis;
mod format;
pub mod kernel;
pub mod machine;
mod reference;
#[cfg(test)]
mod testing;
mod transform;
pub mod warp;
