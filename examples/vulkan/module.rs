//! What a pipeline has to know of a module.
//!
//! A driver trusts its module, and so does this: one that `spirv-val` refuses can crash the process.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::path::Path;

use ash::vk::DescriptorType;
use rspirv::binary::{Consumer, ParseAction, ParseState};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word};

use crate::Result;

/// By set and binding.
pub type Buffers = BTreeMap<(u32, u32), DescriptorType>;

pub struct Module {
    pub words: Vec<u32>,
    pub parsed: dr::Module,
    /// The first compute shader.
    pub entry: CString,
    pub function: Word,
    pub workgroup: [u32; 3],
    pub buffers: Buffers,
    /// Their variable, and the type of its block.
    pub push_constants: Option<(Word, Word)>,
    pub reconverges_maximally: bool,
    /// Whether it says how floats round, or what becomes of subnormals.
    pub sets_float_modes: bool,
}

/// rspirv's loader, which has no place for `OpExecutionModeId`, and those instructions.
struct Loader(dr::Loader, Vec<Instruction>);

impl Consumer for Loader {
    fn initialize(&mut self) -> ParseAction {
        self.0.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.0.finalize()
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        self.0.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode != Op::ExecutionModeId {
            return self.0.consume_instruction(instruction);
        }
        self.1.push(instruction);
        ParseAction::Continue
    }
}

fn load(bytes: &[u8]) -> std::result::Result<dr::Module, ParseState> {
    let mut loader = Loader(dr::Loader::new(), Vec::new());
    rspirv::binary::parse_bytes(bytes, &mut loader)?;
    let mut module = loader.0.module();
    module.execution_modes.extend(loader.1);
    Ok(module)
}

fn definition<'m>(module: &'m dr::Module, id: Option<&Operand>) -> Option<&'m Instruction> {
    let id = id?.id_ref_any()?;
    module.types_global_values.iter().find(|instruction| instruction.result_id == Some(id))
}

/// The operands of the decoration `wanted` of `target`.
fn decoration<'m>(module: &'m dr::Module, target: &Instruction, wanted: Decoration) -> Option<&'m [Operand]> {
    let start = [Operand::IdRef(target.result_id?), Operand::Decoration(wanted)];
    module.annotations.iter().find_map(|annotation| annotation.operands.strip_prefix(&start))
}

/// A literal, or the value of a constant.
fn number(module: &dr::Module, operand: &Operand) -> Option<u32> {
    let constant = definition(module, Some(operand));
    match constant.map_or(Some(operand), |constant| constant.operands.first()) {
        Some(&Operand::LiteralBit32(value)) => Some(value),
        _ => None,
    }
}

fn mode<'m>(module: &'m dr::Module, function: &Operand, wanted: ExecutionMode) -> Option<&'m [Operand]> {
    let start = [function.clone(), Operand::ExecutionMode(wanted)];
    module.execution_modes.iter().find_map(|mode| mode.operands.strip_prefix(&start))
}

fn workgroup(module: &dr::Module, function: &Operand) -> Option<[u32; 3]> {
    let is_size = |constant: &&Instruction| {
        decoration(module, constant, Decoration::BuiltIn) == Some(&[Operand::BuiltIn(BuiltIn::WorkgroupSize)])
    };
    let sizes = match module.types_global_values.iter().find(is_size) {
        Some(constant) => &constant.operands,
        None => {
            mode(module, function, ExecutionMode::LocalSize).or(mode(module, function, ExecutionMode::LocalSizeId))?
        }
    };
    let [x, y, z] = sizes else { return None };
    Some([number(module, x)?, number(module, y)?, number(module, z)?])
}

/// The type of `variable`, if that is a structure.
fn block_of<'m>(module: &'m dr::Module, variable: &Instruction) -> Option<&'m Instruction> {
    let pointer = definition(module, Some(&Operand::IdRef(variable.result_type?)))?;
    definition(module, pointer.operands.get(1)).filter(|block| block.class.opcode == Op::TypeStruct)
}

fn push_constants(module: &dr::Module) -> Option<(Word, Word)> {
    let class = [Operand::StorageClass(StorageClass::PushConstant)];
    let mut globals = module.types_global_values.iter();
    let variable = globals.find(|global| global.class.opcode == Op::Variable && global.operands == class)?;
    Some((variable.result_id?, block_of(module, variable)?.result_id?))
}

/// `None` for a resource that is not one buffer.
fn kind_of_buffer(module: &dr::Module, variable: &Instruction) -> Option<DescriptorType> {
    let block = block_of(module, variable)?;
    let is_uniform = variable.operands.first() == Some(&Operand::StorageClass(StorageClass::Uniform))
        && decoration(module, block, Decoration::BufferBlock).is_none();
    Some(if is_uniform { DescriptorType::UNIFORM_BUFFER } else { DescriptorType::STORAGE_BUFFER })
}

fn buffers(module: &dr::Module) -> Result<Buffers> {
    let mut buffers = BTreeMap::new();
    for variable in &module.types_global_values {
        let place = |wanted| number(module, decoration(module, variable, wanted)?.first()?);
        let Some(binding) = place(Decoration::Binding) else { continue };
        let kind = kind_of_buffer(module, variable)
            .ok_or_else(|| format!("binding {binding} is an image or an array, and only single buffers are bound"))?;
        buffers.insert((place(Decoration::DescriptorSet).unwrap_or(0), binding), kind);
    }
    Ok(buffers)
}

impl Module {
    pub fn read(path: &Path) -> Result<Module> {
        let module = std::fs::read(path).map_err(Into::into).and_then(|bytes| Module::parse(&bytes));
        Ok(module.map_err(|why| format!("{}: {why}", path.display()))?)
    }

    pub fn parse(bytes: &[u8]) -> Result<Module> {
        let module = load(bytes).map_err(|why| format!("this is no binary SPIR-V module: {why}"))?;
        let compute = [Operand::ExecutionModel(ExecutionModel::GLCompute)];
        let entry = module.entry_points.iter().find_map(|entry| entry.operands.strip_prefix(&compute));
        let Some([function @ Operand::IdRef(id), Operand::LiteralString(name), ..]) = entry else {
            return Err("the module has no compute shader".into());
        };
        let float_modes = [
            ExecutionMode::DenormPreserve,
            ExecutionMode::DenormFlushToZero,
            ExecutionMode::RoundingModeRTE,
            ExecutionMode::RoundingModeRTZ,
        ];
        Ok(Module {
            words: bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect(),
            entry: CString::new(name.as_str())?,
            function: *id,
            workgroup: workgroup(&module, function).ok_or("the shader has no plain size for its workgroup")?,
            buffers: buffers(&module)?,
            reconverges_maximally: mode(&module, function, ExecutionMode::MaximallyReconvergesKHR).is_some(),
            push_constants: push_constants(&module),
            sets_float_modes: float_modes.into_iter().any(|wanted| mode(&module, function, wanted).is_some()),
            parsed: module,
        })
    }

    /// Those that have a buffer.
    pub fn sets(&self) -> BTreeSet<u32> {
        self.buffers.keys().map(|&(set, _)| set).collect()
    }

    pub fn has_built_in(&self, wanted: BuiltIn) -> bool {
        self.parsed.annotations.iter().any(|annotation| annotation.operands.contains(&Operand::BuiltIn(wanted)))
    }
}
