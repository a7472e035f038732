//! Dominators and post-dominators, by Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".

use index_vec::{IndexVec, index_vec};
use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;
use petgraph::visit::{DfsPostOrder, IntoNeighborsDirected, Reversed, Visitable};

use super::cfg::{Cfg, block, node};
use crate::kernel::BlockId;

type Parents = IndexVec<BlockId, Option<BlockId>>;

/// The tree of `graph` below a virtual root that has an edge to each of `tops`.
///
/// petgraph has this too, on hash maps, which take a tenth of a campaign's time.
fn tree<G: IntoNeighborsDirected<NodeId = NodeIndex> + Visitable>(
    graph: G,
    blocks: usize,
    tops: &[BlockId],
) -> Parents {
    const ROOT: usize = 0;
    let (mut search, mut order) = (DfsPostOrder::empty(graph), Vec::with_capacity(blocks));
    for &top in tops {
        search.move_to(node(top));
        order.extend(std::iter::from_fn(|| search.next(graph)).map(block));
    }
    order.reverse();
    let sources = |to| graph.neighbors_directed(node(to), Direction::Incoming).map(block);
    let mut ranks: IndexVec<BlockId, Option<usize>> = index_vec![None; blocks];
    for (position, &block) in order.iter().enumerate() {
        ranks[block] = Some(position + 1);
    }
    // By rank, the parents that are known so far.
    let mut above = vec![None; order.len() + 1];
    for rank in tops.iter().filter_map(|&top| ranks[top]) {
        above[rank] = Some(ROOT);
    }
    // The blocks that were passed on the way up in this turn are below the parent so far. Without that short cut, the
    // join of a long chain of tests would take quadratic time.
    let (mut passed, mut turn) = (vec![0u64; above.len()], 0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (rank, &block) in (1..).zip(&order) {
            turn += 1;
            let mut parent = None;
            for source in sources(block).filter_map(|source| ranks[source]).filter(|&source| above[source].is_some()) {
                let (mut one, mut other) = (parent.unwrap_or(source), source);
                while one != other && passed[other] != turn {
                    let deeper = if one > other { &mut one } else { &mut other };
                    passed[*deeper] = turn;
                    *deeper = above[*deeper].unwrap_or(ROOT);
                }
                parent = Some(one);
            }
            if above[rank] != Some(ROOT) && above[rank] != parent {
                (above[rank], has_changed) = (parent, true);
            }
        }
    }
    ranks.iter().map(|rank| Some(order[above[(*rank)?]?.checked_sub(1)?])).collect()
}

/// The dominator tree of the entry routine.
pub struct Dominators {
    parents: Parents,
}

impl Dominators {
    pub fn of(cfg: &Cfg) -> Dominators {
        Dominators { parents: tree(&cfg.graph, cfg.len(), &cfg.order()[..1]) }
    }

    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }
}

/// The post-dominator tree, below one virtual exit that follows every `exit` and `ret`.
///
/// A cycle that nothing leaves is given an edge to the virtual exit from its last block in reverse
/// post-order. Lanes inside such a cycle therefore still meet on each trip.
pub struct PostDominators {
    parents: Parents,
}

impl PostDominators {
    pub fn of(cfg: &Cfg) -> PostDominators {
        PostDominators { parents: tree(Reversed(&cfg.graph), cfg.len(), &PostDominators::ends(cfg)) }
    }

    /// The blocks with an edge to the virtual exit.
    pub(super) fn ends(cfg: &Cfg) -> Vec<BlockId> {
        let mut ends: Vec<BlockId> = cfg.order().iter().copied().filter(|&block| cfg.is_exit(block)).collect();
        let mut can_end = cfg.reaching(ends.iter().copied());
        if cfg.order().iter().any(|&block| !can_end[block]) {
            // Components come successors first, so the first one that cannot end is one that nothing leaves.
            for component in kosaraju_scc(&cfg.graph) {
                let last = component.into_iter().map(block).max_by_key(|&block| cfg.rank(block));
                if let Some(last) = last.filter(|&last| cfg.is_reachable(last) && !can_end[last]) {
                    ends.push(last);
                    cfg.mark_backwards([last], &mut can_end);
                }
            }
        }
        ends
    }

    /// `None` stands for the virtual exit.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }

    /// For each block, how many blocks post-dominate it, itself included.
    pub fn depths(&self) -> IndexVec<BlockId, usize> {
        let mut depths = index_vec![0; self.parents.len()];
        let mut path = Vec::new();
        for block in self.parents.indices() {
            path.extend(self.chain(block).take_while(|&above| depths[above] == 0));
            while let Some(next) = path.pop() {
                depths[next] = 1 + self.parents[next].map_or(0, |parent| depths[parent]);
            }
        }
        depths
    }

    /// `block`, then each block that post-dominates it, nearest first.
    pub fn chain(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&block| self.parents[block])
    }
}
