//! Flags, attributes and metadata, and the promises among them whose breach is poison or undefined behaviour.

use smallvec::SmallVec;

use super::Read;
use super::code::Code;
use super::lex::{Cursor, Kind, Token};
use super::module::{Entry, Module};
use super::types::{Class, Scalar, Type, starts_type};
use super::values::starts_value;
use crate::kernel::{Opcode::*, Operand, Operand::Imm, low_bits};

/// The place of each word, string and tag of a list. What belongs to it follows it.
#[derive(Clone, Default)]
pub struct Attributes<'a>(SmallVec<[Cursor<'a>; 2]>);

impl<'a> Attributes<'a> {
    /// The place after `name`.
    pub fn get(&self, name: &str) -> Option<Cursor<'a>> {
        let mut cursor = *self.0.iter().find(|cursor| cursor.peek().text == name)?;
        cursor.take();
        Some(cursor)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        self.0.iter().any(|cursor| names.contains(&cursor.peek().text))
    }

    /// The value of `"name"="value"`.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.get(name).filter(|after| after.peek().is("=")).map(|after| after.peek_second().text)
    }

    /// What is in the parentheses after `name`.
    pub fn arguments(&self, name: &str) -> Option<Vec<&'a Token<'a>>> {
        let mut cursor = self.get(name).filter(|after| after.peek().is("("))?;
        cursor.take();
        Some(std::iter::repeat_with(|| cursor.take()).take_while(|t| !t.is(")") && t.kind != Kind::End).collect())
    }

    pub fn last(&self) -> &'a str {
        self.0.last().map_or("", |cursor| cursor.peek().text)
    }

    pub fn and(mut self, other: &Attributes<'a>) -> Attributes<'a> {
        self.0.extend_from_slice(&other.0);
        self
    }

    /// Reads the words up to a type.
    pub fn before_type(cursor: &mut Cursor<'a>) -> Read<Attributes<'a>> {
        Attributes::read(cursor, starts_type)
    }

    /// Reads the words between an argument's type and its value.
    pub fn before_value(cursor: &mut Cursor<'a>) -> Read<Attributes<'a>> {
        Attributes::read(cursor, starts_value)
    }

    /// Reads the flags of a constant expression.
    pub fn before_parenthesis(cursor: &mut Cursor<'a>) -> Read<Attributes<'a>> {
        let mut list = Attributes::default();
        while cursor.peek().kind == Kind::Word {
            list.0.push(*cursor);
            if cursor.take().is("inrange") {
                cursor.skip()?;
            }
        }
        Ok(list)
    }

    fn read(cursor: &mut Cursor<'a>, ends: fn(&Token) -> bool) -> Read<Attributes<'a>> {
        let mut list = Attributes::default();
        while matches!(cursor.peek().kind, Kind::Word | Kind::Text | Kind::Tag) && !ends(cursor.peek()) {
            list.0.push(*cursor);
            let word = cursor.take();
            if cursor.peek().is("(") || word.is("align") || word.is("cc") || cursor.eat("=") {
                cursor.skip()?;
            }
        }
        Ok(list)
    }
}

pub struct Parameter<'a> {
    pub of: Type,
    pub attributes: Attributes<'a>,
    pub name: Option<&'a Token<'a>>,
}

pub struct Signature<'a> {
    /// The linkage, the calling convention, and the attributes of the result.
    pub prefix: Attributes<'a>,
    pub result: Type,
    pub name: &'a Token<'a>,
    pub parameters: Vec<Parameter<'a>>,
    pub attributes: Attributes<'a>,
}

impl Module<'_> {
    /// Reads the rest of a statement, or up to a function's body. Attribute groups are spelled out.
    pub(super) fn trailer<'m>(&'m self, cursor: &mut Cursor<'m>) -> Read<Attributes<'m>> {
        let mut list = Attributes::default();
        while !cursor.at_statement_end() && !cursor.peek().is("{") {
            let token = cursor.peek();
            if let Some(&group) = self.tags.get(token.text).filter(|_| token.text.starts_with('#')) {
                let mut group = self.cursor(group);
                group.expect("{")?;
                while !group.peek().closes_group() {
                    list.0.push(group);
                    group.skip()?;
                }
            }
            list.0.push(*cursor);
            cursor.eat("!");
            cursor.skip()?;
        }
        Ok(list)
    }

    pub(super) fn signature(&self, entry: Entry) -> Read<Signature<'_>> {
        let cursor = &mut self.cursor(entry.start);
        let (prefix, result) = (Attributes::before_type(cursor)?, self.read_type(cursor)?);
        let name = cursor.of_kind(Kind::Global, "the function's name")?;
        cursor.expect("(")?;
        let mut parameters = Vec::new();
        while cursor.next_item(")")? {
            if !cursor.eat("...") {
                let (of, attributes) = (self.read_type(cursor)?, Attributes::before_value(cursor)?);
                let name = (cursor.peek().kind == Kind::Local).then(|| cursor.take());
                parameters.push(Parameter { of, attributes, name });
            }
        }
        Ok(Signature {
            prefix,
            result,
            name,
            parameters,
            attributes: self.trailer(&mut self.cursor(entry.attributes))?,
        })
    }

    /// The place inside the braces of the node at `cursor`, or of the one that it names.
    pub(super) fn node<'m>(&'m self, mut cursor: Cursor<'m>) -> Read<Cursor<'m>> {
        if !cursor.peek().is("!") {
            let position = self.tags.get(cursor.peek().text);
            cursor = self.cursor(*position.ok_or_else(|| cursor.expected("metadata that is defined"))?);
            cursor.eat("distinct");
        }
        cursor.expect("!")?;
        cursor.expect("{")?;
        Ok(cursor)
    }

    /// The numbers of a node such as `!{i32 0, i32 8}`.
    fn numbers(&self, cursor: Cursor) -> Read<Vec<u64>> {
        let (mut cursor, mut numbers) = (self.node(cursor)?, Vec::new());
        while cursor.next_item("}")? {
            cursor.take();
            numbers.push(cursor.number()?);
        }
        Ok(numbers)
    }

    /// `value` under what `attributes` promise of it.
    pub(super) fn promised(&self, code: &Code, value: Operand, of: Scalar, attributes: &Attributes) -> Read<Operand> {
        let (mut value, width) = (value, of.width);
        let mut ranges = Vec::new();
        for mut cursor in attributes.0.iter().copied() {
            match (cursor.take().text, of.class) {
                ("range", Class::Integer) => {
                    cursor.expect("(")?;
                    cursor.take();
                    let low = cursor.number()?;
                    cursor.expect(",")?;
                    ranges.push(vec![low, cursor.number()?]);
                }
                ("!range", Class::Integer) => ranges.push(self.numbers(cursor)?),
                ("nonnull" | "!nonnull", Class::Pointer) => {
                    value = code.poison_if(value, width, code.op(Eq, width, [value, Imm(0)]));
                }
                _ => {}
            }
        }
        for bounds in ranges {
            let outside = bounds.chunks_exact(2).fold(Imm(1), |outside, pair| {
                let length = pair[1].wrapping_sub(pair[0]) & low_bits(width);
                code.both(outside, code.op(Leu, width, [Imm(length), code.op(Sub, width, [value, Imm(pair[0])])]))
            });
            value = code.poison_if(value, width, outside);
        }
        if let Some(classes) = attributes.arguments("nofpclass").filter(|_| of.class == Class::Float) {
            let classes = classes.iter().fold(0, |all, token| all | float_classes(token.text));
            value = code.poison_if(value, width, code.is_in_classes(value, width, classes));
        }
        if attributes.has_any(&["noundef", "!noundef", "dereferenceable"]) {
            code.assume(code.op(Eq, width, [value, value]));
        }
        Ok(value)
    }
}

/// The bits of `llvm.is.fpclass` that a word of `nofpclass` stands for.
fn float_classes(word: &str) -> u64 {
    const SINGLE: [&str; 10] = ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"];
    let named = |(_, class): &(usize, &&str)| word == "all" || word == **class || word == &class[1..];
    SINGLE.iter().enumerate().filter(named).fold(word.parse().unwrap_or(0), |all, (bit, _)| all | 1 << bit)
}
