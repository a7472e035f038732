//! How far a float may be from what the source computed, given the freedom of the operations that made it.
//!
//! This is interval arithmetic. An operation is evaluated at the ends of its operands' intervals, which is enough
//! where it is monotonic. Then its own freedom widens the result.

use crate::kernel::{FloatFormat, Freedom, Opcode, Rounding};
use crate::warp::scalar::on_bits;

/// Outside this range, another order of operations may overflow or underflow.
fn ordinary(format: FloatFormat) -> std::ops::Range<f64> {
    if format == FloatFormat::Half { 4e-3..250.0 } else { 1e-9..1e9 }
}

/// A function of one float has no order to change, so it is only near the ends of its range that it may be far off.
fn ordinary_for_a_function(format: FloatFormat) -> std::ops::Range<f64> {
    if format == FloatFormat::Half { 2e-4..3e4 } else { 1e-36..1e36 }
}

/// The relative error of an approximate operation.
fn approximation(format: FloatFormat) -> f64 {
    0.5f64.powi(18).max(2.0 * format.epsilon())
}

/// The floats from `low` to `high`, where -0 is below +0. If those are NaN, any NaN.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub format: FloatFormat,
    low: f64,
    high: f64,
    /// What the formula gives with every sign positive. The error of another order grows with this.
    scale: f64,
}

/// What is known of an operation's result.
pub enum Bounded {
    /// It is the same whatever the compiler does.
    Fixed,
    Within(Interval),
    /// It may be anything. With `is_extreme`, that is because the values are unusually large or small.
    Unbounded {
        is_extreme: bool,
    },
}

impl Interval {
    pub fn point(bits: u64, format: FloatFormat) -> Interval {
        let value = format.value(bits);
        Interval { format, low: value, high: value, scale: value.abs() }
    }

    pub fn width(self) -> u8 {
        self.format.width()
    }

    pub fn is_nan(self) -> bool {
        self.low.is_nan()
    }

    fn is_point(self) -> bool {
        self.is_nan() || self.low.to_bits() == self.high.to_bits()
    }

    pub fn contains(self, bits: u64) -> bool {
        let value = self.format.value(bits);
        if self.is_nan() || value.is_nan() {
            return self.is_nan() && value.is_nan();
        }
        self.low.total_cmp(&value).is_le() && value.total_cmp(&self.high).is_le()
    }

    pub fn has_known_sign(self) -> bool {
        !self.is_nan() && self.low.is_sign_negative() == self.high.is_sign_negative()
    }

    pub fn negated(self) -> Interval {
        Interval { low: -self.high, high: -self.low, ..self }
    }

    pub fn magnitude(self) -> Interval {
        let (low, high) = (self.low.abs(), self.high.abs());
        if self.is_nan() {
            return self;
        }
        Interval { low: if self.has_known_sign() { low.min(high) } else { 0.0 }, high: low.max(high), ..self }
    }

    /// Takes in both zeros, if it has one.
    pub fn with_either_zero(self) -> Interval {
        let low = if self.low == 0.0 { -0.0 } else { self.low };
        Interval { low, high: if self.high == 0.0 { 0.0 } else { self.high }, ..self }
    }

    /// Takes in at least `error` more on each side.
    fn widened(self, error: f64) -> Interval {
        let past = |end: f64, is_upwards| self.format.value(self.format.neighbour(self.format.bits(end), is_upwards));
        Interval { low: past(self.low - error, false), high: past(self.high + error, true), ..self }
    }

    pub fn into_bounded(self) -> Bounded {
        // Another order matters for as long as something larger has cancelled.
        let is_fixed = self.is_point() && !self.is_nan() && self.scale <= self.low.abs();
        if is_fixed { Bounded::Fixed } else { Bounded::Within(self) }
    }
}

/// One float operation as the source ran it.
pub struct Operation<'a> {
    pub opcode: Opcode,
    pub width: u8,
    pub bits: [u64; 3],
    pub operands: &'a [Interval],
    pub result: u64,
    pub freedom: Freedom,
}

impl Operation<'_> {
    pub fn bound(&self) -> Bounded {
        use Opcode::*;
        let Operation { opcode, width, freedom, .. } = *self;
        let mut operands = self.operands.to_vec();
        if freedom.zero_sign {
            operands.iter_mut().for_each(|operand| *operand = operand.with_either_zero());
        }
        if freedom.lax_order && self.has_signalling_nan() {
            return Bounded::Unbounded { is_extreme: true };
        }
        if !is_monotonic(opcode, &operands) {
            return Bounded::Unbounded { is_extreme: opcode == Fdiv };
        }
        let corners = corners(opcode, width, &operands);
        if matches!(opcode, Feq | Flt | Fle | Funord | Ftoi | Ftou) {
            let is_fixed = corners.iter().all(|&corner| corner == self.result);
            return if is_fixed { Bounded::Fixed } else { Bounded::Unbounded { is_extreme: false } };
        }

        let mut result = Interval::point(self.result, opcode.result_format(width));
        for corner in corners.into_iter().map(|bits| opcode.result_format(width).value(bits)) {
            if corner.is_nan() != result.is_nan() {
                return Bounded::Unbounded { is_extreme: true };
            } else if corner.total_cmp(&result.low).is_lt() {
                result.low = corner;
            } else if corner.total_cmp(&result.high).is_gt() {
                result.high = corner;
            }
        }
        let are_zeros = operands.iter().all(|operand| operand.low == 0.0 && operand.high == 0.0);
        let differ_in_sign = operands.len() == 2 && (self.bits[0] ^ self.bits[1]) >> (width - 1) & 1 == 1;
        if freedom.zero_sign || (freedom.lax_order && are_zeros && differ_in_sign) {
            result = result.with_either_zero();
        }
        self.with_own_freedom(result)
    }

    fn with_own_freedom(&self, mut result: Interval) -> Bounded {
        let (value, format) = (result.format.value(self.result), self.opcode.operand_format(self.width));
        let values = || self.operands.iter().map(|operand| operand.low).chain([value]);
        let is_function = self.opcode.is_transcendental() || self.opcode == Opcode::Fsqrt;
        let is_wave = matches!(self.opcode, Opcode::Fsin | Opcode::Fcos);
        let range = if is_function && !is_wave { ordinary_for_a_function } else { ordinary };
        // A half is computed as a float here, but need not be in the output.
        let narrow = self.freedom.narrow.filter(|&narrow| narrow == FloatFormat::Half);
        let (coarse, coarse_result) = (narrow.unwrap_or(format), narrow.unwrap_or(result.format));
        let is_ordinary = |value: f64| value == 0.0 || range(coarse_result).contains(&value.abs());
        let is_extreme = match self.freedom.rounding {
            Rounding::Exact => false,
            // Only an overflow can be fused away.
            Rounding::Contracted => !value.is_finite() && self.operands.iter().all(|it| it.low.is_finite()),
            Rounding::Approximate => !values().all(|value| value.is_nan() || is_ordinary(value)),
            Rounding::Reordered => !values().all(is_ordinary),
        };
        let product = self.operands.iter().take(2).map(|operand| operand.scale).product::<f64>();
        let of_product = self.freedom.narrow.unwrap_or(format);
        let splits_off_overflow =
            self.opcode == Opcode::Fma && of_product.value(of_product.bits(product)).is_infinite();
        if is_extreme || (self.freedom.rounding != Rounding::Exact && splits_off_overflow) {
            return Bounded::Unbounded { is_extreme: true };
        }
        // A sum changes only by taking in a product that was rounded, and such a product is no point.
        let is_sum = matches!(self.opcode, Opcode::Fadd | Opcode::Fsub);
        let has_rounded = || !self.operands.iter().all(|operand| operand.is_point()) || (!is_sum && self.is_rounded());
        match self.freedom.rounding {
            _ if value.is_nan() => {}
            Rounding::Contracted if value.is_finite() && has_rounded() => {
                // Split in two, an `fma` rounds its product too.
                result = result.widened(if self.opcode == Opcode::Fma { of_product.epsilon() * product } else { 0.0 });
            }
            // Near their zeros, these are off by an absolute amount. A wave's slope is at most 1.
            Rounding::Approximate if is_wave => {
                let Interval { low, high, .. } = self.operands[0];
                result = result.widened(approximation(coarse) * high.abs().max(1.0) + (high - low));
            }
            Rounding::Approximate if matches!(self.opcode, Opcode::Flog2 | Opcode::Ftanh) => {
                result = result.widened(approximation(format) * value.abs().max(1.0));
            }
            Rounding::Approximate if value != 0.0 => {
                result = result.widened(approximation(result.format) * value.abs())
            }
            // The compiler's order may round where the source's does not.
            Rounding::Reordered => {
                result.scale = self.scale(product).max(value.abs());
                if result.scale > 0.0 {
                    let is_approximate = matches!(self.opcode, Opcode::Fdiv | Opcode::Fsqrt);
                    let error = if is_approximate { approximation(format) } else { 2.0 * result.format.epsilon() };
                    result = result.widened(error * result.scale);
                }
            }
            _ => {}
        }
        result.into_bounded()
    }

    fn scale(&self, product: f64) -> f64 {
        match (self.opcode, self.operands) {
            (Opcode::Fadd | Opcode::Fsub, [a, b]) => a.scale + b.scale,
            (Opcode::Fmul, _) => product,
            (Opcode::Fma, [_, _, c]) => product + c.scale,
            (Opcode::Fdiv, [a, b]) => a.scale * b.scale / (b.low * b.low),
            (Opcode::Fconvert | Opcode::ToHalf | Opcode::ToBfloat | Opcode::FromHalf | Opcode::FromBfloat, [a]) => {
                a.scale
            }
            _ => 0.0,
        }
    }

    fn has_signalling_nan(&self) -> bool {
        let format = self.opcode.operand_format(self.width);
        self.bits[..2].iter().any(|&bits| format.value(bits).is_nan() && bits & format.quiet_bit() == 0)
    }

    /// Whether the result is not the real number that the operands give.
    fn is_rounded(&self) -> bool {
        let format = self.opcode.operand_format(self.width);
        let [a, b, _] = self.bits.map(|bits| format.value(bits));
        let result = self.opcode.result_format(self.width).value(self.result);
        // A remainder that is too small for a double would pass for 0.
        let is_product_of = |product: f64, a: f64, b: f64| {
            a.mul_add(b, -product) == 0.0 && (product.abs() > 1e-290 || a == 0.0 || b == 0.0)
        };
        match self.opcode {
            Opcode::Fmul => !is_product_of(result, a, b),
            Opcode::Fma => {
                let of_product = self.freedom.narrow.unwrap_or(format);
                !is_product_of(of_product.value(of_product.bits(a * b)), a, b)
            }
            Opcode::Fdiv => !is_product_of(a, result, b),
            Opcode::Fsqrt => !is_product_of(a, result, result),
            Opcode::Fconvert | Opcode::ToHalf | Opcode::ToBfloat => result != a,
            _ => false,
        }
    }
}

/// Whether the ends of the operands give the ends of the result. Sines are always approximate, which makes up for the rest.
fn is_monotonic(opcode: Opcode, operands: &[Interval]) -> bool {
    match (opcode, operands) {
        _ if operands.iter().all(|operand| operand.is_point()) => true,
        (Opcode::Fdiv, [_, divisor]) => divisor.is_point() || divisor.has_known_sign(),
        (Opcode::Feq, [a, b]) => {
            a.high < b.low || b.high < a.low || a.is_nan() || b.is_nan() || (a.low == a.high && b.low == b.high)
        }
        (Opcode::Frem, _) => false,
        _ => true,
    }
}

/// The results for each combination of the operands' ends.
fn corners(opcode: Opcode, width: u8, operands: &[Interval]) -> Vec<u64> {
    let corner = |ends: usize| {
        let mut bits = [0; 3];
        for (position, operand) in operands.iter().enumerate() {
            bits[position] = operand.format.bits(if ends >> position & 1 == 0 { operand.low } else { operand.high });
        }
        on_bits(opcode, width, bits).ok()
    };
    (0..1 << operands.len()).filter_map(corner).collect()
}
