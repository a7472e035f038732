//! The intrinsics with which a lane reads others in a fixed pattern: AMD's DPP, swizzles and `permlane`.

use super::values::Parts;
use crate::kernel::Collective::{Activemask, Readfirst, Shuffle};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm, Lane};
use crate::lift::{Bits, Build, Code};

impl Code {
    /// `llvm.NAME`, before its results are cut to their widths. `wave` is the hardware's number of lanes.
    pub fn neighbour_intrinsic(&self, name: &str, args: &[Operand], wave: u32) -> Option<Parts> {
        let value = match (name, args) {
            ("amdgcn.update.dpp", &[old, value, Imm(control), Imm(rows), Imm(banks), Imm(reads_zero)]) => {
                self.dpp(old, value, [control, rows, banks, reads_zero])?
            }
            ("amdgcn.mov.dpp", &[value, Imm(control), Imm(rows), Imm(banks), Imm(reads_zero)]) => {
                self.dpp(Operand::Undef, value, [control, rows, banks, reads_zero])?
            }
            ("amdgcn.mov.dpp8", &[value, selectors]) => self.across(Shuffle, [value, self.lane_in_group(selectors, 3)]),
            ("amdgcn.ds.swizzle", &[value, Imm(pattern)]) => {
                self.across(Shuffle, [value, self.swizzled_lane(pattern)?])
            }
            (
                "amdgcn.permlane16" | "amdgcn.permlanex16",
                &[old, value, low, high, Imm(reads_inactive), Imm(reads_zero)],
            ) => {
                self.require_uniform(low);
                self.require_uniform(high);
                let other_row = if name == "amdgcn.permlanex16" { 16 } else { 0 };
                let lane = self.word(Xor, self.lane_in_group(self.join(low, high), 4), other_row);
                // What an inactive lane holds is up to the register allocator.
                let absent = match (reads_inactive, reads_zero) {
                    (0, 0) => old,
                    (0, _) => Imm(0),
                    _ => Operand::Undef,
                };
                self.read_or(value, (lane, Imm(1)), absent)
            }
            ("amdgcn.permlane64", &[value]) if wave == 64 => {
                self.read_or(value, (self.word(Xor, Lane, 32), Imm(1)), Operand::Undef)
            }
            _ => return None,
        };
        Some(Parts::from_elem(value, 1))
    }

    /// For an operand that the hardware takes from a scalar register.
    pub fn require_uniform(&self, value: Operand) {
        let is_uniform = self.op(Eq, 64, [value, self.across(Readfirst, [value])]);
        self.promise(is_uniform, "an operand that has to be uniform differs between lanes");
    }

    /// `value` of a lane that is in range and active, and otherwise `absent`.
    fn read_or(&self, value: Operand, (lane, in_range): (Operand, Operand), absent: Operand) -> Operand {
        let is_there = self.both(in_range, self.has_lane(self.across(Activemask, []), lane));
        self.select(64, is_there, self.across(Shuffle, [value, lane]), absent)
    }

    fn dpp(&self, old: Operand, value: Operand, [control, rows, banks, reads_zero]: [u64; 4]) -> Option<Operand> {
        let read = self.read_or(value, self.dpp_lane(control)?, if reads_zero == 0 { old } else { Imm(0) });
        Some(self.select(64, self.is_in_dpp_masks(rows, banks), read, old))
    }
}
