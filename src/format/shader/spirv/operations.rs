//! Expressions and statements.

use rspirv::dr::{InsertPoint, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, GlslStd450Op, MemorySemantics, Op, Scope, StorageClass, Word};

use super::{Built, Writer};
use crate::format::shader::expression::{Expression, Operator, Term, Type};
use crate::format::shader::statement::{Element, Statement, Update};

enum Spelling {
    Core(Op),
    Extended(GlslStd450Op),
    /// It takes a scope first.
    Subgroup(Op, Capability),
}

fn spelling(operator: Operator, on: Type) -> Spelling {
    use Operator::*;
    use Spelling::*;
    match (operator, on) {
        (Not, Type::Bool) => Core(Op::LogicalNot),
        (And, Type::Bool) => Core(Op::LogicalAnd),
        (Or, Type::Bool) => Core(Op::LogicalOr),
        (Xor | Ne, Type::Bool) => Core(Op::LogicalNotEqual),
        (Eq, Type::Bool) => Core(Op::LogicalEqual),
        (Not, _) => Core(Op::Not),
        (And, _) => Core(Op::BitwiseAnd),
        (Or, _) => Core(Op::BitwiseOr),
        (Xor, _) => Core(Op::BitwiseXor),
        (Add, _) => Core(Op::IAdd),
        (Sub, _) => Core(Op::ISub),
        (Mul, _) => Core(Op::IMul),
        (Div, _) => Core(Op::SDiv),
        (Divu, _) => Core(Op::UDiv),
        (Remu, _) => Core(Op::UMod),
        (Shl, _) => Core(Op::ShiftLeftLogical),
        (Shr, _) => Core(Op::ShiftRightLogical),
        (Sar, _) => Core(Op::ShiftRightArithmetic),
        (Eq, _) => Core(Op::IEqual),
        (Ne, _) => Core(Op::INotEqual),
        (Lt, _) => Core(Op::SLessThan),
        (Le, _) => Core(Op::SLessThanEqual),
        (Ltu, _) => Core(Op::ULessThan),
        (Leu, _) => Core(Op::ULessThanEqual),
        (Select, _) => Core(Op::Select),
        (Resize, _) => Core(Op::UConvert),
        (Popcount, _) => Core(Op::BitCount),
        (Brev, _) => Core(Op::BitReverse),
        (Min, _) => Extended(GlslStd450Op::SMin),
        (Max, _) => Extended(GlslStd450Op::SMax),
        (Minu, _) => Extended(GlslStd450Op::UMin),
        (Maxu, _) => Extended(GlslStd450Op::UMax),
        (LowestBit, _) => Extended(GlslStd450Op::FindILsb),
        (HighestBit, _) => Extended(GlslStd450Op::FindUMsb),
        (Ballot(_), _) => Subgroup(Op::GroupNonUniformBallot, Capability::GroupNonUniformBallot),
        (Readfirst, _) => Subgroup(Op::GroupNonUniformBroadcastFirst, Capability::GroupNonUniformBallot),
        (Shuffle, _) => Subgroup(Op::GroupNonUniformShuffle, Capability::GroupNonUniformShuffle),
    }
}

impl Writer<'_> {
    fn instruction(&mut self, op: Op, of: Word, operands: impl IntoIterator<Item = Word>) -> Built<Word> {
        let (id, operands) = (self.module.id(), operands.into_iter().map(Operand::IdRef).collect());
        self.module.insert_into_block(InsertPoint::End, Instruction::new(op, Some(of), Some(id), operands))?;
        Ok(id)
    }

    fn number(&mut self, value: u32) -> Word {
        self.constant(Type::Word, value.into())
    }

    fn pointer_into(&mut self, (base, class): (Word, StorageClass), of: Word, indices: &[Word]) -> Built<Word> {
        let pointer = self.module.type_pointer(None, class, of);
        self.module.access_chain(pointer, None, base, indices.iter().copied())
    }

    pub fn expression(&mut self, expression: &Expression) -> Built<Word> {
        let of = self.type_id(expression.of);
        let (base, member) = match expression.term {
            Term::Literal(value) => return Ok(self.constant(expression.of, value)),
            Term::Variable(reg) => return self.module.load(of, None, self.variables[reg], None, []),
            Term::Apply(operator, ref operands) => return self.apply(operator, of, operands),
            Term::ThreadId(axis) => ((self.built_in(BuiltIn::LocalInvocationId), StorageClass::Input), axis as usize),
            Term::GroupId(axis) => ((self.built_in(BuiltIn::WorkgroupId), StorageClass::Input), axis as usize),
            Term::PushConstant(id) => {
                let before = self.shader.layout.push_constants.iter().take_while(|&&(_, other)| other != id);
                ((self.push_constants, StorageClass::PushConstant), before.count())
            }
        };
        let member = self.number(member as u32);
        let pointer = self.pointer_into(base, of, &[member])?;
        self.module.load(of, None, pointer, None, [])
    }

    fn expressions(&mut self, expressions: &[Expression]) -> Built<Vec<Word>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    fn apply(&mut self, operator: Operator, of: Word, operands: &[Expression]) -> Built<Word> {
        let (mut ids, on) = (self.expressions(operands)?, operands[0].of);
        if !matches!(operator, Operator::Div | Operator::Sar | Operator::Min | Operator::Max) {
            return self.spell(operator, on, of, ids);
        }
        // The instruction alone makes it signed. But naga goes by the types, and that one fault would hide its others.
        let signed = self.module.type_int(on.bits().into(), 1);
        for id in ids.iter_mut().take(if operator == Operator::Sar { 1 } else { 2 }) {
            *id = self.module.bitcast(signed, None, *id)?;
        }
        let result = self.spell(operator, on, signed, ids)?;
        self.module.bitcast(of, None, result)
    }

    fn spell(&mut self, operator: Operator, on: Type, of: Word, mut ids: Vec<Word>) -> Built<Word> {
        match spelling(operator, on) {
            Spelling::Core(op) => self.instruction(op, of, ids),
            Spelling::Extended(op) => {
                self.module.ext_inst(of, None, self.extended, op as Word, ids.into_iter().map(Operand::IdRef))
            }
            Spelling::Subgroup(op, capability) => {
                self.require(Capability::GroupNonUniform);
                self.require(capability);
                ids.insert(0, self.number(Scope::Subgroup as u32));
                let Operator::Ballot(word) = operator else { return self.instruction(op, of, ids) };
                let four_words = self.words(4);
                let ballot = self.instruction(op, four_words, ids)?;
                self.module.composite_extract(of, None, ballot, [word])
            }
        }
    }

    fn element(&mut self, at: &Element) -> Built<Word> {
        let (buffer, of) = (self.buffers[&at.buffer], self.type_id(Type::Word));
        let mut indices = vec![self.expression(&at.index)?];
        if buffer.1 == StorageClass::StorageBuffer {
            indices.insert(0, self.number(0));
        }
        self.pointer_into(buffer, of, &indices)
    }

    pub fn statement(&mut self, statement: &Statement) -> Built {
        let word = self.type_id(Type::Word);
        let (pointer, value) = match statement {
            Statement::Assign(dest, value) => (self.variables[*dest], self.expression(value)?),
            Statement::Load(dest, from) => {
                let from = self.element(from)?;
                (self.variables[*dest], self.module.load(word, None, from, None, [])?)
            }
            Statement::Store(to, value) => (self.element(to)?, self.expression(value)?),
            Statement::Atomic(dest, update, at, operands) => {
                (self.variables[*dest], self.atomic(*update, at, operands)?)
            }
            Statement::Barrier => {
                use MemorySemantics as Order;
                let order = Order::ACQUIRE_RELEASE | Order::WORKGROUP_MEMORY | Order::UNIFORM_MEMORY;
                let (scope, order) = (self.number(Scope::Workgroup as u32), self.number(order.bits()));
                return self.module.control_barrier(scope, scope, order);
            }
        };
        self.module.store(pointer, value, None, [])
    }

    fn atomic(&mut self, update: Update, at: &Element, operands: &[Expression]) -> Built<Word> {
        let op = match update {
            Update::Add => Op::AtomicIAdd,
            Update::And => Op::AtomicAnd,
            Update::Or => Op::AtomicOr,
            Update::Xor => Op::AtomicXor,
            Update::Min => Op::AtomicUMin,
            Update::Max => Op::AtomicUMax,
            Update::Exchange => Op::AtomicExchange,
            Update::CompareAndSwap => Op::AtomicCompareExchange,
        };
        let mut ids = vec![self.element(at)?, self.number(Scope::Device as u32)];
        // Each operand brings an ordering, all relaxed. The new value comes before the expected one.
        ids.extend(vec![self.number(0); operands.len()]);
        ids.extend(self.expressions(operands)?.into_iter().rev());
        let word = self.type_id(Type::Word);
        self.instruction(op, word, ids)
    }
}
