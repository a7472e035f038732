//! Memory accesses, and operations across lanes.

use super::Target;
use super::compute::float_type;
use super::function::{Int, Writer};
use crate::kernel::{Action, Atomic, Barrier, Collective, Company, Dest, Location, Op, OpKind, Operand, Space};
use crate::transform::Unsupported;

fn volatile(at: &Location) -> &'static str {
    if at.volatile { " volatile" } else { "" }
}

/// Nothing is known about a pointer that the kernel computed.
fn alignment(at: &Location) -> u8 {
    if at.buffer.is_some() { at.width / 8 } else { 1 }
}

/// Refuses what `target` has no intrinsic for.
pub fn verify_writable(op: &Op, target: Target) -> Result<(), Unsupported> {
    let is_writable = match op.kind {
        OpKind::Compute { opcode, .. } if !opcode.is_writable() => {
            return Err(Unsupported(format!("`{}` cannot be written as LLVM IR", <&str>::from(opcode))));
        }
        _ if op.is_plain_barrier() => true,
        OpKind::Barrier { .. } if target == Target::Amdgcn => false,
        OpKind::Barrier { dest: Some(_), barrier, args } => {
            barrier.action == Action::Sync && barrier.company != Company::Any && args[..2] == [Operand::Imm(0); 2]
        }
        OpKind::Barrier { barrier, args: [_, count, _], .. } => {
            barrier.action == Action::Sync || (barrier.action == Action::Arrive && count != Operand::Imm(0))
        }
        _ => !op.reads_any_lane(),
    };
    let what = if op.is_barrier() { "this kind of barrier" } else { "a read of lanes that are elsewhere" };
    if is_writable { Ok(()) } else { Err(Unsupported(format!("{what} cannot be written for the target {target}"))) }
}

impl Writer<'_> {
    pub fn operation(&mut self, op: &Op) {
        let dest = if let Some(Dest::Reg(reg)) = op.dest() { Some(reg) } else { None };
        self.stem = dest.map_or("t".into(), |reg| self.kernel.registers[reg].clone());
        let result = match op.kind {
            OpKind::Compute { opcode, width, args, .. } => self.compute(opcode, width, args),
            OpKind::Load { from: at, .. } => {
                let (pointer, width) = (self.pointer(&at), at.width);
                self.int(width, format_args!("load{} i{width}, {pointer}, align {}", volatile(&at), alignment(&at)))
            }
            OpKind::Store { to: at, value } => {
                let (pointer, value) = (self.pointer(&at), self.operand(value, at.width));
                let align = alignment(&at);
                return self.statement(format_args!("store{} {value}, {pointer}, align {align}", volatile(&at)));
            }
            OpKind::Atomic { atomic, at, args, .. } => self.atomic(atomic, &at, args),
            OpKind::Collective { collective, args, .. } => self.collective(collective, args),
            OpKind::Assume(condition) => {
                let condition = self.condition(condition);
                return self.call_void("llvm.assume", &[&condition]);
            }
            OpKind::Sync(mask) => return self.sync(mask),
            OpKind::Barrier { dest: Some(_), args: [.., vote], .. } => {
                let vote = self.condition(vote);
                let vote = self.resize(vote, 32);
                self.call(32, "llvm.nvvm.barrier0.popc", &[&vote])
            }
            OpKind::Barrier { barrier, args: [id, count, _], .. } => return self.barrier(barrier, id, count),
            OpKind::Mark(_) => return,
        };
        self.values.extend(dest.map(|reg| (reg, result)));
    }

    fn call_void(&mut self, callee: &str, args: &[&dyn std::fmt::Display]) {
        let call = self.call_text("void", callee, args);
        self.statement(format_args!("{call}"));
    }

    /// Gives the pointer with its type.
    fn pointer(&mut self, at: &Location) -> String {
        let stem = std::mem::replace(&mut self.stem, "at".into());
        let index = self.operand(at.index, 64);
        let space = at.buffer.map(|buffer| self.kernel.interface.buffers[buffer].space);
        let name = match at.buffer.map(|buffer| self.pointers[buffer].clone()) {
            Some(base) => self.define(format_args!("getelementptr inbounds i{}, {base}, {index}", at.width)),
            None => self.define(format_args!("inttoptr {index} to ptr")),
        };
        self.stem = stem;
        format!("ptr{} {name}", space.map_or("", |space: Space| self.target.address_space(space)))
    }

    fn atomic(&mut self, atomic: Atomic, at: &Location, args: [Operand; 2]) -> Int {
        let (pointer, first, width) = (self.pointer(at), self.operand(args[0], at.width), at.width);
        let volatile = volatile(at);
        let operation = match atomic {
            Atomic::Cas => {
                let new = self.operand(args[1], width);
                let pair = self.define(format_args!("cmpxchg{volatile} {pointer}, {first}, {new} seq_cst seq_cst"));
                return self.int(width, format_args!("extractvalue {{ i{width}, i1 }} {pair}, 0"));
            }
            Atomic::Fadd | Atomic::Fmin | Atomic::Fmax => {
                let (name, operand) = (<&str>::from(atomic).trim_start_matches("atomic_"), self.float_of(&first));
                let old = self.define(format_args!("atomicrmw{volatile} {name} {pointer}, {operand} seq_cst"));
                return self.int(width, format_args!("bitcast {} {old} to i{width}", float_type(width)));
            }
            Atomic::Exch => "xchg",
            Atomic::Arrive => "add",
            Atomic::Inc => "uinc_wrap",
            Atomic::Dec => "udec_wrap",
            Atomic::Minu => "umin",
            Atomic::Maxu => "umax",
            _ => <&str>::from(atomic).trim_start_matches("atomic_"),
        };
        self.int(width, format_args!("atomicrmw{volatile} {operation} {pointer}, {first} seq_cst"))
    }

    fn ballot(&mut self, condition: &Int) -> Int {
        match self.target {
            Target::Amdgcn => self.call(64, "llvm.amdgcn.ballot.i64", &[condition]),
            Target::None => self.call(64, "warpcheck.ballot", &[condition]),
            Target::Nvptx => {
                let active = self.call(32, "llvm.nvvm.activemask", &[]);
                if condition.literal == Some(1) {
                    return active;
                }
                self.call(32, "llvm.nvvm.vote.ballot.sync", &[&active, condition])
            }
        }
    }

    fn collective(&mut self, collective: Collective, [a, b]: [Operand; 2]) -> Int {
        let everyone = Int::literal(1, 1);
        match (collective, self.target) {
            (Collective::Activemask, _) => self.ballot(&everyone),
            (Collective::Ballot, _) => {
                let condition = self.condition(a);
                self.ballot(&condition)
            }
            (Collective::Readfirst, Target::Nvptx) => {
                let active = self.ballot(&everyone);
                let first = self.call(32, "llvm.cttz.i32", &[&active, &"i1 false"]);
                self.by_words(a, |writer, word| writer.shuffle(&active, word, &first))
            }
            (Collective::Readfirst, target) => {
                let callee = if target == Target::None { "warpcheck.readfirst" } else { "llvm.amdgcn.readfirstlane" };
                self.by_words(a, |writer, word| writer.call(32, callee, &[word]))
            }
            _ => {
                let (lane, active) = (self.operand(b, 32), self.ballot(&everyone));
                let lane = self.with_literal("and", &lane, 63);
                let value = self.by_words(a, |writer, word| writer.shuffle(&active, word, &lane));
                // The kernel reads 0 from a lane that is not active, where hardware may give anything.
                let (active, amount) = (self.resize(active, 64), self.resize(lane, 64));
                let shifted = self.binary("lshr", &active, &amount);
                let is_active = self.resize(shifted, 1);
                self.select(&is_active, &value, &Int::literal(0, value.width))
            }
        }
    }

    fn shuffle(&mut self, active: &Int, word: &Int, lane: &Int) -> Int {
        match self.target {
            Target::Amdgcn => {
                let byte = self.with_literal("shl", lane, 2);
                self.call(32, "llvm.amdgcn.ds.bpermute", &[&byte, word])
            }
            Target::Nvptx => self.call(32, "llvm.nvvm.shfl.sync.idx.i32", &[active, word, lane, &"i32 31"]),
            Target::None => self.call(32, "warpcheck.shuffle", &[word, lane]),
        }
    }

    /// Moves `operand` between lanes, 32 bits at a time.
    fn by_words(&mut self, operand: Operand, mut exchange: impl FnMut(&mut Self, &Int) -> Int) -> Int {
        let value = self.whole(operand);
        let low = self.resize(value.clone(), 32);
        let low = exchange(self, &low);
        let low = self.resize(low, value.width);
        if value.width <= 32 {
            return low;
        }
        let high = self.with_literal("lshr", &value, 32);
        let high = self.resize(high, 32);
        let high = exchange(self, &high);
        let high = self.resize(high, value.width);
        let high = self.with_literal("shl", &high, 32);
        self.binary("or", &high, &low)
    }

    fn amd_barrier(&mut self, scope: &str, callee: &str) {
        self.statement(format_args!("fence syncscope(\"{scope}\") release"));
        self.call_void(callee, &[]);
        self.statement(format_args!("fence syncscope(\"{scope}\") acquire"));
    }

    /// Takes the oldest name that there is, which later releases still read.
    fn barrier(&mut self, barrier: Barrier, id: Operand, count: Operand) {
        if self.target == Target::Amdgcn {
            return self.amd_barrier("workgroup", "llvm.amdgcn.s.barrier");
        }
        let (is_aligned, has_count) = (barrier.company != Company::Any, count != Operand::Imm(0));
        let (id, count) = (self.operand(id, 32), self.operand(count, 32));
        match (barrier.action, is_aligned, has_count) {
            (Action::Sync, true, false) if id.literal == Some(0) => self.call_void("llvm.nvvm.barrier0", &[]),
            (Action::Sync, true, false) => self.call_void("llvm.nvvm.bar.sync", &[&id]),
            (Action::Sync, true, true) => self.call_void("llvm.nvvm.barrier", &[&id, &count]),
            (Action::Sync, false, false) => self.call_void("llvm.nvvm.barrier.sync", &[&id]),
            (Action::Sync, false, true) => self.call_void("llvm.nvvm.barrier.sync.cnt", &[&id, &count]),
            (_, true, _) => self.call_void("llvm.nvvm.barrier.cta.arrive.aligned.count", &[&id, &count]),
            (_, false, _) => self.call_void("llvm.nvvm.barrier.cta.arrive.count", &[&id, &count]),
        }
    }

    fn sync(&mut self, mask: Operand) {
        // In a kernel of one warp, a sync of all lanes is the barrier.
        let is_barrier = mask == Operand::Imm(u64::MAX) && self.kernel.interface.launch.block.is_none();
        match self.target {
            Target::Amdgcn if is_barrier => self.amd_barrier("workgroup", "llvm.amdgcn.s.barrier"),
            Target::Amdgcn => self.amd_barrier("wavefront", "llvm.amdgcn.wave.barrier"),
            Target::Nvptx if is_barrier => self.call_void("llvm.nvvm.barrier0", &[]),
            Target::Nvptx => {
                let mask = self.operand(mask, 32);
                self.call_void("llvm.nvvm.bar.warp.sync", &[&mask]);
            }
            Target::None => {
                let mask = self.operand(mask, 64);
                self.call_void("warpcheck.sync", &[&mask]);
            }
        }
    }
}
