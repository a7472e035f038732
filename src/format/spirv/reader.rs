//! The state of reading one entry point, and what its ids stand for.

use rustc_hash::FxHashMap;

use super::images::Image;
use super::memory::Pointer;
use super::syntax::{Instruction, Module};
use super::types::{Matrices, Scalar, Type};
use crate::kernel::{Dimensions, Interface, Line, Operand};
use crate::lift::{Code, Layout};

/// Types, constants and calls inside one another. Reading recurses up to here.
const NESTING: usize = 48;

/// Why an instruction does not become operations.
pub enum Unread {
    /// The part of it that is not modelled, to follow its name. Empty if that says it all.
    Unknown(String),
    /// It is not valid SPIR-V.
    Invalid(String),
    /// The whole shader has no verdict. This is a noun phrase.
    Refused(String),
}

pub type Read<T = ()> = Result<T, Unread>;

pub fn unknown<T>(detail: impl Into<String>) -> Read<T> {
    Err(Unread::Unknown(detail.into()))
}

pub fn invalid<T>(why: impl Into<String>) -> Read<T> {
    Err(Unread::Invalid(why.into()))
}

/// What the shader is read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Alone,
    /// As what something else has to refine.
    Source,
    /// As a tool's output, over the memory of its source.
    Output,
}

/// A value that is no pointer, as its scalars.
#[derive(Clone)]
pub struct Plain {
    pub of: Type,
    pub parts: Vec<Operand>,
}

impl Plain {
    pub fn element(&self) -> Read<Scalar> {
        self.of.element()
    }

    /// Its scalar `index`. One that has only one has that in every place.
    pub fn at(&self, index: usize) -> Read<Operand> {
        match self.parts[..] {
            [only] => Ok(only),
            _ => self.parts.get(index).copied().map_or_else(|| invalid("its operands differ in length"), Ok),
        }
    }
}

#[derive(Clone)]
pub enum Value {
    Plain(Plain),
    Pointer(Pointer),
    /// With or without a sampler. A variable stands for what it holds.
    Image(Image),
    /// A sampler, or the result of an instruction that is not modelled.
    Other,
}

pub struct Reader<'m> {
    pub module: &'m Module<'m>,
    pub code: &'m Code,
    pub interface: Interface,
    pub role: Role,
    pub layout: Layout,
    pub block: Dimensions,
    pub subgroup_size: u32,
    pub types: FxHashMap<(&'m str, Matrices), Type>,
    /// The constants and the module's variables that have been used.
    pub globals: FxHashMap<&'m str, Value>,
    /// The values of the function that is being read.
    pub locals: FxHashMap<&'m str, Value>,
    /// Whether the module has subgroup operations, so that it matters who meets.
    pub has_meetings: bool,
    /// Whether it has those, and does not ask for maximal reconvergence.
    pub leaves_meetings_open: bool,
    /// Why a difference from another module proves nothing, if so.
    pub excuse: Option<&'static str>,
    /// Instructions that have been read. Inlining reads a body once for each call.
    pub work: usize,
    pub depth: usize,
}

impl<'m> Reader<'m> {
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth == NESTING {
            return Err(Unread::Refused(format!("recursion, or nesting past {NESTING} levels,")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn definition(&self, id: &str) -> Read<&'m Instruction<'m>> {
        self.module.definition(id).map_or_else(|| invalid(format!("`{id}` is not defined")), Ok)
    }

    pub fn move_to(&self, instruction: &Instruction) {
        self.code.line.set(Line::new(instruction.line));
    }

    pub fn value(&mut self, id: &'m str) -> Read<Value> {
        if let Some(known) = self.locals.get(id).or(self.globals.get(id)) {
            return Ok(known.clone());
        }
        let (code, definition) = (self.code, self.definition(id)?);
        if !self.module.is_global(id) {
            return invalid(format!("`{id}` is used before it is defined"));
        }
        let value = code.at_start(|| self.nested(|reader| reader.global(id, definition)))?;
        self.globals.insert(id, value.clone());
        Ok(value)
    }

    pub fn plain(&mut self, id: &'m str) -> Read<Plain> {
        if let Value::Plain(plain) = self.value(id)? { Ok(plain) } else { unknown("with such an operand") }
    }

    pub fn plains(&mut self, ids: &[&'m str]) -> Read<Vec<Plain>> {
        ids.iter().map(|id| self.plain(id)).collect()
    }

    pub fn scalar(&mut self, id: &'m str) -> Read<(Operand, Scalar)> {
        let value = self.plain(id)?;
        if let [only] = value.parts[..] { Ok((only, value.element()?)) } else { invalid("a scalar is needed here") }
    }

    pub fn pointer(&mut self, id: &'m str) -> Read<Pointer> {
        if let Value::Pointer(pointer) = self.value(id)? { Ok(pointer) } else { unknown("with such a pointer") }
    }

    /// The value of an integer constant.
    pub fn literal(&mut self, id: &'m str) -> Read<u64> {
        if let (Operand::Imm(bits), _) = self.scalar(id)? {
            Ok(bits)
        } else {
            unknown("with a value that is no constant")
        }
    }
}
