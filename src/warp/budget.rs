//! Bounds the work of one run. Work is counted in operations, so that a bound means the same on every computer.

use std::time::Instant;

use super::{Mask, Trap, Trapped};
use crate::kernel::Verdict;

/// The clock is read this seldom.
const WORK_BETWEEN_LOOKS: u64 = 1 << 12;

/// An operation counts once, and once more for each lane if lanes have to be served one by one.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub spent: u64,
    most: u64,
    deadline: Option<Instant>,
    next_look: u64,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget::new(u64::MAX, None)
    }
}

impl Budget {
    pub fn new(most: u64, deadline: Option<Instant>) -> Budget {
        Budget { spent: 0, most, deadline, next_look: WORK_BETWEEN_LOOKS }
    }

    #[inline]
    pub fn spend(&mut self, work: u64) -> Trapped<()> {
        self.spent += work;
        if self.spent < self.next_look { Ok(()) } else { self.look() }
    }

    pub fn is_spent(&self) -> bool {
        self.spent > self.most
    }

    #[cold]
    fn look(&mut self) -> Trapped<()> {
        self.next_look = self.spent + WORK_BETWEEN_LOOKS;
        let why = if self.is_spent() {
            "it did not end within the bound on operations (--max-steps)"
        } else if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            "the time ran out (--timeout)"
        } else {
            return Ok(());
        };
        Err(Trap::new(Verdict::Unknown, Mask::NONE, why))
    }
}
