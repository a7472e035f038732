//! A kernel's functions, their basic blocks and their phis.

use std::collections::BTreeSet;
use std::fmt::Write;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::function::{Int, Writer};
use super::operations::verify_writable;
use super::routines::{self, Routine, Routines};
use super::tokens::Tokens;
use super::vectors::{VectorOp, group_phis, type_of};
use super::{Dialect, ssa};
use crate::analysis::{Cfg, Liveness};
use crate::kernel::{BlockId, Kernel, Op, OpKind, Operand, Reg, Terminator};
use crate::transform::{Calls, Unsupported, prepare, with_only_ids};

/// The same kernel with no case listed twice and no edge to the entry, and with no calls unless it `keeps_calls`.
fn normalized(kernel: &Kernel, keeps_calls: bool) -> Result<Kernel, Unsupported> {
    let inlines = kernel.has_calls() && (!keeps_calls || routines::meets_in_subroutine(kernel));
    let mut kernel = if inlines { prepare(kernel, Calls::Inline)? } else { kernel.clone() };
    for block in &mut kernel.blocks {
        block.ops.retain(|op| !matches!(op.kind, OpKind::Mark(_)));
        if let Terminator::Switch { cases, .. } = &mut block.terminator {
            let mut seen = FxHashSet::default();
            cases.retain(|&(case, _)| seen.insert(case));
        }
    }
    if kernel.blocks.iter().any(|block| block.terminator.successors().any(|next| next == Kernel::ENTRY)) {
        kernel.add_block("start", Vec::new(), Terminator::Jump(Kernel::ENTRY));
        kernel.blocks.raw.rotate_right(1);
        for block in &mut kernel.blocks {
            block.terminator.rename(|id| id + 1);
        }
    }
    Ok(kernel)
}

/// The function `name`, after those that it calls.
pub fn write(
    name: &str,
    kernel: &Kernel,
    dialect: Dialect,
    declarations: &mut BTreeSet<String>,
) -> Result<String, Unsupported> {
    let kernel = normalized(&*with_only_ids(kernel)?, dialect.keeps_calls)?;
    kernel.ops().try_for_each(|op| verify_writable(op, dialect.target))?;
    let widths = ssa::register_widths(&kernel);
    let Routines { all, passed } = routines::split(&kernel, &widths)?;
    let passed = passed.into_iter().map(|reg| (reg, widths[reg])).collect();
    let functions = Functions { name, dialect, widths, passed };
    Ok(all.iter().map(|routine| functions.write(routine, declarations)).collect::<Vec<_>>().join("\n"))
}

/// What the functions of one kernel have in common.
struct Functions<'a> {
    name: &'a str,
    dialect: Dialect,
    widths: IndexVec<Reg, u8>,
    passed: Vec<(Reg, u8)>,
}

/// A basic block that has been written, but for its phis.
#[derive(Clone, Default)]
struct Written {
    phi_names: Vec<SmolStr>,
    body: String,
    at_end: FxHashMap<Reg, Int>,
    /// What it gives to each phi of its successors.
    passed_on: FxHashMap<Vec<Reg>, String>,
}

impl Functions<'_> {
    fn subroutine_name(&self, first: BlockId) -> String {
        format!("{}.routine{}", self.name, first.index())
    }

    fn write(&self, routine: &Routine, declarations: &mut BTreeSet<String>) -> String {
        let (kernel, widths) = (&routine.kernel, &self.widths);
        let (cfg, liveness) = (Cfg::of(kernel), Liveness::of(kernel));
        let phis: IndexVec<BlockId, Vec<Vec<Reg>>> =
            ssa::place_phis(kernel, &cfg, &liveness).iter().map(|phis| group_phis(kernel, widths, phis)).collect();
        let mut tokens = if self.dialect.has_tokens { Tokens::of(kernel, &cfg) } else { None };
        let mut writer = Writer::new(kernel, self.dialect.target, declarations);
        let mut text = match routine.first {
            Some(first) => writer.subroutine_prologue(&self.subroutine_name(first), &self.passed),
            None => writer.prologue(self.name),
        };
        let labels: IndexVec<BlockId, SmolStr> = kernel.blocks.iter().map(|block| writer.fresh(&block.name)).collect();
        let mut written = index_vec![Written::default(); cfg.len()];
        for &id in cfg.order() {
            let (block, mut own) = (&kernel.blocks[id], Written::default());
            // Where there is no phi, every predecessor holds the same value.
            if let Some(from) = cfg.predecessors(id).min_by_key(|&from| cfg.rank(from)) {
                let live = written[from].at_end.iter().filter(|(reg, _)| liveness.live_in[id].contains(reg.index()));
                writer.values = live.map(|(&reg, value)| (reg, value.clone())).collect();
            }
            if let Some(tokens) = &mut tokens {
                tokens.enter(id, &mut writer);
            }
            for registers in &phis[id] {
                let name = writer.fresh(&kernel.registers[registers[0]]);
                writer.unpack(&name, registers, widths[registers[0]]);
                own.phi_names.push(name);
            }
            let unreachable = block.is_unreachable();
            operations(&mut writer, &block.ops[..block.ops.len() - usize::from(unreachable)]);
            if let Some(&callee) = routine.calls.get(&id) {
                writer.call_subroutine(&self.subroutine_name(callee), &self.passed);
            }
            for registers in cfg.successors(id).flat_map(|next| &phis[next]) {
                writer.stem = kernel.registers[registers[0]].clone();
                let elements: Vec<Operand> = registers.iter().map(|&reg| reg.into()).collect();
                own.passed_on.entry(registers.clone()).or_insert_with(|| writer.pack(&elements, widths[registers[0]]));
            }
            writer.stem = "c".into();
            match block.terminator {
                _ if unreachable => writer.statement(format_args!("unreachable")),
                Terminator::Exit if routine.first.is_some() => writer.return_from_subroutine(&self.passed),
                _ => writer.terminator(&block.terminator, &labels),
            }
            (own.body, own.at_end) = (std::mem::take(&mut writer.body), std::mem::take(&mut writer.values));
            written[id] = own;
        }

        // Our own reader needs each token before its uses.
        let in_kernel_order = || kernel.blocks.indices().filter(|&id| cfg.is_reachable(id)).collect();
        let order: Vec<BlockId> = if tokens.is_some() { cfg.order().to_vec() } else { in_kernel_order() };
        for id in order {
            _ = writeln!(text, "{}:", &labels[id][1..]);
            for (registers, name) in phis[id].iter().zip(&written[id].phi_names) {
                let entry = |from: BlockId| format!("[ {}, {} ]", written[from].passed_on[registers], labels[from]);
                let entries: Vec<String> = cfg.predecessors(id).map(entry).collect();
                let of = type_of(registers.len(), widths[registers[0]]);
                _ = writeln!(text, "  {name} = phi {of} {}", entries.join(", "));
            }
            text += &written[id].body;
        }
        text + "}\n"
    }
}

fn operations(writer: &mut Writer, mut ops: &[Op]) {
    while let [first, rest @ ..] = ops {
        if let Some(vector) = VectorOp::at_start(writer.kernel, ops) {
            writer.vector_operation(&vector);
            ops = &ops[vector.elements.len()..];
        } else {
            writer.operation(first);
            ops = rest;
        }
    }
}
