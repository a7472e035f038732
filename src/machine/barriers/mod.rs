//! `barriers`: Volta and later, after NVIDIA's convergence barrier patent (US10067768).
//!
//! It runs Hanoi's instructions, but has no reconvergence stack. A barrier releases the lanes that
//! are blocked on it once each member is blocked on it, has exited, or has yielded. Yielded groups run
//! when nothing else can, oldest first, so `YIELD` reaches every other group of the warp. The details
//! are fitted to compiler listings, and are no independent evidence. docs/machines.md has each rule.

use smallvec::SmallVec;

use super::hanoi::{Hanoi, Instr, Split, Splits};
use super::{Fetched, Group, Machine, Options, Pc, Program, Status, Step, Unsupported};
use crate::kernel::{Kernel, WarpReg, limits};
use crate::warp::{Domain, Mask, Trapped, group_by_value, sync_groups};

pub struct Barriers;

/// What lanes are blocked on.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Barrier {
    Bx(u16),
    /// A sync's mask. Lanes that have yielded do not count as arrived there. In a listing it has a pc too.
    Sync(Mask, Option<Pc>),
    /// A barrier of the block.
    Block,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Blocked {
    barrier: Barrier,
    pc: Pc,
    lanes: Mask,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    splits: Splits,
    /// Oldest first.
    yielded: SmallVec<[Split; 4]>,
    /// Sorted by barrier and pc.
    blocked: SmallVec<[Blocked; 4]>,
    /// The members of each Bx. The last is not empty.
    bx: SmallVec<[Mask; 8]>,
    live: Mask,
}

impl State {
    fn members(&self, number: u16) -> Mask {
        self.bx.get(usize::from(number)).copied().unwrap_or_default()
    }

    fn set_members(&mut self, number: u16, lanes: Mask) {
        self.bx.resize(self.bx.len().max(usize::from(number) + 1), Mask::NONE);
        self.bx[usize::from(number)] = lanes;
        self.trim();
    }

    fn trim(&mut self) {
        while self.bx.last() == Some(&Mask::NONE) {
            self.bx.pop();
        }
    }

    fn block(&mut self, barrier: Barrier, pc: Pc, lanes: Mask) {
        match self.blocked.binary_search_by_key(&(barrier, pc), |group| (group.barrier, group.pc)) {
            Ok(found) => self.blocked[found].lanes |= lanes,
            Err(place) => self.blocked.insert(place, Blocked { barrier, pc, lanes }),
        }
    }

    /// The lanes that keep `barrier` shut.
    fn awaited(&self, barrier: Barrier) -> Mask {
        let expected = match barrier {
            Barrier::Bx(number) => self.yielded.iter().fold(self.members(number), |rest, split| rest - split.lanes),
            Barrier::Sync(mask, _) => mask & self.live,
            Barrier::Block => self.live,
        };
        self.blocked.iter().filter(|group| group.barrier == barrier).fold(expected, |rest, group| rest - group.lanes)
    }

    fn release(&mut self, domain: &mut dyn Domain) {
        while let Some(open) = self.blocked.iter().map(|group| group.barrier).find(|&at| self.awaited(at).is_empty()) {
            if open == Barrier::Block {
                domain.gather();
            }
            while let Some(found) = self.blocked.iter().rposition(|group| group.barrier == open) {
                let Blocked { pc, lanes, .. } = self.blocked.remove(found);
                if let Barrier::Bx(number) = open {
                    self.set_members(number, self.members(number) - lanes);
                }
                self.splits.push(pc + 1, lanes);
            }
        }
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
            Instr::Bssy(number, _) => {
                // `ptxas` uses Bx again although a lane may have yielded in its last region. That lane has no part here.
                let left_behind = self.yielded.iter().fold(Mask::NONE, |all, split| all | split.lanes);
                let stale = if program.code.syncs_meet_in_place { left_behind } else { Mask::NONE };
                self.set_members(number, (self.members(number) - stale) | lanes);
            }
            Instr::Bsync(number) if (self.members(number) & lanes).is_empty() => {}
            Instr::Bsync(number) => {
                self.block(Barrier::Bx(number), pc, lanes);
                leaving = lanes;
            }
            Instr::Break(number) => self.set_members(number, self.members(number) - lanes),
            Instr::Spill(dest, number) => {
                domain.assign(dest, Some(self.members(number).0), lanes);
                self.set_members(number, Mask::NONE);
            }
            Instr::Restore(number, source) => {
                let saved = group_by_value(source, lanes, domain)?.iter().fold(0, |all, (bits, _)| all | bits);
                self.set_members(number, Mask(saved) & self.live);
            }
            Instr::Live(dest) => domain.assign(dest, Some(self.live.0), lanes),
            Instr::Yield => {
                self.yielded.push(Split { pc: pc + 1, lanes });
                leaving = lanes;
            }
            Instr::Warpsync(mask) => {
                for (mask, arriving) in sync_groups(mask, lanes, domain)? {
                    self.block(Barrier::Sync(mask, program.code.syncs_meet_in_place.then_some(pc)), pc, arriving);
                }
                leaving = lanes;
            }
            Instr::Gather => {
                self.block(Barrier::Block, pc, lanes);
                leaving = lanes;
            }
            Instr::Exit => {
                self.live -= lanes;
                self.bx.iter_mut().for_each(|members| *members -= lanes);
                self.trim();
                leaving = lanes;
            }
            _ => return self.splits.transfer(program, instr, pc, lanes, domain),
        }
        self.splits.advance(leaving);
        if leaving.any() || matches!(instr, Instr::Bsync(_) | Instr::Break(_)) {
            self.release(domain);
        }
        if self.splits.0.is_empty() && !self.yielded.is_empty() {
            self.splits.0.push(self.yielded.remove(0));
        }
        Ok(())
    }
}

impl Machine for Barriers {
    const NAME: &'static str = "barriers";
    const IS_LOCKSTEP: bool = false;
    type Control = Instr;
    type State = State;

    /// Hanoi's program, with so many Bx registers that none is spilled.
    fn lower(kernel: &Kernel, options: &Options) -> Result<Program<Instr>, Unsupported> {
        Hanoi::lower(kernel, &Options { bx: limits::BARRIERS, ..*options })
    }

    fn start(_: &Program<Instr>, domain: &mut dyn Domain) -> State {
        let live = domain.lanes();
        State {
            splits: Splits::new(live),
            yielded: SmallVec::new(),
            blocked: SmallVec::new(),
            bx: SmallVec::new(),
            live,
        }
    }

    fn step(program: &Program<Instr>, state: &mut State, domain: &mut dyn Domain) -> Trapped<Step> {
        let Some(&Split { pc, lanes: active }) = state.splits.0.last() else {
            return Ok(if state.live.any() { Step::Stuck } else { Step::Finished });
        };
        let (fetched, lanes) = program.fetch(pc, active, domain)?;
        let done = match fetched {
            Fetched::Sync(mask) if lanes.any() => state.control(program, &Instr::Warpsync(mask), pc, lanes, domain),
            Fetched::Control(instr) if lanes.any() => state.control(program, instr, pc, lanes, domain),
            _ => {
                state.splits.advance(Mask::NONE);
                Ok(())
            }
        };
        done.map_err(|trap| trap.at(program.instructions[pc].line))?;
        Ok(Step::Issued(pc, lanes))
    }

    fn numbers_if_symmetric(program: &Program<Instr>) -> Option<Vec<WarpReg>> {
        program.controls().all(Instr::treats_lanes_alike).then(Vec::new)
    }

    fn each_mask(state: &mut State, visit: &mut dyn FnMut(&mut Mask)) {
        state.splits.0.iter_mut().chain(&mut state.yielded).for_each(|split| visit(&mut split.lanes));
        state.blocked.iter_mut().for_each(|group| visit(&mut group.lanes));
        state.bx.iter_mut().chain([&mut state.live]).for_each(visit);
    }

    fn groups(_: &Program<Instr>, state: &State) -> Vec<Group> {
        let yielded = state.yielded.iter().map(|&Split { pc, lanes }| Group { pc, lanes, status: Status::Ready });
        let blocked = state.blocked.iter().map(|&Blocked { barrier, pc, lanes }| Group {
            pc,
            lanes,
            status: Status::WaitingFor(state.awaited(barrier)),
        });
        state.splits.groups().chain(yielded).chain(blocked).collect()
    }

    fn describe(program: &Program<Instr>, state: &State) -> Vec<(String, String)> {
        let row =
            |title: &str, lanes, pc| (title.into(), format!("{} at {}", program.digits(lanes), program.code.place(pc)));
        let yielded = state.yielded.iter().map(|split| row("yielded", split.lanes, split.pc));
        let blocked = state.blocked.iter().map(|group| row("blocked", group.lanes, group.pc));
        let bx = state.bx.iter().enumerate().filter(|(_, members)| members.any());
        let bx = bx.map(|(number, &members)| (format!("B{number}"), program.digits(members)));
        state.splits.describe(program).chain(yielded).chain(blocked).chain(bx).collect()
    }
}
