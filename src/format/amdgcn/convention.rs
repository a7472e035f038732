//! Calls a function or a shader that is no kernel, by LLVM's calling conventions.
//!
//! The listing does not say what such a function takes, so this needs the signature of its source. On return the
//! result goes where the source puts its own, and the registers that a caller relies on have to be as they were.

use super::builder::Builder;
use super::launch::{self, Segments};
use super::packing::{obstacle, packed, registers_of, unpacked};
use super::symbols::Symbols;
use super::syntax::{EXEC_LO, File, Range};
use super::target::Target;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{
    Axis, BufferId, Convention, Interface, LaunchValue, Line, Location, Op, Passing, Premise, Signature,
};
use crate::lift::{self, Build, SCRATCH_DESCRIPTOR, Unit};
use crate::transform::Unsupported;

/// Where a function returns to.
pub const CALLER: u64 = 1 << 31;
pub const RETURN_ADDRESS: u16 = 30;
pub const STACK_POINTER: u16 = 32;
/// An ordinary function gets its thread's ids here, so its arguments stop short of it.
const THREAD_IDS: u16 = 31;

/// What has to be done when the function returns.
pub struct Return {
    result: Passing,
    slots: Option<(BufferId, usize)>,
    /// A shader has no caller to return to. It runs off its end.
    pub is_shader: bool,
    /// The registers that have to be kept, with the values that they were given.
    kept: Vec<(Range, u64)>,
    exec: Operand,
}

fn refusal(what: &str) -> Unsupported {
    Unsupported(format!("{what} is not supported"))
}

fn check_supported(signature: &Signature) -> Result<(), Unsupported> {
    let convention = signature.convention;
    if matches!(convention, Convention::Kernel | Convention::Other) {
        return Err(refusal("without an `.amdhsa_kernel`, this calling convention"));
    }
    if let Some(what) = signature.parameters.iter().chain([&signature.result]).find_map(obstacle) {
        return Err(refusal(what));
    }
    if registers_of(&signature.result.parts).len() > 32 {
        return Err(refusal("a result of more than 32 registers"));
    }
    // LLVM passes it on the stack.
    let has_bit = |it: &Passing| it.parts.iter().any(|part| part.width == 1);
    if convention == Convention::GraphicsFunction && signature.parameters.iter().any(has_bit) {
        return Err(refusal("an `i1` argument of an `amdgpu_gfx` function"));
    }
    // It is returned in a scalar register, where the source has a value for each lane.
    let is_uniform = signature.parameters.iter().all(|parameter| parameter.is_in_scalar_registers);
    if convention.is_shader() && !is_uniform && signature.result.parts.iter().any(|part| !part.is_float) {
        return Err(refusal("a shader's integer result that may differ between lanes"));
    }
    Ok(())
}

/// A program that does what the caller of the first of `symbols` does.
pub fn start_function(
    symbols: &Symbols,
    target: Target,
    source: Option<&Interface>,
) -> Result<(Builder, Return), Unsupported> {
    let Some((source, signature)) = source.and_then(|source| Some((source, source.signature.as_deref()?))) else {
        let name = symbols.functions[0].name;
        return Err(Unsupported(format!("`{name}` is no kernel, so only its LLVM IR says how to call it")));
    };
    check_supported(signature)?;
    let mut interface = launch::on_wave(source.clone(), target.wave, target.wave)?;
    let stacked = signature.parameters.iter().map(|parameter| registers_of(&parameter.parts).len() as u64).sum::<u64>();
    let uses_stack = stacked >= THREAD_IDS.into() || symbols.mentions(&["scratch_", "buffer_", "src_private_base"]);
    let stack = if uses_stack { (4 * stacked, true) } else { (0, false) };
    let mut segments = Segments::new(&mut interface, (0, false), stack)?;
    segments.knows_lds = !source.buffers.iter().any(|buffer| buffer.name.starts_with('@'));
    segments.lds = launch::absolute_buffer(source, 3).unwrap_or(segments.lds);
    let mut builder = Builder::new(interface, target, segments);
    launch::set_fixed_registers(&mut builder, symbols);

    let is_shader = signature.convention.is_shader();
    if signature.convention == Convention::Function {
        pass_launch(&mut builder, symbols)?;
    }
    if !is_shader {
        builder.set(Range::scalar(0, 2), Imm(0));
        builder.set(Range::scalar(2, 2), Imm(SCRATCH_DESCRIPTOR));
        builder.set(Range::scalar(RETURN_ADDRESS, 2), Imm(CALLER));
        builder.set(Range::scalar(STACK_POINTER, 1), Imm(0));
    }
    let kept = if is_shader { Vec::new() } else { mark_callee_saved(&builder, symbols, signature.convention) };
    pass_arguments(&mut builder, symbols, signature)?;
    let exec = builder.hidden_scalar("exec at the call");
    builder.push(Op::compute(exec, Mov, 64, &[builder.get(builder.exec())]));
    builder.end_instruction();
    let (result, slots) = (signature.result.clone(), signature.result_slots);
    Ok((builder, Return { result, slots, is_shader, kept, exec: exec.into() }))
}

/// What an ordinary function is told of the launch, in fixed registers.
fn pass_launch(builder: &mut Builder, symbols: &Symbols) -> Result<(), Unsupported> {
    if symbols.mentions(&["s[4:5]", "s[8:9]", "s4", "s8"]) && symbols.mentions(&["_load_"]) {
        let [packet, hidden] = launch::launch_records(builder)?;
        builder.set(Range::scalar(4, 2), packet);
        builder.set(Range::scalar(8, 2), hidden);
    }
    for (register, axis) in (12..).zip(Axis::ALL) {
        let range = Range::scalar(register, 1);
        if symbols.mentions(&[&range.name()]) {
            let id = builder.interface().launch_operand(LaunchValue::GroupId(axis));
            builder.set(range, id);
        }
    }
    if symbols.mentions(&["v31"]) {
        launch::set_packed_thread_ids(builder, THREAD_IDS, 3);
    }
    Ok(())
}

fn pass_arguments(builder: &mut Builder, symbols: &Symbols, signature: &Signature) -> Result<(), Unsupported> {
    let (scalars, mut vectors) = match signature.convention {
        // The hardware needs one way of interpolating. If none is wanted, the first is given, in v0 and v1.
        Convention::PixelShader { wanted } if wanted & 0x7f == 0 || wanted & 0x80f == 0x800 => (0..44, 2..136),
        Convention::Shader | Convention::PixelShader { .. } => (0..44, 0..136),
        Convention::GraphicsFunction => (4..RETURN_ADDRESS, 0..32),
        _ => (16..RETURN_ADDRESS, 0..THREAD_IDS),
    };
    // The first four are free where scratch memory needs no descriptor.
    let has_first_four = signature.convention == Convention::Function && builder.target.generation >= 11;
    let mut scalars = (0..if has_first_four { 4 } else { 0 }).chain(scalars);
    let arguments = lift::own_parameters(builder.interface());
    let (mut stack_offset, mut inputs, mut last_input) = (0, 0..16, 0..0);
    for (position, passing) in signature.parameters.iter().enumerate() {
        let values = arguments.get(position).map_or(&[][..], Vec::as_slice);
        if values.len() != passing.parts.len() {
            return Err(refusal("a parameter that the source has no arguments for"));
        }
        if let (Convention::PixelShader { wanted }, false) = (signature.convention, passing.is_in_scalar_registers) {
            if inputs.next().is_some_and(|input| wanted >> input & 1 == 0) {
                continue;
            }
            last_input = vectors.start..vectors.start + registers_of(&passing.parts).len() as u16;
        }
        for fields in registers_of(&passing.parts) {
            let is_scalar = passing.is_in_scalar_registers;
            builder.begin_instruction(Line::default(), if is_scalar { Unit::Scalar } else { Unit::Vector });
            let word = packed(builder, passing, &fields, values);
            match if is_scalar { scalars.next() } else { vectors.next() } {
                Some(register) if is_scalar => builder.set(Range::scalar(register, 1), word),
                Some(register) => builder.set(Range::vector(register), word),
                None if is_scalar || signature.convention.is_shader() => {
                    return Err(refusal("an argument for which no register is left"));
                }
                None => {
                    builder.push(Op::store(Location::word(builder.segments.scratch, stack_offset), word));
                    stack_offset += 1;
                }
            }
        }
    }
    // The back end may have lost the last use of an input, and moved those after it down.
    if last_input.start > 0 && !symbols.registers().any(|it| it.file == File::Vector && last_input.contains(&it.first))
    {
        return Err(refusal("a pixel shader whose last input is not where its source puts it"));
    }
    Ok(())
}

/// Gives a value of its own to each register that the code names and that every version of LLVM has a callee keep.
fn mark_callee_saved(builder: &Builder, symbols: &Symbols, convention: Convention) -> Vec<(Range, u64)> {
    let is_saved = |range: Range| match range.file {
        File::Vector => range.first >= 40 && range.first % 16 >= 8,
        File::Scalar if convention == Convention::GraphicsFunction => matches!(range.first, 64..=71 | 80..=87),
        File::Scalar => matches!(range.first, 33..=39 | 48..=55 | 64..=71 | 80..=87 | 96..=101),
        File::Accumulator => false,
    };
    let mut kept = vec![(Range::scalar(STACK_POINTER, 1), 0)];
    for register in symbols.registers().filter(|&register| is_saved(register)) {
        let mark = 0x5a00_0000 + 0x1_0100 * kept.len() as u64;
        builder.set(register, Imm(mark));
        kept.push((register, mark));
    }
    kept
}

impl Return {
    /// Emits what the caller does once the function is back.
    pub fn emit(&self, builder: &mut Builder) {
        let broken = |what: &str| Premise::Promise(format!("the function returns with {what} changed").into());
        builder.begin_instruction(Line::default(), Unit::Scalar);
        let has_its_lanes = builder.wide(Eq, builder.get(builder.exec()), self.exec);
        builder.set(Range::scalar(EXEC_LO, builder.exec().count), self.exec);
        builder.stream.require(has_its_lanes, broken("EXEC"));
        for &(register, mark) in &self.kept {
            builder.begin_instruction(Line::default(), Unit::Vector);
            // An undefined value is a change too, and a promise about one may be excused.
            let value = builder.op(Freeze, 32, [builder.get(register)]);
            builder.stream.require(builder.word(Eq, value, mark), broken(&register.name()));
        }
        if let Some((buffer, slot_bytes)) = self.slots {
            self.observe_result(builder, buffer, slot_bytes);
        }
        builder.end_instruction();
    }

    fn observe_result(&self, builder: &mut Builder, buffer: BufferId, slot_bytes: usize) {
        builder.begin_instruction(Line::default(), Unit::Vector);
        let parts = &self.result.parts;
        let (mut scalars, mut vectors) = (0.., 0..);
        let values = unpacked(builder, &self.result, |first| {
            // A shader returns its integers in scalar registers, and so its doubles, which it splits into those.
            let is_scalar = self.is_shader && (!first.is_float || first.width == 64);
            let number = if is_scalar { scalars.next() } else { vectors.next() }.unwrap_or(0);
            builder.get(if is_scalar { Range::scalar(number, 1) } else { Range::vector(number) })
        });
        let first_slot = builder.word(Mul, Operand::Lane, parts.len() as u64);
        for (number, value) in (0..).zip(values) {
            let slot = Location::word(buffer, builder.word(Add, first_slot, number));
            builder.push(Op::store(Location { width: 8 * slot_bytes as u8, ..slot }, value));
        }
    }
}
