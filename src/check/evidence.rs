//! What a verdict rests on. This is data: `explain` makes the sentences, once, when the check is over.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::explore::{Bound, Fairness, Progress};
use crate::kernel::{Dimensions, Name};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Evidence {
    /// The source's inputs on which it holds. They do not depend on the output.
    #[serde(rename = "inputs_held")]
    pub held: usize,
    /// Further inputs, made of the output's own constants and branches, on which it holds.
    #[serde(rename = "inputs_of_output")]
    pub held_for_output: usize,
    #[serde(rename = "inputs_skipped", serialize_with = "as_list")]
    pub skipped: BTreeMap<Skip, Skipped>,
    /// Sums up the source's inputs that were tried.
    #[serde(skip)]
    pub fingerprint: u64,
    pub launch: Launched,
    /// There if the inputs were guessed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocks: Option<Reached>,
    #[serde(skip)]
    pub schedules: Schedules,
    /// Whether a program ran with no source to compare it with.
    #[serde(skip)]
    pub is_alone: bool,
    /// Whether lanes went different ways: on the declared input, or else on any.
    pub diverged: bool,
    /// Whether the source left undefined bits in its result on some input.
    #[serde(skip)]
    pub stores_undefined: bool,
    /// What is wrong with the code that is not modelled, of which no input reached any.
    #[serde(skip)]
    pub unreached: Vec<Name>,
    /// Why the solver could add no inputs, if it was asked to.
    #[serde(skip)]
    pub solver_gave_up: Option<String>,
    /// The lanes of a proof over all paths.
    #[serde(skip)]
    pub all_paths: Option<u32>,
    #[serde(skip)]
    pub all_inputs: Option<InputProof>,
}

/// Why an input shows nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case", tag = "cause", content = "limit")]
pub enum Skip {
    UndefinedBehaviour,
    NeverEnds,
    StepBound,
    /// The run left the model, for this reason.
    Limit(String),
    /// The source's floats are so large or small that its flags leave the result open.
    OpenResult,
    /// The order of warps decides the source's result, and the subject's differs from that of the one order run.
    OpenOrder,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Skipped {
    pub count: usize,
    /// Where it happened first.
    pub line: Option<usize>,
}

fn as_list<S: serde::Serializer>(skipped: &BTreeMap<Skip, Skipped>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Entry<'a> {
        #[serde(flatten)]
        cause: &'a Skip,
        count: usize,
        line: Option<usize>,
    }
    serializer.collect_seq(skipped.iter().map(|(cause, &Skipped { count, line })| Entry { cause, count, line }))
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Launched {
    /// Of a warp: the most that an input had.
    pub lanes: u32,
    /// The largest block that an input had.
    pub threads: Dimensions,
    pub groups: u64,
    pub grid: Dimensions,
    /// How many blocks of the grid ran side by side.
    pub groups_run: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_bytes: Option<u64>,
    pub is_guessed: bool,
}

impl Launched {
    pub fn has_several_warps(&self) -> bool {
        self.threads.count() > self.lanes.into() || self.groups_run > 1
    }
}

/// The source's basic blocks, without those that are known to be unreachable.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Reached {
    pub reached: usize,
    pub total: usize,
}

impl Reached {
    /// Whether an `ok` can rest on it.
    pub fn is_enough(self) -> bool {
        2 * self.reached >= self.total
    }
}

/// Which schedules were run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedules {
    /// No lane touches what another writes, so one stands for all.
    #[default]
    Independent,
    /// Barriers order all that threads share, so one stands for all.
    Ordered,
    /// Lanes meet only in atomics that commute, so one stands for all.
    Commuting,
    /// Divergent lanes share a warp register. Each side of a branch was run first, unless the user chose one.
    SharedRegisters {
        both_orders: bool,
    },
    /// Lanes share memory, and one schedule was run.
    One,
    /// Threads share memory with nothing to order them, in a launch that no search covers.
    FewOrders,
    /// Lanes share memory, and only some inputs got a search.
    SearchedOnSome,
    Stopped(Bound),
    Interleavings(Progress, Fairness),
    /// Every order of accesses, with one order of sides.
    Accesses,
    All,
}

impl Schedules {
    pub fn stand_for_all(self) -> bool {
        use Schedules::*;
        matches!(self, Independent | Ordered | Commuting | Interleavings(..) | Accesses | All)
    }
}

/// A proof over all inputs.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "smt"), allow(dead_code))]
pub struct InputProof {
    pub lanes: u32,
    pub paths: usize,
    /// The other paths, on which the source has undefined behaviour.
    pub excluded: usize,
    pub may_share: bool,
    /// Whether it takes in all that the runs showed.
    pub replaces_runs: bool,
    /// It takes each pointer argument to be aligned, not null, and apart from the others.
    pub fixes_pointers: bool,
    /// It takes no argument to be `undef`.
    pub leaves_out_undef: bool,
}
