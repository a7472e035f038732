//! Searches all inputs for one on which a subject goes wrong.
//!
//! The source and the subject run on one path. That their memories agree, and that each `ensure` line
//! holds, are two more decisions on it, so an input that breaks either is found as any fork's is. When no
//! fork is left, every input has been on some path.
//!
//! A path proves something only if the subject, in its one schedule, ends as the source does in some
//! legal one. Anything else is a mere suspicion, which the caller has to confirm without the solver.

use std::collections::{BTreeSet, VecDeque};

use z3::ast::Bool;

use super::domain::{Binding, Symbolic};
use super::forks::{Fork, Forker, Side};
use super::inputs::Values;
use super::memory::{Cells, View};
use super::path::{Bounds, Counting, Path, Session};
use super::solvable::Solvable;
use super::term::{Term, number};
use crate::kernel::{self, Ensure, Interface, Relation, Verdict};
use crate::reference::Guide;
use crate::run::Origin;
use crate::smt::Limits;
use crate::smt::query::{Effort, GaveUp, isolated};
use crate::warp::{Ending, Mask, Schedule, Sharing, Sizes, Trapped, Value, Warp};

/// For one path.
const WORK: u64 = 100_000_000;
/// Once there can be no proof, this many more forks are tried for a failure, with this effort each.
const LAST_FORKS: u64 = 200;
const WORK_OF_A_FORK: u64 = 200_000;
/// The bounds of a path when only a failure counts.
const QUICK_BOUNDS: Bounds = Bounds { unroll: 4, work: 200_000 };
const LAST_EFFORT: Effort = Effort::Steps(1_000_000);

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// Where the search starts. Its `ensure` lines are part of the claim.
    pub input: &'a Interface,
    /// The lanes that run.
    pub lanes: Mask,
    /// The subject's. Its list of choices is not followed.
    pub schedule: &'a Schedule,
    /// Inputs on which this has undefined behaviour are left out, and the subject has to refine it.
    pub source: Option<Solvable<'a>>,
    /// It has to finish.
    pub subject: Option<Solvable<'a>>,
    /// How often one lane's way may depend on the input.
    pub unroll: u32,
    pub max_paths: usize,
    pub aim: Aim,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    Proof,
    /// Only a failure counts, and little is spent on finding one.
    Refutation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspicion {
    /// The subject does not finish, or not as the source does.
    Subject,
    /// An `ensure` line fails.
    Ensure,
}

/// What a proof covers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub paths: usize,
    /// The other paths, on which the source has undefined behaviour.
    pub excluded: usize,
    /// Whether some lane may touch what another writes, so that other schedules could end otherwise.
    pub may_share: bool,
}

#[derive(Debug)]
pub enum Proof<F> {
    Holds(Extent),
    Refuted(F),
    /// There are more paths than were allowed.
    TooManyPaths,
    Open(String),
}

enum Finding {
    Holds,
    Excluded,
    Suspect(Suspicion, &'static str),
    CutOff(String),
}

/// What a run left.
struct End<'a> {
    ending: Ending,
    warp: Warp,
    cells: Cells,
    binding: &'a Binding,
}

impl End<'_> {
    fn shares_memory(&self) -> bool {
        self.warp.sharing.as_ref().is_some_and(|sharing| sharing.found)
    }

    fn view<'a>(&'a self, session: &'a Session<'a>) -> View<'a> {
        let inputs = &self.binding.buffers.raw;
        View { memory: &self.warp.data.memory, cells: &self.cells, inputs, unknowns: &session.unknowns }
    }
}

fn run_on<'a>(warp: Warp, binding: &'a Binding, path: &mut Path, run: impl FnOnce(&mut Symbolic) -> Ending) -> End<'a> {
    let mut domain = Symbolic::new(warp, binding, path);
    End { ending: run(&mut domain), warp: domain.warp, cells: domain.cells, binding }
}

impl Claim<'_> {
    /// `confirm` replays a suspect input, and gives the failure if there is one.
    pub fn prove<F: Send + Sync>(
        &self,
        limits: &Limits,
        mut confirm: impl FnMut(&Interface, Suspicion) -> Option<F> + Send + Sync,
    ) -> Proof<F> {
        isolated(|| {
            let session = Session::new(self.input);
            let bindings =
                [self.source, self.subject].map(|side| side.map(|side| side.binding(self.input)).unwrap_or_default());
            let (mut forker, mut forks) = (Forker::new(&session, limits), VecDeque::new());
            let (mut extent, mut tried) = (Extent::default(), 0);
            let (mut doubt, mut last_forks, bounds) = match self.aim {
                Aim::Proof => (None, LAST_FORKS, Bounds { unroll: self.unroll, work: WORK }),
                Aim::Refutation => (Some("no proof was asked for".into()), 2 * self.max_paths as u64, QUICK_BOUNDS),
            };
            let mut side = Side::Reached(Values::new(), Vec::new());
            loop {
                let cost = if matches!(side, Side::TooHard) { 20 } else { 1 };
                if let Side::Reached(values, script) = side {
                    if tried == self.max_paths {
                        return doubt.map_or(Proof::TooManyPaths, Proof::Open);
                    }
                    let (input, scripted) = (session.unknowns.input(&values), script.len());
                    let mut path = Path::new(&session, values, script, bounds);
                    path.lanes = self.lanes;
                    match self
                        .examine(&input, &bindings, &mut path)
                        .unwrap_or_else(|trap| Finding::CutOff(trap.message))
                    {
                        Finding::Holds => extent.paths += 1,
                        Finding::Excluded => extent.excluded += 1,
                        Finding::CutOff(why) => doubt = doubt.or(Some(why)),
                        Finding::Suspect(suspicion, why) => match confirm(&input, suspicion) {
                            Some(failure) => return Proof::Refuted(failure),
                            None => doubt = doubt.or(Some(why.into())),
                        },
                    }
                    tried += 1;
                    // A long path uses up the last forks sooner.
                    last_forks = last_forks.saturating_sub(doubt.as_ref().map_or(0, |_| path.work / WORK_OF_A_FORK));
                    extent.may_share |= path.may_share;
                    forks.extend(Fork::all_of(path, scripted));
                }
                last_forks = last_forks.saturating_sub(doubt.as_ref().map_or(0, |_| cost));
                let Some(fork) = forks.pop_front().filter(|_| last_forks > 0) else {
                    return doubt.map_or(Proof::Holds(extent), Proof::Open);
                };
                side = match forker.take(&fork, if doubt.is_some() { LAST_EFFORT } else { Effort::Unbounded }) {
                    Ok(side) => side,
                    Err(GaveUp(why)) if doubt.is_none() => {
                        doubt = Some(why);
                        Side::TooHard
                    }
                    Err(_) => return Proof::Open(doubt.unwrap_or_default()),
                };
            }
        })
    }

    fn examine(&self, input: &Interface, [of_source, of_subject]: &[Binding; 2], path: &mut Path) -> Trapped<Finding> {
        let mut source = self.source.map(|runner| {
            let mut warp = runner.warp(input);
            if self.aim == Aim::Proof {
                warp.sizes = Sizes::recorded(&warp.data.memory);
            }
            warp.sharing = Some(Sharing::new(&warp.data.memory, Default::default()));
            run_on(warp, of_source, path, |domain| runner.run(domain))
        });
        match source.as_ref().map(|source| &source.ending) {
            None | Some(Ending::Finished) => {}
            Some(Ending::Trapped(trap)) if trap.verdict == Verdict::Unknown => return Err(trap.clone()),
            Some(Ending::Trapped(_)) => return Ok(Finding::Excluded),
            Some(Ending::Stuck) => return Ok(Finding::CutOff("the source never ends on some input".into())),
            Some(_) => {
                let steps = self.source.map_or(0, |source| source.max_steps);
                return Ok(Finding::CutOff(format!(
                    "a loop is cut off: the source passes {steps} steps (--max-steps)"
                )));
            }
        }
        if source.as_ref().is_some_and(|source| source.warp.log.widened && source.warp.log.stored_undefined) {
            return Ok(Finding::CutOff(
                "the source's undefined bits may stand for more values than it can give".into(),
            ));
        }
        let is_shared = source.as_ref().is_some_and(End::shares_memory);
        path.may_share |= is_shared;
        let mut subject = None;
        if let Some(runner) = self.subject {
            let mut warp = runner.warp(input);
            warp.may_store_undefined |= source.as_ref().is_some_and(|source| source.warp.log.stored_undefined);
            if let Some(Sizes::Recorded(reaches)) = source.as_ref().map(|source| &source.warp.sizes) {
                warp.sizes = Sizes::limited(reaches, runner.runner.origin == Origin::Compiled);
            }
            warp.schedule = Schedule { choices: None, ..self.schedule.clone() };
            (warp.log.accesses, warp.sharing) =
                (is_shared.then(Vec::new), Some(Sharing::new(&warp.data.memory, Default::default())));
            let end = run_on(warp, of_subject, path, |domain| {
                if runner.runner.program().is_some() {
                    domain.counting = Counting::Forks;
                }
                runner.run(domain)
            });
            match &end.ending {
                Ending::Finished => {}
                Ending::Trapped(trap) if trap.verdict == Verdict::Unknown => return Err(trap.clone()),
                _ => {
                    return Ok(Finding::Suspect(
                        Suspicion::Subject,
                        "on some input a run does not finish, yet its replay shows nothing",
                    ));
                }
            }
            if is_shared && let Some(followed) = self.follow(input, &end.warp, of_source, path) {
                source = Some(followed);
            }
            if !source.as_ref().map_or(Ok(true), |source| decide_refinement(&end, source, path))? {
                let why = "on some input the results differ, in a way that may be lawful: through another order of \
                           accesses, other lanes meeting, or the value that a freeze picks";
                return Ok(Finding::Suspect(Suspicion::Subject, why));
            }
            path.may_share |= end.shares_memory();
            subject = Some(end);
        }
        if let Some(end) = subject.or(source)
            && !decide_ensures(input, &end, path)?
        {
            return Ok(Finding::Suspect(
                Suspicion::Ensure,
                "on some input an `ensure` line fails, yet its replay shows nothing",
            ));
        }
        Ok(Finding::Holds)
    }

    /// The source's run in the subject's order of accesses, if that gives the subject's memory.
    fn follow<'a>(&self, input: &Interface, subject: &Warp, binding: &'a Binding, path: &mut Path) -> Option<End<'a>> {
        let source = self.source?;
        let (reference, warp) = (source.runner.reference()?, |input| source.warp(input));
        let steps = source.max_steps * u64::from(input.lanes);
        let guides = [false, true].map(|ordered_only| Guide {
            accesses: subject.log.accesses.as_deref().unwrap_or_default(),
            ordered_only,
            meetings: None,
        });
        let guide = guides.into_iter().find(|&guide| {
            let mut warp = warp(input);
            reference.follow(guide, &mut warp, steps) == Ending::Finished
                && subject.data.memory.first_difference(&warp.data.memory).is_none()
        })?;
        let end = run_on(warp(input), binding, path, |domain| reference.follow(guide, domain, steps));
        (end.ending == Ending::Finished).then_some(end)
    }
}

/// Whether the subject's observed memory refines the source's. If so, the path keeps to inputs where it does.
fn decide_refinement(subject: &End, source: &End, path: &mut Path) -> Trapped<bool> {
    let (ours, theirs) = (subject.view(path.session), source.view(path.session));
    if ours.memory.first_difference(theirs.memory).is_some() {
        return Ok(false);
    }
    for (their_id, their) in theirs.memory.extents.iter_enumerated().filter(|(_, extent)| extent.space.is_observed()) {
        let Some(our_id) = ours.memory.extents.position(|extent| extent.name == their.name) else { continue };
        let our = &ours.memory.extents[our_id];
        let words: BTreeSet<usize> = ours.written_words(our_id).chain(theirs.written_words(their_id)).collect();
        for offset in words.into_iter().map(|word| 4 * word).filter(|&offset| offset < our.bytes.min(their.bytes)) {
            let both = |offset, size| {
                (
                    ours.term_or_value(our_id, our.start + offset, size),
                    theirs.term_or_value(their_id, their.start + offset, size),
                )
            };
            let size = (our.bytes.min(their.bytes) - offset).min(4);
            let pairs = match both(offset, size) {
                (ours, theirs) if ours.taint.is_none() && theirs.taint.is_none() => vec![(ours, theirs)],
                // Poison is kept byte by byte.
                _ => (offset..offset + size).map(|byte| both(byte, 1)).collect(),
            };
            for (ours, theirs) in pairs.into_iter().filter(|(ours, theirs)| ours != theirs) {
                path.decide(&ours.refines(&theirs), true)?;
            }
        }
    }
    Ok(true)
}

/// Whether every `ensure` line holds, with a decision for each until one fails.
fn decide_ensures(input: &Interface, end: &End, path: &mut Path) -> Trapped<bool> {
    let view = end.view(path.session);
    let side = |term: kernel::Term, lane| -> Option<(Term, Value)> {
        let (name, index) = match term {
            kernel::Term::Word(buffer, index) => (&input.buffers[buffer].name, index.value(lane, input.lanes) as usize),
            kernel::Term::Number(literal) => {
                let value = u64::from(literal.value(lane, input.lanes));
                return Some((number(value, 32).into(), Value::of(value)));
            }
        };
        let buffer = view.memory.extents.position(|extent| extent.name == *name)?;
        let extent = &view.memory.extents[buffer];
        let (at, size) =
            (extent.start + 4 * index, extent.bytes.checked_sub(4 * index).filter(|&left| left > 0)?.min(4));
        Some((view.term_or_value(buffer, at, size), view.memory.read(at, size)))
    };
    for (&Ensure { left, relation, right, .. }, lane) in
        input.ensures.iter().flat_map(|ensure| (0..input.lanes).map(move |lane| (ensure, lane)))
    {
        let Some(((left, left_value), (right, right_value))) = side(left, lane).zip(side(right, lane)) else {
            return Ok(false);
        };
        let (a, b) = (left.bits(32), right.bits(32));
        let related = match relation {
            Relation::Equal => a.eq(b),
            Relation::Unequal => !a.eq(b),
            Relation::Less => a.bvult(b),
            Relation::AtMost => a.bvule(b),
            Relation::Greater => a.bvugt(b),
            Relation::AtLeast => a.bvuge(b),
        };
        let values = left_value.defined().zip(right_value.defined());
        if !values.is_some_and(|(left, right)| relation.holds(left as u32, right as u32)) {
            return Ok(false);
        }
        path.decide(&Bool::and(&[left.is_defined(), right.is_defined(), related]), true)?;
    }
    Ok(true)
}
