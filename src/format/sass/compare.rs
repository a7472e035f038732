//! Comparisons, and logic on predicates.

use super::arithmetic::INTEGERS;
use super::decoder::{Decoded, Decoder, ONES, ZERO};
use super::flags::{self, CARRY, IS_ZERO};
use super::float;
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand;
use crate::lift::{Bits, Build};

/// A relation, as the outcomes that satisfy it.
#[derive(Clone, Copy)]
pub struct Relation {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

pub const RELATIONS: [(&str, Relation); 6] = [
    ("LT", Relation { less: true, equal: false, greater: false }),
    ("EQ", Relation { less: false, equal: true, greater: false }),
    ("LE", Relation { less: true, equal: true, greater: false }),
    ("GT", Relation { less: false, equal: false, greater: true }),
    ("NE", Relation { less: true, equal: false, greater: true }),
    ("GE", Relation { less: false, equal: true, greater: true }),
];

pub const COMBINATIONS: [(&str, Opcode); 3] = [("AND", And), ("OR", Or), ("XOR", Xor)];

/// The width of a comparison, and whether it is signed.
fn integer_type(d: &mut Decoder) -> (u8, bool) {
    d.choice(&INTEGERS[4..]).unwrap_or((32, true))
}

fn holds(d: &Decoder, relation: Relation, (width, is_signed): (u8, bool), a: Operand, b: Operand) -> Operand {
    let [below, at_most] = if is_signed { [Lt, Le] } else { [Ltu, Leu] };
    let order = if relation.equal { at_most } else { below };
    match (relation.less, relation.greater) {
        (true, false) => d.op(order, width, [a, b]),
        (false, true) => d.op(order, width, [b, a]),
        (true, true) => d.op(Ne, width, [a, b]),
        (false, false) => d.op(Eq, width, [a, b]),
    }
}

/// Compares the next two operands. If they are the upper words of pairs and are equal, the lower words
/// decide: through the last operand under `.EX`, or the flags of their difference under `.X`.
fn integers(d: &mut Decoder) -> Decoded<Operand> {
    let (relation, (width, is_signed)) = (d.required(&RELATIONS)?, integer_type(d));
    let (a, b) = (d.sized_source(width)?, d.sized_source(width)?);
    let upper = holds(d, relation, (width, is_signed), a, b);
    let lower = if d.is_maxwell() && d.flag("X") {
        let [less, equal, greater] =
            [relation.less, relation.equal, relation.greater].map(|holds| u64::from(holds).into());
        let (carry, is_zero) = (d.slot(CARRY).into(), d.slot(IS_ZERO).into());
        let unequal = d.select(32, carry, greater, less);
        d.select(32, is_zero, equal, unequal)
    } else if d.remaining() == 2 && d.flag("EX") {
        d.statement.fields.swap(0, 1);
        d.predicate()?
    } else {
        return Ok(upper);
    };
    let same = d.op(Eq, width, [a, b]);
    Ok(d.select(32, same, lower, upper))
}

fn predicates(d: &mut Decoder) -> Decoded<Operand> {
    let (opcode, a, b) = (d.required(&COMBINATIONS)?, d.predicate()?, d.predicate()?);
    Ok(d.op(opcode, 1, [a, b]))
}

/// Sets two predicates to a test and its negation, each combined with a third.
pub fn set_predicates(d: &mut Decoder, test: fn(&mut Decoder) -> Decoded<Operand>) -> Decoded {
    let (first, second, holds) = (d.predicate_dest()?, d.predicate_dest()?, test(d)?);
    let (opcode, other) = (d.required(&COMBINATIONS)?, d.predicate()?);
    d.write_with(first, |d| d.op(opcode, 1, [holds, other]));
    d.write_with(second, |d| {
        let fails = d.not(holds);
        d.op(opcode, 1, [fails, other])
    });
    Ok(())
}

/// Sets a register to all ones, or with `.BF` to 1.0, if a test combined with a predicate holds.
pub fn set_register(d: &mut Decoder, test: fn(&mut Decoder) -> Decoded<Operand>) -> Decoded {
    let truth = if d.flag("BF") { u64::from(1f32.to_bits()).into() } else { ONES };
    let sets_flags = flags::are_set(d);
    let (dest, holds, opcode, other) = (d.dest()?, test(d)?, d.required(&COMBINATIONS)?, d.predicate()?);
    let holds = d.op(opcode, 1, [holds, other]);
    if sets_flags {
        flags::set(d, d.select(32, holds, truth, ZERO), false);
    }
    d.write_with(dest, |d| d.select(32, holds, truth, ZERO));
    Ok(())
}

pub fn isetp(d: &mut Decoder) -> Decoded {
    set_predicates(d, integers)
}

pub fn fsetp(d: &mut Decoder) -> Decoded {
    match d.choice(if d.statement.opcode == "DSETP" { &[("MIN", Fmin), ("MAX", Fmax)] } else { &[] }) {
        Some(opcode) => float::pick_double(d, opcode),
        None => set_predicates(d, float::test),
    }
}

pub fn iset(d: &mut Decoder) -> Decoded {
    set_register(d, integers)
}

pub fn psetp(d: &mut Decoder) -> Decoded {
    set_predicates(d, predicates)
}

pub fn pset(d: &mut Decoder) -> Decoded {
    set_register(d, predicates)
}

/// Maxwell's choice of two values by comparing a third with zero.
pub fn icmp(d: &mut Decoder) -> Decoded {
    let (relation, dest, a, b, c) = (d.required(&RELATIONS)?, d.dest()?, d.source()?, d.source()?, d.source()?);
    let is_signed = !d.flag("U32");
    let holds = holds(d, relation, (32, is_signed), c, ZERO);
    d.write_with(dest, |d| d.select(32, holds, a, b));
    Ok(())
}

pub fn plop3(d: &mut Decoder) -> Decoded {
    d.required(&[("LUT", ())])?;
    let dests = [d.predicate_dest()?, d.predicate_dest()?];
    let mut input = || match d.suffix(&[("SIGN", ())]) {
        Some(()) => d.source().map(|word| d.word(Shr, word, 31)),
        None => d.predicate(),
    };
    let inputs = [input()?, input()?, input()?];
    for dest in dests {
        let table = d.literal(0xff)?;
        d.write_with(dest, |d| d.look_up(table, &inputs, 1));
    }
    Ok(())
}
