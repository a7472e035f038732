//! What a kernel or a machine program says about its lanes, memory, arguments and results.

use std::sync::Arc;

use index_vec::IndexVec;
use strum::{EnumString, IntoStaticStr};

use super::{ArgId, Axis, BufferId, Launch, LaunchValue, Line, Name, Operand, Placement, Signature, Verdict};

/// Everything about a kernel but its code. One input to a kernel is one value of this type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Interface {
    /// The kernel's name.
    pub name: Name,
    /// The lanes of a warp: 1 to 64.
    pub lanes: u32,
    /// The memory.
    pub buffers: IndexVec<BufferId, Buffer>,
    /// The arguments.
    pub arguments: IndexVec<ArgId, Argument>,
    pub(crate) launch: Launch,
    /// How it is called, if its language has types.
    pub(crate) signature: Option<Arc<Signature>>,
    pub(crate) ensures: Vec<Ensure>,
    pub(crate) expects: Vec<Expect>,
}

impl Interface {
    /// An interface with no memory and no arguments.
    pub fn new(name: impl Into<Name>, lanes: u32) -> Interface {
        Interface {
            name: name.into(),
            lanes,
            buffers: IndexVec::new(),
            arguments: IndexVec::new(),
            launch: Launch::default(),
            signature: None,
            ensures: Vec::new(),
            expects: Vec::new(),
        }
    }

    pub(crate) fn buffer_named(&self, name: &str) -> Option<BufferId> {
        self.buffers.position(|buffer| &*buffer.name == name)
    }

    pub(crate) fn argument_named(&self, name: &str) -> Option<ArgId> {
        self.arguments.position(|argument| &*argument.name == name)
    }

    /// The names of the arguments and buffers that a user can give values to, each once.
    pub(crate) fn given_names(&self) -> impl Iterator<Item = &str> {
        let arguments =
            self.arguments.iter().filter(|it| !matches!(it.kind, ArgKind::Launch(_) | ArgKind::Definedness));
        let buffers =
            self.buffers.iter().filter(|it| it.space.is_observed() && self.argument_named(&it.name).is_none());
        arguments.map(|argument| &*argument.name).chain(buffers.map(|buffer| &*buffer.name))
    }

    /// `name`, or something like it if an argument has that name. Arguments pair by name.
    pub(crate) fn unused_argument_name(&self, name: &str) -> Name {
        if self.argument_named(name).is_some() {
            format!("{name}#{}", self.arguments.len()).into()
        } else {
            name.into()
        }
    }

    /// Whether `operand` is the same in every lane by its very kind.
    pub(crate) fn is_scalar(&self, operand: Operand) -> bool {
        match operand {
            Operand::Reg(_) | Operand::Pred(_) | Operand::Lane => false,
            Operand::Arg(argument) => !matches!(self.arguments[argument].value, ArgValue::PerLane(_)),
            _ => true,
        }
    }

    /// The bytes that all buffers take together.
    pub(crate) fn memory_bytes(&self) -> u64 {
        self.buffers.iter().fold(0, |sum, buffer| sum.saturating_add(buffer.footprint(self)))
    }
}

/// Who sees a buffer, and what it holds at the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Space {
    /// Part of the result. Starts as listed, then zero.
    Global,
    /// Like `Global`, but its listed values are only one example.
    Input,
    /// Read-only.
    Constant,
    /// One copy a thread block, and no part of the result. Starts undefined.
    Shared,
    /// One copy a lane, and no part of the result. Starts undefined.
    Private,
}

impl Space {
    pub(crate) fn is_observed(self) -> bool {
        matches!(self, Space::Global | Space::Input)
    }

    pub(crate) fn starts_undefined(self) -> bool {
        matches!(self, Space::Shared | Space::Private)
    }
}

/// The size of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Size {
    /// This many bytes.
    Bytes(u64),
    /// This many 32-bit words for each lane of each warp that runs.
    WordsPerLane(u64),
}

/// A stretch of byte-addressed, little-endian memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Buffer {
    /// Its name.
    pub name: Name,
    /// Its kind.
    pub space: Space,
    /// Its size.
    pub size: Size,
    /// Its first 32-bit words. Words past its size are ignored.
    pub initial: Vec<u32>,
    pub(crate) placement: Placement,
}

impl Buffer {
    /// A buffer with no listed values.
    pub fn new(name: impl Into<Name>, space: Space, size: Size) -> Buffer {
        Buffer { name: name.into(), space, size, initial: Vec::new(), placement: Placement::default() }
    }

    /// The bytes that one lane can address, where so many `threads` run.
    pub(crate) fn bytes(&self, threads: u32) -> u64 {
        match self.size {
            Size::Bytes(bytes) => bytes,
            Size::WordsPerLane(words) => words.saturating_mul(4 * u64::from(threads)),
        }
    }

    /// The bytes that it takes in all.
    pub(crate) fn footprint(&self, interface: &Interface) -> u64 {
        let copies = match self.space {
            Space::Private => interface.hardware_lanes() * interface.running_warps(),
            Space::Shared => interface.launch.running_groups(),
            _ => 1,
        };
        self.bytes(interface.running_threads()).saturating_mul(copies.into())
    }
}

/// A read-only value that the kernel is launched with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Argument {
    /// Its name.
    pub name: Name,
    /// 1 to 64 bits.
    pub width: u8,
    /// One example of its value.
    pub value: ArgValue,
    pub(crate) kind: ArgKind,
    /// The parameter of the function that it is, or is a part of, counted from 0.
    pub(crate) parameter: Option<u32>,
}

/// Which values an argument can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ArgKind {
    Integer,
    Float,
    /// It has a buffer of its own. An input may give it a plain address instead: null, or a place in another buffer.
    Pointer {
        may_alias: bool,
        may_be_null: bool,
    },
    /// Makes the argument before it poison if it is [`ArgKind::POISON`], and `undef` if it is [`ArgKind::UNDEF`].
    Definedness,
    /// The number of the thread block, along one axis. It is an input unless the grid runs.
    Group(Axis),
    /// No input: the launch gives it, whatever its `value` says.
    Launch(LaunchValue),
}

impl ArgKind {
    pub const POISON: u64 = 1;
    pub const UNDEF: u64 = 2;
}

impl Argument {
    /// An argument of `width` bits.
    pub fn new(name: impl Into<Name>, width: u8, value: ArgValue) -> Argument {
        Argument { name: name.into(), width, value, kind: ArgKind::Integer, parameter: None }
    }

    /// Whether it is a number that inputs vary.
    pub(crate) fn is_number(&self) -> bool {
        !matches!(self.value, ArgValue::Pointer(_))
            && !matches!(self.kind, ArgKind::Launch(_) | ArgKind::Pointer { .. })
    }
}

/// The value of an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArgValue {
    /// The same in every lane.
    Uniform(u64),
    /// One for each lane, and 0 past the end.
    PerLane(Vec<u64>),
    /// The start of a buffer.
    Pointer(BufferId),
}

/// A condition on final memory. If it mentions `lane`, it has to hold for every lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ensure {
    pub left: Term,
    pub relation: Relation,
    pub right: Term,
    pub line: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Number(Number),
    Word(BufferId, Number),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Number {
    Literal(u32),
    Lane,
    Lanes,
}

impl Number {
    pub fn value(self, lane: u32, lanes: u32) -> u32 {
        match self {
            Number::Literal(value) => value,
            Number::Lane => lane,
            Number::Lanes => lanes,
        }
    }
}

/// An unsigned comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
pub(crate) enum Relation {
    #[strum(serialize = "==")]
    Equal,
    #[strum(serialize = "!=")]
    Unequal,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    AtLeast,
}

impl Relation {
    pub fn holds(self, left: u32, right: u32) -> bool {
        match self {
            Relation::Equal => left == right,
            Relation::Unequal => left != right,
            Relation::Less => left < right,
            Relation::AtMost => left <= right,
            Relation::Greater => left > right,
            Relation::AtLeast => left >= right,
        }
    }
}

/// The verdict that a file should get on a machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Expect {
    pub machine: Name,
    pub verdict: Verdict,
    pub line: Line,
}
