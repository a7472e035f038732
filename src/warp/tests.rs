use proptest::prelude::*;
use strum::IntoEnumIterator;

use super::scalar::evaluate;
use super::*;
use crate::kernel::Opcode;
use crate::testing::seeded;

pub fn bits() -> impl Strategy<Value = u64> {
    let edges = vec![0, 1, 31, 32, 33, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32, 1 << 63, u64::MAX];
    let floats = [0.0, -0.0, 1.5, -3.0, 1e-40, 3e38, f64::INFINITY, f64::NAN];
    let floats: Vec<u64> =
        floats.into_iter().flat_map(|float| [float.to_bits(), (float as f32).to_bits().into()]).collect();
    prop_oneof![
        prop::sample::select(edges),
        prop::sample::select(floats),
        any::<u32>().prop_map(u64::from),
        any::<u64>(),
        0..4u64
    ]
}

pub fn operation() -> impl Strategy<Value = (Opcode, u8)> {
    let width = prop_oneof![3 => Just(32), 2 => Just(64), 1 => 1..=64u8, 1 => prop::sample::select(vec![1, 8, 16])];
    (prop::sample::select(Opcode::iter().filter(|opcode| opcode.is_pure()).collect::<Vec<_>>()), width)
        .prop_map(|(opcode, width)| (opcode, if opcode.is_float() { width.next_multiple_of(32) } else { width }))
}

proptest! {
    #![proptest_config(seeded(40_000))]

    /// A bit that is called defined is the same whatever the undefined bits of the operands are.
    #[test]
    fn defined_bits_do_not_depend_on_undefined_ones(
        (opcode, width) in operation(),
        args in [(bits(), bits(), any::<bool>()), (bits(), bits(), any::<bool>()), (bits(), bits(), any::<bool>())],
    ) {
        prop_assume!(opcode != Opcode::Freeze);
        let used = |position: usize, value| if position < opcode.arity() { value } else { Value::of(0) };
        let partial = std::array::from_fn(|i| used(i, Value::partial(args[i].0, if args[i].2 { args[i].1 } else { 0 })));
        let whole = std::array::from_fn(|i| used(i, Value::of(args[i].0)));
        if let Ok(loose) = evaluate(opcode, width, partial) {
            let exact = evaluate(opcode, width, whole);
            prop_assert!(exact.is_ok_and(|exact| exact.refines(loose)), "{exact:?} against {loose:?}");
        }
    }
}

#[test]
fn zero_and_one_absorb_undefined_bits() {
    let with_undefined = |opcode, bits| evaluate(opcode, 8, [Value::of(bits), Value::UNDEFINED, Value::of(0)]);
    assert_eq!(with_undefined(Opcode::And, 0x0f), Ok(Value::partial(0, 0x0f)));
    assert_eq!(with_undefined(Opcode::Or, 0x0f), Ok(Value::partial(0x0f, 0xf0)));
}

#[test]
fn masks_read_as_words() {
    assert_eq!(Mask(0b10_0111).to_string(), "lanes 0-2, 5");
    assert_eq!(Mask(1 << 63).to_string(), "lane 63");
    assert_eq!(Mask(u64::MAX).to_string(), "lanes 0-63");
}
