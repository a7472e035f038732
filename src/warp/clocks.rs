//! Happens-before between threads, as vector clocks. Threads that have just met share one clock.

use std::sync::Arc;

/// For each thread, the time up to which its accesses are known to have happened.
pub type Clock = Arc<Vec<u32>>;

#[derive(Clone, Debug)]
pub struct Clocks {
    /// What each thread knows of the others.
    known: Vec<Clock>,
    blank: Clock,
}

fn absorb(into: &mut [u32], other: &[u32]) {
    for (own, &other) in into.iter_mut().zip(other) {
        *own = other.max(*own);
    }
}

impl Clocks {
    pub fn new(threads: usize) -> Clocks {
        let blank = Arc::new(vec![0; threads]);
        Clocks { known: vec![blank.clone(); threads], blank }
    }

    pub fn blank(&self) -> Clock {
        self.blank.clone()
    }

    /// Whether what `other` did at `time` happens before all that `thread` does from now on.
    #[inline]
    pub fn knows(&self, thread: u32, other: u32, time: u32) -> bool {
        thread == other || self.known[thread as usize][other as usize] >= time
    }

    /// Adds to `clock` all that `threads` have done and learnt by `now`.
    pub fn release(&self, threads: impl Iterator<Item = u32>, now: u32, clock: &mut Clock) {
        let (into, mut last) = (Arc::make_mut(clock), &self.blank);
        for thread in threads {
            let known = &self.known[thread as usize];
            if !Arc::ptr_eq(known, last) {
                absorb(into, known);
                last = known;
            }
            into[thread as usize] = now;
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
