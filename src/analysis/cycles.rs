//! Nested cycles, irreducible ones included, after Havlak, "Nesting of Reducible and Irreducible Loops".
//!
//! The outermost cycles are the strongly connected components that have an edge. A cycle's header
//! is its first block in the search, and its children are the cycles that remain without the header.

use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;
use smallvec::{SmallVec, smallvec};

use super::Cfg;
use crate::kernel::BlockId;

index_vec::define_index_type! {
    /// A cycle. An inner cycle has a lower id than those around it.
    pub struct CycleId = u32;
}

pub struct Cycle {
    pub parent: Option<CycleId>,
    /// The header, then every other block with an edge from outside.
    pub entries: SmallVec<[BlockId; 2]>,
    /// 1 for an outermost cycle.
    pub depth: usize,
    /// Its blocks, as a stretch of [`Cycles::order`].
    span: std::ops::Range<usize>,
}

impl Cycle {
    pub fn header(&self) -> BlockId {
        self.entries[0]
    }
}

pub struct Cycles {
    pub all: IndexVec<CycleId, Cycle>,
    innermost: IndexVec<BlockId, Option<CycleId>>,
    order: Vec<BlockId>,
    positions: IndexVec<BlockId, usize>,
}

impl Cycles {
    pub fn of(cfg: &Cfg) -> Cycles {
        let mut all: IndexVec<CycleId, Cycle> = IndexVec::new();
        let mut innermost: IndexVec<BlockId, Option<CycleId>> = index_vec![None; cfg.len()];
        let mut nests = UnionFind::<u32>::new(cfg.len());
        let mut outermost: Vec<Option<CycleId>> = vec![None; cfg.len()];
        let mut work = Vec::new();
        for &header in cfg.order().iter().rev() {
            work.extend(cfg.predecessors(header).filter(|&from| cfg.descends_from(from, header)));
            if work.is_empty() {
                continue;
            }
            let id = all.next_idx();
            let mut entries: SmallVec<[BlockId; 2]> = smallvec![header];
            let mut size = 1;
            innermost[header] = Some(id);
            while let Some(block) = work.pop() {
                let nest = nests.find_mut(block.raw());
                if !nests.union(header.raw(), nest) {
                    continue;
                }
                let ways_in = if let Some(child) = outermost[nest as usize].take() {
                    all[child].parent = Some(id);
                    size += all[child].span.len();
                    all[child].entries.clone()
                } else {
                    innermost[block] = Some(id);
                    size += 1;
                    smallvec![block]
                };
                for way_in in ways_in {
                    work.extend(cfg.predecessors(way_in).filter(|&from| cfg.descends_from(from, header)));
                    if cfg.predecessors(way_in).any(|from| !cfg.descends_from(from, header)) {
                        entries.push(way_in);
                    }
                }
            }
            outermost[nests.find_mut(header.raw()) as usize] = Some(id);
            all.push(Cycle { parent: None, entries, depth: 0, span: 0..size });
        }
        let mut cycles =
            Cycles { all, innermost, order: cfg.order().to_vec(), positions: index_vec![usize::MAX; cfg.len()] };
        cycles.lay_out(cfg);
        cycles
    }

    /// Gives each cycle a stretch of its own, where its header stands in reverse post-order.
    fn lay_out(&mut self, cfg: &Cfg) {
        let mut next_outside = 0;
        let mut next_inside: IndexVec<CycleId, usize> = index_vec![0; self.all.len()];
        for &block in cfg.order() {
            let headed = self.headed_by(block);
            let (around, size) =
                headed.map_or((self.innermost[block], 1), |id| (self.all[id].parent, self.all[id].span.len()));
            let next = around.map_or(&mut next_outside, |id| &mut next_inside[id]);
            let position = std::mem::replace(next, *next + size);
            if let Some(id) = headed {
                self.all[id].span = position..position + size;
                self.all[id].depth = 1 + around.map_or(0, |parent| self.all[parent].depth);
                next_inside[id] = position + 1;
            }
            self.positions[block] = position;
            self.order[position] = block;
        }
    }

    pub fn innermost(&self, block: BlockId) -> Option<CycleId> {
        self.innermost[block]
    }

    pub fn headed_by(&self, block: BlockId) -> Option<CycleId> {
        self.innermost[block].filter(|&id| self.all[id].header() == block)
    }

    /// The cycles around `block`, innermost first.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = CycleId> {
        std::iter::successors(self.innermost[block], |&id| self.all[id].parent)
    }

    pub fn contains(&self, cycle: CycleId, block: BlockId) -> bool {
        self.all[cycle].span.contains(&self.positions[block])
    }

    /// The cycle's blocks, its header first, those of inner cycles included.
    pub fn blocks(&self, cycle: CycleId) -> &[BlockId] {
        &self.order[self.all[cycle].span.clone()]
    }

    /// The reachable blocks, each cycle's together. Only edges to a header from inside its cycle go backwards.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// A reachable block's place in [`Cycles::order`].
    pub fn position(&self, block: BlockId) -> usize {
        self.positions[block]
    }

    pub fn is_irreducible(&self) -> bool {
        self.all.iter().any(|cycle| cycle.entries.len() > 1)
    }

    /// How deep cycles nest.
    pub fn depth(&self) -> usize {
        self.all.iter().map(|cycle| cycle.depth).max().unwrap_or(0)
    }
}
