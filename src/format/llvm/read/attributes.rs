//! The syntax of flags, attributes and metadata.

use smallvec::SmallVec;

use super::Read;
use super::instructions::is_instruction;
use super::lex::{Cursor, Kind, Token};
use super::module::{Entry, Module};
use super::types::{Type, starts_type};
use super::values::starts_value;

/// The place of each word, string and tag of a list. What belongs to it follows it.
#[derive(Clone, Default)]
pub struct Attributes<'a>(SmallVec<[Cursor<'a>; 2]>);

impl<'a> Attributes<'a> {
    /// The place after each `name`. A call and its callee may both have it.
    pub fn all(&self, name: &str) -> impl Iterator<Item = Cursor<'a>> {
        let named = self.0.iter().filter(move |cursor| cursor.peek().text == name);
        named.map(|&(mut cursor)| {
            cursor.take();
            cursor
        })
    }

    /// The place after the first `name`.
    pub fn get(&self, name: &str) -> Option<Cursor<'a>> {
        self.all(name).next()
    }

    /// Its keywords.
    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        let tokens = self.0.iter().map(|cursor| cursor.peek());
        tokens.filter(|token| token.kind == Kind::Word && !starts_value(token)).map(|token| token.text)
    }

    /// The largest number that follows `name`, as in `align 4`, `align(4)` and `align=4`.
    pub fn number(&self, name: &str) -> Option<u64> {
        let number = |mut cursor: Cursor| {
            _ = cursor.eat("(") || cursor.eat("=");
            cursor.number().ok()
        };
        self.all(name).filter_map(number).max()
    }

    /// The alignment that it states. LLVM accepts only powers of two.
    pub fn align(&self) -> Option<u64> {
        self.number("align").filter(|align| align.is_power_of_two())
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

    /// What is in the parentheses after each `name`.
    pub fn arguments(&self, name: &str) -> impl Iterator<Item = &'a [Token<'a>]> {
        self.all(name).filter(|after| after.peek().is("(")).filter_map(|mut inside| {
            let mut end = inside;
            end.skip().ok()?;
            inside.take();
            Some(inside.up_to(end.position - 1))
        })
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
        while !cursor.at_statement_end() && !cursor.peek().is("{") && !is_instruction(cursor.peek()) {
            let token = cursor.peek();
            if token.text.starts_with('#')
                && let Some(&group) = self.tags.get(token.text)
            {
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

    /// The string that the node `name` starts with.
    pub(super) fn node_title(&self, name: &str) -> Option<&str> {
        Some(self.node(self.cursor(*self.tags.get(name)?)).ok()?.peek_second().text)
    }

    /// The numbers of a node such as `!{i32 0, i32 8}`.
    pub(super) fn numbers(&self, cursor: Cursor) -> Read<Vec<u64>> {
        let (mut cursor, mut numbers) = (self.node(cursor)?, Vec::new());
        while cursor.next_item("}")? {
            cursor.take();
            numbers.push(cursor.number()?);
        }
        Ok(numbers)
    }
}
