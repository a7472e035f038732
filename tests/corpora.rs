//! The examples in corpora/, and the details that their `expect` lines cannot say.

use serde_json::json;

use crate::support::{read, warpcheck, warpcheck_reading};

#[test]
fn every_expectation_in_the_corpora_comes_true() {
    let only_the_solver_settles: &[&str] =
        if cfg!(feature = "smt") { &[] } else { &["false_alarm", "true_alarm", "magic", "magic", "magic"] };
    let status = i32::from(!only_the_solver_settles.is_empty());
    // An unoptimized build on a busy machine can pass the default limit.
    let results = warpcheck("check corpora --timeout 1h --json").exits(status).json()["results"].take();
    let is_unsettled =
        |result: &&serde_json::Value| result["verdict"] != *result.get("expected").unwrap_or(&json!("ok"));
    let unsettled = results.as_array().unwrap().iter().filter(is_unsettled).map(|result| &result["kernel"]);
    assert_eq!(unsettled.collect::<Vec<_>>(), only_the_solver_settles);
    assert!(results.as_array().unwrap().iter().filter(|result| result.get("expected").is_some()).count() >= 64);
}

#[test]
fn an_expectation_that_is_wrong_fails() {
    let wrong = read("corpora/locks/spinlock.simt").replace("expect hanoi ok", "expect hanoi deadlock");
    assert!(warpcheck_reading("check -", wrong).exits(1).stdout.contains("ok, not deadlock"));
}

#[test]
fn locks_get_their_verdicts_at_any_width_and_in_either_order() {
    let machines = "--machine reference,stack,hanoi,predicated,execmask";
    for (lanes, sides) in
        [2, 4, 32].into_iter().flat_map(|lanes| ["documented", "taken", "not-taken"].map(|sides| (lanes, sides)))
    {
        let verdicts = |lock| {
            warpcheck(&format!("check corpora/locks/{lock}.simt {machines} --lanes {lanes} --sides {sides} --json"))
                .verdicts()
        };
        assert_eq!(verdicts("spinlock"), "ok deadlock ok deadlock deadlock", "{lanes} lanes, {sides}");
        assert_eq!(verdicts("spinlock-done"), "ok ok ok ok ok", "{lanes} lanes, {sides}");
    }
    assert_eq!(warpcheck("check corpora/locks/spinlock-inverted.simt --json").verdicts(), ["assertion"; 5].join(" "));
}

/// Each step as `block:mask`.
fn trace(arguments: &str) -> String {
    let json = warpcheck(&format!("run {arguments} --json")).exits(0).json();
    let step = |step: &serde_json::Value| {
        format!("{}:{:04b}", step["block"].as_str().unwrap(), step["mask"].as_u64().unwrap())
    };
    json["trace"].as_array().unwrap().iter().map(step).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_hanoi_papers_examples_give_its_masks() {
    assert_eq!(trace("corpora/hanoi/spill.prog"), "A:1111 B:1100 C:1000 D:0100 E:1100 F:0011 G:1111");
    assert_eq!(trace("corpora/hanoi/early-join.prog"), "A:1111 C:0011 B:1110 D:1111");
    let lock = trace("corpora/hanoi/spinlock.prog");
    assert!(lock.starts_with("spin:1111 retry:0111 critical:1000 spin:0111 retry:0011 critical:0100"), "{lock}");
    assert!(lock.ends_with("critical:0001 done:1111"), "{lock}");
}

#[test]
fn the_lowering_joins_early_only_when_asked() {
    let early_join = |options| trace(&format!("corpora/kernels/early-join.simt --machine hanoi {options}"));
    assert_eq!(early_join("--reconverge early"), "A:1111 C:0011 B:1110 D:1111");
    assert_eq!(early_join(""), "A:1111 B:1100 C:0011 B:0010 D:1111");
}

#[test]
fn the_hanoi_lowering_emits_every_instruction() {
    let lowered = |arguments: &str| warpcheck(&format!("lower --to hanoi corpora/{arguments}")).exits(0).stdout;
    let cases = [
        ("kernels/early-join.simt --reconverge early", &["BSSY", "BSYNC", "BREAK", "BRA", "EXIT"][..]),
        ("kernels/calls.simt --bx 1", &["BMOV", "CALL", "RET"]),
        ("locks/spinlock.simt", &["YIELD"]),
        ("kernels/divergent-syncwarp.simt", &["WARPSYNC"]),
    ];
    for (arguments, mnemonics) in cases {
        let program = lowered(arguments);
        mnemonics.iter().for_each(|mnemonic| assert!(program.contains(mnemonic), "no {mnemonic} in\n{program}"));
    }
}

#[test]
fn if_conversion_gives_the_papers_tables() {
    let tables = warpcheck("lower corpora/predicated/example.simt --to predicated --json").exits(0).json();
    assert_eq!(tables["guards"], json!({"B2": "p2", "B3": "p3", "B4": "p4", "B5": "p5"}));
    assert_eq!(tables["defines"], json!({"p2": ["+B1", "-B3"], "p3": ["-B1"], "p4": ["+B2"], "p5": ["-B2", "+B3"]}));
    assert_eq!(tables["initialized"], json!(["p4"]));
}

#[test]
fn a_missing_initialization_is_named_with_its_block_and_path() {
    let files = "corpora/predicated/example.simt corpora/predicated/example-no-init.prog";
    let path = "p4 is read in B4 before anything writes it, on the path with B1 false and B3 true";
    assert!(warpcheck(&format!("validate {files}")).stdout.contains(path));
    // No lane of four takes that path, so only the static check can see it.
    assert!(warpcheck(&format!("validate {files} --lanes 4")).stdout.contains("p4"));
}

#[test]
fn run_reports_memory_and_a_hang_with_one_lap() {
    let collatz = warpcheck("run corpora/kernels/collatz.simt --machine execmask --no-trace --json").exits(0).json();
    assert_eq!((&collatz["memory"]["out"], &collatz["trace"]), (&json!([8, 16, 0, 111]), &json!([])));
    let lock = warpcheck("run corpora/locks/spinlock.simt --machine stack --json").exits(1).json();
    assert_eq!(lock["trace"], json!([{"block": "spin", "mask": 15}, {"block": "spin", "mask": 14}]));
}

#[test]
fn running_out_of_steps_is_unknown_and_never_a_deadlock() {
    let counting = "lanes 2\nglobal g[1]\ntop: n = add n, 1\n branch n, top, end\nend: exit";
    assert_eq!(
        warpcheck_reading("check - --max-steps 1000 --json", counting).exits(3).verdicts(),
        "unknown unknown unknown unknown"
    );
    warpcheck_reading("run - --machine stack --max-steps 1000", counting).exits(3);
}

#[test]
fn a_wrong_program_is_a_mismatch_with_its_first_wrong_step() {
    let program = warpcheck("lower corpora/kernels/early-join.simt --to stack").stdout;
    warpcheck_reading("validate corpora/kernels/early-join.simt -", &program).exits(0);
    let wrong =
        warpcheck_reading("validate corpora/kernels/early-join.simt -", program.replace("@lane BRA", "@!lane BRA"))
            .exits(1)
            .stdout;
    assert!(
        wrong.contains("mismatch") && wrong.contains("after `C`, lane 0 enters `B`, but should enter `D`"),
        "{wrong}"
    );
}

#[test]
fn another_order_of_lock_holders_is_no_alarm_but_a_lost_update_is() {
    let lock = read("corpora/locks/spinlock-done.simt")
        .replace("n = add n, 1", "n = mul n, 3\n n = add n, lane")
        .replace("ensure", "#");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lock.simt");
    std::fs::write(&path, &lock).unwrap();
    let program = warpcheck(&format!("lower {path:?} --to stack")).stdout;
    warpcheck_reading(&format!("validate {path:?} - --lanes 32 --lane-order highest"), &program).exits(0);
    let unlocked = warpcheck_reading(
        &format!("validate {path:?} - --lanes 3 --json"),
        program.replace("cas mutex[0], 0, 1", "cas mutex[0], 0, 0"),
    );
    assert_ne!(unlocked.verdicts(), "ok");
}

#[test]
fn different_lanes_at_a_ballot_are_a_note() {
    let kernel = read("corpora/kernels/early-join.simt")
        .replace("path = or path, 2", "path = activemask")
        .replace("ensure", "#")
        .replace("expect", "#");
    assert_eq!(
        warpcheck_reading("check - --machine stack,predicated --json", kernel).exits(0).verdicts(),
        "convergence ok"
    );
}

#[test]
fn shrink_keeps_the_verdict() {
    let small = warpcheck("shrink corpora/locks/spinlock.simt --lanes 32 --machine stack --json").exits(1).json();
    assert_eq!((&small["blocks"], &small["lanes"]), (&json!(2), &json!(2)));
    assert_eq!(warpcheck_reading("check - --json", small["text"].as_str().unwrap()).exits(1).verdicts(), "deadlock");
}

#[test]
fn ptx_in_a_folder_is_checked_unless_it_lies_beside_other_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let command = format!("check {:?} --machine stack --json", folder.path());
    std::fs::write(folder.path().join("lock.ptx"), read("corpora/ptx/spin_naive.ptx")).unwrap();
    assert_eq!(warpcheck(&command).verdicts(), "deadlock");
    std::fs::write(folder.path().join("k.simt"), read("corpora/kernels/collatz.simt")).unwrap();
    assert!(warpcheck(&command).exits(0).stderr.contains("left out 1 .ptx"));
}
