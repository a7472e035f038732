//! The search of the reference against SPIN. SPIN's compile time is left out, and it searches only for safety, while
//! we also search for fair cycles.

use std::path::Path;

use crate::measure::{Cost, command, cost, has, repeat, warpcheck, write};

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/models");

/// What a proof cost, and its number of states.
fn ours(kernel: &str, lanes: u32, options: &str) -> (Cost, f64) {
    let search = "--machine reference --all-schedules --max-states 100000000 --json";
    let cost = cost(&mut warpcheck(&format!("check '{MODELS}/{kernel}.simt' --lanes {lanes} {search} {options}")));
    let states = cost.json()["results"][0]["search"]["states"].as_f64().expect("there was a search");
    (cost, states)
}

/// Builds SPIN's verifier, and gives what runs it. `table` is the logarithm of the size of its hash table, which is set
/// to fit the model.
fn spin(model: &str, options: &str, defines: &str, table: u32, folder: &Path) -> impl FnMut() -> (Cost, f64) + use<> {
    write(folder, "model.pml", model);
    cost(command(&format!("spin {options} -a model.pml")).current_dir(folder));
    cost(command(&format!("gcc -O2 -w -fwrapv -DSAFETY -DNOFAIR {defines} -o pan pan.c")).current_dir(folder));
    let mut verifier = command(&format!("{:?} -m10000 -n -w{table}", folder.join("pan")));
    verifier.current_dir(folder);
    move || {
        let cost = cost(&mut verifier);
        assert!(cost.output.contains("errors: 0") && !cost.output.contains("too small"), "{}", cost.output);
        let stored = cost.output.lines().find(|line| line.contains("states, stored"));
        let states = stored.and_then(|line| line.split_whitespace().next()?.parse().ok()).expect("a number of states");
        (cost, states)
    }
}

/// With reductions on, against Promela that is written for SPIN.
pub fn verdicts(folder: &Path) {
    if !has(&["spin", "gcc"]) {
        return;
    }
    println!("times as fast as SPIN to a verdict, without symmetry and with it");
    for (kernel, lanes, table) in [("lock", 15, 21), ("ticket", 8, 21), ("flag", 12, 22)] {
        let model = std::fs::read_to_string(format!("{MODELS}/{kernel}.pml")).expect("the model is there");
        let mut spin = spin(&model, &format!("-DLANES={lanes}"), "-DNOBOUNDCHECK -DSFH", table, folder);
        let [without, with] = repeat(|| {
            let theirs = spin().0.seconds;
            ["--without symmetry", ""].map(|options| theirs / ours(kernel, lanes, options).0.seconds)
        });
        println!("  {:<18}{without} {with:.0}", format!("{kernel}, {lanes} lanes"));
    }
}

/// With reductions off, on the output of `lower --to promela`.
pub fn states(folder: &Path) {
    if !has(&["spin", "gcc"]) {
        return;
    }
    println!("states, millions of them a second, and bytes for each, with reductions off");
    for (kernel, lanes, table) in [("lock", 6, 20), ("ticket", 5, 22), ("flag", 7, 21)] {
        let model =
            cost(&mut warpcheck(&format!("lower '{MODELS}/{kernel}.simt' --lanes {lanes} --to promela"))).output;
        let report = |who: &str, search: &mut dyn FnMut() -> (Cost, f64)| {
            let [states, rate, size] = repeat(|| {
                let (cost, states) = search();
                [states, states / cost.seconds / 1e6, cost.bytes / states]
            });
            println!("  {kernel:6} {lanes} lanes, {who}: {:9} {rate:.2} {:5.0}", states.median(), size.median());
        };
        report("ours", &mut || ours(kernel, lanes, "--no-reductions"));
        report("SPIN", &mut spin(&model, "-o1 -o2 -o3", "-DNOREDUCE -DNOCLAIM", table, folder));
    }
}
