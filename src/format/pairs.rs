//! Pairs what a compiler read with what it wrote. Both sides get one launch and one memory.

use super::file::File;
use super::llvm::{self, Refused};
use super::ptx;
use super::reading::{Refusal, Use};
use crate::kernel::{Line, Name, Source};
use crate::machine::Kind;
use crate::run::Subject;

pub enum Pairs<'a> {
    Modules(Box<llvm::Pairs<'a>>),
    Files(Box<[File<'a>; 2]>),
}

impl<'a> Pairs<'a> {
    pub fn new(before: File<'a>, after: File<'a>) -> Pairs<'a> {
        before.into_modules(after).map_or_else(Pairs::Files, |modules| Pairs::Modules(Box::new(modules)))
    }

    /// The names that each get a verdict: all, or those that bear on the `wanted` one.
    pub fn names(&self, wanted: Option<&str>) -> Vec<Name> {
        match self {
            Pairs::Modules(modules) => modules.names(wanted).into_iter().map(Name::from).collect(),
            Pairs::Files(files) => {
                files[0].names.iter().filter(|name| wanted.is_none_or(|wanted| wanted == &***name)).cloned().collect()
            }
        }
    }

    /// A program runs on its own machine unless another is named.
    pub fn read(&self, name: &str, machine: Option<&Kind>) -> Result<(Source, Subject), Refused> {
        let [before, after] = match self {
            Pairs::Files(files) => &**files,
            Pairs::Modules(modules) => {
                let [mut source, output] = modules.read(name)?;
                source.adopt(&output);
                return Ok((source, output.into()));
            }
        };
        let missing = |file| Refusal::Unsupported {
            line: Line::default(),
            message: format!("the {file} has nothing called `{name}`"),
        };
        let unit = before.find_output(name, false).ok_or_else(|| Refused::Before(missing("input")))?;
        let output =
            after.find_output(name, before.names.len() == 1).ok_or_else(|| Refused::After(missing("output")))?;
        let source = before.source(unit, Use::Compare(after.processor(output))).map_err(Refused::Before)?;
        let mut subject = after.subject(output, Some(&source.kernel.interface), machine).map_err(Refused::After)?;
        if let Subject::Kernel(output) = &mut subject
            && output.is_compiled
        {
            output.observed = source.observed.clone();
            output.unchecked = ptx::new_freedom(&source, output);
        }
        Ok((source, subject))
    }
}
