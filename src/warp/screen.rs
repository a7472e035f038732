//! A quick first look for data races. It finds the words on which [`Races`](super::Races) might find a conflict.
//!
//! Most words are plainly free of them: one thread has them to itself, or nobody writes them, or a barrier of the whole
//! block lies between. To see that takes two small marks a word, and no clocks. Any other word is a *suspect*. Only if
//! there are suspects is the run made again, and the detector then looks at those words alone.
//!
//! It must never clear a word that has a conflict, so it knows fewer kinds of order than the detector, and no others.

use fixedbitset::FixedBitSet;

use super::{Lookout, Mask, Memory, ReadRegisters, Seating};
use crate::kernel::{Op, OpKind, Orders, Space};

/// Cells are made a page at a time, since a run touches little of a large buffer.
const WORDS_OF_A_PAGE: usize = 64;

/// Stands for some accesses: the time of the last, and the range of threads that made them. Time 0 is none.
#[derive(Clone, Copy, Debug, Default)]
struct Accesses {
    time: u32,
    first: u16,
    last: u16,
}

impl Accesses {
    #[inline]
    fn and(self, other: Accesses) -> Accesses {
        match (self.time, other.time) {
            (0, _) => other,
            (_, 0) => self,
            _ => Accesses {
                time: self.time.max(other.time),
                first: self.first.min(other.first),
                last: self.last.max(other.last),
            },
        }
    }

    /// Whether `all` stands for these too.
    #[inline]
    fn is_within(self, all: Accesses) -> bool {
        (self.time <= all.time) & (all.first <= self.first) & (self.last <= all.last)
    }
}

/// 0 for reads, and else one more than a family of atomics.
type Family = u8;

/// What has happened to one word. An access is dropped once a later one that stands in for it is ordered after it.
#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    /// Every access has to be ordered after these.
    writes: Accesses,
    /// These may go on side by side: reads, or atomics that commute.
    alike: Accesses,
    family: Family,
}

#[derive(Clone, Debug)]
pub struct Screen {
    seating: Seating,
    is_lockstep: bool,
    /// Whether no word lies in two buffers, so that each is in one kind of memory.
    has_whole_words: bool,
    read_registers: ReadRegisters,
    /// Counts instructions that access memory.
    now: u32,
    /// When all lanes of each warp last met.
    warp_met: Vec<u32>,
    /// When all threads of each block last met, for global and for shared memory.
    group_met: Vec<[u32; 2]>,
    pages: Vec<Option<Box<[Cell; WORDS_OF_A_PAGE]>>>,
    /// By their places among all words.
    pub suspects: FixedBitSet,
}

impl Screen {
    /// `None` if there are too many threads to number.
    pub fn new(lookout: Lookout, seating: Seating, memory: &Memory, read_registers: ReadRegisters) -> Option<Screen> {
        u16::try_from(seating.warps() * seating.stride as usize).ok()?;
        Some(Screen {
            seating,
            is_lockstep: lookout.is_lockstep,
            has_whole_words: memory.extents.iter().all(|extent| extent.start.is_multiple_of(4)),
            read_registers,
            now: 0,
            warp_met: vec![0; seating.warps()],
            group_met: vec![[0; 2]; seating.groups as usize],
            pages: vec![None; memory.bytes.len().div_ceil(4 * WORDS_OF_A_PAGE)],
            suspects: FixedBitSet::new(),
        })
    }

    pub(super) fn next_instruction(&mut self) {
        self.now = self.now.saturating_add(1);
    }

    pub(super) fn synchronize(&mut self, warp: usize, lanes: Mask) {
        if lanes.covers(self.seating.lanes_of(warp)) {
            self.warp_met[warp] = self.now;
        }
    }

    /// Each warp of the block `group` has either exited, or has waited at a barrier that `orders` this and opens now.
    pub fn pass_barrier(&mut self, group: u32, orders: Orders) {
        let [global, shared] = &mut self.group_met[group as usize];
        for (met, is_ordered) in [(global, orders.global), (shared, orders.shared)] {
            if is_ordered && (self.has_whole_words || orders == Orders::ALL) {
                *met = self.now;
            }
        }
    }

    /// Lanes of `warp` run `op`, each at its place among all bytes. The lowest lane is first.
    #[inline]
    pub(super) fn touch(&mut self, op: &Op, warp: usize, space: Space, lanes: impl Iterator<Item = (u32, usize)>) {
        let Some(at) = op.location() else { return };
        let (size, now, stride) = (usize::from(at.width / 8), self.now, self.seating.stride);
        let (is_load, family) =
            (matches!(op.kind, OpKind::Load { .. }), self.read_registers.family(op).map_or(0, |family| family + 1));

        // All that these two stand for is ordered before this instruction.
        let of_warps = |first: u32, count: u32, time| Accesses {
            time,
            first: (first * stride) as u16,
            last: ((first + count) * stride - 1) as u16,
        };
        let (group, warps) = (self.seating.seat(warp).group, self.seating.warps_per_group);
        let of_group =
            of_warps(group * warps, warps, self.group_met[group as usize][usize::from(space == Space::Shared)]);
        let of_warp = of_warps(warp as u32, 1, if self.is_lockstep { now - 1 } else { self.warp_met[warp] });

        let mut lanes = lanes.peekable();
        while let Some((lane, byte)) = lanes.next() {
            // Atomics that overlap only in part do not commute.
            let is_alike = is_load || (family != 0 && byte & (size - 1) == 0);
            let thread = of_warp.first + lane as u16;
            let mut new = Accesses { time: now, first: thread, last: thread };
            // Often many lanes read one word.
            while let Some((lane, _)) = lanes.next_if(|&(_, other)| is_alike && other == byte) {
                new.last = of_warp.first + lane as u16;
            }
            let (first, last) = (byte / 4, (byte + size - 1) / 4);
            self.touch_word(first, new, is_alike.then_some(family), [of_group, of_warp]);
            for word in first + 1..last + 1 {
                self.touch_word(word, new, is_alike.then_some(family), [of_group, of_warp]);
            }
        }
    }

    /// `family` is there unless `new` conflicts with accesses of any kind. All within `ordered` comes before it.
    #[inline(always)]
    fn touch_word(&mut self, word: usize, new: Accesses, family: Option<Family>, ordered: [Accesses; 2]) {
        let is_before = |old: Accesses| {
            (old.is_within(ordered[0]) | (old.time == 0))
                || (new.first == new.last && old.is_within(new))
                || old.is_within(ordered[1])
        };
        let page = self.pages[word / WORDS_OF_A_PAGE].get_or_insert_with(new_page);
        let cell = &mut page[word % WORDS_OF_A_PAGE];
        let mut is_clear = is_before(cell.writes);
        if family == Some(cell.family) {
            cell.alike = if is_before(cell.alike) { new } else { cell.alike.and(new) };
        } else {
            is_clear &= is_before(cell.alike);
            *cell = match family {
                Some(family) => Cell { writes: cell.writes.and(cell.alike), alike: new, family },
                None => Cell { writes: new, ..Cell::default() },
            };
        }
        if !is_clear {
            self.suspects.grow_and_insert(word);
        }
    }
}

#[inline(never)]
fn new_page() -> Box<[Cell; WORDS_OF_A_PAGE]> {
    Box::new([Cell::default(); WORDS_OF_A_PAGE])
}
