//! CUDA's surfaces, as parts of one guessed buffer, so that their texels are compared and can have races.
//!
//! A surface is as large as the code needs, up to a limit. Which handles name the same one is a guess: equal ones do,
//! and of other pairs one in 64.

use super::{Build, own_buffer};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Buffer, BufferId, Interface, Space};

pub const SURFACE_LIMIT: &str = "a place in a surface is negative, or past 16,384 bytes, 2,048 rows or 256 layers";

/// The bits of the byte in its row, of the row, and of the layer or slice.
const BITS: [u64; 3] = [14, 11, 8];

pub struct Surfaces(pub BufferId);

impl Surfaces {
    /// An error is a noun phrase.
    pub fn of(interface: &mut Interface) -> Result<Surfaces, String> {
        let mut buffer = Buffer::guessed("surfaces", Space::Input);
        buffer.placement.is_writable = true;
        own_buffer(interface, buffer).map(Surfaces)
    }

    /// The pointer to a texel, and whether it is within the limit. `place` starts with the byte in its row.
    pub fn texel(&self, code: &impl Build, handle: Operand, place: &[Operand]) -> (Operand, Operand) {
        let (mut offset, mut is_within) = (code.word(Shr, code.word(Mul, handle, 0x9e37_79b1), 26), Imm(1));
        for (axis, bits) in BITS.into_iter().enumerate().rev() {
            let coordinate = place.get(axis).copied().unwrap_or(Imm(0));
            is_within = code.both(is_within, code.word(Ltu, coordinate, 1 << bits));
            offset = code.wide(Or, code.wide(Shl, offset, bits), coordinate);
        }
        (code.wide(Add, Operand::Address(self.0), offset), is_within)
    }
}
