//! A graph whose edges are open, with exactly one model for each graph up to renaming.
//!
//! Blocks are numbered in the reverse post-order of [`crate::analysis::Cfg`]'s search, which is a
//! pre-order of its tree. So a subtree is a stretch of numbers, an edge to a lower number is a back edge,
//! and most facts can be defined by induction on the number. The rules:
//!
//! 1. A block has at most one taken target, and may then have a different second one.
//! 2. Each block but the entry has a parent: the block before it, or one of that block's ancestors.
//! 3. The search takes the second edge first, so that edge leads to the last child, or out of the subtree.
//! 4. A back edge leads to an ancestor.
//! 5. Every subtree has an exit or an edge that leaves it, so every block can reach an exit.

use z3::Model;

use super::circuit::{Bit, Facts, NO, Relation, all, any, at_least};
use crate::generate::Shape;

pub struct Skeleton {
    pub blocks: usize,
    /// A jump, or the taken edge of a branch.
    pub taken: Relation,
    pub not_taken: Relation,
    pub edge: Relation,
    /// The second block is the first, or in its subtree.
    pub below: Relation,
    pub is_exit: Vec<Bit>,
    pub is_branch: Vec<Bit>,
}

impl Skeleton {
    /// Only the edges that are `offered` can be there.
    pub fn new(facts: &Facts, blocks: usize, offered: impl Fn(usize, usize) -> bool) -> Skeleton {
        let open = |name| Relation::new(blocks, |from, to| if offered(from, to) { Bit::fresh(name) } else { NO });
        let (taken, not_taken) = (open("taken"), open("not_taken"));
        let skeleton = Skeleton {
            blocks,
            edge: Relation::new(blocks, |from, to| &taken[[from, to]] | &not_taken[[from, to]]),
            below: Relation::empty(blocks),
            is_exit: (0..blocks).map(|block| !any(taken.row(block))).collect(),
            is_branch: (0..blocks).map(|block| any(not_taken.row(block))).collect(),
            taken,
            not_taken,
        };
        skeleton.limit_edges(facts);
        let skeleton = Skeleton { below: skeleton.search_tree(facts), ..skeleton };
        skeleton.forbid_traps(facts);
        skeleton
    }

    /// Rule 1.
    fn limit_edges(&self, facts: &Facts) {
        for from in 0..self.blocks {
            facts.require(!at_least(2, self.taken.row(from)));
            facts.require(!at_least(2, self.not_taken.row(from)));
            facts.imply(&[&self.is_exit[from], &self.is_branch[from]], &NO);
            (0..self.blocks).for_each(|to| facts.imply(&[&self.taken[[from, to]], &self.not_taken[[from, to]]], &NO));
        }
    }

    /// Rules 2 to 4.
    fn search_tree(&self, facts: &Facts) -> Relation {
        let mut below = Relation::new(self.blocks, |above, block| Bit::Fixed(above == block || above == 0));
        for child in 1..self.blocks {
            let mut has_parent = NO;
            for parent in (0..child).rev() {
                let second = &self.not_taken[[parent, child]];
                let edge = if parent + 1 == child { &self.edge[[parent, child]] } else { second };
                let is_parent = if edge.is_no() { NO } else { Bit::fresh("parent") };
                facts.imply(&[&is_parent], edge);
                facts.imply(&[&is_parent], &below[[parent, child - 1]]);
                facts.imply(&[&is_parent, &has_parent], &NO);
                has_parent = has_parent | &is_parent;
                if parent > 0 {
                    below[[parent, child]] = &below[[parent, child - 1]] & &has_parent;
                }
                facts.imply(&[second, &below[[parent, child]]], &is_parent);
                facts.imply(&[&self.edge[[child, parent]]], &below[[parent, child]]);
            }
            facts.require(has_parent);
        }
        below
    }

    /// Rule 5.
    fn forbid_traps(&self, facts: &Facts) {
        let n = self.blocks;
        // For each block, whether it has an edge to before `root`.
        let mut goes_before = vec![NO; n];
        // For each `last`, whether a block from `root` to `last` has an edge to after `last`.
        let mut goes_after = Relation::empty(n);
        for root in (0..n).rev() {
            let mut from_root = NO;
            for last in (root..n - 1).rev() {
                from_root = from_root | &self.edge[[root, last + 1]];
                goes_after[[root, last]] = &from_root | &goes_after[[root + 1, last]];
            }
        }
        for root in 0..n {
            let inside = |block| &self.below[[root, block]];
            let upwards = (root..n).map(|block| inside(block) & (&self.is_exit[block] | &goes_before[block]));
            let onwards = (root..n - 1).map(|last| inside(last) & !inside(last + 1) & &goes_after[[root, last]]);
            facts.require(any(upwards.chain(onwards)));
            (root..n).for_each(|block| goes_before[block] = &goes_before[block] | &self.edge[[block, root]]);
        }
    }

    /// The graph in `model`.
    pub fn read(&self, model: &Model) -> Shape {
        let target = |edges: &Relation, from| edges.row(from).position(|edge| edge.holds_in(model));
        let successors =
            |from| [&self.taken, &self.not_taken].into_iter().map_while(|edges| target(edges, from)).collect();
        Shape((0..self.blocks).map(successors).collect())
    }

    /// Holds in the one model of this graph.
    pub fn is(&self, shape: &Shape) -> Bit {
        all(shape.0.iter().enumerate().map(|(from, targets)| match targets[..] {
            [] => self.is_exit[from].clone(),
            [next] => &self.taken[[from, next]] & !&self.is_branch[from],
            [taken, other, ..] => &self.taken[[from, taken]] & &self.not_taken[[from, other]],
        }))
    }

    pub fn is_acyclic(&self) -> Bit {
        !any((0..self.blocks).flat_map(|from| self.edge.row(from).take(from + 1)))
    }
}
