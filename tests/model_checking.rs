//! `--all-schedules`, `--all-paths`, the exhaustive source, and the machines that are not checked by default.

use crate::support::{Ran, lowered, read, validate, warpcheck, warpcheck_reading};

const SEVEN: &str = "stack,hanoi,predicated,execmask,forkjoin,frontier,barriers";

fn exhaustive(options: &str) -> (Ran, tempfile::TempDir) {
    let out = tempfile::tempdir().unwrap();
    (warpcheck(&format!("fuzz --source exhaustive {options} --json --out {:?}", out.path())), out)
}

#[test]
fn every_graph_of_up_to_five_blocks_is_proved_on_seven_machines() {
    for (blocks, count) in [(1, 1), (2, 3), (3, 32), (4, 565), (5, 13_931)] {
        let summary = exhaustive(&format!("--blocks {blocks} --machine {SEVEN}")).0.exits(0).json();
        assert_eq!((summary["kernels"].as_u64(), summary["unknown"].as_u64()), (Some(count), Some(0)));
    }
}

#[test]
fn four_blocks_are_proved_with_spills_early_joins_and_either_side_first() {
    for options in ["--machine all", "--machine hanoi --bx 1", "--machine hanoi,barriers --reconverge early"] {
        assert_eq!(exhaustive(&format!("--blocks 4 --all-schedules {options}")).0.exits(0).json()["unknown"], 0);
    }
}

#[test]
fn random_kernels_with_calls_and_switches_are_proved() {
    let out = tempfile::tempdir().unwrap();
    let line =
        format!("fuzz --count 100 --blocks 10 --lanes 2 --all-paths --machine all --json --out {:?}", out.path());
    assert_eq!(warpcheck(&line).exits(0).json()["unknown"], 0);
}

#[test]
fn each_injected_fault_is_found_at_its_smallest_size() {
    let faults = [
        ("drop-exec-restore", 3),
        ("drop-predicate-init", 4),
        ("drop-loop-predicate-init", 3),
        ("drop-break", 4),
        ("drop-bmov", 3),
        ("wrong-join", 2),
    ];
    for (fault, smallest) in faults {
        let with = |blocks| exhaustive(&format!("--blocks {blocks} --inject {fault}"));
        assert_eq!((1..=5).find(|&blocks| with(blocks).0.status != 0), Some(smallest), "{fault}");
        let (ran, _out) = with(smallest);
        let finding = &ran.exits(1).json()["findings"][0];
        let replay = finding["replay"].as_str().unwrap().strip_prefix("warpcheck ").unwrap();
        assert_eq!(warpcheck(&format!("{replay} --json")).exits(1).verdicts(), finding["verdict"]);
    }
}

/// On its input no lane enters `rare`, so running it shows nothing of that block.
const RARE: &str = "kernel k\nlanes 4\nglobal in[lanes]\nglobal out[lanes]
    entry: c = load in[lane]\n d = mov 0\n branch c, rare, end
    rare: x = add x, 5\n jump end
    end: store out[lane], x\n exit";

#[test]
fn a_proof_sees_what_no_run_does_and_says_what_it_cannot_see() {
    let program = lowered(RARE, "stack");
    let proved = validate(RARE, &program, "--all-paths");
    assert!(proved["verdict"] == "ok" && proved["message"].as_str().unwrap().contains("waiting through memory"));
    for (from, to, verdict, words) in [
        ("add x, 5", "add x, 6", "mismatch", "its next operation is `x = add x, 5`"),
        ("    x = add x, 5\n", "    x = add x, 5\n    EXIT\n", "mismatch", "is lost"),
        ("    x = add x, 5\n", "    x = add x, 5\nstay: BRA stay\n", "deadlock", "enters no block"),
        ("    x = add x, 5\n", "    x = add x, 5\n    @p9 EXIT\n", "uninitialized", "`p9` is undefined"),
        ("@c BRA", "@d BRA", "mismatch", "other than as the condition"),
        (".branch entry, c", ".branch entry, d", "mismatch", "does not name the kernel's condition"),
        ("    .block rare\n", "", "unknown", "no `.block` mark for `rare`"),
        ("    .branch entry, c\n", "", "unknown", "no `.branch` mark for `entry`"),
    ] {
        let broken = program.replace(from, to);
        assert_ne!(broken, program, "{from}");
        assert_eq!(validate(RARE, &broken, "")["verdict"], "ok", "{broken}");
        let result = validate(RARE, &broken, "--all-paths");
        assert!(result["verdict"] == verdict && result["message"].as_str().unwrap().contains(words), "{result}");
    }
}

#[test]
fn a_scalar_branch_is_proved_only_on_a_uniform_condition() {
    let kernel =
        |value: &str| format!("kernel k\nlanes 4\nglobal in[4]\na: c = {value}\n branch c, b, e\nb: jump e\ne: exit");
    let program = |value: &str| {
        format!(
            "machine execmask\nkernel k\nlanes 4\nglobal in[4]\n.block a\nc = {value}\n.branch a, c\nvcc = ballot c\n\
             s_cbranch_vccz e\n.block b\ne: .block e\n.exit\ns_endpgm"
        )
    };
    let verdict = |value| validate(&kernel(value), &program(value), "--all-paths")["verdict"].clone();
    assert_eq!([verdict("add 1, 2"), verdict("load in[lane]")], ["ok", "mismatch"]);
}

#[test]
fn barriers_recursion_and_bounds_are_unknown() {
    let recursive = "a: call f, e\ne: exit\nf: branch n, g, r\ng: call f, r\nr: ret";
    for (kernel, options, words) in [
        ("a: barrier\n exit", "--all-paths", "barrier"),
        (recursive, "--all-paths", "recursive"),
        (RARE, "--all-paths --max-states 1", "1 states"),
        (&read("corpora/locks/spinlock-done.simt"), "--all-schedules --max-states 5", "5 states"),
    ] {
        let ran =
            warpcheck_reading(&format!("check - --machine stack {options} --json"), kernel.replace("expect", "#"));
        assert!(ran.exits(3).first_result()["message"].as_str().unwrap().contains(words), "{kernel}");
    }
}

/// Lane 0 sets a flag on the taken side, and lane 1 waits for it on the other.
const FLAG: &str = "lanes 2\nglobal flag[1]
    entry: c = eq lane, 0\n branch c, set, wait
    set: store flag[0], 1\n exit
    wait: f = load flag[0]\n branch f, end, wait
    end: exit";

#[test]
fn only_all_schedules_varies_the_sides_and_it_tells_can_hang_from_always() {
    let plain = warpcheck_reading("check - --machine stack --json", FLAG).exits(0).first_result();
    assert!(plain["message"].as_str().unwrap().contains("one order of sides"), "{plain}");
    let all = warpcheck_reading("check - --machine stack --all-schedules --json", FLAG).exits(1).first_result();
    assert_eq!([&all["verdict"], &all["search"]["hangs"]], ["deadlock", "sometimes"]);
    let lock = warpcheck("check corpora/locks/spinlock.simt --machine stack --all-schedules --json").first_result();
    assert_eq!([&lock["verdict"], &lock["search"]["hangs"]], ["deadlock", "always"]);
}

#[test]
fn a_hang_that_needs_a_choice_on_every_lap_is_replayed() {
    // Lanes leave only when lane 1 stores last, as it usually does.
    let kernel = "lanes 2\nglobal g[1]\n a: store g[0], lane\n c = load g[0]\n branch c, b, a\n b: exit";
    let result = warpcheck_reading("check - --machine execmask --json", kernel).exits(1).first_result();
    assert_eq!([&result["verdict"], &result["search"]["hangs"]], ["deadlock", "sometimes"]);
    assert_eq!(result["kernel_to_blame"], true);
}

#[test]
fn progress_models_decide_who_may_be_starved() {
    let reversed = FLAG.replace("eq lane, 0", "eq lane, 1");
    for (model, verdicts) in
        [("fair", "ok ok"), ("hsa", "ok deadlock"), ("lobe", "ok deadlock"), ("obe", "deadlock deadlock")]
    {
        let verdict = |kernel: &str| {
            warpcheck_reading(&format!("check - --machine reference --all-schedules --progress {model} --json"), kernel)
                .verdicts()
        };
        assert_eq!([verdict(FLAG), verdict(&reversed)].join(" "), verdicts, "{model}");
    }
    let starved = warpcheck_reading("check - --machine reference --progress hsa --json", reversed).first_result();
    assert_eq!(starved["search"]["loop"], serde_json::json!(["lane 0 in `wait` (line 7) reads 0 in flag[0]"]));
}

#[test]
fn ensure_lines_are_checked_on_every_outcome() {
    let last_wins = "lanes 32\nglobal g[1]\nensure g[0] != 17\n a: store g[0], lane\n exit";
    assert_eq!(warpcheck_reading("check - --machine stack --json", last_wins).exits(1).verdicts(), "assertion");
    let lost_update = "lanes 2\nglobal n[1]\nensure n[0] != 2\n a: x = load n[0]\n x = add x, 1\n store n[0], x\n exit";
    assert_eq!(
        warpcheck_reading("check - --machine reference,stack --all-schedules --json", lost_update).verdicts(),
        "assertion ok"
    );
}

#[test]
fn an_outcome_that_no_interleaving_has_is_a_mismatch() {
    let atomic = "kernel k\nlanes 2\nglobal n[1]\n a: x = atomic_add n[0], 1\n exit";
    let split = "kernel k\nlanes 2\nglobal n[1]\n a: x = load n[0]\n x = add x, 1\n store n[0], x\n exit";
    assert_eq!(validate(atomic, split, "")["verdict"], "mismatch");
    assert_eq!(validate(split, atomic, "--all-schedules")["verdict"], "ok");
}

#[test]
fn hanois_yield_starves_a_third_path() {
    let ran = warpcheck("check corpora/locks/starved-writer.simt --machine reference,hanoi,barriers --json").exits(0);
    assert_eq!(ran.verdicts(), "ok deadlock ok");
    let ran = warpcheck("check corpora/locks/starved-writer.simt --machine barriers --all-schedules --json").exits(0);
    assert_eq!(ran.verdicts(), "ok");
}

#[test]
fn frontier_issues_fewer_instructions_than_stack_on_the_early_join() {
    let [stack, frontier] = ["stack", "frontier"].map(|machine| {
        warpcheck(&format!("run corpora/kernels/early-join.simt --machine {machine} --json")).exits(0).json()
    });
    assert!(
        frontier["issued"].as_u64() < stack["issued"].as_u64()
            && frontier["active"].as_f64() > stack["active"].as_f64()
    );
}

#[test]
fn forkjoin_needs_no_seventh_entry_at_64_lanes() {
    // Halving fills all six entries. Peeling off one lane at a time nests 63 deep.
    for (depth, condition) in [(6, "shr lane, N\n c = and c, 1"), (63, "ne lane, N")] {
        let mut kernel = String::from("lanes 64\nglobal out[lanes]\n");
        for level in 0..depth {
            let (condition, next) = (condition.replace('N', &level.to_string()), level + 1);
            kernel += &format!("in{level}: c = {condition}\n branch c, in{next}, out{level}\n");
            kernel += &format!("out{next}: x = add x, {next}\n jump out{level}\n");
        }
        kernel += &format!("in{depth}: jump out{depth}\nout0: store out[lane], x\n exit");
        warpcheck_reading("check - --machine forkjoin", kernel).exits(0);
    }
    let out = tempfile::tempdir().unwrap();
    warpcheck(&format!("fuzz --count 1000 --blocks 60 --lanes 64 --machine forkjoin --out {:?}", out.path())).exits(0);
}
