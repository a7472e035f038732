//! A source's inputs do not depend on what it is compared with.

use crate::check::{Settings, validate};
use crate::format::llvm::{Target, write_module};
use crate::format::{File, Pairs};
use crate::generate::{Family, random_kernel, rng};
use crate::kernel::Verdict;
use crate::testing::tool;

#[test]
fn ir_gets_the_same_inputs_against_ir_as_against_a_listing() {
    let settings = Settings { samples: 3, ..Settings::default() };
    let mut fingerprints = std::collections::BTreeSet::new();
    for index in 0..12 {
        let kernel = random_kernel(Family::Structured, 8, Some(4), &mut rng(9, index));
        let ir = write_module([("k", &kernel)], Target::Amdgcn).unwrap();
        let compile = |command| Some(String::from_utf8(tool(command, &ir)?.stdout).unwrap());
        let (Some(optimized), Some(listing)) =
            (compile("opt-22 -S -passes=default<O2>"), compile("llc-22 -mcpu=gfx900"))
        else {
            return;
        };
        let [against_ir, against_listing] = [optimized, listing].map(|output| {
            let pairs = Pairs::new(
                File::parse(&ir, Default::default()).unwrap(),
                File::parse(&output, Default::default()).unwrap(),
            );
            let Ok((source, output)) = pairs.read("k", None) else { panic!("this is not read:\n{output}") };
            let outcome = validate(&source, &output, &[], &settings).remove(0).outcome;
            assert_eq!(outcome.verdict, Verdict::Ok, "{outcome}\n{ir}");
            (outcome.evidence.fingerprint, outcome.evidence.held, outcome.evidence.launch.lanes)
        });
        assert_eq!(against_ir, against_listing, "{ir}");
        assert!(against_ir.1 > 20 && against_ir.2 == 64, "{against_ir:?}");
        fingerprints.insert(against_ir.0);
    }
    assert!(fingerprints.len() > 6, "the fingerprint does not tell inputs apart");
}
