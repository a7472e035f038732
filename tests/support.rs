//! Runs the binary, and finds what lies outside the project.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn first_result(&self) -> Value {
        let result = self.json()["results"][0].take();
        assert!(result.is_object(), "{}{}", self.stdout, self.stderr);
        result
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    /// The verdict of each result in the JSON, joined by spaces.
    #[track_caller]
    pub fn verdicts(&self) -> String {
        let json = self.json();
        let results = json["results"].as_array().unwrap();
        results.iter().map(|result| result["verdict"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

/// The binary with the words of `line`, which a shell would split, to run in the project's root.
pub fn command(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpcheck"));
    command.args(shlex::split(line).unwrap()).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub fn warpcheck(line: &str) -> Ran {
    warpcheck_reading(line, "")
}

/// Gives `input` to standard input, which the path `-` names.
pub fn warpcheck_reading(line: &str, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that refuses its arguments reads nothing.
    _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// The program that `lower` makes of a text.
#[track_caller]
pub fn lowered(kernel: &str, machine: &str) -> String {
    warpcheck_reading(&format!("lower - --to {machine}"), kernel).exits(0).stdout
}

/// The first result of `check` on a text.
#[track_caller]
pub fn check(text: &str, options: &str) -> Value {
    warpcheck_reading(&format!("check - {options} --json"), text).first_result()
}

/// The first result of `validate` on two texts.
#[track_caller]
pub fn validate(before: &str, after: &str, options: &str) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, before).unwrap();
    warpcheck_reading(&format!("validate {:?} - {options} --json", file.path()), after).first_result()
}

/// Asserts a result's verdict, and that its message or its notes have each of `phrases`.
#[track_caller]
pub fn says(result: &Value, verdict: &str, phrases: &[&str]) {
    let words = format!("{} {}", result["message"], result["notes"]);
    assert!(result["verdict"] == verdict && phrases.iter().all(|phrase| words.contains(phrase)), "{result}");
}

/// A file of the project.
pub fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// Says so past the test harness, which hides what a passing test prints.
pub fn skip(why: &str) {
    _ = writeln!(std::io::stderr(), "SKIPPED {}: {why}", std::thread::current().name().unwrap_or("a test"));
}

/// A file in the folder that `WARPCHECK_DATA` names. Without it, the test is said to be skipped.
pub fn data(name: &str) -> Option<PathBuf> {
    let path =
        std::env::var_os("WARPCHECK_DATA").map(|folder| Path::new(&folder).join(name)).filter(|path| path.exists());
    path.or_else(|| {
        skip(&format!("set WARPCHECK_DATA to a folder that holds {name}"));
        None
    })
}

/// Whether an outside tool can be run. If not, the test is said to be skipped.
pub fn has_tool(name: &str) -> bool {
    let found = Command::new(name).arg("--version").output().is_ok();
    if !found {
        skip(&format!("{name} is not installed"));
    }
    found
}
