//! What one warp brings to a barrier of its block. The scheduler of warps does the rest.

use super::{Domain, Mask, Trap, Trapped, Warp};
use crate::kernel::{Barrier, Company, Dest, Line, Op, OpKind, Operand, Verdict, limits};

/// Lanes that executed one barrier instruction together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub lanes: Mask,
    pub barrier: Barrier,
    pub id: u64,
    /// In threads. 0 is the whole block.
    pub count: u64,
    pub votes: u32,
    pub dest: Option<Dest>,
    pub line: Line,
}

#[derive(Clone, Debug)]
pub struct Arrivals {
    /// Whether any lanes that arrive do so for their whole warp.
    pub is_lockstep: bool,
    /// Those of each warp, until all of it has arrived.
    pub lists: Vec<Vec<Arrival>>,
    /// Whether the current warp as a whole has arrived.
    pub is_complete: bool,
}

impl Warp {
    pub(super) fn arrive(&mut self, op: &Op, active: Mask) -> Trapped<()> {
        let OpKind::Barrier { dest, barrier, args: [id, count, vote] } = op.kind else { return Ok(()) };
        if active.is_empty() && barrier.company != Company::Wave {
            return Ok(());
        }
        let (id, count) = (self.same_in(id, active)?, self.same_in(count, active)?);
        if id >= limits::BLOCK_BARRIERS {
            return Err(Trap::fault(active, format!("there is no barrier {id}")));
        }
        let votes = if dest.is_some() { self.test(vote, active)?.count() } else { 0 };
        match &mut self.arrivals {
            Some(arrivals) => {
                arrivals.lists[self.current].push(Arrival {
                    lanes: active,
                    barrier,
                    id,
                    count,
                    votes,
                    dest,
                    line: op.line,
                });
                arrivals.is_complete |= arrivals.is_lockstep;
                Ok(())
            }
            // Searches and proofs run one warp with no scheduler, and its lanes then wait only for each other.
            None if dest.is_none() && (id, count) == (0, 0) => Ok(()),
            None => {
                let why = "a barrier with an id, a count or a vote is left out of searches and proofs";
                Err(Trap::new(Verdict::Unknown, active, why))
            }
        }
    }

    fn same_in(&mut self, operand: Operand, active: Mask) -> Trapped<u64> {
        let value = self.read(operand, active.lowest().unwrap_or(0))?;
        if matches!(operand, Operand::Imm(_)) {
            return Ok(value);
        }
        match active - self.equals(operand, 64, value, active)? {
            Mask::NONE => Ok(value),
            others => Err(Trap::fault(others, "a barrier's id or count differs between lanes")),
        }
    }
}
