//! Runs what `llc` and `ptxas` make of floating-point code on hard operands, and compares it with the reference.
//!
//! A division or a square root becomes dozens of instructions that have to fit together to the last bit, so this tests
//! their rules far better than known answers could. `WARPCHECK_FLOAT_INPUTS` sets the inputs of 32 lanes each.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::format::llvm::{Target, write_module};
use crate::format::{amdgcn, ptx, sass};
use crate::kernel::{ArgValue, BufferId, Kernel, OpKind, Opcode, low_bits};
use crate::machine::Executable;
use crate::run::{Origin, Runner};
use crate::testing;
use crate::warp::Ending;

/// Each computes `r` from `x` and `y`. `W` is the width, `ONE` is 1.0, and `u` is uniform.
const BODIES: [&str; 8] = [
    "r = fdiv.W x, y",
    "r = fdiv.W ONE, y",
    "r = fsqrt.W x",
    "r = fmin.W x, y",
    "r = fmul.W x, y\n r = fmax.W r, 0\n r = fmin.W r, ONE",
    "r = itof.W x\n s = utof.W y\n r = fadd.W r, s",
    "r = ftoi.W x\n s = ftou.W y\n r = xor.64 r, s\n r = itof.W r",
    "r = ffloor.W u\n r = fma.W r, u, ONE\n c = flt.W r, u\n r = select.W c, r, u\n r = fsub.W r, x",
];

fn kernels() -> Vec<(u8, Kernel)> {
    let mut all = Vec::new();
    for (width, one) in [(32, u64::from(1f32.to_bits())), (64, 1f64.to_bits())] {
        for body in BODIES {
            // Which NaN a vendor gives is open.
            let text = format!(
                "kernel k{}\nlanes 32\ninput in[128]\nglobal out[64]\narg.64 u = 0
                 entry: second = add lane, 32\n x = load.64 in[lane]\n y = load.64 in[second]\n {body}
                 nan = funord.W r, r\n r = select.W nan, 1, r\n store.64 out[lane], r\n exit",
                all.len()
            );
            let text = text.replace(".W", &format!(".{width}")).replace("ONE", &one.to_string());
            all.push((width, text.parse().unwrap()));
        }
    }
    all
}

/// A float whose exponent and fraction are often at their ends. It is no signalling NaN, which the writers leave open.
fn hard_float(random: &mut Pcg64Mcg, width: u8) -> u64 {
    let fraction_bits = if width == 32 { 23 } else { 52 };
    let (ones, top) = (low_bits(fraction_bits), low_bits(width - 1 - fraction_bits));
    let (near, any) = (random.random_range(0..30), random.random_range(0..=top));
    let exponent = *[0, 1, near, top / 2, top / 2 + near, top - near, top - 1, any, any, any].choose(random).unwrap();
    let any = random.random::<u64>() & ones;
    let fraction =
        *[0, near, ones - near, ones / 2 + 1, any >> near, any << near & ones, any, any].choose(random).unwrap();
    let quiet = if exponent == top && fraction != 0 { ones / 2 + 1 } else { 0 };
    u64::from(random.random::<bool>()) << (width - 1) | exponent << fraction_bits | fraction | quiet
}

/// How `program` first differs from `kernel`, if it does.
fn difference(width: u8, kernel: &Kernel, program: &dyn Executable) -> Option<String> {
    let count = std::env::var("WARPCHECK_FLOAT_INPUTS").map_or(40, |count| count.parse().unwrap());
    let runners = [Runner::of_kernel(kernel, Origin::Own), Runner::of_program(program, Origin::Compiled)];
    let (mut input, mut random) = (kernel.interface.clone(), Pcg64Mcg::seed_from_u64(1));
    for _ in 0..count {
        let operands: Vec<u64> = (0..65).map(|_| hard_float(&mut random, width)).collect();
        input.buffers[BufferId::new(0)].initial =
            operands.iter().flat_map(|&it| [it as u32, (it >> 32) as u32]).collect();
        input.arguments.raw[0].value = ArgValue::Uniform(operands[64]);
        let [expected, run] = runners.each_ref().map(|runner| runner.run(runner.warp(&input), 100_000, &mut []));
        if run.ending != Ending::Finished {
            return Some(format!("{:?}", run.ending));
        }
        if let Some((_, word, value)) = run.warp.data.memory.first_difference(&expected.warp.data.memory) {
            let (x, y) = (operands[word / 2], operands[32 + word / 2]);
            return Some(format!("{x:#x} and {y:#x} give {:#x} in word {}", value.bits, word % 2));
        }
    }
    None
}

#[test]
fn amds_floating_point_sequences_are_exact() {
    let (kernels, mut wrong) = (kernels(), Vec::new());
    let module = write_module(kernels.iter().map(|(_, it)| (&*it.interface.name, it)), Target::Amdgcn).unwrap();
    for processor in ["gfx900", "gfx942", "gfx1100", "gfx1200"] {
        let Some(output) = testing::tool(&format!("llc-22 -mcpu={processor}"), &module) else { return };
        let text = String::from_utf8(output.stdout).unwrap();
        let listing = amdgcn::Listing::parse(&text).unwrap();
        for (width, kernel) in &kernels {
            let name = &kernel.interface.name;
            let program = listing.program(listing.find(name).unwrap(), Some(&kernel.interface), None).unwrap();
            wrong.extend(difference(*width, kernel, &*program).map(|how| format!("{processor} {name}: {how}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn nvidias_floating_point_sequences_are_exact() {
    let (kernels, mut wrong) = (kernels(), Vec::new());
    let module = ptx::write(&kernels.iter().map(|(_, kernel)| kernel.clone()).collect::<Vec<_>>()).unwrap();
    for generation in ["sm_61", "sm_86", "sm_90", "sm_120"] {
        let Some(text) = testing::sass(&module, generation) else { return };
        let listing = sass::Listing::parse(&text).unwrap();
        for (width, kernel) in &kernels {
            let name = &kernel.interface.name;
            let program = listing.program(listing.find(name).unwrap(), Some(&kernel.interface), None).unwrap();
            wrong.extend(difference(*width, kernel, &*program).map(|how| format!("{generation} {name}: {how}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Deletes each line of `text` that has one of `mnemonics`, and gives those whose loss does not show.
fn idle_lines(text: &str, mnemonics: &[&str], width: u8, kernel: &Kernel) -> Vec<String> {
    let lines: Vec<&str> = text.lines().collect();
    let steps = lines.iter().enumerate().filter(|(_, line)| mnemonics.iter().any(|name| line.contains(name)));
    let (mut idle, mut count) = (Vec::new(), 0);
    for (position, line) in steps {
        let mutant = super::output_of(kernel, &[&lines[..position], &lines[position + 1..]].concat().join("\n"));
        if difference(width, kernel, mutant.program().unwrap()).is_none() {
            idle.push(line.to_string());
        }
        count += 1;
    }
    assert!(count > 0, "{text}");
    idle
}

#[test]
fn the_special_steps_of_a_division_or_a_root_are_all_needed() {
    for (width, kernel) in kernels() {
        let has = |opcode| kernel.ops().any(|op| matches!(op.kind, OpKind::Compute { opcode: it, .. } if it == opcode));
        if !has(Opcode::Fdiv) && !has(Opcode::Fsqrt) {
            continue;
        }
        let module = write_module([("k", &kernel)], Target::Amdgcn).unwrap();
        let Some(output) = testing::tool("llc-22 -mcpu=gfx1200", &module) else { return };
        let text = String::from_utf8(output.stdout).unwrap();
        let idle = idle_lines(&text, &["v_div_", "v_rcp", "v_rsq", "v_sqrt", "v_ldexp", "v_cmp_class"], width, &kernel);
        assert!(idle.is_empty(), "{idle:#?}");
    }
}
