//! Control dependence, after Ferrante, Ottenstein and Warren, "The Program Dependence Graph".

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::{Cfg, PostDominators};
use crate::kernel::BlockId;

/// An edge, by its place among its block's successors: side 0 of a branch is the taken one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    pub from: BlockId,
    pub side: u32,
}

/// For each block Y, the edges out of each X such that Y post-dominates the edge's target but does
/// not strictly post-dominate X, in ascending order.
pub fn control_dependence(cfg: &Cfg, post_dominators: &PostDominators) -> IndexVec<BlockId, SmallVec<[Edge; 2]>> {
    let mut dependences = index_vec![SmallVec::new(); cfg.len()];
    for from in (0..cfg.len()).map(BlockId::new) {
        let join = post_dominators.immediate(from);
        for (side, target) in (0..).zip(cfg.successors(from)) {
            for dependent in post_dominators.chain(target).take_while(|&block| Some(block) != join) {
                dependences[dependent].push(Edge { from, side });
            }
        }
    }
    dependences
}
