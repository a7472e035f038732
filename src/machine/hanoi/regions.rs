//! Where lanes are to meet.
//!
//! For each block j that is some branch's immediate post-dominator, region(j) is what those branches
//! reach before j. If two regions overlap, the later join's takes in the other whole, so regions nest,
//! and the only way out of one is to its join. The virtual exit gets no region.

use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;

use crate::analysis::{Cfg, Dominators, PostDominators};
use crate::kernel::{BlockId, Kernel};

/// A region goes by its join.
pub struct Regions {
    /// The innermost region that each block is in.
    pub owner: IndexVec<BlockId, Option<BlockId>>,
    /// The region around each region.
    pub parent: IndexVec<BlockId, Option<BlockId>>,
    /// Inner regions first.
    pub joins: Vec<BlockId>,
}

impl Regions {
    /// `whole` is a post-dominator of the entry whose region is to start at the entry.
    pub fn of(cfg: &Cfg, post_dominators: &PostDominators, whole: Option<BlockId>) -> Regions {
        let branches = cfg.order().iter().filter(|&&block| cfg.successors(block).nth(1).is_some());
        let mut seeds: Vec<_> =
            branches.filter_map(|&branch| Some((post_dominators.immediate(branch)?, branch))).collect();
        seeds.extend(whole.map(|join| (join, Kernel::ENTRY)));
        let depths = post_dominators.depths();
        seeds.sort_unstable_by_key(|&(join, _)| (std::cmp::Reverse(depths[join]), join));
        let mut regions =
            Regions { owner: index_vec![None; cfg.len()], parent: index_vec![None; cfg.len()], joins: Vec::new() };
        let mut nests = UnionFind::<u32>::new(cfg.len());
        let mut outermost: Vec<BlockId> = (0..cfg.len()).map(BlockId::new).collect();
        let mut work = Vec::new();
        for (join, seed) in seeds {
            if regions.joins.last() != Some(&join) {
                regions.joins.push(join);
            }
            work.push(seed);
            while let Some(block) = work.pop() {
                match regions.owner[block].map(|owner| outermost[nests.find_mut(owner.raw()) as usize]) {
                    _ if block == join => {}
                    Some(inner) if inner == join => {}
                    Some(inner) => {
                        regions.parent[inner] = Some(join);
                        nests.union(inner.raw(), join.raw());
                        outermost[nests.find_mut(join.raw()) as usize] = join;
                        work.push(inner);
                    }
                    None => {
                        regions.owner[block] = Some(join);
                        work.extend(cfg.successors(block));
                    }
                }
            }
        }
        regions
    }

    /// `innermost` and the regions around it.
    pub fn chain(&self, innermost: Option<BlockId>) -> impl Iterator<Item = BlockId> {
        std::iter::successors(innermost, |&region| self.parent[region])
    }

    /// Removes every region that holds one of `blocks`, but for `kept`.
    pub fn remove_around(&mut self, blocks: impl Iterator<Item = BlockId>, kept: Option<BlockId>) {
        let mut removed = index_vec![false; self.owner.len()];
        for block in blocks {
            self.chain(self.owner[block])
                .take_while(|&region| !std::mem::replace(&mut removed[region], true))
                .for_each(drop);
        }
        kept.into_iter().for_each(|kept| removed[kept] = false);
        // Outer regions come first, so a parent has its own final parent by the time that it is asked.
        for &join in self.joins.iter().rev() {
            self.parent[join] =
                self.parent[join].and_then(|parent| if removed[parent] { self.parent[parent] } else { Some(parent) });
        }
        for owner in &mut self.owner {
            *owner = owner.and_then(|owner| if removed[owner] { self.parent[owner] } else { Some(owner) });
        }
        self.joins.retain(|&join| !removed[join]);
    }
}

/// Joins before the post-dominator.
///
/// The stretch of such a join runs from its immediate dominator to it, and a lane that leaves the
/// stretch any other way does `BREAK`. Since only the top of REC is tested, these are required:
///
/// 1. The dominator and the join are directly in one region, and the stretch stays inside it.
/// 2. A lane that broke out cannot enter the stretch again before that region ends.
/// 3. Stretches are disjoint, and each has a Bx to itself.
pub struct EarlyJoins {
    /// The early join whose stretch each block is in.
    pub owner: IndexVec<BlockId, Option<BlockId>>,
    /// The same for each region that lies whole inside a stretch.
    pub around: IndexVec<BlockId, Option<BlockId>>,
    pub joins: Vec<BlockId>,
}

impl EarlyJoins {
    /// Each try walks the graph, so their number is bounded to keep lowering linear.
    const TRIES: usize = 256;

    pub fn of(cfg: &Cfg, regions: &Regions, most: usize) -> EarlyJoins {
        let mut early =
            EarlyJoins { owner: index_vec![None; cfg.len()], around: index_vec![None; cfg.len()], joins: Vec::new() };
        if most == 0 {
            return early;
        }
        let dominators = Dominators::of(cfg);
        let merges = cfg.order().iter().filter(|&&block| cfg.predecessors(block).nth(1).is_some());
        let candidates = merges.filter_map(|&join| Some((dominators.immediate(join)?, join)));
        for (start, join) in
            candidates.filter(|&(start, join)| regions.owner[start] == regions.owner[join]).take(EarlyJoins::TRIES)
        {
            let level = regions.owner[start];
            let Some(stretch) = EarlyJoins::stretch(cfg, start, join, level) else { continue };
            let is_free = |&block: &BlockId| {
                early.owner[block].is_none()
                    && (level.is_none() || regions.chain(regions.owner[block]).any(|region| Some(region) == level))
            };
            if early.joins.len() < most && stretch.iter().all(is_free) {
                early.joins.push(join);
                for block in stretch {
                    early.owner[block] = Some(join);
                    regions
                        .chain(regions.owner[block])
                        .take_while(|&region| Some(region) != level)
                        .for_each(|region| early.around[region] = Some(join));
                }
            }
        }
        early
    }

    /// The blocks between `start` and `join`, if some lanes bypass the join and rule 2 holds. `end` ends the region.
    fn stretch(cfg: &Cfg, start: BlockId, join: BlockId, end: Option<BlockId>) -> Option<Vec<BlockId>> {
        let mut inside = index_vec![false; cfg.len()];
        inside[start] = true;
        cfg.mark_backwards(cfg.predecessors(join), &mut inside);
        if inside[join] {
            return None;
        }
        let stretch: Vec<BlockId> = cfg.order().iter().copied().filter(|&block| inside[block]).collect();
        let mut leads_back = index_vec![false; cfg.len()];
        end.into_iter().for_each(|end| leads_back[end] = true);
        cfg.mark_backwards([start], &mut leads_back);
        let mut bypasses =
            stretch.iter().flat_map(|&block| cfg.successors(block)).filter(|&to| to != join && !inside[to]).peekable();
        let is_sound = bypasses.peek().is_some() && bypasses.all(|to| Some(to) == end || !leads_back[to]);
        drop(bypasses);
        is_sound.then_some(stretch)
    }
}
