//! One driver for kernels and machine programs alike.

use std::borrow::Cow;

use index_vec::IndexVec;

use crate::kernel::text::Spelling;
use crate::kernel::{ArgKind, ArgValue, Argument, BlockId, Interface, Kernel, Name, Source, Space};
use crate::machine::{self, Executable, Group, Step};
use crate::reference::{Reference, Threads};
use crate::warp::{Domain, Ending, Mask, ReadRegisters, Sharing, Trapped, Warp};

/// Who made some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is the code whose inputs these are.
    Own,
    /// One of our lowerings of that code. It keeps every access, and its lines are the kernel's.
    Lowered,
    /// A file in one of our text forms, or a compiler's output in a source language.
    Written,
    /// A vendor's compiler.
    Compiled,
}

/// What is compared with a source.
pub enum Subject {
    /// A compiler's output, run as independent lanes.
    Kernel(Box<Source>),
    Program(Box<dyn Executable>, Origin),
}

impl From<Source> for Subject {
    fn from(source: Source) -> Subject {
        Subject::Kernel(Box::new(source))
    }
}

impl From<Kernel> for Subject {
    fn from(kernel: Kernel) -> Subject {
        Source::from(kernel).into()
    }
}

impl Subject {
    pub fn source(&self) -> Option<&Source> {
        match self {
            Subject::Kernel(source) => Some(source),
            Subject::Program(..) => None,
        }
    }

    pub fn program(&self) -> Option<&dyn Executable> {
        match self {
            Subject::Kernel(_) => None,
            Subject::Program(program, _) => Some(&**program),
        }
    }

    pub fn interface(&self) -> &Interface {
        match self {
            Subject::Kernel(source) => &source.kernel.interface,
            Subject::Program(program, _) => &program.code().interface,
        }
    }

    pub fn interface_mut(&mut self) -> &mut Interface {
        match self {
            Subject::Kernel(source) => &mut source.kernel.interface,
            Subject::Program(program, _) => &mut program.code_mut().interface,
        }
    }

    /// Runs it on the inputs of its source.
    pub fn runner(&self) -> Runner<'_> {
        match self {
            Subject::Kernel(source) => Runner::of_kernel(&source.kernel, Origin::Written),
            Subject::Program(program, origin) => Runner::of_program(&**program, *origin),
        }
    }

    /// Runs it on inputs of its own.
    pub fn own_runner(&self) -> Runner<'_> {
        Runner { origin: Origin::Own, ..self.runner() }
    }
}

pub enum Code<'a> {
    Kernel(Reference<'a>),
    Program(&'a dyn Executable),
}

/// Some code, with all that its runs have in common worked out.
pub struct Runner<'a> {
    pub code: Code<'a>,
    pub origin: Origin,
    read_registers: ReadRegisters,
}

/// How often one instruction was issued, and for how many lanes in all.
#[derive(Clone, Copy, Default)]
pub struct Issued {
    pub times: u64,
    pub lanes: u64,
}

/// How a run ended.
pub struct Run {
    pub ending: Ending,
    pub warp: Warp,
    /// Where a machine's lanes were when it hung.
    pub groups: Vec<Group>,
    /// Where independent lanes were at the end.
    pub threads: Option<Threads>,
}

impl Run {
    pub fn hangs(&self) -> bool {
        matches!(self.ending, Ending::Stuck | Ending::Repeats { .. })
    }

    /// Whether another order of lanes may give another result, in a run that watched for that.
    pub fn shares_memory(&self) -> bool {
        self.warp.sharing.as_ref().is_some_and(|sharing| sharing.found)
    }

    /// Whether lanes met in memory at all, if only with atomics that commute.
    pub fn is_contended(&self) -> bool {
        self.warp.sharing.as_ref().is_some_and(|sharing| sharing.is_contended)
    }

    /// What it cost, in about the time of one operation. Setting up registers and memory is work too.
    pub fn work(&self) -> u64 {
        let data = &self.warp.data;
        self.warp.budget.spent + data.memory.bytes.len() as u64 / 32 + 2 * data.registers.counts().0 as u64 + 100
    }
}

impl<'a> Runner<'a> {
    pub fn of_kernel(kernel: &'a Kernel, origin: Origin) -> Runner<'a> {
        let read_registers = ReadRegisters::of(kernel.ops(), kernel.conditions());
        Runner { code: Code::Kernel(Reference::new(kernel)), origin, read_registers }
    }

    pub fn of_program(program: &'a dyn Executable, origin: Origin) -> Runner<'a> {
        let read_registers = match origin {
            // Nobody watches its accesses, which are the kernel's.
            Origin::Lowered => ReadRegisters::default(),
            _ => ReadRegisters::of(program.code().ops.iter(), machine::control_operands(program)),
        };
        Runner { code: Code::Program(program), origin, read_registers }
    }

    pub fn machine(&self) -> &'static str {
        self.program().map_or("reference", Executable::machine)
    }

    pub fn program(&self) -> Option<&'a dyn Executable> {
        match self.code {
            Code::Kernel(_) => None,
            Code::Program(program) => Some(program),
        }
    }

    pub fn reference(&self) -> Option<&Reference<'a>> {
        match &self.code {
            Code::Kernel(reference) => Some(reference),
            Code::Program(_) => None,
        }
    }

    pub fn kernel(&self) -> Option<&'a Kernel> {
        self.reference().map(|reference| reference.kernel)
    }

    pub fn interface(&self) -> &'a Interface {
        match &self.code {
            Code::Kernel(reference) => &reference.kernel.interface,
            Code::Program(program) => &program.code().interface,
        }
    }

    pub fn is_lowered(&self) -> bool {
        self.origin == Origin::Lowered
    }

    /// Whether someone else made it of the source, so that it has a file and an interface of its own.
    pub fn is_output(&self) -> bool {
        matches!(self.origin, Origin::Written | Origin::Compiled)
    }

    pub fn spelling(&self) -> Spelling {
        match &self.code {
            Code::Kernel(reference) => Spelling::of_kernel(reference.kernel),
            Code::Program(program) => program.code().spelling(),
        }
    }

    /// The names of the blocks in its trace.
    pub fn block_names(&self) -> IndexVec<BlockId, Name> {
        match &self.code {
            Code::Kernel(reference) => reference.kernel.block_names(),
            Code::Program(program) => program.code().blocks.clone(),
        }
    }

    /// Its own interface, launched as the source is on `input`.
    pub fn bind<'i>(&self, input: &'i Interface) -> Cow<'i, Interface> {
        if !self.is_output() {
            return Cow::Borrowed(input);
        }
        let mut own = self.interface().clone();
        (own.lanes, own.launch.groups) = (input.lanes, input.launch.groups);
        bind_buffers(&mut own, input);
        bind_arguments(&mut own, input);
        Cow::Owned(own)
    }

    /// Its registers and memory at the start, for the source's `input`.
    pub fn warp(&self, input: &Interface) -> Warp {
        match &self.code {
            Code::Kernel(reference) => reference.warp(&self.bind(input)),
            Code::Program(program) => program.code().warp(&self.bind(input)),
        }
    }

    /// Has `warp` notice the memory and the registers that its lanes share.
    pub fn watch(&self, warp: &mut Warp) {
        warp.sharing = Some(Sharing::new(&warp.data.memory, self.read_registers.clone()));
        // Under an exec mask there is one instruction stream, so its scalars have no order to depend on.
        warp.watches_warp_registers = self.program().is_some_and(|program| program.code().mask_register.is_none());
    }

    /// Runs on concrete values, and proves a hang. `issued`, unless it is empty, counts each instruction.
    pub fn run(&self, mut warp: Warp, max_steps: u64, issued: &mut [Issued]) -> Run {
        match &self.code {
            Code::Kernel(reference) => {
                let (ending, threads) = reference.run(&mut warp, max_steps);
                Run { ending, warp, groups: Vec::new(), threads: Some(threads) }
            }
            Code::Program(program) => {
                let mut execution = program.start(&mut warp);
                let count = |pc: machine::Pc, lanes: Mask, _: &dyn machine::Execution, _: &Warp| {
                    if let Some(issued) = issued.get_mut(pc.index()) {
                        issued.times += 1;
                        issued.lanes += u64::from(lanes.count());
                    }
                };
                let ending = machine::run(&mut *execution, &mut warp, max_steps, count);
                let groups = if ending == Ending::Finished { Vec::new() } else { execution.groups() };
                Run { ending, warp, groups, threads: None }
            }
        }
    }

    /// Runs in any domain. States are not compared, so an endless loop runs out of steps.
    pub fn drive(&self, domain: &mut dyn Domain, max_steps: u64) -> Ending {
        let ending = match &self.code {
            Code::Kernel(reference) => {
                reference.start(domain).and_then(|threads| reference.finish(threads, domain, max_steps))
            }
            Code::Program(program) => drive_program(*program, domain, max_steps),
        };
        ending.unwrap_or_else(Ending::Trapped)
    }
}

fn drive_program(program: &dyn Executable, domain: &mut dyn Domain, max_steps: u64) -> Trapped<Ending> {
    let mut execution = program.start(domain);
    for _ in 0..max_steps {
        match execution.step(domain)? {
            Step::Issued(..) => {}
            Step::Finished => return Ok(Ending::Finished),
            Step::Stuck => return Ok(Ending::Stuck),
        }
    }
    Ok(Ending::OutOfSteps)
}

/// Buffers pair by name. The launch gives the contents of inputs, and the sizes of what is observed. Other
/// contents are the code's own.
fn bind_buffers(own: &mut Interface, input: &Interface) {
    for (their_id, theirs) in input.buffers.iter_enumerated() {
        let is_in_place = own.buffers.get(their_id).is_some_and(|ours| ours.name == theirs.name);
        let namesake = if is_in_place { Some(their_id) } else { own.buffer_named(&theirs.name) };
        let Some(id) = namesake else {
            if theirs.space.is_observed() {
                own.buffers.push(theirs.clone());
            }
            continue;
        };
        let ours = &mut own.buffers[id];
        if theirs.space == Space::Input {
            ours.clone_from(theirs);
        } else if let (Some(_), Some(sparse)) = (&ours.placement.sparse, &theirs.placement.sparse) {
            ours.store_also(sparse.spans.iter().cloned(), || None);
        } else if theirs.space.is_observed() {
            (ours.size, ours.space, ours.placement.sparse) =
                (theirs.size, theirs.space, theirs.placement.sparse.clone());
        }
    }
}

/// Arguments pair by name, or else by position. The launch's own values need no partner.
fn bind_arguments(own: &mut Interface, input: &Interface) {
    let is_given = |argument: &&Argument| !matches!(argument.kind, ArgKind::Launch(_));
    let pairs_by_position = own.arguments.iter().filter(is_given).count() == input.arguments.len();
    for id in own.arguments.indices() {
        let ours = &own.arguments[id];
        if !is_given(&ours) {
            continue;
        }
        let by_position = if pairs_by_position && ours.kind != ArgKind::Group { input.arguments.get(id) } else { None };
        let Some(theirs) = input.argument_named(&ours.name).map(|id| &input.arguments[id]).or(by_position) else {
            continue;
        };
        match theirs.value {
            ArgValue::Pointer(buffer) => {
                if let Some(same) = own.buffer_named(&input.buffers[buffer].name) {
                    own.arguments[id].value = ArgValue::Pointer(same);
                }
            }
            ref value => own.arguments[id].value = value.clone(),
        }
    }
}
