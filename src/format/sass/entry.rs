//! A kernel of a listing, not yet decoded.

use std::sync::Arc;

use super::statement::number;
use super::variables::Variables;
use crate::kernel::{Dimensions, Line, Name};
use crate::lift::Declared;

/// What CUDA gives each thread by default. `ptxas` cannot count the frames of a recursion, and relies on this.
pub const DRIVERS_STACK_BYTES: u64 = 1024;

/// One line of code.
#[derive(Clone, Debug)]
pub enum Item {
    Label(Name),
    /// The text has no comments, braces or semicolon.
    Instruction {
        address: Option<u64>,
        text: String,
    },
}

/// A kernel, with the functions that only it calls.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub name: Name,
    /// 75 for sm_75.
    pub generation: u32,
    pub items: Vec<(Line, Item)>,
    /// Their offsets are in constant bank 0. `None` if the listing has only code, and the source has to say.
    pub parameters: Option<Vec<Declared>>,
    /// Constant bank 2: large literals and jump tables.
    pub literals: Vec<u8>,
    pub stack_bytes: u64,
    /// The block that it declares, and the largest that it allows.
    pub required_block: Option<Dimensions>,
    pub largest_block: Option<Dimensions>,
    pub shared_bytes: u64,
    /// The only sign of dynamic shared memory is that the static part is aligned to 16 bytes.
    pub may_have_dynamic_shared: bool,
    pub variables: Arc<Variables>,
}

/// The line without its `/* */` comments, and the number in the first one if it opens the line.
pub fn without_comments(line: &str) -> (Option<u64>, String) {
    let address = line.strip_prefix("/*").and_then(|rest| u64::from_str_radix(rest.split_once("*/")?.0, 16).ok());
    let (mut text, mut rest) = (String::new(), line);
    while let Some((before, comment)) = rest.split_once("/*") {
        text += before;
        rest = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    (address.filter(|&address| address >> 32 == 0), text + rest)
}

/// Enough stack for code whose frames no record counts: all that it takes from R1, and room for a recursion.
pub fn stack_for(items: &[(Line, Item)]) -> u64 {
    let frame = |(_, item): &(Line, Item)| {
        let Item::Instruction { text, .. } = item else { return None };
        let (_, rest) = text.split_once(" R1, R1, ").or(text.split_once(" R1, PT, PT, R1, "))?;
        Some(u64::from((number(rest.split(',').next()?.trim())? as i32).min(0).unsigned_abs()))
    };
    match items.iter().filter_map(frame).fold(0, u64::saturating_add) {
        0 => 0,
        frames => frames.saturating_add(DRIVERS_STACK_BYTES),
    }
}
