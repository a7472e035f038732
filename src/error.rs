//! The error of the command line, and of the work that only it does.

/// Something that stops a command: bad usage, a bad file, or a failing disk or tool.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl Error {
    pub fn at(path: &std::path::Path, cause: impl std::fmt::Display) -> Error {
        Error(format!("{}: {cause}", path.display()))
    }
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error(message)
    }
}
