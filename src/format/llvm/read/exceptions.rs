//! `invoke`, `landingpad` and `resume`, where IR is compared with IR.
//!
//! An input picks the call that does not return, and another says whether it throws, and which types its exception
//! has. A landing pad takes on the clauses of those that its function is invoked under, as it does when that function
//! is inlined. An exception that leaves the function is a part of the result.
//!
//! What it can miss: types are told apart by one of eight bits, and an exception's own memory is never looked at.

use super::effects::Liberties;
use super::instructions::Made;
use super::lex::{Cursor, Token};
use super::reader::Reader;
use super::values::Parts;
use super::{Read, unsupported};
use crate::kernel::LaunchValue::ThreadNumber;
use crate::kernel::{BlockId, Buffer, Location, Op, Opcode::*, Operand, Operand::Imm, Reg, Size, Space, Terminator};
use crate::lift::{Bits, Build};

/// The `invoke` that an exception gets to next.
#[derive(Clone, Copy)]
pub struct Handler {
    /// The block that ends it, and the flag that sends a lane from there to `pad`.
    end: BlockId,
    has_thrown: Reg,
    pad: BlockId,
}

/// What a landing pad and those around it make of the exception of this run.
#[derive(Clone, Copy)]
pub struct Catch {
    is_entered: Operand,
    selector: Operand,
    /// Whether an exception that none of them takes may go on.
    may_pass: bool,
}

impl<'m> Reader<'m> {
    /// A bit for each type that the exception has. It is 0 if nothing is thrown.
    pub fn thrown_types(&mut self) -> Operand {
        Operand::Arg(self.convention.shared_argument("declared.throws", 8))
    }

    /// What `llvm.eh.typeid.for` gives.
    pub fn type_id(&self, pointer: Operand, width: u8) -> Operand {
        self.code.word(Add, self.code.buffer_number(pointer, width), 1)
    }

    /// Holds the exception's address.
    fn exception(&mut self, at: &Token) -> Read<Reg> {
        if let Some(known) = self.declared.exception {
            return Ok(known);
        }
        let buffer = self.convention.shared_buffer("exception", at, |name| Buffer::guessed(name, Space::Input))?;
        let address = self.code.at_start(|| self.code.copy_of(Operand::Address(buffer), 64));
        Ok(*self.declared.exception.insert(address))
    }

    /// Ends the block with an exception on its way.
    pub fn unwind(&mut self, at: &Token) -> Read<Terminator> {
        let Some(Handler { end, has_thrown, .. }) = self.frame.handler else {
            return self.throw_to_caller(self.scopes[self.frame.scope].liberties.has(Liberties::UNWIND), at);
        };
        self.code.assign(has_thrown, Imm(1), 1);
        Ok(Terminator::Jump(end))
    }

    fn throw_to_caller(&mut self, is_allowed: bool, at: &Token) -> Read<Terminator> {
        self.code.promise(Imm(is_allowed.into()), "an exception leaves a function that is `nounwind`");
        let make = |name: &str| Buffer::new(name, Space::Global, Size::WordsPerLane(2));
        let (buffer, exception) = (Some(self.convention.shared_buffer("thrown", at, make)?), self.exception(at)?);
        let to = Location { buffer, index: self.launch_value(ThreadNumber), width: 64, volatile: false };
        self.code.push(Op::store(to, self.code.wide(Or, exception.into(), 1)));
        Ok(Terminator::Exit)
    }

    fn admit_exceptions(&mut self, at: &Token) -> Read<()> {
        self.excuse("exceptions are modelled only roughly");
        if self.convention.callees_throw { Ok(()) } else { Err(unsupported(at, format!("`{}`", at.text))) }
    }

    pub fn invoke(&mut self, at: &Token, cursor: &mut Cursor<'m>) -> Read<(Made, Terminator)> {
        self.admit_exceptions(at)?;
        let (code, mut labels) = (self.code, *cursor);
        while !(labels.peek().is("to") && labels.peek_second().is("label")) {
            labels.skip()?;
        }
        labels.take();
        let normal = self.successor(&mut labels)?;
        labels.expect("unwind")?;
        let handler =
            Handler { pad: self.successor(&mut labels)?, end: code.continuation(), has_thrown: code.register() };
        code.assign(handler.has_thrown, Imm(0), 1);

        let outer = self.frame.handler.replace(handler);
        let (scalars, results) = self.call(at, cursor)?;
        (self.frame.handler, *cursor) = (outer, labels);
        // The way to the landing pad joins this one, and has no result.
        let mut parts = Parts::new();
        for (result, &of) in results.into_iter().zip(&scalars) {
            let held = code.variable();
            self.lose_track(result, of);
            code.assign(held, result, of.width);
            parts.push(held.into());
        }
        code.end(Terminator::Jump(handler.end));
        code.block.set(handler.end);
        Ok(((scalars, parts), Terminator::branch(handler.has_thrown, handler.pad, normal)))
    }

    /// Reads the clauses. Those of the pad around this one come after them.
    fn catch(&mut self, cursor: &mut Cursor<'m>) -> Read<Catch> {
        let (code, thrown) = (self.code, self.thrown_types());
        let may_pass = self.scopes[self.frame.scope].liberties.has(Liberties::UNWIND);
        let outer = self.frame.handler.and_then(|handler| self.declared.catches.get(&handler.pad).copied());
        let mut catch = outer.unwrap_or(Catch { is_entered: Imm(0), selector: Imm(0), may_pass });
        catch.is_entered = code.either(catch.is_entered, Imm(cursor.eat("cleanup").into()));
        let mut clauses = Vec::new();
        while cursor.peek().is("catch") || cursor.peek().is("filter") {
            let (is_filter, types) = (cursor.take().is("filter"), self.typed(cursor)?);
            let (mut has_one, mut selector) = (Imm(0), Imm(0xffff_ffff));
            for (&pointer, of) in types.parts.iter().zip(&types.scalars) {
                let id = self.type_id(pointer, of.width);
                let has_it = code.op(Mov, 1, [code.word(Shr, thrown, code.word(And, id, 7))]);
                has_one = code.either(has_one, code.either(code.op(Eq, of.width, [pointer, Imm(0)]), has_it));
                if !is_filter {
                    selector = id;
                }
            }
            clauses.push((if is_filter { code.not(has_one) } else { has_one }, selector));
        }
        for (applies, selector) in clauses.into_iter().rev() {
            catch.is_entered = code.either(catch.is_entered, applies);
            catch.selector = code.select(32, applies, selector, catch.selector);
        }
        Ok(catch)
    }

    pub fn landing_pad(&mut self, at: &Token, cursor: &mut Cursor<'m>) -> Read<Made> {
        self.admit_exceptions(at)?;
        let (code, scalars) = (self.code, self.module.read_type(cursor)?.scalars(at)?);
        let catch = code.at_start(|| self.catch(cursor))?;
        self.declared.catches.extend(self.frame.current.map(|pad| (pad, catch)));
        let (inside, passing) = (code.continuation(), code.continuation());
        code.end(Terminator::branch(catch.is_entered, inside, passing));
        code.block.set(passing);
        code.end(self.throw_to_caller(catch.may_pass, at)?);
        code.block.set(inside);

        let (exception, mut parts) = (self.exception(at)?, Parts::new());
        for of in &scalars {
            let value = match of.is_pointer() {
                true => code.convert_pointer(exception.into(), 64, of.width),
                false => catch.selector,
            };
            parts.push(code.copy_of(value, of.width).into());
        }
        Ok((scalars, parts))
    }

    pub fn resume(&mut self, at: &Token, cursor: &mut Cursor<'m>) -> Read<Terminator> {
        self.admit_exceptions(at)?;
        let (value, exception) = (self.typed(cursor)?, self.exception(at)?);
        if let Some((&pointer, of)) = value.parts.iter().zip(&value.scalars).find(|(_, of)| of.is_pointer()) {
            self.code.assign(exception, self.code.convert_pointer(pointer, of.width, 64), 64);
        }
        self.unwind(at)
    }
}
