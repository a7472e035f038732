//! The operations of one machine instruction, and the registers of the program that it belongs to.
//!
//! A listing has fixed registers, so an instruction's steps go through temporaries, which the next one uses again.

use std::cell::RefCell;
use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::Build;
use crate::kernel::{Dest, Line, Name, Op, OpKind, Opcode, Operand, Premise, Reg, WarpReg};

/// Where a value is computed: once for the warp, or in each active lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Scalar,
    Vector,
}

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Values(Unit),
    /// One bit for each lane.
    Predicate,
}

#[derive(Default)]
pub struct Stream(RefCell<State>);

#[derive(Default)]
struct State {
    line: Line,
    ops: Vec<Op>,
    registers: IndexVec<Reg, Name>,
    warp_registers: IndexVec<WarpReg, Name>,
    by_name: FxHashMap<(Storage, Name), Dest>,
    /// For each unit, the temporaries that the instruction has taken.
    temporaries: [Vec<Dest>; 2],
    premises: FxHashMap<Premise, Reg>,
}

impl Stream {
    /// Starts on the instruction at `line`.
    pub fn begin(&self, line: Line) {
        let state = &mut *self.0.borrow_mut();
        state.line = line;
        for taken in &mut state.temporaries {
            taken.clear();
        }
    }

    pub fn line(&self) -> Line {
        self.0.borrow().line
    }

    pub fn push(&self, op: impl Into<Op>) {
        let state = &mut *self.0.borrow_mut();
        state.ops.push(op.into().at(state.line));
    }

    pub fn last_op(&self) -> Option<Op> {
        self.0.borrow().ops.last().copied()
    }

    /// The operations since the last call.
    pub fn take_ops(&self) -> Vec<Op> {
        std::mem::take(&mut self.0.borrow_mut().ops)
    }

    /// The register of that name, which is added on first use.
    pub fn register(&self, storage: Storage, name: Name) -> Dest {
        let state = &mut *self.0.borrow_mut();
        *state.by_name.entry((storage, name.clone())).or_insert_with(|| match storage {
            Storage::Values(Unit::Vector) => Dest::Reg(state.registers.push(name)),
            Storage::Values(Unit::Scalar) => Dest::Warp(state.warp_registers.push(name)),
            Storage::Predicate => Dest::Pred(state.warp_registers.push(name)),
        })
    }

    pub fn register_count(&self) -> usize {
        self.0.borrow().by_name.len()
    }

    /// A register that is free until the instruction ends.
    pub fn temporary(&self, unit: Unit) -> Dest {
        let number = self.0.borrow().temporaries[unit as usize].len();
        // The text form knows a scalar register by its `s`, and no processor has 200.
        let name = if unit == Unit::Scalar { Name::numbered("s", 200 + number) } else { Name::numbered("t", number) };
        let dest = self.register(Storage::Values(unit), name);
        self.0.borrow_mut().temporaries[unit as usize].push(dest);
        dest
    }

    /// Where an atomic puts an old value that nobody asked for. Nothing reads it, and that shows the checker which
    /// atomics commute.
    pub fn unread(&self) -> Dest {
        self.register(Storage::Values(Unit::Vector), "unread".into())
    }

    /// Makes the last operation write `dest`, if it computes the temporary `value`, which is then used up.
    pub fn redirect(&self, value: Operand, dest: Dest) -> bool {
        let state = &mut *self.0.borrow_mut();
        let Some(last) = state.ops.last_mut().and_then(Op::dest_mut) else { return false };
        let unit = if matches!(dest, Dest::Warp(_)) { Unit::Scalar } else { Unit::Vector };
        let is_possible = Operand::from(*last) == value && state.temporaries[unit as usize].contains(last);
        if is_possible {
            *last = dest;
        }
        is_possible
    }

    /// Ends the run of an active lane in which `condition` fails, for the reason that `premise` gives.
    pub fn require(&self, condition: Operand, premise: Premise) {
        if condition == Operand::Imm(1) {
            return;
        }
        let holds = {
            let state = &mut *self.0.borrow_mut();
            *state.premises.entry(premise).or_insert_with(|| state.registers.push("holds".into()))
        };
        self.push(Op::compute(holds, Opcode::Mov, 32, &[condition]));
        self.push(OpKind::Assume(holds.into()));
    }

    /// A builder whose operations run on `unit`.
    pub fn on(&self, unit: Unit) -> impl Build {
        On { stream: self, unit }
    }

    /// The lane registers, the warp registers, and what each `assume` stands for.
    pub fn finish(self) -> (IndexVec<Reg, Name>, IndexVec<WarpReg, Name>, BTreeMap<Reg, Premise>) {
        let state = self.0.into_inner();
        let premises = state.premises.into_iter().map(|(premise, holds)| (holds, premise)).collect();
        (state.registers, state.warp_registers, premises)
    }
}

struct On<'a> {
    stream: &'a Stream,
    unit: Unit,
}

impl Build for On<'_> {
    fn result_of(&self, make: impl FnOnce(Dest) -> Op) -> Operand {
        let dest = self.stream.temporary(self.unit);
        self.stream.push(make(dest));
        dest.into()
    }
}
