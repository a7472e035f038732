//! Byte-addressed buffers.
//!
//! Buffer k starts at address (k + 1) × 2^40, plus its skew, so no stray offset reaches from one into another.

use index_vec::IndexVec;

use super::Value;
use crate::kernel::{BufferId, Interface, Name, Placement, Space};

const OFFSET_BITS: u32 = 40;
pub(super) const POISON: u16 = 0x100;

/// The address of a buffer that has no skew.
pub fn pointer_to(buffer: BufferId) -> u64 {
    (buffer.index() as u64 + 1) << OFFSET_BITS
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    pub name: Name,
    pub space: Space,
    /// Where it begins among all bytes. The copies of a private or shared buffer follow one another.
    pub start: usize,
    /// What is stored of it, for one lane.
    pub bytes: usize,
    pub placement: Placement,
    /// What is stored of a sparse one, in order.
    pieces: Vec<Piece>,
}

/// Bytes of a buffer that are stored one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// From the buffer's address.
    pub offset: i64,
    pub bytes: usize,
    /// Where it begins among the buffer's stored bytes.
    pub stored_at: usize,
}

fn pieces_of(placement: &Placement) -> Vec<Piece> {
    let (mut pieces, mut stored_at) = (Vec::new(), 0);
    for span in placement.sparse.iter().flat_map(|sparse| &sparse.spans) {
        let bytes = (span.end - span.start) as usize;
        pieces.push(Piece { offset: span.start, bytes, stored_at });
        stored_at += bytes;
    }
    pieces
}

impl Extent {
    /// Its size, unless that is a guess.
    pub fn known_size(&self) -> Option<u64> {
        self.placement.sparse.as_ref().map_or(Some(self.bytes as u64), |sparse| sparse.bytes)
    }

    pub fn is_guessed(&self) -> bool {
        self.known_size().is_none()
    }

    /// The piece that has all `size` bytes at `offset`.
    #[inline]
    pub fn piece_with(&self, offset: i64, size: usize) -> Option<Piece> {
        let piece = match self.placement.sparse {
            None => Piece { offset: 0, bytes: self.bytes, stored_at: 0 },
            Some(_) => self.pieces[self.pieces.partition_point(|piece| piece.offset <= offset).checked_sub(1)?],
        };
        (piece.offset <= offset && offset + size as i64 <= piece.offset + piece.bytes as i64).then_some(piece)
    }

    /// Where the `size` bytes at `offset` are among the stored ones.
    #[inline]
    pub fn stored_at(&self, offset: i64, size: usize) -> Option<usize> {
        self.piece_with(offset, size).map(|piece| piece.stored_at + (offset - piece.offset) as usize)
    }

    /// The offset of the stored word `index`.
    pub fn offset_of_word(&self, index: usize) -> i64 {
        let sparse = self.placement.sparse.as_ref();
        sparse.and_then(|sparse| sparse.word_offsets().nth(index)).unwrap_or(4 * index as i64)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    pub bytes: Vec<u8>,
    /// For each byte, its undefined bits and a poison flag. Empty while all are defined.
    pub shadow: Vec<u16>,
    pub extents: IndexVec<BufferId, Extent>,
    /// The thread in lane 0 and the block of the warp that runs, which choose the copies that it sees.
    pub first_thread: u32,
    pub group: u32,
}

impl Memory {
    pub fn new(interface: &Interface) -> Memory {
        let bytes = vec![0; interface.memory_bytes() as usize];
        let extents = IndexVec::with_capacity(interface.buffers.len());
        let mut memory = Memory { bytes, shadow: Vec::new(), extents, first_thread: 0, group: 0 };
        let mut start = 0;
        for buffer in &interface.buffers {
            let (bytes, footprint) =
                (buffer.bytes(interface.running_threads()) as usize, buffer.footprint(interface) as usize);
            if buffer.space.starts_undefined() || buffer.placement.is_poison {
                memory.shadow.resize(memory.bytes.len(), 0);
                memory.shadow[start..start + footprint].fill(if buffer.placement.is_poison {
                    POISON | 0xff
                } else {
                    0xff
                });
            } else {
                let (whole, rest) = memory.bytes[start..start + bytes].as_chunks_mut::<4>();
                for (bytes, word) in whole.iter_mut().zip(&buffer.initial) {
                    *bytes = word.to_le_bytes();
                }
                if let Some(last) = buffer.initial.get(whole.len()) {
                    rest.copy_from_slice(&last.to_le_bytes()[..rest.len()]);
                }
            }
            let (name, placement) = (buffer.name.clone(), buffer.placement.clone());
            let pieces = pieces_of(&placement);
            memory.extents.push(Extent { name, space: buffer.space, start, bytes, placement, pieces });
            start += footprint;
        }
        memory
    }

    /// A pointer to the start of `buffer`.
    #[inline]
    pub fn address(&self, buffer: BufferId) -> u64 {
        pointer_to(buffer) + u64::from(self.extents[buffer].placement.skew)
    }

    /// A pointer to the stored word `index` of `buffer`.
    pub fn address_of_word(&self, buffer: BufferId, index: usize) -> u64 {
        self.address(buffer).wrapping_add_signed(self.extents[buffer].offset_of_word(index))
    }

    /// The buffer that `pointer` is in or nearest to, and the offset from its start.
    #[inline]
    pub fn split(&self, pointer: u64) -> Option<(BufferId, i64)> {
        let nearest = (pointer.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS).wrapping_sub(1);
        let buffer = (nearest < self.extents.len() as u64).then(|| BufferId::new(nearest as usize))?;
        Some((buffer, pointer.wrapping_sub(self.address(buffer)) as i64))
    }

    /// Where among all bytes `lane` finds the `size` bytes at `pointer`, if they are stored.
    #[inline]
    pub fn locate(&self, pointer: u64, size: usize, lane: u32) -> Option<(usize, Space)> {
        let (buffer, offset) = self.split(pointer)?;
        let extent = &self.extents[buffer];
        Some((self.copy_of(extent, lane) + extent.stored_at(offset, size)?, extent.space))
    }

    /// Where among all bytes the copy of `extent` begins that `lane` sees.
    #[inline]
    pub fn copy_of(&self, extent: &Extent, lane: u32) -> usize {
        let copy = match extent.space {
            Space::Private => self.first_thread + lane,
            Space::Shared => self.group,
            _ => 0,
        };
        extent.start + copy as usize * extent.bytes
    }

    /// The sparse buffer and the offset of `size` bytes that exist, but are not stored.
    pub fn unstored(&self, pointer: u64, size: usize) -> Option<(BufferId, i64)> {
        let (buffer, offset) = self.split(pointer)?;
        self.extents[buffer].placement.sparse.as_ref()?.admits(offset, size).then_some((buffer, offset))
    }

    /// `g[3]`, or `byte 13 of g`.
    pub fn describe(&self, pointer: u64) -> String {
        match self.split(pointer) {
            Some((buffer, offset)) if offset % 4 == 0 => format!("{}[{}]", self.extents[buffer].name, offset / 4),
            Some((buffer, offset)) => format!("byte {offset} of {}", self.extents[buffer].name),
            None => format!("address {pointer:#x}"),
        }
    }

    #[inline]
    pub fn read(&self, at: usize, size: usize) -> Value {
        let bits = match self.bytes[at..at + size] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        let Some(shadow) = self.shadow.get(at..at + size) else { return Value::of(bits) };
        if shadow.iter().any(|&byte| byte & POISON != 0) {
            return Value::POISON;
        }
        Value::partial(bits, shadow.iter().rev().fold(0, |undefined, &byte| undefined << 8 | u64::from(byte)))
    }

    #[inline]
    pub fn write(&mut self, at: usize, size: usize, value: Value) {
        match &mut self.bytes[at..at + size] {
            word @ [_, _, _, _] => word.copy_from_slice(&(value.bits as u32).to_le_bytes()),
            bytes => bytes.copy_from_slice(&value.bits.to_le_bytes()[..size]),
        }
        if value.undefined != 0 {
            self.shadow.resize(self.bytes.len(), 0);
        }
        if let Some(shadow) = self.shadow.get_mut(at..at + size) {
            for (byte, undefined) in shadow.iter_mut().zip(value.undefined.to_le_bytes()) {
                *byte = u16::from(undefined) | if value.poison { POISON } else { 0 };
            }
        }
    }

    /// Gives each word of shared memory a first value: a small one, which is safe as an index and seldom stored.
    pub fn define_shared(&mut self) {
        let ends = self.extents.iter().skip(1).map(|next| next.start).chain([self.bytes.len()]);
        for (extent, end) in self.extents.iter().zip(ends).filter(|(extent, _)| extent.space == Space::Shared) {
            self.shadow[extent.start..end].fill(0);
            // Neighbours differ, so that copying one to another is no write of the same value.
            let low_bytes = self.bytes[extent.start..end].iter_mut().step_by(4);
            low_bytes.zip((1..=5).cycle()).for_each(|(low_byte, value)| *low_byte = value);
        }
    }

    /// A buffer as 32-bit words. The last may be short.
    pub fn words(&self, buffer: BufferId) -> impl Iterator<Item = Value> {
        (0..self.extents[buffer].bytes.div_ceil(4)).map(move |index| self.word(buffer, index))
    }

    pub fn word(&self, buffer: BufferId, index: usize) -> Value {
        let extent = &self.extents[buffer];
        self.read(extent.start + 4 * index, (extent.bytes - 4 * index).min(4))
    }

    /// The buffer that has the name of `buffer` of `other`.
    pub fn namesake(&self, other: &Memory, buffer: BufferId) -> Option<BufferId> {
        let is_named = |extent: &Extent| extent.name == other.extents[buffer].name;
        if self.extents.get(buffer).is_some_and(is_named) { Some(buffer) } else { self.extents.position(is_named) }
    }

    /// What is here in the place of the `size` bytes at `at` among all bytes of `other`, if those are observed.
    pub fn counterpart(&self, other: &Memory, at: usize, size: usize) -> Option<Value> {
        let theirs = other.extents.position(|extent| (extent.start..extent.start + extent.bytes).contains(&at))?;
        let (ours, offset) = (&self.extents[self.namesake(other, theirs)?], at - other.extents[theirs].start);
        (ours.space.is_observed() && offset + size <= ours.bytes).then(|| self.read(ours.start + offset, size))
    }

    fn observed(&self) -> impl Iterator<Item = BufferId> {
        self.extents.indices().filter(|&id| self.extents[id].space.is_observed())
    }

    /// The first word of observed memory that a compiler may not give where the source gave `source`,
    /// as its buffer in `source`, its index, and its value here. Buffers are paired by name.
    pub fn first_difference(&self, source: &Memory) -> Option<(BufferId, usize, Value)> {
        source.observed().find_map(|buffer| self.first_difference_in(source, buffer))
    }

    pub fn first_difference_in(&self, source: &Memory, buffer: BufferId) -> Option<(BufferId, usize, Value)> {
        let ours = self.namesake(source, buffer)?;
        let size = source.extents[buffer].bytes.min(self.extents[ours].bytes);
        let (our_start, their_start) = (self.extents[ours].start, source.extents[buffer].start);
        // Equal bytes are the usual case, and are quick to see.
        if self.bytes[our_start..][..size] == source.bytes[their_start..][..size]
            && self.shadow.get(our_start..our_start + size).is_none_or(|shadow| shadow.iter().all(|&byte| byte == 0))
        {
            return None;
        }
        let differs = |&byte: &usize| !self.read(our_start + byte, 1).refines(source.read(their_start + byte, 1));
        let index = (0..size).find(differs)? / 4;
        Some((buffer, index, self.word(ours, index)))
    }

    /// Whether an observed bit is undefined here but not in `plain`, where `widest` is no poison. A `freeze` may
    /// pick any value, but never an undefined one.
    pub fn is_less_defined(&self, plain: &Memory, widest: &Memory) -> bool {
        let bytes_of =
            |buffer: BufferId| plain.extents[buffer].start..plain.extents[buffer].start + plain.extents[buffer].bytes;
        !self.shadow.is_empty()
            && plain.observed().flat_map(bytes_of).any(|at| {
                let undefined = self.counterpart(plain, at, 1).map_or(0, |value| value.undefined);
                undefined & !plain.read(at, 1).undefined != 0 && !widest.read(at, 1).poison
            })
    }
}
