//! What the unit tests share.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use proptest::test_runner::{Config, RngSeed};

/// Runs the same `cases` every time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// `text` with a few of its words and lines dropped, doubled, swapped or cut short.
pub fn mangled(text: &str, seed: u64) -> String {
    use rand::{RngExt, SeedableRng};
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    let separators: &[char] = if rng.random() { &['\n'] } else { &['\n', ' ', ',', '[', ']'] };
    let mut pieces: Vec<&str> = text.split_inclusive(separators).collect();
    for _ in 0..rng.random_range(1..4) {
        let (here, there) = (rng.random_range(0..pieces.len()), rng.random_range(0..pieces.len()));
        match rng.random_range(0..5) {
            0 => pieces[here] = "",
            1 => pieces[here] = pieces[there],
            2 => pieces.swap(here, there),
            3 => pieces[here] = pieces[here].get(..pieces[here].len() / 2).unwrap_or("é"),
            _ => pieces[here] = ["-1 ", "99999999999999999999 ", "0x7fffffffffffffff ", "\" ", "0 "][there % 5],
        }
    }
    pieces.concat()
}

/// Runs `command` on `input`, or says past the test harness that the test is skipped.
pub fn tool(command: &str, input: &str) -> Option<Output> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    let words: Vec<&str> = command.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).stdin(Stdio::from(file.reopen().unwrap())).output();
    output.inspect_err(|_| _ = writeln!(std::io::stderr(), "SKIPPED: {} is not installed", words[0])).ok()
}

/// What NVIDIA's tools make of `ptx` for `arch`, or says that the test is skipped.
pub fn sass(ptx: &str, arch: &str) -> Option<String> {
    tool("ptxas --version", "").and(tool("nvdisasm --version", ""))?;
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(ptx.as_bytes()).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/ptx-to-sass");
    let done = Command::new(script).arg(arch).args([file.path(); 2]).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    Some(std::fs::read_to_string(file.path()).unwrap())
}
