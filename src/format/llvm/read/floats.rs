//! Floating-point instructions and intrinsics, on one scalar.
//!
//! `nnan` and `ninf` give poison. What LLVM leaves open is marked: the sign and payload of a NaN that
//! arithmetic makes, the sign of a zero under `nsz`, and the whole result under the flags that allow rewrites.

use super::attributes::Attributes;
use super::code::Code;
use crate::kernel::{Opcode, Opcode::*, Operand, Operand::Imm, low_bits};

pub fn float_opcode(instruction: &str) -> Option<Opcode> {
    matches!(instruction, "fadd" | "fsub" | "fmul" | "fdiv" | "frem").then(|| instruction.parse().ok())?
}

pub fn float_bits(value: f64, width: u8) -> u64 {
    if width == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn float(value: f64, width: u8) -> Operand {
    Imm(float_bits(value, width))
}

fn sign(width: u8) -> u64 {
    1 << (width - 1)
}

fn mantissa(width: u8) -> u64 {
    low_bits(if width == 32 { 23 } else { 52 })
}

const NANS: u64 = 0b11;
const INFINITIES: u64 = 0b10_0000_0100;
const ZEROS: u64 = 0b110_0000;

impl Code {
    fn magnitude(&self, value: Operand, width: u8) -> Operand {
        self.op(And, width, [value, Imm(!sign(width))])
    }

    fn is_nan(&self, value: Operand, width: u8) -> Operand {
        self.op(Funord, width, [value, value])
    }

    fn copy_sign(&self, value: Operand, from: Operand, width: u8) -> Operand {
        self.op(Or, width, [self.magnitude(value, width), self.op(And, width, [from, Imm(sign(width))])])
    }

    /// `llvm.is.fpclass`
    pub fn is_in_classes(&self, value: Operand, width: u8, classes: u64) -> Operand {
        let (infinity, fraction) = (float_bits(f64::INFINITY, width), mantissa(width));
        let quiet = infinity + fraction / 2 + 1;
        let between = |value, (low, high): (u64, u64)| {
            self.op(Leu, width, [self.op(Sub, width, [value, Imm(low)]), Imm(high - low)])
        };
        let positive = [(0, 0), (1, fraction), (fraction + 1, infinity - 1), (infinity, infinity)];
        (0..10).filter(|bit| classes >> bit & 1 == 1).fold(Imm(0), |found, bit| {
            let is_in = match bit {
                0 => between(self.magnitude(value, width), (infinity + 1, quiet - 1)),
                1 => between(self.magnitude(value, width), (quiet, infinity + fraction)),
                2..6 => between(value, (positive[5 - bit].0 + sign(width), positive[5 - bit].1 + sign(width))),
                _ => between(value, positive[bit - 6]),
            };
            self.either(found, is_in)
        })
    }

    /// Whether one of `values` breaks `nnan` or `ninf`.
    pub fn breaks_flags(&self, flags: &Attributes, width: u8, values: &[Operand]) -> Operand {
        let banned = |flag, classes| if flags.has_any(&[flag, "fast"]) { classes } else { 0 };
        let classes = banned("nnan", NANS) | banned("ninf", INFINITIES);
        values.iter().fold(Imm(0), |broken, &value| self.either(broken, self.is_in_classes(value, width, classes)))
    }

    fn leave_float_open(&self, value: Operand, width: u8, open: impl FnOnce() -> Operand) -> Operand {
        self.float_types.update(|[single, double]| [single || width == 32, double || width == 64]);
        self.leave_open(value, width, open)
    }

    /// `result` under the fast-math `flags` of the operation that made it of `args`.
    pub fn under_flags(&self, flags: &Attributes, width: u8, result: Operand, args: &[Operand]) -> Operand {
        let broken = self.either(self.breaks_flags(flags, width, args), self.breaks_flags(flags, width, &[result]));
        let result = self.leave_float_open(result, width, || {
            if flags.has_any(&["fast", "reassoc", "contract", "arcp", "afn", "!fpmath"]) {
                self.rewrites_floats.set(true);
                return Imm(u64::MAX);
            }
            let zeros = if flags.has("nsz") { ZEROS } else { 0 };
            let is_zero = |any, &value| self.either(any, self.is_in_classes(value, width, zeros));
            self.select(width, args.iter().chain([&result]).fold(Imm(0), is_zero), Imm(sign(width)), Imm(0))
        });
        self.poison_if(result, width, broken)
    }

    /// `result`, which may be any NaN if it is one.
    pub fn any_nan(&self, result: Operand, width: u8) -> Operand {
        let open = || self.select(width, self.is_nan(result, width), Imm(sign(width) | mantissa(width)), Imm(0));
        self.leave_float_open(result, width, open)
    }

    pub fn negate(&self, value: Operand, width: u8) -> Operand {
        self.op(Xor, width, [value, Imm(sign(width))])
    }

    pub fn fcmp(&self, predicate: &str, width: u8, a: Operand, b: Operand) -> Option<Operand> {
        let op = |opcode, x, y| self.op(opcode, width, [x, y]);
        let ordered = |relation: &str| match relation {
            "eq" => Some(op(Feq, a, b)),
            "lt" => Some(op(Flt, a, b)),
            "le" => Some(op(Fle, a, b)),
            "gt" => Some(op(Flt, b, a)),
            "ge" => Some(op(Fle, b, a)),
            "ne" => Some(self.either(op(Flt, a, b), op(Flt, b, a))),
            _ => None,
        };
        Some(match predicate {
            "true" => Imm(1),
            "false" => Imm(0),
            "uno" => op(Funord, a, b),
            "ord" => self.not(op(Funord, a, b)),
            _ => match predicate.split_at_checked(1)? {
                ("o", relation) => ordered(relation)?,
                ("u", relation) => self.either(ordered(relation)?, op(Funord, a, b)),
                _ => return None,
            },
        })
    }

    /// `fptosi` and `fptoui`, or with `saturating` their intrinsics.
    pub fn float_to_integer(&self, value: Operand, from: u8, to: u8, signed: bool, saturating: bool) -> Operand {
        let whole = self.op(if signed { Ftoi } else { Ftou }, from, [value]);
        let highest = low_bits(to) >> u8::from(signed);
        if saturating {
            let capped = self.op(if signed { Min } else { Minu }, 64, [whole, Imm(highest)]);
            return self.resize(if signed { self.op(Max, 64, [capped, Imm(!highest)]) } else { capped }, 64, to);
        }
        let (rounded, end) = (self.op(Ftrunc, from, [value]), 2f64.powi(i32::from(to) - i32::from(signed)));
        let above = self.op(Fle, from, [float(if signed { -end } else { 0.0 }, from), rounded]);
        let fits = self.both(above, self.op(Flt, from, [rounded, float(end, from)]));
        self.poison_if(self.resize(whole, 64, to), to, self.not(fits))
    }

    /// `llvm.NAME` from floats to a float, before its flags.
    pub fn float_intrinsic(&self, name: &str, width: u8, args: &[Operand]) -> Option<Operand> {
        let op = |opcode, x, y| self.op(opcode, width, [x, y]);
        let pick = if name.starts_with("min") { Fmin } else { Fmax };
        let result = match (name, args) {
            ("fabs", &[a]) => return Some(self.magnitude(a, width)),
            ("copysign", &[a, b]) => return Some(self.copy_sign(a, b, width)),
            ("arithmetic.fence", &[a]) => return Some(a),
            ("canonicalize", &[a]) => op(Fmul, a, float(1.0, width)),
            ("sqrt" | "floor" | "ceil" | "trunc", &[a]) => self.op(format!("f{name}").parse().ok()?, width, [a]),
            ("rint" | "nearbyint" | "roundeven", &[a]) => self.op(Frint, width, [a]),
            ("round", &[a]) => {
                let below_half = Imm(float_bits(0.5, width) - 1);
                self.op(Ftrunc, width, [op(Fadd, a, self.copy_sign(below_half, a, width))])
            }
            ("fma", &[a, b, c]) => self.op(Fma, width, [a, b, c]),
            ("fmuladd", &[a, b, c]) => {
                let (fused, apart) = (self.op(Fma, width, [a, b, c]), op(Fadd, op(Fmul, a, b), c));
                self.rewrites_floats.set(true);
                self.leave_float_open(fused, width, || op(Xor, fused, apart))
            }
            ("minimumnum" | "maximumnum", &[a, b]) => op(pick, a, b),
            ("minimum" | "maximum", &[a, b]) => self.select(width, op(Funord, a, b), op(Fadd, a, b), op(pick, a, b)),
            // Versions differ on which zero is smaller, and on whether a signalling NaN is ignored.
            ("minnum" | "maxnum", &[a, b]) => self.leave_float_open(op(pick, a, b), width, || {
                let signals = self.either(self.is_in_classes(a, width, 1), self.is_in_classes(b, width, 1));
                self.select(width, signals, Imm(u64::MAX), self.select(width, op(Feq, a, b), op(Xor, a, b), Imm(0)))
            }),
            _ => return None,
        };
        Some(self.any_nan(result, width))
    }
}
