//! `mov` and `cvt`.

use super::floats::{DIRECTIONS, Trimming};
use super::lifter::{Lifted, Lifter, unknown};
use super::statements::Field;
use super::types::Type;
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::low_bits;
use crate::lift::{Build, Floats, Rounding};

const TO_WHOLE: [(&str, Opcode); 4] = [("rni", Frint), ("rzi", Ftrunc), ("rmi", Ffloor), ("rpi", Fceil)];

/// The type of each of `count` equal parts of a value of the type `of`.
fn part_of(of: Type, count: usize) -> Lifted<Type> {
    match count {
        1 | 2 | 4 if usize::from(of.size()) >= 8 * count => Ok(Type::bits(of.size() / count as u8)),
        _ => unknown("with such a vector"),
    }
}

/// A vector on either side is packed or unpacked, with its first element lowest.
pub fn mov(p: &mut Lifter) -> Lifted {
    let (of, dest, source) = (p.take_type()?, p.field()?, p.field()?);
    let size = of.size();
    let value = if let Field::Vector(parts) = source {
        let (part, mut whole) = (part_of(of, parts.len())?, Imm(0));
        for (position, field) in (0..).zip(parts) {
            let value = p.value(field, part)?;
            let shift = Imm(position * u64::from(part.width));
            whole = if position == 0 { value } else { p.op(Or, size, [p.op(Shl, size, [value, shift]), whole]) };
        }
        whole
    } else {
        p.value(source, of)?
    };
    let Field::Vector(parts) = dest else { return p.write(dest, value, of) };
    let part = part_of(of, parts.len())?;
    for (position, field) in (0..).zip(parts) {
        let lowered =
            if position == 0 { value } else { p.op(Shr, size, [value, Imm(position * u64::from(part.width))]) };
        p.write(field, p.resize(lowered, size, part.width), part)?;
    }
    Ok(())
}

fn between_integers(p: &mut Lifter, value: Operand, from: Type, to: Type) -> Operand {
    if !p.flag("sat") {
        return if from.is_signed() {
            p.resize_signed(value, from.width, to.width)
        } else {
            p.resize(value, from.width, to.width)
        };
    }
    let highest = low_bits(to.width) >> u8::from(to.is_signed());
    let clamped = if from.is_signed() {
        let raised = p.wide(Max, p.op(Sext, from.width, [value]), if to.is_signed() { !highest } else { 0 });
        p.wide(Min, raised, highest.min(i64::MAX as u64))
    } else {
        p.wide(Minu, value, highest)
    };
    p.resize(clamped, 64, to.width)
}

pub fn convert(p: &mut Lifter) -> Lifted {
    if p.flag("tf32") {
        return to_tensor_float(p);
    }
    let (to, from, dest) = (p.take_type()?, p.take_type()?, p.field()?);
    if from.is_pair || (to.is_pair && from.format().is_none()) {
        return unknown("");
    }
    let (value, direction) = (p.source(from)?, p.choice(&DIRECTIONS));
    p.ignore(&["rn"]);
    let result = match (from.format(), to.format()) {
        (None, None) => between_integers(p, value, from, to),
        (None, Some(made)) => {
            let (trimming, is_signed) = (Trimming::take(p), from.is_signed());
            let integer = if is_signed { p.op(Sext, from.width, [value]) } else { value };
            trimming.result(p, p.integer_to_float(integer, is_signed, made, direction), made)
        }
        (Some(given), None) => {
            // It saturates whether it says so or not.
            let (trimming, rounding) = (Trimming::take(p).of_singles(given), p.required(&TO_WHOLE)?);
            let whole = p.in_format(rounding, given, &[trimming.operand(p, value, given)]);
            p.nvidia_integer(whole, given, to.width, to.is_signed())
        }
        (Some(given), Some(made)) => {
            let (trimming, rounding) = (Trimming::take(p), p.choice(&TO_WHOLE));
            // A packed result has the first operand in its upper half.
            let lower = if to.is_pair { Some(p.source(from)?) } else { None };
            let converted = |value| {
                let value = trimming.of_singles(given).operand(p, value, given);
                let value = rounding.map_or(value, |rounding| p.in_format(rounding, given, &[value]));
                trimming.of_singles(made).result(p, p.convert_towards(value, given, made, direction), made)
            };
            let upper = converted(value);
            lower.map_or(upper, |lower| p.wide(Or, p.wide(Shl, upper, u64::from(to.width)), converted(lower)))
        }
    };
    p.write(dest, result, to)
}

/// TF32 is a float with ten bits of fraction. This rounds to it, with ties away from zero.
fn to_tensor_float(p: &mut Lifter) -> Lifted {
    let ((), of, dest) = (p.required(&[("rna", ())])?, p.take_type()?, p.field()?);
    let value = p.source(of)?;
    let rounded = p.word(Andn, p.word(Add, value, 0x1000), 0x1fff);
    p.write(dest, p.nan_if(p.is_nan(value, 32), rounded, 32), Type::WORD)
}
