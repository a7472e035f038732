//! Where phis go, after Cytron et al., and how wide each register is.

use index_vec::{IndexVec, index_vec};

use crate::analysis::{Cfg, Dominators, Liveness};
use crate::kernel::{BlockId, Collective, Dest, Kernel, Op, OpKind, Opcode, Operand, Reg};

fn assigned(op: &Op) -> Option<Reg> {
    if let Some(Dest::Reg(reg)) = op.dest() { Some(reg) } else { None }
}

/// For each block, the live registers whose definitions meet there. The entry has no predecessor.
pub fn place_phis(kernel: &Kernel, cfg: &Cfg, liveness: &Liveness) -> IndexVec<BlockId, Vec<Reg>> {
    let dominators = Dominators::of(cfg);
    let mut frontiers: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); cfg.len()];
    let mut assigners: IndexVec<Reg, Vec<BlockId>> = index_vec![Vec::new(); kernel.registers.len()];
    for &join in cfg.order() {
        for reg in kernel.blocks[join].ops.iter().filter_map(assigned) {
            assigners[reg].push(join);
        }
        for from in cfg.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) = runner
                && runner != dominators.immediate(join)
                && frontiers[block].last() != Some(&join)
            {
                frontiers[block].push(join);
                runner = dominators.immediate(block);
            }
        }
    }
    let mut phis: IndexVec<BlockId, Vec<Reg>> = index_vec![Vec::new(); cfg.len()];
    for (reg, mut work) in assigners.into_iter_enumerated() {
        while let Some(block) = work.pop() {
            for &join in &frontiers[block] {
                if liveness.live_in[join].contains(reg.index()) && phis[join].last() != Some(&reg) {
                    phis[join].push(reg);
                    work.push(join);
                }
            }
        }
    }
    phis
}

/// For each register, a width that holds all that is assigned to it.
pub fn register_widths(kernel: &Kernel) -> IndexVec<Reg, u8> {
    let mut widths = index_vec![1; kernel.registers.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for op in kernel.ops() {
            let Some(reg) = assigned(op) else { continue };
            let width = result_width(kernel, op, &widths);
            changed |= width > widths[reg];
            widths[reg] = widths[reg].max(width);
        }
    }
    widths
}

fn result_width(kernel: &Kernel, op: &Op, widths: &IndexVec<Reg, u8>) -> u8 {
    let width_of = |operand| match operand {
        Operand::Reg(reg) => widths[reg],
        Operand::Arg(argument) => kernel.interface.arguments[argument].width,
        Operand::Imm(0 | 1) => 1,
        Operand::Lane | Operand::Imm(..=0xffff_ffff) => 32,
        _ => 64,
    };
    match op.kind {
        OpKind::Compute { opcode, width, args, .. } => {
            let data = &args[usize::from(opcode == Opcode::Select)..opcode.arity()];
            let is_boolean = keeps_booleans(opcode) && data.iter().all(|&arg| width_of(arg) == 1);
            if is_boolean { 1 } else { opcode.result_width(width) }
        }
        OpKind::Collective { collective: Collective::Readfirst | Collective::Shuffle, args, .. } => width_of(args[0]),
        _ => op.location().map_or(64, |at| at.width),
    }
}

/// Whether `opcode` gives the same at one bit as at any width, when its data are 0 or 1.
pub fn keeps_booleans(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Mov | Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Andn | Opcode::Select)
}
