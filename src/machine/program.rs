//! A machine program: stretches of data operations between one machine's control instructions.

use std::collections::BTreeMap;
use std::ops::Range;

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::Unsupported;
use crate::kernel::text::Spelling;
use crate::kernel::{
    BlockId, Dest, Interface, Kernel, Line, Name, Op, OpKind, Operand, Premise, Reg, Verdict, WarpReg,
};
use crate::transform;
use crate::warp::{Domain, Mask, Start, Trap, Trapped, Warp};

index_vec::define_index_type! {
    /// An instruction's place in its program.
    pub struct Pc = u32;
}
index_vec::define_index_type! {
    /// A name for a pc, which can be used before it is bound.
    pub struct Label = u32;
}

/// A condition, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Test {
    pub condition: Operand,
    pub negated: bool,
}

impl Test {
    #[inline(always)]
    fn lanes(self, active: Mask, domain: &mut dyn Domain) -> Trapped<Mask> {
        let holds = domain.test(self.condition, active)?;
        Ok(if self.negated { active - holds } else { holds })
    }
}

/// Up to two tests, which a lane has to pass to execute an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Guard(pub SmallVec<[Test; 1]>);

impl Guard {
    pub const ALWAYS: Guard = Guard(SmallVec::new_const());

    fn on(condition: Operand, holds: bool) -> Guard {
        Guard(SmallVec::from_buf([Test { condition, negated: !holds }]))
    }

    pub fn when(condition: Operand) -> Guard {
        Guard::on(condition, true)
    }

    pub fn unless(condition: Operand) -> Guard {
        Guard::on(condition, false)
    }

    #[inline(always)]
    pub fn lanes(&self, active: Mask, domain: &mut dyn Domain) -> Trapped<Mask> {
        match self.0[..] {
            [] => Ok(active),
            [only] => only.lanes(active, domain),
            [first, second, ..] => Guard::passing_both(first, second, active, domain),
        }
    }

    /// An undefined test does not matter in lanes that fail the other.
    fn passing_both(first: Test, second: Test, active: Mask, domain: &mut dyn Domain) -> Trapped<Mask> {
        match first.lanes(active, domain) {
            Ok(passed) => second.lanes(passed, domain),
            Err(trap) if trap.undefined.is_some() => first.lanes(second.lanes(active, domain)?, domain),
            Err(trap) => Err(trap),
        }
    }

    fn reads(&self, dest: Dest) -> bool {
        self.0.iter().any(|test| match (test.condition, dest) {
            (Operand::Warp(read) | Operand::Pred(read), Dest::Warp(written) | Dest::Pred(written)) => read == written,
            (condition, dest) => condition == dest.into(),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Body<C> {
    /// A stretch of [`Code::ops`]. Only its last operation can be a barrier, or change which lanes run it.
    Data(Range<usize>),
    /// A `syncwarp`, with its mask.
    Sync(Operand),
    Control(C),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Instruction<C> {
    pub guard: Guard,
    pub body: Body<C>,
    pub line: Line,
}

/// The parts of a program that are alike on every machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Code {
    pub interface: Interface,
    pub registers: IndexVec<Reg, Name>,
    /// Their names are `p` or `P` and a number, `s` and a number, `exec`, `vcc` or `scc`.
    pub warp_registers: IndexVec<WarpReg, Name>,
    /// The kernel's blocks, as marks name them.
    pub blocks: IndexVec<BlockId, Name>,
    pub ops: Vec<Op>,
    pub labels: IndexVec<Label, (Name, Pc)>,
    /// The register that holds the active mask, on a machine that has one.
    pub mask_register: Option<WarpReg>,
    /// Whether its compiler promises no convergence, and adds and drops votes of its own.
    pub meets_freely: bool,
    /// Whether a `WARPSYNC` meets only lanes at its own pc, as on NVIDIA's GPUs.
    pub syncs_meet_in_place: bool,
    /// What each `assume` of one of these registers stands for: a rule of the processor, or a limit of the reader.
    pub premises: BTreeMap<Reg, Premise>,
}

impl Code {
    pub fn spelling(&self) -> Spelling {
        Spelling::new(&self.interface, &self.registers, Some(&self.warp_registers), &self.blocks)
    }

    /// Undefined registers for this program, over the memory and arguments of `input`.
    pub fn warp(&self, input: &Interface) -> Warp {
        Warp::new(input, self.registers.len(), self.warp_registers.len(), Start::Undefined)
    }

    /// Gives a failed `assume` the verdict and the words of its premise.
    #[cold]
    fn explain(&self, mut trap: Box<Trap>) -> Box<Trap> {
        let Some(Operand::Reg(condition)) = trap.assumed else { return trap };
        match self.premises.get(&condition) {
            Some(Premise::Limit(text)) => (trap.verdict, trap.message) = (Verdict::Unknown, text.to_string()),
            Some(Premise::Unmodelled(text)) => {
                (trap.verdict, trap.message, trap.is_unmodelled) = (Verdict::Unknown, text.to_string(), true);
            }
            Some(Premise::Promise(text)) => (trap.verdict, trap.message) = (Verdict::Fault, text.to_string()),
            None => return trap,
        }
        (trap.undefined, trap.assumed) = (None, None);
        trap
    }

    /// `label`, or `label+2`.
    pub fn place(&self, pc: Pc) -> String {
        match self.labels.iter().filter(|(_, at)| *at <= pc).max_by_key(|(_, at)| *at) {
            Some((name, at)) if *at == pc => name.to_string(),
            Some((name, at)) => format!("{name}+{}", pc.index() - at.index()),
            None => format!("start+{}", pc.index()),
        }
    }
}

/// A program for a machine whose control instructions are `C`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program<C> {
    pub(crate) code: Code,
    pub(crate) instructions: IndexVec<Pc, Instruction<C>>,
    /// Whether the next operation may join the last instruction's stretch.
    stretch_is_open: bool,
}

/// What [`Program::fetch`] found.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Fetched<'a, C> {
    /// Data operations, which have now been run.
    Data,
    /// A `syncwarp`, with its mask.
    Sync(Operand),
    /// A control instruction.
    Control(&'a C),
}

impl<C> Program<C> {
    /// An empty program for `kernel`, and the kernel to lower into it.
    ///
    /// That kernel does the same as the first, but has marks, sets its registers to zero itself, and has
    /// only `Jump`, `Branch` and `Exit` as terminators. No edge leads to its entry.
    pub fn prepare(kernel: &Kernel) -> Result<(Program<C>, Kernel), Unsupported> {
        let prepared = transform::prepare(kernel, transform::Calls::Inline)?;
        Ok((Program::for_kernel(kernel, &prepared), prepared))
    }

    /// An empty program whose marks name the blocks of `original`, with the registers of `prepared`.
    pub(crate) fn for_kernel(original: &Kernel, prepared: &Kernel) -> Program<C> {
        let mut program = Program::new(original.interface.clone());
        program.code.interface.expects.clear();
        program.code.registers.clone_from(&prepared.registers);
        program.code.blocks = original.block_names();
        program.code.ops.reserve(prepared.blocks.iter().map(|block| block.ops.len() + 2).sum());
        program.instructions.reserve(3 * prepared.blocks.len());
        program
    }

    pub(crate) fn new(interface: Interface) -> Program<C> {
        let code = Code {
            interface,
            registers: IndexVec::new(),
            warp_registers: IndexVec::new(),
            blocks: IndexVec::new(),
            ops: Vec::new(),
            labels: IndexVec::new(),
            mask_register: None,
            meets_freely: false,
            syncs_meet_in_place: false,
            premises: BTreeMap::new(),
        };
        Program { code, instructions: IndexVec::new(), stretch_is_open: false }
    }

    /// A new label. Until it is bound, it is outside the program.
    pub fn label(&mut self, name: impl Into<Name>) -> Label {
        self.code.labels.push((name.into(), Pc::from_raw(u32::MAX - 1)))
    }

    /// Makes `label` name the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.code.labels[label].1 = self.instructions.next_idx();
        self.stretch_is_open = false;
    }

    /// The pc that `label` names.
    pub fn pc(&self, label: Label) -> Pc {
        self.code.labels[label].1
    }

    pub(crate) fn add_register(&mut self, name: impl Into<Name>) -> Reg {
        self.code.registers.push(name.into())
    }

    /// A new warp register. `prefix` is `p` or `P` for a predicate, and `s` for a scalar.
    pub(crate) fn add_warp_register(&mut self, prefix: &str, number: usize) -> WarpReg {
        self.code.warp_registers.push(Name::numbered(prefix, number))
    }

    /// Appends data operations.
    pub fn push_ops(&mut self, ops: &[Op]) {
        self.push_guarded_ops(&Guard::ALWAYS, ops);
    }

    /// Appends data operations that run only in the lanes where `condition` is not zero, or with `holds` false, is.
    pub fn push_ops_if(&mut self, condition: Operand, holds: bool, ops: &[Op]) {
        self.push_guarded_ops(&Guard::on(condition, holds), ops);
    }

    /// Appends a control instruction under the same kind of guard. [`Program::fetch`] gives the lanes that pass it.
    pub fn push_if(&mut self, condition: Operand, holds: bool, control: C) {
        self.push_guarded(Guard::on(condition, holds), control, Line::default());
    }

    pub(crate) fn push_guarded_ops(&mut self, guard: &Guard, ops: &[Op]) {
        for op in ops {
            if let OpKind::Sync(mask) = op.kind {
                self.push_instruction(Instruction { guard: guard.clone(), body: Body::Sync(mask), line: op.line });
                continue;
            }
            self.code.ops.push(*op);
            let end = self.code.ops.len();
            match self.instructions.last_mut() {
                Some(Instruction { guard: same, body: Body::Data(stretch), .. })
                    if self.stretch_is_open && same == guard =>
                {
                    stretch.end = end;
                }
                _ => self.push_instruction(Instruction {
                    guard: guard.clone(),
                    body: Body::Data(end - 1..end),
                    line: op.line,
                }),
            }
            let changes_mask =
                |dest| matches!(dest, Dest::Warp(reg) | Dest::Pred(reg) if Some(reg) == self.code.mask_register);
            self.stretch_is_open =
                !op.is_barrier() && !op.dest().is_some_and(|dest| guard.reads(dest) || changes_mask(dest));
        }
    }

    /// Appends a control instruction.
    pub fn push(&mut self, control: C) {
        self.push_guarded(Guard::ALWAYS, control, Line::default());
    }

    pub(crate) fn push_guarded(&mut self, guard: Guard, control: C, line: Line) {
        self.push_instruction(Instruction { guard, body: Body::Control(control), line });
    }

    fn push_instruction(&mut self, instruction: Instruction<C>) {
        self.instructions.push(instruction);
        self.stretch_is_open = false;
    }

    /// Looks at the instruction at `pc`, and runs it if it is data. Also gives the `active` lanes
    /// that pass its guard. Running past the last instruction is a fault.
    #[inline(always)]
    pub fn fetch(&self, pc: Pc, active: Mask, domain: &mut dyn Domain) -> Trapped<(Fetched<'_, C>, Mask)> {
        let Some(instruction) = self.instructions.get(pc) else {
            return Err(Trap::fault(active, "the program ends, but these lanes have not exited"));
        };
        let lanes = instruction.guard.lanes(active, domain).map_err(|trap| trap.at(instruction.line))?;
        let fetched = match &instruction.body {
            Body::Data(stretch) => {
                // With no guard and no lane, scalar operations still run.
                if lanes.any() || instruction.guard.0.is_empty() {
                    domain.run(&self.code.ops[stretch.clone()], lanes).map_err(|trap| self.code.explain(trap))?;
                }
                Fetched::Data
            }
            Body::Sync(mask) => Fetched::Sync(*mask),
            Body::Control(control) => Fetched::Control(control),
        };
        Ok((fetched, lanes))
    }

    pub(crate) fn controls(&self) -> impl Iterator<Item = &C> {
        self.instructions
            .iter()
            .filter_map(|at| if let Body::Control(control) = &at.body { Some(control) } else { None })
    }

    /// A mask in binary, with lane 0 on the right.
    pub(crate) fn digits(&self, mask: Mask) -> String {
        mask.digits(self.code.interface.lanes)
    }
}
