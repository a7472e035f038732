//! Turns a block's operations into statements.

use super::expression::{Expression, Operator, Type, compute};
use super::refusal;
use super::variables::Variables;
use crate::kernel::{
    Atomic, Block, BufferId, Collective, Company, Dest, Kernel, Location, Op, OpKind, Opcode, Operand, Reg, Space,
    Terminator,
};
use crate::transform::Unsupported;

/// One word of a buffer.
pub struct Element {
    pub buffer: BufferId,
    pub index: Expression,
}

/// The atomics that GLSL has for unsigned words.
#[derive(Clone, Copy)]
pub enum Update {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    /// Takes the expected value, and then the new one.
    CompareAndSwap,
}

pub enum Statement {
    Assign(Reg, Expression),
    /// The variable of a load or an atomic is a word.
    Load(Reg, Element),
    Store(Element, Expression),
    Atomic(Reg, Update, Element, Vec<Expression>),
    Barrier,
}

pub struct Translator<'a> {
    pub kernel: &'a Kernel,
    pub variables: Variables,
}

type Written<T = ()> = Result<T, Unsupported>;

impl Translator<'_> {
    pub fn block(&mut self, block: &Block) -> Written<Vec<Statement>> {
        if let Terminator::Switch { width: 33.., .. } = block.terminator {
            return Err(refusal("a switch on more than 32 bits"));
        }
        let mut statements = Vec::new();
        for op in &block.ops {
            self.operation(op, &mut statements)?;
        }
        Ok(statements)
    }

    fn operation(&mut self, op: &Op, out: &mut Vec<Statement>) -> Written {
        match op.kind {
            OpKind::Compute { dest: Dest::Reg(dest), opcode, width, args } => {
                out.push(self.assign(dest, self.computed(opcode, width, args)?));
            }
            OpKind::Load { dest: Dest::Reg(dest), from } => {
                let from = self.element(from)?;
                self.through_word(dest, |word| Statement::Load(word, from), out);
            }
            OpKind::Store { to, value } => out.push(Statement::Store(self.element(to)?, self.word(value))),
            OpKind::Atomic { dest: Dest::Reg(dest), atomic, at, args } => {
                let (update, operands) = self.update(atomic, args)?;
                let at = self.element(at)?;
                if self.kernel.interface.buffers[at.buffer].space == Space::Private {
                    return Err(refusal("an atomic on private memory"));
                }
                self.through_word(dest, |word| Statement::Atomic(word, update, at, operands), out);
            }
            OpKind::Collective { dest: Dest::Reg(dest), collective, args } => {
                let value = self.collective(collective, args, out)?;
                out.push(self.assign(dest, value));
            }
            OpKind::Barrier { barrier, .. } if op.is_plain_barrier() && barrier.company == Company::Block => {
                out.push(Statement::Barrier);
            }
            // A shader that is promised less still does what the kernel does.
            OpKind::Assume(_) => {}
            _ => return Err(refusal("a sync, or a barrier other than a plain `bar.sync.all`,")),
        }
        Ok(())
    }

    fn assign(&self, dest: Reg, value: Expression) -> Statement {
        Statement::Assign(dest, value.to(self.variables.all[dest].of()))
    }

    fn word(&self, operand: Operand) -> Expression {
        self.variables.read(operand).to(Type::Word)
    }

    /// Computes `value` here, for all active lanes, wherever it is used.
    fn kept(&mut self, value: Expression, out: &mut Vec<Statement>) -> Expression {
        let temporary = self.variables.add("kept", value.of.bits(), true);
        out.push(Statement::Assign(temporary, value));
        self.variables.read(temporary.into())
    }

    fn through_word(&mut self, dest: Reg, access: impl FnOnce(Reg) -> Statement, out: &mut Vec<Statement>) {
        if self.variables.all[dest].of() == Type::Word {
            return out.push(access(dest));
        }
        let word = self.variables.add("word", 32, true);
        out.extend([access(word), self.assign(dest, self.variables.read(word.into()))]);
    }

    fn computed(&self, opcode: Opcode, mut width: u8, args: [Operand; 3]) -> Written<Expression> {
        use Opcode::*;
        let is_condition = |position| matches!((opcode, position), (Select, 0) | (Addc | Carry, 2));
        let numbers = (0..opcode.arity()).filter(|&position| !is_condition(position));
        let widest = numbers.map(|position| self.variables.bits(args[position])).max().unwrap_or(64);
        // Leading zeros change nothing in these, so a narrower type will do.
        let is_logic = matches!(opcode, Mov | And | Or | Xor | Andn | Select | Eq | Ne);
        if is_logic || matches!(opcode, Ltu | Leu | Minu | Maxu | Popcount) {
            width = width.min(Type::holding(widest).bits());
        }
        let of = if is_logic && widest == 1 { Type::Bool } else { Type::holding(width.max(2)) };
        let operands = std::array::from_fn(|position| {
            let value = self.variables.read(args[position]);
            if is_condition(position) {
                value.to(Type::Bool)
            } else if self.variables.bits(args[position]) > width {
                value.to(of).cut(width)
            } else {
                value.to(of)
            }
        });
        let name: &str = opcode.into();
        let result = compute(opcode, width, &operands).ok_or_else(|| refusal(format_args!("`{name}.{width}`")))?;
        Ok(if is_logic { result } else { result.cut(opcode.result_width(width)) })
    }

    fn element(&self, at: Location) -> Written<Element> {
        match at {
            Location { buffer: Some(buffer), index, width: 32, volatile: false } => {
                Ok(Element { buffer, index: self.word(index) })
            }
            _ => Err(refusal("an access that is volatile, through a pointer, or not of 32 bits")),
        }
    }

    fn update(&self, atomic: Atomic, args: [Operand; 2]) -> Written<(Update, Vec<Expression>)> {
        let [first, second] = args.map(|operand| self.word(operand));
        let update = match atomic {
            Atomic::Cas => return Ok((Update::CompareAndSwap, vec![first, second])),
            Atomic::Sub => return Ok((Update::Add, vec![Type::Word.literal(0).with(Operator::Sub, &first)])),
            Atomic::Add => Update::Add,
            Atomic::And => Update::And,
            Atomic::Or => Update::Or,
            Atomic::Xor => Update::Xor,
            Atomic::Minu => Update::Min,
            Atomic::Maxu => Update::Max,
            Atomic::Exch => Update::Exchange,
            other => return Err(refusal(format_args!("`{}`", <&str>::from(other)))),
        };
        Ok((update, vec![first]))
    }

    fn ballot(&self, condition: &Expression) -> Expression {
        let words = [0, 1].map(|word| Type::Word.apply(Operator::Ballot(word), [condition]));
        if self.kernel.interface.lanes > 32 { Expression::joined(words) } else { words[0].clone() }
    }

    fn collective(&mut self, which: Collective, args: [Operand; 2], out: &mut Vec<Statement>) -> Written<Expression> {
        let [value, lane] = args.map(|operand| self.variables.read(operand));
        // Moving a long between lanes takes an extension.
        let by_words = |each: &dyn Fn(Expression) -> Expression| match value.of {
            Type::Long => Expression::joined(value.halves().map(each)),
            _ => each(value.clone().to(Type::Word)),
        };
        let active = self.ballot(&Type::Bool.literal(1));
        Ok(match which {
            Collective::Ballot => self.ballot(&value.clone().to(Type::Bool)),
            Collective::Activemask => active,
            Collective::Readfirst => by_words(&|word| Type::Word.apply(Operator::Readfirst, [&word])),
            Collective::Shuffle => {
                // GLSL would leave lanes out of an operation in one arm of `?:`.
                let lane = lane.clone().to(Type::Word).by(Operator::And, 63);
                let within = lane.by(Operator::And, u64::from(active.of.bits()) - 1);
                let moved = self.kept(by_words(&|word| word.with(Operator::Shuffle, &within)), out);
                let active = self.kept(active, out);
                let is_active =
                    active.with(Operator::Shr, &within.clone().to(active.of)).by(Operator::And, 1).to(Type::Bool);
                let exists = lane.test(Operator::Eq, &within);
                exists.with(Operator::And, &is_active).select(&moved, &moved.of.literal(0))
            }
            other => return Err(refusal(format_args!("`{}`", <&str>::from(other)))),
        })
    }
}
