//! Follows the values that a source leaves open through one of its runs, as poison is followed.
//!
//! A value is *loose* once an operation with some freedom has used it on this input, and so is what is computed
//! from it. Only there may an output differ. No word is ever taken for a float by its bits.
//!
//! What it can miss: a loose value is taken not to change whether something is poison.

use rustc_hash::FxHashMap;

use super::rounding::{Bounded, Interval, Operation};
use crate::kernel::{Atomic, Collective, Dest, FloatFormat, Freedom, Op, OpKind, Opcode, Open, Operand, Reg, Space};
use crate::run::Watcher;
use crate::warp::{Domain, Mask, Memory, Value, Warp};

/// What else a value could have been.
#[derive(Clone, Copy, Debug)]
enum Slack {
    Float(Interval),
    /// It points into a private buffer, which a compiler may put anywhere.
    Address,
    Any,
}

/// What a run gives where the bits of a NaN or the sign of a zero are open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// What the reference always gives.
    First,
    OperandsNan,
    QuietedNan,
    /// All bits but the sign, which is NVIDIA's.
    FullNan,
    OtherSign,
}

/// What one lane has before an operation.
struct Pending {
    lane: u32,
    values: [Value; 3],
    slacks: [Option<Slack>; 3],
    /// For an access: where among all bytes it goes, and what is there.
    place: Option<(usize, Value)>,
}

pub struct Loose<'a> {
    open: &'a Open,
    choice: Choice,
    registers: FxHashMap<(Reg, u32), Slack>,
    /// By place among all bytes: the slack of the stored value, and which of its bytes this is.
    bytes: FxHashMap<usize, (Slack, usize)>,
    pending: Vec<Pending>,
    /// Whether any value was loose.
    pub met_any: bool,
    /// Whether a NaN's bits or a zero's sign were, so that other choices give other runs.
    pub met_open_bits: bool,
    /// Whether a value was too large or too small for its error to be bounded.
    pub met_extreme: bool,
    /// Whether an operation that may flush subnormals had one.
    pub met_subnormal: bool,
    /// Whether a loose value decided a branch, an address or an assumption.
    pub is_steered: bool,
}

impl<'a> Loose<'a> {
    pub fn new(open: &'a Open, choice: Choice) -> Loose<'a> {
        Loose {
            open,
            choice,
            registers: FxHashMap::default(),
            bytes: FxHashMap::default(),
            pending: Vec::new(),
            met_any: false,
            met_open_bits: false,
            met_extreme: false,
            met_subnormal: false,
            is_steered: false,
        }
    }

    /// The memory that the run ended with, with each loose float moved to the output's value if it can be that.
    pub fn nearest(&self, ended: &Memory, output: &Memory) -> Memory {
        let mut nearest = ended.clone();
        for &at in self.bytes.keys() {
            if let Some(interval) = self.float_at(at)
                && let size = usize::from(interval.width() / 8)
                && let Some(made) = output.counterpart(ended, at, size)
                && made.defined().is_some_and(|bits| interval.contains(bits))
            {
                nearest.write(at, size, made);
            }
        }
        nearest
    }

    /// The same, and whatever else is loose accepts anything.
    pub fn widest(&self, ended: &Memory, output: &Memory) -> Memory {
        let mut widest = self.nearest(ended, output);
        for (&at, &(_, nth)) in &self.bytes {
            if at.checked_sub(nth).and_then(|start| self.float_at(start)).is_none() {
                widest.write(at, 1, Value::POISON);
            }
        }
        widest
    }

    /// The loose float that starts at byte `at`, if all of it is still there.
    fn float_at(&self, at: usize) -> Option<Interval> {
        let &(Slack::Float(interval), 0) = self.bytes.get(&at)? else { return None };
        let continues = |nth| matches!(self.bytes.get(&(at + nth)), Some(&(Slack::Float(_), other)) if other == nth);
        (1..usize::from(interval.width() / 8)).all(continues).then_some(interval)
    }

    fn slack(&self, operand: Operand, lane: u32, warp: &Warp) -> Option<Slack> {
        match operand {
            Operand::Reg(reg) => self.registers.get(&(reg, warp.thread(lane))).copied(),
            Operand::Address(buffer) if warp.data.memory.extents[buffer].space == Space::Private => {
                Some(Slack::Address)
            }
            _ => None,
        }
    }

    fn load(&self, at: usize, size: usize) -> Option<Slack> {
        let mut slacks = (at..at + size).filter_map(|byte| self.bytes.get(&byte)).map(|&(slack, _)| slack).peekable();
        slacks.peek()?;
        Some(match self.float_at(at) {
            Some(interval) if usize::from(interval.width() / 8) == size => Slack::Float(interval),
            _ if slacks.all(|slack| matches!(slack, Slack::Address)) => Slack::Address,
            _ => Slack::Any,
        })
    }

    fn store(&mut self, at: usize, size: usize, slack: Option<Slack>) {
        let (slack, loose_bytes) = match slack {
            Some(Slack::Float(interval)) if usize::from(interval.width() / 8) > size => (Slack::Any, size),
            Some(slack @ Slack::Float(interval)) => (slack, usize::from(interval.width() / 8)),
            Some(slack) => (slack, size),
            None => (Slack::Any, 0),
        };
        self.met_any |= loose_bytes > 0;
        for nth in 0..size {
            if nth < loose_bytes {
                self.bytes.insert(at + nth, (slack, nth));
            } else {
                self.bytes.remove(&(at + nth));
            }
        }
    }

    fn of_float(
        &mut self,
        opcode: Opcode,
        width: u8,
        lane: &Pending,
        result: Value,
        freedom: Freedom,
    ) -> Option<Slack> {
        let (arity, result) = (opcode.arity(), result.defined()?);
        if matches!(opcode, Opcode::Itof | Opcode::Utof) {
            return lane.slacks[0].map(|_| Slack::Any);
        }
        let format = opcode.operand_format(width);
        let bits = lane.values.map(|value| value.cut(format.width()).bits);
        let mut operands = Vec::new();
        for (slack, bits) in lane.slacks.into_iter().zip(bits).take(arity) {
            operands.push(match slack {
                None => Interval::point(bits, format),
                Some(Slack::Float(interval)) if interval.format == format => interval,
                Some(_) => return Some(Slack::Any),
            });
        }
        if freedom.flushes {
            let gives_float = opcode.result_width(width) > 1 && !matches!(opcode, Opcode::Ftoi | Opcode::Ftou);
            self.met_subnormal |= bits[..arity].iter().any(|&operand| format.is_subnormal(operand))
                || (gives_float && opcode.result_format(width).is_subnormal(result));
        }
        match (Operation { opcode, width, bits, operands: &operands, result, freedom }).bound() {
            Bounded::Within(interval) if self.open.any_nan || !interval.is_nan() => Some(Slack::Float(interval)),
            Bounded::Fixed | Bounded::Within(_) => None,
            Bounded::Unbounded { is_extreme } => {
                self.met_extreme |= is_extreme;
                Some(Slack::Any)
            }
        }
    }

    /// An operation on integers. Those that only move a float or change its sign keep its interval.
    fn of_bits(opcode: Opcode, width: u8, args: [Operand; 3], lane: &Pending, warp: &Warp) -> Option<Slack> {
        use Opcode::*;
        let ([a, b, c], values) = (lane.slacks, lane.values);
        let moved = |slack: Option<Slack>| match slack {
            Some(Slack::Float(interval)) if interval.width() > width => Some(Slack::Any),
            other => other,
        };
        let (sign, other) = (1u64 << (width - 1), values[1].cut(width).bits);
        match (opcode, a, b) {
            (Mov | Freeze | PoisonIf, ..) => moved(a),
            (Select, None | Some(Slack::Address), _) => moved(if values[0].bits != 0 { b } else { c }),
            // This is how readers ask whether a value is defined.
            (Eq, ..) if args[0] == args[1] => None,
            (Or | Xor | Shl | Shr, Some(Slack::Float(_)), None) if other == 0 => moved(a),
            (Xor | Or | And, Some(Slack::Float(interval)), None) if interval.width() == width => match opcode {
                Xor if other == sign => Some(Slack::Float(interval.negated())),
                Or if other == sign => Some(Slack::Float(interval.magnitude().negated())),
                And if other == sign - 1 => Some(Slack::Float(interval.magnitude())),
                And if other == sign && interval.has_known_sign() => None,
                _ => Some(Slack::Any),
            },
            _ if lane.slacks.iter().all(Option::is_none) => None,
            _ if lane.slacks.iter().flatten().any(|slack| !matches!(slack, Slack::Address)) => Some(Slack::Any),
            // Which of two buffers comes first is open. Whether a pointer is into one is not.
            (Lt | Le | Ltu | Leu, Some(_), Some(_)) if width == 64 => {
                let [one, another] =
                    [0, 1].map(|side| warp.data.memory.split(values[side].bits).map(|(buffer, _)| buffer));
                (one != another).then_some(Slack::Any)
            }
            (Eq | Ne | Lt | Le | Ltu | Leu | Spans | PointsInto, ..) => None,
            _ => Some(Slack::Address),
        }
    }

    fn of_compute(&mut self, op: &Op, lane: &Pending, warp: &mut Warp) -> Option<Slack> {
        let OpKind::Compute { dest: dest @ Dest::Reg(reg), opcode, width, args } = op.kind else { return None };
        let freedom = self.open.results.get(&reg).copied().unwrap_or_default();
        let result = warp.data.registers.get(reg.into(), lane.lane);
        self.is_steered |= opcode.is_division() && lane.slacks[1].is_some();
        let slack = if opcode.is_float() {
            self.of_float(opcode, width, lane, result, freedom)
        } else if matches!(opcode, Opcode::Digest | Opcode::DigestKnown) {
            // It may look at any memory, but sees no more of a private address than its offset.
            self.bytes.values().any(|(slack, _)| !matches!(slack, Slack::Address)).then_some(Slack::Any)
        } else if !opcode.is_pure() && !matches!(opcode, Opcode::Spans | Opcode::PointsInto) {
            // Which private buffer a pointer is into makes no difference to the other operations on objects.
            lane.slacks[0].filter(|slack| !matches!(slack, Slack::Address))
        } else {
            let format = FloatFormat::of_width(width);
            match Loose::of_bits(opcode, width, args, lane, warp) {
                Some(Slack::Address) if freedom.address => Some(Slack::Any),
                Some(Slack::Float(interval)) if freedom.zero_sign => Some(Slack::Float(interval.with_either_zero())),
                None if freedom.zero_sign && result.defined().is_some_and(|bits| format.value(bits) == 0.0) => {
                    Some(Slack::Float(Interval::point(result.bits, format).with_either_zero()))
                }
                other => other,
            }
        };
        if let Some(Slack::Float(interval)) = slack
            && (opcode.is_float() || freedom.zero_sign)
            && let Some(chosen) = self.chosen(interval, opcode.operand_format(width), lane, result)
        {
            warp.data.registers.set(dest, lane.lane, Value::of(chosen));
        }
        slack
    }

    /// This run's choice for a NaN or a zero whose bits are open.
    fn chosen(&mut self, interval: Interval, of_operands: FloatFormat, lane: &Pending, result: Value) -> Option<u64> {
        let (format, result) = (interval.format, result.defined()?);
        let other_sign = result ^ format.sign_bit();
        let is_open_zero = format.value(result) == 0.0 && interval.contains(other_sign);
        if !interval.is_nan() && !is_open_zero {
            return None;
        }
        self.met_open_bits = true;
        let mut operands = lane.values.iter().map(|value| value.cut(format.width()).bits);
        let nan = if interval.is_nan() && of_operands == format {
            operands.find(|&bits| format.value(bits).is_nan())
        } else {
            None
        };
        match self.choice {
            Choice::First => None,
            Choice::OperandsNan => nan,
            Choice::QuietedNan => nan.map(|bits| bits | format.quiet_bit()),
            Choice::FullNan => interval.is_nan().then(|| format.sign_bit() - 1),
            Choice::OtherSign => Some(other_sign),
        }
    }

    /// Updates memory, and gives the slack of what is read.
    fn of_access(&mut self, op: &Op, lane: &Pending, warp: &Warp) -> Option<Slack> {
        let (width, (at, old)) = (op.location()?.width, lane.place?);
        let size = usize::from(width / 8);
        self.is_steered |= matches!(lane.slacks[0], Some(Slack::Float(_) | Slack::Any));
        let read = self.load(at, size);
        let written = match op.kind {
            OpKind::Store { .. } | OpKind::Atomic { atomic: Atomic::Exch, .. } => lane.slacks[1],
            OpKind::Atomic { atomic, .. } if atomic.is_float() => {
                let opcode = atomic.opcode()?;
                let (values, slacks) = ([old, lane.values[1], Value::of(0)], [read, lane.slacks[1], None]);
                let sum = Pending { lane: lane.lane, values, slacks, place: None };
                self.of_float(opcode, width, &sum, warp.data.memory.read(at, size), Freedom::default())
            }
            OpKind::Atomic { .. } => read.or(lane.slacks[1]).or(lane.slacks[2]).map(|_| Slack::Any),
            _ => return read,
        };
        self.store(at, size, written);
        read
    }

    fn of_collective(&self, collective: Collective, lane: &Pending, all: &[Pending]) -> Option<Slack> {
        let of_lane = |from: u64| all.iter().find(|other| u64::from(other.lane) == from % 64)?.slacks[0];
        match collective {
            Collective::Shuffle if lane.slacks[1].is_none() => of_lane(lane.values[1].bits),
            Collective::Readfirst => all.first()?.slacks[0],
            _ => all.iter().any(|other| other.slacks.iter().any(Option::is_some)).then_some(Slack::Any),
        }
    }
}

impl Watcher for Loose<'_> {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        self.pending.clear();
        if matches!(op.kind, OpKind::Mark(_)) {
            return;
        }
        for lane in active.iter() {
            let mut pending = Pending { lane, values: [Value::of(0); 3], slacks: [None; 3], place: None };
            for (position, operand) in op.operands().enumerate() {
                pending.values[position] = warp.data.registers.get(operand, lane);
                pending.slacks[position] = self.slack(operand, lane, warp);
            }
            if let Some(at) = op.location()
                && let size = usize::from(at.width / 8)
                && let Some((byte, _)) =
                    warp.pointer(at, lane).ok().and_then(|to| warp.data.memory.locate(to, size, lane))
            {
                pending.place = Some((byte, warp.data.memory.read(byte, size)));
            }
            self.pending.push(pending);
        }
    }

    fn after(&mut self, op: &Op, _: Mask, warp: &mut Warp) {
        let all = std::mem::take(&mut self.pending);
        for lane in &all {
            let slack = match op.kind {
                OpKind::Compute { .. } => self.of_compute(op, lane, warp),
                OpKind::Collective { collective: Collective::Readlane, args: [value, _], .. }
                    if lane.slacks[1].is_none() =>
                {
                    self.slack(value, lane.values[1].bits as u32 % 64, warp)
                }
                OpKind::Collective { collective: Collective::Poll, args: [vote, _], .. } => {
                    warp.lanes().iter().find_map(|other| self.slack(vote, other, warp)).map(|_| Slack::Any)
                }
                OpKind::Barrier { .. } => {
                    self.is_steered |= lane.slacks.iter().any(Option::is_some);
                    None
                }
                OpKind::Collective { collective, .. } => self.of_collective(collective, lane, &all),
                OpKind::Assume(_) => {
                    self.is_steered |= matches!(lane.slacks[0], Some(Slack::Float(_) | Slack::Any));
                    None
                }
                _ => self.of_access(op, lane, warp),
            };
            let Some(Dest::Reg(reg)) = op.dest() else { continue };
            match slack {
                Some(slack) => {
                    self.met_any |= !matches!(slack, Slack::Address);
                    self.registers.insert((reg, warp.thread(lane.lane)), slack);
                }
                None => _ = self.registers.remove(&(reg, warp.thread(lane.lane))),
            }
        }
        self.pending = all;
    }

    fn steers(&mut self, operand: Operand, lanes: Mask, warp: &Warp) {
        self.is_steered |= lanes.iter().any(|lane| self.slack(operand, lane, warp).is_some());
    }
}
