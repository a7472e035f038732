//! Takes kernels through an outside compiler, many to a file, and reads back what it made of each.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::format::{File, Format, Refusal, llvm, ptx, shader};
use crate::kernel::{Kernel, SyntaxError};
use crate::outside::{Breakdown, HANGS, Tool, is_interrupted};
use crate::run::Subject;
use crate::transform::Unsupported;
use crate::uniformity::{Analysis, Claimed, Printed};

/// The language that a compiler reads.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Emit {
    #[default]
    Llvm,
    Ptx,
    Simt,
    Spirv,
    Glsl,
}

impl Emit {
    pub fn is_shader(self) -> bool {
        matches!(self, Emit::Spirv | Emit::Glsl)
    }
}

pub enum Product {
    Code(Box<Subject>),
    /// Claims of uniformity, and the module that they are about.
    Claims(Box<Claimed>, Arc<Printed>),
    Unsupported(String),
    Broke(Breakdown),
}

#[derive(Clone)]
pub struct Compiler {
    pub tool: Tool,
    pub emit: Emit,
    pub target: llvm::Target,
    /// There if the tool only prints what it takes for uniform.
    pub analysis: Option<Analysis>,
}

impl Compiler {
    pub fn extension(&self) -> &'static str {
        match self.emit {
            Emit::Llvm => "ll",
            Emit::Ptx => "ptx",
            Emit::Simt => "simt",
            Emit::Spirv => "spv",
            Emit::Glsl => "comp",
        }
    }

    /// A `.simt` file or a shader holds one kernel.
    pub fn batch_size(&self) -> usize {
        if matches!(self.emit, Emit::Llvm | Emit::Ptx) { 50 } else { 1 }
    }

    /// The compiler's input. The kernels' names have to differ.
    pub fn source(&self, kernels: &[Kernel]) -> Result<Vec<u8>, Unsupported> {
        let text = match (self.emit, kernels) {
            (Emit::Llvm, _) => {
                let dialect = llvm::Dialect { target: self.target, keeps_calls: true, has_tokens: true };
                llvm::write_module(kernels.iter().map(|kernel| (&*kernel.interface.name, kernel)), dialect)?
            }
            (Emit::Ptx, _) => ptx::write(kernels)?,
            (Emit::Simt, _) => kernels.iter().map(Kernel::to_string).collect(),
            (Emit::Spirv, [kernel]) => return Ok(shader::bytes_of(&shader::write_spirv(kernel)?)),
            (Emit::Glsl, [kernel]) => shader::write_glsl(kernel)?,
            (Emit::Spirv | Emit::Glsl, _) => return Err(Unsupported("a shader holds one kernel".into())),
        };
        Ok(text.into())
    }

    /// One run of the command on `source`.
    pub fn output(&self, source: &[u8], has_to_end: bool) -> Result<Result<String, Breakdown>, Error> {
        self.tool.output(source, self.extension(), has_to_end)
    }

    /// What one run makes of each kernel, or else of all together.
    pub fn compile_together(&self, kernels: &[Kernel]) -> Result<Result<Vec<Product>, Product>, Error> {
        let source = match self.source(kernels) {
            Ok(source) => source,
            Err(Unsupported(why)) => return Ok(Err(Product::Unsupported(why))),
        };
        let products = match &self.analysis {
            Some(analysis) => analysis
                .run(&String::from_utf8_lossy(&source), false)?
                .and_then(|printed| read_claims(printed.into(), kernels)),
            None => self.output(&source, false)?.and_then(|text| read(&text, kernels)),
        };
        Ok(products.map_err(Product::Broke))
    }

    /// What the compiler makes of each kernel. A batch that fails as a whole is split.
    pub fn compile(&self, kernels: &[Kernel]) -> Result<Vec<Product>, Error> {
        let part = match self.compile_together(kernels)? {
            Ok(products) => return Ok(products),
            Err(product) if kernels.len() == 1 || is_interrupted() => return Ok(vec![product]),
            // Halving would wait out the time limit at every level.
            Err(Product::Broke(breakdown)) if breakdown.signature == HANGS => 1,
            Err(Product::Broke(Breakdown { function: Some(name), .. })) => {
                match kernels.iter().position(|kernel| *kernel.interface.name == name) {
                    Some(suspect) => return self.compile_apart(kernels, suspect),
                    None => kernels.len().div_ceil(2),
                }
            }
            Err(_) => kernels.len().div_ceil(2),
        };
        let parts = kernels.chunks(part).map(|part| self.compile(part)).collect::<Result<Vec<_>, _>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// The `suspect` by itself, and all others together.
    fn compile_apart(&self, kernels: &[Kernel], suspect: usize) -> Result<Vec<Product>, Error> {
        let mut products = self.compile(&[&kernels[..suspect], &kernels[suspect + 1..]].concat())?;
        products.splice(suspect..suspect, self.compile(&kernels[suspect..=suspect])?);
        Ok(products)
    }
}

fn malformed(error: SyntaxError) -> Breakdown {
    Breakdown::invalid(&format!("line {}: {}", error.line, error.message))
}

fn or_refusal(read: Result<Product, Refusal>) -> Result<Product, Breakdown> {
    match read {
        Ok(product) => Ok(product),
        Err(Refusal::Unsupported { message, .. }) => Ok(Product::Unsupported(message)),
        Err(Refusal::Malformed(error)) => Err(malformed(error)),
    }
}

fn read_claims(printed: Arc<Printed>, kernels: &[Kernel]) -> Result<Vec<Product>, Breakdown> {
    let module = llvm::Module::parse(&printed.text).map_err(malformed)?.with_probes();
    let product = |Kernel { interface, .. }: &Kernel| {
        let source = module.output_of(&interface.name, interface)?;
        let claimed = printed.claimed(&module, &interface.name, source)?.on_input(interface);
        Ok(Product::Claims(Box::new(claimed), printed.clone()))
    };
    kernels.iter().map(|kernel| or_refusal(product(kernel))).collect()
}

/// Reads a compiler's output for `kernels`, whatever its language.
pub fn read(text: &str, kernels: &[Kernel]) -> Result<Vec<Product>, Breakdown> {
    if text.contains('\0') || Format::of(text).is_none() {
        return Err(Breakdown::invalid("it is neither LLVM IR, SPIR-V, a kernel, a machine program nor a listing"));
    }
    let file = File::parse(text, Default::default()).map_err(malformed)?;
    let product = |Kernel { interface, .. }: &Kernel| {
        let unit = file.find_output(&interface.name, kernels.len() == 1);
        let unit = unit.ok_or_else(|| Breakdown::invalid(&format!("it has no kernel `{}`", interface.name)))?;
        or_refusal(file.subject(unit, Some(interface), None).map(|subject| Product::Code(Box::new(subject))))
    };
    kernels.iter().map(product).collect()
}
