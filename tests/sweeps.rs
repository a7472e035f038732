//! The run before a merge: `validate --pass`, `--lit` and `--baseline`, `check --baseline`, and `shrink --pass`.
//!
//! Most compilers here are scripts that edit text, so that it is known what they get wrong.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Ran, has_tool, read, warpcheck};

const COPIES: &str = "cat";
const BREAKS_SUMS: &str = "sed 's/= add/= sub/'";
const BREAKS_PRODUCTS: &str = "sed 's/= mul/= or/'";

fn function(name: &str, operation: &str) -> String {
    format!("define i32 @{name}(i32 %a, i32 %b) {{\n  %r = {operation} i32 %a, %b\n  ret i32 %r\n}}\n")
}

fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    folder
}

fn two_files() -> TempDir {
    let both = function("sum", "add") + &function("product", "mul");
    folder_of(&[("a.ll", &both), ("deep/b.ll", &function("mask", "and")), ("c.simt", "entry:\n exit")])
}

fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap().into()
}

fn validate(folder: &Path, pass: &str, options: &str) -> Ran {
    warpcheck(&format!("validate {folder:?} --pass {} {options}", quoted(pass)))
}

/// Each row as `kernel verdict standing`.
fn rows(ran: &Ran) -> Vec<String> {
    let word = |row: &Value, key: &str| row[key].as_str().unwrap_or("-").to_string();
    let row = |row: &Value| ["kernel", "verdict", "baseline"].map(|key| word(row, key)).join(" ");
    ran.json()["results"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn every_function_in_a_folder_gets_a_row_and_a_failure_replays() {
    let folder = two_files();
    assert_eq!(rows(&validate(folder.path(), COPIES, "--json").exits(0)), ["sum ok -", "product ok -", "mask ok -"]);
    let ran = validate(folder.path(), BREAKS_SUMS, "--json").exits(1);
    assert_eq!(rows(&ran), ["sum mismatch -", "product ok -", "mask ok -"]);
    let replay = ran.first_result()["replay"].as_str().unwrap().replace("warpcheck ", "");
    assert_eq!(rows(&warpcheck(&format!("{replay} --json")).exits(1)), ["sum mismatch -"]);
}

#[test]
fn only_what_is_new_against_a_baseline_fails() {
    let folder = two_files();
    let against = |pass, old, options| validate(folder.path(), pass, &format!("--baseline {} {options}", quoted(old)));
    let ran = against(BREAKS_SUMS, BREAKS_PRODUCTS, "--json").exits(1);
    assert_eq!(rows(&ran), ["sum mismatch new", "product ok fixed"]);
    assert_eq!(ran.json()["alike"][0]["kernels"][0], "mask");
    assert_eq!(rows(&against(BREAKS_SUMS, "sed 's/= add/= xor/'", "--json").exits(0)), ["sum mismatch known"]);
    assert!(against(BREAKS_SUMS, BREAKS_SUMS, "").exits(0).stdout.contains("3 compiled alike, 0 hold, 0 newly fail"));
    // Wrong code is new where there was a crash, and a crash is where there was code.
    assert!(rows(&against(BREAKS_SUMS, "false", "--json").exits(1)).contains(&"sum mismatch new".into()));
    assert_eq!(rows(&against("false", BREAKS_SUMS, "--json").exits(1)), ["(file) fault new"; 2]);
    against("false", "false", "").exits(0);
    assert!(against("sed 's/ret i32 %r/ret i32 %nothing/'", COPIES, "").exits(1).stdout.contains("output is invalid"));

    let report = folder.path().join("report.xml");
    against(BREAKS_SUMS, BREAKS_PRODUCTS, &format!("--junit {report:?}")).exits(1);
    let report = std::fs::read_to_string(report).unwrap();
    assert!(report.contains(r#"tests="3" failures="1" errors="0""#) && report.contains("<skipped"), "{report}");
}

#[test]
fn a_function_is_not_alike_when_only_its_callee_or_its_table_changed() {
    let text = "@t = internal constant i32 5\n\
        define internal i32 @g(i32 %a) {\n  %r = add i32 %a, 1\n  ret i32 %r\n}\n\
        define i32 @f(i32 %a) {\n  %r = call i32 @g(i32 %a)\n  ret i32 %r\n}\n\
        define i32 @h() {\n  %r = load i32, ptr @t\n  ret i32 %r\n}\n";
    let folder = folder_of(&[("a.ll", text)]);
    assert_eq!(rows(&validate(folder.path(), BREAKS_SUMS, "--baseline cat --json").exits(1)), ["f mismatch new"]);
    let ran = validate(folder.path(), "sed 's/i32 5/i32 6/'", "--baseline cat --json").exits(1);
    assert_eq!(rows(&ran), ["h mismatch new"]);
}

#[test]
fn unknown_fails_only_on_request_or_when_nothing_else_was_seen() {
    let unread = "define fp128 @wide(fp128 %a) {\n  ret fp128 %a\n}\n";
    let folder = folder_of(&[("a.ll", &function("sum", "add")), ("b.ll", unread)]);
    assert!(validate(folder.path(), COPIES, "").exits(0).stdout.contains("1  the type `fp128` is unsupported"));
    validate(folder.path(), COPIES, "--fail-on-unknown").exits(3);
    validate(folder.path(), COPIES, "--fail-on-unknown --baseline 'sed 1G'").exits(0);
    assert!(validate(&folder.path().join("b.ll"), COPIES, "").exits(3).stdout.contains("nothing got a verdict"));
}

#[test]
fn a_file_that_only_the_patched_compiler_turns_down_is_newly_unknown() {
    let picky = "#!/bin/sh\nif grep -q @mask \"$1\"; then echo 'opt: no' >&2; exit 1; fi\ncat \"$1\"\n";
    let (folder, tools) = (two_files(), folder_of(&[("opt", picky)]));
    let pass = format!("{}/opt {{in}}", tools.path().display());
    assert!(validate(folder.path(), &pass, "").exits(0).stdout.contains("1 command skipped"));
    assert!(validate(folder.path(), &pass, "--baseline cat").exits(0).stdout.contains("Newly unknown"));
    validate(folder.path(), &pass, "--baseline cat --fail-on-unknown").exits(3);
}

#[test]
fn a_crash_or_a_hang_costs_only_its_file() {
    let script = "#!/bin/sh\ncase $(cat \"$1\") in *@crash*) kill -SEGV $$;; *@hang*) sleep 600;; esac\ncat \"$1\"\n";
    let [crash, hang, sum] = ["crash", "hang", "sum"].map(|name| function(name, "add"));
    let folder = folder_of(&[("a.ll", &crash), ("b.ll", &hang), ("c.ll", &sum), ("d.ll", "define ("), ("cc", script)]);
    let pass = format!("{}/cc {{in}}", folder.path().display());
    let ran = validate(folder.path(), &pass, "--compile-timeout 2s --json").exits(2);
    assert_eq!(rows(&ran), ["(file) fault -", "(file) fault -", "sum ok -"]);
    assert!(ran.stdout.contains("signal 11") && ran.stdout.contains("within 2s") && ran.stderr.contains("d.ll:1:"));
}

#[test]
fn the_summary_of_many_failures_fits_a_screen() {
    let many: String = (0..300).map(|number| function(&format!("f{number}"), "add")).collect();
    let folder = folder_of(&[("a.ll", &many), ("z.ll", &function("last", "add"))]);
    let summary = validate(folder.path(), BREAKS_SUMS, "").exits(1).stdout;
    assert!(
        summary.lines().count() < 30 && summary.contains("z.ll: last") && summary.contains("301 fail"),
        "{summary}"
    );
}

#[test]
fn a_run_line_starts_no_other_program_and_writes_no_file() {
    if !has_tool("opt-22") {
        return;
    }
    let target = tempfile::tempdir().unwrap();
    let lines = [
        "touch DIR/a",
        "opt-22 -passes=instcombine %s -o DIR/b && touch DIR/c",
        "opt-22 -S -passes=sroa < %s > DIR/d 2> DIR/e | tee DIR/f",
        "opt-22 -S -passes=dce %s -info-output-file=DIR/g -time-passes",
        "opt-22 -S -passes=gvn %s -info-output-file=here -time-passes",
        "opt-22 -S -passes=dse %s `touch DIR/h`",
        "opt-22 -passes=no-such-pass %s",
    ];
    let header: String =
        lines.map(|line| format!("; RUN: {}\n", line.replace("DIR", target.path().to_str().unwrap()))).concat();
    let folder = folder_of(&[("a.ll", &(header + &function("sum", "add")))]);
    let mut command = crate::support::command(&format!("validate --lit {:?}", folder.path()));
    let summary = String::from_utf8(command.current_dir(&target).output().unwrap().stdout).unwrap();
    assert!(summary.contains("3 commands, 3 checks: 3 hold") && summary.contains("4 commands skipped"), "{summary}");
    assert_eq!((target.path().read_dir().unwrap().count(), folder.path().read_dir().unwrap().count()), (0, 1));
}

#[test]
fn llvm_22_has_a_regression_in_fix_irreducible_and_none_against_itself() {
    if !(has_tool("/usr/lib/llvm-19/bin/opt") && has_tool("/usr/lib/llvm-22/bin/opt")) {
        return;
    }
    let against = |version| {
        let file = "corpora/llvm/fix-irreducible-wrong-phi.ll";
        warpcheck(&format!(
            "validate --lit {file} --bin /usr/lib/llvm-22/bin --baseline /usr/lib/llvm-{version}/bin --json"
        ))
    };
    assert_eq!(rows(&against(19).exits(1)), ["k mismatch new"]);
    assert_eq!(rows(&against(22).exits(0)), [""; 0]);
}

#[test]
fn the_first_wrong_pass_is_named() {
    if !(has_tool("opt-22") && has_tool("llc-22")) {
        return;
    }
    let guilty = |file: &str, pass| {
        let ran = validate(&Path::new("corpora/llvm").join(file), pass, "--each-pass --json").exits(1);
        ran.first_result()["pass"].as_str().unwrap_or(&ran.stdout).to_string()
    };
    // The first gives bitcode.
    let pipeline = "opt-22 -passes=instnamer,fix-irreducible,instsimplify {in} -o {out}";
    assert_eq!(guilty("fix-irreducible-wrong-phi.ll", pipeline), "FixIrreduciblePass");
    assert!(guilty("fix-irreducible-wrong-phi.ll", "opt-22 -S -fix-irreducible").contains("fix-irreducible"));
    assert_eq!(guilty("flag-after-two-latches.ll", "llc-22 -mcpu=gfx900"), "codegenprepare");
    assert_eq!(guilty("or-with-all-ones.ll", "llc-22 -mcpu=gfx1030"), "si-fold-operands");
}

#[test]
fn a_campaign_counts_only_what_its_baseline_gets_right() {
    let folder = tempfile::tempdir().unwrap();
    let fuzz = |name: &str, pass, old| {
        let (out, pass, old) = (folder.path().join(name), quoted(pass), quoted(old));
        warpcheck(&format!("fuzz --count 20 --blocks 6 --json --out {out:?} --pass {pass} --baseline {old}"))
    };
    let counts = |ran: Ran| ran.json()["exercised"]["against the baseline"].take();
    fuzz("new", BREAKS_SUMS, COPIES).exits(1);
    assert_eq!(counts(fuzz("same", BREAKS_SUMS, BREAKS_SUMS).exits(0))["compiled alike"], 20);
    assert!(counts(fuzz("fixed", COPIES, BREAKS_SUMS).exits(0))["fixed"].as_u64() > Some(0));
    assert!(fuzz("broken", COPIES, "false").exits(2).stderr.contains("--baseline"));
}

#[test]
fn a_saved_baseline_lets_known_findings_and_warnings_pass() {
    let (lock, warns) = (read("corpora/llvm/spinlock-simplifycfg.ll"), read("tests/cases/guesses/warning.ll"));
    let hangs = "lanes 2\nglobal g[1]\nspin:\n jump spin";
    let folder = folder_of(&[("k/hangs.simt", hangs), ("k/lock.ll", &lock), ("k/warns.ll", &warns)]);
    let (kernels, saved) = (folder.path().join("k"), folder.path().join("known.json"));
    let check = |options: &str| warpcheck(&format!("check {kernels:?} --baseline {saved:?} {options}"));
    warpcheck(&format!("check {kernels:?}")).exits(1);
    assert!(check("").exits(2).stderr.contains("known.json"));
    warpcheck(&format!("check {kernels:?} --save-baseline {saved:?}")).exits(0);
    check("--strict").exits(0);

    // Lines may move, and the command may run from anywhere.
    std::fs::write(kernels.join("warns.ll"), format!("\n\n{warns}")).unwrap();
    let elsewhere = crate::support::command("check . --strict --baseline ../known.json").current_dir(&kernels).output();
    assert!(elsewhere.unwrap().status.success());

    std::fs::write(kernels.join("also-warns.ll"), &warns).unwrap();
    assert!(check("").exits(0).stdout.contains("also-warns.ll"));
    check("--strict").exits(1);
    std::fs::write(kernels.join("also-hangs.simt"), hangs).unwrap();
    std::fs::write(kernels.join("hangs.simt"), "entry:\n exit").unwrap();
    let summary = check("").exits(1).stdout;
    assert!(summary.contains("also-hangs.simt") && summary.contains("Fixed\n"), "{summary}");

    let both = folder.path().join("both");
    warpcheck(&format!("check {kernels:?} --save-baseline {both:?} --html {both:?}")).exits(2);
    let kernel = kernels.join("hangs.simt");
    warpcheck(&format!("check {kernels:?} --save-baseline {kernel:?}")).exits(2);
    assert_eq!(std::fs::read_to_string(kernel).unwrap(), "entry:\n exit");
}

#[test]
fn a_baseline_of_the_first_format_opens() {
    let check = "check tests/saved/hangs.simt --machine stack --json --baseline tests/saved/baseline-1.json";
    assert_eq!(warpcheck(check).exits(0).first_result()["baseline"], "known");
}

#[test]
fn a_wrong_function_among_many_shrinks_to_a_test_with_its_names() {
    let guilty = "define i32 @guilty(i32 %a, i32 %b, ptr %p) {\nentry:\n  %big = icmp ugt i32 %a, 9\n  store i32 %a, ptr %p\n\
        br i1 %big, label %then, label %join\nthen:\n  %x = xor i32 %a, 3\n  %total = add i32 %x, %b\n  br label %join\n\
        join:\n  %r = phi i32 [ %total, %then ], [ 0, %entry ]\n  ret i32 %r\n}\n";
    let others = |stem: &str| (0..50).map(|number| function(&format!("{stem}{number}"), "and")).collect::<String>();
    let folder = folder_of(&[("a.ll", &(others("f") + guilty + &others("g")))]);
    let (file, small) = (folder.path().join("a.ll"), folder.path().join("small.ll"));
    let shrink = |pass| warpcheck(&format!("shrink {file:?} --pass {}", quoted(pass)));
    let text = shrink(BREAKS_SUMS).exits(1).stdout;
    assert!(text.starts_with("; RUN: sed 's/= add/= sub/' < %s\n") && text.contains("\n; Input: "), "{text}");
    assert!(text.lines().count() <= 9 && text.contains("@guilty(") && text.contains("%total = add"), "{text}");
    std::fs::write(&small, text).unwrap();
    validate(&small, BREAKS_SUMS, "").exits(1);
    assert_eq!(shrink(COPIES).exits(0).stdout, "");

    let crash = shrink("sh -c '! grep xor {in} || kill -ABRT $$; cat {in}'").exits(1).stdout;
    assert!(crash.lines().count() <= 8 && crash.contains("%x = xor"), "{crash}");
}

#[test]
fn ptx_shrinks_and_keeps_its_registers_defined() {
    let ptx = warpcheck("lower corpora/kernels/collatz.simt --to ptx").exits(0).stdout;
    let folder = folder_of(&[("k.ptx", &ptx)]);
    let (file, pass) = (folder.path().join("k.ptx"), quoted(r"sed 's/add\.\([us]32\)/sub.\1/'"));
    let small = warpcheck(&format!("shrink {file:?} --pass {pass}")).exits(1).stdout;
    assert!(small.starts_with("// RUN: ") && small.lines().count() < ptx.lines().count() * 2 / 3, "{small}");
    std::fs::write(&file, &small).unwrap();
    warpcheck(&format!("validate {file:?} --pass {pass}")).exits(1);
    warpcheck(&format!("check {file:?} --machine reference --strict")).exits(0);
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let file = "corpora/llvm/ballot-sink.ll";
    for (options, said) in [
        (format!("{file} --baseline cat"), "--baseline would do nothing"),
        (format!("{file} {file}"), "or --pass or --lit"),
        ("--pass cat --each-pass".into(), "opt or llc"),
        ("--pass no-such-compiler".into(), "cannot run"),
        ("--pass cat --unroll 3".into(), "--unroll would do nothing"),
        ("--lit --baseline cat".into(), "needs the folder"),
        ("--lit --bin corpora".into(), "has no `opt`"),
    ] {
        let ran = warpcheck(&format!("validate {file} {options}")).exits(2);
        assert!(ran.stderr.contains(said), "{options}: {}", ran.stderr);
    }
}
