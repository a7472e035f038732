//! Pairs of 16-bit floats.

use super::compare::COMBINATIONS;
use super::decoder::{Decoded, Decoder, ZERO};
use super::float::{self, DIRECTIONS};
use super::statement::{Kind, Register};
use crate::kernel::FloatFormat::{self, Bfloat, Half, Single};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::lift::{Build, Floats, Rounding};

/// The NaN that the hardware makes. Code that loads a literal with `HFMA2` relies on it.
const NAN: Operand = Imm(0x7fff);

/// The lower float, and the upper.
type Pair = [Operand; 2];

#[derive(Clone, Copy)]
struct Format {
    of: FloatFormat,
    flushes: bool,
}

impl Format {
    fn take(d: &mut Decoder) -> Format {
        // That only picks the unit.
        d.ignore(&["MMA"]);
        let of = d.choice(&[("BF16_V2", Bfloat), ("BF16", Bfloat), ("F16", Half)]).unwrap_or(Half);
        Format { of, flushes: of == Half && d.flag("FTZ") }
    }

    fn flushed(self, d: &Decoder, value: Operand) -> Operand {
        if self.flushes { d.flush(value, 16) } else { value }
    }

    fn literal(self, d: &mut Decoder) -> Decoded<Operand> {
        let field = d.field()?;
        match field.text {
            "+QNAN" | "-QNAN" => Ok(NAN),
            text => text.parse().map(|value| Imm(self.of.bits(value))).map_err(|_| field.unknown()),
        }
    }

    /// The next operand. A literal one is written as two, the upper first.
    fn source(self, d: &mut Decoder) -> Decoded<Pair> {
        if let Some(Kind::Word(_)) = d.peek() {
            let upper = self.literal(d)?;
            return Ok([self.literal(d)?, upper].map(|value| self.flushed(d, value)));
        }
        let shifts = d.suffix(&[("H0_H0", [0, 0]), ("H1_H1", [16, 16]), ("H1_H0", [0, 16])]).unwrap_or([0, 16]);
        let (is_negated, is_absolute, word) = (d.sign('-'), d.bars(), d.source()?);
        Ok(shifts.map(|shift| {
            let value = self.flushed(d, d.field_of(word, shift, 16, false));
            let value = if is_absolute { d.magnitude(value, 16) } else { value };
            if is_negated { d.negate(value, 16) } else { value }
        }))
    }

    fn write(self, d: &mut Decoder, dest: Register, results: Pair) -> Decoded {
        let (saturates, drops_negatives) = (self.of == Half && d.flag("SAT"), d.flag("RELU"));
        let [lower, upper] = results.map(|value| {
            let value = self.flushed(d, value);
            if saturates {
                return d.saturate(value, 16);
            }
            let number = if drops_negatives { d.in_format(Fmax, self.of, &[value, ZERO]) } else { value };
            d.select(16, d.in_format(Funord, self.of, &[value, value]), NAN, number)
        });
        d.write(dest, d.word(Or, d.word(Shl, upper, 16), lower))
    }
}

/// `HADD2`, `HMUL2` and `HFMA2`. `HADD2.F32` gives one float, and is how a half is widened.
pub fn arithmetic(d: &mut Decoder, opcode: Opcode) -> Decoded {
    let (format, dest) = (Format::take(d), d.dest()?);
    let args = (0..opcode.arity()).map(|_| format.source(d)).collect::<Decoded<Vec<_>>>()?;
    let side = |side: usize| args.iter().map(|pair| pair[side]).collect::<Vec<_>>();
    if opcode == Fadd && d.flag("F32") {
        let widened: Vec<Operand> = side(0).into_iter().map(|value| d.convert(value, format.of, Single)).collect();
        return d.write(dest, d.op(Fadd, 32, widened));
    }
    let results = [0, 1].map(|it| d.in_format(opcode, format.of, &side(it)));
    format.write(d, dest, results)
}

/// `HMNMX2`
pub fn min_or_max(d: &mut Decoder) -> Decoded {
    let (format, keeps_nan, dest) = (Format::take(d), d.flag("NAN"), d.dest()?);
    let (a, b, wants_least) = (format.source(d)?, format.source(d)?, d.predicate()?);
    let results = [0, 1].map(|side| {
        let apply = |opcode| d.in_format(opcode, format.of, &[a[side], b[side]]);
        let picked = d.select(16, wants_least, apply(Fmin), apply(Fmax));
        if keeps_nan { d.select(16, apply(Funord), NAN, picked) } else { picked }
    });
    format.write(d, dest, results)
}

/// Compares each side of the next two operands, and combines that with the third.
fn test(d: &mut Decoder, format: Format) -> Decoded<Pair> {
    let (relation, a, b) = (float::relation(d)?, format.source(d)?, format.source(d)?);
    let (opcode, other) = (d.required(&COMBINATIONS)?, d.predicate()?);
    Ok([0, 1].map(|side| d.op(opcode, 1, [float::holds(d, relation, format.of, [a[side], b[side]]), other])))
}

/// `HSETP2`
pub fn set_predicates(d: &mut Decoder) -> Decoded {
    let (format, dests) = (Format::take(d), [d.predicate_dest()?, d.predicate_dest()?]);
    let outcomes = test(d, format)?;
    dests.into_iter().zip(outcomes).try_for_each(|(dest, holds)| d.write(dest, holds))
}

/// `HSET2`: all ones, or with `.BF` 1.0, on each side where the test holds.
pub fn set_register(d: &mut Decoder) -> Decoded {
    let (format, dest) = (Format::take(d), d.dest()?);
    let truth = Imm(if d.flag("BF") { format.of.bits(1.0) } else { 0xffff });
    let [lower, upper] = test(d, format)?.map(|holds| d.select(16, holds, truth, ZERO));
    d.write(dest, d.word(Or, d.word(Shl, upper, 16), lower))
}

/// `F2FP.PACK_AB`: two floats as a pair, the first in its upper half.
pub fn pack(d: &mut Decoder) -> Decoded {
    d.ignore(&["F32"]);
    let ((), format, direction, dest) =
        (d.required(&[("PACK_AB", ())])?, Format::take(d), d.choice(&DIRECTIONS), d.dest()?);
    let (upper, lower) = (float::bits(d, 32)?, float::bits(d, 32)?);
    let results = [lower, upper].map(|value| d.convert_towards(value, Single, format.of, direction));
    format.write(d, dest, results)
}
