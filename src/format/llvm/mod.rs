//! Textual LLVM IR, as versions 14 to 22 print and read it. Nothing here links LLVM.

mod entries;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use entries::{Pairs, Refused, Use};
pub use read::{Function, Launch, Module, Refusal, Role, Traits};
pub use write::{Parameter, Target, parameters, write_module};

use super::load::{Content, Request, Unit};
use crate::kernel::SyntaxError;
use crate::transform::Unsupported;

/// Whether the first line that is no comment is one that only LLVM IR has.
pub fn is_module(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
    let Some(first) = lines.find(|line| !line.is_empty() && (!line.starts_with(';') || line.starts_with("; ModuleID")))
    else {
        return false;
    };
    // `target triple="…"` needs no spaces around its `=`.
    let mut words = first.split_whitespace().map(|word| {
        ["source_filename", "triple", "datalayout"].into_iter().find(|key| word.starts_with(&format!("{key}="))).unwrap_or(word)
    });
    match (words.next().unwrap_or(""), words.next().unwrap_or("")) {
        (";" | "source_filename", _) | ("target", "triple" | "datalayout") | ("module", "asm") => true,
        ("define" | "declare" | "attributes", second) => !second.starts_with([':', '=']),
        (word, _) => word.starts_with(['@', '%', '!', '$']) && first.contains('='),
    }
}

/// Each function that can be called from outside. One that was compiled from a kernel of `request` is launched
/// as that kernel is.
pub fn read(text: &str, request: Request) -> Result<Vec<Unit>, SyntaxError> {
    let module = Module::parse(text)?;
    let names: Vec<&str> = module.definitions().filter(|name| !module.is_helper(name)).collect();
    let unit = |&name: &&str| {
        let only = request.sources.first().filter(|_| request.sources.len() == 1 && names.len() == 1);
        let source = request.sources.iter().find(|source| &*source.name == name).or(only);
        let launch = source.map(|source| Launch::of_kernel(source));
        let content = match module.function(name, launch.as_ref().map_or(Role::Alone, Role::Target)) {
            Ok(Function { mut kernel, launch, .. }) => {
                kernel.interface.lanes = request.lanes.unwrap_or(kernel.interface.lanes);
                launch.refuses(request.lanes).map_or(Ok(Content::Kernel(kernel)), |why| Err(Unsupported(why)))
            }
            Err(Refusal::Unsupported { message, .. }) => Err(Unsupported(message)),
            Err(Refusal::Malformed(error)) => return Err(error),
        };
        Ok(Unit { name: name.into(), content })
    };
    names.iter().map(unit).collect()
}
