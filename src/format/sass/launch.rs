//! What a kernel finds when it starts: parameters, the driver's constants and special registers.
//!
//! Ids and sizes are arguments of the program, so that it runs under any launch.

use rustc_hash::FxHashMap;

use super::decoder::{Decoded, Decoder, ZERO};
use super::dump;
use super::entry::Entry;
use crate::format::ptx::LANES;
use crate::kernel::{Axis, Buffer, BufferId, Interface, LaunchValue, Location, Name, Op, Opcode, Operand, Size, Space};
use crate::lift::{self, Bits, Build, Declared, Piece};
use crate::machine::Unsupported;

/// The most pieces of parameters, since each read of a constant looks at all of them.
const MOST_PIECES: usize = 1024;
/// The global timer's value where there is a source. Any that a result is unlikely to hold would do.
const TIME: u64 = 0x1234_5678_9abc_def1;
/// Where we put the shared memory that the driver keeps, on Ampere: past all that a block can ask for.
const RESERVED_ON_AMPERE: u64 = 1 << 18;

pub struct Launch<'a> {
    pub entry: &'a Entry,
    /// The source's, and after its buffers and arguments the listing's own.
    pub interface: Interface,
    pub has_source: bool,
    declared: Vec<Declared>,
    parameters: Vec<Piece>,
    pub stack: Option<BufferId>,
    pub shared: Option<BufferId>,
    literals: Option<BufferId>,
    /// The address of each variable that was asked for, if it has one.
    pub placed: FxHashMap<Name, Option<Operand>>,
}

impl<'a> Launch<'a> {
    pub fn new(entry: &'a Entry, source: Option<&Interface>) -> Result<Launch<'a>, Unsupported> {
        let declared =
            entry.parameters.clone().map_or_else(|| dump::parameters(entry, source), Ok).map_err(Unsupported)?;
        let mut interface = match source {
            Some(source) => source.clone(),
            None => lift::guess_interface(&entry.name, &declared, LANES).map_err(Unsupported)?,
        };
        if interface.lanes > LANES {
            return Err(Unsupported(format!("an NVIDIA warp has {LANES} lanes, not {}", interface.lanes)));
        }
        let parameters = lift::bind(&entry.name, &declared, &interface).map_err(Unsupported)?;
        if parameters.len() > MOST_PIECES {
            return Err(Unsupported(format!("parameters of more than {MOST_PIECES} words are not supported")));
        }
        interface.expects.clear();
        interface.launch.most_lanes = interface.launch.most_lanes.min(LANES);
        interface.launch.limit_block(entry.required_block, entry.largest_block.map(|block| block.count()));

        let is_shared_open = source.map_or(entry.may_have_dynamic_shared, lift::has_dynamic_shared_memory);
        let shared_bytes = if entry.parameters.is_some() { entry.shared_bytes } else { dump::shared_bytes(&interface) };
        let mut add = |name: &str, space, bytes, is_open: bool| {
            if bytes == 0 && !is_open {
                return Ok(None);
            }
            let added = lift::add_buffer(&mut interface, lift::segment(name, space, bytes, is_open));
            added.map(Some).map_err(|what| Unsupported(format!("{what} is not supported")))
        };
        let stack = add(".local", Space::Private, entry.stack_bytes, false)?;
        let shared = add(".shared", Space::Shared, shared_bytes, is_shared_open)?;
        let (has_source, placed) = (source.is_some(), FxHashMap::default());
        Ok(Launch { entry, interface, has_source, declared, parameters, stack, shared, literals: None, placed })
    }

    /// Whether the kernel can have a use for the module's variable `symbol`.
    pub fn may_use(&self, symbol: &str) -> bool {
        !self.has_source || lift::global_named(&self.interface, symbol).is_some()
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

    /// The offset of the scratch memory of cooperative groups. From Hopper on, the driver's kilobyte comes first.
    fn reserved_shared_memory(&mut self) -> Option<u64> {
        let start = if self.entry.generation < 90 { RESERVED_ON_AMPERE } else { 0 };
        let mut open = lift::segment(".shared", Space::Shared, self.entry.shared_bytes, true);
        open.store_also(Some(start as i64..start as i64 + 1024), |_| None);
        open.placement.dynamic_from = None;
        match self.shared {
            Some(_) if start == 0 => {}
            Some(shared) => self.interface.buffers[shared] = open,
            None => self.shared = Some(lift::add_buffer(&mut self.interface, open).ok()?),
        }
        Some(start)
    }

    /// A value that the driver puts in bank 0, and the word of it that is at `offset`.
    fn driver_constant(&mut self, offset: u64) -> Option<(Operand, u64)> {
        // Where the three sizes of the block start, and those of the grid.
        let (block, grid) = match self.entry.generation {
            ..70 => (0x8, 0x14),
            70..100 => (0x0, 0xc),
            100.. => (0x360, 0x370),
        };
        let axis_from = |start: u64| Axis::ALL.get(offset.checked_sub(start)? as usize / 4).copied();
        if let Some(size) = axis_from(block).map(LaunchValue::BlockSize).or(axis_from(grid).map(LaunchValue::GridSize))
        {
            return Some((self.interface.launch_operand(size), 0));
        }
        if matches!((self.entry.generation, offset), (80..90, 0x124) | (90..100, 0x6c) | (100.., 0x27c)) {
            return Some((self.reserved_shared_memory()?.into(), 0));
        }
        let workspace = match self.entry.generation {
            ..70 => 0x34,
            70..90 => 0x8c,
            90..100 => 0x44,
            100.. => 0x254,
        };
        // The upper word comes first.
        if [workspace, workspace + 4].contains(&offset) {
            return Some((lift::grid_workspace(&mut self.interface).ok()?, (offset == workspace).into()));
        }
        let window = |buffer: Option<BufferId>, word| buffer.map(|id| (Operand::Address(id), word));
        let word = |value: u64| Some((value.into(), 0));
        match (self.entry.generation, offset) {
            (..70, 0x20) | (70..100, 0x28) | (100.., 0x37c) => word(self.entry.stack_bytes),
            (..70, 0x0) | (70..100, 0x18) => window(self.shared, 0),
            (..70, 0x100) | (70..100, 0x1c) => window(self.shared, 1),
            (..70, 0x4) | (70..100, 0x20) | (100.., 0x2f8) => window(self.stack, 0),
            (..70, 0x104) | (70..100, 0x24) | (100.., 0x2fc) => window(self.stack, 1),
            // The descriptor for global memory, which nothing computes with.
            (80..90, 0x118 | 0x11c) | (90..100, 0x208 | 0x20c) | (100.., 0x358 | 0x35c) => Some((Operand::Undef, 0)),
            _ => None,
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Decoder<'_> {
    fn bytes_of(&self, value: Operand, first: u64, count: u64) -> Operand {
        let shifted = self.wide(Opcode::Shr, value, 8 * first);
        self.op(Opcode::Mov, 8 * count as u8, [shifted])
    }

    /// The word of bank 0 at a computed offset, as at `-O0`. It is undefined unless a parameter is there.
    pub fn indexed_parameter(&mut self, offset: Operand) -> Operand {
        let (copies, values): (Vec<Piece>, Vec<Piece>) = self
            .launch
            .parameters
            .iter()
            .partition(|piece| piece.original().is_some() && piece.bytes.is_multiple_of(4));
        let mut found = Operand::Undef;
        for (piece, original) in copies.iter().filter_map(|piece| Some((piece, piece.original()?))) {
            let within = self.word(Opcode::Sub, offset, piece.offset);
            let is_here = self.word(Opcode::Ltu, within, piece.bytes);
            let index = self.wide(Opcode::Add, original, self.select(32, is_here, within, ZERO));
            let from = Location { buffer: None, index, width: 32, volatile: false };
            found = self.select(32, is_here, self.result_of(|dest| Op::load(dest, from)), found);
        }
        let words = values.iter().flat_map(|at| (at.offset & !3..at.offset + at.bytes).step_by(4));
        for at in words.collect::<Vec<u64>>() {
            let value = self.constant(0, at, 4).unwrap_or(Operand::Undef);
            found = self.select(32, self.word(Opcode::Eq, offset, at), value, found);
        }
        found
    }

    /// The 1, 2 or 4 `bytes` at `c[bank][offset]`, if they are known.
    pub fn constant(&mut self, bank: u64, offset: u64, bytes: u64) -> Option<Operand> {
        // An offset in the upper half of a bank is printed as a negative one.
        let offset = if (-0x8000..0).contains(&(offset as i32)) { offset & 0xffff } else { offset };
        if offset > 0xffff || !offset.is_multiple_of(bytes) {
            return None;
        }
        if bank == 2 {
            return Some(
                little_endian(self.launch.entry.literals.get(offset as usize..(offset + bytes) as usize)?).into(),
            );
        }
        match bank {
            0 => {}
            3 => return self.constant_variable(offset.into(), bytes),
            4 if bytes == 4 => return self.address_word(offset),
            _ => return None,
        }
        let word = lift::read_pieces(self, &self.launch.parameters, offset, bytes);
        if word.is_some() || bytes != 4 {
            return word;
        }
        // A wide load may take in the padding between parameters, or after the last.
        if let (Some(first), Some(last)) = (self.launch.declared.first(), self.launch.declared.last())
            && (first.offset..(last.offset + last.bytes).next_multiple_of(16)).contains(&offset)
        {
            return Some(Operand::Undef);
        }
        let (value, word) = self.launch.driver_constant(offset)?;
        Some(self.bytes_of(value, 4 * word, 4))
    }
}

/// The part of the launch that a special register holds.
fn launch_value(register: &str) -> Option<LaunchValue> {
    let (stem, letter) = register.split_once('.')?;
    let axis = Axis::ALL[["X", "Y", "Z"].iter().position(|known| *known == letter)?];
    match stem {
        "SR_TID" => Some(LaunchValue::ThreadId(axis)),
        "SR_CTAID" => Some(LaunchValue::GroupId(axis)),
        _ => None,
    }
}

/// `S2R` and `CS2R`, and their uniform forms.
pub fn special_register(d: &mut Decoder) -> Decoded {
    let is_pair = d.statement.opcode.starts_with("CS2") && !d.is_maxwell() && !d.flag("32");
    let (dest, field) = (d.dest()?, d.field()?);
    if let Some(value) = launch_value(field.text) {
        if is_pair || (d.uniform && matches!(value, LaunchValue::ThreadId(_))) {
            return Err(field.unknown());
        }
        let value = d.launch.interface.launch_operand(value);
        return d.write(dest, value);
    }
    let value = match (field.text, d.launch.shared) {
        ("SRZ", _) if is_pair => return d.write_pair(dest, ZERO),
        // A source whose result or whose branches depend on the timer has no verdict anyway. One that only sleeps by it
        // has lost those branches, which a listing takes as if no time passed.
        ("SR_GLOBALTIMERLO", _) if is_pair && d.launch.has_source => return d.write_pair(dest, TIME.into()),
        ("SR_CLOCKLO" | "SR_GLOBALTIMERLO", _) if is_pair => return d.write_pair(dest, lift::opaque(d, 64)),
        _ if is_pair => return Err(field.unknown()),
        ("SR_CLOCKLO" | "SR_CLOCKHI" | "SR_GLOBALTIMERLO" | "SR_GLOBALTIMERHI" | "SR_VIRTUALSMID", _) => {
            lift::opaque(d, 32)
        }
        ("SRZ" | "SR_CgaCtaId" | "SR_CgaSize", _) => ZERO,
        ("SR_SWINHI", Some(shared)) => d.bytes_of(Operand::Address(shared), 4, 4),
        _ if d.uniform => return Err(field.unknown()),
        ("SR_LANEID", _) => Operand::Lane,
        (mask @ ("SR_EQMASK" | "SR_GEMASK" | "SR_GTMASK" | "SR_LTMASK" | "SR_LEMASK"), _) => {
            d.lanes_that_are(&mask[3..5].to_lowercase()).ok_or_else(|| field.unknown())?
        }
        _ => return Err(field.unknown()),
    };
    d.write(dest, value)
}
