//! What is compared with the reference, and one run of it.

use index_vec::IndexVec;

use super::Side;
use crate::kernel::text::Spelling;
use crate::kernel::{ArgValue, BlockId, Interface, Kernel, Name, Space};
use crate::machine::{self, Executable, Group};
use crate::reference::{Reference, Threads};
use crate::warp::{Ending, Mask, Warp};

/// Who made a machine program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// One of our lowerings. Its lines are the kernel's.
    Lowered,
    /// A file in our text form.
    Written,
    /// A vendor's compiler.
    Compiled,
}

pub enum Subject {
    /// A compiler's output, run as independent lanes.
    Kernel(Kernel),
    Program(Box<dyn Executable>, Origin),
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
    pub fn of_reference(reference: &Reference, mut warp: Warp, max_steps: u64) -> Run {
        let (ending, threads) = reference.run(&mut warp, max_steps);
        Run { ending, warp, groups: Vec::new(), threads: Some(threads) }
    }

    pub fn hangs(&self) -> bool {
        matches!(self.ending, Ending::Stuck | Ending::Repeats { .. })
    }
}

impl Subject {
    pub fn machine(&self) -> &'static str {
        self.program().map_or("reference", Executable::machine)
    }

    pub fn program(&self) -> Option<&dyn Executable> {
        match self {
            Subject::Kernel(_) => None,
            Subject::Program(program, _) => Some(&**program),
        }
    }

    pub fn interface(&self) -> &Interface {
        match self {
            Subject::Kernel(kernel) => &kernel.interface,
            Subject::Program(program, _) => &program.code().interface,
        }
    }

    /// Whether it is one of our own lowerings, which keep every access and need no binding.
    pub fn is_lowered(&self) -> bool {
        matches!(self, Subject::Program(_, Origin::Lowered))
    }

    /// The file that its lines are in.
    pub fn side(&self) -> Side {
        if self.is_lowered() { Side::Before } else { Side::After }
    }

    pub fn spelling(&self) -> Spelling {
        match self {
            Subject::Kernel(kernel) => Spelling::of_kernel(kernel),
            Subject::Program(program, _) => program.code().spelling(),
        }
    }

    /// The names of the blocks in its trace.
    pub fn block_names(&self) -> IndexVec<BlockId, Name> {
        match self {
            Subject::Kernel(kernel) => kernel.block_names(),
            Subject::Program(program, _) => program.code().blocks.clone(),
        }
    }

    /// Its own interface, launched as the source is on `input`.
    ///
    /// Buffers pair by name, and arguments by name or else by position. The launch gives the lanes, the
    /// arguments, the sizes of observed buffers and the contents of inputs. Other contents are its own.
    pub fn bind(&self, input: &Interface) -> Interface {
        let mut own = self.interface().clone();
        own.lanes = input.lanes;
        for theirs in input.buffers.iter().filter(|buffer| buffer.space.is_observed()) {
            match own.buffer_named(&theirs.name) {
                Some(id) if theirs.space == Space::Input => own.buffers[id] = theirs.clone(),
                Some(id) => (own.buffers[id].size, own.buffers[id].space) = (theirs.size, theirs.space),
                None => _ = own.buffers.push(theirs.clone()),
            }
        }
        for id in own.arguments.indices() {
            let by_position = (own.arguments.len() == input.arguments.len()).then_some(id);
            let Some(theirs) = input.argument_named(&own.arguments[id].name).or(by_position) else { continue };
            match input.arguments[theirs].value {
                ArgValue::Pointer(buffer) => {
                    let same = own.buffer_named(&input.buffers[buffer].name);
                    same.into_iter().for_each(|same| own.arguments[id].value = ArgValue::Pointer(same));
                }
                ref value => own.arguments[id].value = value.clone(),
            }
        }
        own
    }

    /// Its registers and memory at the start, for the source's `input`.
    pub fn warp(&self, input: &Interface) -> Warp {
        match self {
            Subject::Kernel(kernel) => Reference::new(kernel).warp(&self.bind(input)),
            Subject::Program(program, Origin::Lowered) => program.code().warp(input),
            Subject::Program(program, _) => program.code().warp(&self.bind(input)),
        }
    }

    /// `issued`, unless it is empty, counts how often each instruction is issued.
    pub fn run(&self, mut warp: Warp, max_steps: u64, issued: &mut [Issued]) -> Run {
        match self {
            Subject::Kernel(kernel) => Run::of_reference(&Reference::new(kernel), warp, max_steps),
            Subject::Program(program, _) => {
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
}
