//! Formulas on bit fields and bytes, as NVIDIA defines them. Positions and lengths are words, and may be past the width.

use super::Build;
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::low_bits;

pub trait Fields: Build {
    /// A shift that moves all bits out if `amount` is the width or more.
    fn shift_out(&self, opcode: Opcode, width: u8, value: Operand, amount: Operand) -> Operand {
        if opcode == Sar {
            return self.op(Sar, width, [value, self.word(Minu, amount, u64::from(width) - 1)]);
        }
        self.select(width, self.word(Ltu, amount, u64::from(width)), self.op(opcode, width, [value, amount]), Imm(0))
    }

    /// `length` ones from bit `position` up, as far as they fit.
    fn ones(&self, width: u8, position: Operand, length: Operand) -> Operand {
        let low = self.op(Not, width, [self.shift_out(Shl, width, Imm(low_bits(width)), length)]);
        self.shift_out(Shl, width, low, position)
    }

    /// The `length` bits from `position` up. Past the value's end there is its sign, or 0.
    fn extract(&self, width: u8, value: Operand, [position, length]: [Operand; 2], is_signed: bool) -> Operand {
        let right = if is_signed { Sar } else { Shr };
        let spare = self.word(Sub, Imm(width.into()), self.word(Minu, length, u64::from(width)));
        let raised = self.op(Shl, width, [self.shift_out(right, width, value, position), spare]);
        self.select(width, length, self.op(right, width, [raised, spare]), Imm(0))
    }

    /// `base`, with the low `length` bits of `value` from `position` up.
    fn insert_field(&self, width: u8, value: Operand, base: Operand, [position, length]: [Operand; 2]) -> Operand {
        let (mask, placed) = (self.ones(width, position, length), self.op(Shl, width, [value, position]));
        self.op(Or, width, [self.op(And, width, [placed, mask]), self.op(Andn, width, [base, mask])])
    }

    /// The highest bit that is not a sign, or its distance `from_top`. -1 if there is none.
    fn leading_one(&self, width: u8, value: Operand, is_signed: bool, from_top: bool) -> Operand {
        let last = Imm(u64::from(width) - 1);
        let value = if is_signed { self.op(Xor, width, [value, self.op(Sar, width, [value, last])]) } else { value };
        let zeros = self.op(Clz, width, [value]);
        if from_top { self.select(32, value, zeros, Imm(low_bits(32))) } else { self.word(Sub, last, zeros) }
    }

    /// Each nibble of `selector` picks one of the eight bytes of two words, or with its top bit that byte's sign.
    fn permute_bytes(&self, low: Operand, high: Operand, selector: Operand) -> Operand {
        let (bytes, mut result) = (self.join(low, high), Imm(0));
        for place in 0..4 {
            let (index, wants_sign) =
                (self.field_of(selector, 4 * place, 3, false), self.word(And, selector, 8 << (4 * place)));
            let byte = self.wide(Shr, bytes, self.word(Shl, index, 3));
            let byte = self.op(Sar, 8, [byte, self.select(32, wants_sign, Imm(7), Imm(0))]);
            result = self.wide(Or, result, self.word(Shl, byte, 8 * place));
        }
        result
    }

    /// `sum` plus the products of the fields of `bits` each in two words, of which each may be signed.
    fn dot_product(&self, bits: u8, factors: [(Operand, bool); 2], sum: Operand) -> Operand {
        (0..32).step_by(bits.into()).fold(sum, |sum, shift| {
            let [a, b] = factors.map(|(word, is_signed)| self.field_of(word, shift, bits, is_signed));
            self.word(Add, sum, self.word(Mul, a, b))
        })
    }

    /// `sum`, plus how far each byte of `a` is from that of `b`.
    fn add_byte_distances(&self, a: Operand, b: Operand, sum: Operand) -> Operand {
        (0..4).fold(sum, |sum, byte| {
            let [a, b] = [a, b].map(|word| self.field_of(word, 8 * byte, 8, false));
            self.word(Add, sum, self.word(Sub, self.word(Maxu, a, b), self.word(Minu, a, b)))
        })
    }
}

impl<B: Build + ?Sized> Fields for B {}
