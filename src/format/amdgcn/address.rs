//! The ways in which a memory instruction names its address.

use super::builder::Builder;
use super::syntax::{Decoded, Instruction, integer, unknown_operand};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{BufferId, Location, Premise};
use crate::lift::{Bits, Build, Resource, SCRATCH_DESCRIPTOR};
use crate::warp::pointer_to;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    Scalar,
    /// A scalar load through a descriptor.
    ScalarBuffer,
    Global,
    Flat,
    Scratch,
    Buffer,
    Lds,
}

impl Addressing {
    /// Each with the start of its mnemonics.
    pub const ALL: [(&str, Addressing); 7] = [
        ("s_buffer_", Addressing::ScalarBuffer),
        ("s_", Addressing::Scalar),
        ("global_", Addressing::Global),
        ("flat_", Addressing::Flat),
        ("scratch_", Addressing::Scratch),
        ("buffer_", Addressing::Buffer),
        ("ds_", Addressing::Lds),
    ];

    pub fn is_scalar(self) -> bool {
        matches!(self, Addressing::Scalar | Addressing::ScalarBuffer)
    }

    pub fn operand_count(self) -> usize {
        match self {
            Addressing::Flat | Addressing::Lds => 1,
            Addressing::Scalar | Addressing::ScalarBuffer | Addressing::Global | Addressing::Scratch => 2,
            Addressing::Buffer => 3,
        }
    }
}

/// The address of an access.
pub struct Address {
    pub pointer: Operand,
    /// What reports call it.
    name: String,
    pub is_ordered: bool,
    /// The start and the most bytes of a shader's buffer.
    bounds: Option<[Operand; 2]>,
}

fn limit(text: impl Into<String>) -> Premise {
    Premise::Limit(text.into().into())
}

impl Address {
    /// The address in `operands`, plus each of `offsets`. A scalar load moves `bytes` or more.
    pub fn all(
        builder: &Builder,
        instruction: &mut Instruction,
        addressing: Addressing,
        operands: &[&str],
        (offsets, bytes): (&[u64], u64),
    ) -> Decoded<Vec<Address>> {
        let (segment, terms) = match (addressing, operands) {
            (Addressing::Scalar, &[base, offset]) | (Addressing::Global, &[offset, base]) if base != "off" => {
                (None, vec![(base, 64), (offset, 32)])
            }
            (Addressing::Buffer, _) => {
                return Ok(vec![Address::in_buffer(builder, instruction, operands, offsets[0])?]);
            }
            (Addressing::ScalarBuffer, _) => {
                return Ok(vec![Address::in_scalar_buffer(builder, instruction, operands, (offsets[0], bytes))?]);
            }
            (Addressing::Scratch, _) => (Some(builder.segments.scratch), vec![(operands[0], 32), (operands[1], 32)]),
            (Addressing::Lds, _) => (Some(builder.segments.lds), vec![(operands[0], 32)]),
            _ => (None, vec![(operands[0], 64)]),
        };
        let (mut values, mut names) = (Vec::new(), Vec::new());
        for (text, width) in terms {
            if let Some(signed) = integer(text) {
                values.push(Imm(signed));
            } else if text != "off" {
                values.push(builder.read(text, width)?);
                names.push(text);
            }
        }
        let mut sum = values.first().copied().unwrap_or(Imm(0));
        for &value in values.iter().skip(1) {
            sum = builder.wide(Add, sum, value);
        }
        let mut all = Vec::new();
        for &offset in offsets {
            let plain = if offset == 0 { sum } else { builder.wide(Add, sum, offset) };
            let pointer = match (segment, addressing) {
                (Some(segment), _) => in_segment(builder, segment, builder.op(Mov, 32, [plain])),
                (None, Addressing::Scalar) => rounded_down(builder, plain, &values, offset, bytes.min(4)),
                (None, Addressing::Flat) => through_apertures(builder, plain),
                (None, _) => plain,
            };
            let pointer = match (segment, builder.segments.driver) {
                (Some(_), _) => pointer,
                (None, Some(driver)) => driver.translate(builder, pointer),
                (None, None) => in_absolute_buffer(builder, pointer),
            };
            all.push(Address { pointer, name: names.join("+"), is_ordered: false, bounds: None });
        }
        Ok(all)
    }

    /// The address of `s_buffer_load`, which only a shader of ACO can have.
    fn in_scalar_buffer(
        builder: &Builder,
        instruction: &Instruction,
        operands: &[&str],
        (constant, bytes): (u64, u64),
    ) -> Decoded<Address> {
        let driver = builder.segments.driver.ok_or_else(|| instruction.unknown())?;
        let (bounds, offset) = (driver.buffer(builder, builder.range(operands[0], 4)?), builder.read(operands[1], 32)?);
        let sum = rounded_down(builder, builder.word(Add, offset, constant), &[offset], constant, bytes.min(4));
        let pointer = builder.wide(Add, bounds[0], sum);
        Ok(Address { pointer, name: String::new(), is_ordered: false, bounds: Some(bounds) })
    }

    /// The address of a buffer instruction: in a shader's buffer, in scratch memory, or in one of the source's resources.
    fn in_buffer(
        builder: &Builder,
        instruction: &mut Instruction,
        operands: &[&str],
        constant: u64,
    ) -> Decoded<Address> {
        let (has_index, has_offset) = (instruction.flag("idxen"), instruction.flag("offen"));
        let words = match u16::from(has_index) + u16::from(has_offset) {
            0 if operands[0] == "off" => Vec::new(),
            0 => return unknown_operand(operands[0]),
            count => {
                let range = builder.vector_range(operands[0], count)?;
                (0..count).map(|word| builder.get(range.part(word, 1))).collect()
            }
        };
        let lane_offset = if has_offset { words[usize::from(has_index)] } else { Imm(0) };
        let own_offset = builder.word(Add, lane_offset, constant);
        let (descriptor, wave_offset) = (builder.range(operands[1], 4)?, builder.read(operands[2], 32)?);
        let (name, is_formatted) = (if has_offset { operands[0] } else { "" }, instruction.mnemonic.contains("format"));
        if let Some(driver) = builder.segments.driver {
            if has_index || is_formatted {
                return Err(format!("`{}` with an index or a format", instruction.mnemonic));
            }
            let bounds = driver.buffer(builder, descriptor);
            let pointer = builder.wide(Add, bounds[0], builder.word(Add, own_offset, wave_offset));
            return Ok(Address { pointer, name: name.into(), is_ordered: false, bounds: Some(bounds) });
        }
        let descriptor = [0, 2].map(|word| builder.get(descriptor.part(word, 2)));
        let is_scratch = builder.scalar().wide(Eq, descriptor[1], SCRATCH_DESCRIPTOR);
        // There it counts the bytes of the whole wave.
        let scaled = builder.word(Shr, wave_offset, u64::from(builder.target.wave.ilog2()));
        let mut pointer = in_segment(builder, builder.segments.scratch, builder.word(Add, own_offset, scaled));

        let index = has_index.then(|| words[0]);
        let can_be_scratch = builder.both(is_scratch, Imm((!has_index && !is_formatted).into()));
        if let Some(buffer) = builder.segments.resources {
            let resource =
                Resource { descriptor, index, offset: builder.word(Add, own_offset, wave_offset), is_formatted };
            pointer = builder.select(64, can_be_scratch, pointer, resource.pointer(builder, buffer));
        } else {
            let why = format!("`{}` on a buffer other than scratch memory is not supported", instruction.mnemonic);
            builder.stream.require(can_be_scratch, limit(why));
        }
        Ok(Address { pointer, name: name.into(), is_ordered: false, bounds: None })
    }

    pub fn location(&self, builder: &Builder, offset: u64, width: u8) -> Location {
        self.at(builder, builder.wide(Add, self.pointer, offset), width)
    }

    /// The same for a load, which is harmless outside a shader's buffer.
    pub fn origin(&self, builder: &Builder, offset: u64, width: u8) -> Location {
        let mut pointer = builder.wide(Add, self.pointer, offset);
        if let (Some(driver), Some(bounds)) = (builder.segments.driver, self.bounds) {
            pointer = driver.bounded(builder, bounds, pointer, (width / 8).into());
        }
        self.at(builder, pointer, width)
    }

    fn at(&self, builder: &Builder, pointer: Operand, width: u8) -> Location {
        let index = if self.name.is_empty() { pointer } else { builder.named(format!("[{}]", self.name), pointer) };
        Location { buffer: None, index, width, volatile: self.is_ordered }
    }
}

/// The pointer for a 32-bit address in the LDS or in scratch memory.
fn in_segment(builder: &Builder, segment: BufferId, address: Operand) -> Operand {
    let own = builder.wide(Add, Operand::Address(segment), address);
    if !builder.segments.has_narrow_pointers {
        return own;
    }
    let is_foreign = builder.names_a_buffer(address);
    if segment == builder.segments.lds && !builder.segments.knows_lds {
        builder.stream.require(is_foreign, limit("an LDS variable outside a kernel is not supported"));
    }
    builder.select(64, is_foreign, builder.convert_pointer(address, 32, 64), own)
}

/// A flat address whose upper word is that of the LDS or of scratch memory has a 32-bit address in its lower one.
fn through_apertures(builder: &Builder, pointer: Operand) -> Operand {
    if !builder.segments.has_narrow_pointers {
        return pointer;
    }
    let (low, high) = (builder.op(Mov, 32, [pointer]), builder.wide(Shr, pointer, 32));
    let [is_lds, is_scratch] = [builder.segments.lds, builder.segments.scratch]
        .map(|segment| builder.wide(Eq, high, builder.scalar().wide(Shr, Operand::Address(segment), 32)));
    let is_foreign = builder.both(builder.either(is_lds, is_scratch), builder.names_a_buffer(low));
    builder.select(64, is_foreign, builder.convert_pointer(low, 32, 64), pointer)
}

/// A source may access an address that is in no buffer, such as null in an address space that allows it.
fn in_absolute_buffer(builder: &Builder, pointer: Operand) -> Operand {
    let is_in_a_buffer = || builder.wide(Leu, Imm(pointer_to(BufferId::new(0)) / 2), pointer);
    match builder.segments.absolute[..] {
        [] => pointer,
        [only] => builder.select(64, is_in_a_buffer(), pointer, builder.wide(Add, pointer, Operand::Address(only))),
        _ => {
            let why = "it accesses an absolute address, and the listing does not say in which address space";
            builder.stream.require(is_in_a_buffer(), limit(why));
            pointer
        }
    }
}

/// A scalar load ignores the bits of its address that are below its `alignment`.
fn rounded_down(builder: &Builder, sum: Operand, terms: &[Operand], offset: u64, alignment: u64) -> Operand {
    let low_bits = alignment - 1;
    // The manuals can be read to drop those bits from the sum or from each term. That matters only if they carry.
    let may_have_them = |term: &&Operand| !matches!(term, Imm(bytes) if bytes & low_bits == 0);
    if low_bits != 0 && terms.iter().chain([&Imm(offset)]).filter(may_have_them).count() > 1 {
        let mut dropped = Imm(offset & low_bits);
        for &term in terms {
            dropped = builder.word(Add, dropped, builder.word(And, term, low_bits));
        }
        let why = "a scalar load adds misaligned terms, which the manuals leave unclear";
        builder.stream.require(builder.word(Leu, dropped, low_bits), limit(why));
    }
    builder.wide(Andn, sum, low_bits)
}
