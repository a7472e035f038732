//! Runs a kernel or a machine program on one input, in any domain.

mod runner;
mod watcher;

pub use runner::{Code, Issued, Origin, Run, Runner, Subject};
pub use watcher::{Watched, Watcher};
