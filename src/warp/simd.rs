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

/// Where an operand's lanes come from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Row(&'a Row),
    Splat(u32),
    Bits(Mask),
}

#[target_feature(enable = "avx2")]
#[inline]
fn load(row: &Row, chunk: usize) -> __m256i {
    // SAFETY: the slice has the 32 bytes that are read, and any bits make a valid vector.
    unsafe { _mm256_loadu_si256(row.0[chunk % 8 * 8..][..8].as_ptr().cast()) }
}

#[target_feature(enable = "avx2")]
#[inline]
fn store(row: &mut Row, chunk: usize, value: __m256i) {
    // SAFETY: the slice has the 32 bytes that are written.
    unsafe { _mm256_storeu_si256(row.0[chunk % 8 * 8..][..8].as_mut_ptr().cast(), value) }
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

#[target_feature(enable = "avx2")]
#[inline]
fn nonzero_bits(value: __m256i, chunk: usize) -> Mask {
    Mask(u64::from(!_mm256_movemask_ps(_mm256_castsi256_ps(is_zero(value))) as u8) << (8 * chunk))
}

#[target_feature(enable = "avx2")]
#[inline]
fn fetch(source: Source, chunk: usize) -> __m256i {
    match source {
        Source::Row(row) => load(row, chunk),
        Source::Splat(value) => _mm256_set1_epi32(value as i32),
        Source::Bits(mask) => _mm256_srli_epi32(spread(mask, chunk), 31),
    }
}

/// The chunks of eight lanes that hold the `active` ones.
#[inline]
fn chunks(active: Mask) -> std::ops::Range<usize> {
    active.0.trailing_zeros() as usize / 8..8 - active.0.leading_zeros() as usize / 8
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
    let source = source(registers, condition, true, active)?;
    let mut holds = Mask::NONE;
    for chunk in chunks(active) {
        holds |= nonzero_bits(fetch(source, chunk), chunk);
    }
    Some(holds & active)
}

/// Runs one pure operation in the `active` lanes, or does nothing and gives `None`.
#[target_feature(enable = "avx2")]
#[inline]
pub fn compute(
    registers: &mut Registers,
    dest: Dest,
    opcode: Opcode,
    width: u8,
    args: &[Operand; 3],
    active: Mask,
) -> Option<()> {
    use Opcode::*;
    let wide = width > 32;
    let keep = _mm256_set1_epi32(low_bits(width) as i32);
    let one = _mm256_set1_epi32(1);
    macro_rules! each_chunk {
        (|$($name:ident @ $position:literal),*| $result:expr) => {{
            let mut results = [_mm256_setzero_si256(); 8];
            $(let is_condition = opcode == Select && $position == 0;
              let $name = (source(registers, args[$position], wide || is_condition, active)?, is_condition);)*
            for chunk in chunks(active) {
                $(let $name = if $name.1 { fetch($name.0, chunk) } else { _mm256_and_si256(fetch($name.0, chunk), keep) };)*
                results[chunk % 8] = _mm256_and_si256($result, keep);
            }
            write(registers, dest, &results, active)
        }};
    }
    let amount = |b| _mm256_and_si256(b, _mm256_set1_epi32(31));
    match opcode {
        _ if matches!(dest, Dest::Warp(_)) => None,
        // These give the same at any width, as long as the operands fit a row.
        Mov | Freeze => each_chunk!(|a @ 0| a),
        And => each_chunk!(|a @ 0, b @ 1| _mm256_and_si256(a, b)),
        Or => each_chunk!(|a @ 0, b @ 1| _mm256_or_si256(a, b)),
        Xor => each_chunk!(|a @ 0, b @ 1| _mm256_xor_si256(a, b)),
        Andn => each_chunk!(|a @ 0, b @ 1| _mm256_andnot_si256(b, a)),
        Eq => each_chunk!(|a @ 0, b @ 1| _mm256_and_si256(_mm256_cmpeq_epi32(a, b), one)),
        Ne => each_chunk!(|a @ 0, b @ 1| _mm256_andnot_si256(_mm256_cmpeq_epi32(a, b), one)),
        Ltu => each_chunk!(|a @ 0, b @ 1| _mm256_andnot_si256(_mm256_cmpeq_epi32(_mm256_max_epu32(a, b), a), one)),
        Leu => each_chunk!(|a @ 0, b @ 1| _mm256_and_si256(_mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a), one)),
        Minu => each_chunk!(|a @ 0, b @ 1| _mm256_min_epu32(a, b)),
        Maxu => each_chunk!(|a @ 0, b @ 1| _mm256_max_epu32(a, b)),
        Select => each_chunk!(|a @ 0, b @ 1, c @ 2| _mm256_blendv_epi8(b, c, is_zero(a))),
        _ if wide => None,
        Not => each_chunk!(|a @ 0| _mm256_xor_si256(a, keep)),
        Add => each_chunk!(|a @ 0, b @ 1| _mm256_add_epi32(a, b)),
        Sub => each_chunk!(|a @ 0, b @ 1| _mm256_sub_epi32(a, b)),
        Mul => each_chunk!(|a @ 0, b @ 1| _mm256_mullo_epi32(a, b)),
        _ if width < 32 => None,
        Shl => each_chunk!(|a @ 0, b @ 1| _mm256_sllv_epi32(a, amount(b))),
        Shr => each_chunk!(|a @ 0, b @ 1| _mm256_srlv_epi32(a, amount(b))),
        Sar => each_chunk!(|a @ 0, b @ 1| _mm256_srav_epi32(a, amount(b))),
        Lt => each_chunk!(|a @ 0, b @ 1| _mm256_and_si256(_mm256_cmpgt_epi32(b, a), one)),
        Le => each_chunk!(|a @ 0, b @ 1| _mm256_andnot_si256(_mm256_cmpgt_epi32(a, b), one)),
        Min => each_chunk!(|a @ 0, b @ 1| _mm256_min_epi32(a, b)),
        Max => each_chunk!(|a @ 0, b @ 1| _mm256_max_epi32(a, b)),
        _ => None,
    }
}

#[target_feature(enable = "avx2")]
#[inline]
fn write(registers: &mut Registers, dest: Dest, results: &[__m256i; 8], active: Mask) -> Option<()> {
    match dest {
        Dest::Reg(reg) => {
            let row = &mut registers.rows[reg.index()];
            for chunk in chunks(active) {
                let merged = _mm256_blendv_epi8(load(row, chunk), results[chunk % 8], spread(active, chunk));
                store(row, chunk, merged);
            }
            registers.make_plain(reg.index(), active);
        }
        Dest::Pred(reg) => {
            let mut holds = Mask::NONE;
            for chunk in chunks(active) {
                holds |= nonzero_bits(results[chunk % 8], chunk);
            }
            registers.set_predicate(reg, active, Some(holds));
        }
        Dest::Warp(_) => return None,
    }
    Some(())
}
