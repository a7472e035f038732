//! Floating-point instructions and intrinsics, on one scalar.
//!
//! `nnan` and `ninf` give poison. The other flags, and a function's denormal mode, become the [`Freedom`] of the
//! operation that they are on.

use super::attributes::Attributes;
use super::reader::Reader;
use crate::kernel::FloatFormat::{self, Bfloat, Double, Single};
use crate::kernel::{Freedom, Opcode, Opcode::*, Operand, Operand::Imm, Rounding};
use crate::lift::classes::{INFINITIES, NANS};
use crate::lift::{Build, Code, Floats, Rounding as _, working_format};

pub const FUSES: &str = "lets floating-point operations be fused";
pub const APPROXIMATES: &str = "allows approximate floating-point results";

pub fn float_opcode(instruction: &str) -> Option<Opcode> {
    Some(match instruction {
        "fadd" => Fadd,
        "fsub" => Fsub,
        "fmul" => Fmul,
        "fdiv" => Fdiv,
        "frem" => Frem,
        _ => return None,
    })
}

/// What an instruction's flags and its function's attributes allow.
#[derive(Clone, Copy, Default)]
pub struct FloatFlags {
    /// The classes of values that give poison.
    banned: u64,
    pub ignores_zero_sign: bool,
    contracts: bool,
    approximates: bool,
    reorders: bool,
    flushes_floats: bool,
    flushes_doubles: bool,
}

impl FloatFlags {
    /// The flags that hold in all of a function.
    fn of_function(attributes: &Attributes) -> FloatFlags {
        let is_set = |name| attributes.text(name) == Some("true");
        let classes = |name, classes| if is_set(name) { classes } else { 0 };
        let [of_floats, of_doubles] = denormal_modes(attributes);
        FloatFlags {
            banned: classes("no-nans-fp-math", NANS) | classes("no-infs-fp-math", INFINITIES),
            ignores_zero_sign: is_set("no-signed-zeros-fp-math") || is_set("unsafe-fp-math"),
            contracts: false,
            approximates: is_set("approx-func-fp-math"),
            reorders: is_set("unsafe-fp-math"),
            flushes_floats: of_floats != IEEE,
            flushes_doubles: of_doubles != IEEE,
        }
    }

    /// What it allows besides poison, as phrases for [`Reader::claim`]. A wide freedom takes in the narrower ones.
    fn liberties(self) -> impl Iterator<Item = &'static str> {
        let all = [
            (self.reorders, "lets floating-point operations be reordered"),
            (self.ignores_zero_sign, "ignores the sign of a zero"),
            (self.contracts || self.reorders, FUSES),
            (self.approximates || self.reorders, APPROXIMATES),
        ];
        all.into_iter().filter(|(is_allowed, _)| *is_allowed).map(|(_, phrase)| phrase)
    }

    fn freedom(self, opcode: Opcode, format: FloatFormat) -> Freedom {
        let rounding = match opcode {
            Fadd | Fsub | Fmul | Fma | Fdiv | Frem | Fsqrt | Fconvert if self.reorders => Rounding::Reordered,
            _ if opcode.is_transcendental() => Rounding::Approximate,
            Fdiv | Frem | Fsqrt if self.approximates => Rounding::Approximate,
            Fadd | Fsub | Fmul | Fma | Fdiv | Fsqrt | Fconvert if self.contracts => Rounding::Contracted,
            _ => Rounding::Exact,
        };
        // Refining an approximate quotient adds a zero to it, which may lose its sign.
        let zero_sign =
            self.ignores_zero_sign || (opcode == Fdiv && self.approximates && format == FloatFormat::Double);
        Freedom { rounding, zero_sign, ..self.only_flushing(format) }
    }

    /// Halves go by the mode of doubles. A back end computes on bfloats as on floats.
    fn only_flushing(self, format: FloatFormat) -> Freedom {
        let flushes = match format {
            Single => self.flushes_floats,
            Bfloat => self.flushes_floats || self.flushes_doubles,
            _ => self.flushes_doubles,
        };
        Freedom { flushes, ..Freedom::default() }
    }

    /// Those of an instruction that the hardware only approximates.
    pub fn approximating(self) -> FloatFlags {
        FloatFlags { approximates: true, flushes_floats: true, ..self }
    }
}

const IEEE: &str = "ieee,ieee";

/// How a function treats subnormal results and operands, for floats and for doubles.
pub fn denormal_modes(attributes: &Attributes) -> [String; 2] {
    let spelled = |words: &[&str]| match words {
        [] => None,
        [first, ..] => Some(format!("{first},{}", words[words.len() - 1]).replace('-', "")),
    };
    let of_text = |name| spelled(&attributes.text(name)?.split(',').collect::<Vec<_>>());
    // `denormal_fpenv(output|input, float: output|input)` replaces the two strings.
    let tokens = attributes.arguments("denormal_fpenv").next().unwrap_or_default();
    let words: Vec<&str> = tokens.iter().map(|token| token.text).filter(|word| !matches!(*word, "|" | ",")).collect();
    let mut parts = words.split(|word| *word == "float").map(spelled);
    let of_all = parts.next().flatten().or(of_text("denormal-fp-math")).unwrap_or(IEEE.into());
    [parts.next().flatten().or(of_text("denormal-fp-math-f32")).unwrap_or(of_all.clone()), of_all]
}

impl Reader<'_> {
    /// The flags that a function's attributes give to all its instructions.
    pub fn function_flags(&mut self, attributes: &Attributes) -> FloatFlags {
        let mut flags = FloatFlags::of_function(attributes);
        for (classes, name) in [(NANS, "NaNs"), (INFINITIES, "infinities")] {
            if flags.banned & classes != 0 {
                self.claim(format!("promises to have no {name}"));
            }
        }
        // A pass turns loads and stores, which such attributes do not speak of, into phis and selects.
        if !self.role.is_source() {
            flags.banned = 0;
        }
        flags
    }

    /// The flags of an instruction in the current function.
    pub fn float_flags(&mut self, words: &Attributes) -> FloatFlags {
        let (mut flags, has) = (self.frame.float_flags, |flag| words.has_any(&[flag, "fast"]));
        flags.banned |= if has("nnan") { NANS } else { 0 } | if has("ninf") { INFINITIES } else { 0 };
        flags.ignores_zero_sign |= has("nsz");
        flags.contracts |= has("contract");
        flags.approximates |= has("afn") || words.has("!fpmath");
        flags.reorders |= has("reassoc") || has("arcp");
        for liberty in flags.liberties() {
            self.claim(liberty);
        }
        flags
    }
}

impl Code {
    /// Whether `value` is in one of the classes whose bits are set.
    pub fn has_class(&self, value: Operand, format: FloatFormat, classes: u64) -> Operand {
        match format {
            _ if classes == 0 => Imm(0),
            Bfloat => self.is_in_classes(self.word(Shl, value, 16), 32, classes),
            _ => self.is_in_classes(value, format.width(), classes),
        }
    }

    /// Whether one of `values` breaks `nnan` or `ninf`.
    pub fn breaks_flags(&self, flags: FloatFlags, format: FloatFormat, values: &[Operand]) -> Operand {
        values.iter().fold(Imm(0), |broken, &value| self.either(broken, self.has_class(value, format, flags.banned)))
    }

    /// One operation. It is folded only if its result leaves a compiler no choice, which a NaN does.
    fn float_op(&self, opcode: Opcode, format: FloatFormat, args: &[Operand], freedom: Freedom) -> Operand {
        if freedom == Freedom::default()
            && args.iter().all(|arg| matches!(arg, Imm(_)))
            && let Imm(bits) = self.in_format(opcode, format, args)
            && !format.value(bits).is_nan()
        {
            return Imm(bits);
        }
        self.open_float(opcode, format, args, freedom)
    }

    fn with_freedom(
        &self,
        opcode: Opcode,
        flags: FloatFlags,
        format: FloatFormat,
        args: &[Operand],
        freedom: Freedom,
    ) -> Operand {
        let result = self.float_op(opcode, format, args, freedom);
        let broken = self.either(self.breaks_flags(flags, format, args), self.breaks_flags(flags, format, &[result]));
        self.poison_if(result, format.width(), broken)
    }

    /// An operation from floats to a float, under `flags`.
    pub fn arithmetic(&self, opcode: Opcode, flags: FloatFlags, format: FloatFormat, args: &[Operand]) -> Operand {
        self.with_freedom(opcode, flags, format, args, flags.freedom(opcode, format))
    }

    /// `fpext` and `fptrunc`.
    pub fn float_cast(&self, flags: FloatFlags, value: Operand, from: FloatFormat, to: FloatFormat) -> Operand {
        let freedom =
            Freedom { flushes: flags.flushes_floats || flags.flushes_doubles, ..flags.freedom(Fconvert, from) };
        let result = match value {
            Imm(bits) if freedom == Freedom::default() && !from.value(bits).is_nan() => self.convert(value, from, to),
            _ => self.open_conversion(value, from, to, freedom),
        };
        let broken = self.either(self.breaks_flags(flags, from, &[value]), self.breaks_flags(flags, to, &[result]));
        self.poison_if(result, to.width(), broken)
    }

    /// The result of an operation that only moves bits, under `flags`.
    pub fn moved(&self, flags: FloatFlags, format: FloatFormat, mut value: Operand) -> Operand {
        if flags.ignores_zero_sign {
            value = self.open(Mov, format.width(), &[value], Freedom { zero_sign: true, ..Freedom::default() });
        }
        self.poison_if(value, format.width(), self.breaks_flags(flags, format, &[value]))
    }

    /// `value`, which may be flushed, or become another NaN.
    fn canonical(&self, flags: FloatFlags, format: FloatFormat, value: Operand) -> Operand {
        self.moved(
            flags,
            format,
            self.float_op(Fmul, format, &[value, Imm(format.bits(1.0))], flags.only_flushing(format)),
        )
    }

    pub fn fcmp(
        &self,
        predicate: &str,
        flags: FloatFlags,
        format: FloatFormat,
        a: Operand,
        b: Operand,
    ) -> Option<Operand> {
        let op = |opcode, x, y| self.float_op(opcode, format, &[x, y], flags.only_flushing(format));
        let is_unordered = || self.in_format(Funord, format, &[a, b]);
        let ordered = |relation: &str| match relation {
            "eq" => Some(op(Feq, a, b)),
            "lt" => Some(op(Flt, a, b)),
            "le" => Some(op(Fle, a, b)),
            "gt" => Some(op(Flt, b, a)),
            "ge" => Some(op(Fle, b, a)),
            "ne" => Some(self.either(op(Flt, a, b), op(Flt, b, a))),
            _ => None,
        };
        let holds = match predicate {
            "true" => Imm(1),
            "false" => Imm(0),
            "uno" => is_unordered(),
            "ord" => self.not(is_unordered()),
            _ => match predicate.split_at_checked(1)? {
                ("o", relation) => ordered(relation)?,
                ("u", relation) => self.either(ordered(relation)?, is_unordered()),
                _ => return None,
            },
        };
        Some(self.poison_if(holds, 1, self.breaks_flags(flags, format, &[a, b])))
    }

    /// `fptosi` and `fptoui`.
    pub fn float_to_integer(&self, value: Operand, from: FloatFormat, to: u8, signed: bool) -> Operand {
        let format = working_format(Ftoi, from);
        let (value, width) = (self.convert(value, from, format), format.width());
        let whole = self.op(if signed { Ftoi } else { Ftou }, width, [value]);
        let (rounded, end) = (self.op(Ftrunc, width, [value]), 2f64.powi(i32::from(to) - i32::from(signed)));
        let above = self.op(Fle, width, [Imm(format.bits(if signed { -end } else { 0.0 })), rounded]);
        let fits = self.both(above, self.op(Flt, width, [rounded, Imm(format.bits(end))]));
        self.poison_if(self.resize(whole, 64, to), to, self.not(fits))
    }

    /// `ldexp`, with a signed word for the power.
    pub fn scaled(&self, flags: FloatFlags, value: Operand, power: Operand, format: FloatFormat) -> Operand {
        let working = if format.is_narrow() { Double } else { format };
        let value = self.convert(self.canonical(flags, format, value), format, working);
        self.canonical(flags, format, self.convert(self.scale(value, power, working.width()), working, format))
    }

    /// `frexp`: the fraction, and the power as a word.
    pub fn split_float(&self, flags: FloatFlags, value: Operand, format: FloatFormat) -> (Operand, Operand) {
        let working = working_format(Fmul, format);
        let value = self.convert(self.canonical(flags, format, value), format, working);
        let (fraction, power) = self.fraction_and_power(value, working.width());
        (self.convert(fraction, working, format), power)
    }

    /// A function that a back end builds from the hardware's, with a factor before or after it.
    fn transcendental(&self, name: &str, flags: FloatFlags, format: FloatFormat, value: Operand) -> Option<Operand> {
        use std::f64::consts::*;
        let (before, opcode, after) = match name {
            _ if format == Double => return None,
            "exp2" => (1.0, Fexp2, 1.0),
            "exp" => (LOG2_E, Fexp2, 1.0),
            "exp10" => (LOG2_10, Fexp2, 1.0),
            "log2" => (1.0, Flog2, 1.0),
            "log" => (1.0, Flog2, LN_2),
            "log10" => (1.0, Flog2, LOG10_2),
            "sin" => (1.0, Fsin, 1.0),
            "cos" => (1.0, Fcos, 1.0),
            "tanh" => (1.0, Ftanh, 1.0),
            _ => return None,
        };
        Some(self.approximation(opcode, flags, format, value, [before, after]))
    }

    /// `after × opcode(before × value)`, as far as hardware gets it right.
    pub fn approximation(
        &self,
        opcode: Opcode,
        flags: FloatFlags,
        format: FloatFormat,
        value: Operand,
        [before, after]: [f64; 2],
    ) -> Operand {
        if [before, after] == [1.0; 2] {
            return self.arithmetic(opcode, flags, format, &[value]);
        }
        let (freedom, times) =
            (flags.freedom(opcode, format), |value, factor: f64| self.wide(Fmul, value, factor.to_bits()));
        let widened = self.open_conversion(value, format, Double, flags.only_flushing(format));
        let exact = times(self.open(opcode, 64, &[times(widened, before)], freedom), after);
        self.moved(flags, format, self.open_conversion(exact, Double, format, freedom))
    }

    /// `llvm.NAME` from floats to a float.
    pub fn float_intrinsic(
        &self,
        name: &str,
        flags: FloatFlags,
        format: FloatFormat,
        args: &[Operand],
    ) -> Option<Operand> {
        let single = |opcode, args: &[Operand]| self.arithmetic(opcode, flags, format, args);
        let exact = |opcode, args: &[Operand]| self.float_op(opcode, format, args, flags.only_flushing(format));
        let (pick, width) = (if name.starts_with("min") { Fmin } else { Fmax }, format.width());
        Some(match (name, args) {
            ("fabs", &[a]) => self.moved(flags, format, self.magnitude(a, width)),
            ("copysign", &[a, b]) => self.moved(flags, format, self.copy_sign(a, self.moved(flags, format, b), width)),
            ("arithmetic.fence", &[a]) => a,
            ("canonicalize", &[a]) => self.canonical(flags, format, a),
            ("sqrt", [_]) => single(Fsqrt, args),
            ("floor", [_]) => single(Ffloor, args),
            ("ceil", [_]) => single(Fceil, args),
            ("trunc", [_]) => single(Ftrunc, args),
            ("rint" | "nearbyint" | "roundeven", [_]) => single(Frint, args),
            ("round", &[a]) => {
                let below_half = Imm(format.bits(0.5) - 1);
                single(Ftrunc, &[exact(Fadd, &[a, self.copy_sign(below_half, a, width)])])
            }
            ("fma", [_, _, _]) => single(Fma, args),
            ("fmuladd", [_, _, _]) => self.arithmetic(Fma, FloatFlags { contracts: true, ..flags }, format, args),
            ("minimumnum" | "maximumnum", [_, _]) => single(pick, args),
            ("minimum" | "maximum", [_, _]) => {
                let nan = self.moved(flags, format, exact(Fadd, args));
                self.select(width, self.in_format(Funord, format, args), nan, single(pick, args))
            }
            // Versions differ on which zero is smaller, and on whether a signalling NaN is ignored.
            ("minnum" | "maxnum", [_, _]) => {
                self.with_freedom(pick, flags, format, args, Freedom { lax_order: true, ..flags.freedom(pick, format) })
            }
            (_, &[a]) => self.transcendental(name, flags, format, a)?,
            _ => return None,
        })
    }
}
