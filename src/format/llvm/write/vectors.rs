//! Vectors. A kernel has none, so registers whose names start with `vec` stand for their elements: like operations
//! on those, one after another, become one, and so do their phis.

use index_vec::IndexVec;

use super::function::{Int, Writer};
use crate::kernel::{Dest, Kernel, Op, OpKind, Opcode, Operand, Reg};

fn is_element(kernel: &Kernel, reg: Reg) -> bool {
    kernel.registers[reg].starts_with("vec")
}

/// The instruction or the intrinsic that does `opcode` to each element.
fn spelling(opcode: Opcode) -> Option<&'static str> {
    use Opcode::*;
    Some(match opcode {
        Add | Sub | Mul | And | Or | Xor => opcode.into(),
        Min => "llvm.smin",
        Max => "llvm.smax",
        Minu => "llvm.umin",
        Maxu => "llvm.umax",
        _ => return None,
    })
}

/// Several operations as one.
pub struct VectorOp {
    spelling: &'static str,
    width: u8,
    /// Each result and its operands.
    pub elements: Vec<(Reg, [Operand; 2])>,
}

impl VectorOp {
    /// The one that `ops` start with, if they do.
    pub fn at_start(kernel: &Kernel, ops: &[Op]) -> Option<VectorOp> {
        let OpKind::Compute { opcode: first_opcode, width: first_width, .. } = ops.first()?.kind else { return None };
        let mut vector = VectorOp { spelling: spelling(first_opcode)?, width: first_width, elements: Vec::new() };
        for op in ops {
            let OpKind::Compute { dest: Dest::Reg(dest), opcode, width, args: [a, b, _] } = op.kind else { break };
            let needs_earlier = vector.elements.iter().any(|&(reg, _)| [dest.into(), a, b].contains(&reg.into()));
            if (opcode, width) != (first_opcode, first_width) || !is_element(kernel, dest) || needs_earlier {
                break;
            }
            vector.elements.push((dest, [a, b]));
        }
        (vector.elements.len() > 1).then_some(vector)
    }
}

/// The registers of each phi: one, or the elements of a vector.
pub fn group_phis(kernel: &Kernel, widths: &IndexVec<Reg, u8>, phis: &[Reg]) -> Vec<Vec<Reg>> {
    let are_one = |&a: &Reg, &b: &Reg| is_element(kernel, a) && is_element(kernel, b) && widths[a] == widths[b];
    phis.chunk_by(are_one).map(<[Reg]>::to_vec).collect()
}

/// The type of `count` integers, which for one is no vector.
pub fn type_of(count: usize, width: u8) -> String {
    if count == 1 { format!("i{width}") } else { format!("<{count} x i{width}>") }
}

impl Writer<'_> {
    /// Gives the value without its type.
    pub fn pack(&mut self, elements: &[Operand], width: u8) -> String {
        let elements: Vec<Int> = elements.iter().map(|&element| self.operand(element, width)).collect();
        if let [only] = &elements[..] {
            return only.text.to_string();
        }
        let (of, mut vector) = (type_of(elements.len(), width), "poison".to_string());
        for (position, element) in elements.iter().enumerate() {
            vector = self.define(format_args!("insertelement {of} {vector}, {element}, i32 {position}")).into();
        }
        vector
    }

    pub fn unpack(&mut self, value: &str, registers: &[Reg], width: u8) {
        let of = type_of(registers.len(), width);
        for (position, &reg) in registers.iter().enumerate() {
            self.stem = self.kernel.registers[reg].clone();
            let element = match registers.len() {
                1 => Int::named(value, width),
                _ => self.int(width, format_args!("extractelement {of} {value}, i32 {position}")),
            };
            self.values.insert(reg, element);
        }
    }

    pub fn vector_operation(&mut self, VectorOp { spelling, width, elements }: &VectorOp) {
        self.stem = "vec".into();
        let [a, b] = [0, 1].map(|side| {
            let operands: Vec<Operand> = elements.iter().map(|(_, operands)| operands[side]).collect();
            self.pack(&operands, *width)
        });
        let of = type_of(elements.len(), *width);
        let instruction = if spelling.starts_with("llvm.") {
            let callee = format!("{spelling}.v{}i{width}", elements.len());
            self.call_text(&of, &callee, &[&format!("{of} {a}"), &format!("{of} {b}")])
        } else {
            format!("{spelling} {of} {a}, {b}")
        };
        let result = self.define(format_args!("{instruction}"));
        self.unpack(&result, &elements.iter().map(|&(dest, _)| dest).collect::<Vec<_>>(), *width);
    }
}
