//! Runs a kernel or a machine program on one input, in any domain.

mod alignment;
mod binding;
mod gates;
mod runner;
mod scheduler;
mod watcher;

pub use gates::Held;
pub use runner::{Code, Issued, Origin, Run, Runner, Subject};
pub use watcher::{Watched, Watcher};
