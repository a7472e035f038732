//! Stands in for a function that the source only declares: it does what the source's reader has that function do,
//! and leaves undefined the registers that a callee need not keep.
//!
//! What it can miss: such a function touches no memory here but its frame, so an access that was moved across its call
//! goes unseen.

use super::builder::Builder;
use super::convention::{RETURN_ADDRESS, STACK_POINTER};
use super::packing::{packed, registers_of, unpacked};
use super::symbols::Symbols;
use super::syntax::{File, Range};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Answers, Calls, Dest, Foreign, LaunchValue, Line, Location, Op, Premise};
use crate::lift::{Build, Storage, Unit, callees};

/// How many slots of its list of calls a lane has filled.
fn slots_used(builder: &Builder) -> Dest {
    builder.stream.register(Storage::Values(Unit::Vector), "slots of calls".into())
}

/// Comes before any code that may call.
pub fn start_counting(builder: &mut Builder) {
    builder.begin_instruction(Line::default(), Unit::Vector);
    builder.push(Op::mov(slots_used(builder), 0));
    builder.end_instruction();
}

fn is_scratch(register: Range) -> bool {
    match register.file {
        File::Vector => register.first < 40 || register.first % 16 < 8,
        File::Scalar => (4..RETURN_ADDRESS).contains(&register.first),
        File::Accumulator => false,
    }
}

/// The stack from s32 on is the callee's.
fn overwrite_frame(builder: &mut Builder, symbols: &Symbols) {
    const WORDS: u64 = 16;
    let scratch = builder.segments.scratch;
    if !builder.interface().buffers[scratch].is_guessed() || !symbols.mentions(&["scratch_load", "buffer_load"]) {
        return;
    }
    // For buffer instructions it counts the bytes of the whole wave.
    let scale = if symbols.mentions(&["scratch_load", "scratch_store"]) { 0 } else { builder.target.wave.ilog2() };
    let first = builder.word(Shr, builder.get(Range::scalar(STACK_POINTER, 1)), u64::from(scale + 2));
    for word in 0..WORDS {
        builder.push(Op::store(Location::word(scratch, builder.word(Add, first, word)), Operand::Undef));
    }
}

/// Emits the body of `callee`, up to its return.
pub fn stand_in(builder: &mut Builder, symbols: &Symbols, callee: &Foreign) {
    builder.begin_instruction(Line::default(), Unit::Vector);
    let is_in_kernel = symbols.functions[0].is_kernel;
    let thread =
        if is_in_kernel { builder.interface().launch_operand(LaunchValue::ThreadNumber) } else { Operand::Lane };
    let (mut vectors, mut arguments) = (0.., Vec::new());
    for passing in &callee.parameters {
        arguments.extend(unpacked(builder, passing, |_| builder.get(Range::vector(vectors.next().unwrap_or(0)))));
    }
    let widths = callee.result.parts.iter().map(|part| part.width);
    let answers = match callee.answers {
        Answers::Hashed { seed } => callees::hashed_answers(builder, (callee.number, seed), &arguments, widths),
        Answers::Listed { calls, results } => {
            let used = slots_used(builder);
            let first = callees::first_slot(builder, thread, used.into());
            builder.push(Op::binary(used, Add, used, 1 + arguments.len() as u64));
            let limit = Premise::Limit(callees::TOO_MANY_CALLS.into());
            builder.stream.require(builder.word(Leu, used.into(), Calls::SLOTS), limit);
            for (position, value) in (0..).zip([Imm(callee.number)].into_iter().chain(arguments)) {
                builder.push(callees::fill_slot(builder, calls, (first, position), value));
            }
            let answer = |(part, width)| Some(callees::listed_answer(builder, results?, (first, part), width));
            (0..).zip(widths).filter_map(answer).collect()
        }
    };
    overwrite_frame(builder, symbols);
    let words = registers_of(&callee.result.parts);
    for (register, fields) in (0..).zip(&words) {
        builder.set(Range::vector(register), packed(builder, &callee.result, fields, &answers));
    }
    for register in symbols.registers().filter(|&register| is_scratch(register)) {
        let is_vector = register.file == File::Vector;
        if !is_vector || usize::from(register.first) >= words.len() {
            builder.begin_instruction(Line::default(), if is_vector { Unit::Vector } else { Unit::Scalar });
            builder.set(register, Operand::Undef);
        }
    }
    builder.end_instruction();
}
