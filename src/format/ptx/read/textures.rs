//! Reads of textures. Nothing can write one while a kernel runs, so they take no part in races.

use super::lifter::{Lifted, Lifter, Reading, unknown};
use super::statements::Field;
use super::types::Type;
use crate::kernel::Operand::{self, Imm};
use crate::lift;

const GEOMETRIES: [(&str, usize); 7] =
    [("1d", 1), ("2d", 2), ("3d", 3), ("a1d", 2), ("a2d", 3), ("cube", 3), ("acube", 4)];

/// The handle, the coordinates and the level of detail of a plain `tex`. `None` for any other form.
fn place<'m>(p: &mut Lifter<'_, 'm>) -> Lifted<Option<Vec<Operand>>> {
    let (dimensions, has_level) = (p.choice(&GEOMETRIES), p.flag("level"));
    p.ignore(&["base", "v4", "u32", "s32", "f32"]);
    let is_plain = p.stem == "tex" && p.modifiers.is_empty();
    let (Some(dimensions), true, Field::Address(inside)) = (dimensions, is_plain, p.field()?) else {
        return Ok(None);
    };
    let [handle, coordinates] = &inside[..] else { return Ok(None) };
    let coordinates = if let Field::Vector(all) = coordinates { all } else { std::slice::from_ref(coordinates) };
    let fields = [handle].into_iter().chain(coordinates.iter().take(dimensions));
    let mut place = fields.map(|field| p.value(field, Type::WORD)).collect::<Lifted<Vec<_>>>()?;
    place.push(if has_level { p.source(Type::WORD)? } else { Imm(0) });
    Ok(p.fields.is_empty().then_some(place))
}

pub fn fetch(p: &mut Lifter) -> Lifted {
    if p.reading == Reading::Translated {
        return unknown("");
    }
    let (dests, place) = (p.elements()?, place(p)?);
    let is_compared = p.reading != Reading::Alone && place.is_some();
    p.effects.fetches_texels |= is_compared;
    (p.modifiers, p.fields) = (Vec::new(), &[]);
    for (component, dest) in (0..).zip(dests) {
        let width = p.register_width(dest).unwrap_or(32).min(32);
        p.write(dest, lift::texel(p, is_compared && width == 32, place.as_deref().unwrap_or_default(), component), Type::bits(width))?;
    }
    Ok(())
}
