//! Writes to the terminal and to report files.

use std::io::{ErrorKind, Write};
use std::path::Path;

use super::args::OutputArgs;
use crate::campaign::{Error, write_atomically};
use crate::kernel::Verdict;
use crate::report::{json, paint, plain};

/// A reader that has gone away is no error: the exit status still tells the verdict.
pub fn print(text: &str) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::at(Path::new("standard output"), cause)),
        _ => Ok(()),
    }
}

pub fn tell(message: &str) {
    _ = writeln!(anstream::stderr(), "{}", plain(message));
}

pub fn complain(message: &str) {
    _ = writeln!(anstream::stderr(), "{}: {}", paint(Verdict::Fault, "error"), plain(message));
}

/// One result in every form that can be asked for.
pub trait Forms {
    fn terminal(&self) -> String;
    fn json(&self) -> serde_json::Value;
    fn junit(&self) -> String;
    fn html(&self) -> String;
}

impl OutputArgs {
    /// Gives `status`, or 2 if a file could not be written. The verdicts are printed even then.
    pub fn deliver(&self, forms: &dyn Forms, status: u8) -> Result<u8, Error> {
        print(&if self.json { json::document(forms.json()) } else { forms.terminal() })?;
        let files = [
            self.junit.as_ref().map(|path| (path, forms.junit())),
            self.html.as_ref().map(|path| (path, forms.html())),
        ];
        let failures = files.into_iter().flatten().filter_map(|(path, text)| write_atomically(path, &text).err());
        Ok(failures.fold(status, |_, Error(message)| {
            complain(&message);
            2
        }))
    }
}
