//! One fair schedule of the reference.

use super::{Reference, Threads};
use crate::warp::{Data, Domain, Ending, Mask, Repeats, Trapped, Warp};

/// Between two rounds, the earliest block runs this often. That keeps lanes together, and so keeps SIMD busy.
const STEPS_BETWEEN_ROUNDS: u64 = 48;

impl Reference<'_> {
    /// The enabled lanes at the earliest place.
    pub fn earliest(&self, threads: &Threads) -> Option<Mask> {
        let enabled = self.enabled(threads);
        threads.groups().iter().map(|&(_, lanes)| lanes).find(|&lanes| enabled.covers(lanes))
    }

    /// Moves the earliest lanes for a while, then every enabled lane once. Gives the steps taken: none
    /// if no lane can move.
    pub fn round(&self, threads: &mut Threads, domain: &mut dyn Domain) -> Trapped<u64> {
        let mut steps = 0;
        while steps < STEPS_BETWEEN_ROUNDS
            && let Some(lanes) = self.earliest(threads)
        {
            self.step_until(threads, lanes, |_| false, domain)?;
            steps += 1;
        }
        let mut owed = self.enabled(threads);
        while let Some(lane) = (owed & self.enabled(threads)).lowest() {
            let lanes = threads.group_of(lane).map_or(Mask::lane(lane), |&(_, lanes)| lanes);
            self.step_until(threads, lanes, |_| false, domain)?;
            owed -= lanes;
            steps += 1;
        }
        Ok(steps)
    }

    /// Runs from `threads` for about `max_steps` blocks. A cycle that it finds is a fair one.
    pub fn run_from(&self, threads: &mut Threads, warp: &mut Warp, max_steps: u64) -> Ending {
        let mut repeats = Repeats::<(Threads, Data)>::new();
        let mut steps = 0;
        loop {
            match self.round(threads, warp) {
                Ok(_) if threads.groups().is_empty() => return Ending::Finished,
                Ok(0) => return Ending::Stuck,
                Ok(taken) => steps += taken,
                Err(trap) => return Ending::Trapped(trap),
            }
            let is_same = |(then, data): &(Threads, Data)| then == threads && *data == warp.data;
            if let Some(period) = repeats.look(steps, is_same, || (threads.clone(), warp.data.clone())) {
                return Ending::Repeats { period };
            }
            if steps >= max_steps {
                return Ending::OutOfSteps;
            }
        }
    }

    /// Runs from `threads` in any domain. States are not compared, so an endless loop runs out of steps.
    pub fn finish(&self, mut threads: Threads, domain: &mut dyn Domain, max_steps: u64) -> Trapped<Ending> {
        let mut steps = 0;
        while steps < max_steps {
            match self.round(&mut threads, domain)? {
                _ if threads.groups().is_empty() => return Ok(Ending::Finished),
                0 => return Ok(Ending::Stuck),
                taken => steps += taken,
            }
        }
        Ok(Ending::OutOfSteps)
    }

    /// Runs from the start, and gives where the lanes were at the end.
    pub fn run(&self, warp: &mut Warp, max_steps: u64) -> (Ending, Threads) {
        match self.start(warp) {
            Ok(mut threads) => (self.run_from(&mut threads, warp, max_steps), threads),
            Err(trap) => (Ending::Trapped(trap), Threads(Default::default())),
        }
    }
}
