//! One routine's dominator tree, and the blocks at which its loops and switches end.

use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, CycleId, Cycles, Dominators};
use crate::kernel::{BlockId, Kernel};
use crate::transform::Unsupported;

/// A block, with all that it dominates.
#[derive(Clone, Default)]
pub struct Subtree {
    /// In reverse post-order.
    pub children: Vec<BlockId>,
    pub has_meetings: bool,
    size: usize,
    depth: usize,
    /// An edge from within leaves each subtree around it whose depth is at least this.
    leaves_from_depth: usize,
}

pub struct Graph<'a> {
    pub kernel: &'a Kernel,
    pub first: BlockId,
    pub cfg: Cfg,
    pub cycles: Cycles,
    pub subtrees: IndexVec<BlockId, Subtree>,
    /// The subroutines in which lanes meet.
    meeting_routines: &'a [BlockId],
}

impl<'a> Graph<'a> {
    pub fn of(kernel: &'a Kernel, first: BlockId, meeting_routines: &'a [BlockId]) -> Result<Graph<'a>, Unsupported> {
        let cfg = Cfg::new(kernel.blocks.len(), [first].into_iter(), |id| kernel.blocks[id].terminator.successors());
        let cycles = Cycles::of(&cfg);
        if let Some(cycle) = cycles.all.iter().find(|cycle| cycle.entries.len() > 1) {
            let [one, other] = [0, 1].map(|entry| &kernel.blocks[cycle.entries[entry]].name);
            return Err(Unsupported(format!(
                "it has no structured form: one cycle is entered at `{one}` and at `{other}`"
            )));
        }
        let subtrees = index_vec![Subtree::default(); kernel.blocks.len()];
        let mut graph = Graph { kernel, first, cfg, cycles, subtrees, meeting_routines };
        graph.sum_up_subtrees();
        Ok(graph)
    }

    fn sum_up_subtrees(&mut self) {
        let dominators = Dominators::of(&self.cfg);
        for &block in self.cfg.order() {
            if let Some(parent) = dominators.immediate(block) {
                self.subtrees[block].depth = self.subtrees[parent].depth + 1;
                self.subtrees[parent].children.push(block);
            }
        }
        for &block in self.cfg.order().iter().rev() {
            // An edge back to a header stays within that header's subtree.
            let depth_of = |next: BlockId| self.subtrees[next].depth + usize::from(!self.is_forward(block, next));
            let mut leaves_from_depth = self.cfg.successors(block).map(depth_of).min().unwrap_or(usize::MAX);
            let (mut size, mut has_meetings) = (1, self.meets_in_warp(block) || self.has_barrier(block));
            for child in self.subtrees[block].children.iter().map(|&child| &self.subtrees[child]) {
                size += child.size;
                has_meetings |= child.has_meetings;
                leaves_from_depth = leaves_from_depth.min(child.leaves_from_depth);
            }
            let own = &mut self.subtrees[block];
            (own.size, own.has_meetings, own.leaves_from_depth) = (size, has_meetings, leaves_from_depth);
        }
    }

    pub fn meets_in_warp(&self, block: BlockId) -> bool {
        let block = &self.kernel.blocks[block];
        block.ops.iter().any(|op| op.reads_mask())
            || block.terminator.callee().is_some_and(|callee| self.meeting_routines.contains(&callee))
    }

    pub fn has_barrier(&self, block: BlockId) -> bool {
        self.kernel.blocks[block].ops.iter().any(|op| op.waits())
    }

    fn is_forward(&self, from: BlockId, to: BlockId) -> bool {
        self.cfg.rank(from) < self.cfg.rank(to)
    }

    /// The blocks that lead to `block`, but not round a loop.
    fn ways_in(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.cfg.predecessors(block).filter(move |&from| self.is_forward(from, block))
    }

    /// Whether several blocks lead to it.
    pub fn is_join(&self, block: BlockId) -> bool {
        let mut ways_in = self.ways_in(block);
        ways_in.next().is_some_and(|first| ways_in.any(|other| other != first))
    }

    /// `root`, and all that it dominates.
    pub fn dominated(&self, root: BlockId) -> Vec<BlockId> {
        let (mut all, mut done) = (vec![root], 0);
        while let Some(&block) = all.get(done) {
            all.extend(&self.subtrees[block].children);
            done += 1;
        }
        all
    }

    /// Whether an edge leads to `target` from `root`, or from a block that it dominates.
    pub fn subtree_leads_to(&self, root: BlockId, target: BlockId) -> bool {
        self.dominated(root).into_iter().any(|block| self.cfg.successors(block).any(|next| next == target))
    }

    /// The block that `break` leads to, if lanes leave the loop at all.
    ///
    /// A loop has only one such block. So the code behind its other exits moves into the loop, and ends there in a
    /// `break` or a `return`.
    pub fn end_of_loop(&self, cycle: CycleId) -> Result<Option<BlockId>, Unsupported> {
        let header = self.cycles.all[cycle].header();
        let (mut inside, mut exits) = (FxHashSet::default(), BTreeSet::new());
        let mut taken_in = self.cycles.blocks(cycle).to_vec();
        loop {
            inside.extend(taken_in.iter().copied());
            exits.extend(taken_in.iter().flat_map(|&block| self.cfg.successors(block)));
            exits.retain(|exit| !inside.contains(exit));
            if exits.len() <= 1 {
                return Ok(exits.pop_first());
            }
            let can_move = |&&exit: &&BlockId| {
                self.is_forward(header, exit) && self.ways_in(exit).all(|from| inside.contains(&from))
            };
            // First what only returns, since the rest may have to be the end. What has meetings stays out if it can.
            let reluctance = |&&exit: &&BlockId| {
                let Subtree { has_meetings, size, depth, leaves_from_depth, .. } = self.subtrees[exit];
                (leaves_from_depth <= depth, has_meetings, size)
            };
            let Some(&exit) = exits.iter().filter(can_move).min_by_key(reluctance) else {
                let names: Vec<&str> = exits.iter().map(|&exit| &*self.kernel.blocks[exit].name).collect();
                return Err(Unsupported(format!(
                    "it has no structured form: the loop at `{}` is left for `{}` and for `{}`",
                    self.kernel.blocks[header].name, names[0], names[1]
                )));
            };
            taken_in = self.dominated(exit);
        }
    }

    /// The one target of the switch in `head` whose code has all the other edges to the target `case`.
    pub fn case_falling_into(&self, head: BlockId, case: BlockId) -> Option<BlockId> {
        let is_target = |block: BlockId| self.cfg.successors(head).any(|target| target == block);
        let others: Vec<BlockId> = self.ways_in(case).filter(|&from| from != head).collect();
        let has_them_all = |&child: &BlockId| {
            let blocks = self.dominated(child);
            others.iter().all(|from| blocks.contains(from))
        };
        if !is_target(case) {
            return None;
        }
        self.subtrees[head].children.iter().copied().filter(|&child| is_target(child)).find(has_them_all)
    }
}
