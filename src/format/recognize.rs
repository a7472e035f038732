//! Tells a file's format by its content, and says what is wrong with one that is no input.

use super::spirv;
use crate::kernel::text::{Declarations, lines};
use crate::kernel::{Kernel, limits};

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
    /// NVIDIA's portable assembly.
    Ptx,
    /// The listing of a SPIR-V module.
    Spirv,
}

impl Format {
    /// The extensions of files that a folder is taken to hold for us, whatever is in them.
    pub const EXTENSIONS: [&str; 8] = ["simt", "prog", "ll", "s", "sass", "ptx", "spvasm", "spv"];

    pub fn extension(self) -> &'static str {
        Format::EXTENSIONS[self as usize]
    }

    pub fn of(text: &str) -> Option<Format> {
        if spirv::is_module(text) {
            return Some(Format::Spirv);
        }
        if super::llvm::is_module(text) {
            return Some(Format::Llvm);
        }
        if super::ptx::is_module(text) {
            return Some(Format::Ptx);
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
const BINARIES: [(&[u8], &str); 7] = [
    (b"\x07\x23\x02\x03", "this is big-endian SPIR-V: list it with `spirv-dis`"),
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

const MIR: &str = "this is LLVM's machine IR: finish compiling it with `llc -start-after=PASS`";
const HOST_ASSEMBLY: &str = "this is assembly for a CPU, such as x86 or Arm: compile for amdgcn or nvptx64";
const SOURCE_CODE: &str = "this is source code: compile it to LLVM IR or PTX, as with `clang -S -emit-llvm` or `nvcc -ptx`, or `check` it as a .cu or .hip file";

/// The same for text in no format of ours, by how one of its lines starts. The first that fits counts.
const OTHER_TEXT: [(&[&str], &str); 8] = [
    (&[".section\t.AMDGPU.config"], "this listing names no processor: compile with `-mtriple=amdgcn-amd-amdhsa`"),
    (&["Disassembly of section"], "this is a disassembly, which lacks the kernels' descriptors: compile with `-S`"),
    (&["BB0:"], "this is ACO's assembly without its header: print it with the Vulkan runner's `listing`"),
    (&["--- |", "body:  ", "body: |", "tracksRegLiveness:"], MIR),
    (&["#version"], "this is GLSL: compile it to SPIR-V, as with `glslangValidator -V`"),
    (&["#include", "#define", "__global__", "__kernel", "extern \"C\"", "template", "kernel void"], SOURCE_CODE),
    (
        &["func.func", "tt.func", "gpu.module", "module {", "module attributes"],
        "this is MLIR: lower it to LLVM IR or PTX",
    ),
    (&[".text", ".globl", ".section", ".intel_syntax"], HOST_ASSEMBLY),
];

/// The text in a file, however it was saved, or why it has none.
pub fn text_of(bytes: &[u8]) -> Result<String, String> {
    if let Some(&(_, advice)) = BINARIES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(advice.into());
    }
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(format!("the file is past the limit of {} MiB: split it", limits::FILE_BYTES >> 20));
    }
    if spirv::is_spirv(bytes) {
        return spirv::disassemble(bytes);
    }
    if bytes.contains(&0) {
        return Err(
            "this is a binary file, and warpcheck reads SPIR-V and text: .simt, LLVM IR, PTX or a listing".into()
        );
    }
    let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_string();
    if text.trim().is_empty() {
        return Err("the file is empty: if a tool was to write it, see whether that tool failed".into());
    }
    // Some of those lines would pass for a label or a declaration, so only a kernel that does not parse is looked at.
    let is_ours = match Format::of(&text) {
        Some(Format::Simt) | None => false,
        Some(_) => {
            !text.lines().take(30).any(|line| line.starts_with("Disassembly of section") || line.starts_with("--- |"))
        }
    };
    let has_line = |start: &&str| text.lines().take(2000).any(|line| line.trim_start().starts_with(start));
    if !is_ours
        && let Some((_, advice)) = OTHER_TEXT.into_iter().find(|(starts, _)| starts.iter().any(has_line))
        && text.parse::<Kernel>().is_err()
    {
        return Err(advice.into());
    }
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}
