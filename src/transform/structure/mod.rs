//! Finds the structured form of a kernel: `if`, `switch`, loops, `break`, `continue` and `return`.
//!
//! No block is copied and no flag is added, so a tool sees the graph that the kernel has. A block with one way in is
//! written where that edge is. A block with several is written after the construct that its immediate dominator
//! starts. An edge to such a block either falls off the end of the construct, or has to be a `break`, for which a
//! `switch` with only a `default` is put around the code. A graph that needs a longer jump has no structured form.
//!
//! Under maximal reconvergence, lanes meet in this form as they do in the kernel, with two exceptions. Lanes that leave
//! a loop on different trips stay apart until its end. And lanes that enter a case with different values need not meet
//! in it. Blocks where that matters are listed, since they have no one meaning.

mod graph;
mod nesting;
#[cfg(test)]
mod tests;

use super::{Unsupported, callers_first};
use crate::kernel::{BlockId, Kernel, Operand};
use graph::Graph;

#[derive(Clone, Debug, PartialEq)]
pub enum Flow {
    /// A block's operations.
    Ops(BlockId),
    Call(BlockId),
    If {
        condition: Operand,
        then: Vec<Flow>,
        otherwise: Vec<Flow>,
    },
    Switch {
        value: Operand,
        width: u8,
        cases: Vec<Case>,
    },
    Loop {
        body: Vec<Flow>,
        latch: Option<Latch>,
    },
    /// Out of the innermost loop or switch.
    Break,
    /// Out of the innermost loop, from a switch within it.
    BreakLoop,
    Continue,
    Return,
}

/// Unless its body ends in a jump, it falls through to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub values: Vec<u64>,
    pub is_default: bool,
    pub body: Vec<Flow>,
}

/// The block that ends each trip, and that `continue` leads to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latch {
    pub block: BlockId,
    /// A condition, and the truth value with which the loop goes on.
    pub test: Option<(Operand, bool)>,
}

pub struct Structure {
    /// Each routine's first block and its body, callees first. The last is the kernel's own.
    pub routines: Vec<(BlockId, Vec<Flow>)>,
    /// The blocks with a collective, a barrier or a call of such, at which other lanes may meet than in the kernel.
    pub indefinite: Vec<BlockId>,
}

/// Whether a lane can come out at the end of `flows`.
pub fn falls_through(flows: &[Flow]) -> bool {
    match flows.last() {
        Some(Flow::Break | Flow::BreakLoop | Flow::Continue | Flow::Return) => false,
        Some(Flow::If { then, otherwise, .. }) => falls_through(then) || falls_through(otherwise),
        _ => true,
    }
}

impl Structure {
    pub fn of(kernel: &Kernel) -> Result<Structure, Unsupported> {
        let routine_of = kernel.routines().map_err(|error| Unsupported(error.message))?;
        let mut structure = Structure { routines: Vec::new(), indefinite: Vec::new() };
        let mut meeting_routines = Vec::new();
        for first in callers_first(kernel, &routine_of)?.into_iter().rev() {
            let graph = Graph::of(kernel, first, &meeting_routines)?;
            let (body, indefinite) = nesting::nest(&graph)?;
            if graph.subtrees[first].has_meetings {
                meeting_routines.push(first);
            }
            structure.routines.push((first, body));
            structure.indefinite.extend(indefinite);
        }
        Ok(structure)
    }
}
