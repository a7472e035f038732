//! Runs commands, and says what they cost.

use std::fmt;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const RUNS: usize = 5;

/// A command line, split as a shell would.
pub fn command(line: &str) -> Command {
    let words = shlex::split(line).expect("quotes are closed");
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

pub fn warpcheck(line: &str) -> Command {
    command(&format!("{:?} {line}", env!("CARGO_BIN_EXE_warpcheck")))
}

/// Whether all of `tools` can be started. If not, it says that the part is skipped.
pub fn has(tools: &[&str]) -> bool {
    let missing = tools.iter().find(|tool| Command::new(tool).arg("--version").output().is_err());
    missing.inspect(|tool| println!("skipped, since {tool} is not installed")).is_none()
}

pub fn write(folder: &Path, name: &str, text: &str) -> PathBuf {
    let path = folder.join(name);
    std::fs::write(&path, text).expect("a temporary file is written");
    path
}

pub struct Cost {
    /// Of CPU time, with that of its children.
    pub seconds: f64,
    /// At the peak.
    pub bytes: f64,
    pub output: String,
}

impl Cost {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.output).expect("the output is JSON")
    }
}

/// Runs a command that has to succeed.
pub fn cost(command: &mut Command) -> Cost {
    cost_with_status(command, &[0])
}

/// Runs a command that has to exit with one of `statuses`.
pub fn cost_with_status(command: &mut Command, statuses: &[i32]) -> Cost {
    let mut log = tempfile::tempfile().expect("a temporary file");
    let child = command.stdout(log.try_clone().expect("a second handle")).spawn().map(|child| child.id() as i32);
    let child = child.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    // SAFETY: zeroes are a valid `rusage`, and `wait4` writes only to the two places that it is given.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        assert_eq!(libc::wait4(child, &mut status, 0, &mut usage), child);
        (status, usage)
    };
    let mut output = String::new();
    log.rewind().and_then(|()| log.read_to_string(&mut output)).expect("the output is text");
    assert!(libc::WIFEXITED(status) && statuses.contains(&libc::WEXITSTATUS(status)), "{command:?} failed:\n{output}");
    let seconds = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    Cost { seconds: seconds.iter().sum(), bytes: usage.ru_maxrss as f64 * 1024.0, output }
}

/// Several measurements of one thing, in order.
pub struct Spread(Vec<f64>);

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Spread {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Spread(values)
    }

    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(1);
        let (lowest, highest) = (self.0[0], self.0[self.0.len() - 1]);
        write!(f, "{:7.digits$} [{lowest:.digits$}, {highest:.digits$}]", self.median())
    }
}

/// Takes each of some figures in every run. Both sides of a ratio belong in one run, since a computer's pace drifts.
pub fn repeat<const N: usize>(mut run: impl FnMut() -> [f64; N]) -> [Spread; N] {
    let runs: Vec<[f64; N]> = (0..RUNS).map(|_| run()).collect();
    std::array::from_fn(|figure| Spread::of(runs.iter().map(|run| run[figure])))
}
