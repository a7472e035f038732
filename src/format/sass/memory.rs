//! Loads, stores and atomics. Memory is sequentially consistent, so scopes and cache hints change nothing.

use super::arithmetic::INTEGERS;
use super::decoder::{Decoded, Decoder, Unknown, ZERO};
use super::statement::{Field, File, Kind, Register, number};
use crate::kernel::Opcode::*;
use crate::kernel::{Atomic, Location, Op, Operand, Premise};
use crate::lift::{Build, Unit};

const HINTS: [&str; 14] = ["SYS", "GPU", "SM", "CTA", "CONSTANT", "CI", "CG", "CS", "CA", "LU", "EF", "EL", "NA", "U"];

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

fn pointer(d: &mut Decoder, window: Window) -> Decoded<Operand> {
    let field = d.field()?;
    let Kind::Memory(terms) = field.kind else { return Err(field.unknown()) };
    let buffer = match window {
        Window::None => return d.required(&[("E", ())]).and_then(|()| sum(d, field, terms, true)),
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

/// `LDC` and `ULDC`.
pub fn load_constant(d: &mut Decoder) -> Decoded {
    let (size, dest, field) = (size(d), d.dest()?, d.plain_field()?);
    let Kind::Constant(bank, terms) = field.kind else { return Err(field.unknown()) };
    match sum(d, field, terms, false)? {
        Operand::Imm(offset) => (0..size.0.div_ceil(32)).try_for_each(|word| {
            let value = d.constant(bank, offset + 4 * u64::from(word), u64::from(size.0.min(32) / 8));
            write_loaded(d, dest.plus(word.into()), value.ok_or_else(|| field.unknown())?, (size.0.min(32), size.1))
        }),
        offset if bank == 2 && !d.launch.entry.literals.is_empty() => {
            let start = Operand::Address(d.launch.literals());
            let pointer = d.wide(Add, start, offset);
            load_from(d, dest, pointer, size)
        }
        offset if bank == 0 && size.0 >= 32 => (0..size.0 / 32).try_for_each(|word| {
            let offset = d.word(Add, offset, 4 * u64::from(word));
            let value = d.indexed_parameter(offset);
            d.write(dest.plus(word.into()), value)
        }),
        _ => Err(field.unknown()),
    }
}

fn stored(d: &mut Decoder, register: Register, width: u8) -> Operand {
    let (low, high) = (d.read(register), if width == 64 { d.read(register.plus(1)) } else { ZERO });
    d.join(low, high)
}

pub fn store(d: &mut Decoder, window: Window) -> Decoded {
    let ((width, _), pointer, source) = (size(d), pointer(d, window)?, d.register(&[File::Lane])?);
    skip_space_hint(d, window)?;
    for (offset, place) in places(d, pointer, width) {
        let value = stored(d, source.plus(offset), place.width);
        d.stream.push(Op::store(place, value));
    }
    require_alignment(d, pointer, width);
    Ok(())
}

/// `ATOM`, `ATOMG` and `ATOMS`, and `RED` and `REDG`, which give no result.
pub fn atomic(d: &mut Decoder, window: Window) -> Decoded {
    let types =
        [("U32", (32, false)), ("S32", (32, true)), ("64", (64, false)), ("U64", (64, false)), ("S64", (64, true))];
    let (width, signed) = d.choice(&types).unwrap_or((32, false));
    let atomic = d.required(&[
        ("CAS", Atomic::Cas),
        ("EXCH", Atomic::Exch),
        ("ADD", Atomic::Add),
        ("AND", Atomic::And),
        ("OR", Atomic::Or),
        ("XOR", Atomic::Xor),
        ("MIN", if signed { Atomic::Min } else { Atomic::Minu }),
        ("MAX", if signed { Atomic::Max } else { Atomic::Maxu }),
    ])?;
    d.ignore(&["STRONG", "SYS", "GPU", "SM", "CTA"]);
    if d.optional_predicate_dest()?.number.is_some() {
        return Err(Unknown("with a predicate result".into()));
    }
    let dest = if d.statement.opcode.starts_with("RED") { None } else { Some(d.dest()?) };
    let (index, mut args) = (pointer(d, window)?, Vec::new());
    for _ in 0..atomic.arity() {
        let register = d.register(&[File::Lane])?;
        args.push(stored(d, register, width));
    }
    let dest = dest.filter(|dest| dest.number.is_some());
    let old = if dest.is_some() { d.stream.temporary(Unit::Vector) } else { d.stream.unread() };
    d.stream.push(Op::atomic(old, atomic, Location { buffer: None, index, width, volatile: false }, &args));
    require_alignment(d, index, width);
    dest.map_or(Ok(()), |dest| write_loaded(d, dest, old.into(), (width, false)))
}

/// Fences, cache control and waits for the scoreboard.
pub fn fence(d: &mut Decoder) -> Decoded {
    match d.statement.opcode {
        "MEMBAR" => d.ignore(&["SC", "ALL", "CTA", "GL", "GPU", "SYS", "VC", "IVALLD", "IVALLT", "IVALLTD"]),
        "CCTL" => d.required(&[("IVALL", ())])?,
        "DEPBAR" => {
            d.ignore(&["LE"]);
            d.statement.fields.clear();
        }
        _ => {}
    }
    Ok(())
}
