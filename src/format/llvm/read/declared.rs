//! Calls to functions that are only declared.
//!
//! One that may write memory is an *event*: its number and arguments go to the lane's list of calls, and its result is
//! the next word of an input buffer. One that writes nothing may be moved, merged or dropped, so it is no event, and
//! its result is a hash of its arguments. What either does with memory is added later, in `conduct`.

use rustc_hash::FxHashMap;

use super::calls::Site;
use super::conduct::{Record, Visit};
use super::convention::open_buffer;
use super::effects::{Access, Captures, Effects, Liberties};
use super::exceptions::Catch;
use super::lex::{Token, readable};
use super::reader::Reader;
use super::types::Scalar;
use super::values::Parts;
use super::{Read, Role, unsupported};
use crate::kernel::LaunchValue::ThreadNumber;
use crate::kernel::{
    Answers, BlockId, Buffer, BufferId, Callee, Calls, Name, Op, Opcode::*, Operand, Operand::Imm, Reg, Size, Space,
    Terminator,
};
use crate::lift::{Build, callees};

/// The seed under which declared functions return poison.
const POISONOUS_SEED: u64 = 0xff;

/// What the calls of one function have in common.
#[derive(Default)]
pub struct Declared {
    pub visits: Vec<Visit>,
    pub has_visits: bool,
    /// Whether the code relies on some memory being there for good, so that no callee frees any.
    pub memory_lasts: bool,
    /// What `noalias` results point into.
    pub new_objects: Option<BufferId>,
    pub ledger: Option<BufferId>,
    /// The number of the buffer that `free` was last given.
    pub last_freed: Option<Reg>,
    /// How many slots of its list of calls a lane has filled.
    slots_used: Option<Reg>,
    /// How many calls have come that may have changed memory that this module cannot reach.
    hidden_writes: Option<Reg>,
    /// How many calls have come that need not return, and where a lane goes if one does not.
    departures: Option<Reg>,
    exit: Option<BlockId>,
    /// Whether each function whose first call alone is an event has been called.
    called: FxHashMap<Name, Reg>,
    /// Holds the address of the exception that is thrown.
    pub exception: Option<Reg>,
    /// By the block of each landing pad.
    pub catches: FxHashMap<BlockId, Catch>,
}

/// The shape of the code for a call. An output uses its source's, whatever its own attributes say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    writes: bool,
    may_hang: bool,
    may_unwind: bool,
    hidden: Access,
    gives_new_object: bool,
    /// The argument that it returns, counted in scalars.
    returned: Option<usize>,
    /// One that it may return.
    may_return: Option<usize>,
}

impl<'m> Reader<'m> {
    /// What the functions around this place leave to a callee. One that is invoked may throw in spite of those.
    pub fn liberties_here(&self) -> Liberties {
        let of_scope = self.scopes[self.frame.scope].liberties;
        if self.frame.handler.is_some() { of_scope.with(Liberties::UNWIND) } else { of_scope }
    }

    /// What the callee of `site` may do besides touching memory.
    pub fn liberties(&self, site: &Site) -> Liberties {
        let scope = &self.scopes[self.frame.scope];
        let mut liberties = Liberties::of(&site.attributes).and(self.liberties_here());
        if !Effects::of(&site.attributes).writes() {
            liberties = liberties.without(Liberties::FREE.with(Liberties::SYNCHRONIZE));
            // To run for ever without writing is to make no progress.
            if scope.must_progress || site.attributes.has("mustprogress") {
                liberties = liberties.without(Liberties::NEVER_RETURN);
            }
        }
        liberties
    }

    fn model_of(&self, site: &Site) -> Model {
        let (effects, liberties) = (Effects::of(&site.attributes), self.liberties(site));
        let fits = |of: Scalar| site.result[..] == [of];
        Model {
            writes: effects.writes(),
            may_hang: liberties.has(Liberties::NEVER_RETURN) && !site.attributes.has("speculatable"),
            // Unless something may catch it, an exception is one more way not to return.
            may_unwind: liberties.has(Liberties::UNWIND)
                && (self.convention.callees_throw || !liberties.has(Liberties::NEVER_RETURN)),
            hidden: effects.hidden,
            gives_new_object: site.prefix.has("noalias"),
            returned: site.scalars().position(|(_, of, attributes)| fits(of) && attributes.has("returned")),
            may_return: site.scalars().position(|(_, of, attributes)| {
                of.is_pointer() && fits(of) && Captures::of(attributes).by_returning && !attributes.has("byval")
            }),
        }
    }

    /// The model that both sides use for `site`, and whether the lane ends there.
    fn agree_on_model(&mut self, site: &Site, name: &Name) -> (Model, bool) {
        let (code, own) = (self.code, self.model_of(site));
        if !matches!(self.role, Role::After(_)) {
            let record = self.convention.records.entry(name.clone()).or_insert_with(|| Record::new(own));
            record.stops |= site.stops;
            record.returns |= !site.stops;
            if record.model != own {
                self.excuse(format!("the calls to `@{name}` differ in their attributes"));
            }
            return (own, site.stops);
        }
        let Some(&Record { model, stops, returns, .. }) = self.convention.records.get(name) else {
            let is_harmless = site.is_library && !name.starts_with("llvm.");
            if !own.writes && !is_harmless && !site.attributes.has("speculatable") {
                self.claim(format!("calls `@{name}`"));
            }
            return (own, site.stops);
        };
        if !site.is_library {
            if site.stops && !stops {
                code.promise(Imm(0), format!("`@{name}` may return, but the output promises that it does not"));
            }
            if own.returned.is_some() && own.returned != model.returned {
                code.promise(
                    Imm(0),
                    format!("`@{name}` need not return its argument, but the output promises that it does"),
                );
            }
            if own.gives_new_object && !model.gives_new_object {
                self.claim(format!("promises that `@{name}` returns a new object"));
            }
        }
        (model, site.stops || !returns)
    }

    pub fn declared(&mut self, site: &Site<'m>) -> Read<Parts> {
        let (code, at, name) = (self.code, site.callee, Name::from(readable(site.callee.text)));
        if site.is_library {
            self.excuse(format!("LLVM knows what `{name}` does, and may use that"));
        }
        if site.result.len() > 1 && site.scalars().any(|(.., attributes)| attributes.has("returned")) {
            return Err(unsupported(at, "`returned` on a vector or an aggregate"));
        }
        let (model, said_to_stop) = self.agree_on_model(site, &name);
        let may_leave = model.may_hang || model.may_unwind;
        if said_to_stop && !may_leave {
            code.promise(Imm(0), format!("`@{name}` is promised to return, and not to"));
        }
        let stops = said_to_stop && may_leave;
        if model.returned.is_none() && !self.role.owns_memory() && site.result.iter().any(|of| of.is_pointer()) {
            return Err(unsupported(at, format!("a pointer from the declared function `@{name}`")));
        }
        let arguments = self.shown_arguments(site);
        let digest = self.plan_visit(site, name)?;
        let answers = if model.writes {
            let first_slot = self.event(site, &arguments, digest)?;
            if model.hidden.writes && self.role.is_paired() {
                let count = *self.declared.hidden_writes.get_or_insert_with(|| code.variable());
                code.push(Op::binary(count, Add, count, 1));
            }
            if may_leave {
                let is_last = if stops { Imm(1) } else { self.is_last_call() };
                if model.may_unwind && self.convention.callees_throw {
                    self.may_throw(is_last, model.may_hang, at)?;
                }
                if !stops {
                    self.may_depart(is_last);
                }
            }
            self.listed_answers(site, first_slot)?
        } else {
            // A pass may merge such calls, but may neither drop nor add the first, which might never return.
            if model.may_hang && self.role.is_paired() {
                self.first_call_is_event(site, &arguments)?;
            }
            let mut seen = arguments;
            seen.extend(digest);
            if model.hidden.reads && self.role.is_paired() {
                seen.push((*self.declared.hidden_writes.get_or_insert_with(|| code.variable())).into());
            }
            self.hashed(site, &seen)
        };
        if stops {
            self.depart();
        } else if self.convention.interface.signature.is_some() && model.returned.is_none() {
            let results = self.convention.buffers.get("declared.results").copied();
            let answers = match self.convention.calls {
                Some(calls) if model.writes => Answers::Listed { calls, results },
                _ => Answers::Hashed { seed: self.seed() },
            };
            let number = self.callee_number(at, site.scalars().count(), 0);
            self.describe_callee(site, number, answers)?;
        }
        match model.returned.and_then(|position| site.scalars().nth(position)) {
            Some((argument, ..)) => Ok(smallvec::smallvec![argument]),
            None => answers
                .into_iter()
                .zip(&site.result)
                .map(|(answer, &of)| self.result_from(answer, of, site, model))
                .collect(),
        }
    }

    /// The arguments in 64 bits. A `byval` one counts only by its contents.
    pub fn shown_arguments(&mut self, site: &Site) -> Parts {
        let mut shown = Parts::new();
        for (part, of, attributes) in site.scalars() {
            self.note_stray(part, of, false);
            shown.push(match of.is_pointer() {
                true if attributes.has("byval") && self.role.is_paired() => Imm(0),
                true => self.identified(part, of),
                false => self.code.resize(part, of.width, 64),
            });
        }
        shown
    }

    /// Ends the lane in a call that does not return. Memory that the callee cannot see no longer counts.
    pub fn depart(&self) {
        if self.role.is_paired() {
            self.code.op(Abandon, 32, [Imm(1)]);
        }
        self.code.stop();
    }

    /// An input picks a call that does not return, so that nothing can be moved above it that would do harm.
    fn is_last_call(&mut self) -> Operand {
        if !self.role.is_paired() {
            return Imm(0);
        }
        let code = self.code;
        let count = *self.declared.departures.get_or_insert_with(|| code.variable());
        code.push(Op::binary(count, Add, count, 1));
        code.word(Eq, count.into(), Operand::Arg(self.convention.shared_argument("declared.last_call", 8)))
    }

    fn may_depart(&mut self, is_last: Operand) {
        if is_last == Imm(0) {
            return;
        }
        let code = self.code;
        let exit = *self.declared.exit.get_or_insert_with(|| code.continuation());
        let (departs, next) = (code.op(Abandon, 32, [is_last]), code.continuation());
        code.end(Terminator::branch(departs, exit, next));
        code.block.set(next);
    }

    /// The last call throws if an input says so, or if it has no other way not to return.
    fn may_throw(&mut self, is_last: Operand, may_hang: bool, at: &Token) -> Read<()> {
        let code = self.code;
        let throws = if may_hang { code.word(Ne, self.thrown_types(), 0) } else { Imm(1) };
        let (thrown, next) = (code.continuation(), code.continuation());
        code.end(Terminator::branch(code.both(is_last, throws), thrown, next));
        code.block.set(thrown);
        code.end(self.unwind(at)?);
        code.block.set(next);
        Ok(())
    }

    fn callee_number(&mut self, at: &Token, arguments: usize, digests: usize) -> u64 {
        self.convention.callees.insert_full(Callee { name: readable(at.text).into(), arguments, digests }).0 as u64 + 1
    }

    pub fn seed(&mut self) -> Operand {
        Operand::Arg(self.convention.shared_argument("declared.seed", 8))
    }

    pub fn slots_used(&mut self) -> Reg {
        *self.declared.slots_used.get_or_insert_with(|| self.code.variable())
    }

    /// A result that depends on the callee, on what it has `seen` and on one input, and on nothing else.
    pub fn hashed(&mut self, site: &Site, seen: &[Operand]) -> Parts {
        let (code, seed) = (self.code, self.seed());
        let number = self.callee_number(site.callee, site.scalars().count(), 0);
        callees::hashed_answers(code, (number, seed), seen, site.result.iter().map(|of| of.width)).into()
    }

    /// Adds a call to the lane's list, and gives the index of its first slot.
    pub fn event(&mut self, site: &Site, arguments: &[Operand], digest: Option<Operand>) -> Read<Operand> {
        let (code, used) = (self.code, self.slots_used());
        let make = |name: &str| Buffer::new(name, Space::Global, Size::WordsPerLane(2 * Calls::SLOTS));
        let buffer = self.convention.shared_buffer("calls", site.callee, make)?;
        self.convention.calls = Some(buffer);
        let callee = Imm(self.callee_number(site.callee, arguments.len(), digest.iter().count()));
        let slots: Parts = [callee].into_iter().chain(arguments.iter().copied()).chain(digest).collect();
        let first = callees::first_slot(code, self.launch_value(ThreadNumber), used.into());
        code.push(Op::binary(used, Add, used, slots.len() as u64));
        code.limit(code.word(Leu, used.into(), Calls::SLOTS), callees::TOO_MANY_CALLS);
        for (position, value) in (0..).zip(slots) {
            code.push(callees::fill_slot(code, buffer, (first, position), value));
        }
        Ok(first)
    }

    pub fn first_call_is_event(&mut self, site: &Site, arguments: &[Operand]) -> Read<()> {
        let code = self.code;
        let is_called = *self.declared.called.entry(site.callee.text.into()).or_insert_with(|| code.variable());
        code.only_if(code.not(is_called.into()), || {
            code.assign(is_called, Imm(1), 1);
            self.event(site, arguments, None).map(drop)
        })
    }

    fn listed_answers(&mut self, site: &Site, first_slot: Operand) -> Read<Parts> {
        let (code, mut answers) = (self.code, Parts::new());
        for (part, of) in (0..).zip(&site.result) {
            let make = |name: &str| Buffer::new(name, Space::Input, Size::Bytes(4 * callees::ANSWERS));
            let buffer = self.convention.shared_buffer("declared.results", site.callee, make)?;
            answers.push(callees::listed_answer(code, buffer, (first_slot, part), of.width));
        }
        Ok(answers)
    }

    fn result_from(&mut self, answer: Operand, of: Scalar, site: &Site, model: Model) -> Read<Operand> {
        let code = self.code;
        let result = if of.is_pointer() { self.pointer_from(answer, of, site, model)? } else { answer };
        if !self.role.is_paired() || site.is_library {
            return Ok(result);
        }
        Ok(code.poison_if(result, of.width, code.word(Eq, self.seed(), POISONOUS_SEED)))
    }

    /// By the two low bits of `answer`: a place in a guessed buffer, null, something that the callee knows of, or a
    /// misaligned place.
    fn pointer_from(&mut self, answer: Operand, of: Scalar, site: &Site, model: Model) -> Read<Operand> {
        let (code, at) = (self.code, site.callee);
        let mut offset =
            code.word(Add, code.word(And, answer, 0x3c), code.word(Shl, self.launch_value(ThreadNumber), 10));
        let buffer = if model.gives_new_object {
            self.excuse(format!("a pass may drop stores to what `@{}` allocates", at.text));
            // Each call's object lies well apart from the others, as far as a pointer of this width reaches.
            let spacing: u64 = if of.width == 64 { 16 } else { 10 };
            offset = code.word(Add, offset, code.word(Shl, self.slots_used().into(), spacing));
            let buffer = self.convention.shared_buffer("allocated", at, |name| Buffer::guessed(name, Space::Input))?;
            self.convention.interface.buffers[buffer].placement.is_writable = true;
            *self.declared.new_objects.insert(buffer)
        } else {
            self.convention.shared_buffer("returned", at, open_buffer)?
        };
        let own = code.op(Add, of.width, [self.start_of(buffer, of.width), offset]);
        // A kernel that is checked by itself is owed a pointer that it can use.
        if !self.role.is_paired() {
            return Ok(code.op(And, of.width, [own, Imm(!0x3f)]));
        }
        self.aliasing.has_foreign_pointers = true;
        let mut known = own;
        if !model.gives_new_object {
            // What a function that writes nothing returns may not depend on what was kept in the meantime.
            if of == Scalar::pointer(64, 0) {
                let ledger = if model.writes { self.ledger(at)? } else { Imm(0) };
                known = code.op(Recall, 64, [code.word(Shr, answer, 3), own, ledger]);
            }
            if let Some((argument, ..)) = model.may_return.and_then(|position| site.scalars().nth(position)) {
                known = code.select(of.width, code.word(And, answer, 4), known, argument);
            }
        }
        let is_odd = code.word(And, answer, 1);
        let unusual = code.select(of.width, is_odd, code.op(Add, of.width, [own, Imm(1)]), known);
        Ok(code.select(of.width, code.word(And, answer, 2), unusual, code.select(of.width, is_odd, Imm(0), own)))
    }
}
