//! What a search assumes, which shortcuts it may take, and where it gives up.

use std::fmt;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::warp::Mask;

/// Which lanes of the reference are owed a turn, after Sorensen et al., "Specifying and Testing GPU
/// Workgroup Progress Models".
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, Serialize, Deserialize, strum::VariantArray, strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Progress {
    /// All live lanes.
    #[default]
    Fair,
    /// Live lanes that have taken a step.
    Obe,
    /// The lowest live lane.
    Hsa,
    /// Both of those.
    HsaObe,
    /// Live lanes up to the highest that ever took a step.
    Lobe,
    /// None.
    Unfair,
}

impl Progress {
    /// `stepped` includes the lanes that have exited.
    pub(super) fn owed(self, live: Mask, stepped: Mask) -> Mask {
        let lowest = live.lowest().map_or(Mask::NONE, Mask::lane);
        live & match self {
            Progress::Fair => live,
            Progress::Obe => stepped,
            Progress::Hsa => lowest,
            Progress::HsaObe => stepped | lowest,
            Progress::Lobe => stepped.highest().map_or(Mask::NONE, |lane| Mask::first(lane + 1)),
            Progress::Unfair => Mask::NONE,
        }
    }

    pub(super) fn remembers_steps(self) -> bool {
        matches!(self, Progress::Obe | Progress::HsaObe | Progress::Lobe)
    }

    pub(super) fn ranks_lanes(self) -> bool {
        matches!(self, Progress::Hsa | Progress::HsaObe | Progress::Lobe)
    }
}

/// What being owed a turn is worth.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, Serialize, Deserialize, strum::VariantArray, strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Fairness {
    /// Each such lane moves again and again, at moments that may be the worst.
    #[default]
    Weak,
    /// If those lanes alone can finish, they do.
    Strong,
}

/// A way to visit fewer states. None changes a verdict.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray, strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reduction {
    /// Interleave lanes only at accesses to memory that they share.
    PartialOrder,
    /// Do not tell lanes apart once they have no more use for their numbers.
    Symmetry,
    /// Forget registers and buffers that nothing will read.
    DeadRegisters,
}

impl Reduction {
    pub(crate) const ALL: [Reduction; 3] = [Reduction::PartialOrder, Reduction::Symmetry, Reduction::DeadRegisters];
}

/// Options for a search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub progress: Progress,
    pub fairness: Fairness,
    /// The reductions that are turned off.
    pub without: Vec<Reduction>,
    pub max_states: u64,
    pub max_megabytes: u64,
    #[serde(skip)]
    pub deadline: Option<Instant>,
    /// Is told the size of a long search now and then, and `None` when that search ends.
    #[serde(skip)]
    pub watch: Option<fn(Option<Size>)>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            progress: Progress::default(),
            fairness: Fairness::default(),
            without: Vec::new(),
            max_states: 10_000_000,
            max_megabytes: 1024,
            deadline: None,
            watch: None,
        }
    }
}

impl Settings {
    /// One state can have very many successors, and one successor can lie far away.
    const STEPS_A_STATE: u64 = 64;

    pub(super) fn uses(&self, reduction: Reduction) -> bool {
        !self.without.contains(&reduction)
    }

    pub(super) fn max_steps(&self) -> u64 {
        self.max_states.saturating_mul(Settings::STEPS_A_STATE).max(1 << 14)
    }
}

/// How far a search went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub states: u64,
    pub transitions: u64,
    pub bytes: u64,
}

/// The bound at which a search gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    States(u64),
    Steps(u64),
    Megabytes(u64),
    Time,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bound::States(most) => write!(f, "the bound of {most} states (--max-states)"),
            Bound::Steps(most) => write!(f, "the bound of {most} steps, which grows with --max-states"),
            Bound::Time => write!(f, "the end of its time (--timeout)"),
            Bound::Megabytes(most) => write!(f, "the bound of {most} MB of memory (--max-memory)"),
        }
    }
}
