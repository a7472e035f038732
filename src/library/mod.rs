//! The functions at the crate's root, for people who test a compiler from Rust.

mod generator;
#[cfg(feature = "proptest")]
mod proptest;
#[cfg(feature = "quickcheck")]
mod quickcheck;
#[cfg(test)]
mod tests;

#[cfg(feature = "proptest")]
pub use self::proptest::KernelTree;
pub use generator::Generator;

use crate::check::{Checker, Origin, Outcome, Settings, Subject, Target};
use crate::kernel::{Kernel, Verdict};
use crate::machine::{DEFAULT_MACHINES, Loaded, Machine};
use crate::reference::Reference;
use crate::warp::{Ending, Sharing};

/// A malformed kernel is a fault of whoever made it, and is not run.
fn verified(kernel: &Kernel, role: &str, machine: &str, check: impl FnOnce() -> Outcome) -> Outcome {
    match kernel.verify() {
        Ok(()) => check(),
        Err(error) => {
            Outcome::new(&kernel.interface.name, machine, Verdict::Fault, format!("{role} is malformed: {error}"))
        }
    }
}

fn with_checker(kernel: &Kernel, machine: &str, check: impl FnOnce(&Checker) -> Outcome) -> Outcome {
    verified(kernel, "the kernel", machine, || check(&Checker::new(kernel, &Settings::default())))
}

/// Runs `kernel` on `stack`, `hanoi`, `predicated` and `execmask`, and compares each with independent lanes.
pub fn check(kernel: &Kernel) -> Vec<Outcome> {
    let on = |machine| {
        with_checker(kernel, Target::Machine(machine).name(), |checker| {
            checker.check_target(Target::Machine(machine), &mut Vec::new()).1
        })
    };
    DEFAULT_MACHINES.iter().map(on).collect()
}

/// Lowers `kernel` for a machine of your own, runs it, and compares it with independent lanes.
pub fn check_on<M: Machine>(kernel: &Kernel) -> Outcome {
    with_checker(kernel, M::NAME, |checker| match M::lower(kernel, &checker.settings.options) {
        Ok(program) => checker.check(&Subject::Program(Loaded::<M>::boxed(program), Origin::Lowered)),
        Err(why) => Outcome::new(&kernel.interface.name, M::NAME, Verdict::Unknown, why.0),
    })
}

/// Whether `after` does only what `before` could, on the input that `before` declares and on sampled ones.
pub fn validate(before: &Kernel, after: &Kernel) -> Outcome {
    verified(after, "the output", "reference", || {
        with_checker(before, "reference", |checker| checker.check(&Subject::Kernel(after.clone())))
    })
}

/// Runs `pass` on a copy of `kernel`, and checks that the result refines it.
///
/// # Panics
///
/// Unless the verdict is `ok`: an `unknown` has shown nothing. The message has both kernels.
#[track_caller]
pub fn assert_refines(kernel: &Kernel, pass: impl FnOnce(&mut Kernel)) {
    let mut after = kernel.clone();
    pass(&mut after);
    let outcome = validate(kernel, &after);
    assert!(outcome.verdict == Verdict::Ok, "{outcome}\n\nbefore:\n{kernel:?}\nafter:\n{after:?}");
}

/// A smallest kernel for which `fails` holds, given that it holds for `kernel`.
///
/// If `kernel` ends and is free of races and undefined behaviour, so is every kernel that `fails` sees.
pub fn shrink(kernel: Kernel, mut fails: impl FnMut(&Kernel) -> bool) -> Kernel {
    if kernel.verify().is_err() {
        return kernel;
    }
    let manners = Manners::of(&kernel);
    crate::check::shrink(kernel, |candidate| manners.are_kept_by(candidate) && fails(candidate))
}

/// How well a kernel behaves on its own input. Shrinking must not make that worse, or a test of a
/// pass would end up with a kernel that fails by itself.
#[derive(Clone, Copy)]
struct Manners {
    ends: bool,
    is_race_free: bool,
}

impl Manners {
    fn of(kernel: &Kernel) -> Manners {
        let reference = Reference::new(kernel);
        let mut warp = reference.warp(&kernel.interface);
        warp.sharing = Some(Sharing::new(&warp.data.memory, Default::default()));
        let ends = reference.run(&mut warp, 100 * (kernel.blocks.len() as u64 + 50)).0 == Ending::Finished;
        Manners { ends, is_race_free: warp.sharing.is_some_and(|sharing| !sharing.found) }
    }

    fn are_kept_by(self, kernel: &Kernel) -> bool {
        let new = Manners::of(kernel);
        new.ends >= self.ends && new.is_race_free >= self.is_race_free
    }
}
