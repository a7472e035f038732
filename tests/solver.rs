//! Graphs made to order, solved inputs and proofs over all inputs.

use crate::support::{lowered, warpcheck, warpcheck_reading};

#[cfg(not(feature = "smt"))]
#[test]
fn a_build_without_z3_says_how_to_get_it() {
    for line in ["gen --source smt", "fuzz --require irreducible", "check corpora/solver/hash.simt --all-inputs"] {
        assert!(warpcheck(line).exits(2).stderr.contains("--features smt"), "{line}");
    }
}

#[test]
fn random_graphs_can_be_filtered_without_the_solver() {
    let summary = warpcheck("fuzz --source random --require irreducible,exits=2 --count 20 --json").exits(0).json();
    assert_eq!(summary["exercised"]["shapes"]["irreducible"], 20);
}

#[test]
fn a_race_that_only_the_output_has_is_searched() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = |value: &str| {
        format!("kernel k\nlanes 3\nglobal out[lanes]\nshared t[1]\nentry:\n{value}\nstore out[lane], x\nexit\n")
    };
    let source = folder.path().join("source.simt");
    std::fs::write(&source, kernel("x = mov lane")).unwrap();
    // Right only while the lowest lane is served first.
    let racy = kernel("store t[0], 0\nbarrier\nx = atomic_add t[0], 1");
    let validate = format!("validate '{}' - --json", source.display());
    assert_eq!(warpcheck_reading(&validate, &racy).exits(1).verdicts(), "mismatch");
    let program = lowered(&racy, "stack");
    assert_eq!(warpcheck_reading(&validate, program).exits(1).verdicts(), "mismatch");
}

#[cfg(feature = "smt")]
mod with_z3 {
    use serde_json::Value;

    use crate::support::{read, warpcheck, warpcheck_reading};

    const HASH: &str = "corpora/solver/hash.simt";
    /// The one word that 2654435761 turns into 12345.
    const MAGIC: &str = "1440528649";

    fn first_result(line: &str, input: &str, status: i32) -> Value {
        warpcheck_reading(&format!("{line} --json"), input).exits(status).first_result()
    }

    #[test]
    fn the_solvers_graphs_run_out() {
        let count =
            |options| warpcheck(&format!("gen --source smt --json {options}")).exits(0).json()["kernels"].take();
        assert_eq!(count("--blocks 3 --count 1000"), 32);
        assert_eq!(count("--blocks 4 --require irreducible"), 24);
    }

    #[test]
    fn an_impossible_request_is_bad_usage() {
        for command in ["gen", "fuzz"] {
            let ran = warpcheck(&format!("{command} --source smt --blocks 3 --require irreducible")).exits(2);
            assert!(ran.stderr.contains("no such graph exists with 3 blocks: `irreducible`"), "{}", ran.stderr);
        }
    }

    #[test]
    fn requirements_show_in_the_lowerings() {
        let lowered = |require: &str, how: &str| {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().display();
            warpcheck(&format!("gen --require {require} --blocks 20 --count 1 --out '{path}'")).exits(0);
            warpcheck(&format!("lower '{path}/k000000.simt' {how}")).exits(0)
        };
        assert!(lowered("nesting=9", "--to hanoi").stdout.contains("BMOV"));
        assert!(!lowered("nesting=8", "--to hanoi").stdout.contains("BMOV"));
        let tables = lowered("needs-init=5,irreducible", "--to predicated --json").json();
        assert_eq!(tables["initialized"].as_array().unwrap().len(), 5);
    }

    #[test]
    fn shards_and_threads_make_the_same_kernels() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [whole, parts] = folders.each_ref().map(|folder| folder.path().display());
        let options = "--source smt --blocks 7 --count 30 --seed 3";
        warpcheck(&format!("gen {options} --out '{whole}'")).exits(0);
        [2, 1]
            .into_iter()
            .for_each(|shard| _ = warpcheck(&format!("gen {options} --shard {shard}/2 --out '{parts}'")).exits(0));
        for name in (0..30).map(|index| format!("k{index:06}.simt")) {
            let [a, b] = folders.each_ref().map(|folder| std::fs::read_to_string(folder.path().join(&name)).unwrap());
            assert_eq!(a, b);
        }
        let counts =
            |jobs| warpcheck(&format!("fuzz {options} --json --jobs {jobs}")).exits(0).json()["exercised"].take();
        assert!(counts(1).is_object() && counts(1) == counts(3));
    }

    #[test]
    fn a_plain_campaign_draws_from_both_sources_and_solves_inputs() {
        let coverage = warpcheck("fuzz --count 20 --json").exits(0).json()["exercised"].take();
        assert_eq!(coverage["sources"], serde_json::json!({"random": 18, "smt": 2}));
        assert_eq!(coverage["solved inputs"]["kernels"], 1);
    }

    #[test]
    fn a_miscompile_for_one_input_in_four_billion_is_found_and_its_twin_proved() {
        let validate =
            |after: &str, status| first_result(&format!("validate {HASH} corpora/solver/hash-{after}"), "", status);
        assert_eq!(validate("wrong.simt", 0)["verdict"], "ok");
        let found = validate("wrong.simt --all-inputs", 1);
        assert!(found["verdict"] == "mismatch" && found["notes"].to_string().contains(MAGIC), "{found}");
        let proved = validate("right.simt --all-inputs", 0);
        assert!(proved["message"].as_str().unwrap().starts_with("proved for all inputs on 4 lanes (16 paths)"));
    }

    #[test]
    fn a_machine_program_is_proved_or_refuted_too() {
        for machine in ["stack", "hanoi", "predicated", "execmask"] {
            for (twin, status) in [("right", 0), ("wrong", 1)] {
                let program =
                    warpcheck(&format!("lower corpora/solver/hash-{twin}.simt --to {machine}")).exits(0).stdout;
                warpcheck_reading(&format!("validate {HASH} - --all-inputs"), program).exits(status);
            }
        }
    }

    #[test]
    fn a_value_that_the_user_fixes_is_no_unknown() {
        let wrong = format!("validate {HASH} corpora/solver/hash-wrong.simt --all-inputs");
        assert!(
            first_result(&format!("{wrong} --buffer in=1,2,3,4"), "", 0)["message"].to_string().contains("(1 path)")
        );
    }

    fn counting_loop(limit: &str) -> String {
        format!(
            "kernel k\nlanes 2\narg n = 3\nglobal out[lanes]\nentry:\nm = {limit}\njump test\n\
             test:\nmore = ltu i, m\nbranch more, body, done\nbody:\ni = add i, 1\njump test\n\
             done:\nstore out[lane], i\nexit\n"
        )
    }

    #[test]
    fn a_loop_that_the_bound_cuts_off_is_unknown() {
        let check = "check - --machine stack --all-inputs --unroll 20";
        let cut = first_result(check, &counting_loop("mov n"), 3);
        assert!(cut["message"].as_str().unwrap().contains("more than 20 times (--unroll)"), "{cut}");
        assert!(first_result(check, &counting_loop("and n, 15"), 0)["message"].to_string().contains("(16 paths)"));
    }

    #[test]
    fn ensure_lines_are_held_to_all_inputs() {
        let with_ensure =
            |ensure: &str| counting_loop("and n, 7").replace("entry:", &format!("ensure {ensure}\nentry:"));
        let check = "check - --machine hanoi --all-inputs";
        assert_eq!(first_result(check, &with_ensure("out[lane] < 8"), 0)["verdict"], "ok");
        assert_eq!(first_result(check, &with_ensure("out[lane] < 7"), 1)["verdict"], "assertion");
    }

    #[test]
    fn a_lock_is_proved_in_the_machines_order() {
        let kernel = "kernel k\nlanes 3\narg v[lanes] = 1, 2, 3\nglobal lock[1]\nglobal sum[1]\nentry:\n\
            held = cas lock[0], 0, 1\nbranch held, entry, inside\ninside:\nx = load sum[0]\nx = mul x, 3\n\
            x = add x, v\nstore sum[0], x\nheld = exch lock[0], 0\nexit\n";
        let proved = first_result("check - --machine hanoi --lane-order highest --all-inputs", kernel, 0);
        assert!(proved["message"].as_str().unwrap().ends_with("one schedule was run"), "{proved}");
    }

    #[test]
    fn floats_are_solved_bit_for_bit() {
        // Adding 1 leaves a float as it is only from 2^24 on, or at an infinity.
        let kernel = |guard: &str| {
            format!(
                "kernel k\nlanes 1\narg a = 0\nglobal out[1]\nensure out[0] == 0\nentry:\nb = fadd a, 0x3f800000\n\
                 same = feq a, b\nsmall = ltu a, {guard}\nx = and same, small\nstore out[0], x\nexit\n"
            )
        };
        let check = "check - --machine stack --all-inputs";
        assert_eq!(first_result(check, &kernel("0x4b800000"), 0)["verdict"], "ok");
        assert!(first_result(check, &kernel("0x4b800001"), 1)["notes"].to_string().contains("a = 1266679808"));
    }

    #[test]
    fn solved_inputs_reach_what_samples_miss() {
        let check = "check corpora/solver/magic.simt --machine";
        let found = first_result(&format!("{check} stack"), "", 0);
        assert!(found["verdict"] == "deadlock" && found["notes"].to_string().contains(MAGIC), "{found}");
        assert_eq!(first_result(&format!("{check} stack --solve 0"), "", 1)["verdict"], "ok");
        let coverage = first_result(&format!("{check} hanoi"), "", 0)["coverage"].take();
        assert_eq!([&coverage["edges"], &coverage["edges_taken"], &coverage["branches_diverged"]], [4, 4, 1]);
    }

    #[test]
    fn an_edge_that_only_the_output_has_gets_an_input() {
        let wrong =
            read(HASH).replace("done:", "done:\nrare = eq h, 24690\nbranch rare, skip, keep\nskip:\nexit\nkeep:");
        assert_eq!(first_result(&format!("validate {HASH} -"), &wrong, 1)["verdict"], "mismatch");
    }

    #[test]
    fn a_static_alarm_is_confirmed_or_cleared() {
        let check = |file: &str, status| first_result(&format!("check corpora/solver/alarm-{file}"), "", status);
        let found = check("true.prog", 0);
        assert!(found["verdict"] == "uninitialized" && found["notes"].to_string().contains(MAGIC), "{found}");
        assert_eq!(check("false.prog", 0)["verdict"], "ok");
        assert_eq!(check("false.prog --solve 0", 3)["verdict"], "unknown");
    }

    #[test]
    fn a_query_past_its_limits_is_unknown() {
        let kernel = "kernel k\nlanes 1\narg a = 2\narg b = 2\nglobal out[1]\nensure out[0] == 0\nentry:\n\
            p = mul.64 a, b\nx = eq.64 p, 9223371873002223329\nstore out[0], x\nexit\n";
        for (limit, named) in [("--solver-time 50ms", "(--solver-time)"), ("--solver-memory 1", "(--solver-memory)")] {
            let result = first_result(&format!("check - --machine stack --all-inputs {limit}"), kernel, 3);
            assert!(result["message"].as_str().unwrap().contains(named), "{result}");
        }
    }

    #[test]
    fn saved_queries_read_back_with_their_answers() {
        let folder = tempfile::tempdir().unwrap();
        let save = format!("--save-queries '{}'", folder.path().display());
        warpcheck(&format!("validate {HASH} corpora/solver/hash-right.simt --all-inputs --lanes 1 {save}")).exits(0);
        warpcheck(&format!("gen --blocks 3 --require irreducible {save}")).exits(2);
        let answers: Vec<z3::SatResult> = std::fs::read_dir(folder.path())
            .unwrap()
            .map(|file| {
                let solver = z3::Solver::new();
                solver.from_string(std::fs::read(file.unwrap().path()).unwrap());
                assert!(!solver.get_assertions().is_empty());
                solver.check()
            })
            .collect();
        assert!(answers.contains(&z3::SatResult::Sat) && answers.contains(&z3::SatResult::Unsat), "{answers:?}");
    }
}
