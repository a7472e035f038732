//! One driver for kernels and machine programs alike.

use std::borrow::{BorrowMut, Cow};

use index_vec::IndexVec;

use super::binding::bind;
use super::gates::Held;
use super::scheduler::{Scheduler, Stopped};
use crate::kernel::text::Spelling;
use crate::kernel::{BlockId, Interface, Kernel, Name, Op, OpKind, Operand, Orders, Premise, Source};
use crate::machine::{self, Executable, Group, Issued, Pc, Step};
use crate::reference::{Reference, Threads};
use crate::warp::{Conflict, Domain, Ending, Lookout, Races, ReadRegisters, Sharing, Trapped, Warp};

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

    /// Whether the two are the same code, on whatever lines.
    pub fn is_like(&self, other: &Subject) -> bool {
        let (Some(ours), Some(theirs)) = (self.program(), other.program()) else {
            return self.source() == other.source();
        };
        let is_same = |pc| ours.mnemonic(pc) == theirs.mnemonic(pc) && ours.outline(pc) == theirs.outline(pc);
        (ours.machine(), ours.len(), ours.code()) == (theirs.machine(), theirs.len(), theirs.code())
            && (0..ours.len()).map(Pc::new).all(is_same)
    }

    /// Runs it on the inputs of its source.
    pub fn runner(&self) -> Runner<'_> {
        match self {
            Subject::Kernel(source) if source.is_compiled => Runner::of_kernel(&source.kernel, Origin::Compiled),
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
    Kernel(Box<Reference<'a>>),
    Program(&'a dyn Executable),
}

/// Some code, with all that its runs have in common worked out.
pub struct Runner<'a> {
    pub code: Code<'a>,
    pub origin: Origin,
    /// Whether watching it looks for races even on one warp with no barrier.
    pub looks_for_races: bool,
    /// See [`Warp::refuses_unwritten`].
    pub refuses_unwritten: bool,
    pub has_barriers: bool,
    read_registers: ReadRegisters,
}

/// How a run ended. Of several warps, the one at fault is the current one.
pub struct Run {
    pub ending: Ending,
    pub warp: Warp,
    /// Where a machine's lanes were when it hung.
    pub groups: Vec<Group>,
    /// Where independent lanes were at the end.
    pub threads: Option<Threads>,
    /// The warps that wait at barriers.
    pub held: Vec<Held>,
    /// Whether the current warp is one of those, and has no other trouble.
    pub is_held: bool,
}

impl Run {
    pub fn of_one_warp(ending: Ending, warp: Warp, groups: Vec<Group>, threads: Option<Threads>) -> Run {
        Run { ending, warp, groups, threads, held: Vec::new(), is_held: false }
    }

    /// The accesses that nothing orders, in a run that looked for them.
    pub fn conflicts(&self) -> &[Conflict] {
        self.warp.races.as_ref().map_or(&[], |races| &races.conflicts)
    }

    pub fn hangs(&self) -> bool {
        matches!(self.ending, Ending::Stuck | Ending::Repeats { .. })
    }

    /// Whether another order of lanes may give another result, in a run that watched for that.
    pub fn shares_memory(&self) -> bool {
        match (&self.warp.sharing, &self.warp.races) {
            (Some(sharing), _) => sharing.found,
            (None, races) => races.as_ref().is_some_and(|races| races.is_order_open),
        }
    }

    /// Whether lanes met in memory at all, if only with atomics that commute.
    pub fn is_contended(&self) -> bool {
        self.warp.sharing.as_ref().map_or(self.shares_memory(), |sharing| sharing.is_contended)
    }

    /// What it cost, in about the time of one operation. Setting up registers and memory is work too.
    pub fn work(&self) -> u64 {
        let data = &self.warp.data;
        let registers = (data.registers.counts().0 * self.warp.seating.warps()) as u64;
        self.warp.budget.spent + data.memory.bytes.len() as u64 / 32 + 2 * registers + 100
    }
}

impl<'a> Runner<'a> {
    pub fn of_kernel(kernel: &'a Kernel, origin: Origin) -> Runner<'a> {
        let read_registers = ReadRegisters::of(kernel.ops(), kernel.conditions());
        Runner::new(Code::Kernel(Box::new(Reference::new(kernel))), origin, read_registers, kernel.has_barriers())
    }

    pub fn of_program(program: &'a dyn Executable, origin: Origin) -> Runner<'a> {
        let read_registers = match origin {
            // Nobody watches its accesses, which are the kernel's.
            Origin::Lowered => ReadRegisters::default(),
            _ => ReadRegisters::of(program.code().ops.iter(), machine::control_operands(program)),
        };
        Runner::new(Code::Program(program), origin, read_registers, program.code().ops.iter().any(Op::is_barrier))
    }

    fn new(code: Code<'a>, origin: Origin, read_registers: ReadRegisters, has_barriers: bool) -> Runner<'a> {
        Runner { code, origin, looks_for_races: false, refuses_unwritten: false, has_barriers, read_registers }
    }

    pub fn ops(&self) -> Box<dyn Iterator<Item = &'a Op> + 'a> {
        match &self.code {
            Code::Kernel(reference) => Box::new(reference.kernel.ops()),
            Code::Program(program) => Box::new(program.code().ops.iter()),
        }
    }

    /// Why each piece of its code that is not modelled is not, with no reason twice.
    pub fn unmodelled(&self) -> Vec<Name> {
        let premises = match &self.code {
            Code::Kernel(reference) => &reference.kernel.premises,
            Code::Program(program) => &program.code().premises,
        };
        let reason = |premise: &Premise| if let Premise::Unmodelled(why) = premise { Some(why.clone()) } else { None };
        premises.values().filter_map(reason).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Whether a barrier may open for whichever warps come first.
    pub fn has_counted_barriers(&self) -> bool {
        let has_count = |op: &Op| matches!(op.kind, OpKind::Barrier { args, .. } if args[1] != Operand::Imm(0));
        self.has_barriers && self.ops().any(has_count)
    }

    /// Whether searches and proofs can run it on `input`. They know one warp, and no barrier but the plain one.
    pub fn can_be_searched(&self, input: &Interface) -> bool {
        let is_plain = |op: &Op| match op.kind {
            OpKind::Barrier { dest, args, .. } => dest.is_none() && args[..2] == [Operand::Imm(0); 2],
            _ => true,
        };
        input.running_warps() == 1 && (!self.has_barriers || self.ops().all(is_plain))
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

    /// Whether its volatile accesses have to be the source's. A back end lays out memory anew, and splits accesses.
    pub fn keeps_volatiles(&self) -> bool {
        self.kernel().is_some() && self.origin != Origin::Compiled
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
        Cow::Owned(bind(self.interface(), input))
    }

    /// Its registers and memory at the start, for the source's `input`.
    pub fn warp(&self, input: &Interface) -> Warp {
        let mut warp = match &self.code {
            Code::Kernel(reference) => reference.warp(&self.bind(input)),
            Code::Program(program) => program.code().warp(&self.bind(input)),
        };
        warp.refuses_unwritten = self.refuses_unwritten;
        warp
    }

    /// Has `warp` notice the memory and the registers that its lanes share.
    pub fn watch(&self, warp: &mut Warp) {
        let is_block = self.has_barriers || warp.seating.warps() > 1;
        if is_block || self.looks_for_races {
            self.look_for_races(warp, false);
        }
        if !is_block {
            warp.sharing = Some(Sharing::new(&warp.data.memory, self.read_registers.clone()));
        }
        // Under an exec mask there is one instruction stream, so its scalars have no order to depend on.
        warp.watches_warp_registers = self.program().is_some_and(|program| program.code().mask_register.is_none());
    }

    /// With `is_lockstep`, the instructions of one warp are taken as ordered. In a program they always are: it may rely
    /// on that, and may hide which of its accesses to global memory are volatile.
    pub fn look_for_races(&self, warp: &mut Warp, is_lockstep: bool) {
        let is_program = self.program().is_some();
        let is_partial = |op: &Op| matches!(op.kind, OpKind::Barrier { barrier, .. } if barrier.orders != Orders::ALL);
        let has_partial_barriers = self.has_barriers && self.ops().any(is_partial);
        let lookout = Lookout { is_lockstep: is_lockstep || is_program, is_listing: is_program, has_partial_barriers };
        warp.races = Some(Box::new(Races::new(lookout, warp.seating, self.read_registers.clone())));
    }

    fn needs_scheduler(&self, warp: &Warp) -> bool {
        self.has_barriers || warp.seating.warps() > 1 || warp.schedule.warps.parts_lanes
    }

    /// Runs on concrete values, and proves a hang. `issued`, unless it is empty, counts each instruction.
    pub fn run(&self, mut warp: Warp, max_steps: u64, issued: &mut [Issued]) -> Run {
        if self.needs_scheduler(&warp) {
            let Stopped { ending, groups, threads, held, is_held } = Scheduler::run(self, &mut warp, max_steps, issued);
            return Run { ending, warp, groups, threads, held, is_held };
        }
        match &self.code {
            Code::Kernel(reference) => {
                let (ending, threads) = reference.run(&mut warp, max_steps);
                Run::of_one_warp(ending, warp, Vec::new(), Some(threads))
            }
            Code::Program(program) => {
                let mut execution = program.start(&mut warp);
                let ending = machine::run_counting(&mut *execution, &mut warp, max_steps, issued);
                let groups = if ending == Ending::Finished { Vec::new() } else { execution.groups() };
                Run::of_one_warp(ending, warp, groups, None)
            }
        }
    }

    /// Gives what [`Runner::run`] would for the warp that `start` makes, but sooner if that looks for races: a screen
    /// goes first, and the race detector gets a second run only for the words that the screen could not clear.
    pub fn run_screened(&self, start: impl Fn() -> Warp, max_steps: u64, issued: &mut [Issued]) -> Run {
        let mut warp = start();
        let Some(screen) = warp.races.as_ref().and_then(|races| races.screen(&warp.data.memory)) else {
            return self.run(warp, max_steps, issued);
        };
        let mut races = warp.races.take();
        warp.screen = Some(Box::new(screen));
        let mut run = self.run(warp, max_steps, issued);
        let suspects = run.warp.screen.take().map(|screen| screen.suspects).unwrap_or_default();
        if suspects.is_clear() {
            run.warp.races = races;
            return run;
        }
        drop(run);
        if let Some(races) = &mut races {
            races.suspects = Some(suspects);
        }
        let mut warp = start();
        warp.races = races;
        self.run(warp, max_steps, &mut [])
    }

    /// Runs in a domain that keeps concrete values too.
    pub fn drive_concretely<D: Domain + BorrowMut<Warp>>(&self, domain: &mut D, max_steps: u64) -> Ending {
        match self.needs_scheduler((*domain).borrow()) {
            true => Scheduler::run(self, domain, max_steps, &mut []).ending,
            false => self.drive(domain, max_steps),
        }
    }

    /// Runs one warp in any domain. States are not compared, so an endless loop runs out of steps.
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
