//! `v_pk_*`: one operation on each half of its operands, with the formula of the plain instruction.

use super::builder::Builder;
use super::formula::Formula;
use super::syntax::{Decoded, Instruction, list, unknown_operand};
use super::table::FORMS;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::lift::{Build, Floats};

/// Takes a modifier with one bit for each of the `count` sources.
fn bits(instruction: &mut Instruction, name: &str, count: usize, default: bool) -> Vec<bool> {
    let fits = |numbers: &Vec<u64>| numbers.len() == count && numbers.iter().all(|&number| number < 2);
    match instruction.value(name, |text| list(text).filter(fits)) {
        Some(numbers) => numbers.iter().map(|&number| number == 1).collect(),
        None => vec![default; count],
    }
}

/// One half of the operand `text`, whose halves have `width` bits.
fn half(builder: &Builder, text: &str, width: u8, is_high: bool) -> Decoded<Operand> {
    if width == 16 {
        return Ok(builder.field_of(builder.read(text, 32)?, 16 * u64::from(is_high), 16, false));
    }
    if let Ok(pair) = builder.range(text, 2) {
        return Ok(builder.get(pair.part(is_high.into(), 1)));
    }
    // A constant has one word, and the manuals do not say what lies above it.
    match builder.read(text, 32)? {
        Imm(bits) if bits == 0 || !is_high => Ok(Imm(bits)),
        _ => unknown_operand(text),
    }
}

/// Decodes `instruction`, or gives `false` if it is not packed.
pub fn decode(builder: &Builder, instruction: &mut Instruction) -> Decoded<bool> {
    let Some(operation) = instruction.mnemonic.strip_prefix("v_pk_") else { return Ok(false) };
    let operands = instruction.operands.clone();
    let Some((dest, sources)) = operands.split_first() else { return Err(instruction.wrong_count()) };
    let count = sources.len();
    let picks = [bits(instruction, "op_sel", count, false), bits(instruction, "op_sel_hi", count, true)];
    if let ("mov_b32", &[low, high]) = (operation, sources) {
        let (low, high) = (half(builder, low, 32, picks[0][0])?, half(builder, high, 32, picks[0][1])?);
        builder.set(builder.vector_range(dest, 2)?, builder.join(builder.op(Mov, 32, [low]), high));
        return Ok(true);
    }
    let is_float = operation.ends_with("_f32");
    if is_float {
        builder.require_known_floats(instruction)?;
    }
    let clamp = if instruction.flag("clamp") { "+clamp" } else { "" };
    let forms = FORMS.get(&format!("v_{operation}{clamp}")).ok_or_else(|| instruction.unknown())?;
    let is_plain = |width: u8| width == if is_float { 32 } else { 16 };
    let form = forms.iter().find(|form| form.operands.len() == operands.len() && is_plain(form.width));
    let form = form.filter(|form| form.formula.contains("d = ")).ok_or_else(|| instruction.unknown())?;

    let mut result = Imm(0);
    for (side, negation) in ["neg_lo", "neg_hi"].into_iter().enumerate() {
        let negates = if is_float { bits(instruction, negation, count, false) } else { vec![false; count] };
        let inputs = |name: &str| {
            let position = form.operands[1..].iter().position(|(known, _)| known == name);
            let position = position.ok_or_else(|| instruction.unknown())?;
            let value = half(builder, sources[position], form.width, picks[side][position])?;
            Ok(if negates[position] { builder.negate(value, 32) } else { value })
        };
        let formula = Formula { builder, inputs: &inputs, width: form.width, truth_table: 0 };
        let mut value = formula.evaluate(&form.formula)?.last().map_or(Operand::Undef, |&(_, value)| value);
        // LLVM negates a pair by adding -0, and counts on a NaN coming through with its sign.
        if operation == "add_f32" && sources[1] == "0" {
            let first = inputs("a")?;
            value = builder.select(32, builder.is_nan(first, 32), builder.word(Or, first, 1 << 22), value);
        }
        let placed = builder.wide(Shl, builder.op(Mov, form.width, [value]), side as u64 * u64::from(form.width));
        result = builder.wide(Or, result, placed);
    }
    builder.set(builder.vector_range(dest, u16::from(form.width / 16))?, result);
    Ok(true)
}
