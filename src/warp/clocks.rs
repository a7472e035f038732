//! Happens-before between threads, as vector clocks. Threads that have just met share one clock.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Mask;
use crate::kernel::Orders;

/// For each thread, the time up to which its accesses are known to have happened. Where a barrier may order only one
/// kind of memory, a second half has the times for shared memory.
pub type Clock = Arc<Vec<u32>>;

#[derive(Clone, Debug)]
pub struct Clocks {
    /// For each warp, what its lanes know of all threads. A lane that is not listed knows nothing.
    known: Vec<SmallVec<[(Mask, Clock); 1]>>,
    /// How many threads a warp has.
    stride: usize,
    blank: Clock,
    /// Where the times for shared memory start in a clock: at 0, or half way.
    shared_from: usize,
}

fn absorb(into: &mut [u32], other: &[u32]) {
    for (own, &other) in into.iter_mut().zip(other) {
        *own = other.max(*own);
    }
}

/// It never stops early, so that it compiles to vector code.
fn is_part_of(part: &[u32], whole: &[u32]) -> bool {
    part.iter().zip(whole).fold(true, |so_far, (part, whole)| so_far & (part <= whole))
}

impl Clocks {
    pub fn new(warps: usize, stride: usize, tells_memories_apart: bool) -> Clocks {
        let shared_from = if tells_memories_apart { warps * stride } else { 0 };
        let blank = Arc::new(vec![0; shared_from + warps * stride]);
        Clocks { known: vec![smallvec![]; warps], stride, blank, shared_from }
    }

    pub fn blank(&self) -> Clock {
        self.blank.clone()
    }

    /// The lowest of `lanes` of `warp` whose deeds at `time` need not happen before what `observer` does from now on.
    /// That is a warp and a lane.
    #[inline]
    pub fn unknown(&self, observer: (u32, u32), (warp, lanes): (u32, Mask), time: u32, is_shared: bool) -> Option<u32> {
        let others = if observer.0 == warp { lanes - Mask::lane(observer.1) } else { lanes };
        let Some((_, clock)) = self.known[observer.0 as usize].iter().find(|(lanes, _)| lanes.has(observer.1)) else {
            return others.lowest();
        };
        let times = &clock[warp as usize * self.stride + if is_shared { self.shared_from } else { 0 }..];
        others.iter().find(|&lane| times[lane as usize] < time)
    }

    /// Adds to `clock` all that `lanes` of `warp` have done and learnt by `now`, in the memory that `orders` names.
    pub fn release(&self, (warp, lanes): (u32, Mask), now: u32, orders: Orders, clock: &mut Clock) {
        let into = Arc::make_mut(clock);
        let start = if orders.global { 0 } else { self.shared_from };
        let entries = start..if orders.shared { into.len() } else { self.shared_from };
        for (_, known) in self.known[warp as usize].iter().filter(|&&(knowers, _)| (knowers & lanes).any()) {
            absorb(&mut into[entries.clone()], &known[entries.clone()]);
        }
        for thread in lanes.iter().map(|lane| warp as usize * self.stride + lane as usize) {
            for entry in [thread, self.shared_from + thread].into_iter().filter(|entry| entries.contains(entry)) {
                into[entry] = now;
            }
        }
    }

    /// Lets `lanes` of `warp` learn all that is in `clock`.
    pub fn acquire(&mut self, (warp, lanes): (u32, Mask), clock: &Clock) {
        let groups = &mut self.known[warp as usize];
        // These know no more than `clock`, and so can share it.
        let mut sharing = lanes;
        for position in 0..groups.len() {
            let (knowers, known) = &mut groups[position];
            let learners = *knowers & lanes;
            *knowers -= lanes;
            if learners.any() && !is_part_of(known, clock) {
                let mut both = clock.to_vec();
                absorb(&mut both, known);
                groups.push((learners, Arc::new(both)));
                sharing -= learners;
            }
        }
        groups.push((sharing, clock.clone()));
        groups.retain(|(knowers, _)| knowers.any());
    }
}
