//! Proves a machine program against its kernel on every path of every lane.
//!
//! The kernel's data is left out. At a `.branch` mark each lane takes any side, and its place in the
//! kernel is tracked beside the machine's state and the flags and masks that the lowering added. That
//! space is finite. If no state in it breaks these rules, they hold for all inputs and any number of trips:
//!
//! 1. A lane enters exactly the blocks of its own path, and runs exactly their operations, in order.
//! 2. Registers that the kernel can read before it writes them are set to 0 first.
//! 3. No undefined bit, and none of the kernel's data but a condition at its branch, steers the machine.
//! 4. The machine breaks no rule of its own, is never stuck, and never loops while no lane advances.
//! 5. When it finishes, every lane has reached an `exit`.
//!
//! A cycle on which lanes do advance is taken for a loop of the kernel, so nothing is said about waiting
//! through memory. A path that fails may be one that no input takes.

mod dead;
mod domain;
mod facts;
mod matching;
mod places;
mod symmetry;
mod values;

use dead::Dead;
use domain::{Free, Now};
pub use facts::Facts;
use facts::Spread;
use matching::Matching;
use places::{Place, Stage};
use symmetry::Symmetry;

use super::cycles::{self, Scheduler};
use super::graph::{Graph, Stop, System};
use super::store::{Reader, Store, Writer};
use super::{Bound, Reduction, Settings, Size};
use crate::kernel::{Line, Terminator, Verdict};
use crate::machine::{Executable, Execution, Pc, Step, Unsupported};
use crate::warp::{Domain, Entered, Mask, SideOrder, Trap, Trapped};

/// An edge that meets no branch mark ends after this many steps, so that an endless loop becomes a cycle.
const LONGEST_EDGE: u64 = 256;

pub struct Proof {
    pub size: Size,
    /// Where the search gave up, if it did.
    pub bound: Option<Bound>,
    pub failure: Option<Failure>,
}

/// A shortest way to break a rule. It has been replayed.
#[derive(Debug)]
pub struct Failure {
    /// `Unknown` where the program may be right for a reason that the proof cannot see.
    pub verdict: Verdict,
    pub message: String,
    pub lanes: Mask,
    pub line: Line,
    /// The blocks that lanes entered on the way.
    pub trace: Vec<Entered>,
    /// Whether the failure is the last of those entries, and not something after it.
    pub is_last_step_wrong: bool,
}

/// What is to be proved.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub facts: &'a Facts<'a>,
    pub program: &'a dyn Executable,
    pub lanes: u32,
    pub sides: SideOrder,
    /// Whether the other side of a branch may run first too.
    pub vary_sides: bool,
    pub settings: &'a Settings,
}

impl Claim<'_> {
    pub fn prove(&self) -> Result<Proof, Unsupported> {
        let matching = Matching::of(self.facts, self.program.code())?;
        let (mut proof, is_doubtful) = self.prove_with(&matching, Spread::Invariant);
        // The program may rely on a condition being uniform that is, though only by the paths that lanes take.
        if let Some(failure) = proof.failure.as_mut().filter(|_| is_doubtful) {
            match self.prove_with(&matching, Spread::ByPath).0.failure {
                Some(sure) => *failure = sure,
                None => {
                    failure.verdict = Verdict::Unknown;
                    failure.message += ", if lanes can part on a condition that depends on neither the lane nor memory";
                }
            }
        }
        Ok(proof)
    }

    /// Also gives whether lanes parted on a condition that may be uniform, on their way to the failure.
    fn prove_with(&self, matching: &Matching, uniform: Spread) -> (Proof, bool) {
        let forgets = self.settings.uses(Reduction::DeadRegisters);
        let mut dead = forgets.then(|| Dead::guess(self.program, matching)).flatten();
        let mut symmetry =
            self.settings.uses(Reduction::Symmetry).then(|| Symmetry::of(self.program, matching)).flatten();
        loop {
            let mut search = Search::new(self, matching, uniform);
            (search.free.dead, search.symmetry) = (dead.as_ref(), symmetry.as_ref());
            let (mut proof, way) = search.run(self.settings);
            drop(search);
            let Some(way) = way else { return (proof, false) };
            // A way through sorted states is none that real lanes can follow.
            if symmetry.take().is_some() {
                continue;
            }
            let mut replay = Search::new(self, matching, uniform);
            proof.failure = replay.replay(&way);
            if proof.failure.is_some() {
                return (proof, replay.free.has_parted_by_path);
            }
            if dead.take().is_none() {
                let trap = Trap::new(Verdict::Unknown, Mask::NONE, "what the search found does not replay");
                return (Proof { failure: Some(replay.explain(*trap)), ..proof }, false);
            }
        }
    }
}

/// An edge's label.
#[derive(Clone, Copy)]
struct Decision {
    /// The number of its choices among the scripts.
    script: u32,
    has_progressed: bool,
}

/// Takes only the edges on which no lane advances.
struct Idle;

impl Scheduler<Decision> for Idle {
    fn allows(&self, decision: Decision) -> bool {
        !decision.has_progressed
    }
}

/// The way to a failure.
struct Way {
    script: Vec<u8>,
    edges: usize,
    /// Whether it ends by going once round an idle cycle.
    is_lasso: bool,
}

struct Search<'a> {
    program: &'a dyn Executable,
    execution: Box<dyn Execution + 'a>,
    free: Free<'a>,
    symmetry: Option<&'a Symmetry>,
    before: Now,
    scripts: Store,
    key: Writer,
    has_idle_edges: bool,
    last_issued: Pc,
}

impl<'a> Search<'a> {
    fn new(claim: &Claim<'a>, matching: &'a Matching, uniform: Spread) -> Search<'a> {
        let mut free = Free::new(claim.facts, matching, claim.lanes, uniform, claim.sides, claim.vary_sides);
        Search {
            program: claim.program,
            execution: claim.program.start(&mut free),
            before: free.now.clone(),
            free,
            symmetry: None,
            scripts: Store::new(),
            key: Writer::default(),
            has_idle_edges: false,
            last_issued: Pc::new(0),
        }
    }

    fn save(&mut self) {
        self.free.forget_dead_registers();
        if let Some(symmetry) = self.symmetry {
            symmetry.sort(&mut self.free.now, &mut *self.execution);
        }
        let machine_state = self.execution.save();
        self.free.now.write(self.key.clear().number(machine_state));
    }

    fn run(&mut self, settings: &Settings) -> (Proof, Option<Way>) {
        self.save();
        let start = self.key.0.clone();
        let graph = Graph::search(self, &start, settings);
        let end = match graph.stop {
            Some(Stop::Found) => Some((graph.current(), Vec::new())),
            _ => self.has_idle_edges.then(|| cycles::nearest(&graph, &Idle)).flatten(),
        };
        let way = end.map(|(state, lap)| {
            let edges = [graph.stems()(state), lap.clone()].concat();
            let made = edges.iter().flat_map(|&edge| self.scripts.get(graph.label(edge).script));
            let last = if lap.is_empty() { &self.free.choices.script[..] } else { &[] };
            let script = made.chain(last).copied().collect();
            Way { script, edges: edges.len() + usize::from(lap.is_empty()), is_lasso: !lap.is_empty() }
        });
        (Proof { size: graph.size(), bound: graph.bound(), failure: None }, way)
    }

    /// Runs to the next branch mark. Gives the steps taken, or `None` if the program has ended well.
    fn run_edge(&mut self) -> Trapped<Option<u64>> {
        self.free.resume()?;
        let mut steps = 0;
        while steps < LONGEST_EDGE && self.free.now.pending.is_none() {
            let step = self.execution.step(&mut self.free)?;
            self.free.require_order(false)?;
            match step {
                Step::Issued(pc, _) => self.last_issued = pc,
                Step::Stuck => return Err(self.hangs("can never move again")),
                Step::Finished => {
                    let kernel = self.free.facts.kernel;
                    let is_lost =
                        |at: &Place| at.stage != Stage::Exited && at.terminator(kernel) != Some(&Terminator::Exit);
                    return match self.free.now.places.iter().position(is_lost) {
                        Some(lane) => Err(self.free.strays(lane as u32, "is lost: the program ends")),
                        None => Ok(None),
                    };
                }
            }
            steps += 1;
        }
        Ok(Some(steps))
    }

    #[cold]
    fn hangs(&self, how: &str) -> Box<Trap> {
        let left = (0..).zip(&self.free.now.places).filter(|(_, at)| at.stage != Stage::Exited).map(|(lane, _)| lane);
        let (left, place): (Mask, _) = (left.collect(), self.program.code().place(self.last_issued));
        let lanes = if left.any() { left } else { self.free.lanes() };
        Trap::new(Verdict::Deadlock, lanes, format!("after {place}, {lanes} {how}"))
    }

    /// Goes the way again from the start, with nothing forgotten.
    fn replay(&mut self, way: &Way) -> Option<Failure> {
        self.free.trace = Some(Vec::new());
        self.free.choices.script.clone_from(&way.script);
        let trap = (0..way.edges).find_map(|_| self.run_edge().err());
        let trap = trap
            .or_else(|| way.is_lasso.then(|| self.hangs("can be kept in a loop that enters no block of the kernel")))?;
        Some(self.explain(*trap))
    }

    fn explain(&mut self, trap: Trap) -> Failure {
        let Trap { mut verdict, lanes, mut message, line, undefined, .. } = trap;
        let name = |operand| self.program.code().spelling().operand(operand);
        match (undefined, self.free.peek) {
            (Some(_), Some(peek)) => {
                verdict = if peek.as_condition { Verdict::Mismatch } else { Verdict::Unknown };
                message =
                    format!("`{}` {message} in {lanes}, other than as the condition of a branch", name(peek.operand));
            }
            (Some(operand), None) => message = format!("`{}` is undefined in {lanes}, and {message}", name(operand)),
            _ if verdict == Verdict::Fault => message = format!("{lanes}: {message}"),
            _ => {}
        }
        let line = if line.number().is_some() { line } else { self.program.line(self.last_issued) };
        Failure {
            verdict,
            message,
            lanes,
            line,
            trace: self.free.trace.take().unwrap_or_default(),
            is_last_step_wrong: self.free.has_entered_wrongly,
        }
    }
}

impl System for Search<'_> {
    type Label = Decision;

    fn expand(&mut self, state: &[u8], graph: &mut Graph<Decision>) -> Result<(), Stop> {
        let mut state = Reader(state);
        let machine_state = state.id();
        self.before.read(&mut state);
        self.execution.restore(machine_state);
        if let Some(symmetry) = self.symmetry {
            self.free.twins = symmetry.twins(&mut self.before, &mut *self.execution);
        }
        loop {
            self.free.now.copy_from(&self.before);
            self.free.has_progressed = false;
            let steps = self.run_edge().map_err(|_| Stop::Found)?;
            if steps.is_some() {
                let (choices, has_progressed) = (&mut self.free.choices, self.free.has_progressed);
                choices.script.resize(choices.options.len(), 0);
                let script = self.scripts.intern(&choices.script);
                self.has_idle_edges |= !has_progressed;
                let size = self.execution.saved_bytes();
                self.save();
                graph.reserve(self.execution.saved_bytes() - size)?;
                graph.add(Decision { script, has_progressed }, &self.key.0)?;
            }
            graph.spend(1 + steps.unwrap_or(0))?;
            if !self.free.choices.advance() {
                return Ok(());
            }
            self.execution.restore(machine_state);
        }
    }

    fn size_in_bytes(&self) -> usize {
        self.scripts.size_in_bytes() + self.execution.saved_bytes()
    }
}
