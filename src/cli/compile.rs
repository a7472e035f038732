//! `check` of CUDA and HIP source: which files are compiled, and how.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::flags::Typed;
use super::input;
use super::output::tell;
use crate::error::Error;
use crate::format;
use crate::kernel::{Asked, Dimensions, Name};
use crate::outside::device::{self, Arch, Database, Wishes};
use crate::report::{Compilation, File};

/// These may hold device code too, but only `--arch` or a build's commands can say so.
const CPP_EXTENSIONS: [&str; 5] = ["cuh", "cpp", "cc", "cxx", "hpp"];

#[derive(Args)]
#[command(next_help_heading = "CUDA and HIP source")]
pub struct CompileArgs {
    /// The GPU to compile for, which also picks the machine [default: your build's, or sm_75, or gfx942 for .hip]
    #[arg(long, value_name = "GPU")]
    arch: Option<Arch>,
    /// The nvcc or clang to use [default: the one that is installed]
    #[arg(long, value_name = "PROGRAM")]
    compiler: Option<PathBuf>,
    /// Take each file's flags from this compile_commands.json [default: one in a folder above the file, or in its build]
    #[arg(long, value_name = "FILE")]
    compile_commands: Option<PathBuf>,
    /// More flags for the compiler, such as -I and -D
    #[arg(last = true, value_name = "FLAGS")]
    pub flags: Vec<String>,
}

/// What was made of a source file.
pub struct Built {
    pub file: Arc<File>,
    pub compilation: Arc<Compilation>,
    pub machine: &'static str,
    /// Device functions that are no kernels. They are checked where kernels call them.
    pub helpers: Vec<Name>,
}

pub struct Compiler<'a> {
    args: &'a CompileArgs,
    /// The one that the user named.
    database: Option<Database>,
}

fn is_database(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == Database::NAME)
}

/// `path` from the current folder, if it lies inside.
fn shortened(path: PathBuf) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).map_or(path.clone(), PathBuf::from)
}

fn helpers(text: &str) -> Vec<Name> {
    let names = |asked| format::File::parse(text, asked).map(|file| file.names).unwrap_or_default();
    let mut all = names(Asked::default());
    // Under a launch a file lists only its kernels, unless it has none.
    if [".entry", "ptx_kernel", "amdgpu_kernel", "!\"kernel\""].iter().any(|mark| text.contains(mark)) {
        let kernels = names(Asked { threads: Some(Dimensions::along_x(1)), ..Asked::default() });
        all.retain(|name| !kernels.contains(name));
    }
    all
}

impl<'a> Compiler<'a> {
    pub fn new(args: &'a CompileArgs, paths: &[PathBuf]) -> Result<Compiler<'a>, Error> {
        let mut named = args.compile_commands.iter().chain(paths.iter().filter(|path| is_database(path)));
        let database = named.next().map(|path| Database::read(path)).transpose()?;
        match named.next() {
            Some(second) => Err(Error::at(second, format!("one command takes one {}", Database::NAME))),
            None => Ok(Compiler { args, database }),
        }
    }

    /// What there is to check at `path`.
    pub fn expand(&self, path: &Path) -> Result<Vec<PathBuf>, Error> {
        let (Some(database), true) = (&self.database, is_database(path)) else { return input::expand(path) };
        match database.sources() {
            none if none.is_empty() => Err(Error::at(path, "this build compiles no CUDA or HIP file")),
            sources => Ok(sources.into_iter().map(shortened).collect()),
        }
    }

    pub fn takes(&self, path: &Path) -> bool {
        let is_in_build = || self.database.as_ref().is_some_and(|database| database.entry(path).is_some());
        input::has_extension(path, &device::EXTENSIONS)
            || (input::has_extension(path, &CPP_EXTENSIONS) && (self.args.arch.is_some() || is_in_build()))
    }

    /// Refuses the options of a compiler if none is to run.
    pub fn refuse_if_idle<'p>(&self, mut paths: impl Iterator<Item = &'p PathBuf>, typed: &Typed) -> Result<(), Error> {
        const WHEN: &str = "without a CUDA or HIP source file";
        if paths.any(|path| self.takes(path)) {
            return Ok(());
        }
        if !self.args.flags.is_empty() {
            return Err(Error(format!("the flags after `--` would do nothing {WHEN}")));
        }
        typed.refuse(&["arch", "compiler", "compile-commands"], WHEN)
    }

    /// The words with which a second `check` compiles a file in the same way, besides the options that were typed.
    pub fn to_replay(&self, paths: &[PathBuf]) -> Vec<String> {
        let mut words = Vec::new();
        if let Some(database) = paths.iter().find(|path| is_database(path)) {
            words.extend(["--compile-commands".into(), database.to_string_lossy().into_owned()]);
        }
        if !self.args.flags.is_empty() {
            words.push("--".into());
            words.extend(self.args.flags.iter().cloned());
        }
        words
    }

    pub fn build(&self, path: &Path) -> Result<Built, Error> {
        let found = if self.database.is_none() { Database::find(path) } else { None };
        let nearby = found.as_deref().map(Database::read).transpose()?;
        let (args, database) = (self.args, self.database.as_ref().or(nearby.as_ref()));
        let is_in_build = database.is_some_and(|database| database.entry(path).is_some());
        if self.database.is_some() && !is_in_build && path.exists() {
            return Err(Error::at(path, format!("{} has no command for this file", Database::NAME)));
        }
        let wishes =
            Wishes { arch: args.arch.as_ref(), compiler: args.compiler.as_deref(), flags: &args.flags, database };
        let compiled = device::compile(path, wishes)?;

        let mut note = format!("note: {}: compiled by {} for {}", path.display(), compiled.compiler, compiled.arch);
        if is_in_build && let Some(found) = found {
            note += &format!(", with the flags of {}", shortened(found).display());
        }
        if compiled.has_builtin_headers {
            note += ", with built-in headers since no toolkit was found";
        }
        tell(&note);
        let path = path.to_string_lossy().into_owned();
        Ok(Built {
            helpers: helpers(&compiled.text),
            file: Arc::new(File { path: format!("{path} (compiled)"), text: compiled.text }),
            compilation: Arc::new(Compilation { path, command: compiled.command }),
            machine: compiled.arch.machine(),
        })
    }
}
