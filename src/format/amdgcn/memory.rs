//! Memory instructions. A mnemonic is a way of addressing, followed by an action.
//!
//! Every access completes before the next instruction, so wait counts and cache controls change nothing.

use super::address::{Address, Addressing};
use super::builder::Builder;
use super::syntax::{Decoded, Instruction, integer};
use crate::kernel::Opcode::*;
use crate::kernel::{Atomic, Location, Op, Operand, Premise};
use crate::lift::{Build, Unit};

/// The spellings of a size, its bits, and whether a load extends the sign.
const SIZES: [(&[&str], u16, bool); 11] = [
    (&["ubyte", "byte", "u8", "b8"], 8, false),
    (&["sbyte", "i8"], 8, true),
    (&["ushort", "short", "u16", "b16"], 16, false),
    (&["sshort", "i16"], 16, true),
    (&["dword", "b32", "format_x", "format_d16_xy", "d16_format_xy"], 32, false),
    (&["format_d16_xyz", "d16_format_xyz"], 48, false),
    (&["dwordx2", "b64", "format_xy", "format_d16_xyzw", "d16_format_xyzw"], 64, false),
    (&["dwordx3", "b96", "format_xyz"], 96, false),
    (&["dwordx4", "b128", "format_xyzw"], 128, false),
    (&["dwordx8", "b256"], 256, false),
    (&["dwordx16", "b512"], 512, false),
];

/// The spellings of an atomic, without `atomic_`, `_rtn` and its size.
const ATOMICS: [(&[&str], Atomic); 16] = [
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
    (&["fmin", "min_f", "min_num_f"], Atomic::Fmin),
    (&["fmax", "max_f", "max_num_f"], Atomic::Fmax),
    (&["inc", "inc_u"], Atomic::Inc),
    (&["dec", "dec_u"], Atomic::Dec),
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
        let is_plain = is_load && transfer.half.is_none();
        let action = if is_load { Action::Load(transfer) } else { Action::Store(transfer) };
        return (is_plain || !addressing.is_scalar()).then_some(action);
    }
    let name = match addressing {
        Addressing::Lds => name.replace("_rtn", ""),
        Addressing::Global | Addressing::Flat | Addressing::Buffer => name.strip_prefix("atomic_")?.into(),
        _ => return None,
    };
    let sized = [("_x2", 64), ("64", 64), ("32", 32), ("", 32)];
    let (name, width) = sized.iter().find_map(|&(end, width)| Some((name.strip_suffix(end)?, width)))?;
    ATOMICS.iter().find(|(spellings, _)| spellings.contains(&name)).map(|&(_, atomic)| Action::Atomic(atomic, width))
}

fn transfer(name: &str, is_lds: bool) -> Option<Transfer> {
    let pairs = [("2st64", 64), ("_2addr_stride64", 64), ("2", 1), ("_2addr", 1)];
    let pairs = if is_lds { &pairs[..] } else { &[] };
    let pair = pairs.iter().find_map(|&(start, scale)| Some((name.strip_prefix(start)?, scale)));
    let name = pair.map_or(name, |(rest, _)| rest);
    let half = [("_d16_hi", 16), ("_d16", 0)].into_iter().find(|(infix, _)| name.contains(infix));
    // With several elements, `d16` says that they are packed.
    let half = if name.contains("_xy") { None } else { half };
    let size = half.map_or(name.into(), |(infix, _)| name.replace(infix, ""));
    let size = size.strip_prefix('_')?;
    let size = if half.is_some() && size == "format_x" { "b16" } else { size };
    let &(_, bits, is_signed) = SIZES.iter().find(|(spellings, ..)| spellings.contains(&size))?;
    let stride = pair.map(|(_, scale)| scale * u64::from(bits / 8));
    (half.is_none() || bits <= 16).then_some(Transfer { bits, is_signed, half: half.map(|(_, at)| at), stride })
}

/// Takes the modifiers that steer caches. Gives whether they ask an atomic for its old value, and whether they mark an
/// access that other lanes have to see in order.
fn cache_controls(instruction: &mut Instruction) -> (bool, bool) {
    let [glc, sc0, sc1, dlc, ..] = ["glc", "sc0", "sc1", "dlc", "slc", "nt"].map(|flag| instruction.flag(flag));
    let hint = instruction.value("th", |hint| hint.strip_prefix("TH_"));
    let scope = instruction.value("scope", |scope| scope.strip_prefix("SCOPE_"));
    (glc || sc0 || hint.is_some_and(|hint| hint.ends_with("_RETURN")), glc || sc0 || sc1 || dlc || scope.is_some())
}

/// Decodes `instruction`, or gives `false` if it is no memory instruction that the tables know.
pub fn decode(builder: &mut Builder, instruction: &mut Instruction) -> Decoded<bool> {
    let mnemonic = instruction.mnemonic;
    let known =
        |&(start, addressing): &(&str, _)| Some((addressing, action(mnemonic.strip_prefix(start)?, addressing)?));
    let Some((addressing, action)) = Addressing::ALL.iter().find_map(known) else { return Ok(false) };
    let (wants_old_value, is_ordered) = cache_controls(instruction);
    let (returns, data_count, bits, stride) = match action {
        Action::Load(Transfer { bits, stride, .. }) => (true, 0, bits, stride),
        Action::Store(Transfer { bits, stride, .. }) => (false, 1 + usize::from(stride.is_some()), bits, stride),
        Action::Atomic(update, width) => {
            let has_two = update == Atomic::Cas && addressing == Addressing::Lds;
            (wants_old_value || mnemonic.contains("_rtn"), 1 + usize::from(has_two), width.into(), None)
        }
    };

    // The operands are the result, the address and the data, with the data inside the address or before it.
    let mut operands = instruction.operands.clone();
    // A buffer's atomic has no operand of its own for the result, which replaces its first data.
    let is_in_place = addressing == Addressing::Buffer && matches!(action, Action::Atomic(..));
    if operands.len() != usize::from(returns && !is_in_place) + data_count + addressing.operand_count() {
        return Err(instruction.wrong_count());
    }
    let dest = (returns && !is_in_place).then(|| operands.remove(0));
    let first_data = usize::from(addressing != Addressing::Buffer);
    let data: Vec<&str> = operands.drain(first_data..first_data + data_count).collect();
    let mut offset = |name: &str| instruction.value(name, integer).unwrap_or(0);
    let offsets = match stride {
        Some(stride) => vec![offset("offset0").wrapping_mul(stride), offset("offset1").wrapping_mul(stride)],
        None => vec![offset("offset")],
    };
    let bytes = u64::from(bits / 8).next_power_of_two();
    let mut places = Address::all(builder, instruction, addressing, &operands, (&offsets, bytes))?;
    instruction.finish()?;
    for place in &mut places {
        place.is_ordered = is_ordered && !addressing.is_scalar();
    }
    if !matches!(action, Action::Atomic(..))
        && (addressing != Addressing::Buffer || builder.segments.resources.is_none())
    {
        limit_misalignment(builder, addressing, places[0].pointer, bytes, stride.is_some());
    }

    match action {
        Action::Load(transfer) => load(builder, &places, transfer, dest.unwrap_or_default())?,
        Action::Store(transfer) => {
            // Where the two places are one, the first value counts.
            for (place, text) in places.iter().zip(data).rev() {
                store(builder, place, transfer, text)?;
            }
        }
        Action::Atomic(update, width) => {
            let words = u16::from(width / 32);
            let mut dest = dest.map(|dest| builder.vector_range(dest, words)).transpose()?;
            if returns && is_in_place {
                dest = Some(builder.vector_range(data[0], words * update.arity() as u16)?.part(0, words));
            }
            let args = atomic_operands(builder, mnemonic, update, &data, words)?;
            let at = Location { volatile: false, ..places[0].location(builder, 0, width) };
            let old = atomic(builder, update, at, args, returns);
            if let Some(dest) = dest {
                builder.set(dest, old);
            }
        }
    }
    Ok(true)
}

/// Where it is not known what a misaligned plain access does, one makes the verdict `unknown`.
fn limit_misalignment(builder: &Builder, addressing: Addressing, pointer: Operand, bytes: u64, is_pair: bool) {
    let (target, is_lds) = (builder.target, addressing == Addressing::Lds);
    let alignment = if is_lds && target.has_misaligned_lds_bug && bytes > 4 && !is_pair {
        bytes
    } else if target.allows_misalignment || addressing.is_scalar() {
        return;
    } else if is_lds {
        bytes
    } else {
        bytes.min(4)
    };
    let limit = Premise::Limit("what a misaligned access does on this target is not known".into());
    builder.stream.require(builder.is_aligned(pointer, alignment), limit);
}

/// The machine's compare-and-swap takes the expected value first, as only `ds_cmpst` does.
fn atomic_operands(
    builder: &Builder,
    mnemonic: &str,
    update: Atomic,
    data: &[&str],
    words: u16,
) -> Decoded<[Operand; 2]> {
    let range = |text| builder.vector_range(text, words);
    let ranges = match *data {
        [first, second] if mnemonic.starts_with("ds_cmpst_") => [range(first)?, range(second)?],
        [first, second] => [range(second)?, range(first)?],
        _ if update == Atomic::Cas => {
            let both = builder.vector_range(data[0], 2 * words)?;
            [both.part(words, words), both.part(0, words)]
        }
        _ => [range(data[0])?; 2],
    };
    Ok(ranges.map(|range| builder.get(range)))
}

/// Gives the old value.
fn atomic(builder: &Builder, update: Atomic, at: Location, args: [Operand; 2], returns: bool) -> Operand {
    let old = if returns { builder.stream.temporary(Unit::Vector) } else { builder.stream.unread() };
    builder.push(Op::atomic(old, update, at, &args[..update.arity()]));
    // Plain accesses may be misaligned, but an atomic one is a memory violation.
    let breach = Premise::Promise("an atomic has a misaligned address".into());
    builder.stream.require(builder.is_aligned(at.index, (at.width / 8).into()), breach);
    old.into()
}

fn load(builder: &Builder, places: &[Address], transfer: Transfer, dest: &str) -> Decoded<()> {
    let (words, width) = (transfer.bits.div_ceil(32), transfer.bits.min(32) as u8);
    let count = words * places.len() as u16;
    let dest =
        if builder.unit == Unit::Vector { builder.vector_range(dest, count) } else { builder.range(dest, count) }?;
    // The destination may be part of the address, so all is read first.
    let mut values = Vec::new();
    for place in places {
        // An atomic load of two words must not see half of a store.
        if place.is_ordered && words == 2 {
            let from = place.origin(builder, 0, 64);
            let both = builder.result_of(|value| Op::load(value, from));
            values.extend([0, 32].map(|shift| builder.op(Mov, 32, [builder.wide(Shr, both, shift)])));
            continue;
        }
        for word in 0..words {
            let from = place.origin(builder, 4 * u64::from(word), (transfer.bits - 32 * word).min(32) as u8);
            values.push(builder.result_of(|value| Op::load(value, from)));
        }
    }
    if dest.is_null() {
        return Ok(());
    }
    for (word, mut value) in (0..).zip(values) {
        if transfer.is_signed {
            value = builder.op(Sext, width, [value]);
        }
        if let Some(at) = transfer.half {
            // Where registers have error correction, the other half is not kept.
            let old = if builder.target.has_ecc { Operand::Undef } else { builder.get(dest) };
            let placed = builder.word(Shl, builder.op(Mov, 16, [value]), at);
            value = builder.word(Or, builder.word(Andn, old, 0xffff << at), placed);
        }
        builder.set(dest.part(word, 1), value);
    }
    Ok(())
}

fn store(builder: &Builder, place: &Address, transfer: Transfer, data: &str) -> Decoded<()> {
    let data = builder.vector_range(data, transfer.bits.div_ceil(32))?;
    // Two words go together, so that no other lane's store lands inside a 64-bit value.
    let step = if transfer.bits == 48 { 1 } else { 2 };
    for word in (0..data.count).step_by(step.into()) {
        let part = data.part(word, (data.count - word).min(step));
        let value = builder.get(part);
        let to = place.location(builder, 4 * u64::from(word), (transfer.bits - 32 * word).min(32 * part.count) as u8);
        builder.push(Op::store(to, transfer.half.map_or(value, |at| builder.word(Shr, value, at))));
    }
    Ok(())
}
