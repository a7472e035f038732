//! What Z3 does for us: graphs made to order, and kernels run on symbolic inputs.
//!
//! Only requirements and limits exist without the cargo feature `smt`, so that every build takes the
//! same command lines.

#[cfg(feature = "smt")]
mod graphs;
mod limits;
mod measure;
#[cfg(feature = "smt")]
mod query;
mod requirement;
#[cfg(feature = "smt")]
mod symbolic;

#[cfg(feature = "smt")]
pub use graphs::Graphs;
pub use limits::{Limits, duration};
pub use requirement::Requirement;
#[cfg(feature = "smt")]
pub use symbolic::{Aim, Claim, Coverage, Extent, Proof, Solvable, Suspicion, cover};

/// Why a build without the solver refuses `what`.
#[cfg(not(feature = "smt"))]
pub fn missing(what: &str) -> String {
    format!(
        "{what} needs Z3, and this warpcheck was built without it: run scripts/warpcheck, which fetches Z3, \
         or install Z3 4.13.3 or later and build with `--features smt`"
    )
}
