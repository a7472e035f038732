//! The instructions and intrinsics that go through pointers.

use smallvec::smallvec;

use super::attributes::Attributes;
use super::calls::Site;
use super::effects::Access;
use super::instructions::Made;
use super::lex::{Cursor, Token};
use super::memory::{Padding, location};
use super::objects::Storage;
use super::reader::Reader;
use super::settle::Act;
use super::types::{Class, Scalar, Shape, Type};
use super::values::Parts;
use super::{Read, Role, Use, unsupported};
use crate::kernel::{Atomic, Op, Opcode::*, Operand, Operand::Imm, Space};
use crate::lift::Build;

/// Where an access goes.
#[derive(Clone, Copy)]
pub struct Target {
    /// As the code has it.
    pub pointer: Operand,
    pub of: Scalar,
    /// As the warp needs it.
    pub address: Operand,
}

/// A type as the scalars that are loaded or stored.
struct Stored {
    /// Each with its offset in bits.
    fields: Vec<(u64, Scalar)>,
    /// The width of the elements of a vector, if those share bytes.
    packed: Option<u8>,
    bytes: u64,
}

impl Stored {
    fn of(of: &Type, at: &Token) -> Read<Stored> {
        let (mut fields, mut packed) = (of.fields(at)?, None);
        let bits = fields.last().map_or(0, |(bit, last)| bit + u64::from(last.width));
        if fields.iter().any(|(bit, _)| bit % 8 != 0) {
            let Shape::Vector(_, element) = of.shape else {
                return Err(unsupported(at, "an access to an aggregate that holds a vector of bits"));
            };
            packed = Some(element.width);
            fields = (0..bits).step_by(8).map(|bit| (bit, Scalar::integer((bits - bit).min(8) as u8))).collect();
        }
        Ok(Stored { fields, packed, bytes: bits.div_ceil(8) })
    }
}

impl<'m> Reader<'m> {
    pub fn target(&mut self, pointer: Operand, of: Scalar, at: &Token) -> Read<Target> {
        Ok(Target { pointer, of, address: self.address(pointer, of, at)? })
    }

    /// Reads a pointer with its type.
    fn read_target(&mut self, cursor: &mut Cursor<'m>) -> Read<Target> {
        let (start, (pointer, of)) = (*cursor, self.scalar(cursor)?);
        if !of.is_pointer() {
            return Err(start.expected("a pointer").into());
        }
        self.target(pointer, of, start.peek())
    }

    /// Checks what an access promises. This follows the access, whose own faults have the better explanation.
    pub fn accessed(&mut self, target: Target, bytes: Operand, align: u64, access: Access) {
        let (code, Target { pointer, of, .. }) = (self.code, target);
        if self.role.is_translated() || bytes == Imm(0) {
            return;
        }
        let is_aligned = self.is_aligned(pointer, align);
        if is_aligned != Imm(1) {
            self.note(pointer, of, Act::IsAligned(align));
            code.promise(is_aligned, format!("an access is not aligned to {align} bytes"));
        }
        let has_provenance = self.keeps_provenance(pointer, of);
        code.promise(code.unless_empty(bytes, has_provenance), "an object is accessed through a pointer to another");
        // Memory up to the next multiple of the alignment can be read without a trap, and a pass may use that.
        if matches!(bytes, Imm(bytes) if bytes < align)
            && self.role.is_source()
            && self.known(pointer).object().is_none()
        {
            self.has_bytes(pointer, of, Imm(align));
        }
        if access.writes && self.is_constant_space(of.space) {
            code.promise(code.unless_empty(bytes, Imm(0)), "constant memory is written");
        }
        self.check_record(pointer, bytes);
        self.note(pointer, of, Act::Accesses { access, bytes });
    }

    fn padding(&self) -> Padding {
        match self.role {
            Role::Before(..) | Role::After(_) => Padding::Undefined,
            Role::Alone(Use::Compare(_)) => Padding::MustBeZero,
            _ => Padding::Zero,
        }
    }

    pub fn access(&mut self, at: &Token, flags: &Attributes<'m>, cursor: &mut Cursor<'m>) -> Read<Made> {
        match at.text {
            "alloca" => return self.alloca(at, cursor),
            "cmpxchg" | "atomicrmw" => {
                if flags.has("weak") {
                    self.claim("has a `cmpxchg` that may fail for no reason");
                }
                return self.atomic(at, flags, cursor);
            }
            _ => {}
        }
        let of = self.module.read_type(cursor)?;
        let value = if at.is("store") { Some(self.value(&of, cursor)?) } else { None };
        cursor.expect(",")?;
        let (target, trailer) = (self.read_target(cursor)?, self.module.trailer(cursor)?);
        let (code, scalars, stored) = (self.code, of.scalars(at)?, Stored::of(&of, at)?);
        self.knows_lanes |= flags.has("atomic");
        self.note_ordering(&trailer, Some(target.pointer));
        // No other thread writes a function's own memory, or a constant.
        let buffer = self.known(target.pointer).object().map(|id| &self.convention.interface.buffers[id]);
        let is_private = self.module.is_gpu() && target.of.space == 5;
        let is_unshared =
            is_private || self.is_own_memory(target.pointer) || buffer.is_some_and(|it| it.space == Space::Constant);
        let is_atomic = flags.has("atomic") && !trailer.has("unordered") && !is_unshared;
        let is_ordered = is_atomic || flags.has("volatile");
        let is_only_atomic = is_atomic && !flags.has("volatile") && self.role.is_paired();
        let (bytes, align) = (Imm(stored.bytes), trailer.align().unwrap_or(of.align));
        if let Some(value) = value {
            let parts = stored.packed.map_or(value.clone(), |width| code.repack(&value, width, stored.fields.len(), 8));
            match (&stored.fields[..], &parts[..]) {
                // A pass may turn an exchange into a store, and need not keep each as it keeps volatile ones.
                (&[(_, Scalar { width: width @ (8 | 16 | 32 | 64), .. })], &[part]) if is_only_atomic => {
                    code.result_of(|dest| {
                        Op::atomic(dest, Atomic::Exch, location(target.address, width, false), &[part])
                    });
                }
                _ => code.store(target.address, &stored.fields, &parts, self.padding(), is_ordered),
            }
            self.store_gaps(target.address, &of, &stored, at)?;
            self.accessed(target, bytes, align, Access::WRITE);
            self.note_aliasing(&trailer, target, bytes, Access::WRITE);
            for (&part, &of) in value.iter().zip(&scalars) {
                self.stored_value(part, of, target);
            }
            return Ok(Made::default());
        }
        if is_only_atomic {
            self.convention.has_atomic_loads |= self.role.is_source();
            if !self.convention.has_atomic_loads {
                self.excuse("the pass may have turned an atomic operation that changes nothing into a load");
            }
        }
        let mut parts: Parts = code.load(target.address, &stored.fields, self.padding(), is_ordered);
        if let Some(width) = stored.packed {
            parts = code.repack(&parts, 8, scalars.len(), width);
        }
        self.accessed(target, bytes, align, Access::READ);
        self.note_aliasing(&trailer, target, bytes, Access::READ);
        for (&value, of) in parts.iter().zip(&scalars).filter(|(_, of)| of.is_pointer()) {
            self.note(target.pointer, target.of, Act::LoadsPointer { value, width: of.width });
        }
        if trailer.has("!noundef") && !self.is_own_memory(target.pointer) {
            // No input has poison in memory.
            self.claim("promises that what it loads is defined");
        }
        let promises = self.module.promises(&Attributes::default(), &trailer)?;
        self.declared.memory_lasts |= promises.is_dereferenceable();
        let mut parts = self.promised(&parts, &scalars, &promises);
        // A load from the stack becomes a phi, which takes on the function's freedom.
        if self.is_own_memory(target.pointer) && self.frame.float_flags.ignores_zero_sign {
            for (part, &of) in parts.iter_mut().zip(&scalars) {
                *part = self.passed_on(&Attributes::default(), of, *part);
            }
        }
        Ok((scalars, parts))
    }

    /// Whether `pointer` is known to be into memory that no input fills.
    pub fn is_own_memory(&self, pointer: Operand) -> bool {
        let object = self.known(pointer).object().and_then(|buffer| self.objects.get(&buffer));
        object.is_some_and(|object| object.storage != Storage::Global)
    }

    /// The store of an aggregate leaves the bytes between its fields undefined.
    fn store_gaps(&mut self, address: Operand, of: &Type, stored: &Stored, at: &Token) -> Read<()> {
        if !matches!(of.shape, Shape::Array(..) | Shape::Struct(_)) || !(self.role.is_source() || self.role.is_paired())
        {
            return Ok(());
        }
        let (code, mut end) = (self.code, 0);
        let fields = stored.fields.iter().map(|(bit, field)| (bit / 8, u64::from(field.width).div_ceil(8)));
        for (start, bytes) in fields.chain([(of.size(at)?, 0)]) {
            if start > end {
                code.fill_object(code.offset(address, end), start - end, Operand::Undef);
            }
            end = start + bytes;
        }
        Ok(())
    }

    pub fn stored_value(&mut self, value: Operand, of: Scalar, target: Target) {
        self.lose_track(value, of);
        // An integer may hold an address.
        if of.is_pointer() || of.width >= 32 {
            self.note(value, of, Act::IsStored { into: target.pointer });
        }
    }

    fn atomic(&mut self, at: &Token, flags: &Attributes, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (code, target, value) = (self.code, self.read_target(cursor)?, self.next_typed(cursor)?);
        let bits = value.scalars.iter().map(|of| usize::from(of.width)).sum();
        let (8 | 16 | 32 | 64, Shape::Scalar(of) | Shape::Vector(_, of)) = (bits, &value.of.shape) else {
            return Err(unsupported(at, "an atomic operation on this type"));
        };
        let (of, width) = (*of, bits as u8);
        let first = code.repack(&value.parts, of.width, 1, width)[0];
        self.knows_lanes = true;
        if self.module.is_gpu() && target.of.space == 5 && !self.is_own_memory(target.pointer) {
            self.excuse("private memory needs no atomic, and here all lanes are handed the same");
        }
        let place = location(target.address, width, flags.has("volatile"));
        let (new, made) = if at.is("atomicrmw") {
            if flags.last() != "xchg" {
                self.doubt_float_atomic(of);
            }
            let old = code.read_modify_write(flags.last(), place, first, of);
            let old = old.ok_or_else(|| unsupported(at, format!("`atomicrmw {}`", flags.last())))?;
            (first, (value.scalars, code.repack(&[old], width, value.parts.len(), of.width)))
        } else {
            cursor.expect(",")?;
            let (new, _) = self.scalar(cursor)?;
            let old = code.result_of(|dest| Op::atomic(dest, Atomic::Cas, place, &[first, new]));
            (new, (smallvec![of, Scalar::integer(1)], smallvec![old, code.op(Eq, of.width, [old, first])]))
        };
        let (trailer, bytes) = (self.module.trailer(cursor)?, u64::from(width / 8));
        self.note_ordering(&trailer, Some(target.pointer));
        self.accessed(target, Imm(bytes), trailer.align().unwrap_or(bytes), Access::ALL);
        self.note_aliasing(&trailer, target, Imm(bytes), Access::ALL);
        self.stored_value(new, of, target);
        Ok(made)
    }

    pub fn doubt_float_atomic(&mut self, of: Scalar) {
        if self.role.is_source() && self.module.is_amdgcn() && of.class == Class::Float {
            self.excuse("the back end may flush the floats of an atomic, or add up those of several lanes first");
        }
    }

    /// The AMDGPU intrinsics that LLVM now reads as an `atomicrmw`. `None` if `llvm.NAME` is none of them.
    pub fn old_atomic(&mut self, name: &str, site: &Site<'m>) -> Read<Option<Parts>> {
        let operation =
            match name.strip_prefix("amdgcn.").and_then(|name| name.trim_end_matches(".num").rsplit_once('.')) {
                Some(("atomic", "inc")) => "uinc_wrap",
                Some(("atomic", "dec")) => "udec_wrap",
                Some(("ds" | "flat.atomic" | "global.atomic", operation @ ("fadd" | "fmin" | "fmax"))) => operation,
                _ => return Ok(None),
            };
        let (Some((pointer, of_pointer)), Some((value, of @ Scalar { width: 32 | 64, .. })), false) =
            (site.scalar(0), site.scalar(1), self.role.is_paired())
        else {
            return Ok(None);
        };
        let (target, bytes) = (self.target(pointer, of_pointer, site.callee)?, u64::from(of.width / 8));
        self.knows_lanes = true;
        self.doubt_float_atomic(of);
        let old = self.code.read_modify_write(operation, location(target.address, of.width, false), value, of);
        self.accessed(target, Imm(bytes), bytes, Access::ALL);
        Ok(old.map(|old| smallvec![old]))
    }

    /// `llvm.memcpy`, `llvm.memmove` and `llvm.memset`. Says whether the call has their arguments.
    pub fn transfer(&mut self, name: &str, site: &Site<'m>) -> Read<bool> {
        let (code, at) = (self.code, site.callee);
        let (Some((to, of_to)), Some((from, of_from)), Some((length, of_length))) =
            (site.scalar(0), site.scalar(1), site.scalar(2))
        else {
            return Ok(false);
        };
        let is_fill = name.starts_with("memset");
        if !of_to.is_pointer() || of_from.is_pointer() == is_fill {
            return Ok(false);
        }
        let is_volatile = matches!(site.scalar(3), Some((Imm(1), _)));
        if is_volatile {
            self.excuse("a pass may change the widths of the accesses that a volatile copy or fill makes");
        }
        let (to, length) = (self.target(to, of_to, at)?, code.resize(length, of_length.width, 64));
        if is_fill {
            code.fill(to.address, from, length, is_volatile);
        } else {
            let from = self.target(from, of_from, at)?;
            let may_overlap = name == "memmove";
            code.copy(to.address, from.address, length, may_overlap, is_volatile);
            if !may_overlap {
                self.require_apart(to, from, length);
            }
            self.accessed(from, length, 1, Access::READ);
            self.note_aliasing(&site.attributes, from, length, Access::READ);
            self.note(to.pointer, to.of, Act::IsCopiedTo { from: from.pointer });
        }
        // The attributes of the arguments have made a misaligned pointer poison.
        self.accessed(to, length, 1, Access::WRITE);
        self.note_aliasing(&site.attributes, to, length, Access::WRITE);
        Ok(true)
    }

    /// The two sides of a `memcpy` are the same, or have no byte in common.
    fn require_apart(&self, to: Target, from: Target, length: Operand) {
        let (code, objects) = (self.code, self.known(to.pointer).object().zip(self.known(from.pointer).object()));
        let is_fresh = |side: Target, other: Target| {
            self.is_own_memory(side.pointer) && matches!(self.known(other.pointer).base, Operand::Arg(_))
        };
        if self.role.is_translated() || objects.is_some_and(|(a, b)| a != b) || is_fresh(to, from) || is_fresh(from, to)
        {
            return;
        }
        let distance =
            code.wide(Sub, code.wide(Maxu, to.address, from.address), code.wide(Minu, to.address, from.address));
        let is_apart = code.either(code.wide(Eq, distance, 0), code.wide(Leu, length, distance));
        code.promise(code.unless_empty(length, is_apart), "the two sides of a `memcpy` overlap");
    }
}
