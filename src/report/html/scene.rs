//! Sets up one run for the page as the checker had it, and works out what its failure is about.

use serde_json::{Value, json};

use super::focus::Clue;
use super::values::{place, word};
use crate::check::{Outcome, Side, last_write};
use crate::kernel::{Interface, Verdict};
use crate::run::{Run, Runner};
use crate::warp::{Budget, Conflict, Ending, Schedule, Warp};

/// The steps of one warp, and the operations of a whole run: of one that has to do with a failure, and of any other.
pub const MAX_STEPS: u64 = 200_000;
const WORK: u64 = 8_000_000;
const IDLE_WORK: u64 = 200_000;
const LISTED_WORDS: usize = 64;

pub struct Scene<'a> {
    pub runner: Runner<'a>,
    pub input: &'a Interface,
    pub schedule: &'a Schedule,
    /// The file that its lines are in.
    pub side: Side,
    /// The failure that this run is to show, or to be held against.
    pub failure: Option<&'a Outcome>,
    /// Whether it is an `uninitialized` that only `check` of guessed inputs has.
    pub refuses_unwritten: bool,
    /// Whether shared memory starts defined, as it did when a race was found behind a read that came too early.
    pub fills_shared: bool,
}

impl Scene<'_> {
    pub fn warp(&self) -> Warp {
        let mut warp = self.runner.warp(self.input);
        (warp.schedule, warp.log.accesses) = (self.schedule.clone(), Some(Vec::new()));
        warp.budget = Budget::new(if self.failure.is_some() { WORK } else { IDLE_WORK }, None);
        // A guessed buffer that has not been grown reads as zeros.
        warp.log.misses = Some(Vec::new());
        match self.failure {
            Some(Outcome { verdict: Verdict::Uninitialized, .. }) => warp.refuses_unwritten = self.refuses_unwritten,
            _ => warp.may_store_undefined = true,
        }
        if self.fills_shared {
            warp.data.memory.define_shared();
        }
        warp
    }

    pub fn run(&self) -> Run {
        self.runner.run(self.warp(), MAX_STEPS, &mut [])
    }

    /// The lines of its file that the failure points at.
    pub fn lines_at_fault(&self) -> Vec<usize> {
        let spots = self.failure.iter().flat_map(|outcome| &outcome.spots);
        spots.filter(|spot| spot.side == self.side).map(|spot| spot.line).collect()
    }

    /// Finds the failure's race again, in the code whose input this is.
    pub fn find_race(&mut self, is_lockstep: bool) -> Option<Conflict> {
        let lines = self.lines_at_fault();
        let is_it = |conflict: &&Conflict| {
            let own = conflict.lines().map(Option::unwrap_or_default);
            !conflict.is_harmless && own.iter().all(|it| lines.contains(it)) && lines.iter().all(|it| own.contains(it))
        };
        for fills_shared in [false, true] {
            self.fills_shared = fills_shared;
            let mut warp = self.warp();
            self.runner.look_for_races(&mut warp, is_lockstep);
            if let Some(conflict) = self.runner.run(warp, MAX_STEPS, &mut []).conflicts().iter().find(is_it) {
                return Some(*conflict);
            }
        }
        None
    }
}

/// The words that differ at the end of two runs.
pub struct Difference {
    pub table: Value,
    /// The store to look at, in the source's run and in the other.
    pub clues: [Clue; 2],
}

pub fn difference([source, own]: [(&Scene, &Run); 2]) -> Option<Difference> {
    let (right, wrong) = (&source.1.warp.data.memory, &own.1.warp.data.memory);
    if source.1.ending != Ending::Finished || own.1.ending != Ending::Finished {
        return None;
    }
    let mut words = Vec::new();
    for (theirs, extent) in right.extents.iter_enumerated().filter(|(_, extent)| extent.space.is_observed()) {
        let Some(ours) = wrong.namesake(right, theirs) else { continue };
        let count = extent.bytes.min(wrong.extents[ours].bytes).div_ceil(4);
        let differs = |&index: &usize| !wrong.word(ours, index).refines(right.word(theirs, index));
        words.extend((0..count).filter(differs).map(|index| (theirs, ours, index)));
    }
    let listed = &words[..words.len().min(LISTED_WORDS)];
    // Some words may differ lawfully. The one at fault is stored on a line at fault.
    let is_at_fault = |&&(buffer, _, index): &&(_, _, usize)| {
        [source, own].iter().all(|(scene, run)| {
            let line = last_write(run, right, buffer, index).and_then(|write| write.line.number());
            line.is_none_or(|line| scene.lines_at_fault().contains(&line))
        })
    };
    let &(theirs, ours, index) = listed.iter().find(is_at_fault).or(listed.first())?;
    let row = |&(theirs, ours, index)| {
        let at = place(right.address_of_word(theirs, index), right);
        json!([at, word(right.word(theirs, index), right), word(wrong.word(ours, index), wrong)])
    };
    let pointers = [right.address_of_word(theirs, index), wrong.address_of_word(ours, index)];
    Some(Difference {
        table: json!({ "count": words.len(), "words": listed.iter().map(row).collect::<Vec<_>>() }),
        clues: pointers.map(|pointer| Clue::Store { pointer, is_exact: true }),
    })
}
