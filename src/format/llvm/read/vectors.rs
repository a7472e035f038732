//! The intrinsics that a vectorizer makes: masked accesses, and those that move elements.

use super::Read;
use super::calls::Site;
use super::effects::Access;
use super::memory::Padding;
use super::reader::Reader;
use super::values::{Parts, Typed};
use crate::kernel::{Opcode::*, Operand, Operand::Imm};
use crate::lift::Build;

/// The operands of a masked access.
struct Masked<'s> {
    pointers: &'s Typed,
    align: u64,
    mask: &'s Typed,
    /// What is stored, or what an element is that is not loaded.
    values: &'s Typed,
    is_store: bool,
}

/// LLVM 22 has moved the alignment from an operand to an attribute.
fn masked<'s>(name: &str, site: &'s Site) -> Option<Masked<'s>> {
    let is_store = matches!(name, "store" | "scatter");
    let (values, pointers, rest) = match (name, &site.args[..]) {
        ("load" | "gather", [pointers, rest @ .., values]) | ("store" | "scatter", [values, pointers, rest @ ..]) => {
            (values, pointers, rest)
        }
        _ => return None,
    };
    let (align, mask) = match rest {
        [mask] => (site.parameters[usize::from(is_store)].align().unwrap_or(1), mask),
        [Typed { parts, .. }, mask] => (if let [Imm(align)] = parts[..] { align.max(1) } else { return None }, mask),
        _ => return None,
    };
    let count = values.parts.len();
    let fits = mask.parts.len() == count
        && [1, count].contains(&pointers.parts.len())
        && pointers.scalars.iter().all(|of| of.is_pointer())
        && values.scalars.iter().all(|of| of.width.is_multiple_of(8));
    (fits && align.is_power_of_two()).then_some(Masked { pointers, align, mask, values, is_store })
}

impl<'m> Reader<'m> {
    /// `None` if `llvm.NAME` is no masked access.
    pub fn masked_access(&mut self, name: &str, site: &Site<'m>) -> Read<Option<Parts>> {
        let Some(Masked { pointers, align, mask, values, is_store }) =
            name.strip_prefix("masked.").and_then(|name| masked(name, site))
        else {
            return Ok(None);
        };
        let (code, of_pointer, mut results) = (self.code, pointers.scalars[0], Parts::new());
        for (index, (&value, &of)) in values.parts.iter().zip(&values.scalars).enumerate() {
            let bytes = u64::from(of.width / 8);
            let (start, offset) = match pointers.parts[..] {
                [start] => (start, bytes * index as u64),
                _ => (pointers.parts[index], 0),
            };
            let result = code.copy_of(value, of.width);
            code.only_if(mask.parts[index], || {
                self.lose_track(start, of_pointer);
                self.lose_track(value, of);
                let pointer = if offset == 0 { start } else { code.op(Add, of_pointer.width, [start, Imm(offset)]) };
                let (target, fields) = (self.target(pointer, of_pointer, site.callee)?, [(0, of)]);
                if is_store {
                    code.store(target.address, &fields, &[value], Padding::Zero, false);
                    self.stored_value(value, of, target);
                } else {
                    code.assign(result, code.load(target.address, &fields, Padding::Zero, false)[0], of.width);
                }
                let access = if is_store { Access::WRITE } else { Access::READ };
                self.accessed(target, Imm(bytes), 1 << (align | offset).trailing_zeros(), access);
                self.note_aliasing(&site.attributes, target, Imm(bytes), access);
                Read::Ok(())
            })?;
            results.extend((!is_store).then_some(Operand::from(result)));
        }
        Ok(Some(results))
    }

    /// `None` if `llvm.NAME` does more than to move or count elements.
    pub fn on_elements(&self, name: &str, site: &Site) -> Option<Parts> {
        let (code, name) = (self.code, name.strip_prefix("experimental.").unwrap_or(name));
        let literal = |position| if let Some((Imm(bits), _)) = site.scalar(position) { Some(bits) } else { None };
        let (count, first) = (site.result.len(), site.args.first().map_or(&[][..], |arg| &arg.parts));
        Some(match name {
            "stepvector" => (0..count as u64).map(Imm).collect(),
            "vector.reverse" => first.iter().rev().copied().collect(),
            "vector.extract" => Parts::from_slice(first.get(literal(1)? as usize..)?.get(..count)?),
            "vector.insert" => {
                let (mut whole, new) = (Parts::from_slice(first), &site.args.get(1)?.parts);
                whole.get_mut(literal(2)? as usize..)?.get_mut(..new.len())?.copy_from_slice(new);
                whole
            }
            "get.active.lane.mask" => {
                let ((base, of), (end, _)) = (site.scalar(0)?, site.scalar(1)?);
                let left = code.op(Sub, of.width, [code.op(Maxu, of.width, [base, end]), base]);
                (0..count as u64).map(|index| code.wide(Ltu, Imm(index), left)).collect()
            }
            _ => return None,
        })
    }
}
