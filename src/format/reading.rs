//! What all readers of sources are asked, and how they decline.

use crate::kernel::{Line, Processor, SyntaxError};

/// What a function is read for, when there is no second module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// To be written in another language. It has only pure operations.
    Translate,
    /// To be run or checked by itself.
    Run,
    /// To be compared with a listing for this processor, or with one of our own programs.
    Compare(Option<Processor>),
}

/// Why a function does not become a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The file is not valid.
    Malformed(SyntaxError),
    /// This function's verdict is `unknown`. The message is a whole sentence.
    Unsupported { line: Line, message: String },
}

impl From<SyntaxError> for Refusal {
    fn from(error: SyntaxError) -> Refusal {
        Refusal::Malformed(error)
    }
}
