//! Dominators and post-dominators, by Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".

use index_vec::IndexVec;
use petgraph::algo::{dominators::simple_fast, kosaraju_scc};
use petgraph::visit::Reversed;

use super::cfg::{Cfg, block, node};
use crate::kernel::BlockId;

/// The dominator tree of the entry routine.
pub struct Dominators {
    parents: IndexVec<BlockId, Option<BlockId>>,
}

impl Dominators {
    pub fn of(cfg: &Cfg) -> Dominators {
        let tree = simple_fast(&cfg.graph, node(cfg.order()[0]));
        Dominators { parents: cfg.graph.node_indices().map(|n| tree.immediate_dominator(n).map(block)).collect() }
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
    parents: IndexVec<BlockId, Option<BlockId>>,
}

impl PostDominators {
    pub fn of(cfg: &Cfg) -> PostDominators {
        let mut graph = cfg.graph.clone();
        let exit = graph.add_node(());
        for end in PostDominators::ends(cfg) {
            graph.add_edge(node(end), exit, ());
        }
        let tree = simple_fast(Reversed(&graph), exit);
        let parent = |n| tree.immediate_dominator(n).filter(|&parent| parent != exit).map(block);
        PostDominators { parents: cfg.graph.node_indices().map(parent).collect() }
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
        let mut depths = index_vec::index_vec![0; self.parents.len()];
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
