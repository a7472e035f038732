//! Every interleaving of the reference's lanes.
//!
//! A state is a row of numbers: one for the shared memory, and one for each lane's part, which is its
//! place, its registers and its own pieces of memory. The same part meets the same memory in very many
//! states, so each move is made once by the reference and then looked up.
//!
//! The reductions keep every outcome and every fair cycle:
//!
//! - *Partial order.* A move takes in the steps after it that no other lane can see. They commute with
//!   all other steps, and the lane that takes them has moved already, so it is owed the same turns.
//!   A kernel whose lanes share no byte in one run shares none in any, and needs only that run.
//! - *Symmetry.* A part holds its lane's number only while the lane may still use it, and parts are
//!   sorted. It is off where the progress model, a sync, a mask or an `ensure` line tells lanes apart.
//! - *Dead registers.* A part holds only live registers, and a state no buffer that is only written.

mod footprint;
mod lanes;
mod witness;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use footprint::Footprint;
use lanes::Lanes;
pub use witness::{Move, Witness};

use super::cycles::{self, Actors, Scheduler};
use super::graph::{Graph, Stop, System};
use super::store::{Reader, Writer};
use super::{Bound, Fairness, Progress, Reduction, Settings, Size};
use crate::kernel::{Interface, Op};
use crate::reference::{Reference, Threads};
use crate::warp::{Domain, Ending, Mask, Memory, Sharing, Trapped, Warp};

/// How much of final memory the caller looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Judged {
    /// Only whether the `ensure` lines hold. The rest may be stale, or have its lanes in another order.
    Ensures,
    Memory,
}

/// What the reference can do.
pub struct Interleavings {
    pub size: Size,
    /// Where the search gave up, if it did.
    pub bound: Option<Bound>,
    pub can_finish: bool,
    /// A shortest way to a trap or to the wanted memory, where the search stops. Failing those, one to a hang.
    pub witness: Option<Witness>,
}

/// Searches until the end, a trap, or final memory that `is_wanted`.
pub fn interleavings(
    reference: &Reference,
    input: &Interface,
    settings: &Settings,
    judged: Judged,
    is_wanted: &mut dyn FnMut(&Memory) -> bool,
) -> Interleavings {
    let warp = reference.warp(input);
    if settings.uses(Reduction::PartialOrder) {
        let mut alone = warp.clone();
        alone.sharing = Some(Sharing::new(&warp.data.memory, Default::default()));
        if runs_unshared(reference, &mut alone, settings.max_steps()) {
            let witness = is_wanted(&alone.data.memory).then(|| Witness::of_any_schedule(alone));
            return Interleavings {
                size: Size { states: 1, ..Size::default() },
                bound: None,
                can_finish: true,
                witness,
            };
        }
    }
    let footprint = Footprint::of(reference.kernel, input, &warp.data.memory, judged, settings);
    let mut search = Search {
        lanes: Lanes::new(reference, footprint, warp.clone(), settings),
        settings,
        is_wanted,
        accesses: FxHashMap::default(),
        key: Writer::default(),
        can_finish: false,
        stuck: None,
        trapping: None,
    };
    let Ok(threads) = search.start() else {
        return Interleavings {
            size: Size::default(),
            bound: None,
            can_finish: false,
            witness: search.replay_start(warp),
        };
    };
    let mut start = State { memory: search.lanes.save_memory(), parts: SmallVec::new() };
    start.parts.extend(warp.lanes().iter().map(|lane| search.lanes.save(lane, &threads, false)));
    search.write(&mut start);
    let start = search.key.0.clone();
    let graph = Graph::search(&mut search, &start, settings);
    let end = match (graph.stop, search.stuck) {
        (Some(Stop::Found), _) => Some((graph.current(), Vec::new())),
        (_, Some(stuck)) => Some((stuck, Vec::new())),
        _ => cycles::nearest(&graph, &search),
    };
    let witness = end.map(|(state, lap)| search.replay(&graph, warp, state, &lap));
    Interleavings { size: graph.size(), bound: graph.bound(), can_finish: search.can_finish, witness }
}

/// Whether one run finishes with no byte that two lanes touch and one of them writes.
fn runs_unshared(reference: &Reference, warp: &mut Warp, max_steps: u64) -> bool {
    let Ok(mut threads) = reference.start(warp) else { return false };
    let mut steps = 1 << 8;
    loop {
        let ending = reference.run_from(&mut threads, warp, steps);
        let is_unshared = warp.sharing.as_ref().is_some_and(|sharing| !sharing.found);
        if ending != Ending::OutOfSteps || !is_unshared || steps > max_steps / 16 {
            return ending == Ending::Finished && is_unshared;
        }
        steps *= 2;
    }
}

#[derive(Clone)]
struct State {
    memory: u32,
    /// A *slot* is a place in this list. Without symmetry, it is the lane.
    parts: SmallVec<[u32; 16]>,
}

impl State {
    #[inline]
    fn read(bytes: &[u8]) -> State {
        let mut reader = Reader(bytes);
        let mut state = State { memory: reader.id(), parts: SmallVec::new() };
        // Most often each number is one byte.
        if reader.0.is_ascii() {
            state.parts.extend(reader.0.iter().map(|&byte| u32::from(byte)));
            return state;
        }
        while !reader.0.is_empty() {
            state.parts.push(reader.id());
        }
        state
    }
}

/// An edge's label: the slot that moves, and whether it was owed the turn.
#[derive(Clone, Copy)]
struct Turn(u8);

impl Turn {
    fn new(slot: u32, is_owed: bool) -> Turn {
        Turn((slot as u8) << 1 | u8::from(is_owed))
    }

    fn slot(self) -> usize {
        usize::from(self.0 >> 1)
    }

    fn is_owed(self) -> bool {
        self.0 & 1 == 1
    }
}

struct Search<'a> {
    lanes: Lanes<'a>,
    settings: &'a Settings,
    is_wanted: &'a mut dyn FnMut(&Memory) -> bool,
    /// What a part and a memory become when that part makes its visible move.
    accesses: FxHashMap<(u32, u32), (u32, u32)>,
    key: Writer,
    can_finish: bool,
    /// The nearest state in which lanes are left and none can move.
    stuck: Option<u32>,
    /// The slot whose move trapped.
    trapping: Option<usize>,
}

impl Search<'_> {
    /// The table of moves is emptied at this size, since it is only a cache.
    const REMEMBERED_ACCESSES: usize = 100_000;

    /// Where every lane is owed its turns from the start, its first invisible steps need no move of their own.
    fn start(&mut self) -> Trapped<Threads> {
        let mut threads = self.lanes.reference.start(&mut self.lanes.warp)?;
        if self.settings.uses(Reduction::PartialOrder) && self.settings.progress == Progress::Fair {
            threads.live().iter().try_for_each(|lane| self.lanes.run_invisibly(&mut threads, lane))?;
        }
        Ok(threads)
    }

    /// Appends `state` to the key.
    #[inline]
    fn write(&mut self, state: &mut State) {
        if self.lanes.footprint.is_symmetric {
            state.parts.sort_unstable();
        }
        self.key.number(state.memory).numbers(&state.parts);
    }

    /// The live slots, and those among them that are owed a turn.
    #[inline]
    fn live_and_owed(&self, state: &State) -> (Mask, Mask) {
        let (mut live, mut stepped) = (Mask::NONE, Mask::NONE);
        for (slot, &part) in state.parts.iter().enumerate() {
            let part = &self.lanes.parts[part as usize];
            live.0 |= u64::from(part.is_live()) << slot;
            stepped.0 |= u64::from(part.has_stepped) << slot;
        }
        (live, self.settings.progress.owed(live, stepped))
    }

    fn threads(&self, state: &State) -> Threads {
        let mut threads = Threads::default();
        for (lane, &part) in (0..).zip(&state.parts) {
            self.lanes.place(part).into_iter().for_each(|place| threads.put(place.clone(), Mask::lane(lane)));
        }
        threads
    }

    /// The lanes that move with `lane`.
    fn company(&self, threads: &Threads, lane: u32) -> Mask {
        let meets = |place| self.lanes.reference.next_op(place).is_some_and(Op::reads_mask);
        threads.group_of(lane).filter(|(place, _)| meets(place)).map_or(Mask::lane(lane), |&(_, lanes)| lanes)
    }

    /// The sets of lanes that can move in a coupled kernel, each with its lowest lane.
    fn movers(&self, threads: &Threads) -> SmallVec<[(u32, Mask); 8]> {
        let movers = self.lanes.reference.enabled(threads).iter().map(|lane| (lane, self.company(threads, lane)));
        movers.filter(|&(lane, lanes)| lanes.lowest() == Some(lane)).collect()
    }

    /// The part and the memory after a move that depends on no other lane's place.
    #[inline]
    fn move_alone(&mut self, part: u32, memory: u32) -> Trapped<(u32, u32)> {
        let known = self.lanes.parts[part as usize];
        match known.next {
            Some(next) => Ok((next, memory)),
            None => self.accesses.get(&(part, memory)).copied().map_or_else(|| self.make_move(part, memory), Ok),
        }
    }

    fn make_move(&mut self, part: u32, memory: u32) -> Trapped<(u32, u32)> {
        let (known, lanes) = (self.lanes.parts[part as usize], &mut self.lanes);
        let lane = known.lane.map_or(0, u32::from);
        let mut threads = Threads::default();
        lanes.place(part).into_iter().for_each(|place| threads.put(place.clone(), Mask::lane(lane)));
        lanes.restore(lane, part);
        if known.is_visible {
            lanes.restore_memory(memory);
        }
        lanes.advance(&mut threads, Mask::lane(lane))?;
        let next = lanes.save(lane, &threads, true);
        if !known.is_visible {
            lanes.parts[part as usize].next = Some(next);
            return Ok((next, memory));
        }
        if self.accesses.len() == Search::REMEMBERED_ACCESSES {
            self.accesses.clear();
        }
        Ok(*self.accesses.entry((part, memory)).or_insert((next, lanes.save_memory())))
    }

    fn move_together(&mut self, state: &State, before: &Threads, movers: Mask) -> Trapped<State> {
        let (lanes, mut threads, mut next) = (&mut self.lanes, before.clone(), state.clone());
        lanes.restore_memory(state.memory);
        movers.iter().for_each(|lane| lanes.restore(lane, state.parts[lane as usize]));
        lanes.advance(&mut threads, movers)?;
        next.memory = lanes.save_memory();
        for (lane, part) in (0..).zip(&mut next.parts) {
            if movers.has(lane) {
                *part = lanes.save(lane, &threads, true);
            } else if threads.group_of(lane).map(|(place, _)| place) != lanes.place(*part) {
                lanes.restore(lane, *part);
                *part = lanes.save(lane, &threads, lanes.parts[*part as usize].has_stepped);
            }
        }
        Ok(next)
    }

    fn trapped(&mut self, slot: u32) -> Stop {
        self.trapping = Some(slot as usize);
        Stop::Found
    }

    #[inline]
    fn add(&mut self, graph: &mut Graph<Turn>, turn: Turn, next: &mut State) -> Result<(), Stop> {
        self.key.clear();
        self.write(next);
        graph.add(turn, &self.key.0)?;
        graph.spend(std::mem::take(&mut self.lanes.work))
    }

    /// Adds the edges out of a state in which no move depends on another lane's place.
    fn expand_alone(&mut self, state: State, live: Mask, owed: Mask, graph: &mut Graph<Turn>) -> Result<(), Stop> {
        // All targets are written before any is looked up. A lane that spins leads back here, and needs no key.
        let mut moves = SmallVec::<[(u32, Range<usize>); 16]>::new();
        let (mut next, mut trapping) = (state.clone(), None);
        self.key.clear();
        for slot in live.iter() {
            let part = state.parts[slot as usize];
            if slot > 0 && state.parts[slot as usize - 1] == part {
                continue;
            }
            let Ok(moved) = self.move_alone(part, state.memory) else {
                trapping = Some(slot);
                break;
            };
            let start = self.key.0.len();
            if moved != (part, state.memory) {
                next.parts.copy_from_slice(&state.parts);
                (next.parts[slot as usize], next.memory) = moved;
                self.write(&mut next);
            }
            moves.push((slot, start..self.key.0.len()));
        }
        graph.states.prepare(moves.iter().filter(|(_, key)| !key.is_empty()).map(|(_, key)| &self.key.0[key.clone()]));
        for (slot, key) in moves {
            let turn = Turn::new(slot, owed.has(slot));
            if key.is_empty() { graph.add_loop(turn) } else { graph.add(turn, &self.key.0[key]) }?;
        }
        graph.spend(std::mem::take(&mut self.lanes.work))?;
        trapping.map_or(Ok(()), |slot| Err(self.trapped(slot)))
    }
}

impl System for Search<'_> {
    type Label = Turn;

    fn expand(&mut self, state: &[u8], graph: &mut Graph<Turn>) -> Result<(), Stop> {
        let state = State::read(state);
        let (live, owed) = self.live_and_owed(&state);
        if live.is_empty() {
            self.can_finish = true;
            self.lanes.restore_memory(state.memory);
            (0..).zip(&state.parts).for_each(|(lane, &part)| self.lanes.restore(lane, part));
            return if (self.is_wanted)(&self.lanes.warp.data.memory) { Err(Stop::Found) } else { Ok(()) };
        }
        if self.lanes.footprint.is_coupled {
            let threads = self.threads(&state);
            let movers = self.movers(&threads);
            if movers.is_empty() {
                self.stuck.get_or_insert(graph.current());
            }
            return movers.into_iter().try_for_each(|(lane, lanes)| {
                let mut next = self.move_together(&state, &threads, lanes).map_err(|_| self.trapped(lane))?;
                self.add(graph, Turn::new(lane, (lanes & owed).any()), &mut next)
            });
        }
        self.expand_alone(state, live, owed, graph)
    }

    fn size_in_bytes(&self) -> usize {
        self.lanes.size_in_bytes() + 20 * self.accesses.capacity()
    }
}

impl Scheduler<Turn> for Search<'_> {
    fn allows(&self, turn: Turn) -> bool {
        turn.is_owed() || !self.takes_any_way_out()
    }

    /// Each lane has one move in a state.
    fn is_forced(&self, turn: Turn) -> bool {
        turn.is_owed()
    }

    /// With no lane owed a turn, strong fairness would promise everything. It promises nothing.
    fn takes_any_way_out(&self) -> bool {
        self.settings.fairness == Fairness::Strong && self.settings.progress != Progress::Unfair
    }

    fn owed(&self, state: &[u8]) -> Actors {
        let state = State::read(state);
        let (_, owed) = self.live_and_owed(&state);
        match self.lanes.footprint {
            Footprint { is_coupled: true, .. } => {
                let movers = self.movers(&self.threads(&state)).into_iter();
                movers.filter(|&(_, lanes)| (lanes & owed).any()).map(|(lane, _)| lane).collect()
            }
            Footprint { is_symmetric: true, .. } => owed.iter().map(|slot| state.parts[slot as usize]).collect(),
            _ => owed.iter().collect(),
        }
    }

    fn actor(&self, state: &[u8], turn: Turn) -> u32 {
        if self.lanes.footprint.is_symmetric { State::read(state).parts[turn.slot()] } else { turn.slot() as u32 }
    }
}
