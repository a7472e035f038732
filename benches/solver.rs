//! The solver's graphs a second, beside random graphs behind a filter. With the argument `agreement`,
//! 10,000 of its graphs on every machine instead. Any other argument picks the requirements that end so.

use std::process::{Command, Stdio};

const WARPCHECK: &str = env!("CARGO_BIN_EXE_warpcheck");

/// For each size, from common to rare.
const RACES: [(u32, &str); 11] = [
    (8, "irreducible"),
    (8, "needs-init=3,early-join"),
    (8, "irreducible,loop-depth=6"),
    (16, "irreducible"),
    (16, "needs-init=3,early-join"),
    (16, "irreducible,loop-depth=12"),
    (16, "irreducible,loop-depth=8,exits=4"),
    (32, "irreducible"),
    (32, "needs-init=3,early-join"),
    (32, "irreducible,loop-depth=22"),
    (32, "irreducible,loop-depth=12,exits=6"),
];

/// Every requirement, and its opposite.
const AGREEMENT: [(u32, &str); 20] = [
    (8, "irreducible"),
    (16, "not-irreducible,not-acyclic"),
    (24, "acyclic"),
    (16, "loop-depth=4"),
    (10, "not-loop-depth=1"),
    (12, "loop-exits=4"),
    (10, "not-loop-exits=1,irreducible"),
    (20, "exits=5"),
    (9, "not-exits=1"),
    (12, "early-join"),
    (9, "not-early-join,loop-depth=2"),
    (14, "needs-init=4"),
    (8, "not-needs-init=0"),
    (10, "shared-predicate"),
    (10, "not-shared-predicate"),
    (20, "nesting=9"),
    (8, "not-nesting=1"),
    (9, "irreducible,early-join,exits=2"),
    (9, "acyclic,needs-init=2,shared-predicate"),
    (32, "irreducible,loop-depth=3,loop-exits=3"),
];

/// The processor time of all children that have ended, so that a busy machine does not skew the figures.
fn seconds_of_children() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, and the call writes only to the one that it is given.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

/// The kernels that `gen` writes in about `seconds` of processor time, and the time that it really had.
fn generate(options: &str, seconds: u32) -> (usize, f64) {
    let (started, mut made) = (seconds_of_children(), 0);
    // The filter gives up after a million misses, and is then started again.
    for seed in (0..).take_while(|_| seconds_of_children() - started < f64::from(seconds) - 0.5) {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let script =
            format!(r#"ulimit -t {seconds}; exec "$0" gen {options} --seed {seed} --count 1000000 --out "$1""#);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, WARPCHECK]).arg(folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        let status = shell.status().expect("sh runs");
        made += folder.path().read_dir().expect("the folder is there").count();
        assert!(status.code().is_none() || options.contains("random"), "`gen {options}` ended early");
    }
    (made, seconds_of_children() - started)
}

fn race(ending: &str) {
    println!("{:<8}{:<38}{:>9}{:>11}{:>10}", "blocks", "graphs a second", "solver", "filter", "ratio");
    for (blocks, require) in RACES.into_iter().filter(|(_, require)| require.ends_with(ending)) {
        let options = |source| format!("--source {source} --blocks {blocks} --require {require}");
        let [(made, seconds), (found, spent)] = [("smt", 4), ("random", 1)].map(|(source, seconds)| {
            // Too few graphs give no rate, so a slow side gets a longer turn.
            Some(generate(&options(source), seconds))
                .filter(|(graphs, _)| *graphs >= 50)
                .unwrap_or_else(|| generate(&options(source), 40))
        });
        // A filter that found nothing is taken to be about to find one.
        let (solver, filter) = (made as f64 / seconds, found.max(1) as f64 / spent);
        let (below, above) = if found == 0 { ("<", ">") } else { ("", "") };
        let (ratio, filter) = (format!("{above}{:.2}", solver / filter), format!("{below}{filter:.3}"));
        println!("{blocks:<8}{require:<38}{solver:>9.1}{filter:>11}{ratio:>10}");
    }
}

/// `fuzz` stops with an error at a graph that the analyses do not confirm.
fn agreement() {
    let mut total = 0;
    for (blocks, require) in AGREEMENT {
        let options = format!("fuzz --blocks {blocks} --require {require} --count 500 --machine all --jobs 1 --json");
        let output = Command::new(WARPCHECK).args(options.split(' ')).output().expect("warpcheck runs");
        assert!(
            output.status.success(),
            "{options}: {}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
        let summary: serde_json::Value = serde_json::from_slice(&output.stdout).expect("the summary is JSON");
        println!("{blocks:<4}{require:<42}{} kernels, {} unknown", summary["kernels"], summary["unknown"]);
        total += summary["kernels"].as_u64().expect("the summary counts kernels");
    }
    println!("{total} kernels and no finding, in {:.0} s of processor time", seconds_of_children());
}

fn main() {
    match std::env::args().skip(1).find(|argument| !argument.starts_with("--")).unwrap_or_default().as_str() {
        "agreement" => agreement(),
        ending => race(ending),
    }
}
