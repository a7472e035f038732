//! Breaks each control instruction of lowered programs, and checks that the proofs are not fooled.
//!
//! A mutant is caught, or proved harmless. One that is called harmless is also run on many inputs,
//! which must agree.

use std::collections::BTreeMap;

use super::validate;
use crate::check::{Searches, Settings};
use crate::explore::paths::{Claim, Facts};
use crate::explore::{self, Reduction};
use crate::generate::exhaustive::{Exhaustive, steered_by_input};
use crate::generate::{Family, pick, random_kernel, rng};
use crate::kernel::{Kernel, Op, Verdict};
use crate::machine::{Executable, MACHINES, Options, Pc, Reconverge, parse_program, text};
use crate::run::{Origin, Subject};

/// Words that can stand in for each other.
const ALIKE: [&[&str]; 7] = [
    &["s_and_b64", "s_or_b64", "s_xor_b64", "s_andn2_b64"],
    &["s_and_saveexec", "s_or_saveexec", "s_andn2_saveexec"],
    &["s_branch", "s_cbranch_execz", "s_cbranch_execnz", "s_cbranch_vccz"],
    &["BSYNC", "BREAK"],
    &["B0", "B1", "B2"],
    &["exec", "vcc", "s0", "s1", "s2", "0"],
    &["p2", "p3", "p4", "0", "1"],
];

/// The program's text with one control instruction or predicate define deleted, swapped with a neighbour, or changed.
fn mutants(program: &dyn Executable) -> Vec<String> {
    let listing = program.listing();
    let labels: Vec<&str> = listing.iter().filter_map(|line| line.text.strip_suffix(':')).collect();
    let mut all = Vec::new();
    for (at, line) in listing.iter().enumerate() {
        let words: Vec<&str> = line.text.split_whitespace().collect();
        let defines = words.windows(2).any(|pair| pair[1] == "=" && ALIKE[5..].concat().contains(&pair[0]));
        if !defines && line.pc.and_then(|pc: Pc| program.mnemonic(pc)).is_none() {
            continue;
        }
        let mut mutate = |change: &dyn Fn(&mut Vec<text::ListingLine>)| {
            let mut changed = listing.clone();
            change(&mut changed);
            all.push(text::print(program.machine(), program.code(), &changed));
        };
        mutate(&|lines| _ = lines.remove(at));
        for other in [at.wrapping_sub(1), at + 1].into_iter().filter(|&other| other < listing.len()) {
            mutate(&|lines| lines.swap(at, other));
        }
        for (position, word) in words.iter().enumerate() {
            let (bare, comma) = word.strip_suffix(',').map_or((*word, ""), |bare| (bare, ","));
            let others: Vec<String> = match bare.strip_prefix('@') {
                Some(guard) => vec![format!("@!{guard}"), String::new()],
                None => {
                    let kin =
                        ALIKE.into_iter().chain([&labels[..]]).find(|kin| kin.contains(&bare)).unwrap_or_default();
                    kin.iter().filter(|&&other| other != bare).map(|other| format!("{other}{comma}")).collect()
                }
            };
            for other in others {
                mutate(&|lines| {
                    lines[at].text = [&words[..position], &[&other], &words[position + 1..]].concat().join(" ")
                });
            }
        }
    }
    all
}

/// For each machine, how many mutants got each verdict.
#[derive(Default)]
struct Score(BTreeMap<&'static str, BTreeMap<Verdict, u64>>);

impl Score {
    fn add(&mut self, kernel: &Kernel, options: &Options, verdict: impl Fn(Box<dyn Executable>) -> Verdict) {
        for machine in MACHINES {
            let Ok(program) = (machine.lower)(kernel, options) else { continue };
            let mutants = mutants(&*program);
            if verdict(program) == Verdict::Ok {
                // Some changes are no longer programs: a literal cannot be written to.
                for mutant in mutants.iter().filter_map(|text| parse_program(text).ok()) {
                    *self.0.entry(machine.name).or_default().entry(verdict(mutant)).or_default() += 1;
                }
            }
        }
    }

    /// Prints the table, and gives how many mutants are caught, harmless, and neither.
    fn report(&self) -> (u64, u64, u64) {
        self.0.iter().fold((0, 0, 0), |totals, (machine, verdicts)| {
            let count = |verdict| verdicts.get(&verdict).copied().unwrap_or(0);
            let (harmless, unknown) = (count(Verdict::Ok), count(Verdict::Unknown));
            let caught = verdicts.values().sum::<u64>() - harmless - unknown;
            eprintln!("{machine:10} {caught:7} caught {harmless:7} harmless {unknown:5} unknown");
            (totals.0 + caught, totals.1 + harmless, totals.2 + unknown)
        })
    }
}

fn is_full() -> bool {
    std::env::var_os("WARPCHECK_FULL").is_some()
}

#[test]
fn each_mutant_is_caught_or_proved_harmless_on_all_paths() {
    let (graphs, mut score) = (Exhaustive::new(5), Score::default());
    let settings = Settings { samples: 24, max_steps: 20_000, ..Settings::default() };
    for index in 0..if is_full() { 40 } else { 2 } {
        let rng = &mut rng(8, index);
        let kernel = match index % 4 {
            1 => random_kernel(Family::Mixed, 8, Some(3), rng),
            _ => steered_by_input(&graphs.shape(index * 7919 % graphs.count()).unwrap(), 3, rng),
        };
        let (bx, reconverge) = pick(rng, &[(1, Reconverge::Ipdom), (8, Reconverge::Ipdom), (8, Reconverge::Early)]);
        let (facts, of_runs) = (Facts::of(&kernel).unwrap(), &settings);
        score.add(&kernel, &Options { bx, reconverge, fault: None }, |program| {
            let (sides, settings) =
                (Default::default(), &explore::Settings { max_states: 20_000, max_megabytes: 4, ..Default::default() });
            let proof = Claim { facts: &facts, program: &*program, lanes: 3, sides, vary_sides: false, settings }
                .prove()
                .unwrap();
            if proof.failure.is_none() && proof.bound.is_none() {
                let settings = &explore::Settings { without: Reduction::ALL.into(), ..settings.clone() };
                let claim = Claim { facts: &facts, program: &*program, lanes: 3, sides, vary_sides: false, settings };
                assert!(claim.prove().unwrap().failure.is_none(), "only reductions prove\n{}", program.text());
            }
            let (text, subject) = (program.text(), Subject::Program(program, Origin::Written));
            match (proof.failure, proof.bound) {
                (Some(failure), _) if failure.verdict != Verdict::Unknown => failure.verdict,
                (None, None) => {
                    let outcome = validate(&kernel, &subject, of_runs);
                    assert!(!outcome.is_failure(), "proved, but {}\n{kernel}\n{text}", outcome.message);
                    Verdict::Ok
                }
                _ => Some(validate(&kernel, &subject, of_runs).verdict)
                    .filter(|&verdict| verdict != Verdict::Ok)
                    .unwrap_or(Verdict::Unknown),
            }
        });
    }
    let (caught, harmless, unknown) = score.report();
    assert!(caught > harmless && harmless > 0 && unknown * 200 < caught, "{caught} {harmless} {unknown}");
}

#[test]
fn each_mutant_of_a_waiting_kernel_is_caught_or_proved_harmless_on_all_schedules() {
    let mut score = Score::default();
    for index in 0..if is_full() { 12 } else { 3 } {
        let kernel = random_kernel(Family::Sync, 0, Some(3), &mut rng(8, index));
        // A mutant that counts for ever repeats no state, but leaves its path. Kernels with syncs have no such proof.
        let mut searches =
            Searches { all_schedules: true, all_paths: !kernel.ops().any(Op::is_sync), ..Searches::default() };
        (searches.explore.max_states, searches.explore.max_megabytes) = (2000, 2);
        let settings = Settings { searches, max_steps: 1000, ..Settings::default() };
        score.add(&kernel, &Options::default(), |program| {
            validate(&kernel, &Subject::Program(program, Origin::Written), &settings).verdict
        });
    }
    let (caught, harmless, unknown) = score.report();
    assert!(caught > 0 && harmless > 0 && unknown * 20 < caught, "{caught} {harmless} {unknown}");
}
