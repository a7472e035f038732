//! Every choice that a machine leaves open: which side of a branch goes first, and the order of the
//! lanes that meet at one address.
//!
//! An edge runs the machine up to and through its next choice. Nothing but those choices is free, so
//! every cycle is a hang. What is found comes back as a script of choices, which replays it.

use super::graph::{Edge, Graph, Stop, System};
use super::store::{Reader, Store, Writer};
use super::{Bound, Settings, Size, cycles};
use crate::kernel::{Dest, Operand, Reg, WarpReg};
use crate::machine::{Executable, Execution, Step};
use crate::warp::{Choices, Domain, Mask, Warp};

/// An edge with no choice on it ends after this many steps, so that an endless loop becomes a cycle.
const LONGEST_EDGE: u64 = 256;

/// The first number of a state.
const RUNNING: u8 = 0;
const FINISHED: u8 = 1;
const STUCK: u8 = 2;
const TRAPPED: u8 = 3;

/// What a machine can do.
pub struct Orders {
    pub size: Size,
    /// Where the search gave up, if it did.
    pub bound: Option<Bound>,
    /// A script for each way to finish. Ways differ in their memory, or in the lanes that exited.
    pub outcomes: Vec<Choices>,
    /// A script for the nearest trap.
    pub trap: Option<Choices>,
    /// A script for the nearest stuck state or cycle.
    pub hang: Option<Choices>,
}

struct Search<'a> {
    execution: Box<dyn Execution + 'a>,
    warp: Warp,
    vary_sides: bool,
    /// One lane's registers each.
    columns: Store,
    memories: Store,
    scripts: Store,
    part: Writer,
}

/// Searches from `warp`, which is as the program starts, and whose orders are option 0 of each choice.
pub fn orders(program: &dyn Executable, mut warp: Warp, vary_sides: bool, settings: &Settings) -> Orders {
    let execution = program.start(&mut warp);
    let (columns, memories, scripts) = (Store::new(), Store::new(), Store::new());
    let mut search = Search { execution, warp, vary_sides, columns, memories, scripts, part: Writer::default() };
    let mut start = Writer::default();
    search.save(RUNNING, &mut start);
    let graph = Graph::search(&mut search, &start.0, settings);
    let stems = graph.stems();
    let join =
        |edges: Vec<Edge>| edges.into_iter().flat_map(|edge| search.scripts.get(graph.label(edge))).copied().collect();
    let script = |state| Choices { vary_sides, script: join(stems(state)), ..Choices::default() };
    let ending_in = |kind| {
        (0..graph.states.len() as u32).filter({
            let states = &graph.states;
            move |&state| states.get(state)[0] == kind
        })
    };
    let cycle = || cycles::nearest(&graph, &Unfair).map(|(state, lap)| Choices { lap: join(lap), ..script(state) });
    Orders {
        size: graph.size(),
        bound: graph.bound(),
        outcomes: ending_in(FINISHED).map(script).collect(),
        trap: ending_in(TRAPPED).next().map(script),
        hang: ending_in(STUCK).next().map(script).or_else(cycle),
    }
}

struct Unfair;

impl cycles::Scheduler<u32> for Unfair {}

impl Search<'_> {
    fn save(&mut self, kind: u8, state: &mut Writer) {
        let data = &self.warp.data;
        self.part.clear().memory(&data.memory, 0..data.memory.bytes.len());
        state.clear().number(kind).number(self.memories.intern(&self.part.0)).number(self.warp.log.exited.0);
        if kind != RUNNING {
            return;
        }
        let machine_state = self.execution.save();
        state.number(machine_state);
        let (lane_registers, warp_registers) = data.registers.counts();
        (0..warp_registers).for_each(|reg| state.value(data.registers.get(Operand::Warp(WarpReg::new(reg)), 0)));
        for lane in self.warp.lanes().iter() {
            self.part.clear();
            (0..lane_registers).for_each(|reg| self.part.value(data.registers.get(Reg::new(reg).into(), lane)));
            state.number(self.columns.intern(&self.part.0));
        }
    }

    fn restore(&mut self, state: &[u8]) {
        let (mut state, lanes) = (Reader(&state[1..]), self.warp.lanes());
        let data = &mut self.warp.data;
        let all = 0..data.memory.bytes.len();
        Reader(self.memories.get(state.id())).memory(&mut data.memory, all);
        self.warp.log.exited = Mask(state.number());
        self.execution.restore(state.id());
        let (lane_registers, warp_registers) = data.registers.counts();
        (0..warp_registers).for_each(|reg| data.registers.set(Dest::Warp(WarpReg::new(reg)), 0, state.value()));
        for lane in lanes.iter() {
            let mut column = Reader(self.columns.get(state.id()));
            (0..lane_registers).for_each(|reg| data.registers.set(Reg::new(reg).into(), lane, column.value()));
        }
    }

    /// Gives the kind of state that it comes to, and the steps taken.
    fn run_through_choice(&mut self) -> (u8, u64) {
        for steps in 1..=LONGEST_EDGE {
            match self.execution.step(&mut self.warp) {
                Ok(Step::Issued(..))
                    if self.warp.schedule.choices.as_ref().is_some_and(|made| made.options.is_empty()) => {}
                Ok(Step::Issued(..)) => return (RUNNING, steps),
                Ok(Step::Finished) => return (FINISHED, steps),
                Ok(Step::Stuck) => return (STUCK, steps),
                Err(_) => return (TRAPPED, steps),
            }
        }
        (RUNNING, LONGEST_EDGE)
    }
}

impl System for Search<'_> {
    /// The number of the edge's script.
    type Label = u32;

    fn expand(&mut self, state: &[u8], graph: &mut Graph<u32>) -> Result<(), Stop> {
        if state[0] != RUNNING {
            return Ok(());
        }
        let mut choices = Choices { vary_sides: self.vary_sides, ..Choices::default() };
        let mut next = Writer::default();
        let data = &self.warp.data;
        let copied = data.memory.bytes.len() / 64 + data.registers.counts().0 * self.warp.lanes().count() as usize / 4;
        loop {
            let size = self.size_in_bytes();
            self.restore(state);
            self.warp.schedule.choices = Some(choices);
            let (kind, steps) = self.run_through_choice();
            choices = self.warp.schedule.choices.take().unwrap_or_default();
            choices.script.resize(choices.options.len(), 0);
            self.save(kind, &mut next);
            graph.add(self.scripts.intern(&choices.script), &next.0)?;
            if kind == TRAPPED {
                return Err(Stop::Found);
            }
            graph.reserve(self.size_in_bytes() - size)?;
            graph.spend(steps + copied as u64)?;
            if !choices.advance() {
                return Ok(());
            }
        }
    }

    fn size_in_bytes(&self) -> usize {
        let tables = [&self.columns, &self.memories, &self.scripts].map(Store::size_in_bytes);
        tables.iter().sum::<usize>() + self.execution.saved_bytes()
    }
}
