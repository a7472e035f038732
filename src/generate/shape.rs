//! Graphs without code.

use rand::RngExt;
use smallvec::{SmallVec, smallvec};

use super::Rng;
use crate::analysis::{Cfg, Cycles, Dominators};
use crate::kernel::{BlockId, Kernel};

/// Each block's successors, the taken side first. Block 0 is the entry. Every block can be reached,
/// and can reach a block with no successor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shape(pub Vec<SmallVec<[usize; 2]>>);

impl Shape {
    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.0.len(), [Kernel::ENTRY].into_iter(), |block| {
            self.0[block.index()].iter().map(|&next| BlockId::new(next))
        })
    }

    /// Grows from one block, by replacing a block with a sequence, a conditional or a loop.
    pub fn structured(blocks: usize, rng: &mut Rng) -> Shape {
        let mut graph: Vec<SmallVec<[usize; 2]>> = vec![smallvec![]];
        let mut newest_body = 0;
        while graph.len() < blocks {
            // Going on inside the last construct gives the deep nests that spill Bx.
            let head = if rng.random_ratio(1, 3) { newest_body } else { rng.random_range(0..graph.len()) };
            let (tail, body, room) = (graph.len(), graph.len() + 1, blocks - graph.len());
            let rest = std::mem::take(&mut graph[head]);
            graph.push(rest);
            graph[head] = match rng.random_range(0..8) {
                0..3 if room >= 2 => {
                    graph.push(smallvec![tail]);
                    smallvec![body, tail]
                }
                3..5 if room >= 3 => {
                    graph.extend([smallvec![tail], smallvec![tail]]);
                    smallvec![body, body + 1]
                }
                5 if room >= 3 => {
                    graph.extend([smallvec![body + 1], smallvec![body, tail]]);
                    smallvec![body + 1]
                }
                6 if room >= 2 => {
                    graph.push(smallvec![body, tail]);
                    smallvec![body]
                }
                _ => smallvec![tail],
            };
            newest_body = if body < graph.len() { body } else { tail };
        }
        Shape(graph).with_sides_shuffled(rng)
    }

    /// A random acyclic graph, numbered in topological order. Some blocks are left a free edge.
    fn acyclic(blocks: usize, rng: &mut Rng) -> Shape {
        let mut graph: Vec<SmallVec<[usize; 2]>> = vec![smallvec![]; blocks];
        let reach = rng.random_range(2..=8);
        for block in 1..blocks {
            let wish = block - rng.random_range(1..=block.min(3));
            let parent = if graph[wish].len() < 2 && rng.random_ratio(1, 2) { wish } else { block - 1 };
            graph[parent].push(block);
        }
        let early_exits = rng.random_ratio(1, 3);
        for (block, successors) in graph.iter_mut().enumerate().take(blocks - 1) {
            let wanted = if successors.is_empty() && early_exits && rng.random_ratio(1, 3) {
                0
            } else {
                rng.random_range(1..=2)
            };
            for _ in successors.len()..wanted {
                let target = rng.random_range(block + 1..=(block + reach).min(blocks - 1));
                // Both edges to one block is legal, and kept rare.
                if !successors.contains(&target) || rng.random_ratio(1, 16) {
                    successors.push(target);
                }
            }
        }
        Shape(graph)
    }

    /// Gives some of the blocks that only jump a second edge, to what `target` picks.
    fn add_edges(&mut self, rng: &mut Rng, mut target: impl FnMut(usize, &mut Rng) -> usize) {
        let share = rng.random_range(1..=6);
        for (block, successors) in self.0.iter_mut().enumerate() {
            if successors.len() == 1 && rng.random_ratio(share, 8) {
                successors.push(target(block, rng));
            }
        }
    }

    pub fn reducible(blocks: usize, rng: &mut Rng) -> Shape {
        let mut shape = Shape::acyclic(blocks, rng);
        let dominators = Dominators::of(&shape.cfg());
        shape.add_edges(rng, |block, rng| {
            let above = std::iter::successors(Some(BlockId::new(block)), |&block| dominators.immediate(block));
            above.take(rng.random_range(1..=5)).last().map_or(block, BlockId::index)
        });
        shape.with_sides_shuffled(rng)
    }

    /// `blocks` is at least 4, the size of the smallest irreducible graph.
    pub fn irreducible(blocks: usize, rng: &mut Rng) -> Shape {
        loop {
            let mut shape = Shape::acyclic(blocks, rng);
            shape.add_edges(rng, |block, rng| block - rng.random_range(0..=block.min(6)));
            if Cycles::of(&shape.cfg()).is_irreducible() {
                return shape.with_sides_shuffled(rng);
            }
        }
    }

    /// Turns some branches into switches with a third target.
    pub(super) fn widen_branches(&mut self, rng: &mut Rng) {
        let blocks = self.0.len();
        for successors in &mut self.0 {
            if successors.len() == 2 && rng.random_ratio(1, 3) {
                successors.push(rng.random_range(0..blocks));
            }
        }
    }

    fn with_sides_shuffled(mut self, rng: &mut Rng) -> Shape {
        for successors in &mut self.0 {
            if rng.random() {
                successors.reverse();
            }
        }
        self
    }

    /// For each block, the fewest edges that lead from it to an exit.
    pub(super) fn distances_to_exit(&self, cfg: &Cfg) -> Vec<usize> {
        let mut distances: Vec<usize> =
            self.0.iter().map(|next| if next.is_empty() { 0 } else { usize::MAX }).collect();
        let mut work: std::collections::VecDeque<usize> =
            (0..self.0.len()).filter(|&block| distances[block] == 0).collect();
        while let Some(block) = work.pop_front() {
            for from in cfg.predecessors(BlockId::new(block)).map(BlockId::index) {
                if distances[from] == usize::MAX {
                    distances[from] = distances[block] + 1;
                    work.push_back(from);
                }
            }
        }
        distances
    }
}
