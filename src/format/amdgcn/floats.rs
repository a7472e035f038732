//! The operations on floats that formulas can name, under the wave's modes.
//!
//! The manuals' pseudocode is the source, except for the direction of two scalings in a division, which it gives
//! wrongly. Those are as they have to be for LLVM's sequence to divide.

use super::builder::Builder;
use crate::kernel::FloatFormat::{self, Half, Single};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::lift::{Build, Direction, Floats, Rounding, classes, float, float_bits};

/// The powers of two that matter to a division of floats of one width.
struct Scaling {
    /// What operands are scaled by.
    step: i32,
    /// A quotient with this exponent is scaled down.
    large: u64,
    /// A numerator with an exponent field up to this is scaled up, so that no remainder underflows.
    tiny: u64,
    bias: i32,
    precision: i32,
}

impl Scaling {
    fn of(width: u8) -> Scaling {
        match width {
            16 => Scaling { step: 0, large: 0, tiny: 0, bias: 15, precision: 11 },
            32 => Scaling { step: 64, large: 96, tiny: 23, bias: 127, precision: 24 },
            _ => Scaling { step: 128, large: 768, tiny: 53, bias: 1023, precision: 53 },
        }
    }
}

impl Builder {
    /// `value` as the wave's denormal mode lets it into or out of an operation. Halves share the mode of doubles.
    fn in_mode(&self, value: Operand, width: u8) -> Operand {
        match self.keeps_subnormals[usize::from(width != 32)] {
            Imm(1) => value,
            keeps => self.select(width, keeps, value, self.flush(value, width)),
        }
    }

    /// One of the kernel language's operations on floats.
    pub fn float_op(&self, opcode: Opcode, width: u8, args: &[Operand]) -> Operand {
        if matches!(opcode, Itof | Utof) {
            return self.op(opcode, width, args);
        }
        let from = if opcode == FromHalf { 16 } else { width };
        let args: Vec<Operand> = args.iter().map(|&arg| self.in_mode(arg, from)).collect();
        let result = self.exactly(opcode, width, &args);
        match opcode {
            Fadd | Fsub | Fmul | Fma | Fconvert | ToHalf => self.in_mode(result, opcode.result_width(width)),
            _ => result,
        }
    }

    /// The same whatever the mode.
    fn exactly(&self, opcode: Opcode, width: u8, args: &[Operand]) -> Operand {
        self.in_format(opcode, FloatFormat::of_width(width), args)
    }

    /// A function of floats that is no single operation, if there is one of that `name`.
    pub fn float_function(&self, name: &str, width: u8, args: &[Operand]) -> Option<Operand> {
        let one = float(1.0, width);
        Some(match (name, args) {
            ("flush", &[a]) => self.flush(a, width),
            ("minnum", &[a, b]) => self.extreme(Fmin, width, [a, b]),
            ("maxnum", &[a, b]) => self.extreme(Fmax, width, [a, b]),
            ("minimum", &[a, b]) => {
                self.nan_if(self.exactly(Funord, width, args), self.float_op(Fmin, width, &[a, b]), width)
            }
            ("maximum", &[a, b]) => {
                self.nan_if(self.exactly(Funord, width, args), self.float_op(Fmax, width, &[a, b]), width)
            }
            ("class", &[a, Imm(classes)]) => self.is_in_classes(a, width, classes),
            ("class", &[a, classes]) => {
                let mut own = Imm(0);
                for class in 0..10 {
                    own = self.word(Or, own, self.word(Shl, self.is_in_classes(a, width, 1 << class), class));
                }
                self.word(Ne, self.word(And, own, classes), 0)
            }
            ("ldexp", &[a, power]) => self.in_mode(self.scale(self.in_mode(a, width), power, width), width),
            ("mantissa", &[a]) => self.fraction_and_power(self.in_mode(a, width), width).0,
            ("exponent", &[a]) => self.fraction_and_power(self.in_mode(a, width), width).1,
            ("fract", &[a]) => {
                let fraction = self.float_op(Fsub, width, &[a, self.float_op(Ffloor, width, &[a])]);
                let below_one = self.select(
                    width,
                    self.exactly(Feq, width, &[fraction, one]),
                    Imm(float_bits(1.0, width) - 1),
                    fraction,
                );
                // LLVM counts on a NaN coming through with its payload.
                self.select(width, self.is_nan(a, width), self.op(Or, width, [a, float(f64::NAN, width)]), below_one)
            }
            ("rcp" | "rsq" | "sqrt", &[a]) => self.approximation(name, a, width),
            ("exp" | "log" | "sin" | "cos", &[a]) => self.transcendental(name, a, width),
            ("half_towards_zero", &[a]) => {
                let towards = Some(Direction::TowardsZero);
                self.in_mode(self.convert_towards(self.in_mode(a, 32), Single, Half, towards), 16)
            }
            ("div_scale", &[a, denominator, numerator]) => self.division_scale(a, denominator, numerator, width),
            ("div_rescales", &[denominator, numerator]) => {
                let [is_large, is_small, _] = self.division_cases(denominator, numerator, width);
                self.either(is_large, is_small)
            }
            ("div_fmas", &[a, b, c, rescales]) => self.division_fma([a, b, c], rescales, width),
            ("div_fixup", &[a, denominator, numerator]) => {
                let [denominator, numerator] = [denominator, numerator].map(|value| self.in_mode(value, width));
                self.in_mode(self.division_fixup(a, denominator, numerator, width), width)
            }
            _ => return None,
        })
    }

    /// The `clamp` modifier.
    pub fn clamp(&self, value: Operand, width: u8) -> Operand {
        let clamped = self.saturate(value, width);
        if self.target.clamps_nan { clamped } else { self.nan_if(self.is_nan(value, width), clamped, width) }
    }

    /// `v_min` and `v_max` ignore a quiet NaN. They ignore a signalling one only outside IEEE mode.
    fn extreme(&self, opcode: Opcode, width: u8, args: [Operand; 2]) -> Operand {
        if !self.target.is_ieee_mode {
            return self.float_op(opcode, width, &args);
        }
        let [a, b] = args.map(|arg| self.is_in_classes(arg, width, classes::SIGNALLING));
        self.nan_if(self.either(a, b), self.float_op(opcode, width, &args), width)
    }

    /// The hardware's result may be off in the last place. Code that can correct it gets the exact one, and other code
    /// a neighbour, so that it cannot pass for exact.
    fn approximation(&self, name: &str, value: Operand, width: u8) -> Operand {
        let value = self.in_range(value, width);
        let root = if name == "rcp" { value } else { self.exactly(Fsqrt, width, &[value]) };
        let exact = if name == "sqrt" { root } else { self.exactly(Fdiv, width, &[float(1.0, width), root]) };
        let exact = self.in_range(exact, width);
        // LLVM takes a half's result for exact.
        if self.corrects_approximations || width == 16 { exact } else { self.roughen(exact, width) }
    }

    /// On 32 bits the approximate instructions know no subnormals in any mode.
    fn in_range(&self, value: Operand, width: u8) -> Operand {
        if width == 32 { self.flush(value, 32) } else { self.in_mode(value, width) }
    }

    /// The base is 2, and angles are in turns.
    fn transcendental(&self, name: &str, value: Operand, width: u8) -> Operand {
        let format = FloatFormat::of_width(width);
        match name {
            "exp" | "log" => {
                let opcode = if name == "exp" { Fexp2 } else { Flog2 };
                self.in_range(self.exactly(opcode, width, &[self.in_range(value, width)]), width)
            }
            _ => {
                let opcode = if name == "sin" { Fsin } else { Fcos };
                self.in_mode(self.of_turns(opcode, format, self.in_mode(value, width)), width)
            }
        }
    }

    /// Whether the quotient is near overflow, whether it is subnormal or less, and whether 1 / denominator is.
    fn division_cases(&self, denominator: Operand, numerator: Operand, width: u8) -> [Operand; 3] {
        let Scaling { large, bias, .. } = Scaling::of(width);
        let gap = self.word(Sub, self.exponent_field(numerator, width), self.exponent_field(denominator, width));
        let is_subnormal = |dividend| {
            let quotient = self.magnitude(self.op(Fdiv, width, [dividend, denominator]), width);
            self.op(Fle, width, [quotient, float(2f64.powi(1 - bias), width)])
        };
        [self.word(Le, Imm(large), gap), is_subnormal(numerator), is_subnormal(float(1.0, width))]
    }

    /// `v_div_scale`: `value`, which is one of the other two, scaled so that no step of the division is subnormal.
    fn division_scale(&self, value: Operand, denominator: Operand, numerator: Operand, width: u8) -> Operand {
        let Scaling { step, tiny, .. } = Scaling::of(width);
        let [is_large, is_small, is_reciprocal_small] = self.division_cases(denominator, numerator, width);
        let [up, down] = [step, -step].map(|power| self.op(Fmul, width, [value, float(2f64.powi(power), width)]));
        let only = |which, scaled| self.select(width, self.op(Feq, width, [value, which]), scaled, value);
        let is_zero = |value| self.op(Feq, width, [value, Imm(0)]);
        // The last case that holds counts.
        let cases = [
            (self.word(Leu, self.exponent_field(numerator, width), tiny), up),
            (is_small, only(numerator, up)),
            (is_reciprocal_small, down),
            (self.both(is_reciprocal_small, is_small), only(denominator, down)),
            (self.word(Eq, self.exponent_field(denominator, width), 0), up),
            (is_large, only(denominator, up)),
            (self.either(is_zero(numerator), is_zero(denominator)), float(f64::NAN, width)),
        ];
        let mut result = value;
        for (holds, scaled) in cases {
            result = self.select(width, holds, scaled, result);
        }
        result
    }

    /// `v_div_fmas`: the last step, which undoes a scaling of the quotient `c` before it rounds.
    fn division_fma(&self, [a, b, c]: [Operand; 3], rescales: Operand, width: u8) -> Operand {
        let Scaling { step, bias, precision, .. } = Scaling::of(width);
        let op = |opcode, x, y| self.op(opcode, width, [x, y]);
        let times = |value, power| op(Fmul, value, float(2f64.powi(power), width));
        let sum = self.op(Fma, width, [a, b, c]);
        // Scaling down rounds again. That goes wrong only at a tie that the first rounding made.
        let down = times(sum, -step);
        let (lost, lost_before) = (op(Fsub, sum, times(down, step)), self.op(Fma, width, [a, b, op(Fsub, c, sum)]));
        let half_unit = float(2f64.powi(step + 1 - bias - precision), width);
        let is_same_way =
            self.both(op(Flt, Imm(0), self.magnitude(lost_before, width)), op(Le, Imm(0), op(Xor, lost, lost_before)));
        let is_false_tie = self.both(op(Eq, self.magnitude(lost, width), half_unit), is_same_way);
        let down = self.select(width, is_false_tie, times(op(Fadd, sum, lost), -step), down);
        let was_large = op(Flt, float(1.0, width), self.magnitude(c, width));
        self.select(width, rescales, self.select(width, was_large, times(sum, step), down), sum)
    }

    /// `v_div_fixup`: `quotient` with the right sign, or the result of a division that is no ordinary one.
    fn division_fixup(&self, quotient: Operand, denominator: Operand, numerator: Operand, width: u8) -> Operand {
        let Scaling { bias, precision, .. } = Scaling::of(width);
        let plain = self.exactly(Fdiv, width, &[numerator, denominator]);
        let is_special = |value| self.is_in_classes(value, width, classes::NANS | classes::INFINITIES | classes::ZEROS);
        let gap = self.word(Sub, self.exponent_field(numerator, width), self.exponent_field(denominator, width));
        let underflows = self.word(Lt, gap, (1 - bias - precision) as u64);
        // An overflow on the way leaves an infinity or a NaN.
        let size = self.op(Minu, width, [self.magnitude(quotient, width), float(f64::INFINITY, width)]);
        let sign = self.op(Andn, width, [plain, self.magnitude(plain, width)]);
        let is_plain = self.either(underflows, self.either(is_special(numerator), is_special(denominator)));
        self.select(width, is_plain, plain, self.op(Or, width, [size, sign]))
    }
}
