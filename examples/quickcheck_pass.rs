//! Tests a pass with quickcheck. The pass removes dead code, and forgets that a branch reads its condition.
//!
//!     cargo run --example quickcheck_pass --features quickcheck

use std::collections::HashSet;

use quickcheck::{Gen, QuickCheck};
use warpcheck::kernel::{Kernel, Op, Operand};
use warpcheck::{Verdict, validate};

fn remove_dead_code(kernel: &mut Kernel) {
    let read: HashSet<Operand> = kernel.ops().flat_map(Op::operands).collect();
    for block in &mut kernel.blocks {
        block.ops.retain(|op| op.location().is_some() || op.dest().is_none_or(|dest| read.contains(&dest.into())));
    }
}

fn refines(before: Kernel) -> bool {
    let mut after = before.clone();
    remove_dead_code(&mut after);
    validate(&before, &after).verdict == Verdict::Ok
}

/// quickcheck's report, with the shrunk kernel in it.
fn counterexample() -> Option<String> {
    let failure =
        QuickCheck::new().rng(Gen::from_size_and_seed(60, 1)).quicktest(refines as fn(Kernel) -> bool).err()?;
    Some(format!("{failure:?}").replace("\\n", "\n"))
}

fn main() {
    println!("{}", counterexample().unwrap_or("no bug found".into()));
}

#[test]
fn the_bug_is_caught_and_shrunk() {
    let report = counterexample().unwrap();
    assert!(report.contains("lanes 1\n") && report.matches(":\n").count() <= 4, "{report}");
}
