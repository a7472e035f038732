//! The instructions of tensor cores. Their products are opaque, but who waits and which memory is touched are known.

use super::lifter::{Lifted, Lifter, unknown};
use super::memory::location;
use super::statements::Field;
use super::types::Type;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{Imm, Lane};
use crate::kernel::{Op, OpKind};
use crate::lift::{Build, matrix_word};

const WARP: u64 = 0xffff_ffff;

fn write_opaque<'m>(p: &mut Lifter<'_, 'm>, dests: &'m [Field<'m>]) -> Lifted {
    for dest in dests {
        let width = p.register_width(dest).unwrap_or(32);
        p.write(dest, p.opaque(width)?, Type::bits(width))?;
    }
    Ok(())
}

/// The three sizes in `m16n8k16`.
fn shape(modifier: &str) -> Option<[u64; 3]> {
    let (m, rest) = modifier.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    Some([m.parse::<u8>().ok()?.into(), n.parse::<u8>().ok()?.into(), k.parse::<u8>().ok()?.into()])
}

/// `wmma.load` and `wmma.store`. Which lane has which element is not published, so the lanes take the tile's words in
/// turn, and count as one while they do.
fn move_tile(p: &mut Lifter, is_load: bool) -> Lifted {
    let Some([m, n, k]) = p.take(shape) else { return unknown("") };
    let sizes = p.required(&[("a", [m, k]), ("b", [k, n]), ("c", [m, n]), ("d", [m, n])])?;
    let [lines, length] = if p.required(&[("row", true), ("col", false)])? { sizes } else { [sizes[1], sizes[0]] };
    let bits = match p.choice(&[("tf32", 32), ("s4", 4), ("u4", 4), ("b1", 1)]) {
        Some(bits) => bits,
        None => p.take_type()?.width.into(),
    };
    let window = p.window();
    let dests = if is_load { p.elements()? } else { &[] };
    let start = p.pointer(window)?;
    if !is_load {
        p.field()?;
    }
    let (stride, words) = (p.optional_source(Type::WORD)?.unwrap_or(Imm(length)), length * bits / 32);
    if words == 0 || !(lines * words).is_multiple_of(32) || lines * words > 1024 {
        return unknown("");
    }
    let stride_bytes = p.wide(Shr, p.wide(Mul, stride, bits), 3);
    p.promise(p.is_aligned(p.wide(Or, start, stride_bytes), 16), "the lines of a tile are not aligned to 16 bytes");
    for first in (0..lines * words).step_by(32) {
        let index = p.word(Add, Lane, first);
        let line = p.wide(Add, start, p.wide(Mul, p.word(Divu, index, words), stride_bytes));
        let at = location(p.wide(Add, line, p.word(Mul, p.word(Remu, index, words), 4)), 32);
        if is_load {
            p.result_of(|word| Op::load(word, at));
        } else {
            p.code.push(Op::store(at, p.opaque(32)?));
        }
    }
    p.code.push(OpKind::Sync(Imm(WARP)));
    write_opaque(p, dests)
}

/// `mma`, `movmatrix`, and every form of `wmma`.
pub fn on_fragments(p: &mut Lifter) -> Lifted {
    p.effects.knows_lanes = true;
    p.ignore(&["sync", "aligned"]);
    p.code.push(OpKind::Sync(Imm(WARP)));
    if let Some(is_load) = p.choice(&[("load", true), ("store", false)]) {
        return move_tile(p, is_load);
    }
    let dests = p.elements()?;
    (p.modifiers, p.fields) = (Vec::new(), &[]);
    write_opaque(p, dests)
}

/// `ldmatrix`
pub fn load_rows(p: &mut Lifter) -> Lifted {
    p.effects.knows_lanes = true;
    p.ignore(&["sync", "aligned", "m8n8", "b16", "x1", "x2", "x4"]);
    let (is_transposed, window, dests) = (p.flag("trans"), p.window(), p.elements()?);
    let (code, own_row) = (p.code, p.pointer(window)?);
    let words = code.meet(Some(Imm(WARP)), own_row, 64, |met| {
        let word = |matrix| matrix_word(code, matrix, is_transposed, |lane| met.offer_of(lane));
        (0..dests.len().min(4) as u64).map(word).collect::<Vec<_>>()
    });
    dests.iter().zip(words).try_for_each(|(dest, word)| p.write(dest, word, Type::WORD))
}
