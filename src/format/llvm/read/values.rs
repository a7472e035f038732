//! Operands: named values and constants.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::instructions::is_cast;
use super::integers::integer_opcode;
use super::lex::{Cursor, Kind, Token, unescape};
use super::reader::Reader;
use super::types::{Class, NESTING, Scalar, Scalars, Shape, Type, too_deep};
use super::{Read, unsupported};
use crate::kernel::{FloatFormat, Operand, Operand::Imm, low_bits};

/// The scalars of one value, in order.
pub type Parts = SmallVec<[Operand; 2]>;

#[derive(Clone)]
pub struct Typed {
    pub of: Type,
    pub scalars: Scalars,
    pub parts: Parts,
}

pub struct Local<'m> {
    scalars: Scalars,
    parts: Parts,
    /// Its first use, as long as it has no definition.
    pub awaited: Option<&'m Token<'m>>,
}

impl Local<'_> {
    pub fn scalar(&self) -> Option<Scalar> {
        if let [only] = self.scalars[..] { Some(only) } else { None }
    }
}

pub fn is_expression(word: &str) -> bool {
    is_cast(word) || integer_opcode(word).is_some() || matches!(word, "getelementptr" | "icmp" | "select")
}

const UNSUPPORTED_VALUES: [&str; 6] = ["asm", "dso_local_equivalent", "no_cfi", "ptrauth", "fcmp", "extractelement"];

/// Whether a word starts a value, and so is no attribute.
pub fn starts_value(token: &Token) -> bool {
    let word = token.text;
    word.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+')
        || word.starts_with("u0x")
        || matches!(word, "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer" | "splat" | "c" | "none")
        || word == "blockaddress"
        || is_expression(word)
        || UNSUPPORTED_VALUES.contains(&word)
}

/// A hexadecimal float has the bits of a double, unless a letter says that they are those of a narrow format.
fn float_literal(text: &str, format: FloatFormat) -> Option<u64> {
    let Some(digits) = text.strip_prefix("0x") else { return Some(format.bits(text.parse().ok()?)) };
    if let Some(own) = digits.strip_prefix(['H', 'R']) {
        return u16::from_str_radix(own, 16).ok().map(u64::from);
    }
    let bits = u64::from_str_radix(digits, 16).ok()?;
    let (value, fraction) = (f64::from_bits(bits), format.fraction_bits());
    if !value.is_nan() {
        return Some(format.bits(value));
    }
    let (sign, payload) = ((bits >> 63) * format.sign_bit(), (bits & low_bits(52)) >> (52 - fraction));
    Some(sign | format.bits(f64::INFINITY) | payload)
}

fn wide_literal(text: &str) -> Option<u128> {
    match text.strip_prefix("u0x") {
        Some(digits) => u128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().or(text.parse::<i128>().ok().map(i128::cast_unsigned)),
    }
}

impl<'m> Reader<'m> {
    /// A name stands for the operands of its definition. That is sound in SSA: on the way from a definition to
    /// a use, nothing that the definition read can change without the definition running again.
    pub fn define(&mut self, name: Cow<'m, str>, at: &Token, scalars: Scalars, parts: Parts) -> Read<()> {
        let Some(local) = self.frame.locals.get_mut(&name) else {
            self.frame.locals.insert(name, Local { scalars, parts, awaited: None });
            return Ok(());
        };
        match local.awaited.take() {
            None => return Err(at.error(format!("`%{name}` is defined twice")).into()),
            Some(used) if local.scalars != scalars => return Err(another_type(used)),
            Some(_) => {}
        }
        for ((&awaited, part), scalar) in local.parts.iter().zip(parts).zip(scalars) {
            if let Operand::Reg(reg) = awaited {
                self.code.assign(reg, part, scalar.width);
            }
        }
        Ok(())
    }

    pub fn typed(&mut self, cursor: &mut Cursor<'m>) -> Read<Typed> {
        let of = self.module.read_type(cursor)?;
        self.of_type(of, cursor)
    }

    pub fn of_type(&mut self, of: Type, cursor: &mut Cursor<'m>) -> Read<Typed> {
        Ok(Typed { scalars: of.scalars(cursor.peek())?, parts: self.value(&of, cursor)?, of })
    }

    /// Reads a comma, then a type and a value.
    pub fn next_typed(&mut self, cursor: &mut Cursor<'m>) -> Read<Typed> {
        cursor.expect(",")?;
        self.typed(cursor)
    }

    pub fn scalar(&mut self, cursor: &mut Cursor<'m>) -> Read<(Operand, Scalar)> {
        let (at, value) = (*cursor, self.typed(cursor)?);
        match value.of.shape {
            Shape::Scalar(scalar) => Ok((value.parts[0], scalar)),
            Shape::Wide => Err(unsupported(at.peek(), "this use of `i128`")),
            _ => Err(at.expected("a scalar").into()),
        }
    }

    pub fn value(&mut self, of: &Type, cursor: &mut Cursor<'m>) -> Read<Parts> {
        if self.nesting == NESTING {
            return Err(too_deep(cursor.peek()));
        }
        let (at, scalars) = (cursor.peek(), of.scalars(cursor.peek())?);
        self.spend(scalars.len(), at)?;
        self.nesting += 1;
        let parts = self.untested_value(of, &scalars, cursor);
        self.nesting -= 1;
        let parts = parts?;
        if parts.len() == scalars.len() { Ok(parts) } else { Err(another_type(at)) }
    }

    fn untested_value(&mut self, of: &Type, scalars: &Scalars, cursor: &mut Cursor<'m>) -> Read<Parts> {
        let (code, start, token) = (self.code, *cursor, cursor.take());
        let all = |operand| smallvec![operand; scalars.len()];
        Ok(match (token.kind, token.text, &of.shape) {
            (Kind::Local, name, _) => {
                let local = self.frame.locals.entry(name.into()).or_insert_with(|| {
                    let stem = code.stem.replace(name.into());
                    let parts = scalars.iter().map(|_| code.register().into()).collect();
                    code.stem.replace(stem);
                    Local { scalars: scalars.clone(), parts, awaited: Some(token) }
                });
                if local.scalars == *scalars { local.parts.clone() } else { return Err(another_type(token)) }
            }
            (Kind::Global, _, &Shape::Scalar(Scalar { class: Class::Pointer, width, .. })) => {
                let buffer = self.global(token)?;
                all(self.start_of(buffer, width))
            }
            (Kind::Word, "undef", _) => all(Operand::Undef),
            (Kind::Word, "poison", _) => all(Operand::Poison),
            (Kind::Word, "zeroinitializer" | "null" | "none", _) => all(Imm(0)),
            (Kind::Word, "splat", _) => {
                cursor.expect("(")?;
                let (element, _) = self.scalar(cursor)?;
                cursor.expect(")")?;
                all(element)
            }
            (Kind::Word, "c", _) => unescape(cursor.of_kind(Kind::Text, "a string")?.text)
                .into_iter()
                .map(|byte| Imm(byte.into()))
                .collect(),
            (Kind::Word, "blockaddress", _) => all(self.block_address(token, cursor)?),
            (Kind::Word, word, _) if is_expression(word) => self.expression(token, cursor)?,
            (Kind::Word, word, _) if UNSUPPORTED_VALUES.contains(&word) => {
                return Err(unsupported(token, format!("the constant `{word}`")));
            }
            (Kind::Word, word, &Shape::Scalar(of @ Scalar { class: Class::Float, .. })) => {
                all(Imm(float_literal(word, of.format()).ok_or_else(|| start.expected("a float"))?))
            }
            (Kind::Word, word, Shape::Wide) => {
                let value = wide_literal(word).ok_or_else(|| start.expected("a number"))?;
                smallvec![Imm(value as u64), Imm((value >> 64) as u64)]
            }
            (Kind::Word, _, Shape::Scalar(scalar)) => all(Imm({ start }.number()? & low_bits(scalar.width))),
            (Kind::Punctuation, "<" | "[" | "{", _) => {
                let packed = token.is("<") && cursor.eat("{");
                let close = if packed { "}" } else { closing(token) };
                let mut parts = Parts::new();
                while parts.len() <= scalars.len() && cursor.next_item(close)? {
                    parts.extend(self.typed(cursor)?.parts);
                }
                if packed {
                    cursor.expect(">")?;
                }
                parts
            }
            _ => return Err(start.expected("a value").into()),
        })
    }
}

pub fn closing(open: &Token) -> &'static str {
    match open.text {
        "<" => ">",
        "[" => "]",
        _ => "}",
    }
}

pub fn another_type(at: &Token) -> super::Refusal {
    at.error("this value has another type than its use needs").into()
}
