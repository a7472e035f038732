//! What an execution did, for whoever judges or draws it. Execution never reads this.

use super::{Mask, Value};
use crate::kernel::{BlockId, BufferId, Line};

/// A group of lanes entered a block of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entered {
    pub block: BlockId,
    pub warp: u32,
    pub lanes: Mask,
}

/// One lane's access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The thread's number, which in the first warp is its lane.
    pub lane: u32,
    pub pointer: u64,
    pub width: u8,
    /// Atomic or volatile.
    pub ordered: bool,
    pub read: Option<Value>,
    pub written: Option<Value>,
    pub line: Line,
}

/// A list that is `None` is not kept.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub trace: Option<Vec<Entered>>,
    /// The accesses to buffers that are neither private nor constant.
    pub accesses: Option<Vec<Access>>,
    /// The volatile accesses, to any buffer.
    pub volatiles: Option<Vec<Access>>,
    /// The active lanes at each mask-reading operation whose result goes to lane registers.
    pub meetings: Option<Vec<Mask>>,
    /// The accesses to parts of sparse buffers that are not stored. A run that has one shows nothing else.
    pub misses: Option<Vec<(BufferId, i64)>>,
    /// Whether a list above was cut short at [`Log::LONGEST`].
    pub truncated: bool,
    /// The lanes that passed an exit mark.
    pub exited: Mask,
    /// The lanes that have written memory which is not private, since the scheduler of warps last cleared this.
    pub writers: Mask,
    /// Whether some condition split the lanes that tested it.
    pub diverged: bool,
    /// Whether a `freeze` picked a value, so that other results are possible too.
    pub picked_a_value: bool,
    /// Whether an operation's undefined bits stand for more values than it can really give.
    pub widened: bool,
    /// Whether a float operation had an undefined operand.
    pub had_undefined_floats: bool,
    /// Whether an integer division had an undefined dividend.
    pub divided_undefined: bool,
    /// Whether some lanes wrote a warp register while others were elsewhere.
    pub wrote_warp_register_apart: bool,
    /// Whether undefined bits were stored in observed memory.
    pub stored_undefined: bool,
    /// Whether a value came from shared memory that nothing had written, or may have come from an absent lane.
    pub read_unwritten: bool,
    /// Whether one came from such shared memory.
    pub read_unwritten_memory: bool,
    /// Where a value that is not modelled was made first. It is held as undefined bits.
    pub opaque: Option<Line>,
    /// Operations issued, marks aside.
    pub operations: u64,
    /// The same, counted once for each active lane.
    pub lane_operations: u64,
}

impl Log {
    pub const LONGEST: usize = 1 << 20;

    #[inline]
    pub(super) fn count(&mut self, operations: usize, active: Mask) {
        self.operations += operations as u64;
        self.lane_operations += operations as u64 * u64::from(active.count());
    }

    pub(super) fn keep<T>(list: &mut Option<Vec<T>>, truncated: &mut bool, entry: impl FnOnce() -> T) {
        match list {
            Some(list) if list.len() < Log::LONGEST => list.push(entry()),
            Some(_) => *truncated = true,
            None => {}
        }
    }
}
