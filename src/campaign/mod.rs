//! Many kernels on many threads, with results that do not depend on how many.
//!
//! A [`Plan`] numbers its kernels. Batches of them are tested in parallel and counted in order, so
//! the [`Record`] on disk always describes a prefix of the shard, and a resumed run goes on from there.

mod driver;
mod machines;
mod merge;
mod ordered;
mod pass;
mod plan;
mod record;
mod seeds;
mod solved;
#[cfg(feature = "smt")]
mod solvers_share;
mod source;
mod store;
mod tester;

pub use driver::{Limits, drive};
pub use machines::Machines;
pub use merge::{Merged, merge};
pub use pass::{Emit, Pass, PassPlan};
pub use plan::{Origin, Plan, Shard};
pub use record::{Finding, Group, Record, Tally};
pub use seeds::{Mutated, sound_kernel};
pub use source::{Sample, Source};
pub use store::{Store, write_atomically};
pub use tester::{Hit, Tester, Writeup};
