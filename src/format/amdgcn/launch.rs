//! How a kernel's wave starts: its arguments, the memory that the hardware provides, and its first registers.
//!
//! The rules are those of "Initial Kernel Execution State" in LLVM's AMDGPU user guide. Ids and sizes are arguments of
//! the program, so that it runs under any launch.

use super::aco::Driver;
use super::builder::Builder;
use super::listing::Function;
use super::symbols::Symbols;
use super::syntax::{EXEC_LO, Range, TTMP0};
use super::target::Target;
use crate::kernel::LaunchValue::{BlockSize, GridSize, GroupId, ThreadId, WarpId};
use crate::kernel::Opcode::{Add, Andn, Mul, Or, Shl, Shr};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Axis, BufferId, Interface, Line, Location, Op, Space, limits};
use crate::lift::{self, Build, Declared, Passed, SCRATCH_DESCRIPTOR, Unit};
use crate::transform::Unsupported;

/// The size of the HSA dispatch packet, which is placed after the arguments.
const PACKET_BYTES: u64 = 64;

/// The memory that the hardware provides.
pub struct Segments {
    pub lds: BufferId,
    pub scratch: BufferId,
    /// Whether `lds` is all of the LDS. It is not for a function with variables there, which its kernel places.
    pub knows_lds: bool,
    /// The source's buffers for the addresses that are small numbers, one for each address space of 64 bits.
    pub absolute: Vec<BufferId>,
    /// The source's buffer for what lies behind descriptors.
    pub resources: Option<BufferId>,
    /// Whether a 32-bit address can be one of the source's pointers, into a buffer of its own.
    pub has_narrow_pointers: bool,
    pub driver: Option<Driver>,
}

fn add_segment(
    interface: &mut Interface,
    name: &str,
    space: Space,
    size: (u64, bool),
) -> Result<BufferId, Unsupported> {
    let added = lift::add_buffer(interface, lift::segment(name, space, size.0, size.1));
    added.map_err(|what| Unsupported(format!("{what} is not supported")))
}

/// The buffer in which a source keeps the small addresses of one of LLVM's address spaces.
pub fn absolute_buffer(interface: &Interface, space: u32) -> Option<BufferId> {
    interface.buffer_named(&format!("addrspace({space})"))
}

impl Segments {
    /// Each size is a number of bytes, and whether there may be more.
    pub fn new(interface: &mut Interface, lds: (u64, bool), scratch: (u64, bool)) -> Result<Segments, Unsupported> {
        Ok(Segments {
            lds: add_segment(interface, "lds", Space::Shared, lds)?,
            scratch: add_segment(interface, "scratch", Space::Private, scratch)?,
            knows_lds: true,
            absolute: [0, 1, 4].into_iter().filter_map(|space| absolute_buffer(interface, space)).collect(),
            resources: interface.buffer_named(lift::RESOURCES),
            has_narrow_pointers: interface.signature.is_some(),
            driver: None,
        })
    }
}

/// The program's own copy of `interface`.
pub fn on_wave(mut interface: Interface, wave: u32, most_lanes: u32) -> Result<Interface, Unsupported> {
    if interface.lanes > wave {
        return Err(Unsupported(format!("{} lanes do not fit one wave of {wave}", interface.lanes)));
    }
    interface.expects.clear();
    interface.launch.wave = wave;
    interface.launch.most_lanes = interface.launch.most_lanes.min(most_lanes);
    Ok(interface)
}

impl Function<'_> {
    /// The parameters that the source has too.
    fn declared(&self) -> Result<Vec<Declared>, Unsupported> {
        let explicit = self.metadata.parameters.iter().filter(|parameter| !parameter.kind.starts_with("hidden_"));
        let mut declared = Vec::new();
        for (position, parameter) in explicit.enumerate() {
            let passed = match parameter.kind {
                "global_buffer" | "dynamic_shared_pointer" => Passed::Pointer,
                "by_value" => Passed::Value,
                other => return Err(Unsupported(format!("a `{other}` argument is not supported"))),
            };
            let name = parameter.name.map_or_else(|| format!("arg{position}"), String::from);
            declared.push(Declared { name, passed, offset: parameter.offset, bytes: parameter.size });
        }
        Ok(declared)
    }
}

/// A program that does what the hardware does before the first instruction of the first of `symbols`.
pub fn start_kernel(symbols: &Symbols, target: Target, source: Option<&Interface>) -> Result<Builder, Unsupported> {
    let function = symbols.functions[0];
    let (declared, most_lanes) = (function.declared()?, function.metadata.most_threads.unwrap_or(64).min(target.wave));
    let interface = match source {
        Some(source) => source.clone(),
        None => lift::guess_interface(function.name, &declared, most_lanes).map_err(Unsupported)?,
    };
    let mut interface = on_wave(interface, target.wave, most_lanes)?;
    interface.launch.limit_block(function.metadata.required_block, function.metadata.most_threads.map(u64::from));
    let arguments = lift::bind(function.name, &declared, &interface).map_err(Unsupported)?;

    // A source finds the hidden arguments where code object version 5 puts them.
    let has_block_counts = function.metadata.parameters.iter().any(|it| it.kind == "hidden_block_count_x");
    if interface.buffer_named("amdgcn.implicitarg.ptr").is_some() && !has_block_counts {
        return Err(Unsupported("hidden arguments other than those of code object version 5 are not supported".into()));
    }

    // A listing does not say whether the launch adds to its LDS. A size that depends on callees is an expression.
    let has_dynamic_lds = source.map_or_else(|| symbols.mentions(&["ds_"]), lift::has_dynamic_shared_memory);
    let lds_bytes = function.number("group_segment_fixed_size", 0)?;
    let scratch_bytes = function.setting("private_segment_fixed_size", 0);
    let has_dynamic_stack = scratch_bytes.is_none() || function.setting("uses_dynamic_stack", 0) != Some(0);
    let scratch_bytes = scratch_bytes.unwrap_or(0);
    let mut segments = Segments::new(&mut interface, (lds_bytes, has_dynamic_lds), (scratch_bytes, has_dynamic_stack))?;
    // A large offset into dynamic LDS would pass for a pointer into another buffer.
    let takes_narrow_pointer = declared.iter().any(|it| it.passed == Passed::Pointer && it.bytes == 4);
    segments.has_narrow_pointers = takes_narrow_pointer || (segments.has_narrow_pointers && !has_dynamic_lds);
    let mut builder = Builder::new(interface, target, segments);
    set_fixed_registers(&mut builder, symbols);

    // A compiler may widen a load past the last argument.
    let ends = function.metadata.parameters.iter().map(|parameter| parameter.offset.saturating_add(parameter.size));
    let packet = ends.max().unwrap_or(0).min(limits::MEMORY_BYTES).next_multiple_of(64) + 64;
    let mut kernarg = Kernarg::new(&mut builder, packet)?;
    for piece in arguments {
        for (skip, bytes) in piece.stretches() {
            let value = piece.read(&*kernarg.builder, skip, bytes);
            kernarg.fill(piece.offset + skip, bytes, value);
        }
    }
    for parameter in &function.metadata.parameters {
        kernarg.fill_hidden(parameter.kind, parameter.offset, parameter.size.min(8));
    }
    if function.number("user_sgpr_dispatch_ptr", 0)? != 0 {
        kernarg.fill_dispatch_packet();
        kernarg.fill(packet + 24, 4, Imm(scratch_bytes));
        kernarg.fill(packet + 28, 4, Imm(lds_bytes));
    }
    kernarg.set_scalar_registers(function, scratch_bytes)?;

    set_thread_ids(&mut builder, 1 + function.number("system_vgpr_workitem_id", 0)?.min(2) as usize);
    builder.end_instruction();
    Ok(builder)
}

/// Gives each thread its first `count` ids, from v0 on.
pub fn set_thread_ids(builder: &mut Builder, count: usize) {
    if builder.target.packs_thread_ids {
        return set_packed_thread_ids(builder, 0, count);
    }
    for (register, &axis) in (0..).zip(&Axis::ALL[..count]) {
        let id = builder.interface().launch_operand(ThreadId(axis));
        builder.set(Range::vector(register), id);
    }
}

/// What every wave starts with, whatever code it runs.
pub fn set_fixed_registers(builder: &mut Builder, symbols: &Symbols) {
    if builder.target.wave == 32 {
        // No lane stands behind it, but LLVM reads it for a 64-bit ballot.
        builder.set(Range::scalar(EXEC_LO + 1, 1), Imm(0));
    }
    if symbols.mentions(&["ttmp7", "ttmp8", "ttmp9"]) {
        let [x, y, z] = Axis::ALL.map(|axis| builder.interface().launch_operand(GroupId(axis)));
        builder.set(Range::scalar(TTMP0 + 9, 1), x);
        builder.set(Range::scalar(TTMP0 + 7, 1), builder.word(Or, y, builder.word(Shl, z, 16)));
        // Five bits have the wave's number in its group.
        let wave = builder.interface().launch_operand(WarpId);
        let others = builder.word(Andn, Operand::Undef, 31 << 25);
        builder.set(Range::scalar(TTMP0 + 8, 1), builder.word(Or, others, builder.word(Shl, wave, 25)));
    }
    // The denormal modes need registers only if the code changes them.
    if symbols.mentions(&["s_denorm_mode", "HW_REG_MODE, 4"]) {
        for (position, name) in ["float mode", "double mode"].into_iter().enumerate() {
            let register = builder.hidden_scalar(name);
            builder.push(Op::mov(register, builder.keeps_subnormals[position]));
            builder.keeps_subnormals[position] = register.into();
        }
    }
    builder.corrects_approximations = symbols.mentions(&["_fma", "_mad", "_mac_", "_cvt_u32_f", "_cvt_i32_f"]);
}

/// Puts a thread's first `count` ids into one register, in ten bits each.
pub fn set_packed_thread_ids(builder: &mut Builder, register: u16, count: usize) {
    builder.begin_instruction(Line::default(), Unit::Vector);
    let mut ids = builder.interface().launch_operand(ThreadId(Axis::X));
    for (position, &axis) in (1..).zip(&Axis::ALL[1..count]) {
        let id = builder.interface().launch_operand(ThreadId(axis));
        ids = builder.word(Or, ids, builder.word(Shl, id, 10 * position));
    }
    builder.set(Range::vector(register), ids);
}

/// For a function: the addresses of a dispatch packet, and of hidden arguments as in code object version 5.
pub fn launch_records(builder: &mut Builder) -> Result<[Operand; 2], Unsupported> {
    let mut kernarg = Kernarg::new(builder, 256)?;
    for (position, letter) in (0..).zip(['x', 'y', 'z']) {
        kernarg.fill_hidden(&format!("hidden_block_count_{letter}"), 4 * position, 4);
        kernarg.fill_hidden(&format!("hidden_group_size_{letter}"), 12 + 2 * position, 2);
        kernarg.fill_hidden(&format!("hidden_remainder_{letter}"), 18 + 2 * position, 2);
    }
    kernarg.fill_dispatch_packet();
    Ok([kernarg.address(kernarg.packet), kernarg.address(0)])
}

/// The arguments, then the dispatch packet. The buffer is private, so that filling it is no access between lanes.
pub struct Kernarg<'a> {
    pub builder: &'a mut Builder,
    pub buffer: BufferId,
    /// The packet's offset.
    packet: u64,
}

impl<'a> Kernarg<'a> {
    pub fn new(builder: &'a mut Builder, packet: u64) -> Result<Kernarg<'a>, Unsupported> {
        let buffer = add_segment(builder.interface(), "kernarg", Space::Private, (packet + PACKET_BYTES, false))?;
        builder.begin_instruction(Line::default(), Unit::Scalar);
        Ok(Kernarg { builder, buffer, packet })
    }

    fn address(&self, offset: u64) -> Operand {
        self.builder.wide(Add, Operand::Address(self.buffer), offset)
    }

    /// Puts `value` into up to eight `bytes`.
    pub fn fill(&mut self, offset: u64, bytes: u64, value: Operand) {
        let step = if bytes.is_power_of_two() { bytes } else { 1 };
        for skip in (0..bytes).step_by(step as usize) {
            let index = self.address(offset.saturating_add(skip));
            let part = if skip == 0 { value } else { self.builder.wide(Shr, value, 8 * skip) };
            self.builder
                .push(Op::store(Location { buffer: None, index, width: 8 * step as u8, volatile: false }, part));
        }
        self.builder.begin_instruction(Line::default(), Unit::Scalar);
    }

    /// A hidden argument that says nothing of the launch stays undefined.
    fn fill_hidden(&mut self, kind: &str, offset: u64, bytes: u64) {
        let Some((stem, last)) = kind.rsplit_once('_') else { return };
        let axis = Axis::ALL.into_iter().find(|axis| last.chars().eq([axis.letter()]));
        let value = match (stem, axis) {
            ("hidden_group_size", Some(axis)) => self.builder.interface().launch_operand(BlockSize(axis)),
            ("hidden_block_count", Some(axis)) => self.builder.interface().launch_operand(GridSize(axis)),
            ("hidden_remainder" | "hidden_global_offset", Some(_)) => Imm(0),
            ("hidden_grid", None) => Imm(1),
            _ => return,
        };
        self.fill(offset, bytes, value);
    }

    fn fill_dispatch_packet(&mut self) {
        let packet = self.packet;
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
    }

    /// The registers that the descriptor asks for follow one another from s0 on.
    fn set_scalar_registers(&mut self, function: &Function, scratch_bytes: u64) -> Result<(), Unsupported> {
        let mut next = 0;
        for (name, words, value) in [
            ("private_segment_buffer", 2, Imm(0)),
            ("private_segment_buffer", 2, Imm(SCRATCH_DESCRIPTOR)),
            ("dispatch_ptr", 2, self.address(self.packet)),
            ("queue_ptr", 2, Operand::Undef),
            ("kernarg_segment_ptr", 2, Operand::Address(self.buffer)),
            ("dispatch_id", 2, Imm(0)),
            ("flat_scratch_init", 2, Imm(0)),
            ("private_segment_size", 1, Imm(scratch_bytes)),
        ] {
            if function.number(&format!("user_sgpr_{name}"), 0)? != 0 {
                self.builder.set(Range::scalar(next, words), value);
                next += words;
            }
        }
        // Firmware that preloads skips the loads that LLVM puts first. Here both are done, and agree.
        let first_word = function.number("user_sgpr_kernarg_preload_offset", 0)?.min(1 << 20);
        for word in 0..function.number("user_sgpr_kernarg_preload_length", 0)?.min(32) {
            let register = self.builder.register(Range::scalar(next, 1));
            self.builder.push(Op::load(register, Location::word(self.buffer, first_word + word)));
            next += 1;
        }
        // The count may include padding.
        next = next.max(function.number("user_sgpr_count", 0)?.min(32) as u16);
        // gfx12 has the group's ids in its trap registers only.
        let axes = if self.builder.target.generation >= 12 { &[][..] } else { &Axis::ALL };
        for &axis in axes {
            if function.number(&format!("system_sgpr_workgroup_id_{}", axis.letter()), (axis == Axis::X).into())? != 0 {
                let id = self.builder.interface().launch_operand(GroupId(axis));
                self.builder.set(Range::scalar(next, 1), id);
                next += 1;
            }
        }
        for (name, value) in [("workgroup_info", Operand::Undef), ("private_segment_wavefront_offset", Imm(0))] {
            // Whether there is scratch memory may be an expression, which depends on callees.
            if function.setting(&format!("system_sgpr_{name}"), 0) != Some(0) {
                self.builder.set(Range::scalar(next, 1), value);
                next += 1;
            }
        }
        Ok(())
    }
}
