//! LLVM's uniformity analysis, held against execution.
//!
//! `opt` says which values and branches it takes for uniform. The reader puts a probe on each, and `check` looks for
//! two lanes that differ at one. A false claim often compiles to right code all the same, so `exploit` then gives the
//! value to the operations that rely on the claim.

mod claims;
mod exploit;

use rustc_hash::FxHashMap;

pub use claims::{Analysis, Printed};
pub use exploit::{WrongCode, pins_of};

use crate::check::{self, Outcome, Settings};
use crate::format::llvm::Probed;
use crate::kernel::{Line, Reg, Source};

/// One function, with a probe on all that is called uniform.
pub struct Claimed {
    source: Source,
    probes: FxHashMap<Reg, Probed>,
}

/// What is called uniform and is not.
pub struct FalseClaim {
    pub about: Probed,
    pub line: Line,
}

impl Claimed {
    pub fn source(&self) -> &Source {
        &self.source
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
        (outcome, refuted.map(|refuted| FalseClaim { about: self.probes[&refuted.probe].clone(), line: refuted.line }))
    }
}

impl FalseClaim {
    /// Which rule of the analysis has failed, as far as the instruction in `text` tells.
    pub fn kind(&self, text: &str) -> &'static str {
        match self.about {
            Probed::Branch(_) => "a branch",
            Probed::Value(_) if self.instruction(text).contains(" = phi ") => "a phi",
            Probed::Value(_) if self.instruction(text).contains(" call ") => "a call",
            Probed::Value(_) => "an operation",
        }
    }

    fn instruction<'a>(&self, text: &'a str) -> &'a str {
        self.line.number().and_then(|number| text.lines().nth(number - 1)).unwrap_or_default()
    }
}
