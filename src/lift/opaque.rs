//! Values that are not modelled, but whose operands are known: clocks, matrix products and texels.

use super::{Build, float};
use crate::kernel::Opcode::*;
use crate::kernel::Operand;

/// Why a difference proves nothing where texels are compared as hashes.
pub const TEXEL_EXCUSE: &str = "what a texture holds is not modelled";

/// It costs the verdict only if it decides a branch, an address, or a result that is compared.
pub fn opaque(code: &impl Build, width: u8) -> Operand {
    code.op(Opaque, width, [])
}

/// Where a texture is read. Each part is a word.
pub struct Fetch {
    pub handle: Operand,
    pub layer: Option<Operand>,
    /// Up to three.
    pub coordinates: Vec<Operand>,
    /// Whether those are integers, and not floats.
    pub is_indexed: bool,
    pub level: Option<Operand>,
}

impl Fetch {
    /// One component of the texel, where two sides are compared. It is a hash, so that they agree exactly if they fetch
    /// alike and compute alike from there. As a float, it is between 1/2 and 2, of either sign.
    pub fn hashed(&self, code: &impl Build, component: u64) -> Operand {
        // `ptxas` spells out what is missing: a coordinate as 0, and the base level as -32.
        let coordinate = |axis: usize| self.coordinates.get(axis).copied().unwrap_or(0.into());
        let level = self.level.unwrap_or(float(-32.0, 32));
        let layer = code.word(Minu, self.layer.unwrap_or(0.into()), 0xffff);
        let mix = |hash, word: Operand| {
            let product = code.word(Mul, code.word(Xor, hash, word), 0x9e37_79b1);
            code.word(Xor, product, code.word(Shr, product, 15))
        };
        let words =
            [self.handle, u64::from(self.is_indexed).into(), layer, coordinate(0), coordinate(1), coordinate(2), level];
        let hash = words.into_iter().fold((0x1234_5678 * (component + 1)).into(), mix);
        code.word(Or, code.word(And, hash, 0x80ff_ffff), 0x3f00_0000)
    }
}
