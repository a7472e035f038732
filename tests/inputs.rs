//! Files as people save them, and files that are no input at all.

use crate::support::{has_tool, read, warpcheck, warpcheck_reading};

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    for path in ["corpora/locks/spinlock.simt", "corpora/hanoi/spinlock.prog"] {
        let clean = read(path);
        let result = |text: &str| warpcheck_reading("check - --json", text).exits(0).stdout;
        let variants = [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            format!("\u{feff}{clean}"),
            clean.replace("    ", "\t"),
            clean.trim_end().into(),
            clean.replace("\nlanes 4", "\nlanes 4 # größer als 3 ✓"),
        ];
        variants.iter().for_each(|variant| assert_eq!(result(variant), result(&clean)));
        assert_eq!(result(&clean.replace("mutex", "замок")), result(&clean));
    }
}

#[test]
fn nor_does_it_for_a_compilers_output() {
    let walk = warpcheck("lower tests/amdgcn/walk.simt --to llvm").exits(0).stdout;
    for (source, clean, comment) in [
        ("tests/amdgcn/walk.simt", walk, ";"),
        ("tests/amdgcn/walk.simt", read("tests/amdgcn/walk.gfx900.s"), ";"),
        ("tests/nvidia/leave.simt", read("tests/nvidia/leave.sm_75.sass"), "//"),
    ] {
        let result =
            |text: &str| warpcheck_reading(&format!("validate {source} - --solve 0 --json"), text).exits(0).stdout;
        let expected = result(&clean);
        for variant in [
            clean.replace('\n', "\r\n"),
            format!("\u{feff}{clean}"),
            clean.replace("\n        ", "\n\t").replace("\n      - ", "\n      -\t").replace("nvinfo :", "nvinfo\t:"),
            clean.replace('\t', " "),
            clean.trim_end().into(),
            format!("{comment} größer als 3 ✓\n{clean}"),
        ] {
            assert_eq!(result(&variant), expected);
        }
    }
}

#[test]
fn encodings_and_line_information_may_be_left_in() {
    if !has_tool("llc-22") {
        return;
    }
    let ir = warpcheck("lower tests/amdgcn/walk.simt --to llvm").exits(0).stdout;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, ir).unwrap();
    let pipe = "opt-22 -passes=debugify \"$0\" -o - | llc-22 -mcpu=gfx1100 -show-mc-encoding";
    let listing = std::process::Command::new("sh").args(["-c", pipe]).arg(file.path()).output().unwrap().stdout;
    assert!(["; encoding:", ".loc"].iter().all(|word| String::from_utf8_lossy(&listing).contains(word)));
    assert_eq!(warpcheck_reading("validate tests/amdgcn/walk.simt - --json", listing).verdicts(), "ok");
}

#[test]
fn what_is_no_input_is_refused_with_its_cause() {
    let cases: [(&[u8], &str); 11] = [
        (b"", "the file is empty"),
        (b"# nothing\n", "has no block"),
        (b"BC\xc0\xde\x35\x14", "llvm-dis"),
        (b"\x7fELF\x02\x01", "nvdisasm"),
        (b"\xff\xfel\0", "UTF-16"),
        (b".version 7.8\n.target sm_75\n.address_size 64", "no kernel to check"),
        (b"k.o: file format elf64-amdgpu\n\nDisassembly of section .text:", "compile with `-S`"),
        (b"global g[4000000000]\nentry: exit", "-:1:1: memory is past the limit"),
        (b"lanes 65\nentry: exit", "-:1:7: a warp has 1 to 64 lanes"),
        (b"entry:\n  x = ad x, 1\n  exit", "-:2:7: expected an operation, found `ad`; did you mean `add`?"),
        (b"entry:\n  jump finsh\nfinish: exit", "-:2:8: there is no label `finsh`; did you mean `finish`?"),
    ];
    for (bytes, cause) in cases {
        let ran = warpcheck_reading("check -", bytes).exits(2);
        assert!(ran.stderr.contains(cause) && ran.stdout.is_empty(), "{}", ran.stderr);
    }
}

#[test]
fn one_bad_file_hides_no_other_verdict() {
    let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    assert!(warpcheck(&format!("check {:?}", folder.path())).exits(2).stderr.contains("holds nothing to check"));
    std::fs::write(folder.path().join("bad.simt"), "entry:").unwrap();
    std::fs::write(folder.path().join("good one.simt"), "entry: exit").unwrap();
    assert_eq!(warpcheck(&format!("check {:?} --json", folder.path())).exits(2).verdicts(), "ok ok ok ok");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    use std::process::Stdio;
    let mut child = crate::support::command("run corpora/kernels/collatz.simt")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn recursion_is_unknown_on_machines_and_bounded_on_the_reference() {
    let endless = "entry: call f, end\nend: exit\nf: call f, back\nback: ret";
    assert_eq!(
        warpcheck_reading("check - --machine reference,stack,hanoi --json", endless).exits(3).verdicts(),
        "unknown unknown unknown"
    );
}
