use proptest::prelude::*;
use strum::IntoEnumIterator;
use z3::ast::{Ast, BV, Bool};

use super::float::Floats;
use super::meaning::{atomic_result, evaluate, is_bad_division};
use super::term::{Taint, Term, number};
use crate::kernel::{Atomic, Opcode, low_bits};
use crate::testing::seeded;
use crate::warp::{Value, scalar};

/// Edge values of integers of `width` bits and of both floats, and any others.
fn bits(width: u8) -> impl Strategy<Value = u64> {
    let (all, width) = (low_bits(width), u64::from(width));
    let integers =
        vec![0, 1, 2, width - 1, width, width + 1, all, all - 1, all >> 1, (all >> 1) + 1, 1 << 32, u64::MAX];
    let floats = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        3.0,
        2f64.powi(63),
        2f64.powi(64),
        1e-45,
        5e-324,
        3.4e38,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let floats = floats.into_iter().flat_map(|float| [float, -float]);
    let floats = floats.map(|float| if width == 32 { (float as f32).to_bits().into() } else { float.to_bits() });
    prop_oneof![prop::sample::select(integers), prop::sample::select(floats.collect::<Vec<_>>()), any::<u64>()]
}

fn value(width: u8) -> impl Strategy<Value = Value> {
    prop_oneof![
        12 => bits(width).prop_map(Value::of),
        3 => (bits(width), bits(width)).prop_map(|(bits, undefined)| Value::partial(bits, undefined)),
        1 => Just(Value::UNDEFINED),
        1 => Just(Value::POISON),
    ]
}

/// A width, three values, and for each whether its term may have undefined bits on other inputs.
fn operands() -> impl Strategy<Value = (u8, [(Value, bool); 3])> {
    let operand = |width| (value(width), prop::bool::weighted(0.3));
    prop_oneof![Just(32), Just(64), 1..=64u8]
        .prop_flat_map(move |width| (Just(width), [operand(width), operand(width), operand(width)]))
}

/// Operands as unknowns, so that nothing is folded before the formula is built, and their values.
struct Operands {
    terms: [Term; 3],
    words: Vec<(BV, BV)>,
    flags: Vec<(Bool, Bool)>,
}

impl Operands {
    fn new(values: [(Value, bool); 3]) -> Operands {
        let (mut words, mut flags) = (Vec::new(), Vec::new());
        let terms = values.map(|(value, may_be_tainted)| {
            let [bits, undefined] = ["bits", "undefined"].map(|name| BV::fresh_const(name, 64));
            let poison = Bool::fresh_const("poison");
            words.extend([(bits.clone(), number(value.bits, 64)), (undefined.clone(), number(value.undefined, 64))]);
            flags.push((poison.clone(), Bool::from_bool(value.poison)));
            if may_be_tainted && (value.poison || value.undefined == 0) && value.bits % 3 != 1 {
                return Term::poisoned(&bits, poison);
            }
            Term { bits, taint: (may_be_tainted || value.undefined != 0).then_some(Taint { undefined, poison }) }
        });
        Operands { terms, words, flags }
    }

    fn at<A: Ast>(&self, term: A) -> A {
        let words: Vec<_> = self.words.iter().map(|(unknown, value)| (unknown, value)).collect();
        let flags: Vec<_> = self.flags.iter().map(|(unknown, value)| (unknown, value)).collect();
        term.substitute(&words).substitute(&flags).simplify()
    }

    fn value_of(&self, term: &Term) -> Option<Value> {
        let (bits, undefined) = (self.at(term.bits(64)).as_u64()?, self.at(term.undefined(64)).as_u64()?);
        Some(Value { bits, undefined, poison: self.at(term.is_poison()).as_bool()? })
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_operation_means_the_same_on_terms((any_width, values) in operands()) {
        let floats = Floats::default();
        for opcode in Opcode::iter().filter(|opcode| opcode.is_pure() && !opcode.is_transcendental()) {
            let width = if opcode.is_float() { any_width.next_multiple_of(32) } else { any_width };
            let values = std::array::from_fn(|i| if i < opcode.arity() { values[i] } else { (Value::of(0), false) });
            let operands = Operands::new(values);
            let expected = scalar::evaluate(opcode, width, values.map(|(value, _)| value));
            if opcode.is_division() {
                let is_bad = operands.at(is_bad_division(opcode, width, &operands.terms)).as_bool();
                prop_assert_eq!(is_bad, Some(expected.is_err()), "{:?}.{}", opcode, width);
            }
            if let Ok(expected) = expected {
                let found = operands.value_of(&evaluate(&floats, opcode, width, &operands.terms));
                prop_assert_eq!(found, Some(expected), "{:?}.{}", opcode, width);
            }
        }
    }

    #[test]
    fn atomics_and_refinement_mean_the_same_on_terms((any_width, values) in operands()) {
        let (floats, operands, [old, first, second]) = (Floats::default(), Operands::new(values), values.map(|(value, _)| value));
        let [a, b, c] = operands.terms.clone();
        for atomic in Atomic::iter() {
            let width = any_width.next_multiple_of(if atomic.is_float() { 32 } else { 8 });
            let found = operands.value_of(&atomic_result(&floats, atomic, width, &a, [b.clone(), c.clone()]));
            prop_assert_eq!(found, Some(scalar::atomic_result(atomic, width, old, [first, second])), "{:?}", atomic);
        }
        prop_assert_eq!(operands.at(a.refines(&b)).as_bool(), Some(old.refines(first)));
    }
}
