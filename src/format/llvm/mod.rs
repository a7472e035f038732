//! Textual LLVM IR, as versions 14 to 22 print and read it. Nothing here links LLVM.

mod entries;
pub mod outline;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use entries::{Pairs, Refused};
pub use read::{Module, Probed, keep_probes};
pub use write::{Dialect, Parameter, Target, needs_tokens, parameters, write_module};

/// Whether the first line that is no comment is one that only LLVM IR has.
pub fn is_module(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
    let Some(first) = lines.find(|line| !line.is_empty() && (!line.starts_with(';') || line.starts_with("; ModuleID")))
    else {
        return false;
    };
    // `target triple="…"` needs no spaces around its `=`.
    let spaced = first.replacen("=\"", " = ", 1);
    let mut words = spaced.split_whitespace();
    match (words.next().unwrap_or(""), words.next().unwrap_or("")) {
        (";" | "source_filename", _) | ("target", "triple" | "datalayout") | ("module", "asm") => true,
        ("define" | "declare" | "attributes", second) => !second.starts_with([':', '=']),
        (word, _) => word.starts_with(['@', '%', '!', '$']) && first.contains('='),
    }
}
