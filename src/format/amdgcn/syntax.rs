//! One instruction as text: its mnemonic, its operands and its modifiers.

use smallvec::SmallVec;

use super::listing::first_word;
use crate::kernel::Name;

/// What a listing has that the reader does not know, as a noun phrase such as "the instruction `v_sin_f32`".
pub type Decoded<T> = Result<T, String>;

pub fn unknown_operand<T>(text: &str) -> Decoded<T> {
    Err(format!("the operand `{text}`"))
}

/// A decimal or `0x` number. A negative one is in two's complement.
pub fn integer(text: &str) -> Option<u64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let size = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        // The assembler would read it as octal.
        None if digits.len() > 1 && digits.starts_with('0') => return None,
        None => digits.parse().ok()?,
    };
    Some(if text.starts_with('-') { size.wrapping_neg() } else { size })
}

/// The `x` of `name(x)`.
pub fn inside<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')
}

/// The numbers of `[0,1,0]`.
pub fn list(text: &str) -> Option<Vec<u64>> {
    text.strip_prefix('[')?.strip_suffix(']')?.split(',').map(|number| integer(number.trim())).collect()
}

pub struct Instruction<'a> {
    /// Without the suffix that only picks an encoding.
    pub mnemonic: &'a str,
    pub is_sdwa: bool,
    pub is_dpp: bool,
    pub operands: SmallVec<[&'a str; 5]>,
    /// Those that nobody has taken yet.
    modifiers: SmallVec<[&'a str; 4]>,
}

impl<'a> Instruction<'a> {
    pub fn parse(text: &'a str) -> Instruction<'a> {
        let (word, rest) = first_word(text);
        let mnemonic = ["_e32", "_e64", "_sdwa", "_e64_dpp", "_dpp"]
            .iter()
            .find_map(|suffix| word.strip_suffix(suffix))
            .unwrap_or(word);
        let (is_sdwa, is_dpp) = (word.ends_with("_sdwa"), word.ends_with("_dpp"));
        let mut operands: SmallVec<[&str; 5]> = split(rest, |c| c == ',').collect();
        let mut modifiers: SmallVec<[&str; 4]> = split(operands.pop().unwrap_or(""), char::is_whitespace).collect();
        if !modifiers.is_empty() {
            operands.push(modifiers.remove(0));
        }
        Instruction { mnemonic, is_sdwa, is_dpp, operands, modifiers }
    }

    /// The operands, if there are exactly `N`.
    pub fn exactly<const N: usize>(&self) -> Decoded<[&'a str; N]> {
        self.operands[..].try_into().map_err(|_| self.wrong_count())
    }

    pub fn wrong_count(&self) -> String {
        format!("the instruction `{}` with {} operands", self.mnemonic, self.operands.len())
    }

    pub fn unknown(&self) -> String {
        format!("the instruction `{}`", self.mnemonic)
    }

    /// Takes the modifier `name`, and says whether it was there.
    pub fn flag(&mut self, name: &str) -> bool {
        let position = self.modifiers.iter().position(|modifier| *modifier == name);
        position.map(|position| self.modifiers.remove(position)).is_some()
    }

    /// Takes the modifier `name:value`, if it is there and `read` understands its value.
    pub fn value<T>(&mut self, name: &str, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let value_of = |modifier: &'a str| read(modifier.strip_prefix(name)?.strip_prefix(':')?);
        let (position, value) = self.modifiers.iter().enumerate().find_map(|(at, text)| Some((at, value_of(text)?)))?;
        self.modifiers.remove(position);
        Some(value)
    }

    /// Fails if a modifier is left, since each may change what the instruction does.
    pub fn finish(&self) -> Decoded<()> {
        match self.modifiers.first().and_then(|modifier| modifier.split(':').next()) {
            Some(name) => Err(format!("the modifier `{name}` of `{}`", self.mnemonic)),
            None => Ok(()),
        }
    }
}

/// Splits at the separators that are outside all brackets.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut depth = 0_i64;
    let separates = move |c| {
        depth += i64::from(matches!(c, '(' | '[')) - i64::from(matches!(c, ')' | ']'));
        depth == 0 && is_separator(c)
    };
    text.split(separates).map(str::trim).filter(|piece| !piece.is_empty())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    Scalar,
    Vector,
    Accumulator,
}

/// Consecutive 32-bit registers. Special registers are scalar ones, numbered as the hardware encodes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub file: File,
    pub first: u16,
    pub count: u16,
}

pub const VCC_LO: u16 = 106;
pub const EXEC_LO: u16 = 126;
pub const M0: u16 = 124;
pub const TTMP0: u16 = 128;
pub const NULL: u16 = 125;
const LAST_NUMBERED_SCALAR: u16 = 105;
const LAST_VECTOR: u16 = 255;

/// FLAT_SCRATCH and the trap registers are given numbers of their own, since theirs differ between generations.
const SPECIAL: [(&str, u16, u16); 14] = [
    ("vcc", VCC_LO, 2),
    ("vcc_lo", VCC_LO, 1),
    ("vcc_hi", VCC_LO + 1, 1),
    ("exec", EXEC_LO, 2),
    ("exec_lo", EXEC_LO, 1),
    ("exec_hi", EXEC_LO + 1, 1),
    ("flat_scratch", 108, 2),
    ("flat_scratch_lo", 108, 1),
    ("flat_scratch_hi", 109, 1),
    ("m0", M0, 1),
    ("ttmp7", TTMP0 + 7, 1),
    ("ttmp8", TTMP0 + 8, 1),
    ("ttmp9", TTMP0 + 9, 1),
    ("null", NULL, 1),
];

impl Range {
    pub fn scalar(first: u16, count: u16) -> Range {
        Range { file: File::Scalar, first, count }
    }

    pub fn vector(first: u16) -> Range {
        Range { file: File::Vector, first, count: 1 }
    }

    /// The registers that a line names.
    pub fn all_in(line: &str) -> impl Iterator<Item = Range> {
        line.split([' ', '\t', ',', '(', ')', '|', '-', '.']).filter_map(Range::parse)
    }

    /// How many numbered registers there are from its first on.
    pub fn left_in_file(self) -> u16 {
        (1 + if self.file == File::Scalar { LAST_NUMBERED_SCALAR } else { LAST_VECTOR }).saturating_sub(self.first)
    }

    pub fn parse(text: &str) -> Option<Range> {
        if let Some(&(_, first, count)) = SPECIAL.iter().find(|(name, ..)| *name == text) {
            return Some(Range::scalar(first, count));
        }
        let (file, highest) = match text.as_bytes().first()? {
            b's' => (File::Scalar, LAST_NUMBERED_SCALAR),
            b'v' => (File::Vector, LAST_VECTOR),
            b'a' => (File::Accumulator, LAST_VECTOR),
            _ => return None,
        };
        let numbers = text[1..].strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(&text[1..]);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
        (first <= last && last <= highest).then(|| Range { file, first, count: last - first + 1 })
    }

    pub fn is_null(self) -> bool {
        self == Range::scalar(NULL, 1)
    }

    /// `count` of its registers, from its `skip`-th on.
    pub fn part(self, skip: u16, count: u16) -> Range {
        Range { first: self.first + skip, count, ..self }
    }

    pub fn name(self) -> Name {
        let letter = match self.file {
            File::Scalar => "s",
            File::Vector => "v",
            File::Accumulator => "a",
        };
        match SPECIAL.iter().find(|&&(_, first, count)| self == Range::scalar(first, count)) {
            Some((name, ..)) => (*name).into(),
            None if self.count == 1 => Name::numbered(letter, self.first.into()),
            None => format!("{letter}[{}:{}]", self.first, self.first + self.count - 1).into(),
        }
    }
}
