//! Gives each lane its own copy of a program's uniform registers, to see whether sharing them is what breaks it.

use index_vec::IndexVec;

use super::barriers::Barriers;
use super::hanoi::{Hanoi, Instr};
use super::{Body, Executable, JumpTable, Loaded, Machine, Program};
use crate::kernel::{Collective, Dest, Op, OpKind, Opcode, Operand, Reg, WarpReg};

/// The same program with a lane register in the place of each uniform one, on the machines that have those.
pub fn with_own_registers(executable: &dyn Executable) -> Option<Box<dyn Executable>> {
    let copy = with_own_copies(executable.program().downcast_ref()?);
    Some(if executable.machine() == Hanoi::NAME {
        Loaded::<Hanoi>::boxed(copy)
    } else {
        Loaded::<Barriers>::boxed(copy)
    })
}

fn with_own_copies(program: &Program<Instr>) -> Program<Instr> {
    let mut copy = program.clone();
    let names = program.code.warp_registers.iter();
    let own: IndexVec<WarpReg, Reg> = names.map(|name| copy.add_register(name.clone())).collect();
    let rename = |operand: &mut Operand| {
        if let Operand::Warp(reg) = *operand {
            *operand = own[reg].into();
        }
    };
    for op in &mut copy.code.ops {
        // `R2UR` takes one lane's value for all.
        if let OpKind::Collective { dest: dest @ Dest::Warp(_), collective: Collective::Readfirst, args } = op.kind {
            *op = Op::compute(dest, Opcode::Mov, 32, &args[..1]).at(op.line);
        }
        op.operands_mut().for_each(rename);
        if let Some(dest) = op.dest_mut()
            && let Dest::Warp(reg) = *dest
        {
            *dest = own[reg].into();
        }
    }
    for instruction in &mut copy.instructions {
        instruction.guard.0.iter_mut().for_each(|test| rename(&mut test.condition));
        if let Body::Control(Instr::Warpsync(operand) | Instr::Brx(JumpTable { address: operand, .. })) =
            &mut instruction.body
        {
            rename(operand);
        }
    }
    copy
}
