//! Arithmetic, logic and bit fields on integers.

use super::lifter::{Lifted, Lifter, unknown};
use super::types::{Class, Type};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::low_bits;
use crate::lift::{Bits, Build, Fields};

/// Takes the type, which may not be a packed one.
fn scalar_type(p: &mut Lifter) -> Lifted<Type> {
    p.take_type().and_then(|of| if of.is_pair { unknown("") } else { Ok(of) })
}

/// `a + b` or `a - b`, with the carry flag if the instruction `takes_carry`. `.cc` sets that flag, which after a
/// subtraction is the borrow.
fn sum(p: &mut Lifter, of: Type, [a, b]: [Operand; 2], subtracts: bool, takes_carry: bool) -> Operand {
    let (width, sets_carry, opcode) = (of.width, p.flag("cc"), if subtracts { Sub } else { Add });
    if of.is_signed() && width == 32 && p.flag("sat") {
        let exact = p.wide(opcode, p.op(Sext, 32, [a]), p.op(Sext, 32, [b]));
        return p.resize(p.wide(Max, p.wide(Min, exact, i32::MAX as u64), i32::MIN as u64), 64, 32);
    }
    if !sets_carry && !takes_carry {
        return p.on_each(of, &[a, b], |args| p.op(opcode, width, args));
    }
    let flag = p.carry.unwrap_or_else(|| p.new_register("carry"));
    p.carry = Some(flag);
    let carry_in = if takes_carry { flag.into() } else { Imm(0) };
    let args = if subtracts { [a, p.op(Not, width, [b]), p.not(carry_in)] } else { [a, b, carry_in] };
    if sets_carry {
        let carry = p.op(Carry, width, args);
        p.writes.push((flag, if subtracts { p.not(carry) } else { carry }, 1));
    }
    p.op(Addc, width, args)
}

pub fn add(p: &mut Lifter) -> Lifted {
    let (of, dest) = (p.take_type()?, p.field()?);
    let args = p.sources(of)?;
    let result = sum(p, of, args, p.stem.starts_with("sub"), p.stem.ends_with('c'));
    p.write(dest, result, of)
}

pub fn multiply(p: &mut Lifter) -> Lifted {
    let (part, of, dest) = (p.required(&[("lo", "lo"), ("hi", "hi"), ("wide", "wide")])?, scalar_type(p)?, p.field()?);
    let ([a, b], width) = (p.sources(of)?, of.width);
    let extended = |value, from, to| if of.is_signed() { p.resize_signed(value, from, to) } else { value };
    let (product, made) = match (part, p.stem.ends_with("24")) {
        ("lo" | "hi", true) => {
            let [a, b] = [a, b].map(|value| extended(p.resize(value, 32, 24), 24, 64));
            (p.resize(p.wide(Shr, p.wide(Mul, a, b), if part == "hi" { 16 } else { 0 }), 64, 32), of)
        }
        ("lo", false) => (p.op(Mul, width, [a, b]), of),
        ("hi", false) => (p.op(if of.is_signed() { Mulhi } else { Mulhiu }, width, [a, b]), of),
        (_, false) if width < 64 => (
            p.op(Mul, 2 * width, [a, b].map(|value| extended(value, width, 2 * width))),
            Type { width: 2 * width, ..of },
        ),
        _ => return unknown(""),
    };
    if p.stem.starts_with("mul") {
        return p.write(dest, product, made);
    }
    let addend = p.source(made)?;
    let result = sum(p, made, [product, addend], false, p.stem == "madc");
    p.write(dest, result, made)
}

/// No division traps. One by zero gives some value, and one that overflows wraps.
pub fn divide(p: &mut Lifter) -> Lifted {
    let (of, dest) = (scalar_type(p)?, p.field()?);
    let ([a, b], width, is_quotient) = (p.sources(of)?, of.width, p.stem == "div");
    let is_minus_one = if of.is_signed() { p.op(Eq, width, [b, Imm(low_bits(width))]) } else { Imm(0) };
    let is_zero = p.op(Eq, width, [b, Imm(0)]);
    let safe = p.select(width, p.either(is_zero, is_minus_one), Imm(1), b);
    let mut result = match (is_quotient, of.is_signed()) {
        (true, true) => p.op(Div, width, [a, safe]),
        (true, false) => p.op(Divu, width, [a, safe]),
        (false, true) => p.op(Rem, width, [a, safe]),
        (false, false) => p.op(Remu, width, [a, safe]),
    };
    if is_quotient && is_minus_one != Imm(0) {
        result = p.select(width, is_minus_one, p.op(Sub, width, [Imm(0), a]), result);
    }
    let some_value = if is_zero == Imm(0) { result } else { p.op(Mov, width, [Operand::Undef]) };
    p.write(dest, p.select(width, is_zero, some_value, result), of)
}

pub fn binary(p: &mut Lifter) -> Lifted {
    let (of, dest) = (p.take_type()?, p.field()?);
    let (args, width): ([Operand; 2], u8) = (p.sources(of)?, of.width);
    let (least, most) = if of.is_signed() { (Min, Max) } else { (Minu, Maxu) };
    let opcode = match p.stem {
        "and" => And,
        "or" => Or,
        "xor" => Xor,
        "min" => least,
        "max" => most,
        _ => {
            let (addend, distance) =
                (p.source(of)?, p.op(Sub, width, [p.op(most, width, args), p.op(least, width, args)]));
            return p.write(dest, p.op(Add, width, [distance, addend]), of);
        }
    };
    let clamps = p.flag("relu");
    let result = p.on_each(of, &args, |args| {
        let result = p.op(opcode, width, args);
        if clamps { p.op(Max, width, [result, Imm(0)]) } else { result }
    });
    p.write(dest, result, of)
}

pub fn unary(p: &mut Lifter) -> Lifted {
    let (from_top, of, dest) = (p.stem == "bfind" && p.flag("shiftamt"), scalar_type(p)?, p.field()?);
    let (a, width) = (p.source(of)?, of.width);
    let (result, made) = match p.stem {
        "not" => (p.op(Not, width, [a]), of),
        "cnot" => (p.op(Eq, width, [a, Imm(0)]), of),
        "neg" => (p.op(Sub, width, [Imm(0), a]), of),
        "abs" => (p.op(Max, width, [a, p.op(Sub, width, [Imm(0), a])]), of),
        "brev" => (p.op(Brev, width, [a]), of),
        "popc" => (p.op(Popcount, width, [a]), Type::WORD),
        "clz" => (p.op(Clz, width, [a]), Type::WORD),
        _ => (p.leading_one(width, a, of.is_signed(), from_top), Type::WORD),
    };
    p.write(dest, result, made)
}

/// The next operand as a position or a length. Of the bit field instructions' only the low byte counts.
fn count(p: &mut Lifter, kept: u64) -> Lifted<Operand> {
    p.source(Type::WORD).map(|count| p.word(And, count, kept))
}

pub fn on_field(p: &mut Lifter) -> Lifted {
    let (of, dest) = (scalar_type(p)?, p.field()?);
    let (width, is_signed) = (of.width, of.is_signed());
    let result = match p.stem {
        "shl" | "shr" => {
            let (value, amount) = (p.source(of)?, p.source(Type::WORD)?);
            let right = if is_signed { Sar } else { Shr };
            p.shift_out(if p.stem == "shl" { Shl } else { right }, width, value, amount)
        }
        "bfe" => {
            let (value, field) = (p.source(of)?, [count(p, 0xff)?, count(p, 0xff)?]);
            p.extract(width, value, field, is_signed)
        }
        "bfi" => {
            let ([value, base], field) = (p.sources(of)?, [count(p, 0xff)?, count(p, 0xff)?]);
            p.insert_field(width, value, base, field)
        }
        stem => {
            let kept = p.required(&[("wrap", 31), ("clamp", low_bits(32))])?;
            let (first, length) = (if stem == "bmsk" { count(p, kept)? } else { p.source(of)? }, count(p, kept)?);
            if stem == "bmsk" { p.ones(32, first, length) } else { p.extract(32, first, [Imm(0), length], is_signed) }
        }
    };
    p.write(dest, result, of)
}

pub fn on_three_words(p: &mut Lifter) -> Lifted {
    let (of, dest, [a, b, c]) = (scalar_type(p)?, p.field()?, p.sources(Type::WORD)?);
    let result = match p.stem {
        "lop3" => {
            let Imm(table) = p.source(Type::bits(8))? else { return unknown("with a table that varies") };
            p.look_up(table, &[a, b, c], 32)
        }
        "shf" => {
            let is_left = p.required(&[("l", true), ("r", false)])?;
            let (opcode, bound) = p.required(&[("wrap", (And, 31)), ("clamp", (Minu, 32))])?;
            let shifted = p.wide(if is_left { Shl } else { Shr }, p.join(a, b), p.word(opcode, c, bound));
            if is_left { p.wide(Shr, shifted, 32) } else { p.resize(shifted, 64, 32) }
        }
        "prmt" => p.permute_bytes(a, b, c),
        "vabsdiff4" => match (of.class, scalar_type(p)?.class, scalar_type(p)?.class, p.flag("add")) {
            (Class::Unsigned, Class::Unsigned, Class::Unsigned, true) => p.add_byte_distances(a, b, c),
            _ => return unknown(""),
        },
        stem => {
            let of_b = scalar_type(p)?;
            // `dp2a` multiplies two halves by two of the bytes.
            let (terms, first_byte) = if stem == "dp4a" { (4, 0) } else { (2, p.required(&[("lo", 0), ("hi", 2)])?) };
            (0..terms).fold(c, |sum, term| {
                let from_a = p.field_of(a, 32 / terms * term, (32 / terms) as u8, of.is_signed());
                p.word(Add, sum, p.word(Mul, from_a, p.field_of(b, 8 * (first_byte + term), 8, of_b.is_signed())))
            })
        }
    };
    p.write(dest, result, Type::WORD)
}
