//! Floating point on 32 and 64 bits, and the approximations that divisions and square roots are built from.

use super::arithmetic::{INTEGERS, narrow_source};
use super::compare::{RELATIONS, Relation};
use super::decoder::{Decoded, Decoder, ONE, Unknown, ZERO};
use super::statement::{Kind, Register};
use crate::kernel::Opcode::{self, *};
use crate::kernel::{Operand, Premise, low_bits};
use crate::lift::{Build, Direction, Floats, Rounding, float};

const FLOATS: [(&str, u8); 2] = [("F32", 32), ("F64", 64)];
const TO_WHOLE: [(&str, Opcode); 4] = [("FLOOR", Ffloor), ("CEIL", Fceil), ("TRUNC", Ftrunc), ("ROUND", Frint)];
const DIRECTIONS: [(&str, Direction); 3] =
    [("RP", Direction::Up), ("RM", Direction::Down), ("RZ", Direction::TowardsZero)];

/// The width of an instruction's floats, and whether it flushes subnormal ones to zero.
#[derive(Clone, Copy)]
struct Format {
    width: u8,
    flushes: bool,
}

impl Format {
    /// The instructions on doubles start with D.
    fn of(d: &mut Decoder) -> Format {
        Format::with_width(d, if d.statement.opcode.starts_with('D') { 64 } else { 32 })
    }

    fn with_width(d: &mut Decoder, width: u8) -> Format {
        Format { width, flushes: width == 32 && d.flag("FTZ") }
    }

    fn flushed(self, d: &Decoder, value: Operand) -> Operand {
        if self.flushes { d.flush(value, self.width) } else { value }
    }

    /// The next operand of arithmetic or of a comparison, to which a NaN's payload does not matter.
    fn source(self, d: &mut Decoder) -> Decoded<Operand> {
        if let Some(Kind::Word("+QNAN" | "-QNAN")) = d.peek() {
            return d.field().map(|_| float(f64::NAN, self.width));
        }
        let value = bits(d, self.width)?;
        Ok(self.flushed(d, value))
    }

    fn write(self, d: &mut Decoder, dest: Register, value: Operand) -> Decoded {
        let value = self.flushed(d, value);
        let value = if self.width == 32 && d.flag("SAT") { d.saturate(value, 32) } else { value };
        d.write_sized(dest, value, self.width)
    }
}

/// The next operand, with its sign and its bars.
fn bits(d: &mut Decoder, width: u8) -> Decoded<Operand> {
    if let Some(Kind::Word(text)) = d.peek() {
        let field = d.field()?;
        let (double, single) = (text.parse::<f64>().ok().filter(|value| !value.is_nan()), text.parse::<f32>().ok());
        let (double, single) = double.zip(single).ok_or_else(|| field.unknown())?;
        return Ok(if width == 64 { double.to_bits() } else { single.to_bits().into() }.into());
    }
    let (negated, absolute, value) = (d.sign('-'), d.bars(), d.sized_source(width)?);
    let value = if absolute { d.magnitude(value, width) } else { value };
    Ok(if negated { d.negate(value, width) } else { value })
}

pub fn arithmetic(d: &mut Decoder, opcode: Opcode) -> Decoded {
    let (format, dest) = (Format::of(d), d.dest()?);
    let width = format.width;
    let mut args = (0..opcode.arity()).map(|_| format.source(d)).collect::<Decoded<Vec<_>>>()?;
    let factors = [("M2", 2.0), ("M4", 4.0), ("M8", 8.0), ("D2", 0.5), ("D4", 0.25), ("D8", 0.125)];
    if let Some(factor) = d.choice(if (opcode, width) == (Fmul, 32) { &factors } else { &[] }) {
        // The first operand is scaled with no limit on its exponent, as in a double.
        let [a, b] = [args[0], args[1]].map(|arg| d.op(Fconvert, 32, [arg]));
        let product = d.wide(Fmul, d.wide(Fmul, a, float(factor, 64)), b);
        return format.write(d, dest, d.op(Fconvert, 64, [product]));
    }
    let Some(direction) = d.choice(&DIRECTIONS) else { return format.write(d, dest, d.op(opcode, width, args)) };
    match opcode {
        Fadd => args.insert(1, float(1.0, width)),
        // This zero changes no product, not even its sign.
        Fmul => args.push(float(if direction == Direction::Down { 0.0 } else { -0.0 }, width)),
        _ => {}
    }
    let (result, is_certain) = d.directed_fma([args[0], args[1], args[2]], width, direction);
    let limit = "directed rounding of a double is not modelled near its underflow and overflow";
    d.stream.require(is_certain, Premise::Limit(limit.into()));
    format.write(d, dest, result)
}

/// `FMNMX` ignores a NaN, even a signalling one, unless it has `.NAN`.
pub fn min_or_max(d: &mut Decoder) -> Decoded {
    let (format, keeps_nan, dest) = (Format::of(d), d.flag("NAN"), d.dest()?);
    let (width, count) = (format.width, if d.statement.opcode.ends_with('3') { 3 } else { 2 });
    let args = (0..count).map(|_| format.source(d)).collect::<Decoded<Vec<_>>>()?;
    let (wants_least, mut result) = (d.predicate()?, args[0]);
    for &next in &args[1..] {
        let has_nan = if keeps_nan { d.op(Funord, width, [result, next]) } else { ZERO };
        let picked = match wants_least {
            Operand::Imm(holds) => d.op(if holds != 0 { Fmin } else { Fmax }, width, [result, next]),
            _ => d.select(width, wants_least, d.op(Fmin, width, [result, next]), d.op(Fmax, width, [result, next])),
        };
        result = d.nan_if(has_nan, picked, width);
    }
    d.write_sized(dest, result, width)
}

/// `DSETP.MIN` and `DSETP.MAX`: whether the first operand is the result, and whether both are NaNs.
pub fn pick_double(d: &mut Decoder, opcode: Opcode) -> Decoded {
    let (format, is_first, both_are_nan) = (Format::of(d), d.predicate_dest()?, d.predicate_dest()?);
    let (a, b) = (format.source(d)?, format.source(d)?);
    if !d.flag("AND") || d.predicate()? != ONE {
        return Err(Unknown("combined with a predicate".into()));
    }
    let picked = d.wide(opcode, a, b);
    d.write(is_first, d.wide(Eq, picked, a))?;
    d.write(both_are_nan, d.is_nan(picked, 64))
}

pub fn select(d: &mut Decoder) -> Decoded {
    let (dest, a, b, condition) = (d.dest()?, bits(d, 32)?, bits(d, 32)?, d.predicate()?);
    d.write_with(dest, |d| d.select(32, condition, a, b));
    Ok(())
}

/// The relation of a comparison, and whether it also holds for a NaN, as it does with a `U` after it.
fn relation(d: &mut Decoder) -> Decoded<(Relation, bool)> {
    let always = |holds| Relation { less: holds, equal: holds, greater: holds };
    if let Some(known) = d.choice(&[("NUM", (always(true), false)), ("NAN", (always(false), true))]) {
        return Ok(known);
    }
    for (name, relation) in RELATIONS {
        if let Some(is_unordered) = d.choice(&[(name, false), (&format!("{name}U"), true)]) {
            return Ok((relation, is_unordered));
        }
    }
    Err(Unknown(String::new()))
}

pub fn test(d: &mut Decoder) -> Decoded<Operand> {
    let ((relation, is_unordered), format) = (relation(d)?, Format::of(d));
    let (a, b, mut holds) = (format.source(d)?, format.source(d)?, ZERO);
    for (counts, opcode, args) in [
        (relation.less, Flt, [a, b]),
        (relation.equal, Feq, [a, b]),
        (relation.greater, Flt, [b, a]),
        (is_unordered, Funord, [a, b]),
    ] {
        if counts {
            holds = d.either(holds, d.op(opcode, format.width, args));
        }
    }
    Ok(holds)
}

/// `I2F` and `I2FP`.
pub fn from_integer(d: &mut Decoder) -> Decoded {
    let (to, (from, signed)) = (d.choice(&FLOATS).unwrap_or(32), d.choice(&INTEGERS).unwrap_or((32, true)));
    let dest = d.dest()?;
    let integer = if from == 64 { d.pair()? } else { narrow_source(d, (from, signed))? };
    let integer = if signed { d.op(Sext, from.max(32), [integer]) } else { integer };
    let mut result = d.op(if signed { Itof } else { Utof }, to, [integer]);
    if let Some(direction) = d.choice(&DIRECTIONS) {
        // The way back saturates, but only from a float that is above every integer.
        let back = d.op(if signed { Ftoi } else { Ftou }, to, [result]);
        let is_past_all = d.op(Feq, to, [result, float(2f64.powi(64 - i32::from(signed)), to)]);
        let error = d.select(64, is_past_all, float(-1.0, 64), d.op(Itof, 64, [d.wide(Sub, integer, back)]));
        result = d.round(result, error, to, direction);
    }
    d.write_sized(dest, result, to)
}

/// `F2I`, which saturates.
pub fn to_integer(d: &mut Decoder) -> Decoded {
    let ((to, signed), from) = (d.choice(&INTEGERS[2..]).unwrap_or((32, true)), d.choice(&FLOATS).unwrap_or(32));
    let (format, rounding) = (Format::with_width(d, from), d.choice(&TO_WHOLE).unwrap_or(Frint));
    d.ignore(&["NTZ"]);
    let (dest, value) = (d.dest()?, format.source(d)?);
    let whole = d.op(if signed { Ftoi } else { Ftou }, from, [d.op(rounding, from, [value])]);
    let capped = d.wide(if signed { Min } else { Minu }, whole, low_bits(to - u8::from(signed)));
    let mut result = if signed { d.wide(Max, capped, !low_bits(to - 1)) } else { capped };
    if to == 64 || from == 64 {
        result = d.select(64, d.is_nan(value, from), (1 << (to - 1)).into(), result);
    }
    d.write_sized(dest, result, to)
}

/// `F2F` and `FRND`: to the other width, or to a whole number.
pub fn convert(d: &mut Decoder) -> Decoded {
    let to = d.choice(&FLOATS).unwrap_or(32);
    let (from, flushes, dest) = (d.choice(&FLOATS).unwrap_or(to), d.flag("FTZ"), d.dest()?);
    let opcode = match d.statement.opcode {
        _ if from != to => Fconvert,
        "FRND" | "UFRND" => d.choice(&TO_WHOLE).unwrap_or(Frint),
        _ => d.required(&TO_WHOLE)?,
    };
    let [source, result] = [from, to].map(|width| Format { width, flushes: flushes && width == 32 });
    let value = source.source(d)?;
    let mut converted = d.op(opcode, from, [value]);
    if let Some(direction) = d.choice(if from > to { &DIRECTIONS } else { &[] }) {
        converted = d.round(converted, d.wide(Fsub, value, d.op(Fconvert, 32, [converted])), 32, direction);
    }
    result.write(d, dest, converted)
}

/// `MUFU`. The hardware's result may be off in the last place. Code that can correct it gets the exact one, and other
/// code a neighbour, so that it cannot pass for exact.
pub fn approximation(d: &mut Decoder) -> Decoded {
    // Whether it takes a root, whether it inverts, and the width. Of a double it reads and gives the upper word.
    let functions = [
        ("RCP", (false, true, 32)),
        ("RSQ", (true, true, 32)),
        ("SQRT", (true, false, 32)),
        ("RCP64H", (false, true, 64)),
        ("RSQ64H", (true, true, 64)),
    ];
    let ((takes_root, inverts, width), dest) = (d.required(&functions)?, d.dest()?);
    let format = Format { width, flushes: true };
    let mut value = match (width, d.peek()) {
        (64, Some(Kind::Register(_) | Kind::Constant(..))) => {
            bits(d, 32).map(|upper| d.flush(d.join(ZERO, upper), 64))?
        }
        _ => format.source(d)?,
    };
    if takes_root {
        value = d.op(Fsqrt, width, [value]);
    }
    if inverts {
        value = d.op(Fdiv, width, [float(1.0, width), value]);
    }
    value = d.wide(Shr, d.flush(value, width), u64::from(width - 32));
    let result = if width == 64 || d.corrects_approximations { value } else { d.roughen(value, 32) };
    Format { width: 32, flushes: false }.write(d, dest, result)
}

/// `FCHK`: whether a division needs the slow path. The hardware's exact bounds are not published. These are safe for
/// the fast path, and the slow one is right for all operands.
pub fn check_division(d: &mut Decoder) -> Decoded {
    d.ignore(&["DIVIDE"]);
    let (dest, numerator, denominator) = (d.predicate_dest()?, bits(d, 32)?, bits(d, 32)?);
    let is_extreme = |value| d.word(Ltu, 100.into(), d.word(Sub, d.exponent_field(value, 32), 77));
    d.write(dest, d.either(is_extreme(numerator), is_extreme(denominator)))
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

/// `HFMA2 R0, -RZ, RZ, high, low` is how Ampere and later load a literal on an idle unit.
pub fn half_literal(d: &mut Decoder) -> Decoded {
    d.ignore(&["MMA"]);
    let dest = d.dest()?;
    if [d.field()?.text, d.field()?.text] != ["-RZ", "RZ"] {
        return Err(Unknown("that is not a literal".into()));
    }
    let mut half = || d.field().and_then(|field| half(field.text).ok_or_else(|| field.unknown()));
    let bits = half()? << 16 | half()?;
    d.write(dest, bits.into())
}
