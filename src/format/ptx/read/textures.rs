//! Reads of textures. Nothing can write one while a kernel runs, so they take no part in races.

use super::lifter::{Lifted, Lifter, Reading, unknown};
use super::statements::Field;
use super::types::Type;
use crate::lift::{Fetch, TEXEL_EXCUSE};

/// Whether it has layers, and its dimensions.
pub const GEOMETRIES: [(&str, (bool, usize)); 7] = [
    ("1d", (false, 1)),
    ("2d", (false, 2)),
    ("3d", (false, 3)),
    ("cube", (false, 3)),
    ("a1d", (true, 1)),
    ("a2d", (true, 2)),
    ("acube", (true, 3)),
];

/// Where a plain `tex` reads. `None` for any other form.
fn place<'m>(p: &mut Lifter<'_, 'm>) -> Lifted<Option<Fetch>> {
    let (geometry, has_level) = (p.choice(&GEOMETRIES), p.flag("level"));
    let is_indexed = p.modifiers.last() == Some(&"s32");
    p.ignore(&["base", "v4", "u32", "s32", "f32"]);
    let is_plain = p.stem == "tex" && p.modifiers.is_empty();
    let (Some((has_layers, dimensions)), true, Field::Address(inside)) = (geometry, is_plain, p.field()?) else {
        return Ok(None);
    };
    let [handle, coordinates] = &inside[..] else { return Ok(None) };
    let fields = coordinates.elements().iter().take(usize::from(has_layers) + dimensions);
    let mut coordinates = fields.map(|field| p.value(field, Type::WORD)).collect::<Lifted<Vec<_>>>()?;
    let layer = (has_layers && !coordinates.is_empty()).then(|| coordinates.remove(0));
    let (handle, level) = (p.value(handle, Type::WORD)?, if has_level { Some(p.source(Type::WORD)?) } else { None });
    Ok(p.fields.is_empty().then_some(Fetch { handle, layer, coordinates, is_indexed, level }))
}

pub fn fetch(p: &mut Lifter) -> Lifted {
    if p.reading == Reading::Translated {
        return unknown("");
    }
    let (dests, place) = (p.elements()?, place(p)?);
    (p.modifiers, p.fields) = (Vec::new(), &[]);
    for (component, dest) in (0..).zip(dests) {
        let width = p.register_width(dest).unwrap_or(32).min(32);
        let texel = match &place {
            Some(place) if p.reading != Reading::Alone && width == 32 => {
                p.effects.excuse = Some(TEXEL_EXCUSE);
                place.hashed(p, component)
            }
            _ => p.opaque(width)?,
        };
        p.write(dest, texel, Type::bits(width))?;
    }
    Ok(())
}
