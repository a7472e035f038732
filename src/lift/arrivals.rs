//! NVIDIA's `mbarrier`: eight bytes of shared memory that count arrivals, and whose phase flips with the last.
//!
//! The words are laid out as `ptxas` does it for Ampere, whose code sets and reads them with plain instructions. The
//! first is 2^30 less the arrivals that a phase expects. The second has the phase in its top bit, and below that 2^31
//! less the arrivals still pending, so that the last one carries into the phase. To the race detector an arrival
//! publishes what the thread has done, and a wait is an ordered load.

use super::Effect;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Atomic, Location, Op};

const PHASE: u64 = 1 << 31;
const EXPECTS_NONE: u64 = 1 << 30;

pub struct ArrivalBarrier<'a, C> {
    pub code: &'a C,
    pub pointer: Operand,
}

impl<C: Effect> ArrivalBarrier<'_, C> {
    fn word(&self, number: u64, volatile: bool) -> Location {
        Location { buffer: None, index: self.code.wide(Add, self.pointer, 4 * number), width: 32, volatile }
    }

    /// Gives the old value.
    fn add_to(&self, number: u64, amount: Operand) -> Operand {
        let at = self.word(number, false);
        self.code.result_of(|old| Op::atomic(old, Atomic::Arrive, at, &[amount]))
    }

    pub fn initialize(&self, expected: Operand) {
        let code = self.code;
        code.effect(Op::store(self.word(0, false), code.word(Sub, Imm(EXPECTS_NONE), expected)));
        code.effect(Op::store(self.word(1, false), code.word(Sub, Imm(PHASE), expected)));
    }

    /// Has this phase wait for one more arrival.
    pub fn expect_one_more(&self) {
        self.add_to(1, Imm(0xffff_ffff));
    }

    /// Has all later phases wait for `count` fewer.
    pub fn drop_out(&self, count: Operand) {
        self.add_to(0, count);
    }

    /// Gives the state before the arrival, whose upper word [`ArrivalBarrier::has_left`] takes.
    pub fn arrive(&self, count: Operand) -> Operand {
        let (code, old) = (self.code, self.add_to(1, count));
        let flips = |old, amount| code.word(Shr, code.word(Xor, old, code.word(Add, old, amount)), 31);
        let expects = self.add_to(0, Imm(0));
        // The last to arrive starts the next phase. All others add 0.
        let restart = code.select(32, flips(old, count), code.word(Add, expects, PHASE - EXPECTS_NONE), Imm(0));
        let restart = code.word(And, restart, PHASE - 1);
        let is_lapped = flips(self.add_to(1, restart), restart);
        code.stay_within(code.not(is_lapped), "the threads of two phases arrive at an `mbarrier` at once");
        code.join(expects, old)
    }

    /// Whether the phase in the top bit of the word `state` is over.
    pub fn has_left(&self, state: Operand) -> Operand {
        let (code, at) = (self.code, self.word(1, true));
        let now = code.result_of(|now| Op::load(now, at));
        // Until the next phase has been started, nothing is pending.
        let has_started = code.word(Ne, code.word(And, now, PHASE - 1), 0);
        code.both(has_started, code.word(Shr, code.word(Xor, now, state), 31))
    }
}
