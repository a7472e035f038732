//! SIMT machines. Each has a program form, a lowering from kernels, and a step function.
//!
//! A machine sees only its program, never the kernel, and reaches data only through a
//! [`Domain`](crate::warp::Domain). To add one, implement [`Machine`].

pub(crate) mod barriers;
pub(crate) mod execmask;
mod executable;
pub(crate) mod forkjoin;
mod frontier;
pub(crate) mod hanoi;
mod jump_table;
mod kind;
mod options;
mod own_registers;
pub(crate) mod predicated;
mod program;
mod rules;
mod run;
pub(crate) mod stack;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod tokens;

pub(crate) use executable::{Executable, Execution, Issued, Loaded, control_operands};
pub(crate) use jump_table::JumpTable;
pub(crate) use kind::{DEFAULT_MACHINES, Kind, MACHINES, parse_program};
pub use options::Options;
pub(crate) use options::{Fault, Reconverge};
pub(crate) use own_registers::with_own_registers;
pub(crate) use program::{Body, Code, Guard, Instruction, Test};
pub use program::{Fetched, Label, Pc, Program};
pub use rules::{Control, Field, Group, Machine, Status, Step};
pub(crate) use run::{run, run_counting};
pub(crate) use text::ListingLine;

pub use crate::transform::Unsupported;
