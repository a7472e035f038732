//! Rewrites of kernels: what lowerings share, and the steps of shrinking.

mod launch;
mod loops;
mod prepare;
mod reduce;
pub mod structure;

pub use launch::with_only_ids;
pub use loops::structure_loops;
pub use prepare::{Calls, callers_first, prepare};
pub use reduce::{drop_unused, reductions};

/// Why a kernel cannot be handled. Its verdict is then `unknown`, with this reason.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub String);
