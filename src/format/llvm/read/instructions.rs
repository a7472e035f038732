//! Instructions that compute, and the constant expressions that mirror them.

use smallvec::smallvec;

use super::attributes::Attributes;
use super::floats::{FloatFlags, float_opcode};
use super::integers::integer_opcode;
use super::lex::{Cursor, Kind, Token};
use super::reader::Reader;
use super::types::{Class, Scalar, Scalars, Shape};
use super::values::{Parts, Typed, another_type, is_expression};
use super::{Read, Role, Use, unsupported};
use crate::kernel::{Opcode::*, Operand, Operand::Imm, low_bits};
use crate::lift::{Build, Floats, Rounding};

/// What an instruction gives.
pub type Made = (Scalars, Parts);

pub fn is_cast(word: &str) -> bool {
    let on_floats = matches!(word, "fptrunc" | "fpext" | "fptosi" | "fptoui" | "sitofp" | "uitofp");
    let on_pointers = matches!(word, "ptrtoint" | "ptrtoaddr" | "inttoptr" | "addrspacecast");
    on_floats || on_pointers || matches!(word, "trunc" | "zext" | "sext" | "bitcast")
}

const UNSUPPORTED_INSTRUCTIONS: [&str; 7] =
    ["callbr", "catchswitch", "catchpad", "catchret", "cleanuppad", "cleanupret", "va_arg"];

/// Whether a word starts an instruction that gives a value. That may follow another on one line, with no name.
pub fn is_instruction(token: &Token) -> bool {
    let on_parts = ["extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue"];
    token.kind == Kind::Word
        && (is_expression(token.text)
            || float_opcode(token.text).is_some()
            || on_parts.contains(&token.text)
            || matches!(token.text, "alloca" | "phi" | "freeze" | "fneg" | "fcmp"))
}

/// The element of a scalar or a vector, if it is of `class`.
pub fn element(value: &Typed, class: Option<Class>, at: &Token) -> Read<Scalar> {
    match value.of.shape {
        Shape::Scalar(of) | Shape::Vector(_, of) if class.is_none_or(|class| class == of.class) => Ok(of),
        Shape::Wide => Err(unsupported(at, "this use of `i128`")),
        _ => Err(another_type(at)),
    }
}

impl<'m> Reader<'m> {
    pub fn instruction(&mut self, opcode: &'m Token<'m>, cursor: &mut Cursor<'m>) -> Read<Made> {
        match opcode.text {
            "tail" | "musttail" | "notail" | "call" => self.call(opcode, cursor),
            "landingpad" => self.landing_pad(opcode, cursor),
            "fence" => {
                let ordering = self.module.trailer(cursor)?;
                self.note_ordering(&ordering, None);
                Ok(Made::default())
            }
            word if UNSUPPORTED_INSTRUCTIONS.contains(&word) => Err(unsupported(opcode, format!("`{word}`"))),
            _ => {
                let flags = Attributes::before_type(cursor)?;
                self.operation(opcode, &flags, cursor, false)
            }
        }
    }

    /// A constant expression, such as `getelementptr inbounds (…)`.
    pub fn expression(&mut self, opcode: &'m Token<'m>, cursor: &mut Cursor<'m>) -> Read<Parts> {
        let flags = Attributes::before_parenthesis(cursor)?;
        cursor.expect("(")?;
        let (_, parts) = self.operation(opcode, &flags, cursor, true)?;
        cursor.expect(")")?;
        Ok(parts)
    }

    /// In a constant, each operand of a pair has its type before it.
    fn operation(&mut self, at: &Token, flags: &Attributes<'m>, cursor: &mut Cursor<'m>, constant: bool) -> Read<Made> {
        let code = self.code;
        match at.text {
            word if is_cast(word) => return self.cast(at, flags, cursor),
            "getelementptr" => return self.element_pointer(at, flags, cursor),
            "alloca" | "load" | "store" | "cmpxchg" | "atomicrmw" => return self.access(at, flags, cursor),
            "extractelement" | "insertelement" | "shufflevector" => return self.on_vector(at, cursor),
            "extractvalue" | "insertvalue" => return self.on_aggregate(at, cursor),
            "select" | "freeze" | "fneg" | "icmp" | "fcmp" => {}
            word if integer_opcode(word).or(float_opcode(word)).is_some() => {}
            word => return Err(at.error(format!("`{word}` is no instruction")).into()),
        }
        let first = self.typed(cursor)?;
        match at.text {
            "select" => return self.select(at, flags, &first, cursor),
            "freeze" => {
                let frozen =
                    first.parts.iter().zip(&first.scalars).map(|(&part, of)| code.op(Freeze, of.width, [part]));
                return Ok((first.scalars.clone(), frozen.collect()));
            }
            "fneg" => {
                let (format, flags) = (element(&first, Some(Class::Float), at)?.format(), self.float_flags(flags));
                let negated = first.parts.iter().map(|&a| code.moved(flags, format, code.negate(a, format.width())));
                return Ok((first.scalars.clone(), negated.collect()));
            }
            _ => cursor.expect(",")?,
        }
        if constant {
            self.module.read_type(cursor)?;
        }
        let second = self.value(&first.of, cursor)?;
        let is_float = at.text.starts_with('f');
        if matches!(first.of.shape, Shape::Wide) && !is_float {
            return code.wide_operation(at, integer_opcode(at.text), flags, &first.parts, &second);
        }
        let of = element(&first, is_float.then_some(Class::Float), at)?;
        let (width, format) = (of.width, of.format());
        let mut float_flags = FloatFlags::default();
        if is_float && !constant {
            // `!fpmath` comes after the operands.
            float_flags = self.float_flags(&self.module.trailer(cursor)?.and(flags));
        }
        let mut parts = Parts::new();
        for (&a, b) in first.parts.iter().zip(second) {
            let part = match (integer_opcode(at.text), float_opcode(at.text)) {
                (Some(opcode), _) => Some(code.integer(opcode, flags, width, a, b)),
                (_, Some(opcode)) => Some(code.arithmetic(opcode, float_flags, format, &[a, b])),
                _ if is_float => code.fcmp(flags.last(), float_flags, format, a, b),
                _ if flags.has("samesign") => {
                    let signs_differ = code.is_negative(code.op(Xor, width, [a, b]), width);
                    code.icmp(flags.last(), width, a, b).map(|holds| code.poison_if(holds, 1, signs_differ))
                }
                _ => code.icmp(flags.last(), width, a, b),
            };
            parts.push(part.ok_or_else(|| at.error(format!("`{}` is no predicate of `{}`", flags.last(), at.text)))?);
        }
        Ok((if at.text.ends_with("cmp") { smallvec![Scalar::integer(1); parts.len()] } else { first.scalars }, parts))
    }

    /// A value that a phi or a select with `flags` gives.
    pub fn passed_on(&mut self, flags: &Attributes, of: Scalar, value: Operand) -> Operand {
        if of.class == Class::Float { self.code.moved(self.float_flags(flags), of.format(), value) } else { value }
    }

    fn select(&mut self, at: &Token, flags: &Attributes, condition: &Typed, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (a, b) = (self.next_typed(cursor)?, self.next_typed(cursor)?);
        if a.scalars != b.scalars || condition.parts.is_empty() {
            return Err(another_type(at));
        }
        let mut parts = Parts::new();
        for (index, (&condition, &of)) in condition.parts.iter().cycle().zip(&a.scalars).enumerate() {
            let (a, b) = (a.parts[index], b.parts[index]);
            self.lose_track(a, of);
            self.lose_track(b, of);
            let mut chosen = self.code.select(of.width, condition, a, b);
            // A back end takes `nnan` and `ninf` to speak of both arms.
            if of.class == Class::Float && matches!(self.role, Role::Alone(Use::Compare(_))) {
                let flags = self.float_flags(flags);
                chosen = self.code.poison_if(chosen, of.width, self.code.breaks_flags(flags, of.format(), &[a, b]));
            }
            parts.push(self.passed_on(flags, of, chosen));
        }
        Ok((b.scalars, parts))
    }

    fn cast(&mut self, at: &Token, flags: &Attributes, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (code, value) = (self.code, self.typed(cursor)?);
        cursor.expect("to")?;
        let scalars = self.module.read_type(cursor)?.scalars(at)?;
        if value.scalars.iter().chain(&scalars).any(|&of| of == Scalar::HALF_OF_WIDE) {
            return code.wide_cast(at, flags, &value, scalars);
        }
        let (source, &target) = (element(&value, None, at)?, scalars.first().ok_or_else(|| another_type(at))?);
        let (from, to) = (source.width, target.width);
        if at.is("bitcast") && value.parts.len() * usize::from(from) == scalars.len() * usize::from(to) {
            let parts = code.repack(&value.parts, from, scalars.len(), to);
            return Ok((scalars, parts));
        }
        let floats = (at.text.starts_with("fp"), matches!(at.text, "fptrunc" | "fpext" | "sitofp" | "uitofp"));
        if at.is("bitcast")
            || value.parts.len() != scalars.len()
            || floats != (source.class == Class::Float, target.class == Class::Float)
            || (floats == (true, true) && from == to)
        {
            return Err(another_type(at));
        }
        let mut parts = Parts::new();
        for &a in &value.parts {
            let result = match at.text {
                "sext" => code.resize_signed(a, from, to),
                "addrspacecast" => self.cast_space(a, source, target, at)?,
                "ptrtoint" | "ptrtoaddr" => code.resize(self.pointer_to_integer(a, source), from, to),
                "inttoptr" => self.integer_to_pointer(code.resize(a, from, to), target),
                "fptosi" | "fptoui" => code.float_to_integer(a, source.format(), to, at.is("fptosi")),
                "sitofp" => code.integer_to_float(code.resize_signed(a, from, 64), true, target.format(), None),
                "uitofp" => code.integer_to_float(code.resize(a, from, 64), false, target.format(), None),
                "fptrunc" | "fpext" => code.float_cast(self.float_flags(flags), a, source.format(), target.format()),
                _ => code.resize(a, from, to),
            };
            let mut broken = if flags.has("nneg") { code.is_negative(a, from) } else { Imm(0) };
            for (flag, signed) in [("nuw", false), ("nsw", true)] {
                if flags.has(flag) {
                    broken = code.either(broken, code.loses_bits(a, from, signed, Imm(low_bits(to))));
                }
            }
            parts.push(code.poison_if(result, to, broken));
        }
        Ok((scalars, parts))
    }

    fn on_vector(&mut self, at: &Token, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (code, vector, second) = (self.code, self.typed(cursor)?, self.next_typed(cursor)?);
        let of = element(&vector, None, at)?;
        let last = if at.is("extractelement") { None } else { Some(self.next_typed(cursor)?) };
        if at.is("shufflevector")
            && let Some(mask) = &last
        {
            let both: Parts = vector.parts.into_iter().chain(second.parts).collect();
            let pick = |index: &Operand| code.literal_bits(*index).and_then(|index| both.get(index as usize).copied());
            let parts = mask.parts.iter().map(|index| pick(index).unwrap_or(Operand::Poison));
            return Ok((smallvec![of; mask.parts.len()], parts.collect()));
        }
        let index = last.as_ref().unwrap_or(&second);
        let index = code.resize(index.parts.first().copied().unwrap_or(Imm(0)), element(index, None, at)?.width, 64);
        let is_at = |position: usize| code.op(Eq, 64, [index, Imm(position as u64)]);
        let parts = vector.parts.iter().enumerate();
        if last.is_none() {
            let chosen =
                parts.fold(Operand::Poison, |other, (at, &part)| code.select(of.width, is_at(at), part, other));
            return Ok((smallvec![of], smallvec![chosen]));
        }
        let &[new] = &second.parts[..] else { return Err(another_type(at)) };
        let outside = code.op(Leu, 64, [Imm(vector.parts.len() as u64), index]);
        let replace = |(at, &part)| code.poison_if(code.select(of.width, is_at(at), new, part), of.width, outside);
        Ok((vector.scalars.clone(), parts.map(replace).collect()))
    }

    fn on_aggregate(&mut self, at: &Token, cursor: &mut Cursor<'m>) -> Read<Made> {
        let mut whole = self.typed(cursor)?;
        let new = if at.is("insertvalue") { Some(self.next_typed(cursor)?) } else { None };
        let (mut first, mut member) = (0, whole.of.clone());
        while cursor.peek_second().kind == Kind::Word && cursor.eat(",") {
            let index = cursor.number()?;
            let inner = member.member(index, at)?.1;
            for earlier in 0..index {
                first += member.member(earlier, at)?.1.scalars(at)?.len();
            }
            member = inner;
        }
        let scalars = member.scalars(at)?;
        let parts = &mut whole.parts[first..first + scalars.len()];
        match new {
            None => return Ok((scalars, Parts::from_slice(parts))),
            Some(new) if new.scalars == scalars => parts.copy_from_slice(&new.parts),
            Some(_) => return Err(another_type(at)),
        }
        Ok((whole.scalars, whole.parts))
    }
}
