//! Exact states as short byte strings, each kept once.

use std::hash::Hasher;
use std::ops::Range;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;

use crate::warp::{Memory, Value};

/// Numbers byte strings from 0, in the order in which they first come. It compares whole strings, so
/// two states are never confused. It holds up to 4 GB.
pub struct Store {
    bytes: Vec<u8>,
    /// Where each string starts, and where the last one ends.
    starts: Vec<u32>,
    table: HashTable<u32>,
}

fn hash(key: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(key);
    hasher.finish()
}

impl Store {
    pub fn new() -> Store {
        let mut starts = Vec::with_capacity(64);
        starts.push(0);
        Store { bytes: Vec::with_capacity(1024), starts, table: HashTable::with_capacity(56) }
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
        if self.table.len() == self.table.capacity() {
            self.grow();
        }
        let Store { bytes, starts, table } = self;
        let get = |id: u32| &bytes[starts[id as usize] as usize..starts[id as usize + 1] as usize];
        match table.entry(hash(key), |&id| get(id) == key, |&id| hash(get(id))) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(free) => {
                let id = starts.len() as u32 - 1;
                free.insert(id);
                bytes.extend_from_slice(key);
                starts.push(bytes.len() as u32);
                id
            }
        }
    }

    /// Refills a larger table from the strings in their order, which is kinder to caches than the table's own way.
    #[cold]
    fn grow(&mut self) {
        self.forget_table();
        let mut table = HashTable::with_capacity(2 * self.len());
        for id in 0..self.len() as u32 {
            table.insert_unique(hash(self.get(id)), id, |&id| hash(self.get(id)));
        }
        self.table = table;
    }

    /// Frees what only [`Store::intern`] needs. That rebuilds it, if it is called again.
    pub fn forget_table(&mut self) {
        self.table = HashTable::new();
    }

    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len() + 4 * self.starts.len() + self.table.allocation_size()
    }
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
        let shadow = memory.shadow.get(range).filter(|shadow| shadow.iter().any(|&byte| byte != 0));
        self.number(shadow.is_some());
        shadow.into_iter().flatten().for_each(|&byte| _ = self.number(byte));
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
            memory.shadow[range].iter_mut().for_each(|byte| *byte = self.number() as u16);
        } else if let Some(shadow) = memory.shadow.get_mut(range) {
            shadow.fill(0);
        }
    }
}
