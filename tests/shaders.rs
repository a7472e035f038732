//! `lower --to spirv|glsl`, and campaigns through shader tools.

use std::path::Path;

use serde_json::Value;

use crate::support::{command, has_tool, warpcheck, warpcheck_reading};

fn fuzz(folder: &Path, emit: &str, pass: &str, options: &str, status: i32) -> Value {
    warpcheck(&format!("fuzz --emit {emit} --pass {pass:?} --solve-every 0 --json --out {folder:?} {options}"))
        .exits(status)
        .json()
}

#[test]
fn a_kernel_is_written_as_a_module_that_validates_against_it() {
    let folder = tempfile::tempdir().unwrap();
    warpcheck(&format!("gen --family shader --count 2 --out {:?}", folder.path())).exits(0);
    let [kernel, other, module] = ["k000000.simt", "k000001.simt", "k.spv"].map(|name| folder.path().join(name));
    let written = command(&format!("lower {kernel:?} --to spirv")).output().unwrap();
    assert!(written.status.success() && written.stdout.starts_with(b"\x03\x02\x23\x07"));
    std::fs::write(&module, written.stdout).unwrap();
    warpcheck(&format!("validate {kernel:?} {module:?}")).exits(0);
    assert_ne!(warpcheck(&format!("validate {other:?} {module:?}")).status, 0);
    let listing = warpcheck(&format!("lower {kernel:?} --to spirv --json")).exits(0).json();
    assert!(listing["program"].as_str().unwrap().contains("OpEntryPoint GLCompute"));
}

#[test]
fn what_no_shader_can_say_is_refused_with_the_reason() {
    for (code, reason) in [
        ("a:\n branch lane, b, c\nb:\n branch lane, c, d\nc:\n jump b\nd:\n exit", "one cycle is entered at"),
        ("a:\n x = fadd lane, lane\n exit", "`fadd.32` cannot be written"),
        ("a:\n barrier\n exit", "a sync, or a barrier"),
        ("a:\n switch lane, b, 0: c\nb:\n m = activemask\n exit\nc:\n exit", "other lanes may meet in `b`"),
    ] {
        for language in ["spirv", "glsl"] {
            let ran = warpcheck_reading(&format!("lower - --to {language}"), format!("lanes 4\n{code}\n")).exits(3);
            assert!(ran.stderr.contains(reason) && ran.stdout.is_empty(), "{}", ran.stderr);
        }
    }
}

#[test]
fn shaders_hold_on_our_own_machines_and_have_every_construct() {
    let summary = warpcheck("fuzz --family shader --count 300 --machine execmask,stack --json").exits(0).json();
    for shape in ["switches", "calls", "nested cycles", "several exits"] {
        assert!(summary["exercised"]["shapes"][shape].as_u64() > Some(10), "{shape}: {summary}");
    }
    warpcheck("fuzz --family shader --require irreducible").exits(2);
}

#[test]
fn spirv_opt_raises_no_alarm() {
    if has_tool("spirv-opt") {
        let folder = tempfile::tempdir().unwrap();
        let summary = fuzz(folder.path(), "spirv", "spirv-opt -O {in} -o {out}", "--count 100", 0);
        assert!(summary["exercised"]["the pass"]["changed"].as_u64() > Some(90), "{summary}");
    }
}

#[test]
fn output_that_only_the_validator_refuses_is_a_finding() {
    if has_tool("spirv-val") && has_tool("spirv-dis") && has_tool("spirv-as") {
        let folder = tempfile::tempdir().unwrap();
        let pass = "sh -c 'spirv-dis $0 | grep -v OpLoopMerge | spirv-as --target-env spv1.3 -o $1 -' {in} {out}";
        let summary = fuzz(folder.path(), "spirv", pass, "--count 3 --blocks 8", 1);
        assert!(summary.to_string().contains("invalid output: spirv-val says"), "{summary}");
    }
}

#[test]
fn a_wrong_translation_of_glsl_is_found_shrunk_and_replayed() {
    if !has_tool("glslangValidator") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let pass =
        "sh -c 'sed s/break/return/ $0 | glslangValidator --stdin -S comp -V --target-env vulkan1.1 -o $1' {in} {out}";
    let summary = fuzz(folder.path(), "glsl", pass, "--count 6 --blocks 4 --lanes 3", 1);
    let finding = &summary["findings"][0];
    assert!(finding["verdict"] == "mismatch" && finding["blocks"].as_u64() <= Some(4), "{summary}");
    warpcheck(finding["replay"].as_str().unwrap().strip_prefix("warpcheck ").unwrap()).exits(1);
}

#[test]
fn invalid_subgroup_operations_are_a_finding_and_its_replay_names_the_file() {
    if has_tool("spirv-val") && has_tool("spirv-dis") && has_tool("spirv-as") {
        let folder = tempfile::tempdir().unwrap();
        let pass = "sh -c 'spirv-dis ${0#in=} | grep -v Capability.GroupNonUniformBallot | spirv-as --target-env spv1.3 -o $1 -' in={in} {out}";
        let knows_the_mode = warpcheck("fuzz --emit spirv --count 1 --json --pass 'spirv-opt {in} -o {out}'").json();
        if knows_the_mode["exercised"]["left out"].is_null() {
            let summary = fuzz(folder.path(), "spirv", pass, "--count 4 --blocks 4", 1);
            assert!(!summary["findings"][0]["replay"].as_str().unwrap().contains("in={0}"), "{summary}");
        }
    }
}
