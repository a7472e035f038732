//! The command, the library and campaigns are one checker.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use warpcheck::{Error, Settings, Verdict};

use crate::support::{has_tool, read, warpcheck};

/// The inputs that a campaign tries: a kernel's own and three more, with no solver.
fn as_in_a_campaign() -> (Settings, &'static str) {
    let settings = Settings::default().samples(3);
    #[cfg(feature = "smt")]
    return (settings.solve(0), "--samples 3 --solve 0");
    #[cfg(not(feature = "smt"))]
    (settings, "--samples 3")
}

/// The verdicts of a campaign of one kernel, and then of the command and the library on that kernel and its output.
fn three_verdicts(seed: u32, compiler: &str) -> [String; 3] {
    let folder = tempfile::tempdir().unwrap();
    let [script, before, after, out] = ["pass.sh", "before", "after", "out"].map(|name| folder.path().join(name));
    // The first call is a probe, and later ones are the campaign's shrinking.
    let keep_first =
        format!("[ -e {before:?} ] || grep -q probe \"$1\" || {{ cp \"$1\" {before:?}; cp \"$2\" {after:?}; }}");
    std::fs::write(&script, format!("({compiler}) <\"$1\" >\"$2\"\n{keep_first}\n")).unwrap();
    let pass = format!("sh {} {{in}} {{out}}", script.display());
    let campaign =
        warpcheck(&format!("fuzz --count 1 --seed {seed} --blocks 8 --emit simt --pass {pass:?} --out {out:?} --json"));
    let summary = campaign.json();
    let of_campaign = match summary["findings"][0]["verdict"].as_str() {
        Some(verdict) => verdict,
        None if summary["unknown"] == 1 => "unknown",
        None => "ok",
    };

    let (settings, options) = as_in_a_campaign();
    let of_command = warpcheck(&format!("validate {before:?} {after:?} {options} --json")).first_result();
    let [before, after] = [before, after].map(|path| std::fs::read(path).unwrap());
    let of_library = settings.validate_files(before, after).unwrap().remove(0);
    assert_eq!(of_command["message"], of_library.message);
    [of_campaign.into(), of_command["verdict"].as_str().unwrap().into(), of_library.verdict.to_string()]
}

#[test]
fn the_command_the_library_and_a_campaign_give_one_verdict() {
    let mut seen = BTreeSet::new();
    for seed in 0..40 {
        // Each edit is wrong on some kernels, and lies in dead code or misses on others.
        let edits =
            ["s/= add/= sub/", "s/= ltu/= leu/", r"s/branch \(.*\), \(.*\), \(.*\)/branch \1, \3, \2/", "/= mov/d"];
        let compiler = format!("sed '{},+6{{{}\n}}'", 6 + seed * 7 % 30, edits[seed as usize % 4]);
        let [campaign, command, library] = three_verdicts(seed, &compiler);
        assert!(campaign == command && command == library, "seed {seed}: {campaign}, {command}, {library}");
        seen.insert(campaign);
    }
    assert!(seen.contains("ok") && seen.contains("mismatch"), "{seen:?}");
}

#[test]
fn they_do_so_for_ir_and_listings_too() {
    if !has_tool("opt-22") || !has_tool("llc-22") {
        return;
    }
    let compilers = [
        ("opt-22 -S -passes='default<O2>'", true),
        ("llc-22 -mcpu=gfx900", true),
        ("opt-22 -S -passes='default<O2>' | sed 's/store i32 [^,]*,/store i32 77,/'", false),
        ("llc-22 -mcpu=gfx900 | sed /global_store/d\\;/global_atomic/d", false),
    ];
    for seed in 0..12 {
        let (compiler, is_right) = compilers[seed as usize % 4];
        let lower = format!("{} lower - --to llvm --target amdgcn", env!("CARGO_BIN_EXE_warpcheck"));
        let [campaign, command, library] = three_verdicts(seed, &format!("{lower} | {compiler}"));
        assert!(campaign == command && command == library, "seed {seed}: {campaign}, {command}, {library}");
        assert_eq!(campaign == "ok", is_right, "seed {seed}: {compiler} gives {campaign}");
    }
}

#[test]
fn the_library_obeys_a_setting_or_refuses_it() {
    let spinlock = read("tests/cases/verdicts/flags-are-not-ignored.simt");
    let verdicts = |settings: Settings| -> Vec<Verdict> {
        settings.check_file(&spinlock).unwrap().iter().map(|outcome| outcome.verdict).collect()
    };
    assert_eq!(verdicts(Settings::default().machine("stack").machine("reference")), [Verdict::Deadlock, Verdict::Ok]);
    assert_eq!(verdicts(Settings::default().machine("stack").lanes(1)), [Verdict::Ok]);
    for unfit in
        [Settings::default().machine("none"), Settings::default().kernel("none"), Settings::default().pin("none", &[1])]
    {
        assert!(matches!(unfit.check_file(&spinlock), Err(Error::Unusable(_))), "{unfit:?}");
    }
    assert!(matches!(Settings::default().validate_files(&spinlock, "kernel k\n a: x = what"), Err(Error::Output(_))));

    let kernel = warpcheck::read(&spinlock).unwrap().remove(0).unwrap();
    let hang = Settings::default().machine("stack").lanes(2).check(&kernel).unwrap().remove(0);
    assert_eq!(hang.input().map(|input| input.lanes), Some(2));
}

fn sources_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources_under(&path) } else { vec![path] }).collect()
}

#[test]
fn the_checker_imports_no_format() {
    let sources = sources_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/check"));
    assert!(sources.len() > 20);
    for path in sources {
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(!text.contains("format::") && !text.contains("lift::"), "{}", path.display());
    }
}
