//! Holds the formulas against plain arithmetic. With literal operands they fold to their results.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Dest, Op};

struct Folder;

impl Build for Folder {
    fn result_of(&self, _: impl FnOnce(Dest) -> Op) -> Operand {
        panic!("an operation on literals did not fold")
    }
}

#[test]
fn a_truth_table_is_its_own_result_on_the_columns_of_its_index() {
    for table in 0..256 {
        assert_eq!(Folder.look_up(table, &[0xf0, 0xcc, 0xaa].map(Imm), 8), Imm(table));
    }
}

#[test]
fn scaling_rounds_once_and_frexp_undoes_it() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    for _ in 0..20_000 {
        let (value, power) =
            (f32::from_bits(random.random::<u32>() >> random.random_range(0..12)), random.random_range(-400..400));
        if value.is_nan() {
            continue;
        }
        let bits = Imm(value.to_bits().into());
        assert_eq!(Folder.scale(bits, Imm(power as u32 as u64), 32), float(f64::from(value) * 2f64.powi(power), 32));
        let (fraction, power) = Folder.fraction_and_power(bits, 32);
        assert_eq!(Folder.scale(fraction, power, 32), bits);
        assert!(value == 0.0 || value.is_infinite() || Folder.exponent_field(fraction, 32) == Imm(126));
    }
}

#[test]
fn directed_rounding_gives_the_neighbours_of_the_exact_result() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    for (width, precision) in [(32, 24), (64, 53)] {
        for _ in 0..10_000 {
            // Whole numbers, so that 128 bits hold the exact result.
            let mut whole = || i128::from(random.random::<i64>() >> random.random_range(64 - precision..64));
            let (a, b, c) = (whole(), whole(), whole() << 20);
            let exact = a * b + c;
            let unit = 1 << (128 - exact.unsigned_abs().leading_zeros()).saturating_sub(precision);
            let (down, up) = (exact.div_euclid(unit) * unit, -(-exact).div_euclid(unit) * unit);
            let inwards = if exact < 0 { up } else { down };
            for (direction, expected) in
                [(Direction::Down, down), (Direction::Up, up), (Direction::TowardsZero, inwards)]
            {
                let result = Folder.directed_fma([a, b, c].map(|it| float(it as f64, width)), width, direction);
                assert!(exact == 0 || result == (float(expected as f64, width), Imm(1)), "{a} {b} {c} {direction:?}");
            }
        }
    }
}
