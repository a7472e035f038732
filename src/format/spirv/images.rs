//! Images. A storage image is a surface with 16 bytes a texel, whatever its format. What a sampler gives is not modelled.

use super::memory::{Place, Pointer};
use super::reader::{Plain, Read, Reader, Role, Value, unknown};
use super::types::{Scalar, Type, scalar};
use crate::kernel::Opcode::{Add, Mul, Sub};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{ArgKind, BufferId, Op};
use crate::lift::{Build, Fetch, SURFACE_LIMIT, Surfaces, TEXEL_EXCUSE, opaque};

const TEXEL_BYTES: u64 = 16;

#[derive(Clone, Copy)]
pub struct Image {
    buffer: BufferId,
    coordinates: usize,
    channels: u64,
}

/// Of a format such as `Rg16f`.
fn channels(format: &str) -> u64 {
    if format == "Unknown" { 4 } else { format.matches(['R', 'g', 'G', 'b', 'B', 'a', 'A']).count() as u64 }
}

impl<'m> Reader<'m> {
    /// A variable whose type `of` is an image or a sampler.
    pub fn resource(&mut self, of: &'m str, buffer: BufferId) -> Read<Value> {
        let definition = self.definition(of)?;
        match (definition.name, &definition.operands[..]) {
            ("TypeSampler", _) => Ok(Value::Other),
            ("TypeSampledImage", &[image]) => self.nested(|reader| reader.resource(image, buffer)),
            ("TypeImage", &[_, shape, _, is_arrayed, "0", _, format, ..]) => {
                let coordinates = match shape.trim_start_matches("Dim") {
                    "1D" | "Buffer" => 1,
                    "2D" | "Rect" => 2,
                    "3D" | "Cube" => 3,
                    _ => return unknown(format!("with an image of the kind `{shape}`")),
                };
                let coordinates = (coordinates + usize::from(is_arrayed == "1")).min(3);
                Ok(Value::Image(Image { buffer, coordinates, channels: channels(format) }))
            }
            _ => unknown("with such a resource"),
        }
    }

    fn image(&mut self, id: &'m str) -> Read<Image> {
        if let Value::Image(image) = self.value(id)? { Ok(image) } else { unknown("with such an image") }
    }

    /// `OpImageTexelPointer`
    pub fn texel(&mut self, image: &'m str, coordinates: &'m str) -> Read<Pointer> {
        let (code, Image { buffer, coordinates: axes, .. }, mut place) =
            (self.code, self.image(image)?, self.plain(coordinates)?.parts);
        place.truncate(axes);
        if let Some(x) = place.first_mut() {
            *x = code.word(Mul, *x, TEXEL_BYTES);
        }
        let (pointer, is_within) = Surfaces(buffer).texel(code, Imm(0), &place);
        code.limit(is_within, SURFACE_LIMIT);
        let place = Place::Memory { buffer, offset: code.wide(Sub, pointer, Operand::Address(buffer)) };
        Ok(Pointer { of: scalar(Scalar { width: 32, is_float: false }), place, is_volatile: false })
    }

    /// `OpImageWrite`
    pub fn write_texel(&mut self, image: &'m str, coordinates: &'m str, value: &Plain) -> Read {
        let texel = self.texel(image, coordinates)?;
        for (component, &part) in (0..self.image(image)?.channels).zip(&value.parts) {
            self.code.push(Op::store(self.location(&texel, 4 * component, 32)?, part));
        }
        Ok(())
    }

    /// `OpImageNAME`, which gives words of the type `of`.
    pub fn on_image(&mut self, name: &str, of: &Type, operands: &[&'m str]) -> Read<Vec<Operand>> {
        let (code, count) = (self.code, of.scalars.min(4));
        match (name, operands) {
            ("Read", &[image, coordinates] | &[image, coordinates, "SignExtend" | "ZeroExtend"]) => {
                let (texel, mut parts) = (self.texel(image, coordinates)?, Vec::new());
                for component in 0..self.image(image)?.channels {
                    let from = self.location(&texel, 4 * component, 32)?;
                    parts.push(code.result_of(|dest| Op::load(dest, from)));
                }
                // A colour that the format lacks is 0, and such an alpha is 1.
                let one = Imm(if of.element()?.is_float { 1f32.to_bits().into() } else { 1 });
                parts.extend([Imm(0), Imm(0), Imm(0), one].iter().skip(parts.len()));
                parts.truncate(count as usize);
                Ok(parts)
            }
            ("QuerySize" | "QuerySizeLod", &[image, ..]) => {
                let Image { buffer, .. } = self.image(image)?;
                let name = self.interface.buffers[buffer].name.clone();
                let sizes = (0..count).map(|axis| self.input(format!("{name}.size{axis}"), 10, ArgKind::Integer));
                sizes.map(|size| Ok(code.word(Add, size?, 1))).collect()
            }
            ("Fetch" | "SampleExplicitLod", &[image, coordinates, ref rest @ ..]) => {
                let (Image { buffer, .. }, coordinates) = (self.image(image)?, self.plain(coordinates)?.parts);
                let level = match *rest {
                    _ if self.role == Role::Alone => return Ok((0..count).map(|_| opaque(code, 32)).collect()),
                    [] => Imm(0),
                    ["Lod", level] => self.scalar(level)?.0,
                    _ => return unknown("with such operands"),
                };
                self.excuse = Some(TEXEL_EXCUSE);
                let (handle, layer) = (Imm(buffer.index() as u64), coordinates.get(3).copied());
                let fetch = Fetch { handle, layer, coordinates, is_indexed: name == "Fetch", level: Some(level) };
                Ok((0..count).map(|component| fetch.hashed(code, component)).collect())
            }
            _ => unknown(""),
        }
    }
}
