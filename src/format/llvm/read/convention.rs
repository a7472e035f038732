//! How a function is called, and where what it does is observed. A compiler's input and output share one convention.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::{Attributes, Signature};
use super::conduct::Record;
use super::lex::{Token, readable};
use super::module::Module;
use super::orderings::Orderings;
use super::reader::Reader;
use super::types::{Class, Scalar, Scalars};
use super::values::Parts;
use super::{Read, Refusal, Role, Use, unsupported};
use crate::format::llvm::{Parameter, parameters};
use crate::kernel::{
    ArgId, ArgKind, ArgValue, Argument, Buffer, BufferId, Callee, Calls, Dimensions, Exposure, Interface, Launch, Line,
    Location, Name, Observed, Op, Opcode::*, Operand, Operand::Imm, Returned, Size, Space, limits,
};
use crate::lift::{Bits, Build};

/// One scalar of a parameter.
#[derive(Clone, Copy, Debug)]
struct Passed {
    of: Scalar,
    value: Operand,
    /// The flag that makes it poison or `undef`.
    definedness: Option<ArgId>,
}

#[derive(Clone, Debug)]
pub struct Convention {
    pub(super) interface: Interface,
    /// Whether it has a kernel's calling convention, so that its arguments are uniform.
    pub(super) is_kernel: bool,
    /// Whether it is an OpenCL kernel, all of whose threads have to reach each barrier.
    pub(super) is_opencl: bool,
    /// The lanes of the hardware's wave.
    pub(super) wave: u32,
    /// Holds each lane's calls to declared functions.
    pub(super) calls: Option<BufferId>,
    /// A call's first slot is one more than its callee's place here.
    pub(super) callees: IndexSet<Callee>,
    /// What the source says of each declared function.
    pub(super) records: FxHashMap<Name, Record>,
    /// What the source promises that no run can check.
    pub(super) claims: FxHashSet<String>,
    /// The source's globals and functions that a pass may remove or change, each with its buffer.
    pub(super) internals: Vec<(String, BufferId)>,
    /// The sizes of the source's stack objects that declared functions see, and how many copies touch those. It is
    /// there if a pass may have such a function work on other memory instead.
    pub(super) temporaries: Option<(Vec<u64>, usize)>,
    /// How many places in the code allocate memory, and the flag that makes them fail.
    pub(super) allocations: (usize, Option<ArgId>),
    /// Whether declared functions may free memory. They do not where the source relies on some being there for good.
    pub(super) callees_free: bool,
    /// The orderings that the source gives to accesses and fences.
    pub(super) orderings: Orderings,
    pub(super) has_atomic_loads: bool,
    /// Whether declared functions throw exceptions. If nothing could catch one, they just do not return.
    pub(super) callees_throw: bool,
    /// The buffers that both sides share, by what they stand for.
    pub(super) buffers: FxHashMap<String, BufferId>,
    arguments: FxHashMap<&'static str, ArgId>,
    parameters: Vec<Passed>,
    result_scalars: Scalars,
    /// Holds each lane's result.
    result: Option<BufferId>,
}

impl Convention {
    pub(super) fn new(name: &str) -> Convention {
        Convention {
            interface: Interface::new(name, 1),
            is_kernel: true,
            is_opencl: false,
            wave: limits::LANES,
            calls: None,
            callees: IndexSet::new(),
            records: FxHashMap::default(),
            claims: FxHashSet::default(),
            internals: Vec::new(),
            temporaries: None,
            allocations: (0, None),
            callees_free: false,
            orderings: Orderings::default(),
            has_atomic_loads: false,
            callees_throw: false,
            buffers: FxHashMap::default(),
            arguments: FxHashMap::default(),
            parameters: Vec::new(),
            result_scalars: Scalars::new(),
            result: None,
        }
    }

    /// That of the function that `write_module` makes of a kernel with this interface.
    pub(super) fn of_kernel(interface: &Interface) -> Convention {
        let mut convention = Convention { interface: interface.clone(), ..Convention::new("") };
        for parameter in parameters(interface) {
            let (of, value) = match parameter {
                Parameter::Buffer(id) => (Scalar::pointer(64, 0), Operand::Address(id)),
                Parameter::Argument(id) => (Scalar::integer(interface.arguments[id].width), Operand::Arg(id)),
            };
            convention.parameters.push(Passed { of, value, definedness: None });
        }
        convention
    }

    /// The flag that makes allocations fail, if `output` has lost or gained some. A pass may take it that an
    /// allocation which it removes would have succeeded.
    pub fn unmatched_failure(&self, output: &Convention) -> Option<ArgId> {
        if self.allocations.0 == output.allocations.0 { None } else { output.allocations.1 }
    }

    /// The buffer of each pointer argument, in order.
    pub(super) fn argument_buffers(&self) -> Vec<BufferId> {
        let buffer =
            |argument: &Argument| if let ArgValue::Pointer(buffer) = argument.value { Some(buffer) } else { None };
        self.interface.arguments.iter().filter_map(buffer).collect()
    }

    /// Whether `buffer` stands for the result or the calls, and so for no memory at all.
    pub(super) fn is_bookkeeping(&self, buffer: BufferId) -> bool {
        let named = |name| self.buffers.get(name).copied();
        [self.result, self.calls, named("declared.results"), named("thrown")].contains(&Some(buffer))
    }

    /// The 32-bit words that each scalar of the result takes.
    fn result_stride(&self) -> u64 {
        if self.result_scalars.iter().any(|scalar| scalar.width > 32) { 2 } else { 1 }
    }

    pub(super) fn observed(&self) -> Observed {
        let parts = self.result_scalars.iter().map(|scalar| (scalar.width, scalar.class == Class::Float)).collect();
        let slot_bytes = 4 * self.result_stride() as usize;
        Observed {
            result: self.result.map(|buffer| Returned { buffer, slot_bytes, parts }),
            calls: self.calls.map(|buffer| Calls { buffer, callees: self.callees.iter().cloned().collect() }),
        }
    }

    pub(super) fn add_buffer(&mut self, mut buffer: Buffer, at: &Token) -> Read<BufferId> {
        let interface = &mut self.interface;
        // Buffers pair by name, so each gets one of its own.
        if interface.buffer_named(&buffer.name).is_some() {
            buffer.name = format!("{}#{}", buffer.name, interface.buffers.len()).into();
        }
        let id = interface.buffers.push(buffer);
        // The user may ask for more lanes later.
        let lanes = std::mem::replace(&mut interface.lanes, limits::LANES);
        let bytes = interface.memory_bytes();
        interface.lanes = lanes;
        if interface.buffers.len() >= limits::BUFFERS || bytes > limits::MEMORY_BYTES {
            return Err(too_much_memory(at));
        }
        Ok(id)
    }

    /// A buffer that both sides share. `make` gives it on first use.
    pub(super) fn shared_buffer(
        &mut self,
        name: &str,
        at: &Token,
        make: impl FnOnce(&str) -> Buffer,
    ) -> Read<BufferId> {
        if let Some(&known) = self.buffers.get(name) {
            return Ok(known);
        }
        let id = self.add_buffer(make(name), at)?;
        self.buffers.insert(name.into(), id);
        Ok(id)
    }

    fn add_argument(&mut self, argument: Argument) -> ArgId {
        let name = self.interface.unused_argument_name(&argument.name);
        self.interface.arguments.push(Argument { name, ..argument })
    }

    /// An argument that both sides share, made on first use.
    pub(super) fn shared_argument(&mut self, name: &'static str, width: u8) -> ArgId {
        if let Some(&known) = self.arguments.get(name) {
            return known;
        }
        let id = self.add_argument(Argument::new(name, width, ArgValue::Uniform(0)));
        self.arguments.insert(name, id);
        id
    }
}

pub fn too_much_memory(at: &Token) -> Refusal {
    unsupported(at, format!("memory past {} bytes or {} buffers", limits::MEMORY_BYTES, limits::BUFFERS))
}

/// A guessed input buffer that any declared function can reach.
pub fn open_buffer(name: &str) -> Buffer {
    let mut buffer = Buffer::guessed(name, Space::Input);
    buffer.placement.exposure = Exposure::Open;
    buffer
}

/// The wave size that an AMDGPU function's attributes choose.
fn stated_wave(attributes: &Attributes) -> Option<u32> {
    let features = attributes.text("target-features").unwrap_or("");
    if let Some(size) = [32, 64].into_iter().find(|size| features.contains(&format!("+wavefrontsize{size}"))) {
        return Some(size);
    }
    // From gfx10 on, the default is 32.
    let processor = attributes.text("target-cpu")?.strip_prefix("gfx")?;
    Some(if processor.starts_with('1') { 32 } else { 64 })
}

/// The most threads that a kernel's attributes allow in a block.
fn most_threads(attributes: &Attributes) -> Option<u32> {
    if let Some(sizes) = attributes.text("amdgpu-flat-work-group-size") {
        return sizes.split(',').nth(1)?.trim().parse().ok();
    }
    let sizes = attributes.text("nvvm.reqntid").or(attributes.text("nvvm.maxntid"))?;
    sizes.split(',').try_fold(1u32, |all, size| all.checked_mul(size.trim().parse().ok()?))
}

impl Module<'_> {
    pub fn is_kernel(&self, name: &str) -> bool {
        let signature = self.functions.get(name).and_then(|&entry| self.signature(entry).ok());
        signature.is_some_and(|signature| signature.prefix.has_any(&["amdgpu_kernel", "ptx_kernel", "spir_kernel"]))
            || self.annotated_kernels.contains(name)
    }
}

impl<'m> Reader<'m> {
    /// The block that a kernel says it has.
    fn required_block(&self, attributes: &Attributes) -> Option<Dimensions> {
        match attributes.get("!reqd_work_group_size") {
            Some(node) => {
                self.module.numbers(node).ok()?.iter().map(u64::to_string).collect::<Vec<_>>().join(",").parse().ok()
            }
            None => attributes.text("nvvm.reqntid")?.parse().ok(),
        }
    }

    pub fn wave_size(&self, signature: &Signature) -> u32 {
        let of_output = || match self.role {
            Role::Before(output, name) => stated_wave(&output.signature(*output.functions.get(name)?).ok()?.attributes),
            _ => None,
        };
        match self.role {
            Role::Alone(Use::Compare(Some(processor))) => processor.wave,
            _ if self.module.is_nvptx() => 32,
            _ => stated_wave(&signature.attributes).or_else(of_output).unwrap_or(64),
        }
    }

    /// Gives the function an argument for each scalar that it takes, and a buffer for each pointer and its result.
    pub fn plan_convention(&mut self, signature: &Signature<'m>) -> Read<()> {
        let (wave, at) = (self.wave_size(signature), signature.name);
        let has_wave = self.module.is_gpu() || matches!(self.role, Role::Alone(Use::Compare(Some(_))));
        let required = self.required_block(&signature.attributes);
        let convention = &mut self.convention;
        convention.is_opencl = signature.attributes.has("!kernel_arg_addr_space");
        convention.is_kernel = self.module.is_kernel(&convention.interface.name);
        let most_threads = most_threads(&signature.attributes).unwrap_or(limits::THREADS).clamp(1, limits::THREADS);
        let most_lanes = most_threads.min(wave);
        self.frame.is_null_valid = signature.attributes.has("null_pointer_is_valid");
        convention.wave = wave;
        // Its own caller may catch one too, and then look at memory that the callee could not.
        let hides_memory = signature.parameters.iter().any(|parameter| parameter.attributes.has("noalias"));
        let may_be_caught = self.module.has_handlers || (hides_memory && !self.module.is_gpu());
        convention.callees_throw = may_be_caught && self.role.is_paired();
        convention.interface.lanes = if has_wave { most_lanes } else { most_lanes.min(32) };
        convention.interface.launch = Launch {
            most_lanes,
            most_threads: if convention.is_kernel { most_threads } else { 0 },
            required: if convention.is_kernel { required } else { None },
            ..Launch::with_guessed_grid()
        };
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let scalars = parameter.of.scalars(at)?;
            if self.convention.parameters.len() + scalars.len() > limits::BUFFERS {
                return Err(unsupported(at, format!("a function of more than {} arguments", limits::BUFFERS)));
            }
            let stem = match parameter.name {
                Some(name) if !name.text.starts_with(|c: char| c.is_ascii_digit()) => readable(name.text),
                _ => format!("arg{position}"),
            };
            for (part, &of) in scalars.iter().enumerate() {
                let name = if scalars.len() == 1 { stem.clone() } else { format!("{stem}.{part}") };
                self.plan_argument(&name, of, position as u32, &parameter.attributes, at)?;
            }
        }
        let convention = &mut self.convention;
        convention.result_scalars = signature.result.scalars(at)?;
        if !convention.result_scalars.is_empty() {
            let size = Size::WordsPerLane(convention.result_stride() * convention.result_scalars.len() as u64);
            convention.result = Some(convention.add_buffer(Buffer::new("result", Space::Global, size), at)?);
        }
        if matches!(self.role, Role::Alone(Use::Compare(Some(_)))) {
            let described = self.describe_call(signature)?;
            let has_scalars = described.parameters.iter().any(|parameter| parameter.is_in_scalar_registers);
            if has_scalars && described.convention == crate::kernel::Convention::Function {
                self.excuse("which registers an `inreg` argument gets depends on LLVM's version and on attributes");
            }
            self.convention.interface.signature = Some(described.into());
        }
        Ok(())
    }

    fn plan_argument(
        &mut self,
        name: &str,
        of: Scalar,
        position: u32,
        attributes: &Attributes,
        at: &Token,
    ) -> Read<()> {
        let is_kernel = self.convention.is_kernel;
        let is_uniform = is_kernel || attributes.has("inreg");
        let example = if is_uniform { ArgValue::Uniform(0) } else { ArgValue::PerLane(Vec::new()) };
        let has_memory = attributes.has_any(&["dereferenceable", "byval", "byref", "sret"]);
        let mut argument = Argument { parameter: Some(position), ..Argument::new(name, of.width, example.clone()) };
        match of.class {
            Class::Integer => {}
            Class::Float => argument.kind = ArgKind::Float,
            Class::Pointer => {
                let (is_constant, is_noalias) = (self.is_constant_space(of.space), attributes.has("noalias"));
                let mut buffer = if is_noalias { Buffer::guessed(name, Space::Input) } else { open_buffer(name) };
                // OpenCL's `local` parameters. A listing is compared on memory that both sides can be given.
                let is_local = of.space == 3 && is_kernel && matches!(self.role, Role::Alone(Use::Run));
                if is_local {
                    buffer = Buffer::guessed(name, Space::Shared);
                }
                buffer.placement.is_writable = attributes.has_any(&["writable", "sret"]);
                buffer.placement.is_read_only = is_constant || (is_noalias && attributes.has("readonly"));
                // A GPU's other address spaces are memories of their own.
                let may_alias = !is_noalias && (of.space <= 1 || !self.module.is_gpu());
                let is_nonnull =
                    (has_memory && !self.is_null_valid(of)) || (attributes.has("nonnull") && attributes.has("noundef"));
                argument.kind = ArgKind::Pointer { may_alias, may_be_null: self.role.is_source() && !is_nonnull };
                (argument.width, argument.value) = (64, ArgValue::Pointer(self.convention.add_buffer(buffer, at)?));
            }
        }
        let value = Operand::Arg(self.convention.add_argument(argument));
        let mut definedness = None;
        if self.role.is_paired() && !is_kernel && !has_memory && !attributes.has("noundef") {
            let flag = Argument::new(format!("{name}.definedness"), 2, example);
            definedness = Some(self.convention.add_argument(Argument { kind: ArgKind::Definedness, ..flag }));
        }
        self.convention.parameters.push(Passed { of, value, definedness });
        Ok(())
    }

    /// The values of the function's parameters.
    pub fn arguments(&mut self, signature: &Signature<'m>) -> Read<Vec<Parts>> {
        let (code, at) = (self.code, signature.name);
        let differs = || Refusal::Unsupported {
            line: Line::new(at.line as usize),
            message: format!("the two functions have different signatures (line {})", at.line),
        };
        let (mut given, mut all) = (self.convention.parameters.clone().into_iter(), Vec::new());
        for parameter in &signature.parameters {
            let mut parts = Parts::new();
            for of in parameter.of.scalars(at)? {
                let passed = given.next().ok_or_else(differs)?;
                let mut value = match passed.value {
                    Operand::Address(buffer) if of.is_pointer() => self.start_of(buffer, of.width),
                    pointer if of.is_pointer() && passed.of.is_pointer() => code.convert_pointer(pointer, 64, of.width),
                    value if of == passed.of => value,
                    _ => return Err(differs()),
                };
                if let Some(flag) = passed.definedness {
                    let is = |what| code.op(And, 2, [Operand::Arg(flag), Imm(what)]);
                    value = code.select(of.width, is(ArgKind::UNDEF), Operand::Undef, value);
                    value = code.poison_if(value, of.width, is(ArgKind::POISON));
                }
                parts.push(value);
            }
            all.push(parts);
        }
        if given.next().is_some() || signature.result.scalars(at)? != self.convention.result_scalars {
            return Err(differs());
        }
        Ok(all)
    }

    pub fn observe_result(&mut self, parts: &[Operand]) {
        let (code, width) = (self.code, 32 * self.convention.result_stride() as u8);
        let first = match parts.len() {
            0 | 1 => Operand::Lane,
            count => {
                *self.first_result.get_or_insert_with(|| code.at_start(|| code.word(Mul, Operand::Lane, count as u64)))
            }
        };
        for (number, (&part, of)) in (0..).zip(parts.iter().zip(self.convention.result_scalars.clone())) {
            let index = if number == 0 { first } else { code.word(Add, first, number) };
            let value = if of.is_pointer() && of.width == 64 { self.identified(part, of) } else { part };
            let to = Location { buffer: self.convention.result, index, width, volatile: false };
            code.push(Op::store(to, code.resize(value, of.width, width)));
        }
    }
}
