//! Float arithmetic and comparisons. As on the scalar path, every NaN that they make is the positive quiet one.

use std::arch::x86_64::*;

use super::lanes::{Wide, each_chunk};
use crate::kernel::Opcode;

/// `None` for an operation that is not here.
#[target_feature(enable = "avx2,fma")]
#[inline]
pub fn compute<const N: usize>(opcode: Opcode, width: u8, [a, b, c]: &[[Wide; N]; 3]) -> Option<[Wide; N]> {
    if width == 32 {
        return Some(each_chunk!(|at| singles(opcode, [a[at], b[at], c[at]])?));
    }
    Some(each_chunk!(|at| doubles(opcode, [a[at], b[at], c[at]])?))
}

#[target_feature(enable = "avx2,fma")]
#[inline]
fn singles(opcode: Opcode, [a, b, c]: [Wide; 3]) -> Option<Wide> {
    let (a, b, c) = (_mm256_castsi256_ps(a.low), _mm256_castsi256_ps(b.low), _mm256_castsi256_ps(c.low));
    let bit = |holds| Some(Wide::bit(_mm256_castps_si256(holds)));
    let result = match opcode {
        Opcode::Fadd => _mm256_add_ps(a, b),
        Opcode::Fsub => _mm256_sub_ps(a, b),
        Opcode::Fmul => _mm256_mul_ps(a, b),
        Opcode::Fdiv => _mm256_div_ps(a, b),
        Opcode::Fma => _mm256_fmadd_ps(a, b, c),
        Opcode::Fsqrt => _mm256_sqrt_ps(a),
        Opcode::Feq => return bit(_mm256_cmp_ps(a, b, _CMP_EQ_OQ)),
        Opcode::Flt => return bit(_mm256_cmp_ps(a, b, _CMP_LT_OQ)),
        Opcode::Fle => return bit(_mm256_cmp_ps(a, b, _CMP_LE_OQ)),
        Opcode::Funord => return bit(_mm256_cmp_ps(a, b, _CMP_UNORD_Q)),
        _ => return None,
    };
    let is_nan = _mm256_cmp_ps(result, result, _CMP_UNORD_Q);
    Some(Wide::of(_mm256_castps_si256(_mm256_blendv_ps(result, _mm256_set1_ps(f32::NAN), is_nan))))
}

#[target_feature(enable = "avx2,fma")]
#[inline]
fn doubles(opcode: Opcode, [a, b, c]: [Wide; 3]) -> Option<Wide> {
    // A vector holds four doubles, so a chunk takes two.
    let first = |value: Wide| _mm256_castsi256_pd(_mm256_unpacklo_epi32(value.low, value.high));
    let second = |value: Wide| _mm256_castsi256_pd(_mm256_unpackhi_epi32(value.low, value.high));
    let first = four_doubles(opcode, [first(a), first(b), first(c)])?;
    let second = four_doubles(opcode, [second(a), second(b), second(c)])?;
    Some(Wide {
        low: _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0b10_00_10_00)),
        high: _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0b11_01_11_01)),
    })
}

#[target_feature(enable = "avx2,fma")]
#[inline]
fn four_doubles(opcode: Opcode, [a, b, c]: [__m256d; 3]) -> Option<__m256> {
    let result = match opcode {
        Opcode::Fadd => _mm256_add_pd(a, b),
        Opcode::Fsub => _mm256_sub_pd(a, b),
        Opcode::Fmul => _mm256_mul_pd(a, b),
        Opcode::Fdiv => _mm256_div_pd(a, b),
        Opcode::Fma => _mm256_fmadd_pd(a, b, c),
        _ => return None,
    };
    let is_nan = _mm256_cmp_pd(result, result, _CMP_UNORD_Q);
    Some(_mm256_castpd_ps(_mm256_blendv_pd(result, _mm256_set1_pd(f64::NAN), is_nan)))
}
