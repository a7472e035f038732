//! The share of `fuzz --pass` that is not spent inside `llc`.

use std::path::Path;

use crate::measure::{cost_with_status, has, repeat, warpcheck, write};

const KERNELS: u64 = 200;

pub fn run(folder: &Path) {
    if !has(&["llc-22"]) {
        return;
    }
    println!("percent of `fuzz --pass` that is not llc's");
    // The shell that holds the stopwatch counts against us.
    let script = r#"TIMEFORMAT="%U %S"; { time llc-22 -mcpu=gfx950 "$0" -o "$1" 2>&3; } 3>&2 2>>"$2""#;
    let [share] = repeat(|| {
        let log = write(folder, "times", "");
        let timed = shlex::try_join(["bash", "-c", script, "{in}", "{out}", &log.to_string_lossy()]);
        // The title of every group has " on " in it, so nothing is shrunk.
        let mut fuzz = warpcheck(&format!("fuzz --count {KERNELS} --jobs 1 --json --suppress ' on ' --pass"));
        let all = cost_with_status(fuzz.arg(timed.expect("no word has a NUL")).current_dir(folder), &[0, 1, 3]);
        assert_eq!(all.json()["kernels"], KERNELS);
        let times = std::fs::read_to_string(log).expect("the times are written");
        let inside: f64 = times.split_whitespace().filter_map(|time| time.replace(',', ".").parse::<f64>().ok()).sum();
        [100.0 * (1.0 - inside / all.seconds)]
    });
    println!("  {:<12}{share}", "gfx950");
}
