//! Buffers as the objects of a source language: how large they are, and whether they can be written.
//!
//! The size of a guessed buffer is not known. The source's run *records* what it touches or is promised. A caller
//! may pass no more than that, so the output's run is *limited* to it. A declared function may free a buffer, so the
//! output may also not go on using one for longer than the source does.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::{Mask, Memory, Trap, Trapped, Value, Warp};
use crate::kernel::{BufferId, Exposure, Op, OpKind, Opcode, Purpose, Verdict};

const WIDEST_LOAD: i64 = 64;

/// What a run needs of a guessed buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub bytes: Range<i64>,
    pub is_written: bool,
    /// How many calls that may free it have come so far.
    calls: u32,
    /// How many of those came before its last use. A limited run counts them down.
    outlived_calls: u32,
    is_freed: bool,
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
        /// Hardware does not mind an access that a compiler has widened.
        is_listing: bool,
    },
}

impl Sizes {
    pub fn recorded(memory: &Memory) -> Sizes {
        let is_needed = memory.extents.iter().any(|extent| extent.is_guessed());
        if is_needed { Sizes::Recorded(index_vec![Reach::default(); memory.extents.len()]) } else { Sizes::Unchecked }
    }

    /// What an output may use of the buffers. `is_listing` lets it read one widened load further.
    pub fn limited(reaches: &Reaches, is_listing: bool) -> Sizes {
        Sizes::Limited { reaches: reaches.clone(), is_listing }
    }

    /// Whether a guessed buffer has these `bytes`, give or take the `slack` of a listing. In a recording it then does.
    fn admit(&mut self, buffer: BufferId, bytes: Range<i64>, slack: i64) -> bool {
        match self {
            Sizes::Unchecked => true,
            Sizes::Recorded(reaches) => {
                let Reach { bytes: known, calls, outlived_calls, .. } = &mut reaches[buffer];
                // The pointer that a caller passes need not itself be inside the object.
                let is_first = known.start == known.end;
                *known = if is_first { bytes } else { known.start.min(bytes.start)..known.end.max(bytes.end) };
                *outlived_calls = *calls;
                true
            }
            Sizes::Limited { reaches, is_listing } => {
                reaches.get(buffer).is_none_or(|Reach { bytes: known, .. }| {
                    let slack = if *is_listing { slack } else { 0 };
                    known.start - slack <= bytes.start && bytes.end <= known.end + slack
                })
            }
        }
    }

    /// Notes a call that may free any buffer that other code knows of.
    pub(super) fn pass_freeing_call(&mut self) {
        match self {
            Sizes::Unchecked => {}
            Sizes::Recorded(reaches) => reaches.iter_mut().for_each(|reach| reach.calls += 1),
            Sizes::Limited { reaches, .. } => {
                for reach in reaches {
                    reach.is_freed |= reach.outlived_calls == 0;
                    reach.outlived_calls = reach.outlived_calls.saturating_sub(1);
                }
            }
        }
    }

    fn may_be_freed(&self, buffer: BufferId) -> bool {
        matches!(self, Sizes::Limited { reaches, .. } if reaches.get(buffer).is_some_and(|reach| reach.is_freed))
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
    pub(super) fn ask_of_memory(&mut self, opcode: Opcode, [a, b, c]: [Value; 3], lane: u32) -> Trapped<Value> {
        match opcode {
            Opcode::Spans if a.poison || b.poison => Ok(Value::POISON),
            Opcode::Spans => Ok(match (a.defined(), b.defined()) {
                (Some(a), Some(b)) => Value::of(self.spans(a, b).into()),
                _ => Value::partial(0, 1),
            }),
            Opcode::PointsInto => Ok(match a.defined() {
                Some(pointer) => Value::of(self.points_into(pointer, b.bits).into()),
                None => Value::partial(0, 1),
            }),
            _ => self.act_as_callee(opcode, [a, b, c], lane),
        }
    }

    fn points_into(&self, pointer: u64, wanted: u64) -> bool {
        let memory = &self.data.memory;
        memory.split(pointer).is_some_and(|(buffer, _)| memory.extents[buffer].space as u64 == wanted)
    }

    fn spans(&mut self, a: u64, b: u64) -> bool {
        // A step of no bytes stays in bounds, even from null.
        if a == b {
            return true;
        }
        let memory = &self.data.memory;
        let (Some((buffer, from)), Some((other, to))) = (memory.split(a), memory.split(b)) else { return false };
        let bytes = from.min(to)..from.max(to);
        match memory.extents[buffer].known_size() {
            _ if buffer != other => false,
            Some(size) => bytes.start >= 0 && bytes.end as u64 <= size,
            None => self.sizes.admit(buffer, bytes, 0),
        }
    }

    /// Records or refuses an access of `size` bytes at `pointer`, if that is into a guessed buffer.
    pub(super) fn admit_access(&mut self, pointer: u64, size: usize, op: &Op, lane: u32) -> Trapped<()> {
        // A back end widens a load, and does an atomic on a byte as one on its word.
        let slack = match op.kind {
            OpKind::Load { .. } => WIDEST_LOAD,
            OpKind::Atomic { .. } => 3,
            _ => 0,
        };
        let writes = op.writes_memory();
        let memory = &self.data.memory;
        let Some((buffer, offset)) = memory.split(pointer) else { return Ok(()) };
        let extent = &memory.extents[buffer];
        let is_freeable = extent.placement.exposure == Exposure::Open && extent.placement.purpose != Purpose::Exported;
        let why = if !extent.is_guessed() {
            return Ok(());
        } else if !self.sizes.admit(buffer, offset..offset + size as i64, slack) {
            "is accessed, but lies past all that the source touches or is promised"
        } else if is_freeable && self.sizes.may_be_freed(buffer) {
            "is accessed after a call that may free it, and the source does not use it from there on"
        } else if writes && !extent.placement.is_writable && !self.sizes.admit_write(buffer) {
            "is written, but the source never writes that buffer, which may be read-only"
        } else {
            return Ok(());
        };
        Err(Trap::new(Verdict::Mismatch, Mask::lane(lane), format!("{} {why}", memory.describe(pointer))))
    }
}
