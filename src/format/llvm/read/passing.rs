//! Describes how a function is called, for the readers of listings, which name no types.

use super::attributes::{Attributes, Signature};
use super::calls::Site;
use super::floats::denormal_modes;
use super::lex::{Kind, Token, readable};
use super::reader::Reader;
use super::types::{Class, Shape, Type};
use super::{Read, unsupported};
use crate::kernel::{self, Answers, Convention, Foreign, Part, Passing};

/// The index of each scalar of `of` in its vector, if it is in one. This recurses on the type, whose depth is bounded.
fn elements(of: &Type, all: &mut Vec<Option<u32>>) {
    match &of.shape {
        Shape::Scalar(_) => all.push(None),
        Shape::Wide => all.extend([None; 2]),
        &Shape::Vector(count, _) => all.extend((0..count as u32).map(Some)),
        Shape::Array(count, element) => {
            for _ in 0..*count {
                elements(element, all);
            }
        }
        Shape::Struct(fields) => {
            for (_, field) in fields {
                elements(field, all);
            }
        }
        Shape::Void | Shape::Other(_) => {}
    }
}

fn convention_of(prefix: &Attributes) -> Convention {
    const SHADERS: [&str; 6] = ["amdgpu_cs", "amdgpu_vs", "amdgpu_gs", "amdgpu_hs", "amdgpu_es", "amdgpu_ls"];
    let is_special =
        |word: &str| word.starts_with("amdgpu_") || (word.ends_with("cc") && !matches!(word, "ccc" | "fastcc"));
    if prefix.has_any(&SHADERS) {
        Convention::Shader
    } else if prefix.has("amdgpu_gfx") {
        Convention::GraphicsFunction
    } else if prefix.words().any(is_special) {
        Convention::Other
    } else {
        Convention::Function
    }
}

impl<'m> Reader<'m> {
    pub fn describe_call(&self, signature: &Signature<'m>) -> Read<kernel::Signature> {
        let at = signature.name;
        let mut parameters = Vec::new();
        for parameter in &signature.parameters {
            parameters.push(self.passing(&parameter.of, &parameter.attributes, at)?);
        }
        let [floats, doubles] = denormal_modes(&signature.attributes).map(|mode| match &*mode {
            "ieee,ieee" => Some(true),
            "preservesign,preservesign" => Some(false),
            _ => None,
        });
        Ok(kernel::Signature {
            convention: match signature.prefix.has("amdgpu_ps") {
                _ if self.convention.is_kernel => Convention::Kernel,
                true => Convention::PixelShader { wanted: self.wanted_inputs(signature) },
                false => convention_of(&signature.prefix),
            },
            callees: Vec::new(),
            parameters,
            result: self.passing(&signature.result, &signature.prefix, at)?,
            result_slots: self.convention.observed().result.map(|result| (result.buffer, result.slot_bytes)),
            keeps_subnormals: floats.zip(doubles).map(Into::into),
            is_ieee_mode: signature.attributes.text("amdgpu-ieee").map(|value| value == "true"),
        })
    }

    /// A bit for each input of a pixel shader that it uses, or that an attribute asks for.
    fn wanted_inputs(&self, signature: &Signature<'m>) -> u16 {
        let entry = self.module.functions.get(&readable(signature.name.text));
        let body = entry.and_then(|entry| Some(self.module.tokens(entry.body?..entry.end))).unwrap_or_default();
        let asked = signature.attributes.text("InitialPSInputAddr").and_then(|mask| match mask.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => mask.parse().ok(),
        });
        let (mut wanted, mut numbers, mut inputs) = (asked.unwrap_or(0) as u16, 0.., 0..16);
        for parameter in &signature.parameters {
            let name = match parameter.name.filter(|name| name.text.parse::<u32>().is_err()) {
                Some(name) => name.text.into(),
                None => numbers.next().unwrap_or(0).to_string(),
            };
            if !parameter.attributes.has("inreg")
                && let Some(input) = inputs.next()
                && body.iter().any(|token| token.kind == Kind::Local && token.text == name)
            {
                wanted |= 1 << input;
            }
        }
        wanted
    }

    /// Lets a listing's reader stand in for the callee of `site`, if that takes no pointer to memory which the back
    /// end lays out.
    pub fn describe_callee(&mut self, site: &Site<'m>, number: u64, answers: Answers) -> Read<()> {
        let (at, name) = (site.callee, readable(site.callee.text));
        let declared = self.module.functions.get(&name).map(|&entry| self.module.signature(entry)).transpose()?;
        let is_fixed = declared.is_some_and(|declared| declared.parameters.len() == site.args.len());
        let is_laid_out = site.scalars().any(|(_, of, _)| of.is_pointer() && !matches!(of.space, 1 | 4));
        if !is_fixed || is_laid_out || convention_of(&site.prefix) != Convention::Function {
            return Ok(());
        }
        let parameters =
            site.args.iter().zip(&site.parameters).map(|(arg, attributes)| self.passing(&arg.of, attributes, at));
        let (parameters, result) =
            (parameters.collect::<Read<_>>()?, self.passing(&site.result_type, &site.prefix, at)?);
        let callee = Foreign { name: name.into(), number, parameters, result, answers };
        if let Some(signature) = &mut self.convention.interface.signature
            && !signature.callees.iter().any(|known| known.name == callee.name)
        {
            std::sync::Arc::make_mut(signature).callees.push(callee);
        }
        Ok(())
    }

    fn passing(&self, of: &Type, attributes: &Attributes<'m>, at: &Token) -> Read<Passing> {
        let (fields, mut indices, mut parts) = (of.fields(at)?, Vec::new(), Vec::new());
        elements(of, &mut indices);
        for ((bit_offset, scalar), element) in fields.into_iter().zip(indices) {
            if scalar.is_pointer() && scalar.space == 6 {
                return Err(unsupported(at, "against a listing, a 32-bit pointer to constant memory"));
            }
            let (is_float, is_pointer) = (scalar.class == Class::Float, scalar.is_pointer());
            parts.push(Part { bit_offset, width: scalar.width, is_float, is_pointer, element });
        }
        let mut copied_bytes = None;
        if let Some(mut cursor) = attributes.get("byval").or(attributes.get("byref")) {
            cursor.expect("(")?;
            copied_bytes = Some(self.module.read_type(&mut cursor)?.size(at)?);
        }
        let extends_sign = attributes.has_any(&["signext", "zeroext"]).then(|| attributes.has("signext"));
        Ok(Passing { parts, is_in_scalar_registers: attributes.has("inreg"), extends_sign, copied_bytes })
    }
}
