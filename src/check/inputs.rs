//! Inputs to try besides the declared one: small values, boundaries, and the code's own constants.

use rand::RngExt;

use crate::generate::{Rng, pick, rng};
use crate::kernel::{ArgValue, Interface, Kernel, Op, Operand, Space, Terminator, low_bits};

/// An input buffer gets this many varied words at most. The rest keep their declared values.
const VARIED_WORDS: u64 = 4096;

/// Whether there is more than one input.
pub fn has_inputs(interface: &Interface) -> bool {
    interface.arguments.iter().any(|argument| !matches!(argument.value, ArgValue::Pointer(_)))
        || interface.buffers.iter().any(|buffer| buffer.space == Space::Input)
}

pub struct Sampler<'a> {
    declared: &'a Interface,
    constants: Vec<u64>,
}

impl<'a> Sampler<'a> {
    /// `None` if the kernel has only one input.
    pub fn of(kernel: &'a Kernel) -> Option<Sampler<'a>> {
        let declared = &kernel.interface;
        if !has_inputs(declared) {
            return None;
        }
        Some(Sampler { declared, constants: Vec::new() }.with_constants_of(kernel))
    }

    pub fn with_constants_of(mut self, kernel: &Kernel) -> Sampler<'a> {
        let literals = kernel
            .ops()
            .flat_map(Op::operands)
            .filter_map(|operand| if let Operand::Imm(value) = operand { Some(value) } else { None });
        let constants = &mut self.constants;
        constants.extend(literals);
        for block in &kernel.blocks {
            if let Terminator::Switch { cases, .. } = &block.terminator {
                constants.extend(cases.iter().map(|&(case, _)| case));
            }
        }
        constants.push(0);
        constants.sort_unstable();
        constants.dedup();
        self
    }

    /// Input `number`. Most draw small values, since large ones make loops long and indices stray.
    pub fn input(&self, number: u32) -> Interface {
        self.input_on(self.declared.lanes, number)
    }

    pub fn input_on(&self, lanes: u32, number: u32) -> Interface {
        let rng = &mut rng(0, number.into());
        let mut input = Interface { lanes, ..self.declared.clone() };
        for buffer in input.buffers.iter_mut().filter(|buffer| buffer.space == Space::Input) {
            let words = buffer.bytes(input.lanes).div_ceil(4).min(VARIED_WORDS) as usize;
            buffer.initial.resize(words.max(buffer.initial.len()), 0);
            buffer.initial[..words].fill_with(|| self.value(number, 32, rng) as u32);
        }
        for argument in &mut input.arguments {
            let mut value = || self.value(number, argument.width, rng);
            match &mut argument.value {
                ArgValue::Uniform(uniform) => *uniform = value(),
                ArgValue::PerLane(values) => *values = (0..input.lanes).map(|_| value()).collect(),
                ArgValue::Pointer(_) => {}
            }
        }
        input
    }

    pub fn value(&self, number: u32, width: u8, rng: &mut Rng) -> u64 {
        let all = low_bits(width);
        let style = if number % 8 == 7 { rng.random_range(0..7) } else { number % 8 };
        all & match style {
            0 => rng.random_range(0..4),
            1 => rng.random_range(1..16),
            2 => pick(rng, &self.constants).wrapping_add_signed(rng.random_range(-1..=1)),
            3 => pick(rng, &[0, 1, 2, all, all - 1, all >> 1, (all >> 1) + 1]),
            4 => rng.random_range(0..8),
            5 => rng.random(),
            _ => rng.random_range(-64..64i64) as u64,
        }
    }
}

/// The values that make up an input, such as `a = 2, in = 1, 0, 3`.
pub fn describe(input: &Interface) -> String {
    let list = |values: &mut dyn ExactSizeIterator<Item = u64>| {
        let more = if values.len() > 8 { ", …" } else { "" };
        format!("[{}{more}]", values.take(8).map(|value| value.to_string()).collect::<Vec<_>>().join(", "))
    };
    let arguments = input.arguments.iter().filter_map(|argument| match &argument.value {
        ArgValue::Uniform(value) => Some(format!("{} = {value}", argument.name)),
        ArgValue::PerLane(values) => Some(format!("{} = {}", argument.name, list(&mut values.iter().copied()))),
        ArgValue::Pointer(_) => None,
    });
    let buffers = input.buffers.iter().filter(|buffer| buffer.space == Space::Input && !buffer.initial.is_empty());
    let buffers = buffers
        .map(|buffer| format!("{} = {}", buffer.name, list(&mut buffer.initial.iter().map(|&word| word.into()))));
    arguments.chain(buffers).collect::<Vec<_>>().join(", ")
}
