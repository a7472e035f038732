//! NVIDIA's loads of matrices, in which each eight lanes give the rows of one matrix of 8 by 8 halves.

use super::Build;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Lane};
use crate::kernel::{Location, Op};

/// The two elements that this lane gets of matrix number `matrix`. `row_of` gives another lane's pointer.
pub fn matrix_word(
    code: &impl Build,
    matrix: u64,
    is_transposed: bool,
    row_of: impl Fn(Operand) -> Operand,
) -> Operand {
    let (group, member) = (code.word(Shr, Lane, 2), code.word(And, Lane, 3));
    let load = |row, skip, width| {
        let index = code.wide(Add, row_of(code.word(Add, row, 8 * matrix)), skip);
        code.result_of(|value| Op::load(value, Location { buffer: None, index, width, volatile: false }))
    };
    if !is_transposed {
        return load(group, code.word(Mul, member, 4), 32);
    }
    let half = |nth: u64| load(code.word(Add, code.word(Mul, member, 2), nth), code.word(Mul, group, 2), 16);
    code.word(Or, half(0), code.word(Shl, half(1), 16))
}
