//! Tests that take the readers, the writers and the checker together.

#[cfg(feature = "smt")]
mod all_inputs;
mod amdgcn_mutants;
mod listing_floats;
mod llvm_writer;
mod one_checker;
mod program_mutants;
mod refinement;
mod sass_mutants;
mod shader_writer;

use crate::check::{self, Outcome, Settings};
use crate::format::File;
use crate::kernel::Kernel;
use crate::run::Subject;

pub fn validate(kernel: &Kernel, output: &Subject, settings: &Settings) -> Outcome {
    check::validate(&kernel.clone().into(), output, &[], settings).remove(0).outcome
}

/// What `text` holds for `kernel`.
fn output_of(kernel: &Kernel, text: &str) -> Subject {
    let file = File::parse(text, Default::default()).unwrap();
    file.subject(file.find_output(&kernel.interface.name, true).unwrap(), Some(&kernel.interface), None).unwrap()
}
