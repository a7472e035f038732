//! The objects that a function makes: on the stack and on the heap. Each place that makes one has a private buffer.
//!
//! An object that is not always there, or whose size varies, has a register that says how much of it exists.

use smallvec::smallvec;

use super::attributes::Attributes;
use super::calls::Site;
use super::effects::{Access, Effects, Liberties};
use super::instructions::Made;
use super::lex::{Cursor, Token};
use super::memory::NARROW_BYTES;
use super::reader::Reader;
use super::settle::Act;
use super::types::{Scalar, address_space, starts_type};
use super::values::Parts;
use super::{Read, unsupported};
use crate::kernel::{Buffer, BufferId, Kernel, Opcode::*, Operand, Operand::Imm, Reg, Size, Space};
use crate::lift::{Build, Code, Place};

/// The room for an object whose size is known only at run time.
const VARYING_BYTES: u64 = 1024;
/// The most room for an object on the heap.
const HEAP_BYTES: u64 = 1 << 14;
/// Low bits that no ordinary number has, so that a digest can tell the address of a private buffer from data.
const PRIVATE_SKEW: u64 = 0x2b000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Global,
    Stack,
    Heap,
    /// What the hardware tells a kernel of its launch. The bits are the bytes that we know.
    Record(u128),
}

pub struct Object {
    pub storage: Storage,
    /// The size of its buffer.
    pub bytes: u64,
    /// One more than the bytes that exist, or 0 while it is dead. `None` if all of it always exists.
    pub end: Option<Reg>,
    /// Whether it is smaller than its buffer at times, so that loads need a check too.
    pub varies: bool,
    /// Where a stack object is made, in which scope, and how large it is then.
    pub made: Option<(Place, usize, Operand)>,
    /// Whether it is dead until `llvm.lifetime.start`.
    pub starts_dead: bool,
    /// Whether a pointer of unknown origin may point into it.
    pub has_escaped: bool,
    /// Whether a declared function is handed a pointer into it.
    pub is_lent: bool,
}

impl Object {
    pub fn new(storage: Storage, bytes: u64) -> Object {
        Object {
            storage,
            bytes,
            end: None,
            varies: false,
            made: None,
            starts_dead: false,
            has_escaped: false,
            is_lent: false,
        }
    }
}

impl<'m> Reader<'m> {
    /// The low bits of the address of an object, which give it its alignment and no better one.
    pub fn skew(&self, align: u64) -> u32 {
        if self.role.owns_memory() && align <= 1 << 16 { align as u32 } else { 0 }
    }

    pub fn add_object(&mut self, name: &str, object: Object, align: u64, at: &Token) -> Read<BufferId> {
        if object.bytes >= NARROW_BYTES {
            return Err(unsupported(at, format!("a stack object of {NARROW_BYTES} bytes or more")));
        }
        let mut buffer = Buffer::new(name, Space::Private, Size::Bytes(object.bytes));
        let marked =
            if self.role.is_paired() && PRIVATE_SKEW.is_multiple_of(2 * align) { PRIVATE_SKEW as u32 } else { 0 };
        // A 32-bit pointer has to reach all of it.
        let skews = [self.skew(align) + marked, self.skew(align), 0];
        buffer.placement.skew =
            skews.into_iter().find(|&skew| object.bytes + u64::from(skew) < NARROW_BYTES).unwrap_or(0);
        buffer.placement.is_heap = object.storage == Storage::Heap;
        let id = self.convention.add_buffer(buffer, at)?;
        self.objects.insert(id, object);
        Ok(id)
    }

    fn add_stack_object(&mut self, name: &str, size: Operand, align: u64, at: &Token) -> Read<BufferId> {
        let (code, literal) = (self.code, self.code.literal_bits(size));
        let mut object = Object::new(Storage::Stack, literal.unwrap_or(VARYING_BYTES));
        if literal.is_none() {
            if !self.role.owns_memory() {
                return Err(unsupported(at, "an alloca of varying size"));
            }
            code.limit(
                code.wide(Leu, size, VARYING_BYTES),
                format!("an alloca of varying size has over {VARYING_BYTES} bytes"),
            );
            (object.varies, object.end) = (true, Some(code.variable()));
        }
        object.made = Some((code.here(), self.frame.scope, size));
        self.add_object(name, object, align, at)
    }

    pub fn alloca(&mut self, at: &Token, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (code, of) = (self.code, self.module.read_type(cursor)?);
        let (each, mut count) = (of.size(at)?, Imm(1));
        if starts_type(cursor.peek_second()) && cursor.eat(",") {
            let (given, of_count) = self.scalar(cursor)?;
            count = code.resize(given, of_count.width, 64);
        }
        // The cap keeps the product from wrapping, and is still too large for any object.
        let size = code.wide(Mul, code.wide(Minu, count, NARROW_BYTES), each.min(NARROW_BYTES));
        let (trailer, mut space) = (self.module.trailer(cursor)?, 0);
        if let Some(mut after) = trailer.get("addrspace") {
            after.position -= 1;
            space = address_space(&mut after)?;
        }
        let name = format!("%{}", code.stem.borrow());
        let buffer = self.add_stack_object(&name, size, trailer.align().unwrap_or(of.preferred_align()), at)?;
        // Anywhere but in the function's own entry it may run again, and then gives fresh memory.
        if code.block.get() != Kernel::ENTRY {
            code.fill_object(Operand::Address(buffer), self.objects[&buffer].bytes, Operand::Undef);
            if let Some((place, ..)) = &mut self.objects[&buffer].made {
                *place = code.here();
            }
        }
        let of = Scalar::pointer(if self.module.layout.pointer_width(space) == 32 { 32 } else { 64 }, space as u32);
        Ok((smallvec![of], smallvec![self.start_of(buffer, of.width)]))
    }

    /// The callee's own copy of what a `byval` argument points to, or else the argument.
    pub fn by_value(&mut self, pointer: Operand, of: Scalar, attributes: &Attributes, at: &Token) -> Read<Operand> {
        let (code, Some(mut cursor)) = (self.code, attributes.get("byval")) else { return Ok(pointer) };
        cursor.expect("(")?;
        let pointee = self.module.read_type(&mut cursor)?;
        let (bytes, align) = (Imm(pointee.size(at)?), attributes.align().unwrap_or(pointee.preferred_align()));
        let (buffer, from) = (self.add_stack_object("byval", bytes, align, at)?, self.target(pointer, of, at)?);
        code.copy(Operand::Address(buffer), from.address, bytes, false, false);
        self.note(Operand::Address(buffer), Scalar::pointer(64, 0), Act::IsCopiedTo { from: pointer });
        Ok(self.start_of(buffer, of.width))
    }

    /// Fills an object with poison.
    fn kill(&self, buffer: BufferId) {
        let (code, bytes) = (self.code, self.objects[&buffer].bytes);
        if Code::is_small_object(bytes) {
            code.fill_object(Operand::Address(buffer), bytes, Operand::Poison);
        } else {
            code.op(Release, 64, [Operand::Address(buffer)]);
        }
    }

    /// `llvm.lifetime.start` and `llvm.lifetime.end`
    pub fn mark_lifetime(&mut self, pointer: Operand, starts: bool) {
        let (code, known) = (self.code, self.known(pointer));
        let is_alloca = |buffer: &BufferId| self.objects.get(buffer).is_some_and(|object| object.made.is_some());
        let (Some(buffer), Some(0)) = (known.object().filter(is_alloca), known.offset) else {
            // LLVM 21 and later allow only an alloca or poison here, and the others do not agree on the rest.
            if !matches!(pointer, Operand::Poison | Operand::Undef) {
                self.claim("marks the lifetime of something that is not an alloca");
                self.excuse("it marks the lifetime of something that is not an alloca");
            }
            return;
        };
        let object = &mut self.objects[&buffer];
        if starts {
            code.fill_object(Operand::Address(buffer), object.bytes, Operand::Undef);
        }
        if self.role.is_translated() {
            return;
        }
        let end = *object.end.get_or_insert_with(|| code.variable());
        object.starts_dead |= starts;
        match object.made {
            Some((_, _, size)) if starts => code.assign(end, code.word(Add, size, 1), 32),
            _ => {
                code.assign(end, Imm(0), 32);
                self.kill(buffer);
            }
        }
    }

    /// A call to `malloc`, `free` or one of their kin, if `site` is one.
    pub fn heap_call(&mut self, site: &Site<'m>) -> Read<Option<Parts>> {
        let is_builtin = !site.attributes.has("nobuiltin") || site.attributes.has("builtin");
        if !self.role.owns_memory() || !is_builtin || !Effects::of(&site.attributes).writes() {
            return Ok(None);
        }
        let code = self.code;
        let number = |(value, of): (Operand, Scalar)| {
            code.promise(code.op(Eq, of.width, [value, value]), "the size of an allocation is poison or undefined");
            code.resize(value, of.width, 64)
        };
        let gives_pointer = matches!(site.result[..], [of] if of == Scalar::pointer(64, 0));
        Ok(Some(match (site.callee.text, site.args.len(), site.scalar(0), site.scalar(1)) {
            ("malloc" | "_Znwm" | "_Znam", 1, Some(size), _) if gives_pointer => {
                smallvec![self.allocate(site, number(size), Imm(0), Operand::Undef)?]
            }
            ("calloc", 2, Some(count), Some(each)) if gives_pointer => {
                let (count, each) = (number(count), number(each));
                // No object takes up half of all addresses.
                let size = code.wide(Mul, count, each);
                let overflows =
                    code.either(code.wide(Ne, code.wide(Mulhiu, count, each), 0), code.is_negative(size, 64));
                smallvec![self.allocate(site, code.select(64, overflows, Imm(0), size), overflows, Imm(0))?]
            }
            ("free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm", 1 | 2, Some((pointer, of)), _)
                if of == Scalar::pointer(64, 0) && site.result.is_empty() =>
            {
                self.free(site, pointer, of)?;
                Parts::new()
            }
            _ => return Ok(None),
        }))
    }

    fn allocate(&mut self, site: &Site, size: Operand, mut fails: Operand, contents: Operand) -> Read<Operand> {
        let (code, end) = (self.code, self.code.variable());
        let bytes = match size {
            Imm(bytes) if bytes <= HEAP_BYTES => bytes,
            _ => VARYING_BYTES,
        };
        let object = Object { end: Some(end), varies: true, ..Object::new(Storage::Heap, bytes) };
        let buffer = self.add_object(site.callee.text, object, 16, site.callee)?;
        code.limit(code.wide(Leu, size, bytes), format!("it allocates over {bytes} bytes at once"));
        code.limit(code.word(Eq, end.into(), 0), "one call allocates again before its last object is freed");
        code.fill_object(Operand::Address(buffer), bytes, contents);
        // C++'s `new` throws instead.
        if self.role.is_paired() && site.callee.text.ends_with("alloc") {
            let flag = self.convention.shared_argument("malloc.fails", 1);
            self.convention.allocations.1 = Some(flag);
            fails = code.either(fails, Operand::Arg(flag));
        }
        code.assign(end, code.select(32, fails, Imm(0), code.word(Add, size, 1)), 32);
        Ok(code.select(64, fails, Imm(0), Operand::Address(buffer)))
    }

    /// Which of the function's own objects `pointer` frees is left to the second stage. Freeing any other is an event.
    fn free(&mut self, site: &Site, pointer: Operand, of: Scalar) -> Read<()> {
        let code = self.code;
        if pointer == Imm(0) {
            return Ok(());
        }
        let is_foreign = code.copy_of(code.wide(Ne, pointer, 0), 1);
        self.note(pointer, of, Act::IsFreed { is_foreign });
        code.only_if(is_foreign.into(), || {
            if !self.scopes[self.frame.scope].liberties.has(Liberties::FREE) {
                code.promise(Imm(0), "a function that is `nofree` frees memory");
            }
            self.note(pointer, of, Act::Accesses { access: Access::WRITE, bytes: Imm(1) });
            let last_freed = *self.declared.last_freed.get_or_insert_with(|| code.variable());
            self.event(site, &[pointer], None)?;
            code.assign(last_freed, code.buffer_number(pointer, 64), 32);
            // Both sides have to show later callees the same memory.
            if self.role.is_paired() {
                code.op(Release, 64, [pointer]);
            }
            Ok(())
        })
    }
}
