//! What a function that is only declared does with memory.
//!
//! Such a function may read and write all that it can reach. A run stands in for the reading with a *digest*, which
//! both sides of a comparison have to agree on, and for the writing with values that depend on a seed. Neither
//! depends on the number of a private buffer, since each side has its own.
//!
//! A function reaches the objects that it is handed, the buffers that are [`Exposure::Open`], and the objects whose
//! addresses were kept earlier. A lane lists those in its *ledger*, a private buffer with one word for each buffer: 0,
//! or a salt that stands in for the object's identity. So all state is in memory, where searches see it.
//!
//! Lanes would race on all other memory, so a warp of several lanes touches only private buffers and constants.

use std::ops::Range;

use super::memory::POISON;
use super::{Domain, Frozen, Trapped, Value, Warp};
use crate::kernel::{BufferId, Exposure, Opcode, Purpose, Space};

/// What the address of any private buffer counts as.
pub const SOME_OBJECT: u64 = 0x4c0c_a100_0000_0000;
/// This many bytes cost as much as one operation.
const BYTES_PER_OPERATION: usize = 32;

/// Which objects [`Opcode::DigestKnown`] sums up.
pub mod digested {
    /// What any function can reach.
    pub const OPEN: u64 = 0;
    /// That, and what it can reach by calling back into this module.
    pub const WITH_STATE: u64 = 1;
    /// The allocated memory that the caller can reach.
    pub const HEAP: u64 = 2;
}

fn mix(a: u64, b: u64) -> u64 {
    let product = (a ^ b.wrapping_add(1).wrapping_mul(0xd6e8_feb8_6659_fd93)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 32)
}

/// A digest in the making.
#[derive(Default)]
struct Sum {
    bits: u64,
    is_undefined: bool,
    has_poison: bool,
    /// The private buffers that the memory points to, each with a salt.
    found: Vec<(BufferId, u64)>,
}

impl Sum {
    fn value(&self) -> Value {
        match self {
            Sum { has_poison: true, .. } => Value::POISON,
            Sum { is_undefined: true, .. } => Value::UNDEFINED,
            _ => Value::of(self.bits),
        }
    }
}

impl Warp {
    /// The result of an operation that stands for a declared function, in one lane.
    pub(super) fn act_as_callee(&mut self, opcode: Opcode, [a, b, c]: [Value; 3], lane: u32) -> Trapped<Value> {
        let ledger = c.bits.checked_sub(1).map(|number| number as usize);
        let ledger = ledger.filter(|&number| number < self.data.memory.extents.len()).map(BufferId::new);
        match opcode {
            Opcode::Identify => return Ok(self.identify(a)),
            Opcode::Digest => return self.digest(a, b.bits, ledger, lane),
            Opcode::DigestKnown => return self.digest_known(a.bits, ledger, lane),
            Opcode::Recall => {
                let mut known = self.known_objects(ledger, Exposure::Open, lane);
                known.retain(|&(buffer, _)| !self.is_dead(self.stored(buffer, lane)));
                known.sort_unstable_by_key(|&(_, salt)| salt);
                let chosen = (a.bits as usize).checked_rem(known.len()).map(|index| known[index].0);
                return Ok(chosen.map_or(b, |buffer| Value::of(self.data.memory.address(buffer))));
            }
            Opcode::Keep => {
                if let Some(buffer) = self.object_at(a) {
                    self.keep(ledger, buffer, b.bits, lane);
                }
            }
            Opcode::Clobber => {
                if let Some(buffer) = self.object_at(a)
                    && (c.bits == 0 || self.data.memory.extents[buffer].space == Space::Private)
                {
                    self.clobber(buffer, b.bits, lane)?;
                }
            }
            Opcode::ClobberKnown => {
                for (buffer, salt) in self.known_objects(ledger, Exposure::Open, lane) {
                    // The seed stays in the low byte.
                    self.clobber(buffer, a.bits ^ (salt << 8), lane)?;
                }
            }
            Opcode::Release => {
                if let Some(buffer) = self.object_at(a) {
                    self.release(buffer, lane)?;
                }
            }
            Opcode::MayFree if self.is_alone() => self.sizes.pass_freeing_call(),
            Opcode::Abandon if a.bits != 0 && self.is_alone() => {
                for buffer in self.data.memory.extents.indices() {
                    if self.data.memory.extents[buffer].space == Space::Input {
                        self.release(buffer, lane)?;
                    }
                }
                return Ok(Value::of(1));
            }
            _ => {}
        }
        Ok(Value::of(0))
    }

    fn is_alone(&self) -> bool {
        self.lanes().count() == 1 && self.seating.warps() == 1
    }

    fn may_touch(&self, buffer: BufferId) -> bool {
        self.is_alone() || matches!(self.data.memory.extents[buffer].space, Space::Private | Space::Constant)
    }

    fn object_at(&self, pointer: Value) -> Option<BufferId> {
        let (buffer, _) = self.data.memory.split(pointer.defined()?)?;
        self.may_touch(buffer).then_some(buffer)
    }

    /// Where `lane` finds the stored bytes of `buffer`.
    fn stored(&self, buffer: BufferId, lane: u32) -> Range<usize> {
        let extent = &self.data.memory.extents[buffer];
        let copy = if extent.space == Space::Private { self.thread(lane) as usize * extent.bytes } else { 0 };
        extent.start + copy..extent.start + copy + extent.bytes
    }

    fn identify(&self, pointer: Value) -> Value {
        let memory = &self.data.memory;
        match pointer.defined().and_then(|address| memory.split(address)) {
            Some((buffer, offset)) if memory.extents[buffer].space == Space::Private => {
                Value::of(SOME_OBJECT.wrapping_add_signed(offset))
            }
            _ => pointer,
        }
    }

    fn ledger_entry(&self, ledger: Option<BufferId>, buffer: BufferId, lane: u32) -> Option<usize> {
        let entries = self.stored(ledger?, lane);
        let entry = entries.start + 4 * buffer.index();
        (entry + 4 <= entries.end).then_some(entry)
    }

    fn keep(&mut self, ledger: Option<BufferId>, buffer: BufferId, salt: u64, lane: u32) {
        // A constant never changes, so one look at it is enough.
        if self.data.memory.extents[buffer].space != Space::Constant
            && let Some(entry) = self.ledger_entry(ledger, buffer, lane)
        {
            self.data.memory.write(entry, 4, Value::of(mix(salt, 0) & 0xffff_ffff | 1));
        }
    }

    fn kept_salt(&self, ledger: Option<BufferId>, buffer: BufferId, lane: u32) -> Option<u64> {
        self.data.memory.read(self.ledger_entry(ledger, buffer, lane)?, 4).defined()
    }

    /// What a function reaches without being handed a pointer, each with a salt that is the same on both sides.
    fn known_objects(&self, ledger: Option<BufferId>, least: Exposure, lane: u32) -> Vec<(BufferId, u64)> {
        let mut known = Vec::new();
        for (buffer, extent) in self.data.memory.extents.iter_enumerated() {
            if !self.may_touch(buffer) {
                continue;
            }
            if extent.placement.exposure >= least {
                known.push((buffer, buffer.index() as u64));
            } else if let Some(salt) = self.kept_salt(ledger, buffer, lane) {
                known.push((buffer, salt));
            }
        }
        known
    }

    /// Whether an object's life is over, or has not begun.
    fn is_dead(&self, bytes: Range<usize>) -> bool {
        let shadow = self.data.memory.shadow.get(bytes);
        shadow.is_some_and(|shadow| !shadow.is_empty() && shadow.iter().all(|byte| byte & POISON != 0))
    }

    /// Adds `bytes` to `sum`, in a way that does not depend on the order of objects.
    fn add_bytes(&mut self, bytes: Range<usize>, salt: u64, sum: &mut Sum) -> Trapped<()> {
        self.budget.spend((bytes.len() / BYTES_PER_OPERATION) as u64)?;
        let memory = &self.data.memory;
        let shadow = memory.shadow.get(bytes.clone()).unwrap_or_default();
        let is_defined = shadow.iter().all(|&byte| byte == 0);
        let mut own = 1u64;
        for (index, chunk) in memory.bytes[bytes.clone()].chunks(8).enumerate() {
            let mut word = match chunk.try_into() {
                Ok(whole) if is_defined => Value::of(u64::from_le_bytes(whole)),
                _ => memory.read(bytes.start + 8 * index, chunk.len()),
            };
            sum.has_poison |= word.poison;
            if word.undefined != 0 {
                // The function sees some value there, as a `freeze` would.
                self.log.picked_a_value = true;
                word = self.schedule.frozen.apply(word);
                sum.is_undefined |= word.undefined != 0;
            }
            if word.bits == 0 {
                continue;
            }
            // A reader gives objects a skew that keeps their addresses apart from ordinary numbers.
            if let Some((buffer, offset)) = memory.split(word.bits)
                && memory.extents[buffer].space == Space::Private
                && memory.extents[buffer].placement.skew != 0
                && (0..=memory.extents[buffer].bytes as i64).contains(&offset)
            {
                word.bits = SOME_OBJECT + offset as u64;
                sum.found.push((buffer, mix(salt, index as u64)));
            }
            own = own.wrapping_add(mix(word.bits, index as u64));
        }
        sum.bits = sum.bits.wrapping_add(mix(own, salt));
        Ok(())
    }

    /// Sums up the object that `pointer` is in, or `length` bytes at it if that is not 0.
    fn digest(&mut self, pointer: Value, length: u64, ledger: Option<BufferId>, lane: u32) -> Trapped<Value> {
        if pointer.undefined != 0 {
            return Ok(if pointer.poison { pointer } else { Value::UNDEFINED });
        }
        let Some(buffer) = self.object_at(pointer) else { return Ok(Value::of(0)) };
        let (memory, mut sum) = (&self.data.memory, Sum::default());
        let bytes = match memory.locate(pointer.bits, length as usize, lane) {
            Some((start, _)) if length > 0 => start..start + length as usize,
            _ => self.stored(buffer, lane),
        };
        // Of a large constant only a part is stored, but all of it counts.
        let extent = &memory.extents[buffer];
        if let (Some(sparse), Space::Constant, 0) = (&extent.placement.sparse, extent.space, length) {
            sum.bits = sparse.image.iter().fold(0, |all, (&index, &word)| mix(all ^ u64::from(word), index as u64));
            self.budget.spend(sparse.image.len() as u64)?;
        }
        self.add_bytes(bytes, 0, &mut sum)?;
        for (inner, salt) in std::mem::take(&mut sum.found) {
            if self.kept_salt(ledger, inner, lane).is_none() {
                self.keep(ledger, inner, salt, lane);
            }
        }
        Ok(sum.value())
    }

    fn digest_known(&mut self, which: u64, ledger: Option<BufferId>, lane: u32) -> Trapped<Value> {
        let least = if which == digested::OPEN { Exposure::Open } else { Exposure::Readable };
        let mut work = self.known_objects(ledger, least, lane);
        if which == digested::HEAP && self.is_alone() {
            // The caller can also look through the arguments that no callee knows of.
            let extents = self.data.memory.extents.iter_enumerated();
            let hidden =
                extents.filter(|(_, extent)| extent.space == Space::Input && extent.placement.exposure < least);
            work.extend(hidden.map(|(buffer, _)| (buffer, buffer.index() as u64)));
        }
        let mut sum = Sum::default();
        while let Some((buffer, salt)) = work.pop() {
            let (bytes, mut searched) = (self.stored(buffer, lane), Sum::default());
            let counts = which != digested::HEAP || self.data.memory.extents[buffer].placement.is_heap;
            if self.is_dead(bytes.clone()) {
                // A compiler may let an object live longer, so any contents are right.
                self.log.picked_a_value |= which != digested::HEAP;
                sum.is_undefined |= which != digested::HEAP && self.schedule.frozen == Frozen::Open;
                continue;
            }
            self.add_bytes(bytes, salt, if counts { &mut sum } else { &mut searched })?;
            for (inner, salt) in std::mem::take(&mut sum.found).into_iter().chain(searched.found) {
                if self.ledger_entry(ledger, inner, lane).is_some() && self.kept_salt(ledger, inner, lane).is_none() {
                    self.keep(ledger, inner, salt, lane);
                    work.extend(self.kept_salt(ledger, inner, lane).map(|salt| (inner, salt)));
                }
            }
        }
        Ok(sum.value())
    }

    /// Overwrites an object with values that depend on `key`, whose low byte is the seed.
    fn clobber(&mut self, buffer: BufferId, key: u64, lane: u32) -> Trapped<()> {
        let (seed, bytes) = (key & 0xff, self.stored(buffer, lane));
        let extent = &self.data.memory.extents[buffer];
        if seed == 0 || extent.space == Space::Constant || extent.placement.is_read_only {
            return Ok(());
        }
        self.budget.spend((bytes.len() / BYTES_PER_OPERATION) as u64)?;
        let memory = &mut self.data.memory;
        let pointee = memory.extents.position(|extent| extent.placement.purpose == Purpose::Pointee);
        let pointee = pointee.map(|buffer| memory.address(buffer));
        for start in bytes.clone().step_by(8) {
            let (size, random) = ((bytes.end - start).min(8), mix(mix(key, (start - bytes.start) as u64), 0));
            // The caller may use what it gets as a flag, an index or a pointer, so some seeds give those.
            let word = match (seed % 4, pointee) {
                (0, _) => random & 1,
                (2, _) => random & 0x3_0000_0003,
                (3, Some(first)) => first + (random & 0x700),
                _ => random,
            };
            if let Some(shadow) = memory.shadow.get_mut(start..start + size) {
                // A dead object stays dead.
                if shadow[0] & POISON != 0 {
                    continue;
                }
                shadow.fill(0);
            }
            memory.bytes[start..start + size].copy_from_slice(&word.to_le_bytes()[..size]);
        }
        Ok(())
    }

    /// Fills an object with poison.
    fn release(&mut self, buffer: BufferId, lane: u32) -> Trapped<()> {
        let (bytes, memory) = (self.stored(buffer, lane), &mut self.data.memory);
        memory.shadow.resize(memory.bytes.len(), 0);
        memory.bytes[bytes.clone()].fill(0);
        memory.shadow[bytes.clone()].fill(POISON | 0xff);
        self.budget.spend((bytes.len() / BYTES_PER_OPERATION) as u64)
    }
}
