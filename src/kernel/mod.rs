//! The kernel: one control-flow graph of data operations, which every lane runs.
//!
//! Registers are kernel-wide, belong to each lane, can be assigned again, and start at 0.
//! A kernel is read from its `.simt` form with [`str::parse`], and printed with [`std::fmt::Display`].

mod barrier;
mod float_format;
mod ids;
mod interface;
mod launch;
pub(crate) mod limits;
mod op;
mod opcode;
mod placement;
mod signature;
mod source;
mod terminator;
pub(crate) mod text;
mod verdict;
mod wellformed;

use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};

pub use barrier::Barrier;
pub(crate) use barrier::{Action, Company, Orders};
pub(crate) use float_format::FloatFormat;
pub use ids::{ArgId, BlockId, BufferId, Line, Name, Reg, WarpReg};
pub(crate) use interface::{ArgKind, Ensure, Expect, Number, Relation, Term};
pub use interface::{ArgValue, Argument, Buffer, Interface, Size, Space};
pub(crate) use launch::{Asked, Axis, Dimensions, Launch, LaunchValue, Processor, Seat};
pub use op::{Dest, Location, Mark, Op, OpKind, Operand};
pub use opcode::{Atomic, Collective, Opcode};
pub(crate) use placement::{Exposure, Placement, Purpose};
pub(crate) use signature::{Answers, Convention, Foreign, Part, Passing, Signature};
pub(crate) use source::{Callee, Calls, Freedom, Observed, Open, Premise, Returned, Rounding, Source};
pub use terminator::Terminator;
pub use text::SyntaxError;
pub use verdict::Verdict;
pub use wellformed::Malformed;

/// A kernel. Its first block is the entry.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// Its lanes, memory and arguments.
    pub interface: Interface,
    /// The names of its registers.
    pub registers: IndexVec<Reg, Name>,
    /// Its blocks.
    pub blocks: IndexVec<BlockId, Block>,
    /// What each `assume` of one of these registers stands for.
    pub(crate) premises: BTreeMap<Reg, Premise>,
    /// A sync with this for its mask is part of a vote or a shuffle, and orders no memory.
    pub(crate) mask_of_exchanges: Option<Reg>,
}

/// A basic block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Block {
    /// Its label.
    pub name: Name,
    /// Its operations, in order.
    pub ops: Vec<Op>,
    /// Where a lane goes next.
    pub terminator: Terminator,
    /// Where the terminator came from.
    pub line: Line,
}

impl Kernel {
    /// The block where every lane starts.
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

    /// A kernel with no blocks yet.
    pub fn new(interface: Interface) -> Kernel {
        Kernel {
            interface,
            registers: IndexVec::new(),
            blocks: IndexVec::new(),
            premises: BTreeMap::new(),
            mask_of_exchanges: None,
        }
    }

    /// Adds a register. Names need not be unique: printing makes them so.
    pub fn add_register(&mut self, name: impl Into<Name>) -> Reg {
        self.registers.push(name.into())
    }

    /// Adds a block.
    pub fn add_block(&mut self, name: impl Into<Name>, ops: Vec<Op>, terminator: Terminator) -> BlockId {
        self.blocks.push(Block { name: name.into(), ops, terminator, line: Line::default() })
    }

    /// Every operation of every block.
    pub fn ops(&self) -> impl Iterator<Item = &Op> + Clone {
        self.blocks.iter().flat_map(|block| &block.ops)
    }

    /// The operand of each branch and switch.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = Operand> {
        self.blocks.iter().filter_map(|block| block.terminator.condition())
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block.terminator, Terminator::Call { .. }))
    }

    /// The registers that its subroutines read or write, in order. `routines` is what [`Kernel::routines`] gives.
    pub(crate) fn subroutine_registers(&self, routines: &IndexVec<BlockId, Option<BlockId>>) -> Vec<Reg> {
        let mut is_mentioned = index_vec![false; self.registers.len()];
        for (block, routine) in self.blocks.iter().zip(routines) {
            if routine.is_none_or(|first| first == Kernel::ENTRY) {
                continue;
            }
            let operands = block.ops.iter().flat_map(|op| op.operands().chain(op.dest().map(Operand::from)));
            for operand in operands.chain(block.terminator.condition()) {
                if let Operand::Reg(reg) = operand {
                    is_mentioned[reg] = true;
                }
            }
        }
        self.registers.indices().filter(|&reg| is_mentioned[reg]).collect()
    }

    pub(crate) fn has_barriers(&self) -> bool {
        self.ops().any(Op::is_barrier)
    }

    pub(crate) fn block_names(&self) -> IndexVec<BlockId, Name> {
        self.blocks.iter().map(|block| block.name.clone()).collect()
    }
}

/// The lowest `width` bits, for a width of 1 to 64.
#[inline]
pub(crate) const fn low_bits(width: u8) -> u64 {
    u64::MAX >> (64 - width)
}
