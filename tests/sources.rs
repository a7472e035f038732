//! `check` of CUDA and HIP source, and what the terminal and SARIF say of it.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, command, has_tool, read, warpcheck, warpcheck_reading};

const BARRIER: &str = "\
#include <cuda_runtime.h>
__device__ __attribute__((noinline)) int twice(int x) { return 2 * x; }
template <class T> __global__ void odd(T *out) {
  if (threadIdx.x & 1)
    __syncthreads();
  out[threadIdx.x] = twice(threadIdx.x);
}
void launch(int *out) { odd<<<1, 32>>>(out); }
";

const CONFIGURED: &str = "\
#include \"size.h\"
__global__ void k(int *out) {
  out[threadIdx.x / SHARERS * SIZE] = threadIdx.x;
}
";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn run_in(folder: impl AsRef<Path>, line: &str) -> Ran {
    let output = command(line).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in:\n{text}");
}

fn sarif_in(folder: &TempDir) -> Value {
    let log: Value = serde_json::from_slice(&std::fs::read(folder.path().join("k.sarif")).unwrap()).unwrap();
    log["runs"][0].clone()
}

#[test]
fn a_missing_barrier_is_one_message_with_both_lines() {
    let folder = folder_with(&[("reverse.cu", &read("corpora/cuda/reverse.cu"))]);
    let ways = [("nvcc", "sm_86", "barriers"), ("clang-22", "sm_61", "stack"), ("clang-22", "gfx942", "execmask")];
    for (compiler, arch, machine) in ways.into_iter().filter(|(compiler, ..)| has_tool(compiler)) {
        let check = format!("check reverse.cu --compiler {compiler} --arch {arch}");
        let lines = ["reverse.cu:5: ", "tile[t] = in[t];", "reverse.cu:6: ", "out[t] = tile[255 - t];"];
        let told = run_in(&folder, &format!("{check} --threads 256 --sarif k.sarif")).exits(1).stdout;
        assert_has(&told, &lines);
        assert_has(&told, &[&format!("\nrace: reverse on {machine}: "), "256 threads"]);
        assert!(told.matches("nothing orders").count() == 1 && !told.contains("_Z"), "{told}");

        let results = &sarif_in(&folder)["results"];
        let related = results[0]["relatedLocations"].as_array().unwrap().iter();
        let places: Vec<&Value> = related.map(|it| &it["physicalLocation"]["region"]["startLine"]).collect();
        assert_eq!((results.as_array().unwrap().len(), json!(places)), (1, json!([5, 6])));
        assert_eq!(results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "reverse.cu");

        // With no launch it is a warning, and still the only message.
        let guessed = run_in(&folder, &check).exits(3).stdout;
        assert_has(&guessed, &lines);
        assert!(guessed.matches("\nwarning: ").count() == 1 && !guessed.contains("\nunknown: "), "{guessed}");
    }
}

#[test]
fn a_finding_is_told_once_in_the_terms_of_the_source() {
    if !has_tool("clang-22") {
        return;
    }
    let folder = folder_with(&[("k.cu", BARRIER)]);
    let check = "check k.cu --compiler clang-22 --machine stack,hanoi,execmask";
    let told = run_in(&folder, check).exits(1).stdout;
    assert_has(&told, &["fault: odd<int> on stack, hanoi and execmask: in odd lanes", "even lanes", "k.cu:5: "]);
    assert!(told.matches("\nfault: ").count() == 1 && !told.contains("twice"), "{told}");

    let replay = told.split("replay: warpcheck ").nth(1).unwrap().lines().next().unwrap();
    let result = run_in(&folder, &format!("{replay} --kernel odd --json")).exits(1).first_result();
    let (kernel, line) = (&result["kernel"], &result["lines"][0]["line"]);
    assert_eq!(json!([kernel, result["path"], line]), json!(["_Z3oddIiEvPT_", "k.cu", 5]));

    let verbose = run_in(&folder, &format!("{check} --verbose")).exits(1).stdout;
    assert!(verbose.matches("\nfault: ").count() == 3 && verbose.contains("llvm.nvvm.barrier"), "{verbose}");
}

#[test]
fn flags_come_from_the_command_and_from_the_build() {
    if !has_tool("clang-22") {
        return;
    }
    let build = r#"[{ "directory": ".", "file": "../src/k.cu",
        "command": "nvcc --options-file includes.rsp -D SHARERS=2 -arch=sm_61 -fplugin=none.so -c ../src/k.cu -o k.o" }]"#;
    let folder = folder_with(&[("src/k.cu", CONFIGURED), ("include/size.h", "#define SIZE 1\n")]);
    let check = "check src/k.cu --compiler clang-22 --threads 32";
    assert_has(&run_in(&folder, check).exits(2).stderr, &["'size.h' file not found", "help: ", "-I include"]);
    run_in(&folder, &format!("{check} -- -Iinclude -DSHARERS=1")).exits(0);
    let told = run_in(&folder, &format!("{check} -- -Iinclude -DSHARERS=2")).exits(1).stdout;
    assert_has(&told, &["race: k on barriers", " -- -Iinclude "]);

    std::fs::create_dir(folder.path().join("build")).unwrap();
    std::fs::write(folder.path().join("build/compile_commands.json"), build).unwrap();
    std::fs::write(folder.path().join("build/includes.rsp"), "-I../include").unwrap();
    for command in [check, "check build/compile_commands.json --compiler clang-22 --threads 32"] {
        assert_has(&run_in(&folder, command).exits(1).stdout, &["race: k on stack", "src/k.cu:3: "]);
    }
}

#[test]
fn what_cannot_be_compiled_gets_advice() {
    let folder = folder_with(&[("k.cu", BARRIER), ("k.hip", BARRIER), ("bad/compile_commands.json", "[{")]);
    let refusals = [
        ("check k.cu --compiler ./no-such-compiler", "cannot run `./no-such-compiler`"),
        ("check k.hip --compiler nvcc", "nvcc cannot compile for gfx942"),
        ("check k.cu --arch volta", "such as sm_86"),
        ("check k.cu --arch sm_61 -- -arch=sm_80", "name sm_80"),
        ("check k.cu --compile-commands bad", "line 1"),
        ("check k.simt --arch sm_80", "--arch would do nothing"),
        ("check k.simt -- -O2", "would do nothing"),
        ("run k.cu", "only `check` compiles"),
        ("check k.cu --sarif k.hip", "is not replaced"),
    ];
    for (command, advice) in refusals {
        assert_has(&run_in(&folder, command).exits(2).stderr, &[advice]);
    }
    if !Path::new("/opt/rocm/bin").exists() {
        let output = command("check k.hip").current_dir(&folder).env("PATH", "").env_remove("ROCM_PATH").output();
        assert_has(&String::from_utf8_lossy(&output.unwrap().stderr), &["install ROCm or clang"]);
    }
}

#[test]
fn line_information_shows_only_source_code() {
    let ptx = |file: &str| {
        format!(
            ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k() {{\n.loc 1 1 1\nL: bra L;\n}}\n.file 1 \"{file}\"\n"
        )
    };
    for (file, is_shown) in [("k.cu", true), ("notes.txt", false)] {
        let folder = folder_with(&[(file, "the text of that file\n"), ("k.ptx", &ptx(file))]);
        let told = run_in(&folder, "check k.ptx --html k.html").exits(1).stdout;
        let page = std::fs::read_to_string(folder.path().join("k.html")).unwrap();
        assert_eq!([&told, &page].map(|report| report.contains("the text of that file")), [is_shown; 2], "{told}");
    }
}

#[test]
fn counters_wait_for_verbose() {
    let check = "check corpora/llvm/ballot-sink.ll --machine stack";
    let (brief, verbose) = (warpcheck(check).exits(0).stdout, warpcheck(&format!("{check} -v")).exits(0).stdout);
    assert_has(&brief, &["launch", "covered", "100% of code"]);
    assert!(!brief.contains("the launch is a guess") && verbose.contains("the launch is a guess"), "{brief}{verbose}");
}

#[test]
fn sarif_keeps_hostile_names_as_text_and_knows_the_baseline() {
    let name = "[a](b){0}\u{202e}<img>";
    let lock = read("corpora/locks/spinlock.simt").replace("kernel spinlock", &format!("kernel \"{name}\""));
    let lock = lock.lines().filter(|line| !line.starts_with("expect")).collect::<Vec<_>>().join("\n");
    let folder = folder_with(&[("a b#?:.simt", &lock)]);
    run_in(&folder, "check . no-such-file --sarif k.sarif").exits(2);
    let run = sarif_in(&folder);
    let [result] = &run["results"].as_array().unwrap()[..] else { panic!("{run}") };
    let text = result["message"]["text"].as_str().unwrap();
    assert_has(text, &["[a] (b){{0}}\\u{{202e}}<img>", "on stack, predicated and execmask"]);
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a%20b%23%3F%3A.simt");
    assert_eq!(json!([result["level"], run["invocations"][0]["executionSuccessful"]]), json!(["error", false]));

    run_in(&folder, "check . --save-baseline known.json");
    run_in(&folder, "check . --baseline known.json --sarif k.sarif").exits(0);
    assert_eq!(sarif_in(&folder)["results"][0]["baselineState"], "unchanged");
    let sarif = folder.path().join("k.sarif");
    warpcheck_reading(&format!("check - --sarif {sarif:?}"), read("corpora/locks/spinlock.simt")).exits(0);
    assert_eq!(sarif_in(&folder)["results"], json!([]));
}
