//! Explicit-state model checking, which drives the same step functions as a single run does.
//!
//! - [`interleavings`] searches every schedule of the reference, under a progress model.
//! - [`orders`] searches every choice that a machine leaves open.
//! - [`paths`] leaves the kernel's branches free, and so proves a program for all inputs.
//!
//! All three keep exact states, and search breadth first. docs/model-checking.md is the manual.

mod cycles;
mod graph;
pub mod interleavings;
pub mod orders;
pub mod paths;
mod settings;
mod store;
#[cfg(test)]
mod tests;

pub use settings::{Bound, Fairness, Progress, Reduction, Settings, Size};
