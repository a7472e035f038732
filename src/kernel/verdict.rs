//! The answers that a check can give. They live here because `expect` lines name them.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// The answer of one check.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, VariantNames, Serialize, Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The properties hold, as far as the result says it looked.
    Ok,
    /// The result is none that independent lanes could give.
    Mismatch,
    /// A stuck state, or a cycle that repeats for ever.
    Deadlock,
    /// An undefined bit decided a guard, a mask, a branch, an address or a stored value.
    Uninitialized,
    /// An `ensure` line fails.
    Assertion,
    /// Only the set of lanes at a mask-reading operation differs.
    Convergence,
    /// A rule of the machine or the kernel is broken, or an outside compiler crashed.
    Fault,
    /// A bound was hit, or a construct is unsupported.
    Unknown,
    /// Two threads touch one byte, one of them writes it, and nothing orders them.
    Race,
}
