//! What a kernel finds when it starts: parameters, the driver's constants and special registers.
//!
//! It is launched as one block of one warp.

use super::decoder::{Decoded, Decoder, ONE, ONES, ZERO};
use super::listing::{Entry, Parameter};
use crate::format::llvm;
use crate::format::ptx::LANES;
use crate::kernel::{ArgValue, Argument, Buffer, BufferId, Interface, Name, Opcode, Operand, Size, Space};
use crate::machine::Unsupported;

/// The size of each buffer of a listing that is checked alone.
const BUFFER_BYTES: u64 = 64 << 10;

/// Each read of a constant looks at all of them.
const MOST_PARAMETERS: usize = 512;

pub struct Launch<'a> {
    pub entry: &'a Entry,
    /// The source's, and after its buffers the listing's own.
    pub interface: Interface,
    parameters: Vec<(Parameter, Operand)>,
    pub stack: Option<BufferId>,
    pub shared: Option<BufferId>,
    literals: Option<BufferId>,
}

impl Entry {
    /// A zeroed buffer for each 64-bit parameter, and 0 for the others.
    pub fn interface(&self, lanes: u32) -> Interface {
        let mut interface = Interface::new(self.name.clone(), lanes);
        for (position, parameter) in self.parameters.iter().enumerate() {
            let name = Name::numbered("param", position);
            let value = match parameter.bytes {
                8 => ArgValue::Pointer(interface.buffers.push(Buffer::new(
                    name.clone(),
                    Space::Global,
                    Size::Bytes(BUFFER_BYTES),
                ))),
                _ => ArgValue::Uniform(0),
            };
            interface.arguments.push(Argument::new(name, 8 * parameter.bytes.clamp(1, 8) as u8, value));
        }
        interface
    }
}

impl<'a> Launch<'a> {
    /// Gives the parameters the arguments of `source` if they fit, and else its buffers and uniform arguments.
    pub fn new(entry: &'a Entry, source: &Interface) -> Result<Launch<'a>, Unsupported> {
        if source.lanes > LANES {
            return Err(Unsupported(format!("an NVIDIA warp has {LANES} lanes, not {}", source.lanes)));
        }
        if entry.parameters.len() > MOST_PARAMETERS {
            return Err(Unsupported(format!("more than {MOST_PARAMETERS} parameters are not supported")));
        }
        let own: Vec<Operand> = source.arguments.indices().map(Operand::Arg).collect();
        let written = llvm::parameters(source).map(|parameter| match parameter {
            llvm::Parameter::Buffer(buffer) => Operand::Address(buffer),
            llvm::Parameter::Argument(argument) => Operand::Arg(argument),
        });
        let fits = |(parameter, &value): (&Parameter, &Operand)| {
            let width = if let Operand::Arg(id) = value { source.arguments[id].width } else { 64 };
            source.is_scalar(value) && (u64::from(width)..=64).contains(&(8 * parameter.bytes))
        };
        let count = entry.parameters.len();
        let all_fit = |values: &Vec<Operand>| values.len() == count && entry.parameters.iter().zip(values).all(fits);
        let values = [own, written.collect()].into_iter().find(all_fit).ok_or_else(|| {
            Unsupported(format!(
                "the {count} parameters of `{}` are not the buffers and arguments of `{}`",
                entry.name, source.name
            ))
        })?;
        let parameters = entry.parameters.iter().copied().zip(values).collect();
        let mut interface = source.clone();
        interface.expects.clear();
        let mut add = |name: &str, space, bytes| {
            (bytes > 0).then(|| interface.buffers.push(Buffer::new(name, space, Size::Bytes(bytes))))
        };
        let (stack, shared) =
            (add(".local", Space::Private, entry.stack_bytes), add(".shared", Space::Shared, entry.shared_bytes));
        interface.verify().map_err(|error| Unsupported(error.message))?;
        Ok(Launch { entry, interface, parameters, stack, shared, literals: None })
    }

    /// Constant bank 2 as memory, for loads with an index.
    pub fn literals(&mut self) -> BufferId {
        *self.literals.get_or_insert_with(|| {
            let bytes = &self.entry.literals;
            let mut buffer = Buffer::new(".literals", Space::Constant, Size::Bytes(bytes.len() as u64));
            buffer.initial = bytes.chunks(4).map(|word| little_endian(word) as u32).collect();
            self.interface.buffers.push(buffer)
        })
    }

    /// A value that the driver puts in bank 0, and the word of it that is at `offset`.
    fn driver_constant(&self, offset: u64) -> Option<(Operand, u64)> {
        let window = |buffer: Option<BufferId>, word| buffer.map(|id| (Operand::Address(id), word));
        let word = |value: u64| Some((value.into(), 0));
        match (self.entry.generation, offset) {
            (..70, 0x8) | (70.., 0x0) => word(self.interface.lanes.into()),
            // The block's other two sizes, and the grid's three.
            (..70, 0xc..=0x1c) | (70.., 0x4..=0x14) => word(1),
            (..70, 0x20) | (70.., 0x28) => word(self.entry.stack_bytes),
            (..70, 0x0) | (70.., 0x18) => window(self.shared, 0),
            (..70, 0x100) | (70.., 0x1c) => window(self.shared, 1),
            (..70, 0x4) | (70.., 0x20) => window(self.stack, 0),
            (..70, 0x104) | (70.., 0x24) => window(self.stack, 1),
            // The descriptor for global memory, which nothing computes with.
            (80..90, 0x118 | 0x11c) | (90.., 0x208 | 0x20c) => Some((Operand::Undef, 0)),
            _ => None,
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Decoder<'_> {
    fn bytes_of(&mut self, value: Operand, first: u64, count: u64) -> Operand {
        let shifted = self.wide(Opcode::Shr, value, 8 * first);
        self.op(Opcode::Mov, 8 * count as u8, &[shifted])
    }

    /// The word of bank 0 at a computed offset, as at `-O0`. It is undefined unless a parameter is there.
    pub fn indexed_parameter(&mut self, offset: Operand) -> Operand {
        let words = self.launch.parameters.iter().flat_map(|(at, _)| (at.offset & !3..at.offset + at.bytes).step_by(4));
        words.collect::<Vec<u64>>().into_iter().fold(Operand::Undef, |other, at| {
            let (is_here, value) = (self.word(Opcode::Eq, offset, at), self.constant(0, at, 4));
            self.select(is_here, value.unwrap_or(Operand::Undef), other)
        })
    }

    /// The 1, 2 or 4 `bytes` at `c[bank][offset]`, if they are known.
    pub fn constant(&mut self, bank: u64, offset: u64, bytes: u64) -> Option<Operand> {
        if offset > 0xffff || !offset.is_multiple_of(bytes) {
            return None;
        }
        if bank == 2 {
            return Some(
                little_endian(self.launch.entry.literals.get(offset as usize..(offset + bytes) as usize)?).into(),
            );
        }
        if bank != 0 {
            return None;
        }
        // Narrow parameters share a word.
        let mut word = None;
        for position in 0..self.launch.parameters.len() {
            let (parameter, value) = self.launch.parameters[position];
            let (from, to) = (offset.max(parameter.offset), (offset + bytes).min(parameter.offset + parameter.bytes));
            if from < to {
                let part = self.bytes_of(value, from - parameter.offset, to - from);
                let part = self.wide(Opcode::Shl, part, 8 * (from - offset));
                word = Some(self.wide(Opcode::Or, word.unwrap_or(ZERO), part));
            }
        }
        word.or_else(|| {
            let (value, word) = self.launch.driver_constant(offset).filter(|_| bytes == 4)?;
            Some(self.bytes_of(value, 4 * word, 4))
        })
    }
}

/// `S2R`, `S2UR` and `CS2R`.
pub fn special_register(d: &mut Decoder) -> Decoded {
    let is_pair = d.statement.opcode == "CS2R" && !d.is_maxwell() && !d.flag("32");
    let (dest, field) = (d.dest()?, d.field()?);
    let value = match (field.text, d.launch.shared) {
        ("SRZ", _) if is_pair => return d.write_pair(dest, ZERO),
        _ if is_pair => return Err(field.unknown()),
        ("SRZ" | "SR_TID.Y" | "SR_TID.Z" | "SR_CTAID.X" | "SR_CTAID.Y" | "SR_CTAID.Z" | "SR_CgaCtaId", _) => ZERO,
        ("SR_SWINHI", Some(shared)) => d.bytes_of(Operand::Address(shared), 4, 4),
        _ if d.uniform => return Err(field.unknown()),
        ("SR_TID.X" | "SR_LANEID", _) => Operand::Lane,
        ("SR_EQMASK", _) => d.word(Opcode::Shl, ONE, Operand::Lane),
        (mask @ ("SR_GEMASK" | "SR_GTMASK" | "SR_LTMASK" | "SR_LEMASK"), _) => {
            let ones = if matches!(mask, "SR_GEMASK" | "SR_LTMASK") { ONES } else { Operand::Imm(0xffff_fffe) };
            let above = d.word(Opcode::Shl, ones, Operand::Lane);
            if mask.starts_with("SR_G") { above } else { d.op(Opcode::Not, 32, &[above]) }
        }
        _ => return Err(field.unknown()),
    };
    d.write(dest, value)
}
