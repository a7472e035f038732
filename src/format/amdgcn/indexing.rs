//! Moves whose register is counted from M0, as for an element of a vector that is chosen at run time.

use super::builder::Builder;
use super::syntax::{Decoded, M0, Range};
use crate::kernel::Opcode::*;
use crate::kernel::{Operand, Premise};
use crate::lift::Build;

/// LLVM's longest vector has this many registers.
const MOST_REGISTERS: u16 = 32;

/// Which operand of a move is counted from M0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexed {
    Source,
    Dest,
}

/// `index` is the part of M0 that counts.
pub fn indexed_move(builder: &Builder, [dest, source]: [&str; 2], indexed: Indexed, index_bits: u8) -> Decoded<()> {
    let index = builder.scalar().op(Mov, index_bits, [builder.get(Range::scalar(M0, 1))]);
    let is_at = |skip: u16| builder.scalar().word(Eq, index, u64::from(skip));
    let dest = builder.range(dest, 1)?;
    if indexed == Indexed::Source {
        // A read that is out of range is harmless until its value is used.
        let (first, mut value) = (builder.range(source, 1)?, Operand::Undef);
        for skip in 0..MOST_REGISTERS.min(first.left_in_file()) {
            value = builder.select(32, is_at(skip), builder.get(first.part(skip, 1)), value);
        }
        builder.set(dest, value);
        return Ok(());
    }
    let (value, count) = (builder.op(Mov, 32, [builder.read(source, 32)?]), MOST_REGISTERS.min(dest.left_in_file()));
    let limit = Premise::Limit("a write to a register that is indexed past any vector is not modelled".into());
    builder.stream.require(builder.word(Ltu, index, u64::from(count)), limit);
    for skip in 0..count {
        let register = dest.part(skip, 1);
        builder.set(register, builder.op(Select, 32, [is_at(skip), value, builder.get(register)]));
    }
    Ok(())
}
