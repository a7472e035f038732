//! Blocks of 256 threads with the race detector on, against Oclgrind with its own.

use std::path::Path;

use crate::measure::{command, cost, has, repeat, warpcheck, write};

/// Each kernel of `blocks.cl`, and the rounds that keep Oclgrind busy for about a second.
const KERNELS: [(&str, u32); 3] = [("reduction", 80), ("product", 12), ("sort", 15)];

pub fn run(folder: &Path) {
    if !has(&["oclgrind-kernel", "clang-22"]) {
        return;
    }
    println!("times as fast as Oclgrind with --data-races");
    write(folder, "blocks.cl", include_str!("blocks.cl"));
    cost(command("clang-22 -target nvptx64 -O2 -S -emit-llvm blocks.cl").current_dir(folder));
    let words = (0..1024).map(|word| word.to_string()).collect::<Vec<_>>().join(",");
    for (kernel, rounds) in KERNELS {
        let oclgrind = |rounds| {
            let arguments = format!("<size=4096 range=0:1:1023>\n<size=4096 fill=0 dump>\n<size=4> {rounds}");
            write(folder, "launch", &format!("blocks.cl\n{kernel}\n1024 1 1\n256 1 1\n{arguments}\n"));
            cost(command("oclgrind-kernel --num-threads 1 --data-races launch").current_dir(folder))
        };
        let launch = format!("--threads 256 --groups 4 --buffer arg0={words} --arg arg2={rounds}");
        let mut ours = warpcheck(&format!("run blocks.ll --kernel {kernel} {launch} --races --no-trace --json"));
        let [ratio] = repeat(|| {
            // Oclgrind's time to compile is left out. Ours to start and to read is not.
            let (theirs, idle, ours) = (oclgrind(rounds), oclgrind(0), cost(ours.current_dir(folder)));
            let dumped = theirs.output.lines().filter_map(|line| line.split_once(" = ")?.1.parse().ok());
            assert_eq!(ours.json()["memory"]["arg1"], serde_json::json!(dumped.collect::<Vec<u64>>()));
            [(theirs.seconds - idle.seconds) / ours.seconds]
        });
        println!("  {kernel:<12}{ratio}");
    }
}
