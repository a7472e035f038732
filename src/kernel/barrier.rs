//! The barriers of a thread block.

use super::{Dest, Op, OpKind, Operand};

/// What a thread does at a barrier of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Barrier {
    pub(crate) action: Action,
    pub(crate) company: Company,
    pub(crate) orders: Orders,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Arrives, and waits for the others.
    Sync,
    /// Arrives, and goes on.
    Arrive,
    /// Waits for the others, after an earlier `Arrive`.
    Wait,
}

/// Who has to execute this very instruction too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Company {
    /// Nobody: threads meet at any barrier with the same id. PTX's `barrier.sync`.
    Any,
    /// The warp's threads that have not exited, and without a count the block's. CUDA's `__syncthreads`.
    Aligned,
    /// Every thread of the block, so that none may exit early. OpenCL's `barrier`.
    Block,
    /// It is scalar, and counts for the wave even if no lane is active. AMD's `s_barrier`.
    Wave,
}

/// The memory whose accesses before a barrier do not race with those after it. Only OpenCL can leave some out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Orders {
    pub shared: bool,
    pub global: bool,
}

impl Orders {
    pub const ALL: Orders = Orders { shared: true, global: true };

    fn suffix(self) -> &'static str {
        match (self.shared, self.global) {
            (true, true) => "",
            (true, false) => ".shared",
            (false, true) => ".global",
            (false, false) => ".unordered",
        }
    }

    /// By the low bits of OpenCL's `cl_mem_fence_flags`.
    pub fn of_flags(flags: u64) -> Orders {
        Orders { shared: flags & 1 != 0, global: flags & 2 != 0 }
    }
}

impl Barrier {
    pub(crate) const ACTIONS: [(Action, &str); 3] =
        [(Action::Sync, "bar.sync"), (Action::Arrive, "bar.arrive"), (Action::Wait, "bar.wait")];
    pub(crate) const COMPANIES: [(Company, &str); 4] =
        [(Company::Any, ""), (Company::Aligned, ".aligned"), (Company::Block, ".all"), (Company::Wave, ".wave")];

    pub(crate) fn new(action: Action, company: Company) -> Barrier {
        Barrier { action, company, orders: Orders::ALL }
    }

    /// Each kind of barrier, and its mnemonic in the text form.
    pub(crate) fn spellings() -> impl Iterator<Item = (Barrier, String)> {
        let kinds = Barrier::ACTIONS.into_iter().flat_map(|action| Barrier::COMPANIES.map(|company| (action, company)));
        kinds.flat_map(|((action, stem), (company, suffix))| {
            let spell =
                move |orders: Orders| (Barrier { action, company, orders }, [stem, suffix, orders.suffix()].concat());
            (0..4).map(Orders::of_flags).map(spell)
        })
    }

    /// Barrier `id`, for `count` threads. A count of 0 is the whole block.
    pub(crate) fn op(self, id: Operand, count: Operand) -> Op {
        OpKind::Barrier { dest: None, barrier: self, args: [id, count, Operand::Imm(0)] }.into()
    }

    /// Barrier 0, for the whole block.
    pub(crate) fn plain_op(self) -> Op {
        self.op(Operand::Imm(0), Operand::Imm(0))
    }

    /// The same, and `dest` gets the number of threads that came with a `vote` other than 0.
    pub(crate) fn counting_op(self, dest: impl Into<Dest>, [id, count, vote]: [Operand; 3]) -> Op {
        OpKind::Barrier { dest: Some(dest.into()), barrier: self, args: [id, count, vote] }.into()
    }
}
