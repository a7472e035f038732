//! Holds the race detector against two others: Oclgrind, and a search of all schedules.

use std::fmt::Write;
use std::process::Command;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Rng;
use rayon::prelude::*;
use warpcheck::{Kernel, Settings, Verdict};

use crate::support::{has_tool, warpcheck};

/// The threads of a group: a warp and a half.
const THREADS: u32 = 48;

fn count(default: u64) -> u64 {
    std::env::var("WARPCHECK_RACE_KERNELS").map_or(default, |count| count.parse().unwrap())
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.random_range(0..items.len())]
}

/// Asserts that two lists of answers are the same, and that each answer is a fair share of them.
#[track_caller]
fn assert_agree(ours: &[bool], theirs: &[bool], text: impl Fn(usize) -> String) {
    assert_eq!(ours.len(), theirs.len());
    for (number, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        assert_eq!(ours, theirs, "{}", text(number));
    }
    let racy = ours.iter().filter(|&&has_race| has_race).count();
    println!("{racy} of {} kernels have a race", ours.len());
    assert!((ours.len() / 4..=3 * ours.len() / 4).contains(&racy), "{racy} of {}", ours.len());
}

/// Random accesses and barriers. No two stores write the same value.
fn opencl_kernel(number: u64) -> String {
    let rng = &mut Rng::seed_from_u64(number);
    let barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
    let mut text = format!(
        "kernel void k{number}(global int *all) {{\nlocal int s[{THREADS}];\nint t = get_local_id(0), x = 0;
        global int *g = all + {THREADS} * get_group_id(0);\ns[t] = -1 - t;\n{barrier}\n"
    );
    for statement in 1..=rng.random_range(3..9) {
        let place = match rng.random_range(0..24) {
            0 => "all[t]".into(),
            1 => "s[t / 2]".into(),
            2..12 => format!("{}[t]", pick(rng, &["s", "s", "g"])),
            _ => format!("{}[(t + {}) % {THREADS}]", pick(rng, &["s", "s", "g"]), pick(rng, &[1, 5, 32])),
        };
        let access = match rng.random_range(0..5) {
            0 | 1 => format!("x += {place};"),
            2 => format!("atomic_add(&{place}, 1);"),
            _ => format!("{place} = ({statement} * 8 + i) * 65536 + get_global_id(0) * 64;"),
        };
        let guard = pick(rng, &["1", "1", "t < 8", "t >= 32", "t % 2", "t == 5"]);
        let (trips, after) = (pick(rng, &[1, 1, 2]), pick(rng, &["", barrier]));
        _ = writeln!(text, "for (int i = 0; i < {trips}; i++) {{ if ({guard}) {access} {after} }}");
    }
    text + "}\n"
}

#[test]
fn oclgrind_finds_races_in_the_same_kernels() {
    if !has_tool("clang-22") || !has_tool("oclgrind-kernel") {
        return;
    }
    let (folder, kernels) = (tempfile::tempdir().unwrap(), (0..count(40)).map(opencl_kernel).collect::<Vec<_>>());
    let by_oclgrind = |(number, text): (usize, &String)| {
        let (source, job) = (folder.path().join(format!("{number}.cl")), folder.path().join(format!("{number}.sim")));
        let launch = format!("{} 1 1\n{THREADS} 1 1\n<size={} fill=0 int>", 2 * THREADS, 8 * THREADS);
        std::fs::write(&source, text).unwrap();
        std::fs::write(&job, format!("{}\nk{number}\n{launch}\n", source.display())).unwrap();
        let options = ["--num-threads", "1", "--data-races", "--build-options", "-cl-opt-disable"];
        let ran = Command::new("oclgrind-kernel").args(options).arg(job).output().unwrap();
        let said = String::from_utf8_lossy(&ran.stderr);
        assert!(ran.status.success() && (said.is_empty() || said.contains("data race")), "{said}");
        !said.is_empty()
    };
    let theirs: Vec<bool> = kernels.par_iter().enumerate().map(by_oclgrind).collect();

    let (source, ir) = (folder.path().join("all.cl"), folder.path().join("all.ll"));
    let atomic = "#define atomic_add(p, v) __sync_fetch_and_add(p, v)\n";
    std::fs::write(&source, atomic.to_string() + &kernels.concat()).unwrap();
    let options = ["-w", "-target", "nvptx64", "-O0", "-S", "-emit-llvm", "-o"];
    assert!(Command::new("clang-22").args(options).args([&ir, &source]).status().unwrap().success());
    let line =
        format!("check {ir:?} --machine hanoi --threads {THREADS} --groups 2 --buffer arg0=0 --samples 0 --json");
    let verdicts = warpcheck(&line).verdicts();
    assert!(verdicts.split(' ').all(|verdict| matches!(verdict, "ok" | "race")), "{verdicts}");
    let ours: Vec<bool> = verdicts.split(' ').map(|verdict| verdict == "race").collect();
    assert_agree(&ours, &theirs, |number| kernels[number].clone());
}

/// A kernel of three lanes, and one in which each access instead notes whether a conflicting one is under way.
fn small_kernels(number: u64) -> [String; 2] {
    let rng = &mut Rng::seed_from_u64(number);
    let mut texts = ["", "ensure clash[0] == 0\n"]
        .map(|ensure| format!("kernel k\nlanes 3\nglobal g[3]\nglobal clash[1]\n{ensure}entry:\n"));
    for statement in 1..=rng.random_range(2..6) {
        let (members, turn, writes) = (pick(rng, &[7, 7, 3, 6, 5, 1]), rng.random_range(0..3), rng.random());
        let (weight, allowed) = if writes { (256, 0) } else { (1, 255) };
        let accesses = [
            if writes { format!("v = add lane, {}\nstore g[i], v", 8 * statement) } else { "v = load g[i]".into() },
            format!(
                "v = atomic_add g[i], {weight}\nv = ltu {allowed}, v\nv = atomic_or clash[0], v\nv = atomic_sub g[i], {weight}"
            ),
        ];
        let own_sync = format!("syncwarp {members}");
        let (inside, after) = pick(rng, &[("", ""), ("", "barrier"), ("", "syncwarp 7"), (&own_sync, "")]);
        for (text, access) in texts.iter_mut().zip(accesses) {
            _ = writeln!(
                text,
                "c = shr {members}, lane\nc = and c, 1\nbranch c, in{statement}, past{statement}
                in{statement}: i = add lane, {turn}\ni = remu i, 3\n{access}\n{inside}\njump past{statement}
                past{statement}:\n{after}"
            );
        }
    }
    texts.map(|text| text + "exit\n")
}

#[test]
fn a_race_is_found_exactly_where_some_schedule_has_two_accesses_under_way() {
    let verdict = |text: &String, settings: Settings, failure| {
        let kernel: Kernel = text.parse().unwrap();
        let outcome = settings.machine("reference").check(&kernel).unwrap().remove(0);
        assert!([Verdict::Ok, failure].contains(&outcome.verdict), "{outcome}\n{text}");
        outcome.verdict == failure
    };
    let answers = |number| {
        let [plain, watched] = small_kernels(number);
        let ours = verdict(&plain, Settings::default().races(true), Verdict::Race);
        (ours, verdict(&watched, Settings::default().all_schedules(), Verdict::Assertion))
    };
    let (ours, searched): (Vec<bool>, Vec<bool>) = (0..count(200)).into_par_iter().map(answers).unzip();
    assert_agree(&ours, &searched, |number| small_kernels(number as u64)[0].clone());
}
