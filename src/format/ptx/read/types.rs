//! The types of PTX.

use crate::kernel::FloatFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bits,
    Unsigned,
    Signed,
    Float(FloatFormat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    /// Of one value, and 1 for a predicate.
    pub width: u8,
    /// Whether a register holds two values side by side.
    pub is_pair: bool,
}

impl Type {
    pub const PREDICATE: Type = Type::bits(1);
    pub const WORD: Type = Type::bits(32);

    pub const fn bits(width: u8) -> Type {
        Type { class: Class::Bits, width, is_pair: false }
    }

    pub fn named(name: &str) -> Option<Type> {
        let single = name.strip_suffix("x2").unwrap_or(name);
        let (letters, digits) = single.split_at(single.find(|c: char| c.is_ascii_digit()).unwrap_or(single.len()));
        let (class, width) = match (letters, digits.parse()) {
            ("pred", Err(_)) => (Class::Bits, 1),
            ("b", Ok(width @ (8 | 16 | 32 | 64))) => (Class::Bits, width),
            ("u", Ok(width @ (8 | 16 | 32 | 64))) => (Class::Unsigned, width),
            ("s", Ok(width @ (8 | 16 | 32 | 64))) => (Class::Signed, width),
            ("f", Ok(width @ (16 | 32 | 64))) => (Class::Float(FloatFormat::of_width(width)), width),
            ("bf", Ok(16)) => (Class::Float(FloatFormat::Bfloat), 16),
            _ => return None,
        };
        (single == name || matches!(width, 16 | 32)).then_some(Type { class, width, is_pair: single != name })
    }

    /// The bits that it takes in a register.
    pub fn size(self) -> u8 {
        self.width << u8::from(self.is_pair)
    }

    pub fn bytes(self) -> u64 {
        self.size().div_ceil(8).into()
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn format(self) -> Option<FloatFormat> {
        if let Class::Float(format) = self.class { Some(format) } else { None }
    }
}
