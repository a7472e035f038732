//! The AVX2 path for defined values of up to 32 bits. Whatever it declines goes to `scalar`.

use std::arch::x86_64::*;

use super::Mask;
use super::registers::{Registers, Row};
use crate::kernel::{Dest, Opcode, Operand, low_bits};

static LANE_NUMBERS: Row = {
    let mut row = [0; 64];
    let mut lane = 0;
    while lane < 64 {
        row[lane] = lane as u32;
        lane += 1;
    }
    Row(row)
};

#[target_feature(enable = "avx2")]
#[inline]
fn load(row: &Row, chunk: usize) -> __m256i {
    // SAFETY: the slice has the 32 bytes that are read, and any bits make a valid vector.
    unsafe { _mm256_loadu_si256(row.0[chunk * 8..][..8].as_ptr().cast()) }
}

#[target_feature(enable = "avx2")]
#[inline]
fn store(row: &mut Row, chunk: usize, value: __m256i) {
    // SAFETY: the slice has the 32 bytes that are written.
    unsafe { _mm256_storeu_si256(row.0[chunk * 8..][..8].as_mut_ptr().cast(), value) }
}

/// All ones in the lanes of `mask`.
#[target_feature(enable = "avx2")]
#[inline]
fn spread(mask: Mask, chunk: usize) -> __m256i {
    let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((mask.0 >> (8 * chunk)) as i32), bits), bits)
}

#[target_feature(enable = "avx2")]
#[inline]
fn is_zero(value: __m256i) -> __m256i {
    _mm256_cmpeq_epi32(value, _mm256_setzero_si256())
}

/// `[$value; N]`, with `$chunk` counting. `array::from_fn` lacks our target features, so it could not inline AVX2.
macro_rules! each_chunk {
    (|$chunk:ident| $value:expr) => {{
        let mut all = [_mm256_setzero_si256(); N];
        for ($chunk, slot) in all.iter_mut().enumerate() {
            *slot = $value;
        }
        all
    }};
}

/// An operand in the first `N` chunks of eight lanes. Leaves the function with `None` if it has no [`source`].
macro_rules! fetch {
    ($registers:expr, $operand:expr, $reads_upper:expr, $active:expr) => {
        match source($registers, $operand, $reads_upper, $active)? {
            Source::Row(row) => each_chunk!(|chunk| load(row, chunk)),
            Source::Splat(value) => [_mm256_set1_epi32(value as i32); N],
            Source::Bits(mask) => each_chunk!(|chunk| _mm256_srli_epi32(spread(mask, chunk), 31)),
        }
    };
}

#[target_feature(enable = "avx2")]
#[inline]
fn nonzero_lanes<const N: usize>(values: [__m256i; N]) -> Mask {
    let mut zeros = 0;
    for (chunk, &value) in values.iter().enumerate() {
        zeros |= u64::from(_mm256_movemask_ps(_mm256_castsi256_ps(is_zero(value))) as u8) << (8 * chunk);
    }
    Mask(!zeros)
}

/// Where an operand's lanes come from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Row(&'a Row),
    Splat(u32),
    Bits(Mask),
}

/// `None` if an active lane's value is not defined, or if the bits past 32 matter and are set.
#[inline(always)]
fn source(registers: &Registers, operand: Operand, reads_upper: bool, active: Mask) -> Option<Source<'_>> {
    let row = match operand {
        Operand::Reg(reg) => reg.index(),
        Operand::Arg(argument) => registers.first_argument + argument.index(),
        Operand::Imm(value) => return (!reads_upper || value >> 32 == 0).then_some(Source::Splat(value as u32)),
        Operand::Lane => return Some(Source::Row(&LANE_NUMBERS)),
        Operand::Pred(reg) => {
            let value = registers.warp[reg];
            return (value.undefined & active.0 == 0).then_some(Source::Bits(Mask(value.bits)));
        }
        Operand::Warp(reg) => {
            let value = registers.warp[reg].cut(if reads_upper { 64 } else { 32 });
            return u32::try_from(value.defined()?).ok().map(Source::Splat);
        }
        _ => return None,
    };
    let flags = &registers.flags[row];
    let unusual = if reads_upper { flags.tainted | flags.wide } else { flags.tainted };
    (unusual & active).is_empty().then(|| Source::Row(&registers.rows[row]))
}

/// The `active` lanes in which `condition` is not zero.
#[target_feature(enable = "avx2")]
pub fn test(registers: &Registers, condition: Operand, active: Mask) -> Option<Mask> {
    if active.0 >> 32 == 0 {
        test_in::<4>(registers, condition, active)
    } else {
        test_in::<8>(registers, condition, active)
    }
}

#[target_feature(enable = "avx2")]
#[inline]
fn test_in<const N: usize>(registers: &Registers, condition: Operand, active: Mask) -> Option<Mask> {
    Some(nonzero_lanes(fetch!(registers, condition, true, active)) & active)
}

/// Active lanes that all lie in the first `N` chunks.
pub struct Active<const N: usize> {
    lanes: Mask,
    spread: [__m256i; N],
}

impl<const N: usize> Active<N> {
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn new(lanes: Mask) -> Active<N> {
        debug_assert!(Mask::first(8 * N as u32).covers(lanes));
        Active { lanes, spread: each_chunk!(|chunk| spread(lanes, chunk)) }
    }

    /// Runs one pure operation in these lanes, or does nothing and gives `None`.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn compute(
        &self,
        registers: &mut Registers,
        dest: Dest,
        opcode: Opcode,
        width: u8,
        args: &[Operand; 3],
    ) -> Option<()> {
        use Opcode::*;
        let (wide, narrow) = (width > 32, width < 32);
        let (keep, one) = (_mm256_set1_epi32(low_bits(width) as i32), _mm256_set1_epi32(1));
        let mut a = fetch!(registers, args[0], wide || opcode == Select, self.lanes);
        let mut b = fetch!(registers, args[1], wide, self.lanes);
        if narrow && opcode != Select {
            (a, b) = (each_chunk!(|at| _mm256_and_si256(a[at], keep)), each_chunk!(|at| _mm256_and_si256(b[at], keep)));
        }
        macro_rules! pairs {
            (|$x:ident, $y:ident| $result:expr) => {
                each_chunk!(|at| {
                    let ($x, $y) = (a[at], b[at]);
                    $result
                })
            };
        }
        let amount = _mm256_set1_epi32(31);
        let mut results = match opcode {
            // These give the same at any width, as long as the operands fit a row.
            Mov | Freeze => a,
            And => pairs!(|a, b| _mm256_and_si256(a, b)),
            Or => pairs!(|a, b| _mm256_or_si256(a, b)),
            Xor => pairs!(|a, b| _mm256_xor_si256(a, b)),
            Andn => pairs!(|a, b| _mm256_andnot_si256(b, a)),
            Eq => pairs!(|a, b| _mm256_and_si256(_mm256_cmpeq_epi32(a, b), one)),
            Ne => pairs!(|a, b| _mm256_andnot_si256(_mm256_cmpeq_epi32(a, b), one)),
            Ltu => pairs!(|a, b| _mm256_andnot_si256(_mm256_cmpeq_epi32(_mm256_max_epu32(a, b), a), one)),
            Leu => pairs!(|a, b| _mm256_and_si256(_mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a), one)),
            Minu => pairs!(|a, b| _mm256_min_epu32(a, b)),
            Maxu => pairs!(|a, b| _mm256_max_epu32(a, b)),
            Select => {
                let c = fetch!(registers, args[2], wide, self.lanes);
                each_chunk!(|at| _mm256_blendv_epi8(b[at], c[at], is_zero(a[at])))
            }
            Not if !wide => each_chunk!(|at| _mm256_xor_si256(a[at], keep)),
            Add if !wide => pairs!(|a, b| _mm256_add_epi32(a, b)),
            Sub if !wide => pairs!(|a, b| _mm256_sub_epi32(a, b)),
            Mul if !wide => pairs!(|a, b| _mm256_mullo_epi32(a, b)),
            Shl if width == 32 => pairs!(|a, b| _mm256_sllv_epi32(a, _mm256_and_si256(b, amount))),
            Shr if width == 32 => pairs!(|a, b| _mm256_srlv_epi32(a, _mm256_and_si256(b, amount))),
            Sar if width == 32 => pairs!(|a, b| _mm256_srav_epi32(a, _mm256_and_si256(b, amount))),
            Lt if width == 32 => pairs!(|a, b| _mm256_and_si256(_mm256_cmpgt_epi32(b, a), one)),
            Le if width == 32 => pairs!(|a, b| _mm256_andnot_si256(_mm256_cmpgt_epi32(a, b), one)),
            Min if width == 32 => pairs!(|a, b| _mm256_min_epi32(a, b)),
            Max if width == 32 => pairs!(|a, b| _mm256_max_epi32(a, b)),
            _ => return None,
        };
        if narrow {
            results = each_chunk!(|at| _mm256_and_si256(results[at], keep));
        }
        match dest {
            Dest::Reg(reg) => {
                let row = &mut registers.rows[reg.index()];
                for (chunk, &result) in results.iter().enumerate() {
                    store(row, chunk, _mm256_blendv_epi8(load(row, chunk), result, self.spread[chunk]));
                }
                registers.make_plain(reg.index(), self.lanes);
            }
            Dest::Pred(reg) => registers.set_predicate(reg, self.lanes, Some(nonzero_lanes(results))),
            Dest::Warp(_) => return None,
        }
        Some(())
    }
}
