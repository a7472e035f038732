//! LLVM's uniformity analysis, held against execution.
//!
//! `opt` says which values and branches it takes for uniform. The reader puts a probe on each, and `check` looks for
//! two lanes that differ at one. A false claim often compiles to right code all the same, so `exploit` then gives the
//! value to the operations that rely on the claim.

mod claims;
mod exploit;

use rustc_hash::FxHashMap;

pub use claims::{Analysis, Printed};
pub use exploit::pins_of;

use crate::analysis::{Cfg, Cycles};
use crate::check::{self, Outcome, Settings};
use crate::format::llvm::Probed;
use crate::kernel::{Interface, Line, Reg, Source};
use crate::run::{Origin, Runner};

/// One function, with a probe on all that is called uniform.
pub struct Claimed {
    source: Source,
    probes: FxHashMap<Reg, Probed>,
}

/// What is called uniform and is not.
pub struct FalseClaim {
    pub about: Probed,
    pub line: Line,
    is_in_cycle: bool,
}

impl Claimed {
    /// The same, to be run on `input` and some variations. The function was read as the IR of a kernel with that input.
    pub fn on_input(mut self, input: &Interface) -> Claimed {
        let bound = Runner::of_kernel(&self.source.kernel, Origin::Written).bind(input).into_owned();
        (self.source.kernel.interface, self.source.is_declared) = (bound, true);
        self
    }

    pub fn count(&self) -> usize {
        self.probes.len()
    }

    pub fn check(&self, settings: &Settings) -> (Outcome, Option<FalseClaim>) {
        let words = |probed: &Probed| match probed {
            Probed::Value(name) => format!("`%{name}`"),
            Probed::Branch(block) => format!("the condition of the branch in `{block}`"),
        };
        let claims = self.probes.iter().map(|(&probe, probed)| (probe, words(probed))).collect();
        let (outcome, refuted) = check::check_claims(&self.source, &claims, settings);
        let Some(refuted) = refuted else { return (outcome, None) };
        let kernel = &self.source.kernel;
        let block = kernel.blocks.position(|block| block.ops.iter().any(|op| op.dest() == Some(refuted.probe.into())));
        let is_in_cycle = block.is_some_and(|block| Cycles::of(&Cfg::of(kernel)).innermost(block).is_some());
        (outcome, Some(FalseClaim { about: self.probes[&refuted.probe].clone(), line: refuted.line, is_in_cycle }))
    }
}

impl FalseClaim {
    /// Which rule of the analysis has failed, as far as the instruction in `text` tells.
    pub fn kind(&self, text: &str) -> String {
        let what = match self.about {
            Probed::Branch(_) => "a branch",
            Probed::Value(_) if self.instruction(text).contains(" = phi ") => "a phi",
            Probed::Value(_) if self.instruction(text).contains(" call ") => "a call",
            Probed::Value(_) => "an operation",
        };
        format!("{what} {} is called uniform", if self.is_in_cycle { "in a cycle" } else { "outside all cycles" })
    }

    fn instruction<'a>(&self, text: &'a str) -> &'a str {
        self.line.number().and_then(|number| text.lines().nth(number - 1)).unwrap_or_default()
    }
}
