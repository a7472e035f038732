//! Reads a function of a module as a kernel.
//!
//! - Vectors and aggregates are split into scalars, and each scalar gets a register.
//! - A flag or an attribute becomes an explicit `poison_if` or `assume`, unless it holds for a reason that is known
//!   statically. The same code lets a source rely on a promise and holds an output to it.
//! - A phi is a copy at the end of each predecessor and one at the start of its block, so no edge is split.
//! - Calls to functions with a body are inlined. An alloca is a private buffer.
//! - A plain function's arguments differ by lane. Its result, and its calls to functions that are only
//!   declared, go to observed buffers.
//!
//! Reading has two stages. The first writes the code of each instruction. Which argument or object a pointer is
//! based on is known only after that, so the second stage (`settle`) adds the checks that depend on it.
//!
//! A promise that no run can check is a *claim*. An output may only make those that its source makes.

mod accesses;
mod aliasing;
mod amdgpu;
mod assembly;
mod attributes;
mod calls;
mod claims;
mod conduct;
mod convention;
mod declared;
mod effects;
mod exceptions;
mod floats;
mod function;
mod globals;
mod gpu;
mod indirect;
mod initializers;
mod inputs;
mod instructions;
mod integers;
mod intrinsics;
mod lex;
mod library;
mod meetings;
mod memory;
mod mentions;
mod module;
mod neighbours;
mod nvvm;
mod objects;
mod orderings;
mod origins;
mod passing;
mod pointers;
mod probes;
mod promises;
mod reader;
mod resources;
mod scopes;
mod settle;
mod tokens;
mod types;
mod unknown;
mod values;
mod vectors;
mod wide;
mod work_items;

pub use convention::Convention;
pub use initializers::store_first_difference;
pub use module::Module;
pub use probes::{Probed, keep_probes};

use crate::format::reading::{Refusal, Use};
use crate::kernel::{Interface, Line, Source};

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
    Alone(Use),
    /// As a compiler's input, with the module that came of it and the function's name there.
    Before(&'a Module<'a>, &'a str),
    /// As a compiler's output, which is called in the same way as its input.
    After(&'a Convention),
    /// As what a compiler made of a kernel with this interface, which `write_module` wrote.
    Written(&'a Interface),
}

impl Role<'_> {
    fn is_translated(self) -> bool {
        matches!(self, Role::Alone(Use::Translate))
    }

    /// Whether it is compared with other IR.
    fn is_paired(self) -> bool {
        matches!(self, Role::Before(..) | Role::After(_))
    }

    /// Whether something else has to refine it.
    fn is_source(self) -> bool {
        matches!(self, Role::Before(..) | Role::Alone(Use::Compare(_)))
    }

    /// Whether memory is ours to lay out. A listing or a program has its own idea of it.
    fn owns_memory(self) -> bool {
        !matches!(self, Role::Alone(Use::Translate | Use::Compare(_)))
    }
}

/// A function as a source, and how it is called.
#[derive(Clone, Debug)]
pub struct Function {
    pub source: Source,
    pub convention: Convention,
}
