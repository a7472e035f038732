//! Floating point that rounds to nearest, and the few approximations that integer division is built from.

use super::arithmetic::{INTEGERS, narrow_source};
use super::compare::{RELATIONS, Relation};
use super::decoder::{Decoded, Decoder, Slot, Unknown, ZERO};
use super::statement::{File, Kind, Register};
use crate::kernel::Opcode::{self, *};
use crate::kernel::{Operand, low_bits};
use crate::lift::{Build, Floats};

const FLOATS: [(&str, u8); 2] = [("F32", 32), ("F64", 64)];
const ROUNDINGS: [(&str, Opcode); 4] = [("FLOOR", Ffloor), ("CEIL", Fceil), ("TRUNC", Ftrunc), ("ROUND", Frint)];

/// The instructions on doubles start with D.
fn width(d: &Decoder) -> u8 {
    if d.statement.opcode.starts_with('D') { 64 } else { 32 }
}

fn source(d: &mut Decoder, width: u8) -> Decoded<Operand> {
    if let Some(Kind::Word(text)) = d.peek() {
        let field = d.field()?;
        let (double, single) = (text.parse::<f64>().ok().filter(|value| !value.is_nan()), text.parse::<f32>().ok());
        let (double, single) = double.zip(single).ok_or_else(|| field.unknown())?;
        return Ok(if width == 64 { double.to_bits() } else { single.to_bits().into() }.into());
    }
    let (negated, absolute) = (d.sign('-'), d.bars());
    let value = if width == 64 { d.pair()? } else { d.source()? };
    let value = if absolute { d.magnitude(value, width) } else { value };
    Ok(if negated { d.negate(value, width) } else { value })
}

fn write(d: &mut Decoder, dest: Register, value: Operand, width: u8) -> Decoded {
    if width == 64 { d.write_pair(dest, value) } else { d.write(dest, value) }
}

pub fn arithmetic(d: &mut Decoder, opcode: Opcode) -> Decoded {
    let (width, dest) = (width(d), d.dest()?);
    let args = (0..opcode.arity()).map(|_| source(d, width)).collect::<Decoded<Vec<_>>>()?;
    let result = d.op(opcode, width, &args);
    write(d, dest, result, width)
}

/// `FMNMX` ignores a NaN, even a signalling one, unless it has `.NAN`.
pub fn min_or_max(d: &mut Decoder) -> Decoded {
    let width = width(d);
    let (dest, args, wants_least) = (d.dest()?, [source(d, width)?, source(d, width)?], d.predicate()?);
    let result = match wants_least {
        Operand::Imm(holds) => d.op(if holds != 0 { Fmin } else { Fmax }, width, args),
        _ => d.op(Select, width, [wants_least, d.op(Fmin, width, args), d.op(Fmax, width, args)]),
    };
    let result = if d.flag("NAN") { d.nan_if(d.op(Funord, width, args), result, width) } else { result };
    write(d, dest, result, width)
}

pub fn select(d: &mut Decoder) -> Decoded {
    let (dest, a, b, condition) = (d.dest()?, source(d, 32)?, source(d, 32)?, d.predicate()?);
    d.write_with(dest, |d| d.select(32, condition, a, b));
    Ok(())
}

/// A relation with a `U` after it also holds for a NaN.
pub fn test(d: &mut Decoder) -> Decoded<Operand> {
    let always = |holds| Relation { less: holds, equal: holds, greater: holds };
    let ordered = RELATIONS.into_iter().chain([("NUM", always(true))]).find(|(name, _)| d.flag(name));
    let (relation, unordered) = match ordered {
        Some((_, relation)) => (relation, false),
        None if d.flag("NAN") => (always(false), true),
        None => {
            (RELATIONS.into_iter().find(|(name, _)| d.flag(&format!("{name}U"))).ok_or(Unknown(String::new()))?.1, true)
        }
    };
    let width = width(d);
    let (a, b) = (source(d, width)?, source(d, width)?);
    let cases = [
        (relation.less, Flt, [a, b]),
        (relation.equal, Feq, [a, b]),
        (relation.greater, Flt, [b, a]),
        (unordered, Funord, [a, b]),
    ];
    Ok(cases.into_iter().filter(|case| case.0).fold(ZERO, |holds, (_, opcode, args)| {
        let case = d.op(opcode, width, &args);
        d.op(Or, 1, [holds, case])
    }))
}

/// `I2F` and `I2FP`.
pub fn from_integer(d: &mut Decoder) -> Decoded {
    let (to, (from, signed)) = (d.choice(&FLOATS).unwrap_or(32), d.choice(&INTEGERS).unwrap_or((32, true)));
    let dest = d.dest()?;
    let integer = if from == 64 { d.pair()? } else { narrow_source(d, (from, signed))? };
    let integer = if signed { d.op(Sext, from.max(32), [integer]) } else { integer };
    let nearest = d.op(if signed { Itof } else { Utof }, to, [integer]);
    if to == 64 || !d.flag("RP") {
        return write(d, dest, nearest, to);
    }
    // Rounding up is one step from a nearest that lies below.
    let back = d.op(if signed { Ftoi } else { Ftou }, 32, [nearest]);
    let (is_below, sign) = (d.wide(if signed { Lt } else { Ltu }, back, integer), d.word(Sar, nearest, 31));
    let step = d.word(Or, sign, 1);
    let step = d.select(32, is_below, step, ZERO);
    d.write_with(dest, |d| d.word(Add, nearest, step));
    d.divisors.insert(Slot::Named(dest));
    Ok(())
}

/// `F2I`, which saturates.
pub fn to_integer(d: &mut Decoder) -> Decoded {
    let ((to, signed), from) = (d.choice(&INTEGERS[2..]).unwrap_or((32, true)), d.choice(&FLOATS).unwrap_or(32));
    let rounding = d.choice(&ROUNDINGS).unwrap_or(Frint);
    // A denormal truncates to 0, flushed or not.
    d.ignore(if rounding == Ftrunc { &["NTZ", "FTZ"] } else { &["NTZ"] });
    let (dest, value) = (d.dest()?, source(d, from)?);
    let rounded = d.op(rounding, from, [value]);
    let whole = d.op(if signed { Ftoi } else { Ftou }, from, [rounded]);
    let capped = d.wide(if signed { Min } else { Minu }, whole, low_bits(to - u8::from(signed)));
    let mut result = if signed { d.wide(Max, capped, !low_bits(to - 1)) } else { capped };
    if to == 64 || from == 64 {
        let is_nan = d.is_nan(value, from);
        result = d.op(Select, 64, [is_nan, (1 << (to - 1)).into(), result]);
    }
    write(d, dest, result, to)
}

/// `F2F` and `FRND`: to the other width, or to a whole number.
pub fn convert(d: &mut Decoder) -> Decoded {
    let to = d.choice(&FLOATS).unwrap_or(32);
    let (from, dest) = (d.choice(&FLOATS).unwrap_or(to), d.dest()?);
    let opcode = match d.statement.opcode {
        _ if from != to => Fconvert,
        "FRND" => d.choice(&ROUNDINGS).unwrap_or(Frint),
        _ => d.required(&ROUNDINGS)?,
    };
    let value = source(d, from)?;
    let result = d.op(opcode, from, [value]);
    write(d, dest, result, to)
}

/// The hardware's reciprocal may be one unit off. Only integer division, which corrects that, can be modelled.
pub fn reciprocal(d: &mut Decoder) -> Decoded {
    let ((), dest, divisor) = (d.required(&[("RCP", ())])?, d.dest()?, d.register(&[File::Lane])?);
    if !d.divisors.contains(&Slot::Named(divisor)) {
        return Err(Unknown("outside an integer division".into()));
    }
    let divisor = d.read(divisor);
    d.write_with(dest, |d| d.word(Fdiv, u64::from(1f32.to_bits()).into(), divisor));
    Ok(())
}

/// The half-precision float that is written `text`.
fn half(text: &str) -> Option<u64> {
    // Whatever the payload that the listing hides, the arithmetic gives the canonical NaN.
    if matches!(text, "+QNAN" | "-QNAN") {
        return Some(0x7fff);
    }
    let value: f64 = text.parse().ok().filter(|value: &f64| !value.is_nan())?;
    let sign = u64::from(value.is_sign_negative()) << 15;
    if value.is_infinite() {
        return Some(sign | 0x7c00);
    }
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    let units = value.abs() * 2f64.powi(10 - exponent);
    (exponent <= 15 && units.fract() == 0.0).then(|| sign | ((((exponent + 14) as u64) << 10) + units as u64))
}

/// `HFMA2.MMA R0, -RZ, RZ, high, low` is how Ampere and Hopper load a literal on an idle unit.
pub fn half_literal(d: &mut Decoder) -> Decoded {
    let ((), dest) = (d.required(&[("MMA", ())])?, d.dest()?);
    if [d.field()?.text, d.field()?.text] != ["-RZ", "RZ"] {
        return Err(Unknown("that is not a literal".into()));
    }
    let mut half = || d.field().and_then(|field| half(field.text).ok_or_else(|| field.unknown()));
    let bits = half()? << 16 | half()?;
    d.write(dest, bits.into())
}
