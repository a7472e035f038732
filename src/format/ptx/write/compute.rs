//! Pure operations.

use super::Writer;
use super::values::Class::{self, B32, B64};
use crate::kernel::{Opcode, Operand};
use crate::transform::Unsupported;

/// The instruction that does the same, but for its size. One that ends in `.s` reads signed operands.
fn stem(opcode: Opcode) -> Option<&'static str> {
    use Opcode::*;
    Some(match opcode {
        Mov | Freeze | PoisonIf => "mov.b",
        Not => "not.b",
        Add => "add.u",
        Sub => "sub.u",
        Mul => "mul.lo.u",
        And => "and.b",
        Or => "or.b",
        Xor => "xor.b",
        Div => "div.s",
        Divu => "div.u",
        Rem => "rem.s",
        Remu => "rem.u",
        Min => "min.s",
        Max => "max.s",
        Minu => "min.u",
        Maxu => "max.u",
        Fadd => "add.rn.f",
        Fsub => "sub.rn.f",
        Fmul => "mul.rn.f",
        Fdiv => "div.rn.f",
        Fma => "fma.rn.f",
        Fsqrt => "sqrt.rn.f",
        Fmin => "min.f",
        Fmax => "max.f",
        _ => return None,
    })
}

/// The same for the comparisons that `setp` makes.
fn comparison(opcode: Opcode) -> Option<&'static str> {
    use Opcode::*;
    Some(match opcode {
        Eq => "eq.u",
        Ne => "ne.u",
        Lt => "lt.s",
        Le => "le.s",
        Ltu => "lt.u",
        Leu => "le.u",
        Feq => "eq.f",
        Flt => "lt.f",
        Fle => "le.f",
        Funord => "nan.f",
        _ => return None,
    })
}

impl Writer<'_> {
    /// The result, in the class that holds `opcode.result_width(width)`.
    pub(super) fn compute(&mut self, opcode: Opcode, width: u8, args: [Operand; 3]) -> Result<String, Unsupported> {
        let class = Class::holding(width);
        let Some(stem) = stem(opcode).or(comparison(opcode)) else {
            return if opcode.is_float() {
                self.conversion(opcode, class, args[0])
            } else {
                self.sequence(opcode, width, args)
            };
        };
        let read = if stem.ends_with(".s") { Writer::signed } else { Writer::unsigned };
        let arity = if opcode == Opcode::PoisonIf { 1 } else { opcode.arity() };
        let operands: Vec<String> = args[..arity].iter().map(|&arg| read(self, arg, width)).collect();
        if comparison(opcode).is_some() {
            let holds = self.compare(&format!("{stem}{class}"), &operands[0], &operands[1]);
            return Ok(self.number(B32, &holds));
        }
        let result = self.define(class, stem, &operands.iter().map(String::as_str).collect::<Vec<_>>());
        Ok(self.cut(result, width))
    }

    fn number(&mut self, class: Class, predicate: &str) -> String {
        self.define(class, "selp.b", &["1", "0", predicate])
    }

    /// Integer operations that take more than one instruction.
    fn sequence(&mut self, opcode: Opcode, width: u8, [a, b, c]: [Operand; 3]) -> Result<String, Unsupported> {
        use Opcode::*;
        let class = Class::holding(width);
        let spare = (class.bits() - width).to_string();
        if opcode == Select {
            let (holds, b, c) = (self.condition(a), self.unsigned(b, width), self.unsigned(c, width));
            return Ok(self.define(class, "selp.b", &[&b, &c, &holds]));
        }
        let read = if matches!(opcode, Sar | Sext | Mulhi) { Writer::signed } else { Writer::unsigned };
        let a = read(self, a, width);
        let result = match opcode {
            Sext if class == B32 => return Ok(self.result(B64, "cvt.s64.s32", &[&a])),
            Sext => return Ok(a),
            Andn => {
                let b = self.unsigned(b, width);
                let kept = self.define(class, "not.b", &[&b]);
                self.define(class, "and.b", &[&a, &kept])
            }
            Shl | Shr | Sar => {
                let b = self.unsigned(b, width);
                let amount = match width.is_power_of_two() {
                    true => self.define(class, "and.b", &[&b, &(width - 1).to_string()]),
                    false => self.define(class, "rem.u", &[&b, &width.to_string()]),
                };
                let amount = self.convert(amount, class, B32);
                self.define(
                    class,
                    if opcode == Shl {
                        "shl.b"
                    } else if opcode == Shr {
                        "shr.u"
                    } else {
                        "shr.s"
                    },
                    &[&a, &amount],
                )
            }
            Addc | Carry => {
                let (b, holds) = (self.unsigned(b, width), self.condition(c));
                let (partial, carry) = (self.define(class, "add.u", &[&a, &b]), self.number(class, &holds));
                let sum = self.define(class, "add.u", &[&partial, &carry]);
                let sum = self.cut(sum, width);
                if opcode == Addc {
                    return Ok(sum);
                }
                // With a carry in, a sum that equals `a` has wrapped too.
                let [at_most, below] = ["le", "lt"].map(|how| {
                    let wrapped = self.compare(&format!("{how}.u{class}"), &sum, &a);
                    self.number(B32, &wrapped)
                });
                return Ok(self.define(B32, "selp.b", &[&at_most, &below, &holds]));
            }
            Mulhi | Mulhiu => {
                let (a, b) = (self.define(class, "shl.b", &[&a, &spare]), read(self, b, width));
                self.define(class, if opcode == Mulhi { "mul.hi.s" } else { "mul.hi.u" }, &[&a, &b])
            }
            Brev => {
                let reversed = self.define(class, "brev.b", &[&a]);
                self.define(class, "shr.u", &[&reversed, &spare])
            }
            _ => {
                let count = self.count(opcode, width, &a);
                self.convert(count, B32, class)
            }
        };
        Ok(self.cut(result, width))
    }

    /// Counts set bits, leading zeros or trailing zeros.
    fn count(&mut self, opcode: Opcode, width: u8, value: &str) -> String {
        let class = Class::holding(width);
        if opcode == Opcode::Popcount {
            return self.result(B32, &format!("popc.b{class}"), &[value]);
        }
        let at_top = match opcode {
            Opcode::Ctz => self.define(class, "brev.b", &[value]),
            _ => self.define(class, "shl.b", &[value, &(class.bits() - width).to_string()]),
        };
        let zeros = self.result(B32, &format!("clz.b{class}"), &[&at_top]);
        self.define(B32, "min.u", &[&zeros, &width.to_string()])
    }

    fn conversion(&mut self, opcode: Opcode, class: Class, source: Operand) -> Result<String, Unsupported> {
        use Opcode::*;
        let value = self.unsigned(source, opcode.operand_width(0, class.bits()));
        let how = match opcode {
            Ffloor => format!("rmi.f{class}.f{class}"),
            Fceil => format!("rpi.f{class}.f{class}"),
            Ftrunc => format!("rzi.f{class}.f{class}"),
            Frint => format!("rni.f{class}.f{class}"),
            Itof => format!("rn.f{class}.s64"),
            Utof => format!("rn.f{class}.u64"),
            Ftoi => format!("rzi.s64.f{class}"),
            Ftou => format!("rzi.u64.f{class}"),
            Fconvert => (if class == B32 { "f64.f32" } else { "rn.f32.f64" }).into(),
            _ => return Err(Unsupported(format!("PTX has no instruction for `{}`", <&str>::from(opcode)))),
        };
        let result = self.result(Class::holding(opcode.result_width(class.bits())), &format!("cvt.{how}"), &[&value]);
        if !matches!(opcode, Ftoi | Ftou) {
            return Ok(result);
        }
        // PTX turns a NaN into the lowest 64-bit number.
        let is_number = self.compare(&format!("num.f{class}"), &value, &value);
        Ok(self.define(B64, "selp.b", &[&result, "0", &is_number]))
    }
}
