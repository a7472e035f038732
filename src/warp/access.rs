//! Loads, stores and atomics on concrete values. Lanes are served one at a time.

use smallvec::SmallVec;

use super::scalar::atomic_result;
use super::{Access, Domain, LaneOrder, Log, Mask, Sizes, Trap, Trapped, Value, Warp};
use crate::kernel::{BufferId, Location, Op, OpKind, Operand, Space, Verdict};

impl Warp {
    pub(super) fn access(&mut self, op: &Op, active: Mask) -> Trapped<()> {
        let Some(at) = op.location() else { return Ok(()) };
        let mut waiting = op.dest().map_or(active, |dest| Warp::computing(dest, active));
        self.count_access();
        let order_is_open = self.schedule.choices.is_some() && op.writes_memory();
        while let Some(mut lane) = match self.schedule.lanes {
            LaneOrder::Lowest => waiting.lowest(),
            LaneOrder::Highest => waiting.highest(),
        } {
            if order_is_open {
                let earlier;
                (earlier, lane) = self.choose_among_rivals(op, at, lane, waiting)?;
                earlier.iter().try_for_each(|lane| self.access_in_lane(op, at, lane))?;
                waiting -= earlier;
            }
            waiting -= Mask::lane(lane);
            self.access_in_lane(op, at, lane)?;
        }
        Ok(())
    }

    /// Moves the time of whatever looks for races on by one instruction.
    #[inline]
    pub(super) fn count_access(&mut self) {
        if let Some(races) = &mut self.races {
            races.next_instruction();
        }
        if let Some(screen) = &mut self.screen {
            screen.next_instruction();
        }
    }

    /// The address that `lane` would access.
    #[inline]
    pub fn pointer(&self, at: &Location, lane: u32) -> Trapped<u64> {
        let index = self.data.registers.get(at.index, lane).defined();
        let index = index.ok_or_else(|| self.undefined(at.index, Mask::lane(lane), "an address"))?;
        // The cap keeps a huge index out of bounds, and away from the next buffer.
        Ok(at
            .buffer
            .map_or(index, |buffer| self.data.memory.address(buffer) + index.min(1 << 32) * u64::from(at.width / 8)))
    }

    /// Picks the next lane among `first` and the waiting lanes whose order against it can matter. Also
    /// gives the lanes that go just before it, in an order that makes no difference.
    fn choose_among_rivals(&mut self, op: &Op, at: &Location, first: u32, waiting: Mask) -> Trapped<(Mask, u32)> {
        let size = usize::from(at.width / 8);
        let pointer = self.pointer(at, first)?;
        let place = self.data.memory.locate(pointer, size, first).filter(|&(_, space)| space != Space::Private);
        let Some((byte, _)) = place else { return Ok((Mask::NONE, first)) };
        let (mut rivals, mut overlap_in_part) = (Mask::NONE, false);
        for lane in waiting.iter() {
            let distance = self.pointer(at, lane)?.abs_diff(pointer);
            rivals |= Mask(u64::from(distance == 0) << lane);
            overlap_in_part |= (1..size as u64).contains(&distance);
        }
        let old = self.data.memory.read(byte, size);
        let written = |lane| self.written(op, at, lane, Some(old)).map(|(value, _)| value);
        let mut options: SmallVec<[u32; 8]> = if overlap_in_part { waiting } else { rivals }.iter().collect();
        if self.schedule.lanes == LaneOrder::Highest {
            options.reverse();
        }
        let only_last_counts = match op.kind {
            // Accesses that overlap in part can form chains, so every order counts.
            _ if overlap_in_part => false,
            OpKind::Store { .. } => true,
            _ => rivals.iter().all(|lane| written(lane) == Some(old)),
        };
        if only_last_counts {
            let mut values = SmallVec::<[_; 8]>::new();
            options.reverse();
            options.retain(|lane| {
                !values.contains(&written(*lane)) && {
                    values.push(written(*lane));
                    true
                }
            });
        }
        let choices = self.schedule.choices.as_mut().filter(|_| options.len() > 1);
        let lane = options[choices.map_or(0, |choices| choices.choose(options.len() as u8).into())];
        Ok((if only_last_counts { rivals - Mask::lane(lane) } else { Mask::NONE }, lane))
    }

    /// What `lane` writes if it has `read`, and the operand that that comes from.
    #[inline]
    fn written(&self, op: &Op, at: &Location, lane: u32, read: Option<Value>) -> Option<(Value, Operand)> {
        let registers = &self.data.registers;
        match op.kind {
            OpKind::Store { value, .. } => Some((registers.get(value, lane).cut(at.width), value)),
            OpKind::Atomic { atomic, args, .. } => {
                let values = args.map(|arg| registers.get(arg, lane));
                Some((atomic_result(atomic, at.width, read.unwrap_or(Value::UNDEFINED), values), args[0]))
            }
            _ => None,
        }
    }

    /// An access to a part of a sparse buffer that is not stored. A run that looks for those goes on as if it held
    /// zeros, to find many at once.
    #[cold]
    fn miss(&mut self, op: &Op, place: (BufferId, i64), lane: u32) -> Trapped<()> {
        const MOST_MISSES: usize = 1 << 12;
        let Some(misses) = self.log.misses.as_mut().filter(|misses| misses.len() < MOST_MISSES) else {
            let why = format!("it reaches a part of `{}` that was left out", self.data.memory.extents[place.0].name);
            return Err(Trap::new(Verdict::Unknown, Mask::lane(lane), why));
        };
        misses.push(place);
        if let Some(dest) = op.dest() {
            self.data.registers.set(dest, lane, Value::of(0));
        }
        Ok(())
    }

    #[inline]
    fn access_in_lane(&mut self, op: &Op, at: &Location, lane: u32) -> Trapped<()> {
        let (pointer, size) = (self.pointer(at, lane)?, usize::from(at.width / 8));
        let is_idle = !self.lanes().has(lane);
        if !matches!(self.sizes, Sizes::Unchecked) {
            self.admit_access(pointer, size, op, lane)?;
        }
        let memory = &self.data.memory;
        let refusal = |why: &str| Trap::fault(Mask::lane(lane), format!("{} is {why}", memory.describe(pointer)));
        let Some((byte, space)) = memory.locate(pointer, size, lane) else {
            return match memory.unstored(pointer, size) {
                Some(place) => self.miss(op, place, lane),
                None => Err(Box::new(Trap { is_overrun: true, ..*refusal("out of bounds") })),
            };
        };
        if is_idle && space != Space::Private {
            return Err(refusal("accessed by a lane that was not launched"));
        }
        if space == Space::Constant && op.writes_memory() {
            return Err(refusal("constant, and is written"));
        }
        let read = (!matches!(op.kind, OpKind::Store { .. })).then(|| memory.read(byte, size));
        let written = self.written(op, at, lane, read);
        let thread = self.thread(lane);
        let is_watched_store = self.races.is_some() && read.is_none() && space != Space::Private;
        let is_silent = is_watched_store && written.is_some_and(|(value, _)| value == memory.read(byte, size));
        if space == Space::Shared && read.is_some_and(|read| read.undefined != 0) {
            (self.log.read_unwritten, self.log.read_unwritten_memory) = (true, true);
        }
        let (registers, memory) = (&mut self.data.registers, &mut self.data.memory);
        if let Some((value, source)) = written {
            if value.undefined != 0 && space.is_observed() {
                // Bits here and there are padding, or what a bit field has not set yet.
                let is_strict =
                    memory.split(pointer).is_some_and(|(id, _)| memory.extents[id].placement.refuses_undefined);
                let is_unwritten = (self.log.read_unwritten || is_strict) && value == Value::UNDEFINED.cut(at.width);
                let is_refused = self.refuses_unwritten && is_unwritten && source != Operand::Undef;
                if (is_refused || !self.may_store_undefined) && self.log.opaque.is_none() {
                    let what = format!("the value stored in {}", memory.describe(pointer));
                    return Err(Trap::undefined(source, Mask::lane(lane), &what));
                }
                self.log.stored_undefined = true;
            }
            memory.write(byte, size, value);
        }
        if let (Some(dest), Some(value)) = (op.dest(), read) {
            registers.set(dest, lane, value);
        }
        let written = written.map(|(value, _)| value);
        let ordered = op.is_ordered_access();
        let entry = || Access { lane: thread, pointer, width: at.width, ordered, read, written, line: op.line };
        if at.volatile {
            Log::keep(&mut self.log.volatiles, &mut self.log.truncated, entry);
        }
        if !matches!(space, Space::Private | Space::Constant) {
            self.log.writers |= Mask(u64::from(written.is_some()) << lane);
            if let Some(sharing) = &mut self.sharing {
                sharing.touch(byte, size, lane, op);
            }
            if let Some(screen) = &mut self.screen {
                screen.touch(op, self.current, space, std::iter::once((lane, byte)));
            }
            if let (Some(races), Some(value)) = (&mut self.races, written.or(read)) {
                // Two threads' opaque values are taken to differ.
                let is_opaque = self.log.opaque.is_some() && value.undefined != 0;
                let value = if is_opaque { Value::of((u64::from(thread) + 1) * 0x0001_0001_0001_0001) } else { value };
                races.touch(op, thread, (pointer, byte, space), value, is_silent && !is_opaque);
            }
            Log::keep(&mut self.log.accesses, &mut self.log.truncated, entry);
        }
        Ok(())
    }
}
