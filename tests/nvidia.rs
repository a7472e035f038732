//! NVIDIA's code. The listings in tests/nvidia/ are what ptxas 12.9 made of the kernels beside them.

use crate::support::{has_tool, read, warpcheck, warpcheck_reading};

const GENERATIONS: [u32; 4] = [61, 75, 86, 90];

fn validate(kernel: &str, listing: &str) -> crate::support::Ran {
    warpcheck_reading(&format!("validate tests/nvidia/{kernel}.simt - --json"), listing)
}

fn listing(kernel: &str, generation: u32) -> String {
    read(&format!("tests/nvidia/{kernel}.sm_{generation}.sass"))
}

fn without(listing: &str, opcode: &str) -> String {
    assert!(listing.contains(opcode));
    listing.lines().filter(|line| !line.contains(opcode)).collect::<Vec<_>>().join("\n")
}

#[test]
fn listings_match_their_kernels_on_the_machine_of_their_hardware() {
    for generation in GENERATIONS {
        for kernel in ["dispatch", "leave", "handover"] {
            let result = validate(kernel, &listing(kernel, generation)).exits(0).first_result();
            assert_eq!(result["machine"], if generation < 70 { "tokens" } else { "barriers" });
        }
    }
}

#[test]
fn the_naive_lock_hangs_before_volta_and_on_hanoi_once_its_bsync_is_before_the_unlock() {
    for (generation, verdicts) in GENERATIONS.into_iter().zip(["deadlock", "ok ok", "deadlock ok", "deadlock ok"]) {
        let path = format!("tests/nvidia/lock.sm_{generation}.sass");
        for command in ["check --lanes 4", "validate tests/nvidia/lock.simt"] {
            assert_eq!(warpcheck(&format!("{command} {path} --machine all --json")).verdicts(), verdicts, "{path}");
        }
    }
}

#[test]
fn a_deleted_break_or_yield_is_a_deadlock() {
    for generation in [75, 86, 90] {
        for (kernel, opcode) in [("leave", "BREAK"), ("lock", "YIELD")] {
            assert_eq!(validate(kernel, &without(&listing(kernel, generation), opcode)).verdicts(), "deadlock");
        }
    }
}

#[test]
fn a_divergent_counter_in_a_uniform_register_is_named_with_its_line() {
    let text = listing("counter", 75);
    let result = validate("counter", &text).exits(1).first_result();
    assert_eq!(result["cause"], "divergent value in a uniform register");
    let line = text.lines().position(|line| line.contains("UIADD3 UR4")).unwrap() + 1;
    assert!(result["lines"].as_array().unwrap().iter().any(|spot| spot["line"] == line), "{result}");
}

#[test]
fn another_mistake_is_not_blamed_on_uniform_registers() {
    let wrong = listing("leave", 75).replace("SHF.R.U32.HI", "SHF.L.U32.HI");
    let result = validate("leave", &wrong).exits(1).first_result();
    assert!(result["verdict"] == "mismatch" && result.get("cause").is_none(), "{result}");
}

#[test]
fn an_unknown_instruction_is_unknown_on_the_listings_own_machine() {
    let text = listing("leave", 61).replace("SHR.U32", "SHR.NEW");
    for ran in [validate("leave", &text), warpcheck_reading("check - --json", &text)] {
        let results = ran.exits(3).json()["results"].take();
        assert!(results[0]["message"].as_str().unwrap().contains("`SHR.NEW`"), "{results}");
        assert!(results[0]["machine"] == "tokens" && results[1].is_null(), "{results}");
    }
}

fn has_tools() -> bool {
    has_tool("ptxas") && has_tool("nvdisasm")
}

#[test]
fn each_ptx_case_gets_its_verdict_on_each_generation() {
    if !has_tools() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.sass");
    let cases = ["call_divergent", "early_exit_loop", "nest13_bmov", "spin_inside", "switch_brx", "syncwarp_divergent"];
    let locks = [
        ("spin_naive", ["deadlock", "ok ok", "deadlock ok", "deadlock ok"]),
        ("spin_naive_tail", ["deadlock", "deadlock ok", "deadlock ok", "deadlock ok"]),
    ];
    for (case, verdicts) in cases.map(|case| (case, ["ok", "ok ok", "ok ok", "ok ok"])).into_iter().chain(locks) {
        for (generation, verdicts) in GENERATIONS.into_iter().zip(verdicts) {
            let mut script = std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/ptx-to-sass"));
            script.arg(format!("sm_{generation}")).arg(format!("corpora/ptx/{case}.ptx")).arg(&path);
            assert!(script.status().unwrap().success());
            let ran = warpcheck_reading("check - --machine all --samples 4 --json", std::fs::read(&path).unwrap());
            assert_eq!(ran.verdicts(), verdicts, "{case} for sm_{generation}");
        }
    }
}

#[test]
fn generated_kernels_pass_through_ptxas() {
    for generation in [61, 90].into_iter().filter(|_| has_tools()) {
        let pass = format!("--emit ptx --pass 'scripts/ptx-to-sass sm_{generation} {{in}} {{out}}' --timeout 5m");
        let ran = warpcheck(&format!("fuzz {pass} --count 50 --blocks 10 --suppress 'uniform register' --json"));
        assert_eq!(ran.exits(0).json()["unknown"], 0);
    }
}

#[test]
fn a_listing_that_may_only_have_converged_otherwise_is_no_mismatch() {
    // The listing has no vote, so the reference cannot follow its meetings.
    let kernel = read("tests/nvidia/leave.simt").replace("x = add x, n", "x = activemask");
    let ran = warpcheck_reading("validate - tests/nvidia/leave.sm_75.sass --samples 0 --json", kernel);
    assert_eq!(ran.verdicts(), "unknown");
}

#[test]
fn a_wrongly_folded_constant_is_a_mismatch() {
    let text = listing("fold", 75);
    assert_eq!(validate("fold", &text).verdicts(), "mismatch");
    assert_eq!(validate("fold", &text.replace("0x7fffffff", "0x80000001")).verdicts(), "ok");
}

#[test]
fn a_branch_on_a_predicate_that_nothing_set_is_uninitialized() {
    let text = listing("unset-predicate", 86);
    assert_eq!(validate("unset-predicate", &text).verdicts(), "uninitialized");
    let repaired = text.replace("@!P0 ISETP.GE.U32.AND P2", "ISETP.GE.U32.AND P2");
    assert_eq!(validate("unset-predicate", &repaired).verdicts(), "ok");
}

#[test]
fn a_jump_table_that_skips_a_break_is_a_deadlock() {
    let text = listing("table", 75);
    assert_eq!(validate("table", &text).verdicts(), "deadlock");
    let repaired = text.replace("0x00, 0x70, 0x01", "0x00, 0x60, 0x01").replace(".L_x_2,.L_x_11", ".L_x_2,.L_x_8");
    assert_eq!(validate("table", &repaired).verdicts(), "ok");
}

#[test]
fn a_uniform_register_is_blamed_even_where_it_is_set_from_a_lanes_own() {
    let result = validate("copied-counter", &listing("copied-counter", 75)).exits(1).first_result();
    assert_eq!(result["cause"], "divergent value in a uniform register");
}

#[test]
fn a_region_that_is_left_with_no_break_is_a_deadlock() {
    let (text, exit) = (listing("no-break", 86), "@P1 BRA `(.L_x_2)");
    assert_eq!(validate("no-break", &text).verdicts(), "deadlock");
    assert_eq!(validate("no-break", &text.replace(exit, &format!("@P1 BREAK B0 ;\n/*00d0*/ {exit}"))).verdicts(), "ok");
}
