//! Loads, stores and atomics. Memory is sequentially consistent, so scopes and cache hints change nothing.

use super::arithmetic::INTEGERS;
use super::arrivals;
use super::decoder::{Decoded, Decoder, ONE, Unknown, ZERO};
use super::opaque::{geometry, named_handle};
use super::statement::{Field, File, Kind, Register, number};
use crate::kernel::Opcode::*;
use crate::kernel::{Atomic, Collective, Location, Op, Operand, Premise};
use crate::lift::{Build, Effect, SURFACE_LIMIT, Surfaces, Unit, matrix_word};

const HINTS: [&str; 17] = [
    "SYS", "GPU", "SM", "CTA", "CONSTANT", "CI", "CG", "CS", "CA", "LU", "EF", "EL", "NA", "U", "LTC64B", "LTC128B",
    "LTC256B",
];

const BY_CLUSTER: [u64; 3] = [0x254, 0x258, 0x27c];

/// What an address is relative to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Window {
    /// Nothing: it is a global or generic pointer.
    None,
    Local,
    Shared,
}

/// The sum in an operand's brackets. Registers are pairs if `wide`, unless they say `.U32`.
fn sum(d: &mut Decoder, field: Field, terms: &str, wide: bool) -> Decoded<Operand> {
    let mut total = ZERO;
    for term in terms.split('+').map(|term| Field::parse(term.trim())) {
        let value = match (term.kind, term.suffix) {
            _ if term.sign.is_some() || term.absolute => return Err(field.unknown()),
            (Kind::Word(text), _) => number(text).ok_or_else(|| field.unknown())?.into(),
            (Kind::Register(_), "" | "64") if wide => {
                let (low, high) = (d.value(term, 0)?, d.value(term, 1)?);
                d.join(low, high)
            }
            (Kind::Register(_), "" | "U32") => d.value(term, 0)?,
            (Kind::Register(_), scale @ ("X4" | "X8" | "X16")) if !wide => {
                let index = d.value(term, 0)?;
                d.word(Mul, index, number(&scale[1..]).unwrap_or(1))
            }
            _ => return Err(field.unknown()),
        };
        total = d.wide(Add, total, value);
    }
    Ok(if wide { total } else { d.op(Mov, 32, [total]) })
}

pub fn pointer(d: &mut Decoder, window: Window) -> Decoded<Operand> {
    let field = d.field()?;
    let Kind::Memory(terms) = field.kind else { return Err(field.unknown()) };
    let buffer = match window {
        Window::None => {
            d.required(&[("E", ())])?;
            return sum(d, field, terms, true);
        }
        Window::Local => d.launch.stack,
        Window::Shared => d.launch.shared,
    };
    let buffer = buffer.ok_or_else(|| Unknown("on memory whose size the listing does not give".into()))?;
    let offset = sum(d, field, terms, false)?;
    Ok(d.wide(Add, Operand::Address(buffer), offset))
}

/// The bits of an access, and whether a narrow load extends the sign.
fn size(d: &mut Decoder) -> (u8, bool) {
    d.choice(&INTEGERS[..4]).unwrap_or_else(|| (d.choice(&[("32", 32), ("64", 64), ("128", 128)]).unwrap_or(32), false))
}

/// The places of an access of `width` bits: one, or two for 128, each with the offset of its register.
fn places(d: &mut Decoder, pointer: Operand, width: u8) -> Vec<(u16, Location)> {
    let volatile = d.choice(&[("STRONG", ()), ("CV", ()), ("WT", ())]).is_some();
    d.ignore(&HINTS);
    let place = |half: u8| {
        let index = d.wide(Add, pointer, 8 * u64::from(half));
        (2 * u16::from(half), Location { buffer: None, index, width: width.min(64), volatile })
    };
    (0..width.div_ceil(64)).map(place).collect()
}

/// The processor traps an access that is not aligned to its size. This comes after the access, which has better
/// words for an address that is undefined or out of bounds.
fn require_alignment(d: &Decoder, pointer: Operand, width: u8) {
    let bytes = u64::from(width / 8);
    if bytes > 1 {
        let breach = format!("an access of {bytes} bytes has a misaligned address");
        d.stream.require(d.is_aligned(pointer, bytes), Premise::Promise(breach.into()));
    }
}

/// Maxwell's generic accesses end in a predicate that is true unless the address is in shared memory.
fn skip_space_hint(d: &mut Decoder, window: Window) -> Decoded {
    if window == Window::None && d.is_maxwell() && d.at_predicate() { d.predicate().map(drop) } else { Ok(()) }
}

fn write_loaded(d: &mut Decoder, dest: Register, value: Operand, (width, signed): (u8, bool)) -> Decoded {
    match width {
        64.. => d.write_pair(dest, value),
        _ if signed => {
            let extended = d.op(Sext, width, [value]);
            d.write(dest, extended)
        }
        _ => d.write(dest, value),
    }
}

fn load_from(d: &mut Decoder, dest: Register, pointer: Operand, size: (u8, bool)) -> Decoded {
    for (offset, place) in places(d, pointer, size.0) {
        let value = d.result_of(|value| Op::load(value, place));
        write_loaded(d, dest.plus(offset), value, size)?;
    }
    require_alignment(d, pointer, size.0);
    Ok(())
}

pub fn load(d: &mut Decoder, window: Window) -> Decoded {
    let (size, dest, pointer) = (size(d), d.dest()?, pointer(d, window)?);
    skip_space_hint(d, window)?;
    load_from(d, dest, pointer, size)
}

/// `LDGSTS`, a copy from global to shared memory, which is done at once.
pub fn copy_to_shared(d: &mut Decoder) -> Decoded {
    d.ignore(&["BYPASS"]);
    let ((width, _), to, from) = (size(d), pointer(d, Window::Shared)?, pointer(d, Window::None)?);
    for ((_, from), (_, to)) in places(d, from, width).into_iter().zip(places(d, to, width)) {
        d.stream.push(Op::store(to, d.result_of(|value| Op::load(value, from))));
    }
    require_alignment(d, from, width);
    require_alignment(d, to, width);
    Ok(())
}

/// `LDSM`
pub fn load_matrices(d: &mut Decoder) -> Decoded {
    let ((), is_transposed) = (d.required(&[("16", ())])?, d.required(&[("M88", false), ("MT88", true)])?);
    let (count, dest, own_row) = (d.choice(&[("2", 2), ("4", 4)]).unwrap_or(1), d.dest()?, pointer(d, Window::Shared)?);
    for matrix in 0..count {
        let word = matrix_word(d, matrix.into(), is_transposed, |lane| d.across(Collective::Readlane, [own_row, lane]));
        d.write(dest.plus(matrix), word)?;
    }
    Ok(())
}

/// `QSPC`: whether a generic pointer leads into shared memory, into local memory, or into neither.
pub fn ask_space(d: &mut Decoder) -> Decoded {
    let (space, holds, dest) = (d.required(&[("S", 0), ("L", 1), ("G", 2)])?, d.predicate_dest()?, d.dest()?);
    let pointer = pointer(d, Window::None)?;
    let [is_shared, is_local] = [d.launch.shared, d.launch.stack].map(|buffer| match buffer {
        Some(buffer) => d.wide(Ltu, d.wide(Sub, pointer, Operand::Address(buffer)), 1 << 32),
        None => ZERO,
    });
    d.write(dest, Operand::Undef)?;
    d.write(holds, [is_shared, is_local, d.not(d.either(is_shared, is_local))][space])
}

/// `LDC`, `ULDC` and `LDCU`.
pub fn load_constant(d: &mut Decoder) -> Decoded {
    let ((width, is_signed), dest, field) = (size(d), d.dest()?, d.plain_field()?);
    let Kind::Constant(bank, terms) = field.kind else { return Err(field.unknown()) };
    // Blackwell finds some of the driver's constants by the size of the cluster, which is 0 here.
    let by_cluster = terms.rsplit_once('+').and_then(|(_, offset)| number(offset)).filter(|it| BY_CLUSTER.contains(it));
    let start = match by_cluster {
        Some(offset) if bank == 0 && d.launch.entry.generation >= 100 => offset.into(),
        _ => sum(d, field, terms, false)?,
    };
    if bank == 2 && !matches!(start, Operand::Imm(_)) && !d.launch.entry.literals.is_empty() {
        let literals = Operand::Address(d.launch.literals());
        return load_from(d, dest, d.wide(Add, literals, start), (width, is_signed));
    }
    let bytes = u64::from(width.min(32) / 8);
    for word in 0..width.div_ceil(32) {
        let value = match d.word(Add, start, 4 * u64::from(word)) {
            Operand::Imm(offset) => d.constant(bank, offset, bytes),
            offset if bank == 0 && bytes == 4 => Some(d.indexed_parameter(offset)),
            offset if bank == 4 && bytes == 4 => Some(d.function_word(offset)),
            offset if bank == 3 => d.constant_variable(offset, bytes),
            _ => None,
        };
        write_loaded(d, dest.plus(word.into()), value.ok_or_else(|| field.unknown())?, (width.min(32), is_signed))?;
    }
    Ok(())
}

fn stored(d: &mut Decoder, register: Register, width: u8) -> Operand {
    let (low, high) = (d.read(register), if width == 64 { d.read(register.plus(1)) } else { ZERO });
    d.join(low, high)
}

pub fn store(d: &mut Decoder, window: Window) -> Decoded {
    let ((width, _), pointer, source) = (size(d), pointer(d, window)?, d.register(&[File::Lane])?);
    skip_space_hint(d, window)?;
    store_to(d, pointer, source, width)
}

fn store_to(d: &mut Decoder, pointer: Operand, source: Register, width: u8) -> Decoded {
    for (offset, place) in places(d, pointer, width) {
        let value = stored(d, source.plus(offset), place.width);
        d.stream.push(Op::store(place, value));
    }
    require_alignment(d, pointer, width);
    Ok(())
}

/// `SULD` and `SUST`, on the bytes of a surface as they are. A layer comes after the other coordinates.
pub fn on_surface(d: &mut Decoder) -> Decoded {
    let shape = d.statement.modifiers.iter().position(|modifier| geometry(modifier).is_some());
    let shape = shape.and_then(|position| geometry(d.statement.modifiers.remove(position)));
    let (Some((has_layers, dimensions)), true) = (shape, d.flag("D") && d.flag("BA")) else {
        return Err(Unknown(String::new()));
    };
    d.ignore(&["STRONG", "TRAP", "IGN"]);
    let (size, loaded) = (size(d), if d.statement.opcode == "SULD" { Some(d.dest()?) } else { None });
    let field = d.field()?;
    let Kind::Memory(first) = field.kind else { return Err(field.unknown()) };
    let place = (0..(dimensions + usize::from(has_layers)) as u16).map(|word| d.value(Field::parse(first), word));
    let place = place.collect::<Decoded<Vec<_>>>()?;
    let data = loaded.map_or_else(|| d.register(&[File::Lane]), Ok)?;
    let handle = named_handle(d)?.ok_or_else(|| Unknown(String::new()))?;
    let surfaces = Surfaces::of(&mut d.launch.interface).map_err(|what| Unknown(format!("with {what}")))?;
    let (pointer, is_within) = surfaces.texel(d, handle, &place);
    d.stay_within(is_within, SURFACE_LIMIT);
    if loaded.is_some() { load_from(d, data, pointer, size) } else { store_to(d, pointer, data, size.0) }
}

/// Takes the modifiers that say what an atomic does, and on how many bits.
fn atomic_operation(d: &mut Decoder) -> Decoded<(Atomic, u8)> {
    if let Some(width) = d.choice(&[("F32", 32), ("F64", 64)]) {
        // Global memory flushes subnormal floats. Compilers use it for a plain atomic sum all the same.
        d.ignore(&["FTZ", "RN"]);
        return d.required(&[("ADD", (Atomic::Fadd, width))]);
    }
    let (width, signed) = d
        .choice(&INTEGERS[4..])
        .or_else(|| d.choice(&[("32", (32, false)), ("64", (64, false))]))
        .unwrap_or((32, false));
    let atomic = d.required(&[
        ("CAS", Atomic::Cas),
        ("EXCH", Atomic::Exch),
        ("ADD", Atomic::Add),
        ("AND", Atomic::And),
        ("OR", Atomic::Or),
        ("XOR", Atomic::Xor),
        ("INC", Atomic::Inc),
        ("DEC", Atomic::Dec),
        ("MIN", if signed { Atomic::Min } else { Atomic::Minu }),
        ("MAX", if signed { Atomic::Max } else { Atomic::Maxu }),
    ])?;
    Ok((atomic, width))
}

/// `ATOM`, `ATOMG` and `ATOMS`, and `RED` and `REDG`, which give no result.
pub fn atomic(d: &mut Decoder, window: Window) -> Decoded {
    d.ignore(&["STRONG", "SYS", "GPU", "SM", "CTA"]);
    if window == Window::Shared && d.flag("ARRIVE") {
        return arrivals::arrive_on_ampere(d);
    }
    if d.flag("CAST") {
        return compare_and_store(d, window);
    }
    // `POPC.INC` adds 1 for each lane.
    let counts_lanes = d.flag("POPC");
    let (atomic, width) = if counts_lanes {
        d.ignore(&["32"]);
        d.required(&[("INC", (Atomic::Add, 32))])?
    } else {
        atomic_operation(d)?
    };
    d.no_predicate_results()?;
    let dest = if d.statement.opcode.starts_with("RED") { None } else { Some(d.dest()?) };
    let dest = dest.filter(|dest| dest.number.is_some());
    if counts_lanes && dest.is_some() {
        return Err(Unknown("with a result".into()));
    }
    let (index, mut args) = (pointer(d, window)?, Vec::new());
    for _ in 0..atomic.arity() {
        args.push(if counts_lanes { ONE } else { stored_operand(d, width)? });
    }
    let old = if dest.is_some() { d.stream.temporary(Unit::Vector) } else { d.stream.unread() };
    d.stream.push(Op::atomic(old, atomic, Location { buffer: None, index, width, volatile: false }, &args));
    require_alignment(d, index, width);
    dest.map_or(Ok(()), |dest| d.write_sized(dest, old.into(), width))
}

fn stored_operand(d: &mut Decoder, width: u8) -> Decoded<Operand> {
    let register = d.register(&[File::Lane])?;
    Ok(stored(d, register, width))
}

/// `ATOMS.CAST.SPIN`: a compare-and-swap that only says whether it stored. It stands in a loop that tries again.
fn compare_and_store(d: &mut Decoder, window: Window) -> Decoded {
    d.ignore(&["SPIN"]);
    let (width, dest) = (d.width(), d.register(&[File::Lane, File::Predicate])?);
    let (index, expected, new) = (pointer(d, window)?, stored_operand(d, width)?, stored_operand(d, width)?);
    let at = Location { buffer: None, index, width, volatile: false };
    let old = d.result_of(|old| Op::atomic(old, Atomic::Cas, at, &[expected, new]));
    require_alignment(d, index, width);
    d.write_sized(dest, d.op(Eq, width, [old, expected]), if dest.is_predicate() { 32 } else { width })
}

/// Fences, cache control and waits for the scoreboard.
pub fn fence(d: &mut Decoder) -> Decoded {
    match d.statement.opcode {
        "MEMBAR" => d.ignore(&["SC", "ALL", "CTA", "GL", "GPU", "SYS", "VC", "IVALLD", "IVALLT", "IVALLTD"]),
        "FENCE" => d.ignore(&["VIEW", "ASYNC", "S", "G"]),
        "CCTL" => d.required(&[("IVALL", ())])?,
        "DEPBAR" | "NANOSLEEP" => {
            d.ignore(&["LE"]);
            d.statement.fields.clear();
        }
        _ => {}
    }
    Ok(())
}
