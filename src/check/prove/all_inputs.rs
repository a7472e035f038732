//! `--all-inputs`, and the exact answer to the static check's "may be undefined".
//!
//! The solver only proposes inputs. A failure is shown only if the usual check, run on such an input
//! without the solver, finds it too.

use super::Prover;
use super::coverage::{FEW_LANES, pinned, solvable, without_undef};
use crate::check::evidence::InputProof;
use crate::check::explain::scope;
use crate::check::inputs::{Input, InputKind, has_inputs};
use crate::check::outcome::Outcome;
use crate::kernel::{ArgKind, Dest, Interface, Op, OpKind, Operand, Verdict};
use crate::machine::predicated::Instr;
use crate::machine::{Body, Program};
use crate::run::Subject;
use crate::smt::{Aim, Claim, Extent, Proof, Suspicion};
use crate::warp::Mask;

/// The paths of a quick try at a refutation.
const QUICK_PATHS: usize = 32;
/// The paths that are tried where there is little hope of following all.
const GLANCE: usize = 128;
/// The most paths that are followed to settle an alarm, unless a proof was asked for.
const ALARM_PATHS: usize = 2_000;

enum Climbed {
    /// On this many lanes.
    Proved(u32, Extent),
    Refuted(Box<Outcome>),
    Open(String),
}

fn leave_open(outcome: &mut Outcome, why: &str) {
    let before = if outcome.verdict == Verdict::Ok { scope(&outcome.evidence) } else { outcome.message.clone() };
    outcome.notes.insert(0, format!("without --all-inputs it is `{}`: {before}", outcome.verdict));
    (outcome.verdict, outcome.message, outcome.is_lawful) =
        (Verdict::Unknown, format!("not proved for all inputs: {why}"), false);
}

impl Prover<'_> {
    fn confirm(&self, subject: Option<&Subject>, input: &Interface, suspicion: Suspicion) -> Option<Outcome> {
        // `ensure` lines and a lone program's own failures count only on an input that is taken for its own.
        let is_own = suspicion == Suspicion::Ensure || (self.bench.source.is_none() && subject.is_none());
        let kind = if is_own { InputKind::Declared } else { InputKind::Unusual };
        let replay = |values| Some(self.bench.outcome_on(subject, Input { values, kind })).filter(Outcome::is_failure);
        // A program that someone else made may be right only for the lanes that its kernel declares.
        let is_tied = self.bench.is_declared
            && subject.map_or(self.bench.source.is_none(), |it| it.program().is_some() && it.runner().is_output());
        let mut failure = replay(Interface { lanes: self.first.lanes, ..input.clone() });
        if failure.is_none() && input.lanes != self.first.lanes && !is_tied {
            failure = replay(input.clone());
        }
        let mut failure = failure?;
        if let Some(witness) = &mut failure.witness {
            witness.is_in_file = false;
        }
        failure.notes.push("the solver found this input, and it was replayed without the solver".into());
        Some(failure)
    }

    fn prove(
        &self,
        subject: Option<&Subject>,
        input: &Interface,
        lanes: Mask,
        max_paths: usize,
        aim: Aim,
    ) -> Proof<Outcome> {
        let (settings, input) = (self.bench.settings, &without_undef(input.clone()));
        let (pinned, runner) = (pinned(input, settings), subject.map(Subject::runner));
        let own = Some(solvable(&self.bench.own, &pinned, settings));
        let (source, judged) = match &runner {
            Some(runner) => (own, Some(solvable(runner, &pinned, settings))),
            None if self.bench.source.is_some() => (own, None),
            None => (None, own),
        };
        let (schedule, unroll) = (&settings.schedule, settings.solving.unroll);
        let claim = Claim { input, lanes, schedule, source, subject: judged, unroll, max_paths, aim };
        claim.prove(&settings.solving.limits, |input, suspicion| self.confirm(subject, input, suspicion))
    }

    /// A short look for the wrong value that lies on no edge of its own. Only a failure counts.
    pub(super) fn refute_quickly(&self, subject: Option<&Subject>, outcome: &mut Outcome) {
        let solving = &self.bench.settings.solving;
        let is_output = subject.is_some_and(|subject| subject.runner().is_output());
        let is_wanted = is_output && !self.bench.is_declared && solving.solve > 0 && !solving.all_inputs;
        if !is_wanted || self.is_block || outcome.verdict != Verdict::Ok || !has_inputs(&self.first) {
            return;
        }
        let lanes = if self.first.launch.block.is_some() {
            self.first.lanes
        } else {
            self.bench.settings.launch.lanes.unwrap_or(1)
        };
        let input = Interface { lanes, ..self.first.clone() };
        if let Proof::Refuted(failure) = self.prove(subject, &input, Mask::first(lanes), QUICK_PATHS, Aim::Refutation) {
            outcome.replace_with(failure);
        }
    }

    /// The lane counts to prove, smallest first.
    fn rungs(&self, subject: Option<&Subject>) -> Vec<u32> {
        let lanes = self.first.lanes;
        let has_to_be_whole = self.bench.settings.launch.lanes.is_some()
            || self.first.launch.block.is_some()
            || !self.first.ensures.is_empty();
        if lanes <= FEW_LANES || has_to_be_whole {
            return vec![lanes];
        }
        // One lane shows nothing of what a machine does.
        let is_machine = subject.map_or(self.bench.own.program(), Subject::program).is_some();
        if is_machine { vec![2, FEW_LANES, lanes] } else { vec![1, 2, FEW_LANES, lanes] }
    }

    /// Proves the claim on more and more lanes, for as long as that goes.
    fn climb(&self, subject: Option<&Subject>) -> Climbed {
        if self.is_block {
            return Climbed::Open("the solver follows one warp, and this launch has several (--lanes)".into());
        }
        let most = self.bench.settings.solving.max_paths as usize;
        let (mut proved, mut doubt, mut is_crowded) = (None::<(u32, Extent)>, None, false);
        for lanes in self.rungs(subject) {
            let (is_last, has_stalled) = (lanes == self.first.lanes, is_crowded || doubt.is_some());
            if has_stalled && !is_last {
                continue;
            }
            let expected = proved.map_or(1.0, |(fewer, Extent { paths, excluded, .. })| {
                ((paths + excluded) as f64).powf(f64::from(lanes) / f64::from(fewer))
            });
            let max_paths = if has_stalled || expected > most as f64 { GLANCE.min(most) } else { most };
            match self.prove(
                subject,
                &Interface { lanes, ..self.first.clone() },
                Mask::first(lanes),
                max_paths,
                Aim::Proof,
            ) {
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
    pub(super) fn over_all_inputs(&self, subject: Option<&Subject>, outcome: &mut Outcome) {
        let (settings, first) = (self.bench.settings, &self.first);
        if !settings.solving.all_inputs || outcome.is_failure() {
            return;
        }
        if !has_inputs(first) {
            return outcome.notes.push("it has no `input` memory and no argument, so that one input is all".into());
        }
        let searches = &settings.searches;
        let is_volatile = |op: &Op| op.location().is_some_and(|at| at.volatile);
        let output = subject.and_then(Subject::source);
        let has_volatiles = output.is_some()
            && output.into_iter().chain(self.bench.source).any(|side| side.kernel.ops().any(is_volatile));
        let (lanes, extent) = match self.climb(subject) {
            Climbed::Refuted(failure) => return outcome.replace_with(*failure),
            Climbed::Proved(_, extent) if extent.may_share && searches.all_schedules => {
                return leave_open(outcome, "lanes share memory, and all inputs are proved for one schedule only");
            }
            Climbed::Proved(..) if has_volatiles => {
                return leave_open(outcome, "a proof compares only the final memory, and not volatile accesses");
            }
            Climbed::Proved(lanes, extent) => (lanes, extent),
            Climbed::Open(why) => return leave_open(outcome, &why),
        };
        let has = |is_wanted: fn(ArgKind) -> bool| first.arguments.iter().any(|argument| is_wanted(argument.kind));
        let fixes_pointers = has(|kind| matches!(kind, ArgKind::Pointer { .. }));
        let leaves_out_undef = has(|kind| kind == ArgKind::Definedness);
        // A proof on all lanes takes in the runs. It does not take in another search, or inputs that it left out.
        let replaces_runs = lanes == first.lanes && !searches.all_schedules && !searches.all_paths;
        if replaces_runs && !fixes_pointers && !leaves_out_undef && !outcome.evidence.launch.is_guessed {
            (outcome.verdict, outcome.is_lawful) = (Verdict::Ok, false);
            outcome.spots.clear();
        }
        let Extent { paths, excluded, may_share } = extent;
        outcome.evidence.all_inputs =
            Some(InputProof { lanes, paths, excluded, may_share, replaces_runs, fixes_pointers, leaves_out_undef });
    }

    /// Whether some input reads an undefined predicate: its failure, or none. The error says why that is open.
    pub(super) fn settle_alarm(
        &self,
        subject: Option<&Subject>,
        program: &Program<Instr>,
    ) -> Result<Option<Outcome>, String> {
        let solving = &self.bench.settings.solving;
        let most =
            if solving.all_inputs { solving.max_paths as usize } else { ALARM_PATHS.min(solving.max_paths as usize) };
        let (input, all) = (Interface { ensures: Vec::new(), ..self.first.clone() }, Mask::first(self.first.lanes));
        let groups = if lanes_are_independent(program) { all.iter().map(Mask::lane).collect() } else { vec![all] };
        let mut doubt = None;
        for lanes in groups {
            match self.prove(subject, &input, lanes, if doubt.is_some() { 1 } else { most }, Aim::Proof) {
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
        !op.reads_mask()
            && !op.reads_any_lane()
            && !op.is_barrier()
            && !matches!(op.dest(), Some(Dest::Warp(_)))
            && !op.operands().any(is_shared)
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
