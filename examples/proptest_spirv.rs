//! Tests a function from SPIR-V words to SPIR-V words with proptest. The pass drops the last case of a switch, and
//! forgets that it may do so only where that case leads to the `default`.
//!
//!     cargo run --example proptest_spirv --features proptest

use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use rspirv::binary::Assemble;
use rspirv::dr::{Operand, load_words};
use rspirv::spirv::Op;
use warpcheck::{Family, Generator, Kernel, assert_refines_spirv};

fn drop_needless_cases(words: Vec<u32>, is_careful: bool) -> Vec<u32> {
    let mut module = load_words(words).expect("warpcheck writes valid modules");
    for switch in module.all_inst_iter_mut().filter(|instruction| instruction.class.opcode == Op::Switch) {
        // The selector and the default come first, and then a value and a label for each case.
        if let [_, default @ Operand::IdRef(_), .., _, last] = &switch.operands[..]
            && (last == default || !is_careful)
        {
            switch.operands.truncate(switch.operands.len() - 2);
        }
    }
    module.assemble()
}

fn counterexample(is_careful: bool) -> Option<(String, Kernel)> {
    let config = Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 10_000,
        ..Config::default()
    };
    let shaders = Generator::default().family(Family::Shader).blocks(12).lanes(8);
    let result = TestRunner::new(config).run(&shaders, |kernel| {
        assert_refines_spirv(&kernel, |words| drop_needless_cases(words, is_careful));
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
    assert!(kernel.blocks.len() <= 4 && why.contains("mismatch") && why.contains("switch"), "{why}");
    assert!(counterexample(true).is_none());
}
