//! The `.param` variables of kernels, functions and calls. They live in registers unless their address is taken.

use std::rc::Rc;

use super::addresses::Window;
use super::lifter::{Lifted, Lifter, Symbol, Unread, unknown};
use super::memory::location;
use super::statements::Field;
use super::syntax::Variable;
use crate::format::reading::Refusal;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Buffer, Op, Reg, Size, Space};
use crate::lift::{self, Build, Fields, Piece};

/// The hardware has room for no larger parameter.
const MOST_BYTES: u64 = 32 << 10;

pub struct Slot {
    pub bytes: u64,
    content: Content,
}

enum Content {
    /// What the function is launched or called with, and where this parameter starts among all.
    Given(Rc<[Piece]>, u64),
    Words(Vec<Reg>),
    Memory(Operand),
}

impl Slot {
    pub fn given(pieces: Rc<[Piece]>, offset: u64, bytes: u64) -> Rc<Slot> {
        Rc::new(Slot { bytes, content: Content::Given(pieces, offset) })
    }

    pub fn at(pointer: Operand, bytes: u64) -> Rc<Slot> {
        Rc::new(Slot { bytes, content: Content::Memory(pointer) })
    }

    pub fn address(&self) -> Option<Operand> {
        if let Content::Memory(address) = self.content { Some(address) } else { None }
    }

    fn check(&self, offset: u64, bytes: u64) -> Lifted {
        let is_inside = offset.checked_add(bytes).is_some_and(|end| end <= self.bytes.next_multiple_of(4));
        if is_inside && offset.is_multiple_of(bytes.min(4)) { Ok(()) } else { unknown("outside its parameter") }
    }

    /// Up to eight `bytes`.
    pub fn read(&self, p: &Lifter, offset: u64, bytes: u64) -> Lifted<Operand> {
        self.check(offset, bytes)?;
        let (width, first) = (8 * bytes as u8, offset as usize / 4);
        Ok(match &self.content {
            Content::Given(pieces, start) => lift::read_pieces(p, pieces, start + offset, bytes)
                .unwrap_or_else(|| p.op(Mov, width, [Operand::Undef])),
            Content::Words(words) if bytes > 4 => p.join(words[first].into(), words[first + 1].into()),
            Content::Words(words) if bytes == 4 => words[first].into(),
            Content::Words(words) => p.field_of(words[first].into(), offset % 4 * 8, width, false),
            &Content::Memory(start) => {
                let from = location(p.past(start, offset), width);
                p.result_of(|value| Op::load(value, from))
            }
        })
    }

    pub fn write(&self, p: &Lifter, offset: u64, bytes: u64, value: Operand) -> Lifted {
        self.check(offset, bytes)?;
        let (code, first) = (p.code, offset as usize / 4);
        match &self.content {
            Content::Given(..) => return unknown("into an input"),
            Content::Words(words) if bytes < 4 => {
                let merged = p.insert_field(32, value, words[first].into(), [Imm(offset % 4 * 8), Imm(8 * bytes)]);
                code.assign(words[first], merged, 32);
            }
            Content::Words(words) => {
                code.assign(words[first], value, 32);
                if bytes > 4 {
                    code.assign(words[first + 1], p.wide(Shr, value, 32), 32);
                }
            }
            &Content::Memory(start) => code.push(Op::store(location(p.past(start, offset), 8 * bytes as u8), value)),
        }
        Ok(())
    }
}

impl<'m> Lifter<'_, 'm> {
    /// A parameter with nothing in it yet.
    pub fn new_slot(&mut self, variable: &Variable) -> Result<Rc<Slot>, Refusal> {
        let name = variable.name;
        let Some(bytes @ ..=MOST_BYTES) = variable.bytes() else {
            return Err(self.refusal(format!("the type or the size of `{name}`")));
        };
        let content = if self.frame.addressed.contains(name) {
            let buffer = Buffer::new(format!("%{name}"), Space::Private, Size::Bytes(bytes.next_multiple_of(4)));
            Content::Memory(Operand::Address(
                lift::add_buffer(self.interface, buffer).map_err(|what| self.refusal(what))?,
            ))
        } else {
            Content::Words((0..bytes.div_ceil(4)).map(|_| self.new_register(name)).collect())
        };
        Ok(Rc::new(Slot { bytes, content }))
    }

    /// What a function's `parameter` is if it is given `argument`: that itself, or a copy that has an address.
    pub fn received(&mut self, parameter: &Variable, argument: Rc<Slot>) -> Lifted<Rc<Slot>> {
        if !self.frame.addressed.contains(parameter.name) {
            return Ok(argument);
        }
        let copy = self.new_slot(parameter).map_err(Unread::Refused)?;
        self.copy_slot(&argument, &copy)?;
        Ok(copy)
    }

    pub fn copy_slot(&self, from: &Slot, to: &Slot) -> Lifted {
        for offset in (0..from.bytes.min(to.bytes)).step_by(4) {
            to.write(self, offset, 4, from.read(self, offset, 4)?)?;
        }
        Ok(())
    }

    /// Takes the next operand if it is a place in a parameter that has no address, and gives that with the offset.
    pub fn slot_in_registers(&mut self, window: Window) -> Lifted<Option<(Rc<Slot>, u64)>> {
        if let (Window::Parameters, Some(Field::Address(inside))) = (window, self.fields.first())
            && let &[Field::Name(name, offset)] = &inside[..]
            && let Some(Symbol::Parameter(slot)) = self.symbol(name)
            && slot.address().is_none()
        {
            self.field()?;
            return if offset > MOST_BYTES { unknown("outside its parameter") } else { Ok(Some((slot, offset))) };
        }
        Ok(None)
    }
}
