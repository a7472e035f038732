//! `check` and `validate` of real kernels, against the time that ptxas takes to compile each.

use std::path::{Path, PathBuf};

use crate::measure::{Spread, command, cost, cost_with_status, has, repeat, warpcheck, write};

/// Names a folder of `.ptx` files for sm_86.
const VARIABLE: &str = "WARPCHECK_SAMPLES";
/// Templates give some files hundreds of kernels that are all alike.
const KERNELS_OF_A_FILE: usize = 2;

/// Each file with each of its first kernels.
fn kernels(samples: &Path) -> Vec<(PathBuf, String)> {
    let entries = samples.read_dir().unwrap_or_else(|error| panic!("{}: {error}", samples.display()));
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ptx"));
    paths.sort();
    let mut kernels = Vec::new();
    for path in paths {
        let text = std::fs::read_to_string(&path).expect("PTX is text");
        let names = text.lines().filter_map(|line| line.split_once(".entry ")?.1.split('(').next());
        kernels.extend(names.take(KERNELS_OF_A_FILE).map(|name| (path.clone(), name.to_string())));
    }
    assert!(!kernels.is_empty(), "{} has no PTX with a kernel", samples.display());
    kernels
}

pub fn run(folder: &Path) {
    let Some(samples) = std::env::var_os(VARIABLE) else {
        return println!("skipped, since {VARIABLE} names no folder of PTX");
    };
    if !has(&["ptxas", "nvdisasm"]) {
        return;
    }
    let kernels = kernels(Path::new(&samples));
    println!("{} kernels, each by its median. The brackets have the quickest and the slowest.", kernels.len());
    let cubin = folder.join("kernel.cubin");
    let mut medians = Vec::new();
    for (path, name) in kernels {
        let mut compile = command(&format!("ptxas -arch sm_86 -e {name} {path:?} -o {cubin:?}"));
        cost(&mut compile);
        let listing = write(folder, "kernel.sass", &cost(&mut command(&format!("nvdisasm {cubin:?}"))).output);
        // `unknown` is an answer too.
        let ours = |line: &str| cost_with_status(&mut warpcheck(&format!("{line} --kernel {name}")), &[0, 3]).seconds;
        let times = repeat(|| {
            [
                cost(&mut compile).seconds,
                ours(&format!("check {path:?}")),
                ours(&format!("validate {path:?} {listing:?}")),
            ]
        });
        medians.push(times.map(|time| time.median()));
    }
    println!("  {:<12}{:.3} s", "ptxas", Spread::of(medians.iter().map(|times| times[0])));
    for (column, verb) in [(1, "check"), (2, "validate")] {
        let seconds = Spread::of(medians.iter().map(|times| times[column]));
        let ratio = Spread::of(medians.iter().map(|times| times[column] / times[0]));
        println!("  {verb:<12}{seconds:.3} s, and times as long as ptxas:{ratio}");
    }
}
