//! Maxwell's condition code, which a destination with `.CC` sets and an instruction with `.X` extends.

use super::decoder::{Decoded, Decoder, ONE, Slot};
use crate::kernel::Opcode::*;
use crate::kernel::Operand;
use crate::lift::Build;
use crate::machine::Test;

/// A count, since a sum of three words can carry twice.
pub const CARRY: Slot = Slot::Hidden("CC.carry");
pub const IS_ZERO: Slot = Slot::Hidden("CC.zero");
const IS_NEGATIVE: Slot = Slot::Hidden("CC.sign");

/// Takes the `.CC` of the next operand, if it is there.
pub fn are_set(d: &mut Decoder) -> bool {
    d.is_maxwell() && d.suffix(&[("CC", ())]).is_some()
}

/// Whether `word` is zero, and if it is `extended`, the words below it too.
pub fn is_zero(d: &mut Decoder, word: Operand, extended: bool) -> Operand {
    let (is_zero, below) = (d.word(Eq, word, 0), if extended { d.slot(IS_ZERO).into() } else { ONE });
    d.op(And, 1, [is_zero, below])
}

/// Sets the flags for a result whose carries lie above its word.
pub fn set(d: &mut Decoder, result: Operand, extended: bool) {
    let values = [d.wide(Shr, result, 32), is_zero(d, result, extended), d.word(Shr, result, 31)];
    for (flag, value) in [CARRY, IS_ZERO, IS_NEGATIVE].into_iter().zip(values) {
        d.write_slot(flag, value);
    }
}

/// Each test that reads one flag, and the value that passes. Integers are never unordered, so a `U` changes nothing.
const TESTS: [(&str, (Slot, bool)); 6] = [
    ("SFT", (IS_NEGATIVE, true)),
    ("SFF", (IS_NEGATIVE, false)),
    ("EQ", (IS_ZERO, true)),
    ("EQU", (IS_ZERO, true)),
    ("NE", (IS_ZERO, false)),
    ("NEU", (IS_ZERO, false)),
];

/// The test of `CSETP`.
pub fn test(d: &mut Decoder) -> Decoded<Operand> {
    let ((flag, wanted), field) = (d.required(&TESTS)?, d.field()?);
    let flag = d.slot(flag).into();
    match field.text {
        "CC" => Ok(if wanted { flag } else { d.not(flag) }),
        _ => Err(field.unknown()),
    }
}

/// Takes the `CC.NEU` of `BRA CC.NEU, L`, if it is there.
pub fn guard(d: &mut Decoder) -> Option<Test> {
    let name = d.statement.fields.last()?.text.strip_prefix("CC.")?;
    let &(_, (flag, wanted)) = TESTS.iter().find(|(known, _)| *known == name)?;
    d.statement.fields.pop();
    Some(Test { condition: d.slot(flag).into(), negated: !wanted })
}
