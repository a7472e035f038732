//! Textures and tensor cores, whose results are not modelled.

use super::decoder::{Decoded, Decoder, Unknown};
use super::statement::{File, Kind, Register};
use crate::kernel::Operand;
use crate::lift::{Fetch, opaque};

/// Whether it has layers, and its dimensions.
pub fn geometry(name: &str) -> Option<(bool, usize)> {
    let shape = name.strip_prefix("ARRAY_").or(name.strip_suffix("_ARRAY")).unwrap_or(name);
    let dimensions = ["1D", "2D", "3D"].iter().position(|known| *known == shape).or((shape == "CUBE").then_some(2))?;
    Some((shape != name, dimensions + 1))
}

fn at_lane_register(d: &Decoder) -> bool {
    matches!(d.peek(), Some(Kind::Register(Register { file: File::Lane, .. })))
}

/// The handle that the next operands name, unless it is among the sources.
pub fn named_handle(d: &mut Decoder) -> Decoded<Option<Operand>> {
    if d.flag("B") {
        return Ok(None);
    }
    if let Some(Kind::Register(_)) = d.peek() {
        let handle = d.source()?;
        // Hopper has an offset after it.
        if d.peek() == Some(Kind::Word("0x0")) {
            d.field()?;
        }
        return Ok(Some(handle));
    }
    let (bank, word) = (d.literal(0xff)?, d.literal(0x3fff)?);
    d.constant(bank, 4 * word, 4).map(Some).ok_or_else(|| Unknown("on a texture that is no parameter".into()))
}

/// `TEX` and `TLD`. The first two components go to the second register and its neighbour, and the others to the first.
pub fn fetch(d: &mut Decoder) -> Decoded {
    d.ignore(&["NODEP", "LZ"]);
    let (is_spread, has_level, dests) = (d.flag("SCR"), d.flag("LL"), [d.dest()?, d.dest()?]);
    let first = d.register(&[File::Lane])?;
    let second = if at_lane_register(d) { d.register(&[File::Lane])? } else { Register { number: None, ..first } };
    let (handle, shape) = (named_handle(d)?, d.field()?);
    let (has_layers, dimensions) = geometry(shape.text).ok_or_else(|| shape.unknown())?;
    let components = if d.remaining() > 0 { d.literal(0xf)? } else { 0xf };

    // The first source has the layer and the coordinates, and the second the rest. Up to four may be spread evenly.
    let placing = usize::from(has_layers) + dimensions;
    let count = placing + usize::from(handle.is_none()) + usize::from(has_level);
    let in_first = if is_spread && count <= 4 { count.div_ceil(2) } else { placing } as u16;
    let word = |nth: u16| d.read(if nth < in_first { first.plus(nth) } else { second.plus(nth - in_first) });
    let mut words = (0..count as u16).map(word).collect::<Vec<_>>().into_iter();
    let (layer, coordinates) =
        (if has_layers { words.next() } else { None }, words.by_ref().take(dimensions).collect());
    let handle = handle.or_else(|| words.next()).unwrap_or(Operand::Undef);
    let place = Fetch { handle, layer, coordinates, is_indexed: d.statement.opcode == "TLD", level: words.next() };

    for (nth, component) in (0..).zip((0..4).filter(|component| components >> component & 1 == 1)) {
        let texel = if d.launch.has_source { place.hashed(d, component) } else { opaque(d, 32) };
        d.write(if nth < 2 { dests[1].plus(nth) } else { dests[0].plus(nth - 2) }, texel)?;
    }
    Ok(())
}

/// `HMMA`, `IMMA` and `DMMA`, from Turing on. Each lane has a 32nd of the result.
pub fn multiply_matrices(d: &mut Decoder) -> Decoded {
    let bits = match (d.statement.opcode, &d.statement.modifiers[..]) {
        ("DMMA", _) => 64,
        ("HMMA", ["884", ..]) => return Err(Unknown(String::new())),
        ("HMMA", [_, "F16", ..]) => 16,
        _ => 32,
    };
    let elements = match d.statement.modifiers.first() {
        Some(shape) if shape.starts_with("168") => 4,
        Some(shape) if shape.starts_with("88") || shape.starts_with("8x8") => 2,
        _ => return Err(Unknown(String::new())),
    };
    let dest = d.dest()?;
    d.statement.modifiers.clear();
    d.statement.fields.clear();
    (0..elements * bits / 32).try_for_each(|word| d.write(dest.plus(word), opaque(d, 32)))
}
