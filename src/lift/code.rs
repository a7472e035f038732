//! The kernel under construction. Its methods take `&self`, so that calls can nest as formulas do.
//!
//! Every operand that it gives is zero above its width, and each result gets a register of its own. Some checks
//! depend on code that is read later, so straight code can also be put at a [`Place`] that was passed earlier.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::meetings::Exchange;
use super::{Build, Effect, conversions, working_format};
use crate::kernel::{
    Atomic, BlockId, Dest, FloatFormat, Freedom, Interface, Kernel, Line, Location, Name, Op, OpKind, Opcode,
    Opcode::*, Operand, Operand::Imm, Premise, Reg, Rounding, Terminator, limits,
};

/// A point between two operations.
#[derive(Clone, Copy)]
pub struct Place {
    block: BlockId,
    position: usize,
    line: Line,
}

pub struct Code {
    pub kernel: RefCell<Kernel>,
    pub block: Cell<BlockId>,
    pub line: Cell<Line>,
    /// What new registers are named.
    pub stem: RefCell<Name>,
    pub operations: Cell<usize>,
    /// Whether lanes can meet from different places. Our own languages spell only what lanes do in one place.
    pub(super) meets_anywhere: bool,
    pub(super) exchange: Cell<Option<Exchange>>,
    freedoms: RefCell<FxHashMap<Reg, Freedom>>,
    /// What runs before all else.
    prologue: RefCell<Vec<Op>>,
    insertions: RefCell<Vec<(Place, Vec<Op>)>>,
    /// Takes new operations while they are meant for somewhere else.
    aside: RefCell<Option<Vec<Op>>>,
}

impl Build for Code {
    fn result_of(&self, make: impl FnOnce(Dest) -> Op) -> Operand {
        let dest = self.register();
        self.push(make(dest.into()));
        dest.into()
    }
}

impl Effect for Code {
    fn effect(&self, op: Op) {
        self.push(op);
    }

    fn stay_within(&self, condition: Operand, why: &str) {
        self.limit(condition, why);
    }
}

impl Code {
    pub fn new(meets_anywhere: bool) -> Code {
        Code {
            kernel: RefCell::new(Kernel::new(Interface::new("", 1))),
            block: Cell::new(Kernel::ENTRY),
            line: Cell::default(),
            stem: RefCell::new("t".into()),
            operations: Cell::new(0),
            meets_anywhere,
            exchange: Cell::new(None),
            freedoms: RefCell::default(),
            prologue: RefCell::default(),
            insertions: RefCell::default(),
            aside: RefCell::default(),
        }
    }

    /// The kernel with everything in its place, and the results that a compiler may change.
    pub fn finish(&self, interface: Interface) -> (Kernel, FxHashMap<Reg, Freedom>) {
        let mut kernel = self.kernel.replace(Kernel::new(Interface::new("", 1)));
        kernel.interface = interface;
        kernel.mask_of_exchanges = self.exchange.get().map(|exchange| exchange.members);
        let mut insertions = self.insertions.take();
        insertions
            .insert(0, (Place { block: Kernel::ENTRY, position: 0, line: Line::default() }, self.prologue.take()));
        // The sort is stable, so code for one place stays in the order in which it was written.
        insertions.sort_by_key(|(place, _)| (place.block, place.position));
        for in_block in insertions.chunk_by(|a, b| a.0.block == b.0.block) {
            let ops = &mut kernel.blocks[in_block[0].0.block].ops;
            let (old, mut copied) = (std::mem::take(ops), 0);
            for (place, inserted) in in_block {
                ops.extend(old[copied..place.position].iter().chain(inserted));
                copied = place.position;
            }
            ops.extend(&old[copied..]);
        }
        (kernel, self.freedoms.take())
    }

    /// The limit that it has outgrown, as in "100000 blocks".
    pub fn passed_limit(&self) -> Option<String> {
        let kernel = self.kernel.borrow();
        let sizes = [
            (kernel.blocks.len(), limits::BLOCKS, "blocks"),
            (kernel.registers.len(), limits::REGISTERS, "values"),
            (self.operations.get(), limits::OPERATIONS, "operations"),
        ];
        sizes.into_iter().find(|(size, limit, _)| size > limit).map(|(_, limit, what)| format!("{limit} {what}"))
    }

    /// Shows `visit` each operation that has been written in order, or at the start.
    pub fn visit_ops(&self, visit: impl FnMut(&Op)) {
        self.prologue.borrow().iter().chain(self.kernel.borrow().ops()).for_each(visit);
    }

    pub fn register(&self) -> Reg {
        self.kernel.borrow_mut().add_register(self.stem.borrow().clone())
    }

    /// A register that starts as 0, and that is assigned again later.
    pub fn variable(&self) -> Reg {
        let variable = self.register();
        self.at_start(|| self.assign(variable, Imm(0), 32));
        variable
    }

    pub fn new_block(&self, name: impl Into<Name>) -> BlockId {
        self.kernel.borrow_mut().add_block(name, Vec::new(), Terminator::Exit)
    }

    /// A further block for the source's basic block that is being read, under the same name.
    pub fn continuation(&self) -> BlockId {
        let name = self.kernel.borrow().blocks[self.block.get()].name.clone();
        self.new_block(name)
    }

    pub fn push(&self, op: impl Into<Op>) {
        self.operations.set(self.operations.get() + 1);
        let op = op.into().at(self.line.get());
        match &mut *self.aside.borrow_mut() {
            Some(aside) => aside.push(op),
            None => self.kernel.borrow_mut().blocks[self.block.get()].ops.push(op),
        }
    }

    /// Makes the last operation write `dest`, if it computes `value`, which nothing may then read.
    pub fn redirect(&self, value: Reg, dest: Reg) -> bool {
        let ops = &mut self.kernel.borrow_mut().blocks[self.block.get()].ops;
        let last = ops.last_mut().and_then(Op::dest_mut).filter(|last| **last == value.into());
        last.map(|last| *last = dest.into()).is_some()
    }

    pub fn end(&self, terminator: Terminator) {
        let block = &mut self.kernel.borrow_mut().blocks[self.block.get()];
        (block.terminator, block.line) = (terminator, self.line.get());
    }

    /// Ends the lane. What follows in the block is never reached.
    pub fn stop(&self) {
        self.end(Terminator::Exit);
        self.block.set(self.continuation());
    }

    pub fn here(&self) -> Place {
        let block = self.block.get();
        Place { block, position: self.kernel.borrow().blocks[block].ops.len(), line: self.line.get() }
    }

    fn set_aside<T>(&self, write: impl FnOnce() -> T) -> (T, Vec<Op>) {
        let outer = self.aside.replace(Some(Vec::new()));
        let result = write();
        (result, self.aside.replace(outer).unwrap_or_default())
    }

    /// Puts the straight code that `write` writes at the start of the kernel.
    pub fn at_start<T>(&self, write: impl FnOnce() -> T) -> T {
        let (result, ops) = self.set_aside(write);
        self.prologue.borrow_mut().extend(ops);
        result
    }

    /// Puts the straight code that `write` writes at `place`.
    pub fn insert<T>(&self, place: Place, write: impl FnOnce() -> T) -> T {
        self.line.set(place.line);
        let (result, ops) = self.set_aside(write);
        if !ops.is_empty() {
            self.insertions.borrow_mut().push((place, ops));
        }
        result
    }

    /// Writes a loop that runs `body` until the condition that it gives is false.
    pub fn repeat(&self, body: impl FnOnce() -> Operand) {
        let (inside, after) = (self.continuation(), self.continuation());
        self.end(Terminator::Jump(inside));
        self.block.set(inside);
        let again = body();
        self.end(Terminator::branch(again, inside, after));
        self.block.set(after);
    }

    /// Writes code that runs `body` only where `condition` holds.
    pub fn only_if<T>(&self, condition: Operand, body: impl FnOnce() -> T) -> T {
        let (inside, after) = (self.continuation(), self.continuation());
        self.end(Terminator::branch(condition, inside, after));
        self.block.set(inside);
        let result = body();
        self.end(Terminator::Jump(after));
        self.block.set(after);
        result
    }

    pub fn assign(&self, dest: Reg, value: Operand, width: u8) {
        self.push(Op::compute(dest, Mov, width, &[value]));
    }

    /// `value` in a register of its own, even if it is a literal.
    pub fn copy_of(&self, value: Operand, width: u8) -> Reg {
        let copy = self.register();
        self.assign(copy, value, width);
        copy
    }

    /// An operation whose result a compiler may change. It is never folded, since a run has to see it.
    pub fn open(&self, opcode: Opcode, width: u8, args: &[Operand], freedom: Freedom) -> Operand {
        let dest = self.register();
        self.push(Op::compute(dest, opcode, width, args));
        if freedom != Freedom::default() {
            self.freedoms.borrow_mut().insert(dest, freedom);
        }
        dest.into()
    }

    /// The same on floats of any format.
    pub fn open_float(&self, opcode: Opcode, format: FloatFormat, args: &[Operand], freedom: Freedom) -> Operand {
        let (working, of_operands) = (
            working_format(opcode, format),
            Freedom { flushes: freedom.flushes, lax_order: freedom.lax_order, ..Freedom::default() },
        );
        let args: Vec<Operand> =
            args.iter().map(|&arg| self.open_conversion(arg, format, working, of_operands)).collect();
        let narrow = (working != format && freedom.rounding != Rounding::Exact).then_some(format);
        let result = self.open(opcode, working.width(), &args, Freedom { narrow, ..freedom });
        if opcode.result_width(working.width()) == 1 {
            result
        } else {
            self.open_conversion(result, working, format, Freedom { lax_order: false, ..freedom })
        }
    }

    pub fn open_conversion(&self, value: Operand, from: FloatFormat, to: FloatFormat, freedom: Freedom) -> Operand {
        let step = |value, (opcode, width)| {
            let rounding = if matches!(opcode, FromHalf | FromBfloat) { Rounding::Exact } else { freedom.rounding };
            self.open(opcode, width, &[value], Freedom { rounding, ..freedom })
        };
        conversions(from, to).fold(value, step)
    }

    /// An atomic that the warp lacks, as a loop around a compare-and-swap. Gives the old value.
    pub fn update_atomically(&self, at: Location, update: impl Fn(Operand) -> Operand) -> Operand {
        let old = self.copy_of(Imm(0), at.width);
        self.repeat(|| {
            let new = update(old.into());
            let seen = self.result_of(|dest| Op::atomic(dest, Atomic::Cas, at, &[old.into(), new]));
            let failed = self.op(Ne, at.width, [seen, old.into()]);
            self.assign(old, seen, at.width);
            failed
        });
        old.into()
    }

    /// Undefined behaviour unless `condition` holds. `breach` says what has happened then.
    pub fn promise(&self, condition: Operand, breach: impl Into<Name>) {
        if condition != Imm(1) {
            self.assume(condition, Premise::Promise(breach.into()));
        }
    }

    /// The run leaves the model unless `condition` holds.
    pub fn limit(&self, condition: Operand, why: impl Into<Name>) {
        if condition != Imm(1) {
            self.assume(condition, Premise::Limit(why.into()));
        }
    }

    /// Code that is not modelled. It costs the verdict only if a lane gets there.
    pub fn unmodelled(&self, what: impl std::fmt::Display) {
        self.assume(Imm(0), Premise::Unmodelled(format!("{what} is unsupported").into()));
    }

    fn assume(&self, condition: Operand, premise: Premise) {
        // A premise is looked up by its register.
        let has_premise = |reg| self.kernel.borrow().premises.contains_key(&reg);
        let reg = match condition {
            Operand::Reg(reg) if !has_premise(reg) => reg,
            _ => self.copy_of(condition, 32),
        };
        self.kernel.borrow_mut().premises.insert(reg, premise);
        self.push(OpKind::Assume(reg.into()));
    }

    /// The kernel's own `unreachable`, which needs no words.
    pub fn unreachable(&self) {
        self.push(OpKind::Assume(Imm(0)));
    }

    /// `condition`, or true if `length` is 0. It may then be poison.
    pub fn unless_empty(&self, length: Operand, condition: Operand) -> Operand {
        if condition == Imm(1) { condition } else { self.select(1, length, condition, Imm(1)) }
    }

    pub fn poison_if(&self, value: Operand, width: u8, condition: Operand) -> Operand {
        if condition == Imm(0) { value } else { self.op(PoisonIf, width, [value, condition]) }
    }

    pub fn is_negative(&self, value: Operand, width: u8) -> Operand {
        self.op(Shr, width, [value, Imm(u64::from(width) - 1)])
    }
}
