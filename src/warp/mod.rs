//! The data side of a warp: masks, registers, memory, and what each data operation does.
//!
//! Control flow reaches data only through a [`Domain`]. [`Warp`] is the domain of concrete values.

mod access;
mod arrivals;
mod budget;
mod callees;
mod clocks;
mod concrete;
mod domain;
mod ending;
mod float;
mod log;
mod mask;
mod memory;
mod objects;
mod races;
mod registers;
pub(crate) mod scalar;
mod schedule;
mod screen;
mod seating;
mod sharing;
#[cfg(target_arch = "x86_64")]
mod simd;
mod sync;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use arrivals::{Arrival, Arrivals};
pub(crate) use budget::Budget;
pub(crate) use callees::{SOME_OBJECT, digested};
pub(crate) use clocks::Clock;
pub(crate) use concrete::{Data, Warp};
pub use domain::{Domain, Trap, Trapped};
pub(crate) use ending::{Ending, Repeats};
pub(crate) use log::{Access, Entered, Log};
pub use mask::Mask;
pub(crate) use memory::{Memory, pointer_to};
pub(crate) use objects::Sizes;
pub(crate) use races::{Conflict, Lookout, MOST_CONFLICTS, Races, Touch};
pub(crate) use registers::{Registers, Start};
pub(crate) use schedule::{Choices, Frozen, LaneOrder, Schedule, SideOrder, WarpOrder};
pub(crate) use screen::Screen;
pub(crate) use seating::Seating;
pub(crate) use sharing::{ReadRegisters, Sharing};
pub(crate) use sync::{group_by_value, missing_at_sync, sync_groups};
pub(crate) use value::Value;
