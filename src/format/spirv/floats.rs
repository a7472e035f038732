//! Arithmetic on floats, with the freedom that Vulkan leaves.

use super::reader::{Read, Reader, Role};
use super::types::Scalar;
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{FloatFormat, Freedom, Rounding};
use crate::lift::{Build, Code, Floats};

/// The operations of one instruction.
#[derive(Clone, Copy)]
pub struct Real<'m> {
    pub code: &'m Code,
    pub format: FloatFormat,
    rounding: Rounding,
    /// Whether comparing a NaN ends the run. A tool may assume that there is none.
    avoids_nans: bool,
}

impl<'m> Reader<'m> {
    /// For the instruction that gives `id`, on floats like `of`.
    pub fn real(&self, id: &str, of: Scalar) -> Read<Real<'m>> {
        let is_precise = self.module.has_decoration(id, "NoContraction");
        let rounding = if is_precise { Rounding::Exact } else { Rounding::Reordered };
        Ok(Real { code: self.code, format: of.format()?, rounding, avoids_nans: self.role == Role::Source })
    }
}

impl Real<'_> {
    pub fn constant(self, value: f64) -> Operand {
        Imm(self.format.bits(value))
    }

    pub fn magnitude(self, value: Operand) -> Operand {
        self.code.magnitude(value, self.format.width())
    }

    pub fn op(self, opcode: Opcode, args: &[Operand]) -> Operand {
        let rounding = match opcode {
            Fadd | Fsub | Fmul => self.rounding,
            Fma => self.rounding.max(Rounding::Contracted),
            Fdiv | Frem | Fsqrt | Fexp2 | Flog2 | Fsin | Fcos | Ftanh => self.rounding.max(Rounding::Approximate),
            _ => Rounding::Exact,
        };
        let lax_order = matches!(opcode, Fmin | Fmax);
        let freedom = Freedom { rounding, zero_sign: true, flushes: true, lax_order, ..Freedom::default() };
        self.code.open_float(opcode, self.format, args, freedom)
    }

    pub fn select(self, condition: Operand, a: Operand, b: Operand) -> Operand {
        self.code.select(self.format.width(), condition, a, b)
    }

    pub fn dot(self, terms: impl Iterator<Item = (Operand, Operand)>) -> Operand {
        let products = terms.map(|(a, b)| self.op(Fmul, &[a, b]));
        products.reduce(|sum, product| self.op(Fadd, &[sum, product])).unwrap_or(Imm(0))
    }

    pub fn clamp(self, value: Operand, low: Operand, high: Operand) -> Operand {
        self.op(Fmin, &[self.op(Fmax, &[value, low]), high])
    }

    /// `OpFOrdRELATION` and `OpFUnordRELATION`.
    pub fn compare(self, relation: &str, is_ordered: bool, a: Operand, b: Operand) -> Option<Operand> {
        let is_unordered = self.code.in_format(Funord, self.format, &[a, b]);
        if self.avoids_nans {
            self.code.limit(self.code.not(is_unordered), "a NaN is compared, and a tool may assume that there is none");
        }
        let holds = match relation {
            "Equal" => self.op(Feq, &[a, b]),
            "NotEqual" => self.code.either(self.op(Flt, &[a, b]), self.op(Flt, &[b, a])),
            "LessThan" => self.op(Flt, &[a, b]),
            "GreaterThan" => self.op(Flt, &[b, a]),
            "LessThanEqual" => self.op(Fle, &[a, b]),
            "GreaterThanEqual" => self.op(Fle, &[b, a]),
            _ => return None,
        };
        Some(if is_ordered { holds } else { self.code.either(holds, is_unordered) })
    }
}
