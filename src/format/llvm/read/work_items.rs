//! The library functions through which OpenCL and HIP ask for their launch and synchronize. A module that has not been
//! linked with its vendor's library only declares them.

use smallvec::smallvec;

use super::calls::Site;
use super::reader::Reader;
use super::values::Parts;
use super::{Role, Use};
use crate::kernel::Axis;
use crate::kernel::LaunchValue::{self, BlockSize, GridSize, GroupId, ThreadId};
use crate::kernel::Opcode::{Add, Eq, Mul};
use crate::kernel::Operand::{self, Imm};
use crate::lift::Build;

impl Reader<'_> {
    /// Whether a call to `name` is taken by its meaning even if it has a body. A library's barrier drops its flags.
    pub fn overrides_body(&self, name: &str) -> bool {
        self.convention.is_opencl && matches!(self.role, Role::Alone(Use::Run)) && name == "_Z7barrierj"
    }

    /// The result of a call to the declared function `name`, if it is one of those.
    pub fn work_item_call(&mut self, name: &str, site: &Site) -> Option<Parts> {
        // A pass knows no more of them than their attributes say.
        if self.role.is_paired() {
            return None;
        }
        let stem = match name.strip_prefix("_Z") {
            Some(mangled) => mangled.trim_start_matches(|c: char| c.is_ascii_digit()).strip_suffix('j')?,
            None => name.strip_prefix("__ockl_")?,
        };
        if site.args.len() != 1 {
            return None;
        }
        let (argument, _) = site.scalar(0)?;
        let parts = match (stem, &site.result[..]) {
            ("barrier" | "work_group_barrier", []) => {
                self.barrier_with_flags(argument);
                Parts::new()
            }
            ("mem_fence" | "read_mem_fence" | "write_mem_fence", []) => Parts::new(),
            (_, [result]) => {
                let value = self.along(stem.strip_prefix("get_")?, argument)?;
                smallvec![self.code.resize(value, 64, result.width)]
            }
            _ => return None,
        };
        self.knows_lanes = true;
        Some(parts)
    }

    /// `local_id` or one of its kin, along the axis whose number is `axis`.
    fn along(&mut self, what: &str, axis: Operand) -> Option<Operand> {
        let code = self.code;
        let mut value = Imm(u64::from(!what.ends_with("_id") && what != "global_offset"));
        for (number, known) in (0..).zip(Axis::ALL) {
            let is_asked = code.word(Eq, axis, number);
            if is_asked == Imm(0) {
                continue;
            }
            let mut of = |value: fn(Axis) -> LaunchValue| self.launch_value(value(known));
            let there = match what {
                "local_id" => of(ThreadId),
                "group_id" => of(GroupId),
                "local_size" | "enqueued_local_size" => of(BlockSize),
                "num_groups" => of(GridSize),
                "global_size" => code.wide(Mul, of(BlockSize), of(GridSize)),
                "global_id" => code.wide(Add, code.wide(Mul, of(GroupId), of(BlockSize)), of(ThreadId)),
                "global_offset" => Imm(0),
                _ => return None,
            };
            value = code.select(64, is_asked, there, value);
        }
        Some(value)
    }
}
