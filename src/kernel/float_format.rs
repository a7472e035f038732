//! The binary formats of floats.

use half::{bf16, f16};

use super::low_bits;

/// Arithmetic is done on the two wide formats. The narrow ones are converted to those, and back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    Half,
    Bfloat,
    Single,
    Double,
}

use FloatFormat::*;

impl FloatFormat {
    /// The IEEE 754 format of 16, 32 or 64 bits.
    pub fn of_width(width: u8) -> FloatFormat {
        match width {
            ..=16 => Half,
            64 => Double,
            _ => Single,
        }
    }

    pub fn width(self) -> u8 {
        match self {
            Half | Bfloat => 16,
            Single => 32,
            Double => 64,
        }
    }

    pub fn is_narrow(self) -> bool {
        self.width() == 16
    }

    pub fn fraction_bits(self) -> u8 {
        match self {
            Half => 10,
            Bfloat => 7,
            Single => 23,
            Double => 52,
        }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    /// The distance from 1 to the next float.
    pub fn epsilon(self) -> f64 {
        0.5f64.powi(self.fraction_bits().into())
    }

    pub fn is_subnormal(self, bits: u64) -> bool {
        (1..=low_bits(self.fraction_bits())).contains(&(bits & (self.sign_bit() - 1)))
    }

    pub fn value(self, bits: u64) -> f64 {
        match self {
            Half => f16::from_bits(bits as u16).into(),
            Bfloat => bf16::from_bits(bits as u16).into(),
            Single => f32::from_bits(bits as u32).into(),
            Double => f64::from_bits(bits),
        }
    }

    /// The float that is nearest to `value`. A NaN gives the positive quiet one.
    pub fn bits(self, value: f64) -> u64 {
        let value = if value.is_nan() { f64::NAN } else { value };
        match self {
            Half => f16::from_f32(rounded_to_odd(value)).to_bits().into(),
            Bfloat => bf16::from_f32(rounded_to_odd(value)).to_bits().into(),
            Single => (value as f32).to_bits().into(),
            Double => value.to_bits(),
        }
    }

    /// The next float from `bits`, upwards or downwards. There is none past an infinity.
    pub fn neighbour(self, bits: u64, is_upwards: bool) -> u64 {
        let value = self.value(bits);
        if value == 0.0 {
            return if is_upwards { 1 } else { self.sign_bit() | 1 };
        }
        match is_upwards == (value > 0.0) {
            true if value.is_finite() => bits + 1,
            false if !value.is_nan() => bits - 1,
            _ => bits,
        }
    }
}

/// A float whose last bit says whether any bits of `value` were lost, so that rounding it again rounds only once.
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    match value.partial_cmp(&nearest.into()) {
        _ if nearest.to_bits() & 1 == 1 || !nearest.is_finite() => nearest,
        Some(std::cmp::Ordering::Greater) => nearest.next_up(),
        Some(std::cmp::Ordering::Less) => nearest.next_down(),
        _ => nearest,
    }
}

#[test]
fn a_double_is_rounded_once() {
    // Just above the tie between 1 and the next half. A float would land on the tie, and that on 1.
    let above_tie = 1.0 + 0.5f64.powi(11) + 0.5f64.powi(40);
    assert_eq!([Half.bits(above_tie), Half.bits(1.0 + 0.5f64.powi(11))], [0x3c01, 0x3c00]);
    assert_eq!([Half.bits(65520.0), Half.bits(-f64::NAN), Bfloat.bits(-2.0)], [0x7c00, 0x7e00, 0xc000]);
}
