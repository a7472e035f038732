//! What a proof needs to know of the kernel, whichever program it is about.

use index_vec::{IndexVec, index_vec};

use crate::analysis::Liveness;
use crate::kernel::{ArgValue, BlockId, Dest, Kernel, Op, OpKind, Operand, Reg, Terminator};
use crate::transform::{Unsupported, callers_first};

/// How a value can differ between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// It is one value all through the execution.
    Invariant,
    /// It depends on neither the lane nor memory, but can depend on the path that a lane took.
    ByPath,
    Any,
}

pub struct Facts<'a> {
    pub kernel: &'a Kernel,
    pub is_reachable: IndexVec<BlockId, bool>,
    /// The registers that may be read before they are written, in order.
    pub need_zero: Vec<Reg>,
    /// How many bits of each register can be set. 0 if nothing writes it.
    pub widths: IndexVec<Reg, u8>,
    spreads: IndexVec<Reg, Spread>,
}

impl Facts<'_> {
    pub fn of(kernel: &Kernel) -> Result<Facts<'_>, Unsupported> {
        let routines = kernel.routines().map_err(|error| Unsupported(error.message))?;
        if kernel.has_calls() {
            callers_first(kernel, &routines)?;
        }
        let reachable = || kernel.blocks.iter().zip(&routines).filter(|(_, routine)| routine.is_some());
        let ops = || reachable().flat_map(|(block, _)| &block.ops);
        if ops().any(Op::waits) {
            return Err(Unsupported(
                "with free branches, lanes need not agree on reaching a syncwarp or barrier".into(),
            ));
        }
        if kernel.blocks.len() * kernel.registers.len() > 1 << 30 {
            return Err(Unsupported("the kernel has too many blocks and registers for a proof over all paths".into()));
        }
        let need_zero: Vec<Reg> = Liveness::of(kernel).live_in[Kernel::ENTRY].ones().map(Reg::new).collect();
        let mut facts = Facts {
            kernel,
            is_reachable: routines.iter().map(Option::is_some).collect(),
            widths: index_vec![0; kernel.registers.len()],
            spreads: index_vec![Spread::Invariant; kernel.registers.len()],
            need_zero,
        };
        let mut readers = index_vec![Vec::new(); kernel.registers.len()];
        let mut work = Vec::new();
        for op in ops() {
            let Some(Dest::Reg(dest)) = op.dest() else { continue };
            let (width, mut spread) = match op.kind {
                OpKind::Compute { opcode, width, .. } => (opcode.result_width(width), Spread::Invariant),
                _ => (op.location().map_or(64, |at| at.width), Spread::Any),
            };
            if facts.widths[dest] > 0 || facts.need_zero.binary_search(&dest).is_ok() {
                spread = spread.max(Spread::ByPath);
            }
            facts.widths[dest] = facts.widths[dest].max(width);
            for operand in op.operands() {
                match operand {
                    Operand::Reg(source) => readers[source].push(dest),
                    _ => spread = spread.max(facts.spread(operand)),
                }
            }
            work.push((dest, spread));
        }
        while let Some((reg, spread)) = work.pop() {
            if spread > facts.spreads[reg] {
                facts.spreads[reg] = spread;
                work.extend(readers[reg].iter().map(|&reader| (reader, spread)));
            }
        }
        Ok(facts)
    }

    pub fn spread(&self, operand: Operand) -> Spread {
        match operand {
            Operand::Reg(reg) => self.spreads[reg],
            Operand::Arg(id) if !matches!(self.kernel.interface.arguments[id].value, ArgValue::PerLane(_)) => {
                Spread::Invariant
            }
            Operand::Imm(_) | Operand::Address(_) => Spread::Invariant,
            _ => Spread::Any,
        }
    }

    /// How many bits of `operand` can be set.
    pub fn width(&self, operand: Operand) -> u8 {
        match operand {
            Operand::Reg(reg) => self.widths[reg],
            Operand::Arg(id) if !matches!(self.kernel.interface.arguments[id].value, ArgValue::Pointer(_)) => {
                self.kernel.interface.arguments[id].width
            }
            Operand::Lane => 6,
            _ => 64,
        }
    }

    /// Where side `side` of a block leads. A branch's taken side is 0, and a switch's default is last.
    pub fn target(&self, block: BlockId, side: u32) -> Option<BlockId> {
        match self.kernel.blocks[block].terminator {
            Terminator::Branch { taken, not_taken, .. } => Some(if side == 0 { taken } else { not_taken }),
            Terminator::Switch { ref cases, default, .. } => {
                Some(cases.get(side as usize).map_or(default, |case| case.1))
            }
            _ => None,
        }
    }
}
