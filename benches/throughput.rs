//! Kernels a second through the whole of `fuzz`, on one core and on two.

use std::process::Command;
use std::time::Instant;

/// Kernels a second, at the best of three runs.
fn rate(options: &str, jobs: u32) -> f64 {
    let run = |_| {
        let started = Instant::now();
        let mut fuzz = Command::new(env!("CARGO_BIN_EXE_warpcheck"));
        let output =
            fuzz.args(format!("fuzz --json --jobs {jobs} {options}").split(' ')).output().expect("warpcheck runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let summary: serde_json::Value = serde_json::from_slice(&output.stdout).expect("the summary is JSON");
        summary["kernels"].as_f64().expect("the summary counts kernels") / started.elapsed().as_secs_f64()
    };
    (0..3).map(run).fold(0.0, f64::max)
}

fn main() {
    println!("{:<44}{:>10}{:>11}{:>7}", "kernels a second", "one core", "two cores", "ratio");
    for options in ["--source random --blocks 16 --count 20000", "--source random --blocks 40 --count 8000"] {
        let (one, two) = (rate(options, 1), rate(options, 2));
        println!("{options:<44}{one:>10.0}{two:>11.0}{:>7.2}", two / one);
    }
}
