//! Addresses in each state space, and generic ones.

use super::lifter::{Lifted, Lifter, Reading, Symbol, unknown};
use super::statements::Field;
use super::types::Type;
use crate::kernel::Opcode::{Add, PointsInto, Shr};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::Space;
use crate::lift::{Bits, Build};

/// How an address has to be read. Those of all other spaces are pointers already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Window {
    Shared,
    Parameters,
    Other,
}

impl<'m> Lifter<'_, 'm> {
    /// Takes the state space, if there is one.
    pub fn window(&mut self) -> Window {
        let window = |modifier| match modifier {
            "shared" | "shared::cta" => Some(Window::Shared),
            "param" | "param::entry" | "param::func" => Some(Window::Parameters),
            "global" | "local" | "const" => Some(Window::Other),
            _ => None,
        };
        self.take(window).unwrap_or(Window::Other)
    }

    fn pointer_to(&mut self, symbol: &Symbol<'m>) -> Lifted<Option<Operand>> {
        match symbol {
            Symbol::Variable(variable) => self.place(variable).map(|buffer| Some(Operand::Address(buffer))),
            Symbol::Parameter(slot) => {
                slot.address().map_or_else(|| unknown("with a parameter's address"), |it| Ok(Some(it)))
            }
            _ => Ok(None),
        }
    }

    /// What `mov` gives for a variable's name.
    pub fn address_in_own_space(&mut self, symbol: &Symbol<'m>, width: u8) -> Lifted<Operand> {
        let (Some(pointer), 32 | 64) = (self.pointer_to(symbol)?, width) else {
            return unknown("with such an address");
        };
        let is_shared = matches!(symbol, Symbol::Variable(variable) if variable.space == "shared");
        Ok(self.convert_pointer(pointer, 64, if is_shared { 32 } else { width }))
    }

    /// The warp's pointer for `field`, which is an address in `window`.
    fn pointer_of(&mut self, field: &'m Field<'m>, window: Window) -> Lifted<Operand> {
        if let &Field::Name(name, offset) = field
            && let Some(symbol) = self.symbol(name)
            && let Some(start) = self.pointer_to(&symbol)?
        {
            return Ok(self.past(start, offset));
        }
        let width = match (self.register_width(field), window) {
            (None, _) => return unknown("at an absolute address"),
            // A source's own pointers to shared memory are as wide as any other, in its arguments and in its memory.
            (Some(64), Window::Shared) if self.reading == Reading::Output => {
                let address = self.value(field, Type::bits(64))?;
                let is_wide = self.wide(Shr, address, 32);
                return Ok(self.select(64, is_wide, address, self.convert_pointer(address, 32, 64)));
            }
            (Some(32), _) | (_, Window::Shared) => 32,
            _ => 64,
        };
        let address = self.value(field, Type::bits(width))?;
        Ok(self.convert_pointer(address, width, 64))
    }

    /// The next operand, which is in brackets.
    pub fn pointer(&mut self, window: Window) -> Lifted<Operand> {
        self.effects.accesses_memory = true;
        match self.field()? {
            Field::Address(inside) if inside.len() == 1 => self.pointer_of(&inside[0], window),
            _ => unknown("with such an address"),
        }
    }

    pub fn past(&self, pointer: Operand, bytes: u64) -> Operand {
        if bytes == 0 { pointer } else { self.op(Add, 64, [pointer, Imm(bytes)]) }
    }

    /// This is best put after the access, which has better words for an address that is undefined or out of bounds.
    pub fn require_alignment(&self, pointer: Operand, bytes: u64) {
        if bytes > 1 {
            self.promise(self.is_aligned(pointer, bytes), format!("an access is not aligned to {bytes} bytes"));
        }
    }
}

/// `isspacep`
pub fn ask_space(p: &mut Lifter) -> Lifted {
    let (shared, local) = (Some(Space::Shared), Some(Space::Private));
    let space = p.required(&[("shared", shared), ("shared::cta", shared), ("local", local), ("global", None)])?;
    let (dest, pointer) = (p.field()?, p.source(Type::bits(64))?);
    if p.reading == Reading::Translated {
        return unknown("");
    }
    let is_in = |space: Space| p.wide(PointsInto, pointer, space as u64);
    let holds = space.map_or_else(|| p.not(p.either(is_in(Space::Shared), is_in(Space::Private))), is_in);
    p.write(dest, holds, Type::PREDICATE)
}

/// `cvta` and `cvta.to`.
pub fn convert(p: &mut Lifter) -> Lifted {
    let (is_to_window, window, of, dest) = (p.flag("to"), p.window(), p.take_type()?, p.field()?);
    if of.width != 64 {
        return unknown("");
    }
    let result = if is_to_window {
        let pointer = p.source(of)?;
        p.convert_pointer(pointer, 64, if window == Window::Shared { 32 } else { 64 })
    } else {
        p.field().and_then(|field| p.pointer_of(field, window))?
    };
    p.write(dest, result, of)
}
