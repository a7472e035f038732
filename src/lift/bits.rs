//! Formulas on bits, on pointers and on lane numbers.

use super::Build;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm, Lane};
use crate::kernel::low_bits;

/// How PTX's `shfl` finds the lane to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

/// How many low bits of a pointer of `width` are its offset. The number of its buffer lies above them.
pub fn offset_bits(width: u8) -> u64 {
    if width == 64 { 40 } else { 20 }
}

impl Shuffle {
    /// As PTX and LLVM spell it.
    pub fn named(name: &str) -> Option<Shuffle> {
        match name {
            "up" => Some(Shuffle::Up),
            "down" => Some(Shuffle::Down),
            "bfly" => Some(Shuffle::Butterfly),
            "idx" => Some(Shuffle::Index),
            _ => None,
        }
    }
}

pub trait Bits: Build {
    /// The function of `inputs` whose truth table is `table`, on each bit. The first input is the highest bit of the
    /// table's index.
    ///
    /// An input that the table ignores is never read, and one that another input masks is read through `and` or
    /// `or`, so that its undefined bits do not reach the result.
    fn look_up(&self, table: u64, inputs: &[Operand], width: u8) -> Operand {
        let ones = low_bits(width);
        let &[first, ref rest @ ..] = inputs else { return Imm(table * ones) };
        // Two functions of the other inputs: one for where `first` is clear, and one for where it is set.
        let half = 1 << rest.len();
        let (always, clear, set) = (low_bits(half), table & low_bits(half), table >> half);
        if clear == set || first == Imm(ones) {
            return self.look_up(set, rest, width);
        }
        if first == Imm(0) {
            return self.look_up(clear, rest, width);
        }
        let (opcode, is_inverted, other) = if clear == 0 {
            (And, false, set)
        } else if set == 0 {
            (And, true, clear)
        } else if set == always {
            (Or, false, clear)
        } else if clear == always {
            (Or, true, set)
        } else if clear ^ set == always {
            (Xor, false, clear)
        } else {
            // The third term keeps a bit defined where `first` is not, but does not matter.
            let [set, clear, both] = [set, clear, set & clear].map(|table| self.look_up(table, rest, width));
            let chosen = self.op(Or, width, [self.op(And, width, [set, first]), self.op(Andn, width, [clear, first])]);
            return self.op(Or, width, [chosen, both]);
        };
        let first = if is_inverted { self.op(Not, width, [first]) } else { first };
        let other = self.look_up(other, rest, width);
        if other == Imm(if opcode == And { ones } else { 0 }) { first } else { self.op(opcode, width, [first, other]) }
    }

    /// The same place as a pointer of another width. AMD has 32-bit pointers to shared and private memory.
    fn convert_pointer(&self, pointer: Operand, from: u8, to: u8) -> Operand {
        if from == to {
            return pointer;
        }
        let (pointer, old, new) = (self.resize(pointer, from, 64), offset_bits(from), offset_bits(to));
        // An offset may be negative, so the buffer is the nearest.
        let buffer = self.wide(Shr, self.wide(Add, pointer, 1 << (old - 1)), old);
        self.op(Add, to, [pointer, self.wide(Mul, buffer, (1u64 << new).wrapping_sub(1 << old))])
    }

    /// One step of a 64-bit hash: `hash` with `part` mixed in.
    fn mix(&self, hash: Operand, part: Operand) -> Operand {
        let product = self.wide(Mul, self.wide(Xor, hash, part), 0x9e37_79b9_7f4a_7c15);
        self.wide(Xor, product, self.wide(Shr, product, 32))
    }

    /// Whether a 32-bit address is a pointer into a buffer, and not a small number.
    fn names_a_buffer(&self, address: Operand) -> Operand {
        self.word(Le, Imm(1 << (offset_bits(32) - 1)), address)
    }

    /// Whether `lane` is one of `mask`.
    fn has_lane(&self, mask: Operand, lane: Operand) -> Operand {
        self.op(Mov, 1, [self.wide(Shr, mask, lane)])
    }

    /// The lanes of a warp of 32 whose numbers are `eq`, `lt`, `le`, `ge` or `gt` than this one's.
    fn lanes_that_are(&self, relation: &str) -> Option<Operand> {
        let from_here_up = |ones: u64| self.word(Shl, Imm(ones), Lane);
        Some(match relation {
            "eq" => from_here_up(1),
            "ge" => from_here_up(0xffff_ffff),
            "gt" => from_here_up(0xffff_fffe),
            "lt" => self.op(Not, 32, [from_here_up(0xffff_ffff)]),
            "le" => self.op(Not, 32, [from_here_up(0xffff_fffe)]),
            _ => return None,
        })
    }

    /// The lane that PTX's `shfl` reads, and whether the one that it asked for was in range. `bounds` has the last
    /// lane of a segment in its low byte, and above that the mask that picks the segment.
    fn shuffled_lane(&self, mode: Shuffle, offset: Operand, bounds: Operand) -> (Operand, Operand) {
        let (offset, segment) = (self.word(And, offset, 31), self.field_of(bounds, 8, 5, false));
        let first = self.word(And, Lane, segment);
        let limit = self.word(Or, first, self.word(Andn, self.word(And, bounds, 31), segment));
        let wanted = match mode {
            Shuffle::Index => self.word(Or, first, self.word(Andn, offset, segment)),
            Shuffle::Up => self.word(Sub, Lane, offset),
            Shuffle::Down => self.word(Add, Lane, offset),
            Shuffle::Butterfly => self.word(Xor, Lane, offset),
        };
        let in_range = if mode == Shuffle::Up { self.word(Le, limit, wanted) } else { self.word(Le, wanted, limit) };
        (self.select(32, in_range, wanted, Lane), in_range)
    }

    /// Lanes form groups of 2 to the `bits`. Each has `bits` of `selectors`, which pick a lane of its own group.
    fn lane_in_group(&self, selectors: Operand, bits: u8) -> Operand {
        let own = self.word(Mul, self.word(And, Lane, low_bits(bits)), u64::from(bits));
        self.word(Or, self.word(Andn, Lane, low_bits(bits)), self.op(Mov, bits, [self.wide(Shr, selectors, own)]))
    }

    /// The lane that AMD's DPP reads under `control`, and whether that is in range. A row is 16 lanes.
    fn dpp_lane(&self, control: u64) -> Option<(Operand, Operand)> {
        let (count, column, row) = (control & 15, self.word(And, Lane, 15), self.word(Andn, Lane, 15));
        let in_row = |column| (self.word(Or, row, self.word(And, column, 15)), self.word(Ltu, column, 16));
        let in_wave = |lane| (self.word(And, lane, 63), self.word(Ltu, lane, 64));
        Some(match control {
            0..=0xff => (self.lane_in_group(Imm(control), 2), Imm(1)),
            0x101..=0x10f => in_row(self.word(Add, column, count)),
            0x111..=0x11f => in_row(self.word(Sub, column, count)),
            0x121..=0x12f => (in_row(self.word(Sub, column, count)).0, Imm(1)),
            0x130 => in_wave(self.word(Add, Lane, 1)),
            0x134 => (in_wave(self.word(Add, Lane, 1)).0, Imm(1)),
            0x138 => in_wave(self.word(Sub, Lane, 1)),
            0x13c => (in_wave(self.word(Sub, Lane, 1)).0, Imm(1)),
            0x140 => (self.word(Xor, Lane, 15), Imm(1)),
            0x141 => (self.word(Xor, Lane, 7), Imm(1)),
            // The last lane of the row before, or of the lower half.
            0x142 => in_wave(self.word(Sub, row, 1)),
            0x143 => in_wave(self.word(Sub, self.word(And, Lane, 32), 1)),
            0x150..=0x15f => in_row(Imm(count)),
            0x160..=0x16f => (self.word(Xor, Lane, count), Imm(1)),
            _ => return None,
        })
    }

    /// Whether DPP's masks let the lane write. A bank is four lanes of each row.
    fn is_in_dpp_masks(&self, rows: u64, banks: u64) -> Operand {
        let mut lanes = 0;
        for lane in 0..64 {
            lanes |= (rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) << lane;
        }
        if lanes == u64::MAX { Imm(1) } else { self.has_lane(Imm(lanes), Lane) }
    }

    /// The lane that AMD's `ds_swizzle` reads. Its rotations and FFT patterns are not modelled.
    fn swizzled_lane(&self, pattern: u64) -> Option<Operand> {
        match pattern {
            0..0x8000 => {
                let kept = self.word(And, Lane, 32 | (pattern & 31));
                Some(self.word(Xor, self.word(Or, kept, pattern >> 5 & 31), pattern >> 10))
            }
            0x8000..0x8100 => Some(self.lane_in_group(Imm(pattern), 2)),
            _ => None,
        }
    }
}

impl<B: Build + ?Sized> Bits for B {}
