//! Instructions on halves of registers. `v_pk_*` does one operation on each half of its operands, with the formula of
//! the plain instruction. `v_fma_mix*` takes each operand as a float or as a half.

use super::alu::Signed;
use super::builder::Builder;
use super::formula::Formula;
use super::syntax::{Decoded, Instruction, list, unknown_operand};
use super::table::FORMS;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::lift::{Build, Fields, Floats};

/// Takes a modifier with one bit for each of the `count` sources.
fn bits(instruction: &mut Instruction, name: &str, count: usize, default: bool) -> Vec<bool> {
    let fits = |numbers: &Vec<u64>| numbers.len() == count && numbers.iter().all(|&number| number < 2);
    match instruction.value(name, |text| list(text).filter(fits)) {
        Some(numbers) => numbers.iter().map(|&number| number == 1).collect(),
        None => vec![default; count],
    }
}

/// One half of the operand `text`, whose halves have `width` bits.
fn half(builder: &Builder, text: &str, width: u8, is_high: bool, is_float: bool) -> Decoded<Operand> {
    if width == 16 {
        let word = builder.read(text, if is_float && text.contains('.') { 16 } else { 32 })?;
        return Ok(builder.field_of(word, 16 * u64::from(is_high), 16, false));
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
    if let Some(("v_mad" | "v_fma", result)) = instruction.mnemonic.split_once("_mix") {
        return mixed(builder, instruction, result).map(|()| true);
    }
    if let Some(kind) = instruction.mnemonic.strip_prefix("v_dot") {
        return dot_product(builder, instruction, kind).map(|()| true);
    }
    let Some(operation) = instruction.mnemonic.strip_prefix("v_pk_") else { return Ok(false) };
    let operands = instruction.operands.clone();
    let Some((dest, sources)) = operands.split_first() else { return Err(instruction.wrong_count()) };
    let count = sources.len();
    let picks = [bits(instruction, "op_sel", count, false), bits(instruction, "op_sel_hi", count, true)];
    if let ("mov_b32", &[low, high]) = (operation, sources) {
        let (low, high) = (half(builder, low, 32, picks[0][0], false)?, half(builder, high, 32, picks[0][1], false)?);
        builder.set(builder.vector_range(dest, 2)?, builder.join(builder.op(Mov, 32, [low]), high));
        return Ok(true);
    }
    let is_float = operation.ends_with("_f32") || operation.ends_with("_f16");
    if is_float {
        builder.require_known_floats(instruction)?;
    }
    let is_clamped = instruction.flag("clamp");
    let clamp = if is_clamped && !is_float { "+clamp" } else { "" };
    let forms = FORMS.get(&format!("v_{operation}{clamp}")).ok_or_else(|| instruction.unknown())?;
    let is_plain = |width: u8| width == if operation.ends_with("_f32") { 32 } else { 16 };
    let form = forms.iter().find(|form| form.operands.len() == operands.len() && is_plain(form.width));
    let form = form.filter(|form| form.formula.contains("d = ")).ok_or_else(|| instruction.unknown())?;

    let mut result = Imm(0);
    for (side, negation) in ["neg_lo", "neg_hi"].into_iter().enumerate() {
        let negates = if is_float { bits(instruction, negation, count, false) } else { vec![false; count] };
        let inputs = |name: &str| {
            let position = form.operands[1..].iter().position(|(known, _)| known == name);
            let position = position.ok_or_else(|| instruction.unknown())?;
            let value = half(builder, sources[position], form.width, picks[side][position], is_float)?;
            Ok(if negates[position] { builder.negate(value, form.width) } else { value })
        };
        let formula = Formula { builder, inputs: &inputs, width: form.width, truth_table: 0 };
        let mut value = formula.evaluate(&form.formula)?.last().map_or(Operand::Undef, |&(_, value)| value);
        // LLVM negates a pair by adding -0, and counts on a NaN coming through with its sign.
        if operation == "add_f32" && sources[1] == "0" {
            let first = inputs("a")?;
            value = builder.select(32, builder.is_nan(first, 32), builder.word(Or, first, 1 << 22), value);
        }
        if is_clamped && is_float {
            value = builder.clamp(value, form.width);
        }
        let placed = builder.wide(Shl, builder.op(Mov, form.width, [value]), side as u64 * u64::from(form.width));
        result = builder.wide(Or, result, placed);
    }
    builder.set(builder.vector_range(dest, u16::from(form.width / 16))?, result);
    Ok(true)
}

/// `v_dotKIND`, on integers.
fn dot_product(builder: &Builder, instruction: &mut Instruction, kind: &str) -> Decoded<()> {
    // Of the kinds that take either sign, `neg_lo` says which factors have one.
    let (width, signs) = match kind {
        "2_i32_i16" | "2c_i32_i16" => (16, vec![true; 2]),
        "2_u32_u16" => (16, vec![false; 2]),
        "4_i32_i8" | "4c_i32_i8" => (8, vec![true; 2]),
        "4_u32_u8" => (8, vec![false; 2]),
        "4_i32_iu8" => (8, bits(instruction, "neg_lo", 3, false)),
        "8_i32_i4" | "8c_i32_i4" => (4, vec![true; 2]),
        "8_u32_u4" => (4, vec![false; 2]),
        "8_i32_iu4" => (4, bits(instruction, "neg_lo", 3, false)),
        _ => return Err(instruction.unknown()),
    };
    let [dest, a, b, sum] = match instruction.operands[..] {
        [dest, a, b] if kind.contains('c') => [dest, a, b, dest],
        _ => instruction.exactly()?,
    };
    let factors = [(builder.read(a, 32)?, signs[0]), (builder.read(b, 32)?, signs[1])];
    builder.set(builder.vector_range(dest, 1)?, builder.dot_product(width, factors, builder.read(sum, 32)?));
    Ok(())
}

/// The sum is a float. By the end of the mnemonic, which is `result`, it is kept, or rounded into half a register.
fn mixed(builder: &Builder, instruction: &mut Instruction, result: &str) -> Decoded<()> {
    builder.require_known_floats(instruction)?;
    let [dest, sources @ ..] = instruction.exactly::<4>()?;
    let (is_high, is_half) = (bits(instruction, "op_sel", 3, false), bits(instruction, "op_sel_hi", 3, false));
    let mut values = [Imm(0); 3];
    for (position, source) in sources.into_iter().enumerate() {
        let signed = Signed::parse(source);
        let value = if is_half[position] {
            let half = half(builder, signed.text, 16, is_high[position], true)?;
            builder.float_op(FromHalf, 32, &[half])
        } else {
            builder.read(signed.text, 32)?
        };
        values[position] = signed.apply(builder, value, 32);
    }
    let plain = if instruction.mnemonic.starts_with("v_mad") { "v_mad_f32" } else { "v_fma_f32" };
    let inputs = |name: &str| Ok(values[["a", "b", "c"].iter().take_while(|&&known| known != name).count()]);
    let formula = Formula { builder, inputs: &inputs, width: 32, truth_table: 0 };
    let mut sum = formula.evaluate(&FORMS[plain][0].formula)?[0].1;
    if instruction.flag("clamp") {
        sum = builder.clamp(sum, 32);
    }
    let dest = builder.vector_range(dest, 1)?;
    let into_half = |offset: u64| {
        let kept = builder.word(Andn, builder.get(dest), 0xffff << offset);
        builder.word(Or, kept, builder.word(Shl, builder.float_op(ToHalf, 32, &[sum]), offset))
    };
    let word = match result {
        "_f32" => sum,
        "lo_f16" => into_half(0),
        "hi_f16" => into_half(16),
        _ => return Err(instruction.unknown()),
    };
    builder.set(dest, word);
    Ok(())
}
