//! ALU instructions: ties a table row's names to an instruction's operands, and applies its modifiers.

use smallvec::SmallVec;

use super::builder::Builder;
use super::formula::Formula;
use super::lanes::Route;
use super::syntax::{Decoded, EXEC_LO, File, Instruction, Range, TTMP0, inside, integer, list, unknown_operand};
use super::table::{FORMS, Form, Kind};
use crate::kernel::{Dest, Op, Opcode, Operand, low_bits};
use crate::lift::{Build, Floats, Unit};
use crate::machine::execmask::{SCC, VCC};

/// Some bits of a 32-bit register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Field {
    offset: u8,
    width: u8,
}

impl Field {
    const WHOLE: Field = Field { offset: 0, width: 32 };

    fn half(is_high: bool) -> Field {
        Field { offset: 16 * u8::from(is_high), width: 16 }
    }

    fn of_sdwa(selector: &str) -> Option<Field> {
        match selector.split_once('_') {
            Some(("BYTE", index @ ("0" | "1" | "2" | "3"))) => {
                Some(Field { offset: 8 * index.parse::<u8>().ok()?, width: 8 })
            }
            Some(("WORD", index @ ("0" | "1"))) => Some(Field::half(index == "1")),
            _ => (selector == "DWORD").then_some(Field::WHOLE),
        }
    }
}

/// What becomes of a destination's bits outside the field that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rest {
    Zero,
    Sign,
    Keep,
}

/// An operand of an instruction, in the role that the table gives it.
#[derive(Clone, Copy)]
struct Slot<'a> {
    name: &'a str,
    kind: Kind,
    text: &'a str,
    field: Field,
    rest: Rest,
}

/// A result that is computed, and not yet in its register.
enum Write {
    Registers(Range, Operand),
    Scc(Operand),
}

/// Decodes instructions that issue together: each reads what the registers held before any of them.
pub fn decode(builder: &Builder, instructions: &mut [Instruction]) -> Decoded<()> {
    let mut writes = SmallVec::<[Write; 3]>::new();
    let is_alone = instructions.len() == 1;
    for instruction in instructions {
        compute(builder, instruction, is_alone, &mut writes)?;
    }
    // A write to EXEC ends the stretch of operations that run under the old mask.
    writes.sort_by_key(|write| {
        matches!(write, Write::Registers(Range { file: File::Scalar, first: EXEC_LO..TTMP0, .. }, _))
    });
    for write in writes {
        match write {
            Write::Registers(range, value) => builder.set(range, value),
            Write::Scc(value) => builder.push(Op::mov(Dest::Warp(SCC), value)),
        }
    }
    Ok(())
}

fn compute(
    builder: &Builder,
    instruction: &mut Instruction,
    is_alone: bool,
    writes: &mut SmallVec<[Write; 3]>,
) -> Decoded<()> {
    let is_float = ["_f16", "_f32", "_f64"].iter().any(|of| instruction.mnemonic.contains(of));
    if is_float {
        builder.require_known_floats(instruction)?;
    }
    // The first type in a mnemonic is that of the result.
    let mut types = instruction.mnemonic.split('_').filter(|word| word.ends_with(['2', '4', '6']) && word.len() == 3);
    let gives_float = types.next().is_some_and(|first| first.starts_with('f')) && !instruction.mnemonic.contains("cmp");
    let is_clamped = gives_float && instruction.flag("clamp");
    let form = form(instruction)?;
    let route = if instruction.is_dpp { Some(Route::of_dpp(builder, instruction)?) } else { None };
    let slots = slots(builder, instruction, form);
    let mut truth_table = 0;
    if form.formula.contains("bitop3") {
        truth_table = instruction.value("bitop3", |text| u8::try_from(integer(text)?).ok()).unwrap_or(0);
    }
    instruction.finish()?;

    let words = if builder.unit == Unit::Scalar { u16::from(form.width) } else { builder.target.wave as u16 } / 32;
    let exec = Range::scalar(EXEC_LO, words);
    let slot = |name: &str| slots.iter().find(|slot| slot.name == name);
    // DPP routes the first source, and may leave the destination as it was. What it does to masks is not modelled.
    let routed = slots.get(1).map(|slot| slot.name);
    if route.is_some() && (slot("d").is_none() || slots.iter().take(2).any(|slot| slot.kind == Kind::Mask)) {
        return Err(format!("DPP on `{}`", instruction.mnemonic));
    }
    let inputs = |name: &str| match (name, slot(name)) {
        (_, Some(slot)) => read(builder, slot, is_float, if routed == Some(name) { route } else { None }),
        ("exec", _) => Ok(builder.get(exec)),
        ("vcc", _) => Ok(Operand::Pred(VCC)),
        ("scc", _) => Ok(builder.op(Opcode::Mov, 1, [Operand::Warp(SCC)])),
        ("lane", _) => Ok(Operand::Lane),
        _ => panic!("a formula reads `{name}`, which nothing sets"),
    };
    let results = Formula { builder, inputs: &inputs, width: form.width, truth_table }.evaluate(&form.formula)?;

    let is_only = is_alone && results.len() == 1;
    for (name, mut value) in results {
        if let (true, "d", Some(&Slot { kind: Kind::Bits(width), .. })) = (is_clamped, name, slot(name)) {
            let half =
                |shift| builder.word(Opcode::Shl, builder.clamp(builder.field_of(value, shift, 16, false), 16), shift);
            let is_pair = instruction.mnemonic.starts_with("v_cvt_pk") || instruction.mnemonic.starts_with("v_pack");
            value = if is_pair { builder.word(Opcode::Or, half(0), half(16)) } else { builder.clamp(value, width) };
        }
        let range = match (name, slot(name)) {
            (_, Some(slot)) if slot.kind == Kind::Mask => Some(builder.mask_range(slot.text)?),
            ("exec", _) => Some(exec),
            (_, Some(_)) | ("scc", _) => None,
            _ => continue,
        };
        // Each write gets a temporary of its own, which no other write can change or use up.
        let value = match builder.unit {
            Unit::Vector if range.is_some() => builder.ballot(value),
            _ if is_only => value,
            _ => builder.op(Opcode::Mov, 64, [value]),
        };
        let write = match (range, slot(name)) {
            (Some(range), _) => Write::Registers(range, value),
            (None, Some(slot)) => place(builder, slot, value, route, writes)?,
            (None, None) => Write::Scc(value),
        };
        writes.push(write);
    }
    Ok(())
}

fn form(instruction: &mut Instruction) -> Decoded<&'static Form> {
    let plain = FORMS.get(instruction.mnemonic).ok_or_else(|| instruction.unknown())?;
    let forms = match instruction.flag("clamp") {
        true => FORMS.get(&format!("{}+clamp", instruction.mnemonic)),
        false => Some(plain),
    };
    let forms = forms.ok_or_else(|| format!("the modifier `clamp` of `{}`", instruction.mnemonic))?;
    forms.iter().find(|form| form.operands.len() == instruction.operands.len()).ok_or_else(|| instruction.wrong_count())
}

/// Takes the modifiers that select parts of registers.
fn slots<'a>(builder: &Builder, instruction: &mut Instruction<'a>, form: &'a Form) -> SmallVec<[Slot<'a>; 5]> {
    // Before gfx10, only the 16-bit instructions that came with `op_sel` keep the other half of their destination.
    let has_op_sel = |name: &str| {
        let is_three_way = ["v_min3_", "v_max3_", "v_med3_", "v_bitop3_"].iter().any(|start| name.starts_with(start));
        let is_fused = matches!(name, "v_mad_f16" | "v_madak_f16" | "v_madmk_f16" | "v_mac_f16" | "v_fma_f16");
        is_three_way
            || is_fused
            || matches!(name, "v_mad_u16" | "v_mad_i16" | "v_add_i16" | "v_sub_i16" | "v_div_fixup_f16")
    };
    let keeps_half = builder.target.generation >= 10 || has_op_sel(instruction.mnemonic);
    let slot = |((name, kind), &text): (&'a (String, Kind), &&'a str)| {
        let rest = if keeps_half { Rest::Keep } else { Rest::Zero };
        let is_half = *kind == Kind::Bits(16) && name == "d";
        Slot { name, kind: *kind, text, field: if is_half { Field::half(false) } else { Field::WHOLE }, rest }
    };
    let mut slots: SmallVec<[Slot; 5]> = form.operands.iter().zip(&instruction.operands).map(slot).collect();
    let narrow = slots.iter_mut().filter(|slot| matches!(slot.kind, Kind::Bits(..=32)));
    let (dests, sources): (Vec<_>, Vec<_>) = narrow.partition(|slot| slot.name == "d");
    if instruction.is_sdwa {
        for (slot, selector) in sources.into_iter().zip(["src0_sel", "src1_sel"]) {
            slot.field = instruction.value(selector, Field::of_sdwa).unwrap_or(Field::WHOLE);
        }
        for slot in dests {
            let rests = [("UNUSED_PAD", Rest::Zero), ("UNUSED_SEXT", Rest::Sign), ("UNUSED_PRESERVE", Rest::Keep)];
            let rest = |text: &str| rests.iter().find(|(name, _)| *name == text).map(|&(_, rest)| rest);
            slot.field = instruction.value("dst_sel", Field::of_sdwa).unwrap_or(Field::WHOLE);
            slot.rest = instruction.value("dst_unused", rest).unwrap_or(Rest::Keep);
        }
    } else if form.operands.iter().any(|(_, kind)| *kind == Kind::Bits(16)) {
        let count = sources.len() + dests.len();
        let halves = instruction.value("op_sel", |text| op_sel(text, count)).unwrap_or(0);
        for (position, slot) in sources.into_iter().chain(dests).enumerate() {
            if slot.kind == Kind::Bits(16) && halves >> position & 1 == 1 {
                (slot.field, slot.rest) = (Field::half(true), Rest::Keep);
            }
        }
    }
    slots
}

/// `[0,1,0]` as a set of bits, if it has one for each of the `count` operands.
fn op_sel(text: &str, count: usize) -> Option<u8> {
    let bits = list(text)?;
    let fits = bits.len() == count && bits.iter().all(|&bit| bit < 2);
    fits.then(|| bits.iter().rev().fold(0, |all, &bit| all << 1 | bit as u8))
}

/// `v1.h` as `v1` and its upper half.
fn half_register(text: &str) -> Option<(&str, Field)> {
    match text.split_once('.')? {
        (register, half @ ("l" | "h")) if register.starts_with('v') => Some((register, Field::half(half == "h"))),
        _ => None,
    }
}

/// An operand without the modifiers of its sign.
pub struct Signed<'a> {
    pub text: &'a str,
    is_absolute: bool,
    is_negated: bool,
}

impl Signed<'_> {
    pub fn parse(text: &str) -> Signed<'_> {
        let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        let negated = text.strip_prefix('-').filter(|rest| !is_number(rest)).or(inside(text, "neg"));
        let text = negated.unwrap_or(text);
        let absolute = text.strip_prefix('|').and_then(|rest| rest.strip_suffix('|')).or(inside(text, "abs"));
        Signed { text: absolute.unwrap_or(text), is_absolute: absolute.is_some(), is_negated: negated.is_some() }
    }

    pub fn apply(&self, builder: &Builder, value: Operand, width: u8) -> Operand {
        let value = if self.is_absolute { builder.magnitude(value, width) } else { value };
        if self.is_negated { builder.negate(value, width) } else { value }
    }
}

fn read(builder: &Builder, slot: &Slot, is_float: bool, route: Option<Route>) -> Decoded<Operand> {
    let Kind::Bits(width) = slot.kind else { return builder.read_mask(slot.text).map(Operand::Pred) };
    let signed = Signed::parse(slot.text);
    let text = signed.text;
    let extended = inside(text, "sext");
    let text = extended.unwrap_or(text);
    let (text, field) = half_register(text).unwrap_or((text, slot.field));
    let is_half_constant = text.contains('.') && width == 16;
    if (is_half_constant && !is_float) || (builder.unit == Unit::Scalar && !is_float && text != slot.text) {
        return unknown_operand(slot.text);
    }
    let mut value = match builder.read(text, if is_half_constant { 16 } else { width.max(32) })? {
        // The literal of a 64-bit float is its upper half.
        Operand::Imm(bits @ 65..=0xffff_ffff) if width == 64 && is_float => Operand::Imm(bits << 32),
        value => value,
    };
    if let Some(route) = route {
        value = route.read(builder, value);
    }
    if field != Field::WHOLE {
        value = builder.word(Opcode::Shr, value, u64::from(field.offset));
        value = builder.op(if extended.is_some() { Opcode::Sext } else { Opcode::Mov }, field.width, [value]);
    }
    if width < 32 || (width == 32 && extended.is_some()) {
        value = builder.op(Opcode::Mov, width, [value]);
    }
    Ok(signed.apply(builder, value, width))
}

/// The write that puts `value` into the slot's field. One of the `earlier` writes may be to the register's other half.
fn place(
    builder: &Builder,
    slot: &Slot,
    mut value: Operand,
    route: Option<Route>,
    earlier: &[Write],
) -> Decoded<Write> {
    let (text, field, rest) = match half_register(slot.text) {
        Some((register, half)) => (register, half, Rest::Keep),
        None => (slot.text, slot.field, slot.rest),
    };
    let words = if slot.kind == Kind::Bits(64) { 2 } else { 1 };
    let range =
        if builder.unit == Unit::Vector { builder.vector_range(text, words) } else { builder.range(text, words) }?;
    if slot.kind == Kind::Bits(16) {
        value = builder.op(Opcode::Mov, 16, [value]);
    }
    if field != Field::WHOLE {
        value = builder.op(if rest == Rest::Sign { Opcode::Sext } else { Opcode::Mov }, field.width, [value]);
        value = builder.word(Opcode::Shl, value, u64::from(field.offset));
        if rest == Rest::Keep {
            let old = match earlier.last() {
                Some(&Write::Registers(written, value)) if written == range => value,
                _ => builder.get(range),
            };
            let kept = builder.word(Opcode::Andn, old, low_bits(field.width) << field.offset);
            value = builder.op(Opcode::Or, 32, [kept, value]);
        }
    }
    if let Some(route) = route {
        value = builder.select(64, route.writes, value, builder.get(range));
    }
    Ok(Write::Registers(range, value))
}
