//! Kernels and machine programs on symbolic inputs: proofs over all inputs, and inputs made to order.

mod coverage;
mod domain;
mod float;
mod forks;
mod inputs;
mod meaning;
mod memory;
mod path;
mod proof;
mod solvable;
mod term;
#[cfg(test)]
mod tests;

pub use coverage::{Coverage, cover};
pub use proof::{Aim, Claim, Extent, Proof, Suspicion};
pub use solvable::Solvable;
