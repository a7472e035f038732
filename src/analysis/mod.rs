//! Facts about control-flow graphs. Nothing here recurses on the graph.

mod cfg;
mod control_dependence;
mod cycles;
mod dominators;
mod liveness;
mod loop_form;
#[cfg(test)]
mod tests;

pub use cfg::Cfg;
pub use control_dependence::{Edge, control_dependence};
pub use cycles::{CycleId, Cycles};
pub use dominators::{Dominators, PostDominators};
pub use liveness::Liveness;
pub use loop_form::LoopForm;
