//! `stack`: the SIMT stack of GPUs before Volta.
//!
//! Entries are (pc, mask, reconvergence pc), and the top one runs in lockstep. A divergent branch
//! pushes its join, then the not-taken side, then the taken side. An entry pops when its pc reaches
//! its reconvergence pc, and `EXIT` removes its lanes from every entry. The sides of a branch thus
//! run one after the other, so a lane that waits for the other side waits for ever.

mod lower;

use smallvec::{SmallVec, smallvec};

use super::text::{Fields, Readable};
use super::{Control, Fetched, Field, Group, Label, Machine, Options, Pc, Program, Status, Step, Unsupported};
use crate::kernel::{Kernel, SyntaxError, WarpReg};
use crate::warp::{Domain, Mask, Trapped, missing_at_sync};

pub struct Stack;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instr {
    /// The guarded lanes jump. With no join, the sides meet only at the virtual exit.
    Bra {
        target: Label,
        join: Option<Label>,
    },
    Exit,
}

impl Control for Instr {
    fn spell(&self) -> (&'static str, Vec<Field>) {
        match *self {
            Instr::Bra { target, join } => ("BRA", [target].into_iter().chain(join).map(Field::Label).collect()),
            Instr::Exit => ("EXIT", vec![]),
        }
    }
}

impl Readable for Instr {
    fn read(mnemonic: &str, fields: &mut Fields) -> Result<Option<Instr>, SyntaxError> {
        Ok(Some(match mnemonic {
            "BRA" => {
                Instr::Bra { target: fields.label()?, join: (!fields.at_end()).then(|| fields.label()).transpose()? }
            }
            "EXIT" => Instr::Exit,
            _ => return Ok(None),
        }))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry {
    pc: Pc,
    lanes: Mask,
    join: Option<Pc>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    /// The top is last. None is empty or at its join.
    entries: SmallVec<[Entry; 8]>,
    /// The lanes that the top entry waits for at a sync.
    missing: Mask,
}

impl Machine for Stack {
    const NAME: &'static str = "stack";
    type Control = Instr;
    type State = State;

    fn lower(kernel: &Kernel, _: &Options) -> Result<Program<Instr>, Unsupported> {
        lower::lower(kernel)
    }

    fn start(_: &Program<Instr>, domain: &mut dyn Domain) -> State {
        State { entries: smallvec![Entry { pc: Pc::new(0), lanes: domain.lanes(), join: None }], missing: Mask::NONE }
    }

    #[inline(always)]
    fn step(program: &Program<Instr>, state: &mut State, domain: &mut dyn Domain) -> Trapped<Step> {
        let entries = &mut state.entries;
        let Some(&Entry { pc, lanes: active, .. }) = entries.last() else { return Ok(Step::Finished) };
        let top = entries.len() - 1;
        let (fetched, lanes) = program.fetch(pc, active, domain)?;
        let mut next = pc + 1;
        match fetched {
            Fetched::Data => {}
            Fetched::Sync(mask) => {
                let live = entries.iter().fold(Mask::NONE, |live, entry| live | entry.lanes);
                state.missing = missing_at_sync(mask, lanes, live, domain)?;
                if state.missing.any() {
                    return Ok(Step::Stuck);
                }
            }
            Fetched::Control(Instr::Exit) => entries.iter_mut().for_each(|entry| entry.lanes -= lanes),
            Fetched::Control(&Instr::Bra { target, .. }) if lanes == active => next = program.pc(target),
            Fetched::Control(_) if lanes.is_empty() => {}
            Fetched::Control(&Instr::Bra { target, join }) => {
                let join = join.map(|join| program.pc(join));
                let taken = Entry { pc: program.pc(target), lanes, join };
                let not_taken = Entry { pc: next, lanes: active - lanes, join };
                let (first, second) = if domain.taken_first(true) { (taken, not_taken) } else { (not_taken, taken) };
                entries.push(second);
                entries.push(first);
                match join {
                    Some(join) => next = join,
                    None => entries[top].lanes = Mask::NONE,
                }
            }
        }
        entries[top].pc = next;
        // Dropping a spent entry early changes nothing, and keeps a loop from growing the stack.
        let is_spent = |entry: &Entry| entry.lanes.is_empty() || entry.join == Some(entry.pc);
        if matches!(fetched, Fetched::Control(Instr::Exit)) {
            entries.retain(|entry| !is_spent(entry));
        } else {
            // Only the entry that ran has changed, and those that it pushed.
            for changed in (top..entries.len()).rev() {
                if is_spent(&entries[changed]) {
                    entries.remove(changed);
                }
            }
        }
        Ok(Step::Issued(pc, lanes))
    }

    fn numbers_if_symmetric(_: &Program<Instr>) -> Option<Vec<WarpReg>> {
        Some(Vec::new())
    }

    fn each_mask(state: &mut State, visit: &mut dyn FnMut(&mut Mask)) {
        state.entries.iter_mut().for_each(|entry| visit(&mut entry.lanes));
        visit(&mut state.missing);
    }

    fn groups(_: &Program<Instr>, state: &State) -> Vec<Group> {
        let mut above = Mask::NONE;
        let group = |(depth, entry): (usize, &Entry)| {
            let awaited = if depth == 0 { state.missing } else { entry.lanes & above };
            let lanes = entry.lanes - above;
            above |= entry.lanes;
            let status = match depth {
                _ if awaited.any() => Status::WaitingFor(awaited),
                0 => Status::Running,
                _ => Status::Ready,
            };
            Group { pc: entry.pc, lanes, status }
        };
        state.entries.iter().rev().enumerate().map(group).filter(|group| group.lanes.any()).collect()
    }

    fn describe(program: &Program<Instr>, state: &State) -> Vec<(String, String)> {
        let row = |entry: &Entry| {
            let join = entry.join.map_or("the exit".into(), |join| program.code.place(join));
            (
                "stack".into(),
                format!("{} at {}, until {join}", program.digits(entry.lanes), program.code.place(entry.pc)),
            )
        };
        state.entries.iter().rev().map(row).collect()
    }
}
