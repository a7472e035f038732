//! Takes any number of subjects through the inputs of one source.
//!
//! The source runs once on each input, and every subject is judged against that run before the next is made. So
//! memory does not grow with the inputs.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::evidence::{Launched, Reached};
use super::inputs::{Input, Inputs, PLAIN, Plan, fingerprint};
use super::judge::Baseline;
use super::own_failures::OwnFailures;
use super::places::Places;
use super::settings::Settings;
use super::trial::{Bench, OUT_OF_TIME, Trial};
use crate::kernel::{Interface, Op};
use crate::run::Subject;

/// The inputs that are kept for the solver and for a look at lockstep take at most this many bytes.
const KEPT_BYTES: u64 = 32 << 20;
/// A guessed input gets at least this much work, however little the others took.
const LEAST_WORK: u64 = 1 << 18;
/// All subjects together may take this many times the work that the source may.
const SUBJECTS_SHARE: u64 = 8;
/// Each further round of inputs gets half the work of the first.
const MOST_ROUNDS: usize = 6;

pub struct Examination<'a> {
    pub bench: &'a Bench<'a>,
    /// The source's interface, as it is launched.
    start: &'a Interface,
    pub plan: Plan,
    pub trials: Vec<Trial<'a>>,
    pub own_failures: OwnFailures,
    /// The first input as it was run, usable or not.
    pub first: Option<Input>,
    /// Usable inputs: of guessed ones, those that reached something new.
    pub kept: Vec<Input>,
    /// Usable inputs on which lanes may wait for each other.
    pub waiting: Vec<Input>,
    /// Whether they may on any input, usable or not.
    pub may_wait: bool,
    places: Places,
    kept_bytes: u64,
    /// The most work of a run that finished.
    longest: Option<u64>,
    /// How many inputs have been run.
    tried: u32,
    source_work: u64,
    all_work: u64,
    fingerprint: u64,
    diverged: bool,
    has_syncs: bool,
}

impl<'a> Examination<'a> {
    /// A subject that is `None` is the code by itself.
    pub fn new(
        bench: &'a Bench<'a>,
        subjects: &[Option<&'a Subject>],
        start: &'a Interface,
        plan: Plan,
    ) -> Examination<'a> {
        let trials: Vec<Trial> = subjects.iter().map(|&subject| Trial::new(bench, subject, true)).collect();
        let is_viewed =
            |is_lockstep| bench.own.looks_for_races && trials.iter().any(|it| it.is_lockstep() == is_lockstep);
        let own_failures = OwnFailures::new(plan, [false, true].map(is_viewed));
        let outputs = subjects.iter().flatten().filter_map(|subject| subject.source());
        Examination {
            bench,
            plan,
            has_syncs: outputs.flat_map(|output| output.kernel.ops()).any(Op::waits),
            trials,
            own_failures,
            start,
            first: None,
            kept: Vec::new(),
            waiting: Vec::new(),
            may_wait: false,
            places: Places::default(),
            kept_bytes: 0,
            longest: None,
            tried: 0,
            source_work: 0,
            all_work: 0,
            fingerprint: 0,
            diverged: false,
        }
    }

    pub fn is_open(&self) -> bool {
        self.trials.iter().any(Trial::is_open)
    }

    /// Tries the source's inputs, and then those that each output's own constants suggest.
    pub fn sample(&mut self) {
        let bench = self.bench;
        let mut inputs = Inputs::new(&bench.own, self.start, self.plan, bench.settings);
        self.try_all(&mut inputs, None);
        self.reach_further(&mut inputs);
        for position in 0..self.trials.len() {
            let trial = &self.trials[position];
            if let Some(runner) = &trial.runner
                && runner.is_output()
                && trial.is_open()
                && !bench.is_declared
            {
                let mut more = inputs.for_output(runner);
                // These get half as much work again.
                self.source_work = self.source_work.min(bench.settings.sampling_work() / 2);
                self.all_work = self.all_work.min(SUBJECTS_SHARE * bench.settings.sampling_work() / 2);
                self.try_all(&mut more, Some(position));
            }
        }
    }

    /// Where too little of a kernel has been reached for a verdict, goes on with inputs like those of real callers.
    fn reach_further(&mut self, inputs: &mut Inputs) {
        let most = self.bench.settings.sampling_work();
        for _ in 0..MOST_ROUNDS {
            let is_enough = self.reached(false).is_none_or(|blocks| blocks.is_enough());
            if is_enough || self.plan.is_solitary || self.longest.is_none() {
                return;
            }
            inputs.add_moderate_ones();
            (self.source_work, self.all_work) = (most / 2, SUBJECTS_SHARE * most / 2);
            self.try_all(inputs, None);
        }
    }

    fn try_all(&mut self, inputs: &mut Inputs, only: Option<usize>) {
        let settings = self.bench.settings;
        // A search of all schedules is asked for by name, and has bounds of its own.
        let most = if settings.searches.all_schedules { u64::MAX } else { settings.sampling_work() };
        while self.is_open() && self.source_work < most && self.all_work < most.saturating_mul(SUBJECTS_SHARE) {
            let Some(input) = inputs.next() else { return };
            if self.first.is_some() && settings.is_past_deadline() {
                return self.trials.iter_mut().for_each(|trial| trial.give_up(OUT_OF_TIME));
            }
            if only.is_none() && self.plan.has_unusual {
                self.fingerprint = FxBuildHasher.hash_one((self.fingerprint, fingerprint(&input.values)));
            }
            if let Some(new) = self.try_input(input, only) {
                inputs.learn(&new.input);
            }
        }
    }

    /// Judges every subject that is still open on `input`, or `only` one. Gives the run if it went anywhere new.
    pub fn try_input(&mut self, input: Input, only: Option<usize>) -> Option<Baseline> {
        let Bench { own, settings, is_declared, .. } = self.bench;
        let mut recording =
            self.bench.recording(input.kind, self.trials.iter().any(Trial::compares_volatiles), &input.values);
        if !is_declared {
            let warps = u64::from(input.values.running_warps());
            // A few inputs that loop for long must not use up the work of all the others.
            recording.most_work = match self.longest {
                Some(longest) => recording.most_work.min(longest.saturating_mul(8).max(LEAST_WORK) * warps),
                None if self.first.is_none() => recording.most_work,
                None => recording.most_work / 4,
            };
        }
        let baseline = Baseline::new(own, input, recording, settings);
        if self.first.is_none() || (!is_declared && baseline.flaw().is_none()) {
            self.diverged |= baseline.run.warp.log.diverged;
        }
        self.first.get_or_insert_with(|| baseline.to_input());
        if only.is_none() {
            self.own_failures.add(own, &baseline, settings);
        }
        // However large a block is, it gets the plain inputs.
        self.tried += 1;
        let share = if self.tried <= PLAIN { Settings::share_of(&baseline.input) } else { 1 };
        // The first two are all zeros, on which many a loop never ends. That must not cost the others their turn.
        let share = if self.tried <= 2 && baseline.flaw().is_some() { share * 16 } else { share };
        let source_work = baseline.work() / share;
        for (position, trial) in self.trials.iter_mut().enumerate() {
            if trial.is_open() && only.is_none_or(|only| only == position) {
                trial.judge(&baseline, only.is_none());
            }
        }
        if !baseline.is_declared() {
            self.source_work += source_work;
            self.all_work += baseline.work() / share;
        }
        self.may_wait |= self.can_wait(&baseline);
        if baseline.flaw().is_some() {
            return None;
        }
        self.longest = self.longest.max(Some(baseline.run.work() / u64::from(baseline.input.running_warps())));
        let is_new = !is_declared && self.places.add(&baseline);
        self.keep(&baseline, is_new);
        is_new.then_some(baseline)
    }

    fn can_wait(&self, baseline: &Baseline) -> bool {
        baseline.input.lanes > 1 && (self.has_syncs || baseline.shares_memory())
    }

    fn keep(&mut self, baseline: &Baseline, is_new: bool) {
        const MOST_WAITING: usize = 17;
        let Bench { settings, is_declared, .. } = self.bench;
        let is_first_of_its_width = self.kept.iter().all(|kept| kept.values.lanes != baseline.input.lanes);
        let is_wanted = *is_declared || is_new || is_first_of_its_width;
        if !is_wanted || self.kept_bytes > KEPT_BYTES {
            return;
        }
        self.kept_bytes +=
            baseline.input.buffers.iter().map(|buffer| 4 * buffer.initial.len() as u64).sum::<u64>() + 500;
        if self.plan.has_unusual && self.waiting.len() < MOST_WAITING && self.can_wait(baseline) {
            self.waiting.push(baseline.to_input());
        }
        if settings.solving.solve > 0 {
            self.kept.push(baseline.to_input());
        }
    }

    /// How much of the code the inputs reached, if they were guessed. `is_complete` says that no input reaches more.
    pub fn reached(&self, is_complete: bool) -> Option<Reached> {
        let is_pinned = self.bench.settings.pins.iter().any(|pin| pin.has_values());
        if self.bench.is_declared || is_pinned {
            return None;
        }
        let reached = self.places.reached(&self.bench.own);
        Some(if is_complete { Reached { total: reached.reached, ..reached } } else { reached })
    }

    /// Gives each trial what they all have in common.
    pub fn share_evidence(&mut self, blocks: Option<Reached>) {
        let Interface { launch, .. } = *self.start;
        let block = self.plan.guessed_block.unwrap_or(self.start.block());
        let launch = Launched {
            lanes: self.plan.lanes,
            threads: block,
            groups: launch.grid.count(),
            grid: launch.grid,
            groups_run: launch.running_groups(),
            shared_bytes: launch.shared_bytes,
            is_guessed: self.plan.varies_lanes,
        };
        for trial in &mut self.trials {
            let evidence = &mut trial.evidence;
            (evidence.launch, evidence.blocks) = (launch, blocks);
            (evidence.fingerprint, evidence.diverged) = (self.fingerprint, self.diverged);
        }
    }
}
