//! The rules of a source language on who has to reach a barrier together. Hardware does not check them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::{Cfg, PostDominators};
use crate::kernel::{BlockId, Company, Kernel};
use crate::reference::Threads;
use crate::warp::{Arrival, Mask, Trap, Trapped};

/// One barrier instruction, under the calls that lead to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site(BlockId, u32, SmallVec<[BlockId; 2]>);

/// What one warp has done since its last barrier.
#[derive(Default)]
pub struct Stretch {
    /// The lanes that have written memory in each block.
    writers: FxHashMap<BlockId, Mask>,
}

impl Stretch {
    pub fn note_writes(&mut self, block: BlockId, lanes: Mask) {
        if lanes.any() {
            *self.writers.entry(block).or_default() |= lanes;
        }
    }

    /// Ends it at a barrier that the live lanes of `threads` have just passed, and gives the place if the barrier is
    /// aligned. `launched` are all lanes of the warp. With `minds_bypass`, lanes that ran on past it are a fault.
    pub fn end(
        &mut self,
        kernel: &Kernel,
        (threads, launched): (&Threads, Mask),
        arrivals: &[Arrival],
        minds_bypass: bool,
    ) -> Trapped<Option<Site>> {
        let writers = std::mem::take(&mut self.writers);
        let Some(aligned) = arrivals.iter().find(|arrival| arrival.barrier.company != Company::Any) else {
            return Ok(None);
        };
        let site_of = |lane| threads.group_of(lane).map(|(at, _)| Site(at.block, at.index, at.calls.clone()));
        let Some(site) = aligned.lanes.lowest().and_then(site_of) else { return Ok(None) };
        let groups =
            threads.groups().iter().filter(|(at, _)| (at.block, at.index, &at.calls) == (site.0, site.1, &site.2));
        let here = groups.fold(Mask::NONE, |all, &(_, lanes)| all | lanes);
        let fault = |why: String| {
            Err(Trap::fault(here, format!("an aligned barrier is reached without {why}")).at(aligned.line))
        };
        if let Some(other) = arrivals.iter().find(|arrival| !here.covers(arrival.lanes)) {
            let place = other.line.number().map_or(String::new(), |line| format!(" (line {line})"));
            return fault(format!("{}, which {} at another{place}", other.lanes, other.lanes.verb("is", "are")));
        }
        let gone = launched - threads.live();
        if gone.any() && aligned.barrier.company == Company::Block {
            return fault(format!("{gone}, which {} exited", gone.verb("has", "have")));
        }
        // Lanes that only exit hold nobody up. Those that go on to the code after the barrier are due at it.
        if minds_bypass && writers.values().any(|&lanes| (lanes & gone).any()) {
            let after = PostDominators::of(&Cfg::of(kernel));
            let writers_after = after.chain(site.0).skip(1).filter_map(|block| writers.get(&block));
            let past = writers_after.fold(Mask::NONE, |all, &lanes| all | lanes) & gone;
            if past.any() {
                return fault(format!("{past}, which {} on to the code after it", past.verb("goes", "go")));
            }
        }
        Ok(Some(site))
    }
}
