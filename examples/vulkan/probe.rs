//! Gives a shader a use of one input that no optimization removes.
//!
//! A probe declares the input anew, so it may have push constants that overlap, or a built-in twice. Vulkan forbids
//! that and Mesa takes it. Probes go only to RADV, and never run.

use ash::vk::DescriptorType;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{AddressingModel, BuiltIn, Capability, Decoration, FunctionControl, Scope, StorageClass, Word};

use crate::Result;
use crate::module::{Buffers, Module};

/// What a driver may pass in registers.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// The address of a descriptor set.
    Set(u32),
    /// The address of the push constants.
    PushMemory,
    PushWord(u32),
    /// The number of workgroups.
    Grid,
    /// The workgroup's number along an axis.
    Group(u32),
    /// How many waves the workgroup has, and which this is.
    Waves,
}

/// `module` with a use of `input` before its own code.
pub fn before(module: &Module, input: Input) -> Result<Module> {
    probe(module, Some(input), true)
}

/// `module` with a use of `input`, if any, in place of its own code.
pub fn alone(module: &Module, input: Option<Input>) -> Result<Module> {
    probe(module, input, false)
}

fn probe(module: &Module, input: Option<Input>, keeps_code: bool) -> Result<Module> {
    let mut code = Builder::new_from_module(module.parsed.clone());
    // The new function takes the id of the entry point, and with it the execution modes.
    let old_code = code.id();
    for definition in code.module_mut().functions.iter_mut().filter_map(|function| function.def.as_mut()) {
        if definition.result_id == Some(module.function) {
            definition.result_id = Some(old_code);
        }
    }
    let (void, word) = (code.type_void(), code.type_int(32, 0));
    let signature = code.type_function(void, []);
    let mut writer = Writer {
        code,
        word,
        variables: Vec::new(),
        buffers: module.buffers.clone(),
        push_constants: module.push_constants,
    };
    writer.code.begin_function(void, Some(module.function), FunctionControl::NONE, signature)?;
    writer.code.begin_block(None)?;
    if let Some(input) = input {
        let value = writer.read(input)?;
        writer.consume(value)?;
    }
    let Writer { mut code, variables, buffers, .. } = writer;
    if keeps_code {
        code.function_call(void, None, old_code, [])?;
    }
    code.ret()?;
    code.end_function()?;

    let mut parsed = code.module();
    // Mesa may drop a variable that its entry point does not list.
    for entry in &mut parsed.entry_points {
        entry.operands.extend(variables.iter().copied().map(Operand::IdRef));
    }
    Ok(Module { words: parsed.assemble(), parsed, buffers, entry: module.entry.clone(), ..*module })
}

struct Writer {
    code: Builder,
    /// The type of 32 bits.
    word: Word,
    variables: Vec<Word>,
    buffers: Buffers,
    push_constants: Option<(Word, Word)>,
}

impl Writer {
    fn constant(&mut self, value: u32) -> Word {
        self.code.constant_bit32(self.word, value)
    }

    fn variable(&mut self, class: StorageClass, of: Word) -> Result<Word> {
        // The builder would put it into the block at hand.
        let block = self.code.selected_block();
        self.code.select_block(None)?;
        let pointer = self.code.type_pointer(None, class, of);
        let variable = self.code.variable(pointer, None, class, None);
        self.code.select_block(block)?;
        self.variables.push(variable);
        Ok(variable)
    }

    /// A uniform buffer of one word, at a free binding of `set`.
    fn buffer(&mut self, set: u32) -> Result<Word> {
        let binding = (0..u32::MAX).find(|&binding| !self.buffers.contains_key(&(set, binding))).unwrap_or_default();
        self.buffers.insert((set, binding), DescriptorType::UNIFORM_BUFFER);
        let id = self.code.id();
        let block = self.code.type_struct_id(Some(id), [self.word]);
        self.code.decorate(block, Decoration::Block, []);
        self.code.member_decorate(block, 0, Decoration::Offset, [0_u32.into()]);
        let variable = self.variable(StorageClass::Uniform, block)?;
        self.code.decorate(variable, Decoration::DescriptorSet, [set.into()]);
        self.code.decorate(variable, Decoration::Binding, [binding.into()]);
        Ok(variable)
    }

    /// Loads from one more member of the push constants. Its type is the last of `definitions`, and needs the others.
    fn pushed(&mut self, definitions: &[Word], offset: u32, indices: &[Word]) -> Result<Word> {
        let (Some((variable, block)), Some(&member)) = (self.push_constants, definitions.last()) else {
            return Err("the module has no push constants".into());
        };
        let module = self.code.module_mut();
        if module.all_inst_iter().any(|instruction| instruction.result_type == Some(block)) {
            return Err("the push constants are used as one value".into());
        }
        let globals = &mut module.types_global_values;
        // The block may only name types that come before it.
        globals.sort_by_key(|global| !global.result_id.is_some_and(|id| definitions.contains(&id)));
        let structure = globals.iter_mut().find(|global| global.result_id == Some(block));
        let members = &mut structure.ok_or("the push constants have no type")?.operands;
        let position = members.len() as u32;
        members.push(Operand::IdRef(member));
        self.code.member_decorate(block, position, Decoration::Offset, [offset.into()]);
        let indices = [&[self.constant(position)], indices].concat();
        self.load(StorageClass::PushConstant, variable, &indices)
    }

    fn load(&mut self, class: StorageClass, variable: Word, indices: &[Word]) -> Result<Word> {
        let pointer = self.code.type_pointer(None, class, self.word);
        let place = self.code.access_chain(pointer, None, variable, indices.iter().copied())?;
        Ok(self.code.load(self.word, None, place, None, [])?)
    }

    /// `axis` is for those that are vectors.
    fn built_in(&mut self, which: BuiltIn, axis: Option<u32>) -> Result<Word> {
        let of = if axis.is_some() { self.code.type_vector(self.word, 3) } else { self.word };
        let variable = self.variable(StorageClass::Input, of)?;
        self.code.decorate(variable, Decoration::BuiltIn, [which.into()]);
        let value = self.code.load(of, None, variable, None, [])?;
        match axis {
            Some(axis) => Ok(self.code.composite_extract(self.word, None, value, [axis])?),
            None => Ok(value),
        }
    }

    /// Adds `value` to a word at a fixed address, which needs no register. Gives a value that no compiler can know.
    fn consume(&mut self, value: Word) -> Result<Word> {
        self.code.capability(Capability::Int64);
        self.code.capability(Capability::PhysicalStorageBufferAddresses);
        if let Some(addressing) = self.code.module_mut().memory_model.as_mut().and_then(|it| it.operands.first_mut()) {
            *addressing = AddressingModel::PhysicalStorageBuffer64.into();
        }
        let (wide, pointer) =
            (self.code.type_int(64, 0), self.code.type_pointer(None, StorageClass::PhysicalStorageBuffer, self.word));
        let address = self.code.constant_bit64(wide, 0x1000);
        let word = self.code.convert_u_to_ptr(pointer, None, address)?;
        let (scope, relaxed) = (self.constant(Scope::Workgroup as u32), self.constant(0));
        Ok(self.code.atomic_i_add(self.word, None, word, scope, relaxed, value)?)
    }

    fn read(&mut self, input: Input) -> Result<Word> {
        match input {
            Input::Set(set) => {
                let (buffer, first) = (self.buffer(set)?, self.constant(0));
                self.load(StorageClass::Uniform, buffer, &[first])
            }
            // An index that is no constant needs them in memory.
            Input::PushMemory => {
                let (id, length) = (self.code.id(), self.constant(16));
                let array = self.code.type_array_id(Some(id), self.word, length);
                self.code.decorate(array, Decoration::ArrayStride, [4_u32.into()]);
                let index = self.consume(length)?;
                self.pushed(&[self.word, length, array], 0, &[index])
            }
            Input::PushWord(word) => self.pushed(&[self.word], 4 * word, &[]),
            Input::Grid => self.built_in(BuiltIn::NumWorkgroups, Some(0)),
            Input::Group(axis) => self.built_in(BuiltIn::WorkgroupId, Some(axis)),
            Input::Waves => {
                self.code.capability(Capability::GroupNonUniform);
                self.built_in(BuiltIn::SubgroupId, None)
            }
        }
    }
}
