//! Kernels with every data operation, through the LLVM writer: back through the reader, and through `lli`.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Command;

use rand::RngExt;
use rustc_hash::FxHashSet;
use strum::IntoEnumIterator;

use super::{output_of, validate};
use crate::check::{Settings, run_once};
use crate::format::llvm::{Parameter, Target, parameters, write_module};
use crate::generate::{Family, Rng, pick, random_kernel, rng};
use crate::kernel::{
    ArgValue, Atomic, BlockId, Buffer, Collective, Kernel, Location, Name, Op, OpKind, Opcode, Operand, Size, Space,
    Verdict,
};
use crate::warp::Ending;

/// The results that each kernel stores, and the 64-bit inputs that each lane has for them.
const RESULTS: u64 = 20;
const VALUES: u64 = 3;

fn value(rng: &mut Rng) -> u64 {
    let float = pick(rng, &[0.0, -0.0, 1.5, -2.5, 0.1, 3e9, 1e19, 1e-310, f64::INFINITY, f64::NAN]);
    let (any, shift): (u64, u32) = (rng.random(), rng.random_range(0..64));
    pick(rng, &[any, any >> shift, any % 70, !(any % 3), 1 << shift, float.to_bits(), (float as f32).to_bits().into()])
}

/// A random kernel whose blocks also hold operations of every kind and width, free of undefined behaviour.
/// Only a kernel of one lane has operations across lanes, since `lli` runs one lane at a time.
fn kernel_of_all_operations(index: u64, widest_product: u8) -> Kernel {
    use Opcode::*;
    let rng = &mut rng(5, index);
    let lanes = pick(rng, &[1, 4, 8]);
    let mut kernel = random_kernel(Family::Mixed, 8, Some(lanes), rng);
    let mut buffer = |name, space, size| kernel.interface.buffers.push(Buffer::new(name, space, size));
    let values = buffer("values", Space::Input, Size::WordsPerLane(2 * VALUES));
    let results = buffer("results", Space::Global, Size::WordsPerLane(2 * RESULTS));
    let (cell, shared) =
        (buffer("cell", Space::Private, Size::Bytes(8)), buffer("lds", Space::Shared, Size::WordsPerLane(2)));
    let words = (0..VALUES * u64::from(lanes)).map(|_| value(rng)).flat_map(|bits| [bits as u32, (bits >> 32) as u32]);
    kernel.interface.buffers[values].initial = words.collect();
    kernel.interface.name = Name::numbered("k", index as usize);
    let [p, q, r, at, safe, result] = ["p", "q", "r", "at", "safe", "result"].map(|name| kernel.add_register(name));
    let wide = |buffer, index: Operand| Location { width: 64, ..Location::word(buffer, index) };
    let slot = |of: u64, number: u64| [Op::binary(at, Mul, Operand::Lane, of), Op::binary(at, Add, at, number)];
    for number in 0..RESULTS {
        let mut operand = || {
            let literal = value(rng).into();
            pick(rng, &[p.into(), q.into(), r.into(), p.into(), q.into(), result.into(), literal])
        };
        let (mut args, mut ops) = ([operand(), operand(), operand()], Vec::new());
        let (bytes, any_width) = (pick(rng, &[8, 16, 32, 64]), rng.random_range(1..=64));
        let place = pick(rng, &[wide(cell, 0.into()), wide(shared, Operand::Lane)]);
        let pointer = Location { buffer: None, index: safe.into(), width: bytes, volatile: rng.random() };
        match rng.random_range(0..10) {
            0 => {
                let atomic = pick(rng, &Atomic::iter().collect::<Vec<_>>());
                let width = if atomic.is_float() { bytes.max(32) } else { bytes };
                // LLVM leaves the bits of a NaN in memory open.
                let opcode = if atomic.is_float() { Itof } else { Mov };
                ops.extend([Op::compute(safe, opcode, width, &args[..1]), Op::store(wide(cell, 0.into()), safe)]);
                ops.push(Op::compute(result, opcode, width, &args[1..2]));
                let expected = if rng.random() { result } else { safe };
                ops.push(Op::atomic(
                    result,
                    atomic,
                    Location { width, ..wide(cell, 0.into()) },
                    &[expected.into(), args[2]],
                ));
                ops.extend([
                    Op::load(safe, wide(cell, 0.into())),
                    Op::compute(result, Sub, 64, &[safe.into(), result.into()]),
                ]);
            }
            1 => {
                let offset = rng.random_range(0..=8 - u64::from(bytes / 8));
                ops.extend([
                    Op::store(wide(cell, 0.into()), args[0]),
                    Op::compute(safe, Add, 64, &[Operand::Address(cell), offset.into()]),
                ]);
                ops.extend([
                    Op::store(pointer, args[1]),
                    Op::load(result, wide(cell, 0.into())),
                    Op::store(place, result),
                ]);
                ops.extend([Op::load(result, place), OpKind::Assume(1.into()).into()]);
            }
            2 if lanes == 1 => {
                let collective = pick(
                    rng,
                    &[Collective::Ballot, Collective::Activemask, Collective::Readfirst, Collective::Shuffle],
                );
                ops.push(Op::collective(result, collective, &[args[0], rng.random_range(0..2).into()]));
                ops.push(OpKind::Sync(pick(rng, &[1, u64::MAX]).into()).into());
            }
            _ => {
                let opcode = pick(rng, &Opcode::iter().filter(|opcode| opcode.is_writable()).collect::<Vec<_>>());
                let width = match opcode {
                    _ if opcode.is_float() => bytes.max(32),
                    Mulhi | Mulhiu => pick(rng, &[bytes, any_width]).min(widest_product),
                    _ => pick(rng, &[bytes, any_width]).max(1 + u8::from(opcode.is_division())),
                };
                if opcode.is_division() {
                    // Even and not zero, so never -1.
                    ops.extend([
                        Op::compute(safe, Shl, 64, &[args[1], 1.into()]),
                        Op::compute(safe, Or, 64, &[safe.into(), 2.into()]),
                    ]);
                    args[1] = safe.into();
                }
                args[1] = if opcode == PoisonIf { 0.into() } else { args[1] };
                ops.push(Op::compute(result, opcode, width, &args[..opcode.arity()]));
            }
        }
        ops.extend(slot(RESULTS, number).into_iter().chain([Op::store(wide(results, at.into()), result)]));
        let block = BlockId::new(rng.random_range(0..kernel.blocks.len()) * usize::from(rng.random::<bool>()));
        kernel.blocks[block].ops.splice(0..0, ops);
    }
    let load = |(number, reg)| slot(VALUES, number).into_iter().chain([Op::load(reg, wide(values, at.into()))]);
    kernel.blocks[Kernel::ENTRY].ops.splice(0..0, (0..).zip([p, q, r]).flat_map(load));
    kernel
}

#[test]
fn what_is_written_reads_back_with_the_same_meaning() {
    let settings = Settings { samples: 1, ..Settings::default() };
    for index in 0..240 {
        // The reader has no `i128`, which the upper half of a wide product needs.
        let kernel = match index % 4 {
            0 => random_kernel(Family::Convergent, 12, Some(8), &mut rng(6, index)),
            _ => kernel_of_all_operations(index, 32),
        };
        let target = [Target::Amdgcn, Target::Nvptx, Target::None][index as usize % 3];
        let text = write_module([("k", &kernel)], target).unwrap();
        let outcome = validate(&kernel, &output_of(&kernel, &text), &settings);
        assert_eq!(outcome.verdict, Verdict::Ok, "{outcome}\n{kernel}\n{text}");
    }
}

/// Stands in for a warp whose lanes run one after the other, and prints a buffer's words.
const HARNESS: &str = r#"
@lane = global i32 0
@format = constant [4 x i8] c"%u \00"
declare i32 @printf(ptr, ...)
define i32 @warpcheck.lane() { %l = load volatile i32, ptr @lane  ret i32 %l }
define i64 @warpcheck.ballot(i1 %c) { %b = zext i1 %c to i64  ret i64 %b }
define i32 @warpcheck.readfirst(i32 %v) { ret i32 %v }
define i32 @warpcheck.shuffle(i32 %v, i32 %from) { ret i32 %v }
define void @warpcheck.sync(i64 %mask) { ret void }
define void @print(ptr %words, i32 %count) {
entry: br label %next
next: %i = phi i32 [0, %entry], [%j, %next]
  %at = getelementptr i32, ptr %words, i32 %i  %word = load i32, ptr %at
  call i32 (ptr, ...) @printf(ptr @format, i32 %word)
  %j = add i32 %i, 1  %more = icmp ult i32 %j, %count  br i1 %more, label %next, label %end
end: ret void
}
"#;

/// A module whose `main` runs each lane of each kernel, and prints its buffers.
fn program(kernels: &[Kernel]) -> String {
    let module = write_module(kernels.iter().map(|kernel| (&*kernel.interface.name, kernel)), Target::None).unwrap();
    let lines = module.lines().filter(|line| !(line.starts_with("declare") && line.contains("@warpcheck.")));
    let (mut text, mut main) = (lines.collect::<Vec<_>>().join("\n") + HARNESS, String::new());
    for Kernel { interface, .. } in kernels {
        let (mut args, mut prints) = (Vec::new(), String::new());
        for parameter in parameters(interface) {
            args.push(match parameter {
                Parameter::Argument(id) => match interface.arguments[id].value {
                    ArgValue::Uniform(value) => format!("i32 {value}"),
                    _ => unreachable!("only uniform arguments are parameters"),
                },
                Parameter::Buffer(id) => {
                    let buffer = &interface.buffers[id];
                    let (name, count) =
                        (format!("@{}.{}", interface.name, buffer.name), buffer.bytes(interface.lanes) / 4);
                    let word = |at| format!("i32 {}", buffer.initial.get(at as usize).unwrap_or(&0));
                    let words = (0..count).map(word).collect::<Vec<_>>().join(", ");
                    _ = writeln!(text, "{name} = global [{count} x i32] [{words}], align 8");
                    _ = writeln!(prints, "call void @print(ptr {name}, i32 {count})");
                    format!("ptr {name}")
                }
            });
        }
        for lane in 0..interface.lanes {
            _ = writeln!(
                main,
                "store volatile i32 {lane}, ptr @lane\ncall void @{}({})",
                interface.name,
                args.join(", ")
            );
        }
        main += &prints;
    }
    text + &format!("define i32 @main() {{\n{main}ret i32 0\n}}\n")
}

fn agrees_with_lli(count: u64) {
    if Command::new("lli-22").arg("--version").output().is_err() {
        _ = writeln!(std::io::stderr(), "SKIPPED the comparison with lli: lli-22 is not installed");
        return;
    }
    let (settings, mut executed) = (Settings { samples: 0, ..Settings::default() }, FxHashSet::default());
    for first in (0..count).step_by(100) {
        let kernels: Vec<Kernel> = (first..first + 100).map(|index| kernel_of_all_operations(index, 64)).collect();
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(program(&kernels).as_bytes()).unwrap();
        let ran = Command::new("lli-22").arg("-O0").arg(file.path()).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        let printed = String::from_utf8(ran.stdout).unwrap();
        let mut printed = printed.split_whitespace();
        for kernel in &kernels {
            let (run, ..) = run_once(&kernel.clone().into(), false, &settings);
            assert_eq!(run.ending, Ending::Finished, "{kernel}");
            for (id, buffer) in
                kernel.interface.buffers.iter_enumerated().filter(|(_, buffer)| buffer.space.is_observed())
            {
                for (index, word) in run.warp.data.memory.words(id).enumerate() {
                    assert_eq!(Some(&*word.to_string()), printed.next(), "{}[{index}] of\n{kernel}", buffer.name);
                }
            }
            executed.extend(kernel.blocks[Kernel::ENTRY].ops.iter().filter_map(|op| match op.kind {
                OpKind::Compute { opcode, .. } => Some(<&str>::from(opcode)),
                OpKind::Atomic { atomic, .. } => Some(atomic.into()),
                OpKind::Collective { collective, .. } => Some(collective.into()),
                _ => None,
            }));
        }
    }
    // All but `readlane`, `poll` and `writelane`, which cannot be written.
    assert_eq!(
        executed.len(),
        Opcode::iter().filter(|opcode| opcode.is_writable()).count() + Atomic::iter().len() + Collective::iter().len()
            - 3
    );
}

#[test]
fn the_reference_agrees_with_lli() {
    agrees_with_lli(200);
}

#[test]
#[ignore = "takes minutes"]
fn the_reference_agrees_with_lli_on_ten_thousand_kernels() {
    agrees_with_lli(10_000);
}
