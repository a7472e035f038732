//! Runs the warps of one or more blocks over one memory.
//!
//! Warps take turns, and each runs to its next barrier or for a while, so the schedule is fair. It depends on the state
//! alone, so a state that comes back proves a hang.

use std::borrow::BorrowMut;

use super::alignment::Stretch;
use super::gates::{Gates, Held, News, Standing};
use super::runner::{Code, Origin, Runner};
use crate::kernel::{Action, Op};
use crate::machine::{Execution, Group, Issued, Step};
use crate::reference::{Reference, Threads};
use crate::warp::{Arrivals, Data, Domain, Ending, Mask, Registers, Repeats, Trapped, Warp};

/// The basic blocks of one turn on the reference, and the instructions of one on a machine.
const BLOCKS_OF_A_TURN: u64 = 256;
const INSTRUCTIONS_OF_A_TURN: u64 = 1024;
/// The barriers that a warp passes in one turn, if it only arrives at them.
const ARRIVALS_OF_A_TURN: usize = 8;
/// About as many bytes are copied in the time of one step.
const BYTES_OF_A_STEP: u64 = 256;

/// Where the lanes of one warp are.
enum Control<'a> {
    Threads(&'a Reference<'a>, Box<Threads>, Stretch),
    Machine(Box<dyn Execution + 'a>),
}

enum Saved {
    Threads(Box<Threads>),
    Machine(u32),
}

impl Control<'_> {
    fn save(&mut self) -> Saved {
        match self {
            Control::Threads(_, threads, _) => Saved::Threads(threads.clone()),
            Control::Machine(execution) => Saved::Machine(execution.save()),
        }
    }

    fn is_at(&self, saved: &Saved) -> bool {
        match (self, saved) {
            (Control::Threads(_, threads, _), Saved::Threads(then)) => threads == then,
            (Control::Machine(execution), &Saved::Machine(then)) => execution.is_at(then),
            _ => false,
        }
    }
}

/// How a run ended. The warp that it is about is the current one.
pub struct Stopped {
    pub ending: Ending,
    pub groups: Vec<Group>,
    pub threads: Option<Threads>,
    pub held: Vec<Held>,
    /// Whether that warp does nothing but wait at a barrier.
    pub is_held: bool,
}

pub struct Scheduler<'a, D> {
    runner: &'a Runner<'a>,
    domain: &'a mut D,
    issued: &'a mut [Issued],
    controls: Vec<Control<'a>>,
    gates: Gates,
    news: News,
    steps: u64,
}

impl<'a, D: Domain + BorrowMut<Warp>> Scheduler<'a, D> {
    /// Each warp may take `max_steps`. `issued`, unless it is empty, counts each instruction.
    pub fn run(runner: &'a Runner<'a>, domain: &'a mut D, max_steps: u64, issued: &'a mut [Issued]) -> Stopped {
        let warp: &mut Warp = domain.borrow_mut();
        let is_lockstep = runner.program().is_some_and(|program| program.is_lockstep());
        let (warps, lanes) = (warp.seating.warps(), warp.seating.lanes);
        warp.arrivals = Some(Arrivals { is_lockstep, lists: vec![Vec::new(); warps], is_complete: false });
        let parts = if warp.schedule.warps.parts_lanes { lanes.into() } else { 1 };
        let (controls, news) = Default::default();
        let mut scheduler = Scheduler { runner, domain, issued, controls, gates: Gates::new(warps), news, steps: 0 };
        let ending = scheduler.take_turns(max_steps.saturating_mul(warps as u64 * parts));
        scheduler.stop(ending.unwrap_or_else(Ending::Trapped))
    }

    fn warp(&mut self) -> &mut Warp {
        self.domain.borrow_mut()
    }

    fn take_turns(&mut self, max_steps: u64) -> Trapped<Ending> {
        let mut order: Vec<usize> = (0..self.gates.standings.len()).collect();
        for &warp in &order {
            self.warp().switch_to(warp);
            self.controls.push(match &self.runner.code {
                Code::Kernel(reference) => {
                    Control::Threads(reference, Box::new(reference.start(self.domain)?), Stretch::default())
                }
                Code::Program(program) => Control::Machine(program.start(self.domain)),
            });
        }
        if self.warp().schedule.warps.is_reversed {
            order.reverse();
        }
        let mut repeats = Repeats::<(Vec<Saved>, Gates, Data, Vec<Registers>)>::new();
        while self.gates.standings.contains(&Standing::Ready) {
            if self.steps >= max_steps {
                return Ok(Ending::OutOfSteps);
            }
            for &warp in &order {
                for _ in 0..ARRIVALS_OF_A_TURN {
                    if self.gates.standings[warp] != Standing::Ready {
                        break;
                    }
                    self.warp().switch_to(warp);
                    if !self.turn(warp)? {
                        break;
                    }
                }
            }
            let warp: &mut Warp = self.domain.borrow_mut();
            warp.switch_to(0);
            // A copy of a large state costs more than many steps, and most runs end without one.
            let bytes = warp.data.memory.bytes.len() + order.len() * warp.data.registers.size_in_bytes();
            let is_worth_a_copy = self.steps >= (bytes as u64 / BYTES_OF_A_STEP).min(max_steps / 16);
            if !warp.schedule.is_fixed() || !is_worth_a_copy {
                continue;
            }
            let controls = std::cell::RefCell::new(&mut self.controls);
            let is_same = |(saved, gates, data, parked): &(Vec<Saved>, Gates, Data, Vec<Registers>)| {
                controls.borrow().iter().zip(saved).all(|(control, saved)| control.is_at(saved))
                    && (gates, data, parked) == (&self.gates, &warp.data, &warp.parked)
            };
            let copy = || {
                let saved = controls.borrow_mut().iter_mut().map(Control::save).collect();
                (saved, self.gates.clone(), warp.data.clone(), warp.parked.clone())
            };
            if let Some(period) = repeats.look(self.steps, is_same, copy) {
                return Ok(Ending::Repeats { period });
            }
        }
        let has_ended = self.gates.standings.iter().all(|standing| *standing == Standing::Exited);
        Ok(if has_ended { Ending::Finished } else { Ending::Stuck })
    }

    /// Runs the current warp, whose number is `me`, for one turn. Says whether it stopped only to arrive.
    fn turn(&mut self, me: usize) -> Trapped<bool> {
        let domain = &mut *self.domain;
        let standing = match &mut self.controls[me] {
            Control::Threads(reference, threads, stretch) => {
                move_threads(reference, threads, stretch, domain, &mut self.steps)?
            }
            Control::Machine(execution) => issue(&mut **execution, domain, self.issued, &mut self.steps)?,
        };
        let warp: &mut Warp = domain.borrow_mut();
        if standing == Standing::Exited {
            return self.gates.exit(&mut self.news, warp).map(|()| false);
        }
        self.gates.standings[me] = standing;
        let Some(arrivals) = warp.arrivals.as_mut().filter(|arrivals| arrivals.is_complete) else { return Ok(false) };
        arrivals.is_complete = false;
        let arrivals = std::mem::take(&mut arrivals.lists[me]);
        let site = match &mut self.controls[me] {
            // A pass may merge the code of an early exit with that after the barrier.
            Control::Threads(reference, threads, stretch) => {
                stretch.end(reference.kernel, (threads, warp.lanes()), &arrivals, self.runner.origin == Origin::Own)?
            }
            Control::Machine(_) => None,
        };
        let goes_on = arrivals.first().is_some_and(|first| first.barrier.action == Action::Arrive);
        self.gates.arrive(arrivals, site, &mut self.news, warp).map(|()| goes_on)
    }

    fn stop(mut self, ending: Ending) -> Stopped {
        let warp: &mut Warp = self.domain.borrow_mut();
        let standings = &self.gates.standings;
        let first = |wanted: Standing| standings.iter().position(|standing| *standing == wanted);
        let live = || standings.iter().position(|standing| *standing != Standing::Exited);
        let culprit = match ending {
            Ending::Trapped(_) => Some(warp.current),
            Ending::Stuck => first(Standing::Stuck).or_else(live),
            _ => first(Standing::Ready).or_else(live),
        };
        let culprit = culprit.unwrap_or(0);
        warp.switch_to(culprit);
        let is_held = ending == Ending::Stuck && standings[culprit] != Standing::Stuck;
        let (groups, threads) = match (culprit < self.controls.len()).then(|| self.controls.swap_remove(culprit)) {
            Some(Control::Threads(_, threads, _)) => (Vec::new(), Some(*threads)),
            Some(Control::Machine(execution)) if ending != Ending::Finished => (execution.groups(), None),
            _ => (Vec::new(), None),
        };
        Stopped { held: self.gates.held(warp), ending, groups, threads, is_held }
    }
}

fn has_arrived(warp: &Warp) -> bool {
    warp.arrivals.as_ref().is_some_and(|arrivals| arrivals.is_complete)
}

fn issue<D: Domain + BorrowMut<Warp>>(
    execution: &mut dyn Execution,
    domain: &mut D,
    issued: &mut [Issued],
    steps: &mut u64,
) -> Trapped<Standing> {
    for _ in 0..INSTRUCTIONS_OF_A_TURN {
        match execution.step(domain)? {
            Step::Issued(pc, lanes) => Issued::count(issued, pc, lanes),
            Step::Finished => return Ok(Standing::Exited),
            Step::Stuck => return Ok(Standing::Stuck),
        }
        *steps += 1;
        if has_arrived((*domain).borrow()) {
            break;
        }
    }
    Ok(Standing::Ready)
}

/// The lanes that run ahead: all at the earliest place, or else the first or the last lane alone.
fn leaders(reference: &Reference, threads: &Threads, warp: &Warp) -> Option<Mask> {
    let order = warp.schedule.warps;
    if !order.parts_lanes {
        return reference.earliest(threads);
    }
    let enabled = reference.enabled(threads);
    let lane = if order.is_reversed { enabled.highest() } else { enabled.lowest() }?;
    let (place, together) = threads.group_of(lane)?;
    Some(if reference.next_op(place).is_some_and(Op::reads_mask) { *together } else { Mask::lane(lane) })
}

/// Moves the leaders for a turn, and then every other lane once.
fn move_threads<D: Domain + BorrowMut<Warp>>(
    reference: &Reference,
    threads: &mut Threads,
    stretch: &mut Stretch,
    domain: &mut D,
    steps: &mut u64,
) -> Trapped<Standing> {
    let alternates = (*domain).borrow().schedule.warps.alternates;
    let (mut owed, blocks) = (Mask(u64::MAX), if alternates { 1 } else { BLOCKS_OF_A_TURN });
    for turn in 0.. {
        let lanes = if turn < blocks {
            match leaders(reference, threads, (*domain).borrow()) {
                Some(lanes) => lanes,
                None if threads.live().any() => return Ok(Standing::Stuck),
                None => return Ok(Standing::Exited),
            }
        } else {
            let next = (owed & reference.enabled(threads)).lowest().and_then(|lane| threads.group_of(lane));
            let Some(&(_, lanes)) = next else { break };
            owed -= lanes;
            lanes
        };
        if alternates {
            owed -= lanes;
        }
        let block = lanes.lowest().and_then(|lane| threads.group_of(lane)).map(|(place, _)| place.block);
        reference.step_until(threads, lanes, |next| alternates && next.is_some_and(Op::writes_memory), domain)?;
        *steps += 1;
        let warp: &mut Warp = domain.borrow_mut();
        block.into_iter().for_each(|block| stretch.note_writes(block, std::mem::take(&mut warp.log.writers)));
        if has_arrived(warp) {
            break;
        }
    }
    Ok(Standing::Ready)
}
