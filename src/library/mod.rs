//! The functions at the crate's root, for people who test a compiler from Rust.

pub mod files;
mod generator;
#[cfg(feature = "proptest")]
mod proptest;
#[cfg(feature = "quickcheck")]
mod quickcheck;
mod settings;
mod shaders;
#[cfg(test)]
mod tests;

#[cfg(feature = "proptest")]
pub use self::proptest::KernelTree;
pub use files::Error;
pub use generator::Generator;
pub use settings::Settings;
pub use shaders::{assert_refines_spirv, to_spirv};

use crate::check::Outcome;
use crate::format::{File, Refusal, text_of};
use crate::kernel::{Kernel, Verdict};
use crate::machine::{Machine, Unsupported};
use crate::shrink::Manners;

/// The default settings name no machine, kernel or argument that could be missing.
const FITS: &str = "the default settings fit every kernel";

/// Runs `kernel` on `stack`, `hanoi`, `predicated` and `execmask`, and compares each with independent lanes.
pub fn check(kernel: &Kernel) -> Vec<Outcome> {
    Settings::default().check(kernel).expect(FITS)
}

/// Lowers `kernel` for a machine of your own, runs it, and compares it with independent lanes.
pub fn check_on<M: Machine>(kernel: &Kernel) -> Outcome {
    Settings::default().check_on::<M>(kernel).expect(FITS)
}

/// Whether `after` does only what `before` could, on the input that `before` declares and on sampled ones. If it
/// does, but now hangs in lockstep, the outcome is that hang.
pub fn validate(before: &Kernel, after: &Kernel) -> Outcome {
    let mut outcomes = Settings::default().validate(before, after).expect(FITS);
    outcomes.remove(outcomes.iter().position(Outcome::is_failure).unwrap_or(0))
}

/// The kernels in the contents of a `.simt` file or of LLVM IR. One that is unsupported hides no other.
///
/// A function of LLVM IR becomes a kernel with a launch and buffers of fixed sizes, and without the freedom that its
/// flags give. To compare two functions by LLVM's own rules, use [`Settings::validate_files`].
pub fn read(contents: impl AsRef<[u8]>) -> Result<Vec<Result<Kernel, Unsupported>>, Error> {
    let text = text_of(contents.as_ref()).map_err(Error::Unusable)?;
    let file = File::parse(&text, Default::default()).map_err(Error::Source)?;
    let kernel = |unit| match file.plain_source(unit) {
        Ok(source) => Ok(Ok(source.kernel)),
        Err(Refusal::Unsupported { message, .. }) => Ok(Err(Unsupported(message))),
        Err(Refusal::Malformed(error)) => Err(Error::Source(error)),
    };
    (0..file.names.len()).map(kernel).collect()
}

/// The complaint about a file that gave no row.
pub fn nothing_to_check(wanted: Option<&str>) -> String {
    wanted.map_or("there is no kernel to check".into(), |name| format!("there is no kernel `{name}`"))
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
    crate::shrink::shrink(kernel, |candidate| manners.are_kept_by(candidate) && fails(candidate))
}
