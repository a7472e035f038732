//! How a kernel's wave starts: its arguments, the memory that the hardware provides, and its first registers.
//!
//! The rules are those of "Initial Kernel Execution State" in LLVM's AMDGPU user guide. Ids and sizes are arguments of
//! the program, so that it runs under any launch.

use super::builder::Builder;
use super::listing::Function;
use super::syntax::{EXEC_LO, File, Range};
use super::target::Target;
use crate::kernel::LaunchValue::{BlockSize, GridSize, GroupId, ThreadId};
use crate::kernel::Opcode::{Add, Mul, Or, Shl, Shr};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Axis, Buffer, BufferId, Interface, Line, Location, Op, Size, Space, limits};
use crate::lift::{self, Build, Declared, Passed, Unit};
use crate::transform::Unsupported;

/// The size of the HSA dispatch packet, which is placed after the arguments.
const PACKET_BYTES: u64 = 64;

/// The memory that the hardware provides.
pub struct Launch {
    pub lds: BufferId,
    pub scratch: BufferId,
    /// The first of the four scalar registers through which buffer instructions reach scratch memory.
    pub scratch_descriptor: Option<u16>,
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

impl Function<'_> {
    /// The parameters that the source has too.
    fn declared(&self) -> Result<Vec<Declared>, Unsupported> {
        let explicit = self.parameters.iter().filter(|parameter| !parameter.kind.starts_with("hidden_"));
        let mut declared = Vec::new();
        for (position, parameter) in explicit.enumerate() {
            let passed = match parameter.kind {
                "global_buffer" => Passed::Pointer,
                "by_value" => Passed::Value,
                other => return Err(Unsupported(format!("a `{other}` argument is not supported"))),
            };
            let name = parameter.name.map_or_else(|| format!("arg{position}"), String::from);
            declared.push(Declared { name, passed, offset: parameter.offset, bytes: parameter.size });
        }
        Ok(declared)
    }

    /// A program that does what the hardware does before the kernel's first instruction.
    pub fn start_kernel(&self, target: Target, source: Option<&Interface>) -> Result<Builder, Unsupported> {
        let (declared, most_lanes) = (self.declared()?, target.wave.min(self.most_threads));
        let mut interface = match source {
            Some(source) => source.clone(),
            None => lift::guess_interface(self.name, &declared, most_lanes),
        };
        if interface.lanes > target.wave {
            return Err(Unsupported(format!("{} lanes do not fit one wave of {}", interface.lanes, target.wave)));
        }
        if self.number("uses_dynamic_stack", 0).unwrap_or(0) != 0 {
            return Err(Unsupported("a stack of dynamic size is not supported".into()));
        }
        let arguments = lift::bind(self.name, &declared, &interface).map_err(Unsupported)?;
        interface.expects.clear();
        interface.launch.wave = target.wave;
        interface.launch.most_lanes = interface.launch.most_lanes.min(most_lanes);

        // A compiler may widen a load past the last argument.
        let ends = self.parameters.iter().map(|parameter| parameter.offset.saturating_add(parameter.size));
        let packet_offset = ends.max().unwrap_or(0).min(limits::MEMORY_BYTES).next_multiple_of(64) + 64;
        // It is private, so that filling it is no access between lanes.
        let kernarg = add_buffer(&mut interface, "kernarg", Space::Private, packet_offset + PACKET_BYTES)?;
        let scratch_bytes = self.number("private_segment_fixed_size", 0)?;
        let has_descriptor = scratch_bytes > 0 && self.number("user_sgpr_private_segment_buffer", 0)? != 0;
        let launch = Launch {
            lds: add_buffer(&mut interface, "lds", Space::Shared, self.number("group_segment_fixed_size", 0)?)?,
            scratch: add_buffer(&mut interface, "scratch", Space::Private, scratch_bytes)?,
            scratch_descriptor: has_descriptor.then_some(0),
        };
        let mut start =
            Start { builder: Builder::new(interface, target, launch), function: self, kernarg, packet_offset };
        for piece in arguments {
            start.fill(piece.offset, piece.bytes, piece.value);
        }
        start.fill_hidden_arguments();
        if self.number("user_sgpr_dispatch_ptr", 0)? != 0 {
            start.fill_dispatch_packet()?;
        }
        start.set_scalar_registers()?;
        start.set_thread_ids()?;
        start.builder.end_instruction();
        Ok(start.builder)
    }
}

struct Start<'a> {
    builder: Builder,
    function: &'a Function<'a>,
    /// The arguments, then the dispatch packet.
    kernarg: BufferId,
    packet_offset: u64,
}

impl Start<'_> {
    fn kernarg_address(&self, offset: u64) -> Operand {
        self.builder.wide(Add, Operand::Address(self.kernarg), offset)
    }

    /// Puts `value` into up to eight `bytes` of the arguments.
    fn fill(&mut self, offset: u64, bytes: u64, value: Operand) {
        let step = if bytes.is_power_of_two() { bytes } else { 1 };
        for skip in (0..bytes).step_by(step as usize) {
            let index = self.kernarg_address(offset.saturating_add(skip));
            let part = if skip == 0 { value } else { self.builder.wide(Shr, value, 8 * skip) };
            self.builder
                .push(Op::store(Location { buffer: None, index, width: 8 * step as u8, volatile: false }, part));
        }
        self.builder.begin_instruction(Line::default(), Unit::Scalar);
    }

    /// Those that say nothing of the launch stay undefined.
    fn fill_hidden_arguments(&mut self) {
        for parameter in &self.function.parameters {
            let Some((stem, last)) = parameter.kind.rsplit_once('_') else { continue };
            let axis = Axis::ALL.into_iter().find(|axis| last.chars().eq([axis.letter()]));
            let value = match (stem, axis) {
                ("hidden_group_size", Some(axis)) => self.builder.interface().launch_operand(BlockSize(axis)),
                ("hidden_block_count", Some(axis)) => self.builder.interface().launch_operand(GridSize(axis)),
                ("hidden_remainder" | "hidden_global_offset", Some(_)) => Imm(0),
                ("hidden_grid", None) => Imm(1),
                _ => continue,
            };
            self.fill(parameter.offset, parameter.size.min(8), value);
        }
    }

    fn fill_dispatch_packet(&mut self) -> Result<(), Unsupported> {
        let packet = self.packet_offset;
        // The header, and the number of dimensions.
        self.fill(packet, 4, Imm(1 << 16));
        for (position, axis) in (0..).zip(Axis::ALL) {
            let threads = self.builder.interface().launch_operand(BlockSize(axis));
            let groups = self.builder.interface().launch_operand(GridSize(axis));
            self.fill(packet + 4 + 2 * position, 2, threads);
            // Here the grid counts threads.
            self.fill(packet + 12 + 4 * position, 4, self.builder.word(Mul, threads, groups));
        }
        self.fill(packet + 10, 2, Imm(0));
        self.fill(packet + 24, 4, Imm(self.function.number("private_segment_fixed_size", 0)?));
        self.fill(packet + 28, 4, Imm(self.function.number("group_segment_fixed_size", 0)?));
        Ok(())
    }

    /// The registers that the descriptor asks for follow one another from s0 on.
    fn set_scalar_registers(&mut self) -> Result<(), Unsupported> {
        let (function, mut next) = (self.function, 0);
        for (name, words, value) in [
            ("private_segment_buffer", 4, Imm(0)),
            ("dispatch_ptr", 2, self.kernarg_address(self.packet_offset)),
            ("queue_ptr", 2, Operand::Undef),
            ("kernarg_segment_ptr", 2, Operand::Address(self.kernarg)),
            ("dispatch_id", 2, Imm(0)),
            ("flat_scratch_init", 2, Imm(0)),
            ("private_segment_size", 1, Imm(function.number("private_segment_fixed_size", 0)?)),
        ] {
            if function.number(&format!("user_sgpr_{name}"), 0)? != 0 {
                for skip in (0..words).step_by(2) {
                    self.builder.set(Range::scalar(next + skip, words.min(2)), value);
                }
                next += words;
            }
        }
        if function.number("user_sgpr_kernarg_preload_length", 0)? != 0 {
            return Err(Unsupported("arguments that are preloaded into registers are not supported".into()));
        }
        // The count may include padding.
        next = function.number("user_sgpr_count", 0)?.clamp(next.into(), 32) as u16;
        for axis in Axis::ALL {
            if function.number(&format!("system_sgpr_workgroup_id_{}", axis.letter()), (axis == Axis::X).into())? != 0 {
                let id = self.builder.interface().launch_operand(GroupId(axis));
                self.builder.set(Range::scalar(next, 1), id);
                next += 1;
            }
        }
        for (name, value) in [("workgroup_info", Operand::Undef), ("private_segment_wavefront_offset", Imm(0))] {
            if function.number(&format!("system_sgpr_{name}"), 0)? != 0 {
                self.builder.set(Range::scalar(next, 1), value);
                next += 1;
            }
        }
        if self.builder.target.wave == 32 {
            // No lane stands behind it, but LLVM reads it for a 64-bit ballot.
            self.builder.set(Range::scalar(EXEC_LO + 1, 1), Imm(0));
        }
        Ok(())
    }

    fn set_thread_ids(&mut self) -> Result<(), Unsupported> {
        let count = 1 + self.function.number("system_vgpr_workitem_id", 0)?.min(2) as usize;
        let builder = &mut self.builder;
        builder.begin_instruction(Line::default(), Unit::Vector);
        let vector = |first| Range { file: File::Vector, first, count: 1 };
        for (position, &axis) in (0..).zip(&Axis::ALL[..count]) {
            let id = builder.interface().launch_operand(ThreadId(axis));
            if position > 0 && builder.target.packs_thread_ids {
                let placed = builder.word(Shl, id, 10 * u64::from(position));
                builder.set(vector(0), builder.word(Or, builder.get(vector(0)), placed));
            } else {
                builder.set(vector(position), id);
            }
        }
        Ok(())
    }
}
