use proptest::prelude::*;
use strum::IntoEnumIterator;

use super::scalar::evaluate;
use super::*;
use crate::kernel::{Dest, Interface, Op, Opcode, Operand, Reg, WarpReg};
use crate::testing::seeded;

fn bits() -> impl Strategy<Value = u64> {
    let edges = vec![0, 1, 31, 32, 33, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32, 1 << 63, u64::MAX];
    prop_oneof![prop::sample::select(edges), any::<u32>().prop_map(u64::from), any::<u64>(), 0..4u64]
}

fn operation() -> impl Strategy<Value = (Opcode, u8)> {
    let width = prop_oneof![3 => Just(32), 1 => Just(64), 1 => 1..=64u8];
    (prop::sample::select(Opcode::iter().filter(|opcode| opcode.is_pure()).collect::<Vec<_>>()), width)
        .prop_map(|(opcode, width)| (opcode, if opcode.is_float() { width.next_multiple_of(32) } else { width }))
}

fn operand() -> impl Strategy<Value = Operand> {
    prop_oneof![
        2 => (0..3usize).prop_map(|reg| Operand::Reg(Reg::new(reg))),
        1 => bits().prop_map(Operand::Imm),
        1 => prop::sample::select(vec![Operand::Lane, Operand::Pred(WarpReg::new(0)), Operand::Warp(WarpReg::new(0))]),
    ]
}

proptest! {
    #![proptest_config(seeded(40_000))]

    #[test]
    fn simd_agrees_with_scalar(
        (opcode, width) in operation(),
        args in [operand(), operand(), operand()],
        values in prop::collection::vec(bits(), 13),
        (narrow, dest, lanes, active) in (0..4, 0..3usize, 1..=64u32, any::<u64>()),
    ) {
        let mut fast = Warp::new(&Interface::new("k", lanes), 3, 1, Start::Zero);
        for (reg, lane) in (0..3).flat_map(|reg| (0..lanes).map(move |lane| (reg, lane))) {
            let value = Value::of(values[(lane as usize * (reg + 1) + reg) % values.len()]);
            fast.data.registers.set(Reg::new(reg).into(), lane, value.cut(if narrow > 0 { 32 } else { 64 }));
        }
        fast.assign(Dest::Warp(WarpReg::new(0)), Some(values[0]), Mask::NONE);
        let mut slow = fast.clone().without_simd();
        let dest = [Dest::Pred(WarpReg::new(0)), Dest::Warp(WarpReg::new(0)), Reg::new(0).into()][dest];
        let (op, active) = (Op::compute(dest, opcode, width, &args[..opcode.arity()]), Mask(active) & fast.lanes());
        prop_assert_eq!(fast.test(args[0], active), slow.test(args[0], active));
        prop_assert_eq!(fast.run(&[op], active), slow.run(&[op], active));
        prop_assert_eq!(fast.data, slow.data);
    }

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
