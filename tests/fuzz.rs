//! Random kernels on our own lowerings, whole and broken.

use serde_json::Value;

use crate::support::warpcheck;

fn fuzz(options: &str, status: i32) -> (Value, tempfile::TempDir) {
    let out = tempfile::tempdir().unwrap();
    (warpcheck(&format!("fuzz --source random {options} --json --out {:?}", out.path())).exits(status).json(), out)
}

#[test]
fn mixed_kernels_exercise_much_and_find_nothing() {
    let (summary, _) = fuzz("--count 10000 --blocks 40 --seed 1", 0);
    let count = |topic: &str, key: &str| summary["exercised"][topic][key].as_u64().unwrap();
    assert_eq!((summary["kernels"].as_u64(), summary["unknown"].as_u64()), (Some(10_000), Some(0)));
    assert!(count("divergence", "diverged") * 10 >= count("divergence", "several lanes") * 8);
    assert!(count("shapes", "irreducible") >= 2000);
    ["BMOV", "BREAK", "CALL"].into_iter().for_each(|mnemonic| assert!(count("executed on hanoi", mnemonic) > 0));
}

#[test]
fn each_family_has_its_shape() {
    let irreducible =
        |family| fuzz(&format!("--count 300 --family {family}"), 0).0["exercised"]["shapes"]["irreducible"].as_u64();
    assert_eq!(["structured", "reducible", "irreducible"].map(irreducible), [None, None, Some(300)]);
}

#[test]
fn block_kernels_hold_on_every_machine_and_have_no_race() {
    let (summary, _) = fuzz("--count 400 --family block --machine all", 0);
    assert_eq!((&summary["kernels"], &summary["unknown"]), (&400.into(), &0.into()));
    let out = tempfile::tempdir().unwrap();
    warpcheck(&format!("gen --family block --count 40 --out {:?}", out.path())).exits(0);
    let ran = warpcheck(&format!("check {:?} --races --strict --machine hanoi --samples 2 --json", out.path()));
    assert_eq!(ran.exits(0).verdicts(), ["ok"; 40].join(" "));
}

#[test]
fn sync_kernels_deadlock_and_do_nothing_worse() {
    let (summary, _) = fuzz("--count 400 --family sync", 1);
    let findings = summary["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["verdict"] == "deadlock"), "{findings:?}");
    assert!(findings.iter().any(|finding| finding["machine"] == "stack" && finding["signature"] == ""));
    assert_eq!(summary["unknown"], 0);
}

#[test]
fn every_injected_fault_is_found_shrunk_and_replayed() {
    let faults = "drop-predicate-init drop-loop-predicate-init drop-exec-restore drop-break drop-bmov drop-yield bsync-before-unlock wrong-join drop-barrier";
    for fault in faults.split(' ') {
        let (summary, out) = fuzz(&format!("--count 200 --inject {fault}"), 1);
        for finding in summary["findings"].as_array().unwrap() {
            assert!(finding["blocks"].as_u64() <= Some(8) && finding["lanes"].as_u64() <= Some(4), "{finding}");
            let replay = finding["replay"].as_str().unwrap().strip_prefix("warpcheck ").unwrap();
            assert_eq!(warpcheck(&format!("{replay} --json")).exits(1).verdicts(), finding["verdict"]);
            let unbroken = std::fs::read_to_string(finding["path"].as_str().unwrap())
                .unwrap()
                .replace(&format!("--inject {fault}"), "");
            crate::support::warpcheck_reading("check - --samples 0", unbroken).exits(0);
        }
        warpcheck(&format!("check {:?}", out.path())).exits(1);
    }
}

#[test]
fn generated_files_read_back_and_pass() {
    let out = tempfile::tempdir().unwrap();
    assert_eq!(warpcheck(&format!("gen --count 30 --json --out {:?}", out.path())).exits(0).json()["kernels"], 30);
    assert_eq!(warpcheck(&format!("check {:?} --json", out.path())).exits(0).verdicts(), ["ok"; 120].join(" "));
}

#[test]
fn rich_kernels_end_have_no_race_and_hold_on_our_own_machines() {
    let (summary, _) = fuzz("--count 1000 --features all --lanes 6", 0);
    assert_eq!(summary["unknown"], 0);
    assert_eq!(summary["exercised"]["features"].as_object().unwrap().len(), 14, "{summary}");
    let out = tempfile::tempdir().unwrap();
    warpcheck(&format!("gen --features all --source random --lanes 5 --count 60 --out {:?}", out.path())).exits(0);
    let ran = warpcheck(&format!("check {:?} --races --strict --machine reference --samples 8 --json", out.path()));
    let results = ran.exits(0).json()["results"].take();
    let is_whole = |result: &Value| result["evidence"]["inputs_skipped"] == serde_json::json!([]);
    assert!(results.as_array().unwrap().iter().all(is_whole), "{results}");
    assert!(warpcheck("fuzz --family sync --features all").exits(2).stderr.contains("would do nothing"));
    assert!(warpcheck("fuzz --features atomic").exits(2).stderr.contains("is none of atomics"));
}

#[test]
#[cfg(feature = "smt")]
fn a_tenth_of_a_plain_campaign_is_the_solvers() {
    let summary = warpcheck("fuzz --count 200 --lanes 4 --solve-every 0 --json").exits(0).json();
    assert!(summary["exercised"]["sources"]["smt"].as_u64() >= Some(20), "{summary}");
}
