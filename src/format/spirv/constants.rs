//! Constants. One that can be specialized has its default value.

use super::reader::{Plain, Read, Reader, Value, invalid, unknown};
use super::syntax::Instruction;
use super::table;
use super::types::Scalar;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{FloatFormat, low_bits};
use crate::lift::Build;

/// `0x1.8p+3`. The exponent past the largest is that of infinities and NaNs.
fn hexadecimal_float(text: &str, format: FloatFormat) -> Option<u64> {
    let (digits, power) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (digits, power) = (u64::from_str_radix(&[whole, fraction].concat(), 16).ok()?, power.parse::<i16>().ok()?);
    let (places, infinity) = (4 * fraction.len() as i32, format.bits(f64::INFINITY));
    if i64::from(power) > (infinity >> format.fraction_bits()) as i64 / 2 {
        let payload = libm::ldexp(digits as f64, i32::from(format.fraction_bits()) - places) as u64;
        return Some(infinity | (payload & low_bits(format.fraction_bits())));
    }
    Some(format.bits(libm::ldexp(digits as f64, i32::from(power) - places)))
}

pub fn integer(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().or(text.parse().ok().map(i64::cast_unsigned)),
    }
}

fn bits(text: &str, of: Scalar) -> Option<u64> {
    let Ok(format) = of.format() else { return integer(text) };
    let (sign, magnitude) = text.strip_prefix('-').map_or((0, text), |rest| (format.sign_bit(), rest));
    match (text.strip_prefix('!'), magnitude.strip_prefix("0x")) {
        (Some(bits), _) => integer(bits),
        (_, Some(digits)) => Some(sign | hexadecimal_float(digits, format)?),
        _ if format == FloatFormat::Single => Some(text.parse::<f32>().ok()?.to_bits().into()),
        _ => Some(format.bits(text.parse().ok()?)),
    }
}

impl<'m> Reader<'m> {
    /// A value of the type `of` whose scalars are all `fill`.
    pub fn filled(&mut self, of: &'m str, fill: Operand) -> Read<Plain> {
        let of = self.type_of(of)?;
        let parts = of.fields()?.into_iter().map(|(_, scalar)| self.code.resize(fill, 64, scalar.width)).collect();
        Ok(Plain { of, parts })
    }

    /// What the module defines outside its functions.
    pub fn global(&mut self, id: &'m str, definition: &'m Instruction<'m>) -> Read<Value> {
        let name = definition.name.strip_prefix("Spec").unwrap_or(definition.name);
        Ok(Value::Plain(match (name, &definition.operands[..]) {
            ("Variable", operands) => return self.variable(id, operands),
            ("ConstantTrue", &[of]) => self.filled(of, Imm(1))?,
            ("ConstantFalse" | "ConstantNull", &[of]) => self.filled(of, Imm(0))?,
            ("Undef", &[of]) => self.filled(of, Operand::Undef)?,
            ("Constant", &[of, text]) => {
                let bits = bits(text, self.type_of(of)?.element()?);
                self.filled(of, bits.map_or_else(|| invalid(format!("`{text}` is no number")), |bits| Ok(Imm(bits)))?)?
            }
            ("ConstantComposite", &[of, ref parts @ ..]) => table::compute(self, id, "CompositeConstruct", of, parts)?,
            ("ConstantOp", &[of, name, ref operands @ ..]) => table::compute(self, id, name, of, operands)?,
            _ => return unknown(format!("with `Op{}`", definition.name)),
        }))
    }
}
