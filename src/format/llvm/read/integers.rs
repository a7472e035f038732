//! Integer instructions and intrinsics, on one scalar. Each flag becomes a `poison_if`.

use super::attributes::Attributes;
use crate::kernel::{Opcode, Opcode::*, Operand, Operand::Imm, low_bits};
use crate::lift::{Build, Code};

pub fn integer_opcode(instruction: &str) -> Option<Opcode> {
    Some(match instruction {
        "add" => Add,
        "sub" => Sub,
        "mul" => Mul,
        "and" => And,
        "or" => Or,
        "xor" => Xor,
        "shl" => Shl,
        "lshr" => Shr,
        "ashr" => Sar,
        "sdiv" => Div,
        "udiv" => Divu,
        "srem" => Rem,
        "urem" => Remu,
        _ => return None,
    })
}

const ONES: Operand = Imm(u64::MAX);

impl Code {
    /// Whether `result`, which is `a opcode b`, has wrapped.
    pub fn wraps(&self, opcode: Opcode, signed: bool, width: u8, [a, b, result]: [Operand; 3]) -> Operand {
        let op = |opcode, x, y| self.op(opcode, width, [x, y]);
        match (opcode, signed) {
            (Add, false) => op(Ltu, result, a),
            (Sub, false) => op(Ltu, a, b),
            (Add, true) => self.is_negative(op(And, op(Xor, a, result), op(Xor, b, result)), width),
            (Sub, true) => self.is_negative(op(And, op(Xor, a, b), op(Xor, a, result)), width),
            (Mul, false) => op(Ne, op(Mulhiu, a, b), Imm(0)),
            (Mul, true) => op(Ne, op(Mulhi, a, b), op(Sar, result, Imm(u64::from(width) - 1))),
            _ => self.loses_bits(a, width, signed, op(Shr, ONES, b)),
        }
    }

    /// Whether the low bits `kept` of `value` do not extend to all of it. Masks keep this exact for partly
    /// undefined values, which is what splitting a struct into integers gives.
    pub fn loses_bits(&self, value: Operand, width: u8, signed: bool, kept: Operand) -> Operand {
        let op = |opcode, x, y| self.op(opcode, width, [x, y]);
        let upper = op(Xor, if signed { op(Shr, kept, Imm(1)) } else { kept }, ONES);
        let bits = op(And, value, upper);
        self.both(op(Ne, bits, Imm(0)), if signed { op(Ne, bits, upper) } else { Imm(1) })
    }

    pub fn integer(&self, opcode: Opcode, flags: &Attributes, width: u8, a: Operand, b: Operand) -> Operand {
        let op = |opcode, x, y| self.op(opcode, width, [x, y]);
        let result = op(opcode, a, b);
        let mut poison = if matches!(opcode, Shl | Shr | Sar) { op(Leu, Imm(width.into()), b) } else { Imm(0) };
        for (flag, signed) in [("nuw", false), ("nsw", true)] {
            if flags.has(flag) {
                poison = self.either(poison, self.wraps(opcode, signed, width, [a, b, result]));
            }
        }
        if flags.has_any(&["exact", "disjoint"]) {
            let left_over = match opcode {
                Or => op(And, a, b),
                Div => op(Rem, a, b),
                Divu => op(Remu, a, b),
                _ => op(Andn, a, op(Shl, ONES, b)),
            };
            poison = self.either(poison, op(Ne, left_over, Imm(0)));
        }
        self.poison_if(result, width, poison)
    }

    pub fn icmp(&self, predicate: &str, width: u8, a: Operand, b: Operand) -> Option<Operand> {
        let opcode = match predicate {
            "eq" => Eq,
            "ne" => Ne,
            "slt" | "sgt" => Lt,
            "sle" | "sge" => Le,
            "ult" | "ugt" => Ltu,
            "ule" | "uge" => Leu,
            _ => return None,
        };
        Some(self.op(opcode, width, if predicate.contains('g') { [b, a] } else { [a, b] }))
    }

    /// `llvm.NAME` on integers of `width` bits, whose result has `result_width`.
    pub fn integer_intrinsic(&self, name: &str, width: u8, result_width: u8, args: &[Operand]) -> Option<Operand> {
        let op = |opcode, x, y| self.op(opcode, width, [x, y]);
        let (bits, lowest) = (u64::from(width), Imm(1 << (width - 1)));
        Some(match (name, args) {
            ("smin", &[a, b]) => op(Min, a, b),
            ("smax", &[a, b]) => op(Max, a, b),
            ("umin", &[a, b]) => op(Minu, a, b),
            ("umax", &[a, b]) => op(Maxu, a, b),
            ("ctpop", &[a]) => self.op(Popcount, width, [a]),
            ("bitreverse", &[a]) => self.op(Brev, width, [a]),
            ("ctlz" | "cttz", &[a, zero_is_poison]) => {
                let count = self.op(if name == "ctlz" { Clz } else { Ctz }, width, [a]);
                self.poison_if(count, width, self.both(zero_is_poison, op(Eq, a, Imm(0))))
            }
            ("abs", &[a, lowest_is_poison]) => {
                let magnitude = op(Max, a, op(Sub, Imm(0), a));
                self.poison_if(magnitude, width, self.both(lowest_is_poison, op(Eq, a, lowest)))
            }
            ("bswap", &[a]) => (0..bits / 8).fold(Imm(0), |all, byte| {
                op(Or, all, op(Shl, op(And, op(Shr, a, Imm(8 * byte)), Imm(0xff)), Imm(bits - 8 - 8 * byte)))
            }),
            ("fshl" | "fshr", &[high, low, amount]) => {
                let amount = op(Remu, amount, Imm(bits));
                let rest = op(Sub, Imm(bits), amount);
                let (up, down, unshifted) = if name == "fshl" { (amount, rest, high) } else { (rest, amount, low) };
                let mixed = op(Or, op(Shl, high, up), op(Shr, low, down));
                // The `or` of a masked value passes on the poison of the side that is not chosen.
                op(Or, self.select(width, amount, mixed, unshifted), op(And, mixed, Imm(0)))
            }
            ("scmp" | "ucmp", &[a, b]) => {
                let less = if name == "scmp" { Lt } else { Ltu };
                self.op(Sub, result_width, [op(less, b, a), op(less, a, b)])
            }
            ("uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" | "ushl.sat" | "sshl.sat", &[a, b]) => {
                let (opcode, signed) = (integer_opcode(&name[1..4])?, name.starts_with('s'));
                let result = self.integer(opcode, &Attributes::default(), width, a, b);
                let limit = match (signed, opcode) {
                    (true, _) => self.select(width, self.is_negative(a, width), lowest, Imm(low_bits(width) >> 1)),
                    (false, Sub) => Imm(0),
                    (false, _) => Imm(low_bits(width)),
                };
                let saturated = self.select(width, self.wraps(opcode, signed, width, [a, b, result]), limit, result);
                op(Or, saturated, op(And, result, Imm(0)))
            }
            ("ptrmask", &[pointer, mask]) => op(And, pointer, mask),
            ("expect" | "expect.with.probability" | "ssa.copy", &[a, ..]) => a,
            ("launder.invariant.group" | "strip.invariant.group", &[a]) => a,
            _ => return None,
        })
    }
}
