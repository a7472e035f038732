//! `check`, `validate` and `lower` on LLVM IR, much of it straight from `opt` and clang.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{has_tool, read, warpcheck, warpcheck_reading};

const VERSIONS: [u32; 4] = [14, 16, 19, 22];

/// What a tool prints, run in the project's root.
fn output_of(line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let ran = Command::new(&words[0]).args(&words[1..]).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(ran.status.success(), "{line}: {}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}

/// The start of a command line for each version of `opt` that is installed.
fn opts() -> impl Iterator<Item = (u32, String)> {
    let installed = VERSIONS.into_iter().filter(|version| has_tool(&format!("opt-{version}")));
    installed
        .map(|version| (version, format!("opt-{version} -S {}", if version == 14 { "-opaque-pointers" } else { "" })))
}

fn saved(folder: &Path, name: &str, text: &str) -> PathBuf {
    std::fs::write(folder.join(name), text).unwrap();
    folder.join(name)
}

#[test]
fn known_faults_of_opt_are_caught_on_the_versions_that_have_them() {
    for (version, opt) in opts() {
        let verdicts = |file: &str, passes: &str| {
            let after = output_of(&format!("{opt} -passes={passes} corpora/llvm/{file}.ll"));
            warpcheck_reading(&format!("validate corpora/llvm/{file}.ll - --samples 4 --json"), after).verdicts()
        };
        let stale = verdicts("fix-irreducible-stale-phi", "fix-irreducible");
        assert_eq!(stale != "ok", version == 22, "{version}: {stale}");
        assert_ne!(stale, "unknown");
        let double_edge = verdicts("fix-irreducible-double-edge", "fix-irreducible,unify-loop-exits,structurizecfg");
        assert_eq!(double_edge, if version == 22 { "mismatch" } else { "ok" });
        assert_eq!(
            verdicts("ballot-sink", "simplifycfg<sink-common-insts>"),
            if version <= 16 { "convergence" } else { "ok" }
        );
        assert_eq!(verdicts("spinlock-simplifycfg", "simplifycfg"), "ok deadlock", "{version}");
    }
}

#[test]
fn optimizing_makes_the_safe_lock_hang_in_cuda_and_in_hip() {
    if !has_tool("clang-22") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    for language in [
        "cuda --cuda-gpu-arch=sm_75 --cuda-feature=+ptx63 -nocudainc -nocudalib",
        "hip --offload-arch=gfx950 -nogpuinc -nogpulib -g",
    ] {
        let [plain, optimized] = [0, 2].map(|level| {
            output_of(&format!(
                "clang-22 -x {language} --cuda-device-only -O{level} -S -emit-llvm corpora/llvm/kernels.cu -o -"
            ))
        });
        let on_stack =
            |text: &str| warpcheck_reading("check - --machine stack --samples 4 --json", text).exits(1).verdicts();
        assert_eq!(on_stack(&plain), "deadlock ok ok ok");
        assert_eq!(on_stack(&optimized), "deadlock deadlock ok ok");
        let plain = saved(folder.path(), "plain.ll", &plain);
        let ran =
            warpcheck_reading(&format!("validate {plain:?} - --kernel spin_safe --samples 4"), optimized).exits(1);
        assert!(ran.stdout.contains("keeps each thread's meaning, but makes lockstep hang"), "{}", ran.stdout);
    }
}

#[test]
fn every_version_reads_what_is_written_for_every_target() {
    let folder = tempfile::tempdir().unwrap();
    for (target, kernel) in
        [("amdgcn", "locks/spinlock-done"), ("nvptx", "kernels/calls"), ("none", "kernels/irreducible")]
    {
        let written = warpcheck(&format!("lower corpora/{kernel}.simt --to llvm --target {target}")).exits(0).stdout;
        warpcheck_reading(&format!("validate corpora/{kernel}.simt -"), &written).exits(0);
        let path = saved(folder.path(), "k.ll", &written);
        for (_, opt) in opts() {
            let optimized = output_of(&format!("{opt} -passes=default<O2> {path:?}"));
            let verdicts = warpcheck_reading(&format!("validate corpora/{kernel}.simt - --json"), optimized).verdicts();
            assert_eq!(verdicts, if kernel.starts_with("locks") { "ok deadlock" } else { "ok" }, "{opt} {kernel}");
        }
    }
}

#[test]
fn lanes_may_skip_a_barrier_only_to_exit() {
    let kernel = |after: &str| {
        format!(
            "define ptx_kernel void @k(ptr %p) {{\n%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%c = icmp ult i32 %t, 2
            br i1 %c, label %a, label %b\na:\ncall void @llvm.nvvm.barrier0()\nbr label %b\nb:\n{after}\nret void\n}}"
        )
    };
    warpcheck_reading("check - --machine stack", kernel("")).exits(0);
    let result =
        warpcheck_reading("check - --machine stack --json", kernel("store i32 1, ptr %p")).exits(1).first_result();
    assert_eq!((&result["verdict"], &result["lines"][0]["line"]), (&"fault".into(), &6.into()), "{result}");
}

#[test]
fn an_unsupported_construct_costs_one_function_and_bad_ir_the_file() {
    let module =
        "define fp128 @h(fp128 %x) {\nret fp128 %x\n}\ndefine i32 @f(i32 %x) {\n%r = udiv i32 9, %x\nret i32 %r\n}";
    let folder = tempfile::tempdir().unwrap();
    let path = saved(folder.path(), "m.ll", module);
    assert_eq!(warpcheck(&format!("check {path:?} --machine stack --json")).exits(3).verdicts(), "unknown ok");
    let ran = warpcheck(&format!("validate {path:?} {path:?}")).exits(3);
    assert!(ran.stdout.contains("the type `fp128` is unsupported (line 1)"), "{}", ran.stdout);
    let ran = warpcheck_reading(&format!("validate {path:?} -"), module.replace("ret i32 %r", "ret i32 %s")).exits(2);
    assert!(ran.stderr.contains("6:9: there is no value `%s`"), "{}", ran.stderr);
}

#[cfg(feature = "smt")]
#[test]
fn the_solver_finds_the_one_input_that_differs() {
    let function = |result| {
        format!(
            "define i32 @f(i32 %x) {{\n%h = mul i32 %x, 625341585\n%c = icmp eq i32 %h, 99\n%r = zext i1 %c to i32\nret i32 {result}\n}}"
        )
    };
    let folder = tempfile::tempdir().unwrap();
    let before = saved(folder.path(), "f.ll", &function("%r"));
    assert_eq!(
        warpcheck_reading(&format!("validate {before:?} - --json"), function("0")).exits(1).verdicts(),
        "mismatch"
    );
    warpcheck_reading(&format!("validate {before:?} - --solve 0"), function("0")).exits(0);
}

#[test]
fn flags_pin_arguments_and_buffers() {
    let file = "corpora/llvm/fix-irreducible-stale-phi.ll";
    let memory =
        warpcheck(&format!("run {file} --machine stack --lanes 4 --arg a=2 --buffer out[4] --json")).exits(0).json();
    assert_eq!(memory["memory"]["out"], serde_json::json!([3, 10, 10, 10]));
    let wrong = read(file).replace("icmp ult i32 %nr, %a", "icmp ule i32 %nr, %a");
    warpcheck_reading(&format!("validate {file} - --arg a=2"), &wrong).exits(0);
    let ran = warpcheck_reading(&format!("validate {file} - --arg a=10 --lanes 2"), &wrong).exits(1);
    assert!(ran.stdout.contains("2 lanes, a = 10"), "{}", ran.stdout);
    assert!(warpcheck_reading(&format!("validate {file} - --arg c=1"), &wrong).exits(2).stderr.contains("out, a, b"));
}

#[test]
fn a_hang_that_was_there_before_the_pass_is_no_hazard() {
    let lock = warpcheck("lower corpora/locks/spinlock.simt --to llvm --lanes 2").exits(0).stdout;
    let (folder, options) = (tempfile::tempdir().unwrap(), "--samples 1 --solve 0 --lanes 2 --json");
    let path = saved(folder.path(), "lock.ll", &lock);
    assert_eq!(warpcheck(&format!("check {path:?} --machine stack {options}")).verdicts(), "deadlock");
    assert_eq!(warpcheck(&format!("validate {path:?} {path:?} {options}")).exits(0).verdicts(), "ok");
}
