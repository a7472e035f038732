//! The CPU time that a campaign takes to find each known fault again, from nothing.
//!
//! Each fault has a cure: an option or a release without it. That is the campaign's `--baseline`, so that another
//! fault of the same compiler does not count. Linux only, since the time of the whole process tree is read from `/proc`.
//!
//! `cargo bench --bench findings -- [WORD…]` runs the faults whose names have one of the words. `WARPCHECK_BINARY`
//! names another build to measure, and `WARPCHECK_OPTIONS` more options for it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

const SEEDS: std::ops::RangeInclusive<u32> = 1..=5;
/// A campaign that has found nothing after this many CPU seconds counts as having taken them.
const MOST_SECONDS: f64 = 40.0;
/// Linux reports times in these, on every architecture that we run on.
const TICKS_PER_SECOND: f64 = 100.0;

struct Fault {
    name: &'static str,
    wrong: &'static str,
    right: &'static str,
    options: &'static str,
}

const FAULTS: [Fault; 11] = [
    Fault {
        name: "fix-irreducible",
        wrong: "opt-22 -S -passes=lower-switch,fix-irreducible {in} -o {out}",
        right: "opt-22 -S -passes=lower-switch,reg2mem,fix-irreducible,mem2reg {in} -o {out}",
        options: "",
    },
    Fault {
        name: "ballot-sink",
        wrong: "opt-16 -S -passes=simplifycfg<sink-common-insts> {in} -o {out}",
        right: "opt-16 -S -passes=simplifycfg {in} -o {out}",
        options: "--family convergent",
    },
    Fault {
        name: "global-isel",
        wrong: "llc-22 -mcpu=gfx900 -global-isel {in} -o {out}",
        right: "llc-22 -mcpu=gfx900 {in} -o {out}",
        options: "--family reducible",
    },
    Fault {
        name: "if-break",
        wrong: "llc-19 -mcpu=gfx900 {in} -o {out}",
        right: "llc-22 -mcpu=gfx900 {in} -o {out}",
        options: "--family reducible",
    },
    Fault {
        name: "two-latches",
        wrong: "llc-22 -mcpu=gfx900 {in} -o {out}",
        right: "llc-22 -mcpu=gfx900 -disable-cgp {in} -o {out}",
        options: "--family reducible",
    },
    Fault {
        name: "hoisted-value",
        wrong: "llc-22 -mcpu=gfx900 {in} -o {out}",
        right: "llc-22 -mcpu=gfx900 -amdgpu-load-store-vectorizer=0 {in} -o {out}",
        options: "--family reducible",
    },
    Fault {
        name: "or-with-all-ones",
        wrong: "llc-22 -mcpu=gfx1030 {in} -o {out}",
        right: "llc-22 -mcpu=gfx1030 -mattr=+wavefrontsize64 {in} -o {out}",
        options: "--family reducible",
    },
    Fault {
        name: "spill-register",
        wrong: "llc-22 -mcpu=gfx900 -O0 {in} -o {out}",
        right: "llc-22 -mcpu=gfx900 -O0 -amdgpu-spill-sgpr-to-vgpr=0 {in} -o {out}",
        options: "--family reducible",
    },
    Fault {
        name: "reload-before-join",
        wrong: "llc-16 -mcpu=gfx900 -O0 {in} -o {out}",
        right: "llc-19 -mcpu=gfx900 -O0 {in} -o {out}",
        options: "--family reducible",
    },
    Fault {
        name: "uniform-register",
        wrong: "scripts/ptx-to-sass sm_75 {in} {out}",
        right: "scripts/ptx-to-sass sm_70 {in} {out}",
        options: "--emit ptx",
    },
    Fault {
        name: "atomic-sum",
        wrong: "llc-22 -mcpu=gfx900 {in} -o {out}",
        right: "llc-22 -mcpu=gfx900 -amdgpu-atomic-optimizer-strategy=None {in} -o {out}",
        options: "--family reducible",
    },
];

/// The CPU seconds of a process, and of the children that it has waited for.
fn cpu_seconds(process: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).expect("this benchmark needs /proc");
    let fields = stat.rsplit_once(") ").map_or("", |(_, fields)| fields).split(' ');
    fields.skip(11).take(4).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / TICKS_PER_SECOND
}

fn has_wrong_code(campaign: &Path) -> bool {
    let mut files = campaign.join("findings").read_dir().into_iter().flatten().flatten();
    files.any(|file| !file.file_name().to_string_lossy().starts_with('.'))
}

/// `None` if the campaign passes the bound.
fn seconds_to_find(fault: &Fault, seed: u32) -> Result<Option<f64>, String> {
    let binary = std::env::var("WARPCHECK_BINARY").unwrap_or(env!("CARGO_BIN_EXE_warpcheck").into());
    let more_options = std::env::var("WARPCHECK_OPTIONS").unwrap_or_default();
    let folder = std::env::temp_dir().join(format!("warpcheck-findings-{}", std::process::id()));
    std::fs::create_dir_all(&folder).map_err(|cause| cause.to_string())?;
    let mut campaign = Command::new(binary)
        .args(["fuzz", "--jobs=1", "--time=1h", "--timeout=5m", "--suppress=on compiler"])
        .args(["--seed", &seed.to_string(), "--pass", fault.wrong, "--baseline", fault.right])
        .args(fault.options.split_whitespace().chain(more_options.split_whitespace()))
        .arg("--out")
        .arg(&folder)
        .env("TMPDIR", &folder)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|cause| cause.to_string())?;
    let result = loop {
        let seconds = cpu_seconds(campaign.id());
        if has_wrong_code(&folder) {
            break Ok(Some(seconds.min(MOST_SECONDS)));
        }
        if seconds > MOST_SECONDS {
            break Ok(None);
        }
        if let Ok(Some(status)) = campaign.try_wait() {
            break Err(format!("the campaign ended with {status}: is its compiler installed?"));
        }
        std::thread::sleep(Duration::from_millis(50));
    };
    _ = campaign.kill();
    _ = campaign.wait();
    _ = std::fs::remove_dir_all(&folder);
    result
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let mut total = 0.0;
    for fault in FAULTS.iter().filter(|fault| words.is_empty() || words.iter().any(|word| fault.name.contains(word))) {
        match SEEDS.map(|seed| seconds_to_find(fault, seed)).collect::<Result<Vec<_>, _>>() {
            Ok(times) => {
                let sum: f64 = times.iter().map(|time| time.unwrap_or(MOST_SECONDS)).sum();
                let shown = |time: &Option<f64>| time.map_or("missed".into(), |time| format!("{time:.1}"));
                let each: Vec<String> = times.iter().map(shown).collect();
                println!("{:20} {sum:6.1} s: {}", fault.name, each.join(", "));
                total += sum;
            }
            Err(why) => println!("{:20} skipped: {why}", fault.name),
        }
    }
    println!("{:20} {total:6.1} s, with {MOST_SECONDS} s for each miss", "total");
}
