//! Pointers, and the loads and stores through them.

use std::rc::Rc;

use super::reader::{Plain, Read, Reader, Role, invalid, unknown};
use super::types::{Shape, Type};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{ArgKind, ArgValue, BufferId, Location, Op, Reg};
use crate::lift::Build;

/// The length of a runtime array that the source never asks for.
const ENDLESS: u64 = 1 << 28;
/// The length that is tried first, and that `run` takes.
const FIRST_LENGTH: u64 = 1024;

#[derive(Clone)]
pub enum Place {
    /// A variable's scalars, and the number of the first one that is meant.
    Registers {
        all: Rc<[Reg]>,
        first: Operand,
    },
    Memory {
        buffer: BufferId,
        offset: Operand,
    },
}

#[derive(Clone)]
pub struct Pointer {
    /// What it points to.
    pub of: Type,
    pub place: Place,
    pub is_volatile: bool,
}

impl Pointer {
    pub fn to(buffer: BufferId, of: Type) -> Pointer {
        Pointer { of, place: Place::Memory { buffer, offset: Imm(0) }, is_volatile: false }
    }
}

/// The registers from which `count` of `all` can be taken, each with the condition that `first` is its number.
fn candidates<'r>(code: &impl Build, all: &'r [Reg], first: Operand, count: usize) -> Vec<(Operand, &'r [Reg])> {
    let stretches = (0..).zip(all.windows(count.max(1))).map(|(start, stretch)| (code.wide(Eq, first, start), stretch));
    stretches.filter(|&(is_it, _)| is_it != Imm(0)).collect()
}

impl<'m> Reader<'m> {
    /// The elements of the runtime array in `buffer`, if the source's module asks for them.
    fn length_of(&mut self, buffer: BufferId) -> Option<Operand> {
        let binding = self.interface.buffers[buffer].name.clone();
        let name = format!("{binding}.length");
        // A pointer that is no variable may lead into any buffer.
        let may_be_it = |id: &&str| self.binding(id).is_none_or(|other| other.name() == *binding);
        let is_asked = self.module.all("ArrayLength").any(|it| it.operands.get(1).is_some_and(may_be_it));
        if !is_asked {
            return None;
        }
        let length = self.input(name, 32, ArgKind::Integer).ok()?;
        if let Operand::Arg(id) = length {
            self.interface.arguments[id].value = ArgValue::Uniform(FIRST_LENGTH);
        }
        Some(length)
    }

    /// `OpArrayLength`
    pub fn array_length(&mut self, block: &Pointer) -> Read<Operand> {
        match (&block.place, block.of.runtime_array()) {
            (&Place::Memory { buffer, .. }, Some(_)) => Ok(self.length_of(buffer).unwrap_or(Imm(ENDLESS))),
            _ => invalid("this is no buffer with a runtime array"),
        }
    }

    /// One step of an access chain.
    pub fn part_at(&mut self, whole: Pointer, index: &'m str) -> Read<Pointer> {
        let (code, (index, of_index)) = (self.code, self.scalar(index)?);
        let index = code.resize(index, of_index.width, 64);
        let (of, bytes, scalars) = match (&whole.of.shape, index) {
            (Shape::Struct(_), Imm(member)) => {
                whole.of.part(member).map(|(of, at, first)| (of, Imm(at), Imm(first)))?
            }
            (Shape::Sequence { element, count, stride }, _) => {
                match (count, &whole.place) {
                    (Some(count), _) => code.promise(code.wide(Ltu, index, *count), "an index is past its array"),
                    // A tool may add checks of bounds, which must not fail where the source is sound.
                    (None, &Place::Memory { buffer, .. }) if self.role == Role::Source => {
                        // No buffer is larger than 4 GiB, and a compiler's offsets wrap there.
                        let length = self.length_of(buffer).unwrap_or(Imm(ENDLESS.min((1 << 32) / stride.max(&1))));
                        code.limit(code.wide(Ltu, index, length), "an index is past the length that was guessed");
                    }
                    (None, &Place::Memory { buffer, .. }) if self.role == Role::Alone => {
                        if let Some(length) = self.length_of(buffer) {
                            code.promise(code.wide(Ltu, index, length), "an index is past the array's length");
                        }
                    }
                    _ => {}
                }
                (element.clone(), code.wide(Mul, index, *stride), code.wide(Mul, index, element.scalars))
            }
            _ => return invalid("this index leads to no part"),
        };
        let sum = |a, b| if a == Imm(0) { b } else { code.wide(Add, a, b) };
        let place = match whole.place {
            Place::Registers { all, first } => Place::Registers { all, first: sum(first, scalars) },
            Place::Memory { buffer, offset } => Place::Memory { buffer, offset: sum(offset, bytes) },
        };
        Ok(Pointer { of, place, ..whole })
    }

    /// Where the scalar of `width` bits lies that is `skip` bytes after `pointer`.
    pub fn location(&self, pointer: &Pointer, skip: u64, width: u8) -> Read<Location> {
        let Place::Memory { buffer, offset } = pointer.place else { return unknown("on a variable of a function") };
        let offset = if skip == 0 { offset } else { self.code.wide(Add, offset, skip) };
        let index = self.code.wide(Add, Operand::Address(buffer), offset);
        Ok(Location { buffer: None, index, width, volatile: pointer.is_volatile })
    }

    pub fn load(&self, pointer: &Pointer) -> Read<Vec<Operand>> {
        let (code, fields) = (self.code, pointer.of.fields()?);
        let Place::Registers { all, first } = &pointer.place else {
            let mut parts = Vec::new();
            for (offset, of) in fields {
                let from = self.location(pointer, offset, of.stored_width())?;
                parts.push(code.resize(code.result_of(|dest| Op::load(dest, from)), from.width, of.width));
            }
            return Ok(parts);
        };
        let mut parts = vec![Operand::Undef; fields.len()];
        for (is_it, stretch) in candidates(code, all, *first, fields.len()) {
            for ((part, &register), (_, of)) in parts.iter_mut().zip(stretch).zip(&fields) {
                // A copy, since the variable may change before the value is used.
                *part = code.op(Select, of.width, [is_it, register.into(), *part]);
            }
        }
        Ok(parts)
    }

    pub fn store(&self, pointer: &Pointer, value: &Plain) -> Read {
        let (code, fields) = (self.code, pointer.of.fields()?);
        if fields.len() != value.parts.len() {
            return invalid("this value has another type than its place");
        }
        let Place::Registers { all, first } = &pointer.place else {
            for (&(offset, of), &part) in fields.iter().zip(&value.parts) {
                code.push(Op::store(self.location(pointer, offset, of.stored_width())?, part));
            }
            return Ok(());
        };
        for (is_it, stretch) in candidates(code, all, *first, fields.len()) {
            for ((&part, &register), (_, of)) in value.parts.iter().zip(stretch).zip(&fields) {
                // One that is not meant may be of another width.
                let width = if is_it == Imm(1) { of.width } else { 64 };
                code.assign(register, code.select(64, is_it, part, register.into()), width);
            }
        }
        Ok(())
    }
}
