//! Writes to the terminal and to report files.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::input;
use crate::campaign::write_atomically;
use crate::error::Error;
use crate::format::Format;
use crate::kernel::Verdict;
use crate::outside::device::Database;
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
    /// Also write SARIF, for code review tools
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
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
    let is_input = Format::of(&text).is_some()
        || input::has_extension(&target, &Format::EXTENSIONS)
        || input::has_extension(&target, &SOURCE_EXTENSIONS)
        || target.file_name().is_some_and(|name| name == Database::NAME)
        || crate::campaign::Store::parse(text.as_bytes()).is_ok();
    if is_read || (is_input && !is_ours(&text)) {
        return Err(Error::at(
            path,
            "this is a kernel or another input, and is not replaced: name another file to write",
        ));
    }
    Ok(())
}

pub fn print(text: &str) -> Result<(), Error> {
    send(anstream::stdout().lock(), text.as_bytes())
}

/// With nothing taken for a colour code.
pub fn print_bytes(bytes: &[u8]) -> Result<(), Error> {
    send(std::io::stdout().lock(), bytes)
}

/// A reader that has gone away is no error: the exit status still tells the verdict.
fn send(mut out: impl Write, bytes: &[u8]) -> Result<(), Error> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::at(Path::new("standard output"), cause)),
        _ => Ok(()),
    }
}

pub fn tell(message: &str) {
    _ = writeln!(anstream::stderr(), "{}", plain(message));
}

/// Further lines of `message` are indented, so that none can pass for a message of its own.
pub fn complain(message: &str) {
    let lines: Vec<String> = message.split("\n  ").map(plain).collect();
    _ = writeln!(anstream::stderr(), "{}: {}", paint(Verdict::Fault, "error"), lines.join("\n  "));
}

/// One result in every form that can be asked for.
pub trait Forms {
    fn terminal(&self) -> String;
    fn json(&self) -> String;
    fn junit(&self) -> String;
    fn html(&self) -> String;
    fn sarif(&self) -> String;
}

impl OutputArgs {
    /// The reports to write, each with its option.
    pub fn files(&self) -> Vec<(&'static str, &PathBuf)> {
        let all = [("--junit", &self.junit), ("--html", &self.html), ("--sarif", &self.sarif)];
        all.into_iter().filter_map(|(option, path)| Some((option, path.as_ref()?))).collect()
    }

    /// Refuses a report that would replace an input, before any work is done.
    pub fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a Path> + Clone) -> Result<(), Error> {
        let files = self.files();
        for (position, &(option, path)) in files.iter().enumerate() {
            if let Some((other, _)) = files[position + 1..].iter().find(|(_, other)| *other == path) {
                return Err(Error::at(path, format!("{option} and {other} need a file each")));
            }
            spare(path, inputs.clone(), |_| false)?;
        }
        Ok(())
    }

    /// Gives `status`, or 2 if a file could not be written. The verdicts are printed even then.
    pub fn deliver(&self, forms: &dyn Forms, status: u8) -> Result<u8, Error> {
        print(&if self.json { forms.json() } else { forms.terminal() })?;
        let files = [
            self.junit.as_ref().map(|path| (path, forms.junit())),
            self.html.as_ref().map(|path| (path, forms.html())),
            self.sarif.as_ref().map(|path| (path, forms.sarif())),
        ];
        let failures = files.into_iter().flatten().filter_map(|(path, text)| write_atomically(path, &text).err());
        Ok(failures.fold(status, |_, Error(message)| {
            complain(&message);
            2
        }))
    }
}
