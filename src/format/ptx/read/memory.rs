//! Loads, stores, atomics and copies. Memory is sequentially consistent, so scopes and cache hints change nothing.

use super::addresses::Window;
use super::lifter::{Lifted, Lifter, unknown};
use super::statements::Field;
use super::types::{Class, Type};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Atomic, Location, Op};
use crate::lift::{Build, Effect, Floats};

const HINTS: [&str; 12] = ["weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt", "cta", "cluster", "gpu", "sys"];
const ORDERINGS: [&str; 7] = ["volatile", "mmio", "relaxed", "acquire", "release", "acq_rel", "cv"];

pub fn location(pointer: Operand, width: u8) -> Location {
    Location { buffer: None, index: pointer, width, volatile: false }
}

/// Takes the hints and the ordering, and says whether a compiler has to keep the access.
pub fn take_manner(p: &mut Lifter) -> bool {
    // This hint comes with a last operand.
    if p.flag("L2::cache_hint") {
        p.fields = p.fields.split_last().map_or(&[], |(_, rest)| rest);
    }
    let is_ordered = p.modifiers.iter().any(|modifier| ORDERINGS.contains(modifier));
    p.modifiers.retain(|it| {
        !(HINTS.contains(it) || ORDERINGS.contains(it) || it.starts_with("L1::") || it.starts_with("L2::"))
    });
    p.effects.knows_lanes |= is_ordered;
    is_ordered
}

/// Takes the type, and how many values of it are moved.
pub fn take_shape(p: &mut Lifter) -> Lifted<(Type, usize)> {
    let (count, of) = (p.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1), p.take_type()?);
    if of.width == 1 { unknown("") } else { Ok((of, count)) }
}

pub fn load(p: &mut Lifter) -> Lifted {
    let (volatile, window, (of, count), dests) = (take_manner(p), p.window(), take_shape(p)?, p.elements()?);
    if dests.len() != count {
        return unknown("with such a result");
    }
    if let Some((slot, offset)) = p.slot_in_registers(window)? {
        for (position, dest) in (0..).zip(dests) {
            let value = slot.read(p, offset + position * of.bytes(), of.bytes())?;
            p.write(dest, value, of)?;
        }
        return Ok(());
    }
    let pointer = p.pointer(window)?;
    for (position, dest) in (0..).zip(dests) {
        // nvcc widens loads, and what it does not use may be another thread's to write.
        if !volatile && matches!(dest, Field::Name(name, _) if p.frame.unread.contains(name)) {
            continue;
        }
        let from = Location { volatile, ..location(p.past(pointer, position * of.bytes()), of.size()) };
        p.write(dest, p.result_of(|value| Op::load(value, from)), of)?;
    }
    p.require_alignment(pointer, of.bytes() * count as u64);
    Ok(())
}

pub fn store(p: &mut Lifter) -> Lifted {
    let (volatile, window, (of, count)) = (take_manner(p), p.window(), take_shape(p)?);
    let slot = p.slot_in_registers(window)?;
    let pointer = if slot.is_some() { Imm(0) } else { p.pointer(window)? };
    let values = p.elements()?.iter().map(|field| p.value(field, of)).collect::<Lifted<Vec<_>>>()?;
    if values.len() != count {
        return unknown("with such a value");
    }
    for (position, value) in (0..).zip(values) {
        let skip = position * of.bytes();
        match &slot {
            Some((slot, offset)) => slot.write(p, offset + skip, of.bytes(), value)?,
            None => p.code.push(Op::store(Location { volatile, ..location(p.past(pointer, skip), of.size()) }, value)),
        }
    }
    p.require_alignment(pointer, of.bytes() * count as u64);
    Ok(())
}

/// `atom`, and `red`, which gives no result.
pub fn atomic(p: &mut Lifter) -> Lifted {
    take_manner(p);
    p.ignore(&["noftz"]);
    p.effects.knows_lanes = true;
    let (window, of, operation) = (p.window(), p.take_type()?, p.take(Some).unwrap_or_default());
    let dest = if p.stem == "atom" { Some(p.field()?) } else { None };
    let (pointer, value) = (p.pointer(window)?, p.source(of)?);
    let (code, at, width) = (p.code, location(pointer, of.size()), of.size());
    p.require_alignment(pointer, of.bytes());
    let old = match (operation, of.class) {
        _ if width < 16 => return unknown(""),
        ("add", Class::Float(format)) if format.is_narrow() || of.is_pair => {
            code.update_atomically(at, |old| p.on_each(of, &[old, value], |args| p.in_format(Fadd, format, args)))
        }
        _ => {
            let Some(atomic) = atomic_named(operation, of) else { return unknown("") };
            let args = [value, if atomic == Atomic::Cas { p.source(of)? } else { Imm(0) }];
            // Nothing but its reader may share the result's register, so that the checker sees when there is none.
            if dest.is_some_and(|dest| *dest != Field::Name("_", 0)) {
                p.result_of(|old| Op::atomic(old, atomic, at, &args))
            } else {
                code.result_of(|old| Op::atomic(old, atomic, at, &args))
            }
        }
    };
    dest.map_or(Ok(()), |dest| p.write(dest, old, Type::bits(width)))
}

fn atomic_named(operation: &str, of: Type) -> Option<Atomic> {
    match (operation, of.class) {
        ("add", Class::Float(_)) => Some(Atomic::Fadd),
        (_, Class::Float(_)) => None,
        ("min", Class::Unsigned) => Some(Atomic::Minu),
        ("max", Class::Unsigned) => Some(Atomic::Maxu),
        ("cas" | "exch", _) => operation.parse().ok(),
        ("add" | "and" | "or" | "xor" | "min" | "max" | "inc" | "dec", _) => format!("atomic_{operation}").parse().ok(),
        _ => None,
    }
}

/// `cp.async`, which is done at once. Past the source's size it writes zeros.
pub fn copy(p: &mut Lifter) -> Lifted {
    p.required(&[("async", ())])?;
    if p.choice(&[("commit_group", ()), ("wait_group", ()), ("wait_all", ())]).is_some() {
        p.fields = &[];
        return Ok(());
    }
    take_manner(p);
    // An intrinsic's pointers are generic.
    let is_generic = p.module.is_none() && p.flag("generic");
    let windows = [p.window(), p.window()];
    let (to, from, size) = (p.pointer(windows[0])?, p.pointer(windows[1])?, p.source(Type::WORD)?);
    let is_to_shared = is_generic || windows == [Window::Shared, Window::Other];
    let (Imm(bytes @ (4 | 8 | 16)), true) = (size, is_to_shared) else { return unknown("") };
    let is_predicate = p.fields.first().is_some_and(|field| p.register_width(field) == Some(1));
    let given = match p.optional_source(Type::WORD)? {
        Some(is_ignored) if is_predicate => p.select(32, is_ignored, Imm(0), size),
        given => given.unwrap_or(size),
    };
    p.stay_within(p.is_aligned(given, 4), "an asynchronous copy ends within a word");
    for skip in (0..bytes).step_by(4) {
        let (word, source) = (p.code.copy_of(Imm(0), 32), location(p.past(from, skip), 32));
        let read = || p.code.push(Op::load(word, source));
        match p.word(Ltu, Imm(skip), given) {
            Imm(0) => {}
            Imm(_) => read(),
            is_given => p.code.only_if(is_given, read),
        }
        p.code.push(Op::store(location(p.past(to, skip), 32), word));
    }
    p.require_alignment(to, bytes);
    p.require_alignment(p.select(64, given, from, to), bytes);
    Ok(())
}
