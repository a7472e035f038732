//! Accesses whose lanes are all within one buffer, so that it is looked up and checked once.

use std::arch::x86_64::*;

use super::lanes::{Active, Column, LANE_NUMBERS, Wide, WideColumn, each_chunk, fetch, is_at_most, is_zero};
use super::lanes::{load, nonzero_lanes, splat};
use super::wide::{add, shift_left, sub};
use crate::kernel::{Dest, Location, Op, OpKind, Operand, Reg, Space};
use crate::warp::scalar::on_bits;
use crate::warp::{LaneOrder, Mask, Memory, Sizes, Value, Warp};

/// Where each active lane's access is.
struct Places<const N: usize> {
    pointers: WideColumn<N>,
    /// Among all bytes.
    bytes: Column<N>,
    space: Space,
    /// Whether the size of the buffer is a guess.
    is_guessed: bool,
}

impl<const N: usize> Places<N> {
    #[inline]
    fn of(&self, lane: u32) -> usize {
        self.bytes.get(lane) as usize
    }
}

impl Warp {
    /// Gives the lanes that are left, which are none, or `None` if it has done nothing.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline(never)]
    pub(super) fn load_together<const N: usize>(
        &mut self,
        op: &Op,
        dest: Reg,
        at: &Location,
        lanes: &Active<N>,
    ) -> Option<Mask> {
        let places = self.locate_together(op, at, lanes)?;
        self.admit_together(op, at, &places, lanes.mask)?;
        let (registers, memory) = (&mut self.data.registers, &self.data.memory);
        let mut values = WideColumn::ZERO;
        let undefined = match at.width {
            32 => read::<4, N>(memory, &places, lanes.mask, &mut values),
            64 => read::<8, N>(memory, &places, lanes.mask, &mut values),
            16 => read::<2, N>(memory, &places, lanes.mask, &mut values),
            _ => read::<1, N>(memory, &places, lanes.mask, &mut values),
        };
        lanes.write(registers, dest.into(), &values.chunks());
        if undefined.any() {
            let is_blank = |&lane: &u32| at.width == 32 && memory.shadow[places.of(lane)..][..4] == [0xff; 4];
            let blank = undefined.iter().filter(is_blank).collect();
            registers.make_blank(dest.index(), blank);
            for lane in (undefined - blank).iter() {
                registers.set(dest.into(), lane, memory.read(places.of(lane), usize::from(at.width / 8)));
            }
            if places.space == Space::Shared {
                (self.log.read_unwritten, self.log.read_unwritten_memory) = (true, true);
            }
        }
        self.note_together(op, &places, lanes.mask);
        Some(Mask::NONE)
    }

    /// The same for a store.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline(never)]
    pub(super) fn store_together<const N: usize>(
        &mut self,
        op: &Op,
        at: &Location,
        value: Operand,
        lanes: &Active<N>,
    ) -> Option<Mask> {
        if !self.serves_lowest_lane_first() {
            return None;
        }
        let places = self.locate_together(op, at, lanes)?;
        let is_tainted = (self.data.registers.tainted(value) & lanes.mask).any();
        // Undefined bits may be a fault in observed memory, and the race detector has to hear of them.
        if is_tainted && (places.space.is_observed() || self.races.is_some()) {
            return None;
        }
        self.admit_together(op, at, &places, lanes.mask)?;
        let (registers, memory) = (&self.data.registers, &mut self.data.memory);
        if is_tainted {
            for lane in lanes.mask.iter() {
                memory.write(places.of(lane), usize::from(at.width / 8), registers.get(value, lane).cut(at.width));
            }
        } else {
            let values = WideColumn::<N>::of(&fetch(registers, value, 64));
            match at.width {
                32 => write::<4, N>(memory, &places, lanes.mask, &values),
                64 => write::<8, N>(memory, &places, lanes.mask, &values),
                16 => write::<2, N>(memory, &places, lanes.mask, &values),
                _ => write::<1, N>(memory, &places, lanes.mask, &values),
            }
        }
        self.note_together(op, &places, lanes.mask);
        Some(Mask::NONE)
    }

    /// The same for an atomic that combines defined values.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline(never)]
    pub(super) fn update_together<const N: usize>(&mut self, op: &Op, lanes: &Active<N>) -> Option<Mask> {
        let OpKind::Atomic { dest: dest @ Dest::Reg(_), atomic, ref at, args: [operand, _] } = op.kind else {
            return None;
        };
        if !self.serves_lowest_lane_first() {
            return None;
        }
        let opcode = atomic.opcode()?;
        let (places, size) = (self.locate_together(op, at, lanes)?, usize::from(at.width / 8));
        let is_undefined = |lane| self.data.memory.read(places.of(lane), size).undefined != 0;
        if (self.data.registers.tainted(operand) & lanes.mask).any() || lanes.mask.iter().any(is_undefined) {
            return None;
        }
        self.admit_together(op, at, &places, lanes.mask)?;
        let (registers, memory) = (&mut self.data.registers, &mut self.data.memory);
        let (operands, mut olds) = (WideColumn::<N>::of(&fetch(registers, operand, at.width)), WideColumn::ZERO);
        for lane in lanes.mask.iter() {
            let old = memory.read(places.of(lane), size).bits;
            let new = on_bits(opcode, at.width, [old, operands.get(lane), 0]).expect("no atomic divides");
            memory.write(places.of(lane), size, Value::of(new));
            olds.set(lane, old);
        }
        lanes.write(registers, dest, &olds.chunks());
        self.note_together(op, &places, lanes.mask);
        Some(Mask::NONE)
    }

    fn serves_lowest_lane_first(&self) -> bool {
        self.schedule.lanes == LaneOrder::Lowest && self.schedule.choices.is_none()
    }

    /// `None` unless every lane may make its access, and nothing has to hear of each lane's by itself.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline]
    fn locate_together<const N: usize>(&self, op: &Op, at: &Location, lanes: &Active<N>) -> Option<Places<N>> {
        let (registers, memory, size) = (&self.data.registers, &self.data.memory, usize::from(at.width / 8));
        if (registers.tainted(at.index) & lanes.mask).any() || !self.lanes.covers(lanes.mask) {
            return None;
        }
        let mut pointers = fetch::<N>(registers, at.index, 64);
        if let Some(buffer) = at.buffer {
            if (nonzero_lanes(each_chunk!(|chunk| pointers[chunk].high)) & lanes.mask).any() {
                return None;
            }
            let (start, scale) = (Wide::splat(memory.address(buffer)), splat(size.ilog2()));
            pointers = each_chunk!(|chunk| add(start, shift_left(pointers[chunk], scale)));
        }
        let column = WideColumn::of(&pointers);
        let (buffer, offset) = memory.split(column.get(lanes.mask.lowest()?))?;
        let extent = &memory.extents[buffer];
        let (space, is_logged) = (extent.space, !matches!(extent.space, Space::Private | Space::Constant));
        if (space == Space::Constant && op.writes_memory())
            || (is_logged && self.log.accesses.is_some())
            || (at.volatile && self.log.volatiles.is_some())
        {
            return None;
        }

        // Most often all lanes are in the stored piece that the first is in.
        let piece = extent.piece_with(offset, size)?;
        let start = Wide::splat(memory.address(buffer).wrapping_add_signed(piece.offset));
        let (last, first_byte) = (splat((piece.bytes - size) as u32), memory.copy_of(extent, 0) + piece.stored_at);
        let apart = splat(if space == Space::Private { extent.bytes as u32 } else { 0 });
        let distances = each_chunk!(|chunk| sub(pointers[chunk], start));
        let bytes = each_chunk!(|chunk| {
            let to_own_copy = _mm256_mullo_epi32(load(&LANE_NUMBERS.0, chunk), apart);
            _mm256_add_epi32(_mm256_add_epi32(splat(first_byte as u32), to_own_copy), distances[chunk].low)
        });
        let is_inside = each_chunk!(|chunk| _mm256_and_si256(
            is_zero(distances[chunk].high),
            is_at_most(distances[chunk].low, last)
        ));
        let mut places = Places { pointers: column, bytes: Column::of(bytes), space, is_guessed: extent.is_guessed() };
        for lane in (lanes.mask - nonzero_lanes(is_inside)).iter() {
            let (_, offset) = memory.split(places.pointers.get(lane)).filter(|&(other, _)| other == buffer)?;
            places.bytes.set(lane, (memory.copy_of(extent, lane) + extent.stored_at(offset, size)?) as u32);
        }

        if is_logged
            && let Some(races) = &self.races
            && lanes.mask.iter().any(|lane| races.has_to_see(op, places.of(lane), size))
        {
            return None;
        }
        Some(places)
    }

    /// Records the accesses to a guessed buffer, or gives `None` if one is refused. Nothing may decline after this.
    #[inline]
    fn admit_together<const N: usize>(
        &mut self,
        op: &Op,
        at: &Location,
        places: &Places<N>,
        lanes: Mask,
    ) -> Option<()> {
        if !places.is_guessed || matches!(self.sizes, Sizes::Unchecked) {
            return Some(());
        }
        // What a buffer admits has no gaps, so the lowest and the highest access stand for all.
        let (mut lowest, mut highest) = (u64::MAX, 0);
        for pointer in lanes.iter().map(|lane| places.pointers.get(lane)) {
            (lowest, highest) = (lowest.min(pointer), highest.max(pointer));
        }
        [lowest, highest].into_iter().try_for_each(|end| self.admit_access(end, usize::from(at.width / 8), op, 0)).ok()
    }

    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline]
    fn note_together<const N: usize>(&mut self, op: &Op, places: &Places<N>, lanes: Mask) {
        self.count_access();
        let (Some(at), false) = (op.location(), matches!(places.space, Space::Private | Space::Constant)) else {
            return;
        };
        if op.writes_memory() {
            self.log.writers |= lanes;
        }
        if let Some(sharing) = &mut self.sharing {
            lanes.iter().for_each(|lane| sharing.touch(places.of(lane), usize::from(at.width / 8), lane, op));
        }
        if let Some(screen) = &mut self.screen {
            screen.touch(op, self.current, places.space, lanes.iter().map(|lane| (lane, places.of(lane))));
        }
    }
}

/// Gives the lanes that have read an undefined bit.
#[inline(always)]
fn read<const SIZE: usize, const N: usize>(
    memory: &Memory,
    places: &Places<N>,
    lanes: Mask,
    values: &mut WideColumn<N>,
) -> Mask {
    let mut undefined = Mask::NONE;
    for lane in lanes.iter() {
        let (at, mut bytes) = (places.of(lane), [0; 8]);
        bytes[..SIZE].copy_from_slice(&memory.bytes[at..at + SIZE]);
        values.set(lane, u64::from_le_bytes(bytes));
        if memory.shadow.get(at..at + SIZE).is_some_and(|shadow| *shadow != [0; SIZE]) {
            undefined |= Mask::lane(lane);
        }
    }
    undefined
}

#[inline(always)]
fn write<const SIZE: usize, const N: usize>(
    memory: &mut Memory,
    places: &Places<N>,
    lanes: Mask,
    values: &WideColumn<N>,
) {
    for lane in lanes.iter() {
        let at = places.of(lane);
        memory.bytes[at..at + SIZE].copy_from_slice(&values.get(lane).to_le_bytes()[..SIZE]);
        if let Some(shadow) = memory.shadow.get_mut(at..at + SIZE) {
            shadow.copy_from_slice(&[0; SIZE]);
        }
    }
}
