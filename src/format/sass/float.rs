//! Single floats, conversions, and the approximations that divisions and square roots are built from.

use super::arithmetic::{INTEGERS, narrow_source};
use super::compare::{RELATIONS, Relation};
use super::decoder::{Decoded, Decoder, ONE, Unknown, ZERO};
use super::statement::{Kind, Register};
use crate::kernel::FloatFormat::{self, Bfloat, Double, Half, Single};
use crate::kernel::Opcode::{self, *};
use crate::kernel::{Operand, Premise};
use crate::lift::{Build, Direction, Floats, Rounding, float};

const FLOATS: [(&str, FloatFormat); 4] = [("F16", Half), ("BF16", Bfloat), ("F32", Single), ("F64", Double)];
const TO_WHOLE: [(&str, Opcode); 4] = [("FLOOR", Ffloor), ("CEIL", Fceil), ("TRUNC", Ftrunc), ("ROUND", Frint)];
pub const DIRECTIONS: [(&str, Direction); 3] =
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
pub fn bits(d: &mut Decoder, width: u8) -> Decoded<Operand> {
    if let (Some(Kind::Word(text)), 32..) = (d.peek(), width) {
        let field = d.field()?;
        let (double, single) = (text.parse::<f64>().ok().filter(|value| !value.is_nan()), text.parse::<f32>().ok());
        let (double, single) = double.zip(single).ok_or_else(|| field.unknown())?;
        return Ok(if width == 64 { double.to_bits() } else { single.to_bits().into() }.into());
    }
    let shift = if width == 16 { d.suffix(&[("H0", 0), ("H1", 16)]).unwrap_or(0) } else { 0 };
    let (negated, absolute, value) = (d.sign('-'), d.bars(), d.sized_source(width)?);
    let value = if width == 16 { d.field_of(value, shift, 16, false) } else { value };
    let value = if absolute { d.magnitude(value, width) } else { value };
    Ok(if negated { d.negate(value, width) } else { value })
}

pub fn arithmetic(d: &mut Decoder, opcode: Opcode) -> Decoded {
    let (format, dest) = (Format::of(d), d.dest()?);
    let width = format.width;
    let args = (0..opcode.arity()).map(|_| format.source(d)).collect::<Decoded<Vec<_>>>()?;
    let factors = [("M2", 2.0), ("M4", 4.0), ("M8", 8.0), ("D2", 0.5), ("D4", 0.25), ("D8", 0.125)];
    if let Some(factor) = d.choice(if (opcode, width) == (Fmul, 32) { &factors } else { &[] }) {
        // The first operand is scaled with no limit on its exponent, as in a double.
        let [a, b] = [args[0], args[1]].map(|arg| d.op(Fconvert, 32, [arg]));
        let product = d.wide(Fmul, d.wide(Fmul, a, float(factor, 64)), b);
        return format.write(d, dest, d.op(Fconvert, 64, [product]));
    }
    let directed = d.choice(&DIRECTIONS).and_then(|direction| d.directed(opcode, width, &args, direction));
    let (result, is_certain) = directed.unwrap_or_else(|| (d.op(opcode, width, args), ONE));
    d.stream.require(is_certain, Premise::Limit(Direction::LIMIT.into()));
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
pub fn relation(d: &mut Decoder) -> Decoded<(Relation, bool)> {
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

pub fn holds(
    d: &Decoder,
    (relation, is_unordered): (Relation, bool),
    format: FloatFormat,
    [a, b]: [Operand; 2],
) -> Operand {
    let mut holds = ZERO;
    for (counts, opcode, args) in [
        (relation.less, Flt, [a, b]),
        (relation.equal, Feq, [a, b]),
        (relation.greater, Flt, [b, a]),
        (is_unordered, Funord, [a, b]),
    ] {
        if counts {
            holds = d.either(holds, d.in_format(opcode, format, &args));
        }
    }
    holds
}

pub fn test(d: &mut Decoder) -> Decoded<Operand> {
    let (relation, format) = (relation(d)?, Format::of(d));
    let args = [format.source(d)?, format.source(d)?];
    Ok(holds(d, relation, FloatFormat::of_width(format.width), args))
}

/// `I2F` and `I2FP`.
pub fn from_integer(d: &mut Decoder) -> Decoded {
    let (to, (from, signed)) = (d.choice(&FLOATS).unwrap_or(Single), d.choice(&INTEGERS).unwrap_or((32, true)));
    let (dest, direction) = (d.dest()?, d.choice(&DIRECTIONS));
    let integer = if from == 64 { d.pair()? } else { narrow_source(d, (from, signed))? };
    let integer = if signed { d.op(Sext, from.max(32), [integer]) } else { integer };
    d.write_sized(dest, d.integer_to_float(integer, signed, to, direction), to.width())
}

/// `F2I`, which saturates.
pub fn to_integer(d: &mut Decoder) -> Decoded {
    let ((to, signed), from) = (d.choice(&INTEGERS).unwrap_or((32, true)), d.choice(&FLOATS).unwrap_or(Single));
    let (format, rounding) = (Format::with_width(d, from.width()), d.choice(&TO_WHOLE).unwrap_or(Frint));
    d.ignore(&["NTZ"]);
    let (dest, value) = (d.dest()?, format.source(d)?);
    let integer = d.nvidia_integer(d.in_format(rounding, from, &[value]), from, to, signed);
    d.write_sized(dest, if signed && to < 32 { d.resize_signed(integer, to, 32) } else { integer }, to)
}

/// `F2F` and `FRND`: to another format, or to a whole number.
pub fn convert(d: &mut Decoder) -> Decoded {
    let to = d.choice(&FLOATS).unwrap_or(Single);
    let (from, flushes, dest) = (d.choice(&FLOATS).unwrap_or(to), d.flag("FTZ"), d.dest()?);
    let [source, result] =
        [from, to].map(|format| Format { width: format.width(), flushes: flushes && format == Single });
    let (value, direction) = (source.source(d)?, if from == to { None } else { d.choice(&DIRECTIONS) });
    let converted = match d.statement.opcode {
        _ if from != to => d.convert_towards(value, from, to, direction),
        "FRND" | "UFRND" => {
            d.choice(&TO_WHOLE).map_or_else(|| d.in_format(Frint, to, &[value]), |it| d.in_format(it, to, &[value]))
        }
        _ => d.required(&TO_WHOLE).map(|opcode| d.in_format(opcode, to, &[value]))?,
    };
    result.write(d, dest, converted)
}

/// The functions of `MUFU` that no exact instruction has. Angles are in turns.
fn transcendental(d: &mut Decoder, opcode: Opcode) -> Decoded {
    let (of, dest) = (d.choice(&FLOATS).unwrap_or(Single), d.dest()?);
    // Of these only the hyperbolic tangent knows subnormal floats.
    let format = Format { width: of.width(), flushes: of == Single && opcode != Ftanh };
    let value = format.source(d)?;
    let result =
        if matches!(opcode, Fsin | Fcos) { d.of_turns(opcode, of, value) } else { d.in_format(opcode, of, &[value]) };
    format.write(d, dest, result)
}

/// Maxwell's `RRO`, which prepares the operand of such a function.
pub fn reduce_range(d: &mut Decoder) -> Decoded {
    let (is_angle, dest, value) = (d.required(&[("SINCOS", true), ("EX2", false)])?, d.dest()?, bits(d, 32)?);
    d.write(dest, if is_angle { d.word(Fdiv, value, float(std::f64::consts::TAU, 32)) } else { value })
}

/// `MUFU`. The hardware's result may be off in the last place. Code that can correct it gets the exact one, and other
/// code a neighbour, so that it cannot pass for exact.
pub fn approximation(d: &mut Decoder) -> Decoded {
    if let Some(opcode) = d.choice(&[("EX2", Fexp2), ("LG2", Flog2), ("SIN", Fsin), ("COS", Fcos), ("TANH", Ftanh)]) {
        return transcendental(d, opcode);
    }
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
