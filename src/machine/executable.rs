//! A program and its machine, with their types erased, so that one checker drives them all.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::run::issue_of;
use super::text::{self, ListingLine};
use super::{Body, Code, Control, Field, Group, Guard, Machine, Pc, Program, Step};
use crate::kernel::{Line, Op, Operand, WarpReg};
use crate::warp::{Domain, Ending, Mask, Trapped, Warp};

pub trait Executable: Send + Sync {
    fn machine(&self) -> &'static str;

    /// See [`Machine::IS_LOCKSTEP`].
    fn is_lockstep(&self) -> bool;

    fn code(&self) -> &Code;

    fn code_mut(&mut self) -> &mut Code;

    /// The `Program` itself, for checks that are particular to one machine.
    fn program(&self) -> &dyn Any;

    /// The number of instructions. A stretch of data operations is one.
    fn len(&self) -> usize;

    /// The mnemonic at `pc`, if a control instruction is there.
    fn mnemonic(&self, pc: Pc) -> Option<&'static str>;

    /// The operations at `pc`, if data is there.
    fn stretch(&self, pc: Pc) -> &[Op];

    fn line(&self, pc: Pc) -> Line;

    /// The instruction at `pc`. Of a control instruction: its operands, and how many of them it overwrites.
    fn outline(&self, pc: Pc) -> (&Guard, Body<(Vec<Field>, usize)>);

    /// See [`Machine::numbers_if_symmetric`].
    fn numbers_if_symmetric(&self) -> Option<Vec<WarpReg>>;

    /// The instructions as text, without the declarations.
    fn listing(&self) -> Vec<ListingLine>;

    /// The whole text form, which reads back in.
    fn text(&self) -> String {
        text::print(self.machine(), self.code(), &self.listing())
    }

    fn start<'a>(&'a self, domain: &mut dyn Domain) -> Box<dyn Execution + 'a>;
}

/// The operands of a program's guards, syncs and control instructions.
pub fn control_operands(program: &dyn Executable) -> impl Iterator<Item = Operand> {
    (0..program.len()).flat_map(|pc| {
        let (guard, body) = program.outline(Pc::new(pc));
        let mut operands: Vec<Operand> = guard.0.iter().map(|test| test.condition).collect();
        match body {
            Body::Data(_) => {}
            Body::Sync(mask) => operands.push(mask),
            Body::Control((fields, _)) => {
                for field in fields {
                    if let Field::Operand(operand) = field {
                        operands.push(operand);
                    }
                }
            }
        }
        operands
    })
}

/// How often one instruction was issued, and for how many lanes in all.
#[derive(Clone, Copy, Default)]
pub struct Issued {
    pub times: u64,
    pub lanes: u64,
}

impl Issued {
    /// Counts one instruction, unless `all` is empty.
    #[inline]
    pub fn count(all: &mut [Issued], pc: Pc, lanes: Mask) {
        if let Some(issued) = all.get_mut(pc.index()) {
            issued.times += 1;
            issued.lanes += u64::from(lanes.count());
        }
    }
}

/// A machine in some state.
pub trait Execution {
    fn step(&mut self, domain: &mut dyn Domain) -> Trapped<Step>;

    /// Takes `count` steps on concrete values, or gives the ending that comes first. Here the machine's step is compiled
    /// together with the warp that it asks.
    fn steps(&mut self, warp: &mut Warp, count: u64, issued: &mut [Issued]) -> Option<Ending> {
        for _ in 0..count {
            match issue_of(self.step(warp)) {
                Ok((pc, lanes)) => Issued::count(issued, pc, lanes),
                Err(ending) => return Some(ending),
            }
        }
        None
    }

    /// A number for the current state. Equal states get equal numbers, counted from 0.
    fn save(&mut self) -> u32;

    fn restore(&mut self, saved: u32);

    /// About how much memory the saved states take.
    fn saved_bytes(&self) -> usize;

    /// Whether the current state is the `saved` one.
    fn is_at(&self, saved: u32) -> bool;

    fn each_mask(&mut self, visit: &mut dyn FnMut(&mut Mask));

    fn groups(&self) -> Vec<Group>;

    fn describe(&self) -> Vec<(String, String)>;
}

/// A program on machine `M`.
pub struct Loaded<M: Machine>(Program<M::Control>, PhantomData<fn() -> M>);

impl<M: Machine> Loaded<M> {
    pub fn boxed(program: Program<M::Control>) -> Box<dyn Executable> {
        Box::new(Loaded::<M>(program, PhantomData))
    }
}

impl<M: Machine> Executable for Loaded<M> {
    fn machine(&self) -> &'static str {
        M::NAME
    }

    fn is_lockstep(&self) -> bool {
        M::IS_LOCKSTEP
    }

    fn code(&self) -> &Code {
        &self.0.code
    }

    fn code_mut(&mut self) -> &mut Code {
        &mut self.0.code
    }

    fn program(&self) -> &dyn Any {
        &self.0
    }

    fn len(&self) -> usize {
        self.0.instructions.len()
    }

    fn mnemonic(&self, pc: Pc) -> Option<&'static str> {
        match &self.0.instructions.get(pc)?.body {
            Body::Control(control) => Some(control.spell().0),
            _ => None,
        }
    }

    fn stretch(&self, pc: Pc) -> &[Op] {
        match self.0.instructions.get(pc).map(|instruction| &instruction.body) {
            Some(Body::Data(stretch)) => &self.0.code.ops[stretch.clone()],
            _ => &[],
        }
    }

    fn line(&self, pc: Pc) -> Line {
        self.0.instructions.get(pc).map(|instruction| instruction.line).unwrap_or_default()
    }

    fn outline(&self, pc: Pc) -> (&Guard, Body<(Vec<Field>, usize)>) {
        let instruction = &self.0.instructions[pc];
        let body = match &instruction.body {
            Body::Data(stretch) => Body::Data(stretch.clone()),
            Body::Sync(mask) => Body::Sync(*mask),
            Body::Control(control) => Body::Control((control.spell().1, control.overwrites())),
        };
        (&instruction.guard, body)
    }

    fn numbers_if_symmetric(&self) -> Option<Vec<WarpReg>> {
        M::numbers_if_symmetric(&self.0)
    }

    fn listing(&self) -> Vec<ListingLine> {
        text::listing(&self.0)
    }

    fn start<'a>(&'a self, domain: &mut dyn Domain) -> Box<dyn Execution + 'a> {
        Box::new(Running::<M> {
            program: &self.0,
            state: M::start(&self.0, domain),
            saved: IndexSet::default(),
            saved_bytes: 0,
        })
    }
}

struct Running<'a, M: Machine> {
    program: &'a Program<M::Control>,
    state: M::State,
    saved: IndexSet<M::State, FxBuildHasher>,
    saved_bytes: usize,
}

/// Measures a value by the bytes that it hashes, which include those that it keeps on the heap.
struct Measure(usize);

impl Hasher for Measure {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

impl<M: Machine> Execution for Running<'_, M> {
    #[inline(always)]
    fn step(&mut self, domain: &mut dyn Domain) -> Trapped<Step> {
        M::step(self.program, &mut self.state, domain)
    }

    fn save(&mut self) -> u32 {
        self.saved.get_index_of(&self.state).unwrap_or_else(|| {
            let mut size = Measure(size_of::<M::State>() + 16);
            self.state.hash(&mut size);
            self.saved_bytes += size.0;
            self.saved.insert_full(self.state.clone()).0
        }) as u32
    }

    fn saved_bytes(&self) -> usize {
        self.saved_bytes
    }

    fn restore(&mut self, saved: u32) {
        self.state.clone_from(&self.saved[saved as usize]);
    }

    fn is_at(&self, saved: u32) -> bool {
        self.saved[saved as usize] == self.state
    }

    fn each_mask(&mut self, visit: &mut dyn FnMut(&mut Mask)) {
        M::each_mask(&mut self.state, visit);
    }

    fn groups(&self) -> Vec<Group> {
        M::groups(self.program, &self.state)
    }

    fn describe(&self) -> Vec<(String, String)> {
        M::describe(self.program, &self.state)
    }
}
