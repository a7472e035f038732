//! What stands for a function that is only declared. A source and its listing use the same formulas.

use super::{Bits, Build};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{BufferId, Calls, Location, Op};

/// The 32-bit answers that declared functions give, in turn.
pub const ANSWERS: u64 = 64;
pub const TOO_MANY_CALLS: &str = "a lane makes more calls to declared functions than are recorded";

/// Where the next call of `thread` goes in the list of calls, when it has filled `used` slots.
pub fn first_slot(code: &impl Build, thread: Operand, used: Operand) -> Operand {
    code.word(Add, code.word(Mul, thread, Calls::SLOTS), used)
}

/// The store that fills the slot `position` of the call at `first`.
pub fn fill_slot(code: &impl Build, calls: BufferId, (first, position): (Operand, u64), value: Operand) -> Op {
    Op::store(
        Location { buffer: Some(calls), index: code.word(Add, first, position), width: 64, volatile: false },
        value,
    )
}

/// The scalar `part` of the result of the call at `first`.
pub fn listed_answer(code: &impl Build, results: BufferId, (first, part): (Operand, u64), width: u8) -> Operand {
    let turn = code.word(And, code.word(Add, code.word(Add, first, Operand::Lane), part), ANSWERS - 1);
    code.resize_signed(code.result_of(|dest| Op::load(dest, Location::word(results, turn))), 32, width)
}

/// Scalars of these `widths` that depend on the callee's `number`, on what it has `seen` and on `seed`.
pub fn hashed_answers(
    code: &impl Build,
    (number, seed): (u64, Operand),
    seen: &[Operand],
    widths: impl Iterator<Item = u8>,
) -> Vec<Operand> {
    let mix = |hash, part| code.mix(hash, part);
    let hash = seen.iter().copied().fold(mix(seed, Imm(number << 8)), mix);
    // An even seed gives small results, which loops and indices can use.
    let range = code.select(64, code.word(And, seed, 1), Imm(u64::MAX), Imm(7));
    (1..).zip(widths).map(|(part, width)| code.op(And, width, [mix(hash, Imm(part)), range])).collect()
}
