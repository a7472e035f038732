//! Pairs what a compiler read with what it wrote. Both sides get one launch and one memory.

use super::file::File;
use super::llvm::{self, Refused};
use super::ptx;
use super::reading::{Refusal, Use};
use crate::kernel::{Line, Name, Source};
use crate::lift;
use crate::machine::Kind;
use crate::run::Subject;

pub enum Pairs<'a> {
    Modules(Box<llvm::Pairs<'a>>),
    Files(Box<[File<'a>; 2]>),
}

/// Where each file has `name`.
fn units([before, after]: &[File; 2], name: &str) -> Result<[usize; 2], Refused> {
    let missing = |file| Refusal::Unsupported {
        line: Line::default(),
        message: format!("the {file} has nothing called `{name}`"),
    };
    let unit = before.find_output(name, false).ok_or_else(|| Refused::Before(missing("input")))?;
    let output = after.find_output(name, before.names.len() == 1).ok_or_else(|| Refused::After(missing("output")))?;
    if !before.can_become(after) {
        let message =
            "a shader is compared only with SPIR-V, with ACO's listing, and with a kernel that it was written from";
        return Err(Refused::After(Refusal::Unsupported { line: Line::default(), message: message.into() }));
    }
    Ok([unit, output])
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
                // Of two listings, neither is the source.
                let mut names = files[0].names.clone();
                let is_renamed = files.iter().all(|file| file.names.len() == 1);
                if files[0].is_listing() && !is_renamed {
                    names.extend(files[1].names.iter().filter(|name| !files[0].names.contains(name)).cloned());
                }
                names.retain(|name| wanted.is_none_or(|wanted| wanted == &**name));
                names
            }
        }
    }

    /// The kernel `name` of two listings, with one set of parameters. `None` if the first file is no listing.
    pub fn listings(&self, name: &str, machine: Option<&Kind>) -> Option<Result<[Subject; 2], Refused>> {
        let Pairs::Files(files) = self else { return None };
        let [before, after] = &**files;
        let read = || {
            let [unit, output] = units(files, name)?;
            let first = before.subject(unit, None, None).map_err(Refused::Before)?;
            let mut second = after.subject(output, None, machine).map_err(Refused::After)?;
            if !lift::share_parameters(second.interface_mut(), first.interface()) {
                let message = format!("the two listings give `{name}` different parameters");
                return Err(Refused::After(Refusal::Unsupported { line: Line::default(), message }));
            }
            Ok([first, second])
        };
        before.is_listing().then(read)
    }

    /// Whether both pairs have the same code for `name`, on both sides.
    pub fn is_like(&self, other: &Pairs, name: &str) -> bool {
        let Ok(ours) = self.read(name, None) else { return false };
        other.read(name, None).is_ok_and(|theirs| ours.0 == theirs.0 && ours.1.is_like(&theirs.1))
    }

    /// A program runs on its own machine unless another is named.
    pub fn read(&self, name: &str, machine: Option<&Kind>) -> Result<(Source, Subject), Refused> {
        let files @ [before, after] = match self {
            Pairs::Files(files) => &**files,
            Pairs::Modules(modules) => {
                let [mut source, output] = modules.read(name)?;
                source.adopt(&output);
                return Ok((source, output.into()));
            }
        };
        let [unit, output] = units(files, name)?;
        let mut source = before.source(unit, Use::Compare(after.processor(output))).map_err(Refused::Before)?;
        let mut subject = after.subject(output, Some(&source.kernel.interface), machine).map_err(Refused::After)?;
        if let Subject::Kernel(output) = &mut subject
            && output.is_compiled
        {
            output.observed = source.observed.clone();
            output.unchecked = ptx::new_freedom(&source, output);
        }
        // The number of the workgroup is an input even if only the output reads it.
        if let Some(output) = subject.source()
            && output.is_shader
            && !source.is_declared
        {
            source.adopt(output);
        }
        Ok((source, subject))
    }
}
