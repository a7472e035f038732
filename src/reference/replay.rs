//! Runs the reference in the order in which a machine's lanes accessed memory.
//!
//! Every move made here is a legal one, so whatever outcome it reaches is an outcome of the reference,
//! however poor the guide. The one exception is `meetings`, which overrides maximal convergence.

use std::borrow::Borrow;

use super::{Reference, Threads};
use crate::kernel::{Op, Space};
use crate::warp::{Access, Domain, Ending, Mask, Trapped, Warp};

/// What a machine did.
#[derive(Clone, Copy)]
pub struct Guide<'a> {
    pub accesses: &'a [Access],
    /// Follow only atomic and volatile accesses, since a compiler may delete and move the others.
    pub ordered_only: bool,
    /// The lanes that met at each mask-reading operation, to be copied.
    pub meetings: Option<&'a [Mask]>,
}

struct Replay<'a, D> {
    reference: &'a Reference<'a>,
    threads: Threads,
    warp: &'a mut D,
    guide: Guide<'a>,
    /// For each lane, how far into the guide's meetings it has come.
    met: [usize; 64],
    steps_left: u64,
}

impl Reference<'_> {
    /// Follows `guide` as far as it can, and then lets the lanes finish under a fair schedule. Any domain that keeps
    /// concrete values too will do.
    pub fn follow<D: Domain + Borrow<Warp>>(&self, guide: Guide, warp: &mut D, max_steps: u64) -> Ending {
        let followed = self.follow_guide(guide, warp, max_steps);
        followed.and_then(|(threads, left)| self.finish(threads, warp, left)).unwrap_or_else(Ending::Trapped)
    }

    /// Also gives the steps that are left.
    fn follow_guide<D: Domain + Borrow<Warp>>(
        &self,
        guide: Guide,
        warp: &mut D,
        max_steps: u64,
    ) -> Trapped<(Threads, u64)> {
        let threads = self.start(warp)?;
        let mut replay = Replay { reference: self, threads, warp, guide, met: [0; 64], steps_left: max_steps };
        for access in guide.accesses.iter().filter(|access| access.ordered || !guide.ordered_only) {
            replay.perform(access.lane)?;
        }
        replay.settle(Mask(u64::MAX), None)?;
        Ok((replay.threads, replay.steps_left))
    }
}

impl<D: Domain + Borrow<Warp>> Replay<'_, D> {
    /// The address that `lane` accesses next, if that is an access which the guide orders.
    fn guided_access(&self, lane: u32, op: Option<&Op>) -> Option<u64> {
        let op = op.filter(|op| op.is_ordered_access() || !self.guide.ordered_only)?;
        let warp: &Warp = (*self.warp).borrow();
        let pointer = warp.pointer(op.location()?, lane).ok()?;
        let (_, space) = warp.data.memory.locate(pointer, 1, lane)?;
        (!matches!(space, Space::Private | Space::Constant)).then_some(pointer)
    }

    /// Moves `lane`, with those that it has to meet, unless it waits or stands before a guided access.
    fn step(&mut self, lane: u32) -> Trapped<bool> {
        let Some((place, group)) = self.threads.group_of(lane).filter(|_| self.steps_left > 0) else {
            return Ok(false);
        };
        let op = self.reference.next_op(place);
        let mut lanes = Mask::lane(lane);
        if place.sync.is_some() || self.guided_access(lane, op).is_some() {
            return Ok(false);
        }
        if op.is_some_and(Op::reads_mask) {
            let rest = self.guide.meetings.map_or(&[][..], |meetings| &meetings[self.met[lane as usize]..]);
            match rest.iter().position(|meeting| meeting.has(lane)) {
                Some(next) => {
                    let lanes = rest[next];
                    let position = self.met[lane as usize] + next;
                    let is_next = |other: u32| {
                        !self.guide.meetings.unwrap_or_default()[self.met[other as usize].min(position)..position]
                            .iter()
                            .any(|meeting| meeting.has(other))
                    };
                    let is_here = |other: u32| {
                        self.threads
                            .group_of(other)
                            .is_some_and(|(there, _)| (there.block, there.index) == (place.block, place.index))
                    };
                    if !lanes.iter().all(|other| is_here(other) && is_next(other)) {
                        return Ok(false);
                    }
                    lanes.iter().for_each(|lane| self.met[lane as usize] = position + 1);
                    return self.meet(lanes).map(|()| true);
                }
                None if self.reference.enabled(&self.threads).has(lane) => lanes = *group,
                None => return Ok(false),
            }
        }
        self.steps_left -= 1;
        self.reference.step_until(
            &mut self.threads,
            lanes,
            |op| op.is_some_and(|op| op.location().is_some()),
            self.warp,
        )?;
        Ok(true)
    }

    /// Runs one mask-reading operation for `lanes`, whichever trips they are on.
    fn meet(&mut self, lanes: Mask) -> Trapped<()> {
        self.steps_left -= 1;
        let mut op = None;
        for lane in lanes.iter().map(Mask::lane) {
            if let Some(mut place) = self.threads.take(lane) {
                op = self.reference.next_op(&place);
                place.index += 1;
                self.threads.put(place, lane);
            }
        }
        self.warp.run(op.map_or(&[], std::slice::from_ref), lanes)
    }

    /// Moves `lanes` in turn until none can go on without a guided access, or until `goal` stands before one.
    fn settle(&mut self, lanes: Mask, goal: Option<u32>) -> Trapped<()> {
        loop {
            let mut moved = false;
            for lane in (lanes & self.threads.live()).iter() {
                moved |= self.step(lane)?;
            }
            if !moved || goal.is_some_and(|goal| self.pending(goal).is_some()) {
                return Ok(());
            }
        }
    }

    fn pending(&self, lane: u32) -> Option<u64> {
        self.guided_access(lane, self.reference.next_op(&self.threads.group_of(lane)?.0))
    }

    /// Has `lane` do its next guided access.
    fn perform(&mut self, lane: u32) -> Trapped<()> {
        self.settle(Mask::lane(lane), Some(lane))?;
        if self.pending(lane).is_none() && self.threads.live().has(lane) {
            self.settle(Mask(u64::MAX), Some(lane))?;
        }
        if self.pending(lane).is_some() {
            self.reference.step(&mut self.threads, Mask::lane(lane), self.warp)?;
        }
        Ok(())
    }
}
