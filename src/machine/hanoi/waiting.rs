//! Loops that wait for another lane, after ElTantawy and Aamodt, "MIMD Synchronization on SIMT Architectures".
//!
//! Such a loop reads memory that other lanes write, and has a branch that depends on such a read. It
//! gets a latch for its `YIELD`. No join may enclose that latch but one of the whole warp, which comes
//! after the last write that anyone may wait for.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::analysis::{Cfg, Cycles, PostDominators};
use crate::kernel::{BlockId, BufferId, Dest, Kernel, Op, Operand, Reg, Space, Terminator};

/// Tells the accesses through which lanes can signal each other.
pub struct Signals {
    shared: IndexVec<BufferId, bool>,
}

impl Signals {
    pub fn of(kernel: &Kernel) -> Signals {
        let buffers = &kernel.interface.buffers;
        let (mut written, mut crossed) = (index_vec![false; buffers.len()], index_vec![false; buffers.len()]);
        let mut through_pointers = false;
        for (op, at) in kernel.ops().filter_map(|op| Some((op, op.location()?))) {
            match at.buffer {
                Some(buffer) => {
                    written[buffer] |= op.writes_memory();
                    crossed[buffer] |= at.index != Operand::Lane || at.width != 32;
                }
                None => through_pointers |= op.writes_memory(),
            }
        }
        let is_shared =
            |id: BufferId| buffers[id].space != Space::Private && (through_pointers || (written[id] && crossed[id]));
        Signals { shared: buffers.indices().map(is_shared).collect() }
    }

    /// Where a pointer leads is not known, so there only atomic and volatile reads count, as in C++.
    pub fn is_read(&self, op: &Op) -> bool {
        op.dest().is_some()
            && op.location().is_some_and(|at| at.buffer.map_or(op.is_ordered_access(), |buffer| self.shared[buffer]))
    }

    /// The registers that such reads flow into, anywhere in the kernel.
    fn tainted(&self, kernel: &Kernel) -> IndexVec<Reg, bool> {
        // The last node stands for memory: at -O0 every value passes through it.
        let memory = kernel.registers.next_idx();
        let mut flows: IndexVec<Reg, SmallVec<[Reg; 2]>> = index_vec![SmallVec::new(); kernel.registers.len() + 1];
        let mut work = Vec::new();
        for op in kernel.ops() {
            let dest = if let Some(Dest::Reg(reg)) = op.dest() { reg } else { memory };
            let sources =
                op.operands().filter_map(|operand| if let Operand::Reg(reg) = operand { Some(reg) } else { None });
            sources.chain(op.location().map(|_| memory)).for_each(|source| flows[source].push(dest));
            work.extend(self.is_read(op).then_some(dest));
        }
        let mut tainted = index_vec![false; flows.len()];
        while let Some(reg) = work.pop() {
            if !std::mem::replace(&mut tainted[reg], true) {
                work.extend(&flows[reg]);
            }
        }
        tainted
    }
}

#[derive(Default)]
pub struct Waiting {
    /// The blocks that yield, one for each waiting loop.
    pub latches: Vec<BlockId>,
    /// Where the whole warp can meet again.
    pub join: Option<BlockId>,
}

impl Waiting {
    /// Finds the waiting loops of a kernel without calls, and adds their latches and the join.
    pub fn insert(kernel: &mut Kernel, signals: &Signals) -> Waiting {
        let cfg = Cfg::of(kernel);
        let cycles = Cycles::of(&cfg);
        let tainted = signals.tainted(kernel);
        let (mut reads, mut decides) = (index_vec![false; cycles.all.len()], index_vec![false; cycles.all.len()]);
        for &id in cfg.order() {
            if let Some(cycle) = cycles.innermost(id) {
                reads[cycle] |= kernel.blocks[id].ops.iter().any(|op| signals.is_read(op));
                decides[cycle] |=
                    matches!(kernel.blocks[id].terminator.condition(), Some(Operand::Reg(reg)) if tainted[reg]);
            }
        }
        let mut latches = Vec::new();
        for (id, cycle) in cycles.all.iter_enumerated() {
            if let Some(parent) = cycle.parent {
                reads[parent] |= reads[id];
                decides[parent] |= decides[id];
            }
            if reads[id] && decides[id] {
                let header = cycle.header();
                let latch = kernel.add_block(
                    format!("{}.wait", kernel.blocks[header].name),
                    Vec::new(),
                    Terminator::Jump(header),
                );
                for from in cfg.predecessors(header).filter(|&from| cycles.contains(id, from)) {
                    kernel.blocks[from].terminator.rename(|to| if to == header { latch } else { to });
                }
                latches.push(latch);
            }
        }
        // A sync joins the lanes by itself, and could not be reached past another join.
        let wants_join = !latches.is_empty() && !kernel.ops().any(Op::waits);
        Waiting { join: wants_join.then(|| Waiting::split_at_join(kernel, signals, &latches)).flatten(), latches }
    }

    /// Splits the first block that every lane passes after its last signal, and gives the second half.
    fn split_at_join(kernel: &mut Kernel, signals: &Signals, latches: &[BlockId]) -> Option<BlockId> {
        let is_signal = |op: &Op| {
            op.writes_memory() && op.location().is_some_and(|at| at.buffer.is_none_or(|buffer| signals.shared[buffer]))
        };
        let cfg = Cfg::of(kernel);
        let writers = cfg.order().iter().copied().filter(|&id| kernel.blocks[id].ops.iter().any(is_signal));
        let is_early = cfg.reaching(writers.chain(latches.iter().copied()));
        let last =
            PostDominators::of(&cfg).chain(Kernel::ENTRY).find(|&id| !cfg.successors(id).any(|next| is_early[next]))?;
        let join = kernel.blocks.next_idx();
        let block = &mut kernel.blocks[last];
        let Some(signal) = block.ops.iter().rposition(is_signal) else { return Some(last) };
        let (rest, name, line) = (block.ops.split_off(signal + 1), format!("{}.rest", block.name), block.line);
        let terminator = std::mem::replace(&mut block.terminator, Terminator::Jump(join));
        kernel.add_block(name, rest, terminator);
        kernel.blocks[join].line = line;
        Some(join)
    }
}
