//! Deletes each `BREAK` and `YIELD` from what `ptxas` makes of random kernels, to see that the checker notices.
//!
//! `WARPCHECK_MUTATED_KERNELS` sets the kernels for each generation, and `--nocapture` shows the figures.

use std::collections::BTreeMap;

use super::{output_of, validate};
use crate::check::{Searches, Settings, sampled};
use crate::format::ptx;
use crate::generate::{Family, random_kernel, rng};
use crate::kernel::{Kernel, Name, Verdict};
use crate::machine::{self, Execution, Pc};
use crate::run::Subject;
use crate::testing::sass;
use crate::warp::{Mask, Warp};

/// Kernels with their own parts of a listing. Nothing where the tools are missing.
fn compiled(family: Family, lanes: u32) -> Vec<(Kernel, String)> {
    let count = std::env::var("WARPCHECK_MUTATED_KERNELS").map_or(12, |count| count.parse().unwrap());
    let batch = |(arch, seed)| {
        let mut kernels: Vec<Kernel> =
            (0..count).map(|index| random_kernel(family, 12, Some(lanes), &mut rng(seed, index))).collect();
        (0..).zip(&mut kernels).for_each(|(index, kernel)| kernel.interface.name = Name::numbered("k", index));
        let listing = sass(&ptx::write(&kernels).unwrap(), arch)?;
        let own_part = |kernel: Kernel| {
            let is_needed = |section: &&str| {
                let title = section.split_whitespace().nth(1).unwrap_or("");
                !title.contains(".k") || title.ends_with(&format!(".{}", kernel.interface.name))
            };
            let part = listing.split("\n//-").filter(is_needed).collect::<Vec<_>>().join("\n//-");
            (kernel, part)
        };
        Some(kernels.into_iter().map(own_part).collect::<Vec<_>>())
    };
    ["sm_75", "sm_86", "sm_90", "sm_120"].into_iter().zip(0..).map_while(batch).flatten().collect()
}

/// The program without line `deleted`, counted from 1.
fn without(kernel: &Kernel, listing: &str, deleted: usize) -> Subject {
    let lines: Vec<&str> = (1..).zip(listing.lines()).map(|(at, line)| if at == deleted { "" } else { line }).collect();
    output_of(kernel, &lines.join("\n"))
}

/// Over all inputs, each control instruction that some lane executes: its line, its mnemonic and its lanes.
fn control(kernel: &Kernel, subject: &Subject) -> Vec<(usize, &'static str, Mask)> {
    let (program, mut all) = (subject.program().unwrap(), Vec::new());
    for input in sampled(kernel, &Settings::default()) {
        let mut warp = subject.runner().warp(&input);
        let mut execution = program.start(&mut warp);
        machine::run(&mut *execution, &mut warp, 1 << 20, |pc: Pc, lanes: Mask, _: &dyn Execution, _: &Warp| {
            let line = program.line(pc).number().unwrap_or(0);
            all.extend(program.mnemonic(pc).filter(|_| lanes.any()).map(|mnemonic| (line, mnemonic, lanes)));
        });
    }
    all
}

/// How many deletions of `opcode` meet each fate. `thorough` gets a second look at those that pass.
fn fates(opcode: &str, listings: &[(Kernel, String)], thorough: &Settings) -> BTreeMap<&'static str, usize> {
    let (settings, mut fates) = (Settings::default(), BTreeMap::new());
    for (kernel, listing) in listings.iter().filter(|(_, listing)| listing.contains(opcode)) {
        let (looks, whole) = ([&settings, thorough], without(kernel, listing, 0));
        if looks.iter().any(|look| validate(kernel, &whole, look).verdict != Verdict::Ok) {
            continue;
        }
        let before = control(kernel, &whole);
        for (line, _) in (1..).zip(listing.lines()).filter(|(_, text)| text.contains(opcode)) {
            let mutant = without(kernel, listing, line);
            let outcomes = looks.into_iter().map(|look| validate(kernel, &mutant, look));
            let fate = match outcomes.enumerate().find(|(_, outcome)| outcome.verdict != Verdict::Ok) {
                Some((_, outcome)) if !outcome.is_failure() => "unknown",
                Some((0, _)) => "caught",
                Some(_) => "caught at a second look",
                None if before.iter().all(|issue| issue.0 != line) => "no lane executes it",
                None if before.iter().filter(|issue| issue.0 != line).eq(&control(kernel, &mutant)) => {
                    "the same lanes run in the same order"
                }
                None => "lanes run in another order, and all finish with the right result",
            };
            *fates.entry(fate).or_default() += 1;
        }
    }
    eprintln!("deleted {opcode}s: {fates:#?}");
    fates
}

#[test]
fn a_deleted_break_is_caught_unless_it_changes_nothing() {
    let listings = compiled(Family::Mixed, 32);
    let fates = fates(" BREAK ", &listings, &Settings { samples: 200, ..Settings::default() });
    assert!(!fates.contains_key("unknown") && (listings.is_empty() || fates.contains_key("caught")), "{fates:?}");
}

#[test]
fn a_deleted_yield_is_caught_unless_no_schedule_needs_it() {
    let listings = compiled(Family::Sync, 3);
    let searches = Searches { all_schedules: true, ..Searches::default() };
    let fates = fates(" YIELD ", &listings, &Settings { searches, ..Settings::default() });
    assert!(!fates.contains_key("unknown") && (listings.is_empty() || fates.contains_key("caught")), "{fates:?}");
}
