//! Mutants of the user's own LLVM IR, with other control flow and other conditions that diverge.
//!
//! A mutant is valid IR, but may hang or have undefined behaviour. Whoever uses it has to run it first.

mod changes;

use rand::RngExt;

use super::Rng;
use crate::format::llvm::outline::{Item, Module, spans};
use changes::{Ids, Mutator};

/// By how the target's triple starts.
const IDS: [(&str, Ids); 2] = [
    ("\"amdg", ["llvm.amdgcn.workitem.id.x", "llvm.amdgcn.workgroup.id.x"]),
    ("\"nvptx", ["llvm.nvvm.read.ptx.sreg.tid.x", "llvm.nvvm.read.ptx.sreg.ctaid.x"]),
];
const MOST_CHANGES: usize = 4;
/// How often a place is picked for those.
const TRIES: usize = 24;

/// One function, in a module that has only what it needs.
pub struct Seed {
    pub function: String,
    module: Module,
    ids: Ids,
}

pub struct Mutant {
    pub text: String,
    pub changes: Vec<&'static str>,
}

fn mentions(item: &Item, symbol: &str) -> bool {
    item.lines().any(|line| spans(line, &['@']).any(|span| line[span] == *symbol))
}

impl Seed {
    /// A seed for each of `functions`, if `text` is for a GPU.
    pub fn all(text: &str, functions: &[&str]) -> Vec<Seed> {
        let triple = text.lines().find(|line| line.starts_with("target triple")).unwrap_or_default();
        let Some(&(_, ids)) = IDS.iter().find(|(start, _)| triple.contains(start)) else { return Vec::new() };
        // Mutants read the ids that these attributes say are not read.
        let text =
            text.replace("\"amdgpu-no-workitem-id-x\"", "nounwind").replace("\"amdgpu-no-workgroup-id-x\"", "nounwind");
        let mut whole = Module::new(&text, None);
        for id in ids {
            if !whole.items.iter().any(|item| item.symbol() == Some(&format!("@{id}"))) {
                whole.items.push(Item { head: format!("declare i32 @{id}()"), blocks: Vec::new() });
            }
        }
        let seed = |function: &&str| {
            let (mut module, symbol) = (whole.clone(), format!("@{function}"));
            while let Some(unused) = module.items.iter().position(|item| {
                let is_used =
                    |name: &str| module.items.iter().any(|other| other.head != item.head && mentions(other, name));
                !item.blocks.is_empty() && item.symbol().is_some_and(|name| name != symbol && !is_used(name))
            }) {
                module.items.remove(unused);
            }
            let is_there = module.items.iter().any(|item| item.symbol() == Some(&symbol) && !item.blocks.is_empty());
            is_there.then(|| Seed { function: function.to_string(), module, ids })
        };
        functions.iter().filter_map(seed).collect()
    }

    /// `None` if no change could be made.
    pub fn mutant(&self, rng: &mut Rng) -> Option<Mutant> {
        let (mut module, symbol) = (self.module.clone(), format!("@{}", self.function));
        let function = module.items.iter_mut().find(|item| item.symbol() == Some(&symbol))?;
        let mut mutator = Mutator::new(function, self.ids);
        let (wanted, mut changes) = (rng.random_range(1..=MOST_CHANGES), Vec::new());
        for _ in 0..TRIES {
            if changes.len() < wanted {
                changes.extend(mutator.try_change(rng));
            }
        }
        (!changes.is_empty()).then(|| Mutant { text: module.to_string(), changes })
    }
}
