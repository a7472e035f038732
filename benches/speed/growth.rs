//! How reading, analysing and lowering grow from 1,000 blocks to 10,000, beside how their output grows.

use crate::{output, seconds, warpcheck};

/// A chain of blocks, each with a second edge that goes a little way forwards or back.
fn kernel(blocks: usize) -> String {
    let block = |here: usize| {
        let start = here / 20 * 20;
        let other = (start + (here * 7 + 3) % 23).min(blocks);
        format!("b{here}: x = add x, lane\n c = and x, 4\n branch c, b{}, b{other}\n", here + 1)
    };
    format!("entry: jump b0\n{}b{blocks}: exit\n", (0..blocks).map(block).collect::<String>())
}

pub fn run() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    println!("{:<36}{:>10}{:>11}{:>9}", "from 1,000 to 10,000 blocks", "time", "output", "seconds");
    for target in ["simt", "stack", "hanoi", "predicated", "execmask"] {
        let [(small_time, small_size), (time, size)] = [1000, 10_000].map(|blocks| {
            let path = folder.path().join("kernel.simt");
            std::fs::write(&path, kernel(blocks)).expect("the kernel is written");
            let mut lower = warpcheck(&format!("lower {path:?} --to {target}"));
            (seconds(&mut lower), output(&mut lower).len() as f64)
        });
        println!("lower --to {target:<25}{:>9.1}x{:>10.1}x{time:>9.2}", time / small_time, size / small_size);
    }
}
