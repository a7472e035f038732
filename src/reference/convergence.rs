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

/// When lanes are at a place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    numbers: SmallVec<[u32; 8]>,
    /// Where among those each trip count stands.
    trips_at: SmallVec<[u32; 4]>,
}

impl Time {
    /// What the lanes in one run of the cycle at `level` have in common.
    fn run(&self, level: usize) -> Option<&[u32]> {
        Some(&self.numbers[..*self.trips_at.get(level)? as usize])
    }
}

pub struct Convergence {
    cfg: Cfg,
    cycles: Cycles,
    /// The cycles that hold a mask-reading operation or a call. Counting others would only keep states apart.
    counted: IndexVec<CycleId, bool>,
    /// For each block, the positions of the headers of the counted cycles around it, outermost first.
    headers: IndexVec<BlockId, SmallVec<[u32; 4]>>,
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
        let mut headers = index_vec![SmallVec::new(); kernel.blocks.len()];
        for (block, headers) in headers.iter_mut_enumerated() {
            let around = cycles.around(block).filter(|&cycle| counted[cycle]);
            headers.extend(around.map(|cycle| cycles.position(cycles.all[cycle].header()) as u32));
            headers.reverse();
        }
        Convergence { cfg, cycles, counted, headers, reaching: Default::default() }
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
        let groups = &mut threads.0;
        let mut times: SmallVec<[Time; 4]> = groups.iter().map(|(place, _)| self.time(place)).collect();
        let mut has_changed = false;
        for member in 0..groups.len() {
            for level in 0..groups[member].0.trips.len() {
                let is_inside = |other: usize| times[other].run(level) == times[member].run(level);
                let trip = |other: usize| groups[other].0.trips.get(level).copied();
                let may_enter = |other: usize| {
                    !is_inside(other)
                        && self.leads_to((&groups[other].0, &times[other]), (&groups[member].0, &times[member]))
                };
                if (0..groups.len()).any(|other| trip(other) == Some(0) && is_inside(other))
                    || (0..groups.len()).any(may_enter)
                {
                    continue;
                }
                let inside: SmallVec<[usize; 8]> = (0..groups.len()).filter(|&other| is_inside(other)).collect();
                let lowest = inside.iter().filter_map(|&other| trip(other)).min().unwrap_or(0);
                for other in inside {
                    groups[other].0.trips[level] -= lowest;
                    times[other] = self.time(&groups[other].0);
                }
                has_changed = true;
            }
        }
        if has_changed && groups.len() > 1 {
            for (place, lanes) in std::mem::take(groups) {
                threads.put(place, lanes);
            }
        }
    }

    pub fn time(&self, place: &Place) -> Time {
        let (mut numbers, mut trips_at) = (SmallVec::new(), SmallVec::new());
        let mut trips = place.trips.iter();
        // A call comes after its block's operations.
        let frames = place.calls.iter().map(|&call| (call, u32::MAX)).chain([(place.block, place.index)]);
        for (block, index) in frames {
            for (&header, &trip) in self.headers[block].iter().zip(&mut trips) {
                numbers.push(header);
                trips_at.push(numbers.len() as u32);
                numbers.push(trip);
            }
            numbers.push(self.cycles.position(block) as u32);
            numbers.push(index);
        }
        Time { numbers, trips_at }
    }

    /// Whether some of `threads` may still come to `place` on the same trips.
    pub fn awaits(&self, threads: &Threads, place: &Place) -> bool {
        if threads.0.len() == 1 {
            return false;
        }
        let time = self.time(place);
        threads.0.iter().any(|(other, _)| self.leads_to((other, &self.time(other)), (place, &time)))
    }

    /// Whether lanes at `other` may still come to `place` on the same trips.
    fn leads_to(&self, (other, their_time): (&Place, &Time), (place, time): (&Place, &Time)) -> bool {
        if their_time.numbers >= time.numbers {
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
