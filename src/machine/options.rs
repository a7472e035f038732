//! Choices that a lowering leaves to its user.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

/// Options for a lowering. Each machine reads those that concern it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// How many Bx registers `hanoi` may use before it spills.
    pub(crate) bx: u16,
    pub(crate) reconverge: Reconverge,
    pub(crate) fault: Option<Fault>,
}

impl Default for Options {
    fn default() -> Options {
        Options { bx: 8, reconverge: Reconverge::Ipdom, fault: None }
    }
}

impl Options {
    pub(crate) fn injects(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }
}

/// Where `hanoi` joins lanes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, strum::VariantArray, strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reconverge {
    /// At immediate post-dominators.
    Ipdom,
    /// Also at earlier joins, which lanes that bypass them leave with BREAK.
    Early,
}

/// A way to break a lowering on purpose.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumIter,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    /// predicated: leave out the A(START) initialization.
    DropPredicateInit,
    /// predicated: do not clear a loop's predicates on each trip.
    DropLoopPredicateInit,
    /// execmask: do not restore EXEC after a branch.
    DropExecRestore,
    /// hanoi: bypass an early join without BREAK.
    DropBreak,
    /// hanoi: do not restore a spilled Bx.
    DropBmov,
    /// hanoi: wait in a loop without YIELD.
    DropYield,
    /// hanoi: join right after a waiting loop, before the write that ends the wait.
    BsyncBeforeUnlock,
    /// hanoi: move a BSYNC and leave its BSSY.
    WrongJoin,
    /// hanoi: leave out the barriers of the block.
    DropBarrier,
}

impl Fault {
    /// The machine whose lowering it breaks.
    pub fn machine(self) -> &'static str {
        match self {
            Fault::DropPredicateInit | Fault::DropLoopPredicateInit => "predicated",
            Fault::DropExecRestore => "execmask",
            _ => "hanoi",
        }
    }

    /// Whether it shows only where lanes wait for each other through memory.
    pub fn involves_waiting(self) -> bool {
        matches!(self, Fault::DropYield | Fault::BsyncBeforeUnlock)
    }
}
