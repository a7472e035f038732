//! `hanoi`: Turing, after Shoushtary, Tubella and González, "Control Flow Management in Modern GPUs".
//!
//! The top of the warp-split stack WS runs. `BSSY` records the lanes that are to meet in a Bx
//! register, and pushes the meeting on the reconvergence stack REC. `BSYNC` adds lanes to the one
//! waiting mask, and only the top of REC is ever tested against it. So a lane that waits elsewhere
//! can be counted for the wrong meeting, which is a fault, and `YIELD` never reaches a split outside
//! the top meeting. docs/machines.md has each rule.

mod instr;
mod lower;
mod regions;
mod splits;
mod waiting;

use smallvec::SmallVec;

pub use instr::Instr;
pub use regions::Regions;
pub use splits::{Split, Splits};

use super::{Body, Fetched, Group, Machine, Options, Pc, Program, Status, Step, Unsupported};
use crate::kernel::{Kernel, Operand, WarpReg};
use crate::warp::{Domain, Mask, Trap, Trapped, group_by_value, sync_groups};

pub struct Hanoi;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Bx {
    lanes: Mask,
    valid: bool,
}

/// What lanes meet on.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Barrier {
    Bx(u16),
    /// A `WARPSYNC`'s mask. It stands for a free Bx, of which this model never runs out.
    Sync(Mask),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Meeting {
    /// Where lanes go on: after the `BSYNC` or `WARPSYNC`.
    resume: Pc,
    barrier: Barrier,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    splits: Splits,
    rec: SmallVec<[Meeting; 8]>,
    bx: SmallVec<[Bx; 8]>,
    waiting: Mask,
    /// Where each waiting lane stopped, sorted. Only the fault rule and reports read it.
    stopped: SmallVec<[(Meeting, Mask); 4]>,
    finished: Mask,
    /// The lanes at barriers of the block, sorted by pc. They wait outside REC.
    gathered: SmallVec<[Split; 1]>,
}

/// Nothing can pop that many meetings, so a program that pushes them has lost track of its joins.
const REC_DEPTH: usize = 1 << 16;

impl State {
    fn bx(&mut self, number: u16) -> &mut Bx {
        let number = usize::from(number);
        if number >= self.bx.len() {
            self.bx.resize(number + 1, Bx::default());
        }
        &mut self.bx[number]
    }

    /// The lanes that have to meet, unless the register is invalid.
    fn members(&self, barrier: Barrier) -> Option<Mask> {
        match barrier {
            Barrier::Bx(number) => self.bx.get(usize::from(number)).filter(|bx| bx.valid).map(|bx| bx.lanes),
            Barrier::Sync(mask) => Some(mask - self.finished),
        }
    }

    fn release(&mut self, program: &Program<Instr>) -> Trapped<()> {
        while let Some(&top) = self.rec.last()
            && let Some(lanes) = self.members(top.barrier).filter(|&lanes| self.waiting.covers(lanes))
        {
            let elsewhere =
                |at: &Meeting| at.resume != top.resume || (matches!(at.barrier, Barrier::Sync(_)) && *at != top);
            if let Some((at, there)) = self.stopped.iter().find(|(at, there)| elsewhere(at) && (*there & lanes).any()) {
                let (waited, released) = (program.code.place(at.resume - 1), program.code.place(top.resume - 1));
                let trap =
                    Trap::fault(*there & lanes, format!("waiting at {waited} is counted for the join at {released}"));
                return Err(trap.at(program.instructions[at.resume - 1].line));
            }
            self.rec.pop();
            if let Barrier::Bx(number) = top.barrier {
                self.bx(number).valid = false;
            }
            self.waiting -= lanes;
            self.stopped.retain(|(_, there)| {
                *there -= lanes;
                there.any()
            });
            self.splits.push(top.resume, lanes);
        }
        Ok(())
    }

    /// Lets the lanes at barriers of the block go on, if no other is left.
    fn release_gathered(&mut self, domain: &mut dyn Domain) {
        if !self.gathered.is_empty() && self.splits.0.is_empty() && self.waiting.is_empty() {
            domain.gather();
            for Split { pc, lanes } in std::mem::take(&mut self.gathered) {
                self.splits.push(pc + 1, lanes);
            }
        }
    }

    fn wait(&mut self, at: Meeting, lanes: Mask) {
        self.waiting |= lanes;
        match self.stopped.binary_search_by_key(&at, |&(at, _)| at) {
            Ok(found) => self.stopped[found].1 |= lanes,
            Err(place) => self.stopped.insert(place, (at, lanes)),
        }
    }

    fn warpsync(&mut self, pc: Pc, mask: Operand, lanes: Mask, domain: &mut dyn Domain) -> Trapped<()> {
        for (mask, arriving) in sync_groups(mask, lanes, domain)? {
            let meeting = Meeting { resume: pc + 1, barrier: Barrier::Sync(mask) };
            if !self.rec.contains(&meeting) {
                self.rec.push(meeting);
            }
            self.wait(meeting, arriving);
        }
        self.splits.advance(lanes);
        Ok(())
    }

    fn control(
        &mut self,
        program: &Program<Instr>,
        instr: &Instr,
        pc: Pc,
        lanes: Mask,
        domain: &mut dyn Domain,
    ) -> Trapped<()> {
        let mut leaving = Mask::NONE;
        match *instr {
            Instr::Bssy(number, join) => {
                let join = program.pc(join);
                let at_bsync =
                    program.instructions.get(join).is_some_and(|at| at.body == Body::Control(Instr::Bsync(number)));
                if self.rec.len() == REC_DEPTH || (join == 0 && !at_bsync) {
                    return Err(Trap::fault(lanes, "BSSY names no BSYNC, or overflows the reconvergence stack"));
                }
                *self.bx(number) = Bx { lanes, valid: true };
                self.rec.push(Meeting { resume: join + usize::from(at_bsync), barrier: Barrier::Bx(number) });
            }
            Instr::Bsync(number) => {
                self.wait(Meeting { resume: pc + 1, barrier: Barrier::Bx(number) }, lanes);
                leaving = lanes;
            }
            Instr::Break(number) => self.bx(number).lanes -= lanes,
            Instr::Spill(dest, number) => {
                domain.assign(dest, Some(self.bx(number).lanes.0), lanes);
                self.bx(number).valid = false;
            }
            Instr::Restore(number, source) => {
                let saved = group_by_value(source, lanes, domain)?.iter().fold(0, |all, (bits, _)| all | bits);
                *self.bx(number) = Bx { lanes: (Mask(saved) & domain.lanes()) - self.finished, valid: true };
            }
            Instr::Live(dest) => domain.assign(dest, Some((domain.lanes() - self.finished).0), lanes),
            Instr::Yield => {
                self.splits.advance(Mask::NONE);
                let inside = self.rec.last().and_then(|top| self.members(top.barrier)).unwrap_or(domain.lanes());
                if self.splits.0.iter().rev().take(2).all(|split| inside.covers(split.lanes)) {
                    self.splits.swap_top_two();
                }
                return Ok(());
            }
            Instr::Gather => {
                match self.gathered.binary_search_by_key(&pc, |split| split.pc) {
                    Ok(found) => self.gathered[found].lanes |= lanes,
                    Err(place) => self.gathered.insert(place, Split { pc, lanes }),
                }
                leaving = lanes;
            }
            Instr::Exit => {
                self.finished |= lanes;
                self.bx.iter_mut().for_each(|bx| bx.lanes -= lanes);
                leaving = lanes;
            }
            Instr::Warpsync(mask) => return self.warpsync(pc, mask, lanes, domain),
            _ => return self.splits.transfer(program, instr, pc, lanes, domain),
        }
        self.splits.advance(leaving);
        Ok(())
    }
}

impl Machine for Hanoi {
    const NAME: &'static str = "hanoi";
    const IS_LOCKSTEP: bool = false;
    type Control = Instr;
    type State = State;

    fn lower(kernel: &Kernel, options: &Options) -> Result<Program<Instr>, Unsupported> {
        lower::lower(kernel, options)
    }

    fn start(_: &Program<Instr>, domain: &mut dyn Domain) -> State {
        let (splits, none) = (Splits::new(domain.lanes()), Mask::NONE);
        State {
            splits,
            rec: SmallVec::new(),
            bx: SmallVec::new(),
            waiting: none,
            stopped: SmallVec::new(),
            finished: none,
            gathered: SmallVec::new(),
        }
    }

    #[inline(always)]
    fn step(program: &Program<Instr>, state: &mut State, domain: &mut dyn Domain) -> Trapped<Step> {
        let Some(&Split { pc, lanes: active }) = state.splits.0.last() else {
            return Ok(if state.waiting.any() { Step::Stuck } else { Step::Finished });
        };
        let (fetched, lanes) = program.fetch(pc, active, domain)?;
        let done = match fetched {
            Fetched::Sync(mask) => state.warpsync(pc, mask, lanes, domain),
            // The commonest one, which cannot end a meeting.
            Fetched::Control(&Instr::Bra(target)) => {
                state.splits.branch(lanes, program.pc(target), domain);
                return Ok(Step::Issued(pc, lanes));
            }
            Fetched::Control(instr) if lanes.any() => state.control(program, instr, pc, lanes, domain),
            _ => {
                state.splits.advance(Mask::NONE);
                return Ok(Step::Issued(pc, lanes));
            }
        };
        // The paper tests REC before each step. Only a control instruction can change the answer.
        done.and_then(|()| state.release(program)).map_err(|trap| trap.at(program.instructions[pc].line))?;
        state.release_gathered(domain);
        Ok(Step::Issued(pc, lanes))
    }

    fn numbers_if_symmetric(program: &Program<Instr>) -> Option<Vec<WarpReg>> {
        program.controls().all(Instr::treats_lanes_alike).then(Vec::new)
    }

    fn each_mask(state: &mut State, visit: &mut dyn FnMut(&mut Mask)) {
        state.splits.0.iter_mut().for_each(|split| visit(&mut split.lanes));
        state.bx.iter_mut().for_each(|bx| visit(&mut bx.lanes));
        state.stopped.iter_mut().for_each(|(_, lanes)| visit(lanes));
        visit(&mut state.waiting);
        visit(&mut state.finished);
    }

    fn groups(_: &Program<Instr>, state: &State) -> Vec<Group> {
        let waiting = state.stopped.iter().map(|&(at, lanes)| {
            let awaited = state.members(at.barrier).map_or(Mask::NONE, |members| members - lanes);
            Group { pc: at.resume - 1, lanes, status: Status::WaitingFor(awaited) }
        });
        let status = Status::WaitingFor(state.splits.0.iter().fold(state.waiting, |all, split| all | split.lanes));
        let gathered = state.gathered.iter().map(|&Split { pc, lanes }| Group { pc, lanes, status });
        state.splits.groups().chain(waiting).chain(gathered).collect()
    }

    fn describe(program: &Program<Instr>, state: &State) -> Vec<(String, String)> {
        let rec = state.rec.iter().rev().map(|meeting| {
            let barrier = match meeting.barrier {
                Barrier::Bx(number) => format!("B{number}"),
                Barrier::Sync(mask) => format!("WARPSYNC {}", program.digits(mask)),
            };
            ("REC".into(), format!("{barrier} at {}", program.code.place(meeting.resume - 1)))
        });
        let bx = state.bx.iter().enumerate().filter(|(_, bx)| bx.valid);
        let bx = bx.map(|(number, bx)| (format!("B{number}"), program.digits(bx.lanes)));
        let masks = [("waiting", state.waiting), ("finished", state.finished)];
        state
            .splits
            .describe(program)
            .chain(rec)
            .chain(bx)
            .chain(masks.map(|(name, mask)| (name.into(), program.digits(mask))))
            .collect()
    }
}
