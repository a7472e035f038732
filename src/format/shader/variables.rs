//! Gives each register a variable of the narrowest type that holds it. Truth values so become Booleans, and most
//! shaders need no 64-bit integers.

use index_vec::{IndexVec, index_vec};

use super::expression::{Expression, Term, Type};
use super::refusal;
use crate::kernel::LaunchValue::{GroupId, ThreadId};
use crate::kernel::{ArgId, ArgValue, Axis, Collective, Dest, Kernel, Op, OpKind, Opcode, Operand, Reg};
use crate::transform::Unsupported;

pub struct Variable {
    pub name: String,
    /// How many of its low bits can be set.
    bits: u8,
    /// Whether a subroutine mentions it.
    pub is_global: bool,
}

impl Variable {
    pub fn of(&self) -> Type {
        Type::holding(self.bits)
    }
}

pub struct Variables {
    pub all: IndexVec<Reg, Variable>,
    /// Each with its bits, if a shader can read it.
    arguments: IndexVec<ArgId, Option<(Term, u8)>>,
    lanes: u8,
}

/// A name that no language has for itself. `number` tells it from others.
pub fn identifier(name: &str, number: usize) -> String {
    let stem: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let is_usable = stem.starts_with(|first: char| first.is_ascii_alphabetic()) && !stem.eq_ignore_ascii_case("gl");
    format!("{}{stem}_{number}", if is_usable { "" } else { "v" })
}

impl Variables {
    pub fn of(kernel: &Kernel) -> Result<Variables, Unsupported> {
        let interface = &kernel.interface;
        let mut variables = Variables { all: IndexVec::new(), arguments: index_vec![], lanes: interface.lanes as u8 };
        for (id, argument) in interface.arguments.iter_enumerated() {
            variables.arguments.push(match (interface.launch_value_in(argument), &argument.value) {
                (Some(ThreadId(axis)), _) => Some((Term::ThreadId(axis), 32)),
                (Some(GroupId(axis)), _) => Some((Term::GroupId(axis), 32)),
                (None, ArgValue::Uniform(_)) => Some((Term::PushConstant(id), argument.width)),
                _ => None,
            });
        }
        for name in &kernel.registers {
            variables.add(name, 1, false);
        }
        let routines = kernel.routines().map_err(|error| Unsupported(error.message))?;
        for (block, routine) in kernel.blocks.iter().zip(routines) {
            let written = block.ops.iter().filter_map(Op::dest).map(Operand::from);
            for operand in block.ops.iter().flat_map(Op::operands).chain(block.terminator.condition()).chain(written) {
                match operand {
                    Operand::Reg(reg) => variables.all[reg].is_global |= routine != Some(Kernel::ENTRY),
                    Operand::Arg(id) if variables.arguments[id].is_none() => {
                        return Err(refusal(format_args!("the argument `{}`", interface.arguments[id].name)));
                    }
                    Operand::Arg(_) | Operand::Lane | Operand::Imm(_) => {}
                    _ => return Err(refusal("a pointer or an undefined value")),
                }
            }
        }
        variables.widen(kernel);
        Ok(variables)
    }

    pub fn add(&mut self, name: &str, bits: u8, is_global: bool) -> Reg {
        self.all.push(Variable { name: identifier(name, self.all.len()), bits, is_global })
    }

    /// Widens the variables until each holds all that is written to it.
    fn widen(&mut self, kernel: &Kernel) {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for op in kernel.ops() {
                if let Some(Dest::Reg(dest)) = op.dest() {
                    let bits = self.bits_of_result(op);
                    has_grown |= bits > self.all[dest].bits;
                    self.all[dest].bits = bits.max(self.all[dest].bits);
                }
            }
        }
    }

    fn bits_of_result(&self, op: &Op) -> u8 {
        match op.kind {
            OpKind::Compute { opcode, width, args, .. } => {
                let [a, b, c] = args.map(|operand| self.bits(operand));
                let at_most = match opcode {
                    Opcode::Mov | Opcode::Freeze | Opcode::Andn => a,
                    Opcode::And => a.min(b),
                    Opcode::Or | Opcode::Xor => a.max(b),
                    Opcode::Select => b.max(c),
                    Opcode::Popcount | Opcode::Clz | Opcode::Ctz => 7,
                    _ => 64,
                };
                opcode.result_width(width).min(at_most)
            }
            OpKind::Collective { collective: Collective::Ballot | Collective::Activemask, .. } => self.lanes,
            OpKind::Collective { args: [value, _], .. } => self.bits(value),
            _ => 32,
        }
    }

    /// How many of its low bits can be set.
    pub fn bits(&self, operand: Operand) -> u8 {
        match operand {
            Operand::Reg(reg) => self.all[reg].bits,
            Operand::Arg(id) => self.arguments[id].as_ref().map_or(64, |&(_, bits)| bits),
            Operand::Imm(value) => (64 - value.leading_zeros()).max(1) as u8,
            _ => 6,
        }
    }

    pub fn read(&self, operand: Operand) -> Expression {
        let of = Type::holding(self.bits(operand));
        match operand {
            Operand::Reg(reg) => Expression { of, term: Term::Variable(reg) },
            Operand::Imm(value) => of.literal(value),
            Operand::Arg(id) => match self.arguments[id].clone() {
                Some((term, bits)) => Expression { of: of.max(Type::Word), term }.cut(bits),
                None => unreachable!("a kernel that reads such an argument has been refused"),
            },
            // Only a kernel of one warp still reads its lane.
            _ => Expression { of: Type::Word, term: Term::ThreadId(Axis::X) },
        }
    }
}
