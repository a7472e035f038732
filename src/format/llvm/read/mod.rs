//! Reads a function of a module as a kernel.
//!
//! - Vectors and aggregates are split into scalars, and each scalar gets a register.
//! - A flag or an attribute becomes an explicit `poison_if` or `assume`.
//! - A phi is a copy at the end of each predecessor and one at the start of its block, so no edge is split.
//! - Calls to functions with a body are inlined. An alloca is a private buffer.
//! - A plain function's arguments differ by lane. Its result, and its calls to functions that are only
//!   declared, go to observed buffers.
//!
//! It does not model alignment, type-based aliasing, the exact bounds of `inbounds`, or what a declared
//! function does to memory.

mod accesses;
mod attributes;
mod calls;
mod code;
mod floats;
mod function;
mod globals;
mod gpu;
mod instructions;
mod integers;
mod intrinsics;
mod launch;
mod lex;
mod memory;
mod module;
mod types;
mod values;

pub use launch::Launch;
pub use module::Module;

use crate::kernel::{Kernel, Line, SyntaxError};

/// Why a function does not become a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The file is not valid IR.
    Malformed(SyntaxError),
    /// This function's verdict is `unknown`. The message is a whole sentence.
    Unsupported { line: Line, message: String },
}

impl From<SyntaxError> for Refusal {
    fn from(error: SyntaxError) -> Refusal {
        Refusal::Malformed(error)
    }
}

type Read<T> = Result<T, Refusal>;

fn unsupported(at: &lex::Token, what: impl std::fmt::Display) -> Refusal {
    Refusal::Unsupported {
        line: Line::new(at.line as usize),
        message: format!("{what} is unsupported (line {})", at.line),
    }
}

/// What a function is read for.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// To be run by itself.
    Alone,
    /// As a compiler's input. What LLVM leaves open is marked, and a plain function's arguments can be poison.
    Source,
    /// As a compiler's output, which is called in the same way as its input.
    Target(&'a Launch),
}

/// A function as a kernel.
#[derive(Clone, Debug)]
pub struct Function {
    pub kernel: Kernel,
    pub launch: Launch,
    /// Why a difference between this function and another proves nothing, if so.
    pub doubt: Option<String>,
    pub traits: Traits,
}

/// What the IR holds that the kernel does not show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    pub stores: bool,
    /// Whether it calls a declared function that may read or write its memory.
    pub exposes_memory: bool,
    pub freezes: bool,
    /// Whether a pass may round its floats differently.
    pub rewrites_floats: bool,
    /// Whether it makes floats, and whether doubles. Half of a double, read as a float, would hide an error.
    pub float_types: [bool; 2],
    pub has_atomics: bool,
    /// Whether it asks for its lane's number, or for anything else of the launch or the warp.
    pub knows_lanes: bool,
}
