//! The predicates that RK if-conversion gives to the code outside loops, as formulas over a [`Skeleton`].
//!
//! Each outermost cycle becomes one node, named by its header. What remains is acyclic, and its edges
//! lead to higher numbers. This follows the lowering as long as no cycle leaves to more than two blocks:
//! past that, the lowering adds a chain of tests that is not modelled here.

use super::circuit::{Bit, NO, Relation, YES, all, any, at_least};
use super::loops::Loops;
use super::skeleton::Skeleton;

pub struct Predicates {
    /// For each predicate that there could be, whether it is there and in A(START).
    pub initialized: Vec<Bit>,
    /// One has several defines.
    pub one_is_shared: Bit,
    /// No cycle leaves to more than two blocks.
    pub are_exact: Bit,
    /// Each cycle has one entry and one branch, so no predicate inside it has several defines.
    pub loops_are_plain: Bit,
}

/// The graph with its outermost cycles collapsed.
struct Collapsed {
    is_node: Vec<Bit>,
    /// The first block is the node that stands for the second.
    stands_for: Relation,
    /// An edge leaves the node for the block.
    leaves_to: Relation,
    arc: Relation,
}

impl Collapsed {
    fn new(graph: &Skeleton, Loops { holds }: &Loops) -> Collapsed {
        let n = graph.blocks;
        let is_node: Vec<Bit> = (0..n).map(|block| !any(holds.column(block).take(block))).collect();
        let stands_for =
            Relation::new(n, |node, block| &is_node[node] & if node == block { &YES } else { &holds[[node, block]] });
        let leaves_to = Relation::new(n, |node, to| {
            any((node..to).map(|from| &graph.edge[[from, to]] & &stands_for[[node, from]])) & !&stands_for[[node, to]]
        });
        let arc = Relation::new(n, |from, to| match from < to {
            true => any((to..n).map(|block| &leaves_to[[from, block]] & &stands_for[[to, block]])),
            false => NO,
        });
        Collapsed { is_node, stands_for, leaves_to, arc }
    }

    /// The second node post-dominates the first.
    fn post_dominators(&self, n: usize) -> Relation {
        let mut post = Relation::new(n, |node, other| Bit::Fixed(node == other));
        for (node, join) in (0..n).rev().flat_map(|node| (node + 1..n).map(move |join| (node, join))) {
            let avoids = any((node + 1..n).map(|next| &self.arc[[node, next]] & !&post[[next, join]]));
            post[[node, join]] = any(self.arc.row(node)) & !avoids;
        }
        post
    }

    /// The first node dominates the second.
    fn dominators(&self, n: usize) -> Relation {
        let mut dominates = Relation::new(n, |node, other| Bit::Fixed(node == other));
        for (above, node) in (0..n).flat_map(|above| (above + 1..n).map(move |node| (above, node))) {
            dominates[[above, node]] = !any((0..node).map(|from| &self.arc[[from, node]] & !&dominates[[above, from]]));
        }
        dominates
    }

    /// Whether some path from the entry to an exit passes none of `avoided`.
    fn can_avoid(&self, avoided: &[Bit]) -> Bit {
        let mut reached: Vec<Bit> = Vec::new();
        for (node, is_avoided) in avoided.iter().enumerate() {
            let entered = any((0..node).map(|from| &self.arc[[from, node]] & &reached[from]));
            reached.push((entered | Bit::Fixed(node == 0)) & !is_avoided);
        }
        any(reached.into_iter().enumerate().map(|(node, reached)| reached & !any(self.arc.row(node))))
    }
}

impl Predicates {
    pub fn new(graph: &Skeleton, loops: &Loops) -> Predicates {
        let n = graph.blocks;
        let collapsed = Collapsed::new(graph, loops);
        let (post, dominates) = (collapsed.post_dominators(n), collapsed.dominators(n));
        let (mut initialized, mut shared) = (Vec::new(), Vec::new());
        for node in 1..n {
            let depends_on = |from: usize| {
                any((from + 1..=node).map(|to| &collapsed.arc[[from, to]] & &post[[to, node]])) & !&post[[from, node]]
            };
            let defines: Vec<Bit> = (0..n).map(depends_on).collect();
            // Two nodes share a predicate when one dominates the other and is post-dominated by it.
            let has_earlier_twin = any((0..node).map(|twin| &post[[twin, node]] & &dominates[[twin, node]]));
            initialized.push(&collapsed.is_node[node] & !has_earlier_twin & collapsed.can_avoid(&defines));
            shared.push(at_least(2, defines));
        }
        // A branch's edge into a cycle with several entries gets a block, which records the entry.
        let has_side_entry = loops.has_side_entry(graph);
        let is_dispatched: Vec<Bit> = (0..n)
            .map(|block| any((0..=block).map(|node| &collapsed.stands_for[[node, block]] & &has_side_entry[node])))
            .collect();
        for from in 1..n {
            let may_be_skipped = &graph.is_branch[from] & !any(loops.holds.column(from)) & !&post[[0, from]];
            for side in [&graph.taken, &graph.not_taken] {
                initialized.push(any((from..n).map(|to| &side[[from, to]] & &is_dispatched[to])) & &may_be_skipped);
            }
        }
        let is_plain = |header: usize| {
            let branches =
                loops.holds.row(header).zip(&graph.is_branch).map(|(is_held, is_branch)| is_held & is_branch);
            !at_least(2, branches) & !&has_side_entry[header]
        };
        Predicates {
            initialized,
            one_is_shared: any(shared),
            are_exact: all((0..n).map(|node| !at_least(3, collapsed.leaves_to.row(node)))),
            loops_are_plain: all((0..n).map(is_plain)),
        }
    }
}
