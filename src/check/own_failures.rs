//! What the source does wrong by itself on inputs that were guessed for it.
//!
//! A guess never makes a finding. So a failure is one only if it shows on every input that gets to its line.
//! Otherwise the caller may rule the input out, and it is a warning.

use fixedbitset::FixedBitSet;

use super::explain::{describe_input, describe_launch, replay_alone};
use super::inputs::{InputKind, Plan};
use super::judge::{Baseline, own_failure};
use super::outcome::{Outcome, Warning};
use super::places::{have_line, visited};
use super::races::RaceSites;
use super::settings::Settings;
use crate::kernel::{ArgKind, Interface, LaunchValue, Verdict};
use crate::run::{Run, Runner};
use crate::warp::Ending;

/// More places than this are not told apart.
const MOST_SITES: usize = 8;

/// One place where the source fails.
struct Site {
    /// The line of a trap. All hangs are one site.
    trap_line: Option<Option<usize>>,
    /// The promise that is broken there, if that is the failure.
    promise: Option<String>,
    outcome: Outcome,
    /// Whether it is a loop that never ends.
    is_loop: bool,
    /// Whether it may be no more than a precondition, or an effect of the launch that we guessed.
    is_excusable: bool,
    /// Whether it has shown only in a block that we guessed.
    needs_guessed_block: bool,
    /// Where its runs were before they failed.
    passed: FixedBitSet,
}

pub struct OwnFailures {
    plan: Plan,
    sites: Vec<Site>,
    /// Where the runs were that did not fail.
    passed: FixedBitSet,
    /// Whether one of those had a single warp.
    one_warp_passed: bool,
    /// Whether a run was stopped before it could show where it would get to.
    was_cut_short: bool,
    /// Among independent threads, and in lockstep. Each is there if some result needs it.
    races: [Option<RaceSites>; 2],
}

/// Whether a run that hangs may only be waiting for a block of the grid that was left out.
fn may_wait_for_other_groups(own: &Runner, run: &Run, input: &Interface) -> bool {
    if run.ending == Ending::Stuck || !run.warp.seating.is_part_of_grid() {
        return false;
    }
    let asks = |is_it: fn(ArgKind) -> bool| input.arguments.iter().any(|argument| is_it(argument.kind));
    let asks_size = asks(|kind| matches!(kind, ArgKind::Launch(LaunchValue::GridSize(_))));
    let asks_number = asks(|kind| matches!(kind, ArgKind::Group(_)));
    // Threads that contend for a lock are enough to explain a hang. A listing is given sizes whether it asks or not.
    input.launch.runs_grid
        || (asks_size && own.kernel().is_some())
        || ((asks_size || asks_number) && !run.is_contended())
}

impl OwnFailures {
    /// `views` says whether to look for races among independent threads, and in lockstep.
    pub fn new(plan: Plan, views: [bool; 2]) -> OwnFailures {
        let races =
            [false, true].map(|is_lockstep| views[usize::from(is_lockstep)].then(|| RaceSites::new(is_lockstep)));
        OwnFailures {
            plan,
            sites: Vec::new(),
            passed: FixedBitSet::new(),
            one_warp_passed: false,
            was_cut_short: false,
            races,
        }
    }

    pub fn add(&mut self, own: &Runner, baseline: &Baseline, settings: &Settings) {
        let run = &baseline.run;
        if matches!(baseline.kind, InputKind::Ordinary | InputKind::Declared) {
            self.races.iter_mut().flatten().for_each(|races| races.add(own, baseline, settings));
        }
        // An unusual input is our own doing, and says nothing about the code.
        if !matches!(baseline.kind, InputKind::Ordinary | InputKind::OtherLaunch) {
            return;
        }
        let is_guessed_block = self.plan.varies_lanes && baseline.input.launch.block.is_some();
        // Under `validate` the question is the output, and an input that breaks a promise is only one to skip.
        let heeds_promises = !self.plan.has_unusual;
        let trap = match &run.ending {
            _ if run.warp.log.misses.as_ref().is_some_and(|misses| !misses.is_empty()) => {
                return self.cut_short(baseline);
            }
            Ending::Finished => {
                self.one_warp_passed |= !is_guessed_block;
                return self.passed.union_with(&visited(baseline));
            }
            // Threads that contend may be waiting for each other, and more steps would show only that.
            _ if run.is_contended() && (run.ending == Ending::OutOfSteps || run.warp.budget.is_spent()) => return,
            Ending::OutOfSteps => return self.cut_short(baseline),
            Ending::Trapped(trap) if trap.verdict == Verdict::Unknown => return self.cut_short(baseline),
            Ending::Trapped(trap) if trap.assumed.is_some() && !heeds_promises => return,
            Ending::Trapped(trap) => Some(trap),
            Ending::Stuck | Ending::Repeats { .. } => None,
        };
        let trap_line = trap.map(|trap| trap.line.number());
        // One sum that overflows breaks a promise wherever it goes next, and one warning is enough.
        let promise = trap.filter(|trap| trap.assumed.is_some()).map(|trap| trap.message.clone());
        let is_same = |site: &&mut Site| site.trap_line == trap_line || (promise.is_some() && site.promise == promise);
        if let Some(site) = self.sites.iter_mut().find(is_same) {
            site.needs_guessed_block &= is_guessed_block;
            return site.passed.union_with(&visited(baseline));
        }
        // The code may not be meant for this launch.
        if baseline.kind == InputKind::OtherLaunch {
            return;
        }
        let (Some(failure), ..MOST_SITES) = (own_failure(run, &baseline.input, false), self.sites.len()) else {
            return;
        };
        // Another block may be what sets all of shared memory, or what a size was meant for.
        let is_excusable = match trap {
            Some(trap) if trap.is_overrun || trap.verdict == Verdict::Uninitialized => self.plan.varies_lanes,
            Some(trap) => trap.assumed.is_some(),
            None => may_wait_for_other_groups(own, run, &baseline.input),
        };
        let outcome = replay_alone(own, baseline, failure, &run.warp.schedule, settings);
        if outcome.is_failure() {
            let (needs_guessed_block, passed) = (is_guessed_block, visited(baseline));
            let is_loop = matches!(run.ending, Ending::Repeats { .. });
            self.sites.push(Site { trap_line, promise, outcome, is_loop, is_excusable, needs_guessed_block, passed });
        }
    }

    /// Such a run has not shown any failure, as far as it got.
    fn cut_short(&mut self, baseline: &Baseline) {
        self.was_cut_short = true;
        self.passed.union_with(&visited(baseline));
    }

    /// The first failure that no input escapes.
    fn finding(&self, own: &Runner) -> Option<&Outcome> {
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
            // Whether a loop ends is up to its data, and the runs that were too long may have had better.
            let is_escaped = is_escaped || (site.is_loop && self.was_cut_short);
            !(site.is_excusable || is_escaped || (site.needs_guessed_block && self.one_warp_passed))
        };
        self.sites.iter().find(is_certain).map(|site| &site.outcome)
    }

    /// The finding of a result whose machine `is_lockstep` or is not, or else its warnings.
    pub fn sum_up(&self, own: &Runner, is_lockstep: bool, is_strict: bool) -> (Option<&Outcome>, Vec<Warning>) {
        let races = self.races[usize::from(is_lockstep)].as_ref();
        let Plan { is_declared, has_unusual, varies_lanes, .. } = self.plan;
        // A race comes first, since it may be why a value is undefined.
        let mut all = races.into_iter().flat_map(RaceSites::all).chain(self.sites.iter().map(|site| &site.outcome));
        let certain = match races {
            _ if has_unusual => None,
            Some(races) if is_declared => races.finding(own, false),
            _ if is_declared => None,
            _ if self.plan.has_unseen_calls => self.finding(own),
            _ => races.and_then(|races| races.finding(own, !varies_lanes)).or_else(|| self.finding(own)),
        };
        match certain.or_else(|| if is_strict { all.next() } else { None }) {
            Some(finding) => (Some(finding), Vec::new()),
            None => (None, all.map(|outcome| self.warning(outcome)).collect()),
        }
    }

    fn warning(&self, outcome: &Outcome) -> Warning {
        let values =
            outcome.input().map(describe_input).filter(|words| !words.is_empty()).unwrap_or("all zeros".into());
        let input = match outcome.input() {
            Some(input) if self.plan.varies_lanes => format!("{}, {values}", describe_launch(input)),
            _ => values,
        };
        let mut lines = outcome.spots.iter().map(|spot| spot.line);
        let (line, other_line) = (lines.next(), lines.next());
        Warning {
            verdict: outcome.verdict,
            message: outcome.message.clone(),
            line,
            other_line,
            sources: Vec::new(),
            input,
        }
    }
}
