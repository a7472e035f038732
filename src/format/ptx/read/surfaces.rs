//! `suld.b` and `sust.b`, which move the bytes of a surface as they are.

use super::lifter::{Lifted, Lifter, Reading, lacking, unknown};
use super::memory::{location, take_manner, take_shape};
use super::statements::Field;
use super::textures::GEOMETRIES;
use super::types::Type;
use crate::kernel::{Op, Operand};
use crate::lift::{Build, Effect, SURFACE_LIMIT, Surfaces};

/// The next operand, which is a handle and a place.
fn texel(p: &mut Lifter) -> Lifted<Operand> {
    let ((has_layers, dimensions), Field::Address(inside)) = (p.required(&GEOMETRIES)?, p.field()?) else {
        return unknown("with such an address");
    };
    let [handle, place] = &inside[..] else { return unknown("with such an address") };
    let fields = place.elements().iter().take(usize::from(has_layers) + dimensions);
    let mut place = fields.map(|field| p.value(field, Type::WORD)).collect::<Lifted<Vec<_>>>()?;
    // The layer is written first.
    if has_layers && !place.is_empty() {
        place.rotate_left(1);
    }
    let (handle, surfaces) = (p.value(handle, Type::WORD)?, Surfaces::of(p.interface).map_err(lacking)?);
    let (pointer, is_within) = surfaces.texel(p, handle, &place);
    p.stay_within(is_within, SURFACE_LIMIT);
    Ok(pointer)
}

pub fn access(p: &mut Lifter) -> Lifted {
    if !p.flag("b") || p.reading == Reading::Translated {
        return unknown("");
    }
    p.effects.accesses_memory = true;
    take_manner(p);
    p.ignore(&["trap", "clamp", "zero"]);
    let ((of, count), is_load) = (take_shape(p)?, p.stem == "suld");
    let (pointer, fields) = if is_load {
        let dests = p.elements()?;
        (texel(p)?, dests)
    } else {
        (texel(p)?, p.elements()?)
    };
    if fields.len() != count {
        return unknown("with such a value");
    }
    for (position, field) in (0..).zip(fields) {
        let at = location(p.past(pointer, position * of.bytes()), of.size());
        if is_load {
            p.write(field, p.result_of(|value| Op::load(value, at)), of)?;
        } else {
            let value = p.value(field, of)?;
            p.code.push(Op::store(at, value));
        }
    }
    p.require_alignment(pointer, of.bytes() * count as u64);
    Ok(())
}
