//! Images. A storage image is a surface with 16 bytes a texel, whatever its format. What a sampler gives is not modelled.

use super::memory::{Place, Pointer};
use super::reader::{Plain, Read, Reader, Role, Value, unknown};
use super::types::{Scalar, scalar};
use crate::kernel::Opcode::{Add, Mul, Sub};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{ArgKind, BufferId, Op};
use crate::lift::{Build, Fetch, SURFACE_LIMIT, Surfaces, TEXEL_EXCUSE, opaque};

const TEXEL_BYTES: u64 = 16;

impl<'m> Reader<'m> {
    /// A variable whose type `of` is an image or a sampler.
    pub fn resource(&mut self, of: &'m str, buffer: BufferId) -> Read<Value> {
        let definition = self.definition(of)?;
        match (definition.name, &definition.operands[..]) {
            ("TypeSampler", _) => Ok(Value::Other),
            ("TypeSampledImage", &[image]) => self.nested(|reader| reader.resource(image, buffer)),
            ("TypeImage", &[_, shape, _, is_arrayed, "0", ..]) => {
                let coordinates = match shape.trim_start_matches("Dim") {
                    "1D" | "Buffer" => 1,
                    "2D" | "Rect" => 2,
                    "3D" | "Cube" => 3,
                    _ => return unknown(format!("with an image of the kind `{shape}`")),
                };
                Ok(Value::Image(buffer, (coordinates + usize::from(is_arrayed == "1")).min(3)))
            }
            _ => unknown("with such a resource"),
        }
    }

    fn image(&mut self, id: &'m str) -> Read<(BufferId, usize)> {
        if let Value::Image(buffer, axes) = self.value(id)? {
            Ok((buffer, axes))
        } else {
            unknown("with such an image")
        }
    }

    /// `OpImageTexelPointer`
    pub fn texel(&mut self, image: &'m str, coordinates: &'m str) -> Read<Pointer> {
        let (code, (buffer, axes), mut place) = (self.code, self.image(image)?, self.plain(coordinates)?.parts);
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
    pub fn write_texel(&mut self, texel: &Pointer, value: &Plain) -> Read {
        for (component, &part) in (0..4).zip(&value.parts) {
            self.code.push(Op::store(self.location(texel, 4 * component, 32)?, part));
        }
        Ok(())
    }

    /// `OpImageNAME`, which gives `count` words.
    pub fn on_image(&mut self, name: &str, count: u64, operands: &[&'m str]) -> Read<Vec<Operand>> {
        let code = self.code;
        match (name, operands) {
            ("Read", &[image, coordinates] | &[image, coordinates, "SignExtend" | "ZeroExtend"]) => {
                let texel = self.texel(image, coordinates)?;
                let places = (0..count.min(4)).map(|component| self.location(&texel, 4 * component, 32));
                places.map(|from| from.map(|from| code.result_of(|dest| Op::load(dest, from)))).collect()
            }
            ("QuerySize" | "QuerySizeLod", &[image, ..]) => {
                let (buffer, _) = self.image(image)?;
                let name = self.interface.buffers[buffer].name.clone();
                let sizes = (0..count).map(|axis| self.input(format!("{name}.size{axis}"), 10, ArgKind::Integer));
                sizes.map(|size| Ok(code.word(Add, size?, 1))).collect()
            }
            ("Fetch" | "SampleExplicitLod", &[image, coordinates, ref rest @ ..]) => {
                let ((buffer, _), coordinates) = (self.image(image)?, self.plain(coordinates)?.parts);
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
