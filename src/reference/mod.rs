//! The reference: every lane is an independent thread, and memory is sequentially consistent.
//!
//! It walks the kernel's own blocks, and shares no control-flow code with any machine. Any lane that
//! does not wait may move next. A lane waits in three places only:
//!
//! - at a sync, until each live lane of its mask is at a sync with that mask;
//! - at a barrier, until each live lane is at one. The scheduler of warps then holds the warp for the others;
//! - at a mask-reading operation, for the lanes that maximal convergence lets it meet there.
//!
//! Lanes at one place can be moved together. That is only a faster way to run one legal interleaving.

mod convergence;
mod replay;
mod run;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use convergence::Convergence;
pub use replay::Guide;

use crate::kernel::{BlockId, Interface, Kernel, Mark, Op, OpKind, Operand, Premise, Terminator, Verdict, limits};
use crate::warp::{Domain, Mask, Start, Trap, Trapped, Warp, sync_groups};

/// A switch with up to this many cases tests them all.
const FEW_CASES: usize = 8;

/// Where a lane is.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub block: BlockId,
    /// Its next operation. One past the last is the terminator.
    pub index: u32,
    /// The blocks whose calls are in progress, outermost first.
    pub calls: SmallVec<[BlockId; 2]>,
    /// Its trip in each counted cycle around it, outermost first, through all calls.
    trips: SmallVec<[u32; 2]>,
    /// The lanes that it waits for, once it has arrived at a sync or a barrier.
    pub sync: Option<Mask>,
}

/// A derived copy would go element by element.
impl Clone for Place {
    #[inline]
    fn clone(&self) -> Place {
        Place { calls: SmallVec::from_slice(&self.calls), trips: SmallVec::from_slice(&self.trips), ..*self }
    }
}

/// The places of the live lanes, sorted, each once. A lane that has exited is in none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Threads(SmallVec<[(Place, Mask); 4]>);

impl Threads {
    pub fn groups(&self) -> &[(Place, Mask)] {
        &self.0
    }

    pub fn live(&self) -> Mask {
        self.0.iter().fold(Mask::NONE, |live, &(_, lanes)| live | lanes)
    }

    /// A live lane's place, and all the lanes there.
    pub fn group_of(&self, lane: u32) -> Option<&(Place, Mask)> {
        self.0.iter().find(|(_, lanes)| lanes.has(lane))
    }

    /// Adds lanes that are in no place.
    #[inline]
    pub fn put(&mut self, place: Place, lanes: Mask) {
        if lanes.is_empty() {
            return;
        }
        match self.0.binary_search_by(|(other, _)| other.cmp(&place)) {
            Ok(found) => self.0[found].1 |= lanes,
            Err(free) if free == self.0.len() => self.0.push((place, lanes)),
            Err(free) => self.0.insert(free, (place, lanes)),
        }
    }

    /// Removes lanes that share a place, and gives the place.
    #[inline]
    pub fn take(&mut self, lanes: Mask) -> Option<Place> {
        let found = self.0.iter().position(|(_, there)| lanes.any() && there.covers(lanes))?;
        self.0[found].1 -= lanes;
        if self.0[found].1.any() {
            return Some(self.0[found].0.clone());
        }
        let (place, _) = if found + 1 == self.0.len() { self.0.pop()? } else { self.0.remove(found) };
        Some(place)
    }
}

pub struct Reference<'a> {
    pub kernel: &'a Kernel,
    /// There only if the kernel has mask-reading operations.
    convergence: Option<Convergence>,
    /// For each switch that has many cases, where each case stands in its list.
    case_positions: FxHashMap<(BlockId, u64), usize>,
}

impl<'a> Reference<'a> {
    pub fn new(kernel: &'a Kernel) -> Reference<'a> {
        let mut case_positions = FxHashMap::default();
        for (id, block) in kernel.blocks.iter_enumerated() {
            if let Terminator::Switch { cases, .. } = &block.terminator
                && cases.len() > FEW_CASES
            {
                for (position, &(case, _)) in cases.iter().enumerate() {
                    case_positions.entry((id, case)).or_insert(position);
                }
            }
        }
        let convergence = kernel.ops().any(Op::reads_mask).then(|| Convergence::of(kernel));
        Reference { kernel, convergence, case_positions }
    }

    /// Whether the kernel has mask-reading operations.
    pub fn reads_masks(&self) -> bool {
        self.convergence.is_some()
    }

    /// Zeroed registers for this kernel, over the memory and arguments of `input`.
    pub fn warp(&self, input: &Interface) -> Warp {
        Warp::new(input, self.kernel.registers.len(), 0, Start::Zero)
    }

    pub fn start(&self, domain: &mut dyn Domain) -> Trapped<Threads> {
        let mut threads = Threads(smallvec![]);
        let place = Place { block: Kernel::ENTRY, index: 0, calls: smallvec![], trips: smallvec![], sync: None };
        self.enter(&mut threads, place, None, Kernel::ENTRY, domain.lanes(), domain)?;
        Ok(threads)
    }

    /// The operation that lanes at `place` do next, or `None` at a terminator.
    pub fn next_op(&self, place: &Place) -> Option<&'a Op> {
        self.kernel.blocks[place.block].ops.get(place.index as usize)
    }

    /// The lanes that may move now. Those at a mask-reading operation have to move with their whole group.
    pub fn enabled(&self, threads: &Threads) -> Mask {
        let free = threads.0.iter().filter(|(place, _)| place.sync.is_none());
        let Some(convergence) = &self.convergence else { return free.fold(Mask::NONE, |all, &(_, lanes)| all | lanes) };
        let held =
            |place: &Place| self.next_op(place).is_some_and(Op::reads_mask) && convergence.awaits(threads, place);
        match free.clone().filter(|(place, _)| !held(place)).fold(Mask::NONE, |all, &(_, lanes)| all | lanes) {
            // Those that they expect are stuck at a sync, so the earliest group goes without them.
            Mask::NONE => free.min_by_key(|(place, _)| convergence.time(place)).map_or(Mask::NONE, |&(_, lanes)| lanes),
            enabled => enabled,
        }
    }

    /// Moves enabled `lanes`, which share a place, over one operation or one terminator.
    pub fn step(&self, threads: &mut Threads, lanes: Mask, domain: &mut dyn Domain) -> Trapped<()> {
        self.step_until(threads, lanes, |_| true, domain)
    }

    /// Like [`Reference::step`], but goes on through the block, and over its terminator, unless `stop`
    /// holds for what comes next (`None` for the terminator). It always stops before an operation
    /// that waits for other lanes.
    pub fn step_until(
        &self,
        threads: &mut Threads,
        lanes: Mask,
        stop: impl Fn(Option<&Op>) -> bool,
        domain: &mut dyn Domain,
    ) -> Trapped<()> {
        let Some(mut place) = threads.take(lanes) else { return Ok(()) };
        let ops = &self.kernel.blocks[place.block].ops[place.index as usize..];
        if let Some(&Op { kind: OpKind::Sync(mask), line }) = ops.first() {
            for (mask, lanes) in sync_groups(mask, lanes, domain).map_err(|trap| trap.at(line))? {
                threads.put(Place { sync: Some(mask), ..place.clone() }, lanes);
            }
            self.release(threads, domain);
            return Ok(());
        }
        if ops.first().is_some_and(Op::is_barrier) {
            domain.run(&ops[..1], lanes)?;
            threads.put(Place { sync: Some(domain.lanes()), ..place }, lanes);
            self.release(threads, domain);
            return Ok(());
        }
        let more = ops.iter().skip(1).take_while(|op| !(op.waits() || op.reads_mask() || stop(Some(op)))).count();
        let count = ops.len().min(1 + more);
        if count > 0 {
            domain.run(&ops[..count], lanes).map_err(|trap| self.with_premise(trap))?;
            if count < ops.len() || stop(None) {
                place.index += count as u32;
                threads.put(place, lanes);
                return Ok(());
            }
        }
        let line = self.kernel.blocks[place.block].line;
        self.leave(threads, place, lanes, domain).map_err(|trap| trap.at(line))?;
        if let Some(convergence) = &self.convergence {
            convergence.normalize(threads);
        }
        Ok(())
    }

    /// Says what a failed `assume` stood for.
    #[cold]
    fn with_premise(&self, mut trap: Box<Trap>) -> Box<Trap> {
        let Some(Operand::Reg(condition)) = trap.assumed else { return trap };
        let (verdict, text) = match self.kernel.premises.get(&condition) {
            Some(Premise::Unmodelled(text)) => {
                trap.is_unmodelled = true;
                (Verdict::Unknown, text)
            }
            Some(Premise::Promise(text)) => (trap.verdict, text),
            Some(Premise::Limit(text)) => (Verdict::Unknown, text),
            None => return trap,
        };
        (trap.verdict, trap.message, trap.undefined) = (verdict, text.to_string(), None);
        trap
    }

    /// What the lanes at `place` have to find others waiting with: a mask, and whether it is at a barrier.
    fn meeting(&self, place: &Place) -> Option<(Mask, bool)> {
        Some((place.sync?, self.next_op(place).is_some_and(Op::is_barrier)))
    }

    /// Whether the sync at `place` orders accesses to memory.
    fn orders(&self, place: &Place) -> bool {
        let exchange = self.kernel.mask_of_exchanges.map(|mask| OpKind::Sync(mask.into()));
        self.next_op(place).map(|op| op.kind) != exchange
    }

    /// Lets lanes past each sync or barrier at which all the live lanes that they wait for have arrived.
    fn release(&self, threads: &mut Threads, domain: &mut dyn Domain) {
        let live = threads.live();
        let arrived = |threads: &Threads, meeting| {
            let there = threads.0.iter().filter(|(place, _)| self.meeting(place) == Some(meeting));
            there.fold(Mask::NONE, |all, &(_, lanes)| all | lanes)
        };
        while let Some(meeting @ (mask, is_barrier)) = (threads.0.iter().filter_map(|(place, _)| self.meeting(place)))
            .find(|&meeting| arrived(threads, meeting).covers(meeting.0 & live))
        {
            if is_barrier {
                domain.gather()
            } else if threads.0.iter().any(|(place, _)| self.meeting(place) == Some(meeting) && self.orders(place)) {
                domain.synchronize(mask)
            }
            while let Some(found) = threads.0.iter().position(|(place, _)| self.meeting(place) == Some(meeting)) {
                let (place, lanes) = threads.0.remove(found);
                threads.put(Place { index: place.index + 1, sync: None, ..place }, lanes);
            }
        }
    }

    fn leave(&self, threads: &mut Threads, mut place: Place, mut lanes: Mask, domain: &mut dyn Domain) -> Trapped<()> {
        let here = place.block;
        let (from, to) = match self.kernel.blocks[here].terminator {
            Terminator::Jump(next) => (Some(here), next),
            Terminator::Branch { condition, taken, not_taken } => {
                let holds = domain.test(condition, lanes)?;
                if holds == lanes {
                    return self.enter(threads, place, Some(here), taken, lanes, domain);
                }
                if holds.any() {
                    self.enter(threads, place.clone(), Some(here), taken, holds, domain)?;
                }
                lanes -= holds;
                (Some(here), not_taken)
            }
            Terminator::Switch { value, width, ref cases, default } => {
                // Of many cases, only those that some lane holds need a test. The first always gets one, so that
                // the domain hears of the switch.
                let held: Option<SmallVec<[u64; 8]>> = match cases.len() {
                    ..=FEW_CASES => None,
                    _ => lanes.iter().map(|lane| domain.peek(value, width, lane)).collect(),
                };
                let mut tested: SmallVec<[usize; FEW_CASES]> = match held {
                    Some(held) => {
                        let positions = held.into_iter().filter_map(|case| self.case_positions.get(&(here, case)));
                        positions.copied().chain([0]).collect()
                    }
                    None => (0..cases.len()).collect(),
                };
                tested.sort_unstable();
                tested.dedup();
                for (case, target) in tested.into_iter().map(|position| cases[position]) {
                    let equal = domain.equals(value, width, case, lanes)?;
                    self.enter(threads, place.clone(), Some(here), target, equal, domain)?;
                    lanes -= equal;
                }
                (Some(here), default)
            }
            Terminator::Call { callee, .. } => {
                if place.calls.len() == limits::CALL_DEPTH {
                    return Err(Trap::new(
                        Verdict::Unknown,
                        lanes,
                        format!("calls pass the call depth of {}", limits::CALL_DEPTH),
                    ));
                }
                place.calls.push(here);
                (None, callee)
            }
            Terminator::Return | Terminator::Exit => {
                let caller = place.calls.pop();
                let Some(next) = caller.and_then(|caller| self.kernel.blocks[caller].terminator.successors().next())
                else {
                    self.release(threads, domain);
                    return domain.run(&[Mark::Exit.into()], lanes);
                };
                (caller, next)
            }
        };
        self.enter(threads, place, from, to, lanes, domain)
    }

    /// `from` is the last block in the same routine, if there is one.
    fn enter(
        &self,
        threads: &mut Threads,
        mut place: Place,
        from: Option<BlockId>,
        to: BlockId,
        lanes: Mask,
        domain: &mut dyn Domain,
    ) -> Trapped<()> {
        if lanes.is_empty() {
            return Ok(());
        }
        if let Some(convergence) = &self.convergence {
            convergence.cross(&mut place.trips, from, to);
        }
        (place.block, place.index) = (to, 0);
        threads.put(place, lanes);
        domain.run(&[Mark::Block(to).into()], lanes)
    }
}
