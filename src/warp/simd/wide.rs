//! Pure operations of any width, in the lanes whose operands are defined. Real kernels spend most of their time here,
//! on 64-bit addresses.

use std::arch::x86_64::*;

use super::floats;
use super::lanes::{Active, Wide, WideColumn, Words, each_chunk, fetch, is_at_most, is_zero, nonzero_lanes, splat};
use crate::kernel::{Dest, Opcode, Operand, low_bits};
use crate::warp::scalar::on_bits;
use crate::warp::{Mask, Registers};

/// `$intrinsic` on both halves.
macro_rules! halves {
    ($intrinsic:ident, $a:expr, $b:expr) => {
        Wide { low: $intrinsic($a.low, $b.low), high: $intrinsic($a.high, $b.high) }
    };
}

#[target_feature(enable = "avx2")]
#[inline]
fn not(words: Words) -> Words {
    _mm256_xor_si256(words, splat(u32::MAX))
}

#[target_feature(enable = "avx2")]
#[inline]
fn xor(a: Wide, b: Wide) -> Wide {
    halves!(_mm256_xor_si256, a, b)
}

#[target_feature(enable = "avx2")]
#[inline]
pub fn add(a: Wide, b: Wide) -> Wide {
    let sum = halves!(_mm256_add_epi32, a, b);
    // All ones is -1, so taking it away adds the carry.
    Wide { high: _mm256_sub_epi32(sum.high, not(is_at_most(a.low, sum.low))), ..sum }
}

#[target_feature(enable = "avx2")]
#[inline]
pub fn sub(a: Wide, b: Wide) -> Wide {
    let difference = halves!(_mm256_sub_epi32, a, b);
    Wide { high: _mm256_add_epi32(difference.high, not(is_at_most(b.low, a.low))), ..difference }
}

#[target_feature(enable = "avx2")]
#[inline]
fn mul(a: Wide, b: Wide) -> Wide {
    // The processor multiplies only the even lanes in full, so the odd ones take a second turn.
    let even = _mm256_mul_epu32(a.low, b.low);
    let odd = _mm256_mul_epu32(_mm256_srli_epi64(a.low, 32), _mm256_srli_epi64(b.low, 32));
    let low = _mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0b1010_1010);
    let high = _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0b1010_1010);
    let across = _mm256_add_epi32(_mm256_mullo_epi32(a.low, b.high), _mm256_mullo_epi32(a.high, b.low));
    Wide { low, high: _mm256_add_epi32(high, across) }
}

/// `by` is below 64. A shift of one word by 32 or more, or by a negative amount, gives 0.
#[target_feature(enable = "avx2")]
#[inline]
pub fn shift_left(a: Wide, by: Words) -> Wide {
    let near = _mm256_srlv_epi32(a.low, _mm256_sub_epi32(splat(32), by));
    let far = _mm256_sllv_epi32(a.low, _mm256_sub_epi32(by, splat(32)));
    let high = _mm256_or_si256(_mm256_sllv_epi32(a.high, by), _mm256_or_si256(near, far));
    Wide { low: _mm256_sllv_epi32(a.low, by), high }
}

#[target_feature(enable = "avx2")]
#[inline]
fn shift_right(a: Wide, by: Words) -> Wide {
    let near = _mm256_sllv_epi32(a.high, _mm256_sub_epi32(splat(32), by));
    let far = _mm256_srlv_epi32(a.high, _mm256_sub_epi32(by, splat(32)));
    let low = _mm256_or_si256(_mm256_srlv_epi32(a.low, by), _mm256_or_si256(near, far));
    Wide { low, high: _mm256_srlv_epi32(a.high, by) }
}

/// `a` is sign-extended already.
#[target_feature(enable = "avx2")]
#[inline]
fn shift_right_signed(a: Wide, by: Words) -> Wide {
    let sign = _mm256_srai_epi32(a.high, 31);
    let sign = Wide { low: sign, high: sign };
    xor(shift_right(xor(a, sign), by), sign)
}

/// All ones where `a <= b`, unsigned.
#[target_feature(enable = "avx2")]
#[inline]
fn at_most(a: Wide, b: Wide) -> Words {
    let both = halves!(is_at_most, a, b);
    _mm256_blendv_epi8(both.high, both.low, _mm256_cmpeq_epi32(a.high, b.high))
}

/// `a` where `holds` is all ones, and else `b`.
#[target_feature(enable = "avx2")]
#[inline]
fn choose(holds: Words, a: Wide, b: Wide) -> Wide {
    Wide { low: _mm256_blendv_epi8(b.low, a.low, holds), high: _mm256_blendv_epi8(b.high, a.high, holds) }
}

impl<const N: usize> Active<N> {
    /// Gives the lanes that it has left alone, or `None` if it has done nothing. `dest` is no warp register.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline]
    pub fn compute_wide(
        &self,
        registers: &mut Registers,
        (dest, opcode, width): (Dest, Opcode, u8),
        args: &[Operand; 3],
    ) -> Option<Mask> {
        use Opcode::*;
        let a = fetch::<N>(registers, args[0], opcode.operand_width(0, width));
        let (second, third) = (registers.tainted(args[1]), registers.tainted(args[2]));
        let others = match opcode {
            // The side that is not chosen may be anything.
            Select => {
                let holds = nonzero_lanes(each_chunk!(|at| a[at].any()));
                (second & holds) | (third - holds)
            }
            _ => second | third,
        };
        let mut left = (registers.tainted(args[0]) | others) & self.mask;
        if left == self.mask {
            return Some(left);
        }
        let b = fetch::<N>(registers, args[1], opcode.operand_width(1, width));
        let third = || fetch::<N>(registers, args[2], opcode.operand_width(2, width));
        macro_rules! pairs {
            (|$x:ident, $y:ident| $result:expr) => {
                each_chunk!(|at| {
                    let ($x, $y) = (a[at], b[at]);
                    $result
                })
            };
        }
        // With its sign bit flipped, a signed number compares as an unsigned one.
        let sign = Wide::splat(1 << (width - 1));
        let (amount, can_shift) = (splat(u32::from(width) - 1), width.is_power_of_two());
        let results = match opcode {
            Mov | Freeze => a,
            PoisonIf => {
                left |= nonzero_lanes(each_chunk!(|at| b[at].any())) & self.mask;
                a
            }
            Not => each_chunk!(|at| xor(a[at], Wide::splat(u64::MAX))),
            Sext => each_chunk!(|at| sub(xor(a[at], sign), sign)),
            Add => pairs!(|a, b| add(a, b)),
            Sub => pairs!(|a, b| sub(a, b)),
            Mul => pairs!(|a, b| mul(a, b)),
            And => pairs!(|a, b| a.and(b)),
            Or => pairs!(|a, b| halves!(_mm256_or_si256, a, b)),
            Xor => pairs!(|a, b| xor(a, b)),
            Shl if can_shift => pairs!(|a, b| shift_left(a, _mm256_and_si256(b.low, amount))),
            Shr if can_shift => pairs!(|a, b| shift_right(a, _mm256_and_si256(b.low, amount))),
            Sar if can_shift => {
                pairs!(|a, b| shift_right_signed(sub(xor(a, sign), sign), _mm256_and_si256(b.low, amount)))
            }
            Eq => pairs!(|a, b| Wide::bit(is_zero(xor(a, b).any()))),
            Ne => pairs!(|a, b| Wide::bit(not(is_zero(xor(a, b).any())))),
            Ltu => pairs!(|a, b| Wide::bit(not(at_most(b, a)))),
            Leu => pairs!(|a, b| Wide::bit(at_most(a, b))),
            Lt => pairs!(|a, b| Wide::bit(not(at_most(xor(b, sign), xor(a, sign))))),
            Le => pairs!(|a, b| Wide::bit(at_most(xor(a, sign), xor(b, sign)))),
            Mulhiu if width == 32 => pairs!(|a, b| Wide::of(mul(a, b).high)),
            Mulhi if width == 32 => pairs!(|a, b| Wide::of(mul(sub(xor(a, sign), sign), sub(xor(b, sign), sign)).high)),
            Select => {
                let c = third();
                each_chunk!(|at| choose(is_zero(a[at].any()), c[at], b[at]))
            }
            Addc | Carry if width == 32 => {
                let c = third();
                let sums = each_chunk!(|at| add(add(a[at], b[at]), Wide::bit(not(is_zero(c[at].any())))));
                if opcode == Addc { sums } else { each_chunk!(|at| Wide::of(sums[at].high)) }
            }
            _ => {
                let operands = [a, b, third()];
                match floats::compute(opcode, width, &operands) {
                    Some(results) => results,
                    // A division may trap in any lane, and has to do so in the lowest.
                    None if opcode.is_division() && left.any() => return None,
                    None => one_by_one(opcode, width, &operands, self.mask - left)?,
                }
            }
        };
        let keep = Wide::splat(low_bits(opcode.result_width(width)));
        let results = each_chunk!(|at| results[at].and(keep));
        if left.is_empty() {
            self.write(registers, dest, &results);
        } else if let Dest::Reg(_) = dest {
            Active::new(self.mask - left).write(registers, dest, &results);
        } else {
            // The lanes that are left might read the predicates of the others, as a whole warp register.
            return None;
        }
        Some(left)
    }
}

/// The rarer operations. This still saves the scalar path's work on operands. `None` if a division is not legal.
#[target_feature(enable = "avx2,fma,popcnt")]
#[inline(never)]
fn one_by_one<const N: usize>(opcode: Opcode, width: u8, operands: &[[Wide; N]; 3], lanes: Mask) -> Option<[Wide; N]> {
    let [a, b, c] = [WideColumn::of(&operands[0]), WideColumn::of(&operands[1]), WideColumn::of(&operands[2])];
    let mut results = WideColumn::ZERO;
    for lane in lanes.iter() {
        results.set(lane, on_bits(opcode, width, [a.get(lane), b.get(lane), c.get(lane)]).ok()?);
    }
    Some(results.chunks())
}
