//! The domain of solver terms.
//!
//! It runs one concrete input, and keeps a term beside each value that depends on the input. Whenever
//! the run needs a plain answer (a mask, an address, whether a division is legal), it takes the concrete
//! one and notes it on the [`Path`]. The other answer is a fork, which a later run takes. All traps are
//! those of the concrete warp, so they need no second copy here.

use std::borrow::Borrow;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use z3::ast::Ast;

use super::inputs::Unknown;
use super::meaning::{evaluate, is_bad_division};
use super::memory::Cells;
use super::path::{Counting, Path};
use super::term::{Term, as_bit, number};
use crate::kernel::{
    ArgId, ArgValue, BufferId, Collective, Dest, Op, OpKind, Opcode, Operand, Reg, Verdict, WarpReg, low_bits,
};
use crate::warp::{Domain, Mask, Trap, Trapped, Value, Warp, scalar};

/// Which arguments and buffers of some code stand for which of the search's input.
#[derive(Clone, Default)]
pub struct Binding {
    /// The input's argument, and the width that the code reads.
    pub arguments: IndexVec<ArgId, Option<(ArgId, u8)>>,
    pub buffers: IndexVec<BufferId, Option<BufferId>>,
}

pub struct Symbolic<'a, 's> {
    pub warp: Warp,
    pub path: &'a mut Path<'s>,
    pub cells: Cells,
    pub(super) binding: &'a Binding,
    pub counting: Counting,
    registers: FxHashMap<(Reg, u32), Term>,
    warp_registers: FxHashMap<WarpReg, Term>,
    /// For each lane, how many values `freeze` has picked.
    picks: [u32; 64],
}

/// For each lane that was written, its term, unless the concrete value is all there is to it.
pub(super) type Results = Vec<(u32, Option<Term>)>;

impl<'a, 's> Symbolic<'a, 's> {
    pub fn new(warp: Warp, binding: &'a Binding, path: &'a mut Path<'s>) -> Symbolic<'a, 's> {
        path.renew();
        let (cells, registers, warp_registers) = Default::default();
        Symbolic { warp, path, cells, binding, counting: Counting::Tests, registers, warp_registers, picks: [0; 64] }
    }

    pub(super) fn value(&self, operand: Operand, lane: u32) -> Value {
        self.warp.data.registers.get(operand, lane)
    }

    /// `None` if the operand does not depend on the input.
    pub(super) fn term(&self, operand: Operand, lane: u32) -> Option<Term> {
        match operand {
            Operand::Reg(reg) => self.registers.get(&(reg, lane)).cloned(),
            Operand::Warp(reg) => self.warp_registers.get(&reg).cloned(),
            Operand::Pred(reg) => Some(self.warp_registers.get(&reg)?.unpoisoned().field(lane as u8, 1)),
            Operand::Arg(own) => {
                let (argument, width) = (*self.binding.arguments.get(own)?)?;
                let unknowns = &self.path.session.unknowns;
                let is_uniform = matches!(unknowns.first_input.arguments[argument].value, ArgValue::Uniform(_));
                // A lane that was not launched holds no input.
                let unknown = Unknown::Argument(argument, (!is_uniform).then_some(lane));
                let is_set = self.warp.lanes().has(lane) || (is_uniform && width <= 32);
                is_set.then(|| Term::from(unknowns.term(unknown)).cut(width))
            }
            _ => None,
        }
    }

    pub(super) fn term_or_value(&self, operand: Operand, lane: u32) -> Term {
        self.term(operand, lane).unwrap_or_else(|| self.value(operand, lane).into())
    }

    /// Call this once the concrete warp has written `dest`.
    pub(super) fn record(&mut self, dest: Dest, results: Results) {
        match dest {
            Dest::Reg(reg) => results.into_iter().for_each(|(lane, term)| match term {
                Some(term) => _ = self.registers.insert((reg, lane), term),
                None => _ = self.registers.remove(&(reg, lane)),
            }),
            Dest::Warp(reg) => results.into_iter().for_each(|(_, term)| self.record_whole(reg, term)),
            Dest::Pred(reg) => self.record_bits(reg, results),
        }
    }

    /// Masks are worth simplifying: most turn out to be settled, and machines do much with them.
    fn record_whole(&mut self, reg: WarpReg, term: Option<Term>) {
        let term = term.map(|term| Term { bits: term.bits.simplify(), ..term });
        match term.filter(|term| !term.is_constant()) {
            Some(term) => _ = self.warp_registers.insert(reg, term),
            None => _ = self.warp_registers.remove(&reg),
        }
    }

    /// A value's truth as one bit, unless the path has settled it.
    fn as_condition(&self, term: Option<Term>) -> Option<Term> {
        let term = term.filter(|term| term.taint.is_some() || self.path.settled(&term.is_true()).is_none())?;
        Some(Term::partial(&as_bit(&term.is_true()), &as_bit(&term.is_undecided())))
    }

    fn record_bits(&mut self, reg: WarpReg, results: Results) {
        let old = self.warp_registers.get(&reg).map(Term::unpoisoned);
        let mut bits: Vec<_> = (0..64).map(|_| None).collect();
        results.into_iter().for_each(|(lane, term)| bits[lane as usize] = Some(self.as_condition(term)));
        if old.is_none() && bits.iter().flatten().all(Option::is_none) {
            return;
        }
        let part = |(lane, written): (u8, Option<Option<Term>>)| {
            let term = written.unwrap_or_else(|| Some(old.as_ref()?.field(lane, 1)));
            (term.unwrap_or_else(|| self.value(Operand::Pred(reg), lane.into()).into()), 1)
        };
        let whole = Term::joined(&(0..).zip(bits).map(part).collect::<Vec<_>>());
        self.record_whole(reg, Some(whole));
    }

    fn compute(
        &mut self,
        op: &Op,
        dest: Dest,
        opcode: Opcode,
        width: u8,
        args: [Operand; 3],
        active: Mask,
    ) -> Trapped<()> {
        let (mut results, mut picked) = (Results::new(), Vec::new());
        for lane in Warp::computing(dest, active).iter() {
            let (terms, values) = (args.map(|arg| self.term(arg, lane)), args.map(|arg| self.value(arg, lane)));
            let picks = opcode == Opcode::Freeze && values[0].cut(width).undefined != 0;
            if terms.iter().all(Option::is_none) && !picks {
                results.push((lane, None));
                continue;
            }
            self.path.spend_on_terms(1)?;
            let terms: [Term; 3] = std::array::from_fn(|i| terms[i].clone().unwrap_or_else(|| values[i].into()));
            if opcode.is_division() {
                let is_bad = scalar::evaluate(opcode, width, values).is_err();
                self.path.decide(&is_bad_division(opcode, width, &terms), is_bad)?;
            }
            let mut result = evaluate(&self.path.session.floats, opcode, width, &terms);
            if !result.is_whole() || !matches!(dest, Dest::Reg(_)) {
                self.path.spend_on_simplifying()?;
            }
            if opcode == Opcode::Freeze {
                self.path.decide(&terms[0].cut(width).is_defined(), !picks)?;
            }
            if picks {
                let pick = Unknown::Pick(lane, self.picks[lane as usize]);
                self.picks[lane as usize] += 1;
                let free = Term::from(self.path.session.unknowns.term(pick)).bits(width) & terms[0].undefined(width);
                result = (result.bits(width) | free).into();
                let chosen = self.path.values.get(&pick).copied().unwrap_or(0) & values[0].undefined;
                picked.push((lane, Value::of((values[0].bits | chosen) & low_bits(width))));
            }
            results.push((lane, Some(result)));
        }
        self.warp.run(std::slice::from_ref(op), active)?;
        picked.into_iter().for_each(|(lane, value)| self.warp.data.registers.set(dest, lane, value));
        self.record(dest, results);
        Ok(())
    }

    fn collective(
        &mut self,
        op: &Op,
        dest: Dest,
        which: Collective,
        [a, b]: [Operand; 2],
        active: Mask,
    ) -> Trapped<()> {
        let to_all =
            |term: Option<Term>| Warp::computing(dest, active).iter().map(|lane| (lane, term.clone())).collect();
        let results: Results = match which {
            Collective::Activemask => to_all(None),
            Collective::Readfirst => to_all(self.term(a, active.lowest().unwrap_or(0))),
            Collective::Ballot => to_all(self.ballot(a, active)),
            Collective::Poll => to_all(self.ballot(a, self.warp.lanes())),
            Collective::Writelane => vec![(self.lane_named(b, 0)?, self.term(a, 0))],
            Collective::Shuffle | Collective::Readlane => {
                let read = |lane| {
                    let from = self.lane_named(b, lane)?;
                    Ok((lane, self.term(a, from).filter(|_| which == Collective::Readlane || active.has(from))))
                };
                Warp::computing(dest, active).iter().map(read).collect::<Trapped<_>>()?
            }
        };
        self.warp.run(std::slice::from_ref(op), active)?;
        self.record(dest, results);
        Ok(())
    }

    fn ballot(&self, condition: Operand, active: Mask) -> Option<Term> {
        let terms: Vec<Option<Term>> = (0..64 - active.0.leading_zeros())
            .map(|lane| self.as_condition(self.term(condition, lane).filter(|_| active.has(lane))))
            .collect();
        let concrete = |lane| match self.value(condition, lane).truth() {
            _ if !active.has(lane) => Value::of(0),
            Some(holds) => Value::of(holds.into()),
            None => Value::partial(0, 1),
        };
        let part = |(lane, term): (u32, &Option<Term>)| (term.clone().unwrap_or_else(|| concrete(lane).into()), 1);
        terms.iter().any(Option::is_some).then(|| Term::joined(&(0..).zip(&terms).map(part).collect::<Vec<_>>()))
    }

    /// The lane whose number `lane` holds in `operand`.
    fn lane_named(&mut self, operand: Operand, lane: u32) -> Trapped<u32> {
        let value = self.value(operand, lane);
        if let Some(term) = self.term(operand, lane) {
            self.path.decide(&term.is_defined(), value.undefined == 0)?;
            self.path.decide(&term.bits(6).eq(number(value.bits, 6)), true)?;
        }
        Ok(value.bits as u32 % 64)
    }

    fn decide_truth(&mut self, condition: Operand, active: Mask, counting: Counting) -> Trapped<()> {
        let terms: Vec<(u32, Option<Term>)> = active.iter().map(|lane| (lane, self.term(condition, lane))).collect();
        self.path.can_split = terms.windows(2).any(|pair| pair[0].1 != pair[1].1);
        for (lane, term) in terms.into_iter().filter_map(|(lane, term)| Some((lane, term?))) {
            let truth = self.value(condition, lane).truth();
            if term.taint.is_some() {
                self.path.decide(&term.is_undecided(), truth.is_none())?;
            }
            self.path.steer(lane, &term.is_true(), truth == Some(true), counting)?;
        }
        Ok(())
    }
}

impl Borrow<Warp> for Symbolic<'_, '_> {
    fn borrow(&self) -> &Warp {
        &self.warp
    }
}

impl Domain for Symbolic<'_, '_> {
    fn lanes(&self) -> Mask {
        self.path.lanes
    }

    fn run(&mut self, ops: &[Op], active: Mask) -> Trapped<()> {
        self.path.spend(ops.len() as u64 * u64::from(active.count()))?;
        for op in ops {
            match op.kind {
                OpKind::Compute { dest, opcode: Opcode::Spans, args: [a, b, _], .. } => {
                    self.spans(op, dest, [a, b], active)?
                }
                OpKind::Compute { opcode: Opcode::Opaque, .. } => {
                    return Err(Trap::new(
                        Verdict::Unknown,
                        active,
                        "the solver does not follow values that are not modelled",
                    ));
                }
                OpKind::Compute { opcode, .. } if !opcode.is_pure() => {
                    let why = "the solver does not follow what a declared function does with memory";
                    return Err(Trap::new(Verdict::Unknown, active, why));
                }
                OpKind::Compute { dest, opcode, width, args } => self.compute(op, dest, opcode, width, args, active)?,
                OpKind::Load { .. } | OpKind::Store { .. } | OpKind::Atomic { .. } => self.access(op, active)?,
                OpKind::Collective { dest, collective, args } => self.collective(op, dest, collective, args, active)?,
                OpKind::Assume(condition) => {
                    self.decide_truth(condition, active, Counting::Nothing)?;
                    self.warp.run(std::slice::from_ref(op), active)?;
                }
                OpKind::Sync(_) | OpKind::Barrier { .. } | OpKind::Mark(_) => {
                    self.warp.run(std::slice::from_ref(op), active)?
                }
            }
        }
        Ok(())
    }

    fn test(&mut self, condition: Operand, active: Mask) -> Trapped<Mask> {
        self.decide_truth(condition, active, self.counting)?;
        self.warp.test(condition, active)
    }

    fn equals(&mut self, operand: Operand, width: u8, case: u64, active: Mask) -> Trapped<Mask> {
        let terms: Vec<(u32, Option<Term>)> = active.iter().map(|lane| (lane, self.term(operand, lane))).collect();
        self.path.can_split = terms.windows(2).any(|pair| pair[0].1 != pair[1].1);
        for (lane, term) in terms.into_iter().filter_map(|(lane, term)| Some((lane, term?.cut(width)))) {
            let value = self.value(operand, lane).cut(width);
            self.path.decide(&term.is_defined(), value.undefined == 0)?;
            // One switch is many tests, of which only the one that matches counts.
            let is_equal = value.bits == case;
            let counting = if is_equal { self.counting } else { Counting::Nothing };
            self.path.steer(lane, &term.bits(64).eq(number(case, 64)), is_equal, counting)?;
        }
        self.warp.equals(operand, width, case, active)
    }

    /// A mask is decided bit by bit, since each bit is some lane's condition.
    fn read(&mut self, operand: Operand, lane: u32) -> Trapped<u64> {
        let value = self.value(operand, lane);
        if let Some(term) = self.term(operand, lane) {
            self.path.decide(&term.is_defined(), value.undefined == 0)?;
            for bit in (0..term.bits.get_size()).filter(|_| value.undefined == 0) {
                let is_set = Term::from(term.bits.extract(bit, bit)).is_true();
                self.path.steer(bit, &is_set, value.bits >> bit & 1 == 1, self.counting)?;
            }
            if let (Operand::Warp(reg), 0) = (operand, value.undefined) {
                self.warp_registers.remove(&reg);
            }
        }
        self.warp.read(operand, lane)
    }

    fn assign(&mut self, dest: Dest, value: Option<u64>, active: Mask) {
        self.warp.assign(dest, value, active);
        self.record(dest, Warp::computing(dest, active).iter().map(|lane| (lane, None)).collect());
    }

    fn taken_first(&mut self, by_rule: bool) -> bool {
        self.warp.taken_first(by_rule)
    }
}
