//! Kernels a second through the whole of `fuzz`, on one core and on two.

use crate::{seconds, warpcheck};

pub fn run() {
    println!("{:<36}{:>10}{:>11}{:>7}", "kernels a second", "one core", "two cores", "ratio");
    let campaigns = [
        ("--source random --blocks 16", 10_000),
        ("--source random --blocks 40", 5000),
        ("--source exhaustive --blocks 5", 13_931),
    ];
    for (options, count) in campaigns {
        let [one, two] = [1, 2].map(|jobs| {
            f64::from(count) / seconds(&mut warpcheck(&format!("fuzz {options} --count {count} --jobs {jobs}")))
        });
        println!("{options:<36}{one:>10.0}{two:>11.0}{:>7.2}", two / one);
    }
}
