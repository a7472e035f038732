//! Types, constants and variables.

use rspirv::dr::Operand::{self, LiteralBit32};
use rspirv::dr::{InsertPoint, Instruction};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass, Word};

use super::Writer;
use crate::format::shader::expression::Type;
use crate::kernel::Space;

impl Writer<'_> {
    pub fn type_id(&mut self, of: Type) -> Word {
        if of == Type::Long {
            self.require(Capability::Int64);
        }
        if of == Type::Bool { self.module.type_bool() } else { self.module.type_int(of.bits().into(), 0) }
    }

    pub fn words(&mut self, count: u32) -> Word {
        let word = self.type_id(Type::Word);
        self.module.type_vector(word, count)
    }

    pub fn constant(&mut self, of: Type, value: u64) -> Word {
        if let Some(&known) = self.constants.get(&(of, value)) {
            return known;
        }
        let type_id = self.type_id(of);
        let id = match of {
            Type::Bool if value == 0 => self.module.constant_false(type_id),
            Type::Bool => self.module.constant_true(type_id),
            Type::Word => self.module.constant_bit32(type_id, value as u32),
            Type::Long => self.module.constant_bit64(type_id, value),
        };
        self.constants.insert((of, value), id);
        id
    }

    /// The registers that subroutines share are private, and the others belong to the entry point.
    pub fn declare_variables(&mut self, class: StorageClass) {
        for (reg, variable) in self.shader.variables.all.iter_enumerated() {
            if variable.is_global == (class == StorageClass::Private) {
                let (of, zero) = (self.type_id(variable.of()), self.constant(variable.of(), 0));
                let pointer = self.module.type_pointer(None, class, of);
                self.module.variable(pointer, Some(self.variables[reg]), class, Some(zero));
                self.module.name(self.variables[reg], &variable.name);
            }
        }
    }

    /// A structure of its own, whose members lie at these offsets.
    fn block_type(&mut self, members: &[(u32, Word)]) -> Word {
        let id = self.module.id();
        self.module.type_struct_id(Some(id), members.iter().map(|&(_, of)| of));
        self.module.decorate(id, Decoration::Block, []);
        for (member, &(offset, _)) in (0..).zip(members) {
            self.module.member_decorate(id, member, Decoration::Offset, [LiteralBit32(offset)]);
        }
        id
    }

    pub fn declare_resources(&mut self) {
        let (shader, word) = (self.shader, self.type_id(Type::Word));
        let interface = &shader.kernel.interface;
        let array = self.module.type_runtime_array(word);
        self.module.decorate(array, Decoration::ArrayStride, [LiteralBit32(4)]);
        for &(binding, id) in &shader.layout.buffers {
            let (of, class) = (self.block_type(&[(0, array)]), StorageClass::StorageBuffer);
            if interface.buffers[id].space == Space::Constant {
                self.module.member_decorate(of, 0, Decoration::NonWritable, []);
            }
            let pointer = self.module.type_pointer(None, class, of);
            let variable = self.module.variable(pointer, None, class, None);
            self.module.decorate(variable, Decoration::DescriptorSet, [LiteralBit32(binding.set)]);
            self.module.decorate(variable, Decoration::Binding, [LiteralBit32(binding.number)]);
            self.buffers.insert(id, (variable, class));
        }
        for (id, words) in shader.arrays() {
            let is_shared = interface.buffers[id].space == Space::Shared;
            let class = if is_shared { StorageClass::Workgroup } else { StorageClass::Private };
            let length = self.constant(Type::Word, words.into());
            let of = self.module.type_array(word, length);
            let pointer = self.module.type_pointer(None, class, of);
            self.buffers.insert(id, (self.module.variable(pointer, None, class, None), class));
        }
        let mut members = Vec::new();
        for &(offset, id) in &shader.layout.push_constants {
            members.push((offset, self.type_id(Type::holding(interface.arguments[id].width.max(2)))));
        }
        if !members.is_empty() {
            let (of, class) = (self.block_type(&members), StorageClass::PushConstant);
            let pointer = self.module.type_pointer(None, class, of);
            self.module.variable(pointer, Some(self.push_constants), class, None);
        }
    }

    /// The input variable of three words.
    pub fn built_in(&mut self, which: BuiltIn) -> Word {
        if let Some(&(_, known)) = self.built_ins.iter().find(|&&(other, _)| other == which) {
            return known;
        }
        let of = self.words(3);
        let pointer = self.module.type_pointer(None, StorageClass::Input, of);
        // It is first asked for within a function, where the builder would put it.
        let (variable, class) = (self.module.id(), Operand::StorageClass(StorageClass::Input));
        let declaration = Instruction::new(Op::Variable, Some(pointer), Some(variable), vec![class]);
        self.module.insert_types_global_values(InsertPoint::End, declaration);
        self.module.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(which)]);
        self.built_ins.push((which, variable));
        variable
    }
}
