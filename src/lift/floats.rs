//! Formulas on floats of 32 and 64 bits.

use super::Build;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::low_bits;

/// Sets of floats, numbered as by `llvm.is.fpclass` and AMD's `v_cmp_class`: the two kinds of NaN, then the classes
/// from negative to positive infinity.
pub mod classes {
    pub const SIGNALLING: u64 = 0b1;
    pub const NANS: u64 = 0b11;
    pub const INFINITIES: u64 = 0b10_0000_0100;
    pub const NORMALS: u64 = 0b01_0000_1000;
    pub const ZEROS: u64 = 0b110_0000;
}

pub fn float_bits(value: f64, width: u8) -> u64 {
    if width == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn float(value: f64, width: u8) -> Operand {
    Imm(float_bits(value, width))
}

pub(super) fn sign_bit(width: u8) -> u64 {
    1 << (width - 1)
}

pub(super) fn fraction_bits(width: u8) -> u8 {
    if width == 32 { 23 } else { 52 }
}

pub trait Floats: Build {
    fn magnitude(&self, value: Operand, width: u8) -> Operand {
        self.op(And, width, [value, Imm(sign_bit(width) - 1)])
    }

    fn negate(&self, value: Operand, width: u8) -> Operand {
        self.op(Xor, width, [value, Imm(sign_bit(width))])
    }

    fn is_nan(&self, value: Operand, width: u8) -> Operand {
        self.op(Funord, width, [value, value])
    }

    /// Whether `value` is in one of the [`classes`] whose bits are set.
    fn is_in_classes(&self, value: Operand, width: u8, classes: u64) -> Operand {
        let (infinity, fraction) = (float_bits(f64::INFINITY, width), low_bits(fraction_bits(width)));
        let first_quiet = infinity + fraction / 2 + 1;
        // Each class is a range of bit patterns. These are zero, subnormal, normal and infinite.
        let positive = [(0, 0), (1, fraction), (fraction + 1, infinity - 1), (infinity, infinity)];
        let mut found = Imm(0);
        for class in 0..10 {
            if classes >> class & 1 == 0 {
                continue;
            }
            let (bits, (low, high)) = match class {
                0 => (self.magnitude(value, width), (infinity + 1, first_quiet - 1)),
                1 => (self.magnitude(value, width), (first_quiet, infinity + fraction)),
                2..6 => (self.negate(value, width), positive[5 - class]),
                _ => (value, positive[class - 6]),
            };
            found = self.either(found, self.op(Leu, width, [self.op(Sub, width, [bits, Imm(low)]), Imm(high - low)]));
        }
        found
    }

    /// `value`, or a zero of its sign if it is subnormal.
    fn flush(&self, value: Operand, width: u8) -> Operand {
        let exponent = self.op(And, width, [value, Imm(float_bits(f64::INFINITY, width))]);
        self.select(width, exponent, value, self.op(And, width, [value, Imm(sign_bit(width))]))
    }

    /// The quiet NaN where `condition` holds, and `value` elsewhere.
    fn nan_if(&self, condition: Operand, value: Operand, width: u8) -> Operand {
        self.select(width, condition, Imm(float_bits(f64::NAN, width)), value)
    }
}

impl<B: Build + ?Sized> Floats for B {}
