//! Exact states as short byte strings, each kept once.

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use crate::warp::{Memory, Value};

/// Numbers byte strings from 0, in the order in which they first come. It compares whole strings, so
/// two states are never confused. It holds up to 4 GB.
pub struct Store {
    bytes: Vec<u8>,
    /// Where each string starts, and where the last one ends.
    starts: Vec<u32>,
    /// Open addressing, in the order of the hashes. A search spends most of its time waiting for this table. Unlike a
    /// library's, it takes one read for a lookup, and that can be started early.
    table: Vec<Slot>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    /// One more than the string's number, or 0 if the slot is free.
    number: u32,
}

#[inline]
fn hash(key: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(key);
    hasher.finish() as u32
}

impl Store {
    pub fn new() -> Store {
        let mut starts = Vec::with_capacity(64);
        starts.push(0);
        Store { bytes: Vec::with_capacity(1024), starts, table: vec![Slot::default(); 64] }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[u8] {
        &self.bytes[self.starts[id as usize] as usize..self.starts[id as usize + 1] as usize]
    }

    /// The number of `key`. It is new if it equals the length before the call.
    #[inline]
    pub fn intern(&mut self, key: &[u8]) -> u32 {
        if 4 * self.len() >= 3 * self.table.len() {
            self.grow();
        }
        let hash = hash(key);
        let mut at = self.home(hash);
        while let Some(id) = self.table[at].number.checked_sub(1) {
            if self.table[at].hash == hash && self.get(id) == key {
                return id;
            }
            at = (at + 1) & (self.table.len() - 1);
        }
        self.bytes.extend_from_slice(key);
        self.starts.push(self.bytes.len() as u32);
        self.table[at] = Slot { hash, number: self.len() as u32 };
        self.len() as u32 - 1
    }

    /// Brings into the cache what [`Store::intern`] will read for each of `keys`. The waits for memory then overlap.
    #[inline]
    pub fn prepare<'a>(&self, keys: impl Iterator<Item = &'a [u8]>) {
        let homes: SmallVec<[usize; 32]> = keys.map(|key| self.home(hash(key))).collect();
        std::hint::black_box(homes.iter().fold(0, |all, &home| all | self.table[home].number));
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.table.len() as u64) >> 32) as usize
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Slot::default(); 2 * self.table.len()];
        for slot in std::mem::replace(&mut self.table, larger).into_iter().filter(|slot| slot.number != 0) {
            let mut at = self.home(slot.hash);
            while self.table[at].number != 0 {
                at = (at + 1) & (self.table.len() - 1);
            }
            self.table[at] = slot;
        }
    }

    /// Frees what only [`Store::intern`] needs, which is not to be called again.
    pub fn forget_table(&mut self) {
        self.table = Vec::new();
    }

    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len() + 4 * self.starts.len() + size_of_val(&self.table[..])
    }
}

/// Most of a private or shared buffer is either all defined or all undefined. Such a chunk is written as one number.
const SHADOWS_OF_A_CHUNK: usize = 64;

/// It never stops early, so that it compiles to vector code.
fn is_all(shadows: &[u16], wanted: u16) -> bool {
    shadows.iter().fold(0, |differences, shadow| differences | (shadow ^ wanted)) == 0
}

/// Builds a byte string, with fewer bytes for smaller numbers.
#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn clear(&mut self) -> &mut Writer {
        self.0.clear();
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Writer {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
        self
    }

    #[inline]
    pub fn numbers(&mut self, numbers: &[u32]) {
        // Most often each is one byte.
        if numbers.iter().fold(0, |all, number| all | number) < 0x80 {
            return self.0.extend(numbers.iter().map(|&number| number as u8));
        }
        numbers.iter().for_each(|&number| _ = self.number(number));
    }

    #[inline]
    pub fn value(&mut self, value: Value) {
        match value {
            Value::UNDEFINED => self.number(0u8),
            Value::POISON => self.number(1u8),
            Value { bits, undefined: 0, .. } if bits <= u64::MAX - 3 => self.number(bits + 3),
            Value { bits, undefined, .. } => self.number(2u8).number(bits).number(!undefined),
        };
    }

    pub fn memory(&mut self, memory: &Memory, range: Range<usize>) {
        self.0.extend_from_slice(&memory.bytes[range.clone()]);
        let shadow = memory.shadow.get(range).filter(|shadow| !is_all(shadow, 0));
        self.number(shadow.is_some());
        for chunk in shadow.unwrap_or_default().chunks(SHADOWS_OF_A_CHUNK) {
            let is_even = is_all(chunk, chunk[0]);
            self.number(is_even);
            chunk[..if is_even { 1 } else { chunk.len() }].iter().for_each(|&byte| _ = self.number(byte));
        }
    }
}

/// Reads back what a [`Writer`] wrote, in the same order.
pub struct Reader<'a>(pub &'a [u8]);

impl Reader<'_> {
    #[inline]
    pub fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let [byte, rest @ ..] = self.0 {
            self.0 = rest;
            number |= u64::from(byte & 0x7f) << shift;
            if *byte < 0x80 {
                break;
            }
            shift += 7;
        }
        number
    }

    #[inline]
    pub fn id(&mut self) -> u32 {
        self.number() as u32
    }

    #[inline]
    pub fn value(&mut self) -> Value {
        match self.number() {
            0 => Value::UNDEFINED,
            1 => Value::POISON,
            2 => Value::partial(self.number(), !self.number()),
            more => Value::of(more - 3),
        }
    }

    pub fn memory(&mut self, memory: &mut Memory, range: Range<usize>) {
        let (bytes, rest) = self.0.split_at(range.len());
        self.0 = rest;
        memory.bytes[range.clone()].copy_from_slice(bytes);
        if self.number() != 0 {
            memory.shadow.resize(memory.bytes.len(), 0);
            for chunk in memory.shadow[range].chunks_mut(SHADOWS_OF_A_CHUNK) {
                match self.number() {
                    0 => chunk.fill_with(|| self.number() as u16),
                    _ => chunk.fill(self.number() as u16),
                }
            }
        } else if let Some(shadow) = memory.shadow.get_mut(range) {
            shadow.fill(0);
        }
    }
}
