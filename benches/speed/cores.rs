//! Kernels a second through the whole of `fuzz`, on one core and on two.

use std::path::Path;
use std::time::Instant;

use crate::measure::{cost, repeat, warpcheck};

const CAMPAIGNS: [(&str, u32); 3] = [
    ("--source random --blocks 16", 10_000),
    ("--source random --blocks 40", 5000),
    ("--source exhaustive --blocks 5", 13_931),
];

pub fn run(_: &Path) {
    println!("kernels a second on one core, and times as many on two. This part goes by the clock.");
    for (options, count) in CAMPAIGNS {
        let rate = |jobs| {
            let started = Instant::now();
            cost(&mut warpcheck(&format!("fuzz {options} --count {count} --jobs {jobs}")));
            f64::from(count) / started.elapsed().as_secs_f64()
        };
        let [one, ratio] = repeat(|| {
            let one = rate(1);
            [one, rate(2) / one]
        });
        println!("  {options:<32}{one:.0} {ratio:.2}");
    }
}
