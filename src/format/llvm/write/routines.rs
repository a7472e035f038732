//! Splits a kernel into functions, so that its calls stay calls.
//!
//! Subroutines share the kernel's registers. So all that any of them mentions are the arguments of each, and its result.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::kernel::{BlockId, Kernel, Op, Opcode, Reg, Terminator};
use crate::transform::{Unsupported, callers_first};

/// One function, as a kernel without calls.
pub struct Routine {
    pub kernel: Kernel,
    /// The subroutine's first block in the whole kernel. `None` for the kernel's own code.
    pub first: Option<BlockId>,
    /// The blocks that end with a call, each with its callee. They read and write every passed register just before.
    pub calls: FxHashMap<BlockId, BlockId>,
}

pub struct Routines {
    pub all: Vec<Routine>,
    pub passed: Vec<Reg>,
}

/// Whether lanes meet in a subroutine. Its calls would then need convergence tokens of their own.
pub fn meets_in_subroutine(kernel: &Kernel) -> bool {
    let routines = kernel.routines().unwrap_or_default();
    let mut inside =
        kernel.blocks.iter().zip(routines).filter(|(_, first)| first.is_some_and(|it| it != Kernel::ENTRY));
    inside.any(|(block, _)| block.ops.iter().any(|op| op.reads_mask() || op.waits()))
}

/// No edge of `kernel` leads to its entry.
pub fn split(kernel: &Kernel, widths: &IndexVec<Reg, u8>) -> Result<Routines, Unsupported> {
    let routines = kernel.routines().map_err(|error| Unsupported(error.message))?;
    let passed = kernel.subroutine_registers(&routines);

    let (mut flat, mut calls) = (kernel.clone(), FxHashMap::default());
    for (id, block) in flat.blocks.iter_mut_enumerated() {
        block.terminator = match block.terminator {
            Terminator::Call { callee, next } => {
                calls.insert(id, callee);
                Terminator::Jump(next)
            }
            Terminator::Return => Terminator::Exit,
            _ => continue,
        };
        // These copies write nothing, but they tell liveness and the placing of phis what the call does.
        block.ops.extend(passed.iter().map(|&reg| Op::compute(reg, Opcode::Mov, widths[reg], &[reg.into()])));
    }
    let mut all = Vec::new();
    for &first in callers_first(kernel, &routines)?[1..].iter().rev() {
        let (mut kernel, mut calls) = (flat.clone(), calls.clone());
        let entry = &mut kernel.blocks[Kernel::ENTRY];
        (entry.name, entry.ops, entry.terminator) = ("start".into(), Vec::new(), Terminator::Jump(first));
        calls.remove(&Kernel::ENTRY);
        all.push(Routine { kernel, first: Some(first), calls });
    }
    all.push(Routine { kernel: flat, first: None, calls });
    Ok(Routines { all, passed })
}
