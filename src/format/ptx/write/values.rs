//! Fits values of 1 to 64 bits into PTX registers of 32 or 64. A variable is always zero-extended.

use std::fmt;

use index_vec::{IndexVec, index_vec};

use super::{Writer, base, emit, state_space};
use crate::kernel::{Collective, Dest, Kernel, OpKind, Operand, Reg, low_bits};

/// The size of a PTX register. It prints as the number in `.b32`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    B32,
    B64,
}

impl Class {
    pub fn holding(width: u8) -> Class {
        if width <= 32 { Class::B32 } else { Class::B64 }
    }

    pub fn bits(self) -> u8 {
        if self == Class::B32 { 32 } else { 64 }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bits().fmt(f)
    }
}

/// For each register, the most bits that it can hold.
pub struct Widths(IndexVec<Reg, u8>);

impl Widths {
    pub fn of(kernel: &Kernel) -> Widths {
        let mut widths = Widths(index_vec![1; kernel.registers.len()]);
        let mut moved_between_lanes = Vec::new();
        for op in kernel.ops() {
            let Some(Dest::Reg(dest)) = op.dest() else { continue };
            let width = match op.kind {
                OpKind::Compute { opcode, width, .. } => opcode.result_width(width),
                OpKind::Collective { collective: Collective::Shuffle | Collective::Readfirst, args, .. } => {
                    moved_between_lanes.push((dest, args[0]));
                    32
                }
                _ => op.location().map_or(32, |at| at.width),
            };
            widths.0[dest] = widths.0[dest].max(width);
        }
        // One may feed another, so all are as wide as the widest.
        if moved_between_lanes.iter().any(|&(_, source)| widths.of_operand(kernel, source) > 32) {
            for &(dest, _) in &moved_between_lanes {
                widths.0[dest] = 64;
            }
        }
        widths
    }

    pub fn of_register(&self, reg: Reg) -> u8 {
        self.0[reg]
    }

    pub fn of_operand(&self, kernel: &Kernel, operand: Operand) -> u8 {
        match operand {
            Operand::Reg(reg) => self.0[reg],
            Operand::Arg(id) => kernel.interface.arguments[id].width,
            Operand::Imm(value) => (value | 1).ilog2() as u8 + 1,
            Operand::Address(_) => 64,
            _ => 32,
        }
    }
}

impl Writer<'_> {
    fn temporary(&mut self, prefix: &str) -> String {
        self.temporaries += 1;
        format!("%{prefix}{}", self.temporaries - 1)
    }

    /// The result of an instruction that is spelled in full.
    pub(super) fn result(&mut self, class: Class, instruction: &str, operands: &[&str]) -> String {
        let result = self.temporary(&format!("t{class}_"));
        emit!(self, "{instruction} {}", [&[&*result], operands].concat().join(", "));
        result
    }

    /// The result of an instruction such as `add.u`, which the class completes.
    pub(super) fn define(&mut self, class: Class, stem: &str, operands: &[&str]) -> String {
        self.result(class, &format!("{stem}{class}"), operands)
    }

    /// The predicate that `setp.how` gives.
    pub(super) fn compare(&mut self, how: &str, left: &str, right: &str) -> String {
        let holds = self.temporary("p");
        emit!(self, "setp.{how} {holds}, {left}, {right}");
        holds
    }

    pub(super) fn convert(&mut self, value: String, from: Class, to: Class) -> String {
        if from == to { value } else { self.result(to, &format!("cvt.u{to}.u{from}"), &[&value]) }
    }

    /// The low `width` bits of `value`, which is in the class that holds them.
    pub(super) fn cut(&mut self, value: String, width: u8) -> String {
        let class = Class::holding(width);
        if width == class.bits() {
            return value;
        }
        self.define(class, "and.b", &[&value, &format!("{:#x}", low_bits(width))])
    }

    /// A register with the low `width` bits of `operand`, zero-extended.
    pub(super) fn unsigned(&mut self, operand: Operand, width: u8) -> String {
        let class = Class::holding(width);
        let (value, held_in) = match operand {
            Operand::Reg(reg) => self.register(reg),
            Operand::Arg(id) => self.argument(id),
            Operand::Lane => (self.define(Class::B32, "mov.u", &["%tid.x"]), Class::B32),
            Operand::Address(id) => {
                let space = state_space(self.kernel.interface.buffers[id].space);
                (self.define(Class::B64, &format!("cvta.{space}.u"), &[&base(id)]), Class::B64)
            }
            Operand::Imm(value) => return self.define(class, "mov.b", &[&format!("{:#x}", value & low_bits(width))]),
            // Any value refines an undefined one.
            _ => return self.define(class, "mov.b", &["0"]),
        };
        let value = self.convert(value, held_in, class);
        if self.width(operand) > width { self.cut(value, width) } else { value }
    }

    /// The same, sign-extended.
    pub(super) fn signed(&mut self, operand: Operand, width: u8) -> String {
        let (class, value) = (Class::holding(width), self.unsigned(operand, width));
        if width == class.bits() { value } else { self.define(class, "bfe.s", &[&value, "0", &width.to_string()]) }
    }

    pub(super) fn width(&self, operand: Operand) -> u8 {
        self.widths.of_operand(self.kernel, operand)
    }

    /// A predicate that says whether any bit of `operand` is set.
    pub(super) fn condition(&mut self, operand: Operand) -> String {
        let class = Class::holding(self.width(operand));
        let value = self.unsigned(operand, class.bits());
        self.compare(&format!("ne.b{class}"), &value, "0")
    }

    pub(super) fn assign(&mut self, dest: Dest, value: String, class: Class) {
        // A kernel has no other destinations.
        if let Dest::Reg(reg) = dest {
            let (name, wanted) = self.register(reg);
            let value = self.convert(value, class, wanted);
            emit!(self, "mov.b{wanted} {name}, {value}");
        }
    }
}
