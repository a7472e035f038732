//! How RADV starts a wave of a compute shader, and the memory that it gives it.

use super::text::{Input, Shader};
use crate::format::amdgcn::builder::Builder;
use crate::format::amdgcn::launch::{Kernarg, Segments, on_wave, set_fixed_registers, set_thread_ids};
use crate::format::amdgcn::symbols::Symbols;
use crate::format::amdgcn::syntax::Range;
use crate::format::amdgcn::target::Target;
use crate::kernel::LaunchValue::{BlockSize, GridSize, ThreadId, WarpId};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{ArgValue, Argument, Axis, Buffer, BufferId, Interface, Launch, Line, Premise, Size, Space};
use crate::lift::{self, Build, Layout, Unit};
use crate::transform::Unsupported;

/// The high word of every address that RADV passes in one register.
const HIGH_WORD: u64 = 0xffff_8000;

/// Stands for the size and the format in the descriptor of each bound buffer. Its low word is the largest size.
const BOUND_BUFFER: u64 = 0xb0f0_b0f0_ffff_ffff;

/// The driver's memory has the push constants, then the grid's size, then the descriptors.
const PUSH_BYTES: u64 = 256;
const GRID: u64 = PUSH_BYTES;
const DESCRIPTORS: u64 = GRID + 16;
const DESCRIPTOR_BYTES: u64 = 16;

/// A descriptor has 48 bits for its address, and code may extend their sign. Only so many buffers lie that low.
const MOST_BUFFERS: usize = 127;

/// The memory that only a shader of ACO has.
#[derive(Clone, Copy)]
pub struct Driver {
    /// What the addresses of 32 bits lead to.
    memory: BufferId,
    constants: BufferId,
    /// What a load reads past the end of its buffer.
    outside: BufferId,
}

impl Driver {
    /// `pointer`, or the place in the driver's memory that it stands for.
    pub fn translate(self, builder: &Builder, pointer: Operand) -> Operand {
        let is_drivers = builder.wide(Eq, builder.wide(Shr, pointer, 32), HIGH_WORD);
        let inside = builder.wide(Add, Operand::Address(self.memory), builder.op(Mov, 32, [pointer]));
        builder.select(64, is_drivers, inside, pointer)
    }

    /// The pc, at `distance` before the constants. ACO carries nothing into the high word, so none is borrowed here.
    pub fn pc(self, builder: &Builder, distance: u64) -> Operand {
        let constants = Operand::Address(self.constants);
        builder.join(builder.word(Sub, constants, distance), builder.wide(Shr, constants, 32))
    }

    /// The start of the buffer that `descriptor` describes, and its most bytes.
    pub fn buffer(self, builder: &Builder, descriptor: Range) -> [Operand; 2] {
        let ([start, rest], wave) = ([0, 2].map(|word| builder.get(descriptor.part(word, 2))), builder.scalar());
        let is_known =
            wave.either(wave.wide(Eq, rest, BOUND_BUFFER), wave.wide(Eq, start, Operand::Address(self.constants)));
        let why = "a buffer descriptor that is neither bound nor that of the constants is not supported";
        builder.stream.require(is_known, Premise::Limit(why.into()));
        [start, wave.op(Mov, 32, [rest])]
    }

    /// Where a load of `bytes` at `pointer` reads. ACO may widen a load past its buffer, or take it out of its branch.
    /// The hardware then gives 0. Here the value is undefined, since the buffer could as well have been longer.
    pub fn bounded(self, builder: &Builder, [start, size]: [Operand; 2], pointer: Operand, bytes: u64) -> Operand {
        let is_described = builder.wide(Leu, builder.wide(Sub, builder.wide(Add, pointer, bytes), start), size);
        // A guessed buffer has only the bytes that the source reaches. A scalar load takes a word for any one of them.
        let step = if builder.unit == Unit::Scalar { 1 } else { (bytes - 1).max(1) };
        let mut overlaps = Imm(0);
        for byte in (0..bytes).step_by(step as usize) {
            let [from, to] = [byte, byte + 1].map(|offset| builder.wide(Add, pointer, offset));
            overlaps = builder.either(overlaps, builder.wide(Spans, from, to));
        }
        builder.select(64, builder.both(is_described, overlaps), pointer, Operand::Address(self.outside))
    }
}

impl Shader<'_> {
    /// What it runs on when there is no source.
    fn guess_interface(&self, name: &str, wave: u32) -> Result<Interface, Unsupported> {
        let mut interface = Interface::new(name, wave);
        interface.launch = Launch::with_guessed_grid();
        interface.launch.limit_block(Some(self.workgroup), Some(self.workgroup.count()));
        interface.set_block(self.workgroup);
        for binding in &self.bindings {
            add(&mut interface, Buffer::guessed(binding.name(), Space::Input))?;
        }
        for offset in (0..PUSH_BYTES as u32).step_by(4) {
            if self.inputs.contains(&Input::PushWord(offset)) || self.inputs.contains(&Input::PushMemory) {
                interface.arguments.push(Argument::new(format!("push{offset}"), 32, ArgValue::Uniform(0)));
            }
        }
        Ok(interface)
    }

    /// Why it cannot be what was compiled from `source`, or cannot be compared with it.
    fn misfit(&self, source: &Interface, wave: u32) -> Option<String> {
        let (block, subgroup) = (source.block(), source.hardware_lanes());
        // A kernel of one warp does not know how large its subgroup is, so it can be the first part of any.
        let fits_any_wave = source.launch.wave == 0 && source.warps() == 1;
        if block != self.workgroup {
            Some(format!("the listing has a workgroup of {}, and its source one of {block}", self.workgroup))
        } else if subgroup != wave && !fits_any_wave {
            Some(format!("the listing has subgroups of {wave}, and its source of {subgroup}: give --lanes {wave}"))
        } else if source.arguments.iter().any(|argument| argument.name.ends_with(".length")) {
            Some("the length of a runtime array is not supported in a listing".into())
        } else {
            None
        }
    }
}

fn add(interface: &mut Interface, buffer: Buffer) -> Result<BufferId, Unsupported> {
    lift::add_buffer(interface, buffer).map_err(|what| Unsupported(format!("{what} is not supported")))
}

/// A program that does what the driver and the hardware do before the first instruction of `shader`.
pub fn start_shader(
    symbols: &Symbols,
    shader: &Shader,
    target: Target,
    source: Option<&Interface>,
) -> Result<Builder, Unsupported> {
    let interface = match source {
        Some(source) => source.clone(),
        None => shader.guess_interface(symbols.functions[0].name, target.wave)?,
    };
    if let Some(why) = shader.unknown.map(String::from).or_else(|| shader.misfit(&interface, target.wave)) {
        return Err(Unsupported(why));
    }
    let layout = Layout::of(&interface);
    let mut interface = on_wave(interface, target.wave, target.wave)?;
    let mut segments = Segments::new(&mut interface, (shader.lds_bytes, false), (shader.scratch_bytes, false))?;
    segments.has_narrow_pointers = false;
    let mut constants = Buffer::new("constants", Space::Constant, Size::Bytes(4 * shader.constants.len() as u64));
    constants.initial = shader.constants.clone();
    let constants = add(&mut interface, constants)?;
    let outside = add(&mut interface, Buffer::new("out of bounds", Space::Private, Size::Bytes(8)))?;
    if interface.buffers.len() > MOST_BUFFERS {
        return Err(Unsupported(format!("a shader with more than {MOST_BUFFERS} buffers is not supported")));
    }
    let mut builder = Builder::new(interface, target, segments);
    set_fixed_registers(&mut builder, symbols);
    require_own_launch(&mut builder, shader);
    let memory = fill_memory(&mut builder, shader, &layout)?;
    builder.segments.driver = Some(Driver { memory, constants, outside });
    for (register, &input) in (0..).zip(&shader.inputs) {
        builder.begin_instruction(Line::default(), Unit::Scalar);
        let value = value_of(&mut builder, shader, &layout, input);
        builder.set(Range::scalar(register, 1), value);
    }
    set_thread_ids(&mut builder, 3);
    builder.end_instruction();
    Ok(builder)
}

/// ACO has the size of the workgroup and of its waves in the code, and the user can still ask for others.
fn require_own_launch(builder: &mut Builder, shader: &Shader) {
    builder.begin_instruction(Line::default(), Unit::Vector);
    let (mut fits, mut index) = (Imm(1), Imm(0));
    for (axis, size) in Axis::ALL.into_iter().zip(shader.workgroup.0.map(u64::from)).rev() {
        let [id, launched] = [ThreadId(axis), BlockSize(axis)].map(|value| builder.interface().launch_operand(value));
        fits = builder.both(fits, builder.word(Eq, launched, size));
        index = builder.word(Add, builder.word(Mul, index, size), id);
    }
    fits = builder
        .both(fits, builder.word(Eq, builder.word(And, index, u64::from(builder.target.wave) - 1), Operand::Lane));
    let why = "the listing runs only in the workgroup and the waves that it was compiled for";
    builder.stream.require(fits, Premise::Limit(why.into()));
}

/// The word of the push constants at `offset`. Bytes that no argument has are 0.
fn push_word(builder: &Builder, layout: &Layout, offset: u32) -> Operand {
    let mut word = Imm(0);
    for &(start, id) in &layout.push_constants {
        let bytes = builder.program.code.interface.arguments[id].width.div_ceil(8);
        let part = match i64::from(start) - i64::from(offset) {
            later @ 0..4 => builder.wide(Shl, Operand::Arg(id), 8 * later as u64),
            earlier if (1 - i64::from(bytes)..0).contains(&earlier) => {
                builder.wide(Shr, Operand::Arg(id), 8 * earlier.unsigned_abs())
            }
            _ => continue,
        };
        word = builder.word(Or, word, part);
    }
    word
}

/// Gives the buffer of the driver's memory. What the source has nothing for stays undefined there.
fn fill_memory(builder: &mut Builder, shader: &Shader, layout: &Layout) -> Result<BufferId, Unsupported> {
    let mut memory = Kernarg::new(builder, DESCRIPTORS + DESCRIPTOR_BYTES * shader.bindings.len() as u64)?;
    if shader.inputs.contains(&Input::PushMemory) {
        for offset in (0..PUSH_BYTES).step_by(4) {
            memory.fill(offset, 4, push_word(memory.builder, layout, offset as u32));
        }
    }
    if shader.inputs.contains(&Input::GridMemory { is_high: false }) {
        for (position, axis) in (0..).zip(Axis::ALL) {
            let size = memory.builder.interface().launch_operand(GridSize(axis));
            memory.fill(GRID + 4 * position, 4, size);
        }
    }
    for (position, &binding) in (0..).zip(&shader.bindings) {
        let Some(buffer) = layout.buffer(binding) else {
            return Err(Unsupported(format!("the listing has `{}`, and its source does not", binding.name())));
        };
        memory.fill(DESCRIPTORS + DESCRIPTOR_BYTES * position, 8, Operand::Address(buffer));
        memory.fill(DESCRIPTORS + DESCRIPTOR_BYTES * position + 8, 8, Imm(BOUND_BUFFER));
    }
    Ok(memory.buffer)
}

fn value_of(builder: &mut Builder, shader: &Shader, layout: &Layout, input: Input) -> Operand {
    match input {
        // Scratch memory needs no base here.
        Input::Scratch | Input::PushMemory => Imm(0),
        Input::Set(set) => match shader.bindings.iter().position(|binding| binding.set == set) {
            Some(first) => Imm(DESCRIPTORS + DESCRIPTOR_BYTES * first as u64),
            None => Operand::Undef,
        },
        Input::PushWord(offset) => push_word(builder, layout, offset),
        Input::GridMemory { is_high } => Imm(if is_high { HIGH_WORD } else { GRID }),
        Input::Launch(value) => builder.interface().launch_operand(value),
        // The count is in bits 0 to 5 and the wave's number in 6 to 11. From gfx10.3 on, 20 to 24 have that too.
        Input::Waves => {
            let count = shader.workgroup.count().div_ceil(builder.target.wave.into());
            let (number, is_newer) = (builder.interface().launch_operand(WarpId), builder.target.generation >= 10);
            let (copies, known) = if is_newer { (1 << 6 | 1 << 20, 0x1f0_0fff) } else { (1 << 6, 0xfff) };
            let others = builder.word(Andn, Operand::Undef, known);
            builder.word(Or, builder.word(Or, others, count), builder.word(Mul, number, copies))
        }
    }
}
