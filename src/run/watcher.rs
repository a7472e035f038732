//! A concrete warp that shows each operation to a watcher. It is slow, and so is for a second look at a run.

use std::borrow::{Borrow, BorrowMut};

use crate::kernel::{Dest, Op, Operand};
use crate::warp::{Domain, Mask, Trapped, Warp};

pub struct Watched<W> {
    pub warp: Warp,
    pub watcher: W,
}

pub trait Watcher {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp);

    /// It may change the result.
    fn after(&mut self, op: &Op, active: Mask, warp: &mut Warp);

    /// Control flow depends on what `lanes` hold in `operand`.
    fn steers(&mut self, _operand: Operand, _lanes: Mask, _warp: &Warp) {}
}

impl<W> Borrow<Warp> for Watched<W> {
    fn borrow(&self) -> &Warp {
        &self.warp
    }
}

impl<W> BorrowMut<Warp> for Watched<W> {
    fn borrow_mut(&mut self) -> &mut Warp {
        &mut self.warp
    }
}

impl<W: Watcher> Domain for Watched<W> {
    fn lanes(&self) -> Mask {
        self.warp.lanes()
    }

    fn run(&mut self, ops: &[Op], active: Mask) -> Trapped<()> {
        for op in ops {
            self.watcher.before(op, active, &self.warp);
            self.warp.run(std::slice::from_ref(op), active)?;
            self.watcher.after(op, active, &mut self.warp);
        }
        Ok(())
    }

    fn test(&mut self, condition: Operand, active: Mask) -> Trapped<Mask> {
        self.watcher.steers(condition, active, &self.warp);
        self.warp.test(condition, active)
    }

    fn equals(&mut self, value: Operand, width: u8, case: u64, active: Mask) -> Trapped<Mask> {
        self.watcher.steers(value, active, &self.warp);
        self.warp.equals(value, width, case, active)
    }

    fn read(&mut self, value: Operand, lane: u32) -> Trapped<u64> {
        self.watcher.steers(value, Mask::lane(lane), &self.warp);
        self.warp.read(value, lane)
    }

    fn peek(&self, value: Operand, width: u8, lane: u32) -> Option<u64> {
        self.warp.peek(value, width, lane)
    }

    fn assign(&mut self, dest: Dest, value: Option<u64>, active: Mask) {
        self.warp.assign(dest, value, active);
    }

    fn taken_first(&mut self, by_rule: bool) -> bool {
        self.warp.taken_first(by_rule)
    }

    fn synchronize(&mut self, lanes: Mask) {
        self.warp.synchronize(lanes);
    }

    fn gather(&mut self) {
        self.warp.gather();
    }
}
