//! The AMDGPU and NVVM intrinsics, and the `warpcheck.*` ones that the writer uses where there is no target.
//!
//! The warp is one whole work-group, laid out along x, in a grid of four. Which of the four is an input. A
//! value read from a lane that is not active is undefined.

use smallvec::smallvec;

use super::calls::Site;
use super::function::Reader;
use super::lex::{Cursor, Token};
use super::types::{Scalar, Scalars};
use super::values::Parts;
use super::{Read, unsupported};
use crate::kernel::{Collective::*, OpKind, Opcode::*, Operand, Operand::Imm, Operand::Lane};

const GROUP_BITS: u8 = 2;
const GROUPS: u64 = 1 << GROUP_BITS;
const BARRIER: OpKind = OpKind::Sync(Imm(u64::MAX));

/// Intrinsics that only concern timing, or the order of accesses under a weaker model than ours.
const NO_EFFECT: [&str; 10] = [
    "nvvm.membar.",
    "nvvm.fence.",
    "nvvm.nanosleep",
    "amdgcn.s.sleep",
    "amdgcn.s.wait",
    "amdgcn.s.nop",
    "amdgcn.s.setprio",
    "amdgcn.sched.",
    "amdgcn.iglp.",
    "amdgcn.s.barrier.signal",
];

const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

impl<'m> Reader<'m> {
    pub fn gpu_intrinsic(&mut self, name: &str, site: &Site<'m>) -> Read<Option<Parts>> {
        let args: Parts = site.args.iter().flat_map(|arg| arg.parts.iter().copied()).collect();
        if let Some(fields) = self.launch_record(name) {
            let record = self.private_buffer(name, 256, 64, site.callee)?;
            self.fill_record(record, fields);
            return Ok(Some(smallvec![record]));
        }
        if site.result.is_empty() {
            return Ok(self.synchronization(name, &args).map(|()| Parts::new()));
        }
        let parts = self.identity(name, &args).or_else(|| self.vote(name, site, &args)).map(|one| smallvec![one]);
        let cut = |(part, of): (Operand, &Scalar)| self.code.resize(part, 64, of.width);
        Ok(parts
            .or_else(|| self.exchange(name, &args))
            .map(|parts| parts.into_iter().zip(&site.result).map(cut).collect()))
    }

    /// LLVM 14 to 17 turn `ballot(true)` into a read of EXEC.
    pub fn read_register(&self, at: &Token, result: &Scalars, mut cursor: Cursor<'m>) -> Read<Parts> {
        cursor.expect("(")?;
        cursor.expect("metadata")?;
        match (self.module.node(cursor)?.peek_second().text, &result[..]) {
            ("exec" | "exec_lo", [of]) => {
                Ok(smallvec![self.code.resize(self.code.across(Activemask, []), 64, of.width)])
            }
            (name, _) => Err(unsupported(at, format!("the register `{name}`"))),
        }
    }

    fn lane_count(&mut self) -> Operand {
        let code = self.code;
        *self.lane_count.get_or_insert_with(|| code.at_start(|| code.op(Popcount, 64, [code.across(Activemask, [])])))
    }

    /// AMD's records of the launch: each field's offset, width and value.
    fn launch_record(&mut self, name: &str) -> Option<[(u64, u8, Operand); 6]> {
        let (sizes, counts) = match name {
            "amdgcn.dispatch.ptr" => (4, 12),
            "amdgcn.implicitarg.ptr" => (12, 0),
            _ => return None,
        };
        let (lanes, one) = (self.lane_count(), Imm(1));
        let across = if counts == 0 { Imm(GROUPS) } else { self.code.op(Mul, 32, [lanes, Imm(GROUPS)]) };
        let (size, count) = (|axis: u64, n| (sizes + 2 * axis, 16, n), |axis: u64, n| (counts + 4 * axis, 32, n));
        Some([size(0, lanes), size(1, one), size(2, one), count(0, across), count(1, one), count(2, one)])
    }

    fn fill_record(&self, record: Operand, fields: [(u64, u8, Operand); 6]) {
        let code = self.code;
        let store =
            |(offset, width, value)| code.store_scalar(code.op(Add, 64, [record, Imm(offset)]), value, width, false);
        (0..8).map(|word| (8 * word, 64, Imm(0))).chain(fields).for_each(store);
    }

    fn identity(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        let code = self.code;
        let op = |opcode, x, y| code.op(opcode, 64, [x, y]);
        let own_bit = || op(Shl, Imm(1), Lane);
        let below = || op(Sub, own_bit(), Imm(1));
        let name = name.strip_prefix("nvvm.read.ptx.sreg.").or(name.strip_prefix("amdgcn.")).unwrap_or(name);
        Some(match (name, args) {
            ("warpcheck.lane" | "workitem.id.x" | "tid.x" | "laneid", []) => Lane,
            ("workgroup.id.x" | "ctaid.x", []) => self.launch.shared_argument("group.x", GROUP_BITS),
            ("workitem.id.y" | "workitem.id.z" | "workgroup.id.y" | "workgroup.id.z", []) => Imm(0),
            ("tid.y" | "tid.z" | "ctaid.y" | "ctaid.z" | "warpid", []) => Imm(0),
            ("ntid.x", []) => self.lane_count(),
            ("nctaid.x", []) => Imm(GROUPS),
            ("ntid.y" | "ntid.z" | "nctaid.y" | "nctaid.z", []) => Imm(1),
            ("warpsize", []) => Imm(32),
            ("wavefrontsize", []) => Imm(self.warp_size.into()),
            ("lanemask.eq", []) => own_bit(),
            ("lanemask.lt", []) => below(),
            ("lanemask.le", []) => op(Or, below(), own_bit()),
            ("lanemask.ge", []) => code.op(Not, 64, [below()]),
            ("lanemask.gt", []) => op(Andn, code.op(Not, 64, [below()]), own_bit()),
            ("mbcnt.lo" | "mbcnt.hi", &[mask, start]) => {
                let lanes = op(Shr, below(), Imm(if name == "mbcnt.hi" { 32 } else { 0 }));
                op(Add, code.op(Popcount, 32, [op(And, mask, lanes)]), start)
            }
            _ => return None,
        })
    }

    fn synchronization(&self, name: &str, args: &[Operand]) -> Option<()> {
        let code = self.code;
        match (name, args) {
            _ if NO_EFFECT.iter().any(|prefix| name.starts_with(prefix)) => {}
            ("amdgcn.s.barrier" | "nvvm.barrier0", []) | ("amdgcn.s.barrier.wait", [_]) => code.push(BARRIER),
            ("nvvm.bar.sync" | "nvvm.barrier.sync" | "nvvm.barrier.n", [_]) => code.push(BARRIER),
            ("nvvm.barrier.cta.sync.all" | "nvvm.barrier.cta.sync.aligned.all", [_]) => code.push(BARRIER),
            ("nvvm.bar.warp.sync" | "warpcheck.sync", &[mask]) => code.push(OpKind::Sync(mask)),
            ("amdgcn.wave.barrier", []) => code.push(OpKind::Sync(code.across(Activemask, []))),
            ("amdgcn.unreachable", []) => code.assume(Imm(0)),
            _ => return None,
        }
        Some(())
    }

    fn vote(&self, name: &str, site: &Site, args: &[Operand]) -> Option<Operand> {
        let code = self.code;
        let op = |opcode, x, y| code.op(opcode, 64, [x, y]);
        let reduction = name.strip_prefix("nvvm.barrier0.").or(name.strip_prefix("nvvm.barrier.cta.red."));
        let (kind, members, condition) = match (name, args) {
            ("nvvm.activemask", []) => return Some(code.across(Activemask, [])),
            ("amdgcn.ballot" | "warpcheck.ballot", &[condition]) => return Some(code.across(Ballot, [condition])),
            ("amdgcn.icmp", &[a, b, Imm(predicate @ 32..42)]) => {
                let width = site.args[0].scalars.first()?.width;
                return Some(
                    code.across(Ballot, [code.icmp(INTEGER_PREDICATES[predicate as usize - 32], width, a, b)?]),
                );
            }
            ("amdgcn.inverse.ballot", &[mask]) => return Some(op(And, op(Shr, mask, Lane), Imm(1))),
            (_, &[.., condition]) if reduction.is_some() && !name.ends_with("count") => {
                code.push(BARRIER);
                (reduction?, Imm(u64::MAX), condition)
            }
            (_, &[mask, condition]) if name.starts_with("nvvm.vote.") => {
                code.push(OpKind::Sync(mask));
                (name.strip_prefix("nvvm.vote.")?, mask, condition)
            }
            (_, &[condition]) => (name.strip_prefix("nvvm.vote.")?, Imm(u64::MAX), condition),
            _ => return None,
        };
        let holds = op(And, code.across(Ballot, [condition]), members);
        let all = || op(Eq, holds, op(And, code.across(Activemask, []), members));
        Some(match kind.split('.').next()? {
            "ballot" => holds,
            "popc" => code.op(Popcount, 64, [holds]),
            "any" | "or" => op(Ne, holds, Imm(0)),
            "all" | "and" => all(),
            "uni" => code.either(all(), op(Eq, holds, Imm(0))),
            _ => return None,
        })
    }

    fn value_of_lane(&self, value: Operand, lane: Operand) -> Operand {
        let code = self.code;
        let is_active = code.op(And, 1, [code.op(Shr, 64, [code.across(Activemask, []), lane]), Imm(1)]);
        code.select(64, is_active, code.across(Shuffle, [value, lane]), Operand::Undef)
    }

    fn exchange(&self, name: &str, args: &[Operand]) -> Option<Parts> {
        let code = self.code;
        let op = |opcode, x, y| code.op(opcode, 32, [x, y]);
        let within_warp = |lane| op(And, lane, Imm(u64::from(self.warp_size) - 1));
        Some(match (name, args) {
            ("amdgcn.readfirstlane" | "warpcheck.readfirst", _) => {
                args.iter().map(|&value| code.across(Readfirst, [value])).collect()
            }
            ("amdgcn.readlane" | "warpcheck.shuffle", &[ref values @ .., lane]) => {
                values.iter().map(|&value| self.value_of_lane(value, within_warp(lane))).collect()
            }
            ("amdgcn.ds.bpermute", &[byte, value]) => {
                smallvec![self.value_of_lane(value, within_warp(op(Shr, byte, Imm(2))))]
            }
            (_, &[mask, value, lane, clamp]) => {
                let mode = name.strip_prefix("nvvm.shfl.sync.")?;
                code.push(OpKind::Sync(mask));
                self.ptx_shuffle(mode, value, lane, clamp)?
            }
            (_, &[value, lane, clamp]) => self.ptx_shuffle(name.strip_prefix("nvvm.shfl.")?, value, lane, clamp)?,
            _ => return None,
        })
    }

    /// PTX's `shfl`: the value, and whether its lane was in range.
    fn ptx_shuffle(&self, mode: &str, value: Operand, lane: Operand, clamp: Operand) -> Option<Parts> {
        let code = self.code;
        let op = |opcode, x, y| code.op(opcode, 32, [x, y]);
        let (given, segment) = (op(And, lane, Imm(31)), op(And, op(Shr, clamp, Imm(8)), Imm(31)));
        let first = op(And, Lane, segment);
        let limit = op(Or, first, op(Andn, op(And, clamp, Imm(31)), segment));
        let source = match mode {
            "up" => op(Sub, Lane, given),
            "down" => op(Add, Lane, given),
            "bfly" => op(Xor, Lane, given),
            "idx" => op(Or, first, op(Andn, given, segment)),
            _ => return None,
        };
        let in_range = if mode == "up" { op(Le, limit, source) } else { op(Le, source, limit) };
        Some(smallvec![self.value_of_lane(value, code.select(32, in_range, source, Lane)), in_range])
    }
}
