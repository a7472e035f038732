//! Inputs like those that real callers give: sizes of a few tiles, flags, and floats of moderate size.
//!
//! Random values seldom get deep into numerical code. One large count makes a run too long, and one NaN ends a loop.

use rand::RngExt;

use super::guesses::{is_filled, is_value};
use super::sampler::{fill, set};
use crate::generate::{Rng, pick};
use crate::kernel::{ArgId, ArgKind, FloatFormat, Interface, low_bits};

fn size(input: &Interface, rng: &mut Rng) -> u64 {
    let (row, threads) = (u64::from(input.block().0[0]), u64::from(input.threads()));
    pick(
        rng,
        &[1, 2, 4, 8, 16, 32, 64, row, 2 * row, 4 * row, 5 * row, threads, threads + 1, 7 * threads, 16 * threads],
    )
}

fn float(width: u8, rng: &mut Rng) -> u64 {
    let scale = pick(rng, &[1.0 / 1024.0, 1.0 / 16.0, 1.0 / 16.0, 1.0]);
    FloatFormat::of_width(width).bits(f64::from(rng.random_range(1..32)) * scale * pick(rng, &[1.0, 1.0, -1.0]))
}

/// Draws the argument `id`. An integer is most often `common`, since sizes tend to agree.
fn draw(input: &mut Interface, id: ArgId, common: u64, rng: &mut Rng) {
    let value = match (input.arguments[id].kind, input.arguments[id].width) {
        (ArgKind::Float, width) => float(width, rng),
        (_, ..=8) => rng.random_range(0..2),
        _ if rng.random() => common,
        _ => size(input, rng),
    };
    let (lanes, argument) = (input.lanes, &mut input.arguments[id]);
    set(&mut argument.value, lanes, |_| value & low_bits(argument.width));
}

fn values(input: &Interface) -> Vec<ArgId> {
    input.arguments.indices().filter(|&id| is_value(&input.arguments[id])).collect()
}

/// `float_widths` are those that the code computes with.
pub fn random(mut input: Interface, float_widths: &[u8], rng: &mut Rng) -> Interface {
    let (lanes, common) = (input.lanes, size(&input, rng));
    for id in values(&input) {
        draw(&mut input, id, common, rng);
    }
    for buffer in input.buffers.iter_mut().filter(|buffer| is_filled(buffer)) {
        if float_widths.is_empty() || rng.random_ratio(1, 3) {
            let counts_up = rng.random();
            fill(buffer, lanes, |index| if counts_up { index as u32 } else { rng.random_range(0..4) });
            continue;
        }
        // The upper word of a double is a moderate single too.
        let width = pick(rng, float_widths);
        fill(buffer, lanes, |_| match width {
            16 => (float(16, rng) << 16 | float(16, rng)) as u32,
            _ => (float(width, rng) >> (width - 32)) as u32,
        });
    }
    input
}

/// `input` with one or two arguments drawn again.
pub fn changed(mut input: Interface, rng: &mut Rng) -> Interface {
    let (arguments, common) = (values(&input), size(&input, rng));
    for _ in 0..arguments.len().min(2) {
        draw(&mut input, pick(rng, &arguments), common, rng);
    }
    input
}
