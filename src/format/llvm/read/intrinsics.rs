//! The intrinsics that every target has.

use smallvec::smallvec;

use super::calls::Site;
use super::effects::Liberties;
use super::floats::{FUSES, FloatFlags, float_opcode};
use super::integers::integer_opcode;
use super::nvvm;
use super::reader::Reader;
use super::types::{Class, Scalar};
use super::values::Parts;
use super::{Read, Role, Use};
use crate::kernel::Opcode::{Add, Max, Min, Mul, Sub};
use crate::kernel::{FloatFormat, Operand};
use crate::lift::{Build, Rounding, classes};

/// Functions of floats that LLVM computes only as exactly as some library does.
const APPROXIMATE: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow powi";

/// The name without `llvm.`, and without the types after it, as in `.v4i32.p0`.
fn base_name(name: &str) -> &str {
    let is_type = |part: &str| {
        let rest = part.strip_prefix("bf").or(part.strip_prefix(['i', 'f', 'v', 'p']));
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut name = name.strip_prefix("llvm.").unwrap_or(name);
    while let Some((base, last)) = name.rsplit_once('.')
        && is_type(last)
    {
        name = base;
    }
    name
}

impl<'m> Reader<'m> {
    pub fn intrinsic(&mut self, site: &Site<'m>) -> Read<Parts> {
        let (name, at) = (base_name(site.callee.text), site.callee);
        if name.starts_with("experimental.convergence.") {
            return Ok(smallvec![self.new_token()]);
        }
        if let Some(parts) = self.resource_access(name, site)? {
            return Ok(parts);
        }
        if let Some(parts) = self.old_atomic(name, site)? {
            return Ok(parts);
        }
        let is_wide = |of: &Scalar| *of == Scalar::HALF_OF_WIDE;
        if site.result.iter().any(is_wide) || site.args.iter().any(|arg| arg.scalars.iter().any(is_wide)) {
            return self.unknown_intrinsic(site);
        }
        if let Some(parts) = self.masked_access(name, site)?.or_else(|| self.on_elements(name, site)) {
            return Ok(parts);
        }
        match (name, site.scalar(0)) {
            ("eh.typeid.for", Some((pointer, of))) => return Ok(smallvec![self.type_id(pointer, of.width)]),
            ("threadlocal.address", Some((pointer, _))) => return Ok(smallvec![pointer]),
            _ => {}
        }
        if let Some(parts) = self.gpu_intrinsic(name, site)? {
            self.knows_lanes = true;
            return Ok(parts);
        }
        let mut flags = FloatFlags::default();
        if site.scalars().any(|(_, of, _)| of.class == Class::Float) {
            flags = self.float_flags(&site.prefix.clone().and(&site.attributes));
        }
        if let Some(text) = at.text.strip_prefix("llvm.nvvm.").and_then(|name| nvvm::instruction(name, site)) {
            return self.inline_ptx(&text, site, |_| None, None);
        }
        if let Some(parts) = name.strip_prefix("amdgcn.").and_then(|name| self.amdgpu_arithmetic(name, site, flags)) {
            return Ok(parts);
        }
        if APPROXIMATE.split(' ').any(|known| known == name) {
            // A back end has only the hardware's functions. A pass knows more identities than a tolerance takes in.
            if !self.role.is_paired()
                && let Some(parts) = self.elementwise(name, site, flags)
            {
                return Ok(parts);
            }
            self.excuse(format!("`llvm.{name}` is treated as an unknown function of its arguments"));
            let arguments = self.shown_arguments(site);
            return Ok(self.hashed(site, &arguments));
        }
        if name == "fmuladd" {
            self.claim(FUSES);
        }
        if matches!(name, "stacksave" | "stackrestore") && matches!(self.role, Role::Alone(Use::Compare(Some(_)))) {
            self.excuse("the stack pointer, which the source reads or sets, is not modelled");
        }
        if name == "stacksave" && site.result.len() == 1 {
            // An alloca that runs again gives fresh memory anyway.
            return Ok(smallvec![Operand::Imm(0)]);
        }
        if self.effect(name, site)? {
            return Ok(Parts::new());
        }
        let parts = self.reduction(name, site, flags).or_else(|| self.elementwise(name, site, flags));
        parts.map_or_else(|| self.unknown_intrinsic(site), Ok)
    }

    /// An intrinsic with no result. Says whether `name` is one.
    fn effect(&mut self, name: &str, site: &Site<'m>) -> Read<bool> {
        let last = site.scalar(site.args.len().saturating_sub(1));
        match (name, last) {
            ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline", _) => {
                return self.transfer(name, site);
            }
            ("assume", Some((condition, _))) => {
                self.code.promise(condition, "the condition of an `llvm.assume` does not hold");
                if let Some(bundles) = site.attributes.get("[") {
                    self.assume_bundles(bundles)?;
                }
            }
            ("lifetime.start" | "lifetime.end", Some((pointer, _))) => {
                self.mark_lifetime(pointer, name.ends_with("start"))
            }
            // A listing has no caller that could see a trap, so an input that gets there shows nothing.
            ("trap" | "ubsantrap", _) if matches!(self.role, Role::Alone(Use::Compare(Some(_)))) => {
                self.code.unreachable()
            }
            ("trap" | "ubsantrap" | "debugtrap", _) => {
                let arguments = self.shown_arguments(site);
                self.event(site, &arguments, None)?;
                if name != "debugtrap" {
                    if !self.scopes[self.frame.scope].liberties.has(Liberties::NEVER_RETURN) {
                        self.code.promise(Operand::Imm(0), "a function that is `willreturn` traps");
                    }
                    self.depart();
                }
            }
            // A pass may merge these, but has to leave one.
            ("sideeffect", _) if self.role.is_paired() => self.first_call_is_event(site, &[])?,
            ("donothing" | "sideeffect" | "prefetch" | "fake.use" | "var.annotation" | "stackrestore", _) => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn reduction(&self, name: &str, site: &Site, flags: FloatFlags) -> Option<Parts> {
        let (code, name, of) = (self.code, name.strip_prefix("vector.reduce.")?, site.result.first()?);
        let (width, mut all) = (of.width, site.args.iter().flat_map(|arg| arg.parts.iter().copied()));
        let combine = |a, b| match (of.class, integer_opcode(name), float_opcode(name)) {
            (Class::Integer, Some(opcode), _) => Some(code.op(opcode, width, [a, b])),
            (Class::Integer, ..) => code.integer_intrinsic(name, width, width, &[a, b]),
            (Class::Pointer, ..) => None,
            (_, _, Some(opcode)) => Some(code.arithmetic(opcode, flags, of.format(), &[a, b])),
            _ if name.len() == 4 => {
                code.float_intrinsic(&format!("{}num", name.get(1..)?), flags, of.format(), &[a, b])
            }
            _ => code.float_intrinsic(name.get(1..)?, flags, of.format(), &[a, b]),
        };
        let first = all.next()?;
        Some(smallvec![all.try_fold(first, combine)?])
    }

    /// An intrinsic that works on each element of a vector by itself.
    fn elementwise(&self, name: &str, site: &Site, flags: FloatFlags) -> Option<Parts> {
        let (code, first) = (self.code, site.args.first()?);
        let (of, result) = (*first.scalars.first()?, *site.result.first()?);
        let (width, mut parts, mut second_results) = (of.width, Parts::new(), Parts::new());
        for index in 0..first.parts.len() {
            let args = site.args.iter().map(|arg| arg.parts.get(index).or(arg.parts.first()).copied());
            let args: Parts = args.collect::<Option<_>>()?;
            parts.push(match (of.class, name, &args[..]) {
                (Class::Float, "is.fpclass", &[a, Operand::Imm(classes)]) => code.has_class(a, of.format(), classes),
                (Class::Float, "fptosi.sat" | "fptoui.sat", &[a]) => {
                    code.saturated_integer(a, of.format(), result.width, name == "fptosi.sat")
                }
                (Class::Float, "ldexp", &[a, power]) => {
                    let power = code.resize_signed(power, site.args[1].scalars[0].width, 64);
                    let power = code.wide(Max, code.wide(Min, power, 1 << 16), -(1i64 << 16) as u64);
                    code.scaled(flags, a, code.resize(power, 64, 32), of.format())
                }
                (Class::Float, "frexp", &[a]) => {
                    let (fraction, power) = code.split_float(flags, a, of.format());
                    // That of an infinity or a NaN is unspecified.
                    let is_special = code.has_class(a, of.format(), classes::NANS | classes::INFINITIES);
                    second_results.push(code.resize_signed(
                        code.select(32, is_special, Operand::Undef, power),
                        32,
                        site.result.last()?.width,
                    ));
                    fraction
                }
                (Class::Float, "convert.to.fp16", &[a]) => code.float_cast(flags, a, of.format(), FloatFormat::Half),
                (Class::Integer, "convert.from.fp16", &[a]) => {
                    code.float_cast(flags, a, FloatFormat::Half, result.format())
                }
                (Class::Float, ..) => code.float_intrinsic(name, flags, of.format(), &args)?,
                (_, _, &[a, b]) if name.ends_with(".with.overflow") => {
                    let opcode = integer_opcode(name.get(1..4)?).filter(|opcode| matches!(opcode, Add | Sub | Mul))?;
                    let wrapped = code.op(opcode, width, [a, b]);
                    second_results.push(code.wraps(opcode, name.starts_with('s'), width, [a, b, wrapped]));
                    wrapped
                }
                _ => code.integer_intrinsic(name, width, result.width, &args)?,
            });
        }
        parts.extend(second_results);
        Some(parts)
    }
}
