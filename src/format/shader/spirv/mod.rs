//! Spells a shader in SPIR-V 1.3, for Vulkan 1.1.

mod control;
mod declarations;
mod operations;

use index_vec::IndexVec;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, ExecutionMode, ExecutionModel, FunctionControl, MemoryModel, StorageClass,
    Word,
};
use rustc_hash::FxHashMap;

use super::Shader;
use super::expression::Type;
use crate::kernel::{BlockId, BufferId, Kernel, Reg};
use crate::transform::structure::Flow;

type Built<T = ()> = Result<T, Error>;

struct Writer<'a> {
    shader: &'a Shader,
    module: Builder,
    /// GLSL.std.450
    extended: Word,
    capabilities: Vec<Capability>,
    constants: FxHashMap<(Type, u64), Word>,
    variables: IndexVec<Reg, Word>,
    buffers: FxHashMap<BufferId, (Word, StorageClass)>,
    push_constants: Word,
    built_ins: Vec<(BuiltIn, Word)>,
    functions: FxHashMap<BlockId, Word>,
}

pub fn write(shader: &Shader) -> Built<Vec<u32>> {
    let mut module = Builder::new();
    module.set_version(1, 3);
    module.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let mut writer = Writer {
        shader,
        extended: module.ext_inst_import("GLSL.std.450"),
        capabilities: vec![Capability::Shader],
        constants: FxHashMap::default(),
        variables: shader.variables.all.iter().map(|_| module.id()).collect(),
        buffers: FxHashMap::default(),
        push_constants: module.id(),
        built_ins: Vec::new(),
        functions: FxHashMap::default(),
        module,
    };
    writer.declare_resources();
    writer.declare_variables(StorageClass::Private);
    for (first, body) in &shader.routines {
        writer.routine(*first, body)?;
    }
    Ok(writer.finish())
}

impl Writer<'_> {
    fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    fn routine(&mut self, first: BlockId, body: &[Flow]) -> Built {
        let void = self.module.type_void();
        let of = self.module.type_function(void, []);
        let function = self.module.begin_function(void, None, FunctionControl::NONE, of)?;
        self.functions.insert(first, function);
        self.module.begin_block(None)?;
        if first == Kernel::ENTRY {
            self.declare_variables(StorageClass::Function);
        }
        self.flows(body, control::Jumps::default())?;
        // Only the end of a construct that no lane comes out of is still open.
        if self.module.selected_block().is_some() {
            self.module.unreachable()?;
        }
        self.module.end_function()
    }

    fn finish(mut self) -> Vec<u32> {
        let main = self.functions[&Kernel::ENTRY];
        let inputs: Vec<Word> = self.built_ins.iter().map(|&(_, variable)| variable).collect();
        self.module.entry_point(ExecutionModel::GLCompute, main, "main", inputs);
        self.module.execution_mode(main, ExecutionMode::LocalSize, self.shader.kernel.interface.block().0);
        if self.shader.has_meetings() {
            self.module.extension("SPV_KHR_maximal_reconvergence");
            self.module.execution_mode(main, ExecutionMode::MaximallyReconvergesKHR, []);
        }
        for capability in self.capabilities {
            self.module.capability(capability);
        }
        self.module.module().assemble()
    }
}
