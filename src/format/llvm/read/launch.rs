//! How a function is called, and where what it does is observed. A compiler's input and output share one.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::attributes::{Attributes, Signature};
use super::function::Reader;
use super::lex::{Token, readable};
use super::memory::NARROW_BYTES;
use super::types::{Class, Scalar, Scalars};
use super::values::Parts;
use super::{Read, Refusal, unsupported};
use crate::format::llvm::{Parameter, parameters};
use crate::kernel::{
    ArgId, ArgValue, Argument, Buffer, BufferId, Interface, Line, Location, Name, Op, Opcode::*, Operand, Operand::Imm,
    Size, Space, limits,
};

/// The size of the buffer behind a pointer argument, or behind a global of unknown size.
pub const BUFFER_BYTES: u64 = 4096;

/// A declared function, and how many slots follow the first in a call to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    pub name: Name,
    pub arguments: usize,
    /// Those of [`Launch::exposed`], or none.
    pub globals: usize,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub interface: Interface,
    /// Whether it has a kernel's calling convention, so that its arguments are uniform.
    pub is_kernel: bool,
    /// The most lanes that its target and attributes allow.
    pub most_lanes: u32,
    /// The arguments that are floats.
    pub floats: Vec<ArgId>,
    /// The one-bit arguments that make a parameter poison.
    pub poison_flags: Vec<ArgId>,
    /// The pointer arguments that may point to one buffer.
    pub may_alias: Vec<ArgId>,
    /// The pointer arguments that may be null.
    pub may_be_null: Vec<ArgId>,
    /// Holds each lane's result.
    pub result: Option<BufferId>,
    /// Holds each lane's calls to declared functions.
    pub calls: Option<BufferId>,
    /// A call's first slot is one more than its callee's place here.
    pub callees: IndexSet<Callee>,
    /// The start of each global that declared functions see, once one is called.
    pub exposed: Option<Vec<Location>>,
    /// Each scalar of each parameter.
    parameters: Vec<(Scalar, Operand)>,
    result_scalars: Scalars,
    /// The globals of the source that only its own module can see.
    pub(super) internal_globals: Vec<String>,
    /// Globals, and the other buffers and arguments that both sides share, by what they stand for.
    pub(super) shared: FxHashMap<String, Operand>,
}

impl Launch {
    /// The 64-bit slots that each lane has for its calls: one for a callee, and one for each scalar argument.
    pub const CALL_SLOTS: u64 = 256;

    pub(super) fn new(name: &str) -> Launch {
        Launch {
            interface: Interface::new(name, 32),
            is_kernel: true,
            most_lanes: limits::LANES,
            floats: Vec::new(),
            poison_flags: Vec::new(),
            may_alias: Vec::new(),
            may_be_null: Vec::new(),
            result: None,
            calls: None,
            callees: IndexSet::new(),
            exposed: None,
            parameters: Vec::new(),
            result_scalars: Scalars::new(),
            internal_globals: Vec::new(),
            shared: FxHashMap::default(),
        }
    }

    /// The launch of the function that `write_module` makes of a kernel with this interface.
    pub fn of_kernel(interface: &Interface) -> Launch {
        let bind = |parameter| match parameter {
            Parameter::Buffer(id) => (Scalar { class: Class::Pointer, width: 64 }, Operand::Address(id)),
            Parameter::Argument(id) => (Scalar::integer(interface.arguments[id].width), Operand::Arg(id)),
        };
        Launch {
            interface: interface.clone(),
            parameters: parameters(interface).map(bind).collect(),
            ..Launch::new("")
        }
    }

    /// The 32-bit words that each scalar of the result takes.
    pub fn result_stride(&self) -> u64 {
        if self.result_scalars.iter().any(|scalar| scalar.width > 32) { 2 } else { 1 }
    }

    /// The width of each scalar of the result, and whether it is a float.
    pub fn result_parts(&self) -> Vec<(u8, bool)> {
        self.result_scalars.iter().map(|scalar| (scalar.width, scalar.class == Class::Float)).collect()
    }

    /// Why it cannot run on the `lanes` that the user chose.
    pub fn refuses(&self, lanes: Option<u32>) -> Option<String> {
        let lanes = lanes.filter(|&lanes| lanes > self.most_lanes)?;
        Some(format!("it runs on at most {} lanes, not {lanes}", self.most_lanes))
    }

    /// Buffers pair by name, so each gets one of its own.
    pub(super) fn add_buffer(&mut self, name: &str, space: Space, size: Size, at: &Token) -> Read<BufferId> {
        let interface = &mut self.interface;
        let taken = interface.buffer_named(name).is_some();
        let name = if taken { format!("{name}#{}", interface.buffers.len()) } else { name.into() };
        let id = interface.buffers.push(Buffer::new(name, space, size));
        let lanes = std::mem::replace(&mut interface.lanes, limits::LANES);
        let bytes = interface.memory_bytes();
        interface.lanes = lanes;
        if interface.buffers.len() >= limits::BUFFERS || bytes > limits::MEMORY_BYTES {
            return Err(unsupported(
                at,
                format!("memory past {} bytes or {} buffers", limits::MEMORY_BYTES, limits::BUFFERS),
            ));
        }
        Ok(id)
    }

    pub(super) fn add_argument(&mut self, name: &str, width: u8, value: ArgValue) -> ArgId {
        let interface = &mut self.interface;
        let taken = interface.argument_named(name).is_some();
        let name = if taken { format!("{name}#{}", interface.arguments.len()) } else { name.into() };
        interface.arguments.push(Argument::new(name, width, value))
    }

    /// An argument that both sides share, made on first use.
    pub(super) fn shared_argument(&mut self, name: &str, width: u8) -> Operand {
        if let Some(&known) = self.shared.get(name) {
            return known;
        }
        let argument = Operand::Arg(self.add_argument(name, width, ArgValue::Uniform(0)));
        *self.shared.entry(name.into()).or_insert(argument)
    }
}

impl<'m> Reader<'m> {
    /// Gives the function an argument for each scalar that it takes, and a buffer for each pointer and its result.
    pub fn plan_launch(&mut self, signature: &Signature<'m>, can_be_poison: bool) -> Read<()> {
        let (launch, at) = (&mut self.launch, signature.name);
        launch.is_kernel = signature.prefix.has_any(&["amdgpu_kernel", "ptx_kernel", "spir_kernel"])
            || self.module.annotated_kernels.contains(&*launch.interface.name);
        let group = signature.attributes.text("amdgpu-flat-work-group-size").and_then(|sizes| sizes.split(',').nth(1));
        launch.most_lanes = self.warp_size.min(group.and_then(|most| most.parse().ok()).unwrap_or(u32::MAX)).max(1);
        launch.interface.lanes = launch.most_lanes.min(32);
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let (attributes, scalars) = (&parameter.attributes, parameter.of.scalars(at)?);
            let given = parameter.name.filter(|name| !name.text.starts_with(|c: char| c.is_ascii_digit()));
            let stem = given.map_or(format!("arg{position}"), |name| readable(name.text));
            let is_uniform = launch.is_kernel || attributes.has("inreg");
            let example = if is_uniform { ArgValue::Uniform(0) } else { ArgValue::PerLane(Vec::new()) };
            if launch.parameters.len() + scalars.len() > limits::BUFFERS {
                return Err(unsupported(at, format!("a function of more than {} arguments", limits::BUFFERS)));
            }
            for (part, &scalar) in scalars.iter().enumerate() {
                let name = if scalars.len() == 1 { stem.clone() } else { format!("{stem}.{part}") };
                let id = if scalar.class == Class::Pointer {
                    let promised = attributes.arguments("dereferenceable").and_then(|n| n.first()?.text.parse().ok());
                    let size = Size::Bytes(BUFFER_BYTES.max(promised.unwrap_or(0)));
                    let buffer = launch.add_buffer(&name, Space::Input, size, at)?;
                    let id = launch.add_argument(&name, 64, ArgValue::Pointer(buffer));
                    let is_own = attributes.has_any(&["noalias", "byval", "byref", "sret"]) || promised.is_some();
                    launch.may_alias.extend((!is_own).then_some(id));
                    launch.may_be_null.extend((!is_own && !launch.is_kernel && scalar.width == 64).then_some(id));
                    id
                } else {
                    launch.add_argument(&name, scalar.width, example.clone())
                };
                launch.floats.extend((scalar.class == Class::Float).then_some(id));
                launch.parameters.push((scalar, Operand::Arg(id)));
                if can_be_poison && !launch.is_kernel && !attributes.has("noundef") && scalar.class != Class::Pointer {
                    let flag = launch.add_argument(&format!("{name}.is_poison"), 1, example.clone());
                    launch.poison_flags.push(flag);
                }
            }
        }
        launch.result_scalars = signature.result.scalars(at)?;
        if !launch.result_scalars.is_empty() {
            let size = Size::WordsPerLane(launch.result_stride() * launch.result_scalars.len() as u64);
            launch.result = Some(launch.add_buffer("result", Space::Global, size, at)?);
        }
        Ok(())
    }

    /// The values of the function's parameters.
    pub fn arguments(&mut self, signature: &Signature<'m>) -> Read<Vec<Parts>> {
        let (code, launch, at) = (self.code, &self.launch, signature.name);
        let differs = || Refusal::Unsupported {
            line: Line::new(at.line as usize),
            message: format!("the two functions have different signatures (line {})", at.line),
        };
        let (mut given, mut all) = (launch.parameters.iter(), Vec::new());
        for parameter in &signature.parameters {
            let value = |scalar: Scalar| match given.next() {
                Some(&(of, pointer)) if (of.class, scalar.class) == (Class::Pointer, Class::Pointer) => {
                    Ok(code.convert_pointer(pointer, 64, scalar.width))
                }
                Some(&(of, value)) if of == scalar => {
                    // A parameter's flag comes right after it.
                    let flag = launch.poison_flags.iter().find(|&&flag| Operand::Arg(flag - 1) == value);
                    Ok(code.poison_if(value, of.width, flag.map_or(Imm(0), |&flag| Operand::Arg(flag))))
                }
                _ => Err(differs()),
            };
            all.push(parameter.of.scalars(at)?.into_iter().map(value).collect::<Read<Parts>>()?);
        }
        if given.next().is_some() || signature.result.scalars(at)? != launch.result_scalars {
            return Err(differs());
        }
        Ok(all)
    }

    pub fn observe_result(&self, parts: &[Operand]) {
        let (code, width) = (self.code, 32 * self.launch.result_stride() as u8);
        let first = code.op(Mul, 32, [Operand::Lane, Imm(parts.len() as u64)]);
        for (number, (&part, scalar)) in (0..).zip(parts.iter().zip(&self.launch.result_scalars)) {
            let index = code.op(Add, 32, [first, Imm(number)]);
            let to = Location { buffer: self.launch.result, index, width, volatile: false };
            code.push(Op::store(to, code.resize(part, scalar.width, width)));
        }
    }

    /// A private buffer of `bytes`, as a pointer of `width` bits.
    pub fn private_buffer(&mut self, name: &str, bytes: u64, width: u8, at: &Token) -> Read<Operand> {
        if bytes >= NARROW_BYTES {
            return Err(unsupported(at, format!("a stack object of {NARROW_BYTES} bytes or more")));
        }
        let buffer = self.launch.add_buffer(name, Space::Private, Size::Bytes(bytes), at)?;
        Ok(self.code.convert_pointer(Operand::Address(buffer), 64, width))
    }

    /// The callee's own copy of what a `byval` argument points to, or else the argument.
    pub fn by_value(&mut self, pointer: Operand, width: u8, attributes: &Attributes, at: &Token) -> Read<Operand> {
        let Some(mut cursor) = attributes.get("byval") else { return Ok(pointer) };
        cursor.expect("(")?;
        let bytes = self.module.read_type(&mut cursor)?.size(at)?;
        let (code, copy) = (self.code, self.private_buffer("byval", bytes, width, at)?);
        code.copy(code.convert_pointer(copy, width, 64), code.convert_pointer(pointer, width, 64), Imm(bytes), false);
        Ok(copy)
    }
}
