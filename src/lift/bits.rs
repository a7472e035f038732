//! Formulas on bits and on lane numbers.

use super::Build;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm, Lane};
use crate::kernel::low_bits;

/// How PTX's `shfl` finds the lane to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

pub trait Bits: Build {
    /// The function of `inputs` whose truth table is `table`, on each bit. The first input is the highest bit of the
    /// table's index.
    ///
    /// An input that the table ignores is never read, and one that another input masks is read through `and` or
    /// `or`, so that its undefined bits do not reach the result.
    fn look_up(&self, table: u64, inputs: &[Operand], width: u8) -> Operand {
        let ones = low_bits(width);
        let &[first, ref rest @ ..] = inputs else { return Imm(table * ones) };
        // Two functions of the other inputs: one for where `first` is clear, and one for where it is set.
        let half = 1 << rest.len();
        let (always, clear, set) = (low_bits(half), table & low_bits(half), table >> half);
        if clear == set || first == Imm(ones) {
            return self.look_up(set, rest, width);
        }
        if first == Imm(0) {
            return self.look_up(clear, rest, width);
        }
        let (opcode, is_inverted, other) = if clear == 0 {
            (And, false, set)
        } else if set == 0 {
            (And, true, clear)
        } else if set == always {
            (Or, false, clear)
        } else if clear == always {
            (Or, true, set)
        } else if clear ^ set == always {
            (Xor, false, clear)
        } else {
            // The third term keeps a bit defined where `first` is not, but does not matter.
            let [set, clear, both] = [set, clear, set & clear].map(|table| self.look_up(table, rest, width));
            let chosen = self.op(Or, width, [self.op(And, width, [set, first]), self.op(Andn, width, [clear, first])]);
            return self.op(Or, width, [chosen, both]);
        };
        let first = if is_inverted { self.op(Not, width, [first]) } else { first };
        let other = self.look_up(other, rest, width);
        if other == Imm(if opcode == And { ones } else { 0 }) { first } else { self.op(opcode, width, [first, other]) }
    }

    /// Whether `lane` is one of `mask`.
    fn has_lane(&self, mask: Operand, lane: Operand) -> Operand {
        self.op(Mov, 1, [self.wide(Shr, mask, lane)])
    }

    /// The lane that PTX's `shfl` reads, and whether the one that it asked for was in range. `bounds` has the last
    /// lane of a segment in its low byte, and above that the mask that picks the segment.
    fn shuffled_lane(&self, mode: Shuffle, offset: Operand, bounds: Operand) -> (Operand, Operand) {
        let (offset, segment) = (self.word(And, offset, 31), self.field_of(bounds, 8, 5, false));
        let first = self.word(And, Lane, segment);
        let limit = self.word(Or, first, self.word(Andn, self.word(And, bounds, 31), segment));
        let wanted = match mode {
            Shuffle::Index => self.word(Or, first, self.word(Andn, offset, segment)),
            Shuffle::Up => self.word(Sub, Lane, offset),
            Shuffle::Down => self.word(Add, Lane, offset),
            Shuffle::Butterfly => self.word(Xor, Lane, offset),
        };
        let in_range = if mode == Shuffle::Up { self.word(Le, limit, wanted) } else { self.word(Le, wanted, limit) };
        (self.select(32, in_range, wanted, Lane), in_range)
    }
}

impl<B: Build + ?Sized> Bits for B {}
