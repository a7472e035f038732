//! How a block ends.

use smallvec::{SmallVec, smallvec};

use super::{BlockId, Operand};

/// Where a lane goes after a block's operations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Terminator {
    /// To one block.
    Jump(BlockId),
    /// To one of two blocks.
    Branch {
        /// Chooses `taken` if any of its bits is set.
        condition: Operand,
        /// The first target.
        taken: BlockId,
        /// The second target.
        not_taken: BlockId,
    },
    /// To the first case that equals a value.
    Switch {
        /// What is compared.
        value: Operand,
        /// How many of its bits are compared.
        width: u8,
        /// Values, cut to the width, and their targets.
        cases: Vec<(u64, BlockId)>,
        /// The target when no case matches.
        default: BlockId,
    },
    /// Into a subroutine, which shares the kernel's registers.
    Call {
        /// The subroutine's first block.
        callee: BlockId,
        /// Where its `Return` leads.
        next: BlockId,
    },
    /// Back from a subroutine.
    Return,
    /// The lane is finished. Not allowed in a subroutine.
    Exit,
}

/// The successors of `$terminator`, by shared or by mutable reference.
macro_rules! successors {
    ($terminator:expr, $iter:ident) => {
        match $terminator {
            Terminator::Jump(next) | Terminator::Call { next, .. } => smallvec![next],
            Terminator::Branch { taken, not_taken, .. } => smallvec![taken, not_taken],
            Terminator::Switch { cases, default, .. } => {
                cases.$iter().map(|(_, target)| target).chain([default]).collect()
            }
            Terminator::Return | Terminator::Exit => SmallVec::new(),
        }
    };
}

impl Terminator {
    /// `branch condition, taken, not_taken`
    pub fn branch(condition: impl Into<Operand>, taken: BlockId, not_taken: BlockId) -> Terminator {
        Terminator::Branch { condition: condition.into(), taken, not_taken }
    }

    /// The next blocks within the same routine: the taken side first, a switch's default last.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator {
        let successors: SmallVec<[&BlockId; 2]> = successors!(self, iter);
        successors.into_iter().copied()
    }

    /// The same blocks as [`Terminator::successors`], to change them.
    pub fn successors_mut(&mut self) -> impl Iterator<Item = &mut BlockId> {
        let successors: SmallVec<[&mut BlockId; 2]> = successors!(self, iter_mut);
        successors.into_iter()
    }

    /// The value that chooses among the successors, if there is a choice.
    pub fn condition(&self) -> Option<Operand> {
        match self {
            Terminator::Branch { condition, .. } | Terminator::Switch { value: condition, .. } => Some(*condition),
            _ => None,
        }
    }

    /// The same value as [`Terminator::condition`], to change it.
    pub fn condition_mut(&mut self) -> Option<&mut Operand> {
        match self {
            Terminator::Branch { condition, .. } | Terminator::Switch { value: condition, .. } => Some(condition),
            _ => None,
        }
    }

    pub(crate) fn callee(&self) -> Option<BlockId> {
        match self {
            Terminator::Call { callee, .. } => Some(*callee),
            _ => None,
        }
    }

    /// Renames every block that it mentions, a callee included.
    pub(crate) fn rename(&mut self, mut new_id: impl FnMut(BlockId) -> BlockId) {
        if let Terminator::Call { callee, .. } = self {
            *callee = new_id(*callee);
        }
        for target in self.successors_mut() {
            *target = new_id(*target);
        }
    }
}
