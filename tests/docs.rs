//! The docs say what the binary does.
//!
//! In a `console` block, each `$` line is run by a shell, in a folder that is fresh for each page, and
//! the lines below it have to appear in its output, in order. `…` stands for any text. A command in any
//! other block is too long to run here, and has to be one that the command line accepts. A tutorial's folder has only
//! the files that it tells its reader to save.

use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use serde_json::Value;

use crate::support::{has_tool, read, skip, warpcheck};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let docs = Path::new(ROOT).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([Path::new(ROOT).join("README.md")])
        .collect()
}

fn assert_shows(output: &str, expected: &str, context: &str) {
    let mut rest = output;
    for piece in expected.lines().flat_map(|line| line.split('…')).map(str::trim) {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("{context}\ndoes not show\n{piece}\nin\n{output}")).1;
    }
}

fn run_page(page: &Path) -> usize {
    let text = std::fs::read_to_string(page).unwrap();
    let blocks = text.split("```console\n").skip(1).map(|rest| format!("\n{}", rest.split("```").next().unwrap()));
    let steps: Vec<String> = blocks
        .flat_map(|block| block.split("\n$ ").skip(1).map(|step| format!("{step}\n")).collect::<Vec<_>>())
        .collect();
    let is_outside_tool = |word: &&str| {
        ["opt-", "llc-", "clang-"].iter().any(|tool| word.starts_with(tool)) || matches!(*word, "spin" | "ptxas")
    };
    if text.contains("/usr/lib/llvm-19/bin") && !has_tool("/usr/lib/llvm-19/bin/opt") {
        return 0;
    }
    let commands = || steps.iter().map(|step| step.split_once('\n').unwrap());
    if !commands().flat_map(|(command, _)| command.split([' ', '\''])).filter(is_outside_tool).all(has_tool) {
        return 0;
    }
    let checks_source = |(command, _): (&str, &str)| command.starts_with("warpcheck") && command.contains(".cu ");
    if steps.is_empty() || (commands().any(checks_source) && !has_tool("clang-22")) {
        return 0;
    }
    let folder = tempfile::tempdir().unwrap();
    if !page.file_name().unwrap().to_string_lossy().starts_with("tutorial") {
        for linked in ["corpora", "scripts"] {
            std::os::unix::fs::symlink(Path::new(ROOT).join(linked), folder.path().join(linked)).unwrap();
        }
    }
    for saved in text.split("Save this as `").skip(1) {
        let (name, block) = (saved.split('`').next().unwrap(), saved.split("```").nth(1).unwrap());
        std::fs::write(folder.path().join(name), block.split_once('\n').unwrap().1).unwrap();
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_warpcheck")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    for (command, expected) in commands() {
        let output = Command::new("bash")
            .args(["-c", &format!("exec 2>&1; {command}")])
            .env("PATH", &path)
            .current_dir(&folder)
            .output()
            .unwrap();
        let (text, context) = (String::from_utf8_lossy(&output.stdout), format!("{}: {command}", page.display()));
        assert!(matches!(output.status.code(), Some(0 | 1 | 3)) || expected.contains("error"), "{context}\n{text}");
        assert_shows(&text, expected, &context);
    }
    steps.len()
}

#[test]
fn console_blocks_show_what_their_commands_print() {
    if !cfg!(feature = "smt") {
        return skip("the docs describe a binary with the feature `smt`");
    }
    assert!(pages().par_iter().map(|page| run_page(page)).sum::<usize>() >= 8);
}

#[test]
fn every_option_that_a_page_names_exists_and_every_link_leads_somewhere() {
    let commands = ["check", "validate", "fuzz", "gen", "run", "lower", "shrink", "report"];
    let helps = commands.map(|command| warpcheck(&format!("{command} --help")).exits(0).stdout);
    assert!(helps.iter().all(|help| help.contains("Example")));
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for (command, help) in commands.iter().zip(&helps) {
            for rest in text.split(&format!("warpcheck {command} ")).skip(1) {
                let words = rest.split(['\n', '`', '|', '\'', '#']).next().unwrap().split(' ');
                words
                    .filter(|word| word.starts_with("--"))
                    .for_each(|option| assert!(help.contains(option), "{}: {command} {option}", page.display()));
            }
        }
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap())
            .filter(|link| !link.contains(':'))
        {
            assert!(page.with_file_name(link).exists(), "{}: {link}", page.display());
        }
    }
}

/// Checks the parts of JSON Schema that docs/schema.json uses, and also that no key is undocumented.
fn assert_fits(value: &Value, schema: &Value, root: &Value) {
    if let Some(name) = schema["$ref"].as_str() {
        return assert_fits(value, root.pointer(&name[1..]).unwrap(), root);
    }
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    assert!(
        schema["type"].to_string().contains(kind) || schema["enum"].as_array().is_some_and(|all| all.contains(value)),
        "{value} against {schema}"
    );
    schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|key| assert!(value.get(key.as_str().unwrap()).is_some(), "no {key} in {value}"));
    value.as_array().into_iter().flatten().for_each(|item| assert_fits(item, &schema["items"], root));
    for (key, field) in value.as_object().into_iter().flatten() {
        assert_fits(field, schema["properties"].get(key).or(schema.get("additionalProperties")).expect(key), root);
    }
}

#[test]
fn json_output_fits_the_schema() {
    let root: Value = serde_json::from_str(&read("docs/schema.json")).unwrap();
    let out = tempfile::tempdir().unwrap();
    let cases = [
        ("check", "check corpora/locks corpora/predicated corpora/kernels/collatz.simt no-such-file"),
        ("check", "validate corpora/predicated/example.simt corpora/predicated/example-no-init.prog"),
        ("check", "validate corpora/llvm/ballot-sink.ll --pass cat --baseline cat"),
        ("check", "validate corpora/llvm/ballot-sink.ll --pass false --baseline cat"),
        ("check", "validate corpora/llvm/ballot-sink.ll --lit"),
        ("check", "check tests/saved/hangs.simt --baseline tests/saved/baseline-1.json"),
        ("shrink", "shrink corpora/llvm/ballot-sink.ll --pass false"),
        ("run", "run corpora/locks/spinlock.simt --machine stack"),
        ("run", "run corpora/kernels/collatz.simt"),
        ("fuzz", &format!("fuzz --source random --inject drop-bmov --count 20 --shard 1/2 --out {:?}", out.path())),
        ("fuzz", &format!("report {:?}", out.path())),
        ("gen", "gen --count 3"),
        ("lower", "lower corpora/kernels/collatz.simt --to predicated"),
        ("shrink", "shrink corpora/locks/spinlock.simt"),
        ("error", "report no-such-folder"),
    ];
    for (kind, command) in cases {
        assert_fits(&warpcheck(&format!("{command} --json")).json(), &root["$defs"][kind], &root);
    }
}
