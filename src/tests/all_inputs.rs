//! `--all-inputs` against its definition, on kernels that have few enough inputs to try them all.

use std::collections::BTreeMap;

use rand::RngExt;

use super::validate;
use crate::check::{Settings, Solving};
use crate::generate::{Rng, pick, rng};
use crate::kernel::{ArgValue, Interface, Kernel, Verdict};
use crate::machine::MACHINES;
use crate::run::{Origin, Subject};

const DECLARATIONS: &str = "kernel k\nlanes 2\ninput in[1]\nglobal out[2 * lanes]\nglobal both[2]\n\
    constant table[4] = 3, 0, 258, 1\nprivate own[2]\narg.2 u = 0\narg.2 v[lanes] = 0, 0\n";

/// `%` is a register to write, and `$` an operand.
const STATEMENTS: &[&str] = &[
    "% = add $, $",
    "% = sub.8 $, $",
    "% = mul.64 $, $",
    "% = and $, $",
    "% = or $, $",
    "% = xor $, $",
    "% = shl $, $",
    "% = ltu $, $",
    "% = eq $, $",
    "% = select $, $, $",
    "% = divu $, $",
    "% = sext.2 $",
    "% = poison_if $, $",
    "% = select $, $, ?undef",
    "% = and $, ?undef",
    "% = freeze $",
    "% = load table[$]",
    "% = load.8 table[$]",
    "t = add.64 &table, $\n% = load.16 [t]",
    "store.8 own[$], $",
    "store own[0], $\n% = load.16 own[$]",
    "% = load own[1]",
    "store.16 both[$], $",
    "% = load both[$]",
    "% = atomic_add both[0], $",
    "% = cas both[1], $, $",
    "% = ballot $",
    "% = shuffle $, $",
    "% = readfirst $",
    "t = ltu $, 3\nassume t",
];

fn fill(template: &str, rng: &mut Rng) -> String {
    let word = |letter: char| match letter {
        '%' => pick(rng, &["x", "y", "z"]).into(),
        '$' => pick(rng, &["x", "y", "z", "x", "y", "z", "u", "v", "lane", "0", "1", "2"]).into(),
        other => other.to_string(),
    };
    template.chars().map(word).collect()
}

/// A kernel's lines. Those that are `None` take any statement.
const FRAME: [Option<&str>; 13] = [
    Some("entry:\nz = load in[0]\nz = and z, 1\nx = mov u\ny = mov v"),
    None,
    Some("branch $, then, join\nthen:"),
    None,
    None,
    Some("switch $, join, 1: again, 2: end\nagain:"),
    None,
    Some("n = add n, 1\nt = and $, 3\nt = ltu n, t\nbranch t, again, join\njoin:"),
    None,
    Some("jump end\nend:"),
    None,
    Some("store out[lane], x"),
    Some("t = add lane, 2\nstore.8 out[t], $\nexit"),
];

fn line(position: usize, rng: &mut Rng) -> String {
    fill(FRAME[position].unwrap_or_else(|| pick(rng, STATEMENTS)), rng) + "\n"
}

fn every_input(first: &Interface) -> impl Iterator<Item = Interface> {
    (0..128).map(|bits: u64| {
        let mut input = first.clone();
        input.buffers[0].initial = vec![bits as u32 >> 6];
        input.arguments[0].value = ArgValue::Uniform(bits & 3);
        input.arguments[1].value = ArgValue::PerLane(vec![bits >> 2 & 3, bits >> 4 & 3]);
        input
    })
}

#[test]
fn a_proof_is_given_only_where_no_input_fails() {
    let plain = Settings { samples: 0, max_steps: 100_000, ..Settings::default() };
    let proving = Settings { solving: Solving { all_inputs: true, ..Solving::default() }, ..plain.clone() };
    let mut answers = BTreeMap::<(bool, Verdict), usize>::new();
    for case in 0..std::env::var("WARPCHECK_CASES").map_or(100, |cases| cases.parse().unwrap()) {
        let rng = &mut rng(4, case);
        let mut lines: Vec<String> = (0..FRAME.len()).map(|position| line(position, rng)).collect();
        let parse = |lines: &[String]| format!("{DECLARATIONS}{}", lines.concat()).parse::<Kernel>().unwrap();
        let source = parse(&lines);
        let changed = rng.random_range(0..FRAME.len());
        lines[changed] = line(changed, rng);
        let other = parse(&lines);
        let subject = match MACHINES.get(rng.random_range(0..2 * MACHINES.len())) {
            Some(machine) => Subject::Program((machine.lower)(&other, &plain.options).unwrap(), Origin::Written),
            None => other.clone().into(),
        };
        let fails_on = |interface| validate(&Kernel { interface, ..source.clone() }, &subject, &plain).is_failure();
        let fails = every_input(&source.interface).any(fails_on);
        let outcome = validate(&source, &subject, &proving);
        let context = format!("case {case}: {outcome}\n{source}\n{other}");
        assert!(!outcome.message.contains("a bug in warpcheck"), "{context}");
        assert!(if fails { outcome.verdict != Verdict::Ok } else { !outcome.is_failure() }, "{context}");
        *answers.entry((fails, if outcome.is_failure() { Verdict::Mismatch } else { outcome.verdict })).or_default() +=
            1;
    }
    let count = |fails, verdict| answers.get(&(fails, verdict)).copied().unwrap_or(0);
    println!("{answers:?}");
    assert!(count(true, Verdict::Mismatch) > 10 * count(true, Verdict::Unknown), "{answers:?}");
    assert!(count(false, Verdict::Ok) > 2 * count(false, Verdict::Unknown), "{answers:?}");
}
