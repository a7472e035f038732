//! The barriers of a block.

use super::Role;
use super::reader::Reader;
use crate::kernel::Action::{Arrive, Sync, Wait};
use crate::kernel::Opcode::{And, Eq, Ne, Or};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Action, Barrier, Company, OpKind, Orders};
use crate::lift::Build;

/// An NVVM barrier, as its name and arguments describe it.
struct Named<'a> {
    action: Action,
    is_aligned: bool,
    id: Operand,
    count: Operand,
    /// `popc`, `and` or `or`, and the condition.
    reduction: Option<(&'a str, Operand)>,
}

fn nvvm_barrier<'a>(name: &'a str, args: &[Operand]) -> Option<Named<'a>> {
    let plain = Named { action: Sync, is_aligned: true, id: Imm(0), count: Imm(0), reduction: None };
    let words: Vec<&str> = name.strip_prefix("nvvm.")?.split('.').collect();
    Some(match (&words[..], args) {
        (["barrier0"], []) => plain,
        (&["barrier0", kind], &[condition]) => Named { reduction: Some((kind, condition)), ..plain },
        (["bar", "sync"] | ["barrier", "n"], &[id]) => Named { id, ..plain },
        (["barrier"], &[id, count]) => Named { id, count, ..plain },
        (["barrier", "sync"], &[id]) => Named { id, is_aligned: false, ..plain },
        (["barrier", "sync", "cnt"], &[id, count]) => Named { id, count, is_aligned: false, ..plain },
        // The names since LLVM 21, such as `barrier.cta.red.popc.aligned.count`.
        (&["barrier", "cta", ref middle @ .., last], &[id, ref rest @ ..]) => {
            let (count, rest) = match (last, rest) {
                ("all", rest) => (Imm(0), rest),
                ("count", [count, rest @ ..]) => (*count, rest),
                _ => return None,
            };
            let stem = middle.strip_suffix(&["aligned"]).unwrap_or(middle);
            let named = Named { id, count, is_aligned: stem != middle, ..plain };
            match (stem, rest) {
                (["sync"], []) => named,
                (["arrive"], []) => Named { action: Arrive, ..named },
                (&["red", kind], &[condition]) => Named { reduction: Some((kind, condition)), ..named },
                _ => return None,
            }
        }
        _ => return None,
    })
}

impl Reader<'_> {
    /// Who has to reach `__syncthreads` and its kin.
    fn company(&self) -> Company {
        if self.convention.is_opencl { Company::Block } else { Company::Aligned }
    }

    /// OpenCL's `barrier`, whose `flags` name the memory that it orders.
    pub fn barrier_with_flags(&mut self, flags: Operand) {
        let code = self.code;
        let mut kinds = code.word(And, flags, 3);
        if !matches!(kinds, Imm(_)) {
            // Each set of flags has a barrier of its own below, so the threads have to agree on one.
            let asking = Barrier { orders: Orders::of_flags(0), ..Barrier::new(Sync, self.company()) };
            let own = kinds;
            kinds = Imm(0);
            for flag in [1, 2] {
                let votes =
                    code.result_of(|dest| asking.counting_op(dest, [Imm(0), Imm(0), code.word(And, own, flag)]));
                kinds = code.word(Or, kinds, code.select(32, votes, Imm(flag), Imm(0)));
            }
            code.limit(code.word(Eq, kinds, own), "threads give one barrier different flags");
        }
        for known in 0..4 {
            let barrier = Barrier { orders: Orders::of_flags(known), ..Barrier::new(Sync, self.company()) };
            match code.word(Eq, kinds, known) {
                Imm(0) => {}
                Imm(_) => self.push_barrier(barrier, Imm(0), Imm(0)),
                is_it => code.only_if(is_it, || self.push_barrier(barrier, Imm(0), Imm(0))),
            }
        }
    }

    fn push_barrier(&mut self, barrier: Barrier, id: Operand, count: Operand) {
        self.note_synchronization();
        // A kernel of one warp has a sync of all lanes for a barrier, and that is what was written as this one.
        let is_written_for_a_warp = matches!(self.role, Role::Written(kernel) if kernel.launch.block.is_none());
        if is_written_for_a_warp && (barrier.action, id, count) == (Sync, Imm(0), Imm(0)) {
            self.code.push(OpKind::Sync(Imm(u64::MAX)));
        } else {
            self.code.push(barrier.op(id, count));
        }
    }

    /// Writes the barrier `name`, and gives its result if it has one. `None` if it is no barrier that we know.
    pub fn barrier(&mut self, name: &str, args: &[Operand]) -> Option<Option<Operand>> {
        // In the split form, -1 is the work-group's own barrier.
        let of_amd = match (name, args) {
            ("amdgcn.s.barrier", []) => Some(Sync),
            ("amdgcn.s.barrier.signal", [Imm(0xffff_ffff)]) => Some(Arrive),
            ("amdgcn.s.barrier.wait", [Imm(0xffff)]) => Some(Wait),
            _ => None,
        };
        let Named { action, is_aligned, id, count, reduction } = match of_amd {
            Some(action) => Named { action, is_aligned: true, id: Imm(0), count: Imm(0), reduction: None },
            None => nvvm_barrier(name, args)?,
        };
        let (code, barrier) = (self.code, Barrier::new(action, if is_aligned { self.company() } else { Company::Any }));
        // What we write for warps of fewer lanes counts those.
        if !matches!(self.role, Role::Written(_)) {
            code.require_whole_warps(count);
        }
        let Some((kind, condition)) = reduction else {
            self.push_barrier(barrier, id, count);
            return Some(None);
        };
        self.note_synchronization();
        let votes = |vote| code.result_of(|dest| barrier.counting_op(dest, [id, count, vote]));
        Some(Some(match kind {
            "popc" => votes(condition),
            "or" => code.word(Ne, votes(condition), 0),
            "and" => code.word(Eq, votes(code.word(Eq, condition, 0)), 0),
            _ => return None,
        }))
    }
}
