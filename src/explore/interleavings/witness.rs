//! Replays a path of the search on a whole warp, with real lanes and nothing forgotten.
//!
//! Under symmetry an edge names a part, not a lane. Of the lanes that have that part, the one that has
//! waited longest moves, and a cycle is gone round until the real lanes are back where they were.

use super::{Search, State, Turn};
use crate::explore::graph::{Edge, Graph};
use crate::kernel::{BlockId, Line, Verdict};
use crate::reference::Threads;
use crate::warp::{Access, Domain, Ending, Log, Mask, Trap, Trapped, Warp};

/// One turn of some lanes.
#[derive(Clone, Debug)]
pub struct Move {
    pub lanes: Mask,
    /// Where they stood.
    pub block: BlockId,
    pub line: Line,
    /// What they did to memory that is neither private nor constant.
    pub accesses: Vec<Access>,
    /// How many entries it added to the trace.
    pub entered: usize,
}

/// An execution of the reference.
pub struct Witness {
    /// After `Repeats`, the period is a number of moves: the last ones are the loop.
    pub ending: Ending,
    pub moves: Vec<Move>,
    /// As the execution left it, with its trace.
    pub warp: Warp,
    pub threads: Threads,
}

impl Witness {
    pub(super) fn of_any_schedule(warp: Warp) -> Witness {
        Witness { ending: Ending::Finished, moves: Vec::new(), warp, threads: Threads::default() }
    }
}

struct Replay<'a, 'search> {
    search: &'a mut Search<'search>,
    graph: &'a Graph<Turn>,
    threads: Threads,
    moves: Vec<Move>,
    /// All lanes, the one that has waited longest first.
    queue: Vec<u32>,
    stepped: Mask,
}

fn diverged() -> Box<Trap> {
    Trap::new(Verdict::Unknown, Mask::NONE, "what the search found does not replay")
}

impl Search<'_> {
    fn restart(&mut self, mut warp: Warp) -> Trapped<Threads> {
        (warp.log.trace, warp.log.accesses) = (Some(Vec::new()), Some(Vec::new()));
        self.lanes.warp = warp;
        self.start()
    }

    /// The trap that comes before any move.
    pub(super) fn replay_start(&mut self, warp: Warp) -> Option<Witness> {
        let ending = Ending::Trapped(self.restart(warp).err()?);
        Some(Witness { ending, ..Witness::of_any_schedule(self.lanes.warp.clone()) })
    }

    /// Goes to `state`, and then round `lap`, or into the trap that ended the search.
    pub(super) fn replay(&mut self, graph: &Graph<Turn>, warp: Warp, state: u32, lap: &[Edge]) -> Witness {
        let queue = warp.lanes().iter().collect();
        let threads = self.restart(warp).unwrap_or_default();
        let mut replay = Replay { search: self, graph, threads, moves: Vec::new(), queue, stepped: Mask::NONE };
        let ending = replay.run(state, lap).unwrap_or_else(Ending::Trapped);
        Witness { ending, moves: replay.moves, threads: replay.threads, warp: self.lanes.warp.clone() }
    }
}

impl Replay<'_, '_> {
    fn run(&mut self, state: u32, lap: &[Edge]) -> Trapped<Ending> {
        self.follow(&self.graph.stems()(state))?;
        if let Some(slot) = self.search.trapping {
            self.turn(state, slot)?;
            return Err(diverged());
        }
        if lap.is_empty() {
            return match (self.threads.live(), self.search.lanes.reference.enabled(&self.threads)) {
                (Mask::NONE, _) if (self.search.is_wanted)(&self.search.lanes.warp.data.memory) => Ok(Ending::Finished),
                (live, Mask::NONE) if live.any() => Ok(Ending::Stuck),
                _ => Err(diverged()),
            };
        }
        // The real state before each lap, and the moves made by then.
        let mut earlier: Vec<(State, usize)> = Vec::new();
        while self.moves.len() < Log::LONGEST {
            let now = self.state();
            // Without symmetry, the lap itself serves every lane that it has to.
            let owed =
                if self.search.lanes.footprint.is_symmetric { self.search.live_and_owed(&now).1 } else { Mask::NONE };
            let is_fair =
                |since: usize| self.moves[since..].iter().fold(owed, |rest, made| rest - made.lanes).is_empty();
            let mut same =
                earlier.iter().rev().filter(|(then, _)| then.memory == now.memory && then.parts == now.parts);
            if let Some(&(_, since)) = same.find(|&&(_, since)| is_fair(since)) {
                return Ok(Ending::Repeats { period: (self.moves.len() - since) as u64 });
            }
            earlier.push((now, self.moves.len()));
            self.follow(lap)?;
        }
        Err(diverged())
    }

    /// The real state, with a slot for each lane.
    fn state(&mut self) -> State {
        let lanes = &mut self.search.lanes;
        let parts =
            lanes.warp.lanes().iter().map(|lane| lanes.save(lane, &self.threads, self.stepped.has(lane))).collect();
        State { memory: lanes.save_memory(), parts }
    }

    fn follow(&mut self, edges: &[Edge]) -> Trapped<()> {
        edges.iter().try_for_each(|&edge| self.turn(self.graph.source(edge), self.graph.label(edge).slot()))
    }

    fn turn(&mut self, from: u32, slot: usize) -> Trapped<()> {
        let (expected, real) = (State::read(self.graph.states.get(from)), self.state());
        let position = self.queue.iter().position(|&lane| real.parts[lane as usize] == expected.parts[slot]);
        let lane = self.queue.remove(position.filter(|_| real.memory == expected.memory).ok_or_else(diverged)?);
        self.queue.push(lane);
        let (movers, lanes) = (self.search.company(&self.threads, lane), &mut self.search.lanes);
        let place = &self.threads.group_of(lane).ok_or_else(diverged)?.0;
        let line = lanes.reference.next_op(place).map_or(lanes.reference.kernel.blocks[place.block].line, |op| op.line);
        let (block, logged) = (place.block, lanes.warp.log.accesses.as_ref().map_or(0, Vec::len));
        let traced = |warp: &Warp| warp.log.trace.as_ref().map_or(0, Vec::len);
        let before = traced(&lanes.warp);
        let made = lanes.advance(&mut self.threads, movers);
        let accesses = lanes.warp.log.accesses.as_ref().map_or(Vec::new(), |all| all[logged..].to_vec());
        self.moves.push(Move { lanes: movers, block, line, accesses, entered: traced(&lanes.warp) - before });
        self.stepped |= movers;
        made
    }
}
