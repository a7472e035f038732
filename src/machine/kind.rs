//! The list of machines.

use std::any::TypeId;

use super::barriers::Barriers;
use super::execmask::Execmask;
use super::forkjoin::Forkjoin;
use super::frontier::Frontier;
use super::hanoi::Hanoi;
use super::predicated::Predicated;
use super::stack::Stack;
use super::text::{self, Readable};
use super::tokens::Tokens;
use super::{Executable, Loaded, Machine, Options, Unsupported};
use crate::kernel::text::{lines, suggestion};
use crate::kernel::{Kernel, SyntaxError};

/// Every machine, in the order of reports.
pub static MACHINES: &[Kind] = &[
    Kind::of::<Stack>(),
    Kind::of::<Hanoi>(),
    Kind::of::<Predicated>(),
    Kind::of::<Execmask>(),
    Kind::of::<Forkjoin>(),
    Kind::of::<Frontier>(),
    Kind::of::<Tokens>(),
    Kind::of::<Barriers>(),
];

/// The machines that are checked unless others are named.
pub static DEFAULT_MACHINES: &[Kind] = MACHINES.split_at(4).0;

type Lower = fn(&Kernel, &Options) -> Result<Box<dyn Executable>, Unsupported>;

/// A machine, as a value.
#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    pub lower: Lower,
    /// The type of its control instructions.
    control: fn() -> TypeId,
    /// Reads a program, whichever machine its first line names.
    pub parse: fn(&str) -> Result<Box<dyn Executable>, SyntaxError>,
}

impl Kind {
    const fn of<M: Machine<Control: Readable>>() -> Kind {
        Kind {
            name: M::NAME,
            control: TypeId::of::<M::Control>,
            lower: |kernel, options| M::lower(kernel, options).map(Loaded::<M>::boxed),
            parse: |text| text::parse(text).map(Loaded::<M>::boxed),
        }
    }

    /// Whether it runs the programs of the machine called `other`.
    pub fn shares_programs_with(&self, other: &str) -> bool {
        Kind::named(other).is_ok_and(|other| (other.control)() == (self.control)())
    }

    pub fn named(name: &str) -> Result<&'static Kind, String> {
        MACHINES.iter().find(|kind| kind.name == name).ok_or_else(|| {
            let names: Vec<&str> = MACHINES.iter().map(|kind| kind.name).collect();
            format!("there is no machine `{name}` (there are {}){}", names.join(", "), suggestion(name, names.clone()))
        })
    }
}

/// Reads a machine program for the machine that its first line names.
pub fn parse_program(text: &str) -> Result<Box<dyn Executable>, SyntaxError> {
    let mut first = lines(text).next().ok_or_else(|| SyntaxError::new(1, 1, "expected `machine NAME`"))?;
    first.expect("machine")?;
    let kind = Kind::named(first.peek()).map_err(|message| first.error(message))?;
    (kind.parse)(text)
}
