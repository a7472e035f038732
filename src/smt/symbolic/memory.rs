//! Loads, stores and atomics on terms.
//!
//! A load from a small buffer at an address that depends on the input is a choice among all of the
//! buffer's elements. Any other such address is a fork, with one side for each value that it can have.

use std::collections::BTreeMap;

use z3::ast::{BV, Bool};

use super::domain::Symbolic;
use super::inputs::{Unknown, Unknowns};
use super::meaning::atomic_result;
use super::term::{Term, as_bit, is_zero, number};
use crate::kernel::{BufferId, Dest, Location, Op, OpKind, Operand, Space};
use crate::warp::scalar;
use crate::warp::{Domain, LaneOrder, Mask, Memory, Sizes, Trapped, Value, Warp, pointer_to};

/// The most elements that one load chooses among.
const TABLE: usize = 1024;

/// An address this near to a buffer's is nearer to it than to any other.
const NEAR: u64 = 1 << 39;

/// One byte of a stored term.
#[derive(Clone, PartialEq)]
struct Cell {
    stored: Term,
    byte: usize,
}

/// The bytes that have been written, by their place among all bytes. `None` is a concrete one.
#[derive(Default)]
pub struct Cells(BTreeMap<usize, Option<Cell>>);

/// Memory as a run has left it.
pub struct View<'a> {
    pub memory: &'a Memory,
    pub cells: &'a Cells,
    /// For each buffer, the one of the search's input that it starts as.
    pub inputs: &'a [Option<BufferId>],
    pub unknowns: &'a Unknowns<'a>,
}

impl View<'_> {
    fn cell(&self, buffer: BufferId, at: usize) -> Option<Cell> {
        let offset = at - self.memory.extents[buffer].start;
        let initial = || {
            let word = Unknown::Word((*self.inputs.get(buffer.index())?)?, offset / 4);
            Some(Cell { stored: self.unknowns.term(word).into(), byte: offset % 4 })
        };
        self.cells.0.get(&at).cloned().unwrap_or_else(initial)
    }

    /// `size` bytes of `buffer` from `at` among all bytes, or `None` if they do not depend on the input.
    pub fn term(&self, buffer: BufferId, at: usize, size: usize) -> Option<Term> {
        let cells: Vec<Option<Cell>> = (at..at + size).map(|at| self.cell(buffer, at)).collect();
        let first = cells.iter().flatten().next()?;
        let continues = |(byte, cell): (usize, &Option<Cell>)| {
            cell.as_ref().is_some_and(|cell| cell.byte == byte && cell.stored == first.stored)
        };
        if cells.iter().enumerate().all(continues) {
            return Some(first.stored.cut(8 * size as u8));
        }
        let part = |(at, cell): (usize, &Option<Cell>)| match cell {
            Some(cell) => (cell.stored.field(8 * cell.byte as u8, 8), 8),
            None => (self.memory.read(at, 1).into(), 8),
        };
        Some(Term::joined(&(at..).zip(&cells).map(part).collect::<Vec<_>>()))
    }

    pub fn term_or_value(&self, buffer: BufferId, at: usize, size: usize) -> Term {
        self.term(buffer, at, size).unwrap_or_else(|| self.memory.read(at, size).into())
    }

    /// The numbers of the words of `buffer` that have been written.
    pub fn written_words(&self, buffer: BufferId) -> impl Iterator<Item = usize> {
        let extent = &self.memory.extents[buffer];
        self.cells.0.range(extent.start..extent.start + extent.bytes).map(|(at, _)| (at - extent.start) / 4)
    }
}

impl Symbolic<'_, '_> {
    fn view(&self) -> View<'_> {
        let (memory, inputs) = (&self.warp.data.memory, &self.binding.buffers.raw);
        View { memory, cells: &self.cells, inputs, unknowns: &self.path.session.unknowns }
    }

    /// Keeps to the inputs on which `operand` is what it is on this one.
    fn pin(&mut self, operand: Operand, lane: u32) -> Trapped<()> {
        let Some(term) = self.term(operand, lane) else { return Ok(()) };
        let value = self.value(operand, lane);
        self.path.decide(&term.is_defined(), value.undefined == 0)?;
        if value.undefined != 0 {
            return Ok(());
        }
        self.path.decide(&term.bits(64).eq(number(value.bits, 64)), true)
    }

    /// Whether `buffer` is as large as the run finds it to be, so that every address in it counts.
    fn is_being_measured(&self, buffer: BufferId) -> bool {
        self.warp.data.memory.extents[buffer].is_guessed() && !matches!(self.warp.sizes, Sizes::Unchecked)
    }

    pub(super) fn spans(&mut self, op: &Op, dest: Dest, ends: [Operand; 2], active: Mask) -> Trapped<()> {
        let mut results = Vec::new();
        for lane in active.iter() {
            let term = self.spans_in_lane(ends, lane)?;
            results.push((lane, term));
        }
        self.warp.run(std::slice::from_ref(op), active)?;
        self.record(dest, results);
        Ok(())
    }

    /// The answer as a term, or `None` once the path keeps to inputs with this input's answer.
    fn spans_in_lane(&mut self, ends: [Operand; 2], lane: u32) -> Trapped<Option<Term>> {
        if ends.iter().all(|&end| self.term(end, lane).is_none()) {
            return Ok(None);
        }
        let memory = &self.warp.data.memory;
        let are_defined = ends.iter().all(|&end| self.value(end, lane).undefined == 0);
        let buffer = memory.split(self.value(ends[0], lane).bits).map(|(buffer, _)| buffer);
        let (Some(buffer), true) = (buffer.filter(|&buffer| !self.is_being_measured(buffer)), are_defined) else {
            return ends.into_iter().try_for_each(|end| self.pin(end, lane)).map(|()| None);
        };
        let (start, size) = (memory.address(buffer), memory.extents[buffer].known_size());
        let [from, to] = ends.map(|end| self.term_or_value(end, lane));
        let is_near = |end: &Term| (end.bits(64) - number(pointer_to(buffer) - NEAR, 64)).bvult(number(2 * NEAR, 64));
        self.path.spend_on_terms(4)?;
        self.path.decide(&Bool::and(&[from.is_defined(), to.is_defined(), is_near(&from)]), true)?;
        let is_inside = |end: &Term| match size {
            Some(size) => (end.bits(64) - number(start, 64)).bvule(number(size, 64)),
            None => is_near(end),
        };
        Ok(Some(as_bit(&(is_inside(&from) & is_inside(&to))).into()))
    }

    /// Lanes are served one at a time, in the concrete warp's order.
    pub(super) fn access(&mut self, op: &Op, active: Mask) -> Trapped<()> {
        let Some(at) = op.location() else { return Ok(()) };
        let mut lanes: Vec<u32> = op.dest().map_or(active, |dest| Warp::computing(dest, active)).iter().collect();
        if self.warp.schedule.lanes == LaneOrder::Highest {
            lanes.reverse();
        }
        lanes.into_iter().try_for_each(|lane| self.access_in_lane(op, at, lane))
    }

    fn access_in_lane(&mut self, op: &Op, at: &Location, lane: u32) -> Trapped<()> {
        let size = usize::from(at.width / 8);
        let memory = &self.warp.data.memory;
        let place = self.warp.pointer(at, lane).ok().and_then(|pointer| {
            let ((buffer, offset), (byte, _)) = (memory.split(pointer)?, memory.locate(pointer, size, lane)?);
            Some((buffer, offset as usize, byte))
        });
        // Terms for offsets take each buffer to be stored in one piece, from its start.
        let is_in_pieces = memory.extents.iter().any(|extent| {
            extent.placement.sparse.as_ref().is_some_and(|sparse| sparse.spans.len() > 1 || sparse.spans[0].start != 0)
        });
        let is_elsewhere = place.is_none() && memory.extents.iter().any(|extent| extent.placement.sparse.is_some());
        let offset_term =
            if is_in_pieces || is_elsewhere || place.is_some_and(|(buffer, ..)| self.is_being_measured(buffer)) {
                self.pin(at.index, lane)?;
                None
            } else {
                self.decide_buffer(at, lane, place.map(|(buffer, ..)| buffer))?
            };
        let Some((buffer, offset, byte)) = place else {
            return self.warp.run(std::slice::from_ref(op), Mask::lane(lane));
        };
        let mut read = None;
        if let Some(term) = offset_term {
            read = self.choose_element(op, &term, (buffer, offset, byte), size)?;
        }
        if !matches!(op.kind, OpKind::Store { .. }) {
            read = read.or_else(|| self.view().term(buffer, byte, size));
        }
        let written = self.written(op, lane, read.as_ref(), self.warp.data.memory.read(byte, size), at.width);
        if let Some((term, value)) = &written {
            self.path.spend_on_terms(1)?;
            if self.warp.data.memory.extents[buffer].space.is_observed() {
                self.path.decide(&term.is_defined(), value.undefined == 0)?;
            }
        }
        self.warp.run(std::slice::from_ref(op), Mask::lane(lane))?;
        if op.writes_memory() {
            let cell = |byte| written.as_ref().map(|(stored, _)| Cell { stored: stored.clone(), byte });
            self.cells.0.extend((0..size).map(|nth| (byte + nth, cell(nth))));
        }
        if let Some(dest) = op.dest() {
            self.record(dest, vec![(lane, read)]);
        }
        Ok(())
    }

    /// What `op` writes, as a term and as a value, if that depends on the input.
    fn written(&self, op: &Op, lane: u32, read: Option<&Term>, old: Value, width: u8) -> Option<(Term, Value)> {
        match op.kind {
            OpKind::Store { value, .. } => {
                Some((self.term(value, lane)?.cut(width), self.value(value, lane).cut(width)))
            }
            OpKind::Atomic { atomic, args, .. }
                if read.is_some() || args.iter().any(|&arg| self.term(arg, lane).is_some()) =>
            {
                let (floats, old_term) = (&self.path.session.floats, read.cloned().unwrap_or_else(|| old.into()));
                let term =
                    atomic_result(floats, atomic, width, &old_term, args.map(|arg| self.term_or_value(arg, lane)));
                Some((term, scalar::atomic_result(atomic, width, old, args.map(|arg| self.value(arg, lane)))))
            }
            _ => None,
        }
    }

    /// Keeps to the inputs whose access falls in `buffer`, or like this one's, in none. Gives the offset in
    /// bytes, if that depends on the input.
    fn decide_buffer(&mut self, at: &Location, lane: u32, buffer: Option<BufferId>) -> Trapped<Option<BV>> {
        let Some(index) = self.term(at.index, lane) else { return Ok(None) };
        let is_defined = self.value(at.index, lane).undefined == 0;
        self.path.decide(&index.is_defined(), is_defined)?;
        if !is_defined {
            return Ok(None);
        }
        let memory = &self.warp.data.memory;
        let (index, size, extents) = (index.bits(64), u64::from(at.width / 8), &memory.extents);
        let offset_in = |buffer| match at.buffer {
            Some(_) => &index * number(size, 64),
            None => &index - number(memory.address(buffer), 64),
        };
        let is_in = |buffer: BufferId| match at.buffer {
            Some(_) => index.bvult(number(extents[buffer].bytes as u64 / size, 64)),
            None => offset_in(buffer).bvult(number((extents[buffer].bytes as u64 + 1).saturating_sub(size), 64)),
        };
        match buffer.or(at.buffer) {
            Some(named) => self.path.decide(&is_in(named), buffer.is_some())?,
            None => self.path.decide(&Bool::or(&extents.indices().map(is_in).collect::<Vec<_>>()), false)?,
        }
        Ok(buffer.map(offset_in))
    }

    /// Gives what a load from a table reads. For any other access, keeps to this input's address.
    fn choose_element(
        &mut self,
        op: &Op,
        offset_term: &BV,
        (buffer, offset, byte): (BufferId, usize, usize),
        size: usize,
    ) -> Trapped<Option<Term>> {
        let extent = &self.warp.data.memory.extents[buffer];
        let (elements, space) = (extent.bytes / size, extent.space);
        let is_at = |offset: usize| offset_term.eq(number(offset as u64, 64));
        if op.writes_memory() || elements > TABLE || offset % size != 0 || self.path.settled(&is_at(offset)).is_some() {
            return self.path.decide(&is_at(offset), true).map(|()| None);
        }
        self.path.decide(&is_zero(&(offset_term & number(size as u64 - 1, 64))), true)?;
        self.path.may_share |= !matches!(space, Space::Constant | Space::Private);
        self.path.spend_on_terms(elements as u64)?;
        let element =
            |nth: usize| self.view().term_or_value(buffer, byte - offset + nth * size, size).cut(8 * size as u8);
        Ok(Some((1..elements).fold(element(0), |others, nth| element(nth).or_else(&is_at(nth * size), &others))))
    }
}
