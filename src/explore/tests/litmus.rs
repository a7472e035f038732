//! The progress litmus tests of Sorensen et al., with their verdicts and what a GPU did.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;

use super::*;
use crate::machine::{self, Kind, Options};

#[derive(Deserialize)]
struct Suite {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    threads: Vec<Vec<Instruction>>,
    terminates: BTreeMap<String, bool>,
    finished_in_one_warp: BTreeMap<String, bool>,
}

#[derive(Deserialize)]
struct Instruction {
    loc: u32,
    write: Option<u32>,
    check: Option<u32>,
    target: Option<usize>,
}

fn tests() -> Vec<Test> {
    let Some(folder) = std::env::var_os("WARPCHECK_DATA") else {
        eprintln!("skipped: WARPCHECK_DATA does not name the folder with progress-litmus.json");
        return Vec::new();
    };
    let text = std::fs::read_to_string(std::path::Path::new(&folder).join("progress-litmus.json")).unwrap();
    let Suite { tests } = serde_json::from_str(&text).unwrap();
    assert_eq!(tests.len(), 483);
    tests
}

impl Test {
    fn kernel(&self) -> Kernel {
        let last = self.threads.len() - 1;
        let cases: String = (0..last).map(|lane| format!(", {lane}: t{lane}_0")).collect();
        let mut text = format!("lanes {}\nglobal m[2]\nentry: switch lane, t{last}_0{cases}\n", last + 1);
        for (lane, thread) in self.threads.iter().enumerate() {
            for (step, Instruction { loc, write, check, target }) in thread.iter().enumerate() {
                let access = match (write, check) {
                    (Some(value), Some(_)) => format!("v = exch m[{loc}], {value}"),
                    (Some(value), None) => format!("store.volatile m[{loc}], {value}"),
                    (None, _) => format!("v = load.volatile m[{loc}]"),
                };
                let next = format!("t{lane}_{}", step + 1);
                let end = check.zip(*target).map_or(format!("jump {next}"), |(check, target)| {
                    format!("v = eq v, {check}\nbranch v, t{lane}_{target}, {next}")
                });
                writeln!(text, "t{lane}_{step}: {access}\n{end}").unwrap();
            }
            writeln!(text, "t{lane}_{}: exit", thread.len()).unwrap();
        }
        text.parse().unwrap()
    }

    fn finishes_on(&self, machine: &str) -> bool {
        let kernel = self.kernel();
        let program = (Kind::named(machine).unwrap().lower)(&kernel, &Options::default()).unwrap();
        let mut warp = program.code().warp(&kernel.interface);
        match machine::run(
            &mut *program.start(&mut warp),
            &mut warp,
            1_000_000,
            |_, _, _: &dyn machine::Execution, _: &_| {},
        ) {
            Ending::Finished => true,
            Ending::Repeats { .. } | Ending::Stuck => false,
            other => panic!("{} on {machine}: {other:?}", self.name),
        }
    }
}

#[test]
fn every_published_verdict_is_reproduced_with_and_without_reductions() {
    let (tests, mut verdicts) = (tests(), 0);
    for test in &tests {
        let kernel = test.kernel();
        for (progress, fairness) in
            MODELS.into_iter().flat_map(|model| [(model, Fairness::Weak), (model, Fairness::Strong)])
        {
            let key = if progress == Progress::Unfair {
                "unfair".into()
            } else {
                format!("{progress}_{fairness}").replace('-', "_")
            };
            for without in [&[][..], &Reduction::ALL] {
                let hangs = can_hang(&kernel, &settings(progress, fairness, without));
                assert_eq!(!hangs, test.terminates[&key], "{} under {key}, without {without:?}", test.name);
            }
        }
        verdicts += test.terminates.len();
    }
    assert!(tests.is_empty() || verdicts == 5313);
    eprintln!("{verdicts} published verdicts agree");
}

#[test]
fn barriers_finishes_all_that_weak_fairness_does() {
    let tests = tests();
    for machine in ["hanoi", "barriers"].into_iter().filter(|_| !tests.is_empty()) {
        let results: Vec<_> = tests.iter().map(|test| (test, test.finishes_on(machine))).collect();
        let agreed =
            results.iter().filter(|(test, finishes)| test.finished_in_one_warp["independent"] == *finishes).count();
        let fair: Vec<_> = results.iter().filter(|(test, _)| test.terminates["fair_weak"]).collect();
        let starved: Vec<&str> = fair.iter().filter(|(_, finishes)| !finishes).map(|(test, _)| &*test.name).collect();
        eprintln!(
            "{machine} agrees with the GPU on {agreed} of 483, and hangs on {} of {}: {starved:?}",
            starved.len(),
            fair.len()
        );
        assert_eq!(fair.len(), 323);
        assert_eq!(starved.is_empty(), machine == "barriers");
    }
}
