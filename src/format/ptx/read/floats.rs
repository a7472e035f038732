//! Arithmetic on floats of every format, packed or not.

use super::lifter::{Lifted, Lifter, Reading, unknown};
use super::types::Type;
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{FloatFormat, Freedom, Rounding};
use crate::lift::{Build, Direction, Effect, Floats, Rounding as _};

pub const DIRECTIONS: [(&str, Direction); 3] =
    [("rz", Direction::TowardsZero), ("rm", Direction::Down), ("rp", Direction::Up)];

/// What an instruction does to its operands and its result besides its own work.
#[derive(Clone, Copy)]
pub struct Trimming {
    flushes: bool,
    saturates: bool,
    /// `.relu`
    drops_negatives: bool,
}

impl Trimming {
    pub fn take(p: &mut Lifter) -> Trimming {
        Trimming { flushes: p.flag("ftz"), saturates: p.flag("sat"), drops_negatives: p.flag("relu") }
    }

    /// For conversions, where `.ftz` is only about single precision.
    pub fn of_singles(self, format: FloatFormat) -> Trimming {
        Trimming { flushes: self.flushes && format == FloatFormat::Single, ..self }
    }

    pub fn operand(self, p: &Lifter, value: Operand, format: FloatFormat) -> Operand {
        match (self.flushes, format) {
            (false, _) => value,
            // A bfloat is the upper half of a float.
            (true, FloatFormat::Bfloat) => {
                p.convert(p.flush(p.convert(value, format, FloatFormat::Single), 32), FloatFormat::Single, format)
            }
            (true, _) => p.flush(value, format.width()),
        }
    }

    pub fn result(self, p: &Lifter, value: Operand, format: FloatFormat) -> Operand {
        let mut value = self.operand(p, value, format);
        if self.saturates {
            value = p.in_format(Fmin, format, &[p.in_format(Fmax, format, &[value, Imm(0)]), Imm(format.bits(1.0))]);
        }
        if self.drops_negatives {
            let is_nan = p.in_format(Funord, format, &[value, value]);
            value = p.select(format.width(), is_nan, value, p.in_format(Fmax, format, &[value, Imm(0)]));
        }
        value
    }
}

fn float_type(p: &mut Lifter) -> Lifted<(Type, FloatFormat)> {
    let of = p.take_type()?;
    of.format().map_or_else(|| unknown(""), |format| Ok((of, format)))
}

/// Takes the modifiers that say how `opcode` rounds.
fn freedom(p: &mut Lifter, opcode: Opcode, is_directed: bool) -> Lifted<Freedom> {
    let rounding = match opcode {
        _ if p.flag("approx") || p.flag("full") => Rounding::Approximate,
        _ if opcode.is_transcendental() || p.stem == "rsqrt" => return unknown(""),
        _ if is_directed || p.flag("rn") => Rounding::Exact,
        // With no stated rounding, `ptxas` may fuse a product with a sum.
        Fadd | Fsub | Fmul => Rounding::Contracted,
        Fmin | Fmax => Rounding::Exact,
        _ => return unknown("with no rounding"),
    };
    p.effects.approximates |= rounding == Rounding::Approximate;
    Ok(Freedom { rounding, ..Freedom::default() })
}

pub fn arithmetic(p: &mut Lifter, opcode: Opcode) -> Lifted {
    let ((of, format), direction, trimming) = (float_type(p)?, p.choice(&DIRECTIONS), Trimming::take(p));
    let (freedom, keeps_nan) =
        (freedom(p, opcode, direction.is_some())?, matches!(opcode, Fmin | Fmax) && p.flag("NaN"));
    if direction.is_some() && format.is_narrow() {
        return unknown("");
    }
    let (dest, one) = (p.field()?, Imm(format.bits(1.0)));
    let count = if p.stem == "rcp" { 1 } else { opcode.arity() };
    let args = (0..count).map(|_| p.source(of)).collect::<Lifted<Vec<_>>>()?;
    // These read and give only the upper word of a double.
    let is_coarse = format == FloatFormat::Double
        && freedom.rounding == Rounding::Approximate
        && p.stem != "div"
        && trimming.flushes;

    let result = p.on_each(of, &args, |args| {
        let mut args: Vec<Operand> = args.iter().map(|&arg| trimming.operand(p, arg, format)).collect();
        if is_coarse {
            args[0] = p.wide(And, args[0], !0 << 32);
        }
        if p.stem == "rcp" {
            args.insert(0, one);
        }
        let mut result = match direction.and_then(|direction| p.directed(opcode, of.width, &args, direction)) {
            Some((result, is_certain)) => {
                p.stay_within(is_certain, Direction::LIMIT);
                result
            }
            None => p.code.open_float(opcode, format, &args, freedom),
        };
        if p.stem == "rsqrt" {
            result = p.code.open_float(Fdiv, format, &[one, result], freedom);
        }
        if keeps_nan {
            result = p.select(of.width, p.in_format(Funord, format, &args), p.in_format(Fadd, format, &args), result);
        }
        result = trimming.result(p, result, format);
        if is_coarse { p.wide(And, result, !0 << 32) } else { result }
    });
    p.write(dest, result, of)
}

/// `abs`, `neg` and `copysign`.
pub fn on_sign(p: &mut Lifter) -> Lifted {
    let ((of, format), trimming, dest) = (float_type(p)?, Trimming::take(p), p.field()?);
    let count = if p.stem == "copysign" { 2 } else { 1 };
    let args = (0..count).map(|_| p.source(of)).collect::<Lifted<Vec<_>>>()?;
    let result = p.on_each(of, &args, |args| {
        let value = match (p.stem, args) {
            (_, &[sign, size]) => return p.copy_sign(size, sign, of.width),
            ("abs", _) => p.magnitude(args[0], of.width),
            _ => p.negate(args[0], of.width),
        };
        // The hardware does these as arithmetic, so a NaN may come out as any NaN.
        let is_open = p.reading == Reading::Source;
        trimming.result(
            p,
            if is_open { p.in_format(Fmul, format, &[value, Imm(format.bits(1.0))]) } else { value },
            format,
        )
    });
    p.write(dest, result, of)
}
