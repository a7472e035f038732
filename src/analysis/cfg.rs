//! A control-flow graph on petgraph, with one depth-first search done.

use index_vec::{IndexVec, index_vec};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::kernel::{BlockId, Kernel, Op};

pub(super) fn node(block: BlockId) -> NodeIndex {
    NodeIndex::new(block.index())
}

pub(super) fn block(node: NodeIndex) -> BlockId {
    BlockId::new(node.index())
}

/// When the search entered a block, and its place in reverse post-order.
#[derive(Clone, Copy)]
struct Visit {
    entered: u32,
    rank: u32,
}

/// The blocks that can be reached, and the edges among them. A call's edge leads to the block
/// after it, so each routine is a graph of its own.
pub struct Cfg {
    pub(super) graph: DiGraph<(), ()>,
    visits: IndexVec<BlockId, Option<Visit>>,
    order: Vec<BlockId>,
}

impl Cfg {
    pub fn of(kernel: &Kernel) -> Cfg {
        let callees = kernel.blocks.iter().filter_map(|block| block.terminator.callee());
        let roots = [Kernel::ENTRY].into_iter().chain(callees);
        Cfg::new(kernel.blocks.len(), roots, |block| kernel.blocks[block].terminator.successors())
    }

    /// The graph without the edges on which lanes pass by a barrier for good. Those lanes only exit, and the others
    /// have to meet before the barrier without them.
    pub fn without_early_exits(kernel: &Kernel) -> Cfg {
        let whole = Cfg::of(kernel);
        let has_barrier = |&block: &BlockId| kernel.blocks[block].ops.iter().any(Op::is_barrier);
        let leads_on = whole.reaching(whole.order.iter().copied().filter(has_barrier));
        Cfg::new(whole.len(), whole.order.iter().copied().rev(), |block| {
            let stays = whole.successors(block).any(|next| leads_on[next]);
            let leads_on = &leads_on;
            kernel.blocks[block].terminator.successors().filter(move |&next| leads_on[next] || !stays)
        })
    }

    /// The graph that `roots` reach. The first root is the entry.
    pub fn new<S: DoubleEndedIterator<Item = BlockId>>(
        blocks: usize,
        roots: impl DoubleEndedIterator<Item = BlockId>,
        successors: impl Fn(BlockId) -> S,
    ) -> Cfg {
        let mut graph = DiGraph::with_capacity(blocks, 2 * blocks);
        for _ in 0..blocks {
            graph.add_node(());
        }
        let mut visits: IndexVec<BlockId, Option<Visit>> = index_vec![None; blocks];
        let mut order = Vec::with_capacity(blocks);
        let mut path: Vec<(BlockId, S)> = Vec::with_capacity(blocks);
        let mut entered = 0;
        // Later roots and successors are searched first, so that earlier ones lead the order.
        let mut roots = roots.rev();
        loop {
            let next = match path.last_mut() {
                Some((from, rest)) => rest.next_back().inspect(|&to| _ = graph.add_edge(node(*from), node(to), ())),
                None => roots.next(),
            };
            match next {
                Some(next) if visits[next].is_none() => {
                    visits[next] = Some(Visit { entered, rank: 0 });
                    entered += 1;
                    path.push((next, successors(next)));
                }
                Some(_) => {}
                None => match path.pop() {
                    Some((done, _)) => order.push(done),
                    None => break,
                },
            }
        }
        order.reverse();
        for (rank, &block) in (0..).zip(&order) {
            visits[block] = visits[block].map(|visit| Visit { rank, ..visit });
        }
        Cfg { graph, visits, order }
    }

    /// The number of blocks, reachable or not.
    pub fn len(&self) -> usize {
        self.visits.len()
    }

    /// The reachable blocks in reverse post-order, taken sides first.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// A reachable block's place in [`Cfg::order`].
    pub fn rank(&self, block: BlockId) -> usize {
        self.visits[block].map_or(usize::MAX, |visit| visit.rank as usize)
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.visits[block].is_some()
    }

    /// Whether `block` is `ancestor` or lies below it in the search tree.
    pub(super) fn descends_from(&self, block: BlockId, ancestor: BlockId) -> bool {
        matches!((self.visits[ancestor], self.visits[block]), (Some(a), Some(b)) if a.entered <= b.entered && a.rank <= b.rank)
    }

    /// In the terminator's order, once for each edge.
    pub fn successors(&self, from: BlockId) -> impl Iterator<Item = BlockId> {
        self.graph.neighbors(node(from)).map(block)
    }

    /// Once for each edge.
    pub fn predecessors(&self, to: BlockId) -> impl Iterator<Item = BlockId> {
        self.graph.neighbors_directed(node(to), Direction::Incoming).map(block)
    }

    pub fn is_exit(&self, block: BlockId) -> bool {
        self.successors(block).next().is_none()
    }

    /// The blocks from which one of `targets` can be reached, those included.
    pub fn reaching(&self, targets: impl IntoIterator<Item = BlockId>) -> IndexVec<BlockId, bool> {
        let mut reaches = index_vec![false; self.len()];
        self.mark_backwards(targets, &mut reaches);
        reaches
    }

    /// Marks `from` and all that reaches it, without going through a block that is marked already.
    pub fn mark_backwards(&self, from: impl IntoIterator<Item = BlockId>, marked: &mut IndexVec<BlockId, bool>) {
        let mut work: Vec<BlockId> = from.into_iter().collect();
        while let Some(block) = work.pop() {
            if !std::mem::replace(&mut marked[block], true) {
                work.extend(self.predecessors(block));
            }
        }
    }
}
