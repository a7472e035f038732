//! Convergence tokens, without which LLVM does not say which trips of a cycle meet at a ballot.
//!
//! The entry makes one. Each header of a cycle in which lanes meet makes another of the one around it, and each
//! operation names that of its innermost cycle. That is maximal convergence, as the reference has it.

use index_vec::{IndexVec, index_vec};
use smol_str::SmolStr;

use super::function::Writer;
use crate::analysis::{Cfg, CycleId, Cycles};
use crate::kernel::{BlockId, Kernel, Op};

/// Whether it has an operation in a cycle that reads the active mask.
pub fn needs_tokens(kernel: &Kernel) -> bool {
    if !kernel.ops().any(Op::reads_mask) {
        return false;
    }
    let cycles = Cycles::of(&Cfg::of(kernel));
    kernel.blocks.iter_enumerated().any(|(id, it)| cycles.innermost(id).is_some() && it.ops.iter().any(Op::reads_mask))
}

pub struct Tokens {
    cycles: Cycles,
    is_meeting_place: IndexVec<CycleId, bool>,
    of_entry: SmolStr,
    of_cycles: IndexVec<CycleId, Option<SmolStr>>,
}

impl Tokens {
    /// `None` where they are not needed, and where a cycle has several entries, so that no header could make one.
    pub fn of(kernel: &Kernel, cfg: &Cfg) -> Option<Tokens> {
        let cycles = Cycles::of(cfg);
        if !needs_tokens(kernel) || cycles.is_irreducible() {
            return None;
        }
        let mut is_meeting_place = index_vec![false; cycles.all.len()];
        for &id in
            cfg.order().iter().filter(|&&id| kernel.blocks[id].ops.iter().any(|op| op.reads_mask() || op.waits()))
        {
            for cycle in cycles.around(id) {
                is_meeting_place[cycle] = true;
            }
        }
        Some(Tokens { of_cycles: index_vec![None; cycles.all.len()], cycles, is_meeting_place, of_entry: "".into() })
    }

    /// The innermost that has been made so far.
    fn around(&self, block: BlockId) -> SmolStr {
        self.cycles.around(block).find_map(|cycle| self.of_cycles[cycle].clone()).unwrap_or(self.of_entry.clone())
    }

    /// Starts `block`. Blocks have to come in reverse post-order.
    pub fn enter(&mut self, block: BlockId, writer: &mut Writer) {
        writer.stem = "token".into();
        if block == Kernel::ENTRY {
            let call = writer.call_text("token", "llvm.experimental.convergence.entry", &[]);
            self.of_entry = writer.define(format_args!("{call}"));
        } else if let Some(cycle) = self.cycles.headed_by(block).filter(|&cycle| self.is_meeting_place[cycle]) {
            let (call, outer) =
                (writer.call_text("token", "llvm.experimental.convergence.loop", &[]), self.around(block));
            self.of_cycles[cycle] = Some(writer.define(format_args!("{call}{}", bundle(&outer))));
        }
        writer.token = Some(self.around(block));
    }
}

pub fn bundle(token: &str) -> String {
    format!(" [ \"convergencectrl\"(token {token}) ]")
}
