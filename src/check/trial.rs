//! One subject, judged input after input.

use super::evidence::{Evidence, Schedules, Skip};
use super::explain::replay_alone;
use super::inputs::{Input, InputKind, Speculation, grow, simpler_inputs};
use super::judge::{
    Attempt, Baseline, Failure, GROWTHS, Judge, Judgement, Peers, Recording, own_failure, too_much_memory,
};
use super::outcome::Outcome;
use super::schedules::{Found, Search};
use super::settings::Settings;
use crate::kernel::{Interface, Observed, Source, Verdict};
use crate::run::{Issued, Runner, Subject};
use crate::warp::Ending;

pub const OUT_OF_TIME: &str = "the time ran out (--timeout)";
/// After this many inputs that could not be judged, a finding is too unlikely to be worth looking for.
const MOST_UNKNOWNS: usize = 64;
/// The most guessed inputs that get a search of schedules, unless all are to. With few samples, fewer do.
const SEARCHED_INPUTS: usize = 8;

/// The code whose inputs are tried, and how.
pub struct Bench<'a> {
    /// `None` for a program that is checked alone, or against another.
    pub source: Option<&'a Source>,
    pub own: Runner<'a>,
    pub settings: &'a Settings,
    /// Whether the code's interface is an input that its author chose.
    pub is_declared: bool,
}

impl Bench<'_> {
    pub fn recording(&self, kind: InputKind, volatiles: bool, input: &Interface) -> Recording {
        Recording {
            places: !self.is_declared,
            volatiles,
            most_work: self.settings.source_work(kind == InputKind::Declared).saturating_mul(Settings::share_of(input)),
        }
    }

    /// There is none where the code is a program.
    fn judge<'j>(&'j self, subject: &'j Runner, baseline: &'j Baseline) -> Option<Judge<'j>> {
        let Bench { source, own, settings, .. } = self;
        Some(Judge { source: (*source)?, own, reference: own.reference()?, baseline, subject, settings })
    }

    fn peers<'j>(&'j self, subject: &'j Runner, baseline: &'j Baseline) -> Peers<'j> {
        Peers { listings: [&self.own, subject], baseline, settings: self.settings }
    }

    /// Runs `subject` on the input of `baseline`, unless nothing can be learnt from that.
    fn attempt(&self, subject: &Runner, baseline: &Baseline, issued: &mut [Issued]) -> Result<Attempt, Skip> {
        match (self.judge(subject, baseline), baseline.flaw()) {
            (None, _) => self.peers(subject, baseline).attempt(issued),
            (Some(judge), Some(flaw)) if !judge.keeps_endless_loops() => Err(flaw),
            (Some(judge), _) => Ok(judge.attempt(issued)),
        }
    }

    /// What is wrong with `subject`, or with the code by itself, on one input.
    pub fn outcome_on(&self, subject: Option<&Subject>, input: Input) -> Outcome {
        let mut trial = Trial::new(self, subject, false);
        let recording = self.recording(input.kind, trial.compares_volatiles(), &input.values);
        trial.judge(&Baseline::new(&self.own, input, recording, self.settings), true);
        trial.conclude().0
    }
}

pub struct Trial<'a> {
    bench: &'a Bench<'a>,
    /// `None` where the code is checked by itself.
    pub subject: Option<&'a Subject>,
    pub runner: Option<Runner<'a>>,
    /// How often each instruction was issued, if that was asked for.
    issued: Vec<Issued>,
    pub evidence: Box<Evidence>,
    search: Search<'a>,
    failure: Option<Outcome>,
    unknown: Option<Outcome>,
    /// A difference that a machine is allowed.
    lawful: Option<Outcome>,
    unknowns: usize,
    searched_inputs: usize,
    shares_memory: bool,
    is_contended: bool,
    shares_registers: bool,
    is_partly_searched: bool,
    /// Whether some input had barriers or several warps, and whether its threads then shared memory in an open order.
    is_ordered: bool,
    is_unsearched: bool,
}

impl<'a> Trial<'a> {
    pub fn new(bench: &'a Bench<'a>, subject: Option<&'a Subject>, counts_instructions: bool) -> Trial<'a> {
        let counted = subject.and_then(Subject::program).map_or(0, |program| program.len());
        Trial {
            bench,
            subject,
            runner: subject.map(Subject::runner),
            issued: vec![Issued::default(); if counts_instructions { counted } else { 0 }],
            evidence: Box::new(Evidence {
                is_alone: bench.source.is_none() && subject.is_none(),
                ..Evidence::default()
            }),
            search: Search { settings: bench.settings, searched: None },
            failure: None,
            unknown: None,
            lawful: None,
            unknowns: 0,
            searched_inputs: 0,
            shares_memory: false,
            is_contended: false,
            shares_registers: false,
            is_partly_searched: false,
            is_ordered: false,
            is_unsearched: false,
        }
    }

    pub fn is_open(&self) -> bool {
        self.failure.is_none() && self.unknowns < MOST_UNKNOWNS
    }

    pub fn is_output(&self) -> bool {
        self.runner.as_ref().is_some_and(Runner::is_output)
    }

    /// Whether it runs where the instructions of a warp are ordered, or is taken to.
    pub fn is_lockstep(&self) -> bool {
        self.bench.own.program().is_some() || self.subject.and_then(Subject::program).is_some_and(|it| it.is_lockstep())
    }

    pub fn compares_volatiles(&self) -> bool {
        self.runner.as_ref().is_some_and(Runner::keeps_volatiles)
    }

    fn outcome(&self, verdict: Verdict, message: impl Into<String>) -> Outcome {
        let machine = self.runner.as_ref().unwrap_or(&self.bench.own).machine();
        Outcome::new(&self.bench.own.interface().name, machine, verdict, message)
    }

    pub fn give_up(&mut self, why: impl Into<String>) {
        self.unknowns += 1;
        if self.unknown.is_none() {
            self.unknown = Some(self.outcome(Verdict::Unknown, why));
        }
    }

    /// Takes `failure` as its own, unless it has one.
    pub fn fail(&mut self, failure: &Outcome) {
        let machine = self.outcome(Verdict::Ok, "").machine;
        self.failure.get_or_insert_with(|| Outcome { machine, ..failure.clone() });
    }

    /// `is_sources` says that the input was made without a look at the subject.
    pub fn judge(&mut self, baseline: &Baseline, is_sources: bool) {
        if let (Ending::Trapped(trap), true) = (&baseline.run.ending, baseline.met_unmodelled_code())
            && (trap.is_unmodelled || self.bench.own.program().is_some())
        {
            let place = trap.line.number().map_or(String::new(), |line| format!(" (line {line})"));
            return self.give_up(format!("{}{place}", trap.message));
        }
        self.evidence.stores_undefined |= baseline.run.warp.log.stored_undefined;
        let found = match self.runner.take() {
            Some(runner) => {
                let found = self.against_source(&runner, baseline);
                self.runner = Some(runner);
                found
            }
            None => self.alone(baseline),
        };
        match found {
            // The runs that might have explained a difference were cut short.
            Err(outcome) if outcome.verdict == Verdict::Mismatch && self.bench.settings.is_past_deadline() => {
                self.give_up(OUT_OF_TIME);
            }
            Err(outcome) if outcome.is_failure() => self.take_failure(*outcome),
            Err(outcome) if outcome.is_lawful => _ = self.lawful.get_or_insert(*outcome),
            Err(outcome) => {
                self.unknowns += 1;
                self.unknown.get_or_insert(*outcome);
            }
            // An undefined argument is a look past what matters most, and is not held against the output.
            Ok(Judgement::Unknown(_))
                if matches!(
                    self.speculation(&baseline.input),
                    Some(Speculation::UndefArgument | Speculation::PoisonInMemory)
                ) => {}
            Ok(Judgement::Unknown(why)) => self.give_up(why),
            // The author's own input has to be settled, whatever the others show.
            Ok(Judgement::Skipped(why)) if baseline.is_declared() && !baseline.input.ensures.is_empty() => {
                self.give_up(format!("`ensure` is unchecked: {why}"));
            }
            Ok(Judgement::Skipped(_)) if !is_sources => {}
            Ok(Judgement::Skipped(why)) => {
                let skipped = self.evidence.skipped.entry(why).or_default();
                if let (0, Ending::Trapped(trap)) = (skipped.count, &baseline.run.ending) {
                    skipped.line = trap.line.number();
                }
                skipped.count += 1;
            }
            Ok(_) if is_sources => self.evidence.held += 1,
            Ok(_) => self.evidence.held_for_output += 1,
        }
    }

    fn speculation(&self, input: &Interface) -> Option<Speculation> {
        if self.bench.is_declared { None } else { Speculation::of(input, self.bench.own.interface()) }
    }

    /// A failure on an input that may never happen leaves the verdict open, and the search goes on.
    fn take_failure(&mut self, failure: Outcome) {
        let why = match failure.input().and_then(|input| self.speculation(input)) {
            Some(Speculation::UndefArgument) if !self.bench.settings.strict => {
                "the results differ only if an argument is `undef`, which --strict makes a finding"
            }
            Some(Speculation::PoisonInMemory) if !self.bench.settings.strict => {
                "the results differ only if memory holds poison, which --strict makes a finding"
            }
            Some(Speculation::State) => "the results differ if an internal global has another value than at the start",
            _ => return self.failure = Some(failure),
        };
        self.unknowns += MOST_UNKNOWNS / 8;
        self.unknown.get_or_insert(failure.doubted(why.into()));
    }

    /// Whether this input gets a search of its schedules.
    fn searches(&mut self, can_search: bool, input: &Interface, shares_memory: bool, first: &Found) -> bool {
        self.is_ordered |= input.running_warps() > 1 || self.bench.own.has_barriers;
        if !can_search {
            self.is_unsearched |= shares_memory;
            if shares_memory && self.bench.settings.searches.all_schedules && self.unknown.is_none() {
                self.give_up("threads share memory in an open order, and --all-schedules searches only one warp with plain barriers (--lanes)");
            }
            return false;
        }
        if !self.search.is_called_for(shares_memory, first) {
            return false;
        }
        self.searched_inputs += 1;
        let most = (self.bench.settings.samples as usize / 2).clamp(2, SEARCHED_INPUTS);
        let is_affordable = self.bench.is_declared || self.searched_inputs <= most;
        let searches = is_affordable || first.is_err() || self.bench.settings.searches.all_schedules;
        self.is_partly_searched |= !searches;
        searches
    }

    fn alone(&mut self, baseline: &Baseline) -> Found {
        let Bench { own, settings, .. } = self.bench;
        if let Some(flaw) = baseline.flaw() {
            return Ok(Judgement::Skipped(flaw));
        }
        let (run, log) = (&baseline.run, &baseline.run.warp.log);
        self.shares_memory |= run.shares_memory();
        self.is_contended |= run.is_contended();
        self.shares_registers |= log.wrote_warp_register_apart && log.diverged;
        let first = match own_failure(run, &baseline.input, baseline.is_declared()) {
            Some(failure) => Err(Box::new(replay_alone(own, baseline, failure, &run.warp.schedule, settings))),
            None => Ok(Judgement::Holds),
        };
        if self.searches(
            own.can_be_searched(&baseline.input),
            &baseline.input,
            run.shares_memory() || first.is_err(),
            &first,
        ) {
            self.search.alone(own, baseline, first)
        } else {
            first
        }
    }

    /// Runs the subject. If it needs more of a buffer than the source did, gives the baseline with that too.
    fn attempt(&mut self, runner: &Runner, first: &Baseline) -> Result<(Attempt, Option<Baseline>), Skip> {
        let mut grown: Option<Baseline> = None;
        for _ in 0..GROWTHS {
            let baseline = grown.as_ref().unwrap_or(first);
            let attempt = self.bench.attempt(runner, baseline, &mut self.issued)?;
            if let Some(grown) = &grown {
                first.spend(grown.work());
            }
            if attempt.misses.is_empty() {
                return Ok((attempt, grown));
            }
            let mut input = baseline.to_input();
            if !grow(&mut input.values, &attempt.misses, &self.bench.settings.pins) {
                break;
            }
            grown = Some(Baseline::new(&self.bench.own, input, first.recording, self.bench.settings));
        }
        // Where threads race, the output may have gone another way that the source can go too.
        if !first.shares_memory() {
            self.give_up("the output reaches more memory than a buffer may grow to");
        }
        Err(too_much_memory())
    }

    fn against_source(&mut self, runner: &Runner, first: &Baseline) -> Found {
        let (mut attempt, mut other) = match self.attempt(runner, first) {
            Ok(attempted) => attempted,
            Err(flaw) => return Ok(Judgement::Skipped(flaw)),
        };
        if let Judgement::Fails(failure) = attempt.judgement
            && !self.bench.is_declared
            && self.is_worth_explaining(failure, runner)
        {
            let start = other.as_ref().unwrap_or(first).to_input();
            if let Some((smaller, baseline)) = self.shrunk(runner, start, failure, first.recording) {
                first.spend(baseline.work());
                (attempt, other) = (smaller, Some(baseline));
            }
        }
        let baseline = other.as_ref().unwrap_or(first);
        let shares_memory = attempt.shares_memory || baseline.shares_memory();
        self.shares_memory |= shares_memory;
        self.is_contended |= attempt.is_contended || baseline.run.is_contended();
        self.shares_registers |= attempt.shares_registers;
        let Some(judge) = self.bench.judge(runner, baseline) else {
            return match attempt.judgement {
                Judgement::Fails(failure) => {
                    Err(Box::new(self.bench.peers(runner, baseline).replay(failure, &attempt.schedule)))
                }
                other => Ok(other),
            };
        };
        // An output's list of callees goes on from its source's.
        let observed: &Observed = &self.subject.and_then(Subject::source).unwrap_or(judge.source).observed;
        let first = match attempt.judgement {
            Judgement::Fails(failure) if !self.is_worth_explaining(failure, runner) => Ok(Judgement::Holds),
            Judgement::Fails(failure) => Err(Box::new(judge.replay(failure, &attempt.schedule, observed))),
            other => Ok(other),
        };
        if !self.searches(judge.can_search(), &baseline.input, shares_memory, &first) {
            return first;
        }
        // The source's outcomes would be searched with only one choice for each value that it leaves open.
        let log = &baseline.run.warp.log;
        if runner.reference().is_some() && (log.picked_a_value || log.widened) {
            self.is_partly_searched |= shares_memory;
            if shares_memory && self.bench.settings.searches.all_schedules && self.unknown.is_none() {
                self.give_up("the source leaves a value open, which a search of schedules does not follow");
            }
            return first;
        }
        self.search.against_source(&judge, observed, first)
    }

    /// One lawful difference says all that there is to say.
    fn is_worth_explaining(&self, failure: Failure, runner: &Runner) -> bool {
        !(failure == Failure::Convergence && runner.program().is_some() && self.lawful.is_some())
    }

    /// The simplest input that was found to fail in the same way, if any is simpler than `input`.
    fn shrunk(
        &mut self,
        runner: &Runner,
        mut input: Input,
        failure: Failure,
        recording: Recording,
    ) -> Option<(Attempt, Baseline)> {
        let Bench { own, settings, .. } = self.bench;
        let may_drop_lanes = settings.launch.is_open() && own.interface().launch.required.is_none();
        let (mut smallest, mut position, mut work) = (None, 0, 0);
        while work < settings.sampling_work()
            && !settings.is_past_deadline()
            && let Some(mut simpler) = simpler_inputs(&input.values, own.interface(), may_drop_lanes, position)
        {
            for pin in &settings.pins {
                pin.restore(&mut simpler, &input.values);
            }
            work += 100 + simpler.memory_bytes() / 32;
            if simpler == input.values {
                position += 1;
                continue;
            }
            let baseline = Baseline::new(own, Input { values: simpler, kind: input.kind }, recording, settings);
            let attempt = self.bench.attempt(runner, &baseline, &mut []).ok().filter(|it| it.misses.is_empty());
            work += baseline.work();
            match attempt {
                // Growing or sparing lanes may have undone the step.
                Some(attempt) if attempt.judgement == Judgement::Fails(failure) && baseline.input != input.values => {
                    input = baseline.to_input();
                    smallest = Some((attempt, baseline));
                }
                _ => position += 1,
            }
        }
        smallest
    }

    fn schedules(&self) -> Schedules {
        let settings = self.bench.settings;
        let explore = &settings.searches.explore;
        let is_program = self.runner.as_ref().unwrap_or(&self.bench.own).program().is_some();
        match &self.search.searched {
            _ if self.is_unsearched => Schedules::FewOrders,
            Some(searched) => match searched.bound {
                Some(bound) => Schedules::Stopped(bound),
                None if self.is_partly_searched => Schedules::SearchedOnSome,
                None if !is_program => Schedules::Interleavings(explore.progress, explore.fairness),
                None if settings.searches.all_schedules => Schedules::All,
                None => Schedules::Accesses,
            },
            None if self.shares_memory => Schedules::One,
            None if self.shares_registers => {
                Schedules::SharedRegisters { both_orders: self.is_output() && !settings.sides_are_chosen }
            }
            None if self.is_contended => Schedules::Commuting,
            None if self.is_ordered => Schedules::Ordered,
            None => Schedules::Independent,
        }
    }

    /// The first failure on any input, or else what the inputs add up to. An `ok` has no words yet.
    pub fn conclude(mut self) -> (Outcome, Vec<Issued>) {
        self.evidence.schedules = self.schedules();
        let mut outcome = match self.failure.take().or(self.unknown.take()).or(self.lawful.take()) {
            Some(outcome) => outcome,
            None if self.evidence.held == 0 => {
                let reasons: Vec<String> = self.evidence.skipped.keys().map(Skip::to_string).collect();
                self.outcome(Verdict::Unknown, format!("no input was usable: {}", reasons.join("; ")))
            }
            None => self.outcome(Verdict::Ok, ""),
        };
        (outcome.evidence, outcome.search) = (self.evidence, self.search.searched.map(Box::new));
        (outcome, self.issued)
    }
}
