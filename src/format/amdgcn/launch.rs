//! How a wave starts: its arguments, the memory that the hardware provides, and its first registers.
//!
//! The rules are those of "Initial Kernel Execution State" in LLVM's AMDGPU user guide. The wave is the only one of
//! the only work-group, which is one-dimensional and has the warp's lanes.

use super::builder::{Builder, Unit};
use super::listing::{Function, Parameter};
use super::syntax::{EXEC_LO, File, Range};
use crate::format::llvm;
use crate::kernel::{
    ArgValue, Argument, Buffer, BufferId, Interface, Line, Location, Op, Opcode, Operand, Size, Space, limits,
};
use crate::transform::Unsupported;

/// The words that each lane has in a buffer of a listing that is checked alone.
const WORDS_ALONE: u64 = 64;
/// The size of the HSA dispatch packet, which is placed after the arguments.
const PACKET_BYTES: u64 = 64;

pub struct Launch {
    /// 9, 10 or 11.
    pub generation: u8,
    /// 32 or 64 lanes.
    pub wave: u32,
    /// Whether floats round to nearest and keep their subnormals.
    pub has_ieee_floats: bool,
    /// Whether it is one of the data-centre processors, whose registers have error correction.
    pub has_ecc: bool,
    pub lds: BufferId,
    pub scratch: BufferId,
    /// The first of the four scalar registers through which buffer instructions reach scratch memory.
    pub scratch_descriptor: Option<u16>,
    /// The arguments, then the dispatch packet. It is private, so that filling it is no access between lanes.
    kernarg: BufferId,
    packet_offset: u64,
    /// The offset, the size in bytes and the value of each field of `kernarg`.
    fields: Vec<(u64, u64, Operand)>,
}

impl Parameter<'_> {
    fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }

    fn is_pointer(&self) -> bool {
        self.kind == "global_buffer"
    }
}

impl Function<'_> {
    fn number(&self, name: &str, default: u64) -> Result<u64, Unsupported> {
        self.setting(name, default).ok_or_else(|| Unsupported(format!("`.amdhsa_{name}` is not a plain number")))
    }

    fn explicit_parameters(&self) -> impl Iterator<Item = &Parameter<'_>> {
        self.parameters.iter().filter(|parameter| !parameter.is_hidden())
    }

    fn generation(&self) -> Result<u8, Unsupported> {
        let number = self.processor.trim_start_matches("gfx");
        let major =
            number.split_once('-').map_or(number.get(..number.len().saturating_sub(2)), |(major, _)| Some(major));
        let generation = major.and_then(|major| major.parse().ok()).filter(|major| (9..=11).contains(major));
        generation.ok_or_else(|| Unsupported(format!("the processor `{}` is not of gfx9 to gfx11", self.processor)))
    }

    fn is_cdna2_or_later(&self) -> bool {
        ["gfx90a", "gfx94", "gfx95", "gfx9-4"].iter().any(|start| self.processor.starts_with(start))
    }

    /// The lanes of the wave that it was compiled for.
    pub fn wave(&self) -> u32 {
        let is_rdna = self.generation().is_ok_and(|generation| generation >= 10);
        if is_rdna && self.setting("wavefront_size32", 1) != Some(0) { 32 } else { 64 }
    }

    /// What it runs on when there is no source: a zeroed buffer for each pointer, and 0 for each other argument.
    pub fn own_interface(&self, lanes: Option<u32>) -> Interface {
        let mut interface = Interface::new(self.name, lanes.unwrap_or(self.wave()));
        for (position, parameter) in self.explicit_parameters().enumerate() {
            let name = parameter.name.map_or_else(|| format!("arg{position}"), String::from);
            let bytes = Size::Bytes(4 * WORDS_ALONE * u64::from(limits::LANES));
            let value = match parameter.is_pointer() {
                true => ArgValue::Pointer(interface.buffers.push(Buffer::new(&*name, Space::Global, bytes))),
                false => ArgValue::Uniform(0),
            };
            interface.arguments.push(Argument::new(name, 8 * parameter.size.clamp(1, 8) as u8, value));
        }
        interface
    }

    /// The value of each explicit parameter: the arguments of `source` if they fit, or else what the LLVM writer passes.
    fn bind(&self, source: &Interface) -> Result<Vec<Operand>, Unsupported> {
        let is_plain = |it: &Parameter| it.is_pointer() || (it.kind == "by_value" && (1..=8).contains(&it.size));
        if let Some(odd) = self.explicit_parameters().find(|parameter| !is_plain(parameter)) {
            return Err(Unsupported(format!("a `{}` argument of {} bytes is not supported", odd.kind, odd.size)));
        }
        let own: Vec<Operand> = source.arguments.indices().map(Operand::Arg).collect();
        let written = llvm::parameters(source).map(|parameter| match parameter {
            llvm::Parameter::Buffer(buffer) => Operand::Address(buffer),
            llvm::Parameter::Argument(argument) => Operand::Arg(argument),
        });
        let fits = |(parameter, value): (&Parameter, &Operand)| match *value {
            Operand::Arg(id) => match source.arguments[id] {
                Argument { value: ArgValue::Pointer(_), .. } => parameter.is_pointer(),
                Argument { value: ArgValue::PerLane(_), .. } => false,
                Argument { width, .. } => !parameter.is_pointer() && u64::from(width) <= 8 * parameter.size,
            },
            _ => parameter.is_pointer(),
        };
        let count = self.explicit_parameters().count();
        let all_fit = |values: &Vec<Operand>| values.len() == count && self.explicit_parameters().zip(values).all(fits);
        [own, written.collect()].into_iter().find(all_fit).ok_or_else(|| {
            Unsupported(format!("the {count} arguments of `{}` are not those of `{}`", self.name, source.name))
        })
    }
}

/// Adds a buffer whose name no other has.
pub fn add_buffer(interface: &mut Interface, name: &str, space: Space, bytes: u64) -> Result<BufferId, Unsupported> {
    let mut name = name.to_string();
    while interface.buffer_named(&name).is_some() {
        name.push('_');
    }
    let buffer = interface.buffers.push(Buffer::new(&*name, space, Size::Bytes(bytes)));
    if interface.memory_bytes() > limits::MEMORY_BYTES || interface.buffers.len() > limits::BUFFERS {
        return Err(Unsupported(format!("with `{name}`, the kernel has more memory than the limits allow")));
    }
    Ok(buffer)
}

impl Launch {
    /// Adds the hardware's memory to `interface`.
    pub fn new(function: &Function, interface: &mut Interface) -> Result<Launch, Unsupported> {
        let (generation, wave, lanes) = (function.generation()?, function.wave(), interface.lanes);
        if lanes > wave {
            return Err(Unsupported(format!("{lanes} lanes do not fit one wave of {wave}")));
        }
        if function.number("uses_dynamic_stack", 0).unwrap_or(0) != 0 {
            return Err(Unsupported("a stack of dynamic size is not supported".into()));
        }
        interface.launch.wave = wave;
        let explicit = function.explicit_parameters().zip(function.bind(interface)?);
        let mut fields: Vec<_> = explicit.map(|(parameter, value)| (parameter.offset, parameter.size, value)).collect();
        for parameter in function.parameters.iter().filter(|parameter| (1..=8).contains(&parameter.size)) {
            let value = match parameter.kind.strip_prefix("hidden_").and_then(|kind| kind.rsplit_once('_')) {
                Some(("group_size", "x")) => lanes.into(),
                Some(("group_size" | "block_count", _) | ("grid", "dims")) => 1,
                Some(("remainder" | "global_offset", _)) => 0,
                _ => continue,
            };
            fields.push((parameter.offset, parameter.size, Operand::Imm(value)));
        }
        // A compiler may widen a load past the last argument.
        let ends = function.parameters.iter().map(|parameter| parameter.offset.saturating_add(parameter.size));
        let packet_offset = ends.max().unwrap_or(0).min(limits::MEMORY_BYTES).next_multiple_of(64) + 64;
        let (lds_bytes, scratch_bytes) =
            (function.number("group_segment_fixed_size", 0)?, function.number("private_segment_fixed_size", 0)?);
        if function.number("user_sgpr_dispatch_ptr", 0)? != 0 {
            // The dimensions and the work-group's size, the grid's size, and the sizes of scratch memory and the LDS.
            let lanes = u64::from(lanes);
            let words = [3 << 16, 1 << 16 | lanes, 1, lanes, 1, 1, scratch_bytes, lds_bytes];
            fields.extend((0..).zip(words).map(|(index, word)| (packet_offset + 4 * index, 4, Operand::Imm(word))));
        }
        let mut has_ieee_floats = true;
        for (mode, default, ieee) in
            [("round_mode_32", 0, 0), ("round_mode_16_64", 0, 0), ("denorm_mode_32", 0, 3), ("denorm_mode_16_64", 3, 3)]
        {
            has_ieee_floats &= function.number(&format!("float_{mode}"), default)? == ieee;
        }
        let has_descriptor = scratch_bytes > 0 && function.number("user_sgpr_private_segment_buffer", 0)? != 0;
        Ok(Launch {
            generation,
            wave,
            has_ieee_floats,
            has_ecc: function.is_cdna2_or_later() || matches!(function.processor, "gfx906" | "gfx908"),
            kernarg: add_buffer(interface, "kernarg", Space::Private, packet_offset + PACKET_BYTES)?,
            lds: add_buffer(interface, "lds", Space::Shared, lds_bytes)?,
            scratch: add_buffer(interface, "scratch", Space::Private, scratch_bytes)?,
            scratch_descriptor: has_descriptor.then_some(0),
            packet_offset,
            fields,
        })
    }
}

/// Emits what the hardware does before the first instruction.
pub fn start_wave(builder: &mut Builder, function: &Function) -> Result<(), Unsupported> {
    let (kernarg, packet_offset) = (Operand::Address(builder.launch.kernarg), builder.launch.packet_offset);
    for (offset, size, value) in std::mem::take(&mut builder.launch.fields) {
        let piece = if size.is_power_of_two() { size } else { 1 };
        for skip in (0..size).step_by(piece as usize) {
            builder.begin_instruction(Line::default(), Unit::Scalar);
            let index = builder.with(Opcode::Add, 64, kernarg, offset.saturating_add(skip));
            let value = builder.with(Opcode::Shr, 64, value, 8 * skip);
            builder.push(Op::store(Location { buffer: None, index, width: 8 * piece as u8, volatile: false }, value));
        }
    }

    let zero = Operand::Imm(0);
    let packet = builder.with(Opcode::Add, 64, kernarg, packet_offset);
    let mut next = 0;
    for (name, words, value) in [
        ("private_segment_buffer", 4, zero),
        ("dispatch_ptr", 2, packet),
        ("queue_ptr", 2, Operand::Undef),
        ("kernarg_segment_ptr", 2, kernarg),
        ("dispatch_id", 2, zero),
        ("flat_scratch_init", 2, zero),
        ("private_segment_size", 1, Operand::Imm(function.number("private_segment_fixed_size", 0)?)),
    ] {
        if function.number(&format!("user_sgpr_{name}"), 0)? != 0 {
            (0..words).step_by(2).for_each(|skip| builder.set(Range::scalar(next + skip, words.min(2)), value));
            next += words;
        }
    }
    if function.number("user_sgpr_kernarg_preload_length", 0)? != 0 {
        return Err(Unsupported("arguments that are preloaded into registers are not supported".into()));
    }
    // The count may include padding.
    next = function.number("user_sgpr_count", 0)?.clamp(next.into(), 32) as u16;
    for (name, default, value) in [
        ("system_sgpr_workgroup_id_x", 1, zero),
        ("system_sgpr_workgroup_id_y", 0, zero),
        ("system_sgpr_workgroup_id_z", 0, zero),
        ("system_sgpr_workgroup_info", 0, Operand::Undef),
        ("system_sgpr_private_segment_wavefront_offset", 0, zero),
    ] {
        if function.number(name, default)? != 0 {
            builder.set(Range::scalar(next, 1), value);
            next += 1;
        }
    }

    if builder.launch.wave == 32 {
        // No lane stands behind it, but LLVM reads it for a 64-bit ballot.
        builder.set(Range::scalar(EXEC_LO + 1, 1), zero);
    }

    // From gfx90a and gfx11 on, the three ids share v0.
    let is_packed = builder.launch.generation == 11 || function.is_cdna2_or_later();
    let last_id = if is_packed { 0 } else { function.number("system_vgpr_workitem_id", 0)?.min(2) as u16 };
    for first in 0..=last_id {
        builder.set(Range { file: File::Vector, first, count: 1 }, if first == 0 { Operand::Lane } else { zero });
    }
    builder.end_instruction();
    Ok(())
}
