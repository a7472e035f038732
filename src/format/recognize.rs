//! Tells a file's format by its content, and says what is wrong with one that is no input.

use crate::kernel::limits;
use crate::kernel::text::{Declarations, lines};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Simt,
    /// One of our machines' text forms.
    Program,
    /// Textual LLVM IR.
    Llvm,
    /// Assembly for AMD GPUs.
    Amdgcn,
    /// A listing for NVIDIA GPUs.
    Sass,
}

impl Format {
    /// The extensions of files that a folder is taken to hold for us, whatever is in them.
    pub const EXTENSIONS: [&str; 5] = ["simt", "prog", "ll", "s", "sass"];

    pub fn extension(self) -> &'static str {
        Format::EXTENSIONS[self as usize]
    }

    pub fn of(text: &str) -> Option<Format> {
        if super::llvm::is_module(text) {
            return Some(Format::Llvm);
        }
        if super::amdgcn::is_listing(text) {
            return Some(Format::Amdgcn);
        }
        if super::sass::is_listing(text) {
            return Some(Format::Sass);
        }
        let first = lines(text).next()?;
        if first.peek() == "machine" && !matches!(first.peek_second(), ":" | "=") {
            Some(Format::Program)
        } else if Declarations::starts(&first) || first.peek_second() == ":" {
            Some(Format::Simt)
        } else {
            None
        }
    }
}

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
