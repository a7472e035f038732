//! Against LLVM's interpreter, which runs the same kernels one lane after another.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use warpcheck::Kernel;
use warpcheck::kernel::ArgValue;

use crate::measure::{command, cost, has, repeat, warpcheck, write};

/// Each trip splits the warp, and has an inner loop whose length differs by lane.
const LOOPS: &str = "lanes 32\nglobal out[lanes]
    entry: x = add lane, 1\n jump outer
    outer: x = mul x, 1664525\n x = add x, 1013904223\n side = shr x, 31\n left = shr x, 29\n left = and left, 3\n branch side, mix, fold
    mix: t = shl x, 5\n sum = xor sum, t\n sum = add sum, trips\n jump inner
    fold: t = shr x, 7\n sum = sub sum, t\n sum = xor sum, lane\n jump inner
    inner: sum = mul sum, 33\n sum = add sum, left\n more = ne left, 0\n left = sub left, 1\n branch more, inner, next
    next: trips = add trips, 1\n more = ltu trips, 60000\n branch more, outer, finish
    finish: store out[lane], sum\n exit";

/// What the interpreter cannot run by itself.
const PRELUDE: &str = "@lane = global i32 0
define i32 @own.umin.i32(i32 %a, i32 %b) {\n%c = icmp ult i32 %a, %b\n%r = select i1 %c, i32 %a, i32 %b\nret i32 %r\n}
define i32 @own.smax.i32(i32 %a, i32 %b) {\n%c = icmp sgt i32 %a, %b\n%r = select i1 %c, i32 %a, i32 %b\nret i32 %r\n}\n";

/// One module with the kernels at `paths`. `main` runs 32 lanes of each, and `idle` runs nothing.
fn module(paths: &[PathBuf]) -> String {
    let (mut text, mut calls) = (String::from(PRELUDE), String::new());
    for path in paths {
        let kernel: Kernel = std::fs::read_to_string(path).expect("a kernel").parse().expect("a valid kernel");
        let ir = cost(&mut warpcheck(&format!("lower {path:?} --to llvm --target none"))).output;
        let ir = ir.replace("call i32 @warpcheck.lane()", "load i32, ptr @lane").replace("@llvm.", "@own.");
        text.extend(ir.lines().filter(|line| !line.starts_with("declare")).flat_map(|line| [line, "\n"]));
        let (name, mut arguments) = (&kernel.interface.name, Vec::new());
        for buffer in &kernel.interface.buffers {
            let words: Vec<String> =
                (0..32).map(|lane| format!("i32 {}", buffer.initial.get(lane).unwrap_or(&0))).collect();
            _ = writeln!(text, "@{name}.{} = global [32 x i32] [{}]", buffer.name, words.join(", "));
            arguments.push(format!("ptr @{name}.{}", buffer.name));
        }
        for argument in &kernel.interface.arguments {
            let ArgValue::Uniform(value) = argument.value else { panic!("generated arguments are uniform") };
            arguments.push(format!("i32 {value}"));
        }
        _ = writeln!(calls, "call void @{name}({})", arguments.join(", "));
    }
    format!(
        "{text}define i32 @idle() {{\nret i32 0\n}}\ndefine i32 @main() {{\nentry:\nbr label %lane\nlane:\n\
         %this = phi i32 [0, %entry], [%next, %lane]\nstore i32 %this, ptr @lane\n{calls}%next = add i32 %this, 1\n\
         %more = icmp ult i32 %next, 32\nbr i1 %more, label %lane, label %done\ndone:\nret i32 0\n}}\n"
    )
}

/// The time that running takes, without the time to read the module.
fn lli_seconds(module: &Path, options: &str) -> f64 {
    let seconds = |entry| cost(&mut command(&format!("lli-22 {options} --entry-function={entry} {module:?}"))).seconds;
    seconds("main") - seconds("idle")
}

pub fn loops(folder: &Path) {
    if !has(&["lli-22"]) {
        return;
    }
    println!("times as fast as lli's interpreter on divergent loops, and as its JIT");
    let kernel = write(folder, "loops.simt", LOOPS);
    let module = write(folder, "loops.ll", &module(std::slice::from_ref(&kernel)));
    let machines = ["stack", "hanoi", "predicated", "execmask"];
    let [ratios @ .., jit] = repeat(|| {
        let interpreter = lli_seconds(&module, "-force-interpreter");
        let [a, b, c, d] = machines.map(|machine| {
            interpreter / cost(&mut warpcheck(&format!("run {kernel:?} --machine {machine} --no-trace"))).seconds
        });
        [a, b, c, d, interpreter / lli_seconds(&module, "")]
    });
    for (machine, ratio) in machines.iter().zip(ratios) {
        println!("  {machine:<12}{ratio:.0} {:5.2}", ratio.median() / jit.median());
    }
}

pub fn whole_check(folder: &Path) {
    if !has(&["lli-22"]) {
        return;
    }
    println!("times as fast to make and check a kernel as lli's interpreter only runs it");
    let (kernels, options) = (folder.join("kernels"), "--source random --blocks 16 --lanes 32 --count 1000");
    cost(&mut warpcheck(&format!("gen {options} --out {kernels:?}")));
    let paths: Vec<PathBuf> =
        kernels.read_dir().expect("generated kernels").flatten().map(|entry| entry.path()).collect();
    let module = write(folder, "kernels.ll", &module(&paths));
    let mut ours = warpcheck(&format!("fuzz {options} --jobs 1 --solve-every 0"));
    let [ratio] = repeat(|| [lli_seconds(&module, "-force-interpreter") / cost(&mut ours).seconds]);
    println!("  {:<12}{ratio}", "16 blocks");
}
