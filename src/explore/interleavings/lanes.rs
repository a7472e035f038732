//! Takes the reference's state apart into one part a lane and the shared memory, and moves lanes.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::footprint::Footprint;
use crate::explore::store::{Reader, Store, Writer};
use crate::explore::{Reduction, Settings};
use crate::kernel::{Op, Reg};
use crate::reference::{Place, Reference, Threads};
use crate::warp::{Mask, Repeats, Trapped, Warp};

/// A move that has met no visible operation ends after this many blocks.
const LONGEST_MOVE: u64 = 1 << 14;

/// What is known of a lane's part without reading it.
#[derive(Clone, Copy)]
pub struct Part {
    /// The number of its place, or `None` once it has exited.
    place: Option<u32>,
    /// The lane's number, while that matters.
    pub lane: Option<u8>,
    pub has_stepped: bool,
    /// Whether its next operation is visible to other lanes.
    pub is_visible: bool,
    /// The part that it becomes, if that is known and depends on nothing else.
    pub next: Option<u32>,
}

impl Part {
    pub fn is_live(&self) -> bool {
        self.place.is_some()
    }
}

pub struct Lanes<'a> {
    pub reference: &'a Reference<'a>,
    pub footprint: Footprint,
    /// Where moves are made. Between moves it holds nothing of value.
    pub warp: Warp,
    pub parts: Vec<Part>,
    /// Blocks and operations that were run, for the bound on steps.
    pub work: u64,
    /// For each place, the registers to keep there, and whether to keep the lane's number.
    places: IndexMap<Place, (Vec<Reg>, bool), FxBuildHasher>,
    place_bytes: usize,
    contents: Store,
    memories: Store,
    scratch: Writer,
    merges_steps: bool,
    remembers_steps: bool,
}

impl<'a> Lanes<'a> {
    pub fn new(reference: &'a Reference<'a>, footprint: Footprint, warp: Warp, settings: &Settings) -> Lanes<'a> {
        Lanes {
            reference,
            footprint,
            warp,
            parts: Vec::new(),
            work: 0,
            places: IndexMap::default(),
            place_bytes: 0,
            contents: Store::new(),
            memories: Store::new(),
            scratch: Writer::default(),
            merges_steps: settings.uses(Reduction::PartialOrder),
            remembers_steps: settings.progress.remembers_steps(),
        }
    }

    pub fn size_in_bytes(&self) -> usize {
        self.contents.size_in_bytes() + self.memories.size_in_bytes() + self.place_bytes + size_of_val(&self.parts[..])
    }

    pub fn place(&self, part: u32) -> Option<&Place> {
        Some(self.places.get_index(self.parts[part as usize].place? as usize)?.0)
    }

    /// Writes the part of `lane` into the scratch string.
    fn write(&mut self, lane: u32, place: Option<&Place>, has_stepped: bool) -> Part {
        let number = place.map(|place| {
            self.places.get_index_of(place).unwrap_or_else(|| {
                let kept = self.footprint.kept_at(place);
                self.place_bytes += 128 + 4 * (kept.0.len() + 2 * place.calls.len());
                self.places.insert_full(place.clone(), kept).0
            })
        });
        let kept = number.map(|number| &self.places[number]);
        let part = Part {
            place: number.map(|number| number as u32),
            lane: kept.map_or(!self.footprint.is_symmetric, |kept| kept.1).then_some(lane as u8),
            has_stepped: has_stepped && self.remembers_steps,
            is_visible: place.and_then(|at| self.reference.next_op(at)).is_some_and(|op| self.footprint.is_visible(op)),
            next: None,
        };
        let identity = part.lane.map_or(0, |lane| lane + 1) << 1 | u8::from(part.has_stepped);
        self.scratch.clear().number(part.place.map_or(0, |number| number + 1)).number(identity);
        let data = &self.warp.data;
        kept.into_iter()
            .flat_map(|kept| &kept.0)
            .for_each(|&reg| self.scratch.value(data.registers.get(reg.into(), lane)));
        self.footprint.pieces_of(lane).for_each(|piece| self.scratch.memory(&data.memory, piece));
        self.work += 1 + self.scratch.0.len() as u64 / 16;
        part
    }

    /// The number of the part that `lane` has in the warp and in `threads`.
    pub fn save(&mut self, lane: u32, threads: &Threads, has_stepped: bool) -> u32 {
        let part = self.write(lane, threads.group_of(lane).map(|(place, _)| place), has_stepped);
        let number = self.contents.intern(&self.scratch.0);
        if number as usize == self.parts.len() {
            self.parts.push(part);
        }
        number
    }

    /// Gives `lane` of the warp the registers and pieces of `part`.
    pub fn restore(&mut self, lane: u32, part: u32) {
        let mut content = Reader(self.contents.get(part));
        let (_place, _identity) = (content.number(), content.number());
        let data = &mut self.warp.data;
        let kept = self.parts[part as usize].place.into_iter().flat_map(|number| &self.places[number as usize].0);
        kept.for_each(|&reg| data.registers.set(reg.into(), lane, content.value()));
        self.footprint.pieces_of(lane).for_each(|piece| content.memory(&mut data.memory, piece));
    }

    pub fn save_memory(&mut self) -> u32 {
        self.scratch.clear();
        self.footprint.shared.iter().for_each(|range| self.scratch.memory(&self.warp.data.memory, range.clone()));
        self.work += self.scratch.0.len() as u64 / 32;
        self.memories.intern(&self.scratch.0)
    }

    pub fn restore_memory(&mut self, memory: u32) {
        let mut content = Reader(self.memories.get(memory));
        self.footprint.shared.iter().for_each(|range| content.memory(&mut self.warp.data.memory, range.clone()));
    }

    /// Makes one move: one operation, and under the partial-order reduction the invisible ones after it.
    pub fn advance(&mut self, threads: &mut Threads, lanes: Mask) -> Trapped<()> {
        let Some(lane) = lanes.lowest() else { return Ok(()) };
        let op = threads.group_of(lane).and_then(|(place, _)| self.reference.next_op(place));
        let is_together = op.is_some_and(|op| op.waits() || op.reads_mask());
        if is_together || !self.merges_steps || op.is_some_and(|op| self.footprint.is_visible(op)) {
            self.reference.step(threads, lanes, &mut self.warp)?;
        }
        if self.merges_steps && !is_together { self.run_invisibly(threads, lane) } else { Ok(()) }
    }

    /// Runs `lane` up to its next visible operation. In a loop that has none, it stops once round.
    pub fn run_invisibly(&mut self, threads: &mut Threads, lane: u32) -> Trapped<()> {
        let mut repeats = Repeats::<Vec<u8>>::new();
        let mut start = Vec::new();
        for blocks in 0..LONGEST_MOVE {
            let Some((place, _)) = threads.group_of(lane) else { break };
            if self.reference.next_op(place).is_some_and(|op| self.footprint.is_visible(op)) {
                break;
            }
            self.work += self.reference.kernel.blocks[place.block].ops.len() as u64;
            self.write(lane, Some(place), true);
            let now = &self.scratch.0;
            if blocks == 0 {
                start.clone_from(now);
            } else if *now == start || repeats.look(blocks, |then| then == now, || now.clone()).is_some() {
                break;
            }
            let is_visible = |op: Option<&Op>| op.is_some_and(|op| self.footprint.is_visible(op));
            self.reference.step_until(threads, Mask::lane(lane), is_visible, &mut self.warp)?;
        }
        Ok(())
    }
}
