//! The domain of concrete values.

use super::scalar::{evaluate, is_exact};
use super::{
    Arrivals, Budget, Domain, Entered, Frozen, Log, Mask, Memory, Races, Registers, Schedule, Screen, Seating, Sharing,
    Sizes, Start, Trap, Trapped, Value,
};
use crate::kernel::{Collective, Dest, Interface, Line, Mark, Op, OpKind, Opcode, Operand, Seat, Verdict};

/// All that data operations read and write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub registers: Registers,
    pub memory: Memory,
}

/// The warp that runs, and the memory and the other warps around it.
#[derive(Clone, Debug)]
pub struct Warp {
    pub data: Data,
    pub seating: Seating,
    /// Which warp it is.
    pub current: usize,
    /// The registers of the others, by their numbers. Empty if there are none.
    pub parked: Vec<Registers>,
    /// There under the scheduler of warps.
    pub arrivals: Option<Arrivals>,
    /// Kept up to date where it is there.
    pub races: Option<Box<Races>>,
    /// Likewise. It stands in for `races` in a first run.
    pub screen: Option<Box<Screen>>,
    /// Whether it is a fault to store a value from unwritten shared memory or an absent lane in observed memory.
    pub refuses_unwritten: bool,
    pub schedule: Schedule,
    pub log: Log,
    /// Kept up to date where it is there.
    pub sharing: Option<Sharing>,
    pub sizes: Sizes,
    pub budget: Budget,
    /// Whether undefined bits may be stored in observed memory, as in a kernel from LLVM IR.
    pub may_store_undefined: bool,
    /// Whether to keep [`Log::wrote_warp_register_apart`] up to date.
    pub watches_warp_registers: bool,
    pub(super) lanes: Mask,
    /// Only ever true where the processor can take the fast path.
    has_simd: bool,
}

impl Warp {
    pub fn new(interface: &Interface, lane_registers: usize, warp_registers: usize, start: Start) -> Warp {
        let (seating, counts) = (Seating::of(interface), (lane_registers, warp_registers));
        let registers = Registers::new(interface, Seat::default(), counts, start);
        let mut parked = Vec::new();
        if seating.warps() > 1 {
            parked.push(Registers::default());
            parked
                .extend((1..seating.warps()).map(|warp| Registers::new(interface, seating.seat(warp), counts, start)));
        }
        #[cfg(target_arch = "x86_64")]
        let has_simd = super::simd::is_available();
        #[cfg(not(target_arch = "x86_64"))]
        let has_simd = false;
        Warp {
            data: Data { registers, memory: Memory::new(interface) },
            seating,
            current: 0,
            parked,
            arrivals: None,
            races: None,
            screen: None,
            refuses_unwritten: false,
            schedule: Schedule::default(),
            log: Log::default(),
            sharing: None,
            sizes: Sizes::Unchecked,
            budget: Budget::default(),
            may_store_undefined: start == Start::Zero,
            watches_warp_registers: false,
            lanes: seating.lanes_of(0),
            has_simd,
        }
    }

    #[cfg(test)]
    pub fn without_simd(self) -> Warp {
        Warp { has_simd: false, ..self }
    }

    /// Runs `ops` in some lanes, or only its scalar operations in none.
    #[inline(never)]
    fn run_in_lanes(&mut self, ops: &[Op], active: Mask) -> Trapped<()> {
        #[cfg(target_arch = "x86_64")]
        if self.has_simd && active.any() {
            // SAFETY: `has_simd` is true only where the processor has the features that these need.
            return unsafe {
                match active.0 >> 32 {
                    0 => self.run_with_simd::<4>(ops, active),
                    _ => self.run_with_simd::<8>(ops, active),
                }
            };
        }
        self.log.count(ops.len(), active);
        for op in ops {
            self.budget.spend(active.count().into())?;
            self.execute(op, active)?;
        }
        Ok(())
    }

    /// The scalar path, which defines what each operation does.
    #[inline(never)]
    pub(super) fn execute(&mut self, op: &Op, active: Mask) -> Trapped<()> {
        let done = match op.kind {
            OpKind::Mark(mark) => {
                self.mark(mark, active);
                return Ok(());
            }
            OpKind::Compute { dest, opcode: Opcode::Opaque, width, .. } => {
                let value = self.opaque_value(op.line);
                self.compute(dest, Opcode::Mov, width, &[value; 3], active)
            }
            OpKind::Compute { dest, opcode, width, ref args } => self.compute(dest, opcode, width, args, active),
            OpKind::Load { .. } | OpKind::Store { .. } | OpKind::Atomic { .. } => self.access(op, active),
            OpKind::Collective { dest, collective, args } => self.collective(dest, collective, args, active),
            OpKind::Assume(condition) => self.assume(condition, active),
            OpKind::Barrier { .. } => self.arrive(op, active),
            OpKind::Sync(_) => Err(Trap::fault(active, "a sync is run as a data operation")),
        };
        done.map_err(|trap| trap.at(op.line))
    }

    fn opaque_value(&mut self, line: Line) -> Operand {
        if let Frozen::WithOpaque(bits) = self.schedule.frozen {
            return Operand::Imm(bits);
        }
        self.log.opaque.get_or_insert(line);
        self.log.read_unwritten = true;
        Operand::Undef
    }

    /// An undefined bit of `operand` decides `what`. That is no fault if the bit may be an opaque value's, and those
    /// are never poison.
    #[cold]
    pub(super) fn undefined(&self, operand: Operand, lanes: Mask, what: &str) -> Box<Trap> {
        let is_poison = lanes.iter().all(|lane| self.data.registers.get(operand, lane).poison);
        let (Some(line), false) = (self.log.opaque, is_poison) else { return Trap::undefined(operand, lanes, what) };
        let place = line.number().map_or(String::new(), |line| format!(", such as that of line {line},"));
        let why = format!("a value that is not modelled{place} decides {what}");
        Box::new(Trap { is_unmodelled: true, ..*Trap::new(Verdict::Unknown, lanes, why) })
    }

    fn assume(&self, condition: Operand, active: Mask) -> Trapped<()> {
        let mut trap = match self.truth(condition, active) {
            Ok(holds) if holds == active => return Ok(()),
            Ok(holds) => Trap::fault(active - holds, "code that is marked unreachable is reached"),
            // What an absent lane or unwritten shared memory gives is harmless until it is used.
            Err(trap) if self.is_only_unwritten(condition, trap.lanes) => {
                return self.assume(condition, active - trap.lanes);
            }
            Err(trap) => trap,
        };
        trap.assumed = Some(condition);
        Err(trap)
    }

    fn is_only_unwritten(&self, value: Operand, lanes: Mask) -> bool {
        self.log.read_unwritten && lanes.iter().all(|lane| !self.data.registers.get(value, lane).poison)
    }

    #[inline]
    pub(super) fn mark(&mut self, mark: Mark, active: Mask) {
        let log = &mut self.log;
        log.operations -= 1;
        log.lane_operations -= u64::from(active.count());
        match mark {
            Mark::Block(block) if active.any() => {
                Log::keep(&mut log.trace, &mut log.truncated, || Entered {
                    block,
                    warp: self.current as u32,
                    lanes: active,
                });
            }
            Mark::Exit => log.exited |= active,
            _ => {}
        }
    }

    /// The lanes that compute a value for `dest`. A scalar operation runs once, as lane 0.
    pub fn computing(dest: Dest, active: Mask) -> Mask {
        if matches!(dest, Dest::Warp(_)) { Mask::lane(0) } else { active }
    }

    fn compute(&mut self, dest: Dest, opcode: Opcode, width: u8, args: &[Operand; 3], active: Mask) -> Trapped<()> {
        // Read once, since lanes may be writing their bits of the same warp register.
        let scalar = |arg| matches!(arg, Operand::Warp(_) | Operand::Imm(_)).then(|| self.data.registers.get(arg, 0));
        let scalars = [scalar(args[0]), scalar(args[1]), scalar(args[2])];
        let is_pure = opcode.is_pure();
        for lane in Warp::computing(dest, active).iter() {
            let registers = &self.data.registers;
            let value = |position: usize| scalars[position].unwrap_or_else(|| registers.get(args[position], lane));
            let values = [value(0), value(1), value(2)];
            let result = if !is_pure {
                self.ask_of_memory(opcode, values, lane)?
            } else if opcode == Opcode::Freeze && values[0].cut(width).undefined != 0 {
                if self.log.opaque.is_some() && !values[0].poison {
                    self.data.registers.set(dest, lane, values[0].cut(width));
                    continue;
                }
                self.log.picked_a_value = true;
                self.schedule.frozen.apply(values[0]).cut(width)
            } else {
                match evaluate(opcode, width, values) {
                    Ok(result) if result.undefined == 0 => result,
                    Ok(result) => self.with_undefined_bits(opcode, width, values, result),
                    Err(_) => return Err(self.bad_division(args, values, width, lane)),
                }
            };
            self.data.registers.set(dest, lane, result);
        }
        Ok(())
    }

    /// `result`, or where that stands for too many values and the schedule asks for it, one that is possible.
    #[cold]
    fn with_undefined_bits(&mut self, opcode: Opcode, width: u8, mut values: [Value; 3], result: Value) -> Value {
        // What an absent lane or unwritten shared memory gives is some value, and no reason for poison.
        let is_undecided = opcode == Opcode::PoisonIf && values[1].truth().is_none();
        if is_undecided && self.log.read_unwritten && !values[0].poison && !values[1].poison {
            return Value::UNDEFINED.cut(width);
        }
        if is_exact(opcode, width, values, result) {
            return result;
        }
        self.log.widened = true;
        self.log.had_undefined_floats |= opcode.is_float();
        self.log.divided_undefined |= opcode.is_division();
        let frozen @ Frozen::Narrowly(_) = self.schedule.frozen else { return result };
        match opcode {
            // Its condition was worked out from the same bits as its value, and may never hold with them.
            Opcode::PoisonIf => values[1] = Value::of(0),
            Opcode::Select => values[0] = frozen.apply(values[0]),
            _ => values = values.map(|value| frozen.apply(value)),
        }
        evaluate(opcode, width, values).unwrap_or(result)
    }

    pub(super) fn note_meeting(&mut self, lanes: Mask) {
        if lanes.any() {
            Log::keep(&mut self.log.meetings, &mut self.log.truncated, || lanes);
        }
    }

    fn collective(&mut self, dest: Dest, collective: Collective, [a, b]: [Operand; 2], active: Mask) -> Trapped<()> {
        if !matches!(dest, Dest::Warp(_))
            && !matches!(collective, Collective::Readlane | Collective::Writelane | Collective::Poll)
        {
            self.note_meeting(active);
        }
        let uniform = match collective {
            Collective::Activemask => Value::of(active.0),
            Collective::Readfirst => self.data.registers.get(a, active.lowest().unwrap_or(0)),
            Collective::Ballot => self.ballot(a, active),
            Collective::Poll => self.ballot(a, self.lanes),
            Collective::Writelane => {
                let lane = self.read(b, 0)? as u32 % 64;
                let value = self.data.registers.get(a, 0);
                self.data.registers.set(dest, lane, value);
                return Ok(());
            }
            Collective::Shuffle | Collective::Readlane => {
                self.log.read_unwritten = true;
                let mut values = [Value::of(0); 64];
                for lane in Warp::computing(dest, active).iter() {
                    let from = self.read(b, lane)? as u32 % 64;
                    if collective == Collective::Readlane || active.has(from) {
                        values[lane as usize] = self.data.registers.get(a, from);
                    }
                }
                Warp::computing(dest, active)
                    .iter()
                    .for_each(|lane| self.data.registers.set(dest, lane, values[lane as usize]));
                return Ok(());
            }
        };
        Warp::computing(dest, active).iter().for_each(|lane| self.data.registers.set(dest, lane, uniform));
        Ok(())
    }

    /// Each active lane's `condition` as one bit, which is undefined if the condition is.
    #[inline(always)]
    fn ballot(&self, condition: Operand, active: Mask) -> Value {
        let warp = &self.data.registers.warp;
        match condition {
            Operand::Pred(reg) => Value::partial(warp[reg].bits & active.0, warp[reg].undefined & active.0),
            Operand::Warp(reg) if warp[reg].undefined == 0 => Value::of(if warp[reg].bits == 0 { 0 } else { active.0 }),
            _ => self.ballot_of_values(condition, active),
        }
    }

    #[inline(never)]
    fn ballot_of_values(&self, condition: Operand, active: Mask) -> Value {
        let registers = &self.data.registers;
        #[cfg(target_arch = "x86_64")]
        // SAFETY: `has_simd` is true only where the processor has AVX2.
        if let Some(holds) = self.has_simd.then(|| unsafe { super::simd::test(registers, condition, active) }).flatten()
        {
            return Value::of(holds.0);
        }
        active.iter().fold(Value::of(0), |all, lane| match registers.get(condition, lane).truth() {
            Some(holds) => Value { bits: all.bits | u64::from(holds) << lane, ..all },
            None => Value { undefined: all.undefined | 1 << lane, ..all },
        })
    }

    #[inline(always)]
    fn truth(&self, condition: Operand, active: Mask) -> Trapped<Mask> {
        match self.ballot(condition, active) {
            Value { bits, undefined: 0, .. } => Ok(Mask(bits)),
            Value { undefined, .. } => Err(self.undefined(condition, Mask(undefined), "which lanes run")),
        }
    }

    #[inline]
    fn note_split(&mut self, part: Mask, active: Mask) -> Mask {
        self.log.diverged |= part.any() && part != active;
        part
    }

    #[cold]
    fn bad_division(&self, args: &[Operand; 3], values: [Value; 3], width: u8, lane: u32) -> Box<Trap> {
        let is_by_zero = values[1].cut(width).defined() == Some(0);
        match values[..2].iter().rposition(|value| value.cut(width).undefined != 0) {
            Some(position) if !is_by_zero => {
                self.undefined(args[position], Mask::lane(lane), "whether a division is legal")
            }
            _ => Trap::fault(Mask::lane(lane), "a division is by zero, or overflows"),
        }
    }
}

impl Domain for Warp {
    #[inline]
    fn lanes(&self) -> Mask {
        self.lanes
    }

    #[inline(always)]
    fn run(&mut self, ops: &[Op], active: Mask) -> Trapped<()> {
        self.budget.spend(ops.len() as u64)?;
        if self.watches_warp_registers && active != self.lanes {
            self.log.wrote_warp_register_apart |= ops.iter().any(|op| matches!(op.dest(), Some(Dest::Warp(_))));
        }
        // A machine's own work on its masks comes with no lane. Inlined there, this is little more than that work.
        let mut done = 0;
        while active.is_empty()
            && let Some(OpKind::Compute { dest: Dest::Warp(dest), opcode, width: 64, args }) =
                ops.get(done).map(|op| &op.kind)
            && self.data.registers.compute_mask(*dest, *opcode, args).is_some()
        {
            self.log.operations += 1;
            done += 1;
        }
        if done == ops.len() { Ok(()) } else { self.run_in_lanes(&ops[done..], active) }
    }

    #[inline(always)]
    fn test(&mut self, condition: Operand, active: Mask) -> Trapped<Mask> {
        let holds = self.truth(condition, active)?;
        Ok(self.note_split(holds, active))
    }

    fn equals(&mut self, value: Operand, width: u8, case: u64, active: Mask) -> Trapped<Mask> {
        #[cfg(target_arch = "x86_64")]
        if self.has_simd
            // SAFETY: `has_simd` is true only where the processor has AVX2.
            && let Some(equal) = unsafe { super::simd::equals(&self.data.registers, value, width, case, active) }
        {
            return Ok(self.note_split(equal, active));
        }
        let mut equal = Mask::NONE;
        for lane in active.iter() {
            match self.data.registers.get(value, lane).cut(width).defined() {
                Some(bits) => equal |= Mask(u64::from(bits == case) << lane),
                None => return Err(self.undefined(value, Mask::lane(lane), "a switch")),
            }
        }
        Ok(self.note_split(equal, active))
    }

    fn read(&mut self, value: Operand, lane: u32) -> Trapped<u64> {
        let bits = self.data.registers.get(value, lane).defined();
        bits.ok_or_else(|| self.undefined(value, Mask::lane(lane), "a mask, a lane or a return address"))
    }

    fn peek(&self, value: Operand, width: u8, lane: u32) -> Option<u64> {
        self.data.registers.get(value, lane).cut(width).defined()
    }

    #[inline]
    fn assign(&mut self, dest: Dest, value: Option<u64>, active: Mask) {
        let registers = &mut self.data.registers;
        if let Dest::Pred(reg) = dest {
            return registers.set_predicate(
                reg,
                active,
                value.map(|value| if value == 0 { Mask::NONE } else { active }),
            );
        }
        let value = value.map_or(Value::UNDEFINED, Value::of);
        Warp::computing(dest, active).iter().for_each(|lane| registers.set(dest, lane, value));
    }

    #[inline]
    fn taken_first(&mut self, by_rule: bool) -> bool {
        self.schedule.taken_first(by_rule)
    }

    fn synchronize(&mut self, lanes: Mask) {
        if let Some(races) = &mut self.races {
            races.synchronize(self.current, lanes);
        }
        if let Some(screen) = &mut self.screen {
            screen.synchronize(self.current, lanes);
        }
    }

    fn gather(&mut self) {
        if let Some(arrivals) = &mut self.arrivals {
            arrivals.is_complete = true;
        }
    }
}
