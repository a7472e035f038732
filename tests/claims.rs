//! Where `ok` ends and `unknown` begins, and what each verdict says that it covered.

use crate::support::{check, read, says, validate};

const OWN_WORD: &str = "kernel k\nlanes 2\nglobal g[2]\n a: store g[lane], 1\n exit";
const ONE_FOR_ALL: &str = "one schedule stands for all";
/// Lanes count up one word, and the result is the same in any order.
const COUNTER: &str = "kernel k\nlanes 3\nglobal n[1]\n a: x = atomic_add n[0], 1\n exit";
const LONG_LOOP: &str = "l: i = add i, 1\n c = ltu i, 100000\n branch c, l, e\n e: exit";

#[test]
fn one_schedule_stands_for_all_only_where_neither_side_shares_memory() {
    let alone = check(OWN_WORD, "--machine stack");
    says(&alone, "ok", &["holds on 1 input;", ONE_FOR_ALL]);
    assert_eq!(alone["all_schedules"], true);
    let racy = OWN_WORD.replace("store g[lane], 1", "store g[0], 1\n store g[1], 1");
    for result in [check(&racy, "--machine stack --max-states 1"), validate(OWN_WORD, &racy, "--max-states 1")] {
        assert!(result["verdict"] == "ok" && result["all_schedules"] == false, "{result}");
        assert!(!result.to_string().contains(ONE_FOR_ALL), "{result}");
    }
}

#[test]
fn a_sampled_input_that_breaks_the_kernel_is_skipped_and_its_own_is_not() {
    for (bad, why, own) in [("jump bad", "never ends", "deadlock"), ("unreachable", "has undefined behaviour", "fault")]
    {
        let kernel = |value| format!("lanes 1\narg n = {value}\n a: branch n, bad, e\n bad: {bad}\n e: exit");
        says(&check(&kernel(0), "--machine stack"), "ok", &[&format!("inputs skipped: the source {why}")]);
        says(&check(&kernel(1), "--machine stack"), own, &[]);
    }
}

#[test]
fn what_no_input_settles_is_unknown() {
    let undefined = "kernel k\nlanes 1\nglobal g[1]\n a: unreachable";
    let ends = undefined.replace("unreachable", "exit");
    says(&validate(undefined, &ends, ""), "unknown", &["no input was usable", "undefined behaviour"]);
    let [before, after] = ["assume n\n exit", "exit"]
        .map(|end| format!("kernel k\nlanes 1\narg n = 0\nglobal g[1]\nensure g[0] == 0\n a: {end}"));
    says(&validate(&before, &after, ""), "unknown", &["`ensure` is unchecked"]);
    says(&validate(&before.replace("ensure", "#"), &after, ""), "ok", &["skipped"]);
    let recursive = "lanes 1\n a: call f, e\n e: exit\n f: call f, r\n r: ret";
    says(&check(recursive, "--machine reference"), "unknown", &["call depth"]);
    says(&validate(&ends, &ends.replace("a: exit", LONG_LOOP), "--max-steps 100"), "unknown", &["within 1000 steps"]);
    says(
        &validate(&ends, &ends.replace("a: exit", "a: call f, e\n e: exit\n f: call f, r\n r: ret"), ""),
        "unknown",
        &[],
    );
}

#[test]
fn ensure_lines_are_about_the_files_own_input() {
    let kernel = "lanes 1\narg n = 3\nglobal g[1]\nensure g[0] == 3\n a: store g[0], n\n exit";
    says(&check(kernel, "--machine stack"), "ok", &["holds on 17 inputs"]);
    says(&check(&kernel.replace("n = 3", "n = 4"), "--machine stack"), "assertion", &[]);
}

#[test]
fn a_result_is_wrong_only_once_every_order_of_the_source_is_known() {
    let wrong = COUNTER.replace("n[0], 1", "n[0], 2");
    says(&validate(COUNTER, &wrong, ""), "mismatch", &["no order of independent lanes"]);
    // Additions whose results nobody uses commute, so there is nothing to search.
    says(&validate(COUNTER, &wrong, "--max-states 2"), "mismatch", &["no order of independent lanes"]);
    let used = |kernel: &str| kernel.replace("exit", "store got[lane], x\n exit").replace(" a:", "global got[3]\n a:");
    says(&validate(&used(COUNTER), &used(&wrong), "--max-states 2"), "unknown", &["2 states"]);
    // Lane 1 stores last in the source's own run, and the output keeps lane 0's value with no race.
    let last_wins = "kernel k\nlanes 3\nglobal g[1]\n a: store g[0], lane\n exit";
    let only = |lane| {
        format!("kernel k\nlanes 3\nglobal g[1]\n a: branch lane, e, b\n b: store g[0], {lane}\n jump e\n e: exit")
    };
    for (value, verdict) in [(0, "ok"), (1, "ok"), (2, "ok"), (3, "mismatch")] {
        says(&validate(last_wins, &only(value), ""), verdict, &[]);
    }
}

#[test]
fn a_trap_on_another_schedule_is_blamed_on_the_side_that_has_it() {
    // Lane 0 finds the flag set only if lane 1 runs first.
    let kernel = |last: &str| {
        format!(
            "kernel k\nlanes 2\nglobal g[1]\n a: branch lane, set, get\n get: x = load g[0]\n c = eq x, 0\n {last}\n exit
             set: store g[0], 1\n exit"
        )
    };
    let (safe, traps) = (kernel(""), kernel("assume c"));
    says(&check(&traps, "--machine reference"), "fault", &["Schedule:", "lane 1 in `set`", "reads 1 in g[0]"]);
    assert!(["fault", "mismatch"].contains(&validate(&safe, &traps, "")["verdict"].as_str().unwrap()));
    says(&validate(&traps, &traps, ""), "unknown", &["the source has undefined behaviour"]);
}

#[test]
fn strong_fairness_lets_lanes_out_of_a_cycle_that_they_can_leave() {
    // In lockstep each lane reads back lane 1's store. Another order lets lane 0 out, and lane 1 with it.
    let kernel =
        "lanes 2\nglobal g[2]\n a: store g[0], lane\n x = load g[0]\n d = load g[1]\n x = eq x, 0\n x = or x, d
        branch x, e, a\n e: store g[1], 1\n exit";
    let with = |options: &str| check(kernel, &format!("--machine reference --all-schedules {options}"));
    says(&with(""), "deadlock", &["Loop:", "allows this loop", "does not on every schedule"]);
    says(&with("--fairness strong"), "ok", &[]);
    says(&with("--fairness strong --max-states 2"), "unknown", &["2 states"]);
    let endless = "lanes 2\nglobal g[1]\n a: store g[0], lane\n jump a";
    says(&check(endless, "--machine reference --fairness strong"), "deadlock", &["hangs on every schedule"]);
}

#[test]
fn a_starved_lane_is_named() {
    let result = check(&read("corpora/locks/spinlock.simt"), "--machine reference --all-schedules --progress hsa");
    says(
        &result,
        "deadlock",
        &["lane 0 loops through `spin`", "never get a turn", "Stem:", "changes mutex[0] from 0 to 1"],
    );
}

#[test]
fn a_program_alone_is_searched_and_never_proved() {
    let flag =
        "machine stack\nlanes 2\nglobal g[1]\n c = eq lane, 0\n @c BRA set\n wait: f = load g[0]\n @!f BRA wait\n EXIT
        set: store g[0], 1\n EXIT";
    says(&check(flag, ""), "ok", &["compared with nothing"]);
    says(&check(flag, "--all-schedules"), "deadlock", &["another order of sides", "does not on every schedule"]);
    says(&check(flag, "--sides not-taken --all-schedules"), "deadlock", &["does not on every schedule"]);
    says(&check(flag, "--all-paths"), "unknown", &["needs the program's kernel"]);
}

#[test]
fn a_proof_of_paths_settles_a_long_run_unless_data_or_waiting_matter() {
    let with = |head: &str, options: &str| {
        check(
            &format!("lanes 2\nglobal g[1]\n{head}\n{LONG_LOOP}"),
            &format!("--machine stack --max-steps 100 {options}"),
        )
    };
    says(&with("", ""), "unknown", &["step bound"]);
    says(&with("", "--all-paths"), "ok", &["proved for every path"]);
    says(&with("", "--all-paths --all-schedules"), "unknown", &["The program is proved"]);
    says(&with("ensure g[0] == 1", "--all-paths"), "unknown", &["The program is proved"]);
    says(&with("a: store g[0], lane\n jump l", "--all-paths"), "unknown", &["The program is proved"]);
}

#[test]
fn merged_ballots_are_convergence_and_another_result_is_not() {
    let head = "kernel k\nlanes 4\nglobal out[lanes]\n a: c = and lane, 1\n";
    let apart = format!(
        "{head} branch c, t, f\n t: m = ballot 1\n jump e\n f: m = ballot 1\n jump e\n e: store out[lane], m\n exit"
    );
    let together = format!("{head} m = ballot 1\n store out[lane], m\n exit");
    says(&validate(&apart, &together, ""), "convergence", &[]);
    says(&validate(&apart, &apart.replace("ballot 1", "ballot 0"), ""), "mismatch", &[]);
    says(&validate(&apart, &together.replace("ballot 1", "mov 1"), ""), "mismatch", &[]);
}

/// Reductions are sound only if they see every way in which lanes differ or meet.
#[test]
fn reductions_keep_a_failure_that_needs_one_lane_or_one_order() {
    let ticket = "lanes 3\nglobal n[1]\nglobal out[lanes]\nensure out[0] != 2\n a: t = atomic_add n[0], 1\n store out[lane], t\n exit";
    let by_pointer =
        "lanes 2\nglobal n[1]\narg p = &n\nensure n[0] != 2\n a: x = load [p]\n x = add x, 1\n store [p], x\n exit";
    let overlapping = "lanes 2\nglobal n[2]\nensure n[0] != 0x101\n a: x = load n[lane]\n store.8 n[lane], 1\n store n[lane], x\n exit";
    for kernel in
        [ticket, &ticket.replace("out[0] != 2", "out[2] != 0"), &ticket.replace("out[0] != 2", "out[lane] == lane")]
    {
        says(&check(kernel, "--machine reference --all-schedules"), "assertion", &[]);
    }
    for kernel in [by_pointer, &overlapping.replace("!= 0x101", "== 0")] {
        says(&check(kernel, "--machine reference --all-schedules"), "assertion", &[]);
    }
    let by_argument =
        "lanes 2\nglobal n[1]\narg v[lanes] = 0, 1\nensure n[0] == 1\n a: x = load n[0]\n store n[0], v\n exit";
    let reordered = by_argument.replace("0, 1", "1, 0");
    // Lane 1's byte lies in lane 0's word.
    let by_byte = "lanes 2\nglobal n[2]\nensure n[0] != 1\n a: store.8 n[lane], 1\n store n[lane], 1\n exit";
    let through_pointer = "lanes 2\nglobal n[1]\nglobal out[lanes]\nensure out[0] == 0
        a: branch lane, set, get\n get: x = load n[0]\n store out[lane], x\n exit\n set: store [&n], 1\n exit";
    for kernel in [by_argument, &reordered, by_byte, &by_byte.replace("!= 1", "== 1"), through_pointer] {
        says(&check(kernel, "--machine reference --all-schedules --samples 0"), "assertion", &[]);
    }
    let states = |options| {
        check(COUNTER, &format!("--machine reference --all-schedules {options}"))["search"]["states"].as_u64()
    };
    assert_eq!([states(""), states("--without symmetry")], [Some(4), Some(8)]);
}

#[test]
fn a_search_keeps_to_its_memory() {
    let tickets = "lanes 9\nglobal n[1]\nglobal out[lanes]\nensure out[0] < 9\n a: t = atomic_add n[0], 1\n store out[lane], t\n exit";
    for machine in ["reference", "stack"] {
        let result = check(tickets, &format!("--machine {machine} --all-schedules --no-reductions --max-memory 1"));
        says(&result, "unknown", &["1 MB"]);
        assert!((1 << 20..4 << 20).contains(&result["search"]["bytes"].as_u64().unwrap()), "{result}");
    }
}

#[cfg(feature = "smt")]
mod all_inputs {
    use super::*;

    /// Two paths a lane.
    const BRANCH: &str = "lanes 32\ninput in[lanes]\nglobal out[lanes]
        a: x = load in[lane]\n branch x, t, e\n t: store out[lane], 1\n jump e\n e: exit";
    const QUICKLY: &str = "--all-inputs --samples 0 --solve 0 --machine stack";

    #[test]
    fn a_proof_names_its_lanes_and_is_whole_where_it_has_to_be() {
        let fewer = check(BRANCH, QUICKLY);
        says(&fewer, "ok", &["proved for all inputs on 4 lanes (16 paths)", "apart from that proof, on 32 lanes"]);
        let whole = check(BRANCH, &format!("{QUICKLY} --lanes 5"));
        says(&whole, "ok", &["on 5 lanes (32 paths)", ONE_FOR_ALL]);
        assert!(whole["all_schedules"] == true && !whole.to_string().contains("apart from"), "{whole}");
        says(&check(BRANCH, &format!("{QUICKLY} --lanes 5 --max-paths 20")), "unknown", &["more than 20 paths"]);
        let ensured = BRANCH.replace("a: x", "ensure out[0] < 2\n a: x");
        says(&check(&ensured, &format!("{QUICKLY} --max-paths 20")), "unknown", &["more than 20 paths"]);
        says(&check(BRANCH, &format!("{QUICKLY} --lanes 2 --all-paths")), "ok", &["proved for every path"]);
    }

    #[test]
    fn a_proof_leaves_open_what_it_did_not_follow() {
        let shares = "lanes 2\narg n = 1\nglobal g[1]\n a: x = atomic_add g[0], n\n exit";
        let result = check(shares, QUICKLY);
        says(&result, "ok", &["lanes share memory"]);
        assert_eq!(result["all_schedules"], false);
        says(&check(shares, &format!("{QUICKLY} --all-schedules")), "unknown", &["for one schedule only"]);
        // A proof on fewer lanes does not settle a run on all of them.
        let (before, slow) =
            (BRANCH.replace("lanes 32", "kernel k\nlanes 8"), "c = eq lane, 7\n branch c, l, z\n z: exit");
        let after = before.replace("e: exit", &format!("e: {slow}\n {}", LONG_LOOP.replace(", e\n e:", ", y\n y:")));
        let options = "--all-inputs --samples 0 --solve 0 --max-paths 16 --max-steps 3000";
        says(&validate(&before, &after, options), "unknown", &[]);
        let partial = "kernel k\nlanes 1\narg n = 1\n a: branch n, e, u\n u: unreachable\n e: exit";
        says(&validate(partial, partial, "--all-inputs"), "ok", &["1 path left out"]);
    }

    #[test]
    fn an_alarm_that_needs_two_lanes_is_not_cleared_one_lane_at_a_time() {
        for sees_other in [
            "m = ballot p3\n p1 = ne m, 3",
            "store g[lane], p3\n other = xor lane, 1\n y = load g[other]\n y = and y, p3\n p1 = eq y, 0",
            "store g[lane], p3\n y = load [&g]\n y = and y, p3\n y = and y, lane\n p1 = eq y, 0",
        ] {
            let program = format!(
                "machine predicated\nlanes 2\ninput in[lanes]\nglobal g[lanes]\n x = load in[lane]\n h = mul x, 2654435761
                 p3 = eq h, 12345\n {sees_other}\n @p1 p2 = and x, 1\n @p2 x = mov 1\n EXIT"
            );
            says(&check(&program, "--samples 0"), "uninitialized", &["the solver found this input"]);
        }
    }
}
