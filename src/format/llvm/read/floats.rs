//! Floating-point instructions and intrinsics, on one scalar.
//!
//! `nnan` and `ninf` give poison. The other flags, and a function's denormal mode, become the [`Freedom`] of the
//! operation that they are on.

use super::attributes::Attributes;
use super::code::Code;
use super::reader::Reader;
use crate::kernel::{Freedom, Opcode, Opcode::*, Operand, Operand::Imm, Rounding, low_bits};
use crate::lift::{Build, Floats, float_bits};
use crate::warp::scalar::on_bits;

pub const FUSES: &str = "lets floating-point operations be fused";
const NANS: u64 = 0b11;
const INFINITIES: u64 = 0b10_0000_0100;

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

fn float(value: f64, width: u8) -> Operand {
    Imm(float_bits(value, width))
}

/// What an instruction's flags and its function's attributes allow.
#[derive(Clone, Copy, Default)]
pub struct FloatFlags {
    /// The classes of values that give poison.
    banned: u64,
    ignores_zero_sign: bool,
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
            (self.approximates || self.reorders, "allows approximate floating-point results"),
        ];
        all.into_iter().filter(|(is_allowed, _)| *is_allowed).map(|(_, phrase)| phrase)
    }

    fn freedom(self, opcode: Opcode, width: u8) -> Freedom {
        let rounding = match opcode {
            Fadd | Fsub | Fmul | Fma | Fdiv | Frem | Fsqrt | Fconvert if self.reorders => Rounding::Reordered,
            Fdiv | Frem | Fsqrt if self.approximates => Rounding::Approximate,
            Fadd | Fsub | Fmul | Fma | Fdiv | Fsqrt | Fconvert if self.contracts => Rounding::Contracted,
            _ => Rounding::Exact,
        };
        Freedom { rounding, zero_sign: self.ignores_zero_sign, ..self.only_flushing(opcode, width) }
    }

    fn only_flushing(self, opcode: Opcode, width: u8) -> Freedom {
        let flushes = match (opcode, width) {
            (Fconvert, _) => self.flushes_floats || self.flushes_doubles,
            (_, 32) => self.flushes_floats,
            _ => self.flushes_doubles,
        };
        Freedom { flushes, ..Freedom::default() }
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
    fn copy_sign(&self, value: Operand, from: Operand, width: u8) -> Operand {
        self.op(Or, width, [self.magnitude(value, width), self.op(And, width, [from, Imm(1 << (width - 1))])])
    }

    /// Whether one of `values` breaks `nnan` or `ninf`.
    fn breaks_flags(&self, flags: FloatFlags, width: u8, values: &[Operand]) -> Operand {
        values.iter().fold(Imm(0), |broken, &value| self.either(broken, self.is_in_classes(value, width, flags.banned)))
    }

    /// One operation. It is folded only if its result leaves a compiler no choice, which a NaN does.
    fn float_op(&self, opcode: Opcode, width: u8, args: &[Operand], freedom: Freedom) -> Operand {
        let literal = |position: usize| args.get(position).map_or(Some(0), |&arg| self.literal_bits(arg));
        if let (Some(a), Some(b), Some(c), true) = (literal(0), literal(1), literal(2), freedom == Freedom::default())
            && let Ok(bits) = on_bits(opcode, width, [a, b, c])
            && (opcode.result_width(width) == 1 || self.is_nan(Imm(bits), opcode.result_width(width)) == Imm(0))
        {
            return Imm(bits);
        }
        self.open(opcode, width, args, freedom)
    }

    fn with_freedom(
        &self,
        opcode: Opcode,
        flags: FloatFlags,
        width: u8,
        args: &[Operand],
        freedom: Freedom,
    ) -> Operand {
        let (result, result_width) = (self.float_op(opcode, width, args, freedom), opcode.result_width(width));
        let broken =
            self.either(self.breaks_flags(flags, width, args), self.breaks_flags(flags, result_width, &[result]));
        self.poison_if(result, result_width, broken)
    }

    /// An operation from floats to a float, under `flags`.
    pub fn arithmetic(&self, opcode: Opcode, flags: FloatFlags, width: u8, args: &[Operand]) -> Operand {
        self.with_freedom(opcode, flags, width, args, flags.freedom(opcode, width))
    }

    /// The result of an operation that only moves bits, under `flags`.
    pub fn moved(&self, flags: FloatFlags, width: u8, mut value: Operand) -> Operand {
        if flags.ignores_zero_sign {
            value = self.open(Mov, width, &[value], Freedom { zero_sign: true, ..Freedom::default() });
        }
        self.poison_if(value, width, self.breaks_flags(flags, width, &[value]))
    }

    pub fn fcmp(&self, predicate: &str, flags: FloatFlags, width: u8, a: Operand, b: Operand) -> Option<Operand> {
        let op = |opcode, x, y| self.float_op(opcode, width, &[x, y], flags.only_flushing(opcode, width));
        let is_unordered = || self.op(Funord, width, [a, b]);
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
        Some(self.poison_if(holds, 1, self.breaks_flags(flags, width, &[a, b])))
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

    /// `llvm.NAME` from floats to a float.
    pub fn float_intrinsic(&self, name: &str, flags: FloatFlags, width: u8, args: &[Operand]) -> Option<Operand> {
        let single = |opcode, args: &[Operand]| self.arithmetic(opcode, flags, width, args);
        let exact = |opcode, args: &[Operand]| self.float_op(opcode, width, args, flags.only_flushing(opcode, width));
        let pick = if name.starts_with("min") { Fmin } else { Fmax };
        Some(match (name, args) {
            ("fabs" | "nvvm.fabs" | "nvvm.fabs.f" | "nvvm.fabs.d", &[a]) => {
                self.moved(flags, width, self.magnitude(a, width))
            }
            ("copysign", &[a, b]) => self.moved(flags, width, self.copy_sign(a, self.moved(flags, width, b), width)),
            ("arithmetic.fence", &[a]) => a,
            ("canonicalize", &[a]) => self.moved(flags, width, exact(Fmul, &[a, float(1.0, width)])),
            ("sqrt", [_]) => single(Fsqrt, args),
            ("floor", [_]) => single(Ffloor, args),
            ("ceil", [_]) => single(Fceil, args),
            ("trunc", [_]) => single(Ftrunc, args),
            ("rint" | "nearbyint" | "roundeven", [_]) => single(Frint, args),
            ("round", &[a]) => {
                let below_half = Imm(float_bits(0.5, width) - 1);
                single(Ftrunc, &[exact(Fadd, &[a, self.copy_sign(below_half, a, width)])])
            }
            ("fma", [_, _, _]) => single(Fma, args),
            ("fmuladd", [_, _, _]) => self.arithmetic(Fma, FloatFlags { contracts: true, ..flags }, width, args),
            ("minimumnum" | "maximumnum", [_, _]) => single(pick, args),
            ("minimum" | "maximum", &[a, b]) => {
                let is_unordered = self.op(Funord, width, [a, b]);
                let nan = self.moved(flags, width, exact(Fadd, args));
                self.select(width, is_unordered, nan, single(pick, args))
            }
            // Versions differ on which zero is smaller, and on whether a signalling NaN is ignored.
            ("minnum" | "maxnum", [_, _]) => {
                self.with_freedom(pick, flags, width, args, Freedom { lax_order: true, ..flags.freedom(pick, width) })
            }
            _ => return None,
        })
    }
}
