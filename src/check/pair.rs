//! Pairs what a compiler read with what it wrote.

use super::{Origin, Subject};
use crate::format::load::{Content, Format, Unit};
use crate::machine::Unsupported;

impl Subject {
    pub fn of(content: Content, format: Format) -> Subject {
        match content {
            Content::Kernel(kernel) => Subject::Kernel(kernel),
            Content::Program(program) => {
                Subject::Program(program, if format.is_ours() { Origin::Written } else { Origin::Compiled })
            }
        }
    }
}

/// Takes the output for the kernel `name` out of `outputs`. With `is_only`, the input had no other
/// kernel, and a single output is its own under any name.
pub fn take_output(name: &str, is_only: bool, outputs: &mut Vec<Unit>, format: Format) -> Result<Subject, Unsupported> {
    let found = outputs.iter().position(|unit| &*unit.name == name).or((is_only && outputs.len() == 1).then_some(0));
    let found = found.ok_or_else(|| Unsupported(format!("the output has nothing called `{name}`")))?;
    outputs.remove(found).content.map(|content| Subject::of(content, format))
}
