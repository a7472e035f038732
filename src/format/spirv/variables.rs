//! Gives each variable its place: registers, a buffer of its own, or one that both sides of a comparison share.

use super::memory::{Place, Pointer};
use super::reader::{Read, Reader, Role, Unread, Value, invalid, unknown};
use super::types::Type;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{ArgKind, ArgValue, Argument, Buffer, BufferId, Size, Space};
use crate::lift::{self, Binding, Build, Layout};

/// A larger variable lives in memory. An index that is no constant has to look at each register.
const MOST_REGISTERS: u64 = 64;

impl<'m> Reader<'m> {
    /// Where the variable `id` is bound, if it is.
    pub fn binding(&self, id: &str) -> Option<Binding> {
        let number = self.module.decoration(id, "Binding")?.parse().ok()?;
        let set = self.module.decoration(id, "DescriptorSet").map_or(Ok(0), str::parse).ok()?;
        Some(Binding { set, number })
    }

    /// Gives a source all of its bindings and push constants, since its output may use one that it does not.
    pub fn declare_bindings(&mut self) -> Read {
        if self.role == Role::Output {
            self.layout = Layout::of(&self.interface);
            return Ok(());
        }
        for variable in self.module.all("Variable") {
            let Some(id) = variable.result else { continue };
            if let Some(binding) = self.binding(id) {
                let mut buffer = Buffer::guessed(binding.name(), Space::Input);
                (buffer.placement.is_writable, buffer.placement.refuses_undefined) = (true, true);
                lift::own_buffer(&mut self.interface, buffer).map_err(Unread::Refused)?;
            } else if variable.operands.get(1) == Some(&"PushConstant") {
                // What is wrong with it is said where it is used.
                _ = self.value(id);
            }
        }
        self.layout = Layout::of(&self.interface);
        Ok(())
    }

    fn bound_buffer(&self, id: &str) -> Read<BufferId> {
        let buffer = self.binding(id).and_then(|binding| self.layout.buffer(binding));
        buffer.map_or_else(|| unknown("with a resource that has no binding, or none that the source has"), Ok)
    }

    /// The input called `name`. An output can only have those of its source.
    pub fn input(&mut self, name: String, width: u8, kind: ArgKind) -> Read<Operand> {
        Ok(Operand::Arg(match self.interface.argument_named(&name) {
            Some(known) if self.interface.arguments[known].width == width => known,
            None if self.role != Role::Output => {
                self.interface.arguments.push(Argument { kind, ..Argument::new(name, width, ArgValue::Uniform(0)) })
            }
            _ => return unknown(format!("with `{name}`, which the source does not have in that form,")),
        }))
    }

    fn in_registers(&self, of: Type, values: &[Operand]) -> Read<Pointer> {
        let fields = of.fields()?;
        if fields.len() != values.len() {
            return invalid("this variable's value has another type");
        }
        let registers = fields.iter().zip(values).map(|((_, scalar), &value)| self.code.copy_of(value, scalar.width));
        Ok(Pointer { of, place: Place::Registers { all: registers.collect(), first: Imm(0) }, is_volatile: false })
    }

    fn in_own_buffer(&mut self, id: &'m str, of: Type, space: Space) -> Read<Pointer> {
        let name = format!("{}{}", if space == Space::Shared { '@' } else { '%' }, self.module.name_of(id));
        let buffer = Buffer::new(name, space, Size::Bytes(of.bytes.next_multiple_of(4)));
        let buffer = lift::add_buffer(&mut self.interface, buffer).map_err(Unread::Refused)?;
        Ok(Pointer::to(buffer, of))
    }

    /// A variable of a function, or a private one.
    fn own_variable(&mut self, id: &'m str, of: Type, first: Option<&'m str>) -> Read<Pointer> {
        let first = first.map(|first| self.plain(first)).transpose()?;
        if of.scalars <= MOST_REGISTERS {
            let undefined = vec![Operand::Undef; of.scalars as usize];
            return self.in_registers(of, first.as_ref().map_or(&undefined, |first| &first.parts));
        }
        let pointer = self.in_own_buffer(id, of, Space::Private)?;
        if let Some(first) = first {
            self.store(&pointer, &first)?;
        }
        Ok(pointer)
    }

    fn push_constants(&mut self, of: Type) -> Read<Pointer> {
        let mut values = Vec::new();
        for (offset, scalar) in of.fields()? {
            let kind = if scalar.is_float { ArgKind::Float } else { ArgKind::Integer };
            let shared = u32::try_from(offset).ok().and_then(|offset| self.layout.push_constant(offset));
            values.push(match shared {
                // An argument of a kernel may be narrower than the word that it is passed in.
                Some(id)
                    if self.layout.is_by_order
                        && self.interface.arguments[id].width.next_multiple_of(32) == scalar.width =>
                {
                    Operand::Arg(id)
                }
                _ => self.input(format!("push{offset}"), scalar.width, kind)?,
            });
        }
        self.in_registers(of, &values)
    }

    /// Workgroup memory that starts as zeros. Every invocation writes them, and then waits for the others.
    fn clear_workgroup_memory(&mut self, pointer: &Pointer, first: &'m str) -> Read {
        let zeros = self.plain(first)?;
        self.store(pointer, &zeros)?;
        self.wait_for_workgroup();
        Ok(())
    }

    /// `OpVariable`
    pub fn variable(&mut self, id: &'m str, operands: &[&'m str]) -> Read<Value> {
        let (module, &[pointer, class, ref first @ ..]) = (self.module, operands) else {
            return invalid("a variable needs a type and a storage class");
        };
        let &[_, pointee] = &self.definition(pointer)?.operands[..] else { return invalid("a variable is a pointer") };
        if class == "UniformConstant" {
            return self.resource(pointee, self.bound_buffer(id)?);
        }
        let (of, first) = (self.type_of(pointee)?, first.first().copied());
        let is_block = module.has_decoration(pointee, "Block") || module.has_decoration(pointee, "BufferBlock");
        let pointer = match (class, module.decoration(id, "BuiltIn")) {
            ("Function" | "Private", _) => self.own_variable(id, of, first)?,
            ("Input", Some(name)) => {
                let values = self.built_in(name)?;
                let widths = of.fields()?.into_iter().map(|(_, scalar)| scalar.width);
                let values: Vec<_> = widths.zip(values).map(|(width, it)| self.code.resize(it, 32, width)).collect();
                self.in_registers(of, &values)?
            }
            ("PushConstant", _) => self.push_constants(of)?,
            ("Workgroup", _) if is_block => return unknown("with blocks of workgroup memory, which overlap,"),
            ("Workgroup", _) => {
                let pointer = self.in_own_buffer(id, of, Space::Shared)?;
                if let Some(first) = first {
                    self.clear_workgroup_memory(&pointer, first)?;
                }
                pointer
            }
            ("StorageBuffer" | "Uniform", _) if is_block => Pointer::to(self.bound_buffer(id)?, of),
            ("StorageBuffer" | "Uniform", _) => return unknown("with an array of buffers"),
            _ => return unknown(format!("with the storage class `{class}`")),
        };
        let members = self.definition(pointee)?.operands.len();
        let is_volatile_member = |member| module.member_decoration(pointee, member, "Volatile").is_some();
        let is_volatile =
            module.has_decoration(id, "Volatile") || (members > 0 && (0..members).all(is_volatile_member));
        Ok(Value::Pointer(Pointer { is_volatile, ..pointer }))
    }
}
