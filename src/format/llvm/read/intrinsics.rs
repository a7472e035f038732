//! The intrinsics that every target has.

use smallvec::smallvec;

use super::calls::Site;
use super::floats::float_opcode;
use super::function::Reader;
use super::integers::integer_opcode;
use super::types::Class;
use super::values::Parts;
use super::{Read, unsupported};
use crate::kernel::{Opcode::Add, Opcode::Mul, Opcode::Sub, Operand};

/// Functions of floats that LLVM computes only as exactly as some library does.
const APPROXIMATE: &str =
    "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow powi ldexp";

/// The name without `llvm.`, and without the types after it, as in `.v4i32.p0`.
fn base_name(name: &str) -> &str {
    let is_type = |part: &str| {
        let rest = part.strip_prefix(['i', 'f', 'v', 'p']);
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut name = name.strip_prefix("llvm.").unwrap_or(name);
    while let Some((base, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = base;
    }
    name
}

impl<'m> Reader<'m> {
    pub fn intrinsic(&mut self, site: &Site<'m>) -> Read<Parts> {
        let (name, at) = (base_name(site.callee.text), site.callee);
        if let Some(parts) = self.gpu_intrinsic(name, site)? {
            self.traits.knows_lanes = true;
            return Ok(parts);
        }
        if APPROXIMATE.split(' ').any(|known| known == name) {
            self.doubt(|| format!("`llvm.{name}` is treated as an unknown function of its arguments"));
            return Ok(self.hashed(site));
        }
        if matches!(name, "trap" | "ubsantrap" | "debugtrap") {
            self.event(site)?;
            (name != "debugtrap").then(|| self.stop());
            return Ok(Parts::new());
        }
        let parts = self.effect(name, site).map(|()| Parts::new());
        let parts = parts.or_else(|| self.reduction(name, site)).or_else(|| self.elementwise(name, site));
        parts.ok_or_else(|| unsupported(at, format!("the intrinsic `{}`", at.text)))
    }

    /// An intrinsic with no result.
    fn effect(&mut self, name: &str, site: &Site) -> Option<()> {
        let code = self.code;
        let arg = |position: usize| {
            let arg = site.args.get(position)?;
            let (&part, of) = (arg.parts.first()?, arg.scalars.first()?);
            Some(if of.class == Class::Pointer { code.convert_pointer(part, of.width, 64) } else { part })
        };
        let is_volatile = || arg(3) == Some(Operand::Imm(1));
        match name {
            "assume" => code.assume(arg(0)?),
            "donothing" | "sideeffect" | "prefetch" | "fake.use" | "var.annotation" | "lifetime.end" => {}
            "lifetime.start" => {
                let last = site.args.len().checked_sub(1)?;
                let given = arg(0).and_then(|size| code.literal(size)).filter(|&size| last == 1 && size >> 32 == 0);
                if let Some(bytes) = self.stack_objects.get(site.args[last].parts.first()?).copied().or(given) {
                    code.forget(arg(last)?, bytes);
                }
            }
            "memcpy" | "memcpy.inline" | "memmove" => code.copy(arg(0)?, arg(1)?, arg(2)?, is_volatile()),
            "memset" | "memset.inline" => code.fill(arg(0)?, arg(1)?, arg(2)?, is_volatile()),
            _ => return None,
        }
        self.traits.stores |= name.starts_with("mem");
        Some(())
    }

    fn reduction(&self, name: &str, site: &Site) -> Option<Parts> {
        let (code, name, of) = (self.code, name.strip_prefix("vector.reduce.")?, site.result.first()?);
        let (width, mut all) = (of.width, site.args.iter().flat_map(|arg| arg.parts.iter().copied()));
        let combine = |a, b| match (of.class, integer_opcode(name), float_opcode(name)) {
            (Class::Integer, Some(opcode), _) => Some(code.op(opcode, width, [a, b])),
            (Class::Integer, ..) => code.integer_intrinsic(name, width, width, &[a, b]),
            (_, _, Some(opcode)) => Some(code.any_nan(code.op(opcode, width, [a, b]), width)),
            _ if name.len() == 4 => code.float_intrinsic(&format!("{}num", name.get(1..)?), width, &[a, b]),
            _ => code.float_intrinsic(name.get(1..)?, width, &[a, b]),
        };
        let first = all.next()?;
        Some(smallvec![self.passed_on(&site.attributes, *of, all.try_fold(first, combine)?)])
    }

    /// An intrinsic that works on each element of a vector by itself.
    fn elementwise(&self, name: &str, site: &Site) -> Option<Parts> {
        let (code, first) = (self.code, site.args.first()?);
        let (of, result) = (*first.scalars.first()?, *site.result.first()?);
        let (width, mut parts, mut overflows) = (of.width, Parts::new(), Parts::new());
        for index in 0..first.parts.len() {
            let args = site.args.iter().map(|arg| arg.parts.get(index).or(arg.parts.first()).copied());
            let args: Parts = args.collect::<Option<_>>()?;
            parts.push(match (of.class, name, &args[..]) {
                (Class::Float, "is.fpclass", &[a, Operand::Imm(classes)]) => code.is_in_classes(a, width, classes),
                (Class::Float, "fptosi.sat" | "fptoui.sat", &[a]) => {
                    code.float_to_integer(a, width, result.width, name == "fptosi.sat", true)
                }
                (Class::Float, ..) => {
                    code.under_flags(&site.attributes, width, code.float_intrinsic(name, width, &args)?, &args)
                }
                (_, _, &[a, b]) if name.ends_with(".with.overflow") => {
                    let opcode = integer_opcode(name.get(1..4)?).filter(|opcode| matches!(opcode, Add | Sub | Mul))?;
                    let wrapped = code.op(opcode, width, [a, b]);
                    overflows.push(code.wraps(opcode, name.starts_with('s'), width, [a, b, wrapped]));
                    wrapped
                }
                _ => code.integer_intrinsic(name, width, result.width, &args)?,
            });
        }
        parts.extend(overflows);
        Some(parts)
    }
}
