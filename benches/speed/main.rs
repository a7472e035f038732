//! warpcheck's speed beside that of its peers. docs/speed.md has the figures and the method.
//!
//! `cargo bench --features smt --bench speed` prints the main table. Words after `--` choose parts, as in `-- loops`.

mod cores;
mod growth;
mod lli;
mod measure;
mod oclgrind;
mod pass;
mod ptxas;
mod spin;

use std::path::Path;
use std::process::ExitCode;

/// Each part gets an empty folder.
type Part = (&'static str, fn(&Path));

const USUAL: [Part; 7] = [
    ("blocks", oclgrind::run),
    ("loops", lli::loops),
    ("whole", lli::whole_check),
    ("search", spin::verdicts),
    ("pass", pass::run),
    ("samples", ptxas::run),
    ("growth", growth::run),
];
const BY_NAME_ONLY: [Part; 2] = [("states", spin::states), ("cores", cores::run)];

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let all = [&USUAL[..], &BY_NAME_ONLY].concat();
    let mut parts = if words.is_empty() { USUAL.to_vec() } else { Vec::new() };
    for word in &words {
        let Some(&part) = all.iter().find(|(name, _)| name == word) else {
            let names: Vec<&str> = all.iter().map(|&(name, _)| name).collect();
            eprintln!("there is no part `{word}`: choose from {}", names.join(", "));
            return ExitCode::FAILURE;
        };
        parts.push(part);
    }
    println!("Medians of {} runs, by CPU time. The lowest and the highest are in brackets.", measure::RUNS);
    for (name, run) in parts {
        print!("\n{name}: ");
        run(tempfile::tempdir().expect("a temporary folder").path());
    }
    ExitCode::SUCCESS
}
