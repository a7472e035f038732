//! Writes a structured kernel as a compute shader, in SPIR-V or in GLSL.
//!
//! Both writers spell one [`Shader`]: the kernel's structured form, with each operation turned into an assignment of
//! what the two languages have in common. Registers become variables, so there are no phis to place. Buffers and
//! arguments are bound as [`Layout`] says, and the workgroup is the kernel's block.

mod expression;
mod glsl;
mod spirv;
mod statement;
mod variables;

use index_vec::IndexVec;

use crate::kernel::{BlockId, BufferId, Kernel, Op, Operand};
use crate::lift::Layout;
use crate::transform::structure::{Flow, Structure};
use crate::transform::{Unsupported, with_only_ids};
use expression::{Expression, Type};
use statement::{Statement, Translator};
use variables::Variables;

pub fn write_spirv(kernel: &Kernel) -> Result<Vec<u32>, Unsupported> {
    spirv::write(&Shader::of(kernel)?).map_err(|error| Unsupported(format!("it gives no valid module: {error}")))
}

pub fn write_glsl(kernel: &Kernel) -> Result<String, Unsupported> {
    Ok(glsl::write(&Shader::of(kernel)?))
}

/// A module as it is stored in a file.
pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn is_writable(kernel: &Kernel) -> bool {
    Shader::of(kernel).is_ok()
}

struct Shader {
    kernel: Kernel,
    layout: Layout,
    /// Callees first. The last is the entry point.
    routines: Vec<(BlockId, Vec<Flow>)>,
    variables: Variables,
    statements: IndexVec<BlockId, Vec<Statement>>,
}

fn refusal(what: impl std::fmt::Display) -> Unsupported {
    Unsupported(format!("{what} cannot be written as a shader"))
}

impl Shader {
    fn of(original: &Kernel) -> Result<Shader, Unsupported> {
        let kernel = with_only_ids(original)?.into_owned();
        let Structure { routines, indefinite } = Structure::of(&kernel)?;
        if let Some(&block) = indefinite.first() {
            return Err(Unsupported(format!(
                "in a shader, other lanes may meet in `{}`: it is on the way out of a loop, or in a case for several values",
                kernel.blocks[block].name
            )));
        }
        let lanes = kernel.interface.lanes;
        if kernel.interface.warps() > 1 && !lanes.is_power_of_two() && kernel.ops().any(Op::reads_mask) {
            return Err(refusal(format_args!("a subgroup of {lanes} lanes, which is no power of two,")));
        }
        let mut translator = Translator { kernel: &kernel, variables: Variables::of(&kernel)? };
        let mut statements = IndexVec::new();
        for block in &kernel.blocks {
            statements.push(translator.block(block)?);
        }
        let variables = translator.variables;
        Ok(Shader { layout: Layout::of(&original.interface), kernel, routines, variables, statements })
    }

    /// Whether it has subgroup operations, and so has to ask for maximal reconvergence.
    fn has_meetings(&self) -> bool {
        self.kernel.ops().any(Op::reads_mask)
    }

    fn condition(&self, condition: Operand) -> Expression {
        self.variables.read(condition).to(Type::Bool)
    }

    fn selector(&self, value: Operand, width: u8) -> Expression {
        self.variables.read(value).to(Type::Word).cut(width)
    }

    /// The shared and private buffers, each with its length in words.
    fn arrays(&self) -> impl Iterator<Item = (BufferId, u32)> {
        let interface = &self.kernel.interface;
        let own = interface.buffers.iter_enumerated().filter(|(_, buffer)| buffer.space.starts_undefined());
        own.map(|(id, buffer)| (id, buffer.bytes(interface.running_threads()).div_ceil(4).max(1) as u32))
    }
}
