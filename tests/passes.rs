//! `fuzz --pass`, with `opt` and with small scripts that misbehave.

use std::path::Path;

use serde_json::Value;

use crate::support::{command, has_tool, warpcheck};

/// Runs a campaign whose temporary files go in `folder`, and asserts that none is left.
fn fuzz(folder: &Path, pass: &str, options: &str, status: i32) -> Value {
    let (scratch, out) = (tempfile::tempdir_in(folder).unwrap(), tempfile::tempdir_in(folder).unwrap().keep());
    let mut fuzz = command(&format!("fuzz --jobs 1 --json --out {out:?} {options}"));
    let ran = fuzz.args(["--pass", pass]).env("TMPDIR", scratch.path()).output().unwrap();
    let text = String::from_utf8_lossy(&ran.stdout);
    assert_eq!(ran.status.code(), Some(status), "{pass}: {text}{}", String::from_utf8_lossy(&ran.stderr));
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0, "{pass}");
    serde_json::from_str(&text).unwrap()
}

fn text<'a>(finding: &'a Value, key: &str) -> &'a str {
    finding[key].as_str().unwrap()
}

#[test]
fn a_compiler_that_changes_nothing_is_said_to() {
    let folder = tempfile::tempdir().unwrap();
    for (pass, options) in
        [("cp {in} {out}", ""), ("cat", "--emit simt"), ("cat {in}", "--target nvptx --family convergent")]
    {
        let summary = fuzz(folder.path(), pass, &format!("--count 60 {options}"), 0).to_string();
        assert!(summary.contains(r#""left alone":60"#) && summary.contains(r#""unknown":0"#), "{summary}");
    }
}

#[test]
fn a_compiler_that_misbehaves_gets_a_clear_message_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let pid_file = folder.path().join("pid");
    let hangs = format!("sh -c 'sleep 600 & echo $! > {}; wait'", pid_file.display());
    for (pass, timeout, said) in [
        (&*hangs, "1s", "did not end within 1s"),
        ("yes", "60s", "wrote more than 32 MiB"),
        ("true {in} {out}", "60s", "wrote nothing"),
        ("echo rubbish", "60s", "output is invalid"),
        ("sh -c 'echo no such pass >&2; exit 4'", "60s", "exit status 4: no such pass"),
    ] {
        let summary = fuzz(folder.path(), pass, &format!("--timeout {timeout}"), 1);
        let finding = &summary["findings"][0];
        assert!(text(finding, "verdict") == "fault" && text(finding, "message").contains(said), "{summary}");
    }
    let state = std::fs::read_to_string(format!("/proc/{}/stat", std::fs::read_to_string(pid_file).unwrap().trim()));
    assert!(
        state.as_ref().is_err() || state.is_ok_and(|state| state.contains(") Z ")),
        "the child of the command lives on"
    );
    assert!(fuzz(folder.path(), "no-such-compiler {in}", "", 2).to_string().contains("cannot run `no-such-compiler`"));
}

#[test]
fn a_batch_that_crashes_is_split_and_the_crash_shrunk() {
    let folder = tempfile::tempdir().unwrap();
    let pass = "sh -c 'if grep -q switch \"$0\"; then kill -SEGV $$; fi; cat \"$0\"' {in}";
    let summary = fuzz(folder.path(), pass, "--count 12 --blocks 8 --features none", 1);
    let finding = &summary["findings"][0];
    assert_eq!((&summary["kernels"], &summary["unknown"]), (&12.into(), &0.into()));
    assert!(text(finding, "message").contains("signal 11") && finding["blocks"].as_u64() <= Some(4), "{finding}");
    assert!(finding["count"].as_u64() < Some(12));
    fuzz(folder.path(), pass, "--count 12 --blocks 8 --features none --suppress 'signal 11'", 0);
}

#[test]
fn wrong_code_is_shrunk_saved_and_replays() {
    let folder = tempfile::tempdir().unwrap();
    for (pass, options) in
        [("sed s/ltu/leu/", "--emit simt"), ("sed 's/store i32 [^,]*/store i32 7/'", "--source exhaustive --blocks 3")]
    {
        let finding = fuzz(folder.path(), pass, &format!("--count 8 {options}"), 1)["findings"][0].take();
        assert!(finding["blocks"].as_u64() <= Some(4), "{finding}");
        assert!(std::fs::read_to_string(text(&finding, "path")).unwrap().contains("RUN: sed"));
        warpcheck(text(&finding, "replay").trim_start_matches("warpcheck")).exits(1);
    }
}

#[test]
fn the_wrong_code_of_fix_irreducible_is_found_and_blamed_on_it() {
    if !has_tool("opt-22") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let pass = "opt-22 -S -passes=lower-switch,fix-irreducible,instsimplify {in} -o {out}";
    let options = "--count 50 --family irreducible --blocks 6 --timeout 60s --suppress fault";
    let finding = fuzz(folder.path(), pass, options, 1)["findings"][0].take();
    assert!(finding["blocks"].as_u64() <= Some(8), "{finding}");
    assert!(text(&finding, "message").contains("the first guilty pass is `fix-irreducible`"), "{finding}");
}

#[test]
fn sound_pipelines_raise_no_alarm() {
    if !has_tool("opt-22") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    for passes in ["default<O3>", "instcombine,jump-threading,loop-rotate,loop-unroll,simplifycfg"] {
        let pass = format!("opt-22 -S -passes={passes} {{in}} -o {{out}}");
        // `indvars` breaks convergence tokens, so these have no collectives.
        let features = "atomics,narrow,wide,vectors,floats,private,shared,calls,constants,sequences,uniform-loops";
        let options = format!("--count 60 --target none --timeout 60s --features {features}");
        assert_eq!(fuzz(folder.path(), &pass, &options, 0)["unknown"], 0);
    }
}

#[test]
fn a_campaign_names_the_kernels_that_were_unknown() {
    let folder = tempfile::tempdir().unwrap();
    let pass = r#"sed -E '/^define .*@k(3|7)\(/,/^}/s/ret void/call void asm "odd", ""()\n&/' {in}"#;
    let summary = fuzz(folder.path(), pass, "--count 10 --blocks 4", 3);
    assert_eq!(summary["unknown_kernels"], serde_json::json!([3, 7]));
}

#[test]
fn a_pass_that_does_nothing_is_said_to_on_every_target() {
    if has_tool("opt-22") {
        let folder = tempfile::tempdir().unwrap();
        for target in ["amdgcn", "nvptx", "none"] {
            for family in ["mixed", "convergent"] {
                let options = format!("--count 30 --target {target} --family {family} --timeout 60s");
                let summary = fuzz(folder.path(), "opt-22 -S -passes=verify {in} -o {out}", &options, 0);
                assert_eq!(summary["exercised"]["the pass"], serde_json::json!({ "left alone": 30 }), "{options}");
            }
        }
    }
}

fn signatures(summary: &Value) -> Vec<&str> {
    summary["findings"].as_array().unwrap().iter().map(|finding| text(finding, "signature")).collect()
}

#[test]
fn two_faults_with_one_verdict_get_a_group_each() {
    let folder = tempfile::tempdir().unwrap();
    let pass = "sed -e s/atomic_sub/atomic_add/ -e s/fsub/fadd/";
    let options = "--emit simt --features atomics,floats --family reducible --blocks 6 --lanes 2 --count 40";
    let summary = fuzz(folder.path(), pass, &format!("{options} --suppress mismatch"), 0);
    let groups: Vec<&String> = summary["exercised"]["suppressed"].as_object().unwrap().keys().collect();
    let has_only = |one: &str, other: &str| groups.iter().any(|group| group.contains(one) && !group.contains(other));
    assert!(has_only("atomics", "floats") && has_only("floats", "atomics"), "{groups:?}");
}

#[test]
fn a_false_claim_of_uniformity_is_found_shrunk_replayed_and_made_wrong_code() {
    if !has_tool("opt-22") || !has_tool("llc-22") {
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let options = "--family reducible --features constants,uniform-loops --blocks 6 --lanes 4 --count 80 --seed 1";
    let summary =
        warpcheck(&format!("fuzz --uniformity opt-22 {options} --json --out {:?}", out.path())).exits(1).json();
    assert!(signatures(&summary).iter().all(|signature| signature.contains("is called uniform")), "{summary}");
    let finding = &summary["findings"][0];
    assert!(finding["blocks"].as_u64() <= Some(5) && finding["lanes"] == 2, "{finding}");
    let replayed = warpcheck(text(finding, "replay").trim_start_matches("warpcheck")).exits(1).stdout;
    assert!(replayed.contains("miscompiles the function"), "{replayed}");
    assert!(Path::new(text(finding, "path")).with_extension("wrong.s").is_file());
}

#[test]
fn mutants_of_seeds_are_valid_and_show_a_fault_that_the_seed_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let seeds = folder.path().join("seeds");
    std::fs::create_dir(&seeds).unwrap();
    std::fs::copy("corpora/llvm/or-with-all-ones.ll", seeds.join("seed.ll")).unwrap();
    let options = format!("--seeds {seeds:?} --count 12");
    let summary = fuzz(folder.path(), "cat {in}", &options, 0);
    assert!(summary["unknown"] == 0 && summary["exercised"]["changes"].as_object().unwrap().len() >= 4, "{summary}");
    if has_tool("opt-22") {
        assert_eq!(fuzz(folder.path(), "opt-22 -S -passes=verify {in} -o {out}", &options, 0)["unknown"], 0);
    }

    // Only a mutant has such a comparison, and a branch that it decides.
    let summary = fuzz(folder.path(), r"sed -E 's/icmp ne (i32 %mutant)/icmp eq \1/' {in}", &options, 1);
    let finding = &summary["findings"][0];
    assert!(std::fs::read_to_string(text(finding, "path")).unwrap().contains("A mutant of `k`"));
    assert_eq!(signatures(&summary), ["seed.ll"]);
    warpcheck(text(finding, "replay").trim_start_matches("warpcheck")).exits(1);
    assert!(warpcheck(&format!("fuzz {options}")).exits(2).stderr.contains("needs a compiler"));
    assert!(warpcheck(&format!("fuzz {options} --pass cat --blocks 3")).exits(2).stderr.contains("with --seeds"));
}
