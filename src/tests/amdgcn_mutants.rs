//! Breaks what `llc` prints for random kernels, one line at a time, to see that the checker notices and where it points.
//!
//! `WARPCHECK_MUTATED_KERNELS` sets the kernels for each processor, and `--nocapture` shows the figures.

use std::collections::BTreeMap;

use super::{output_of, validate};
use crate::check::{Outcome, Settings, Side, sampled};
use crate::format::llvm::{Target, write_module};
use crate::generate::{Family, random_kernel, rng};
use crate::kernel::{Dest, Kernel, Verdict};
use crate::machine::{self, Body, Execution, Pc, Program, execmask};
use crate::run::Subject;
use crate::testing::tool;
use crate::warp::{Mask, Warp};

/// A broken loop may count for ever, and the kernels take some hundred steps.
fn settings() -> Settings {
    Settings { steps_per_operation: Some(2), ..Settings::default() }
}

/// A kernel with its listing.
struct Compiled {
    kernel: Kernel,
    lines: Vec<String>,
}

impl Compiled {
    /// Nothing where `llc` is missing. A listing that is wrong to begin with is left out.
    fn all() -> Vec<Compiled> {
        let count = std::env::var("WARPCHECK_MUTATED_KERNELS").map_or(4, |count| count.parse().unwrap());
        let targets = ["gfx900", "gfx950", "gfx1030", "gfx1100", "gfx1200"].into_iter().zip(0..);
        let compile = |((processor, seed), index)| {
            let kernel = random_kernel(Family::Mixed, 12, Some(32), &mut rng(seed, index));
            let module = write_module([("k", &kernel)], Target::Amdgcn).unwrap();
            let listing = String::from_utf8(tool(&format!("llc-22 -mcpu={processor}"), &module)?.stdout).unwrap();
            Some(Compiled { kernel, lines: listing.lines().map(String::from).collect() })
        };
        let all = targets.flat_map(|target| (0..count).map(move |index| (target, index))).map_while(compile);
        all.filter(|it| validate(&it.kernel, &it.with(0, ""), &settings()).verdict == Verdict::Ok).collect()
    }

    /// The program with `text` in place of line `number`, counted from 1.
    fn with(&self, number: usize, text: &str) -> Subject {
        let lines = (1..).zip(&self.lines).map(|(at, line)| if at == number { text } else { line });
        output_of(&self.kernel, &lines.collect::<Vec<_>>().join("\n"))
    }

    /// The numbers of the lines that start with one of `starts`.
    fn lines_of(&self, starts: &[&str]) -> Vec<usize> {
        let is_wanted = |line: &str| starts.iter().any(|start| line.trim_start().starts_with(start));
        (1..).zip(&self.lines).filter(|(_, line)| is_wanted(line)).map(|(number, _)| number).collect()
    }
}

/// Over all inputs, each line that is issued and its lanes, with whether the lanes matter to it.
fn issues(kernel: &Kernel, subject: &Subject) -> Vec<(usize, Mask, bool)> {
    let executable = subject.program().unwrap();
    let program: &Program<execmask::Instr> = executable.program().downcast_ref().unwrap();
    let mut all = Vec::new();
    for input in sampled(kernel, &settings()) {
        let mut warp = subject.runner().warp(&input);
        let mut execution = executable.start(&mut warp);
        machine::run(&mut *execution, &mut warp, 20_000, |pc: Pc, lanes, _: &dyn Execution, _: &Warp| {
            match &program.instructions[pc].body {
                Body::Data(stretch) => all.extend(
                    program.code.ops[stretch.clone()]
                        .iter()
                        .map(|op| (op.line.number().unwrap_or(0), lanes, !matches!(op.dest(), Some(Dest::Warp(_))))),
                ),
                _ => all.push((0, lanes, false)),
            }
        });
    }
    all
}

fn is_pointed_at(outcome: &Outcome, line: usize) -> bool {
    outcome.spots.iter().any(|spot| (spot.side, spot.line) == (Side::After, line))
}

#[test]
fn a_deleted_exec_restore_is_caught_unless_it_changes_nothing() {
    let (settings, thorough) = (settings(), Settings { samples: 100, ..settings() });
    let mut fates = BTreeMap::<&str, usize>::new();
    for compiled in Compiled::all() {
        let kernel = &compiled.kernel;
        let before = issues(kernel, &compiled.with(0, ""));
        let vector_work = |issues: &[(usize, Mask, bool)]| -> Vec<_> {
            issues.iter().filter(|&&(_, lanes, is_vector)| is_vector && lanes.any()).copied().collect()
        };
        for line in compiled.lines_of(&["s_or_b64 exec, exec,", "s_or_b32 exec_lo, exec_lo,"]) {
            let mutant = compiled.with(line, "");
            let outcome = validate(kernel, &mutant, &settings);
            let fate = if outcome.is_failure() {
                "caught"
            } else if outcome.verdict != Verdict::Ok {
                assert!(outcome.message.contains("did not end"), "{}", outcome.message);
                "unknown: a loop counts on past the step bound"
            } else if validate(kernel, &mutant, &thorough).is_failure() {
                "caught only with more inputs"
            } else if !before.windows(2).any(|pair| pair[0].0 == line && pair[0].1 != pair[1].1) {
                "never brings a lane back"
            } else if vector_work(&before) == vector_work(&issues(kernel, &mutant)) {
                "a later restore comes before any vector instruction"
            } else {
                "the lanes miss only work that leaves memory the same"
            };
            *fates.entry(fate).or_default() += 1;
        }
    }
    eprintln!("deleted EXEC restores: {fates:#?}");
    let count = |fate| fates.get(fate).copied().unwrap_or(0);
    assert!(4 * count("caught") >= 3 * fates.values().sum::<usize>(), "{fates:?}");
}

#[test]
fn a_finding_points_at_the_instruction_that_was_changed() {
    let settings = settings();
    let (mut caught, mut located) = (0, 0);
    for compiled in Compiled::all() {
        let kernel = &compiled.kernel;
        for (right, wrong) in [("v_xor_b32", "v_or_b32"), ("v_mul_lo_u32", "v_mul_hi_u32")] {
            for line in compiled.lines_of(&[right]) {
                let outcome =
                    validate(kernel, &compiled.with(line, &compiled.lines[line - 1].replace(right, wrong)), &settings);
                caught += usize::from(outcome.verdict == Verdict::Mismatch);
                located += usize::from(is_pointed_at(&outcome, line));
            }
        }
    }
    eprintln!("changed instructions: {caught} give a mismatch, and {located} of those point at the changed line");
    // The rest give a value that the source holds too, often 0, and are noticed at a later line.
    assert!(3 * located >= caught);
}
