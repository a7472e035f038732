//! Takes kernels through an outside compiler, many to a file, and reads back what it made of each.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::process::{Failure, Template};
use crate::campaign::Error;
use crate::format::{File, Format, Refusal, llvm, ptx};
use crate::kernel::{Kernel, SyntaxError};
use crate::run::Subject;
use crate::transform::Unsupported;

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
}

/// The signature of a compiler that passes the time limit.
pub const HANGS: &str = "hangs";

/// A compiler's failure to give any code.
#[derive(Clone, Debug)]
pub struct Breakdown {
    /// The same for breakdowns that look alike.
    pub signature: String,
    pub message: String,
}

pub enum Product {
    Code(Box<Subject>),
    Unsupported(String),
    Broke(Breakdown),
}

#[derive(Clone)]
pub struct Compiler {
    pub command: Template,
    pub emit: Emit,
    pub target: llvm::Target,
    pub timeout: Duration,
    /// Set once `opt` has aborted because a second run of `instcombine` would find more to do. That check is for
    /// LLVM's own tests, and no pipeline has it.
    pub skips_fixpoint_check: Arc<AtomicBool>,
}

/// The line of a compiler's complaint that says most: the error itself, or else the pass that crashed.
fn gist(log: &str) -> &str {
    let is_noise =
        |line: &&str| ["PLEASE submit", "Stack dump", "0.\t", "BISECT"].iter().any(|start| line.starts_with(start));
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty() && !line.contains("warning:"));
    let first = lines.next().filter(|line| !is_noise(line));
    let pass = || {
        log.lines().rfind(|line| line.contains("Running pass")).map(|line| line.split(" on ").next().unwrap_or(line))
    };
    let line = first.or_else(|| pass()?.split_once('\t').map(|(_, pass)| pass)).unwrap_or("");
    line.char_indices().nth(200).map_or(line, |(end, _)| &line[..end])
}

/// `text` without what differs from kernel to kernel: numbers, and the names of values.
fn generalized(text: &str) -> String {
    let is_particular = |word: &&str| word.contains(['%', '@']) || word.contains(|c: char| c.is_ascii_digit());
    text.split_whitespace().filter(|word| !is_particular(word)).take(16).collect::<Vec<_>>().join(" ")
}

impl Breakdown {
    fn new(failure: &Failure, log: &str) -> Breakdown {
        let is_hang = matches!(failure, Failure::Hung(_));
        let said = if is_hang || *failure == Failure::Flooded { "" } else { gist(log) };
        let what = if is_hang { HANGS.into() } else { failure.to_string() };
        let colon = if said.is_empty() { "" } else { ": " };
        let signature = format!("{what}{colon}{}", generalized(said));
        Breakdown { signature, message: format!("the compiler {failure}{colon}{said}") }
    }

    fn invalid(why: &str) -> Breakdown {
        let signature =
            format!("invalid output: {}", generalized(why.split('`').step_by(2).collect::<String>().as_str()));
        Breakdown { signature, message: format!("the compiler's output is invalid: {why}") }
    }
}

impl Compiler {
    pub fn extension(&self) -> &'static str {
        match self.emit {
            Emit::Llvm => "ll",
            Emit::Ptx => "ptx",
            Emit::Simt => "simt",
        }
    }

    /// A `.simt` file holds one kernel.
    pub fn batch_size(&self) -> usize {
        if self.emit == Emit::Simt { 1 } else { 50 }
    }

    /// The compiler's input. The kernels' names have to differ.
    pub fn source(&self, kernels: &[Kernel]) -> Result<String, Unsupported> {
        match self.emit {
            Emit::Llvm => {
                llvm::write_module(kernels.iter().map(|kernel| (&*kernel.interface.name, kernel)), self.target)
            }
            Emit::Ptx => ptx::write(kernels),
            Emit::Simt => Ok(kernels.iter().map(Kernel::to_string).collect()),
        }
    }

    /// The command as it is run.
    pub fn words(&self) -> Template {
        let skips = self.skips_fixpoint_check.load(Ordering::Relaxed);
        let word = |word: &String| match skips && word.contains("passes") && !word.contains("instcombine<") {
            true => word
                .replace("instcombine", "instcombine<no-verify-fixpoint>")
                .replace("aggressive-instcombine<no-verify-fixpoint>", "aggressive-instcombine"),
            false => word.clone(),
        };
        Template(self.command.0.iter().map(word).collect())
    }

    /// One run of the command on `source`.
    pub fn output(&self, source: &str, has_to_end: bool) -> Result<Result<String, Breakdown>, Error> {
        let words = self.words();
        let mut finished = words.run(source, self.extension(), self.timeout, has_to_end)?;
        if finished.output.is_err() && finished.log.contains("instcombine<no-verify-fixpoint>") {
            self.skips_fixpoint_check.store(true, Ordering::Relaxed);
            if self.words() != words {
                finished = self.words().run(source, self.extension(), self.timeout, has_to_end)?;
            }
        }
        Ok(finished.output.map_err(|failure| Breakdown::new(&failure, &finished.log)))
    }

    /// What one run makes of each kernel, or else of all together.
    pub fn compile_together(&self, kernels: &[Kernel]) -> Result<Result<Vec<Product>, Product>, Error> {
        Ok(match self.source(kernels) {
            Ok(source) => self.output(&source, false)?.and_then(|text| read(&text, kernels)).map_err(Product::Broke),
            Err(Unsupported(why)) => Err(Product::Unsupported(why)),
        })
    }

    /// What the compiler makes of each kernel. A batch that fails as a whole is split.
    pub fn compile(&self, kernels: &[Kernel]) -> Result<Vec<Product>, Error> {
        let part = match self.compile_together(kernels)? {
            Ok(products) => return Ok(products),
            Err(product) if kernels.len() == 1 || super::process::is_interrupted() => return Ok(vec![product]),
            // Halving would wait out the time limit at every level.
            Err(Product::Broke(breakdown)) if breakdown.signature == HANGS => 1,
            Err(_) => kernels.len().div_ceil(2),
        };
        let parts = kernels.chunks(part).map(|part| self.compile(part)).collect::<Result<Vec<_>, _>>()?;
        Ok(parts.into_iter().flatten().collect())
    }
}

/// Reads a compiler's output for `kernels`, whatever its language.
pub fn read(text: &str, kernels: &[Kernel]) -> Result<Vec<Product>, Breakdown> {
    if text.starts_with("BC") && Format::of(text).is_none() {
        return Err(Breakdown::invalid("it is LLVM bitcode: add -S to the command"));
    }
    if text.contains('\0') || Format::of(text).is_none() {
        return Err(Breakdown::invalid("it is neither LLVM IR, a kernel, a machine program nor a listing"));
    }
    let malformed = |error: SyntaxError| Breakdown::invalid(&format!("line {}: {}", error.line, error.message));
    let file = File::parse(text, Default::default()).map_err(malformed)?;
    let product = |Kernel { interface, .. }: &Kernel| {
        let unit = file.find_output(&interface.name, kernels.len() == 1);
        let unit = unit.ok_or_else(|| Breakdown::invalid(&format!("it has no kernel `{}`", interface.name)))?;
        match file.subject(unit, Some(interface), None) {
            Ok(subject) => Ok(Product::Code(Box::new(subject))),
            Err(Refusal::Unsupported { message, .. }) => Ok(Product::Unsupported(message)),
            Err(Refusal::Malformed(error)) => Err(malformed(error)),
        }
    };
    kernels.iter().map(product).collect()
}
