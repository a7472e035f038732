//! `i128`, which is held as two halves of 64 bits, the lower first.

use smallvec::smallvec;

use super::attributes::Attributes;
use super::instructions::Made;
use super::lex::Token;
use super::types::{Class, Scalar, Scalars};
use super::values::Typed;
use super::{Read, unsupported};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::lift::{Build, Code};

type Halves = [Operand; 2];

impl Code {
    /// Poison in either half is poison in both.
    fn halves(&self, parts: &[Operand]) -> Halves {
        let poison_of = |half| self.wide(And, half, 0);
        [self.wide(Or, parts[0], poison_of(parts[1])), self.wide(Or, parts[1], poison_of(parts[0]))]
    }

    fn differ(&self, a: Halves, b: Halves) -> Operand {
        self.either(self.wide(Ne, a[0], b[0]), self.wide(Ne, a[1], b[1]))
    }

    fn is_below(&self, a: Halves, b: Halves, is_signed: bool) -> Operand {
        let by_upper = self.wide(if is_signed { Lt } else { Ltu }, a[1], b[1]);
        self.select(1, self.wide(Eq, a[1], b[1]), self.wide(Ltu, a[0], b[0]), by_upper)
    }

    /// By the low seven bits of `amount`.
    fn shifted(&self, opcode: Opcode, [low, high]: Halves, amount: Operand) -> Halves {
        // Shifts are modulo 64, so what crosses between the halves moves in two steps.
        let crossing = |back, half| self.wide(back, self.wide(back, half, 1), self.op(Not, 64, [amount]));
        let (near, far) = if opcode == Shl {
            let lower = self.wide(Shl, low, amount);
            ([lower, self.wide(Or, self.wide(Shl, high, amount), crossing(Shr, low))], [Imm(0), lower])
        } else {
            let (upper, fill) =
                (self.wide(opcode, high, amount), if opcode == Sar { self.wide(Sar, high, 63) } else { Imm(0) });
            ([self.wide(Or, self.wide(Shr, low, amount), crossing(Shl, high)), upper], [upper, fill])
        };
        [0, 1].map(|half| self.select(64, self.wide(And, amount, 64), far[half], near[half]))
    }

    fn on_halves(&self, opcode: Opcode, a: Halves, b: Halves) -> Option<Halves> {
        let both = |opcode| [0, 1].map(|half| self.wide(opcode, a[half], b[half]));
        Some(match opcode {
            And | Or | Xor => both(opcode),
            Add => {
                [self.wide(Add, a[0], b[0]), self.op(Addc, 64, [a[1], b[1], self.op(Carry, 64, [a[0], b[0], Imm(0)])])]
            }
            Sub => [self.wide(Sub, a[0], b[0]), self.wide(Sub, self.wide(Sub, a[1], b[1]), self.wide(Ltu, a[0], b[0]))],
            Mul => {
                let crossed = self.wide(Add, self.wide(Mul, a[0], b[1]), self.wide(Mul, a[1], b[0]));
                [self.wide(Mul, a[0], b[0]), self.wide(Add, self.wide(Mulhiu, a[0], b[0]), crossed)]
            }
            Shl | Shr | Sar => self.shifted(opcode, a, b[0]),
            _ => return None,
        })
    }

    /// Whether `result`, which is `a opcode b`, breaks `flag`.
    fn breaks(&self, flag: &str, opcode: Opcode, [a, b, result]: [Halves; 3]) -> Operand {
        let is_signed = flag == "nsw";
        let is_narrow =
            |[low, high]: Halves| self.wide(Eq, high, if is_signed { self.wide(Sar, low, 63) } else { Imm(0) });
        match (opcode, flag) {
            (Add, "nuw") => self.is_below(result, a, false),
            (Sub, "nuw") => self.is_below(a, b, false),
            (Add | Sub, _) => self.wraps(opcode, true, 64, [a[1], b[1], result[1]]),
            (Shl, _) => self.differ(self.shifted(if is_signed { Sar } else { Shr }, result, b[0]), a),
            (Shr | Sar, _) => self.differ(self.shifted(Shl, result, b[0]), a),
            (Or, _) => self.differ([0, 1].map(|half| self.wide(And, a[half], b[half])), [Imm(0); 2]),
            // The product of two extended halves always fits.
            _ => {
                self.limit(
                    self.both(is_narrow(a), is_narrow(b)),
                    "whether a product of two wide `i128` wraps is not worked out",
                );
                Imm(0)
            }
        }
    }

    /// An instruction on two integers, or `icmp` if there is no `opcode`.
    pub fn wide_operation(
        &self,
        at: &Token,
        opcode: Option<Opcode>,
        flags: &Attributes,
        a: &[Operand],
        b: &[Operand],
    ) -> Read<Made> {
        let (a, b, refusal) = (self.halves(a), self.halves(b), || unsupported(at, format!("`{}` on `i128`", at.text)));
        let Some(opcode) = opcode else {
            let predicate = flags.last();
            let (left, right) = if matches!(predicate.get(1..), Some("gt" | "le")) { (b, a) } else { (a, b) };
            let holds = if matches!(predicate, "eq" | "ne") {
                self.differ(a, b)
            } else {
                self.is_below(left, right, predicate.starts_with('s'))
            };
            let holds = if matches!(predicate.get(1..), Some("q" | "le" | "ge")) { self.not(holds) } else { holds };
            let is_broken =
                if flags.has("samesign") { self.is_negative(self.wide(Xor, a[1], b[1]), 64) } else { Imm(0) };
            return Ok((smallvec![Scalar::integer(1)], smallvec![self.poison_if(holds, 1, is_broken)]));
        };
        let result = self.on_halves(opcode, a, b).ok_or_else(refusal)?;
        let mut is_broken =
            if matches!(opcode, Shl | Shr | Sar) { self.is_below([Imm(127), Imm(0)], b, false) } else { Imm(0) };
        for flag in ["nuw", "nsw", "exact", "disjoint"].into_iter().filter(|flag| flags.has(flag)) {
            is_broken = self.either(is_broken, self.breaks(flag, opcode, [a, b, result]));
        }
        Ok((smallvec![Scalar::HALF_OF_WIDE; 2], result.map(|half| self.poison_if(half, 64, is_broken)).into()))
    }

    /// A cast from or to `i128`.
    pub fn wide_cast(&self, at: &Token, flags: &Attributes, value: &Typed, made: Scalars) -> Read<Made> {
        let refusal = || unsupported(at, format!("this `{}` of `i128`", at.text));
        let (&from, &to) = value.scalars.first().zip(made.first()).ok_or_else(refusal)?;
        let is_integer = |scalars: &[Scalar]| matches!(scalars, [of] if of.class == Class::Integer);
        let parts = match at.text {
            "bitcast" if value.parts.len() * usize::from(from.width) == made.len() * usize::from(to.width) => {
                let parts =
                    if from == Scalar::HALF_OF_WIDE { self.halves(&value.parts).into() } else { value.parts.clone() };
                self.repack(&parts, from.width, made.len(), to.width)
            }
            "zext" | "sext" if is_integer(&value.scalars) && made.len() == 2 => {
                let is_broken = if flags.has("nneg") { self.is_negative(value.parts[0], from.width) } else { Imm(0) };
                let given = self.poison_if(value.parts[0], from.width, is_broken);
                let low = if at.is("sext") {
                    self.resize_signed(given, from.width, 64)
                } else {
                    self.resize(given, from.width, 64)
                };
                smallvec![low, if at.is("sext") { self.wide(Sar, low, 63) } else { self.wide(And, low, 0) }]
            }
            "trunc" if is_integer(&made) && value.parts.len() == 2 => {
                let whole = self.halves(&value.parts);
                let (kept, mut is_broken) = (self.resize(whole[0], 64, to.width), Imm(0));
                if flags.has("nuw") {
                    is_broken = self.differ(whole, [kept, Imm(0)]);
                }
                if flags.has("nsw") {
                    let low = self.resize_signed(kept, to.width, 64);
                    is_broken = self.either(is_broken, self.differ(whole, [low, self.wide(Sar, low, 63)]));
                }
                smallvec![self.poison_if(kept, to.width, is_broken)]
            }
            _ => return Err(refusal()),
        };
        Ok((made, parts))
    }
}
