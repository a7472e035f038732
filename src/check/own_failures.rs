//! What the source does wrong by itself on inputs that were guessed for it.
//!
//! A guess never makes a finding. So a failure is one only if it shows on every input that gets to its line.
//! Otherwise the caller may rule the input out, and it is a warning.

use fixedbitset::FixedBitSet;

use super::explain::{describe_input, replay_alone};
use super::inputs::InputKind;
use super::judge::{Baseline, own_failure};
use super::outcome::{Outcome, Warning};
use super::places::{have_line, visited};
use super::settings::Settings;
use crate::kernel::Verdict;
use crate::run::Runner;
use crate::warp::Ending;

/// More places than this are not told apart.
const MOST_SITES: usize = 8;

/// One place where the source fails.
struct Site {
    /// The line of a trap. All hangs are one site.
    trap_line: Option<Option<usize>>,
    outcome: Outcome,
    /// Whether it may be no more than a precondition, or an effect of the launch that we guessed.
    is_excusable: bool,
    /// Where its runs were before they failed.
    passed: FixedBitSet,
}

#[derive(Default)]
pub struct OwnFailures {
    sites: Vec<Site>,
    /// Where the runs were that did not fail.
    passed: FixedBitSet,
}

impl OwnFailures {
    /// With `heeds_promises`, an input that breaks one of the code's own assumptions is worth a warning.
    pub fn add(&mut self, own: &Runner, baseline: &Baseline, heeds_promises: bool, settings: &Settings) {
        // An unusual input is our own doing, and says nothing about the code.
        if baseline.kind != InputKind::Ordinary {
            return;
        }
        let run = &baseline.run;
        let trap = match &run.ending {
            _ if run.warp.log.misses.as_ref().is_some_and(|misses| !misses.is_empty()) => return,
            Ending::Finished => return self.passed.union_with(&visited(baseline)),
            Ending::OutOfSteps => return,
            Ending::Trapped(trap) if trap.verdict == Verdict::Unknown => return,
            Ending::Trapped(trap) if trap.assumed.is_some() && !heeds_promises => return,
            Ending::Trapped(trap) => Some(trap),
            Ending::Stuck | Ending::Repeats { .. } => None,
        };
        let trap_line = trap.map(|trap| trap.line.number());
        if let Some(site) = self.sites.iter_mut().find(|site| site.trap_line == trap_line) {
            return site.passed.union_with(&visited(baseline));
        }
        let (Some(failure), ..MOST_SITES) = (own_failure(run, &baseline.input, false), self.sites.len()) else {
            return;
        };
        // The rest of a block may be what sets shared memory, or what a size was meant for.
        let is_excusable = trap.is_some_and(|trap| {
            let is_in_memory = trap.is_overrun || trap.verdict == Verdict::Uninitialized;
            trap.assumed.is_some() || (is_in_memory && settings.lanes.is_none())
        });
        let outcome = replay_alone(own, baseline, failure, &settings.schedule, settings);
        if outcome.is_failure() {
            self.sites.push(Site { trap_line, outcome, is_excusable, passed: visited(baseline) });
        }
    }

    /// The first failure that no input escapes.
    pub fn finding(&self, own: &Runner) -> Option<&Outcome> {
        let is_certain = |site: &&Site| {
            let mut passed = self.passed.clone();
            for other in
                self.sites.iter().filter(|other| other.trap_line != site.trap_line && other.trap_line.is_some())
            {
                passed.union_with(&other.passed);
            }
            let is_escaped = match site.outcome.spots.first() {
                Some(spot) => have_line(own, &passed, spot.line),
                None => !passed.is_clear(),
            };
            !site.is_excusable && !is_escaped
        };
        self.sites.iter().find(is_certain).map(|site| &site.outcome)
    }

    pub fn first(&self) -> Option<&Outcome> {
        self.sites.first().map(|site| &site.outcome)
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let warning = |Site { outcome, .. }: &Site| Warning {
            verdict: outcome.verdict,
            message: outcome.message.clone(),
            line: outcome.spots.first().map(|spot| spot.line),
            input: outcome.input().map(describe_input).filter(|words| !words.is_empty()).unwrap_or("all zeros".into()),
        };
        self.sites.iter().map(warning).collect()
    }
}
