//! Runs a kernel or a machine program on one input, in any domain.

mod alignment;
mod binding;
mod gates;
mod runner;
mod scheduler;
#[cfg(test)]
mod tests;
mod watcher;

pub(crate) use crate::machine::Issued;
pub use gates::Held;
pub use runner::{Code, Origin, Run, Runner, Subject};
pub use watcher::{Watched, Watcher};
