//! Threads, shards, kills and resumes all give the one result.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{command, warpcheck};

const CAMPAIGN: &str = "fuzz --source random --seed 5 --inject wrong-join";

/// What has to be equal: the counts, and each finding with its file's text in place of its path.
fn essence(mut summary: Value) -> Value {
    for finding in summary["findings"].as_array_mut().unwrap() {
        finding["path"] = std::fs::read_to_string(finding["path"].as_str().unwrap()).unwrap().into();
        (finding["replay"], finding["examples"]) = (Value::Null, finding["examples"].as_array().unwrap().len().into());
    }
    summary
}

fn whole_run(count: u32, options: &str, out: &Path) -> Value {
    essence(warpcheck(&format!("{CAMPAIGN} --count {count} {options} --json --out {out:?}")).exits(1).json())
}

#[test]
fn jobs_and_shards_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let out = |name: &str| folder.path().join(name);
    let single = whole_run(700, "--jobs 1", &out("one"));
    assert_eq!(single, whole_run(700, "--jobs 5", &out("five")));
    (1..=3).for_each(|shard| drop(whole_run(700, &format!("--shard {shard}/3"), &out(&format!("shards/{shard}")))));
    assert_eq!(single, essence(warpcheck(&format!("report {:?} --json", out("shards"))).exits(1).json()));

    let (first, third) = (out("shards/1"), out("shards/3"));
    assert_eq!(warpcheck(&format!("report {first:?} {third:?} --json")).json()["missing_shards"], json!(["2/3"]));
    assert!(warpcheck(&format!("report {first:?} {first:?}")).exits(2).stderr.contains("shard 1/3 is given twice"));
    whole_run(700, "--shard 2/3 --blocks 5", &out("other"));
    let foreign = warpcheck(&format!("report {first:?} {:?}", out("other"))).exits(2).stderr;
    assert!(foreign.contains("other: this shard is foreign") && foreign.contains("`blocks`"), "{foreign}");
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_like_one_that_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let (calm, killed) = (folder.path().join("calm"), folder.path().join("killed"));
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    for _ in 0..6 {
        let mut child = command(&format!("{CAMPAIGN} --count 6000 --jobs 1 --resume --out {killed:?}"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(rng.random_range(0..800)));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    assert_eq!(whole_run(6000, "--resume", &killed), whole_run(6000, "", &calm));
}

#[test]
fn a_full_disk_is_named_and_loses_no_finding() {
    let folder = tempfile::tempdir().unwrap();
    let (calm, full) = (folder.path().join("calm"), folder.path().join("full"));
    let expected = whole_run(200, "", &calm);
    let last = calm.join("findings").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).max().unwrap();
    let blocked = full.join("findings").join(last);
    std::fs::create_dir_all(full.join("findings")).unwrap();
    std::os::unix::fs::symlink("/dev/full", &blocked).unwrap();
    let complaint = warpcheck(&format!("{CAMPAIGN} --count 200 --out {full:?}")).exits(2).stderr;
    assert!(complaint.contains(&format!("{}: No space left", blocked.display())), "{complaint}");
    std::fs::remove_file(blocked).unwrap();
    assert_eq!(whole_run(200, "--resume", &full), expected);
}

#[test]
fn ctrl_c_ends_with_a_summary_and_can_be_resumed() {
    let out = tempfile::tempdir().unwrap();
    let child = command(&format!("fuzz --source random --time 1h --json --out {:?}", out.path()))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    while !out.path().join("campaign.json").exists() {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(
        std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let summary: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(summary["finished"], false);
    let count = summary["kernels"].as_u64().unwrap() + 10;
    assert_eq!(
        warpcheck(&format!("fuzz --resume --count {count} --json --out {:?}", out.path())).exits(0).json()["kernels"],
        count
    );
}

#[test]
fn another_campaign_is_never_overwritten() {
    let out = tempfile::tempdir().unwrap();
    whole_run(100, "", out.path());
    let saved = || std::fs::read(out.path().join("campaign.json")).unwrap();
    let before = saved();
    for other in [
        "fuzz --seed 6",
        "fuzz --seed 6 --resume",
        &format!("{CAMPAIGN} --count 50"),
        &format!("{CAMPAIGN} --count 100 --shard 1/2"),
    ] {
        warpcheck(&format!("{other} --out {:?}", out.path())).exits(2);
    }
    assert_eq!(saved(), before);
}

#[test]
fn a_newer_or_damaged_campaign_is_refused_by_name() {
    let out = tempfile::tempdir().unwrap();
    for (text, complaint) in [("{\"format\": 99}", "upgrade warpcheck"), ("{\"format\": 1, \"plan\"", "damaged")] {
        std::fs::write(out.path().join("campaign.json"), text).unwrap();
        assert!(warpcheck(&format!("report {:?}", out.path())).exits(2).stderr.contains(complaint));
        warpcheck(&format!("fuzz --out {:?}", out.path())).exits(2);
    }
}

#[test]
fn junit_tells_failures_from_unknowns_and_keeps_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("junit.xml");
    let lock = crate::support::read("corpora/locks/spinlock.simt")
        .replace("expect", "#")
        .replace("kernel spinlock", "kernel <a&\"\u{1b}>");
    let terminal = crate::support::warpcheck_reading(&format!("check - --junit {path:?}"), lock).exits(1).stdout;
    let xml = std::fs::read_to_string(&path).unwrap();
    assert!(
        xml.contains("tests=\"4\" failures=\"3\" errors=\"0\"") && xml.contains("&lt;a&amp;&quot;\\u{1b}&gt; on stack"),
        "{xml}"
    );
    assert!(!terminal.contains('\u{1b}'));
}

/// These folders were written by the release that brought in each format, and are never edited.
#[test]
fn a_campaign_of_every_format_still_opens_resumes_and_replays() {
    let summary = warpcheck("report tests/saved/format-1 --json").exits(1).json();
    assert_eq!((&summary["kernels"], &summary["findings"][0]["verdict"]), (&json!(20), &json!("deadlock")));
    assert_eq!(warpcheck("check tests/saved/format-1 --json").exits(1).verdicts(), "deadlock deadlock deadlock");
    let copy = tempfile::tempdir().unwrap();
    std::fs::write(copy.path().join("campaign.json"), crate::support::read("tests/saved/format-1/campaign.json"))
        .unwrap();
    assert_eq!(
        warpcheck(&format!("fuzz --resume --count 30 --json --out {:?}", copy.path())).exits(1).json()["kernels"],
        30
    );
}
