//! AMD's buffer resources, where a source is compared with its listing.
//!
//! What a descriptor says is not modelled: not its base, its size, its stride nor its format. Each descriptor instead
//! picks a window of one guessed buffer. So two sides agree exactly if they use the same descriptor, index and offset.
//!
//! What it can miss: an access that only one side has out of range, since the parts of an offset are just added up.

use super::{Bits, Build};
use crate::kernel::Opcode::*;
use crate::kernel::{BufferId, Operand};

/// The name of that buffer.
pub const RESOURCES: &str = "buffer resources";

/// Stands for the upper two words of the descriptor through which buffer instructions reach scratch memory.
pub const SCRATCH_DESCRIPTOR: u64 = 0x5c7a_7c40_5c7a_7c40;

pub struct Resource {
    /// The descriptor's low and high 64 bits.
    pub descriptor: [Operand; 2],
    pub index: Option<Operand>,
    /// The sum of all offsets, in a word.
    pub offset: Operand,
    /// Whether the access converts its elements.
    pub is_formatted: bool,
}

impl Resource {
    pub fn pointer(&self, code: &impl Build, buffer: BufferId) -> Operand {
        let kind = u64::from(self.is_formatted) + 2 * u64::from(self.index.is_some());
        let mix = |hash, part| code.mix(hash, part);
        let hash = self.descriptor.into_iter().fold((kind + 1).into(), mix);
        let window = code.wide(Shl, code.wide(And, hash, 31), 33);
        // An odd number of 64 bytes, so that every bit of an index counts.
        let row = self.index.map_or(0.into(), |index| code.word(Mul, index, 64 * 1021));
        let row = self.index.map_or(row, |index| code.word(Xor, row, code.word(Shl, code.word(Shr, index, 26), 6)));
        code.wide(Add, code.wide(Add, Operand::Address(buffer), window), code.wide(Add, row, self.offset))
    }
}
