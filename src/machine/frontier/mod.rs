//! `frontier`: thread frontiers, after Diamos et al., "SIMD Re-Convergence at Thread Frontiers".
//!
//! Blocks have fixed priorities, which are their places in the program. The earliest pc that holds
//! lanes runs, with all the lanes that wait there. No join is ever named, so lanes meet wherever their
//! paths cross, also before the post-dominator. A lane that spins for one at a later pc spins for ever.

mod lower;

use smallvec::{SmallVec, smallvec};

use super::text::{Fields, Readable};
use super::{Control, Fetched, Field, Group, Label, Machine, Options, Pc, Program, Status, Step, Unsupported};
use crate::kernel::{Kernel, SyntaxError, WarpReg};
use crate::warp::{Domain, Mask, Trapped, missing_at_sync};

pub struct Frontier;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instr {
    /// The guarded lanes go to `target`. The others go to `otherwise`, or else to the next instruction.
    Bra {
        target: Label,
        otherwise: Option<Label>,
    },
    Exit,
}

impl Control for Instr {
    fn spell(&self) -> (&'static str, Vec<Field>) {
        match *self {
            Instr::Bra { target, otherwise } => {
                ("BRA", [Some(target), otherwise].into_iter().flatten().map(Field::Label).collect())
            }
            Instr::Exit => ("EXIT", vec![]),
        }
    }
}

impl Readable for Instr {
    fn read(mnemonic: &str, fields: &mut Fields) -> Result<Option<Instr>, SyntaxError> {
        match mnemonic {
            "BRA" => {
                let target = fields.label()?;
                let otherwise = if fields.at_end() { None } else { Some(fields.label()?) };
                Ok(Some(Instr::Bra { target, otherwise }))
            }
            _ => Ok((mnemonic == "EXIT").then_some(Instr::Exit)),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    /// The pcs that hold lanes, each once. The earliest is last.
    frontier: SmallVec<[(Pc, Mask); 8]>,
    /// The lanes that the earliest group waits for at a sync.
    missing: Mask,
}

impl State {
    fn put(&mut self, pc: Pc, lanes: Mask) {
        match self.frontier.binary_search_by(|(other, _)| pc.cmp(other)) {
            Ok(found) => self.frontier[found].1 |= lanes,
            Err(place) if lanes.any() => self.frontier.insert(place, (pc, lanes)),
            Err(_) => {}
        }
    }
}

impl Machine for Frontier {
    const NAME: &'static str = "frontier";
    type Control = Instr;
    type State = State;

    fn lower(kernel: &Kernel, _: &Options) -> Result<Program<Instr>, Unsupported> {
        lower::lower(kernel)
    }

    fn start(_: &Program<Instr>, domain: &mut dyn Domain) -> State {
        State { frontier: smallvec![(Pc::new(0), domain.lanes())], missing: Mask::NONE }
    }

    fn step(program: &Program<Instr>, state: &mut State, domain: &mut dyn Domain) -> Trapped<Step> {
        let Some(&(pc, active)) = state.frontier.last() else { return Ok(Step::Finished) };
        let (fetched, lanes) = program.fetch(pc, active, domain)?;
        if let Fetched::Sync(mask) = fetched {
            let live = state.frontier.iter().fold(Mask::NONE, |live, &(_, lanes)| live | lanes);
            state.missing = missing_at_sync(mask, lanes, live, domain)?;
            if state.missing.any() {
                return Ok(Step::Stuck);
            }
        }
        state.frontier.pop();
        match fetched {
            Fetched::Control(&Instr::Bra { target, otherwise }) => {
                state.put(program.pc(target), lanes);
                state.put(otherwise.map_or(pc + 1, |label| program.pc(label)), active - lanes);
            }
            Fetched::Control(Instr::Exit) => state.put(pc + 1, active - lanes),
            Fetched::Data | Fetched::Sync(_) => state.put(pc + 1, active),
        }
        Ok(Step::Issued(pc, lanes))
    }

    fn numbers_if_symmetric(_: &Program<Instr>) -> Option<Vec<WarpReg>> {
        Some(Vec::new())
    }

    fn each_mask(state: &mut State, visit: &mut dyn FnMut(&mut Mask)) {
        state.frontier.iter_mut().for_each(|(_, lanes)| visit(lanes));
        visit(&mut state.missing);
    }

    fn groups(_: &Program<Instr>, state: &State) -> Vec<Group> {
        let first = if state.missing.any() { Status::WaitingFor(state.missing) } else { Status::Running };
        let statuses = std::iter::once(first).chain(std::iter::repeat(Status::Ready));
        state.frontier.iter().rev().zip(statuses).map(|(&(pc, lanes), status)| Group { pc, lanes, status }).collect()
    }

    fn describe(program: &Program<Instr>, state: &State) -> Vec<(String, String)> {
        let place = |&(pc, lanes): &(Pc, Mask)| format!("{} at {}", program.digits(lanes), program.code.place(pc));
        state.frontier.iter().rev().map(|group| ("frontier".into(), place(group))).collect()
    }
}
