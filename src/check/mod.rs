//! The three properties, their verdicts, and counterexamples.
//!
//! A [`Checker`] runs a kernel on the reference, once for each input, and then judges any number of
//! [`Subject`]s against those runs. Judging is quick and says little. A failure is then run again with
//! everything logged, and only what that replay confirms is explained and shown.

#[cfg(feature = "smt")]
mod all_inputs;
#[cfg(all(test, feature = "smt"))]
mod all_inputs_tests;
#[cfg(test)]
mod amdgcn_tests;
mod baseline;
mod checker;
mod explain;
mod first_wrong;
mod hang;
mod hazard;
mod inputs;
pub mod ir;
mod judge;
mod lanes;
#[cfg(test)]
mod llvm_tests;
#[cfg(test)]
mod mutants;
mod outcome;
mod pair;
mod paths;
mod pins;
mod reachable;
#[cfg(test)]
mod sass_tests;
mod schedules;
mod searches;
mod shrink;
#[cfg(feature = "smt")]
mod solved;
mod solver;
mod subject;
mod target;
mod uniform;

pub use checker::{Checker, Settings, check_alone, run_alone};
pub use hazard::lockstep_hazard;
pub use inputs::describe as describe_input;
pub use outcome::{Outcome, Picture, Side, Spot, Witness};
pub use pair::take_output;
pub use pins::Pin;
pub use searches::Searches;
#[cfg(feature = "proptest")]
pub use shrink::Shrinker;
pub use shrink::{reproducer, shrink};
pub use solver::Solving;
pub use subject::{Issued, Origin, Run, Subject};
pub use target::Target;
pub use uniform::DIVERGENT_UNIFORM;
