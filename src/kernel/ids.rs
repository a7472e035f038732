//! Ids, names and source lines.

use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

index_vec::define_index_type! {
    /// A basic block.
    pub struct BlockId = u32;
}
index_vec::define_index_type! {
    /// A register of which each lane has its own copy.
    pub struct Reg = u32;
}
index_vec::define_index_type! {
    /// A 64-bit register that the warp shares: a scalar, a saved mask, or a predicate.
    pub struct WarpReg = u32;
}
index_vec::define_index_type! {
    /// A memory buffer.
    pub struct BufferId = u32;
}
index_vec::define_index_type! {
    /// A kernel argument.
    pub struct ArgId = u32;
}

/// The name of a kernel, block, register or buffer. Cheap to clone.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Name(SmolStr);

impl Name {
    /// `prefix` followed by `number`. Generators make many, so this avoids the formatting machinery.
    pub(crate) fn numbered(prefix: &str, number: usize) -> Name {
        let mut text = [0; 20];
        let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
        let length = prefix.len() + digits;
        if length > text.len() {
            return format!("{prefix}{number}").into();
        }
        text[..prefix.len()].copy_from_slice(prefix.as_bytes());
        let mut rest = number;
        for digit in text[prefix.len()..length].iter_mut().rev() {
            *digit = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        String::from_utf8_lossy(&text[..length]).as_ref().into()
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Name {
        Name(text.into())
    }
}

impl From<String> for Name {
    fn from(text: String) -> Name {
        Name(text.into())
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&*self.0, f)
    }
}

/// The line of the user's file that something came from, if any.
///
/// All lines compare equal, so that a kernel equals itself after printing and parsing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Line(u32);

impl Line {
    /// Line `number`, counted from 1.
    pub fn new(number: usize) -> Line {
        Line(u32::try_from(number).unwrap_or(0))
    }

    /// The line's number, or `None` for generated code.
    pub fn number(self) -> Option<usize> {
        (self.0 != 0).then_some(self.0 as usize)
    }
}

impl PartialEq for Line {
    fn eq(&self, _: &Line) -> bool {
        true
    }
}

impl Eq for Line {}

impl Hash for Line {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
