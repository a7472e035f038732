//! The data races of the code by itself, over all of its inputs.
//!
//! A race is a finding if no input that gets to both of its lines is free of conflicts there, and else a warning. Between
//! two volatile accesses, and in a listing, whose compiler may add loads, a conflict is a race only once another
//! order has been seen to give other memory.

use fixedbitset::FixedBitSet;

use super::explain::explain_race;
use super::inputs::InputKind;
use super::judge::{Baseline, own_steps, own_warp};
use super::outcome::Outcome;
use super::places::{have_line, visited};
use super::settings::Settings;
use crate::kernel::Verdict;
use crate::run::{Run, Runner};
use crate::warp::{Conflict, Ending, MOST_CONFLICTS, WarpOrder};

/// More pairs of lines than this are not reported.
const MOST_SITES: usize = 8;
/// The inputs on which other orders are run.
const MOST_TRIES: usize = 12;

struct Site {
    lines: [Option<usize>; 2],
    outcome: Outcome,
    is_on_own_input: bool,
}

/// One input that was run to its end, or to a bound.
struct Seen {
    places: FixedBitSet,
    /// Of its conflicts, races or not.
    lines: Vec<Option<usize>>,
}

pub struct RaceSites {
    /// Whether the instructions of a warp are ordered.
    is_lockstep: bool,
    sites: Vec<Site>,
    seen: Vec<Seen>,
    tries: usize,
}

impl RaceSites {
    pub fn new(is_lockstep: bool) -> RaceSites {
        RaceSites { is_lockstep, sites: Vec::new(), seen: Vec::new(), tries: 0 }
    }

    /// Runs the code again in `order`. With `fills`, shared memory starts defined.
    fn rerun(&self, own: &Runner, baseline: &Baseline, order: WarpOrder, fills: bool, settings: &Settings) -> Run {
        let start = || {
            let mut warp = own_warp(own, &baseline.input, settings, baseline.recording.most_work.saturating_mul(4));
            own.look_for_races(&mut warp, self.is_lockstep);
            (warp.schedule.warps, warp.log.misses) = (order, Some(Vec::new()));
            if fills {
                warp.data.memory.define_shared();
            }
            warp
        };
        let run = own.run_screened(start, own_steps(own, settings, baseline.is_declared()), &mut []);
        baseline.spend(run.work());
        run
    }

    pub fn add(&mut self, own: &Runner, baseline: &Baseline, settings: &Settings) {
        let first = &baseline.run;
        if first.warp.log.misses.as_ref().is_some_and(|misses| !misses.is_empty()) {
            return;
        }
        // A read that comes too early finds nothing written, and may end the run before the write is seen.
        let reads_too_early = matches!(&first.ending, Ending::Trapped(trap) if trap.verdict == Verdict::Uninitialized);
        let hides_values = first.warp.races.as_ref().is_some_and(|races| races.has_undefined_writes)
            && first.conflicts().iter().any(|conflict| conflict.is_harmless);
        let fills = reads_too_early || hides_values;
        let is_other_view = self.is_lockstep && own.kernel().is_some() && !first.conflicts().is_empty();
        let again =
            (fills || is_other_view).then(|| self.rerun(own, baseline, first.warp.schedule.warps, fills, settings));
        let run = again.as_ref().unwrap_or(first);
        // A run that failed, or had more conflicts than are kept, cannot show that a line is free of them.
        let has_failed = matches!(&run.ending, Ending::Trapped(trap) if trap.verdict != Verdict::Unknown);
        if !has_failed && run.conflicts().len() < MOST_CONFLICTS {
            let lines = run.conflicts().iter().flat_map(Conflict::lines).collect();
            self.seen.push(Seen { places: visited(baseline), lines });
        }

        let mut order_matters = None;
        for conflict in run.conflicts().iter().filter(|conflict| !conflict.is_harmless) {
            if self.sites.len() == MOST_SITES || self.sites.iter().any(|site| site.lines == conflict.lines()) {
                continue;
            }
            let needs_proof = conflict.is_volatile || own.program().is_some();
            if needs_proof
                && !*order_matters.get_or_insert_with(|| self.order_matters(own, baseline, run, fills, settings))
            {
                continue;
            }
            let outcome = explain_race(own, baseline, run, conflict, needs_proof);
            let is_on_own_input = baseline.kind == InputKind::Declared;
            self.sites.push(Site { lines: conflict.lines(), outcome, is_on_own_input });
        }
    }

    /// Whether another order gives other memory than `run` does, and atomics cannot be why.
    fn order_matters(
        &mut self,
        own: &Runner,
        baseline: &Baseline,
        run: &Run,
        fills: bool,
        settings: &Settings,
    ) -> bool {
        let atomics_are_open = run.warp.races.as_ref().is_some_and(|races| races.atomics_are_open);
        if self.tries == MOST_TRIES || run.ending != Ending::Finished || (atomics_are_open && own.kernel().is_some()) {
            return false;
        }
        self.tries += 1;
        let parts_lanes = own.kernel().is_some() && !self.is_lockstep;
        let differs = |order| {
            let other = self.rerun(own, baseline, order, fills, settings);
            other.ending == Ending::Finished && other.warp.data.memory.first_difference(&run.warp.data.memory).is_some()
        };
        let ahead = |is_reversed| WarpOrder { is_reversed, parts_lanes, alternates: false };
        // An update is lost only if another warp comes between a load and its store.
        let in_turns = WarpOrder { alternates: true, ..WarpOrder::default() };
        differs(ahead(true)) || (parts_lanes && differs(ahead(false))) || (own.kernel().is_some() && differs(in_turns))
    }

    /// The first race that no input escapes. Where the launch is a guess, that takes an input of the code's own.
    pub fn finding(&self, own: &Runner, is_launch_certain: bool) -> Option<&Outcome> {
        let is_certain = |site: &&Site| {
            let gets_there = |seen: &Seen| site.lines.iter().flatten().all(|&line| have_line(own, &seen.places, line));
            let escapes = |seen: &Seen| gets_there(seen) && !site.lines.iter().any(|line| seen.lines.contains(line));
            site.is_on_own_input || (is_launch_certain && !self.seen.iter().any(escapes))
        };
        self.sites.iter().find(is_certain).map(|site| &site.outcome)
    }

    pub fn all(&self) -> impl Iterator<Item = &Outcome> {
        self.sites.iter().map(|site| &site.outcome)
    }
}
