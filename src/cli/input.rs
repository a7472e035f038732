//! Finds and reads input files, and says what is wrong with those that are no input.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::campaign::Error;
use crate::format::load::{self, Content, Format, Request, Unit};
use crate::kernel::{Kernel, SyntaxError, limits};
use crate::report::File;

/// How some files start that people hand us by mistake, and what to do about each.
const BINARIES: [(&[u8], &str); 6] = [
    (b"BC\xc0\xde", "this is LLVM bitcode: turn it into text with `llvm-dis`"),
    (b"\xde\xc0\x17\x0b", "this is LLVM bitcode: turn it into text with `llvm-dis`"),
    (b"\x7fELF", "this is an ELF binary: list a cubin with `nvdisasm`, or compile for AMD with `-S`"),
    (
        b"\x50\xed\x55\xba",
        "this is a CUDA fat binary: extract a cubin with `cuobjdump -xelf all`, and list it with `nvdisasm`",
    ),
    (b"\xff\xfe", "this is UTF-16 text: save it as UTF-8"),
    (b"\xfe\xff", "this is UTF-16 text: save it as UTF-8"),
];

/// The same for text, by how one of its first lines starts.
const OTHER_TEXT: [(&str, &str); 2] = [
    (".address_size", "this is PTX: compile it with `ptxas`, and list the cubin with `nvdisasm`"),
    ("Disassembly of section", "this is a disassembly, which lacks the kernels' descriptors: compile with `-S`"),
];

/// `-` is standard input.
pub fn read(path: &Path) -> Result<Arc<File>, Error> {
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

/// The text in a file, however it was saved, or why it has none.
pub fn text_of(bytes: &[u8]) -> Result<String, String> {
    if let Some(&(_, advice)) = BINARIES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(advice.into());
    }
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(format!("the file is past the limit of {} MiB: split it", limits::FILE_BYTES >> 20));
    }
    if bytes.contains(&0) {
        return Err("this is a binary file, and warpcheck reads text: .simt, LLVM IR, or a listing".into());
    }
    let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_string();
    if text.trim().is_empty() {
        return Err("the file is empty: if a tool was to write it, see whether that tool failed".into());
    }
    let has_line = |start| text.lines().take(30).any(|line| line.trim_start().starts_with(start));
    if let Some((_, advice)) = OTHER_TEXT.into_iter().find(|&(start, _)| has_line(start)) {
        return Err(advice.into());
    }
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

/// `path` itself, or the inputs at any depth in a folder, sorted. Hidden entries and links to folders are left out.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let (mut folders, mut files) = (vec![path.to_path_buf()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in folder
            .read_dir()
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|cause| Error::at(&folder, cause))?
        {
            let path = entry.path();
            if entry.file_name().to_string_lossy().starts_with('.') {
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path);
            } else if is_input(&path) {
                files.push(path);
            }
        }
    }
    if files.is_empty() {
        let extensions = Format::EXTENSIONS.map(|extension| format!(".{extension}")).join(", ");
        return Err(Error::at(
            path,
            format!("the folder holds nothing to check: name a file, or a folder with {extensions} files"),
        ));
    }
    files.sort();
    Ok(files)
}

/// A file with an extension of ours is an input, and so is one that opens as only our own files do.
fn is_input(path: &Path) -> bool {
    let opens_like_ours = |file: Arc<File>| {
        crate::kernel::text::lines(&file.text)
            .next()
            .is_some_and(|first| matches!(first.peek(), "machine" | "kernel") && first.peek_second() != ":")
    };
    path.extension().is_some_and(|extension| Format::EXTENSIONS.iter().any(|ours| extension == *ours))
        || (path.is_file() && read(path).is_ok_and(opens_like_ours))
}

pub fn located(file: &File, error: &SyntaxError) -> Error {
    Error(format!("{}:{error}", file.path))
}

pub fn load(file: &File, request: Request) -> Result<(Format, Vec<Unit>), Error> {
    load::read(&file.text, request).map_err(|error| located(file, &error))
}

/// The file's one kernel or program, or the one called `wanted`.
pub fn choose(file: &File, mut units: Vec<Unit>, wanted: Option<&str>) -> Result<Unit, Error> {
    let found =
        wanted.map_or((units.len() == 1).then_some(0), |wanted| units.iter().position(|unit| &*unit.name == wanted));
    found.map(|found| units.swap_remove(found)).ok_or_else(|| {
        let names: Vec<&str> = units.iter().take(20).map(|unit| &*unit.name).collect();
        Error(format!("{}: choose one of its kernels with --kernel: {}", file.path, names.join(", ")))
    })
}

/// For commands that need a kernel, and cannot use a program.
pub fn kernel(file: &File, content: Content) -> Result<Kernel, Error> {
    match content {
        Content::Kernel(kernel) => Ok(kernel),
        Content::Program(program) => Err(Error(format!(
            "{}: this is a program for {}, and a kernel is needed here",
            file.path,
            program.machine()
        ))),
    }
}
