//! Data operations: one set for kernels, for every machine, and for vendor listings.

use std::slice;

use super::{ArgId, Atomic, Barrier, BlockId, BufferId, Collective, Line, Opcode, Reg, WarpReg};

/// A value that an operation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// The lane's copy of a register.
    Reg(Reg),
    /// All 64 bits of a warp register. Machine programs only.
    Warp(WarpReg),
    /// The lane's own bit of a warp register. Machine programs only.
    Pred(WarpReg),
    /// An argument.
    Arg(ArgId),
    /// The lane's number.
    Lane,
    /// A literal.
    Imm(u64),
    /// A pointer to the start of a buffer.
    Address(BufferId),
    /// A value of which no bit is defined.
    Undef,
    /// LLVM's poison.
    Poison,
}

/// Where an operation puts its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dest {
    /// A register of each active lane.
    Reg(Reg),
    /// A warp register. The operation is scalar: it runs once, even when no lane is active.
    Warp(WarpReg),
    /// Each active lane's bit of a warp register, set if the result is not zero.
    Pred(WarpReg),
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

impl From<u64> for Operand {
    fn from(literal: u64) -> Operand {
        Operand::Imm(literal)
    }
}

impl From<Reg> for Dest {
    fn from(reg: Reg) -> Dest {
        Dest::Reg(reg)
    }
}

impl From<Dest> for Operand {
    fn from(dest: Dest) -> Operand {
        match dest {
            Dest::Reg(reg) => Operand::Reg(reg),
            Dest::Warp(reg) => Operand::Warp(reg),
            Dest::Pred(reg) => Operand::Pred(reg),
        }
    }
}

/// A place in memory, and how it is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The buffer that `index` counts in, or `None` if `index` is a pointer.
    pub buffer: Option<BufferId>,
    /// An index in units of the width, or a pointer.
    pub index: Operand,
    /// 8, 16, 32 or 64 bits.
    pub width: u8,
    /// Whether a compiler has to keep the access, as it keeps an atomic one.
    pub volatile: bool,
}

impl Location {
    /// The 32-bit word `buffer[index]`.
    pub fn word(buffer: BufferId, index: impl Into<Operand>) -> Location {
        Location { buffer: Some(buffer), index: index.into(), width: 32, volatile: false }
    }
}

/// Ties a place in a machine program to the kernel. Traces and proofs read marks; execution does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mark {
    /// The active lanes enter this block.
    Block(BlockId),
    /// The operand is the condition of this block's branch or switch.
    Branch(BlockId, Operand),
    /// The active lanes have reached an `exit` of the kernel.
    Exit,
}

/// What an operation does. Operands past an operation's arity are `Imm(0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpKind {
    /// A pure operation.
    Compute {
        /// Takes the result.
        dest: Dest,
        /// Which operation.
        opcode: Opcode,
        /// 1 to 64 bits.
        width: u8,
        /// The operands.
        args: [Operand; 3],
    },
    /// Reads memory.
    Load {
        /// Takes the value.
        dest: Dest,
        /// What is read.
        from: Location,
    },
    /// Writes memory.
    Store {
        /// What is written.
        to: Location,
        /// The new value.
        value: Operand,
    },
    /// Reads and writes memory in one step.
    Atomic {
        /// Takes the old value.
        dest: Dest,
        /// Which operation.
        atomic: Atomic,
        /// What is changed.
        at: Location,
        /// The operands.
        args: [Operand; 2],
    },
    /// An operation across lanes.
    Collective {
        /// Takes the result.
        dest: Dest,
        /// Which operation.
        collective: Collective,
        /// The operands.
        args: [Operand; 2],
    },
    /// Undefined behaviour unless the condition holds.
    Assume(Operand),
    /// Waits for the live lanes of a mask, within the warp.
    Sync(Operand),
    /// A barrier of the thread block. It never meets a `Sync`.
    #[non_exhaustive]
    Barrier {
        /// Takes the number of threads whose vote is not 0.
        dest: Option<Dest>,
        /// Whether it waits, and who has to be here too.
        barrier: Barrier,
        /// The barrier's id, how many threads it takes or 0 for all, and the vote.
        args: [Operand; 3],
    },
    /// A mark. Machine programs only.
    Mark(Mark),
}

/// One data operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Op {
    /// What it does.
    pub kind: OpKind,
    /// Where it came from.
    pub line: Line,
}

impl From<OpKind> for Op {
    fn from(kind: OpKind) -> Op {
        Op { kind, line: Line::default() }
    }
}

impl From<Mark> for Op {
    fn from(mark: Mark) -> Op {
        OpKind::Mark(mark).into()
    }
}

fn padded<const N: usize>(args: &[Operand]) -> [Operand; N] {
    std::array::from_fn(|position| args.get(position).copied().unwrap_or(Operand::Imm(0)))
}

impl Op {
    /// `dest = opcode.width args`
    pub fn compute(dest: impl Into<Dest>, opcode: Opcode, width: u8, args: &[Operand]) -> Op {
        OpKind::Compute { dest: dest.into(), opcode, width, args: padded(args) }.into()
    }

    /// `dest = mov value`, on 32 bits.
    pub fn mov(dest: impl Into<Dest>, value: impl Into<Operand>) -> Op {
        Op::compute(dest, Opcode::Mov, 32, &[value.into()])
    }

    /// `dest = opcode a, b`, on 32 bits.
    pub fn binary(dest: impl Into<Dest>, opcode: Opcode, a: impl Into<Operand>, b: impl Into<Operand>) -> Op {
        Op::compute(dest, opcode, 32, &[a.into(), b.into()])
    }

    /// `dest = load from`
    pub fn load(dest: impl Into<Dest>, from: Location) -> Op {
        OpKind::Load { dest: dest.into(), from }.into()
    }

    /// `store to, value`
    pub fn store(to: Location, value: impl Into<Operand>) -> Op {
        OpKind::Store { to, value: value.into() }.into()
    }

    /// `dest = atomic at, args`
    pub fn atomic(dest: impl Into<Dest>, atomic: Atomic, at: Location, args: &[Operand]) -> Op {
        OpKind::Atomic { dest: dest.into(), atomic, at, args: padded(args) }.into()
    }

    /// `dest = collective args`
    pub fn collective(dest: impl Into<Dest>, collective: Collective, args: &[Operand]) -> Op {
        OpKind::Collective { dest: dest.into(), collective, args: padded(args) }.into()
    }

    /// The same operation, said to come from `line`.
    pub fn at(self, line: Line) -> Op {
        Op { line, ..self }
    }

    /// Where the result goes, if there is one.
    #[inline]
    pub fn dest(&self) -> Option<Dest> {
        match self.kind {
            OpKind::Compute { dest, .. }
            | OpKind::Load { dest, .. }
            | OpKind::Atomic { dest, .. }
            | OpKind::Collective { dest, .. } => Some(dest),
            OpKind::Barrier { dest, .. } => dest,
            _ => None,
        }
    }

    /// Where the result goes, to change it.
    pub fn dest_mut(&mut self) -> Option<&mut Dest> {
        match &mut self.kind {
            OpKind::Compute { dest, .. }
            | OpKind::Load { dest, .. }
            | OpKind::Atomic { dest, .. }
            | OpKind::Collective { dest, .. } => Some(dest),
            OpKind::Barrier { dest, .. } => dest.as_mut(),
            _ => None,
        }
    }

    /// Everything that it reads, an index into memory first.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = Operand> + use<> {
        let (slots, count) = match self.kind {
            OpKind::Compute { opcode, args, .. } => (args, opcode.arity()),
            OpKind::Load { from, .. } => ([from.index; 3], 1),
            OpKind::Store { to, value } => ([to.index, value, value], 2),
            OpKind::Atomic { atomic, at, args: [a, b], .. } => ([at.index, a, b], 1 + atomic.arity()),
            OpKind::Collective { collective, args: [a, b], .. } => ([a, b, b], collective.arity()),
            OpKind::Barrier { dest, args, .. } => (args, 2 + usize::from(dest.is_some())),
            OpKind::Assume(only) | OpKind::Sync(only) | OpKind::Mark(Mark::Branch(_, only)) => ([only; 3], 1),
            OpKind::Mark(_) => ([Operand::Undef; 3], 0),
        };
        (0..count).map(move |position| slots[position])
    }

    /// Everything that it reads, to change it.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        let count = self.operands().count();
        let (index, rest): (_, &mut [Operand]) = match &mut self.kind {
            OpKind::Compute { args, .. } | OpKind::Barrier { args, .. } => (None, args),
            OpKind::Load { from, .. } => (Some(&mut from.index), &mut []),
            OpKind::Store { to, value } => (Some(&mut to.index), slice::from_mut(value)),
            OpKind::Atomic { at, args, .. } => (Some(&mut at.index), args),
            OpKind::Collective { args, .. } => (None, args),
            OpKind::Assume(only) | OpKind::Sync(only) | OpKind::Mark(Mark::Branch(_, only)) => (Some(only), &mut []),
            OpKind::Mark(_) => (None, &mut []),
        };
        index.into_iter().chain(rest).take(count)
    }

    /// The memory that it accesses, if any.
    #[inline]
    pub fn location(&self) -> Option<&Location> {
        match &self.kind {
            OpKind::Load { from: at, .. } | OpKind::Store { to: at, .. } | OpKind::Atomic { at, .. } => Some(at),
            _ => None,
        }
    }

    pub(crate) fn location_mut(&mut self) -> Option<&mut Location> {
        match &mut self.kind {
            OpKind::Load { from: at, .. } | OpKind::Store { to: at, .. } | OpKind::Atomic { at, .. } => Some(at),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn writes_memory(&self) -> bool {
        matches!(self.kind, OpKind::Store { .. } | OpKind::Atomic { .. })
    }

    /// Whether it is an access that a compiler may neither delete nor move: atomic or volatile.
    pub(crate) fn is_ordered_access(&self) -> bool {
        matches!(self.kind, OpKind::Atomic { .. }) || self.location().is_some_and(|at| at.volatile)
    }

    /// Whether its result depends on which lanes execute it together.
    #[inline]
    pub(crate) fn reads_mask(&self) -> bool {
        matches!(self.kind, OpKind::Collective { .. }) && !self.reads_any_lane()
    }

    /// Whether it reads the registers of other lanes, wherever those are.
    pub(crate) fn reads_any_lane(&self) -> bool {
        matches!(self.kind, OpKind::Collective { collective: Collective::Readlane | Collective::Poll, .. })
    }

    pub(crate) fn is_sync(&self) -> bool {
        matches!(self.kind, OpKind::Sync(_))
    }

    pub(crate) fn is_barrier(&self) -> bool {
        matches!(self.kind, OpKind::Barrier { .. })
    }

    /// Whether it is barrier 0 for the whole block, and does nothing but wait.
    pub(crate) fn is_plain_barrier(&self) -> bool {
        let OpKind::Barrier { dest: None, barrier, args } = self.kind else { return false };
        barrier.action == super::Action::Sync && args[..2] == [Operand::Imm(0); 2]
    }

    /// Whether lanes wait here for others.
    #[inline]
    pub(crate) fn waits(&self) -> bool {
        self.is_sync() || self.is_barrier()
    }
}
