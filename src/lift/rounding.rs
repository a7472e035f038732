//! Formulas on a float's exponent and on how it was rounded. They use only operations that round to nearest.

use super::floats::{fraction_bits, sign_bit};
use super::{Floats, classes, float};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{FloatFormat, low_bits};

/// Where a result goes that is no float, if not to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
    TowardsZero,
}

impl Direction {
    /// Why a run shows nothing where [`Rounding::directed`] is not certain.
    pub const LIMIT: &str = "directed rounding of a double is not modelled near its underflow and overflow";
}

fn bias(width: u8) -> i64 {
    if width == 32 { 127 } else { 1023 }
}

pub trait Rounding: Floats {
    /// The exponent's bits, with their bias.
    fn exponent_field(&self, value: Operand, width: u8) -> Operand {
        self.op(Shr, width, [self.magnitude(value, width), Imm(fraction_bits(width).into())])
    }

    /// `value` times 2 to the signed 32-bit `power`, rounded once.
    fn scale(&self, mut value: Operand, mut power: Operand, width: u8) -> Operand {
        let (highest, lowest) = (bias(width), 1 - bias(width));
        let times = |value, power| {
            let factor = self.op(Shl, width, [self.word(Add, power, highest as u64), Imm(fraction_bits(width).into())]);
            self.op(Fmul, width, [value, factor])
        };
        // Two steps bring the power into a float's range. A step down stops short of where it would round twice.
        let step_down = Imm((lowest + i64::from(fraction_bits(width)) + 1) as u32 as u64);
        for _ in 0..2 {
            let step = self.select(32, self.word(Lt, power, lowest as u64), step_down, Imm(0));
            let step = self.select(32, self.word(Lt, Imm(highest as u64), power), Imm(highest as u64), step);
            (value, power) = (times(value, step), self.word(Sub, power, step));
        }
        times(value, self.word(Max, self.word(Min, power, highest as u64), lowest as u64))
    }

    /// C's `frexp`: a fraction from 0.5 to 1, and a 32-bit power. Zeros, infinities and NaNs stay, with the power 0.
    fn fraction_and_power(&self, value: Operand, width: u8) -> (Operand, Operand) {
        let is_subnormal = self.word(Eq, self.exponent_field(value, width), 0);
        let normal =
            self.select(width, is_subnormal, self.op(Fmul, width, [value, float(2f64.powi(64), width)]), value);
        let offset = self.select(32, is_subnormal, Imm(bias(width) as u64 + 63), Imm(bias(width) as u64 - 1));
        let power = self.word(Sub, self.exponent_field(normal, width), offset);
        let bare = self.op(Andn, width, [normal, float(f64::INFINITY, width)]);
        let fraction = self.op(Or, width, [bare, float(0.5, width)]);
        let stays = self.is_in_classes(value, width, classes::NANS | classes::INFINITIES | classes::ZEROS);
        (self.select(width, stays, value, fraction), self.select(32, stays, Imm(0), power))
    }

    /// What an approximate instruction may give for the exact result `value`: a neighbour, unless it is a power of two
    /// or no normal number.
    fn roughen(&self, value: Operand, width: u8) -> Operand {
        let has_fraction = self.op(Ne, fraction_bits(width), [value, Imm(0)]);
        self.op(Xor, width, [value, self.both(has_fraction, self.is_in_classes(value, width, classes::NORMALS))])
    }

    /// The sum of two doubles, and exactly what its rounding lost.
    fn two_sum(&self, a: Operand, b: Operand) -> (Operand, Operand) {
        let sum = self.wide(Fadd, a, b);
        let from_b = self.wide(Fsub, sum, a);
        let lost_of_a = self.wide(Fsub, a, self.wide(Fsub, sum, from_b));
        (sum, self.wide(Fadd, lost_of_a, self.wide(Fsub, b, from_b)))
    }

    /// A double with the sign of `a * b + c - nearest`, and the condition under which that is certain.
    fn error_of_fma(&self, [a, b, c]: [Operand; 3], nearest: Operand, width: u8) -> (Operand, Operand) {
        if width == 32 {
            // A double holds the whole product of two floats.
            let [a, b, c, nearest] = [a, b, c, nearest].map(|value| self.op(Fconvert, 32, [value]));
            let (sum, lost) = self.two_sum(self.wide(Fmul, a, b), c);
            return (self.wide(Fadd, self.wide(Fsub, sum, nearest), lost), Imm(1));
        }
        // Boldo and Muller, "Exact and Approximated Error of the FMA". It needs a product that does not underflow, so
        // a tiny one is scaled up, with all else.
        let is_tiny = |value| self.wide(Flt, self.magnitude(value, 64), float(2f64.powi(-900), 64));
        let is_scaled = self.both(is_tiny(self.wide(Fmul, a, b)), self.both(is_tiny(nearest), is_tiny(c)));
        let factor = self.select(64, is_scaled, float(2f64.powi(700), 64), float(1.0, 64));
        let is_a_smaller = self.wide(Ltu, self.magnitude(a, 64), self.magnitude(b, 64));
        let (small, large) = (self.select(64, is_a_smaller, a, b), self.select(64, is_a_smaller, b, a));
        let [small, c, nearest] = [small, c, nearest].map(|value| self.wide(Fmul, value, factor));

        let product = self.wide(Fmul, small, large);
        let (upper, lowest) = self.two_sum(c, self.op(Fma, 64, [small, large, self.negate(product, 64)]));
        let (sum, lost) = self.two_sum(product, upper);
        let error = self.wide(Fadd, self.wide(Fadd, self.wide(Fsub, sum, nearest), lost), lowest);

        let is_product_whole = self.either(self.not(is_tiny(product)), self.wide(Feq, small, 0));
        let is_certain = self.both(is_product_whole, self.not(self.is_nan(error, 64)));
        // With an infinity or a NaN among the operands nothing is rounded, and the error is a NaN.
        let special = |value| self.is_in_classes(value, 64, classes::NANS | classes::INFINITIES);
        (error, self.either(is_certain, self.either(special(large), special(c))))
    }

    /// The result in `direction`, given the `nearest` one and a double with the sign of the exact one minus that.
    fn round(&self, nearest: Operand, error: Operand, width: u8, direction: Direction) -> Operand {
        let is_negative = self.op(Shr, width, [nearest, Imm(u64::from(width) - 1)]);
        let (is_above, is_below) = (self.wide(Flt, Imm(0), error), self.wide(Flt, error, 0));
        // One more in the bits is one step away from zero.
        let (up, down) = (Imm(1), Imm(low_bits(width)));
        let (moves, step) = match direction {
            Direction::Up => (is_above, self.select(width, is_negative, down, up)),
            Direction::Down => (is_below, self.select(width, is_negative, up, down)),
            Direction::TowardsZero => (self.select(1, is_negative, is_above, is_below), down),
        };
        self.select(width, moves, self.op(Add, width, [nearest, step]), nearest)
    }

    /// `a * b + c`, rounded once in `direction`, and the condition under which that is certain.
    fn directed_fma(&self, [a, b, c]: [Operand; 3], width: u8, direction: Direction) -> (Operand, Operand) {
        if direction == Direction::Down {
            // Terms that cancel give -0 in this direction only, and so does the negated sum.
            let (above, is_certain) =
                self.directed_fma([self.negate(a, width), b, self.negate(c, width)], width, Direction::Up);
            let sign = self.select(width, self.is_nan(above, width), Imm(0), Imm(sign_bit(width)));
            return (self.op(Xor, width, [above, sign]), is_certain);
        }
        let nearest = self.op(Fma, width, [a, b, c]);
        let (error, is_certain) = self.error_of_fma([a, b, c], nearest, width);
        (self.round(nearest, error, width, direction), is_certain)
    }

    /// A sum, difference, product, `fma`, quotient or square root in `direction`, and the condition under which that is
    /// certain.
    fn directed(
        &self,
        opcode: Opcode,
        width: u8,
        args: &[Operand],
        direction: Direction,
    ) -> Option<(Operand, Operand)> {
        let terms = match (opcode, args) {
            (Fadd, &[a, b]) => [a, float(1.0, width), b],
            (Fsub, &[a, b]) => [a, float(1.0, width), self.negate(b, width)],
            // This zero changes no product, not even its sign.
            (Fmul, &[a, b]) => [a, b, float(if direction == Direction::Down { 0.0 } else { -0.0 }, width)],
            (Fma, &[a, b, c]) => [a, b, c],
            (Fdiv | Fsqrt, _) => {
                let nearest = self.op(opcode, width, args);
                let (error, is_certain) = self.error_of_inverse(opcode, width, args, nearest);
                return Some((self.round(nearest, error, width, direction), is_certain));
            }
            _ => return None,
        };
        Some(self.directed_fma(terms, width, direction))
    }

    /// As [`Rounding::error_of_fma`], for a quotient or a square root.
    fn error_of_inverse(&self, opcode: Opcode, width: u8, args: &[Operand], nearest: Operand) -> (Operand, Operand) {
        if width == 32 {
            // No such result of floats is so near to a float that a double cannot tell.
            let widen = |&value: &Operand| self.op(Fconvert, 32, [value]);
            let finer = self.op(opcode, 64, args.iter().map(widen).collect::<Vec<_>>());
            return (self.wide(Fsub, finer, widen(&nearest)), Imm(1));
        }
        let (a, divisor) = (args[0], args.get(1).copied().unwrap_or(nearest));
        let remainder = self.op(Fma, 64, [self.negate(nearest, 64), divisor, a]);
        let is_moderate = |value| self.word(Ltu, self.word(Sub, self.exponent_field(value, 64), 123), 1800);
        let is_special = |value| self.is_in_classes(value, 64, classes::NANS | classes::INFINITIES | classes::ZEROS);
        let is_exact = self.either(is_special(a), is_special(divisor));
        let error = self.wide(Xor, remainder, self.wide(And, divisor, sign_bit(64)));
        (error, self.either(is_exact, self.both(is_moderate(a), is_moderate(nearest))))
    }

    /// `value` in another format.
    fn convert_towards(
        &self,
        value: Operand,
        from: FloatFormat,
        to: FloatFormat,
        direction: Option<Direction>,
    ) -> Operand {
        let nearest = self.convert(value, from, to);
        let Some(direction) = direction else { return nearest };
        let [exact, made] =
            [(value, from), (nearest, to)].map(|(value, of)| self.convert(value, of, FloatFormat::Double));
        self.round(nearest, self.wide(Fsub, exact, made), to.width(), direction)
    }

    /// A 64-bit integer as a float.
    fn integer_to_float(
        &self,
        integer: Operand,
        is_signed: bool,
        to: FloatFormat,
        direction: Option<Direction>,
    ) -> Operand {
        let (opcode, width) = (if is_signed { Itof } else { Utof }, to.width());
        if to.is_narrow() {
            return self.convert_towards(self.op(opcode, 64, [integer]), FloatFormat::Double, to, direction);
        }
        let nearest = self.op(opcode, width, [integer]);
        let Some(direction) = direction else { return nearest };
        // The way back saturates, but only from a float that is above every integer.
        let back = self.op(if is_signed { Ftoi } else { Ftou }, width, [nearest]);
        let is_past_all = self.op(Feq, width, [nearest, float(2f64.powi(64 - i32::from(is_signed)), width)]);
        let error = self.select(64, is_past_all, float(-1.0, 64), self.op(Itof, 64, [self.wide(Sub, integer, back)]));
        self.round(nearest, error, width, direction)
    }

    /// A float, less its fraction, as the nearest integer of `to` bits. A NaN gives 0.
    fn saturated_integer(&self, value: Operand, from: FloatFormat, to: u8, is_signed: bool) -> Operand {
        let whole = self.in_format(if is_signed { Ftoi } else { Ftou }, from, &[value]);
        let highest = low_bits(to) >> u8::from(is_signed);
        let capped = self.wide(if is_signed { Min } else { Minu }, whole, highest);
        self.resize(if is_signed { self.wide(Max, capped, !highest) } else { capped }, 64, to)
    }

    /// The same as NVIDIA has it: if either side has 64 bits, a NaN gives the top bit.
    fn nvidia_integer(&self, value: Operand, from: FloatFormat, to: u8, is_signed: bool) -> Operand {
        let integer = self.saturated_integer(value, from, to, is_signed);
        if to < 64 && from != FloatFormat::Double {
            return integer;
        }
        self.select(to, self.in_format(Funord, from, &[value, value]), Imm(1 << (to - 1)), integer)
    }

    /// `value` within 0 and 1. A NaN gives 0.
    fn saturate(&self, value: Operand, width: u8) -> Operand {
        let format = FloatFormat::of_width(width);
        self.in_format(Fmin, format, &[self.in_format(Fmax, format, &[value, Imm(0)]), float(1.0, width)])
    }
}

impl<B: Floats + ?Sized> Rounding for B {}
