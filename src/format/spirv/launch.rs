//! The built-in variables of a compute shader.

use super::reader::{Read, Reader, unknown};
use crate::kernel::LaunchValue::{self, *};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm, Lane};
use crate::kernel::{Axis, Dimensions, low_bits};
use crate::lift::Build;

impl Reader<'_> {
    fn along_axes(&mut self, value: fn(Axis) -> LaunchValue) -> Vec<Operand> {
        Axis::ALL.map(|axis| self.interface.launch_operand(value(axis))).into()
    }

    /// A mask of lanes as the four words of a ballot.
    pub fn ballot_words(&self, mask: Operand) -> Vec<Operand> {
        vec![self.code.op(Mov, 32, [mask]), self.code.wide(Shr, mask, 32), Imm(0), Imm(0)]
    }

    pub fn built_in(&mut self, name: &str) -> Read<Vec<Operand>> {
        let (code, Dimensions(sizes), lanes) = (self.code, self.block, self.subgroup_size);
        let from_here_up = |ones: u64| code.wide(And, code.wide(Shl, Imm(ones), Lane), low_bits(lanes as u8));
        let below = |ones: u64| code.wide(Xor, from_here_up(ones), low_bits(lanes as u8));
        Ok(match name.trim_end_matches("KHR") {
            "LocalInvocationId" => self.along_axes(ThreadId),
            "WorkgroupId" => self.along_axes(GroupId),
            "NumWorkgroups" => {
                // A guessed grid reaches only along the axes whose ids are asked for.
                self.along_axes(GroupId);
                self.along_axes(GridSize)
            }
            "GlobalInvocationId" => {
                let ids = self.along_axes(GroupId).into_iter().zip(self.along_axes(ThreadId)).zip(sizes);
                ids.map(|((group, own), size)| code.word(Add, code.word(Mul, group, u64::from(size)), own)).collect()
            }
            "LocalInvocationIndex" => {
                let subgroup = self.interface.launch_operand(WarpId);
                vec![code.word(Add, code.word(Mul, subgroup, u64::from(lanes)), Lane)]
            }
            "SubgroupSize" => vec![Imm(lanes.into())],
            "SubgroupLocalInvocationId" => vec![Lane],
            "SubgroupId" => vec![self.interface.launch_operand(WarpId)],
            "NumSubgroups" => vec![Imm(self.block.count().div_ceil(lanes.into()))],
            "SubgroupEqMask" => self.ballot_words(from_here_up(1)),
            "SubgroupGeMask" => self.ballot_words(from_here_up(!0)),
            "SubgroupGtMask" => self.ballot_words(from_here_up(!1)),
            "SubgroupLtMask" => self.ballot_words(below(!0)),
            "SubgroupLeMask" => self.ballot_words(below(!1)),
            _ => return unknown(format!("with the built-in `{name}`")),
        })
    }
}
