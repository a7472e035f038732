//! Types, each with the place of its parts in memory.

use std::rc::Rc;

use super::reader::{Read, Reader, invalid, unknown};
use crate::kernel::FloatFormat;

/// Scalars in one value.
const MOST_SCALARS: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// 1 for a Boolean.
    pub width: u8,
    pub is_float: bool,
}

impl Scalar {
    /// A Boolean takes a word.
    pub fn stored_width(self) -> u8 {
        if self.width == 1 { 32 } else { self.width }
    }

    pub fn format(self) -> Read<FloatFormat> {
        if self.is_float { Ok(FloatFormat::of_width(self.width)) } else { invalid("a float is needed here") }
    }
}

pub enum Shape {
    Scalar(Scalar),
    /// A vector, the columns of a matrix, or an array. A runtime array has no count.
    Sequence {
        element: Type,
        count: Option<u64>,
        stride: u64,
    },
    /// Each member with its offset.
    Struct(Vec<(u64, Type)>),
}

pub struct Laid {
    pub shape: Shape,
    pub bytes: u64,
    pub scalars: u64,
    /// Its scalars and empty structures.
    leaves: u64,
}

pub type Type = Rc<Laid>;

/// How a member of a structure lays out the matrices in it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Matrices {
    stride: Option<u64>,
    is_row_major: bool,
}

pub fn scalar(of: Scalar) -> Type {
    Rc::new(Laid { shape: Shape::Scalar(of), bytes: (of.stored_width() / 8).into(), scalars: 1, leaves: 1 })
}

fn sequence(element: Type, count: Option<u64>, stride: Option<u64>) -> Read<Type> {
    let (stride, length) = (stride.unwrap_or(element.bytes), count.unwrap_or(0));
    let sizes = [stride, element.scalars, element.leaves].map(|each| each.saturating_mul(length));
    let [bytes @ ..0x1_0000_0000, scalars @ ..0x1_0000_0000, leaves] = sizes else {
        return unknown("with a type of 4 GB or more");
    };
    Ok(Rc::new(Laid { shape: Shape::Sequence { element, count, stride }, bytes, scalars, leaves: leaves.max(1) }))
}

impl Laid {
    /// Its scalars, each with its offset.
    pub fn fields(&self) -> Read<Vec<(u64, Scalar)>> {
        if self.leaves > MOST_SCALARS {
            return unknown(format!("with a value of more than {MOST_SCALARS} parts"));
        }
        let (mut fields, mut work) = (Vec::new(), vec![(0, self)]);
        while let Some((offset, of)) = work.pop() {
            match &of.shape {
                Shape::Scalar(scalar) => fields.push((offset, *scalar)),
                Shape::Sequence { element, count, stride } => {
                    work.extend((0..count.unwrap_or(0)).rev().map(|index| (offset + index * stride, &**element)));
                }
                Shape::Struct(members) => work.extend(members.iter().rev().map(|(at, of)| (offset + at, &**of))),
            }
        }
        Ok(fields)
    }

    /// The scalar that a vector or a matrix is made of.
    pub fn element(&self) -> Read<Scalar> {
        match &self.shape {
            Shape::Scalar(scalar) => Ok(*scalar),
            Shape::Sequence { element, .. } => element.element(),
            Shape::Struct(_) => invalid("a number or a vector is needed here"),
        }
    }

    /// A part's type, and the bytes and the scalars before it.
    pub fn part(&self, index: u64) -> Read<(Type, u64, u64)> {
        match &self.shape {
            Shape::Sequence { element, count: Some(count), stride } if index < *count => {
                Ok((element.clone(), index * stride, index * element.scalars))
            }
            Shape::Struct(members) if index < members.len() as u64 => {
                let (before, (offset, of)) = (&members[..index as usize], &members[index as usize]);
                Ok((of.clone(), *offset, before.iter().map(|(_, of)| of.scalars).sum()))
            }
            _ => invalid(format!("this type has no part {index}")),
        }
    }

    /// Where its runtime array starts, and the stride of that.
    pub fn runtime_array(&self) -> Option<(u64, u64)> {
        let Shape::Struct(members) = &self.shape else { return None };
        let (offset, last) = members.last()?;
        if let Shape::Sequence { count: None, stride, .. } = last.shape { Some((*offset, stride)) } else { None }
    }
}

/// No literal in a type has more than a word.
pub fn number(text: &str) -> Read<u64> {
    text.parse::<u32>().map(u64::from).or_else(|_| invalid(format!("expected a number, and not `{text}`")))
}

impl<'m> Reader<'m> {
    pub fn type_of(&mut self, id: &'m str) -> Read<Type> {
        self.laid_out(id, Matrices::default())
    }

    fn laid_out(&mut self, id: &'m str, matrices: Matrices) -> Read<Type> {
        if let Some(known) = self.types.get(&(id, matrices)) {
            return Ok(known.clone());
        }
        let of = self.nested(|reader| reader.new_type(id, matrices))?;
        self.types.insert((id, matrices), of.clone());
        Ok(of)
    }

    fn new_type(&mut self, id: &'m str, matrices: Matrices) -> Read<Type> {
        let (module, definition) = (self.module, self.definition(id)?);
        let stride = module.decoration(id, "ArrayStride").map(number).transpose()?;
        match (definition.name, &definition.operands[..]) {
            ("TypeBool", []) => Ok(scalar(Scalar { width: 1, is_float: false })),
            ("TypeInt", &[width @ ("8" | "16" | "32" | "64"), _]) | ("TypeFloat", &[width @ ("16" | "32" | "64")]) => {
                Ok(scalar(Scalar { width: number(width)? as u8, is_float: definition.name == "TypeFloat" }))
            }
            ("TypeVoid", []) => Ok(Rc::new(Laid { shape: Shape::Struct(Vec::new()), bytes: 0, scalars: 0, leaves: 1 })),
            ("TypeVector", &[element, count]) => sequence(self.type_of(element)?, Some(number(count)?), None),
            ("TypeMatrix", &[column, count]) if matrices.is_row_major => {
                let column = self.type_of(column)?;
                let element = scalar(column.element()?);
                let spread = sequence(element.clone(), Some(column.scalars), matrices.stride)?;
                sequence(spread, Some(number(count)?), Some(element.bytes))
            }
            ("TypeMatrix", &[column, count]) => sequence(self.type_of(column)?, Some(number(count)?), matrices.stride),
            ("TypeArray", &[element, count]) => {
                sequence(self.laid_out(element, matrices)?, Some(self.literal(count)?), stride)
            }
            ("TypeRuntimeArray", &[element]) => sequence(self.laid_out(element, matrices)?, None, stride),
            ("TypeStruct", members) => self.structure(id, members),
            ("TypePointer", _) => unknown("with a pointer as a value"),
            (name, _) if name.starts_with("Type") => unknown(format!("with `Op{name}`")),
            _ => invalid(format!("`{id}` is no type")),
        }
    }

    fn structure(&mut self, id: &'m str, members: &[&'m str]) -> Read<Type> {
        let module = self.module;
        let (mut laid, mut bytes, mut scalars, mut leaves) = (Vec::new(), 0u64, 0u64, 0u64);
        for (position, member) in members.iter().enumerate() {
            let stated = |name| module.member_decoration(id, position, name);
            let amount = |name| stated(name).and_then(<[_]>::first).map(|text| number(text)).transpose();
            let matrices = Matrices { stride: amount("MatrixStride")?, is_row_major: stated("RowMajor").is_some() };
            let (of, offset) = (self.laid_out(member, matrices)?, amount("Offset")?.unwrap_or(bytes));
            (bytes, scalars, leaves) =
                (bytes.max(offset + of.bytes), scalars + of.scalars, leaves.saturating_add(of.leaves));
            if (bytes | scalars) >> 32 != 0 {
                return unknown("with a type of 4 GB or more");
            }
            laid.push((offset, of));
        }
        Ok(Rc::new(Laid { shape: Shape::Struct(laid), bytes, scalars, leaves: leaves.max(1) }))
    }
}
