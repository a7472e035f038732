//! Whether a function of LLVM IR refines another, on inputs of our own choosing.
//!
//! Inputs come from small values, boundaries and the code's constants, then from changes to those that reached
//! new edges, then from the solver. A plain function that knows nothing of lanes runs one lane at a time, so
//! that undefined behaviour in one lane costs no other.

mod inputs;
mod open;
#[cfg(test)]
mod tests;
mod trial;
mod words;

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Checker, Origin, Outcome, Settings, Subject, lockstep_hazard};
use crate::format::llvm::Function;
use crate::kernel::{Interface, Kernel, Space, Verdict};
use crate::machine::Kind;
use crate::reference::Reference;
use inputs::{Inputs, simpler_inputs};
use trial::{Pair, Tried};

/// Inputs for each of `--samples`: of a warp, and of a lane that runs alone.
const WARPS_PER_SAMPLE: u32 = 12;
const LANES_PER_SAMPLE: u32 = 128;
/// Operations after which no further input is tried.
const WORK: u64 = 40_000_000;
/// The inputs that held and are kept for the searches and the machines.
const KEPT: usize = 12;
/// The bounds of the solver's quick try.
const QUICK_PATHS: u32 = 32;
const QUICK_UNROLL: u32 = 4;
const QUICK_TIME: Duration = Duration::from_secs(1);

/// The source's kernel, with the buffers and arguments that only the target has. Its calls and its stores to
/// those count too.
pub fn source_kernel(source: &Function, target: &Function) -> Kernel {
    let (mut kernel, theirs) = (source.kernel.clone(), &target.kernel.interface);
    let own = &mut kernel.interface;
    own.arguments = theirs.arguments.clone();
    for (id, buffer) in theirs.buffers.iter_enumerated().skip(own.buffers.len()) {
        let is_targets_own = buffer.space == Space::Global && Some(id) != target.launch.calls;
        own.buffers.push(buffer.clone());
        own.buffers[id].space = if is_targets_own { Space::Constant } else { buffer.space };
    }
    kernel
}

/// What a comparison is asked for besides its settings.
pub struct Comparison<'a> {
    pub source: &'a Function,
    pub target: &'a Function,
    pub settings: &'a Settings,
    /// The lanes of every input, if the user chose them.
    pub lanes: Option<u32>,
}

#[derive(Default)]
struct Totals {
    held: usize,
    kept: Vec<Interface>,
    skipped: BTreeMap<&'static str, usize>,
    unknown: Option<String>,
}

impl Comparison<'_> {
    /// The verdict on independent lanes, then the output's on each of `machines`, with its program. Where none is
    /// named, that is only a hang on `stack` that the pass brought in.
    pub fn run(&self, kernel: &Kernel, machines: &[&Kind]) -> (Outcome, Vec<(Option<Subject>, Outcome)>) {
        let (source, target, settings) = (self.source, self.target, self.settings);
        let subject = Subject::Kernel(target.kernel.clone());
        let pair = Pair { source, target, settings, reference: Reference::new(kernel), subject: &subject };
        let mut inputs = Inputs::new(kernel, self);
        let mut totals = Totals::default();
        let count = 1 + settings.samples * if inputs.is_solitary { LANES_PER_SAMPLE } else { WARPS_PER_SAMPLE };
        let mut work = 0;
        for number in 0..count {
            let Some((input, is_tame)) = inputs.next(number, count) else { continue };
            let (tried, coverage) = pair.attempt(&input, is_tame);
            work += coverage.operations;
            match tried {
                Tried::Fails(failure) => return (self.counterexample(&pair, input, *failure), Vec::new()),
                Tried::Skipped(why) => *totals.skipped.entry(why).or_default() += 1,
                Tried::Unknown(why) => _ = totals.unknown.get_or_insert(why),
                Tried::Holds => {
                    totals.held += 1;
                    let is_new = inputs.learn(&input, coverage.edges);
                    let is_wanted = is_new || totals.kept.iter().all(|kept| kept.lanes != input.lanes);
                    totals.kept.extend((is_wanted && totals.kept.len() < KEPT).then_some(input));
                }
            }
            if work > WORK {
                break;
            }
        }
        self.conclude(&pair, totals, &inputs, machines)
    }

    /// Hands the best inputs to the general checker, for its solver, its searches and its machines.
    fn conclude(
        &self,
        pair: &Pair,
        totals: Totals,
        inputs: &Inputs,
        machines: &[&Kind],
    ) -> (Outcome, Vec<(Option<Subject>, Outcome)>) {
        let mut kernel = pair.reference.kernel.clone();
        kernel.interface.lanes =
            if inputs.is_solitary { 1 } else { self.lanes.unwrap_or(kernel.interface.lanes.min(4)) };
        let settings = Settings { samples: 0, ..self.settings.clone() };
        let mut checker = Checker::new(&kernel, &settings);
        totals.kept.iter().for_each(|input| checker.add_input(input.clone(), false));
        let deeper = checker.check(pair.subject);
        let witness = deeper.witness.as_ref().map(|witness| witness.input.clone());
        if let Some((Tried::Fails(failure), input)) = witness.map(|input| (pair.attempt(&input, false).0, input)) {
            return (self.counterexample(pair, input, *failure), Vec::new());
        }
        if inputs.is_solitary
            && deeper.verdict == Verdict::Ok
            && let Some(failure) = self.refute(pair, &kernel)
        {
            return (failure, Vec::new());
        }
        let on_machine = |machine: &&Kind| {
            lockstep_hazard(&checker, pair.subject, machine)
                .map(|(program, hang)| (Some(program), hang))
                .unwrap_or_else(|| match (machine.lower)(&self.target.kernel, &settings.options) {
                    Ok(program) => {
                        let program = Subject::Program(program, Origin::Written);
                        let outcome = self.doubted(checker.check(&program));
                        (Some(program), outcome)
                    }
                    Err(why) => (None, Outcome::new(&kernel.interface.name, machine.name, Verdict::Unknown, why.0)),
                })
        };
        let stack = Kind::named("stack").ok().filter(|_| machines.is_empty());
        let hazard = stack.and_then(|stack| lockstep_hazard(&checker, pair.subject, stack));
        let hazard = hazard.map(|(program, hang)| (Some(program), hang));
        (self.verdict(deeper, totals), machines.iter().map(on_machine).chain(hazard).collect())
    }

    /// A quick try at a proof, for the wrong value that lies on no edge of its own. Only a failure counts.
    fn refute(&self, pair: &Pair, kernel: &Kernel) -> Option<Outcome> {
        let mut settings = Settings { samples: 0, ..self.settings.clone() };
        let solving = &mut settings.solving;
        if !cfg!(feature = "smt") || solving.solve == 0 || solving.all_inputs {
            return None;
        }
        (solving.all_inputs, solving.max_paths, solving.unroll) = (true, QUICK_PATHS, QUICK_UNROLL);
        solving.limits.solver_time = solving.limits.solver_time.min(QUICK_TIME);
        let input = Checker::new(kernel, &settings).check(pair.subject).witness?.input;
        let Tried::Fails(failure) = pair.attempt(&input, false).0 else { return None };
        Some(self.counterexample(pair, input, *failure))
    }

    fn verdict(&self, deeper: Outcome, totals: Totals) -> Outcome {
        let Totals { held, skipped, unknown, .. } = totals;
        if deeper.is_failure() {
            return self.doubted(deeper);
        }
        let plural = |count: usize| if count == 1 { "1 input".into() } else { format!("{count} inputs") };
        let mut outcome = deeper;
        let is_sampled = outcome.message.starts_with("holds on") || outcome.message.starts_with("no input was usable");
        outcome.notes.retain(|note| !note.contains(" skipped: "));
        match unknown {
            Some(why) => (outcome.verdict, outcome.message) = (Verdict::Unknown, why),
            None if !is_sampled || (held == 0 && outcome.verdict == Verdict::Ok) => {}
            None if held == 0 => {
                outcome.message =
                    format!("no input was usable: {}", skipped.keys().copied().collect::<Vec<_>>().join("; "));
            }
            None => {
                let schedules = outcome.message.split_once("; ").filter(|_| outcome.verdict == Verdict::Ok);
                let schedules = schedules.map(|(_, schedules)| format!("; {schedules}")).unwrap_or_default();
                (outcome.verdict, outcome.message) = (Verdict::Ok, format!("holds on {}{schedules}", plural(held)));
            }
        }
        outcome.notes.extend(skipped.iter().map(|(why, &count)| format!("{} skipped: {why}", plural(count))));
        let traits = self.source.traits;
        if outcome.verdict == Verdict::Ok && traits.stores && traits.exposes_memory {
            outcome.notes.push("what a declared function reads or writes through a pointer is not compared".into());
        }
        outcome
    }

    /// `failure`, unless something in either function lets a pass make such a difference.
    fn doubted(&self, failure: Outcome) -> Outcome {
        let Some(doubt) = self.source.doubt.as_ref().or(self.target.doubt.as_ref()).filter(|_| failure.is_failure())
        else {
            return failure;
        };
        let message = format!("the results differ, but {doubt}");
        let notes = [failure.message].into_iter().chain(failure.notes).collect();
        Outcome { notes, ..Outcome::new(&failure.kernel, &failure.machine, Verdict::Unknown, message) }
    }

    /// Shrinks the input, and explains the failure on it.
    fn counterexample(&self, pair: &Pair, mut input: Interface, mut failure: trial::Failed) -> Outcome {
        let mut work = 0;
        let mut position = 0;
        while work < WORK
            && let Some(mut simpler) = simpler_inputs(&input, self.lanes.is_none()).nth(position)
        {
            self.settings.pins.iter().for_each(|pin| pin.restore(&mut simpler, &input));
            let (tried, coverage) = if simpler == input { Default::default() } else { pair.attempt(&simpler, false) };
            work += coverage.operations;
            match tried {
                Tried::Fails(again) if again.failure == failure.failure => (input, failure) = (simpler, *again),
                _ => position += 1,
            }
        }
        self.doubted(words::explain(pair, &failure))
    }
}
