//! warpcheck's speed, as ratios within one run. `cargo bench --bench speed -- lli` runs one part.

mod cores;
mod growth;
mod lli;
mod pass;

use std::process::Command;
use std::time::Instant;

fn warpcheck(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpcheck"));
    command.args(shlex::split(line).expect("quotes are closed"));
    command
}

/// What a command prints. It has to succeed.
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The best of three runs.
fn seconds(command: &mut Command) -> f64 {
    let run = |_| {
        let started = Instant::now();
        output(command);
        started.elapsed().as_secs_f64()
    };
    (0..3).map(run).fold(f64::INFINITY, f64::min)
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts: [(&str, fn()); 4] =
        [("cores", cores::run), ("lli", lli::run), ("pass", pass::run), ("growth", growth::run)];
    for (_, run) in parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name)) {
        run();
        println!();
    }
}
