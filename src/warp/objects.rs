//! Buffers as the objects of a source language: how large they are, and whether they can be written.
//!
//! The size of a guessed buffer is not known. The source's run *records* what it touches or is promised. A caller
//! may pass no more than that, so the output's run is *limited* to it.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::{Mask, Memory, Trap, Trapped, Value, Warp};
use crate::kernel::{BufferId, Opcode, Verdict};

/// What a run needs of a guessed buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub bytes: Range<i64>,
    pub is_written: bool,
}

pub type Reaches = IndexVec<BufferId, Reach>;

#[derive(Clone, Debug, Default)]
pub enum Sizes {
    /// A guessed buffer has no end.
    #[default]
    Unchecked,
    Recorded(Reaches),
    Limited {
        reaches: Reaches,
        /// The bytes on each side that may be read too. Hardware does not mind a load that a compiler has widened.
        slack: i64,
    },
}

impl Sizes {
    pub fn recorded(memory: &Memory) -> Sizes {
        let is_needed = memory.extents.iter().any(|extent| extent.is_guessed());
        if is_needed { Sizes::Recorded(index_vec![Reach::default(); memory.extents.len()]) } else { Sizes::Unchecked }
    }

    /// What an output may use of the buffers. `is_listing` lets it read one widened load further.
    pub fn limited(reaches: &Reaches, is_listing: bool) -> Sizes {
        const WIDEST_LOAD: i64 = 64;
        Sizes::Limited { reaches: reaches.clone(), slack: if is_listing { WIDEST_LOAD } else { 0 } }
    }

    /// Whether a guessed buffer has these `bytes`. In a recording it then does.
    fn admit(&mut self, buffer: BufferId, bytes: Range<i64>, has_slack: bool) -> bool {
        match self {
            Sizes::Unchecked => true,
            Sizes::Recorded(reaches) => {
                let known = &mut reaches[buffer].bytes;
                *known = known.start.min(bytes.start)..known.end.max(bytes.end);
                true
            }
            Sizes::Limited { reaches, slack } => reaches.get(buffer).is_none_or(|Reach { bytes: known, .. }| {
                let slack = if has_slack { *slack } else { 0 };
                known.start - slack <= bytes.start && bytes.end <= known.end + slack
            }),
        }
    }

    /// Whether a guessed buffer can be written. In a recording it then can.
    pub(super) fn admit_write(&mut self, buffer: BufferId) -> bool {
        match self {
            Sizes::Unchecked => true,
            Sizes::Recorded(reaches) => {
                reaches[buffer].is_written = true;
                true
            }
            Sizes::Limited { reaches, .. } => reaches.get(buffer).is_none_or(|reach| reach.is_written),
        }
    }
}

impl Warp {
    /// The result of an operation that is not pure, in one lane.
    pub(super) fn ask_of_memory(&mut self, opcode: Opcode, [a, b, _]: [Value; 3], _lane: u32) -> Trapped<Value> {
        match opcode {
            Opcode::Spans if a.poison || b.poison => Ok(Value::POISON),
            Opcode::Spans => Ok(match (a.defined(), b.defined()) {
                (Some(a), Some(b)) => Value::of(self.spans(a, b).into()),
                _ => Value::partial(0, 1),
            }),
            other => unreachable!("{other:?} is pure"),
        }
    }

    fn spans(&mut self, a: u64, b: u64) -> bool {
        let memory = &self.data.memory;
        let (Some((buffer, from)), Some((other, to))) = (memory.split(a), memory.split(b)) else { return false };
        let bytes = from.min(to)..from.max(to);
        match memory.extents[buffer].known_size() {
            _ if buffer != other => false,
            Some(size) => bytes.start >= 0 && bytes.end as u64 <= size,
            None => self.sizes.admit(buffer, bytes, false),
        }
    }

    /// Records or refuses an access of `size` bytes at `pointer`, if that is into a guessed buffer.
    pub(super) fn admit_access(&mut self, pointer: u64, size: usize, writes: bool, lane: u32) -> Trapped<()> {
        let memory = &self.data.memory;
        let Some((buffer, offset)) = memory.split(pointer) else { return Ok(()) };
        let extent = &memory.extents[buffer];
        let why = if !extent.is_guessed() {
            return Ok(());
        } else if !self.sizes.admit(buffer, offset..offset + size as i64, !writes) {
            "is accessed, but lies past all that the source touches or is promised"
        } else if writes && !extent.placement.is_writable && !self.sizes.admit_write(buffer) {
            "is written, but the source never writes that buffer, which may be read-only"
        } else {
            return Ok(());
        };
        Err(Trap::new(Verdict::Mismatch, Mask::lane(lane), format!("{} {why}", memory.describe(pointer))))
    }
}
