//! Holds claims that values are uniform against runs.
//!
//! Each claim has a probe: a mask-reading operation on the value. The reference lets lanes pass one only together with
//! all others that are on the same trip of every cycle around it, which is maximal convergence. So a claim is false if
//! two lanes bring different values to one execution of its probe.
//!
//! Three kinds of difference refute nothing: one in undefined bits, one after a `freeze` has picked a value, and one in
//! what a load gives while lanes race for memory.

use rustc_hash::FxHashMap;

use super::entries::{bench_of, require_evidence};
use super::evidence::{Evidence, Launched, Skip};
use super::explain::{counted, put_into_words};
use super::inputs::{Input, InputKind, Inputs, simpler_inputs};
use super::judge::{Baseline, own_steps, own_warp};
use super::launch;
use super::outcome::{Outcome, Side, Witness};
use super::places::Places;
use super::settings::Settings;
use super::trial::Bench;
use crate::kernel::{BlockId, Collective, Dest, Kernel, Line, Op, OpKind, Reg, Source, Verdict};
use crate::run::{Watched, Watcher};
use crate::warp::{Ending, Entered, Mask, Value, Warp};

/// A path is cut to its last blocks.
const BLOCKS_SHOWN: usize = 24;

/// What each probe looks at, in words, by the register that the probe writes.
pub type Claims = FxHashMap<Reg, String>;

/// A false claim.
pub struct Refuted {
    pub probe: Reg,
    pub line: Line,
    warp: usize,
    lanes: [(u32, Value); 2],
    /// The blocks that had been entered by then.
    trace: Vec<Entered>,
    follows_freeze: bool,
}

struct Lookout<'a> {
    claims: &'a Claims,
    first: Option<Refuted>,
}

impl Watcher for Lookout<'_> {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        let OpKind::Collective { dest: Dest::Reg(probe), collective: Collective::Readfirst, args } = op.kind else {
            return;
        };
        if self.first.is_some() || !self.claims.contains_key(&probe) {
            return;
        }
        let values = active.iter().map(|lane| (lane, warp.data.registers.get(args[0], lane)));
        let mut defined = values.filter(|(_, value)| value.defined().is_some());
        if let Some(one) = defined.next()
            && let Some(other) = defined.find(|other| other.1 != one.1)
        {
            self.first = Some(Refuted {
                probe,
                line: op.line,
                warp: warp.current,
                lanes: [one, other],
                trace: warp.log.trace.clone().unwrap_or_default(),
                follows_freeze: warp.log.picked_a_value,
            });
        }
    }

    fn after(&mut self, _: &Op, _: Mask, _: &mut Warp) {}
}

struct Test<'a> {
    bench: Bench<'a>,
    kernel: &'a Kernel,
    claims: &'a Claims,
}

impl Test<'_> {
    /// The run on `input`, and the first claim that it refutes or why it shows nothing.
    fn on(&self, input: Input) -> (Baseline, Result<Option<Refuted>, Skip>) {
        let Bench { own, settings, .. } = &self.bench;
        let recording = self.bench.recording(input.kind, false, &input.values);
        let baseline = Baseline::new(own, input, recording, settings);
        let found = match (baseline.flaw(), &baseline.run.ending) {
            (Some(flaw), _) => Err(flaw),
            (None, Ending::Finished) => self.watch(&baseline),
            (None, Ending::Trapped(_)) => Err(Skip::UndefinedBehaviour),
            (None, _) => Err(Skip::NeverEnds),
        };
        (baseline, found)
    }

    fn watch(&self, baseline: &Baseline) -> Result<Option<Refuted>, Skip> {
        let Bench { own, settings, .. } = &self.bench;
        let mut warp = own_warp(own, &baseline.input, settings, baseline.recording.most_work);
        warp.log.trace = Some(Vec::new());
        let mut watched = Watched { warp, watcher: Lookout { claims: self.claims, first: None } };
        own.drive_concretely(&mut watched, own_steps(own, settings, baseline.is_declared()));
        let Some(refuted) = watched.watcher.first else { return Ok(None) };
        let is_load = || self.kernel.ops().any(|op| op.line == refuted.line && op.location().is_some());
        if refuted.follows_freeze {
            Err(Skip::Limit("lanes differ, but only after a `freeze` has picked a value".into()))
        } else if baseline.shares_memory() && is_load() {
            Err(Skip::OpenOrder)
        } else {
            Ok(Some(refuted))
        }
    }

    /// A simpler guessed input that refutes the same claim.
    fn shrunk(&self, mut input: Input, mut refuted: Refuted) -> (Input, Refuted) {
        let (settings, declared) = (self.bench.settings, &self.kernel.interface);
        let may_drop_lanes = settings.launch.is_open() && declared.launch.required.is_none();
        let (mut position, mut work) = (0, 0);
        while work < settings.sampling_work()
            && !settings.is_past_deadline()
            && let Some(mut simpler) = simpler_inputs(&input.values, declared, may_drop_lanes, position)
        {
            for pin in &settings.pins {
                pin.restore(&mut simpler, &input.values);
            }
            if simpler == input.values {
                position += 1;
                continue;
            }
            let (baseline, found) = self.on(Input { values: simpler, kind: input.kind });
            work += baseline.work();
            match found {
                Ok(Some(again)) if again.probe == refuted.probe && baseline.input != input.values => {
                    (input, refuted) = (baseline.to_input(), again);
                }
                _ => position += 1,
            }
        }
        (input, refuted)
    }

    fn path(&self, refuted: &Refuted, lane: u32) -> String {
        let own = refuted.trace.iter().filter(|it| it.warp as usize == refuted.warp && it.lanes.has(lane));
        let mut blocks: Vec<_> = own.map(|entered| entered.block).collect();
        // A reader may split one basic block into several, which keep its name.
        let name = |block: BlockId| &self.kernel.blocks[block].name;
        let mut last: Option<BlockId> = None;
        blocks.retain(|&block| last.replace(block).is_none_or(|last| last >= block || name(last) != name(block)));
        let hidden = blocks.len().saturating_sub(BLOCKS_SHOWN);
        let names: Vec<&str> = blocks[hidden..].iter().map(|&block| &**name(block)).collect();
        format!("{}{}", if hidden > 0 { "… " } else { "" }, names.join(" → "))
    }

    fn mismatch(&self, input: Input, refuted: &Refuted) -> Outcome {
        let [(lane, value), (other_lane, other_value)] = refuted.lanes;
        let warp = if refuted.warp > 0 { format!(" of warp {}", refuted.warp) } else { String::new() };
        let message = format!(
            "{} is called uniform, but is {value} in lane {lane} and {other_value} in lane {other_lane}{warp}, \
             which get there together",
            self.claims[&refuted.probe]
        );
        let mut outcome = Outcome::new(&self.kernel.interface.name, "reference", Verdict::Mismatch, message);
        outcome.point_at(Side::Before, refuted.line, "called uniform");
        for lane in [lane, other_lane] {
            outcome.notes.push(format!("Lane {lane}: {}", self.path(refuted, lane)));
        }
        let (is_in_file, schedule) = (input.kind == InputKind::Declared, self.bench.settings.schedule.clone());
        outcome.witness = Some(Box::new(Witness { input: input.values, schedule, is_in_file }));
        outcome
    }

    /// Where no input refutes a claim.
    fn conclusion(&self, evidence: &Evidence, doubt: Option<String>) -> Outcome {
        if let Some(doubt) = doubt {
            return Outcome::new(&self.kernel.interface.name, "reference", Verdict::Unknown, doubt);
        }
        let (verdict, message) = match evidence.skipped.iter().max_by_key(|(_, skipped)| skipped.count) {
            _ if evidence.held > 0 => (Verdict::Ok, String::new()),
            Some((cause, _)) => (Verdict::Unknown, format!("no input with several lanes can be used: {cause}")),
            None => (Verdict::Unknown, "it takes two lanes to refute a claim of uniformity (--lanes)".into()),
        };
        Outcome::new(&self.kernel.interface.name, "reference", verdict, message)
    }
}

/// Whether the `claims` hold on the inputs of `source`, which has a probe for each.
pub fn check_claims(source: &Source, claims: &Claims, settings: &Settings) -> (Outcome, Option<Refuted>) {
    let settings = &*settings.started();
    let test = Test { bench: bench_of(source, false, settings), kernel: &source.kernel, claims };
    let (start, plan) = match launch::plan(&test.bench, &[]) {
        Ok(launch) => launch,
        Err(why) => return (Outcome::new(&source.kernel.interface.name, "reference", Verdict::Unknown, why), None),
    };
    let mut inputs = Inputs::new(&test.bench.own, &start, plan, settings);
    let (mut evidence, mut places, mut work, mut failure) = (Evidence::default(), Places::default(), 0, None);
    let mut doubt = None;
    while failure.is_none()
        && work < settings.sampling_work()
        && let Some(input) = inputs.next()
    {
        if settings.is_past_deadline() {
            doubt = Some("the time ran out before all inputs were tried (--timeout)".into());
            break;
        }
        if input.values.lanes == 1 {
            continue;
        }
        let (baseline, found) = test.on(input);
        work += baseline.work();
        evidence.diverged |= baseline.run.warp.log.diverged;
        if let (Err(cause), true) = (&found, baseline.met_unmodelled_code()) {
            doubt = Some(cause.to_string());
        }
        match found {
            Err(cause) => evidence.skipped.entry(cause).or_default().count += 1,
            Ok(Some(refuted)) if source.is_declared => failure = Some((baseline.to_input(), refuted)),
            Ok(Some(refuted)) => failure = Some(test.shrunk(baseline.to_input(), refuted)),
            Ok(None) => {
                evidence.held += 1;
                if !source.is_declared && places.add(&baseline) {
                    inputs.learn(&baseline.input);
                }
            }
        }
    }

    let (mut outcome, refuted) = match failure {
        Some((input, refuted)) => (test.mismatch(input, &refuted), Some(refuted)),
        None => (test.conclusion(&evidence, doubt), None),
    };
    if !source.is_declared && !settings.pins.iter().any(|pin| pin.has_values()) {
        evidence.blocks = Some(places.reached(&test.bench.own));
    }
    evidence.launch = Launched {
        lanes: plan.lanes,
        threads: plan.guessed_block.unwrap_or(start.block()),
        groups: start.launch.grid.count(),
        grid: start.launch.grid,
        groups_run: start.launch.running_groups(),
        shared_bytes: start.launch.shared_bytes,
        is_guessed: plan.varies_lanes,
    };
    *outcome.evidence = evidence;
    require_evidence(&mut outcome, false);
    put_into_words(&mut outcome, !source.is_declared);
    if outcome.verdict == Verdict::Ok {
        let claimed: rustc_hash::FxHashSet<&String> = claims.values().collect();
        let (claimed, inputs) = (counted(claimed.len(), "claim"), counted(outcome.evidence.held, "input"));
        outcome.message = format!("of {claimed} of uniformity, none is refuted on {inputs}");
        outcome.all_schedules = false;
    }
    (outcome, refuted)
}
