//! Lists a binary module as text, one instruction a line.

use std::fmt::Write;

use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{GlslStd450Op, Op};
use rustc_hash::{FxHashMap, FxHashSet};

const MAGIC: &[u8] = b"\x03\x02\x23\x07";
const HEADER_WORDS: usize = 5;

pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

#[derive(Default)]
struct Lister {
    text: String,
    /// The results of the instructions that stood in an `OpSpecConstantOp`.
    specialized: FxHashSet<u32>,
    /// The types of numbers: their opcodes, widths and whether they are signed.
    numbers: FxHashMap<u32, (Op, u32, bool)>,
    glsl: Option<u32>,
    instructions: usize,
}

/// A number as its type has it. `!` goes before the bits of a float that has no short form.
fn number(bits: u64, (kind, width, is_signed): (Op, u32, bool)) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match (kind, width) {
        (Op::TypeFloat, 32) if single.is_finite() => format!("{single:?}"),
        (Op::TypeFloat, 64) if double.is_finite() => format!("{double:?}"),
        (Op::TypeFloat, _) => format!("!{bits:#x}"),
        (_, 64) if is_signed => bits.cast_signed().to_string(),
        _ if is_signed => (bits as i32).to_string(),
        _ => bits.to_string(),
    }
}

impl Lister {
    fn operand(&self, instruction: &Instruction, operand: &Operand) -> String {
        let of = instruction.result_type.and_then(|of| self.numbers.get(&of));
        let is_constant = matches!(instruction.class.opcode, Op::Constant | Op::SpecConstant);
        let is_glsl = self.glsl.is_some_and(|set| instruction.operands.first() == Some(&Operand::IdRef(set)));
        match (operand, of) {
            (&Operand::LiteralBit32(bits), Some(&of)) if is_constant => number(bits.into(), of),
            (&Operand::LiteralBit64(bits), Some(&of)) if is_constant => number(bits, of),
            (&Operand::LiteralExtInstInteger(code), _) if is_glsl => {
                GlslStd450Op::from_u32(code).map_or(code.to_string(), |name| format!("{name:?}"))
            }
            _ => operand.disassemble(),
        }
    }
}

impl Consumer for Lister {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.text = header.disassemble() + "\n; Schema: 0\n";
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        match (instruction.class.opcode, instruction.result_id, &instruction.operands[..]) {
            (kind @ (Op::TypeInt | Op::TypeFloat), Some(id), &[Operand::LiteralBit32(width), ref rest @ ..]) => {
                self.numbers.insert(id, (kind, width, rest == [Operand::LiteralBit32(1)]));
            }
            (Op::ExtInstImport, id, [Operand::LiteralString(set)]) if set == "GLSL.std.450" => self.glsl = id,
            _ => {}
        }
        let (name, result_type) = (instruction.class.opname, instruction.result_type.map(|of| format!("%{of}")));
        let mut words: Vec<String> = match instruction.result_id {
            Some(id) if self.specialized.contains(&id) => {
                [format!("%{id} = OpSpecConstantOp")].into_iter().chain(result_type).chain([name.into()]).collect()
            }
            Some(id) => [format!("%{id} = Op{name}")].into_iter().chain(result_type).collect(),
            None => vec![format!("Op{name}")],
        };
        words.extend(instruction.operands.iter().map(|operand| self.operand(&instruction, operand)));
        _ = writeln!(self.text, "{}", words.join(" "));
        self.instructions += 1;
        ParseAction::Continue
    }
}

/// Checks that each instruction lies within the module, which `rspirv` takes for granted. It also misreads some forms of
/// `OpSpecConstantOp`, so it gets the instruction within.
fn framed(words: &[u32], specialized: &mut FxHashSet<u32>) -> Result<Vec<u32>, String> {
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS).ok_or("it ends within its header")?;
    let mut plain = header.to_vec();
    while let Some(first) = rest.first() {
        let (start, count) = (words.len() - rest.len(), (first >> 16) as usize);
        let Some((instruction @ [_, ..], after)) = rest.split_at_checked(count) else {
            return Err(format!("the instruction at word {start} has {count} words, and {} are left", rest.len()));
        };
        let is_specialized = |word: u32| word & 0xffff == Op::SpecConstantOp as u32;
        match *instruction {
            [first, of, id, inner, ref operands @ ..] if is_specialized(first) && !is_specialized(inner) => {
                plain.extend([(count as u32 - 1) << 16 | (inner & 0xffff), of, id].iter().chain(operands));
                specialized.insert(id);
            }
            [first, ..] if is_specialized(first) => {
                return Err(format!("the OpSpecConstantOp at word {start} has no operation"));
            }
            _ => plain.extend(instruction),
        }
        rest = after;
    }
    Ok(plain)
}

pub fn disassemble(bytes: &[u8]) -> Result<String, String> {
    let malformed = |why: String| format!("this SPIR-V module is malformed or cut short: {why}");
    let (words, []) = bytes.as_chunks::<4>() else { return Err(malformed("it ends within a word".into())) };
    let (words, mut lister): (Vec<u32>, _) =
        (words.iter().copied().map(u32::from_le_bytes).collect(), Lister::default());
    let words = framed(&words, &mut lister.specialized).map_err(malformed)?;
    match parse_words(words, &mut lister) {
        Ok(()) => Ok(lister.text),
        Err(why) => Err(malformed(format!("at instruction {}, {why}", lister.instructions + 1))),
    }
}
