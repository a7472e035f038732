//! IEEE 754 arithmetic, rounding to nearest. Every NaN that it makes is the positive quiet one.

use crate::kernel::{FloatFormat, Opcode};

macro_rules! evaluate_as {
    ($float:ty, $bits:ty, $other:ty, $opcode:expr, $args:expr) => {{
        use Opcode::*;
        let [a, b, c] = $args.map(|bits| <$float>::from_bits(bits as $bits));
        let ordered = !a.is_nan() && !b.is_nan();
        let result = match $opcode {
            Fadd => a + b,
            Fsub => a - b,
            Fmul => a * b,
            Fdiv => a / b,
            Frem => a % b,
            Fma => a.mul_add(b, c),
            Fsqrt => a.sqrt(),
            Fmin => {
                if b.is_nan() || (ordered && a.total_cmp(&b).is_le()) {
                    a
                } else {
                    b
                }
            }
            Fmax => {
                if b.is_nan() || (ordered && a.total_cmp(&b).is_ge()) {
                    a
                } else {
                    b
                }
            }
            Ffloor => a.floor(),
            Fceil => a.ceil(),
            Ftrunc => a.trunc(),
            Frint => a.round_ties_even(),
            Itof => $args[0] as i64 as $float,
            Utof => $args[0] as $float,
            Feq => return (a == b).into(),
            Flt => return (a < b).into(),
            Fle => return (a <= b).into(),
            Funord => return (!ordered).into(),
            Ftoi => return a as i64 as u64,
            Ftou => return a as u64,
            Fconvert => return (if a.is_nan() { <$other>::NAN } else { a as $other }).to_bits().into(),
            other => return by_way_of_a_double(other, <$bits>::BITS as u8, $args[0]),
        };
        (if result.is_nan() { <$float>::NAN } else { result }).to_bits().into()
    }};
}

pub fn evaluate(opcode: Opcode, width: u8, args: [u64; 3]) -> u64 {
    if width == 32 { evaluate_as!(f32, u32, f64, opcode, args) } else { evaluate_as!(f64, u64, f32, opcode, args) }
}

/// The functions come from `libm`, so that every computer gives the same bits.
fn by_way_of_a_double(opcode: Opcode, width: u8, bits: u64) -> u64 {
    use Opcode::*;
    let value = opcode.operand_format(width).value(bits);
    let format = FloatFormat::of_width(width);
    opcode.result_format(width).bits(match opcode {
        Fflush => return if format.is_subnormal(bits) { bits & format.sign_bit() } else { bits },
        FromHalf | ToHalf | FromBfloat | ToBfloat => value,
        Fexp2 => libm::exp2(value),
        Flog2 => libm::log2(value),
        Fsin => libm::sin(value),
        Fcos => libm::cos(value),
        Ftanh => libm::tanh(value),
        other => unreachable!("{other:?} is an integer operation"),
    })
}
