//! The instructions that are no control flow: which rule each has.

use super::memory::Pointer;
use super::reader::{Plain, Read, Reader, Value, invalid, unknown};
use super::syntax::Instruction;
use super::types::scalar;
use super::{arithmetic, composites, extended, subgroups};
use crate::kernel::Operand;

/// An instruction that gives the value `id` of the type `of`, and does nothing else to memory.
pub fn compute<'m>(r: &mut Reader<'m>, id: &'m str, name: &str, of: &'m str, operands: &[&'m str]) -> Read<Plain> {
    let of = r.type_of(of)?;
    let parts = match (name, operands) {
        ("ExtInst", &[set, name, ref operands @ ..]) if r.definition(set)?.operands == ["\"GLSL.std.450\""] => {
            extended::compute(r, id, name, &of, operands)?
        }
        ("ArrayLength", &[block, _]) => {
            let block = r.pointer(block)?;
            vec![r.array_length(&block)?]
        }
        _ if name.starts_with("GroupNonUniform") => {
            subgroups::compute(r, &name["GroupNonUniform".len()..], &of, operands)?
        }
        _ if name.starts_with("Image") && of.element()?.width == 32 => {
            r.on_image(&name["Image".len()..], &of, operands)?
        }
        _ => match composites::compute(r, name, &of, operands)? {
            Some(parts) => parts,
            None => arithmetic::compute(r, id, name, &of, operands)?,
        },
    };
    if parts.len() as u64 == of.scalars { Ok(Plain { of, parts }) } else { invalid("its result has another type") }
}

/// A pointer, with what the memory operands of its access add.
fn accessed<'m>(r: &mut Reader<'m>, id: &'m str, manner: &[&str]) -> Read<Pointer> {
    let (pointer, is_volatile) = (r.pointer(id)?, manner.first().is_some_and(|mask| mask.contains("Volatile")));
    Ok(Pointer { is_volatile: pointer.is_volatile || is_volatile, ..pointer })
}

fn effect<'m>(r: &mut Reader<'m>, name: &str, operands: &[&'m str]) -> Read {
    match (name, operands) {
        ("Nop" | "MemoryBarrier" | "LifetimeStart" | "LifetimeStop", _) => Ok(()),
        ("Store", &[to, value, ref manner @ ..]) => {
            let (to, value) = (accessed(r, to, manner)?, r.plain(value)?);
            r.store(&to, &value)
        }
        ("CopyMemory", &[to, from, ref manner @ ..]) => {
            let (to, from) = (accessed(r, to, manner)?, accessed(r, from, manner)?);
            r.store(&to, &Plain { parts: r.load(&from)?, of: from.of })
        }
        ("ControlBarrier", &[scope, _, _]) => r.barrier(scope),
        ("AtomicStore", &[pointer, _, _, value]) => {
            let pointer = r.pointer(pointer)?;
            r.atomic("Store", &pointer, &[value]).map(drop)
        }
        ("ImageWrite", &[image, place, value] | &[image, place, value, "SignExtend" | "ZeroExtend"]) => {
            let value = r.plain(value)?;
            r.write_texel(image, place, &value)
        }
        _ => unknown(""),
    }
}

fn result<'m>(r: &mut Reader<'m>, id: &'m str, name: &str, of: &'m str, operands: &[&'m str]) -> Read<Value> {
    Ok(match (name, operands) {
        ("CopyObject" | "SampledImage" | "Image", &[value, ..]) => r.value(value)?,
        ("Undef", []) => Value::Plain(r.filled(of, Operand::Undef)?),
        ("Load", &[from, ref manner @ ..]) => match r.value(from)? {
            Value::Pointer(_) => {
                let from = accessed(r, from, manner)?;
                Value::Plain(Plain { parts: r.load(&from)?, of: from.of })
            }
            image @ Value::Image(..) => image,
            _ if r.definition(of)?.name == "TypeSampler" => Value::Other,
            _ => return unknown("with such a pointer"),
        },
        ("AccessChain" | "InBoundsAccessChain", &[base, ref indices @ ..]) => {
            let base = r.pointer(base)?;
            Value::Pointer(indices.iter().try_fold(base, |whole, index| r.part_at(whole, index))?)
        }
        ("ImageTexelPointer", &[image, place, _]) => Value::Pointer(r.texel(image, place)?),
        ("FunctionCall", &[function, ref arguments @ ..]) => Value::Plain(r.call(of, function, arguments)?),
        // Debug information.
        ("ExtInst", &[set, ..]) if r.definition(set)?.operands.concat().starts_with("\"NonSemantic.") => Value::Other,
        (_, &[pointer, _, _, ref rest @ ..]) if name.starts_with("Atomic") => {
            let pointer = r.pointer(pointer)?;
            Value::Plain(Plain {
                parts: vec![r.atomic(&name["Atomic".len()..], &pointer, rest)?],
                of: scalar(pointer.of.element()?),
            })
        }
        _ => Value::Plain(compute(r, id, name, of, operands)?),
    })
}

pub fn decode<'m>(r: &mut Reader<'m>, instruction: &'m Instruction<'m>) -> Read {
    let value = match (instruction.result, instruction.name, &instruction.operands[..]) {
        (None, name, operands) => return effect(r, name, operands),
        (Some(id), "Variable", operands) => r.variable(id, operands)?,
        (Some(id), name, &[of, ref operands @ ..]) => result(r, id, name, of, operands)?,
        (Some(_), ..) => return invalid("a result needs a type"),
    };
    r.locals.extend(instruction.result.map(|id| (id, value)));
    Ok(())
}
