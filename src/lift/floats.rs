//! Formulas on floats. A width of 16 stands for half precision.

use super::Build;
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{FloatFormat, low_bits};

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
    FloatFormat::of_width(width).bits(value)
}

pub fn float(value: f64, width: u8) -> Operand {
    Imm(float_bits(value, width))
}

pub(super) fn sign_bit(width: u8) -> u64 {
    1 << (width - 1)
}

pub(super) fn fraction_bits(width: u8) -> u8 {
    FloatFormat::of_width(width).fraction_bits()
}

/// The operations, with their widths, that take a float from one format to another. Only the last can round.
pub fn conversions(from: FloatFormat, to: FloatFormat) -> impl Iterator<Item = (Opcode, u8)> {
    use FloatFormat::*;
    let between = from.width().max(to.width()).max(32);
    let widening = match from {
        Half => Some((FromHalf, between)),
        Bfloat => Some((FromBfloat, between)),
        _ => (!to.is_narrow()).then_some((Fconvert, from.width())),
    };
    let narrowing = match to {
        Half => Some((ToHalf, between)),
        Bfloat => Some((ToBfloat, between)),
        _ => None,
    };
    [widening, narrowing].into_iter().flatten().take(if from == to { 0 } else { 2 })
}

/// The format in which `opcode` is computed for floats of `format`. Rounding that result again gives what one
/// rounding would, but for an `fma` of bfloats whose terms are over 2^37 apart.
pub fn working_format(opcode: Opcode, format: FloatFormat) -> FloatFormat {
    match (format.is_narrow(), opcode) {
        (false, _) => format,
        (true, Fma) => FloatFormat::Double,
        (true, _) => FloatFormat::Single,
    }
}

pub trait Floats: Build {
    fn magnitude(&self, value: Operand, width: u8) -> Operand {
        self.op(And, width, [value, Imm(sign_bit(width) - 1)])
    }

    fn negate(&self, value: Operand, width: u8) -> Operand {
        self.op(Xor, width, [value, Imm(sign_bit(width))])
    }

    fn is_nan(&self, value: Operand, width: u8) -> Operand {
        match width {
            16 => self.op(Ltu, 16, [float(f64::INFINITY, 16), self.magnitude(value, 16)]),
            _ => self.op(Funord, width, [value, value]),
        }
    }

    fn copy_sign(&self, value: Operand, from: Operand, width: u8) -> Operand {
        self.op(Or, width, [self.magnitude(value, width), self.op(And, width, [from, Imm(sign_bit(width))])])
    }

    /// `value` in another format, rounded to the nearest.
    fn convert(&self, value: Operand, from: FloatFormat, to: FloatFormat) -> Operand {
        conversions(from, to).fold(value, |value, (opcode, width)| self.op(opcode, width, [value]))
    }

    /// `opcode` on floats of any format.
    fn in_format(&self, opcode: Opcode, format: FloatFormat, args: &[Operand]) -> Operand {
        let working = working_format(opcode, format);
        let args: Vec<Operand> = args.iter().map(|&arg| self.convert(arg, format, working)).collect();
        let result = self.op(opcode, working.width(), args);
        if matches!(opcode, Feq | Flt | Fle | Funord | Ftoi | Ftou) {
            result
        } else {
            self.convert(result, working, format)
        }
    }

    /// The sine or the cosine of an angle that is given in `turns`.
    fn of_turns(&self, opcode: Opcode, format: FloatFormat, turns: Operand) -> Operand {
        let angle = self.wide(Fmul, self.convert(turns, format, FloatFormat::Double), std::f64::consts::TAU.to_bits());
        self.convert(self.op(opcode, 64, [angle]), FloatFormat::Double, format)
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
        if width > 16 {
            return self.op(Fflush, width, [value]);
        }
        let exponent = self.op(And, width, [value, Imm(float_bits(f64::INFINITY, width))]);
        self.select(width, exponent, value, self.op(And, width, [value, Imm(sign_bit(width))]))
    }

    /// The quiet NaN where `condition` holds, and `value` elsewhere.
    fn nan_if(&self, condition: Operand, value: Operand, width: u8) -> Operand {
        self.select(width, condition, Imm(float_bits(f64::NAN, width)), value)
    }
}

impl<B: Build + ?Sized> Floats for B {}
