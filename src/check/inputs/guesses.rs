//! Inputs for code that declares none. Each is valid for its types, and depends only on its number.

use rand::RngExt;

use super::sampler::{Sampler, Style, fill, set};
use crate::generate::{Rng, pick};
use crate::kernel::{
    ArgId, ArgKind, ArgValue, Argument, Buffer, BufferId, FloatFormat, Interface, Purpose, Space, low_bits,
};
use crate::warp::pointer_to;

/// The inputs that [`Guesser::plain`] can make.
pub const PLAIN: u32 = 6;

pub struct Guesser<'a> {
    /// All zeros, but for the first values of globals.
    pub declared: &'a Interface,
    pub sampler: Sampler,
    /// The widths of the floats that the code computes with.
    pub float_widths: Vec<u8>,
    /// A listing may not say which of its arguments are floats.
    pub has_untyped_arguments: bool,
}

pub fn is_value(argument: &Argument) -> bool {
    argument.is_number() && argument.kind != ArgKind::Definedness
}

/// Whether it is filled on every input. State mostly stays as the first call finds it.
pub fn is_filled(buffer: &Buffer) -> bool {
    buffer.space == Space::Input && buffer.placement.purpose != Purpose::State
}

fn address(input: &Interface, buffer: BufferId) -> u64 {
    pointer_to(buffer) + u64::from(input.buffers[buffer].placement.skew)
}

/// Gives each buffer just the alignment that the code asks of it. Says whether that is known of any.
pub fn align_tightly(input: &mut Interface) -> bool {
    let mut is_changed = false;
    for buffer in input.buffers.iter_mut().filter(|buffer| buffer.placement.needed_align != 0) {
        buffer.placement.skew = buffer.placement.needed_align;
        is_changed = true;
    }
    is_changed
}

impl Guesser<'_> {
    /// What a programmer would try first: zeros, and then buffers that count up, with sizes that fit the launch.
    pub fn plain(&self, number: u32, mut input: Interface) -> Interface {
        let (lanes, threads, grid) = (input.lanes, u64::from(input.threads()), input.launch.grid);
        let all_threads = threads.saturating_mul(grid.count());
        // Rows as long as the block's or the grid's keep the threads of a flat launch apart.
        let widest =
            |sizes: [u32; 3]| (0..3).map(|axis| u64::from(input.block().0[axis]) * u64::from(sizes[axis])).max();
        let is_flat = input.block().0[1..] == [1, 1] && grid.0[1..] == [1, 1];
        let size = match number {
            0 | 1 => return input,
            2 => widest([1; 3]).unwrap_or(threads),
            3 => 1,
            4 => widest(grid.0).unwrap_or(all_threads),
            _ if is_flat => all_threads - threads / 2 - 1,
            _ => all_threads,
        };
        for buffer in input.buffers.iter_mut().filter(|buffer| is_filled(buffer)) {
            fill(buffer, lanes, |index| index as u32);
        }
        for argument in input.arguments.iter_mut().filter(|argument| is_value(argument)) {
            let value = match argument.kind {
                ArgKind::Float => FloatFormat::of_width(argument.width).bits(2.0),
                // The last block is the one that a size cuts through.
                ArgKind::Group(_) => u64::from(number >= 4) * u64::MAX,
                _ => size,
            };
            set(&mut argument.value, lanes, |_| value & low_bits(argument.width));
        }
        input
    }

    /// Every number is one of `constants`. Lanes and words take them in turn.
    pub fn of_constants(&self, constants: &[u64], mut input: Interface) -> Interface {
        let lanes = input.lanes;
        let nth = |index: usize| constants[index % constants.len()];
        for buffer in input.buffers.iter_mut().filter(|buffer| is_filled(buffer)) {
            // A wide constant takes two words.
            let is_wide = constants.iter().any(|constant| constant >> 32 != 0);
            fill(buffer, lanes, |index| if is_wide { nth(index / 2) >> (index % 2 * 32) } else { nth(index) } as u32);
        }
        for argument in input.arguments.iter_mut().filter(|argument| is_value(argument)) {
            set(&mut argument.value, lanes, |lane| nth(lane) & low_bits(argument.width));
        }
        input
    }

    pub fn random(&self, mut input: Interface, rng: &mut Rng) -> Interface {
        let extra = [Style::Power, Style::Flags, Style::Wild, Style::Wild];
        let style = pick(rng, &[&Style::BASIC[..], &extra].concat());
        let floats = pick(rng, &[Some(Style::OrdinaryFloat), Some(Style::SpecialFloat), None]);
        let (lanes, all_threads) = (input.lanes, u64::from(input.threads()) * u64::from(input.launch.grid.0[0]));
        for argument in input.arguments.iter_mut().filter(|argument| is_value(argument)) {
            let width = argument.width;
            // A size that fits the launch lets a kernel get past its guard with any data.
            if argument.kind == ArgKind::Integer && lanes > 1 && rng.random_ratio(1, 4) {
                set(&mut argument.value, lanes, |_| rng.random_range(0..=all_threads) & low_bits(width));
                continue;
            }
            let may_be_float =
                self.has_untyped_arguments && self.float_widths.contains(&width) && rng.random_ratio(3, 4);
            let style = if argument.kind == ArgKind::Float || may_be_float { floats.unwrap_or(style) } else { style };
            set(&mut argument.value, lanes, |_| self.sampler.value(style, width, rng));
        }
        let pointee = input.buffers.position(|buffer| buffer.placement.purpose == Purpose::Pointee);
        // On one lane, they may also lead to where an argument may.
        let aliased = if pointee.is_some() && lanes == 1 { self.aliased_buffers() } else { Vec::new() };
        let aliased: Vec<u64> = aliased.into_iter().map(|buffer| address(&input, buffer)).collect();
        let pointee = pointee.map(|buffer| address(&input, buffer));
        for buffer in input.buffers.iter_mut().filter(|buffer| is_filled(buffer)) {
            match (floats, pointee) {
                (_, Some(start)) if rng.random() => fill_with_pointers(buffer, lanes, start, &aliased, rng),
                (Some(floats), _) if !self.float_widths.is_empty() && rng.random_ratio(7, 8) => {
                    self.fill_in_style(buffer, lanes, floats, pick(rng, &self.float_widths), rng);
                }
                // Zeros are what locks and counters start as.
                _ if rng.random_ratio(1, 4) => {}
                _ => self.fill_in_style(buffer, lanes, style, pick(rng, &[32, 32, 32, 64, 8]), rng),
            }
        }
        input
    }

    /// Fills `buffer` with elements of `width` bits.
    fn fill_in_style(&self, buffer: &mut Buffer, lanes: u32, style: Style, width: u8, rng: &mut Rng) {
        let mut upper_half = 0;
        fill(buffer, lanes, |index| match width {
            8 => u32::from_le_bytes([(); 4].map(|()| self.sampler.value(style, 8, rng) as u8)),
            16 => (self.sampler.value(style, 16, rng) << 16 | self.sampler.value(style, 16, rng)) as u32,
            64 if index % 2 == 1 => upper_half,
            _ => {
                let bits = self.sampler.value(style, width, rng);
                upper_half = (bits >> 32) as u32;
                bits as u32
            }
        });
    }

    /// `input` with a value or two changed.
    pub fn changed(&self, mut input: Interface, rng: &mut Rng) -> Interface {
        let arguments: Vec<ArgId> = input.arguments.indices().filter(|&id| is_value(&input.arguments[id])).collect();
        let buffers: Vec<BufferId> = input.buffers.indices().filter(|&id| is_filled(&input.buffers[id])).collect();
        for _ in 0..rng.random_range(1..=2) {
            let style = pick(rng, &[Style::ExactConstant, Style::ExactConstant, Style::Constant, Style::Wild]);
            if !arguments.is_empty() && (buffers.is_empty() || rng.random()) {
                let (id, other) = (pick(rng, &arguments), input.arguments[pick(rng, &arguments)].clone());
                let argument = &mut input.arguments[id];
                let is_alike = (other.width, other.kind) == (argument.width, argument.kind)
                    && std::mem::discriminant(&other.value) == std::mem::discriminant(&argument.value);
                // Two wide values are never equal by chance.
                if is_alike && rng.random_ratio(1, 3) {
                    argument.value = other.value;
                } else {
                    set(&mut argument.value, input.lanes, |_| self.sampler.value(style, argument.width, rng));
                }
            } else if !buffers.is_empty() {
                let (words, at) = (&mut input.buffers[pick(rng, &buffers)].initial, rng.random_range(0..8));
                words.resize(words.len().max(at + 1), 0);
                words[at] = self.sampler.value(style, 32, rng) as u32;
            }
        }
        input
    }

    /// Makes one thing about `input` valid but unusual, if it has such a thing.
    pub fn make_unusual(&self, input: &mut Interface, rng: &mut Rng) {
        let mut ways = Vec::new();
        for (id, argument) in self.declared.arguments.iter_enumerated() {
            match (argument.kind, &argument.value) {
                (ArgKind::Definedness, _) => ways.push(Unusual::Undefined(id)),
                (ArgKind::Pointer { may_alias, may_be_null }, &ArgValue::Pointer(buffer)) => {
                    ways.push(Unusual::Misaligned(buffer));
                    ways.extend(may_be_null.then_some(Unusual::Null(id)));
                    // On several lanes, aliases would be races.
                    ways.extend((may_alias && input.running_threads() == 1).then_some(Unusual::Alias(id)));
                }
                _ => {}
            }
        }
        for (id, buffer) in self.declared.buffers.iter_enumerated() {
            if buffer.placement.purpose == Purpose::State && buffer.space == Space::Input {
                ways.push(Unusual::LaterCall(id));
            }
            ways.extend(buffer.placement.may_be_poison.then_some(Unusual::Poisoned(id)));
        }
        if ways.is_empty() {
            return;
        }
        match pick(rng, &ways) {
            Unusual::Undefined(flag) => {
                let how = pick(rng, &[ArgKind::POISON, ArgKind::POISON, ArgKind::UNDEF]);
                set(&mut input.arguments[flag].value, input.lanes, |_| how);
            }
            Unusual::Misaligned(buffer) => {
                input.buffers[buffer].placement.skew = 1 << pick(rng, &[0, 1, 2, 3, 4, 5, 6, 8])
            }
            // The last address is in no object either, and a step up from it wraps.
            Unusual::Null(pointer) => {
                input.arguments[pointer].value = ArgValue::Uniform(pick(rng, &[0, 0, 0, u64::MAX]))
            }
            Unusual::Poisoned(buffer) => input.buffers[buffer].placement.is_poison = true,
            Unusual::Alias(pointer) => {
                let (buffer, offset) = (pick(rng, &self.aliased_buffers()), pick(rng, &[0, 0, 0, 0, 1, 2, 4, 8, 16]));
                input.arguments[pointer].value = match offset {
                    0 => ArgValue::Pointer(buffer),
                    _ => ArgValue::Uniform(address(input, buffer) + offset),
                };
            }
            Unusual::LaterCall(state) => {
                self.fill_in_style(&mut input.buffers[state], input.lanes, Style::Mixed, 32, rng)
            }
        }
    }

    /// The buffers that any pointer argument may point into.
    fn aliased_buffers(&self) -> Vec<BufferId> {
        let mut buffers = Vec::new();
        for argument in &self.declared.arguments {
            if let (ArgKind::Pointer { may_alias: true, .. }, &ArgValue::Pointer(own)) =
                (argument.kind, &argument.value)
            {
                buffers.push(own);
            }
        }
        let all = self.declared.buffers.iter_enumerated();
        buffers.extend(all.filter(|(_, buffer)| buffer.placement.purpose == Purpose::Exported).map(|(id, _)| id));
        buffers
    }
}

#[derive(Clone, Copy)]
enum Unusual {
    Undefined(ArgId),
    Misaligned(BufferId),
    Null(ArgId),
    Alias(ArgId),
    LaterCall(BufferId),
    Poisoned(BufferId),
}

/// Most pointers lead to one of a few places after `start`, and some to one of `others`. The null ones end lists.
fn fill_with_pointers(buffer: &mut Buffer, lanes: u32, start: u64, others: &[u64], rng: &mut Rng) {
    let mut pointer = 0;
    fill(buffer, lanes, |index| {
        if index % 2 == 1 {
            return (pointer >> 32) as u32;
        }
        pointer = match rng.random_range(0..8) {
            0 => 0,
            1 if !others.is_empty() => pick(rng, others),
            _ => start + 256 * rng.random_range(0..8),
        };
        pointer as u32
    });
}
