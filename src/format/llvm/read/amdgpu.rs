//! The AMDGPU intrinsics that compute within one lane.

use smallvec::smallvec;

use super::Role;
use super::calls::Site;
use super::floats::{APPROXIMATES, FloatFlags};
use super::reader::Reader;
use super::types::Class;
use super::values::Parts;
use crate::kernel::FloatFormat::{Half, Single};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{FloatFormat, low_bits};
use crate::lift::{Build, Code, Direction, Fields, Floats, Rounding, classes};

impl Code {
    fn amdgpu_integer(&self, name: &str, width: u8, args: &[Operand]) -> Option<Operand> {
        let is_signed = name.starts_with('s') || name.ends_with("i24");
        let narrow = |value| if is_signed { self.op(Sext, 24, [value]) } else { self.resize(value, 32, 24) };
        Some(match (name, args) {
            ("sbfe" | "ubfe", &[value, position, length]) if width == 32 => {
                self.extract(32, value, [position, length].map(|count| self.word(And, count, 31)), is_signed)
            }
            ("mul.i24" | "mul.u24", &[a, b]) => self.op(Mul, width, [narrow(a), narrow(b)]),
            ("mulhi.i24" | "mulhi.u24", &[a, b]) => self.wide(Shr, self.wide(Mul, narrow(a), narrow(b)), 32),
            ("alignbyte", &[high, low, count]) => {
                self.resize(self.wide(Shr, self.join(low, high), self.word(Shl, self.word(And, count, 3), 3)), 64, 32)
            }
            ("sffbh", &[a]) if width == 32 => self.leading_one(32, a, true, true),
            ("sdot2" | "udot2", &[a_low, a_high, b_low, b_high, sum, Imm(0)]) => {
                let [a, b] = [[a_low, a_high], [b_low, b_high]].map(|halves| self.repack(&halves, 16, 1, 32)[0]);
                self.dot_product(16, [(a, is_signed), (b, is_signed)], sum)
            }
            ("sdot4" | "udot4" | "sdot8" | "udot8", &[a, b, sum, Imm(0)]) => {
                self.dot_product(if name.ends_with('4') { 8 } else { 4 }, [(a, is_signed), (b, is_signed)], sum)
            }
            ("sudot4" | "sudot8", &[Imm(a_sign), a, Imm(b_sign), b, sum, Imm(0)]) => {
                self.dot_product(if name.ends_with('4') { 8 } else { 4 }, [(a, a_sign != 0), (b, b_sign != 0)], sum)
            }
            ("s.bitreplicate", &[a]) => {
                self.require_uniform(a);
                (0..32).fold(Imm(0), |all, bit| {
                    self.wide(Or, all, self.wide(Mul, self.field_of(a, bit, 1, false), 3 << (2 * bit)))
                })
            }
            ("sad.u16", &[a, b, sum]) => [0, 16].into_iter().fold(sum, |sum, shift| {
                let [a, b] = [a, b].map(|word| self.field_of(word, shift, 16, false));
                self.word(Add, sum, self.word(Sub, self.word(Maxu, a, b), self.word(Minu, a, b)))
            }),
            ("sad.u8", &[a, b, sum]) => self.add_byte_distances(a, b, sum),
            _ => return None,
        })
    }

    fn amdgpu_float(&self, name: &str, flags: FloatFlags, format: FloatFormat, args: &[Operand]) -> Option<Operand> {
        let (one, width) = (Imm(format.bits(1.0)), format.width());
        let exact = |opcode, args: &[Operand]| self.arithmetic(opcode, flags, format, args);
        let rough = |opcode, args: &[Operand]| self.arithmetic(opcode, flags.approximating(), format, args);
        // Its angles are in turns.
        let wave = |opcode, turns| {
            self.approximation(opcode, flags.approximating(), format, turns, [std::f64::consts::TAU, 1.0])
        };
        Some(match (name, args) {
            ("rcp", &[a]) => rough(Fdiv, &[one, a]),
            ("sqrt", [_]) => rough(Fsqrt, args),
            ("rsq", [_]) => rough(Fdiv, &[one, rough(Fsqrt, args)]),
            ("fdiv.fast", [_, _]) => rough(Fdiv, args),
            ("exp2", [_]) => rough(Fexp2, args),
            ("log", [_]) => rough(Flog2, args),
            ("sin", &[a]) => wave(Fsin, a),
            ("cos", &[a]) => wave(Fcos, a),
            ("fract", &[a]) => {
                let rest = exact(Fsub, &[a, exact(Ffloor, args)]);
                let capped = exact(Fmin, &[rest, Imm(format.bits(1.0) - 1)]);
                self.select(width, self.in_format(Funord, format, &[rest, rest]), rest, capped)
            }
            ("frexp.mant", &[a]) => self.split_float(flags, a, format).0,
            ("frexp.exp", &[a]) => self.split_float(flags, a, format).1,
            ("ldexp", &[a, power]) => self.scaled(flags, a, power, format),
            ("class", &[a, Imm(classes)]) => self.has_class(a, format, classes),
            ("class", &[a, classes]) => (0..10).fold(Imm(0), |found, class| {
                self.either(
                    found,
                    self.both(self.field_of(classes, class, 1, false), self.has_class(a, format, 1 << class)),
                )
            }),
            ("fmed3", &[a, b, c]) => {
                let has_nan =
                    args.iter().fold(Imm(0), |any, &it| self.either(any, self.has_class(it, format, classes::NANS)));
                self.limit(self.not(has_nan), "the median of a NaN depends on the processor");
                let pick = |name, x, y| self.float_intrinsic(name, flags, format, &[x, y]);
                pick("maxnum", pick("minnum", a, b)?, pick("minnum", pick("maxnum", a, b)?, c)?)?
            }
            // Zero times anything is zero.
            ("fmul.legacy", &[a, b]) => {
                let is_zero = |value| self.in_format(Feq, format, &[value, Imm(0)]);
                self.select(width, self.either(is_zero(a), is_zero(b)), Imm(0), exact(Fmul, args))
            }
            ("fma.legacy", &[a, b, c]) => {
                let is_zero = |value| self.in_format(Feq, format, &[value, Imm(0)]);
                self.select(width, self.either(is_zero(a), is_zero(b)), exact(Fadd, &[Imm(0), c]), exact(Fma, args))
            }
            _ => return None,
        })
    }
}

impl Reader<'_> {
    /// `llvm.amdgcn.NAME`
    pub fn amdgpu_arithmetic(&mut self, name: &str, site: &Site, flags: FloatFlags) -> Option<Parts> {
        if site.args.iter().any(|arg| arg.parts.len() != 1) && !name.ends_with("dot2") {
            return None;
        }
        let (code, args): (_, Parts) = (self.code, site.scalars().map(|(value, ..)| value).collect());
        let (of, made) = (site.scalars().next()?.1, site.result.first()?);
        if let ("cvt.pkrtz", [_, _]) = (name, &args[..]) {
            return Some(
                args.iter().map(|&it| code.convert_towards(it, Single, Half, Some(Direction::TowardsZero))).collect(),
            );
        }
        // The end of these names has been taken for a type.
        let name = ["mul.i24", "mulhi.i24"].into_iter().find(|whole| site.callee.text.contains(whole)).unwrap_or(name);
        let result = match of.class {
            Class::Float => code.amdgpu_float(name, flags, of.format(), &args)?,
            _ => code.amdgpu_integer(name, made.width, &args)?,
        };
        if matches!(name, "rcp" | "sqrt" | "rsq" | "fdiv.fast" | "exp2" | "log" | "sin" | "cos") {
            self.claim(APPROXIMATES);
        }
        // A pass puts it in the place of code that hands a NaN on, as the hardware does.
        if name == "fract" && matches!(self.role, Role::After(_)) {
            return Some(smallvec![code.select(
                of.width,
                code.has_class(args[0], of.format(), classes::NANS),
                args[0],
                result
            )]);
        }
        let is_cut = name == "frexp.exp" || name.starts_with("mulhi");
        Some(smallvec![if is_cut { code.wide(And, result, low_bits(made.width)) } else { result }])
    }
}
