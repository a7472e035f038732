//! Ties the parameters that a listing declares to the arguments of its source.

use super::mangling::{Kind, parameter_kinds};
use super::{Bits, Build};
use crate::kernel::{
    ArgId, ArgKind, ArgValue, Argument, Buffer, BufferId, Interface, Launch, Location, Op, Opcode, Operand, Passing,
    Space,
};

/// What a parameter of a function that we write stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Buffer(BufferId),
    Argument(ArgId),
}

/// The parameters that our writers give a kernel: a pointer to each global, input and constant buffer, then the
/// uniform arguments. Shared buffers become globals, private ones allocas, and per-lane arguments constant tables.
pub fn parameters(interface: &Interface) -> impl Iterator<Item = Parameter> {
    let is_passed = |argument: &Argument| {
        matches!(argument.value, ArgValue::Uniform(_)) && interface.launch_value_in(argument).is_none()
    };
    let buffers = interface.buffers.iter_enumerated().filter(|(_, buffer)| !buffer.space.starts_undefined());
    let arguments = interface.arguments.iter_enumerated().filter(move |(_, argument)| is_passed(argument));
    buffers.map(|(id, _)| Parameter::Buffer(id)).chain(arguments.map(|(id, _)| Parameter::Argument(id)))
}

/// What a listing says that a parameter is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    Pointer,
    Value,
    /// It gives only the size.
    Unsaid,
}

/// One parameter of a listing.
#[derive(Clone, Debug)]
pub struct Declared {
    pub name: String,
    pub passed: Passed,
    /// Where it lies among the parameters.
    pub offset: u64,
    pub bytes: u64,
}

/// The hardware has room for no more bytes of parameters.
const MOST_BYTES: u64 = 32 << 10;

/// Up to eight bytes of the parameters, or all that one pointer stands for.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub offset: u64,
    pub bytes: u64,
    content: Content,
}

#[derive(Clone, Copy, Debug)]
enum Content {
    Value(Operand),
    /// A pointer, in as many bits as the piece has.
    Pointer(Operand),
    /// What lies at a pointer.
    Copied(Operand),
}

impl Piece {
    /// Up to eight of its `bytes`, after the first `skip`.
    pub fn read(&self, code: &impl Build, skip: u64, bytes: u64) -> Operand {
        let whole = match self.content {
            Content::Value(value) => value,
            Content::Pointer(pointer) => code.convert_pointer(pointer, 64, 8 * self.bytes as u8),
            Content::Copied(pointer) => {
                let size = if bytes.is_power_of_two() { bytes } else { 1 };
                let load = |at| {
                    let index = code.wide(Opcode::Add, pointer, skip + at);
                    let from = Location { buffer: None, index, width: 8 * size as u8, volatile: false };
                    code.result_of(|dest| Op::load(dest, from))
                };
                let later = (size..bytes).map(|at| code.wide(Opcode::Shl, load(at), 8 * at));
                return later.fold(load(0), |all, byte| code.wide(Opcode::Or, all, byte));
            }
        };
        let lowered = if skip == 0 { whole } else { code.wide(Opcode::Shr, whole, 8 * skip) };
        code.op(Opcode::Mov, 8 * bytes as u8, [lowered])
    }

    /// The pointer that it is a copy from.
    pub fn original(&self) -> Option<Operand> {
        if let Content::Copied(pointer) = self.content { Some(pointer) } else { None }
    }

    /// The stretches that make it up, each as what is before it and its own bytes. None has more than eight.
    pub fn stretches(&self) -> impl Iterator<Item = (u64, u64)> + use<> {
        let (bytes, longest) = (self.bytes, if self.original().is_some() { 4 } else { 8 });
        (0..bytes).step_by(longest).map(move |skip| (skip, (bytes - skip).min(longest as u64)))
    }
}

/// Up to eight `bytes` of the parameters, if any of `pieces` lies there. Narrow parameters share a word, and the bytes
/// between them are 0.
pub fn read_pieces(code: &impl Build, pieces: &[Piece], offset: u64, bytes: u64) -> Option<Operand> {
    let mut all = None;
    for piece in pieces {
        let (from, to) = (offset.max(piece.offset), (offset + bytes).min(piece.offset + piece.bytes));
        if from >= to {
            continue;
        }
        let part = piece.read(code, from - piece.offset, to - from);
        let placed = if from == offset { part } else { code.wide(Opcode::Shl, part, 8 * (from - offset)) };
        all = Some(all.map_or(placed, |all| code.wide(Opcode::Or, all, placed)));
    }
    all
}

fn check_size(name: &str, declared: &[Declared]) -> Result<(), String> {
    let bytes = declared.iter().fold(0, |sum: u64, parameter| sum.saturating_add(parameter.bytes.max(1)));
    if bytes > MOST_BYTES { Err(format!("`{name}` has more than {MOST_BYTES} bytes of parameters")) } else { Ok(()) }
}

/// What a listing runs on when there is no source: a buffer for each pointer, and an input for each other value.
pub fn guess_interface(name: &str, declared: &[Declared], lanes: u32) -> Result<Interface, String> {
    check_size(name, declared)?;
    let mut interface = Interface::new(name, lanes);
    interface.launch = Launch::with_guessed_grid();
    let kinds = parameter_kinds(name).filter(|kinds| kinds.len() == declared.len());
    for (position, parameter) in (0..).zip(declared) {
        // Which words of a structure are pointers, and which are sizes, no listing says.
        if !(1..=8).contains(&parameter.bytes) {
            return Err(format!("only its source says what the {} bytes of `{}` are", parameter.bytes, parameter.name));
        }
        let name = interface.unused_argument_name(&parameter.name);
        let mut argument = Argument::new(name.clone(), 8 * parameter.bytes as u8, ArgValue::Uniform(0));
        argument.parameter = Some(position);
        let kind = kinds.as_ref().map_or(Kind::Other, |kinds| kinds[position as usize]);
        let may_be_pointer = parameter.bytes == 8 && matches!(kind, Kind::Pointer | Kind::Other);
        if kind == Kind::Float && matches!(parameter.bytes, 4 | 8) {
            argument.kind = ArgKind::Float;
        } else if parameter.passed == Passed::Pointer || (parameter.passed == Passed::Unsaid && may_be_pointer) {
            let space = if parameter.bytes == 8 { Space::Input } else { Space::Shared };
            argument.value = ArgValue::Pointer(interface.buffers.push(Buffer::guessed(name, space)));
            (argument.width, argument.kind) = (64, ArgKind::Pointer { may_alias: false, may_be_null: false });
        }
        interface.arguments.push(argument);
    }
    interface.verify().map_err(|error| error.message)?;
    Ok(interface)
}

/// Gives the guessed parameters of `listing` the names of those of `other`, so that they get the same inputs. False if
/// they are of other kinds.
pub fn share_parameters(listing: &mut Interface, other: &Interface) -> bool {
    let passed = |interface: &Interface| -> Vec<ArgId> {
        interface.arguments.indices().filter(|&id| interface.arguments[id].parameter.is_some()).collect()
    };
    let (ours, theirs) = (passed(listing), passed(other));
    for (&ours, &theirs) in ours.iter().zip(&theirs) {
        let (ours, theirs) = (&mut listing.arguments[ours], &other.arguments[theirs]);
        if (ours.width, &ours.value) != (theirs.width, &theirs.value) {
            return false;
        }
        ours.name = theirs.name.clone();
        if let ArgValue::Pointer(buffer) = ours.value {
            listing.buffers[buffer].name = other.buffers[buffer].name.clone();
        }
    }
    ours.len() == theirs.len()
}

/// The contents of the parameters of the listing `name`: the arguments of `source` if they fit, or else what our
/// writers pass.
pub fn bind(name: &str, declared: &[Declared], source: &Interface) -> Result<Vec<Piece>, String> {
    check_size(name, declared)?;
    let own = own_parameters(source);
    let pieces = match &source.signature {
        Some(signature) => lay_out_by_types(declared, &signature.parameters, &own),
        None => lay_out(declared, &own, source).or_else(|| lay_out(declared, &written_parameters(source)?, source)),
    };
    pieces.ok_or_else(|| format!("the {} parameters of `{name}` are not those of `{}`", declared.len(), source.name))
}

/// What our writers pass for `source`. A function that has parameters of its own was not written by us.
fn written_parameters(source: &Interface) -> Option<Vec<Vec<Operand>>> {
    if source.arguments.iter().any(|argument| argument.parameter.is_some()) {
        return None;
    }
    let value = |parameter| match parameter {
        Parameter::Buffer(buffer) => vec![Operand::Address(buffer)],
        Parameter::Argument(argument) => vec![Operand::Arg(argument)],
    };
    Some(parameters(source).map(value).collect())
}

/// The arguments that make up each parameter of the source. The launch's are no parameters.
pub fn own_parameters(source: &Interface) -> Vec<Vec<Operand>> {
    let has_positions = source.arguments.iter().any(|argument| argument.parameter.is_some());
    let mut all: Vec<Vec<Operand>> = Vec::new();
    for (id, argument) in source.arguments.iter_enumerated() {
        if matches!(argument.kind, ArgKind::Launch(_) | ArgKind::Group(_) | ArgKind::Definedness) {
            continue;
        }
        let position = match argument.parameter {
            Some(position) => position as usize,
            None if has_positions => continue,
            None => all.len(),
        };
        all.resize(all.len().max(position + 1), Vec::new());
        all[position].push(Operand::Arg(id));
    }
    all
}

/// For a source whose parameters are single values. `None` if `values` cannot be what was `declared`.
fn lay_out(declared: &[Declared], values: &[Vec<Operand>], source: &Interface) -> Option<Vec<Piece>> {
    if declared.len() != values.len() {
        return None;
    }
    let mut pieces = Vec::new();
    for (&Declared { passed, offset, bytes, .. }, parts) in declared.iter().zip(values) {
        let &[value] = &parts[..] else { return None };
        let (width, is_pointer) = match value {
            Operand::Arg(id) => {
                (source.arguments[id].width, matches!(source.arguments[id].value, ArgValue::Pointer(_)))
            }
            _ => (64, true),
        };
        let content = match passed {
            Passed::Pointer if is_pointer && matches!(bytes, 4 | 8) => Content::Pointer(value),
            Passed::Unsaid if is_pointer && bytes == 8 => Content::Pointer(value),
            Passed::Value | Passed::Unsaid if !is_pointer && source.is_scalar(value) => Content::Value(value),
            _ => return None,
        };
        if !is_pointer && !(u64::from(width.div_ceil(8))..=8).contains(&bytes) {
            return None;
        }
        pieces.push(Piece { offset, bytes, content });
    }
    Some(pieces)
}

/// For a source that says where each part of a parameter lies.
fn lay_out_by_types(declared: &[Declared], types: &[Passing], values: &[Vec<Operand>]) -> Option<Vec<Piece>> {
    if declared.len() != types.len() {
        return None;
    }
    let mut pieces = Vec::new();
    for (position, (parameter, passing)) in declared.iter().zip(types).enumerate() {
        let values = values.get(position).map_or(&[][..], Vec::as_slice);
        if values.len() != passing.parts.len() {
            return None;
        }
        let mut add = |skip: u64, bytes: u64, content| {
            pieces.push(Piece { offset: parameter.offset.saturating_add(skip), bytes, content });
            skip + bytes <= parameter.bytes
        };
        if let (Some(size), &[pointer]) = (passing.copied_bytes, values) {
            if !add(0, size, Content::Copied(pointer)) {
                return None;
            }
            continue;
        }
        // A back end replaces a data layout whose pointers are not its own.
        if matches!(passing.parts[..], [part] if part.is_pointer && u64::from(part.width / 8) != parameter.bytes) {
            return None;
        }
        for (part, &value) in passing.parts.iter().zip(values) {
            let content = if part.is_pointer { Content::Pointer(value) } else { Content::Value(value) };
            // The elements of a vector are packed, so narrow ones share bytes.
            let is_whole = part.element.is_none() || part.width.is_multiple_of(8);
            if !is_whole || !add(part.bit_offset / 8, part.width.div_ceil(8).into(), content) {
                return None;
            }
        }
    }
    Some(pieces)
}
