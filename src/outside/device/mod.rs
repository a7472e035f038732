//! Compiles the device code of a CUDA or HIP file with the user's own nvcc or clang.
//!
//! nvcc gives PTX and clang gives LLVM IR, both with line information. Where clang finds no toolkit, it gets
//! `builtins.h` in place of the vendor's headers.

mod arch;
mod database;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use arch::Arch;
pub use database::Database;

use super::process::{Failure, Template};
use crate::error::Error;

const TIMEOUT: Duration = Duration::from_secs(600);
/// The clangs whose IR is read, by the suffix that distributions give them.
const CLANG_VERSIONS: std::ops::RangeInclusive<u32> = 14..=23;
/// The headers that `builtins.h` stands in for.
const RUNTIME_HEADERS: [&str; 4] = ["cuda.h", "cuda_runtime.h", "device_launch_parameters.h", "hip/hip_runtime.h"];
const SHOWN_ERRORS: usize = 5;

pub const EXTENSIONS: [&str; 2] = ["cu", "hip"];

/// What the user asked for. All of it is optional.
#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    pub arch: Option<&'a Arch>,
    pub compiler: Option<&'a Path>,
    pub flags: &'a [String],
    pub database: Option<&'a Database>,
}

pub struct Compiled {
    /// PTX or LLVM IR.
    pub text: String,
    pub arch: Arch,
    /// The compiler's own name, such as `nvcc`.
    pub compiler: String,
    pub command: String,
    pub has_builtin_headers: bool,
}

fn is_nvcc(program: &str) -> bool {
    program.rsplit('/').next().is_some_and(|name| name.contains("nvcc"))
}

/// The first of `names` on the PATH, or else in the `bin` of a toolkit that a variable names or that is in its usual place.
fn installed(names: &[String], variables: &[&str], usual: &str) -> Option<String> {
    if let Some(name) = names.iter().find(|name| which::which(name).is_ok()) {
        return Some(name.clone());
    }
    let roots = variables.iter().filter_map(std::env::var_os).map(PathBuf::from).chain([usual.into()]);
    let mut programs = roots.map(|root| root.join("bin").join(&names[0]));
    programs.find(|program| program.is_file()).map(|program| program.to_string_lossy().into_owned())
}

fn find_compiler(arch: &Arch, prefers_clang: bool) -> Result<String, String> {
    let mut clangs = vec!["amdclang++".to_string(), "clang++".into(), "clang".into()];
    clangs.extend(CLANG_VERSIONS.rev().map(|version| format!("clang-{version}")));
    if arch.is_amd() {
        return installed(&clangs, &["ROCM_PATH"], "/opt/rocm")
            .ok_or("no HIP compiler was found: install ROCm or clang, or name one with --compiler".into());
    }
    let nvcc = installed(&["nvcc".into()], &["CUDA_HOME", "CUDA_PATH"], "/usr/local/cuda");
    let clang = installed(&clangs[1..], &[], "/usr/local");
    let found = if prefers_clang { clang.or(nvcc) } else { nvcc.or(clang) };
    found.ok_or("no CUDA compiler was found: install the CUDA toolkit or clang, or name one with --compiler".into())
}

/// The options that come before the user's, so that theirs win.
fn own_options(compiler: &str, arch: &Arch) -> String {
    if is_nvcc(compiler) {
        return format!("-x cu -arch={arch} -ptx -lineinfo");
    }
    let language = if arch.is_amd() { "hip" } else { "cuda" };
    format!(
        "-x {language} --cuda-device-only --cuda-gpu-arch={arch} -O2 -gline-tables-only -fdebug-compilation-dir=. \
         -fno-discard-value-names -S -emit-llvm"
    )
}

/// Whether clang stopped for want of the vendor's headers or libraries, before it read the user's file.
fn lacks_toolkit(log: &str) -> bool {
    let is_in_wrapper = |line: &str| line.contains("_runtime_wrapper.h:") && line.contains("file not found");
    ["--cuda-path", "--rocm-path"].iter().any(|hint| log.contains(hint)) || log.lines().any(is_in_wrapper)
}

/// Writes our headers to `folder`, and gives the options that make clang use them.
fn builtin_headers(folder: &Path, arch: &Arch) -> std::io::Result<Vec<String>> {
    let header = folder.join("builtins.h");
    std::fs::write(&header, include_str!("builtins.h"))?;
    std::fs::create_dir(folder.join("hip"))?;
    for name in RUNTIME_HEADERS {
        std::fs::write(folder.join(name), "")?;
    }
    let [folder, header] = [folder, &header].map(|path| path.to_string_lossy().into_owned());
    let mut options = Vec::from(["-nogpuinc", "-nogpulib", "-isystem", &folder, "-include", &header].map(String::from));
    if !arch.is_amd() {
        // Without a toolkit, clang takes a version of PTX that has no warp syncs.
        options.push(format!("--cuda-feature=+ptx{}", arch.least_ptx()));
    }
    Ok(options)
}

fn advice(log: &str, has_builtin_headers: bool) -> &'static str {
    let lacks_header = log.contains("file not found") || log.contains("No such file or directory");
    if log.contains("Unsupported gpu architecture") || log.contains("gpu architecture:") || log.contains("target ID") {
        "this compiler does not know that GPU: choose another with --arch, or another compiler with --compiler"
    } else if log.contains("host compiler") || log.contains("unsupported GNU version") {
        "nvcc needs a host compiler that it supports: name one after `--`, as in `-- -ccbin g++-12`"
    } else if has_builtin_headers && lacks_header {
        "if that header is yours, give its folder after `--`, as in `-- -I include`; if it is the vendor's, install \
         their toolkit, or say where it is with `-- --cuda-path=DIR` or `-- --rocm-path=DIR`"
    } else if lacks_header {
        "give the header's folder after `--`, as in `-- -I include`, or your build's flags with --compile-commands"
    } else if has_builtin_headers {
        "no toolkit was found, and the built-in headers have only the common functions: install the vendor's toolkit, \
         or say where it is with `-- --cuda-path=DIR` or `-- --rocm-path=DIR`"
    } else {
        "if your build passes flags such as -D or -std, give them after `--`, or with --compile-commands"
    }
}

/// What the compiler said, a line for each error, and then what to do about it.
fn complaint(compiler: &str, failure: &Failure, log: &str, has_builtin_headers: bool) -> String {
    let is_error = |line: &&str| line.contains("error") || line.contains("fatal");
    let mut errors: Vec<&str> = log.lines().filter(is_error).take(SHOWN_ERRORS).collect();
    if errors.is_empty() {
        errors = log.lines().take(SHOWN_ERRORS).collect();
    }
    let said: String = errors.iter().map(|line| format!("\n  {}", line.trim())).collect();
    format!("{compiler} {failure}{said}\n  help: {}", advice(log, has_builtin_headers))
}

pub fn compile(path: &Path, wishes: Wishes) -> Result<Compiled, Error> {
    let refuse = |why: String| Error::at(path, why);
    std::fs::File::open(path).map_err(|cause| Error::at(path, cause))?;
    let entry = wishes.database.and_then(|database| database.entry(path));
    let (flagged_arch, user_flags) = Arch::take_from(wishes.flags).map_err(refuse)?;
    if let (Some(one), Some(other)) = (wishes.arch, &flagged_arch)
        && one != other
    {
        return Err(refuse(format!("--arch is {one}, but the flags after `--` name {other}")));
    }
    let arch = wishes.arch.cloned().or(flagged_arch).or_else(|| entry?.arch());
    let arch = arch.unwrap_or_else(|| Arch::usual(path.extension().is_some_and(|extension| extension == "hip")));
    let compiler = match wishes.compiler {
        Some(compiler) => compiler.to_string_lossy().into_owned(),
        None => find_compiler(&arch, entry.is_some_and(|entry| !entry.is_for_nvcc())).map_err(refuse)?,
    };
    if arch.is_amd() && is_nvcc(&compiler) {
        return Err(refuse(format!("nvcc cannot compile for {arch}: name a clang with --compiler")));
    }

    let mut words = vec![compiler.clone()];
    words.extend(own_options(&compiler, &arch).split_whitespace().map(String::from));
    words.extend(entry.map(|entry| entry.flags(is_nvcc(&compiler))).unwrap_or_default());
    words.extend(user_flags);
    // A name that starts with a dash would pass for an option.
    let file = if path.to_string_lossy().starts_with('-') { Path::new(".").join(path) } else { path.into() };
    words.extend([file.to_string_lossy().into_owned(), "-o".into(), "{out}".into()]);
    let command = Template::new(words);
    let run = |command: &Template| command.run(&[], "txt", TIMEOUT, false).map_err(|Error(why)| refuse(why));

    let mut finished = run(&command)?;
    // Someone who names a toolkit wants that one, or its error.
    let names_toolkit =
        command.words.iter().any(|word| word.starts_with("--cuda-path") || word.starts_with("--rocm-path"));
    let has_builtin_headers = finished.output.is_err() && !names_toolkit && lacks_toolkit(&finished.log);
    if has_builtin_headers {
        let on_disk = |cause| Error::at(&std::env::temp_dir(), cause);
        let folder = tempfile::Builder::new().prefix("warpcheck-").tempdir().map_err(on_disk)?;
        let mut again = command.clone();
        again.words.splice(1..1, builtin_headers(folder.path(), &arch).map_err(on_disk)?);
        finished = run(&again)?;
    }
    let compiler = command.program().to_string();
    let output =
        finished.output.map_err(|why| refuse(complaint(&compiler, &why, &finished.log, has_builtin_headers)))?;
    let mut text = String::from_utf8_lossy(&output).into_owned();
    // nvcc spells out whole paths, and reports should name files as the user does.
    if let Ok(here) = std::env::current_dir() {
        text = text.replace(&format!("\"{}/", here.display()), "\"");
    }
    Ok(Compiled { text, arch, compiler, command: command.spelt("{in}", "{out}"), has_builtin_headers })
}
