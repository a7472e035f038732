//! The share of `fuzz --pass` that is not spent inside `llc`.

use std::process::Command;
use std::time::Instant;

use crate::warpcheck;

const LLC: &str = "llc-22";
const KERNELS: u64 = 500;

pub fn run() {
    if Command::new(LLC).arg("--version").output().is_err() {
        return println!("skipped the share of `fuzz --pass`: {LLC} is not installed");
    }
    let log = tempfile::NamedTempFile::new().expect("a temporary file");
    // The shell that holds the stopwatch counts against us.
    let script = format!(r#"TIMEFORMAT=%R; {{ time {LLC} -mcpu=gfx950 "$0" -o "$1" 2>&3; }} 3>&2 2>>"$2""#);
    let timed = shlex::try_join(["bash", "-c", &script, "{in}", "{out}", &log.path().to_string_lossy()]);
    // The title of every group has " on " in it, so nothing is shrunk.
    let mut fuzz = warpcheck(&format!("fuzz --count {KERNELS} --jobs 1 --json --suppress ' on ' --pass"));
    let started = Instant::now();
    let output = fuzz.arg(timed.expect("no word has a NUL")).output().expect("warpcheck runs");
    let all = started.elapsed().as_secs_f64();
    let summary: serde_json::Value = serde_json::from_slice(&output.stdout).expect("the summary is JSON");
    assert_eq!(summary["kernels"], KERNELS);
    let times = std::fs::read_to_string(log.path()).expect("the times are written");
    let inside: f64 = times.lines().filter_map(|line| line.replace(',', ".").parse::<f64>().ok()).sum();
    println!("fuzz --pass: {KERNELS} kernels in {all:.1} s, {:.1}% of it outside {LLC}", 100.0 * (1.0 - inside / all));
}
