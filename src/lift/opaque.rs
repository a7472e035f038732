//! Values that are not modelled, but whose operands are known: clocks, matrix products and texels.

use super::Build;
use crate::kernel::Opcode::*;
use crate::kernel::Operand;

/// Why a difference proves nothing where texels are compared as hashes.
pub const TEXEL_EXCUSE: &str = "what a texture holds is not modelled";

/// It costs the verdict only if it decides a branch, an address, or a result that is compared.
pub fn opaque(code: &impl Build, width: u8) -> Operand {
    code.op(Opaque, width, [])
}

/// One component of what a texture holds at `place`: its handle, the coordinates, and the level of detail.
///
/// Where two sides are compared it is a hash, so that they agree exactly if they fetch alike and compute alike from
/// there. As a float, the hash is between 1/2 and 2, of either sign.
pub fn texel(code: &impl Build, is_compared: bool, place: &[Operand], component: u64) -> Operand {
    if !is_compared {
        return opaque(code, 32);
    }
    let mix = |hash, &word: &Operand| {
        let product = code.word(Mul, code.word(Xor, hash, word), 0x9e37_79b1);
        code.word(Xor, product, code.word(Shr, product, 15))
    };
    let hash = place.iter().fold((0x1234_5678 * (component + 1)).into(), mix);
    code.word(Or, code.word(And, hash, 0x80ff_ffff), 0x3f00_0000)
}
