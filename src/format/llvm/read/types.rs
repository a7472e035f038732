//! Types, with their sizes under the module's data layout. A typed pointer is just a pointer.

use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::lex::{Cursor, Kind, Token};
use super::module::Module;
use super::{Read, unsupported};
use crate::kernel::FloatFormat;

/// Types and constants inside one another. Reading recurses up to here.
pub const NESTING: usize = 64;
/// Scalars in one value.
const SCALARS: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Integer,
    Float,
    Pointer,
}

/// What a class and a width leave unsaid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flavour {
    Plain,
    Bfloat,
    HalfOfWide,
}

/// What one register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub class: Class,
    pub width: u8,
    /// The address space of a pointer.
    pub space: u32,
    flavour: Flavour,
}

impl Scalar {
    /// One of the two parts of an `i128`.
    pub const HALF_OF_WIDE: Scalar = Scalar { flavour: Flavour::HalfOfWide, ..Scalar::integer(64) };

    pub const fn integer(width: u8) -> Scalar {
        Scalar { class: Class::Integer, width, space: 0, flavour: Flavour::Plain }
    }

    pub fn float(format: FloatFormat) -> Scalar {
        let flavour = if format == FloatFormat::Bfloat { Flavour::Bfloat } else { Flavour::Plain };
        Scalar { class: Class::Float, width: format.width(), space: 0, flavour }
    }

    /// That of a float.
    pub fn format(self) -> FloatFormat {
        if self.flavour == Flavour::Bfloat { FloatFormat::Bfloat } else { FloatFormat::of_width(self.width) }
    }

    pub const fn pointer(width: u8, space: u32) -> Scalar {
        Scalar { class: Class::Pointer, width, space, flavour: Flavour::Plain }
    }

    pub fn is_pointer(self) -> bool {
        self.class == Class::Pointer
    }
}

pub type Scalars = SmallVec<[Scalar; 4]>;

#[derive(Debug)]
pub enum Shape {
    Void,
    Scalar(Scalar),
    /// `i128`
    Wide,
    Vector(u64, Scalar),
    Array(u64, Type),
    /// Each field with its offset.
    Struct(Vec<(u64, Type)>),
    /// One whose values are unsupported.
    Other(SmolStr),
}

pub type Type = Arc<Laid>;

/// A type as it lies in memory.
#[derive(Debug)]
pub struct Laid {
    pub shape: Shape,
    /// The distance between two in an array, if it is known.
    size: Option<u64>,
    pub align: u64,
    /// Its scalars and empty aggregates.
    leaves: u64,
    depth: usize,
}

impl Laid {
    pub fn size(&self, at: &Token) -> Read<u64> {
        self.size.ok_or_else(|| unsupported(at, "a type of unknown size"))
    }

    /// The most alignment that LLVM may assume of an object of this type that states none.
    pub fn preferred_align(&self) -> u64 {
        let natural = match &self.shape {
            Shape::Array(_, element) => element.preferred_align(),
            Shape::Struct(_) => 8,
            _ => self.size.unwrap_or(1),
        };
        natural.max(self.align).next_power_of_two()
    }

    /// Its scalars, each with its offset in bits.
    pub fn fields(&self, at: &Token) -> Read<Vec<(u64, Scalar)>> {
        if self.leaves > SCALARS {
            return Err(unsupported(at, format!("a value of more than {SCALARS} parts")));
        }
        let (mut fields, mut work) = (Vec::new(), vec![(0, self)]);
        while let Some((bit, laid)) = work.pop() {
            match &laid.shape {
                Shape::Void => {}
                Shape::Scalar(scalar) => fields.push((bit, *scalar)),
                Shape::Wide => fields.extend([(bit, Scalar::HALF_OF_WIDE), (bit + 64, Scalar::HALF_OF_WIDE)]),
                Shape::Vector(count, scalar) => {
                    fields.extend((0..*count).map(|index| (bit + index * u64::from(scalar.width), *scalar)));
                }
                Shape::Array(count, element) => {
                    let stride = 8 * element.size(at)?;
                    work.extend((0..*count).rev().map(|index| (bit + index * stride, &**element)));
                }
                Shape::Struct(all) => work.extend(all.iter().rev().map(|(byte, field)| (bit + 8 * byte, &**field))),
                Shape::Other(name) => return Err(unsupported(at, format!("the type `{name}`"))),
            }
        }
        Ok(fields)
    }

    pub fn scalars(&self, at: &Token) -> Read<Scalars> {
        match self.shape {
            Shape::Scalar(scalar) => Ok(smallvec::smallvec![scalar]),
            _ => Ok(self.fields(at)?.into_iter().map(|(_, scalar)| scalar).collect()),
        }
    }

    /// The offset and the type of one member of an array or a struct.
    pub fn member(&self, index: u64, at: &Token) -> Read<(u64, Type)> {
        let member = match &self.shape {
            Shape::Array(count, element) if index < *count => {
                Some((index.saturating_mul(element.size(at)?), element.clone()))
            }
            Shape::Struct(fields) if self.size(at).is_ok() => fields.get(index as usize).cloned(),
            Shape::Struct(_) | Shape::Other(_) => return Err(unsupported(at, "a type of unknown size")),
            _ => None,
        };
        Ok(member.ok_or_else(|| at.error(format!("this type has no member {index}")))?)
    }
}

/// What `target datalayout` says.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// A letter and a number, as in `i64` or `p3`, with the numbers that follow.
    entries: Vec<(char, u64, Vec<u64>)>,
    pub big_endian: bool,
}

impl Layout {
    pub fn parse(text: &str) -> Layout {
        let entry = |text: &str| {
            let mut characters = text.chars();
            let letter = characters.next()?;
            let mut numbers = characters.as_str().split(':').map(|number| number.parse::<u16>().unwrap_or(0).into());
            Some((letter, numbers.next()?, numbers.collect()))
        };
        // LLVM's defaults, where they are not the natural alignment.
        let entries = text.split('-').take(256).chain(["i64:32", "i32:32", "i16:16", "i8:8"]).filter_map(entry);
        Layout { entries: entries.collect(), big_endian: text.split('-').any(|entry| entry == "E") }
    }

    fn get(&self, letter: char, number: u64) -> Option<u64> {
        self.entries.iter().find(|entry| (entry.0, entry.1) == (letter, number))?.2.first().copied()
    }

    pub fn pointer_width(&self, space: u64) -> u64 {
        self.get('p', space).or(self.get('p', 0)).unwrap_or(64)
    }

    fn leaf(&self, shape: Shape, letter: char, bits: u64) -> Type {
        let natural = bits.max(8).next_power_of_two();
        let listed = match (self.get(letter, bits), letter) {
            // An integer that is not listed is aligned as the next larger one is.
            (None, 'i') => self.get('i', natural.min(64)),
            (listed, _) => listed,
        };
        let align = (listed.unwrap_or(natural) / 8).next_power_of_two();
        let leaves = if let Shape::Vector(count, _) = shape { count.max(1) } else { 1 };
        Arc::new(Laid { shape, size: Some(bits.div_ceil(8).next_multiple_of(align)), align, leaves, depth: 0 })
    }

    pub fn scalar(&self, scalar: Scalar) -> Type {
        let letter = match scalar.class {
            Class::Integer => 'i',
            Class::Float => 'f',
            Class::Pointer => '*',
        };
        self.leaf(Shape::Scalar(scalar), letter, scalar.width.into())
    }

    pub fn pointer(&self, space: u64) -> Type {
        match self.pointer_width(space) {
            width @ (32 | 64) => self.scalar(Scalar::pointer(width as u8, space as u32)),
            // AMD's buffer resource, which only intrinsics look into.
            128 if space == 8 => self.leaf(Shape::Wide, '*', 128),
            _ => sizeless(Shape::Other(format!("ptr addrspace({space})").into())),
        }
    }
}

fn sizeless(shape: Shape) -> Type {
    Arc::new(Laid { shape, size: None, align: 1, leaves: 1, depth: 0 })
}

fn integer_width(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok()
}

const OTHER_TYPES: [&str; 12] = [
    "half",
    "bfloat",
    "fp128",
    "x86_fp80",
    "ppc_fp128",
    "x86_mmx",
    "x86_amx",
    "label",
    "metadata",
    "token",
    "opaque",
    "target",
];

pub fn starts_type(token: &Token) -> bool {
    match token.kind {
        Kind::Word => {
            matches!(token.text, "ptr" | "void" | "float" | "double")
                || integer_width(token.text).is_some()
                || OTHER_TYPES.contains(&token.text)
        }
        _ => token.kind == Kind::Local || token.is("{") || token.is("[") || token.is("<"),
    }
}

/// Reads `addrspace(n)` if it is there.
pub fn address_space(cursor: &mut Cursor) -> Read<u64> {
    if !cursor.eat("addrspace") {
        return Ok(0);
    }
    cursor.expect("(")?;
    if cursor.peek().kind == Kind::Text {
        return Err(unsupported(cursor.peek(), "a named address space"));
    }
    let space = cursor.number()?;
    cursor.expect(")")?;
    Ok(space)
}

impl Module<'_> {
    /// A function's type gives the type of its result.
    pub(super) fn read_type(&self, cursor: &mut Cursor) -> Read<Type> {
        self.nested_type(cursor, 0)
    }

    fn nested_type(&self, cursor: &mut Cursor, depth: usize) -> Read<Type> {
        let start = *cursor;
        if !starts_type(cursor.peek()) {
            return Err(cursor.expected("a type").into());
        }
        // What a typed pointer points to is never read, since it may be the type that is being defined.
        cursor.skip()?;
        let mut space = if start.peek().is("ptr") { Some(address_space(cursor)?) } else { None };
        loop {
            let mut ahead = *cursor;
            let inner = address_space(&mut ahead)?;
            if ahead.eat("*") {
                (*cursor, space) = (ahead, Some(inner));
            } else if cursor.peek().is("(") {
                cursor.skip()?;
            } else {
                break;
            }
        }
        let laid = match space {
            Some(space) => self.layout.pointer(space),
            None if depth < NESTING => self.plain_type(&mut { start }, depth + 1)?,
            None => return Err(too_deep(start.peek())),
        };
        if laid.depth < NESTING { Ok(laid) } else { Err(too_deep(start.peek())) }
    }

    fn plain_type(&self, cursor: &mut Cursor, depth: usize) -> Read<Type> {
        let (token, layout) = (cursor.take(), &self.layout);
        let other = || Shape::Other(token.text.into());
        Ok(match token.text {
            _ if token.kind == Kind::Local => self.named_type(token, depth)?,
            "{" => self.struct_type(cursor, false, depth)?,
            "<" if cursor.eat("{") => self.struct_type(cursor, true, depth)?,
            "<" if cursor.eat("vscale") => sizeless(Shape::Other("<vscale x …>".into())),
            "<" | "[" => {
                let count = cursor.number()?;
                cursor.expect("x")?;
                let element = self.nested_type(cursor, depth)?;
                cursor.expect(if token.text == "<" { ">" } else { "]" })?;
                match &element.shape {
                    _ if token.text == "[" => Arc::new(Laid {
                        size: element.size.and_then(|size| size.checked_mul(count)).filter(|size| size >> 48 == 0),
                        align: element.align,
                        leaves: element.leaves.saturating_mul(count).max(1),
                        depth: element.depth + 1,
                        shape: Shape::Array(count, element),
                    }),
                    &Shape::Scalar(scalar) if (1..=SCALARS).contains(&count) => {
                        layout.leaf(Shape::Vector(count, scalar), 'v', count * u64::from(scalar.width))
                    }
                    Shape::Other(name) => sizeless(Shape::Other(format!("<{count} x {name}>").into())),
                    _ => sizeless(Shape::Other(format!("<{count} x …>").into())),
                }
            }
            "void" => sizeless(Shape::Void),
            "half" => layout.scalar(Scalar::float(FloatFormat::Half)),
            "bfloat" => layout.scalar(Scalar::float(FloatFormat::Bfloat)),
            "float" => layout.scalar(Scalar::float(FloatFormat::Single)),
            "double" => layout.scalar(Scalar::float(FloatFormat::Double)),
            "token" => layout.scalar(Scalar::integer(32)),
            "i128" => layout.leaf(Shape::Wide, 'i', 128),
            word => match integer_width(word) {
                Some(width @ 1..=64) => layout.scalar(Scalar::integer(width as u8)),
                Some(0) => return Err(token.error("an integer has at least one bit").into()),
                Some(width) => layout.leaf(other(), 'i', width.into()),
                None => sizeless(other()),
            },
        })
    }

    fn named_type(&self, token: &Token, depth: usize) -> Read<Type> {
        let definition = self.types.get(token.text);
        let (position, known) = definition.ok_or_else(|| token.error(format!("there is no type `%{}`", token.text)))?;
        if let Some(laid) = known.get() {
            return Ok(laid.clone());
        }
        let laid = self.nested_type(&mut self.cursor(*position), depth)?;
        Ok(known.get_or_init(|| laid).clone())
    }

    fn struct_type(&self, cursor: &mut Cursor, packed: bool, depth: usize) -> Read<Type> {
        let mut whole = Laid { shape: Shape::Void, size: Some(0), align: 1, leaves: 0, depth: 1 };
        let mut fields = Vec::new();
        while cursor.next_item("}")? {
            let field = self.nested_type(cursor, depth)?;
            let align = if packed { 1 } else { field.align };
            let offset = whole.size.map(|size| size.next_multiple_of(align));
            whole.size = offset.zip(field.size).map(|(offset, size)| offset + size).filter(|size| size >> 48 == 0);
            whole.align = whole.align.max(align);
            whole.leaves = whole.leaves.saturating_add(field.leaves);
            whole.depth = whole.depth.max(field.depth + 1);
            fields.push((offset.unwrap_or(0), field));
        }
        let size = whole.size.map(|size| size.next_multiple_of(whole.align));
        Ok(Arc::new(Laid { shape: Shape::Struct(fields), size, leaves: whole.leaves.max(1), ..whole }))
    }
}

pub fn too_deep(at: &Token) -> super::Refusal {
    unsupported(at, format!("nesting past {NESTING} levels"))
}
