//! Checks GPU (SIMT) control flow without a GPU.

pub mod kernel;
