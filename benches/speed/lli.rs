//! Against LLVM's interpreter, which runs the same kernels one lane after another.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use warpcheck::Kernel;
use warpcheck::kernel::ArgValue;

use crate::{output, seconds, warpcheck};

const LLI: &str = "lli-22";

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
        let ir = output(&mut warpcheck(&format!("lower {path:?} --to llvm --target none")));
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
fn lli_seconds(paths: &[PathBuf], folder: &Path, options: &[&str]) -> f64 {
    let path = folder.join("module.ll");
    std::fs::write(&path, module(paths)).expect("the module is written");
    let [all, idle] = ["main", "idle"]
        .map(|entry| seconds(Command::new(LLI).args(options).arg(format!("--entry-function={entry}")).arg(&path)));
    all - idle
}

pub fn run() {
    if Command::new(LLI).arg("--version").output().is_err() {
        return println!("skipped the comparison with lli: {LLI} is not installed");
    }
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (folder, loops) = (folder.path(), [folder.path().join("loops.simt")]);
    std::fs::write(&loops[0], LOOPS).expect("the kernel is written");
    let (interpreter, jit) = (lli_seconds(&loops, folder, &["-force-interpreter"]), lli_seconds(&loops, folder, &[]));
    println!("{:<36}{:>10}{:>13}{:>7}", "times as fast as lli's", "seconds", "interpreter", "JIT");
    for machine in ["stack", "hanoi", "predicated", "execmask"] {
        let ours = seconds(&mut warpcheck(&format!("run {:?} --machine {machine} --no-trace", loops[0])));
        println!("divergent loops on {machine:<17}{ours:>10.3}{:>13.1}{:>7.2}", interpreter / ours, jit / ours);
    }
    let (kernels, options) = (folder.join("kernels"), "--source random --blocks 16 --lanes 32 --count 1000");
    output(&mut warpcheck(&format!("gen {options} --out {kernels:?}")));
    let paths: Vec<PathBuf> =
        kernels.read_dir().expect("generated kernels").flatten().map(|entry| entry.path()).collect();
    let ours = seconds(&mut warpcheck(&format!("fuzz {options} --jobs 1 --solve-every 0")));
    println!(
        "{:<36}{ours:>10.3}{:>13.1}",
        "the whole check of 1,000 kernels",
        lli_seconds(&paths, folder, &["-force-interpreter"]) / ours
    );
}
