//! Reductions change no verdict and no outcome, and small spaces have the sizes worked out here.

use std::collections::BTreeSet;
use std::fmt::Write;

use rand::RngExt;

use super::*;
use crate::explore::Bound;
use crate::generate::{Family, Rng, pick, random_kernel, rng};
use crate::kernel::BufferId;

const LOCK: &str = "global m[1]\n take: c = cas m[0], 0, 1\n branch c, take, held\n held: store m[0], 0\n exit";

fn lock(lanes: u32) -> Kernel {
    format!("lanes {lanes}\n{LOCK}").parse().unwrap()
}

fn fair(without: &[Reduction]) -> Settings {
    settings(Progress::Fair, Fairness::Weak, without)
}

#[test]
fn a_lock_has_the_states_that_counting_gives() {
    // Each lane waits or is done, and at most one holds the lock.
    assert_eq!(search(&lock(5), &fair(&[Reduction::Symmetry])).size.states, (1 << 5) + 5 * (1 << 4));
    // Only the number of lanes that are done matters, and whether the lock is held.
    assert_eq!(search(&lock(64), &fair(&[])).size.states, 65 + 64);
    // A lane is at one of 2 places without the lock, 2 with it, or 2 after it.
    let exact = search(&lock(3), &fair(&Reduction::ALL[..2])).size.states;
    assert!((4 * 4 * 4..=4 * 4 * 4 + 3 * 2 * 4 * 4).contains(&exact), "{exact}");
}

#[test]
fn a_loop_under_symmetry_is_unfolded_until_every_real_lane_has_moved() {
    let kernel: Kernel = "lanes 5\nglobal m[1]\n a: c = exch m[0], 1\n branch c, a, b\n b: exit".parse().unwrap();
    let witness = search(&kernel, &fair(&[])).witness.unwrap();
    assert_eq!(witness.ending, Ending::Repeats { period: 4 });
    let spinners: BTreeSet<_> = witness.moves[1..].iter().map(|made| made.lanes).collect();
    assert_eq!((witness.moves.len(), spinners.len()), (5, 4));
}

#[test]
fn each_bound_is_named() {
    let counting: Kernel = "lanes 2\nglobal m[1]\n a: c = atomic_add m[0], 1\n jump a".parse().unwrap();
    let alone: Kernel =
        "lanes 2\nglobal m[1]\n a: c = exch m[0], 1\n jump b\n b: n = add n, 1\n branch n, b, c\n c: exit"
            .parse()
            .unwrap();
    let bound = |kernel: &Kernel, max_states, max_megabytes| {
        let settings = Settings { max_states, max_megabytes, ..Settings::default() };
        interleavings(&Reference::new(kernel), &kernel.interface, &settings, Judged::Memory, &mut |_| false).bound
    };
    assert_eq!(bound(&counting, 1000, 64), Some(Bound::States(1000)));
    assert_eq!(bound(&counting, 1 << 20, 1), Some(Bound::Megabytes(1)));
    assert_eq!(bound(&alone, 1000, 64), Some(Bound::Steps(64_000)));
}

/// Any graph, over two shared words, a word for each lane, and values of 0 to 2.
fn racy_kernel(rng: &mut Rng) -> Kernel {
    let (blocks, is_coupled) = (rng.random_range(2..6), rng.random_ratio(1, 4));
    let mut text =
        format!("lanes {}\nglobal g[2]\nglobal own[lanes]\nglobal log[1]\nprivate p[1]\n", rng.random_range(2..4));
    text += "start: store p[0], 0\njump b0\n";
    for block in 0..blocks {
        writeln!(text, "b{block}:").unwrap();
        for _ in 0..rng.random_range(0..3) {
            let (to, value) = (pick(rng, &["x", "y"]), pick(rng, &["x", "y", "0", "1", "1", "x", "y", "lane"]));
            let word = pick(rng, &["g[0]", "g[0]", "g[1]", "own[lane]", "p[0]"]);
            let op = match rng.random_range(0..if is_coupled { 13 } else { 10 }) {
                0..3 => format!("{to} = load {word}"),
                3..5 => format!("store {word}, {value}"),
                5..7 => format!("{to} = exch {word}, {value}"),
                7 => format!("{to} = cas {word}, 0, {value}"),
                8 => format!("{to} = eq {to}, {value}"),
                9 => format!("store log[0], {value}"),
                10 | 11 => "barrier".into(),
                _ => format!("{to} = ballot {value}\n{to} = and {to}, 1"),
            };
            writeln!(text, "{op}").unwrap();
        }
        let (next, other) = (block + 1, rng.random_range(0..=blocks));
        let condition = pick(rng, &["x", "x", "y", "y", "lane"]);
        let (taken, not_taken) = if rng.random() { (next, other) } else { (other, next) };
        writeln!(text, "branch {condition}, b{taken}, b{not_taken}").unwrap();
    }
    format!("{text}b{blocks}: exit").parse().unwrap()
}

/// Whether it can hang, and each final memory. `None` if there are too many states.
fn behaviour(kernel: &Kernel, settings: &Settings, judged: Judged) -> Option<(bool, BTreeSet<Vec<u64>>)> {
    let mut outcomes = BTreeSet::new();
    let settings = Settings { max_states: 5000, ..settings.clone() };
    let found = interleavings(&Reference::new(kernel), &kernel.interface, &settings, judged, &mut |memory| {
        let words = (0..3).flat_map(|buffer| memory.words(BufferId::new(buffer))).map(|word| word.bits);
        outcomes.insert(words.filter(|_| judged == Judged::Memory).collect());
        false
    });
    let ending = found.witness.map(|witness| witness.ending);
    assert!(!matches!(ending, Some(Ending::Trapped(_) | Ending::Finished)), "{ending:?} in\n{kernel}");
    found.bound.is_none().then_some((ending.is_some(), outcomes))
}

#[test]
fn reductions_keep_the_outcomes_and_the_hangs_of_racy_kernels_under_every_model() {
    let mut verdicts = [0, 0];
    for index in 0..600 {
        let rng = &mut rng(3, index);
        let kernel = racy_kernel(rng);
        let (progress, fairness) =
            (pick(rng, &[&[Progress::Fair][..], &MODELS].concat()), pick(rng, &[Fairness::Weak, Fairness::Strong]));
        let judged = pick(rng, &[Judged::Ensures, Judged::Memory]);
        let Some(exact) = behaviour(&kernel, &settings(progress, fairness, &Reduction::ALL), judged) else { continue };
        verdicts[usize::from(exact.0)] += 1;
        for without in [&[][..], &Reduction::ALL[..1], &Reduction::ALL[1..2], &Reduction::ALL[2..]] {
            let reduced = behaviour(&kernel, &settings(progress, fairness, without), judged);
            assert_eq!(
                reduced.as_ref(),
                Some(&exact),
                "{index}: {progress}, {fairness}, without {without:?}\n{kernel}"
            );
        }
    }
    eprintln!("{} racy kernels finish and {} can hang, with and without reductions", verdicts[0], verdicts[1]);
    assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
}

/// Straight code with one rare way of reaching memory or of telling lanes apart, which a reduction could overlook.
fn subtle_kernel(rng: &mut Rng, ensure: &str) -> Kernel {
    let rare =
        pick(rng, &[".8 own[lane]", ".8 g[lane]", " [&own]", " [&g]", " own[0]", " g[lane]", " p[lane]", " g[1]"]);
    let rare_value = pick(rng, &["lane", "mine", "2"]);
    let mut text = format!(
        "lanes 3\nglobal g[3]\nglobal own[lanes]\nglobal log[1]\nprivate p[4]\narg mine[lanes] = 1, 2, 0\nensure {ensure}
         start: store.64 p[0], 0\n store.64 p[1], 0\n"
    );
    for _ in 0..rng.random_range(2..5) {
        let (word, value) = (pick(rng, &[rare, " g[0]", " own[lane]"]), pick(rng, &["x", "x", "1", rare_value]));
        text += &pick(rng, &["x = loadW\n", "storeW, V\n", "x = exchW, V\n"]).replace('W', word).replace('V', value);
    }
    (text + "exit").parse().unwrap()
}

#[test]
fn reductions_keep_the_outcomes_and_the_ensure_lines_of_subtle_kernels() {
    type Holds = fn(&[u64], &[u64]) -> bool;
    let ensures: [(&str, Holds); 5] = [
        ("own[0] == 0", |_, own| own[0] == 0),
        ("own[2] != 0", |_, own| own[2] != 0),
        ("own[lane] != lane", |_, own| (0..).zip(own).all(|(lane, &word)| word != lane)),
        ("own[lane] <= g[0]", |g, own| own.iter().all(|&word| word <= g[0])),
        ("g[0] != 1", |g, _| g[0] != 1),
    ];
    for index in 0..1500 {
        let rng = &mut rng(4, index);
        let ((ensure, holds), judged) = (pick(rng, &ensures), pick(rng, &[Judged::Ensures, Judged::Memory]));
        let kernel = subtle_kernel(rng, ensure);
        let [reduced, exact] = [&[][..], &Reduction::ALL].map(|without| {
            let mut outcomes = BTreeSet::new();
            let found =
                interleavings(&Reference::new(&kernel), &kernel.interface, &fair(without), judged, &mut |memory| {
                    let [g, own] =
                        [0, 1].map(|at| memory.words(BufferId::new(at)).map(|word| word.bits).collect::<Vec<_>>());
                    outcomes.insert(if judged == Judged::Memory {
                        [g, own].concat()
                    } else {
                        vec![holds(&g, &own).into()]
                    });
                    false
                });
            assert!(found.bound.is_none() && found.witness.is_none(), "{kernel}");
            outcomes
        });
        assert_eq!(reduced, exact, "{kernel}");
    }
}

#[test]
fn a_loop_of_many_lanes_serves_each_of_them() {
    let kernel: Kernel = "lanes 24\nglobal m[1] = 1\n a: c = exch m[0], 1\n branch c, a, b\n b: exit".parse().unwrap();
    let witness = search(&kernel, &fair(&[Reduction::Symmetry])).witness.unwrap();
    let spinners: BTreeSet<_> = witness.moves.iter().map(|made| made.lanes).collect();
    assert_eq!((witness.ending, spinners.len()), (Ending::Repeats { period: 24 }, 24));
}

/// The kernels that SPIN is asked about too.
pub fn sync_kernel(index: u64) -> Kernel {
    random_kernel(Family::Sync, 0, Some(2 + index as u32 % 2), &mut rng(5, index))
}

#[test]
fn reductions_keep_the_verdicts_of_sync_kernels() {
    let mut verdicts = [0, 0];
    for kernel in (0..60).map(sync_kernel) {
        let hangs = can_hang(&kernel, &fair(&[]));
        assert_eq!(hangs, can_hang(&kernel, &fair(&Reduction::ALL)), "{kernel}");
        verdicts[usize::from(hangs)] += 1;
    }
    eprintln!("{} sync kernels finish and {} can hang, with and without reductions", verdicts[0], verdicts[1]);
    assert!(verdicts.iter().all(|&count| count > 8), "{verdicts:?}");
}
