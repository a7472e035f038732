//! Tests of a function from SPIR-V to SPIR-V.

use super::Settings;
use crate::format::shader::{bytes_of, write_glsl, write_spirv};
use crate::kernel::{Kernel, Verdict};
use crate::machine::Unsupported;

/// The words of a compute shader that does what `kernel` does, or why it has no structured form.
///
/// Its buffers are the bindings 0, 1, 2… of set 0, and its arguments are push constants.
pub fn to_spirv(kernel: &Kernel) -> Result<Vec<u32>, Unsupported> {
    write_spirv(kernel)
}

/// Gives `pass` the module of `kernel`, and checks that the module which comes back refines it.
///
/// # Panics
///
/// Unless the verdict is `ok`: an `unknown` has shown nothing. The message has the shader in GLSL. It also panics if
/// [`to_spirv`] refuses the kernel, which it does with none of [`crate::Family::Shader`].
#[track_caller]
pub fn assert_refines_spirv(kernel: &Kernel, pass: impl FnOnce(Vec<u32>) -> Vec<u32>) {
    let (module, glsl) = match (write_spirv(kernel), write_glsl(kernel)) {
        (Ok(module), Ok(glsl)) => (module, glsl),
        (Err(why), _) | (_, Err(why)) => panic!("{why}\n\n{kernel:?}"),
    };
    let settings = Settings::default();
    // A property is tried on many kernels, so more of those are worth more than solved inputs for each.
    #[cfg(feature = "smt")]
    let settings = settings.solve(0);
    match settings.validate_files(kernel.to_string(), bytes_of(&pass(module))) {
        Ok(outcomes) => {
            for outcome in outcomes {
                assert!(outcome.verdict == Verdict::Ok, "{outcome}\n\n{glsl}");
            }
        }
        Err(error) => panic!("{error}\n\n{glsl}"),
    }
}
