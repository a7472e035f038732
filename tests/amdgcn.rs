//! AMDGCN listings: the fixtures in tests/amdgcn/, and what `llc` and clang print where they are installed.

use std::process::Command;

use crate::support::{Ran, has_tool, read, warpcheck, warpcheck_reading};

const WALKS: [&str; 5] = ["gfx900", "gfx950-O0", "gfx1030-O0", "gfx1100", "gfx1100-wave64"];
/// Sampled inputs are enough for these small kernels.
const QUICKLY: &str = "--solve 0 --max-steps 20000 --json";

fn compiled(line: &str) -> Vec<u8> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let ran = Command::new(words[0]).args(&words[1..]).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(ran.status.success(), "{line}: {}", String::from_utf8_lossy(&ran.stderr));
    ran.stdout
}

fn validate_walk(listing: &str, options: &str) -> Ran {
    warpcheck_reading(&format!("validate tests/amdgcn/walk.simt - {QUICKLY} {options}"), listing)
}

/// The text of the listing's lines that the first result points at.
fn lines_at_fault(ran: &Ran, listing: &str) -> Vec<String> {
    let spots = ran.first_result()["lines"].take();
    let numbers = spots.as_array().unwrap().iter().filter(|spot| spot["side"] == "after");
    numbers
        .map(|spot| listing.lines().nth(spot["line"].as_u64().unwrap() as usize - 1).unwrap().trim().into())
        .collect()
}

#[test]
fn each_fixture_refines_its_kernel_and_runs_alone() {
    for name in WALKS {
        let listing = read(&format!("tests/amdgcn/walk.{name}.s"));
        assert_eq!(validate_walk(&listing, "").exits(0).verdicts(), "ok", "{name}");
        assert_eq!(warpcheck_reading("check - --lanes 5 --json", &listing).exits(0).verdicts(), "ok", "{name}");
    }
}

#[test]
fn a_fixture_without_the_restore_after_its_loop_is_caught() {
    for name in WALKS {
        let listing = read(&format!("tests/amdgcn/walk.{name}.s"));
        let restore =
            listing.lines().rfind(|line| line.trim().starts_with("s_or_b") && line.contains(" exec")).unwrap();
        let (before, after) = listing.rsplit_once(restore).unwrap();
        assert_eq!(validate_walk(&format!("{before}{after}"), "").exits(1).verdicts(), "mismatch", "{name}");
    }
}

#[test]
fn a_finding_points_at_the_first_wrong_mask_or_value() {
    for (source, listing, line) in [
        ("if-break-in-inner-loop", "if-break.llc-19", "s_andn2_b64 exec, exec, s[0:1]"),
        ("gisel-divergent-phi-in-sgpr", "gisel.llc-22", "v_mov_b32_e32 v1, s4"),
    ] {
        let listing = format!("tests/amdgcn/{listing}.s");
        let ran = warpcheck(&format!("validate corpora/llvm/{source}.ll {listing} {QUICKLY}")).exits(1);
        assert_eq!(lines_at_fault(&ran, &read(&listing)), ["global_store_dword v0, v1, s[0:1]", line]);
    }
}

#[test]
fn a_hang_points_at_the_branch_that_closes_the_loop() {
    let listing = read("tests/amdgcn/if-break.llc-19.s").replace("s_mov_b32 s10, s11", "");
    let ran = warpcheck_reading(&format!("validate corpora/llvm/if-break-in-inner-loop.ll - {QUICKLY}"), &listing);
    assert_eq!(ran.verdicts(), "deadlock");
    assert_eq!(lines_at_fault(&ran, &listing), ["s_cbranch_execnz .LBB0_2"]);
}

#[test]
fn an_unknown_instruction_is_named_once_for_the_listings_own_machine() {
    let listing = read("tests/amdgcn/walk.gfx900.s").replace("v_xor_b32", "v_cubeid_f32");
    for ran in [validate_walk(&listing, ""), warpcheck_reading("check - --json", &listing)] {
        let results = ran.exits(3).json()["results"].take();
        let [result] = &results.as_array().unwrap()[..] else { panic!("{results}") };
        assert_eq!(result["machine"], "execmask");
        assert!(result["message"].as_str().unwrap().starts_with("the instruction `v_cubeid_f32` is not supported"));
    }
}

#[test]
fn a_listing_runs_on_the_machines_that_have_its_instructions() {
    let listing = read("tests/amdgcn/walk.gfx900.s");
    assert_eq!(validate_walk(&listing, "--machine forkjoin").exits(0).first_result()["machine"], "forkjoin");
    validate_walk(&listing, "--machine hanoi").exits(2);
}

#[test]
fn known_faults_of_llc_are_caught_on_the_versions_that_have_them() {
    for version in [14, 16, 19, 22].into_iter().filter(|version| has_tool(&format!("llc-{version}"))) {
        let pointers = if version == 14 { "-opaque-pointers" } else { "" };
        let verdict = |file: &str, options: &str| {
            let processor = if options.contains("-mcpu") { "" } else { "-mcpu=gfx900" };
            let listing =
                compiled(&format!("llc-{version} {pointers} {processor} {options} corpora/llvm/{file}.ll -o -"));
            warpcheck_reading(&format!("validate corpora/llvm/{file}.ll - --lanes 4 {QUICKLY}"), listing).verdicts()
        };
        assert_eq!(verdict("if-break-in-inner-loop", ""), if version == 19 { "mismatch" } else { "ok" }, "{version}");
        assert_eq!(verdict("gisel-divergent-phi-in-sgpr", "-global-isel"), "mismatch", "{version}");
        assert_eq!(verdict("gisel-divergent-phi-in-sgpr", ""), "ok", "{version}");
        assert_eq!(verdict("flag-after-two-latches", ""), "mismatch", "{version}");
        assert_eq!(verdict("or-with-all-ones", "-mcpu=gfx1030"), "mismatch", "{version}");
        assert_eq!(verdict("or-with-all-ones", "-mcpu=gfx1030 -mattr=+wavefrontsize64"), "ok", "{version}");
        if version == 16 {
            assert_eq!(verdict("spill-register-in-loop", "-O0"), "deadlock");
        }
        if version == 22 {
            assert_eq!(verdict("flag-after-two-latches", "-disable-cgp"), "ok");
            assert_eq!(verdict("hoisted-phi-value", ""), "uninitialized");
            assert_eq!(verdict("hoisted-phi-value", "-amdgpu-load-store-vectorizer=0"), "ok");
            assert_eq!(verdict("spill-register-in-loop", "-O0"), "mismatch");
            assert_eq!(verdict("spill-register-in-loop", "-O0 -amdgpu-spill-sgpr-to-vgpr=0"), "ok");
        }
    }
}

#[test]
fn clangs_listings_get_real_verdicts() {
    if has_tool("clang-22") {
        let hip = "clang-22 -x hip --cuda-device-only --offload-arch=gfx950 -nogpuinc -nogpulib -S -o -";
        let listing = compiled(&format!("{hip} -O0 corpora/llvm/kernels.cu"));
        let ran = warpcheck_reading("check - --lanes 2 --json", listing);
        assert_eq!(ran.verdicts(), "deadlock ok ok ok");
    }
}

#[test]
fn a_campaign_finds_the_fault_of_global_isel() {
    if has_tool("llc-22") {
        let fuzz = |options: &str| {
            let pass = format!("--pass 'llc-22 -mcpu=gfx1100 {options} {{in}} -o {{out}}'");
            let folder = tempfile::tempdir().unwrap();
            let kernels = "--family structured --blocks 6 --count 20";
            warpcheck(&format!("fuzz {pass} {kernels} --suppress mismatch --out {} --json", folder.path().display()))
        };
        assert!(fuzz("-global-isel").stdout.contains("mismatch on execmask"));
        assert!(!fuzz("").exits(0).stdout.contains("mismatch on execmask"));
    }
}

#[test]
fn a_campaign_ranks_the_instructions_that_are_missing() {
    if has_tool("llc-22") {
        let pass = r#"--pass 'sh -c "llc-22 -mcpu=gfx900 | sed s/v_xor_b32/v_cubeid_f32/"'"#;
        let summary = warpcheck(&format!("fuzz {pass} --family structured --blocks 4 --count 20")).exits(3).stdout;
        assert!(summary.contains("unknown because  the instruction `v_cubeid_f32` is not supported ("), "{summary}");
    }
}
