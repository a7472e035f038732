//! Which memory and registers belong in a state of the reference, and whose part of it they are.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};

use super::Judged;
use crate::analysis::Liveness;
use crate::explore::{Reduction, Settings};
use crate::kernel::{ArgValue, BufferId, Ensure, Interface, Kernel, Number, Op, Operand, Reg, Space, Term};
use crate::reference::Place;
use crate::warp::Memory;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Lanes can signal each other through it.
    Shared,
    /// Each lane keeps to its own piece: a private buffer, or one that only `lane` indexes.
    Own,
    /// Nothing writes it, or nothing will look at it.
    Ignored,
}

pub struct Footprint {
    roles: IndexVec<BufferId, Role>,
    /// The bytes that lanes share.
    pub shared: Vec<Range<usize>>,
    /// Lane 0's own pieces. Those of the other lanes follow each of them.
    own: Vec<Range<usize>>,
    /// Whether the kernel has syncs or mask-reading operations, so that a move depends on where other lanes are.
    pub is_coupled: bool,
    /// Whether lanes can trade places in a state.
    pub is_symmetric: bool,
    forgets_registers: bool,
    /// The kernel, with one more register for each use of a lane's number but as an index of its own piece.
    numbered: Kernel,
    /// Of `numbered`, unless it is too large.
    liveness: Option<Liveness>,
}

fn roles(kernel: &Kernel, input: &Interface, judged: Judged, forgets: bool) -> IndexVec<BufferId, Role> {
    let none = index_vec![false; input.buffers.len()];
    let (mut read, mut written, mut crossed) = (none.clone(), none.clone(), none);
    let (mut has_pointers, mut writes_anywhere) = (false, false);
    for (op, at) in kernel.ops().filter_map(|op| Some((op, op.location()?))) {
        let Some(buffer) = at.buffer else {
            (has_pointers, writes_anywhere) = (true, writes_anywhere || op.writes_memory());
            continue;
        };
        read[buffer] |= op.dest().is_some();
        written[buffer] |= op.writes_memory();
        crossed[buffer] |= at.index != Operand::Lane || at.width != 32;
    }
    let is_judged = |id: BufferId| match judged {
        Judged::Memory => input.buffers[id].space.is_observed(),
        Judged::Ensures => {
            input.ensures.iter().flat_map(terms).any(|term| matches!(term, Term::Word(at, _) if at == id))
        }
    };
    let role = |id: BufferId| {
        let buffer = &input.buffers[id];
        let is_used = read[id] || written[id];
        match buffer.space {
            _ if !has_pointers && (!is_used || (forgets && !read[id] && !is_judged(id))) => Role::Ignored,
            Space::Private => Role::Own,
            _ if !has_pointers && !crossed[id] && buffer.bytes(input.lanes) >= 4 * u64::from(input.lanes) => Role::Own,
            Space::Constant => Role::Ignored,
            _ if written[id] || writes_anywhere => Role::Shared,
            _ => Role::Ignored,
        }
    };
    input.buffers.indices().map(role).collect()
}

fn terms(ensure: &Ensure) -> [Term; 2] {
    [ensure.left, ensure.right]
}

/// Whether the judgement of final memory stays the same when lanes trade their own pieces.
fn is_judged_alike(input: &Interface, judged: Judged, roles: &IndexVec<BufferId, Role>) -> bool {
    let is_own = |term: &Term| matches!(*term, Term::Word(buffer, _) if roles[buffer] == Role::Own);
    let moves_with_its_lane = |term: &Term| {
        let (Term::Number(number) | Term::Word(_, number)) = *term;
        is_own(term) == (number == Number::Lane)
    };
    match judged {
        Judged::Memory => {
            input.buffers.iter().zip(roles).all(|(at, &role)| role != Role::Own || !at.space.is_observed())
        }
        Judged::Ensures => input
            .ensures
            .iter()
            .map(terms)
            .all(|terms| !terms.iter().any(is_own) || terms.iter().all(moves_with_its_lane)),
    }
}

impl Footprint {
    pub fn of(kernel: &Kernel, input: &Interface, memory: &Memory, judged: Judged, settings: &Settings) -> Footprint {
        let forgets_registers = settings.uses(Reduction::DeadRegisters);
        let roles = roles(kernel, input, judged, forgets_registers);
        let extents = |wanted| memory.extents.iter().zip(&roles).filter(move |&(_, &role)| role == wanted);
        let shared = extents(Role::Shared).map(|(at, _)| at.start..at.start + at.bytes).collect();
        let own = extents(Role::Own)
            .map(|(at, _)| at.start..at.start + if at.space == Space::Private { at.bytes } else { 4 });
        let is_coupled = kernel.ops().any(|op| op.waits() || op.reads_mask());
        let is_symmetric = settings.uses(Reduction::Symmetry)
            && !is_coupled
            && !settings.progress.ranks_lanes()
            && is_judged_alike(input, judged, &roles);

        let mut numbered = kernel.clone();
        let number = numbered.add_register("lane");
        let rename = |operand: &mut Operand| match *operand {
            Operand::Lane => *operand = number.into(),
            Operand::Arg(id) if matches!(input.arguments[id].value, ArgValue::PerLane(_)) => *operand = number.into(),
            _ => {}
        };
        for block in &mut numbered.blocks {
            for op in &mut block.ops {
                let buffer =
                    op.location().filter(|at| at.index == Operand::Lane && at.width == 32).and_then(|at| at.buffer);
                let picks_own_word = buffer.is_some_and(|id| {
                    let at = &input.buffers[id];
                    let is_lost = roles[id] == Role::Ignored && op.dest().is_none();
                    let fits = at.bytes(input.lanes) >= 4 * u64::from(input.lanes);
                    fits && (is_lost || (roles[id] == Role::Own && at.space != Space::Private))
                });
                op.operands_mut().skip(usize::from(picks_own_word)).for_each(rename);
            }
            block.terminator.condition_mut().into_iter().for_each(rename);
        }
        // A register that its own lane is done with may still be read by another.
        let has_liveness =
            numbered.blocks.len() * numbered.registers.len() <= 1 << 30 && !kernel.ops().any(Op::reads_any_lane);
        let liveness = has_liveness.then(|| Liveness::of(&numbered));
        Footprint { own: own.collect(), roles, shared, is_coupled, is_symmetric, forgets_registers, numbered, liveness }
    }

    pub fn pieces_of(&self, lane: u32) -> impl Iterator<Item = Range<usize>> {
        self.own.iter().map(move |first| {
            let offset = lane as usize * first.len();
            first.start + offset..first.end + offset
        })
    }

    /// Whether another lane can tell when `op` is done, or change what it does.
    pub fn is_visible(&self, op: &Op) -> bool {
        match op.location() {
            Some(at) => at.buffer.map_or(!self.shared.is_empty(), |buffer| self.roles[buffer] == Role::Shared),
            None => op.waits() || op.reads_mask() || op.reads_any_lane(),
        }
    }

    /// The registers to keep for a lane at `place`, and whether to keep its number.
    pub fn kept_at(&self, place: &Place) -> (Vec<Reg>, bool) {
        let number = self.numbered.registers.last_idx();
        let all = || (0..number.index()).map(Reg::new);
        let Some(liveness) = &self.liveness else { return (all().collect(), true) };
        let block = &self.numbered.blocks[place.block];
        let after_call = place.calls.last().and_then(|&call| self.numbered.blocks[call].terminator.successors().next());
        let next: Vec<_> = match block.terminator.callee() {
            Some(callee) => vec![callee],
            None if block.terminator.successors().len() == 0 => after_call.into_iter().collect(),
            None => block.terminator.successors().collect(),
        };
        let mut live = FixedBitSet::with_capacity(number.index() + 1);
        next.into_iter().for_each(|next| live.union_with(&liveness.live_in[next]));
        if let Some(Operand::Reg(condition)) = block.terminator.condition() {
            live.insert(condition.index());
        }
        block.ops[place.index as usize..].iter().rev().for_each(|op| Liveness::step_back(&mut live, op));
        let kept = all().filter(|reg| !self.forgets_registers || live[reg.index()]).collect();
        (kept, !self.is_symmetric || live[number.index()])
    }
}
