//! The added registers, which are concrete, and what little they can learn of the kernel's data.
//!
//! That data is unknown, and reads as undefined. The one exception is a condition between its branch
//! mark and the next block: the side that was chosen says whether it is zero, or which case it equals.

use super::domain::Free;
use super::matching::Register;
use super::places::Stage;
use crate::kernel::{Collective, Dest, Op, OpKind, Opcode, Operand, Terminator, Verdict, low_bits};
use crate::warp::scalar::{evaluate, on_bits};
use crate::warp::{Mask, Trap, Trapped, Value};

/// What is asked of an operand.
#[derive(Clone, Copy)]
pub enum Question {
    /// Whether any of its low bits is set.
    Truth(u8),
    /// Whether its low bits equal a number.
    Equals(u8, u64),
    Bits,
}

/// A look at data of which nothing is known.
#[derive(Clone, Copy)]
pub struct Peek {
    pub operand: Operand,
    /// Whether it was used as a condition.
    pub as_condition: bool,
}

impl Free<'_> {
    /// A value that gives the same answer to `question` as `operand` would in `lane`, or an undefined one.
    #[inline]
    pub(super) fn ask(&mut self, operand: Operand, lane: u32, question: Question) -> Value {
        match operand {
            Operand::Warp(reg) => self.now.warp[reg.index()],
            Operand::Pred(reg) => {
                let mask = self.now.warp[reg.index()];
                Value::partial(mask.bits >> lane & 1, mask.undefined >> lane & 1)
            }
            Operand::Imm(bits) => Value::of(bits),
            Operand::Reg(reg) if matches!(self.matching.registers[reg], Register::Added(_)) => {
                self.slot(reg.into(), lane).map_or(Value::UNDEFINED, |slot| self.now.added[slot])
            }
            _ => self.decided(operand, lane, question).unwrap_or_else(|| {
                if !matches!(operand, Operand::Undef | Operand::Poison) {
                    self.peek.get_or_insert(Peek { operand, as_condition: !matches!(question, Question::Bits) });
                }
                Value::UNDEFINED
            }),
        }
    }

    fn decided(&self, operand: Operand, lane: u32, question: Question) -> Option<Value> {
        let place = self.now.places[lane as usize];
        let (Stage::Decided(side), operand) = (place.stage, self.matching.operand(operand)?) else { return None };
        let size = self.facts.width(operand);
        match self.facts.kernel.blocks[place.block].terminator {
            Terminator::Branch { condition, .. } if condition == operand => match question {
                _ if side == 1 || size == 1 => Some(Value::of((side == 0).into())),
                Question::Truth(width) | Question::Equals(width, 0) if width >= size => Some(Value::of(1)),
                _ => None,
            },
            Terminator::Switch { value, width, ref cases, .. } if value == operand => {
                if let Some(&(case, _)) = cases.get(side as usize) {
                    return Some(Value::partial(case, if size > width { !low_bits(width) } else { 0 }));
                }
                let (asked_width, asked) = match question {
                    Question::Truth(width) => (width, 0),
                    Question::Equals(width, case) => (width, case & low_bits(width)),
                    Question::Bits => return None,
                };
                let is_ruled_out = asked_width >= width.min(size) && cases.iter().any(|&(case, _)| case == asked);
                is_ruled_out.then_some(Value::of(asked ^ 1))
            }
            _ => None,
        }
    }

    /// Where an added lane register is kept.
    #[inline]
    fn slot(&self, dest: Dest, lane: u32) -> Option<usize> {
        let Dest::Reg(reg) = dest else { return None };
        let Register::Added(number) = self.matching.registers[reg] else { return None };
        Some(number * self.now.places.len() + lane as usize)
    }

    #[inline]
    pub(super) fn set(&mut self, dest: Dest, lane: u32, value: Value) {
        match dest {
            Dest::Warp(reg) => self.now.warp[reg.index()] = value,
            Dest::Pred(reg) => {
                let (mask, bit) = (&mut self.now.warp[reg.index()], 1 << lane);
                let with = |bits: u64, is_set: bool| if is_set { bits | bit } else { bits & !bit };
                *mask = Value::partial(with(mask.bits, value.bits != 0), with(mask.undefined, value.truth().is_none()));
            }
            Dest::Reg(_) => match self.slot(dest, lane) {
                Some(slot) => self.now.added[slot] = value,
                None => self.clobbered = Some(dest),
            },
        }
    }

    /// A bit for each `active` lane in which `condition` holds.
    #[inline]
    pub(super) fn ballot(&mut self, condition: Operand, active: Mask) -> Value {
        if let Operand::Pred(reg) = condition {
            let mask = self.now.warp[reg.index()];
            return Value::partial(mask.bits & active.0, mask.undefined & active.0);
        }
        let (mut holds, mut undefined) = (0, 0);
        for lane in active.iter() {
            let truth = self.ask(condition, lane, Question::Truth(64)).truth();
            holds |= u64::from(truth == Some(true)) << lane;
            undefined |= u64::from(truth.is_none()) << lane;
        }
        Value::partial(holds, undefined)
    }

    pub(super) fn run_added(&mut self, op: &Op, active: Mask) -> Trapped<()> {
        let Some(dest) = op.dest() else { return Ok(()) };
        // A scalar operation runs once. What it reads of the kernel is uniform, so any active lane knows it.
        let lanes = if matches!(dest, Dest::Warp(_)) { Mask::lane(active.lowest().unwrap_or(0)) } else { active };
        let OpKind::Compute { opcode, width, args, .. } = op.kind else {
            let mask = match op.kind {
                OpKind::Collective { collective: Collective::Ballot, args, .. } => self.ballot(args[0], active),
                _ => Value::of(active.0),
            };
            lanes.iter().for_each(|lane| self.set(dest, lane, mask));
            return Ok(());
        };
        let first = match (opcode, args[1]) {
            (Opcode::Eq | Opcode::Ne, Operand::Imm(other)) => Question::Equals(width, other),
            (Opcode::Mov, _) if matches!(dest, Dest::Pred(_)) => Question::Truth(width),
            (Opcode::Select, _) => Question::Truth(64),
            _ => Question::Bits,
        };
        // Most added operations are logic on two defined values, and are spared the general rules.
        let is_logic = matches!(
            opcode,
            Opcode::Mov | Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Andn | Opcode::Eq | Opcode::Ne
        );
        // Read once, since lanes may be writing their bits of the same warp register.
        let scalar = |arg| match arg {
            Operand::Warp(reg) => Some(self.now.warp[reg.index()]),
            Operand::Imm(bits) => Some(Value::of(bits)),
            _ => None,
        };
        let scalars = [scalar(args[0]), scalar(args[1]), scalar(args[2])];
        for lane in lanes.iter() {
            let mut ask = |nth: usize, question| scalars[nth].unwrap_or_else(|| self.ask(args[nth], lane, question));
            let (a, b) = (ask(0, first), ask(1, Question::Bits));
            if is_logic
                && a.undefined | b.undefined == 0
                && let Ok(bits) = on_bits(opcode, width, [a.bits & low_bits(width), b.bits & low_bits(width), 0])
            {
                self.set(dest, lane, Value::of(bits));
                continue;
            }
            let values = [a, b, ask(2, Question::Bits)];
            let picks_a_value = opcode == Opcode::Freeze && values[0].undefined != 0;
            let result = if picks_a_value || !opcode.is_pure() { None } else { evaluate(opcode, width, values).ok() };
            let Some(result) = result else {
                let message = "an added operation freezes an unknown value, or may divide by zero";
                return Err(Trap::new(Verdict::Unknown, Mask::lane(lane), message).at(op.line));
            };
            self.set(dest, lane, result);
        }
        Ok(())
    }
}
