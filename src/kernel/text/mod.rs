//! The `.simt` text form, and the parts of it that machine programs share: declarations, operands
//! and data operations. docs/language.md describes it.

mod declarations;
mod names;
mod parse;
mod print;
mod scope;
mod tokens;

pub(crate) use declarations::{Declarations, write_declarations};
pub(crate) use names::{Spelling, quoted, unique};
pub(crate) use scope::{Labels, Scope};
pub(crate) use tokens::{Tokens, lines, suggestion};

use super::Malformed;

/// A mistake in an input file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct SyntaxError {
    /// The line, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

impl SyntaxError {
    pub(crate) fn new(line: usize, column: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError { line, column, message: message.into() }
    }
}

impl From<Malformed> for SyntaxError {
    fn from(error: Malformed) -> SyntaxError {
        SyntaxError::new(error.line.number().unwrap_or(1), 1, error.message)
    }
}
