//! `--all-inputs`, and the exact answer to the static check's "may be undefined".
//!
//! The solver only proposes inputs. A failure is shown only if the usual check, run on such an input
//! without the solver, finds it too.

use super::Outcome;
use super::checker::{failure_alone, schedules};
use super::inputs::{describe, has_inputs};
use super::solved::{with_source, with_subject};
use super::solver::Prover;
use crate::kernel::{Dest, Interface, Op, OpKind, Operand, Verdict};
use crate::machine::predicated::Instr;
use crate::machine::{Body, Program};
use crate::smt::{Claim, Extent, Proof, Runner, Suspicion};
use crate::warp::Mask;

/// Paths multiply with each lane. A proof for a warp of more than this may settle for fewer.
const FEW_LANES: u32 = 4;
/// The paths that are tried where there is little hope of following all.
const GLANCE: usize = 128;
/// The most paths that are followed to settle an alarm, unless a proof was asked for.
const ALARM_PATHS: usize = 2_000;

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

enum Climbed {
    /// On this many lanes.
    Proved(u32, Extent),
    Refuted(Box<Outcome>),
    Open(String),
}

fn leave_open(outcome: &mut Outcome, why: &str) {
    let before = std::mem::replace(&mut outcome.message, format!("not proved for all inputs: {why}"));
    outcome.notes.insert(0, format!("without --all-inputs it is `{}`: {before}", outcome.verdict));
    (outcome.verdict, outcome.is_lawful) = (Verdict::Unknown, false);
}

impl Prover<'_, '_> {
    fn confirm(&self, input: &Interface, suspicion: Suspicion) -> Option<Outcome> {
        let replay = |input: Interface| match self.checker {
            Some(checker) => checker.failure_on(self.subject, input, suspicion == Suspicion::Ensure),
            None => failure_alone(self.subject?, &input, self.settings),
        };
        // A program that someone else made may be right only for the lanes that it was made for.
        let fewer_will_do = input.lanes != self.declared.lanes
            && self.subject.is_none_or(|subject| subject.is_lowered() || subject.program().is_none());
        let mut failure = replay(Interface { lanes: self.declared.lanes, ..input.clone() })
            .or_else(|| fewer_will_do.then(|| replay(input.clone())).flatten())?;
        // A run that checks `ensure` lines, or has no source, takes its input for the file's own and does not name it.
        if !failure.notes.iter().any(|note| note.starts_with("Input: ")) {
            failure.notes.push(format!("Input: {}", describe(input)));
        }
        let lanes =
            failure.witness.as_ref().map(|witness| witness.input.lanes).filter(|&lanes| lanes != self.declared.lanes);
        failure.notes.extend(lanes.map(|lanes| format!("this is with --lanes {lanes}")));
        failure.notes.push("the solver found this input, and it was replayed without the solver".into());
        Some(failure)
    }

    fn prove(&self, input: &Interface, lanes: Mask, max_paths: usize) -> Proof<Outcome> {
        let solving = &self.settings.solving;
        let claim = |source: Option<Runner>, subject: Option<Runner>| {
            let schedule = &self.settings.schedule;
            let claim = Claim { input, lanes, schedule, source, subject, unroll: solving.unroll, max_paths };
            claim.prove(&solving.limits, |input, suspicion| self.confirm(input, suspicion))
        };
        let against = |source: Option<Runner>| match self.subject {
            Some(subject) => with_subject(subject, self.settings, |subject| claim(source, Some(subject))),
            None => claim(source, None),
        };
        match self.checker {
            Some(checker) => with_source(&checker.reference, self.settings, |source| against(Some(source))),
            None => against(None),
        }
    }

    /// The lane counts to prove, smallest first.
    fn rungs(&self) -> Vec<u32> {
        let lanes = self.declared.lanes;
        let has_to_be_whole = self.settings.solving.lanes_are_chosen || !self.declared.ensures.is_empty();
        if lanes <= FEW_LANES || has_to_be_whole {
            return vec![lanes];
        }
        // One lane shows nothing of what a machine does.
        let single = self.subject.is_none_or(|subject| subject.program().is_none()).then_some(1);
        single.into_iter().chain([2, FEW_LANES, lanes]).collect()
    }

    /// Proves the claim on more and more lanes, for as long as that goes.
    fn climb(&self) -> Climbed {
        let most = self.settings.solving.max_paths as usize;
        let (mut proved, mut doubt, mut is_crowded) = (None::<(u32, Extent)>, None, false);
        for lanes in self.rungs() {
            let (is_last, has_stalled) = (lanes == self.declared.lanes, is_crowded || doubt.is_some());
            if has_stalled && !is_last {
                continue;
            }
            let expected = proved.map_or(1.0, |(fewer, Extent { paths, excluded, .. })| {
                ((paths + excluded) as f64).powf(f64::from(lanes) / f64::from(fewer))
            });
            let max_paths = if has_stalled || expected > most as f64 { GLANCE.min(most) } else { most };
            match self.prove(&Interface { lanes, ..self.declared.clone() }, Mask::first(lanes), max_paths) {
                Proof::Refuted(failure) => return Climbed::Refuted(Box::new(failure)),
                Proof::Holds(Extent { paths: 0, .. }) => {}
                Proof::Holds(extent) => (proved, doubt) = (Some((lanes, extent)), None),
                Proof::TooManyPaths => is_crowded = true,
                Proof::Open(why) => doubt = doubt.or(Some(why)),
            }
        }
        match (doubt, proved) {
            (Some(why), _) => Climbed::Open(why),
            (None, Some((lanes, extent))) => Climbed::Proved(lanes, extent),
            (None, None) if is_crowded => {
                Climbed::Open(format!("there are more than {most} paths (--max-paths); fewer --lanes make fewer"))
            }
            (None, None) => Climbed::Open("the source has undefined behaviour on every input".into()),
        }
    }

    /// Turns an outcome that rests on some inputs into one about all.
    pub fn over_all_inputs(&self, outcome: &mut Outcome) {
        if !self.settings.solving.all_inputs || outcome.is_failure() {
            return;
        }
        if !has_inputs(self.declared) {
            return outcome.notes.push("it has no `input` memory and no argument, so that one input is all".into());
        }
        let searches = &self.settings.searches;
        let (lanes, extent) = match self.climb() {
            Climbed::Refuted(failure) => return *outcome = *failure,
            Climbed::Proved(_, extent) if extent.may_share && searches.all_schedules => {
                return leave_open(outcome, "lanes share memory, and all inputs are proved for one schedule only");
            }
            Climbed::Proved(lanes, extent) => (lanes, extent),
            Climbed::Open(why) => return leave_open(outcome, &why),
        };
        let (width, paths) = (counted(lanes as usize, "lane"), counted(extent.paths, "path"));
        let proof = format!("proved for all inputs on {width} ({paths}); {}", schedules(!extent.may_share));
        // A proof on all lanes takes in the runs. It does not take in another search.
        let replaces_runs = lanes == self.declared.lanes && !searches.all_schedules && !searches.all_paths;
        if outcome.verdict != Verdict::Ok && !replaces_runs {
            return outcome.notes.push(proof);
        }
        let before = std::mem::replace(&mut outcome.message, proof);
        if !replaces_runs {
            let width = counted(self.declared.lanes as usize, "lane");
            outcome.notes.insert(0, format!("apart from that proof, on {width}: {before}"));
        }
        (outcome.verdict, outcome.is_lawful) = (Verdict::Ok, false);
        outcome.all_schedules = !extent.may_share;
        outcome.spots.clear();
        if extent.excluded > 0 {
            let paths = counted(extent.excluded, "path");
            outcome.notes.push(format!("{paths} left out: the source has undefined behaviour"));
        }
    }

    /// Whether some input reads an undefined predicate: its failure, or none. The error says why that is open.
    pub fn settle_alarm(&self, program: &Program<Instr>) -> Result<Option<Outcome>, String> {
        let solving = &self.settings.solving;
        let most =
            if solving.all_inputs { solving.max_paths as usize } else { ALARM_PATHS.min(solving.max_paths as usize) };
        let (input, all) =
            (Interface { ensures: Vec::new(), ..self.declared.clone() }, Mask::first(self.declared.lanes));
        let groups = if lanes_are_independent(program) { all.iter().map(Mask::lane).collect() } else { vec![all] };
        let mut doubt = None;
        for lanes in groups {
            match self.prove(&input, lanes, if doubt.is_some() { 1 } else { most }) {
                Proof::Holds(_) => {}
                Proof::Refuted(failure) => return Ok(Some(failure)),
                Proof::TooManyPaths => {
                    doubt = Some(format!("there are more than {most} paths; fewer --lanes make fewer"))
                }
                Proof::Open(why) => doubt = doubt.or(Some(why)),
            }
        }
        doubt.map_or(Ok(None), Err)
    }
}

/// Whether each lane does the same with and without the others: the program has no loop, nothing that
/// crosses lanes, and reads no buffer that it writes.
fn lanes_are_independent(program: &Program<Instr>) -> bool {
    let ops = &program.code.ops;
    let is_local = |op: &Op| {
        let is_shared = |operand| matches!(operand, Operand::Warp(_));
        !op.reads_mask() && !matches!(op.dest(), Some(Dest::Warp(_))) && !op.operands().any(is_shared)
    };
    let written: Vec<_> =
        ops.iter().filter(|op| op.writes_memory()).filter_map(|op| Some(op.location()?.buffer)).collect();
    let sees_writes = |op: &Op| {
        let read = op.location().filter(|_| !matches!(op.kind, OpKind::Store { .. }));
        read.is_some_and(|at| {
            written.iter().any(|&buffer| buffer.is_none() || at.buffer.is_none() || buffer == at.buffer)
        })
    };
    let is_straight = program.instructions.iter().all(|instruction| {
        !matches!(instruction.body, Body::Sync(_) | Body::Control(Instr::Again(..)))
            && !instruction.guard.0.iter().any(|test| matches!(test.condition, Operand::Warp(_)))
    });
    is_straight && ops.iter().all(|op| is_local(op) && !sees_writes(op))
}
