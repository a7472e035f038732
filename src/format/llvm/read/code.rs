//! The kernel under construction. Its methods take `&self`, so that calls can nest as formulas do.
//!
//! Every operand that it gives is zero above its width, and each result gets a register of its own.

use std::cell::{Cell, RefCell};

use crate::kernel::{
    BlockId, Collective, Interface, Kernel, Line, Name, Op, OpKind, Opcode, Opcode::*, Operand, Operand::Imm, Reg,
    Terminator,
};
use crate::warp::{Value, pointer_to, scalar::evaluate};

pub struct Code {
    pub kernel: RefCell<Kernel>,
    pub block: Cell<BlockId>,
    pub line: Cell<Line>,
    /// What new registers are named.
    pub stem: RefCell<Name>,
    /// Whether addresses count as literals, as they do in a global's first value.
    pub folds_addresses: Cell<bool>,
    pub operations: Cell<usize>,
    /// As in [`super::Traits`].
    pub rewrites_floats: Cell<bool>,
    /// As in [`super::Traits`].
    pub float_types: Cell<[bool; 2]>,
    /// Whether the code is a compiler's input, so that what LLVM leaves open has to be marked.
    is_source: bool,
}

impl Code {
    pub fn new(is_source: bool) -> Code {
        Code {
            kernel: RefCell::new(Kernel::new(Interface::new("", 1))),
            block: Cell::new(Kernel::ENTRY),
            line: Cell::default(),
            stem: RefCell::new("t".into()),
            folds_addresses: Cell::new(false),
            operations: Cell::new(0),
            rewrites_floats: Cell::new(false),
            float_types: Cell::default(),
            is_source,
        }
    }

    pub fn register(&self) -> Reg {
        self.kernel.borrow_mut().add_register(self.stem.borrow().clone())
    }

    pub fn new_block(&self, name: impl Into<Name>) -> BlockId {
        self.kernel.borrow_mut().add_block(name, Vec::new(), Terminator::Exit)
    }

    /// A further block for the IR block that is being read.
    pub fn continuation(&self) -> BlockId {
        let name = self.kernel.borrow().blocks[self.block.get()].name.clone();
        self.new_block(name)
    }

    pub fn push(&self, op: impl Into<Op>) {
        self.operations.set(self.operations.get() + 1);
        self.kernel.borrow_mut().blocks[self.block.get()].ops.push(op.into().at(self.line.get()));
    }

    pub fn end(&self, terminator: Terminator) {
        let block = &mut self.kernel.borrow_mut().blocks[self.block.get()];
        (block.terminator, block.line) = (terminator, self.line.get());
    }

    /// Puts what `write` writes before everything else in the kernel.
    pub fn at_start<T>(&self, write: impl FnOnce() -> T) -> T {
        let later = std::mem::take(&mut self.kernel.borrow_mut().blocks[Kernel::ENTRY].ops);
        let block = self.block.replace(Kernel::ENTRY);
        let result = write();
        self.block.set(block);
        self.kernel.borrow_mut().blocks[Kernel::ENTRY].ops.extend(later);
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
    pub fn only_if(&self, condition: Operand, body: impl FnOnce()) {
        let (inside, after) = (self.continuation(), self.continuation());
        self.end(Terminator::branch(condition, inside, after));
        self.block.set(inside);
        body();
        self.end(Terminator::Jump(after));
        self.block.set(after);
    }

    pub fn result_of(&self, op: impl FnOnce(Reg) -> Op) -> Operand {
        let dest = self.register();
        self.push(op(dest));
        dest.into()
    }

    pub fn assign(&self, dest: Reg, value: Operand, width: u8) {
        self.push(Op::compute(dest, Mov, width, &[value]));
    }

    pub fn literal(&self, operand: Operand) -> Option<u64> {
        match operand {
            Imm(bits) => Some(bits),
            Operand::Address(buffer) if self.folds_addresses.get() => Some(pointer_to(buffer)),
            _ => None,
        }
    }

    pub fn op<const N: usize>(&self, opcode: Opcode, width: u8, args: [Operand; N]) -> Operand {
        let literals = args.map(|arg| self.literal(arg));
        if literals.iter().all(Option::is_some) {
            let values = std::array::from_fn(|at| Value::of(literals.get(at).copied().flatten().unwrap_or(0)));
            if let Ok(Some(bits)) = evaluate(opcode, width, values).map(Value::defined) {
                return Imm(bits);
            }
        }
        self.result_of(|dest| Op::compute(dest, opcode, width, &args))
    }

    pub fn across<const N: usize>(&self, collective: Collective, args: [Operand; N]) -> Operand {
        self.result_of(|dest| Op::collective(dest, collective, &args))
    }

    pub fn assume(&self, condition: Operand) {
        if condition != Imm(1) {
            self.push(OpKind::Assume(condition));
        }
    }

    pub fn not(&self, condition: Operand) -> Operand {
        self.op(Xor, 1, [condition, Imm(1)])
    }

    pub fn both(&self, a: Operand, b: Operand) -> Operand {
        match (a, b) {
            (Imm(0), _) | (_, Imm(0)) => Imm(0),
            (Imm(1), other) | (other, Imm(1)) => other,
            _ => self.op(And, 1, [a, b]),
        }
    }

    pub fn either(&self, a: Operand, b: Operand) -> Operand {
        match (a, b) {
            (Imm(0), other) | (other, Imm(0)) => other,
            _ => self.op(Or, 1, [a, b]),
        }
    }

    pub fn select(&self, width: u8, condition: Operand, a: Operand, b: Operand) -> Operand {
        match condition {
            Imm(0) => b,
            Imm(_) => a,
            _ => self.op(Select, width, [condition, a, b]),
        }
    }

    pub fn poison_if(&self, value: Operand, width: u8, condition: Operand) -> Operand {
        if condition == Imm(0) { value } else { self.op(PoisonIf, width, [value, condition]) }
    }

    pub fn is_negative(&self, value: Operand, width: u8) -> Operand {
        self.op(Shr, width, [value, Imm(u64::from(width) - 1)])
    }

    /// `value` cut or zero-extended.
    pub fn resize(&self, value: Operand, from: u8, to: u8) -> Operand {
        if from == to || (from < to && value != Operand::Undef) { value } else { self.op(Mov, from.min(to), [value]) }
    }

    /// `value` cut or sign-extended.
    pub fn resize_signed(&self, value: Operand, from: u8, to: u8) -> Operand {
        if from < to { self.resize(self.op(Sext, from, [value]), 64, to) } else { self.resize(value, from, to) }
    }

    /// `value`, of which a compiler may change the bits that `open` gives. A `freeze` picks 0 for them, so that
    /// a run has the plain result and knows that others were possible.
    pub fn leave_open(&self, value: Operand, width: u8, open: impl FnOnce() -> Operand) -> Operand {
        if !self.is_source {
            return value;
        }
        match open() {
            Imm(0) => value,
            bits => self.op(Xor, width, [value, self.op(Freeze, width, [self.op(And, width, [Operand::Undef, bits])])]),
        }
    }
}
