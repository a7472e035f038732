//! The second stage of reading: the checks that depend on what a pointer is based on.
//!
//! The first stage notes each [`Deed`] that is done with a pointer, and its place in the code. Most checks turn out to
//! be settled statically, and add no code at all.

use super::effects::Access;
use super::function::LOOPS_END;
use super::lex::Token;
use super::objects::Storage;
use super::origins::{Origins, Root};
use super::reader::Reader;
use super::types::Scalar;
use super::values::Parts;
use super::{Read, Role};
use crate::kernel::{BufferId, Opcode::*, Operand, Operand::Imm, Reg, limits};
use crate::lift::{Bits, Build, Code, Place};

#[derive(Clone, Copy)]
pub enum Act {
    Accesses {
        access: Access,
        bytes: Operand,
    },
    /// It is promised to be dereferenceable.
    Exists {
        bytes: Operand,
    },
    LoadsPointer {
        value: Operand,
        width: u8,
    },
    IsCopiedTo {
        from: Operand,
    },
    /// It is the value of a store. It may be an integer.
    IsStored {
        into: Operand,
    },
    IsReturned,
    /// It is promised to be aligned.
    IsAligned(u64),
    /// It becomes an integer.
    Exposes,
    /// It is observed as the value of this register.
    IsShown(Reg),
    /// It may have left its object, and goes where that cannot be checked. `is_used` if it may be accessed there.
    Strays {
        is_used: bool,
    },
    /// The register says whether it is to memory that the function did not allocate.
    IsFreed {
        is_foreign: Reg,
    },
}

/// Something that is done with a pointer.
#[derive(Clone, Copy)]
pub struct Deed {
    pub place: Place,
    pub scope: usize,
    pub pointer: Operand,
    pub of: Scalar,
    pub act: Act,
}

/// A `ret`.
pub struct Exit {
    pub place: Place,
    pub scope: usize,
    /// The pointers that the function itself returns.
    pub pointers: Parts,
}

impl<'m> Reader<'m> {
    pub fn note(&mut self, pointer: Operand, of: Scalar, act: Act) {
        if !self.role.is_translated() && !self.globals.is_in_initializer {
            self.deeds.push(Deed { place: self.code.here(), scope: self.frame.scope, pointer, of, act });
        }
    }

    /// `pointer` in 64 bits, as whoever gets it sees it. Each side has its own addresses for its own objects.
    pub fn identified(&mut self, pointer: Operand, of: Scalar) -> Operand {
        let wide = self.widened(pointer, of);
        if !self.role.is_paired() || matches!(wide, Imm(_) | Operand::Arg(_)) {
            return wide;
        }
        let shown = self.code.copy_of(wide, 64);
        self.note(pointer, of, Act::IsShown(shown));
        shown.into()
    }

    pub fn settle(&mut self, at: &Token) -> Read<()> {
        if self.role.is_translated() {
            return Ok(());
        }
        let (code, mut origins) = (self.code, Origins::of(self));
        let mut deeds = std::mem::take(&mut self.deeds);
        if !self.pointers.become_integers {
            deeds.retain(|deed| deed.of.is_pointer());
        }
        self.find_escapes(&mut origins, &deeds, at)?;
        self.start_objects();
        for deed in &deeds {
            code.insert(deed.place, || self.settle_deed(&mut origins, deed));
            self.spend(std::mem::take(&mut origins.work), at)?;
        }
        self.add_pointee(&mut origins, &deeds, at)?;
        self.describe_inputs(&mut origins, &deeds);
        self.doubt_shared_places(&deeds);
        self.settle_aliasing();
        self.settle_orderings();
        if !matches!(self.role, Role::After(_)) {
            self.convention.callees_free = !self.declared.memory_lasts;
        }
        self.settle_calls(&mut origins, &deeds, at)?;
        for exit in std::mem::take(&mut self.exits) {
            code.insert(exit.place, || {
                self.require_initialized(exit.scope);
                self.check_alias_scopes(exit.scope);
                self.leave_objects(&exit, at)
            })?;
            self.spend(self.objects.len(), at)?;
        }
        self.finish_ledger();
        // A source that makes pointers of integers at all may have the round trip in it.
        if !self.pointers.from_integers.is_empty() && (self.pointers.become_integers || self.role.is_source()) {
            self.claim("turns a pointer into an integer and back, which loses its provenance");
        }
        if self.must_progress && self.role.is_source() {
            self.claim(LOOPS_END);
        }
        let heap = self.objects.values().filter(|object| object.storage == Storage::Heap);
        self.convention.allocations.0 = heap.count();
        Ok(())
    }

    /// Marks the arguments and objects that a pointer of unknown origin may be based on.
    fn find_escapes(&mut self, origins: &mut Origins, deeds: &[Deed], at: &Token) -> Read<()> {
        let mut escaping = self.lend_objects(origins);
        for deed in deeds {
            let comes_back = matches!(deed.act, Act::Exposes) && !self.pointers.from_integers.is_empty();
            if comes_back || matches!(deed.act, Act::IsStored { .. }) {
                escaping.push((deed.scope, deed.pointer));
            }
        }
        for (scope, pointer) in escaping {
            for number in self.enclosing(scope) {
                for root in origins.roots(number, pointer) {
                    match root {
                        Root::Lent(index) => self.scopes[number].pointers[index].has_escaped = true,
                        Root::Object(buffer) if self.objects.contains_key(&buffer) => {
                            self.objects[&buffer].has_escaped = true
                        }
                        _ => {}
                    }
                }
            }
            self.spend(std::mem::take(&mut origins.work), at)?;
        }
        Ok(())
    }

    /// The objects of known size that `pointer` may be into, and whether it can be into nothing else.
    pub fn objects_at(&self, origins: &mut Origins, pointer: Operand) -> (Vec<BufferId>, bool) {
        let (mut objects, mut is_all) = (Vec::new(), true);
        for root in origins.roots(0, pointer) {
            let buffer = match root {
                Root::Object(buffer) => Some(buffer),
                // A `byval` argument is an object of the function's own.
                Root::Lent(index) => self.known(self.scopes[0].pointers[index].pointer).object(),
                Root::Unknown => {
                    origins.work += self.objects.len();
                    objects.extend(
                        self.objects.iter().filter(|(_, object)| object.has_escaped).map(|(&buffer, _)| buffer),
                    );
                    None
                }
            };
            match buffer {
                Some(buffer) if self.objects.contains_key(&buffer) => objects.push(buffer),
                _ => is_all = false,
            }
        }
        objects.sort_unstable();
        objects.dedup();
        (objects, is_all)
    }

    /// Sets the state in which each alloca starts. Only now is it known which have lifetime markers.
    fn start_objects(&self) {
        let code = self.code;
        for (&buffer, object) in &self.objects {
            let (Some(end), Some((place, _, size))) = (object.end, object.made) else { continue };
            code.insert(place, || {
                code.assign(end, if object.starts_dead { Imm(0) } else { code.word(Add, size, 1) }, 32);
                if object.starts_dead && Code::is_small_object(object.bytes) {
                    code.fill_object(Operand::Address(buffer), object.bytes, Operand::Poison);
                }
            });
        }
    }

    fn settle_deed(&mut self, origins: &mut Origins, deed: &Deed) {
        let code = self.code;
        match deed.act {
            Act::Accesses { access, bytes } => {
                self.check_object(origins, deed, access, bytes);
                self.check_effects(origins, deed, access, bytes);
                self.track_initialized(origins, deed, access, Some(bytes));
            }
            Act::Exists { bytes } => self.check_object(origins, deed, Access::NONE, bytes),
            Act::IsStored { into } => self.check_captures(origins, deed, Some(into)),
            Act::IsReturned => self.check_captures(origins, deed, None),
            Act::IsShown(shown) => {
                let (objects, _) = self.objects_at(origins, deed.pointer);
                if objects.iter().any(|buffer| self.objects[buffer].storage != Storage::Global) {
                    code.assign(shown, code.op(Identify, 64, [shown.into()]), 64);
                }
            }
            // An output gets from one object to another only by taking their addresses, or if its source does.
            Act::Strays { is_used } if self.pointers.become_integers || (is_used && self.role.is_source()) => {
                let number = code.word(
                    Sub,
                    code.op(Minu, 64, [code.buffer_number(deed.pointer, deed.of.width), Imm(1 << 31)]),
                    1,
                );
                let is_nowhere = code.word(Leu, Imm(limits::BUFFERS as u64), number);
                let is_harmless = code.either(self.is_near_base(deed.pointer, deed.of), is_nowhere);
                code.limit(is_harmless, "a pointer is moved from its own object into another");
            }
            Act::IsFreed { is_foreign } => self.free_own_object(origins, deed, is_foreign),
            _ => {}
        }
    }

    /// Checks that an access is to a part of an object that exists now, and that it may be written if it is.
    fn check_object(&mut self, origins: &mut Origins, deed: &Deed, access: Access, bytes: Operand) {
        let (code, (objects, is_all)) = (self.code, self.objects_at(origins, deed.pointer));
        let mut number = None;
        let mut own_number = || *number.get_or_insert_with(|| code.buffer_number(deed.pointer, deed.of.width));
        for &buffer in &objects {
            let object = &self.objects[&buffer];
            let is_read_only = self.convention.interface.buffers[buffer].placement.is_read_only;
            // A load from a dead alloca gives poison, which is what it holds.
            let (is_allowed, breach) = match object.end {
                _ if access.writes && is_read_only => (Imm(0), "a constant is written"),
                Some(end) if object.varies && (access != Access::NONE || object.storage == Storage::Heap) => {
                    let offset =
                        code.wide(Sub, code.convert_pointer(deed.pointer, deed.of.width, 64), Operand::Address(buffer));
                    (
                        code.wide(Ltu, code.wide(Add, offset, bytes), Operand::Reg(end)),
                        "an object is used past its end, or after it is freed",
                    )
                }
                Some(end) if access.writes => {
                    (code.word(Ne, end.into(), 0), "a stack object is written outside its lifetime")
                }
                _ => continue,
            };
            let is_elsewhere = if is_all && objects.len() == 1 {
                Imm(0)
            } else {
                code.word(Ne, own_number(), buffer.index() as u64 + 1)
            };
            code.promise(code.unless_empty(bytes, code.either(is_elsewhere, is_allowed)), breach);
        }
        if let Some(freed) = self.declared.last_freed {
            let is_live = code.either(code.word(Ne, own_number(), Operand::Reg(freed)), code.word(Eq, freed.into(), 0));
            code.promise(code.unless_empty(bytes, is_live), "memory is used after it is freed");
        }
    }

    fn free_own_object(&mut self, origins: &mut Origins, deed: &Deed, is_foreign: Reg) {
        let (code, (objects, _)) = (self.code, self.objects_at(origins, deed.pointer));
        for buffer in objects {
            let is_inside = code.word(Eq, code.buffer_number(deed.pointer, 64), buffer.index() as u64 + 1);
            let (object, mut is_legal) = (&self.objects[&buffer], Imm(0));
            if let (Storage::Heap, Some(end)) = (object.storage, object.end) {
                is_legal =
                    code.both(code.wide(Eq, deed.pointer, Operand::Address(buffer)), code.word(Ne, end.into(), 0));
                code.assign(end, code.select(32, is_inside, Imm(0), end.into()), 32);
                code.assign(is_foreign, code.op(Andn, 1, [is_foreign.into(), is_inside]), 1);
                if self.role.is_paired() {
                    code.op(Release, 64, [code.select(64, is_inside, deed.pointer, Imm(0))]);
                }
            }
            code.promise(code.either(code.not(is_inside), is_legal), "memory is freed that is not allocated");
        }
    }

    /// Whether `buffer` holds objects that nothing else points to when the function gets them.
    pub fn is_new_object(&self, buffer: BufferId) -> bool {
        let is_heap = self.objects.get(&buffer).is_some_and(|object| object.storage == Storage::Heap);
        is_heap || self.declared.new_objects == Some(buffer)
    }

    /// Objects whose lives do not overlap may have one address, and no input gives them that.
    fn doubt_shared_places(&mut self, deeds: &[Deed]) {
        let mut marked = Vec::new();
        for deed in deeds.iter().filter(|deed| matches!(deed.act, Act::Exposes)) {
            marked.extend(
                self.known(deed.pointer).object().filter(|id| self.objects.get(id).is_some_and(|it| it.starts_dead)),
            );
        }
        if marked.iter().any(|&buffer| buffer != marked[0]) {
            self.leave_unchecked("it takes the addresses of stack objects that may share their place");
        }
    }
}
