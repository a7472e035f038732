//! The branches that make a graph end.
//!
//! A guard counts its visits, and after a few takes only its way out. If every branch in a cycle is one, and leaves
//! towards the nearest exit, the graph ends. From there, guards are dropped and counters are started again on the way
//! into their loops, for as long as [`Guards::ends`] still proves it.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::analysis::{Cfg, CycleId, Cycles};
use crate::generate::{Rng, Shape};
use crate::kernel::{BlockId, Op, Opcode, Operand, Reg};

/// A larger graph keeps all its guards, since each change takes a proof over the whole.
const MOST_BLOCKS_RELAXED: usize = 200;

#[derive(Clone)]
pub struct Guard {
    /// Which of its successors.
    pub way_out: usize,
    /// The blocks that set its counter to 0.
    pub restarts_in: Vec<usize>,
}

pub struct Guards {
    /// By block.
    pub at: Vec<Option<Guard>>,
    cycles: Cycles,
}

impl Guards {
    /// `restarts` of 8 counters start again, where that is safe.
    pub fn of(shape: &Shape, restarts: u32, rng: &mut Rng) -> Guards {
        let cfg = shape.cfg();
        let (cycles, distances) = (Cycles::of(&cfg), shape.distances_to_exit(&cfg));
        let guard = |(block, successors): (usize, &smallvec::SmallVec<[usize; 2]>)| {
            let way_out = (0..successors.len()).min_by_key(|&side| distances[successors[side]])?;
            let is_needed = successors.len() > 1 && cycles.innermost(BlockId::new(block)).is_some();
            is_needed.then_some(Guard { way_out, restarts_in: Vec::new() })
        };
        let at = shape.0.iter().enumerate().map(guard).collect();
        let mut guards = Guards { at, cycles };
        if shape.0.len() > MOST_BLOCKS_RELAXED {
            return guards;
        }

        let mut blocks: Vec<usize> = (0..shape.0.len()).filter(|&block| guards.at[block].is_some()).collect();
        blocks.shuffle(rng);
        for &block in &blocks {
            if rng.random_ratio(restarts, 8) {
                let restarts_in = guards.ways_into_loop(&cfg, block);
                guards.try_change(shape, block, guards.at[block].clone().map(|guard| Guard { restarts_in, ..guard }));
            }
        }
        for &block in &blocks {
            guards.try_change(shape, block, None);
        }
        guards
    }

    /// Sets `dest` so that it leads to side `way_out` once `counter` has passed `most`, and until then as `wish` does.
    pub fn test(way_out: usize, dest: Reg, counter: Reg, most: Operand, wish: Option<Operand>) -> Vec<Op> {
        let (compare, combine) = match way_out {
            0 => (Op::binary(dest, Opcode::Ltu, most, counter), Opcode::Or),
            _ => (Op::binary(dest, Opcode::Leu, counter, most), Opcode::And),
        };
        [compare].into_iter().chain(wish.map(|wish| Op::binary(dest, combine, dest, wish))).collect()
    }

    /// The operations with which `block` starts `counters` again. Those are by block too.
    pub fn restarts(&self, block: usize, counters: &[Option<Reg>]) -> Vec<Op> {
        let guarded = self.at.iter().zip(counters).filter_map(|(guard, &counter)| guard.as_ref().zip(counter));
        guarded
            .filter(|(guard, _)| guard.restarts_in.contains(&block))
            .map(|(_, counter)| Op::mov(counter, 0))
            .collect()
    }

    /// A guard of the innermost cycle around `block` that has one.
    pub fn nearby(&self, block: usize) -> Option<usize> {
        self.cycles.around(BlockId::new(block)).find_map(|cycle| {
            let own = self.cycles.blocks(cycle).iter().filter(|&&id| self.cycles.innermost(id) == Some(cycle));
            own.map(|id| id.index()).find(|&block| self.at[block].is_some())
        })
    }

    /// The blocks outside the innermost cycle around `block` that have an edge into it.
    fn ways_into_loop(&self, cfg: &Cfg, block: usize) -> Vec<usize> {
        let Some(cycle) = self.cycles.innermost(BlockId::new(block)) else { return Vec::new() };
        let before = self.cycles.all[cycle].entries.iter().flat_map(|&entry| cfg.predecessors(entry));
        before.filter(|&from| !self.cycles.contains(cycle, from)).map(BlockId::index).collect()
    }

    fn try_change(&mut self, shape: &Shape, block: usize, new: Option<Guard>) {
        let old = std::mem::replace(&mut self.at[block], new);
        if !self.ends(shape) {
            self.at[block] = old;
        }
    }

    /// A lane that never ends stays in some cycle, and passes its header for ever. By then every guard whose counter
    /// does not start again within that cycle takes only its way out. So there has to be no such way round.
    fn ends(&self, shape: &Shape) -> bool {
        !self.cycles.all.indices().any(|cycle| self.can_go_round(shape, cycle))
    }

    fn can_go_round(&self, shape: &Shape, cycle: CycleId) -> bool {
        let is_inside = |block: &usize| self.cycles.contains(cycle, BlockId::new(*block));
        let header = self.cycles.all[cycle].header().index();
        let (mut is_seen, mut work) = (vec![false; shape.0.len()], vec![header]);
        while let Some(block) = work.pop() {
            let successors = match &self.at[block] {
                Some(guard) if !guard.restarts_in.iter().any(is_inside) => &shape.0[block][guard.way_out..][..1],
                _ => &shape.0[block][..],
            };
            for next in successors.iter().copied().filter(is_inside) {
                if next == header {
                    return true;
                }
                if !std::mem::replace(&mut is_seen[next], true) {
                    work.push(next);
                }
            }
        }
        false
    }
}
