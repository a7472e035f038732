use ::proptest::prelude::*;

use super::*;
use crate::check::{self, Settings, Target};
use crate::generate::Family;
use crate::kernel::Terminator;
use crate::machine::{MACHINES, Options, parse_program};
use crate::run::{Origin, Subject};
use crate::testing::{mangled, seeded};

fn kernels() -> impl Strategy<Value = Kernel> {
    (any::<u64>(), prop::sample::select(vec![Family::Mixed, Family::Mixed, Family::Sync]))
        .prop_map(|(seed, family)| Generator::default().blocks(10).family(family).kernel(seed))
}

::proptest::proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn kernels_read_back_as_they_were_printed(mut kernel in kernels(), names in prop::collection::vec("(lane|exit|[0-9a-c.:\"# é\\\\]{0,3})", 12)) {
        let places = kernel.registers.iter_mut().take(6).chain(kernel.blocks.iter_mut().map(|block| &mut block.name));
        places.zip(names).for_each(|(place, name)| *place = name.into());
        let read: Kernel = kernel.to_string().parse().unwrap();
        prop_assert_eq!(read.to_string().parse::<Kernel>().unwrap(), read.clone());
        prop_assert_eq!(read.to_string(), kernel.to_string());
        let verdicts = |kernel| crate::check(kernel).iter().map(|outcome| outcome.verdict).collect::<Vec<_>>();
        prop_assert_eq!(verdicts(&read), verdicts(&kernel));
    }

    #[test]
    fn mangled_text_is_refused_or_runs_but_never_panics(kernel in kernels(), machine in 0..MACHINES.len(), seed: u64) {
        let settings = Settings { max_steps: 2000, samples: 0, ..Settings::default() };
        let (text, program) = (kernel.to_string(), (MACHINES[machine].lower)(&kernel, &Options::default()).unwrap().text());
        for seed in seed / 2..seed / 2 + 10 {
            match mangled(&text, seed).parse::<Kernel>() {
                Ok(read) => prop_assert_ne!(check::check(&read.into(), &[Target::Machine(&MACHINES[machine])], &settings).remove(0).outcome.message, ""),
                Err(error) => prop_assert!(error.line >= 1 && error.column >= 1),
            }
            match parse_program(&mangled(&program, seed)) {
                Ok(read) => prop_assert_ne!(crate::tests::validate(&kernel, &Subject::Program(read, Origin::Written), &settings).message, ""),
                Err(error) => prop_assert!(error.line >= 1 && error.column >= 1),
            }
        }
    }
}

#[test]
fn a_malformed_output_is_a_fault_and_no_panic() {
    let before = Generator::default().kernel(1);
    let mut after = before.clone();
    after.blocks[Kernel::ENTRY].terminator = Terminator::Jump(1000.into());
    assert_eq!(validate(&before, &after).verdict, Verdict::Fault);
    assert!(format!("{after:?}").contains("malformed"));
}

#[test]
fn shrinking_keeps_kernels_terminating() {
    let has_a_cycle = |kernel: &Kernel| !crate::analysis::Cycles::of(&crate::analysis::Cfg::of(kernel)).all.is_empty();
    let small = shrink(Generator::default().family(Family::Irreducible).kernel(1), has_a_cycle);
    assert!(small.blocks.len() == 2 && check(&small).iter().all(|outcome| outcome.verdict == Verdict::Ok), "{small}");
}
