//! Comparisons and selections.

use super::floats::Trimming;
use super::lifter::{Lifted, Lifter, unknown};
use super::statements::Field;
use super::types::Type;
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::low_bits;
use crate::lift::{Build, Floats, classes};

fn of_integers(p: &Lifter, relation: &str, of: Type, [a, b]: [Operand; 2]) -> Option<Operand> {
    let (less, at_most) = if of.is_signed() { (Lt, Le) } else { (Ltu, Leu) };
    let (opcode, args) = match relation {
        "eq" => (Eq, [a, b]),
        "ne" => (Ne, [a, b]),
        "lt" => (less, [a, b]),
        "le" => (at_most, [a, b]),
        "gt" => (less, [b, a]),
        "ge" => (at_most, [b, a]),
        "lo" => (Ltu, [a, b]),
        "ls" => (Leu, [a, b]),
        "hi" => (Ltu, [b, a]),
        "hs" => (Leu, [b, a]),
        _ => return None,
    };
    Some(p.op(opcode, of.width, args))
}

/// A relation that ends in `u` also holds for a NaN.
fn compared(p: &Lifter, relation: &str, trimming: Trimming, of: Type, args: [Operand; 2]) -> Option<Operand> {
    let Some(format) = of.format() else { return of_integers(p, relation, of, args) };
    let [a, b] = args.map(|arg| trimming.operand(p, arg, format));
    let test = |opcode, x, y| p.in_format(opcode, format, &[x, y]);
    let holds = match relation.strip_suffix('u').unwrap_or(relation) {
        "eq" => test(Feq, a, b),
        "ne" => p.either(test(Flt, a, b), test(Flt, b, a)),
        "lt" => test(Flt, a, b),
        "le" => test(Fle, a, b),
        "gt" => test(Flt, b, a),
        "ge" => test(Fle, b, a),
        "nan" => test(Funord, a, b),
        "num" => p.not(test(Funord, a, b)),
        _ => return None,
    };
    Some(if relation.ends_with('u') { p.either(holds, test(Funord, a, b)) } else { holds })
}

/// The outcome of a comparison, and how a further predicate is combined with it.
struct Outcome {
    /// For a packed type, that of the lower values.
    holds: Operand,
    upper_holds: Option<Operand>,
    combined: Option<(Opcode, Operand)>,
}

impl Outcome {
    fn take(p: &mut Lifter, of: Type) -> Lifted<Outcome> {
        let (trimming, combination) = (Trimming::take(p), p.choice(&[("and", And), ("or", Or), ("xor", Xor)]));
        let (relation, args): (_, [Operand; 2]) = (p.take(Some).unwrap_or_default(), p.sources(of)?);
        let combined = combination.map(|opcode| p.source(Type::PREDICATE).map(|other| (opcode, other))).transpose()?;
        let Some(holds) = compared(p, relation, trimming, of, args.map(|arg| p.resize(arg, of.size(), of.width)))
        else {
            return unknown("");
        };
        let upper = || compared(p, relation, trimming, of, args.map(|arg| p.wide(Shr, arg, u64::from(of.width))));
        Ok(Outcome { holds, upper_holds: if of.is_pair { upper() } else { None }, combined })
    }

    fn combine(&self, p: &Lifter, holds: Operand) -> Operand {
        self.combined.map_or(holds, |(opcode, other)| p.op(opcode, 1, [holds, other]))
    }
}

pub fn set_predicate(p: &mut Lifter) -> Lifted {
    let (of, dest) = (p.take_type()?, p.field()?);
    let outcome = Outcome::take(p, of)?;
    if of.is_pair && !matches!(dest, Field::Both(..)) {
        return unknown("with one result");
    }
    let first = outcome.combine(p, outcome.holds);
    p.write_both(dest, (first, Type::PREDICATE), |p| {
        outcome.combine(p, outcome.upper_holds.unwrap_or_else(|| p.not(outcome.holds)))
    })
}

/// True is 1 as a float, and all ones as an integer.
pub fn set(p: &mut Lifter) -> Lifted {
    let (made, of, dest) = (p.take_type()?, p.take_type()?, p.field()?);
    let outcome = Outcome::take(p, of)?;
    let width = if of.is_pair { made.size() / 2 } else { made.size() };
    let truth = Imm(made.format().map_or(low_bits(width), |format| format.bits(1.0)));
    let value = |holds| p.select(width, outcome.combine(p, holds), truth, Imm(0));
    let result = match outcome.upper_holds {
        Some(upper) => p.wide(Or, p.wide(Shl, value(upper), u64::from(width)), value(outcome.holds)),
        None => value(outcome.holds),
    };
    p.write(dest, result, made)
}

pub fn select(p: &mut Lifter) -> Lifted {
    let (of, dest) = (p.take_type()?, p.field()?);
    let ([a, b], condition) = (p.sources(of)?, p.source(Type::PREDICATE)?);
    p.write(dest, p.select(of.size(), condition, a, b), of)
}

/// `slct`
pub fn select_by_sign(p: &mut Lifter) -> Lifted {
    let (of, of_selector, trimming, dest) = (p.take_type()?, p.take_type()?, Trimming::take(p), p.field()?);
    let ([a, b], selector) = (p.sources(of)?, p.source(of_selector)?);
    let Some(holds) = compared(p, "ge", trimming, of_selector, [selector, Imm(0)]) else { return unknown("") };
    p.write(dest, p.select(of.size(), holds, a, b), of)
}

/// `testp`, for which a zero is a normal number.
pub fn test_class(p: &mut Lifter) -> Lifted {
    use classes::*;
    let wanted = p.required(&[
        ("finite", !(NANS | INFINITIES)),
        ("infinite", INFINITIES),
        ("number", !NANS),
        ("notanumber", NANS),
        ("normal", NORMALS | ZEROS),
        ("subnormal", !(NANS | INFINITIES | NORMALS | ZEROS)),
    ])?;
    let (of, dest) = (p.take_type()?, p.field()?);
    if !matches!(of.width, 32 | 64) {
        return unknown("");
    }
    let value = p.source(of)?;
    p.write(dest, p.is_in_classes(value, of.width, wanted), Type::PREDICATE)
}
