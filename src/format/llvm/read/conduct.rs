//! What a declared function does with memory, and what an output may promise about that.
//!
//! A call's *conduct* is the most that the callee may do: what its own attributes leave, and those of the functions
//! around the call. Both sides of a comparison run the source's conduct. An output whose conduct is narrower has made a
//! promise that the callee need not keep. `warp::callees` has the operations that stand for the callee.

use super::aliasing::HAS_INVARIANTS;
use super::calls::Site;
use super::declared::Model;
use super::effects::{Access, Captures, Effects, Liberties};
use super::lex::Token;
use super::objects::Storage;
use super::origins::Origins;
use super::reader::Reader;
use super::settle::{Act, Deed, Exit};
use super::types::Scalar;
use super::{Read, Role};
use crate::kernel::{
    Buffer, BufferId, Exposure, Location, Name, Op, Opcode::*, Operand, Operand::Imm, Reg, Size, Space,
};
use crate::lift::{Build, Place};
use crate::warp::digested;

/// What the source says of one declared function, in all its calls.
#[derive(Clone, Debug)]
pub struct Record {
    pub model: Model,
    /// Whether some call is said not to return, and whether some is not.
    pub stops: bool,
    pub returns: bool,
    conducts: Vec<Conduct>,
}

impl Record {
    pub fn new(model: Model) -> Record {
        Record { model, stops: false, returns: false, conducts: Vec::new() }
    }
}

/// What a callee may do with one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Loan {
    access: Access,
    /// What later calls may do through a copy that it keeps.
    kept: Access,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Conduct {
    other: Access,
    hidden: Access,
    /// For each scalar argument. `None` if it is no pointer.
    loans: Vec<Option<Loan>>,
    liberties: Liberties,
}

impl Conduct {
    fn paired_loans<'c>(&'c self, other: &'c Conduct) -> impl Iterator<Item = (Loan, Loan)> + 'c {
        self.loans.iter().zip(&other.loans).filter_map(|(&ours, &theirs)| ours.zip(theirs))
    }

    /// Something that `self` allows and `promised` does not, as a verb.
    fn excess(&self, promised: &Conduct) -> Option<&'static str> {
        if !promised.other.allows(self.other) || !promised.hidden.allows(self.hidden) {
            return Some("access memory besides its arguments");
        }
        for (ours, theirs) in self.paired_loans(promised) {
            if !theirs.access.allows(ours.access) {
                return Some(if ours.access.writes && !theirs.access.writes {
                    "write through an argument"
                } else {
                    "read through an argument"
                });
            }
            if !theirs.kept.allows(ours.kept) {
                return Some("capture an argument");
            }
        }
        self.liberties.without(promised.liberties).example()
    }

    /// Whether the code for the two is the same.
    fn acts_like(&self, other: &Conduct) -> bool {
        let agree_on = |liberty| self.liberties.has(liberty) == other.liberties.has(liberty);
        self.other == other.other
            && agree_on(Liberties::FREE)
            && agree_on(Liberties::CALL_BACK)
            && self.paired_loans(other).all(|(ours, theirs)| ours == theirs)
    }
}

/// A pointer that a callee is given.
#[derive(Clone, Copy)]
struct Handed {
    pointer: Operand,
    of: Scalar,
    /// How many bytes the callee gets a copy of, if it is `byval`.
    copied: Option<u64>,
}

/// A call whose effects on memory are still to be written.
pub struct Visit {
    name: Name,
    place: Place,
    scope: usize,
    is_library: bool,
    /// As the callee's own attributes have it.
    conduct: Conduct,
    handed: Vec<Option<Handed>>,
    digest: Option<Reg>,
}

impl<'m> Reader<'m> {
    /// Notes a call for the second stage. Gives what will hold the digest of the memory that the callee sees.
    pub fn plan_visit(&mut self, site: &Site, name: Name) -> Read<Option<Operand>> {
        if !self.role.owns_memory() {
            return Ok(None);
        }
        let (code, effects, liberties) = (self.code, Effects::of(&site.attributes), self.liberties(site));
        let mut conduct = Conduct { other: effects.other, hidden: effects.hidden, loans: Vec::new(), liberties };
        let mut handed = Vec::new();
        for (pointer, of, attributes) in site.scalars() {
            let (copied, captures) = (self.module.pointee_bytes(attributes, "byval")?, Captures::of(attributes));
            let mut loan = Loan { access: effects.arguments.and(Access::of(attributes)), kept: Access::NONE };
            if copied.is_some() {
                loan.access = loan.access.and(Access::READ);
            } else if effects.writes() {
                loan.kept = Access { reads: captures.for_reading, writes: captures.for_writing };
            }
            self.lose_track(pointer, of);
            conduct.loans.push(of.is_pointer().then_some(loan));
            handed.push(of.is_pointer().then_some(Handed { pointer, of, copied }));
            for word in ["initializes", "dead_on_return"].into_iter().filter(|word| attributes.has(word)) {
                self.excuse(format!("`{word}` on a parameter of `@{name}` lets a pass drop stores"));
            }
            for word in ["noalias", "initializes", "dead_on_return", "writable"] {
                if attributes.has(word) && !site.is_library {
                    self.claim(format!("has `{word}` on a parameter of `@{name}`"));
                }
            }
        }
        // LLVM keeps calls in order, and keeps them at all, only for the sake of their effects.
        let is_confined = !(effects.other.writes && effects.hidden.writes);
        if effects.writes() && !liberties.has(Liberties::NEVER_RETURN) && is_confined {
            self.excuse(format!(
                "a pass may move or drop a call to `@{name}`, which always returns and writes only some memory"
            ));
        }
        let digest = self.role.is_paired().then(|| code.copy_of(Imm(0), 64));
        let (place, scope, is_library) = (code.here(), self.frame.scope, site.is_library);
        self.declared.visits.push(Visit { name, place, scope, is_library, conduct, handed, digest });
        self.declared.has_visits = true;
        Ok(digest.map(Operand::Reg))
    }

    /// Marks the objects that callees are handed. Gives the pointers that they may keep, each with its scope.
    pub fn lend_objects(&mut self, origins: &mut Origins) -> Vec<(usize, Operand)> {
        let (mut kept, mut lent) = (Vec::new(), Vec::new());
        for visit in &self.declared.visits {
            for (handed, loan) in visit.handed.iter().flatten().zip(visit.conduct.loans.iter().flatten()) {
                if handed.copied.is_none() {
                    lent.extend(self.objects_at(origins, handed.pointer).0);
                }
                if loan.kept != Access::NONE {
                    kept.push((visit.scope, handed.pointer));
                }
            }
        }
        for buffer in lent {
            self.objects[&buffer].is_lent = true;
        }
        kept
    }

    /// Whether a declared function may see an object.
    pub fn is_exposed(&self, buffer: BufferId) -> bool {
        let object = &self.objects[&buffer];
        object.is_lent || (object.has_escaped && self.declared.has_visits)
    }

    pub fn settle_calls(&mut self, origins: &mut Origins, deeds: &[Deed], at: &Token) -> Read<()> {
        let (code, visits) = (self.code, std::mem::take(&mut self.declared.visits));
        let keeps = |visit: &Visit| visit.conduct.loans.iter().flatten().any(|loan| loan.kept.writes);
        // The source may know of kept objects that the output's attributes deny.
        let keeps_any = visits.iter().any(keeps) || self.convention.buffers.contains_key("ledger");
        let has_known = keeps_any
            || self.objects.values().any(|object| object.has_escaped && object.storage != Storage::Global)
            || self.convention.interface.buffers.iter().any(|buffer| buffer.placement.exposure != Exposure::Hidden);
        for visit in &visits {
            code.insert(visit.place, || {
                let conduct = self.narrowed(origins, visit);
                let conduct = self.agree_on_conduct(visit, conduct);
                for (handed, loan) in visit.handed.iter().zip(&conduct.loans) {
                    if let (Some(Handed { pointer, of, .. }), Some(loan)) = (*handed, loan) {
                        let deed = Deed { place: visit.place, scope: visit.scope, pointer, of, act: Act::Exposes };
                        self.track_initialized(origins, &deed, loan.access, None);
                    }
                }
                self.act_out(visit, &conduct, has_known, at)
            })?;
            self.spend(std::mem::take(&mut origins.work), at)?;
        }
        self.note_temporaries(origins, deeds, &visits);
        Ok(())
    }

    /// The conduct that the functions around the call leave.
    fn narrowed(&self, origins: &mut Origins, visit: &Visit) -> Conduct {
        let mut conduct = visit.conduct.clone();
        for number in self.enclosing(visit.scope) {
            conduct.other = conduct.other.and(self.scopes[number].effects.other);
            conduct.hidden = conduct.hidden.and(self.scopes[number].effects.hidden);
        }
        for (handed, loan) in visit.handed.iter().flatten().zip(conduct.loans.iter_mut().flatten()) {
            let (access, captures) = self.allowed_through(origins, visit.scope, handed.pointer, handed.of);
            loan.access = loan.access.and(access);
            loan.kept = loan.kept.and(Access { reads: captures.for_reading, writes: captures.for_writing });
        }
        conduct
    }

    /// Records a source's conduct, or holds an output's against it. Gives the one that is run.
    fn agree_on_conduct(&mut self, visit: &Visit, mut own: Conduct) -> Conduct {
        let (name, is_output) = (&visit.name, matches!(self.role, Role::After(_)));
        let Some(record) = self.convention.records.get_mut(name) else { return own };
        if !is_output {
            let differs = record.conducts.first().is_some_and(|first| !first.acts_like(&own));
            if !record.conducts.contains(&own) {
                record.conducts.push(own.clone());
            }
            if differs {
                self.excuse(format!("the calls to `@{name}` differ in their attributes"));
            }
            return own;
        }
        // The call may come from any of the source's. The closest has the same attributes, or else stricter ones.
        let distance =
            |theirs: &&Conduct| (theirs.excess(&own).is_some(), theirs.loans.len() != own.loans.len(), **theirs != own);
        let Some(theirs) = record.conducts.iter().min_by_key(distance) else { return own };
        if let (Some(verb), false) = (theirs.excess(&own), visit.is_library) {
            self.code.promise(Imm(0), format!("`@{name}` may {verb}, but the output promises that it does not"));
        }
        for (ours, theirs) in own.loans.iter_mut().zip(&theirs.loans) {
            if let (Some(ours), Some(theirs)) = (ours, theirs) {
                *ours = *theirs;
            }
        }
        Conduct { loans: own.loans, ..*theirs }
    }

    /// The operand that names this side's ledger.
    pub fn ledger(&mut self, at: &Token) -> Read<Operand> {
        let buffer = match self.declared.ledger {
            Some(buffer) => buffer,
            None => self.convention.add_buffer(Buffer::new("ledger", Space::Private, Size::Bytes(0)), at)?,
        };
        self.declared.ledger = Some(buffer);
        self.convention.buffers.insert("ledger".into(), buffer);
        Ok(Imm(buffer.index() as u64 + 1))
    }

    /// Gives the ledger a word for each buffer, now that there will be no more.
    pub fn finish_ledger(&mut self) {
        if let Some(ledger) = self.declared.ledger {
            let buffers = &mut self.convention.interface.buffers;
            buffers[ledger].size = Size::Bytes(4 * buffers.len() as u64);
        }
    }

    /// Writes what the callee does: it reads, then writes, then keeps pointers for later calls.
    fn act_out(&mut self, visit: &Visit, conduct: &Conduct, has_known: bool, at: &Token) -> Read<()> {
        let (code, mut loans) = (self.code, Vec::new());
        for (position, (handed, loan)) in (1u64..).zip(visit.handed.iter().zip(&conduct.loans)) {
            if let (Some(handed), Some(loan)) = (*handed, *loan)
                && handed.pointer != Imm(0)
            {
                loans.push((position, self.widened(handed.pointer, handed.of), handed.copied, loan));
            }
        }
        let Some(digest) = visit.digest else {
            // A function that runs by itself only needs its out-parameters filled, with small numbers.
            for &(position, pointer, _, _) in loans.iter().filter(|(.., loan)| loan.access.writes) {
                code.op(Clobber, 64, [pointer, Imm(position << 8 | 2), Imm(1)]);
            }
            return Ok(());
        };
        if loans.is_empty() && !has_known {
            return Ok(());
        }
        let (ledger, turn, seed) = (self.ledger(at)?, self.slots_used(), self.seed());
        let add = |part| code.assign(digest, code.wide(Add, digest.into(), part), 64);
        for &(position, pointer, copied, loan) in &loans {
            if loan.access.reads && copied != Some(0) {
                // Only a callee that may touch other memory can follow the pointers that it finds.
                let found = if conduct.other == Access::NONE { Imm(0) } else { ledger };
                add(code.wide(Mul, code.op(Digest, 64, [pointer, Imm(copied.unwrap_or(0)), found]), 2 * position + 1));
            }
        }
        if conduct.other.reads && has_known {
            let which = if conduct.liberties.has(Liberties::CALL_BACK) { digested::WITH_STATE } else { digested::OPEN };
            add(code.op(DigestKnown, 64, [Imm(which), Imm(0), ledger]));
        }
        // The seed is in the low byte, and above it are the argument's position and the call's turn.
        let key = code.word(Or, code.word(Shl, turn.into(), 20), seed);
        let may_change_inputs = !self.convention.claims.contains(HAS_INVARIANTS);
        if conduct.other.writes && has_known && may_change_inputs {
            code.op(ClobberKnown, 64, [key, Imm(0), ledger]);
            if conduct.liberties.has(Liberties::FREE) && self.convention.callees_free {
                code.op(MayFree, 32, [Imm(0)]);
            }
        }
        for &(position, pointer, _, loan) in &loans {
            if loan.access.writes {
                code.op(Clobber, 64, [pointer, code.word(Or, key, position << 8), Imm((!may_change_inputs).into())]);
            }
            if loan.kept.writes {
                code.op(Keep, 64, [pointer, code.word(Or, key, position << 8), ledger]);
            }
        }
        Ok(())
    }

    /// A pass may drop a temporary that a callee works on, and hand it the memory that is copied there or from there.
    fn note_temporaries(&mut self, origins: &mut Origins, deeds: &[Deed], visits: &[Visit]) {
        let is_temporary =
            |buffer: &BufferId| self.objects[buffer].storage != Storage::Global && self.is_exposed(*buffer);
        let mut sizes: Vec<u64> =
            self.objects.iter().filter(|(buffer, _)| is_temporary(buffer)).map(|(_, it)| it.bytes).collect();
        sizes.sort_unstable();
        if sizes.is_empty() && self.convention.temporaries.is_none() {
            return;
        }
        let mut is_at_temporary = |pointer| self.objects_at(origins, pointer).0.iter().any(is_temporary);
        let mut copies = 0;
        for deed in deeds {
            if let Act::IsCopiedTo { from } = deed.act {
                copies += usize::from(is_at_temporary(deed.pointer) || is_at_temporary(from));
            }
        }
        // Where the callee keeps no pointer, a load and a store are enough of a copy.
        let mut is_borrowed = false;
        for visit in visits {
            for (handed, loan) in visit.handed.iter().flatten().zip(visit.conduct.loans.iter().flatten()) {
                is_borrowed |= loan.kept == Access::NONE && handed.copied.is_none() && is_at_temporary(handed.pointer);
            }
        }
        let own = (sizes, copies);
        if !matches!(self.role, Role::After(_)) {
            self.convention.temporaries = (copies > 0 || is_borrowed).then_some(own);
        } else if self.convention.temporaries.as_ref().is_some_and(|theirs| *theirs != own) {
            self.excuse("the pass may have handed a declared function other memory in place of a copy of it");
        }
    }

    /// What becomes of a scope's objects when it returns.
    pub fn leave_objects(&mut self, exit: &Exit, at: &Token) -> Read<()> {
        let code = self.code;
        if !self.role.is_paired() {
            return Ok(());
        }
        if exit.scope != 0 {
            for (&buffer, object) in &self.objects {
                if object.made.is_some_and(|(_, scope, _)| scope == exit.scope) && self.is_exposed(buffer) {
                    code.op(Release, 64, [Operand::Address(buffer)]);
                }
            }
            return Ok(());
        }
        // What the caller can reach of the heap is a part of the result.
        let mut heap = self.objects.values().filter(|object| object.storage == Storage::Heap);
        if heap.any(|object| object.has_escaped || !exit.pointers.is_empty()) {
            let make = |name: &str| Buffer::new(name, Space::Global, Size::WordsPerLane(2));
            let (buffer, ledger) = (Some(self.convention.shared_buffer("heap.digest", at, make)?), self.ledger(at)?);
            for (position, &pointer) in (0..).zip(&exit.pointers) {
                code.op(Keep, 64, [pointer, Imm(position), ledger]);
            }
            let digest = code.op(DigestKnown, 64, [Imm(digested::HEAP), Imm(0), ledger]);
            let index = self.launch_value(crate::kernel::LaunchValue::ThreadNumber);
            code.push(Op::store(Location { buffer, index, width: 64, volatile: false }, digest));
        }
        Ok(())
    }
}
