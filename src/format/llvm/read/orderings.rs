//! Memory orderings. Every run is sequentially consistent, so all that can be seen of them is whether they are there.

use super::Role;
use super::attributes::Attributes;
use super::effects::Liberties;
use super::lex::Kind;
use super::reader::Reader;
use crate::kernel::{Operand, Terminator};

/// What a function does with memory that other threads can see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Orderings {
    is_atomic: bool,
    acquires: bool,
    releases: bool,
    is_sequential: bool,
    /// Whether something acquires or releases, and is not `seq_cst`.
    has_weaker: bool,
}

impl Reader<'_> {
    /// Notes the ordering of an access through `pointer`, or of a fence.
    pub fn note_ordering(&mut self, trailer: &Attributes, pointer: Option<Operand>) {
        let is_local = trailer.arguments("syncscope").flatten().any(|token| token.text == "singlethread");
        if is_local || pointer.is_some_and(|pointer| self.is_own_memory(pointer)) {
            return;
        }
        for scope in trailer.arguments("syncscope").flatten().filter(|token| token.kind == Kind::Text) {
            self.claim(format!("synchronizes with the scope `{}` alone", scope.text));
        }
        let acquires = trailer.has_any(&["acquire", "acq_rel", "seq_cst"]);
        let releases = trailer.has_any(&["release", "acq_rel", "seq_cst"]);
        self.orderings.is_atomic |= acquires || releases || trailer.has("monotonic");
        self.orderings.acquires |= acquires;
        self.orderings.releases |= releases;
        self.orderings.is_sequential |= trailer.has("seq_cst");
        self.orderings.has_weaker |= (acquires || releases) && !trailer.has("seq_cst");
        if acquires || releases {
            self.note_synchronization();
        }
    }

    /// Notes a fence that is an intrinsic.
    pub fn note_fence(&mut self) {
        (self.orderings.acquires, self.orderings.releases) = (true, true);
    }

    /// Notes an operation that orders memory between threads.
    pub fn note_synchronization(&mut self) {
        if !self.scopes[self.frame.scope].liberties.has(Liberties::SYNCHRONIZE) {
            self.claim("is `nosync`, but synchronizes");
        }
    }

    /// An output that has lost every use of one of its source's orderings cannot be judged.
    pub fn settle_orderings(&mut self) {
        let (ours, theirs) = (self.orderings, self.convention.orderings);
        if matches!(self.role, Role::Before(..)) {
            // Where an ordering is an argument, clang writes a switch over all of them, and a pass keeps only one.
            let kernel = self.code.kernel.borrow();
            let has_switch = kernel.blocks.iter().any(|block| matches!(block.terminator, Terminator::Switch { .. }));
            let may_choose = has_switch && ours.is_sequential && ours.has_weaker;
            self.convention.orderings =
                if may_choose { Orderings { is_atomic: ours.is_atomic, ..theirs } } else { ours };
            return;
        }
        let lost = [
            (theirs.is_atomic && !ours.is_atomic, "atomic"),
            (theirs.acquires && !ours.acquires, "`acquire`"),
            (theirs.releases && !ours.releases, "`release`"),
            (theirs.is_sequential && !ours.is_sequential, "`seq_cst`"),
        ];
        if let Some((_, name)) = lost.into_iter().find(|(is_lost, _)| *is_lost) {
            self.leave_unchecked(format!(
                "only the source has {name} operations, and every run is sequentially consistent"
            ));
        }
    }
}
