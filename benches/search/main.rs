//! The search of the reference against SPIN, in one run, by CPU time and peak memory. SPIN's compile
//! time is left out, and it searches only for safety, while we also search for fair cycles.

use std::fs::File;
use std::path::Path;
use std::process::Command;

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/search");

struct Cost {
    states: f64,
    seconds: f64,
    bytes: f64,
}

/// Runs `command` in `folder`, and takes the number of states from its output.
fn measure(command: &mut Command, folder: &Path, states: impl Fn(&str) -> Option<f64>) -> Cost {
    let log = folder.join("output");
    let child =
        command.current_dir(folder).stdout(File::create(&log).unwrap()).spawn().map(|child| child.id()).unwrap();
    // SAFETY: zeroes are a valid `rusage`, and `wait4` writes only to the two places that it is given.
    let usage = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        assert_eq!(libc::wait4(child as i32, &mut status, 0, &mut usage), child as i32);
        usage
    };
    let output = std::fs::read_to_string(log).unwrap();
    let seconds = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    let states = states(&output).unwrap_or_else(|| panic!("{command:?} did not prove it:\n{output}"));
    Cost { states, seconds: seconds.iter().sum(), bytes: usage.ru_maxrss as f64 * 1024.0 }
}

fn warpcheck(verb: &str, kernel: &str, lanes: u32) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpcheck"));
    command.args([verb, &format!("{KERNELS}/{kernel}.simt"), "--lanes", &lanes.to_string()]);
    command
}

fn ours(kernel: &str, lanes: u32, options: &[&str], folder: &Path) -> Cost {
    let mut command = warpcheck("check", kernel, lanes);
    command.args(["--machine", "reference", "--all-schedules", "--max-states", "100000000", "--json"]).args(options);
    measure(&mut command, folder, |output| {
        let result = &serde_json::from_str::<serde_json::Value>(output).ok()?["results"][0];
        result["search"]["states"].as_f64().filter(|_| result["verdict"] == "ok")
    })
}

/// `table` is the logarithm of the size of SPIN's hash table, which is set to fit the model.
fn spin(model: &[u8], options: &str, defines: &str, table: u32, folder: &Path) -> Cost {
    std::fs::write(folder.join("model.pml"), model).unwrap();
    let build = format!(
        "spin {options} -a model.pml > /dev/null && gcc -O2 -w -fwrapv -DSAFETY -DNOFAIR {defines} -o pan pan.c"
    );
    assert!(Command::new("sh").args(["-c", &build]).current_dir(folder).status().unwrap().success(), "{build}");
    measure(Command::new(folder.join("pan")).args(["-m10000", "-n", &format!("-w{table}")]), folder, |output| {
        let stored = output.lines().find(|line| line.contains("states, stored"))?.split_whitespace().next()?;
        stored.parse().ok().filter(|_| output.contains("errors: 0") && !output.contains("too small"))
    })
}

fn main() {
    if Command::new("spin").arg("-V").output().is_err() {
        return println!("skipped: spin is not installed");
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    println!("Reductions off, on the output of `lower --to promela`");
    for (kernel, lanes, table) in [("lock", 6, 20), ("ticket", 5, 22), ("flag", 7, 21)] {
        let model = warpcheck("lower", kernel, lanes).args(["--to", "promela"]).output().unwrap().stdout;
        let theirs = spin(&model, "-o1 -o2 -o3", "-DNOREDUCE -DNOCLAIM", table, folder);
        let ours = ours(kernel, lanes, &["--no-reductions"], folder);
        let [(our_rate, our_size), (their_rate, their_size)] = [("ours", ours), ("SPIN", theirs)].map(|(who, cost)| {
            let (rate, size) = (cost.states / cost.seconds, cost.bytes / cost.states);
            println!(
                "  {kernel:6} {lanes:2} lanes, {who}: {:9} states, {rate:8.0} a second, {size:4.0} bytes each",
                cost.states
            );
            (rate, size)
        });
        println!(
            "  {kernel:6} {:.2} times the states a second, in {:.2} times the memory",
            our_rate / their_rate,
            our_size / their_size
        );
    }
    println!("Time to a verdict with reductions on, against Promela that is written for SPIN");
    for (kernel, lanes) in [("lock", 17), ("ticket", 9), ("flag", 13)] {
        let model = std::fs::read(format!("{KERNELS}/{kernel}.pml")).unwrap();
        let theirs = spin(&model, &format!("-DLANES={lanes}"), "-DNOBOUNDCHECK -DSFH", 24, folder);
        println!("  {kernel:6} {lanes:2} lanes, SPIN: {:9} states in {:.3} s", theirs.states, theirs.seconds);
        for (title, options) in [("ours", &[][..]), ("ours without symmetry", &["--without", "symmetry"])] {
            let Cost { states, seconds, .. } = ours(kernel, lanes, options, folder);
            println!(
                "  {kernel:6} {title}: {states} states in {seconds:.3} s, {:.1} times as fast",
                theirs.seconds / seconds
            );
        }
    }
}
