//! Compiles random straight-line kernels with NVIDIA's tools. That tests the PTX writer and the data rules
//! against each other, with `ptxas` between them as the party that knows what both languages mean.

use std::fmt::Write;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use strum::IntoEnumIterator;

use super::{final_memory, reference_memory};
use crate::format::{ptx, sass};
use crate::kernel::{Atomic, Kernel, Opcode};
use crate::testing;

fn interesting(rng: &mut Pcg64Mcg) -> u32 {
    match rng.random_range(0..4) {
        0 => rng.random_range(0..70),
        1 => *[0, 1, 0xffff, 0x8000, 0x7fff_ffff, 0x8000_0000, u32::MAX, 0x3f80_0000, 0xc020_0000].choose(rng).unwrap(),
        _ => rng.random::<u32>() >> [0, 0, 9, 16].choose(rng).unwrap(),
    }
}

/// Runs `body` on the 64-bit values x, y and z, and stores z and w. `u` and `v` are uniform.
fn kernel(number: usize, body: &str, rng: &mut Pcg64Mcg) -> Kernel {
    let words: Vec<String> = (0..192).map(|_| interesting(rng).to_string()).collect();
    let [u, v] = [0, 1].map(|_| u64::from(interesting(rng)) << 32 | u64::from(interesting(rng)));
    let text = format!(
        "kernel k{number}\nlanes 32\ninput in[192] = {}\nglobal out[128]\nshared near[64]\nprivate own[8]
         arg.64 u = {u}\narg.64 v = {v}
         entry: second = add lane, 32\n third = add lane, 64
         x = load.64 in[lane]\n y = load.64 in[second]\n z = load.64 in[third]
         {body}\n store.64 out[lane], z\n store.64 out[second], w\n exit",
        words.join(", ")
    );
    text.parse().unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// Appends `dest = opcode operands`, with operands that are drawn from `names` or are literals.
fn operation(body: &mut String, dest: &str, opcode: Opcode, names: &[&str], rng: &mut Pcg64Mcg) {
    let widths: &[u8] = match opcode {
        _ if opcode.is_float() => &[32, 64],
        _ => &[32, 32, 32, 32, 64, 64, 64, 16, 8, 1, 13, 47],
    };
    let width = *widths.choose(rng).unwrap();
    let operand = |position| match position > 0 && rng.random_ratio(1, 4) {
        true => interesting(rng).to_string(),
        false => names.choose(rng).unwrap().to_string(),
    };
    let mut operands: Vec<String> = (0..opcode.arity()).map(operand).collect();
    if opcode.is_division() {
        // Neither 0 nor -1.
        writeln!(body, "d = and.64 {}, -2\n d = or.64 d, 4", operands[1]).unwrap();
        operands[1] = "d".into();
    }
    let width = if opcode.is_division() { width.max(8) } else { width };
    writeln!(body, "{dest} = {}.{width} {}", <&str>::from(opcode), operands.join(", ")).unwrap();
}

fn assert_agree(bodies: Vec<String>, rng: &mut Pcg64Mcg) {
    let kernels: Vec<Kernel> = bodies.iter().enumerate().map(|(number, body)| kernel(number, body, rng)).collect();
    let mut failures = Vec::new();
    for arch in ["sm_61", "sm_75", "sm_86", "sm_90", "sm_100", "sm_120"] {
        let Some(listing) = testing::sass(&ptx::write(&kernels).unwrap(), arch) else { return };
        let entries = sass::listing::kernels(&listing).unwrap();
        assert_eq!(entries.len(), kernels.len());
        for (kernel, body) in kernels.iter().zip(&bodies) {
            let entry = entries.iter().find(|entry| entry.name == kernel.interface.name).unwrap();
            let why = match final_memory(entry, &kernel.interface, entry.machines()[0]) {
                Ok(memory) if memory.first_difference(&reference_memory(kernel)).is_none() => continue,
                Ok(_) => "the results differ".into(),
                Err(why) => why,
            };
            failures.push(format!("{arch}, {}: {why}, in {body:?}", entry.name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn integer_operations_agree_alone_and_fused() {
    let rng = &mut Pcg64Mcg::seed_from_u64(1);
    let opcodes: Vec<Opcode> =
        Opcode::iter().filter(|opcode| opcode.is_pure() && !opcode.is_float() && *opcode != Opcode::PoisonIf).collect();
    let body = |(number, &first): (usize, &Opcode)| {
        let mut body = String::new();
        let [inputs, mixed] = if number % 4 == 3 { [["u", "v"]; 2] } else { [["x", "y"], ["z", "u"]] };
        operation(&mut body, "w", first, &inputs, rng);
        let second = *opcodes.choose(rng).unwrap();
        operation(&mut body, "t", second, &["w", "w", mixed[0], mixed[1]], rng);
        let third = *[Opcode::Add, Opcode::Sub, Opcode::Xor, Opcode::Select].choose(rng).unwrap();
        operation(&mut body, "z", third, &["t", "t", "z"], rng);
        body
    };
    let bodies = opcodes.iter().cycle().take(3 * opcodes.len()).enumerate().map(body).collect();
    assert_agree(bodies, rng);
}

#[test]
fn floating_point_operations_agree() {
    let rng = &mut Pcg64Mcg::seed_from_u64(1);
    // PTX has no remainder, and the other two can make a NaN. They have a test of their own.
    let is_exact = |opcode: &Opcode| {
        opcode.is_float() && opcode.is_writable() && !matches!(opcode, Opcode::Frem | Opcode::Fdiv | Opcode::Fsqrt)
    };
    let body = |opcode| {
        // Without one bit of its exponent, a float is no NaN, whose payload PTX leaves open.
        let mut body = String::from("x = andn.64 x, 0x10000000800000\n y = andn.64 y, 0x10000000800000\n");
        operation(&mut body, "w", opcode, &["x", "y"], rng);
        body
    };
    let bodies = Opcode::iter().filter(is_exact).flat_map(|opcode| [opcode; 2]).map(body).collect();
    assert_agree(bodies, rng);
}

#[test]
fn memory_and_collective_operations_agree() {
    let fixed = [
        "store.8 out[lane], x\n barrier\n w = load.16 out[lane]\n barrier\n w = sext.16 w",
        "w = load.8 in[third]\n w = sext.8 w",
        "store.64 near[lane], x\n barrier\n i = xor lane, 5\n w = load.volatile near[i]",
        "i = and x, 3\n store.64 own[i], y\n j = xor i, 1\n store.64 own[j], z\n k = and y, 1\n k = xor k, i\n w = load.64 own[k]",
        "p = and x, 1\n p = select.64 p, &own, &near\n i = mul lane, 8\n i = and i, 24\n p = add.64 p, i
         store.volatile [p], 5\n w = load.volatile [p]",
        "c = ltu x, y\n w = ballot c\n z = activemask",
        "i = and y, 63\n w = shuffle x, i\n z = readfirst y",
        "call twice, next\n twice: x = add.64 x, x\n w = add.64 w, x\n ret\n next: call twice, last\n last: z = mov x",
        "i = and x, 7\n switch i, other, 0: a, 1: b, 3: a, 4: c\n a: store out[lane], y\n jump b\n b: w = add w, 1\n jump c
         c: w = add w, 2\n jump other\n other: z = add z, w",
    ];
    let atomics = Atomic::iter().filter(|&atomic| !atomic.is_float()).flat_map(|atomic| {
        let (name, second) = (<&str>::from(atomic), if atomic == Atomic::Cas { ", z" } else { "" });
        let on = move |(buffer, width)| {
            format!("store.{width} {buffer}[lane], x\n w = {name}.{width} {buffer}[lane], y{second}\n z = load.{width} {buffer}[lane]\n barrier")
        };
        let widest = if matches!(atomic, Atomic::Inc | Atomic::Dec) { 32 } else { 64 };
        [("out", 32), ("out", widest), ("near", 32)].map(on)
    });
    assert_agree(fixed.into_iter().map(String::from).chain(atomics).collect(), &mut Pcg64Mcg::seed_from_u64(3));
}
