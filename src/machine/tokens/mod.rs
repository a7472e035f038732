//! `tokens`: the control stack of NVIDIA's GPUs before Volta, which their real SASS runs on.
//!
//! `SSY`, `PBK`, `PCNT` and `CAL` push a token of (type, pc, active lanes), and a divergent branch pushes
//! one for the side that has to wait. `SYNC`, `BRK`, `CONT` and `RET` park their lanes. When no lane is
//! active a token pops: it wakes those of its lanes that are parked for its type, and resumes with all
//! of its lanes that are not still parked. Pcs are never compared, and no side runs before the one
//! above it has parked, so a lane that waits for another side waits for ever.

mod instr;
mod lower;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

pub use instr::{Instr, Reason};

use super::{Fetched, Group, Machine, Options, Pc, Program, Status, Step, Unsupported};
use crate::kernel::Kernel;
use crate::warp::{Domain, Mask, Trap, Trapped, missing_at_sync};

pub struct Tokens;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Token {
    /// Whom it wakes. The token of a divergent branch wakes nobody.
    wakes: Option<Reason>,
    pc: Pc,
    lanes: Mask,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    pc: Pc,
    active: Mask,
    /// The top is last. No token holds a lane that has exited.
    stack: SmallVec<[Token; 8]>,
    /// Sorted. Only reports read the pcs.
    parked: SmallVec<[(Reason, Pc, Mask); 4]>,
    /// The lanes that the active ones wait for at a sync.
    missing: Mask,
}

/// A program that pushes this many tokens is not popping them.
const DEPTH: usize = 1 << 16;

impl State {
    fn parked(&self) -> Mask {
        self.parked.iter().fold(Mask::NONE, |all, &(_, _, lanes)| all | lanes)
    }

    fn push(&mut self, wakes: Option<Reason>, pc: Pc, lanes: Mask) -> Trapped<()> {
        if self.stack.len() == DEPTH {
            return Err(Trap::fault(lanes, format!("the token stack overflows its {DEPTH} entries")));
        }
        self.stack.push(Token { wakes, pc, lanes });
        Ok(())
    }

    /// Sends `lanes` to `target`. Of two sides, one runs and the other waits in a token.
    fn branch(&mut self, lanes: Mask, target: Pc, domain: &mut dyn Domain) -> Trapped<()> {
        let (taken, rest) = ((target, lanes), (self.pc, self.active - lanes));
        let (first, second) = if rest.1.is_empty() || domain.taken_first(true) { (taken, rest) } else { (rest, taken) };
        (self.pc, self.active) = first;
        if second.1.any() { self.push(None, second.0, second.1) } else { Ok(()) }
    }

    fn park(&mut self, reason: Reason, at: Pc, lanes: Mask) {
        self.active -= lanes;
        match self.parked.binary_search_by_key(&(reason, at), |&(reason, at, _)| (reason, at)) {
            _ if lanes.is_empty() => {}
            Ok(found) => self.parked[found].2 |= lanes,
            Err(place) => self.parked.insert(place, (reason, at, lanes)),
        }
    }

    fn pop_until_active(&mut self) {
        while self.active.is_empty()
            && let Some(token) = self.stack.pop()
        {
            self.parked.retain(|(reason, _, lanes)| {
                if token.wakes == Some(*reason) {
                    *lanes -= token.lanes;
                }
                lanes.any()
            });
            (self.pc, self.active) = (token.pc, token.lanes - self.parked());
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
        match *instr {
            Instr::Bra(target) => self.branch(lanes, program.pc(target), domain)?,
            Instr::Brx(ref table) => {
                let mut sides = table.groups(program, lanes, domain)?;
                sides.extend((lanes != self.active).then_some((self.pc, self.active - lanes)));
                // The first side ends up on top, unless the domain picks another order.
                while let Some(last) = sides.len().checked_sub(1) {
                    let earlier = (0..last).take_while(|_| !domain.taken_first(true)).count();
                    let (target, lanes) = sides.remove(last - earlier);
                    self.push(None, target, lanes)?;
                }
                self.active = Mask::NONE;
            }
            Instr::Push(reason, resume) => self.push(Some(reason), program.pc(resume), lanes)?,
            Instr::Cal(target) => {
                self.push(Some(Reason::Return), self.pc, self.active)?;
                self.park(Reason::Return, pc, self.active - lanes);
                self.pc = program.pc(target);
            }
            Instr::Park(reason) => self.park(reason, pc, lanes),
            Instr::Exit => {
                self.active -= lanes;
                self.stack.iter_mut().for_each(|token| token.lanes -= lanes);
            }
        }
        self.pop_until_active();
        Ok(())
    }
}

impl Machine for Tokens {
    const NAME: &'static str = "tokens";
    type Control = Instr;
    type State = State;

    fn lower(kernel: &Kernel, _: &Options) -> Result<Program<Instr>, Unsupported> {
        lower::lower(kernel)
    }

    fn start(_: &Program<Instr>, domain: &mut dyn Domain) -> State {
        let (stack, parked) = (SmallVec::new(), SmallVec::new());
        State { pc: Pc::new(0), active: domain.lanes(), stack, parked, missing: Mask::NONE }
    }

    fn step(program: &Program<Instr>, state: &mut State, domain: &mut dyn Domain) -> Trapped<Step> {
        if state.active.is_empty() {
            return Ok(if state.parked().any() { Step::Stuck } else { Step::Finished });
        }
        let pc = state.pc;
        let (fetched, lanes) = program.fetch(pc, state.active, domain)?;
        let at_line = |trap: Box<Trap>| trap.at(program.instructions[pc].line);
        if let Fetched::Sync(mask) = fetched {
            let live = state.stack.iter().fold(state.active | state.parked(), |live, token| live | token.lanes);
            state.missing = missing_at_sync(mask, lanes, live, domain).map_err(at_line)?;
            if state.missing.any() {
                return Ok(Step::Stuck);
            }
        }
        state.pc += 1;
        if let Fetched::Control(instr) = fetched
            && lanes.any()
        {
            state.control(program, instr, pc, lanes, domain).map_err(at_line)?;
        }
        Ok(Step::Issued(pc, lanes))
    }

    fn groups(_: &Program<Instr>, state: &State) -> Vec<Group> {
        let status = if state.missing.any() { Status::WaitingFor(state.missing) } else { Status::Running };
        let running = Group { pc: state.pc, lanes: state.active, status };
        let sides = state.stack.iter().rev().filter(|token| token.wakes.is_none());
        let ready = sides.map(|token| Group { pc: token.pc, lanes: token.lanes, status: Status::Ready });
        let parked = state.parked.iter().map(|&(reason, pc, lanes)| {
            let token = state.stack.iter().rfind(|token| token.wakes == Some(reason) && (token.lanes & lanes).any());
            let awaited = token.map_or(Mask::NONE, |token| token.lanes - state.parked());
            Group { pc, lanes, status: Status::WaitingFor(awaited) }
        });
        [running].into_iter().chain(ready).chain(parked).filter(|group| group.lanes.any()).collect()
    }

    fn describe(program: &Program<Instr>, state: &State) -> Vec<(String, String)> {
        let at = |lanes, pc| format!("{} at {}", program.digits(lanes), program.code.place(pc));
        let tokens = state.stack.iter().rev().map(|token| {
            (format!("{} token", token.wakes.map_or("BRA", |reason| reason.mnemonics().0)), at(token.lanes, token.pc))
        });
        let parked = state
            .parked
            .iter()
            .map(|&(reason, pc, lanes)| (format!("parked by {}", reason.mnemonics().1), at(lanes, pc)));
        [("active".into(), at(state.active, state.pc))].into_iter().chain(tokens).chain(parked).collect()
    }
}
