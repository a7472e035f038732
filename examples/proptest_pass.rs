//! Tests a pass with proptest. The pass threads jumps, and forgets that the block it skips has work to do.
//!
//!     cargo run --example proptest_pass --features proptest

use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use warpcheck::kernel::{Kernel, Terminator};
use warpcheck::{Generator, assert_refines};

fn thread_jumps(kernel: &mut Kernel, is_careful: bool) {
    let old = kernel.blocks.clone();
    for target in kernel.blocks.iter_mut().flat_map(|block| block.terminator.successors_mut()) {
        if let Terminator::Jump(further) = old[*target].terminator
            && (old[*target].ops.is_empty() || !is_careful)
        {
            *target = further;
        }
    }
}

fn counterexample(is_careful: bool) -> Option<(String, Kernel)> {
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 10_000,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&Generator::default().blocks(12), |kernel| {
        assert_refines(&kernel, |kernel| thread_jumps(kernel, is_careful));
        Ok(())
    });
    match result {
        Err(TestError::Fail(why, kernel)) => Some((why.to_string(), kernel)),
        _ => None,
    }
}

fn main() {
    // Each try that fails is a panic. Only the last is worth reading.
    std::panic::set_hook(Box::new(|_| {}));
    println!("{}", counterexample(false).map_or("no bug found".into(), |(why, _)| why));
}

#[test]
fn the_bug_is_caught_and_shrunk_and_its_fix_passes() {
    let (why, kernel) = counterexample(false).unwrap();
    assert!(kernel.blocks.len() <= 4 && kernel.interface.lanes == 1, "{why}");
    assert!(counterexample(true).is_none());
}
