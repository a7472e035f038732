//! The nest of cycles, as formulas over a [`Skeleton`].
//!
//! A block is in the cycle of header h when it lies below h and its subtree has an edge out to h or to
//! another member. Such an edge leads to a block that the search entered earlier, so in each model the
//! definition is an induction, and has one solution.

use super::circuit::{Bit, Facts, NO, Relation, any, at_least};
use super::skeleton::Skeleton;

pub struct Loops {
    /// The first block heads a cycle that holds the second.
    pub holds: Relation,
}

impl Loops {
    pub fn new(facts: &Facts, graph: &Skeleton) -> Loops {
        let (n, below, edge) = (graph.blocks, &graph.below, &graph.edge);
        let leaves = Relation::new(n, |root, to| {
            any((root..n).map(|from| &edge[[from, to]] & &below[[root, from]])) & !&below[[root, to]]
        });
        let mut holds = Relation::empty(n);
        for header in 0..n {
            let is_header = any((header..n).map(|from| edge[[from, header]].clone()));
            if is_header.is_no() {
                continue;
            }
            holds[[header, header]] = is_header;
            (header + 1..n).for_each(|block| holds[[header, block]] = Bit::fresh("in_cycle"));
            for block in header + 1..n {
                let returns = any((header..n).map(|to| &leaves[[block, to]] & &holds[[header, to]]));
                facts.equate(&holds[[header, block]], &(returns & &below[[header, block]]));
                facts.imply(&[&holds[[header, block]]], &holds[[header, header]]);
            }
        }
        Loops { holds }
    }

    /// For each block, whether it heads a cycle with several entries.
    pub fn has_side_entry(&self, graph: &Skeleton) -> Vec<Bit> {
        let n = graph.blocks;
        let mut entered_from_before = vec![NO; n];
        let mut has_side_entry = Vec::new();
        for header in 0..n {
            let others = header + 1..n;
            has_side_entry.push(any(others.clone().map(|to| &self.holds[[header, to]] & &entered_from_before[to])));
            others.for_each(|to| entered_from_before[to] = &entered_from_before[to] | &graph.edge[[header, to]]);
        }
        has_side_entry
    }

    pub fn depth_at_least(&self, graph: &Skeleton, depth: usize) -> Bit {
        any((0..graph.blocks).map(|block| at_least(depth, self.holds.column(block))))
    }

    /// A member has an edge that stays inside, so at most one that leaves.
    pub fn exits_at_least(&self, graph: &Skeleton, exits: usize) -> Bit {
        let n = graph.blocks;
        let leaves = |header, from| {
            any((0..n).map(|to| &graph.edge[[from, to]] & !&self.holds[[header, to]])) & &self.holds[[header, from]]
        };
        any((0..n).map(|header| at_least(exits, (header..n).map(|from| leaves(header, from)))))
    }
}
