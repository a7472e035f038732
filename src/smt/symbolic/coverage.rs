//! Solves for inputs that take the edges, and split the branches, that other inputs missed.
//!
//! It searches forks as a proof does, but takes first those at branches that still lack something, and
//! stops early. Its effort is counted in queries and steps, so every run gives the same inputs.

use std::borrow::{Borrow, BorrowMut};
use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use serde::Serialize;

use super::domain::Symbolic;
use super::forks::{Fork, Forker, Side};
use super::inputs::Values;
use super::path::{Bounds, Path, Session};
use super::solvable::Solvable;
use crate::analysis::Cfg;
use crate::kernel::{BlockId, Dest, Interface, Kernel, Mark, Op, OpKind, Operand, Verdict};
use crate::smt::Limits;
use crate::smt::query::{Effort, GaveUp, isolated};
use crate::warp::{Domain, Ending, Mask, Trapped, Warp};

const BOUNDS: Bounds = Bounds { unroll: 32, work: 500_000 };
/// A run that takes this much work counts as a query.
const WORK_OF_A_QUERY: u64 = 50_000;
const EFFORT: Effort = Effort::Steps(1_000_000);
/// A query that spends all of that counts as this many more.
const TOO_HARD: usize = 16;
/// The forks that one branch is given before it waits its turn with all others.
const TRIES: usize = 8;

/// What a kernel's inputs have done at its branches and switches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub edges: usize,
    pub edges_taken: usize,
    pub branches: usize,
    pub branches_diverged: usize,
    /// How many inputs the solver added.
    pub solved_inputs: usize,
    /// Whether every path was tried, so that no input can add anything.
    pub is_complete: bool,
    /// The edges that no input took.
    #[serde(skip)]
    pub missed: Vec<(BlockId, BlockId)>,
}

/// The edges taken and the branches split by some runs.
#[derive(Clone, Default)]
struct Seen {
    edges: BTreeSet<(BlockId, BlockId)>,
    splits: BTreeSet<BlockId>,
}

/// A domain that can be told which branch it is deciding.
trait Steered: Domain + Borrow<Warp> {
    fn at_branch(&mut self, _branch: Option<BlockId>) {}
}

impl Steered for Warp {}

impl Steered for Symbolic<'_, '_> {
    fn at_branch(&mut self, branch: Option<BlockId>) {
        self.path.branch = branch;
    }
}

/// Follows the reference's lanes by its marks.
struct Watched<D> {
    inner: D,
    /// Where the lanes of each warp are.
    blocks: Vec<[Option<BlockId>; 64]>,
    /// The branch that was last tested and by whom, and where the first of those lanes went.
    tested: Option<(BlockId, Mask, Option<BlockId>)>,
    seen: Seen,
}

impl<D: Steered> Watched<D> {
    fn new(inner: D) -> Watched<D> {
        let blocks = vec![[None; 64]; inner.borrow().seating.warps()];
        Watched { inner, blocks, tested: None, seen: Seen::default() }
    }

    fn decide(&mut self, active: Mask, decide: impl FnOnce(&mut D) -> Trapped<Mask>) -> Trapped<Mask> {
        let branch = active.lowest().and_then(|lane| self.blocks[self.inner.borrow().current][lane as usize]);
        // A switch goes on testing the lanes that no case has taken yet.
        let goes_on = self.tested.is_some_and(|(block, waiting, _)| Some(block) == branch && waiting == active);
        if !goes_on && active.any() {
            self.tested = branch.map(|block| (block, active, None));
        }
        self.inner.at_branch(branch);
        let decided = decide(&mut self.inner);
        self.inner.at_branch(None);
        decided
    }

    fn enter(&mut self, to: BlockId, lanes: Mask) {
        let blocks = &mut self.blocks[self.inner.borrow().current];
        lanes.iter().for_each(|lane| blocks[lane as usize] = Some(to));
        if let Some((from, waiting, first)) = self.tested.as_mut().filter(|(_, waiting, _)| waiting.covers(lanes)) {
            *waiting -= lanes;
            self.seen.edges.insert((*from, to));
            self.seen.splits.extend((*first.get_or_insert(to) != to).then_some(*from));
        }
    }
}

impl Borrow<Warp> for Watched<Warp> {
    fn borrow(&self) -> &Warp {
        &self.inner
    }
}

impl BorrowMut<Warp> for Watched<Warp> {
    fn borrow_mut(&mut self) -> &mut Warp {
        &mut self.inner
    }
}

impl<D: Steered> Domain for Watched<D> {
    fn lanes(&self) -> Mask {
        self.inner.lanes()
    }

    fn run(&mut self, ops: &[Op], active: Mask) -> Trapped<()> {
        match *ops {
            [Op { kind: OpKind::Mark(Mark::Block(to)), .. }] => self.enter(to, active),
            // What was tested before other operations was no branch, but the mask of a sync.
            _ => self.tested = None,
        }
        self.inner.run(ops, active)
    }

    fn test(&mut self, condition: Operand, active: Mask) -> Trapped<Mask> {
        self.decide(active, |inner| inner.test(condition, active))
    }

    fn equals(&mut self, value: Operand, width: u8, case: u64, active: Mask) -> Trapped<Mask> {
        self.decide(active, |inner| inner.equals(value, width, case, active))
    }

    fn read(&mut self, value: Operand, lane: u32) -> Trapped<u64> {
        self.inner.read(value, lane)
    }

    fn peek(&self, value: Operand, width: u8, lane: u32) -> Option<u64> {
        self.inner.peek(value, width, lane)
    }

    fn assign(&mut self, dest: Dest, value: Option<u64>, active: Mask) {
        self.inner.assign(dest, value, active);
    }

    fn taken_first(&mut self, by_rule: bool) -> bool {
        self.inner.taken_first(by_rule)
    }

    fn gather(&mut self) {
        self.inner.gather();
    }
}

/// What is still to be seen.
struct Goals {
    all: Seen,
    left: Seen,
}

impl Goals {
    fn of(kernel: &Kernel) -> Goals {
        let (cfg, mut all) = (Cfg::of(kernel), Seen::default());
        for &from in
            cfg.order().iter().filter(|&&from| cfg.successors(from).any(|to| Some(to) != cfg.successors(from).next()))
        {
            all.edges.extend(cfg.successors(from).map(|to| (from, to)));
            all.splits.insert(from);
        }
        Goals { left: all.clone(), all }
    }

    /// Gives whether `seen` met any.
    fn meet(&mut self, seen: &Seen) -> bool {
        let mut met_any = false;
        for edge in &seen.edges {
            met_any |= self.left.edges.remove(edge);
        }
        for branch in &seen.splits {
            met_any |= self.left.splits.remove(branch);
        }
        met_any
    }

    fn lacks_edge_of(&self, branch: BlockId) -> bool {
        self.left.edges.range((branch, Kernel::ENTRY)..).next().is_some_and(|&(from, _)| from == branch)
    }
}

/// Finds inputs for `kernel`, which `runner` runs, with at most `queries` queries. `known` are the inputs so far,
/// and the search sets out from `start`.
pub fn cover(
    kernel: &Kernel,
    runner: Solvable,
    start: &Interface,
    known: &[&Interface],
    queries: usize,
    limits: &Limits,
) -> Result<(Coverage, Vec<Interface>), GaveUp> {
    let mut goals = Goals::of(kernel);
    for &input in known {
        let mut watched = Watched::new(runner.warp(input));
        let ending = runner.runner.drive_concretely(&mut watched, runner.max_steps);
        // The file's own input may run for longer than this looks.
        if matches!(ending, Ending::Finished | Ending::OutOfSteps) {
            goals.meet(&watched.seen);
        }
    }
    let (mut solved, mut is_complete) = (Vec::new(), false);
    if !goals.left.edges.is_empty() || (start.lanes > 1 && !goals.left.splits.is_empty()) {
        is_complete = isolated(|| search(runner, start, &mut goals, &mut solved, queries, limits))?;
    }
    let coverage = Coverage {
        edges: goals.all.edges.len(),
        edges_taken: goals.all.edges.len() - goals.left.edges.len(),
        branches: goals.all.splits.len(),
        branches_diverged: goals.all.splits.len() - goals.left.splits.len(),
        solved_inputs: solved.len(),
        is_complete,
        missed: goals.left.edges.into_iter().collect(),
    };
    Ok((coverage, solved))
}

/// Gives whether every path was tried.
fn search(
    runner: Solvable,
    first: &Interface,
    goals: &mut Goals,
    solved: &mut Vec<Interface>,
    queries: usize,
    limits: &Limits,
) -> Result<bool, GaveUp> {
    let (session, binding) = (Session::new(first), runner.binding(first));
    let (mut forker, mut forks) = (Forker::new(&session, limits), Vec::<Fork>::new());
    let mut tries: IndexVec<BlockId, usize> = index_vec![0; goals.all.splits.last().map_or(0, |last| last.index() + 1)];
    let (mut side, mut is_complete, mut runs) = (Side::Reached(Values::new(), Vec::new()), true, 0);
    loop {
        if matches!(side, Side::TooHard) {
            (is_complete, runs) = (false, runs + TOO_HARD);
        }
        if let Side::Reached(values, script) = side {
            let (input, scripted) = (session.unknowns.input(&values), script.len());
            let mut path = Path::new(&session, values, script, BOUNDS);
            let ending = runner.run(&mut Watched::new(Symbolic::new(runner.warp(&input), &binding, &mut path)));
            is_complete &= match ending {
                Ending::Trapped(trap) => trap.verdict != Verdict::Unknown,
                other => other == Ending::Finished,
            };
            // Only a run without the solver counts, which also goes on where that one was cut off.
            let mut watched = Watched::new(runner.warp(&input));
            // The check lets a buffer grow where this reaches past what is stored.
            watched.inner.log.misses = Some(Vec::new());
            if runner.run(&mut watched) == Ending::Finished && goals.meet(&watched.seen) {
                solved.push(input);
            }
            runs += 1 + (path.work / WORK_OF_A_QUERY) as usize;
            forks.extend(Fork::all_of(path, scripted));
        }
        // A missing edge comes before a missing split, and both before forks that only lead elsewhere.
        let rank = |fork: &Fork| match (fork.decision().branch, fork.decision().can_split) {
            (Some(branch), _) if goals.lacks_edge_of(branch) && tries[branch] < TRIES => (0, tries[branch]),
            (Some(branch), true) if goals.left.splits.contains(&branch) && tries[branch] < TRIES => (1, tries[branch]),
            (branch, _) => (2, branch.and_then(|branch| tries.get(branch)).copied().unwrap_or(0)),
        };
        let Some((next, (class, _))) = forks.iter().map(rank).enumerate().min_by_key(|&(_, rank)| rank) else {
            return Ok(is_complete);
        };
        if forker.queries >= queries || runs > queries || (class == 2 && goals.left.edges.is_empty()) {
            return Ok(false);
        }
        let fork = forks.remove(next);
        fork.decision().branch.and_then(|branch| tries.get_mut(branch)).into_iter().for_each(|tries| *tries += 1);
        side = forker.take(&fork, EFFORT)?;
    }
}
