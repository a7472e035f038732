//! Draws values: small ones, boundaries, the code's own constants, and floats.

use rand::RngExt;
use rustc_hash::FxHashSet;

use crate::generate::{Rng, pick, rng};
use crate::kernel::{ArgValue, Buffer, FloatFormat, Interface, Op, OpKind, Operand, Space, Terminator, low_bits};
use crate::run::Runner;

/// An input buffer gets this many varied words at most. The rest keep their declared values.
const VARIED_WORDS: u64 = 4096;

/// Floats at which something changes.
const SPECIAL_FLOATS: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    1.5,
    2.5,
    0.1,
    16_777_216.0,
    2_147_483_648.0,
    3e38,
    1e-40,
    5e-324,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// A way to draw a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    BelowFour,
    Small,
    /// One of the code's constants, or a neighbour.
    Constant,
    Boundary,
    BelowEight,
    Any,
    AroundZero,
    /// Each value in any of the styles above.
    Mixed,
    /// One of the code's constants.
    ExactConstant,
    /// A power of two or a neighbour, perhaps negated.
    Power,
    /// Each byte is 0 or 1, as booleans are in memory.
    Flags,
    /// Each value in any style at all, floats aside.
    Wild,
    /// Small multiples of a half, on which few operations round.
    OrdinaryFloat,
    SpecialFloat,
}

impl Style {
    /// Most draw small values, since large ones make loops long and indices stray.
    pub const BASIC: [Style; 8] = {
        use Style::*;
        [BelowFour, Small, Constant, Boundary, BelowEight, Any, AroundZero, Mixed]
    };
}

/// Whether there is more than one input.
pub fn has_inputs(interface: &Interface) -> bool {
    interface.arguments.iter().any(|argument| argument.is_number())
        || interface.buffers.iter().any(|buffer| buffer.space == Space::Input)
}

/// The cases of the code's switches, and then its other literals. Each is there once.
pub fn constants_of(runner: &Runner) -> Vec<u64> {
    let mut constants = Vec::new();
    for block in runner.kernel().iter().flat_map(|kernel| &kernel.blocks) {
        if let Terminator::Switch { cases, .. } = &block.terminator {
            constants.extend(cases.iter().map(|&(case, _)| case));
        }
    }
    for operand in runner.ops().flat_map(Op::operands) {
        if let Operand::Imm(value) = operand {
            constants.push(value);
        }
    }
    let mut seen = FxHashSet::default();
    constants.retain(|&constant| seen.insert(constant));
    constants
}

/// The widths of the floats that the code computes with.
pub fn float_widths(runner: &Runner) -> Vec<u8> {
    let computes_with = |wanted: &u8| {
        runner.ops().any(|op| match op.kind {
            OpKind::Compute { opcode, width, .. } => opcode.is_float() && opcode.operand_width(1, width) == *wanted,
            OpKind::Atomic { atomic, at, .. } => atomic.opcode().is_some_and(|it| it.is_float()) && at.width == *wanted,
            _ => false,
        })
    };
    [16, 32, 64].into_iter().filter(computes_with).collect()
}

pub struct Sampler {
    /// Sorted, and never empty.
    constants: Vec<u64>,
}

impl Sampler {
    pub fn new(constants: &[u64]) -> Sampler {
        let mut constants = [constants, &[0]].concat();
        constants.sort_unstable();
        constants.dedup();
        Sampler { constants }
    }

    /// Sample `number` of code that declares an input.
    pub fn variation(&self, declared: &Interface, number: u32) -> Interface {
        let (rng, style) = (&mut rng(0, number.into()), Style::BASIC[number as usize % 8]);
        let mut input = declared.clone();
        for buffer in input.buffers.iter_mut().filter(|buffer| buffer.space == Space::Input) {
            fill(buffer, declared.lanes, |_| self.value(style, 32, rng) as u32);
        }
        for argument in input.arguments.iter_mut().filter(|argument| argument.is_number()) {
            set(&mut argument.value, declared.lanes, |_| self.value(style, argument.width, rng));
        }
        input
    }

    pub fn value(&self, style: Style, width: u8, rng: &mut Rng) -> u64 {
        let all = low_bits(width);
        all & match style {
            Style::BelowFour => rng.random_range(0..4),
            Style::Small => rng.random_range(1..16),
            Style::Constant => pick(rng, &self.constants).wrapping_add_signed(rng.random_range(-1..=1)),
            Style::ExactConstant => pick(rng, &self.constants),
            Style::Boundary => pick(rng, &[0, 1, 2, all, all - 1, all >> 1, (all >> 1) + 1]),
            Style::BelowEight => rng.random_range(0..8),
            Style::Any => rng.random(),
            Style::AroundZero => rng.random_range(-64..64i64) as u64,
            Style::Mixed => self.value(Style::BASIC[rng.random_range(0..7u32) as usize], width, rng),
            Style::Power => {
                let near = (1u64 << rng.random_range(0..width)).wrapping_add_signed(pick(rng, &[-1, 0, 0, 1]));
                pick(rng, &[near, near, near.wrapping_neg()])
            }
            Style::Flags => rng.random::<u64>() & 0x0101_0101_0101_0101,
            Style::Wild => match rng.random_range(0..6) {
                0 => self.value(Style::Power, width, rng),
                1 => self.value(Style::Constant, width, rng).wrapping_neg(),
                _ => self.value(Style::Mixed, width, rng),
            },
            Style::OrdinaryFloat => float_bits(ordinary_float(rng), width),
            Style::SpecialFloat => match rng.random_range(0..16) {
                0..4 => float_bits(ordinary_float(rng) / 7.0, width),
                // A signalling NaN, and a negative one with a payload.
                4 => float_bits(f64::INFINITY, width) | 1,
                5 => all,
                6 if width == 16 => rng.random_range(1..0x400),
                _ => float_bits(pick(rng, &SPECIAL_FLOATS), width),
            },
        }
    }
}

fn ordinary_float(rng: &mut Rng) -> f64 {
    f64::from(rng.random_range(1..32)) * pick(rng, &[0.5, 0.5, -0.5])
}

fn float_bits(value: f64, width: u8) -> u64 {
    FloatFormat::of_width(width).bits(value)
}

/// Sets a buffer's words, each from its index.
pub fn fill(buffer: &mut Buffer, lanes: u32, mut word: impl FnMut(usize) -> u32) {
    let words = buffer.bytes(lanes).div_ceil(4).min(VARIED_WORDS) as usize;
    buffer.initial.resize(words.max(buffer.initial.len()), 0);
    for index in 0..words {
        buffer.initial[index] = word(index);
    }
}

/// Sets a number, from its lane if it differs by lane.
pub fn set(argument: &mut ArgValue, lanes: u32, mut value: impl FnMut(usize) -> u64) {
    match argument {
        ArgValue::Uniform(uniform) => *uniform = value(0),
        ArgValue::PerLane(values) => *values = (0..lanes as usize).map(value).collect(),
        ArgValue::Pointer(_) => {}
    }
}
