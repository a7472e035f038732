//! Memory instructions. A mnemonic is a way of addressing, followed by an action.
//!
//! Every access completes before the next instruction, so wait counts and cache controls change nothing.

use super::builder::Builder;
use super::syntax::{Decoded, Instruction, Range, integer, unknown_operand};
use crate::kernel::{Atomic, Collective, Location, Op, Opcode, Operand, Premise};
use crate::lift::{Build, Unit};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    Scalar,
    Global,
    Flat,
    Scratch,
    Buffer,
    Lds,
}

const ADDRESSING: [(&str, Addressing); 6] = [
    ("s_", Addressing::Scalar),
    ("global_", Addressing::Global),
    ("flat_", Addressing::Flat),
    ("scratch_", Addressing::Scratch),
    ("buffer_", Addressing::Buffer),
    ("ds_", Addressing::Lds),
];

/// The spellings of a size, its bits, and whether a load extends the sign.
const SIZES: [(&[&str], u16, bool); 10] = [
    (&["ubyte", "byte", "u8", "b8"], 8, false),
    (&["sbyte", "i8"], 8, true),
    (&["ushort", "short", "u16", "b16"], 16, false),
    (&["sshort", "i16"], 16, true),
    (&["dword", "b32"], 32, false),
    (&["dwordx2", "b64"], 64, false),
    (&["dwordx3", "b96"], 96, false),
    (&["dwordx4", "b128"], 128, false),
    (&["dwordx8", "b256"], 256, false),
    (&["dwordx16", "b512"], 512, false),
];

/// The spellings of an atomic, without `atomic_`, `_rtn` and its size.
const ATOMICS: [(&[&str], Atomic); 12] = [
    (&["cmpswap", "cmpswap_b", "cmpst_b", "cmpstore_b"], Atomic::Cas),
    (&["swap", "swap_b", "wrxchg_b", "storexchg_b"], Atomic::Exch),
    (&["add", "add_u"], Atomic::Add),
    (&["sub", "sub_u"], Atomic::Sub),
    (&["and", "and_b"], Atomic::And),
    (&["or", "or_b"], Atomic::Or),
    (&["xor", "xor_b"], Atomic::Xor),
    (&["smin", "min_i"], Atomic::Min),
    (&["smax", "max_i"], Atomic::Max),
    (&["umin", "min_u"], Atomic::Minu),
    (&["umax", "max_u"], Atomic::Maxu),
    (&["add_f"], Atomic::Fadd),
];

/// How much a load or a store moves.
#[derive(Clone, Copy)]
struct Transfer {
    bits: u16,
    is_signed: bool,
    /// Where in the register its 16 bits are, if it uses only one half.
    half: Option<u64>,
    /// For an LDS access to two places, the bytes that one unit of its offsets stands for.
    stride: Option<u64>,
}

#[derive(Clone, Copy)]
enum Action {
    Load(Transfer),
    Store(Transfer),
    Atomic(Atomic, u8),
}

fn action(name: &str, addressing: Addressing) -> Option<Action> {
    let is_lds = addressing == Addressing::Lds;
    let verbs = [("load", true), ("store", false), ("read", true), ("write", false)];
    let moved = verbs.iter().find_map(|&(verb, is_load)| Some((transfer(name.strip_prefix(verb)?, is_lds)?, is_load)));
    if let Some((transfer, is_load)) = moved {
        let is_plain = is_load && transfer.bits >= 32;
        let action = if is_load { Action::Load(transfer) } else { Action::Store(transfer) };
        return (is_plain || addressing != Addressing::Scalar).then_some(action);
    }
    let name = match addressing {
        Addressing::Lds => name.replace("_rtn", ""),
        Addressing::Global | Addressing::Flat => name.strip_prefix("atomic_")?.into(),
        _ => return None,
    };
    let sized = [("_x2", 64), ("64", 64), ("32", 32), ("", 32)];
    let (name, width) = sized.iter().find_map(|&(end, width)| Some((name.strip_suffix(end)?, width)))?;
    ATOMICS.iter().find(|(spellings, _)| spellings.contains(&name)).map(|&(_, atomic)| Action::Atomic(atomic, width))
}

fn transfer(name: &str, is_lds: bool) -> Option<Transfer> {
    let pairs = [("2st64", 64), ("_2addr_stride64", 64), ("2", 1), ("_2addr", 1)];
    let pair = pairs.iter().find_map(|&(start, scale)| Some((name.strip_prefix(start)?, scale))).filter(|_| is_lds);
    let name = pair.map_or(name, |(rest, _)| rest);
    let half = [("_d16_hi", 16), ("_d16", 0)].into_iter().find(|(infix, _)| name.contains(infix));
    let size = half.map_or(name.into(), |(infix, _)| name.replace(infix, ""));
    let size = size.strip_prefix('_')?;
    let &(_, bits, is_signed) = SIZES.iter().find(|(spellings, ..)| spellings.contains(&size))?;
    let stride = pair.map(|(_, scale)| scale * u64::from(bits / 8));
    (half.is_none() || bits <= 16).then_some(Transfer { bits, is_signed, half: half.map(|(_, at)| at), stride })
}

/// Decodes `instruction`, or gives `false` if it is no memory instruction that the tables know.
pub fn decode(builder: &Builder, instruction: &mut Instruction) -> Decoded<bool> {
    let mnemonic = instruction.mnemonic;
    if mnemonic == "ds_bpermute_b32" {
        return backward_permute(builder, instruction).map(|()| true);
    }
    let known =
        |&(start, addressing): &(&str, _)| Some((addressing, action(mnemonic.strip_prefix(start)?, addressing)?));
    let Some((addressing, action)) = ADDRESSING.iter().find_map(known) else { return Ok(false) };
    let [glc, sc0, sc1, dlc, ..] = ["glc", "sc0", "sc1", "dlc", "slc", "nt"].map(|flag| instruction.flag(flag));
    let returns = match action {
        Action::Load(_) => true,
        Action::Store(_) => false,
        Action::Atomic(..) => glc || sc0 || mnemonic.contains("_rtn"),
    };
    let data_count = match action {
        Action::Load(_) => 0,
        Action::Store(Transfer { stride: Some(_), .. }) => 2,
        Action::Atomic(Atomic::Cas, _) if addressing == Addressing::Lds => 2,
        _ => 1,
    };
    let mut operands = instruction.operands.clone();
    let address_count = match addressing {
        Addressing::Flat | Addressing::Lds => 1,
        Addressing::Scalar | Addressing::Global | Addressing::Scratch => 2,
        Addressing::Buffer => 3,
    };
    if operands.len() != usize::from(returns) + data_count + address_count {
        return Err(instruction.wrong_count());
    }
    let dest = returns.then(|| operands.remove(0));
    let first_data = usize::from(addressing != Addressing::Buffer);
    let data: Vec<&str> = operands.drain(first_data..first_data + data_count).collect();
    let mut base = Address::of(builder, instruction, addressing, &operands)?;
    let mut offset = |name: &str| instruction.value(name, integer).unwrap_or(0);
    let mut offsets = match action {
        Action::Load(Transfer { stride: Some(stride), .. }) | Action::Store(Transfer { stride: Some(stride), .. }) => {
            vec![offset("offset0").wrapping_mul(stride), offset("offset1").wrapping_mul(stride)]
        }
        _ => vec![offset("offset")],
    };
    instruction.finish()?;

    // A compiler gives these flags to the accesses that other lanes have to see in order.
    base.is_ordered = (glc || sc0 || sc1 || dlc) && addressing != Addressing::Scalar;
    if addressing == Addressing::Scalar {
        base.value = scalar_address(builder, &operands, offsets[0], 4)?;
        offsets[0] = 0;
    }
    if let Action::Load(transfer) | Action::Store(transfer) = action
        && addressing == Addressing::Lds
        && builder.target.has_misaligned_lds_bug
        && transfer.bits > 32
    {
        let limit = Premise::Limit("what gfx10.1 does with a wide LDS access that is misaligned is not known".into());
        let address = builder.word(Opcode::Add, base.value, offsets[0]);
        builder.stream.require(builder.is_aligned(address, u64::from(transfer.bits / 8).next_power_of_two()), limit);
    }
    match action {
        Action::Load(transfer) => load(builder, &base, &offsets, transfer, dest.unwrap_or_default())?,
        Action::Store(transfer) => {
            // Where the two places are one, the first value counts.
            for (&offset, text) in offsets.iter().zip(data).rev() {
                store(builder, &base, offset, transfer, text)?;
            }
        }
        Action::Atomic(atomic, width) => {
            let words = u16::from(width / 32);
            // The machine's compare-and-swap takes the expected value first, as only `ds_cmpst` does.
            let ranges = match data[..] {
                [first, second] if mnemonic.starts_with("ds_cmpst_") => {
                    [first, second].map(|it| builder.vector_range(it, words))
                }
                [first, second] => [second, first].map(|text| builder.vector_range(text, words)),
                _ if atomic == Atomic::Cas => {
                    [words, 0].map(|skip| Ok(builder.vector_range(data[0], 2 * words)?.part(skip, words)))
                }
                _ => [data[0]; 2].map(|text| builder.vector_range(text, words)),
            };
            let [first, second] = ranges.map(|range| range.map(|range| builder.get(range)));
            let at = Location { volatile: false, ..base.location(builder, offsets[0], width) };
            let old = if returns { builder.stream.temporary(Unit::Vector) } else { builder.stream.unread() };
            builder.push(Op::atomic(old, atomic, at, &[first?, second?][..atomic.arity()]));
            // Plain accesses may be misaligned, but an atomic one is a memory violation.
            let breach = Premise::Promise("an atomic has a misaligned address".into());
            builder.stream.require(builder.is_aligned(at.index, (width / 8).into()), breach);
            if let Some(dest) = dest {
                builder.set(builder.vector_range(dest, words)?, old.into());
            }
        }
    }
    Ok(true)
}

/// A scalar load ignores the bits of its address that are below its `alignment`.
fn scalar_address(builder: &Builder, operands: &[&str], offset: u64, alignment: u64) -> Decoded<Operand> {
    let (base, low_bits) = (builder.read(operands[0], 64)?, alignment - 1);
    let index = match integer(operands[1]) {
        Some(signed) => Operand::Imm(signed),
        None => builder.read(operands[1], 32)?,
    };
    let sum = builder.wide(Opcode::Add, builder.wide(Opcode::Add, base, index), offset);
    // The manuals can be read to drop those bits from the sum or from each term. That matters only if they carry.
    if offset & low_bits != 0 || !matches!(index, Operand::Imm(bytes) if bytes & low_bits == 0) {
        let mut dropped = Operand::Imm(offset & low_bits);
        for term in [base, index] {
            dropped = builder.word(Opcode::Add, dropped, builder.word(Opcode::And, term, low_bits));
        }
        let limit = Premise::Limit("a scalar load adds misaligned terms, which the manuals leave unclear".into());
        builder.stream.require(builder.word(Opcode::Leu, dropped, low_bits), limit);
    }
    Ok(builder.wide(Opcode::Andn, sum, low_bits))
}

/// An address before the instruction's own offset is added.
struct Address {
    value: Operand,
    /// The memory in which `value` is a 32-bit offset, if it is no pointer.
    segment: Option<Operand>,
    /// What reports call it.
    name: String,
    is_ordered: bool,
}

impl Address {
    fn of(
        builder: &Builder,
        instruction: &mut Instruction,
        addressing: Addressing,
        operands: &[&str],
    ) -> Decoded<Address> {
        let (scratch, lds) = (Operand::Address(builder.launch.scratch), Operand::Address(builder.launch.lds));
        let (segment, terms) = match (addressing, operands) {
            (Addressing::Scalar, &[base, offset]) | (Addressing::Global, &[offset, base]) if base != "off" => {
                (None, vec![(base, 64), (offset, 32)])
            }
            (Addressing::Buffer, &[offset, descriptor, _]) => {
                let is_scratch =
                    Range::parse(descriptor) == builder.launch.scratch_descriptor.map(|at| Range::scalar(at, 4));
                if !is_scratch || builder.launch.scratch_descriptor.is_none() {
                    return Err(format!("`{}` on a buffer other than scratch memory", instruction.mnemonic));
                } else if instruction.flag("offen") == (offset == "off") {
                    return unknown_operand(offset);
                }
                (Some(scratch), vec![(offset, 32)])
            }
            (Addressing::Scratch, _) => (Some(scratch), operands.iter().map(|&text| (text, 32)).collect()),
            (Addressing::Lds, _) => (Some(lds), vec![(operands[0], 32)]),
            _ => (None, vec![(operands[0], 64)]),
        };
        let terms: Vec<(&str, u8)> = terms.into_iter().filter(|&(text, _)| text != "off").collect();
        let mut value = Operand::Imm(0);
        for (position, &(text, width)) in terms.iter().enumerate() {
            let term = builder.read(text, width)?;
            value = if position == 0 { term } else { builder.op(Opcode::Add, 64, [value, term]) };
        }
        if addressing == Addressing::Buffer {
            // The scalar offset counts the bytes of the whole wave.
            let wave_offset = builder.read(operands[2], 32)?;
            let offset = builder.word(Opcode::Shr, wave_offset, u64::from(builder.target.wave.ilog2()));
            value = builder.op(Opcode::Add, 32, [value, offset]);
        }
        let name =
            terms.iter().map(|&(text, _)| text).filter(|text| integer(text).is_none()).collect::<Vec<_>>().join("+");
        Ok(Address { value, segment, name, is_ordered: false })
    }

    fn location(&self, builder: &Builder, offset: u64, width: u8) -> Location {
        let pointer = match self.segment {
            Some(segment) => {
                let offset = builder.word(Opcode::Add, self.value, offset);
                builder.op(Opcode::Add, 64, [segment, offset])
            }
            None => builder.wide(Opcode::Add, self.value, offset),
        };
        let index = if self.name.is_empty() { pointer } else { builder.named(format!("[{}]", self.name), pointer) };
        Location { buffer: None, index, width, volatile: self.is_ordered }
    }
}

fn load(builder: &Builder, base: &Address, offsets: &[u64], transfer: Transfer, dest: &str) -> Decoded<()> {
    let (words, width) = (transfer.bits.div_ceil(32), transfer.bits.min(32) as u8);
    let count = words * offsets.len() as u16;
    let dest =
        if builder.unit == Unit::Vector { builder.vector_range(dest, count) } else { builder.range(dest, count) }?;
    // The destination may be part of the address, so all is read first.
    let mut values = Vec::new();
    for offset in offsets.iter().flat_map(|offset| (0..words).map(move |word| offset.wrapping_add(4 * u64::from(word))))
    {
        let (from, value) = (base.location(builder, offset, width), builder.stream.temporary(builder.unit));
        builder.push(Op::load(value, from));
        values.push(Operand::from(value));
    }
    for (word, mut value) in (0..).zip(values).filter(|_| !dest.is_null()) {
        if transfer.is_signed {
            value = builder.op(Opcode::Sext, width, [value]);
        }
        if let Some(at) = transfer.half {
            // Where registers have error correction, the other half is not kept.
            let old = if builder.target.has_ecc { Operand::Undef } else { builder.get(dest) };
            let kept = builder.word(Opcode::Andn, old, 0xffff << at);
            value = builder.op(Opcode::Mov, 16, [value]);
            value = builder.word(Opcode::Shl, value, at);
            value = builder.op(Opcode::Or, 32, [kept, value]);
        }
        builder.set(dest.part(word, 1), value);
    }
    Ok(())
}

fn store(builder: &Builder, base: &Address, offset: u64, transfer: Transfer, data: &str) -> Decoded<()> {
    let data = builder.vector_range(data, transfer.bits.div_ceil(32))?;
    for word in 0..data.count {
        let to = base.location(builder, offset.wrapping_add(4 * u64::from(word)), transfer.bits.min(32) as u8);
        let value = builder.get(data.part(word, 1));
        let value = transfer.half.map_or(value, |at| builder.word(Opcode::Shr, value, at));
        builder.push(Op::store(to, value));
    }
    Ok(())
}

/// Each lane reads the lane whose number, times four, it gives. An inactive lane gives 0.
fn backward_permute(builder: &Builder, instruction: &mut Instruction) -> Decoded<()> {
    let [dest, address, data] = instruction.exactly()?.map(|text| builder.vector_range(text, 1));
    let offset = instruction.value("offset", integer).unwrap_or(0);
    instruction.finish()?;
    let (address, data) = (builder.get(address?), builder.get(data?));
    let reach = u64::from(builder.target.permute_reach) - 1;
    let address = builder.word(Opcode::Add, address, offset);
    let lane = builder.word(Opcode::Shr, address, 2);
    let (lane, own) = (builder.word(Opcode::And, lane, reach), builder.word(Opcode::Andn, Operand::Lane, reach));
    let lane = builder.op(Opcode::Or, 32, [lane, own]);
    let value = builder.across(Collective::Shuffle, [data, lane]);
    builder.set(dest?, value);
    Ok(())
}
