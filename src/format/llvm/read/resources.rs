//! The intrinsics that go through one of AMD's buffer resources, in a function that is compared with its listing.

use super::calls::Site;
use super::convention::open_buffer;
use super::memory::{Padding, location};
use super::reader::Reader;
use super::types::Shape;
use super::values::Parts;
use super::{Read, Role, Use};
use crate::kernel::Opcode::*;
use crate::kernel::{Atomic, Op};
use crate::lift::{Build, RESOURCES, Resource, SCRATCH_DESCRIPTOR};

/// LLVM's name for the operation of `llvm.amdgcn.raw.buffer.atomic.NAME`.
fn operation(name: &str) -> &str {
    match name {
        "swap" => "xchg",
        "smin" => "min",
        "smax" => "max",
        "inc" => "uinc_wrap",
        "dec" => "udec_wrap",
        other => other,
    }
}

impl<'m> Reader<'m> {
    /// `None` if `llvm.NAME` is no such intrinsic, or one that is not modelled.
    pub fn resource_access(&mut self, name: &str, site: &Site<'m>) -> Read<Option<Parts>> {
        let Some((kind, action)) = name.strip_prefix("amdgcn.").and_then(|name| name.split_once(".buffer.")) else {
            return Ok(None);
        };
        let (code, has_index) = (self.code, kind.starts_with("struct"));
        let is_compared = matches!(self.role, Role::Alone(Use::Compare(Some(_))));
        // The data come first. Then the descriptor, the index, two offsets, and what concerns caches.
        let data_count = site.args.len().checked_sub(4 + usize::from(has_index));
        let (Some(data_count), true) = (data_count, is_compared && (has_index || kind.starts_with("raw"))) else {
            return Ok(None);
        };
        let (data, place) = site.args.split_at(data_count);
        let (descriptor, offsets) = (&place[0], &place[place.len() - 3..]);
        let moved = data.first().map_or(&site.result_type, |data| &data.of).fields(site.callee)?;
        let is_plain = !moved.is_empty() && moved.iter().all(|(_, of)| of.width.is_multiple_of(8) && !of.is_pointer());
        // A result that is a struct ends in a status.
        let has_status = matches!(site.result_type.shape, Shape::Struct(_));
        if !is_plain || has_status || place.iter().any(|arg| arg.parts.is_empty()) {
            return Ok(None);
        }
        let halves = code.repack(&descriptor.parts, descriptor.scalars[0].width, 2, 64);
        let offset = code.word(Add, offsets[0].parts[0], offsets[1].parts[0]);
        code.limit(code.word(Ltu, offset, 0xffff_ff00), "an offset into a buffer resource wraps");
        code.limit(
            code.wide(Ne, halves[1], SCRATCH_DESCRIPTOR),
            "a resource is the one that stands for scratch memory",
        );
        let index = has_index.then(|| place[1].parts[0]);
        let resource =
            Resource { descriptor: [halves[0], halves[1]], index, offset, is_formatted: action.ends_with(".format") };
        let pointer = resource.pointer(code, self.convention.shared_buffer(RESOURCES, site.callee, open_buffer)?);
        self.knows_lanes = true;

        let (of, width) = (moved[0].1, moved[0].1.width);
        let is_one_word = moved.len() == 1 && matches!(width, 32 | 64);
        Ok(match (action.trim_end_matches(".format"), data) {
            ("load", []) => Some(code.load(pointer, &moved, Padding::Zero, false)),
            ("store", [value]) => {
                code.store(pointer, &moved, &value.parts, Padding::Zero, false);
                Some(Parts::new())
            }
            (action, [value, expected @ ..]) if action.starts_with("atomic.") && is_one_word => {
                code.promise(code.is_aligned(pointer, (width / 8).into()), "an atomic has a misaligned address");
                self.doubt_float_atomic(of);
                let (place, value) = (location(pointer, width, false), value.parts[0]);
                let old = match expected {
                    [expected] => {
                        Some(code.result_of(|old| Op::atomic(old, Atomic::Cas, place, &[expected.parts[0], value])))
                    }
                    _ => code.read_modify_write(operation(&action["atomic.".len()..]), place, value, of),
                };
                old.map(|old| Parts::from_elem(old, 1))
            }
            _ => None,
        })
    }
}
