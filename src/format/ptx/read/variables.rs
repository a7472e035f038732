//! Gives each variable a buffer, from its first use on.

use super::calls::function_address;
use super::lifter::{Lifted, Lifter, Reading, Symbol, lacking, unknown};
use super::operands::literal;
use super::statements::Field;
use super::syntax::Variable;
use crate::kernel::{Buffer, BufferId, Operand, Size, Space};
use crate::lift::{self, Bits, Object};
use crate::warp::pointer_to;

/// A 32-bit address reaches no further into shared memory, and no thread has a larger stack.
const MOST_OWN_BYTES: u64 = 1 << 19;

fn holds_addresses(variable: &Variable) -> bool {
    variable.initial.iter().flatten().any(|field| matches!(field, Field::Name(..)))
}

impl<'m> Lifter<'_, 'm> {
    pub fn place(&mut self, variable: &'m Variable<'m>) -> Lifted<BufferId> {
        let name = variable.name;
        if let Some(&known) = self.placed.get(&name.as_ptr()) {
            return Ok(known);
        }
        let placed = match (variable.space, variable.bytes()) {
            ("shared", Some(bytes @ ..MOST_OWN_BYTES)) => self.place_shared(name, bytes),
            ("local", Some(bytes @ ..MOST_OWN_BYTES)) => {
                lift::add_buffer(self.interface, Buffer::new(format!("%{name}"), Space::Private, Size::Bytes(bytes)))
            }
            ("global" | "const", Some(bytes)) if bytes >> 38 == 0 => self.place_global(variable, bytes),
            _ => return unknown(format!("with `{name}`")),
        };
        let buffer = placed.map_err(lacking)?;
        self.placed.insert(name.as_ptr(), buffer);
        Ok(buffer)
    }

    /// All arrays of no size are the one piece that the launch gives.
    fn place_shared(&mut self, name: &str, bytes: u64) -> Result<BufferId, String> {
        // For a function that is no kernel, shared memory is an input.
        if self.reading == Reading::Output
            && let Some(known) = lift::global_named(self.interface, name)
            && self.interface.buffers[known].space == Space::Input
        {
            let object = Object { bytes, ..Object::default() };
            return lift::place_global(self.interface, true, name, (bytes != 0).then_some(&object));
        }
        let (interface, name) = (&mut *self.interface, format!("@{name}"));
        let is_same = |buffer: &Buffer| match bytes {
            0 => buffer.placement.dynamic_from == Some(0),
            _ => self.reading == Reading::Output && *buffer.name == name && buffer.size == Size::Bytes(bytes),
        };
        if let Some(known) = interface.buffers.position(|buffer| buffer.space == Space::Shared && is_same(buffer)) {
            return Ok(known);
        }
        lift::add_buffer(interface, lift::segment(&name, Space::Shared, bytes, bytes == 0))
    }

    /// The address of the scratch memory of cooperative groups, in the kilobyte that the driver keeps for each block.
    pub fn reserved_shared_memory(&mut self) -> Lifted<Operand> {
        let scratch = Buffer::new("reserved", Space::Shared, Size::Bytes(1000));
        let buffer = lift::own_buffer(self.interface, scratch).map_err(lacking)?;
        Ok(self.convert_pointer(Operand::Address(buffer), 64, 32))
    }

    /// The address that `field` of a first value names.
    fn initial_address(&mut self, field: &Field<'m>) -> Option<u64> {
        let (module, &Field::Name(name, offset)) = (self.module?, field) else { return None };
        if module.functions.contains_key(name) {
            return Some(function_address(self, name));
        }
        // One that holds addresses itself may lead back here.
        let Symbol::Variable(variable) = self.symbol(name)? else { return None };
        if holds_addresses(variable) || variable.space == "shared" {
            return None;
        }
        let buffer = self.place(variable).ok()?;
        Some((pointer_to(buffer) + u64::from(self.interface.buffers[buffer].placement.skew)).wrapping_add(offset))
    }

    /// `None` if its first value is not understood.
    fn object(&mut self, variable: &Variable<'m>, bytes: u64) -> Option<Object> {
        let (of, mut object) = (variable.of?, Object::default());
        for field in variable.initial.iter().flatten() {
            let bits =
                literal(field, of).or_else(|| if of.width == 64 { self.initial_address(field) } else { None })?;
            object.append(&bits.to_le_bytes()[..of.bytes() as usize]);
        }
        object.append_zeros(bytes - object.bytes);
        object.is_read_only = variable.initial.is_some() && (!variable.is_visible || holds_addresses(variable));
        Some(object)
    }

    fn place_global(&mut self, variable: &Variable<'m>, bytes: u64) -> Result<BufferId, String> {
        let name = variable.name;
        let object = self.object(variable, bytes).ok_or_else(|| format!("`{name}`, which holds such an address,"))?;
        if self.reading == Reading::Output {
            return lift::place_global(self.interface, true, name, (!variable.is_extern).then_some(&object));
        }
        // The host can set any variable, but one that is private and has a first value is most likely a table.
        let space = match (object.is_read_only, variable.space) {
            (true, "const") => Space::Constant,
            (true, _) => Space::Global,
            (false, _) => Space::Input,
        };
        let mut buffer = match bytes {
            0 => Buffer::guessed(format!("@{name}"), space),
            _ => Buffer::with_image(format!("@{name}"), space, bytes, object.image),
        };
        buffer.placement.is_read_only = space == Space::Input && variable.space == "const";
        buffer.placement.holds_addresses = holds_addresses(variable);
        buffer.placement.is_writable = variable.space != "const";
        lift::add_buffer(self.interface, buffer)
    }
}
