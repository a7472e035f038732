//! LLVM's maximal convergence: two lanes meet at an operation when they are on the same trip of every
//! cycle around it.
//!
//! Each place has a time: its trips and its block's position, outermost cycle first. A lane's time
//! only grows. So a lane may still come to a place if its time is earlier and the graph has a path.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Place, Threads};
use crate::analysis::{Cfg, CycleId, Cycles};
use crate::kernel::{BlockId, Kernel, Op};

type Time = SmallVec<[usize; 8]>;

pub struct Convergence {
    cfg: Cfg,
    cycles: Cycles,
    /// The cycles that hold a mask-reading operation or a call. Counting others would only keep states apart.
    counted: IndexVec<CycleId, bool>,
    /// For a block, which blocks reach it. Filled on demand.
    reaching: std::sync::Mutex<FxHashMap<BlockId, IndexVec<BlockId, bool>>>,
}

impl Convergence {
    pub fn of(kernel: &Kernel) -> Convergence {
        let cfg = Cfg::of(kernel);
        let cycles = Cycles::of(&cfg);
        let mut counted = index_vec![false; cycles.all.len()];
        for (id, block) in kernel.blocks.iter_enumerated() {
            if block.terminator.callee().is_some() || block.ops.iter().any(Op::reads_mask) {
                cycles.around(id).for_each(|cycle| counted[cycle] = true);
            }
        }
        Convergence { cfg, cycles, counted, reaching: Default::default() }
    }

    /// Innermost first.
    fn counted_around(&self, block: BlockId) -> impl Iterator<Item = CycleId> {
        self.cycles.around(block).filter(|&cycle| self.counted[cycle])
    }

    /// Updates a lane's trips for the edge that it takes.
    pub fn cross(&self, trips: &mut SmallVec<[u32; 2]>, from: Option<BlockId>, to: BlockId) {
        let holds_from = |cycle| from.is_some_and(|from| self.cycles.contains(cycle, from));
        let left =
            from.map_or(0, |from| self.counted_around(from).filter(|&cycle| !self.cycles.contains(cycle, to)).count());
        trips.truncate(trips.len() - left);
        if self.cycles.headed_by(to).is_some_and(|cycle| self.counted[cycle] && holds_from(cycle))
            && let Some(trip) = trips.last_mut()
        {
            *trip = trip.saturating_add(1);
        }
        trips.extend(self.counted_around(to).filter(|&cycle| !holds_from(cycle)).map(|_| 0));
    }

    /// Lowers the trip counts where no lane could tell, so that a loop that spins repeats its state.
    ///
    /// Take the lanes in one run of a cycle. Their counts can all drop by the same amount, unless
    /// some other lane may still enter that run on trip 0.
    pub fn normalize(&self, threads: &mut Threads) {
        if threads.0.iter().all(|(place, _)| place.trips.iter().all(|&trip| trip == 0)) {
            return;
        }
        let mut groups = std::mem::take(&mut threads.0);
        for member in 0..groups.len() {
            for level in 0..groups[member].0.trips.len() {
                let (time, marks) = self.time_and_trips(&groups[member].0);
                let run = &time[..marks[level]];
                let inside = |place: &Place| {
                    place.trips.len() > level && {
                        let (time, marks) = self.time_and_trips(place);
                        time[..marks[level]] == *run
                    }
                };
                let lowest =
                    groups.iter().filter(|(place, _)| inside(place)).map(|(place, _)| place.trips[level]).min();
                let is_open =
                    groups.iter().any(|(place, _)| !inside(place) && self.may_reach(place, &groups[member].0));
                if let Some(lowest @ 1..) = lowest.filter(|_| !is_open) {
                    groups
                        .iter_mut()
                        .filter(|(place, _)| inside(place))
                        .for_each(|(place, _)| place.trips[level] -= lowest);
                }
            }
        }
        groups.into_iter().for_each(|(place, lanes)| threads.put(place, lanes));
    }

    pub fn time(&self, place: &Place) -> Time {
        self.time_and_trips(place).0
    }

    /// The time, and where in it each trip count stands.
    fn time_and_trips(&self, place: &Place) -> (Time, SmallVec<[usize; 4]>) {
        let (mut time, mut marks) = (Time::new(), SmallVec::new());
        let mut trips = place.trips.iter();
        for &block in place.calls.iter().chain([&place.block]) {
            let around: SmallVec<[CycleId; 4]> = self.counted_around(block).collect();
            for (&cycle, &trip) in around.iter().rev().zip(&mut trips) {
                time.extend([self.cycles.position(self.cycles.all[cycle].header()), trip as usize]);
                marks.push(time.len() - 1);
            }
            time.push(self.cycles.position(block));
            // A call comes after its block's operations.
            time.push(usize::MAX);
        }
        time.pop();
        time.push(place.index as usize);
        (time, marks)
    }

    /// Whether lanes at `other` may still come to `place` on the same trips.
    pub fn may_reach(&self, other: &Place, place: &Place) -> bool {
        if self.time(other) >= self.time(place) {
            return false;
        }
        let frames =
            |place: &Place| place.calls.iter().copied().chain([place.block]).collect::<SmallVec<[BlockId; 4]>>();
        let Some((from, to)) = frames(other).into_iter().zip(frames(place)).find(|(from, to)| from != to) else {
            return true;
        };
        // Below a common call, an earlier trip of a cycle around that call leads here again.
        let shares_a_call = other.calls.first().is_some_and(|call| place.calls.first() == Some(call));
        let mut reaching = self.reaching.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        (shares_a_call && other.trips != place.trips)
            || reaching.entry(to).or_insert_with(|| self.cfg.reaching([to]))[from]
    }
}
