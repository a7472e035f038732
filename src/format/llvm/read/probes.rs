//! Probes, which let a run see what each value of a function holds in the lanes that compute it together.
//!
//! A probe is a `readfirst` whose result nothing reads. It changes no value, but lanes have to meet there.

use rustc_hash::FxHashMap;

use super::Module;
use super::lex::{Token, readable};
use super::reader::Reader;
use crate::kernel::{Collective, Dest, Kernel, Op, Operand, Reg, Terminator};

/// How the name of a probe's register starts.
const OF_VALUE: &str = "probe of value ";
const OF_BRANCH: &str = "probe of branch ";

/// What a probe looks at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Probed {
    /// The value of this name, as it is spelt after `%` and between quotes.
    Value(String),
    /// The condition at the end of this basic block.
    Branch(String),
}

impl Module<'_> {
    /// The same module, whose functions get probes when they are read.
    pub fn with_probes(mut self) -> Self {
        self.has_probes = true;
        self
    }
}

impl Reader<'_> {
    fn probe(&self, name: impl Fn() -> String, parts: &[Operand]) {
        // What is known of a function does not hold for the bodies that are inlined into it.
        if !self.module.has_probes || self.frame.path.len() > 1 {
            return;
        }
        for &part in parts.iter().filter(|part| matches!(part, Operand::Reg(_) | Operand::Arg(_) | Operand::Lane)) {
            let probe = self.code.kernel.borrow_mut().add_register(name());
            self.code.push(Op::collective(probe, Collective::Readfirst, &[part]));
        }
    }

    pub fn probe_value(&self, name: Option<&Token>, parts: &[Operand]) {
        if let Some(name) = name {
            self.probe(|| format!("{OF_VALUE}{}", name.text), parts);
        }
    }

    pub fn probe_branch(&self, block: &str, terminator: &Terminator) {
        self.probe(|| format!("{OF_BRANCH}{}", readable(block)), terminator.condition().as_slice());
    }
}

/// Takes out the probes that are not `wanted`, and gives the others by their registers.
pub fn keep_probes(kernel: &mut Kernel, wanted: impl Fn(&Probed) -> bool) -> FxHashMap<Reg, Probed> {
    let mut kept = FxHashMap::default();
    for block in &mut kernel.blocks {
        block.ops.retain(|op| {
            let Some(Dest::Reg(reg)) = op.dest() else { return true };
            let name = &kernel.registers[reg];
            let probed = match (name.strip_prefix(OF_VALUE), name.strip_prefix(OF_BRANCH)) {
                (Some(value), _) => Probed::Value(value.into()),
                (_, Some(block)) => Probed::Branch(block.into()),
                _ => return true,
            };
            let is_wanted = wanted(&probed);
            if is_wanted {
                kept.insert(reg, probed);
            }
            is_wanted
        });
    }
    kept
}
