//! Moves values between registers and vectors. A *chunk* is eight lanes, and `N` chunks take in every active lane.

use std::arch::x86_64::*;

use crate::kernel::{Dest, Operand, Reg, low_bits};
use crate::warp::Mask;
use crate::warp::registers::{Registers, Row};

/// 32 bits of each lane of a chunk.
pub type Words = __m256i;

/// 64 bits of each lane of a chunk, in two halves as the registers hold them.
#[derive(Clone, Copy)]
pub struct Wide {
    pub low: Words,
    pub high: Words,
}

pub static LANE_NUMBERS: Row = {
    let mut row = [0; 64];
    let mut lane = 0;
    while lane < 64 {
        row[lane] = lane as u32;
        lane += 1;
    }
    Row(row)
};

/// `[$value; N]`, with `$chunk` counting. `array::from_fn` lacks our target features, so it could not inline AVX2.
macro_rules! each_chunk {
    (|$chunk:ident| $value:expr) => {{
        let $chunk = 0;
        let mut all = [$value; N];
        for $chunk in 1..N {
            all[$chunk] = $value;
        }
        all
    }};
}
pub(super) use each_chunk;

#[target_feature(enable = "avx2")]
#[inline]
pub fn load(row: &[u32], chunk: usize) -> Words {
    // SAFETY: the slice has the 32 bytes that are read, and any bits make a valid vector.
    unsafe { _mm256_loadu_si256(row[chunk * 8..][..8].as_ptr().cast()) }
}

#[target_feature(enable = "avx2")]
#[inline]
fn store(row: &mut [u32], chunk: usize, value: Words) {
    // SAFETY: the slice has the 32 bytes that are written.
    unsafe { _mm256_storeu_si256(row[chunk * 8..][..8].as_mut_ptr().cast(), value) }
}

#[target_feature(enable = "avx2")]
#[inline]
pub fn splat(word: u32) -> Words {
    _mm256_set1_epi32(word as i32)
}

/// All ones in the lanes of `mask`.
#[target_feature(enable = "avx2")]
#[inline]
pub fn spread(mask: Mask, chunk: usize) -> Words {
    let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    let bits = _mm256_sllv_epi32(bits, splat(8 * (chunk as u32 % 4)));
    _mm256_cmpeq_epi32(_mm256_and_si256(splat((mask.0 >> (32 * (chunk / 4))) as u32), bits), bits)
}

#[target_feature(enable = "avx2")]
#[inline]
pub fn is_zero(value: Words) -> Words {
    _mm256_cmpeq_epi32(value, _mm256_setzero_si256())
}

/// All ones where `a <= b`, unsigned.
#[target_feature(enable = "avx2")]
#[inline]
pub fn is_at_most(a: Words, b: Words) -> Words {
    _mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a)
}

/// Lanes past the `N` chunks are in it too.
#[target_feature(enable = "avx2")]
#[inline]
pub fn nonzero_lanes<const N: usize>(values: [Words; N]) -> Mask {
    let mut zeros = 0;
    for (chunk, &value) in values.iter().enumerate() {
        zeros |= u64::from(_mm256_movemask_ps(_mm256_castsi256_ps(is_zero(value))) as u8) << (8 * chunk);
    }
    Mask(!zeros)
}

impl Wide {
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn splat(bits: u64) -> Wide {
        Wide { low: splat(bits as u32), high: splat((bits >> 32) as u32) }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn of(low: Words) -> Wide {
        Wide { low, high: _mm256_setzero_si256() }
    }

    /// 1 where `holds` is all ones, and else 0.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn bit(holds: Words) -> Wide {
        Wide::of(_mm256_srli_epi32(holds, 31))
    }

    /// Not zero where the value is not.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn any(self) -> Words {
        _mm256_or_si256(self.low, self.high)
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn and(self, other: Wide) -> Wide {
        Wide { low: _mm256_and_si256(self.low, other.low), high: _mm256_and_si256(self.high, other.high) }
    }
}

/// One word for each lane, in memory for the work that goes lane by lane.
pub struct Column<const N: usize>([[u32; 8]; N]);

impl<const N: usize> Column<N> {
    pub const ZERO: Column<N> = Column([[0; 8]; N]);

    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn of(chunks: [Words; N]) -> Column<N> {
        let mut column = Column::ZERO;
        for (words, chunk) in column.0.iter_mut().zip(chunks) {
            store(words, 0, chunk);
        }
        column
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn chunks(&self) -> [Words; N] {
        each_chunk!(|chunk| load(&self.0[chunk], 0))
    }

    #[inline]
    pub fn get(&self, lane: u32) -> u32 {
        self.0.as_flattened()[lane as usize % (8 * N)]
    }

    #[inline]
    pub fn set(&mut self, lane: u32, word: u32) {
        self.0.as_flattened_mut()[lane as usize % (8 * N)] = word;
    }
}

/// The same with 64 bits for each lane.
pub struct WideColumn<const N: usize> {
    low: Column<N>,
    high: Column<N>,
}

impl<const N: usize> WideColumn<N> {
    pub const ZERO: WideColumn<N> = WideColumn { low: Column::ZERO, high: Column::ZERO };

    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn of(values: &[Wide; N]) -> WideColumn<N> {
        WideColumn {
            low: Column::of(each_chunk!(|chunk| values[chunk].low)),
            high: Column::of(each_chunk!(|chunk| values[chunk].high)),
        }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn chunks(&self) -> [Wide; N] {
        let (low, high) = (self.low.chunks(), self.high.chunks());
        each_chunk!(|chunk| Wide { low: low[chunk], high: high[chunk] })
    }

    #[inline]
    pub fn get(&self, lane: u32) -> u64 {
        u64::from(self.low.get(lane)) | u64::from(self.high.get(lane)) << 32
    }

    #[inline]
    pub fn set(&mut self, lane: u32, bits: u64) {
        self.low.set(lane, bits as u32);
        self.high.set(lane, (bits >> 32) as u32);
    }
}

/// The low `width` bits of `operand`. Its undefined bits are 0.
#[target_feature(enable = "avx2")]
#[inline]
pub fn fetch<const N: usize>(registers: &Registers, operand: Operand, width: u8) -> [Wide; N] {
    let Some(row) = registers.row_of(operand) else {
        return match operand {
            Operand::Imm(bits) => [Wide::splat(bits & low_bits(width)); N],
            _ => fetch_rare(registers, operand, width),
        };
    };
    let (low, keep) = (&registers.rows[row], Wide::splat(low_bits(width)));
    match registers.upper.get(row) {
        Some(high) => each_chunk!(|chunk| Wide { low: load(&low.0, chunk), high: load(&high.0, chunk) }.and(keep)),
        None => each_chunk!(|chunk| Wide::of(load(&low.0, chunk)).and(keep)),
    }
}

#[target_feature(enable = "avx2")]
#[inline(never)]
fn fetch_rare<const N: usize>(registers: &Registers, operand: Operand, width: u8) -> [Wide; N] {
    let keep = Wide::splat(low_bits(width));
    match operand {
        Operand::Lane => each_chunk!(|chunk| Wide::of(load(&LANE_NUMBERS.0, chunk)).and(keep)),
        Operand::Pred(reg) => each_chunk!(|chunk| Wide::bit(spread(Mask(registers.warp[reg].bits), chunk))),
        _ => [Wide::splat(registers.get(operand, 0).bits).and(keep); N],
    }
}

/// The active lanes, as a mask and as vectors.
pub struct Active<const N: usize> {
    pub mask: Mask,
    pub spread: [Words; N],
}

impl<const N: usize> Active<N> {
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn new(mask: Mask) -> Active<N> {
        debug_assert!(Mask::first(8 * N as u32).covers(mask));
        Active { mask, spread: each_chunk!(|chunk| spread(mask, chunk)) }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn blend(&self, row: &mut Row, values: [Words; N]) {
        for (chunk, &value) in values.iter().enumerate() {
            let blended = _mm256_blendv_epi8(load(&row.0, chunk), value, self.spread[chunk]);
            store(&mut row.0, chunk, blended);
        }
    }

    /// Sets these lanes of `dest` to defined values of up to 32 bits.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn write_words(&self, registers: &mut Registers, dest: Reg, values: [Words; N]) {
        let row = dest.index();
        self.blend(&mut registers.rows[row], values);
        let flags = &registers.flags[row];
        if ((flags.wide | flags.tainted) & self.mask).any() {
            self.write_upper(registers, row, [_mm256_setzero_si256(); N], Mask::NONE);
        }
    }

    /// Sets these lanes of a register or a predicate to defined values.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn write(&self, registers: &mut Registers, dest: Dest, values: &[Wide; N]) {
        match dest {
            Dest::Reg(reg) => {
                self.blend(&mut registers.rows[reg.index()], each_chunk!(|chunk| values[chunk].low));
                let high = each_chunk!(|chunk| values[chunk].high);
                self.write_upper(registers, reg.index(), high, nonzero_lanes(high) & self.mask);
            }
            Dest::Pred(reg) => {
                let holds = nonzero_lanes(each_chunk!(|chunk| values[chunk].any()));
                registers.set_predicate(reg, self.mask, Some(holds));
            }
            Dest::Warp(_) => unreachable!("an operation on a warp register is scalar"),
        }
    }

    /// Sets the upper halves, which are not 0 in the lanes of `wide`, and says that the values are defined.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn write_upper(&self, registers: &mut Registers, row: usize, high: [Words; N], wide: Mask) {
        if (registers.flags[row].tainted & self.mask).any() {
            registers.make_defined(row, self.mask);
        }
        let before = registers.flags[row].wide;
        if (wide | (before & self.mask)).any() {
            registers.flags[row].wide = (before - self.mask) | wide;
            self.blend(registers.upper_mut(row), high);
        }
    }
}
