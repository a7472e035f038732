//! Finds and reads input files, and says what is wrong with those that are no input.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::output::tell;
use crate::check::Settings;
use crate::error::Error;
use crate::format::{self, Format, Refusal, text_of};
use crate::kernel::{Asked, Interface, Source, SyntaxError, limits};
use crate::library::files;
use crate::machine::Unsupported;
use crate::outside::{device, files_in};
use crate::report::{File, is_called};

/// `-` is standard input.
pub fn read(path: &Path) -> Result<Arc<File>, Error> {
    if has_extension(path, &device::EXTENSIONS) && path.is_file() {
        let advice = "this is source code, which only `check` compiles: make LLVM IR or PTX of it, as with \
                      `clang -S -emit-llvm` or `nvcc -ptx`";
        return Err(Error::at(path, advice));
    }
    let mut bytes = Vec::new();
    let reader: std::io::Result<Box<dyn Read>> = if path == Path::new("-") {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(path).map(|file| Box::new(file) as _)
    };
    reader
        .and_then(|reader| reader.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::at(path, cause))?;
    let text = text_of(&bytes).map_err(|why| Error::at(path, why))?;
    Ok(Arc::new(File { path: path.to_string_lossy().into_owned(), text }))
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension == *known))
}

/// `path` itself, or what there is to check in a folder.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = files_in(path, is_input)?;
    // Source beside other inputs is most often what those were made of.
    let sources = files_in(path, |file| has_extension(file, &device::EXTENSIONS))?;
    if files.is_empty() {
        files = sources;
    } else if !sources.is_empty() {
        let count = sources.len();
        tell(&format!(
            "note: {}: left out {count} .cu or .hip beside other inputs; name them to check them",
            path.display()
        ));
    }
    if files.is_empty() {
        let extensions: Vec<String> =
            Format::EXTENSIONS.iter().chain(&device::EXTENSIONS).map(|it| format!(".{it}")).collect();
        let extensions = extensions.join(", ");
        return Err(Error::at(
            path,
            format!("the folder holds nothing to check: name a file, or a folder with {extensions} files"),
        ));
    }
    // PTX beside other inputs is most often made of them, or kept to be compiled.
    let is_ptx = |file: &PathBuf| has_extension(file, &["ptx"]);
    let ptx_files = files.iter().filter(|file| is_ptx(file)).count();
    if (1..files.len()).contains(&ptx_files) {
        files.retain(|file| !is_ptx(file));
        let place = path.display();
        super::output::tell(&format!(
            "note: {place}: left out {ptx_files} .ptx beside other inputs; name them to check them"
        ));
    }
    Ok(files)
}

/// A file with an extension of ours is an input, and so is one that opens as only our own files do.
fn is_input(path: &Path) -> bool {
    let opens_like_ours = |file: Arc<File>| {
        crate::kernel::text::lines(&file.text)
            .next()
            .is_some_and(|first| matches!(first.peek(), "machine" | "kernel") && first.peek_second() != ":")
    };
    has_extension(path, &Format::EXTENSIONS) || (path.is_file() && read(path).is_ok_and(opens_like_ours))
}

pub fn located(file: &File, error: &SyntaxError) -> Error {
    Error(format!("{}:{error}", file.path))
}

/// A file as its format reads it, and the position of its one kernel or program, or of the one called `wanted`.
pub fn choose<'a>(file: &'a File, launch: Asked, wanted: Option<&str>) -> Result<(format::File<'a>, usize), Error> {
    let parsed = format::File::parse(&file.text, launch).map_err(|error| located(file, &error))?;
    let only = (parsed.names.len() == 1).then_some(0);
    let find = |wanted: &str| {
        let meant: Vec<usize> =
            (0..parsed.names.len()).filter(|&unit| is_called(&parsed.names[unit], wanted)).collect();
        let exact = meant.iter().copied().find(|&unit| *parsed.names[unit] == *wanted);
        exact.or((meant.len() == 1).then(|| meant[0]))
    };
    let Some(unit) = wanted.map_or(only, find) else {
        let names: Vec<&str> = parsed.names.iter().take(20).map(|name| &**name).collect();
        return Err(Error(format!("{}: choose one of its kernels with --kernel: {}", file.path, names.join(", "))));
    };
    Ok((parsed, unit))
}

/// What was read, or why it is `unknown`. Malformed code is an error.
pub fn supported<T>(file: &File, read: Result<T, Refusal>) -> Result<Result<T, Unsupported>, Error> {
    match read {
        Ok(read) => Ok(Ok(read)),
        Err(Refusal::Unsupported { message, .. }) => Ok(Err(Unsupported(message))),
        Err(Refusal::Malformed(error)) => Err(located(file, &error)),
    }
}

/// For commands that need a kernel that they can write out again, and cannot use a program.
pub fn plain_source(file: &File, launch: Asked, wanted: Option<&str>) -> Result<Result<Source, Unsupported>, Error> {
    let (parsed, unit) = choose(file, launch, wanted)?;
    if let Some(machine) = parsed.machine(unit) {
        return Err(Error(format!("{}: this is a program for {machine}, and a kernel is needed here", file.path)));
    }
    supported(file, parsed.plain_source(unit))
}

/// Refuses an `--arg` or a `--buffer` that does not fit `interface`.
pub fn verify_pins(file: &File, settings: &Settings, interface: &Interface) -> Result<(), Error> {
    files::verify_pins(settings, [interface.clone()].into_iter())
        .map_err(|error| Error(format!("{}: {error}", file.path)))
}
