//! The instructions that make pointers and go through them.

use smallvec::smallvec;

use super::attributes::Attributes;
use super::function::Reader;
use super::instructions::{Made, element};
use super::lex::{Cursor, Token};
use super::memory::{location, offset_bits};
use super::types::{Class, Scalar, Shape, Type, address_space, starts_type};
use super::{Read, unsupported};
use crate::kernel::{Atomic, BufferId, Kernel, Op, Opcode::*, Operand, Operand::Imm, Space, low_bits};

impl<'m> Reader<'m> {
    pub fn element_pointer(&mut self, at: &Token, flags: &Attributes, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (code, pointee) = (self.code, self.module.read_type(cursor)?);
        let base = self.next_typed(cursor)?;
        let of = element(&base, Some(Class::Pointer), at)?;
        let (mut pointers, mut inside) = (base.parts, None::<Type>);
        while !cursor.peek_second().text.starts_with('!') && cursor.eat(",") {
            cursor.eat("inrange");
            let mut index = self.typed(cursor)?;
            let index_width = element(&index, Some(Class::Integer), at)?.width;
            let (next, stride) = match inside.as_ref().map(|outer| (outer, &outer.shape)) {
                None => (pointee.clone(), pointee.size(at)?),
                Some((_, Shape::Array(_, element))) => (element.clone(), element.size(at)?),
                Some((_, &Shape::Vector(_, element))) => {
                    (self.module.layout.scalar(element), (element.width / 8).into())
                }
                Some((outer, _)) => {
                    let field =
                        code.literal(index.parts[0]).ok_or_else(|| at.error("a field's number is a constant"))?;
                    let (offset, field) = outer.member(field, at)?;
                    index.parts.fill(Imm(1));
                    (field, offset)
                }
            };
            let pairs = pointers.iter().cycle().zip(index.parts.iter().cycle());
            let step = |(&pointer, &index)| self.step(flags, (pointer, of.width), (index, index_width), stride);
            pointers = pairs.take(pointers.len().max(index.parts.len())).map(step).collect();
            inside = Some(next);
        }
        Ok((smallvec![of; pointers.len()], pointers))
    }

    /// `pointer + index × stride`. No buffer is as large as half the distance between two, so `inbounds` cannot
    /// hold for a longer step.
    fn step(&self, flags: &Attributes, pointer: (Operand, u8), index: (Operand, u8), stride: u64) -> Operand {
        let (code, (pointer, width), (given, index_width)) = (self.code, pointer, index);
        let op = |opcode, x, y| code.op(opcode, width, [x, y]);
        if given == Imm(0) || stride == 0 {
            return pointer;
        }
        let index = code.resize_signed(given, index_width, width);
        let offset = if stride == 1 { index } else { op(Mul, index, Imm(stride)) };
        let (result, mut poison) = (op(Add, pointer, offset), Imm(0));
        if flags.has("inbounds") {
            let reach = (1 << (offset_bits(width) - 1)) / stride;
            let from_null = if matches!(pointer, Operand::Address(_)) { Imm(0) } else { op(Eq, pointer, Imm(0)) };
            let too_far = op(Ltu, Imm(2 * reach), op(Add, index, Imm(reach)));
            poison = code.either(too_far, code.both(from_null, op(Ne, index, Imm(0))));
        } else if flags.has("nusw") {
            let below_zero = code.both(code.is_negative(offset, width), op(Ltu, pointer, result));
            poison = code.either(below_zero, code.wraps(Mul, true, width, [index, Imm(stride), offset]));
        }
        if flags.has("nuw") {
            let too_large = op(Ltu, Imm(low_bits(width) / stride), index);
            poison = code.either(poison, code.either(too_large, op(Ltu, result, pointer)));
        }
        code.poison_if(result, width, poison)
    }

    /// Whether `pointer` is into one of the private buffers that are known so far.
    pub fn is_private(&self, pointer: Operand, width: u8) -> Operand {
        let (code, buffers) = (self.code, self.launch.interface.buffers.iter_enumerated());
        let is_in = |id: BufferId| {
            code.op(Eq, width, [code.op(Shr, width, [pointer, Imm(offset_bits(width))]), Imm(id.index() as u64 + 1)])
        };
        let private = buffers.filter(|(_, buffer)| buffer.space == Space::Private);
        private.fold(Imm(0), |found, (id, _)| code.either(found, is_in(id)))
    }

    /// Where an alloca lies is the compiler's choice.
    pub fn address_as_number(&self, pointer: Operand, width: u8) -> Operand {
        let open = || self.code.select(width, self.is_private(pointer, width), Imm(u64::MAX), Imm(0));
        self.code.leave_open(pointer, width, open)
    }

    /// Reads a pointer with its type, and gives it in 64 bits.
    fn pointer(&mut self, cursor: &mut Cursor<'m>) -> Read<Operand> {
        match (*cursor, self.scalar(cursor)?) {
            (_, (pointer, Scalar { class: Class::Pointer, width })) => {
                Ok(self.code.convert_pointer(pointer, width, 64))
            }
            (at, _) => Err(at.expected("a pointer").into()),
        }
    }

    pub fn access(&mut self, at: &Token, flags: &Attributes<'m>, cursor: &mut Cursor<'m>) -> Read<Made> {
        let code = self.code;
        self.traits.has_atomics |= flags.has("atomic") || at.is("cmpxchg") || at.is("atomicrmw");
        match at.text {
            "alloca" => return self.alloca(at, cursor),
            "cmpxchg" | "atomicrmw" => return self.atomic(at, flags, cursor),
            _ => {}
        }
        let of = self.module.read_type(cursor)?;
        let stored = if at.is("store") { Some(self.value(&of, cursor)?) } else { None };
        cursor.expect(",")?;
        let (pointer, trailer) = (self.pointer(cursor)?, self.module.trailer(cursor)?);
        if trailer.has_any(&["!tbaa", "!alias.scope", "!noalias", "!invariant.load"]) {
            self.launch.may_alias.clear();
        }
        let ordered = flags.has("volatile") || (flags.has("atomic") && !trailer.has("unordered"));
        let (scalars, mut fields) = (of.scalars(at)?, of.fields(at)?);
        // The elements of such a vector share bytes.
        let packed = scalars.first().map(|scalar| scalar.width).filter(|_| fields.iter().any(|(bit, _)| bit % 8 != 0));
        if let Some(width) = packed {
            if !matches!(of.shape, Shape::Vector(..)) {
                return Err(unsupported(at, "an access to an aggregate that holds a vector of bits"));
            }
            fields = (0..(scalars.len() as u64 * u64::from(width)).div_ceil(8))
                .map(|n| (8 * n, Scalar::integer(8)))
                .collect();
        }
        if let Some(parts) = stored {
            let parts = packed.map_or(parts.clone(), |width| code.repack(&parts, width, fields.len(), 8));
            code.store(pointer, &fields, &parts, ordered);
            self.traits.stores = true;
            return Ok(Made::default());
        }
        let parts = code.load(pointer, &fields, ordered);
        let parts = packed.map_or(parts.clone(), |width| code.repack(&parts, 8, scalars.len(), width));
        Ok((scalars.clone(), self.promised(&parts, &scalars, &trailer)?))
    }

    fn alloca(&mut self, at: &Token, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (code, mut bytes) = (self.code, self.module.read_type(cursor)?.size(at)?);
        if starts_type(cursor.peek_second()) && cursor.eat(",") {
            let count =
                code.literal(self.scalar(cursor)?.0).ok_or_else(|| unsupported(at, "an alloca of varying size"))?;
            bytes = bytes.saturating_mul(count);
        }
        let mut space = 0;
        if let Some(mut after) = self.module.trailer(cursor)?.get("addrspace") {
            after.position -= 1;
            space = address_space(&mut after)?;
        }
        let width = if self.module.layout.pointer_width(space) == 32 { 32 } else { 64 };
        let name = format!("%{}", code.stem.borrow());
        let pointer = self.private_buffer(&name, bytes, width, at)?;
        self.stack_objects.insert(pointer, bytes);
        // Anywhere but in the function's own entry it may run again, and then gives fresh memory.
        if code.block.get() != Kernel::ENTRY {
            code.forget(code.convert_pointer(pointer, width, 64), bytes);
        }
        Ok((smallvec![Scalar { class: Class::Pointer, width }], smallvec![pointer]))
    }

    fn atomic(&mut self, at: &Token, flags: &Attributes, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (code, pointer, value) = (self.code, self.pointer(cursor)?, self.next_typed(cursor)?);
        let (&[of @ Scalar { width: 8 | 16 | 32 | 64, .. }], &[first]) = (&value.scalars[..], &value.parts[..]) else {
            return Err(unsupported(at, "an atomic operation on this type"));
        };
        let place = location(pointer, of.width, flags.has("volatile"));
        if at.is("atomicrmw") {
            let old = code.read_modify_write(flags.last(), place, first);
            let old = old.ok_or_else(|| unsupported(at, format!("`atomicrmw {}`", flags.last())))?;
            return Ok((value.scalars, smallvec![old]));
        }
        cursor.expect(",")?;
        let (new, _) = self.scalar(cursor)?;
        let old = code.result_of(|dest| Op::atomic(dest, Atomic::Cas, place, &[first, new]));
        Ok((smallvec![of, Scalar::integer(1)], smallvec![old, code.op(Eq, of.width, [old, first])]))
    }
}
