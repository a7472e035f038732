//! Runs an outside command on one input, without a shell, under limits on time and output.
//!
//! The command gets a folder and a process group of its own. Both are gone when the run ends, however it ends.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::kernel::limits::FILE_BYTES;

/// Set when the user asks to stop. A command that is running is then killed.
pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Why a command gave no output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Failed(ExitStatus),
    Hung(Duration),
    Flooded,
    Silent,
    Interrupted,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Failure::Failed(status) => match status.signal() {
                Some(signal) => write!(f, "crashed with signal {signal}"),
                None => write!(f, "failed with exit status {}", status.code().unwrap_or(0)),
            },
            Failure::Hung(limit) => write!(f, "did not end within {}", humantime::format_duration(*limit)),
            Failure::Flooded => write!(f, "wrote more than {} MiB", FILE_BYTES >> 20),
            Failure::Silent => f.write_str("wrote nothing"),
            Failure::Interrupted => f.write_str("was interrupted"),
        }
    }
}

pub struct Finished {
    pub output: Result<Vec<u8>, Failure>,
    /// Its standard error.
    pub log: String,
}

/// A command's words. Without `{in}` it reads standard input, and without `{out}` it writes standard output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    pub words: Vec<String>,
    /// Whether it runs in its temporary folder, so that a file which it names lands there.
    pub stays_in_folder: bool,
}

/// A child that leads a process group.
struct Group(Child);

impl Group {
    /// Whether the child has ended. It is left unreaped, so that the group's id cannot pass to another process.
    fn has_ended(&self) -> bool {
        // SAFETY: all zeros is a valid `siginfo_t`, `waitid` writes only to it, and then `si_pid` is 0 or set.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
            libc::waitid(libc::P_PID, self.0.id(), &mut info, flags) != 0 || info.si_pid() != 0
        }
    }

    fn end(mut self) -> io::Result<ExitStatus> {
        // SAFETY: `killpg` takes no pointers. The child leads this group, and has not been reaped.
        unsafe { libc::killpg(self.0.id() as libc::pid_t, libc::SIGKILL) };
        self.0.wait()
    }
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    _ = File::open(path).and_then(|file| file.take(FILE_BYTES).read_to_end(&mut start));
    start
}

/// Keeps a crash from leaving a core file, and the command from outliving us.
fn confine(command: &mut Command) {
    let in_child = || {
        // SAFETY: both are system calls that are safe between `fork` and `exec`, and the pointer is to a local.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        }
        Ok(())
    };
    // SAFETY: the closure neither allocates nor takes a lock.
    unsafe { command.process_group(0).pre_exec(in_child) };
}

impl Template {
    pub fn new<Word: Into<String>>(words: impl IntoIterator<Item = Word>) -> Template {
        Template { words: words.into_iter().map(Into::into).collect(), stays_in_folder: false }
    }

    /// `text` is the value of the option `flag`.
    pub fn parse(text: &str, flag: &str) -> Result<Template, Error> {
        let words = shlex::split(text).filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| Error(format!("{flag} needs a command whose quotes are closed")))?;
        match words.iter().find(|word| matches!(word.as_str(), "|" | ">" | "<" | "&&" | "||" | ";" | "2>&1")) {
            Some(word) => {
                Err(Error(format!("{flag} runs no shell, so `{word}` means nothing: use `sh -c '…'` or a script")))
            }
            None => Ok(Template::new(words)),
        }
    }

    fn mentions(&self, placeholder: &str) -> bool {
        self.words.iter().any(|word| word.contains(placeholder))
    }

    /// The program's own name, such as `opt-22`.
    pub fn program(&self) -> &str {
        self.words[0].rsplit('/').next().unwrap_or_default()
    }

    /// The command as a shell would take it, with `input` and `output` for the placeholders.
    pub fn spelt(&self, input: &str, output: &str) -> String {
        let spell = |word: &String| {
            // A placeholder by itself needs no quotes.
            let hidden = word.replace("{in}", "_warpcheck_in_").replace("{out}", "_warpcheck_out_");
            let is_plain = hidden.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=,./:".contains(c));
            let quoted = shlex::try_quote(&hidden).map(String::from).unwrap_or_default();
            (if is_plain && !word.is_empty() { hidden } else { quoted })
                .replace("_warpcheck_in_", input)
                .replace("_warpcheck_out_", output)
        };
        self.words.iter().map(spell).collect::<Vec<_>>().join(" ")
    }

    /// The command as `lit` runs it.
    pub fn run_line(&self) -> String {
        self.spelt("%s", "%t") + if self.mentions("{in}") { "" } else { " < %s" }
    }

    /// `input` goes in a file that ends in `extension`. Unless it `has_to_end`, an interrupt kills the command.
    pub fn run(&self, input: &[u8], extension: &str, limit: Duration, has_to_end: bool) -> Result<Finished, Error> {
        let is_interrupted = || !has_to_end && is_interrupted();
        if is_interrupted() {
            return Ok(Finished { output: Err(Failure::Interrupted), log: String::new() });
        }
        let folder = tempfile::Builder::new().prefix("warpcheck-").tempdir();
        let folder = folder.map_err(|cause| Error::at(&std::env::temp_dir(), cause))?;
        let on_disk = |cause| Error::at(folder.path(), cause);
        let names = [&format!("in.{extension}"), &format!("out.{extension}"), "stdout", "stderr"];
        let [source, target, stdout, stderr] = names.map(|name: &str| folder.path().join(name));
        fs::write(&source, input).map_err(on_disk)?;
        let fill =
            |word: &String| word.replace("{in}", &source.to_string_lossy()).replace("{out}", &target.to_string_lossy());
        let mut command = Command::new(&self.words[0]);
        command.args(self.words[1..].iter().map(fill)).env("TMPDIR", folder.path());
        // Naming the frames of a crash takes LLVM seconds.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command.stdin(if self.mentions("{in}") { Stdio::null() } else { File::open(&source).map_err(on_disk)?.into() });
        command.stdout(File::create(&stdout).map_err(on_disk)?).stderr(File::create(&stderr).map_err(on_disk)?);
        if self.stays_in_folder {
            command.current_dir(folder.path());
        }
        confine(&mut command);
        let group = Group(command.spawn().map_err(|cause| Error(format!("cannot run `{}`: {cause}", self.words[0])))?);
        let floods =
            || [&target, &stdout, &stderr].iter().any(|file| file.metadata().is_ok_and(|file| file.len() > FILE_BYTES));
        let started = Instant::now();
        let stopped = loop {
            match group.has_ended() {
                _ if is_interrupted() => break Some(Failure::Interrupted),
                _ if floods() => break Some(Failure::Flooded),
                true => break None,
                false if started.elapsed() > limit => break Some(Failure::Hung(limit)),
                false => std::thread::sleep(
                    (started.elapsed() / 32).clamp(Duration::from_micros(500), Duration::from_millis(10)),
                ),
            }
        };
        let status = group.end().map_err(on_disk)?;
        // Without the folder's name, two runs that do the same write the same.
        let without_folder = |text: &str| text.replace(&format!("{}/", folder.path().display()), "");
        let log = without_folder(&String::from_utf8_lossy(&start_of(&stderr)));
        if !status.success() && log.contains("No space left on device") {
            return Err(Error::at(&std::env::temp_dir(), "the disk is full"));
        }
        let written = if self.mentions("{out}") { &target } else { &stdout };
        let output = match stopped.or((!status.success()).then_some(Failure::Failed(status))) {
            Some(failure) => Err(failure),
            None if !written.is_file() => Err(Failure::Silent),
            None => match String::from_utf8(start_of(written)) {
                Ok(text) if text.trim().is_empty() => Err(Failure::Silent),
                Ok(binary) if binary.contains('\0') => Ok(binary.into_bytes()),
                Ok(text) => Ok(without_folder(&text).into_bytes()),
                Err(binary) => Ok(binary.into_bytes()),
            },
        };
        Ok(Finished { output, log })
    }
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
