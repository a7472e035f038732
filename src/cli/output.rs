//! Writes to the terminal and to report files.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::input;
use crate::campaign::write_atomically;
use crate::error::Error;
use crate::format::Format;
use crate::kernel::Verdict;
use crate::report::{paint, plain};

/// Other files that people write by hand, and that a slip of the shell can put after an option.
const SOURCE_EXTENSIONS: [&str; 9] = ["cu", "hip", "ptx", "c", "cpp", "h", "cuh", "comp", "bc"];

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print one JSON object in place of the report
    #[arg(long)]
    pub json: bool,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write a page that works offline, with the graph, the lanes and a stepper
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

/// Refuses to write `path` if it is one of `inputs`, or any other file that could be an input. `is_ours` says of a
/// text that an earlier run wrote it.
pub fn spare<'a>(
    path: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
    is_ours: impl Fn(&str) -> bool,
) -> Result<(), Error> {
    // What is no plain file with something in it has nothing to lose.
    let (Ok(target), true) =
        (path.canonicalize(), path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0))
    else {
        return Ok(());
    };
    let is_read = inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == target));
    let text = input::read(path).map(|file| file.text.clone()).unwrap_or_default();
    let has_extension = |known: &&str| target.extension().is_some_and(|extension| extension == *known);
    let is_input = Format::of(&text).is_some()
        || Format::EXTENSIONS.iter().chain(&SOURCE_EXTENSIONS).any(has_extension)
        || crate::campaign::Store::parse(text.as_bytes()).is_ok();
    if is_read || (is_input && !is_ours(&text)) {
        return Err(Error::at(
            path,
            "this is a kernel or another input, and is not replaced: name another file to write",
        ));
    }
    Ok(())
}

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
    fn json(&self) -> String;
    fn junit(&self) -> String;
    fn html(&self) -> String;
}

impl OutputArgs {
    /// Refuses a report that would replace an input, before any work is done.
    pub fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a Path> + Clone) -> Result<(), Error> {
        if let Some(both) = self.junit.as_ref().filter(|&junit| Some(junit) == self.html.as_ref()) {
            return Err(Error::at(both, "--junit and --html need a file each"));
        }
        self.junit.iter().chain(&self.html).try_for_each(|path| spare(path, inputs.clone(), |_| false))
    }

    /// Gives `status`, or 2 if a file could not be written. The verdicts are printed even then.
    pub fn deliver(&self, forms: &dyn Forms, status: u8) -> Result<u8, Error> {
        print(&if self.json { forms.json() } else { forms.terminal() })?;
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
