//! Calls a function or a shader that is no kernel, by LLVM's calling conventions.
//!
//! The listing does not say what such a function takes, so this needs the signature of its source. On return the
//! result goes where the source puts its own, and the registers that a caller relies on have to be as they were.

use super::builder::Builder;
use super::launch::{self, SCRATCH_DESCRIPTOR, Segments};
use super::symbols::Symbols;
use super::syntax::{EXEC_LO, File, Range};
use super::target::Target;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{
    Axis, BufferId, Convention, Interface, LaunchValue, Line, Location, Op, Part, Passing, Premise, Signature, low_bits,
};
use crate::lift::{self, Bits, Build, Unit};
use crate::transform::Unsupported;

/// Where a function returns to.
pub const CALLER: u64 = 1 << 31;
const RETURN_ADDRESS: u16 = 30;
const STACK_POINTER: u16 = 32;
/// An ordinary function gets its thread's ids here, so its arguments stop short of it.
const THREAD_IDS: u16 = 31;

/// The bits of one part that lie in one register.
#[derive(Clone, Copy)]
struct Field {
    part: usize,
    /// Where it starts in the part, and where in the register.
    from: u64,
    at: u64,
    width: u8,
}

/// The registers of a value. Two 16-bit elements of a vector share one, and a wide scalar takes two.
fn registers_of(parts: &[Part]) -> Vec<Vec<Field>> {
    let mut registers: Vec<Vec<Field>> = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let field = Field { part: index, from: 0, at: 0, width: part.width.min(32) };
        match registers.last_mut() {
            Some(last) if part.width == 16 && part.element.is_some_and(|element| element % 2 == 1) => {
                last.push(Field { at: 16, ..field });
            }
            _ => registers.push(vec![field]),
        }
        if part.width > 32 {
            registers.push(vec![Field { from: 32, width: part.width - 32, ..field }]);
        }
    }
    registers
}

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
    for passing in signature.parameters.iter().chain([&signature.result]) {
        if passing.copied_bytes.is_some() {
            return Err(refusal("a `byval` or `byref` argument of a function"));
        }
        // Which registers those get differs between versions of LLVM.
        if passing.is_in_scalar_registers && convention == Convention::Function {
            return Err(refusal("an `inreg` value of an ordinary function"));
        }
        if passing.parts.iter().any(|part| part.element.is_some() && !matches!(part.width, 1 | 8 | 16 | 32 | 64)) {
            return Err(refusal("a vector of elements of an odd width, passed in registers,"));
        }
    }
    if registers_of(&signature.result.parts).len() > 32 {
        return Err(refusal("a result of more than 32 registers"));
    }
    // It is returned in a scalar register, where the source has a value for each lane.
    let is_uniform = signature.parameters.iter().all(|parameter| parameter.is_in_scalar_registers);
    if convention == Convention::Shader && !is_uniform && signature.result.parts.iter().any(|part| !part.is_float) {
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

    let is_shader = signature.convention == Convention::Shader;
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
    pass_arguments(&mut builder, signature)?;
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

fn pass_arguments(builder: &mut Builder, signature: &Signature) -> Result<(), Unsupported> {
    let (mut scalars, mut vectors) = match signature.convention {
        Convention::Shader => (0..44, 0..136),
        Convention::GraphicsFunction => (4..RETURN_ADDRESS, 0..32),
        _ => (0..0, 0..THREAD_IDS),
    };
    let arguments = lift::own_parameters(builder.interface());
    let mut stack_offset = 0;
    for (position, passing) in signature.parameters.iter().enumerate() {
        let values = arguments.get(position).map_or(&[][..], Vec::as_slice);
        if values.len() != passing.parts.len() {
            return Err(refusal("a parameter that the source has no arguments for"));
        }
        for fields in registers_of(&passing.parts) {
            let is_scalar = passing.is_in_scalar_registers;
            builder.begin_instruction(Line::default(), if is_scalar { Unit::Scalar } else { Unit::Vector });
            let word = packed(builder, passing, &fields, values);
            match if is_scalar { scalars.next() } else { vectors.next() } {
                Some(register) if is_scalar => builder.set(Range::scalar(register, 1), word),
                Some(register) => builder.set(Range::vector(register), word),
                None if is_scalar || signature.convention == Convention::Shader => {
                    return Err(refusal("an argument for which no register is left"));
                }
                None => {
                    builder.push(Op::store(Location::word(builder.segments.scratch, stack_offset), word));
                    stack_offset += 1;
                }
            }
        }
    }
    Ok(())
}

/// Whether a register's bits above its field are the field's sign or zeros. Otherwise they are undefined.
fn extension(passing: &Passing) -> Option<bool> {
    match passing.parts[..] {
        [Part { element: None, width: ..32, .. }] => passing.extends_sign,
        _ => None,
    }
}

/// The register that holds `fields` of an argument.
fn packed(builder: &Builder, passing: &Passing, fields: &[Field], values: &[Operand]) -> Operand {
    let (mut word, mut filled) = (Imm(0), 0);
    for field in fields {
        let part = passing.parts[field.part];
        let value = values[field.part];
        let value = if part.is_pointer { builder.convert_pointer(value, 64, part.width) } else { value };
        let bits = builder.op(Mov, field.width, [builder.wide(Shr, value, field.from)]);
        if let Some(is_signed) = extension(passing) {
            return builder.field_of(bits, 0, field.width, is_signed);
        }
        word = builder.word(Or, word, builder.word(Shl, bits, field.at));
        filled |= low_bits(field.width) << field.at;
    }
    builder.word(Or, word, builder.word(Andn, Operand::Undef, filled))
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
    let lines = symbols.functions.iter().flat_map(|function| &function.body);
    for range in lines.flat_map(|line| Range::all_in(line.text)) {
        for register in (0..range.count).map(|skip| range.part(skip, 1)) {
            if is_saved(register) && kept.iter().all(|&(known, _)| known != register) {
                let mark = 0x5a00_0000 + 0x1_0100 * kept.len() as u64;
                builder.set(register, Imm(mark));
                kept.push((register, mark));
            }
        }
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
            builder.stream.require(builder.word(Eq, builder.get(register), mark), broken(&register.name()));
        }
        if let Some((buffer, slot_bytes)) = self.slots {
            self.observe_result(builder, buffer, slot_bytes);
        }
        builder.end_instruction();
    }

    fn observe_result(&self, builder: &mut Builder, buffer: BufferId, slot_bytes: usize) {
        builder.begin_instruction(Line::default(), Unit::Vector);
        let parts = &self.result.parts;
        let mut values = vec![Imm(0); parts.len()];
        let (mut scalars, mut vectors) = (0, 0);
        for fields in registers_of(parts) {
            // A shader returns its integers in scalar registers, and so its doubles, which it splits into those.
            let first = parts[fields[0].part];
            let is_scalar = self.is_shader && (!first.is_float || first.width == 64);
            let word = builder.get(if is_scalar { Range::scalar(scalars, 1) } else { Range::vector(vectors) });
            *(if is_scalar { &mut scalars } else { &mut vectors }) += 1;
            for field in fields {
                let mut bits = builder.field_of(word, field.at, field.width, false);
                // Wrong bits of an extension show above the value, where the source has zeros.
                if let Some(is_signed) = extension(&self.result) {
                    let wrong = builder.word(Xor, word, builder.field_of(word, 0, field.width, is_signed));
                    bits = builder.word(Or, bits, wrong);
                }
                values[field.part] = builder.wide(Or, values[field.part], builder.wide(Shl, bits, field.from));
            }
        }
        let first_slot = builder.word(Mul, Operand::Lane, parts.len() as u64);
        for (number, value) in (0..).zip(values) {
            let slot = Location::word(buffer, builder.word(Add, first_slot, number));
            builder.push(Op::store(Location { width: 8 * slot_bytes as u8, ..slot }, value));
        }
    }
}
