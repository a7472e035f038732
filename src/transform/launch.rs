//! Prepares a kernel with a thread block for languages that know only a thread's and a group's ids.

use std::borrow::Cow;

use index_vec::IndexVec;

use super::Unsupported;
use crate::kernel::LaunchValue::{BlockSize, GridSize, GroupId, ThreadId, ThreadNumber, WarpId};
use crate::kernel::Opcode::{Add, Divu, Mul, Remu};
use crate::kernel::{ArgId, ArgKind, ArgValue, Axis, Kernel, Op, Operand, Seat};

/// The same kernel, which reads no part of its launch but those ids. Sizes become literals. If the kernel has a block,
/// the lane is computed from the ids too.
pub fn with_only_ids(original: &Kernel) -> Result<Cow<'_, Kernel>, Unsupported> {
    let old = &original.interface;
    if old.launch.block.is_none() && old.arguments.iter().all(|argument| old.launch_value_in(argument).is_none()) {
        return Ok(Cow::Borrowed(original));
    }
    let mut kernel = original.clone();
    let [number, warp, lane] = ["thread", "warp", "lane"].map(|name| kernel.add_register(name));
    let [width, height, depth] = old.block().0.map(u64::from);
    let mut ops = vec![Op::mov(number, kernel.interface.launch_operand(ThreadId(Axis::X)))];
    for (axis, size, stride) in [(Axis::Y, height, width), (Axis::Z, depth, width * height)] {
        if size > 1 {
            ops.push(Op::binary(lane, Mul, kernel.interface.launch_operand(ThreadId(axis)), stride));
            ops.push(Op::binary(number, Add, number, lane));
        }
    }

    let mut replacements: IndexVec<ArgId, Operand> = kernel.interface.arguments.indices().map(Operand::Arg).collect();
    for (id, argument) in old.arguments.iter_enumerated() {
        match old.launch_value_in(argument) {
            Some(value @ (BlockSize(_) | GridSize(_))) => {
                replacements[id] = Operand::Imm(old.launch_value(value, Seat::default(), 0).into());
            }
            Some(WarpId) => replacements[id] = warp.into(),
            Some(ThreadNumber) if old.launch.running_groups() == 1 => replacements[id] = number.into(),
            Some(ThreadNumber) => {
                return Err(Unsupported("`thread` counts only the groups that run, so no GPU can give it".into()));
            }
            Some(value @ (ThreadId(_) | GroupId(_))) => kernel.interface.arguments[id].kind = ArgKind::Launch(value),
            None if matches!(argument.value, ArgValue::PerLane(_)) && old.warps() > 1 => {
                return Err(Unsupported(format!("`{}` differs by lane, in a block of several warps", argument.name)));
            }
            None => {}
        }
    }
    kernel.replace_operands(|operand| match operand {
        Operand::Arg(id) => replacements[id],
        Operand::Lane => lane.into(),
        other => other,
    });
    for (register, opcode) in [(warp, Divu), (lane, Remu)] {
        if kernel.ops().flat_map(Op::operands).chain(kernel.conditions()).any(|operand| operand == register.into()) {
            ops.push(Op::binary(register, opcode, number, u64::from(old.lanes)));
        }
    }
    // The entry may be in a loop, and these give the same on every trip.
    kernel.blocks[Kernel::ENTRY].ops.splice(0..0, ops);
    Ok(Cow::Owned(kernel))
}
