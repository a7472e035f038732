//! `predicated`: if-converted code, after Park and Schlansker, "On Predicated Execution".
//!
//! There is one pc. Each instruction runs in the lanes that pass its guard, and the others keep what
//! they had, so a define under a false guard leaves its predicate unchanged. The only branch is the
//! warp-wide `AGAIN`. Predicates start undefined, and `LOOP` makes a loop's own undefined again.

mod initialization;
mod lower;

pub use initialization::{Alarm, may_be_undefined};
pub use lower::{Tables, tables};

use super::text::{Fields, Readable};
use super::{Control, Fetched, Field, Group, Label, Machine, Options, Pc, Program, Status, Step, Unsupported};
use crate::kernel::{Dest, Kernel, Operand, SyntaxError, WarpReg};
use crate::warp::{Domain, Mask, Trapped, missing_at_sync};

pub struct Predicated;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Instr {
    /// A trip starts, and these guards become undefined.
    Loop(Vec<WarpReg>),
    /// The warp jumps if the condition holds in any lane.
    Again(Operand, Label),
    Exit,
}

impl Control for Instr {
    fn overwrites(&self) -> usize {
        if let Instr::Loop(guards) = self { guards.len() } else { 0 }
    }

    fn spell(&self) -> (&'static str, Vec<Field>) {
        match self {
            Instr::Loop(guards) => ("LOOP", guards.iter().map(|&guard| Field::Operand(Operand::Pred(guard))).collect()),
            Instr::Again(condition, target) => ("AGAIN", vec![Field::Operand(*condition), Field::Label(*target)]),
            Instr::Exit => ("EXIT", vec![]),
        }
    }
}

impl Readable for Instr {
    fn read(mnemonic: &str, fields: &mut Fields) -> Result<Option<Instr>, SyntaxError> {
        Ok(Some(match mnemonic {
            "LOOP" => Instr::Loop(
                std::iter::from_fn(|| (!fields.at_end()).then(|| fields.warp_register())).collect::<Result<_, _>>()?,
            ),
            "AGAIN" => Instr::Again(fields.operand()?, fields.label()?),
            "EXIT" => Instr::Exit,
            _ => return Ok(None),
        }))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    pc: Pc,
    live: Mask,
    /// The lanes that wait at a sync, and those that they wait for.
    stuck: Option<(Mask, Mask)>,
}

impl Machine for Predicated {
    const NAME: &'static str = "predicated";
    type Control = Instr;
    type State = State;

    fn lower(kernel: &Kernel, options: &Options) -> Result<Program<Instr>, Unsupported> {
        lower::lower(kernel, options)
    }

    fn start(_: &Program<Instr>, domain: &mut dyn Domain) -> State {
        State { pc: Pc::new(0), live: domain.lanes(), stuck: None }
    }

    #[inline(always)]
    fn step(program: &Program<Instr>, state: &mut State, domain: &mut dyn Domain) -> Trapped<Step> {
        if state.live.is_empty() {
            return Ok(Step::Finished);
        }
        let pc = state.pc;
        let (fetched, lanes) = program.fetch(pc, state.live, domain)?;
        let mut next = pc + 1;
        match fetched {
            Fetched::Data => {}
            Fetched::Sync(mask) => {
                let missing = missing_at_sync(mask, lanes, state.live, domain)?;
                if missing.any() {
                    state.stuck = Some((lanes, missing));
                    return Ok(Step::Stuck);
                }
            }
            Fetched::Control(Instr::Loop(guards)) => {
                guards.iter().for_each(|&guard| domain.assign(Dest::Pred(guard), None, lanes))
            }
            Fetched::Control(&Instr::Again(condition, target)) => {
                if domain.test(condition, lanes).map_err(|trap| trap.at(program.instructions[pc].line))?.any() {
                    next = program.pc(target);
                }
            }
            Fetched::Control(Instr::Exit) => state.live -= lanes,
        }
        state.pc = next;
        Ok(Step::Issued(pc, lanes))
    }

    fn numbers_if_symmetric(_: &Program<Instr>) -> Option<Vec<WarpReg>> {
        Some(Vec::new())
    }

    fn each_mask(state: &mut State, visit: &mut dyn FnMut(&mut Mask)) {
        visit(&mut state.live);
        state.stuck.iter_mut().flat_map(|(lanes, missing)| [lanes, missing]).for_each(visit);
    }

    fn groups(_: &Program<Instr>, state: &State) -> Vec<Group> {
        state
            .stuck
            .iter()
            .map(|&(lanes, missing)| Group { pc: state.pc, lanes, status: Status::WaitingFor(missing) })
            .collect()
    }

    fn describe(program: &Program<Instr>, state: &State) -> Vec<(String, String)> {
        vec![("live".into(), program.digits(state.live))]
    }
}
