//! Instructions that read or write other lanes.

use super::builder::Builder;
use super::syntax::{Decoded, Instruction, inside, integer, list};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm, Lane};
use crate::kernel::{Collective, Op};
use crate::lift::{Bits, Build, Unit};

/// Where a lane takes an operand from, and whether it writes its result.
#[derive(Clone, Copy)]
pub struct Route {
    lane: Operand,
    /// If not, the operand is 0.
    is_readable: Operand,
    pub writes: Operand,
}

impl Route {
    /// A lane that is out of range cannot be read, nor an inactive one unless `reads_inactive`. That stops the write,
    /// unless `reads_zero`.
    fn new(builder: &Builder, (lane, in_range): (Operand, Operand), reads_inactive: bool, reads_zero: bool) -> Route {
        let is_there = if reads_inactive { Imm(1) } else { builder.has_lane(builder.get(builder.exec()), lane) };
        let is_readable = builder.both(in_range, is_there);
        Route { lane, is_readable, writes: if reads_zero { Imm(1) } else { is_readable } }
    }

    /// Takes the modifiers of a DPP instruction.
    pub fn of_dpp(builder: &Builder, instruction: &mut Instruction) -> Decoded<Route> {
        let reads_inactive = instruction.value("fi", integer) == Some(1);
        if let Some(selectors) = instruction.value("dpp8", |text| packed_list(text, 8, 3)) {
            return Ok(Route::new(builder, (builder.lane_in_group(Imm(selectors), 3), Imm(1)), reads_inactive, true));
        }
        let source = dpp_control(instruction).and_then(|control| builder.dpp_lane(control));
        let source = source.ok_or_else(|| format!("this DPP control of `{}`", instruction.mnemonic))?;
        // Older assemblers print the set bit as `bound_ctrl:0`.
        let reads_zero = instruction.value("bound_ctrl", integer).is_some();
        let route = Route::new(builder, source, reads_inactive, reads_zero);
        let [rows, banks] = ["row_mask", "bank_mask"].map(|name| instruction.value(name, integer).unwrap_or(0xf));
        Ok(Route { writes: builder.both(route.writes, builder.is_in_dpp_masks(rows, banks)), ..route })
    }

    pub fn read(&self, builder: &Builder, value: Operand) -> Operand {
        builder.select(64, self.is_readable, builder.across(Collective::Readlane, [value, self.lane]), Imm(0))
    }
}

/// `count` numbers of `bits` each, with the first lowest.
fn packed_list(text: &str, count: usize, bits: usize) -> Option<u64> {
    let numbers = list(text)?;
    let fits = numbers.len() == count && numbers.iter().all(|&number| number >> bits == 0);
    fits.then(|| numbers.iter().rev().fold(0, |all, &number| all << bits | number))
}

/// The number that the hardware has for a DPP control.
fn dpp_control(instruction: &mut Instruction) -> Option<u64> {
    // Each name, the values that it takes, and the number that those are added to.
    const COUNTED: [(&str, u64, u64, u64); 12] = [
        ("row_shl", 1, 15, 0x100),
        ("row_shr", 1, 15, 0x110),
        ("row_ror", 1, 15, 0x120),
        ("wave_shl", 1, 1, 0x12f),
        ("wave_rol", 1, 1, 0x133),
        ("wave_shr", 1, 1, 0x137),
        ("wave_ror", 1, 1, 0x13b),
        ("row_bcast", 15, 15, 0x142 - 15),
        ("row_bcast", 31, 31, 0x143 - 31),
        ("row_share", 0, 15, 0x150),
        ("row_newbcast", 0, 15, 0x150),
        ("row_xmask", 0, 15, 0x160),
    ];
    for (name, least, most, base) in COUNTED {
        if let Some(count) = instruction.value(name, |text| integer(text).filter(|it| (least..=most).contains(it))) {
            return Some(base + count);
        }
    }
    for (name, control) in [("row_mirror", 0x140), ("row_half_mirror", 0x141)] {
        if instruction.flag(name) {
            return Some(control);
        }
    }
    instruction.value("quad_perm", |text| packed_list(text, 4, 2))
}

/// The number that the hardware has for `swizzle(SWAP,16)` and its like.
fn swizzle_pattern(text: &str) -> Option<u64> {
    let Some(fields) = inside(text, "swizzle") else { return integer(text) };
    let (mode, rest) = fields.split_once(',')?;
    let masks =
        |and: u64, or: u64, xor: u64| ((and | or | xor) < 32).then_some(and | (or & 31) << 5 | (xor & 31) << 10);
    match mode {
        "QUAD_PERM" => Some(0x8000 | packed_list(&format!("[{rest}]"), 4, 2)?),
        "SWAP" => masks(31, 0, integer(rest)?),
        "REVERSE" => masks(31, 0, integer(rest)?.checked_sub(1)?),
        "BROADCAST" => {
            let (size, lane) = rest.split_once(',')?;
            masks(32_u64.checked_sub(integer(size)?)?, integer(lane)?, 0)
        }
        // Each bit of the lane's number is preserved, inverted, or set to 0 or 1.
        "BITMASK_PERM" => {
            let letters = rest.trim_matches('"');
            let bits = |wanted: &str| letters.chars().fold(0, |all, it| all << 1 | u64::from(wanted.contains(it)));
            if letters.len() == 5 && bits("pi01") == 31 { masks(bits("pi"), bits("1"), bits("i")) } else { None }
        }
        _ => None,
    }
}

/// The lane that a rotating swizzle reads. Its five lowest bits say which bits of the lane's number stay. They are
/// missing from `swizzle(ROTATE,…)`, so only the number is understood.
fn rotated_lane(builder: &Builder, pattern: u64) -> Option<Operand> {
    if !(0xc000..0xe000).contains(&pattern) {
        return None;
    }
    let (kept, step) = (32 | (pattern & 31), if pattern >> 10 & 1 == 0 { Add } else { Sub });
    let moved = builder.word(step, Lane, pattern >> 5 & 31);
    Some(builder.word(Or, builder.word(And, Lane, kept), builder.word(And, moved, 63 & !kept)))
}

/// `data` of `lane`. In a shader an undefined `lane` only gives an undefined value, since ACO permutes with all lanes
/// switched on, whether or not they have an index.
fn permuted(builder: &Builder, data: Operand, lane: Operand) -> Operand {
    if builder.segments.driver.is_none() {
        return builder.across(Collective::Shuffle, [data, lane]);
    }
    let some_lane = builder.op(Freeze, 32, [lane]);
    let value = builder.across(Collective::Shuffle, [data, some_lane]);
    builder.select(32, builder.word(Eq, lane, some_lane), value, Operand::Undef)
}

/// The lane that a scalar operand selects. The rest of the instruction is scalar too.
fn lane_number(builder: &mut Builder, text: &str) -> Decoded<Operand> {
    builder.unit = Unit::Scalar;
    Ok(builder.word(And, builder.read(text, 32)?, u64::from(builder.target.wave) - 1))
}

/// Decodes `instruction`, or gives `false` if it is none of these.
pub fn decode(builder: &mut Builder, instruction: &mut Instruction) -> Decoded<bool> {
    match instruction.mnemonic {
        "v_readfirstlane_b32" => {
            let [dest, source] = instruction.exactly()?;
            let source = builder.read(source, 32)?;
            builder.unit = Unit::Scalar;
            builder.set(builder.range(dest, 1)?, builder.across(Collective::Readfirst, [source]));
        }
        "v_readlane_b32" => {
            let [dest, source, lane] = instruction.exactly()?;
            let (source, lane) = (builder.read(source, 32)?, lane_number(builder, lane)?);
            builder.set(builder.range(dest, 1)?, builder.across(Collective::Readlane, [source, lane]));
        }
        "v_writelane_b32" => {
            let [dest, source, lane] = instruction.exactly()?;
            let (dest, lane) = (builder.vector_range(dest, 1)?, lane_number(builder, lane)?);
            let (dest, source) = (builder.register(dest), builder.read(source, 32)?);
            builder.push(Op::collective(dest, Collective::Writelane, &[source, lane]));
        }
        // Each lane reads the lane whose number, times four, it gives. An inactive lane gives 0.
        "ds_bpermute_b32" => {
            let [dest, address, data] = instruction.exactly()?.map(|text| builder.vector_range(text, 1));
            let address = builder.word(Add, builder.get(address?), instruction.value("offset", integer).unwrap_or(0));
            let within = u64::from(builder.target.permute_reach) - 1;
            let wanted = builder.word(And, builder.word(Shr, address, 2), within);
            let lane = builder.word(Or, wanted, builder.word(Andn, Lane, within));
            builder.set(dest?, permuted(builder, builder.get(data?), lane));
        }
        "ds_swizzle_b32" => {
            let [dest, data] = instruction.exactly()?.map(|text| builder.vector_range(text, 1));
            let pattern = instruction.value("offset", swizzle_pattern).unwrap_or(0);
            let lane = builder
                .swizzled_lane(pattern)
                .or_else(|| rotated_lane(builder, pattern))
                .ok_or("this pattern of `ds_swizzle_b32`")?;
            builder.set(dest?, builder.across(Collective::Shuffle, [builder.get(data?), lane]));
        }
        "v_permlane16_b32" | "v_permlanex16_b32" => {
            let [dest, source, low, high] = instruction.exactly()?;
            let selectors = builder.join(builder.op(Mov, 32, [builder.read(low, 32)?]), builder.read(high, 32)?);
            let other_row = if instruction.mnemonic == "v_permlanex16_b32" { 16 } else { 0 };
            let lane = builder.word(Xor, builder.lane_in_group(selectors, 4), other_row);
            let flags = instruction.value("op_sel", |text| packed_list(text, 2, 1)).unwrap_or(0);
            let route = Route::new(builder, (lane, Imm(1)), flags & 1 != 0, flags & 2 != 0);
            let (dest, value) = (builder.vector_range(dest, 1)?, route.read(builder, builder.read(source, 32)?));
            builder.set(dest, builder.select(32, route.writes, value, builder.get(dest)));
        }
        "v_permlane64_b32" => {
            let [dest, source] = instruction.exactly()?.map(|text| builder.vector_range(text, 1));
            let (dest, source) = (dest?, builder.get(source?));
            if builder.target.wave == 64 {
                builder.set(dest, builder.across(Collective::Readlane, [source, builder.word(Xor, Lane, 32)]));
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}
