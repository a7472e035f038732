//! Finds data races in one run, by happens-before.
//!
//! Two accesses *conflict* if two threads touch one byte, one of them writes it, and nothing orders them. Barriers and
//! warp syncs order, and so does reading what an atomic or volatile access wrote. Any conflict means that another
//! schedule may give another result. It is a race unless both sides are atomic, or they write one value.
//!
//! What it can miss: of the earlier accesses to a word that are alike, it keeps only a few, from different warps and
//! blocks. If a sync of some lanes or a flag orders just those, a race with one of the others goes unseen.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::clocks::{Clock, Clocks};
use super::{Mask, Memory, ReadRegisters, Screen, Seating, Value};
use crate::kernel::{Atomic, Line, Op, OpKind, Orders, Space};

/// More pairs of lines than this are not told apart.
pub const MOST_CONFLICTS: usize = 16;

/// Which accesses are looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lookout {
    /// Whether the instructions of one warp are ordered.
    pub is_lockstep: bool,
    /// Whether only shared memory between warps can have a race. Other conflicts still show that the order matters.
    pub is_listing: bool,
    /// Whether some barrier orders only one kind of memory, or none.
    pub has_partial_barriers: bool,
}

/// One side of a conflict.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub thread: u32,
    pub writes: bool,
    pub is_atomic: bool,
    pub line: Line,
}

#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub earlier: Touch,
    pub later: Touch,
    pub pointer: u64,
    /// Both sides write one value, or neither changes anything. On another input they may not.
    pub is_harmless: bool,
    /// Both sides are volatile, which may be on purpose.
    pub is_volatile: bool,
}

impl Conflict {
    pub fn lines(&self) -> [Option<usize>; 2] {
        let mut lines = [self.earlier.line.number(), self.later.line.number()];
        lines.sort_unstable();
        lines
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Manner {
    Plain,
    Volatile,
    /// With the family of atomics that it commutes with, if any.
    Atomic(Option<u8>),
}

/// What some lanes of one warp did to one word, in one instruction.
#[derive(Clone, Copy, Debug)]
struct Record {
    lanes: Mask,
    warp: u32,
    time: u32,
    line: Line,
    /// What was written, or else read, in its place in the word.
    value: u32,
    /// The same, with every bit of the bytes that were touched set.
    bits: u32,
    writes: bool,
    manner: Manner,
    /// Whether what it writes depends on what was there, as with most atomics.
    updates: bool,
    is_shared: bool,
    /// A read of what the thread had written itself, or a write of what was there already.
    is_old_value: bool,
}

#[derive(Clone, Debug)]
pub struct Races {
    lookout: Lookout,
    seating: Seating,
    read_registers: ReadRegisters,
    clocks: Clocks,
    /// Counts instructions that access memory.
    now: u32,
    /// The only words that can have a conflict, if a [`Screen`] has found that out.
    pub suspects: Option<FixedBitSet>,
    /// For each word of all memory up to the last that was touched, 0 or one more than its place in `records`.
    slots: Vec<u32>,
    records: Vec<SmallVec<[Record; 2]>>,
    /// By word: what a thread learns when it reads the atomic or volatile write there.
    published: FxHashMap<usize, Clock>,
    /// One for each pair of lines, in the order in which they showed.
    pub conflicts: Vec<Conflict>,
    /// Whether another schedule may give another result.
    pub is_order_open: bool,
    /// Whether it may through atomics alone.
    pub atomics_are_open: bool,
    /// Undefined values all look alike, so a conflict among them looks harmless.
    pub has_undefined_writes: bool,
}

impl Races {
    pub fn new(lookout: Lookout, seating: Seating, read_registers: ReadRegisters) -> Races {
        let stride = if lookout.is_lockstep { 1 } else { seating.stride as usize };
        Races {
            lookout,
            seating,
            read_registers,
            clocks: Clocks::new(seating.warps(), stride, lookout.has_partial_barriers),
            now: 0,
            suspects: None,
            slots: Vec::new(),
            records: Vec::new(),
            published: FxHashMap::default(),
            conflicts: Vec::new(),
            is_order_open: false,
            atomics_are_open: false,
            has_undefined_writes: false,
        }
    }

    /// What can take its place in a first run.
    pub fn screen(&self, memory: &Memory) -> Option<Screen> {
        Screen::new(self.lookout, self.seating, memory, self.read_registers.clone())
    }

    #[inline]
    fn is_suspect(&self, word: usize) -> bool {
        self.suspects.as_ref().is_none_or(|suspects| suspects.contains(word))
    }

    /// Whether [`Races::touch`] would do anything about an access with defined bits, at `byte` among all bytes.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub(super) fn has_to_see(&self, op: &Op, byte: usize, size: usize) -> bool {
        op.is_ordered_access()
            || (byte / 4..(byte + size).div_ceil(4)).any(|word| self.is_suspect(word))
            || (op.writes_memory() && self.published.contains_key(&(byte / 4)))
    }

    /// Those that have a clock among `lanes` of `warp`: the warp in lockstep, and else each lane.
    fn units(&self, warp: u32, lanes: Mask) -> (u32, Mask) {
        (warp, if self.lookout.is_lockstep { Mask::lane(0) } else { lanes })
    }

    pub fn blank(&self) -> Clock {
        self.clocks.blank()
    }

    /// Adds to `clock` all that `warp` has done.
    pub fn release(&self, warp: usize, orders: Orders, clock: &mut Clock) {
        self.clocks.release(self.units(warp as u32, self.seating.lanes_of(warp)), self.now, orders, clock);
    }

    pub fn acquire(&mut self, warp: usize, clock: &Clock) {
        self.clocks.acquire(self.units(warp as u32, self.seating.lanes_of(warp)), clock);
    }

    pub(super) fn synchronize(&mut self, warp: usize, lanes: Mask) {
        if !self.lookout.is_lockstep {
            let mut clock = self.blank();
            self.clocks.release(self.units(warp as u32, lanes), self.now, Orders::ALL, &mut clock);
            self.clocks.acquire(self.units(warp as u32, lanes), &clock);
        }
    }

    pub(super) fn next_instruction(&mut self) {
        self.now = self.now.saturating_add(1);
    }

    /// `thread` has accessed `pointer`, which is at `byte` among all bytes, and has read or written `value`. A store
    /// `is_silent` if it changes nothing.
    pub(super) fn touch(
        &mut self,
        op: &Op,
        thread: u32,
        (pointer, byte, space): (u64, usize, Space),
        value: Value,
        is_silent: bool,
    ) {
        let Some(at) = op.location() else { return };
        let size = usize::from(at.width / 8);
        let manner = match op.kind {
            OpKind::Atomic { .. } => Manner::Atomic(self.read_registers.family(op)),
            _ if at.volatile => Manner::Volatile,
            _ => Manner::Plain,
        };
        let (warp, lanes) = (thread / self.seating.stride, Mask::lane(thread % self.seating.stride));
        let (writes, is_watched) = (op.writes_memory(), space == Space::Shared || !self.lookout.is_listing);
        let updates = matches!(manner, Manner::Atomic(_)) && !self.read_registers.is_blind_exchange(op);
        self.has_undefined_writes |= writes && value.undefined != 0;
        let whole = u128::from(u64::MAX >> (64 - 8 * size)) << (8 * (byte % 4));
        let values = u128::from(value.bits) << (8 * (byte % 4)) & whole;
        for (nth, word) in (byte / 4..(byte + size).div_ceil(4)).enumerate() {
            if !self.is_suspect(word) {
                continue;
            }
            let (bits, value) = ((whole >> (32 * nth)) as u32, (values >> (32 * nth)) as u32);
            let (time, line) = (self.now, op.line);
            let new = Record {
                lanes,
                warp,
                time,
                line,
                value,
                bits,
                writes,
                manner,
                updates,
                is_shared: space == Space::Shared,
                is_old_value: is_silent,
            };
            self.touch_word(word, new, pointer, is_watched);
        }

        // Nobody looks at what an atomic of a family has read, and to arrive at a barrier is not to wait there.
        let only_writes = matches!(op.kind, OpKind::Store { .. } | OpKind::Atomic { atomic: Atomic::Arrive, .. });
        let reads = !only_writes && !matches!(manner, Manner::Atomic(Some(_)));
        if manner != Manner::Plain
            && reads
            && let Some(clock) = self.published.get(&(byte / 4))
        {
            self.clocks.acquire(self.units(warp, lanes), clock);
        }
        if writes && !matches!(manner, Manner::Atomic(_)) && !self.published.is_empty() {
            self.published.remove(&(byte / 4));
        }
        if writes && manner != Manner::Plain {
            let units = self.units(warp, lanes);
            let clock = self.published.entry(byte / 4).or_insert_with(|| self.clocks.blank());
            self.clocks.release(units, self.now, Orders::ALL, clock);
        }
    }

    /// A lane of `old` that is not ordered before `new`.
    #[inline]
    fn unordered(&self, old: &Record, new: &Record) -> Option<u32> {
        if self.lookout.is_lockstep {
            let is_ordered = if old.warp == new.warp {
                old.time < new.time
            } else {
                self.clocks.unknown((new.warp, 0), (old.warp, Mask::lane(0)), old.time, old.is_shared).is_none()
            };
            return if is_ordered { None } else { old.lanes.lowest() };
        }
        self.clocks.unknown((new.warp, new.lanes.0.trailing_zeros()), (old.warp, old.lanes), old.time, old.is_shared)
    }

    fn touch_word(&mut self, word: usize, mut new: Record, pointer: u64, is_watched: bool) {
        if word >= self.slots.len() {
            self.slots.resize(word + 1, 0);
        }
        if self.slots[word] == 0 {
            self.records.push(SmallVec::new());
            self.slots[word] = self.records.len() as u32;
        }
        let slot = self.slots[word] as usize - 1;
        let mut records = std::mem::take(&mut self.records[slot]);
        let is_own = |old: &Record| old.writes && old.warp == new.warp && old.lanes.covers(new.lanes);
        let overwrites =
            |old: &Record| old.writes && old.bits & new.bits != 0 && (old.updates || !has_value_of(old, &new));
        // A thread's own write accounts for what it reads only if nothing else has been written there since.
        let own_write = records.iter().rposition(|old| is_own(old) && has_value_of(old, &new));
        let reads_own_write = own_write.is_some_and(|position| !records[position + 1..].iter().any(overwrites));
        new.is_old_value |= !new.writes && reads_own_write;
        for old in records.iter().filter(|old| old.bits & new.bits != 0 && (old.writes || new.writes)) {
            if let Some(lane) = self.unordered(old, &new) {
                self.conflict((old, lane), &new, pointer, is_watched);
            }
        }
        self.remember(&mut records, new);
        self.records[slot] = records;
    }

    /// Adds `new`, and drops the records that it makes needless.
    fn remember(&self, records: &mut SmallVec<[Record; 2]>, new: Record) {
        // A write that changes nothing cannot stand in for one that did.
        let changes = |record: &Record| record.writes && !record.is_old_value;
        let kind = |record: &Record| (record.bits, record.writes, record.is_old_value, record.manner, record.updates);
        let is_alike = |old: &Record| kind(old) == kind(&new);
        if let Some(last) = records.last_mut()
            && last.time == new.time
            && is_alike(last)
            && (last.value == new.value || new.updates)
        {
            return last.lanes |= new.lanes;
        }
        // Whatever would conflict with an older access that is ordered before this one conflicts with this one too.
        // But a write cannot stand in for a read: another write of its value is harmless only to the write.
        let covers = |old: &Record| changes(&new) && new.manner == Manner::Plain && old.bits & !new.bits == 0;
        let replaces = |old: &Record| is_alike(old) || (old.writes && covers(old));
        let group = self.seating.group_of(new.warp as usize);
        let mut kept = [0; 3];
        for position in (0..records.len()).rev() {
            let old = &records[position];
            let distance = usize::from(old.warp != new.warp) + usize::from(!group.contains(&(old.warp as usize)));
            let is_needless = replaces(old) && self.unordered(old, &new).is_none();
            kept[distance] += u8::from(is_alike(old) && !is_needless);
            if is_needless || (is_alike(old) && kept[distance] > 2) {
                records.remove(position);
            }
        }
        records.push(new);
    }

    #[inline(never)]
    fn conflict(&mut self, (old, lane): (&Record, u32), new: &Record, pointer: u64, is_watched: bool) {
        let is_atomic = |record: &Record| matches!(record.manner, Manner::Atomic(_));
        if is_atomic(old) && is_atomic(new) {
            let commute = old.manner == new.manner && new.manner != Manner::Atomic(None) && old.bits == new.bits;
            self.is_order_open |= !commute;
            return self.atomics_are_open |= !commute;
        }
        let says_value = |record: &Record| !record.updates && (record.writes || record.is_old_value);
        let changes_nothing = |record: &Record| !is_atomic(record) && (!record.writes || record.is_old_value);
        let is_harmless = has_value_of(old, new)
            && ((says_value(old) && says_value(new)) || (changes_nothing(old) && changes_nothing(new)));
        self.is_order_open |= !is_harmless;
        let touch = |record: &Record, lane| Touch {
            thread: record.warp * self.seating.stride + lane,
            writes: record.writes,
            is_atomic: is_atomic(record),
            line: record.line,
        };
        let is_volatile = old.manner != Manner::Plain && new.manner != Manner::Plain;
        let (earlier, later) = (touch(old, lane), touch(new, new.lanes.0.trailing_zeros()));
        let conflict = Conflict { earlier, later, pointer, is_harmless, is_volatile };
        // A volatile access beside an atomic one is how flags and locks are read.
        let is_watched = is_watched && !(is_volatile && (is_atomic(old) || is_atomic(new)));
        let count = self.conflicts.len();
        match self.conflicts.iter_mut().find(|known| known.lines() == conflict.lines()) {
            _ if !is_watched || (self.lookout.is_listing && old.warp == new.warp) => {}
            Some(known) if known.is_harmless && !is_harmless => *known = conflict,
            None if count < MOST_CONFLICTS => self.conflicts.push(conflict),
            // A race must not be crowded out by what may be none.
            None if !is_harmless => {
                let matters_less = |known: &&mut Conflict| known.is_harmless || (known.is_volatile && !is_volatile);
                if let Some(known) = self.conflicts.iter_mut().rfind(matters_less) {
                    *known = conflict;
                }
            }
            _ => {}
        }
    }
}

fn has_value_of(one: &Record, other: &Record) -> bool {
    let both = one.bits & other.bits;
    both != 0 && (one.value ^ other.value) & both == 0
}
