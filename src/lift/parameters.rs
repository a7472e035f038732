//! Ties the parameters that a listing declares to the arguments of its source.

use crate::kernel::{ArgId, ArgKind, ArgValue, Argument, Buffer, BufferId, Interface, Launch, Operand, Space};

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
        matches!(argument.value, ArgValue::Uniform(_)) && !matches!(argument.kind, ArgKind::Launch(_))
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

/// Up to eight bytes of the parameters, and what they hold.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub offset: u64,
    pub bytes: u64,
    pub value: Operand,
}

/// What a listing runs on when there is no source: a buffer for each pointer, and an input for each other value.
pub fn guess_interface(name: &str, declared: &[Declared], lanes: u32) -> Interface {
    let mut interface = Interface::new(name, lanes);
    interface.launch.groups = Launch::GUESSED_GROUPS;
    for (position, parameter) in (0..).zip(declared) {
        let name = interface.unused_argument_name(&parameter.name);
        let mut argument = Argument::new(name.clone(), 8 * parameter.bytes.clamp(1, 8) as u8, ArgValue::Uniform(0));
        argument.parameter = Some(position);
        if parameter.passed != Passed::Value && parameter.bytes == 8 {
            argument.value = ArgValue::Pointer(interface.buffers.push(Buffer::guessed(name, Space::Input)));
            argument.kind = ArgKind::Pointer { may_alias: false, may_be_null: false };
        }
        interface.arguments.push(argument);
    }
    interface
}

/// The contents of the parameters of the listing `name`: the arguments of `source` if they fit, or else what our
/// writers pass.
pub fn bind(name: &str, declared: &[Declared], source: &Interface) -> Result<Vec<Piece>, String> {
    let mut written = Vec::new();
    for parameter in parameters(source) {
        written.push(vec![match parameter {
            Parameter::Buffer(buffer) => Operand::Address(buffer),
            Parameter::Argument(argument) => Operand::Arg(argument),
        }]);
    }
    let pieces = lay_out(declared, &own_parameters(source), source).or_else(|| lay_out(declared, &written, source));
    pieces.ok_or_else(|| format!("the {} parameters of `{name}` are not those of `{}`", declared.len(), source.name))
}

/// The arguments that make up each parameter of the source. The launch's are no parameters.
fn own_parameters(source: &Interface) -> Vec<Vec<Operand>> {
    let has_positions = source.arguments.iter().any(|argument| argument.parameter.is_some());
    let mut all: Vec<Vec<Operand>> = Vec::new();
    for (id, argument) in source.arguments.iter_enumerated() {
        if matches!(argument.kind, ArgKind::Launch(_) | ArgKind::Group | ArgKind::Definedness) {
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

/// `None` if `values` cannot be what was `declared`.
fn lay_out(declared: &[Declared], values: &[Vec<Operand>], source: &Interface) -> Option<Vec<Piece>> {
    if declared.len() != values.len() {
        return None;
    }
    let mut pieces = Vec::new();
    for (parameter, parts) in declared.iter().zip(values) {
        let mut filled = 0;
        for &value in parts {
            let (width, is_pointer) = match value {
                Operand::Arg(id) => {
                    let argument = &source.arguments[id];
                    (u64::from(argument.width), matches!(argument.value, ArgValue::Pointer(_)))
                }
                _ => (64, true),
            };
            // A lone value fills its parameter. The parts of an aggregate follow one another.
            let is_alone = parts.len() == 1;
            let bytes = if is_alone { parameter.bytes } else { width / 8 };
            let is_right_kind = match parameter.passed {
                Passed::Pointer => is_alone && is_pointer,
                Passed::Value => !(is_alone && is_pointer),
                Passed::Unsaid => true,
            };
            if !is_right_kind || !source.is_scalar(value) || !(width..=64).contains(&bytes.saturating_mul(8)) {
                return None;
            }
            pieces.push(Piece { offset: parameter.offset.saturating_add(filled), bytes, value });
            filled += bytes;
        }
        // With padding, the widths do not say where the parts lie.
        if filled != parameter.bytes {
            return None;
        }
    }
    Some(pieces)
}
