//! The AMDGPU and NVVM intrinsics, and the `warpcheck.*` ones that the writer uses where there is no target.
//!
//! Ids and sizes come from the launch. A value read from a lane that is not active is undefined.

use smallvec::smallvec;

use super::calls::Site;
use super::floats::FloatFlags;
use super::lex::{Cursor, Token};
use super::objects::{Object, Storage};
use super::reader::Reader;
use super::types::{Class, Scalar, Scalars};
use super::values::Parts;
use super::{Read, Role, Use, unsupported};
use crate::kernel::{
    Axis, Collective,
    Collective::{Activemask, Ballot, Readfirst},
    Convention, LaunchValue, OpKind,
    Opcode::*,
    Operand,
    Operand::Imm,
    Operand::Lane,
    low_bits,
};
use crate::lift::{self, Bits, Build, Shuffle};

/// Intrinsics that only concern timing, or the order of accesses under a weaker model than ours.
const NO_EFFECT: [&str; 10] = [
    "amdgcn.s.dcache.",
    "amdgcn.buffer.wbinvl1",
    "amdgcn.s.prefetch.",
    "nvvm.nanosleep",
    "amdgcn.s.sleep",
    "amdgcn.s.wait",
    "amdgcn.s.nop",
    "amdgcn.s.setprio",
    "amdgcn.sched.",
    "amdgcn.iglp.",
];

const FLOAT_PREDICATES: &str = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

/// What `tid.x`, `workgroup.id.y` or one of their kin asks for.
fn launch_value_named(name: &str) -> Option<LaunchValue> {
    let (stem, letter) = name.rsplit_once('.')?;
    let axis = Axis::ALL.into_iter().find(|axis| letter.chars().eq([axis.letter()]))?;
    Some(match stem {
        "tid" | "workitem.id" => LaunchValue::ThreadId(axis),
        "ctaid" | "workgroup.id" => LaunchValue::GroupId(axis),
        "ntid" => LaunchValue::BlockSize(axis),
        "nctaid" => LaunchValue::GridSize(axis),
        _ => return None,
    })
}

impl<'m> Reader<'m> {
    pub fn gpu_intrinsic(&mut self, name: &'m str, site: &Site<'m>) -> Read<Option<Parts>> {
        let args: Parts = site.args.iter().flat_map(|arg| arg.parts.iter().copied()).collect();
        // Such an attribute lets the back end leave out the register that holds the answer. A kernel always has x.
        if let Some(asked) = name.strip_prefix("amdgcn.")
            && !(self.convention.is_kernel && asked.ends_with("id.x"))
            && self.frame.attributes.has(&format!("amdgpu-no-{}", asked.replace('.', "-")))
        {
            self.code.promise(Imm(0), format!("`llvm.{name}` is called by a function that promises not to"));
        }
        let convention = self.convention.interface.signature.as_ref().map(|signature| signature.convention);
        if name.starts_with("amdgcn.work")
            && !matches!(convention, None | Some(Convention::Kernel | Convention::Function))
        {
            self.excuse("a shader, and what it calls, need not be told its ids");
        }
        if matches!(name, "amdgcn.dispatch.ptr" | "amdgcn.implicitarg.ptr") {
            return Ok(Some(smallvec![self.launch_record(name, site.callee)?]));
        }
        if let Some(result) = self.barrier(name, &args) {
            return Ok(Some(result.into_iter().collect()));
        }
        if site.result.is_empty() {
            return Ok(self.synchronization(name, &args).map(|()| Parts::new()));
        }
        let parts = self.identity(name, &args).or_else(|| self.vote(name, site, &args)).map(|one| smallvec![one]);
        let code = self.code;
        let parts = parts.or_else(|| self.wave_reduction(name, site).map(|one| smallvec![one]));
        let cut = |(part, of): (Operand, &Scalar)| code.resize(part, 64, of.width);
        Ok(parts
            .or_else(|| self.exchange(name, &args))
            .or_else(|| self.code.neighbour_intrinsic(name, &args, self.convention.wave))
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

    pub fn launch_value(&mut self, value: LaunchValue) -> Operand {
        match (value, self.role) {
            // A kernel of one warp that was written knew only its lanes.
            (LaunchValue::ThreadId(Axis::X), Role::Written(kernel)) if kernel.launch.block.is_none() => Lane,
            // Any other function runs as one warp.
            (LaunchValue::ThreadNumber, _) if !self.convention.is_kernel => Lane,
            _ => self.convention.interface.launch_operand(value),
        }
    }

    /// The fields that we know of one of AMD's records of the launch: each one's offset, width and value.
    fn record_fields(&mut self, name: &str) -> Vec<(u64, u8, Operand)> {
        let (code, mut fields) = (self.code, Vec::new());
        for (number, axis) in (0..).zip(Axis::ALL) {
            let (size, groups) =
                (self.launch_value(LaunchValue::BlockSize(axis)), self.launch_value(LaunchValue::GridSize(axis)));
            if name == "amdgcn.dispatch.ptr" {
                fields.extend([(4 + 2 * number, 16, size), (12 + 4 * number, 32, code.word(Mul, size, groups))]);
            } else {
                // No block is cut short, and the grid starts at 0.
                fields.extend([(4 * number, 32, groups), (12 + 2 * number, 16, size)]);
                fields.extend([(18 + 2 * number, 16, Imm(0)), (40 + 8 * number, 64, Imm(0))]);
            }
        }
        // A reserved field of the packet, or else how many dimensions the grid has.
        fields.push(if name == "amdgcn.dispatch.ptr" { (10, 16, Imm(0)) } else { (64, 16, Imm(1)) });
        fields
    }

    /// A record is private, so that filling it is no access between lanes.
    fn launch_record(&mut self, name: &'m str, at: &Token) -> Read<Operand> {
        if let Some(&known) = self.records.get(name) {
            return Ok(known);
        }
        let code = self.code;
        let fields = code.at_start(|| self.record_fields(name));
        let filled = fields.iter().fold(0, |all, &(offset, width, _)| all | ((1 << (width / 8)) - 1) << offset);
        let record = Operand::Address(self.add_object(name, Object::new(Storage::Record(filled), 256), 64, at)?);
        code.at_start(|| {
            for (offset, width, value) in fields {
                code.store_scalar(code.offset(record, offset), value, width, false);
            }
        });
        self.records.insert(name, record);
        Ok(record)
    }

    /// Leaves the model if an access is to a field of a record that we do not know.
    pub fn check_record(&self, pointer: Operand, bytes: Operand) {
        let known = self.known(pointer);
        let storage = known.object().and_then(|buffer| self.objects.get(&buffer)).map(|object| object.storage);
        if let (Some(Storage::Record(filled)), Some(offset), Imm(bytes)) = (storage, known.offset, bytes) {
            let is_filled =
                |byte: u64| filled.unbounded_shr((offset as u64).saturating_add(byte).min(128) as u32) & 1 == 1;
            let is_known = (0..bytes).all(is_filled);
            self.code.limit(Imm(is_known.into()), "it reads a field of the launch that is not modelled");
        }
    }

    fn identity(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        let code = self.code;
        let op = |opcode, x, y| code.op(opcode, 64, [x, y]);
        let below = || op(Sub, op(Shl, Imm(1), Lane), Imm(1));
        let name = name.strip_prefix("nvvm.read.ptx.sreg.").or(name.strip_prefix("amdgcn.")).unwrap_or(name);
        if let Some(value) = launch_value_named(name) {
            return Some(self.launch_value(value));
        }
        Some(match (name, args) {
            ("warpcheck.lane" | "laneid", []) => Lane,
            ("warpid" | "wave.id", []) => self.launch_value(LaunchValue::WarpId),
            ("warpsize", []) => Imm(32),
            ("wavefrontsize", []) => Imm(self.convention.wave.into()),
            (_, []) => code.lanes_that_are(name.strip_prefix("lanemask.")?)?,
            ("mbcnt.lo" | "mbcnt.hi", &[mask, start]) => {
                let lanes = op(Shr, below(), Imm(if name == "mbcnt.hi" { 32 } else { 0 }));
                op(Add, code.op(Popcount, 32, [op(And, mask, lanes)]), start)
            }
            _ => return None,
        })
    }

    fn synchronization(&mut self, name: &str, args: &[Operand]) -> Option<()> {
        let code = self.code;
        match (name, args) {
            _ if name.starts_with("nvvm.membar.") || name.starts_with("nvvm.fence.") => self.note_fence(),
            _ if NO_EFFECT.iter().any(|prefix| name.starts_with(prefix)) => {}
            ("nvvm.bar.warp.sync" | "warpcheck.sync", &[mask]) => code.push(OpKind::Sync(mask)),
            ("amdgcn.wave.barrier", []) => code.push(OpKind::Sync(code.across(Activemask, []))),
            ("amdgcn.unreachable", []) => code.unreachable(),
            _ => return None,
        }
        Some(())
    }

    fn vote(&mut self, name: &str, site: &Site, args: &[Operand]) -> Option<Operand> {
        let code = self.code;
        let op = |opcode, x, y| code.op(opcode, 64, [x, y]);
        match (name, args) {
            ("nvvm.activemask", []) => Some(code.across(Activemask, [])),
            ("amdgcn.ballot" | "warpcheck.ballot", &[condition]) => Some(code.across(Ballot, [condition])),
            ("amdgcn.icmp", &[a, b, Imm(predicate @ 32..42)]) => {
                let width = site.args[0].scalars.first()?.width;
                Some(code.across(Ballot, [code.icmp(INTEGER_PREDICATES[predicate as usize - 32], width, a, b)?]))
            }
            ("amdgcn.fcmp", &[a, b, Imm(predicate @ ..16)]) => {
                let (predicate, format) =
                    (FLOAT_PREDICATES.split(' ').nth(predicate as usize)?, site.args[0].scalars.first()?.format());
                Some(code.across(Ballot, [code.fcmp(predicate, FloatFlags::default(), format, a, b)?]))
            }
            ("amdgcn.inverse.ballot", &[mask]) => {
                code.require_uniform(mask);
                Some(op(And, op(Shr, mask, Lane), Imm(1)))
            }
            (_, &[ref members @ .., condition]) => {
                code.vote(name.strip_prefix("nvvm.vote.")?.split('.').next()?, members.first().copied(), condition)
            }
            _ => None,
        }
    }

    /// `llvm.amdgcn.wave.reduce.OPERATION`, over the active lanes.
    fn wave_reduction(&self, name: &str, site: &Site) -> Option<Operand> {
        let (code, operation, (value, of)) = (self.code, name.strip_prefix("amdgcn.wave.reduce.")?, site.scalar(0)?);
        let (all, sign) = (low_bits(of.width), 1 << (of.width - 1));
        let (opcode, neutral) = match operation {
            _ if of.class != Class::Integer => return None,
            "add" => (Add, 0),
            "sub" => (Sub, 0),
            "and" => (And, all),
            "or" => (Or, 0),
            "xor" => (Xor, 0),
            "min" => (Min, sign - 1),
            "max" => (Max, sign),
            "umin" => (Minu, all),
            "umax" => (Maxu, 0),
            _ => return None,
        };
        let active = code.across(Activemask, []);
        Some((0..u64::from(self.convention.wave)).fold(Imm(neutral), |sum, lane| {
            let other = code.across(Collective::Shuffle, [value, Imm(lane)]);
            code.op(
                opcode,
                of.width,
                [sum, code.select(of.width, code.has_lane(active, Imm(lane)), other, Imm(neutral))],
            )
        }))
    }

    fn value_of_lane(&self, value: Operand, lane: Operand) -> Operand {
        let code = self.code;
        let is_active = code.has_lane(code.across(Activemask, []), lane);
        code.select(64, is_active, code.across(Collective::Shuffle, [value, lane]), Operand::Undef)
    }

    fn exchange(&mut self, name: &str, args: &[Operand]) -> Option<Parts> {
        let code = self.code;
        let op = |opcode, x, y| code.op(opcode, 32, [x, y]);
        let last_lane = Imm(u64::from(self.convention.wave) - 1);
        let within_warp = |lane| op(And, lane, last_lane);
        Some(match (name, args) {
            ("amdgcn.readfirstlane" | "warpcheck.readfirst", _) => {
                args.iter().map(|&value| code.across(Readfirst, [value])).collect()
            }
            ("amdgcn.readlane" | "warpcheck.shuffle", &[ref values @ .., lane]) => {
                if name == "amdgcn.readlane" {
                    code.require_uniform(lane);
                }
                values.iter().map(|&value| self.value_of_lane(value, within_warp(lane))).collect()
            }
            // Whole-wave mode changes nothing where every lane is active anyway.
            ("amdgcn.set.inactive" | "amdgcn.strict.wwm" | "amdgcn.wwm", _) => {
                let is_whole = code.wide(Eq, code.across(Activemask, []), low_bits(self.convention.wave as u8));
                code.limit(is_whole, "whole-wave mode is modelled only where all lanes of a wave are active");
                args[..if name == "amdgcn.set.inactive" { args.len() / 2 } else { args.len() }].into()
            }
            ("amdgcn.s.memtime" | "amdgcn.s.memrealtime" | "readcyclecounter" | "readsteadycounter", [])
                if !self.role.is_translated() && self.module.is_gpu() =>
            {
                smallvec![lift::opaque(code, 64)]
            }
            ("amdgcn.writelane", _) if args.len() % 2 == 1 => {
                let (values, rest) = args.split_at(args.len() / 2);
                for &uniform in &args[..=values.len()] {
                    code.require_uniform(uniform);
                }
                let is_written = op(Eq, Lane, within_warp(rest[0]));
                values.iter().zip(&rest[1..]).map(|(&new, &old)| code.select(64, is_written, new, old)).collect()
            }
            ("amdgcn.ds.bpermute", &[byte, value]) => {
                let mut lane = within_warp(op(Shr, byte, Imm(2)));
                // Some processors reach only the lane's own half of a wave of 64.
                if let Role::Alone(Use::Compare(Some(processor))) = self.role
                    && processor.permute_reach < processor.wave
                {
                    let low = Imm(u64::from(processor.permute_reach) - 1);
                    lane = op(Or, op(And, lane, low), op(Andn, Lane, low));
                }
                smallvec![self.value_of_lane(value, lane)]
            }
            // PTX's `shfl` gives the value, and whether its lane was in range.
            (_, &[ref members @ .., value, lane, clamp]) => {
                let mode = Shuffle::named(name.strip_prefix("nvvm.shfl.")?.trim_start_matches("sync."))?;
                code.shuffle(mode, members.first().copied(), [value, lane, clamp]).into()
            }
            _ => return None,
        })
    }
}
