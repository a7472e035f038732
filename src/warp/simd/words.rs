//! The commonest operations, on values that are defined and fit 32 bits in every active lane.

use std::arch::x86_64::*;

use super::lanes::{Active, LANE_NUMBERS, each_chunk, fetch, is_zero, load, nonzero_lanes, splat, spread};
use crate::kernel::{Dest, Opcode, Operand, WarpReg, low_bits};
use crate::warp::Mask;
use crate::warp::registers::{Registers, Row};

/// An operand in the first `N` chunks of eight lanes. Leaves the function with `None` if it has no [`source`].
macro_rules! words {
    ($registers:expr, $operand:expr, $reads_upper:expr, $active:expr) => {
        match source($registers, $operand, $reads_upper, $active)? {
            Source::Row(row) => each_chunk!(|chunk| load(&row.0, chunk)),
            Source::Splat(value) => [splat(value); N],
            Source::Bits(mask) => each_chunk!(|chunk| _mm256_srli_epi32(spread(mask, chunk), 31)),
        }
    };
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
    // Two tests for the usual operands are quicker than one jump for all.
    if let Operand::Reg(reg) = operand {
        return row_source(registers, reg.index(), reads_upper, active);
    }
    if let Operand::Imm(value) = operand {
        return (!reads_upper || value >> 32 == 0).then_some(Source::Splat(value as u32));
    }
    rare_source(registers, operand, reads_upper, active)
}

#[inline(never)]
fn rare_source(registers: &Registers, operand: Operand, reads_upper: bool, active: Mask) -> Option<Source<'_>> {
    match operand {
        Operand::Lane => Some(Source::Row(&LANE_NUMBERS)),
        Operand::Pred(reg) => {
            let value = registers.warp[reg];
            (value.undefined & active.0 == 0).then_some(Source::Bits(Mask(value.bits)))
        }
        Operand::Warp(reg) => {
            let value = registers.warp[reg].cut(if reads_upper { 64 } else { 32 });
            u32::try_from(value.defined()?).ok().map(Source::Splat)
        }
        _ => row_source(registers, registers.row_of(operand)?, reads_upper, active),
    }
}

#[inline(always)]
fn row_source(registers: &Registers, row: usize, reads_upper: bool, active: Mask) -> Option<Source<'_>> {
    let flags = &registers.flags[row];
    let unusual = if reads_upper { flags.tainted | flags.wide } else { flags.tainted };
    (unusual & active).is_empty().then(|| Source::Row(&registers.rows[row]))
}

/// The `active` lanes in which `condition` is not zero.
#[target_feature(enable = "avx2")]
pub fn test(registers: &Registers, condition: Operand, active: Mask) -> Option<Mask> {
    let source = source(registers, condition, true, active)?;
    Some(active & if active.0 >> 32 == 0 { nonzero::<4>(source) } else { nonzero::<8>(source) })
}

/// Lanes past the `N` chunks may be in it or not.
#[target_feature(enable = "avx2")]
#[inline]
fn nonzero<const N: usize>(source: Source) -> Mask {
    match source {
        Source::Row(row) => nonzero_lanes(each_chunk!(|chunk| load(&row.0, chunk))),
        Source::Splat(0) => Mask::NONE,
        Source::Splat(_) => Mask(u64::MAX),
        Source::Bits(lanes) => lanes,
    }
}

/// The `active` lanes in which the low `width` bits of `value` equal `case`.
#[target_feature(enable = "avx2")]
pub fn equals(registers: &Registers, value: Operand, width: u8, case: u64, active: Mask) -> Option<Mask> {
    const N: usize = 8;
    if (registers.tainted(value) & active).any() {
        return None;
    }
    let (values, low, high) = (fetch::<N>(registers, value, width), splat(case as u32), splat((case >> 32) as u32));
    let differences = each_chunk!(|at| _mm256_or_si256(
        _mm256_xor_si256(values[at].low, low),
        _mm256_xor_si256(values[at].high, high)
    ));
    Some(active - nonzero_lanes(differences))
}

/// Whether an operation only asks if its first operand is 0. Most of those that write a predicate do.
#[inline]
pub fn is_test(opcode: Opcode, width: u8, args: &[Operand; 3]) -> bool {
    matches!(opcode, Opcode::Mov | Opcode::Ne | Opcode::Eq) && width >= 32 && matches!(args[1], Operand::Imm(0))
}

impl<const N: usize> Active<N> {
    /// Runs an operation that [`is_test`] in these lanes, or does nothing and gives `None`.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn test_into(
        &self,
        registers: &mut Registers,
        dest: WarpReg,
        opcode: Opcode,
        width: u8,
        value: Operand,
    ) -> Option<()> {
        let holds = nonzero::<N>(source(registers, value, width > 32, self.mask)?);
        registers.set_predicate(dest, self.mask, Some(if opcode == Opcode::Eq { self.mask - holds } else { holds }));
        Some(())
    }

    /// Runs one pure operation in these lanes, or does nothing and gives `None`. The copy for `IS_WORD`, with a width
    /// of 32 and a lane register to write, has less to decide.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn compute<const IS_WORD: bool>(
        &self,
        registers: &mut Registers,
        dest: Dest,
        opcode: Opcode,
        width: u8,
        args: &[Operand; 3],
    ) -> Option<()> {
        use Opcode::*;
        let (wide, narrow) = (!IS_WORD && width > 32, !IS_WORD && width < 32);
        if wide && matches!(opcode, Add | Sub | Mul | Shl | Shr) {
            return None;
        }
        let (keep, one) = (_mm256_set1_epi32(low_bits(width) as i32), _mm256_set1_epi32(1));
        let mut a = words!(registers, args[0], wide || opcode == Select, self.mask);
        let mut b = words!(registers, args[1], wide, self.mask);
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
                let c = words!(registers, args[2], wide, self.mask);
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
            Dest::Reg(reg) => self.write_words(registers, reg, results),
            Dest::Pred(reg) => registers.set_predicate(reg, self.mask, Some(nonzero_lanes(results))),
            Dest::Warp(_) => return None,
        }
        Some(())
    }
}
