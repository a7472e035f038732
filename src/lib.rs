//! Checks GPU (SIMT) control flow without a GPU.
//!
//! A [`Kernel`] is a control-flow graph that every thread of a block runs. [`check`] lowers it for models
//! of real SIMT machines, and compares each with independent lanes:
//!
//! ```
//! use warpcheck::{Kernel, Verdict};
//!
//! let lock: Kernel = "
//!     lanes 4
//!     global mutex[1]
//!     spin:
//!         held = cas mutex[0], 0, 1
//!         branch held, spin, unlock
//!     unlock:
//!         held = exch mutex[0], 0
//!         exit
//! ".parse()?;
//!
//! let outcomes = warpcheck::check(&lock);
//! assert_eq!((&*outcomes[0].machine, outcomes[0].verdict), ("stack", Verdict::Deadlock));
//! assert_eq!((&*outcomes[1].machine, outcomes[1].verdict), ("hanoi", Verdict::Ok));
//! # Ok::<(), warpcheck::kernel::SyntaxError>(())
//! ```
//!
//! # Testing a pass
//!
//! A [`Generator`] makes random kernels, and [`assert_refines`] checks a pass on one. With the feature
//! `proptest` the generator is a strategy, and with `quickcheck` a kernel is `Arbitrary`. Both shrink
//! a failure to a small kernel that is still valid.
//!
//! ```
//! use warpcheck::{Generator, assert_refines};
//!
//! for seed in 0..20 {
//!     assert_refines(&Generator::default().kernel(seed), |kernel| {
//!         kernel.blocks.iter_mut().for_each(|block| block.ops.shrink_to_fit());
//!     });
//! }
//! ```
//!
//! For a tool that works on SPIR-V, draw from [`Family::Shader`] and call [`assert_refines_spirv`].
//!
//! # Options, and other formats
//!
//! [`Settings`] has the command's options, and checks LLVM IR and vendors' listings as the command does.
//! [`Outcome::input`] gives a counterexample's input, and [`read`] turns LLVM IR into kernels.
//!
//! # A machine of your own
//!
//! Implement [`machine::Machine`], and pass it to [`check_on`].
//!
//! # Limits
//!
//! Every verdict is about one launch, under sequential consistency, on a model. Timing is not modelled.
//! `ok` covers the inputs and schedules that [`Outcome::message`] names, and no others. What cannot be
//! settled is [`Verdict::Unknown`], with the reason.

mod analysis;
mod campaign;
mod check;
mod cli;
mod error;
mod explore;
mod format;
mod generate;
pub mod kernel;
mod library;
mod lift;
pub mod machine;
mod outside;
mod reference;
mod report;
mod run;
mod shrink;
mod smt;
mod sweep;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod transform;
mod uniformity;
pub mod warp;

pub use check::{Outcome, Warning};
#[doc(hidden)]
pub use cli::main as command_line;
#[cfg(fuzzing)]
#[doc(hidden)]
pub use cli::parsers;
pub use generate::Family;
pub use kernel::{Kernel, Verdict};
#[cfg(feature = "proptest")]
pub use library::KernelTree;
pub use library::{
    Error, Generator, Settings, assert_refines, assert_refines_spirv, check, check_on, read, shrink, to_spirv, validate,
};
