//! Moves, logic, shifts and bit fields.

use super::decoder::{Decoded, Decoder, Unknown, ZERO};
use super::flags;
use super::statement::{File, Register};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand;
use crate::lift::{Bits, Build, Fields};

pub fn mov(d: &mut Decoder) -> Decoded {
    let (width, dest) = (d.width(), d.dest()?);
    let value = d.sized_source(width)?;
    d.write_sized(dest, value, width)
}

pub fn select(d: &mut Decoder) -> Decoded {
    let (width, dest) = (d.width(), d.dest()?);
    let (a, b, condition) = (d.sized_source(width)?, d.sized_source(width)?, d.predicate()?);
    d.write_sized(dest, d.select(width, condition, a, b), width)
}

/// Maxwell's predicate result of a logic instruction: how it compares the value with zero, and where it goes.
fn zero_test(d: &mut Decoder) -> Decoded<Option<(Opcode, Register)>> {
    d.choice(&[("Z", Eq), ("NZ", Ne)]).map(|opcode| Ok((opcode, d.predicate_dest()?))).transpose()
}

pub fn lop3(d: &mut Decoder) -> Decoded {
    d.required(&[("LUT", ())])?;
    let test = if d.is_maxwell() { zero_test(d)? } else { Some((Ne, d.optional_predicate_dest()?)) };
    let (dest, inputs, table) = (d.dest()?, [d.source()?, d.source()?, d.source()?], d.literal(0xff)?);
    let (combine, other) =
        if d.is_maxwell() { (Or, ZERO) } else { (if d.flag("PAND") { And } else { Or }, d.predicate()?) };
    let value = d.look_up(table, &inputs, 32);
    d.write(dest, value)?;
    if let Some((opcode, predicate)) = test {
        d.write_with(predicate, |d| {
            let holds = d.word(opcode, value, 0);
            d.op(combine, 1, [holds, other])
        });
    }
    Ok(())
}

/// Maxwell's `LOP` and `LOP32I`.
pub fn logic(d: &mut Decoder) -> Decoded {
    let opcode = d.required(&[("AND", And), ("OR", Or), ("XOR", Xor), ("PASS_B", Mov)])?;
    let (test, extended, sets_flags) = (zero_test(d)?, d.flag("X"), flags::are_set(d));
    let (dest, a, b) = (d.dest()?, d.invertible()?, d.invertible()?);
    let value = if opcode == Mov { b } else { d.word(opcode, a, b) };
    d.write(dest, value)?;
    if let Some((opcode, predicate)) = test {
        let is_zero = flags::is_zero(d, value, extended);
        d.write_with(predicate, |d| d.word(opcode, is_zero, 1));
    }
    if sets_flags {
        flags::set(d, value, extended);
    }
    Ok(())
}

/// Shifts 64 bits by `amount`, which is taken modulo `limit` under `.W`, and else capped at it.
fn shift_by(d: &mut Decoder, opcode: Opcode, value: Operand, amount: Operand, limit: u64) -> Operand {
    let amount = if d.flag("W") { d.word(And, amount, limit - 1) } else { d.word(Minu, amount, limit) };
    if limit < 64 || matches!(amount, Operand::Imm(..64)) {
        return d.wide(opcode, value, amount);
    }
    // One shift would take 64 as 0.
    let first = d.word(Shr, amount, 1);
    let (second, partly) = (d.word(Sub, amount, first), d.wide(opcode, value, first));
    d.wide(opcode, partly, second)
}

/// `SHF`: one word of a shifted pair.
pub fn funnel_shift(d: &mut Decoder) -> Decoded {
    let left = d.required(&[("L", true), ("R", false)])?;
    let types = [("U32", (32, Shr)), ("S32", (32, Sar)), ("U64", (64, Shr)), ("S64", (64, Sar))];
    let (limit, right) = d.choice(&types).unwrap_or((32, Shr));
    let upper = (d.is_maxwell() && left) || d.flag("HI");
    let (dest, low, amount, high) = (d.dest()?, d.source()?, d.source()?, d.source()?);
    let pair = d.join(low, high);
    let shifted = shift_by(d, if left { Shl } else { right }, pair, amount, limit);
    d.write_with(dest, |d| d.wide(Shr, shifted, if upper { 32 } else { 0 }));
    Ok(())
}

/// Maxwell's `SHL` and `SHR`.
pub fn shift(d: &mut Decoder) -> Decoded {
    let opcode = if d.statement.opcode == "SHL" { Shl } else { d.choice(&[("U32", Shr)]).unwrap_or(Sar) };
    let (dest, value, amount) = (d.dest()?, d.source()?, d.source()?);
    let value = if opcode == Sar { d.op(Sext, 32, [value]) } else { value };
    let shifted = shift_by(d, opcode, value, amount, 32);
    d.write(dest, shifted)
}

/// The position and length that Maxwell packs into two bytes.
fn packed_field(d: &mut Decoder) -> Decoded<[Operand; 2]> {
    d.source().map(|packed| [0, 8].map(|shift| d.field_of(packed, shift, 8, false)))
}

pub fn bfe(d: &mut Decoder) -> Decoded {
    let (signed, dest, value, [position, length]) = (!d.flag("U32"), d.dest()?, d.source()?, packed_field(d)?);
    let value = if d.flag("BREV") { d.op(Brev, 32, [value]) } else { value };
    d.write_with(dest, |d| d.extract(32, value, [position, length], signed));
    Ok(())
}

pub fn bfi(d: &mut Decoder) -> Decoded {
    let (dest, value, [position, length], base) = (d.dest()?, d.source()?, packed_field(d)?, d.source()?);
    d.write_with(dest, |d| d.insert_field(32, value, base, [position, length]));
    Ok(())
}

/// The next operand as a number of bits, which `.W` takes modulo 32.
fn count(d: &mut Decoder, wraps: bool) -> Decoded<Operand> {
    d.source().map(|count| if wraps { d.word(And, count, 31) } else { count })
}

pub fn sgxt(d: &mut Decoder) -> Decoded {
    let (signed, wraps) = (!d.flag("U32"), d.flag("W"));
    let (dest, value, length) = (d.dest()?, d.source()?, count(d, wraps)?);
    d.write_with(dest, |d| d.extract(32, value, [ZERO, length], signed));
    Ok(())
}

pub fn bmsk(d: &mut Decoder) -> Decoded {
    let wraps = d.flag("W");
    let (dest, position, length) = (d.dest()?, count(d, wraps)?, count(d, wraps)?);
    d.write_with(dest, |d| d.ones(32, position, length));
    Ok(())
}

pub fn permute(d: &mut Decoder) -> Decoded {
    let (dest, low, selector, high) = (d.dest()?, d.source()?, d.source()?, d.source()?);
    d.write(dest, d.permute_bytes(low, high, selector))
}

/// `POPC` and `BREV`.
pub fn unary(d: &mut Decoder, opcode: Opcode) -> Decoded {
    let (dest, value) = (d.dest()?, d.invertible()?);
    d.write_with(dest, |d| d.op(opcode, 32, [value]));
    Ok(())
}

/// `FLO`
pub fn find_leading_one(d: &mut Decoder) -> Decoded {
    let (signed, from_top, dest, value) = (!d.flag("U32"), d.flag("SH"), d.dest()?, d.invertible()?);
    d.write_with(dest, |d| d.leading_one(32, value, signed, from_top));
    Ok(())
}

fn all_predicates(d: &mut Decoder) -> Decoded {
    d.field().and_then(|field| if matches!(field.text, "PR" | "UPR") { Ok(()) } else { Err(field.unknown()) })
}

fn masked_predicates(d: &mut Decoder) -> Decoded<impl Iterator<Item = (u64, Register)> + use<>> {
    let (mask, file) = (d.literal(0xff)?, if d.uniform { File::UniformPredicate } else { File::Predicate });
    if mask > 0x7f {
        return Err(Unknown("with an eighth predicate".into()));
    }
    Ok((0..7)
        .filter(move |bit| mask >> bit & 1 == 1)
        .map(move |bit| (bit, Register { file, number: Some(bit as u16) })))
}

const BYTES: [(&str, u64); 4] = [("B0", 0), ("B1", 8), ("B2", 16), ("B3", 24)];

/// `P2R`: puts predicates into one byte of a word.
pub fn pack_predicates(d: &mut Decoder) -> Decoded {
    let (shift, dest, (), mut word) = (d.choice(&BYTES).unwrap_or(0), d.dest()?, all_predicates(d)?, d.source()?);
    for (bit, predicate) in masked_predicates(d)? {
        let holds = d.read(predicate);
        let (others, placed) = (d.word(Andn, word, 1 << (bit + shift)), d.word(Shl, holds, bit + shift));
        word = d.word(Or, others, placed);
    }
    d.write(dest, word)
}

/// `R2P`: the reverse.
pub fn unpack_predicates(d: &mut Decoder) -> Decoded {
    let ((), shift, word) = (all_predicates(d)?, d.suffix(&BYTES).unwrap_or(0), d.source()?);
    for (bit, predicate) in masked_predicates(d)? {
        d.write_with(predicate, |d| d.field_of(word, bit + shift, 1, false));
    }
    Ok(())
}
