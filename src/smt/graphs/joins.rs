//! Post-dominators and the places where lanes meet, as formulas over a [`Skeleton`].
//!
//! "No path avoids d" is a fixed point, which plain clauses cannot pin down on a graph with cycles. So
//! the solver also picks two trees of paths to the exits, and d counts as a post-dominator of v when it
//! is on both of v's paths. That takes in every true one. Requiring that it also post-dominates v's
//! successors leaves only true ones. Two such trees always exist: see Georgiadis and Tarjan,
//! "Dominator Tree Certification and Independent Spanning Trees".

use super::circuit::{Bit, Facts, NO, Relation, YES, all, any, at_least};
use super::skeleton::Skeleton;

pub struct Joins {
    /// The second block strictly post-dominates the first.
    after: Relation,
}

/// For a tree that the solver picks: whether the path from the first block to an exit passes the second.
fn path_tree(facts: &Facts, graph: &Skeleton) -> Relation {
    let n = graph.blocks;
    let passes = Relation::new(n, |from, other| if from == other { YES } else { Bit::fresh("passes") });
    for from in 0..n {
        let turns = Bit::fresh("turns");
        facts.imply(&[&turns], &graph.is_branch[from]);
        let others = || (0..n).filter(|&other| other != from);
        others().for_each(|other| facts.imply(&[&graph.is_exit[from], &passes[[from, other]]], &NO));
        for to in (0..n).filter(|&to| !graph.edge[[from, to]].is_no()) {
            let is_next = (&graph.taken[[from, to]] & !&turns) | (&graph.not_taken[[from, to]] & &turns);
            facts.imply(&[&is_next, &passes[[to, from]]], &NO);
            for other in others() {
                facts.imply(&[&is_next, &passes[[to, other]]], &passes[[from, other]]);
                facts.imply(&[&is_next, &passes[[from, other]]], &passes[[to, other]]);
            }
        }
    }
    passes
}

impl Joins {
    pub fn new(facts: &Facts, graph: &Skeleton) -> Joins {
        let n = graph.blocks;
        let (first, second) = (path_tree(facts, graph), path_tree(facts, graph));
        let after = Relation::new(
            n,
            |block, join| if block == join { NO } else { &first[[block, join]] & &second[[block, join]] },
        );
        for (from, to) in (0..n).flat_map(|from| (0..n).map(move |to| (from, to))) {
            for join in (0..n).filter(|&join| join != to) {
                facts.imply(&[&graph.edge[[from, to]], &after[[from, join]]], &after[[to, join]]);
            }
        }
        Joins { after }
    }

    pub fn has_early_join(&self, graph: &Skeleton) -> Bit {
        let n = graph.blocks;
        let reached_by = |side: &Relation, branch: usize| {
            let mut reached = vec![NO; n];
            for to in branch + 1..n {
                let onwards = any((branch + 1..to).map(|from| &graph.edge[[from, to]] & &reached[from]));
                reached[to] = (onwards | &side[[branch, to]]) & !&self.after[[branch, to]];
            }
            reached
        };
        let meets = |branch| {
            let sides = reached_by(&graph.taken, branch).into_iter().zip(reached_by(&graph.not_taken, branch));
            any(sides.map(|(taken, not_taken)| taken & not_taken))
        };
        any((0..n).map(meets))
    }
}

/// The regions of `hanoi`'s lowering, as far as they can be reached with at most one back edge.
pub struct Regions {
    /// The region of the first block holds the second.
    holds: Relation,
    /// Nothing was left out, and no region had to grow to take in one that it overlaps.
    pub are_exact: Bit,
}

impl Regions {
    pub fn new(graph: &Skeleton, Joins { after }: &Joins) -> Regions {
        let n = graph.blocks;
        let mut holds = Relation::empty(n);
        let mut exact = Vec::new();
        for join in 0..n {
            let is_seed = |block: usize| {
                let passes_another = any((0..n).map(|other| &after[[block, other]] & &after[[other, join]]));
                &graph.is_branch[block] & &after[[block, join]] & !passes_another
            };
            let mut inside: Vec<Bit> = (0..n).map(is_seed).collect();
            let entered = |inside: &[Bit], to| any((0..n).map(|from| &graph.edge[[from, to]] & &inside[from]));
            for to in (0..n).chain(0..n).filter(|&to| to != join) {
                inside[to] = entered(&inside, to) | &inside[to];
            }
            exact.extend((0..n).filter(|&to| to != join).map(|to| !entered(&inside, to) | &inside[to]));
            inside.into_iter().enumerate().for_each(|(block, bit)| holds[[join, block]] = bit);
        }
        for (inner, outer) in (0..n).flat_map(|inner| (0..n).map(move |outer| (inner, outer))) {
            // Regions that overlap share a predecessor of the inner join.
            let last = |block| &graph.edge[[block, inner]] & &holds[[inner, block]];
            let overlaps = &after[[inner, outer]] & any((0..n).map(|block| last(block) & &holds[[outer, block]]));
            if !overlaps.is_no() {
                exact.push(!overlaps | all((0..n).map(|block| !&holds[[inner, block]] | &holds[[outer, block]])));
            }
        }
        Regions { holds, are_exact: all(exact) }
    }

    pub fn nest_at_least(&self, graph: &Skeleton, depth: usize) -> Bit {
        any((0..graph.blocks).map(|block| at_least(depth, self.holds.column(block))))
    }
}
