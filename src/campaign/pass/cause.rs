//! What a failure is put down to, so that each fault gets a group of its own.
//!
//! The best answer is a pass. `opt` and `llc` can be bisected, though only over the passes that may be left out, so
//! `llc` is also stopped after `fix-irreducible`, and tried without some of its other parts. For any other compiler,
//! the answer is what the kernel needs in order to fail. One fault may so get several groups.

use super::compiler::{Compiler, Emit, Product, read};
use super::judge::{Failed, Tested, judge, settings};
use crate::analysis::{Cfg, Cycles};
use crate::error::Error;
use crate::format::llvm::Target;
use crate::kernel::{Dest, Kernel, Op, OpKind, Space, Terminator};
use crate::outside::{Tool, llvm};

/// Parts of the AMDGPU back end that bisection cannot leave out: the option that does, and one that has to be in the
/// command for the part to run.
const PARTS_OF_LLC: [(&str, &str, &str); 2] =
    [("GlobalISel", "-global-isel=0", "global-isel"), ("spills of SGPRs", "-amdgpu-spill-sgpr-to-vgpr=0", "")];

type IsOfKind = fn(&Kernel, &Op) -> bool;

/// Kinds of operation that a kernel still ends without.
const INGREDIENTS: [(&str, IsOfKind); 6] = [
    ("atomics", |_, op| matches!(op.kind, OpKind::Atomic { .. })),
    ("collectives", |_, op| op.reads_mask()),
    ("floats", |_, op| matches!(op.kind, OpKind::Compute { opcode, .. } if opcode.is_float())),
    ("vectors", |kernel, op| matches!(op.dest(), Some(Dest::Reg(reg)) if kernel.registers[reg].starts_with("vec"))),
    ("private memory", |kernel, op| accesses(kernel, op, Space::Private)),
    ("shared memory", |kernel, op| accesses(kernel, op, Space::Shared)),
];

fn accesses(kernel: &Kernel, op: &Op, space: Space) -> bool {
    op.location().and_then(|at| at.buffer).is_some_and(|buffer| kernel.interface.buffers[buffer].space == space)
}

fn option_name(word: &str) -> Option<&str> {
    word.trim_start_matches('-').split('=').next()
}

fn is_irreducible(kernel: &Kernel) -> bool {
    Cycles::of(&Cfg::of(kernel)).is_irreducible()
}

pub fn shape(kernel: &Kernel) -> &'static str {
    if is_irreducible(kernel) { "irreducible" } else { "reducible" }
}

impl Compiler {
    fn is_amd_llc(&self) -> bool {
        self.emit == Emit::Llvm && self.target == Target::Amdgcn && llvm::kind_of(&self.tool) == Some("llc")
    }

    /// Whether `kernel` fails as `like` does, in a file of its own.
    fn fails_alike(&self, like: &Failed, kernel: &Kernel) -> Result<bool, Error> {
        let products = self.compile(std::slice::from_ref(kernel))?;
        Ok(products.iter().any(|product| like.recurs(kernel, product).is_some()))
    }

    /// The pass or the part of LLVM that is to blame.
    pub fn culprit(&self, failed: &Failed) -> Result<Option<String>, Error> {
        if failed.breakdown.is_some() || self.analysis.is_some() {
            return Ok(None);
        }
        if self.is_amd_llc() && is_irreducible(&failed.kernel) && self.is_wrong_once_reducible(failed)? {
            return Ok(Some("fix-irreducible".into()));
        }
        if let Some(pass) = self.guilty_pass(failed)? {
            return Ok(Some(pass));
        }
        for (part, off, needed) in PARTS_OF_LLC {
            let mut command = self.tool.command();
            if !self.is_amd_llc() || !command.words.iter().any(|word| word.contains(needed)) {
                continue;
            }
            // LLVM takes an option only once.
            command.words.retain(|word| option_name(word) != option_name(off));
            let tool = Tool::new(command, self.tool.timeout).with_options(&[off]);
            let without = Compiler { tool, ..self.clone() };
            if !without.fails_alike(failed, &failed.kernel)? {
                return Ok(Some(part.into()));
            }
        }
        Ok(None)
    }

    /// Whether `llc` has gone wrong by the end of `fix-irreducible`, and not before it.
    fn is_wrong_once_reducible(&self, failed: &Failed) -> Result<bool, Error> {
        let kernels = std::slice::from_ref(&failed.kernel);
        let Ok(source) = self.source(kernels) else { return Ok(false) };
        let is_wrong = |stop: &str| -> Result<bool, Error> {
            // Lowered arguments are read from a segment that only a listing has.
            let tool = self.tool.with_options(&[stop, "-amdgpu-ir-lower-kernel-arguments=0"]);
            let Some(module) = tool.output(&source, "ll", false)?.ok().and_then(|mir| llvm::module_in_mir(&mir)) else {
                return Ok(false);
            };
            // What does not read is IR that the pass has broken.
            let Ok(products) = read(&module, kernels) else { return Ok(true) };
            let settings = settings(&failed.kernel, 0);
            Ok(products.iter().any(|product| matches!(judge(&failed.kernel, product, &settings).0, Tested::Failed(_))))
        };
        Ok(is_wrong("-stop-after=fix-irreducible")? && !is_wrong("-stop-before=fix-irreducible")?)
    }

    /// The first pass of an LLVM tool after which the kernel fails.
    fn guilty_pass(&self, failed: &Failed) -> Result<Option<String>, Error> {
        let kernels = std::slice::from_ref(&failed.kernel);
        let (Ok(source), Some(_)) = (self.source(kernels), llvm::kind_of(&self.tool)) else { return Ok(None) };
        llvm::bisect(&self.tool, &String::from_utf8_lossy(&source), |output| {
            match output.and_then(|text| read(&text, kernels)) {
                Ok(products) => products.iter().any(|product| failed.recurs(&failed.kernel, product).is_some()),
                // A pass that leaves broken IR is to blame for what a later one makes of it.
                Err(_) => true,
            }
        })
    }

    /// What the kernel cannot do without and still fail. `product` is what the compiler made of it.
    pub fn needs(&self, failed: &Failed, product: &Product) -> Result<String, Error> {
        let (mut kernel, mut needs) = (failed.kernel.clone(), vec![shape(&failed.kernel)]);
        if kernel.interface.launch.block.is_some() {
            return Ok(needs.concat());
        }
        let mut alone = kernel.clone();
        alone.interface.lanes = 1;
        if failed.recurs(&alone, product).is_some() {
            needs.push("in one lane");
        }
        let mut try_without = |name, kernel: &mut Kernel, smaller: Kernel| -> Result<(), Error> {
            if smaller == *kernel {
                return Ok(());
            }
            match self.fails_alike(failed, &smaller)? {
                true => *kernel = smaller,
                false => needs.push(name),
            }
            Ok(())
        };
        let mut smaller = kernel.clone();
        for block in &mut smaller.blocks {
            if let Terminator::Call { next, .. } = block.terminator {
                block.terminator = Terminator::Jump(next);
            }
        }
        try_without("calls", &mut kernel, smaller)?;
        for (name, is_of_kind) in INGREDIENTS {
            let mut smaller = kernel.clone();
            for block in &mut smaller.blocks {
                block.ops.retain(|op| !is_of_kind(&kernel, op));
            }
            try_without(name, &mut kernel, smaller)?;
        }
        Ok(needs.join(", "))
    }
}
