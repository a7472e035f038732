//! The domain of free conditions.
//!
//! A run of operations stops short at a branch mark, and is resumed once for each way in which the
//! lanes can decide. The machine's state is the same for all of them, so it is saved only once.

use std::ops::Range;

use super::dead::Dead;
use super::facts::{Facts, Spread};
use super::matching::{Matching, Role};
use super::places::{Frames, Place, Stage};
use super::values::{Peek, Question};
use crate::explore::store::{Reader, Writer};
use crate::kernel::{BlockId, Dest, Mark, Op, OpKind, Opcode, Operand, Terminator, Verdict, low_bits};
use crate::warp::{Choices, Domain, Entered, Mask, Schedule, SideOrder, Trap, Trapped, Value};

/// All of a state but the machine's own.
#[derive(Clone, Default)]
pub struct Now {
    pub places: Vec<Place>,
    pub warp: Vec<Value>,
    /// The added lane registers, each with all of its lanes.
    pub added: Vec<Value>,
    /// For each register that has to start at 0, the lanes that have set it and are yet to enter the kernel.
    pub zeroed: Vec<Mask>,
    /// The operations from a branch mark on, and the lanes that are to run them.
    pub pending: Option<(Range<usize>, Mask)>,
}

impl Now {
    /// The same as `clone_from`, for a state of the same program.
    #[inline]
    pub fn copy_from(&mut self, other: &Now) {
        self.places.copy_from_slice(&other.places);
        self.warp.copy_from_slice(&other.warp);
        self.added.copy_from_slice(&other.added);
        self.zeroed.copy_from_slice(&other.zeroed);
        self.pending.clone_from(&other.pending);
    }

    pub fn write(&self, to: &mut Writer) {
        let (ops, lanes) = self.pending.clone().unwrap_or_default();
        to.number(ops.start as u64).number(ops.len() as u64).number(lanes.0);
        self.places.iter().for_each(|place| place.write(to));
        self.warp.iter().chain(&self.added).for_each(|&value| to.value(value));
        if self.zeroed.iter().any(|lanes| lanes.any()) {
            self.zeroed.iter().for_each(|lanes| _ = to.number(lanes.0));
        }
    }

    pub fn read(&mut self, from: &mut Reader) {
        let (start, length, lanes) = (from.id() as usize, from.id() as usize, Mask(from.number()));
        self.pending = lanes.any().then_some((start..start + length, lanes));
        self.places.iter_mut().for_each(|place| *place = Place::read(from));
        self.warp.iter_mut().chain(&mut self.added).for_each(|value| *value = from.value());
        // Past the end of the string, these read as 0.
        self.zeroed.iter_mut().for_each(|lanes| *lanes = Mask(from.number()));
    }
}

pub struct Free<'a> {
    pub facts: &'a Facts<'a>,
    pub matching: &'a Matching<'a>,
    pub dead: Option<&'a Dead>,
    /// Conditions that spread no further than this have one outcome for the lanes that test them together.
    pub uniform: Spread,
    sides: SideOrder,
    pub choices: Choices,
    pub now: Now,
    pub frames: Frames,
    /// Whether a lane has entered a block since this was last cleared.
    pub has_progressed: bool,
    /// Whether lanes have parted on a condition that may well be uniform.
    pub has_parted_by_path: bool,
    pub has_entered_wrongly: bool,
    /// The lanes that take no earlier side at the pending branch than the lane below them does.
    pub twins: Mask,
    pub peek: Option<Peek>,
    /// A register of the kernel that a control instruction wrote.
    pub clobbered: Option<Dest>,
    pub trace: Option<Vec<Entered>>,
}

impl<'a> Free<'a> {
    pub fn new(
        facts: &'a Facts,
        matching: &'a Matching,
        lanes: u32,
        uniform: Spread,
        sides: SideOrder,
        vary_sides: bool,
    ) -> Free<'a> {
        let now = Now {
            places: vec![Place::START; lanes as usize],
            warp: vec![Value::UNDEFINED; matching.code.warp_registers.len()],
            added: vec![Value::UNDEFINED; matching.added_registers * lanes as usize],
            zeroed: vec![Mask::NONE; facts.need_zero.len()],
            pending: None,
        };
        Free {
            facts,
            matching,
            dead: None,
            uniform,
            sides,
            has_entered_wrongly: false,
            choices: Choices { vary_sides, ..Choices::default() },
            now,
            frames: Frames::default(),
            has_progressed: false,
            has_parted_by_path: false,
            twins: Mask::NONE,
            peek: None,
            clobbered: None,
            trace: None,
        }
    }

    pub fn forget_dead_registers(&mut self) {
        let (Some(dead), Some((ops, _))) = (self.dead, &self.now.pending) else { return };
        let kept = self.matching.code.mask_register.map(|reg| reg.index());
        for (reg, value) in self.now.warp.iter_mut().enumerate() {
            if dead.is_dead(ops.start, reg) && Some(reg) != kept {
                *value = Value::UNDEFINED;
            }
        }
    }

    /// `lane` does `what`, which is not its next step in the kernel.
    #[cold]
    pub fn strays(&mut self, lane: u32, what: &str) -> Box<Trap> {
        let duty = self.now.places[lane as usize].duty(self.facts, &mut self.frames);
        Trap::new(Verdict::Mismatch, Mask::lane(lane), format!("lane {lane} {what}, but {duty}"))
    }

    #[cold]
    fn strays_at(&mut self, lane: u32, op: &Op) -> Box<Trap> {
        let what = match op.kind {
            OpKind::Mark(Mark::Block(block)) => format!("enters `{}`", self.matching.code.blocks[block]),
            _ => format!("runs `{}`", self.matching.code.spelling().op(op)),
        };
        self.strays(lane, &what).at(op.line)
    }

    /// Lets the lanes at the pending branch mark decide, and runs the operations after it.
    pub fn resume(&mut self) -> Trapped<()> {
        let Some((ops, lanes)) = self.now.pending.take() else { return Ok(()) };
        let terminator =
            &self.facts.kernel.blocks[self.now.places[lanes.lowest().unwrap_or(0) as usize].block].terminator;
        let spread = terminator.condition().map_or(Spread::Any, |condition| self.facts.spread(condition));
        let mut first = None;
        for lane in lanes.iter() {
            let follows_twin = self.twins.has(lane)
                && matches!(terminator, Terminator::Branch { .. })
                && self.now.places[lane as usize - 1].stage == Stage::Decided(1);
            let forced = first.filter(|_| spread <= self.uniform).or(follows_twin.then_some(1));
            let side = forced.unwrap_or_else(|| self.choose_side(terminator));
            self.has_parted_by_path |= *first.get_or_insert(side) != side && spread == Spread::ByPath;
            self.now.places[lane as usize].stage = Stage::Decided(side);
        }
        self.run_from(ops.start + 1..ops.end, lanes)
    }

    fn choose_side(&mut self, terminator: &Terminator) -> u32 {
        match *terminator {
            Terminator::Branch { condition: Operand::Imm(bits), .. } => u32::from(bits == 0),
            Terminator::Switch { value, width, ref cases, .. } => {
                let size = self.facts.width(value).clamp(1, width);
                let mut is_chosen = |nth: usize, case: u64| match value {
                    Operand::Imm(bits) => bits & low_bits(width) == case,
                    _ if case > low_bits(size) || cases[..nth].iter().any(|earlier| earlier.0 == case) => false,
                    _ => self.choices.choose(2) == 0,
                };
                (0..cases.len()).find(|&nth| is_chosen(nth, cases[nth].0)).unwrap_or(cases.len()) as u32
            }
            _ => self.choices.choose(2).into(),
        }
    }

    fn run_from(&mut self, mut ops: Range<usize>, active: Mask) -> Trapped<()> {
        let (kernel, matching) = (self.facts.kernel, self.matching);
        while let Some(index) = ops.next() {
            let op = &matching.code.ops[index];
            match matching.roles[index] {
                Role::Added => self.run_added(op, active)?,
                _ if active.is_empty() => {}
                Role::Kernel => self.run_kernel_op(op, active)?,
                Role::Block(block, matched) => {
                    let done = matched.min(ops.len() as u32);
                    self.enter(op, block, done, active)?;
                    ops.start += done as usize;
                }
                Role::Branch(block) => {
                    let condition = op.operands().next().and_then(|condition| matching.operand(condition));
                    let is_due = |place: Place| {
                        place.block == block && place.terminator(kernel).is_some_and(|end| end.condition().is_some())
                    };
                    if let Some(lane) = active.iter().find(|&lane| !is_due(self.now.places[lane as usize])) {
                        return Err(self.strays_at(lane, op));
                    }
                    if condition != kernel.blocks[block].terminator.condition() {
                        let message =
                            format!("`{}` does not name the kernel's condition", matching.code.spelling().op(op));
                        return Err(Trap::new(Verdict::Mismatch, active, message).at(op.line));
                    }
                    self.now.pending = Some((index..ops.end, active));
                    break;
                }
                Role::Exit => {
                    for lane in active.iter() {
                        if self.now.places[lane as usize].terminator(kernel) != Some(&Terminator::Exit) {
                            return Err(self.strays_at(lane, op));
                        }
                        self.now.places[lane as usize] = Place::EXITED;
                    }
                }
            }
        }
        Ok(())
    }

    fn run_kernel_op(&mut self, op: &Op, active: Mask) -> Trapped<()> {
        let renamed = self.matching.op(op);
        for lane in active.iter() {
            let place = &mut self.now.places[lane as usize];
            match (place.stage, renamed.map(|op| op.kind)) {
                (Stage::Done(count), _) if place.next_op(self.facts.kernel) == renamed.as_ref() => {
                    place.stage = Stage::Done(count + 1);
                }
                (
                    Stage::Start,
                    Some(OpKind::Compute {
                        dest: Dest::Reg(reg),
                        opcode: Opcode::Mov,
                        args: [Operand::Imm(0), ..],
                        ..
                    }),
                ) => {
                    if let Ok(nth) = self.facts.need_zero.binary_search(&reg) {
                        self.now.zeroed[nth] |= Mask::lane(lane);
                    }
                }
                _ => return Err(self.strays_at(lane, op)),
            }
        }
        Ok(())
    }

    /// The `active` lanes enter `block`, and do its first operations.
    fn enter(&mut self, mark: &Op, block: BlockId, done: u32, active: Mask) -> Trapped<()> {
        self.has_progressed = true;
        self.trace.iter_mut().for_each(|trace| trace.push(Entered { block, warp: 0, lanes: active }));
        let lanes = self.now.places.len();
        for lane in active.iter() {
            let place = self.now.places[lane as usize];
            let Some(mut next) = place.onward(self.facts, &mut self.frames).filter(|next| next.block == block) else {
                self.has_entered_wrongly = true;
                return Err(self.strays_at(lane, mark));
            };
            if place.stage == Stage::Start {
                if let Some(unset) = self.now.zeroed.iter().position(|zeroed| !zeroed.has(lane)) {
                    let name = &self.facts.kernel.registers[self.facts.need_zero[unset]];
                    let message =
                        format!("`{name}` starts at 0 in the kernel, and the program can read it before it sets it");
                    return Err(Trap::new(Verdict::Uninitialized, Mask::lane(lane), message).at(mark.line));
                }
                self.now.zeroed.iter_mut().for_each(|zeroed| *zeroed -= Mask::lane(lane));
            }
            next.stage = Stage::Done(done);
            self.now.places[lane as usize] = next;
            for &number in self.dead.iter().flat_map(|dead| &dead.scratch) {
                self.now.added[number * lanes + lane as usize] = Value::UNDEFINED;
            }
        }
        Ok(())
    }

    /// Refuses what the machine asks once the proof can no longer follow it.
    #[inline]
    pub fn require_order(&self, is_asked: bool) -> Trapped<()> {
        let message = match self.clobbered {
            Some(_) => "a control instruction writes a register of the kernel",
            None if is_asked && self.now.pending.is_some() => {
                "the machine uses data in the step that passes a branch mark"
            }
            None => return Ok(()),
        };
        Err(Trap::new(Verdict::Unknown, Mask::NONE, message))
    }
}

impl Domain for Free<'_> {
    fn lanes(&self) -> Mask {
        Mask::first(self.now.places.len() as u32)
    }

    fn run(&mut self, ops: &[Op], active: Mask) -> Trapped<()> {
        self.require_order(true)?;
        let all = &self.matching.code.ops;
        if all.as_ptr_range().contains(&ops.as_ptr()) {
            let start = (ops.as_ptr().addr() - all.as_ptr().addr()) / size_of::<Op>();
            return self.run_from(start..start + ops.len(), active);
        }
        // These are the machine's own, which spell out a control instruction.
        ops.iter().try_for_each(|op| match op.kind {
            OpKind::Compute { .. } => self.run_added(op, active),
            _ => Err(Trap::new(Verdict::Unknown, active, "a control instruction does more than compute")),
        })
    }

    fn test(&mut self, condition: Operand, active: Mask) -> Trapped<Mask> {
        self.require_order(true)?;
        match self.ballot(condition, active) {
            Value { bits, undefined: 0, .. } => Ok(Mask(bits)),
            Value { undefined, .. } => Err(Trap::undefined(condition, Mask(undefined), "which lanes run")),
        }
    }

    fn equals(&mut self, value: Operand, width: u8, case: u64, active: Mask) -> Trapped<Mask> {
        self.require_order(true)?;
        active.iter().try_fold(Mask::NONE, |equal, lane| {
            let bits = self.ask(value, lane, Question::Equals(width, case)).cut(width).defined();
            let bits = bits.ok_or_else(|| Trap::undefined(value, Mask::lane(lane), "where lanes go"))?;
            Ok(equal | Mask(u64::from(bits == case) << lane))
        })
    }

    fn read(&mut self, value: Operand, lane: u32) -> Trapped<u64> {
        self.require_order(true)?;
        let bits = self.ask(value, lane, Question::Bits).defined();
        bits.ok_or_else(|| Trap::undefined(value, Mask::lane(lane), "a mask or a return address"))
    }

    fn assign(&mut self, dest: Dest, value: Option<u64>, active: Mask) {
        if self.now.pending.is_some() {
            self.clobbered = Some(dest);
        }
        let lanes = if matches!(dest, Dest::Warp(_)) { Mask::lane(0) } else { active };
        lanes.iter().for_each(|lane| self.set(dest, lane, value.map_or(Value::UNDEFINED, Value::of)));
    }

    fn taken_first(&mut self, by_rule: bool) -> bool {
        Schedule { sides: self.sides, ..Schedule::default() }.taken_first(by_rule)
            ^ (self.choices.vary_sides && self.choices.choose(2) == 1)
    }
}
