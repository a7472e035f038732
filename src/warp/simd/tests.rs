//! Holds the fast path to the scalar path: in its result, in the state that it leaves, and in all that is logged.

use proptest::prelude::*;
use proptest::sample::select;
use strum::IntoEnumIterator;

use crate::kernel::{ArgId, ArgKind, ArgValue, Argument, Atomic, Buffer, BufferId, Collective, Dest, Interface};
use crate::kernel::{Location, Op, OpKind, Opcode, Operand, Reg, Size, Space, WarpReg};
use crate::testing::seeded;
use crate::warp::tests::{bits, operation};
use crate::warp::{Domain, Frozen, LaneOrder, Lookout, Mask, Races, Sharing, Sizes, Start, Value, Warp};

const POINTER: Reg = Reg::from_raw_unchecked(3);
const BUFFERS: usize = 5;

fn value() -> impl Strategy<Value = Value> {
    prop_oneof![
        select(vec![Value::UNDEFINED, Value::UNDEFINED.cut(32), Value::POISON]),
        (bits(), bits()).prop_map(|(bits, undefined)| Value::partial(bits, undefined)),
    ]
}

/// What one register holds, lane after lane and over again: words, wide values, or some with undefined bits.
fn column() -> impl Strategy<Value = Vec<Value>> {
    let (word, wide) = (bits().prop_map(|bits| Value::of(bits).cut(32)), || bits().prop_map(Value::of));
    let several = 1..12;
    prop_oneof![
        2 => prop::collection::vec(word, several.clone()),
        2 => prop::collection::vec(wide(), several.clone()),
        1 => prop::collection::vec(prop_oneof![wide(), value()], several),
    ]
}

fn operand() -> impl Strategy<Value = Operand> {
    let (warp, address) = (WarpReg::new(0), Operand::Address(BufferId::new(0)));
    let rare = [Operand::Lane, Operand::Pred(warp), Operand::Warp(warp), Operand::Arg(ArgId::new(0)), address];
    prop_oneof![
        12 => (0..3usize).prop_map(|reg| Operand::Reg(Reg::new(reg))),
        3 => bits().prop_map(Operand::Imm),
        1 => Just(Operand::Imm(0)),
        3 => select(rare.to_vec()),
        1 => select(vec![Operand::Undef, Operand::Poison]),
    ]
}

fn dest() -> impl Strategy<Value = Dest> {
    prop_oneof![
        4 => (0..3usize).prop_map(|reg| Dest::Reg(Reg::new(reg))),
        1 => Just(Dest::Pred(WarpReg::new(0))),
        1 => Just(Dest::Warp(WarpReg::new(0))),
    ]
}

/// An operation that needs no memory.
fn register_op() -> impl Strategy<Value = Op> {
    let common =
        (select(vec![Opcode::Mov, Opcode::Add, Opcode::Eq, Opcode::Fma, Opcode::Select]), select(vec![32, 64]));
    let compute = (dest(), prop_oneof![4 => operation(), 1 => common], [operand(), operand(), operand()]);
    let collective = (dest(), select(Collective::iter().collect::<Vec<_>>()), [operand(), operand()]);
    prop_oneof![
        12 => compute.prop_map(|(dest, (opcode, width), args)| Op::compute(dest, opcode, width, &args[..opcode.arity()])),
        3 => collective.prop_map(|(dest, which, args)| Op::collective(dest, which, &args[..which.arity()])),
        1 => operand().prop_map(|condition| OpKind::Assume(condition).into()),
    ]
}

fn access() -> impl Strategy<Value = Op> {
    let place = prop_oneof![
        3 => Just((None, Operand::Reg(POINTER))),
        1 => (0..BUFFERS, prop_oneof![Just(Operand::Lane), operand()]).prop_map(|(at, index)| (Some(BufferId::new(at)), index)),
    ];
    let (width, atomic) = (select(vec![8, 16, 32, 32, 64]), select(Atomic::iter().collect::<Vec<_>>()));
    (place, width, prop::bool::weighted(0.1), 0..5, dest(), operand(), atomic).prop_map(
        |((buffer, index), width, volatile, kind, dest, value, atomic)| {
            let at = Location { buffer, index, width, volatile };
            match kind {
                0 | 1 => Op::load(dest, at),
                2 if width >= 32 || !atomic.is_float() => Op::atomic(dest, atomic, at, &[value, value]),
                _ => Op::store(at, value),
            }
        },
    )
}

fn active() -> impl Strategy<Value = u64> {
    prop_oneof![Just(u64::MAX), any::<u64>(), bits()]
}

/// The first buffer is guessed, and stored in three pieces.
fn warp(lanes: u32, columns: &[Vec<Value>; 3]) -> Warp {
    let mut interface = Interface::new("k", lanes);
    let mut guessed = Buffer::guessed("guessed", Space::Input);
    guessed.store_also([-512..-256, 8192..8448], |_| None);
    interface.buffers.push(guessed);
    for (space, bytes) in [(Space::Global, 600), (Space::Shared, 600), (Space::Private, 24), (Space::Constant, 600)] {
        interface.buffers.push(Buffer::new(format!("{space:?}"), space, Size::Bytes(bytes)));
    }
    for buffer in interface.buffers.iter_mut().filter(|buffer| !buffer.space.starts_undefined()) {
        buffer.initial = (1..150).map(|word: u32| word.wrapping_mul(0x9e37_79b9)).collect();
    }
    let value = ArgValue::Uniform(0x1_0000_0003);
    interface.arguments.push(Argument { name: "a".into(), width: 64, value, kind: ArgKind::Integer, parameter: None });
    let mut warp = Warp::new(&interface, 4, 1, Start::Zero);
    for (reg, column) in columns.iter().enumerate() {
        for (lane, &value) in (0..64).zip(column.iter().cycle()) {
            warp.data.registers.set(Reg::new(reg).into(), lane, value);
        }
    }
    warp.data.registers.set(Dest::Warp(WarpReg::new(0)), 0, columns[0][0]);
    warp.log.meetings = Some(Vec::new());
    warp
}

/// All that a warp has noted, as text.
fn noted(mut warp: Warp) -> String {
    if let Some(races) = &mut warp.races {
        // As text this is an address.
        races.suspects = None;
    }
    let sharing = warp.sharing.map(|sharing| (sharing.found, sharing.is_contended));
    format!("{:?}", (warp.log, warp.sizes, warp.races, sharing))
}

fn assert_agree(mut fast: Warp, ops: &[(Op, u64)]) -> Result<(), TestCaseError> {
    let mut slow = fast.clone().without_simd();
    for &(op, active) in ops {
        let active = Mask(active) & fast.lanes();
        let result = fast.run(&[op], active);
        prop_assert_eq!(&result, &slow.run(&[op], active));
        prop_assert!(fast.data == slow.data, "after {op:?}");
        if result.is_err() {
            break;
        }
    }
    prop_assert_eq!(noted(fast), noted(slow));
    Ok(())
}

proptest! {
    #![proptest_config(seeded(40_000))]

    #[test]
    fn operations_on_registers_agree(
        (lanes, columns) in (1..=64u32, [column(), column(), column()]),
        ops in prop::collection::vec((register_op(), active()), 1..4),
        frozen in select(vec![Frozen::To(5), Frozen::Narrowly(5), Frozen::Open]),
    ) {
        let mut warp = warp(lanes, &columns);
        warp.schedule.frozen = frozen;
        assert_agree(warp, &ops)?;
    }

    #[test]
    fn conditions_agree(
        (lanes, columns) in (1..=64u32, [column(), column(), column()]),
        (value, width, case, active) in (operand(), 1..=64u8, bits(), active()),
    ) {
        let mut fast = warp(lanes, &columns);
        let (mut slow, active) = (fast.clone().without_simd(), Mask(active) & fast.lanes());
        let holds = |lane: &u32| slow.data.registers.get(value, *lane).truth() == Some(true);
        let by_lane: Mask = active.iter().filter(holds).collect();
        prop_assert!(fast.test(value, active).ok().is_none_or(|holds| holds == by_lane));
        prop_assert_eq!(fast.test(value, active), slow.test(value, active));
        prop_assert_eq!(fast.equals(value, width, case, active), slow.equals(value, width, case, active));
    }

    #[test]
    fn accesses_agree(
        (lanes, columns) in (1..=64u32, [column(), column(), column()]),
        ops in prop::collection::vec((access(), active()), 1..6),
        (buffer, first, stride) in (0..BUFFERS, select(vec![0, 0, 2, 8, -512, 4000]), select(vec![0, 0, 1, 4, 4, 8, -4])),
        stray in prop::option::weighted(0.3, (0..64u32, select(vec![-300i64, 8200, 5000, 1 << 32, 1 << 40]))),
        watchers in 0..12,
    ) {
        let mut warp = warp(lanes, &columns);
        let start = warp.data.memory.address(BufferId::new(buffer));
        for (lane, offset) in (0..lanes).map(|lane| (lane, first + stride * i64::from(lane))).chain(stray) {
            warp.data.registers.set(POINTER.into(), lane, Value::of(start.wrapping_add_signed(offset)));
        }
        (warp.log.misses, warp.sizes) = (Some(Vec::new()), Sizes::recorded(&warp.data.memory));
        match watchers {
            0 => warp.log.accesses = Some(Vec::new()),
            1 => warp.log.volatiles = Some(Vec::new()),
            2 => warp.sharing = Some(Sharing::new(&warp.data.memory, Default::default())),
            3 => warp.schedule.lanes = LaneOrder::Highest,
            4 => (warp.refuses_unwritten, warp.may_store_undefined) = (true, false),
            // An output that may touch only what the first access does.
            5 | 6 => {
                let mut source = warp.clone().without_simd();
                _ = source.run(&[ops[0].0], Mask(ops[0].1) & warp.lanes());
                if let Sizes::Recorded(reaches) = &source.sizes {
                    warp.sizes = Sizes::limited(reaches, watchers == 5);
                }
            }
            7 | 8 => {
                let lookout = Lookout { is_lockstep: false, is_listing: false, has_partial_barriers: false };
                let mut races = Races::new(lookout, warp.seating, Default::default());
                races.suspects = (watchers == 7).then(|| [0, 130, 1200].into_iter().collect());
                warp.races = Some(Box::new(races));
            }
            _ => {}
        }
        assert_agree(warp, &ops)?;
    }
}
