//! Recognises a file by its content, and reads the kernels or programs in it.

use crate::kernel::text::{Declarations, lines};
use crate::kernel::{Interface, Kernel, Name, SyntaxError};
use crate::machine::{Executable, Kind, Unsupported, parse_program};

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

    /// The machine that a vendor's listing runs on, even if none of it can be decoded.
    pub fn own_machine(self, text: &str) -> Option<&'static str> {
        match self {
            Format::Amdgcn => Some("execmask"),
            Format::Sass => super::sass::own_machine(text),
            _ => None,
        }
    }

    /// Whether such a file is written by hand or by our own rules: it declares its input, and is no vendor's output.
    pub fn is_ours(self) -> bool {
        matches!(self, Format::Simt | Format::Program)
    }
}

/// What the command line and the other file say about how to read a file.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub lanes: Option<u32>,
    /// The machine that a program or a listing is to run on, if not its own.
    pub machine: Option<&'a Kind>,
    /// The kernels that the file was compiled from. A listing takes its memory and arguments from these.
    pub sources: &'a [&'a Interface],
}

pub enum Content {
    Kernel(Kernel),
    Program(Box<dyn Executable>),
}

/// One kernel or program of a file. What is unsupported in one does not hide the others.
pub struct Unit {
    pub name: Name,
    pub content: Result<Content, Unsupported>,
}

/// Text that is recognised as nothing is read as `.simt`, whose errors then say what is wrong.
pub fn read(text: &str, request: Request) -> Result<(Format, Vec<Unit>), SyntaxError> {
    let format = Format::of(text).unwrap_or(Format::Simt);
    let unit = match format {
        Format::Llvm => return Ok((format, super::llvm::read(text, request)?)),
        Format::Amdgcn => return Ok((format, super::amdgcn::read(text, request)?)),
        Format::Sass => return Ok((format, super::sass::read(text, request)?)),
        Format::Simt => {
            let mut kernel: Kernel = text.parse()?;
            kernel.interface.lanes = request.lanes.unwrap_or(kernel.interface.lanes);
            kernel.verify()?;
            Unit { name: kernel.interface.name.clone(), content: Ok(Content::Kernel(kernel)) }
        }
        Format::Program => {
            let mut program = request.machine.map_or_else(|| parse_program(text), |machine| (machine.parse)(text))?;
            let interface = program.interface_mut();
            interface.lanes = request.lanes.unwrap_or(interface.lanes);
            interface.verify()?;
            Unit { name: interface.name.clone(), content: Ok(Content::Program(program)) }
        }
    };
    Ok((format, vec![unit]))
}
