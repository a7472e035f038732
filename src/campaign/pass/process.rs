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

use crate::campaign::Error;
use crate::kernel::limits::FILE_BYTES;

/// Set when the user asks to stop. A command that is running is then killed.
pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// How much of a command's standard error is kept.
const LOG_BYTES: u64 = 1 << 20;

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
            Failure::Hung(limit) => write!(f, "did not end within {} (--timeout)", humantime::format_duration(*limit)),
            Failure::Flooded => write!(f, "wrote more than {} MiB", FILE_BYTES >> 20),
            Failure::Silent => f.write_str("wrote nothing"),
            Failure::Interrupted => f.write_str("was interrupted"),
        }
    }
}

pub struct Finished {
    pub output: Result<String, Failure>,
    /// The start of its standard error.
    pub log: String,
}

/// A command's words. Without `{in}` it reads standard input, and without `{out}` it writes standard output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(pub Vec<String>);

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

fn start_of(path: &Path, bytes: u64) -> String {
    let mut start = Vec::new();
    _ = File::open(path).and_then(|file| file.take(bytes).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into_owned()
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
    pub fn parse(text: &str) -> Result<Template, Error> {
        let words = shlex::split(text).filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| Error("--pass needs a command whose quotes are closed".into()))?;
        match words.iter().find(|word| matches!(word.as_str(), "|" | ">" | "<" | "&&" | "||" | ";" | "2>&1")) {
            Some(word) => {
                Err(Error(format!("--pass runs no shell, so `{word}` means nothing: use `sh -c '…'` or a script")))
            }
            None => Ok(Template(words)),
        }
    }

    fn mentions(&self, placeholder: &str) -> bool {
        self.0.iter().any(|word| word.contains(placeholder))
    }

    /// The program's own name, such as `opt-22`.
    pub fn program(&self) -> &str {
        self.0[0].rsplit('/').next().unwrap_or_default()
    }

    /// `input` goes in a file that ends in `extension`. Unless it `has_to_end`, an interrupt kills the command.
    pub fn run(&self, input: &str, extension: &str, limit: Duration, has_to_end: bool) -> Result<Finished, Error> {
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
        let mut command = Command::new(&self.0[0]);
        command.args(self.0[1..].iter().map(fill)).env("TMPDIR", folder.path());
        // Naming the frames of a crash takes LLVM seconds.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command.stdin(if self.mentions("{in}") { Stdio::null() } else { File::open(&source).map_err(on_disk)?.into() });
        command.stdout(File::create(&stdout).map_err(on_disk)?).stderr(File::create(&stderr).map_err(on_disk)?);
        confine(&mut command);
        let group = Group(command.spawn().map_err(|cause| Error(format!("cannot run `{}`: {cause}", self.0[0])))?);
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
        let log = start_of(&stderr, LOG_BYTES).replace(&format!("{}/", folder.path().display()), "");
        if !status.success() && log.contains("No space left on device") {
            return Err(Error::at(&std::env::temp_dir(), "the disk is full"));
        }
        let written = if self.mentions("{out}") { &target } else { &stdout };
        let output = match stopped.or((!status.success()).then_some(Failure::Failed(status))) {
            Some(failure) => Err(failure),
            None if !written.is_file() => Err(Failure::Silent),
            None => Some(start_of(written, FILE_BYTES)).filter(|text| !text.trim().is_empty()).ok_or(Failure::Silent),
        };
        Ok(Finished { output, log })
    }
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
