//! Writes data operations, and folds those whose operands are literals.

use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Collective, Dest, Op, low_bits};
use crate::warp::{Value, scalar::evaluate};

/// Code under construction. The methods take `&self`, so that calls can nest as formulas do.
///
/// A *condition* is 0 or 1. A helper may give back one of its own operands, and not a copy.
pub trait Build {
    /// Appends the operation that `make` gives for a register that nothing else uses, and gives that register.
    fn result_of(&self, make: impl FnOnce(Dest) -> Op) -> Operand;

    /// The bits of `operand`, if they are known before the code runs.
    fn literal_bits(&self, operand: Operand) -> Option<u64> {
        if let Imm(bits) = operand { Some(bits) } else { None }
    }

    /// An operand that already holds the result. Which identities are safe depends on when the builder overwrites
    /// its registers.
    fn simplified(&self, _opcode: Opcode, _width: u8, _args: &[Operand]) -> Option<Operand> {
        None
    }

    fn op(&self, opcode: Opcode, width: u8, args: impl AsRef<[Operand]>) -> Operand {
        let args = args.as_ref();
        let literals = [0, 1, 2].map(|position| args.get(position).map_or(Some(0), |&arg| self.literal_bits(arg)));
        if let Some(bits) = fold(opcode, width, literals) {
            return Imm(bits);
        }
        match self.simplified(opcode, width, args) {
            Some(known) => known,
            None => self.result_of(|dest| Op::compute(dest, opcode, width, args)),
        }
    }

    /// An operation on two 32-bit words.
    fn word(&self, opcode: Opcode, a: Operand, b: impl Into<Operand>) -> Operand {
        self.op(opcode, 32, [a, b.into()])
    }

    /// An operation on two 64-bit values.
    fn wide(&self, opcode: Opcode, a: Operand, b: impl Into<Operand>) -> Operand {
        self.op(opcode, 64, [a, b.into()])
    }

    fn across(&self, collective: Collective, args: impl AsRef<[Operand]>) -> Operand {
        self.result_of(|dest| Op::collective(dest, collective, args.as_ref()))
    }

    fn not(&self, condition: Operand) -> Operand {
        self.op(Xor, 1, [condition, Imm(1)])
    }

    fn both(&self, a: Operand, b: Operand) -> Operand {
        match (a, b) {
            (Imm(0), _) | (_, Imm(0)) => Imm(0),
            (Imm(1), other) | (other, Imm(1)) => other,
            _ => self.op(And, 1, [a, b]),
        }
    }

    fn either(&self, a: Operand, b: Operand) -> Operand {
        match (a, b) {
            (Imm(0), other) | (other, Imm(0)) => other,
            _ => self.op(Or, 1, [a, b]),
        }
    }

    /// `a` if any bit of `condition` is set, else `b`. Both have to fit `width`.
    fn select(&self, width: u8, condition: Operand, a: Operand, b: Operand) -> Operand {
        match condition {
            Imm(0) => b,
            Imm(_) => a,
            _ => self.op(Select, width, [condition, a, b]),
        }
    }

    /// `value`, which has `from` bits, cut or zero-extended.
    fn resize(&self, value: Operand, from: u8, to: u8) -> Operand {
        // `Undef` has 64 undefined bits, whatever it stands for.
        if from == to || (from < to && value != Operand::Undef) { value } else { self.op(Mov, from.min(to), [value]) }
    }

    /// `value`, which has `from` bits, cut or sign-extended.
    fn resize_signed(&self, value: Operand, from: u8, to: u8) -> Operand {
        if from < to { self.resize(self.op(Sext, from, [value]), 64, to) } else { self.resize(value, from, to) }
    }

    /// Two words as one 64-bit value.
    fn join(&self, low: Operand, high: Operand) -> Operand {
        self.wide(Or, self.wide(Shl, high, 32), low)
    }

    /// The `width` bits of a word from bit `shift` up, extended to a word.
    fn field_of(&self, word: Operand, shift: u64, width: u8, is_signed: bool) -> Operand {
        let lowered = if shift == 0 { word } else { self.word(Shr, word, shift) };
        if is_signed { self.resize_signed(lowered, width, 32) } else { self.word(And, lowered, low_bits(width)) }
    }

    /// Whether `address` is a multiple of `bytes`, a power of two.
    fn is_aligned(&self, address: Operand, bytes: u64) -> Operand {
        self.word(Eq, self.word(And, address, bytes - 1), 0)
    }
}

/// A builder that can also write what has no result.
pub trait Effect: Build {
    fn effect(&self, op: Op);

    /// The run leaves the model unless `condition` holds.
    fn stay_within(&self, condition: Operand, why: &str);
}

/// The result of an operation on literals, unless it would trap, be poison or ask about memory.
fn fold(opcode: Opcode, width: u8, [a, b, c]: [Option<u64>; 3]) -> Option<u64> {
    if !opcode.is_pure() {
        return None;
    }
    evaluate(opcode, width, [a?, b?, c?].map(Value::of)).ok()?.defined()
}
