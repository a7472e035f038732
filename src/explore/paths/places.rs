//! Each lane's place in the kernel, and the rules by which marks and operations move it.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::facts::Facts;
use crate::explore::store::{Reader, Writer};
use crate::kernel::text::Spelling;
use crate::kernel::{BlockId, Kernel, Op, Terminator};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// It has not entered the kernel yet.
    Start,
    /// It has done this many operations of its block.
    Done(u32),
    /// It has passed its block's branch mark, and has to take this side.
    Decided(u32),
    Exited,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub stage: Stage,
    pub block: BlockId,
    /// Its innermost call, counted from 1, or 0.
    frame: u32,
}

/// Each call in progress, as the frame around it and the calling block.
pub type Frames = IndexSet<(u32, BlockId), FxBuildHasher>;

impl Place {
    pub const START: Place = Place { stage: Stage::Start, block: Kernel::ENTRY, frame: 0 };
    pub const EXITED: Place = Place { stage: Stage::Exited, ..Place::START };

    #[inline]
    pub fn write(self, to: &mut Writer) {
        match self.stage {
            Stage::Start => to.number(0u8),
            Stage::Exited => to.number(1u8),
            Stage::Done(count) => to.number(2 * count + 2).number(self.block.raw()).number(self.frame),
            Stage::Decided(side) => to.number(2 * side + 3).number(self.block.raw()).number(self.frame),
        };
    }

    #[inline]
    pub fn read(from: &mut Reader) -> Place {
        let stage = match from.id() {
            0 => return Place::START,
            1 => return Place::EXITED,
            number if number % 2 == 0 => Stage::Done(number / 2 - 1),
            number => Stage::Decided(number / 2 - 1),
        };
        Place { stage, block: BlockId::from_raw(from.id()), frame: from.id() }
    }

    /// A number that mostly differs between places.
    #[inline]
    pub fn signature(self) -> u64 {
        let stage = match self.stage {
            Stage::Start | Stage::Exited => 0,
            Stage::Done(count) | Stage::Decided(count) => count + 1,
        };
        u64::from(self.block.raw()) << 40 ^ u64::from(self.frame) << 20 ^ u64::from(stage)
    }

    pub fn next_op(self, kernel: &Kernel) -> Option<&Op> {
        let Stage::Done(count) = self.stage else { return None };
        kernel.blocks[self.block].ops.get(count as usize)
    }

    /// Its block's terminator, if that is all that is left of the block.
    #[inline]
    pub fn terminator(self, kernel: &Kernel) -> Option<&Terminator> {
        let block = &kernel.blocks[self.block];
        (self.stage == Stage::Done(block.ops.len() as u32)).then_some(&block.terminator)
    }

    /// The start of the block that it has to enter next, if entering one is what comes next.
    #[inline]
    pub fn onward(self, facts: &Facts, frames: &mut Frames) -> Option<Place> {
        let (block, frame) = match self.stage {
            Stage::Start => (Kernel::ENTRY, 0),
            Stage::Decided(side) => (facts.target(self.block, side)?, self.frame),
            _ => match *self.terminator(facts.kernel)? {
                Terminator::Jump(next) => (next, self.frame),
                Terminator::Call { callee, .. } => (callee, frames.insert_full((self.frame, self.block)).0 as u32 + 1),
                Terminator::Return => {
                    let &(outer, caller) = frames.get_index(self.frame.checked_sub(1)? as usize)?;
                    (facts.kernel.blocks[caller].terminator.successors().next()?, outer)
                }
                _ => return None,
            },
        };
        Some(Place { stage: Stage::Done(0), block, frame })
    }

    /// What it has to do next, as the end of a sentence.
    pub fn duty(self, facts: &Facts, frames: &mut Frames) -> String {
        let kernel = facts.kernel;
        let name = |block: BlockId| &kernel.blocks[block].name;
        let here = name(self.block);
        match (self.onward(facts, frames), self.next_op(kernel), self.terminator(kernel)) {
            (Some(next), ..) if self.stage == Stage::Start => format!("its path starts at `{}`", name(next.block)),
            (Some(next), ..) => format!("its path goes from `{here}` to `{}`", name(next.block)),
            (_, Some(op), _) => {
                format!("its next operation is `{}` in `{here}`", Spelling::of_kernel(kernel).op(op))
            }
            (.., Some(Terminator::Exit)) => format!("its path ends at `{here}`"),
            (.., Some(_)) => format!("it has not passed the branch of `{here}`"),
            _ => "it has exited".into(),
        }
    }
}
