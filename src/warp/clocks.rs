//! Happens-before between threads, as vector clocks. Threads that have just met share one clock.

use std::sync::Arc;

use crate::kernel::Orders;

/// For each thread, the time up to which its accesses are known to have happened. Where a barrier may order only one
/// kind of memory, a second half has the times for shared memory.
pub type Clock = Arc<Vec<u32>>;

#[derive(Clone, Debug)]
pub struct Clocks {
    /// What each thread knows of the others.
    known: Vec<Clock>,
    blank: Clock,
    /// Where the times for shared memory start in a clock: at 0, or half way.
    shared_from: usize,
}

fn absorb(into: &mut [u32], other: &[u32]) {
    for (own, &other) in into.iter_mut().zip(other) {
        *own = other.max(*own);
    }
}

impl Clocks {
    pub fn new(threads: usize, tells_memories_apart: bool) -> Clocks {
        let shared_from = if tells_memories_apart { threads } else { 0 };
        let blank = Arc::new(vec![0; shared_from + threads]);
        Clocks { known: vec![blank.clone(); threads], blank, shared_from }
    }

    pub fn blank(&self) -> Clock {
        self.blank.clone()
    }

    /// Whether what `other` did at `time` happens before all that `thread` does from now on.
    #[inline]
    pub fn knows(&self, thread: u32, other: u32, time: u32, is_shared: bool) -> bool {
        let entry = other as usize + if is_shared { self.shared_from } else { 0 };
        thread == other || self.known[thread as usize][entry] >= time
    }

    /// Adds to `clock` all that `threads` have done and learnt by `now`, in the memory that `orders` names.
    pub fn release(&self, threads: impl Iterator<Item = u32>, now: u32, orders: Orders, clock: &mut Clock) {
        let (into, mut last) = (Arc::make_mut(clock), &self.blank);
        let start = if orders.global { 0 } else { self.shared_from };
        let entries = start..if orders.shared { into.len() } else { self.shared_from };
        for thread in threads.map(|thread| thread as usize) {
            let known = &self.known[thread];
            if !Arc::ptr_eq(known, last) {
                absorb(&mut into[entries.clone()], &known[entries.clone()]);
                last = known;
            }
            for entry in [thread, self.shared_from + thread].into_iter().filter(|entry| entries.contains(entry)) {
                into[entry] = now;
            }
        }
    }

    /// Lets `threads` learn all that is in `clock`.
    pub fn acquire(&mut self, threads: impl Iterator<Item = u32>, clock: &Clock) {
        let (mut before, mut after) = (self.blank(), clock.clone());
        for thread in threads {
            let known = &mut self.known[thread as usize];
            if !Arc::ptr_eq(known, &before) {
                before = known.clone();
                after = clock.clone();
                if known.iter().zip(clock.iter()).any(|(own, new)| own > new) {
                    absorb(Arc::make_mut(&mut after).as_mut_slice(), known);
                }
            }
            *known = after.clone();
        }
    }
}
