//! LLVM knows the instruction set independently of our tables, so its back end and its assembler can test them.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use strum::IntoEnumIterator;

use super::super::table::{FORMS, Form, Kind};
use super::*;
use crate::format::llvm::{Target, write_module};
use crate::kernel::{
    ArgValue, Argument, Atomic, Buffer, Collective, Kernel, Location, Op, Opcode, Operand, Size, Space, Terminator,
};
use crate::reference::Reference;
use crate::testing::tool;

const LANES: u32 = 24;
const RESULTS: u64 = 6;

fn number(random: &mut Pcg64Mcg) -> u64 {
    let edge = 1_u64 << [0, 3, 4, 5, 7, 8, 15, 16, 23, 24, 31, 32, 63].choose(random).unwrap();
    *[0, random.random_range(0..40), edge, edge - 1, edge.wrapping_neg(), random.random(), random.random()]
        .choose(random)
        .unwrap()
}

/// Short chains of operations on edge cases, some uniform and some not, which pass through each kind of memory.
fn arithmetic(random: &mut Pcg64Mcg) -> Kernel {
    let mut interface = Interface::new("k", LANES);
    let mut input = Buffer::new("in", Space::Input, Size::WordsPerLane(2));
    input.initial = (0..LANES).map(|_| number(random)).flat_map(|it| [it as u32, (it >> 32) as u32]).collect();
    let input = interface.buffers.push(input);
    let spaces = [Space::Global, Space::Shared, Space::Private];
    let memories =
        spaces.map(|space| interface.buffers.push(Buffer::new(<&str>::from(space), space, Size::WordsPerLane(2))));
    let outputs: Vec<_> =
        (0..RESULTS).map(|k| Buffer::new(format!("out{k}"), Space::Global, Size::WordsPerLane(2))).collect();
    let outputs: Vec<_> = outputs.into_iter().map(|buffer| interface.buffers.push(buffer)).collect();
    let mut uniform: Vec<Operand> = Vec::new();
    for (name, width) in [("a", 64), ("b", 32), ("c", 16), ("d", 64)] {
        uniform.push(Operand::Arg(interface.arguments.push(Argument::new(
            name,
            width,
            ArgValue::Uniform(number(random)),
        ))));
    }
    let table = ArgValue::PerLane((0..LANES).map(|_| number(random)).collect());
    let table = Operand::Arg(interface.arguments.push(Argument::new("e", 64, table)));
    let mut kernel = Kernel::new(interface);
    let at = |buffer, width, volatile| Location { buffer: Some(buffer), index: Operand::Lane, width, volatile };
    let loaded = kernel.add_register("x");
    let mut ops = vec![Op::load(loaded, at(input, 64, false))];
    let divergent = [loaded.into(), table, Operand::Lane];
    let is_exact = |opcode: &Opcode| {
        opcode.is_pure() && !opcode.is_float() && !matches!(opcode, Opcode::PoisonIf | Opcode::Freeze)
    };
    let common =
        [Opcode::Add, Opcode::Sub, Opcode::And, Opcode::Or, Opcode::Xor, Opcode::Shl, Opcode::Shr, Opcode::Mul];
    let opcodes: Vec<Opcode> = Opcode::iter().filter(is_exact).chain(common.repeat(3)).collect();
    for output in outputs {
        let inputs = if random.random_bool(0.3) { uniform.clone() } else { [&uniform[..2], &divergent].concat() };
        let width = *[8, 16, 32, 32, 32, 64].choose(random).unwrap();
        let (result, divisor) = (kernel.add_register("r"), kernel.add_register("q"));
        ops.push(Op::compute(result, Opcode::Mov, 64, &[*inputs.choose(random).unwrap()]));
        for _ in 0..random.random_range(1..5) {
            let opcode = *opcodes.choose(random).unwrap();
            let mut args = [(); 3].map(|()| match random.random_bool(0.35) {
                true => Operand::Imm(number(random)),
                false => *inputs.choose(random).unwrap(),
            });
            args[random.random_range(0..opcode.arity())] = result.into();
            if opcode.is_division() {
                ops.push(Op::compute(divisor, Opcode::Max, width, &[args[1], Operand::Imm(1)]));
                args[1] = divisor.into();
            }
            ops.push(Op::compute(result, opcode, width, &args[..opcode.arity()]));
        }
        let memory = *memories.choose(random).unwrap();
        // Each lane keeps to its own eight bytes.
        let own = kernel.add_register("own");
        ops.push(Op::binary(own, Opcode::Mul, Operand::Lane, u64::from(64 / width)));
        let place = Location { index: own.into(), ..at(memory, width, true) };
        match random.random_range(0..8) {
            0 | 1 => ops.extend([Op::store(place, result), Op::load(result, place)]),
            2 if width >= 32 && memory != memories[2] => {
                let atomic = *Atomic::iter().filter(|&it| !it.is_float()).collect::<Vec<_>>().choose(random).unwrap();
                let args = [if atomic == Atomic::Cas { loaded.into() } else { result.into() }, table];
                ops.extend([Op::store(place, loaded), Op::atomic(divisor, atomic, place, &args[..atomic.arity()])]);
                ops.extend([
                    Op::load(result, place),
                    Op::compute(result, Opcode::Add, 64, &[result.into(), divisor.into()]),
                ]);
            }
            3 => {
                let collective =
                    *[Collective::Ballot, Collective::Readfirst, Collective::Shuffle].choose(random).unwrap();
                ops.push(Op::collective(result, collective, &[result.into(), table][..collective.arity()]));
            }
            _ => {}
        }
        ops.push(Op::store(at(output, 64, false), result));
    }
    kernel.add_block("entry", ops, Terminator::Exit);
    kernel
}

#[test]
fn compiled_arithmetic_gives_what_its_source_gives() {
    let count = std::env::var("WARPCHECK_ARITHMETIC_KERNELS").map_or(12, |count| count.parse().unwrap());
    let targets = [
        "gfx900",
        "gfx950",
        "gfx1030",
        "gfx1100",
        "gfx1100 -mattr=+wavefrontsize64",
        "gfx900 -O0",
        "gfx90a",
        "gfx942",
        "gfx1200",
        "gfx1200 -mattr=+wavefrontsize64",
        "gfx1200 -O0",
    ];
    let (mut wrong, mut unknown) = (Vec::new(), BTreeSet::new());
    for (seed, target) in (0..).zip(targets) {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let sources: Vec<(String, Kernel)> = (0..count).map(|k| (format!("k{k}"), arithmetic(&mut random))).collect();
        let module = write_module(sources.iter().map(|(name, kernel)| (&**name, kernel)), Target::Amdgcn).unwrap();
        let Some(output) = tool(&format!("llc-22 -mcpu={target}"), &module) else { return };
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let listing = String::from_utf8(output.stdout).unwrap();
        let listing = Listing::parse(&listing).unwrap();
        assert_eq!(listing.names().len(), count);
        for (index, (name, source)) in sources.iter().enumerate() {
            let reference = Reference::new(source);
            let mut expected = reference.warp(&source.interface);
            assert_eq!(reference.run(&mut expected, 10).0, Ending::Finished);
            match listing.decode(index, Some(&source.interface)).map(execute) {
                Ok((ending, warp)) => {
                    let difference = warp.data.memory.first_difference(&expected.data.memory);
                    if ending != Ending::Finished || difference.is_some() {
                        wrong.push(format!("{target} {name}: {ending:?}, {difference:?}"));
                    }
                }
                Err(why) => _ = unknown.insert(why.0.split_once(": ").map_or(why.0.clone(), |(_, what)| what.into())),
            }
        }
    }
    assert!(wrong.is_empty() && unknown.is_empty(), "{wrong:#?} {unknown:#?}");
}

/// An instruction of `form` on registers, for a wave of 64.
fn example(mnemonic: &str, form: &Form) -> String {
    let operand = |(position, (name, kind)): (usize, &(String, Kind))| match (*kind, &mnemonic[..1]) {
        (Kind::Mask, _) => "vcc".into(),
        _ if mnemonic.starts_with("v_s_") => format!("s{position}"),
        (Kind::Bits(16), "s") => "0x1234".into(),
        _ if matches!((mnemonic.get(5..9), &**name), (Some("mk_f" | "amk_"), "b") | (Some("ak_f" | "aak_"), "c")) => {
            "0x1234".into()
        }
        _ if mnemonic.starts_with("v_accvgpr") && !mnemonic.contains(["read", "write"][position]) => {
            format!("a{position}")
        }
        _ if matches!(mnemonic, "v_mov_b16" | "v_swap_b16") => format!("v{position}.l"),
        (Kind::Bits(64), file) => format!("{file}[{}:{}]", 2 * position, 2 * position + 1),
        (_, file) => format!("{file}{}", 2 * position),
    };
    let operands: Vec<String> = form.operands.iter().enumerate().map(operand).collect();
    let (mnemonic, modifier) = mnemonic.split_once('+').unwrap_or((mnemonic, ""));
    format!("{mnemonic} {} {modifier}", operands.join(", "))
}

#[test]
fn every_row_decodes_and_is_an_instruction_of_some_processor() {
    let examples: Vec<String> =
        FORMS.iter().flat_map(|(mnemonic, forms)| forms.iter().map(|form| example(mnemonic, form))).collect();
    let premises = program(&listing("gfx900", &examples.join("\n")), 1).unwrap().code.premises;
    assert!(premises.is_empty(), "{premises:#?}");
    let mut refused: BTreeSet<&String> = examples.iter().collect();
    for processor in [
        "gfx900",
        "gfx950",
        "gfx1030",
        "gfx1100 -mattr=-real-true16",
        "gfx1100 -mattr=+real-true16",
        "gfx1150",
        "gfx1200",
    ] {
        let command = format!("llvm-mc-22 -triple=amdgcn -mcpu={processor} -mattr=+wavefrontsize64");
        let Some(output) = tool(&command, &examples.join("\n")) else { return };
        let errors = String::from_utf8(output.stderr).unwrap();
        let echoed: BTreeSet<&str> = errors.lines().collect();
        refused.retain(|example| echoed.contains(example.as_str()));
    }
    assert!(refused.is_empty(), "{refused:#?}");
}
