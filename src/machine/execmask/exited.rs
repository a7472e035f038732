//! The machine does not know which lanes have finished, so a program with syncs keeps their mask itself.

use super::Instr;
use super::lower::{add_active_to, add_scalar};
use crate::kernel::{Kernel, Op, OpKind, Opcode, Operand, Reg, WarpReg};
use crate::machine::Program;

/// In a kernel with syncs: the mask of the lanes that have exited, and a scratch register.
#[derive(Clone, Copy)]
pub struct Exited(Option<(WarpReg, Reg)>);

impl Exited {
    /// Clears the mask, if `kernel` needs one.
    pub fn start(program: &mut Program<Instr>, kernel: &Kernel) -> Exited {
        Exited(kernel.ops().any(Op::is_sync).then(|| {
            let exited = add_scalar(program);
            program.push(Instr::Mov(exited, Operand::Imm(0)));
            (exited, program.add_register("members"))
        }))
    }

    pub fn add_active(self, program: &mut Program<Instr>) {
        if let Some((exited, _)) = self.0 {
            program.push(add_active_to(exited));
        }
    }

    /// Appends `ops`, with the exited lanes taken out of each sync's mask.
    pub fn push_ops(self, program: &mut Program<Instr>, ops: &[Op]) {
        let Some((exited, members)) = self.0 else { return program.push_ops(ops) };
        for op in ops {
            match op.kind {
                OpKind::Sync(mask) => program.push_ops(&[
                    Op::compute(members, Opcode::Andn, 64, &[mask, Operand::Warp(exited)]),
                    Op::from(OpKind::Sync(members.into())).at(op.line),
                ]),
                _ => program.push_ops(&[*op]),
            }
        }
    }
}
