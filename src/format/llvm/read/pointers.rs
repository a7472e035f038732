//! The instructions that make pointers, and what is known of a pointer before the code runs.
//!
//! A pointer is only an address. Buffers lie far apart, so its high bits tell which object it may access, unless a
//! step without `inbounds` has carried it into another. [`Known::may_stray`] marks where that has to be checked.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::attributes::Attributes;
use super::instructions::{Made, element};
use super::lex::{Cursor, Token};
use super::reader::Reader;
use super::settle::Act;
use super::types::{Class, Scalar, Shape, Type};
use super::{Read, Role, Use, unsupported};
use crate::kernel::{Buffer, BufferId, Freedom, Opcode::*, Operand, Operand::Imm, Reg, Space, low_bits};
use crate::lift::{Bits, Build, offset_bits};
use crate::warp::{pointer_to, scalar::signed};

/// Below this, an address is in no buffer.
const ABSOLUTE_END: u64 = 1 << 39;
/// AMDGPU's null in shared and private memory, where address 0 is in use.
const HIGH_NULL: u64 = 0xffff_ffff;

/// What holds of a pointer unless it is poison.
#[derive(Clone, Copy)]
pub struct Known {
    /// The pointer that steps have led to it from. That has the same width, or is the address of a buffer.
    pub base: Operand,
    /// How far it is from there.
    pub offset: Option<i64>,
    pub align: u64,
    /// Whether it is in the bounds of an object.
    is_inside: bool,
    /// Whether it may have left the buffer of its base.
    pub may_stray: bool,
    /// Whether it comes from an integer, so that it may access anything.
    is_absolute: bool,
}

impl Known {
    pub fn object(&self) -> Option<BufferId> {
        if let Operand::Address(buffer) = self.base { Some(buffer) } else { None }
    }

    pub fn is_inside_object(&self) -> bool {
        self.is_inside && self.object().is_some()
    }
}

#[derive(Default)]
pub struct Pointers {
    known: FxHashMap<Reg, Known>,
    /// The start of a buffer as a 32-bit pointer.
    narrow_starts: FxHashMap<BufferId, Operand>,
    /// The results of `inttoptr`.
    pub from_integers: FxHashSet<Reg>,
    /// Whether the code has a `ptrtoint`.
    pub become_integers: bool,
}

/// The largest power of two that divides `number`.
fn alignment_of(number: u64) -> u64 {
    1 << number.trailing_zeros().min(32)
}

impl<'m> Reader<'m> {
    pub fn known(&self, pointer: Operand) -> Known {
        let mut known =
            Known { base: pointer, offset: Some(0), align: 1, is_inside: false, may_stray: false, is_absolute: false };
        match pointer {
            Operand::Reg(reg) => return self.pointers.known.get(&reg).copied().unwrap_or(known),
            Operand::Address(buffer) => {
                known.is_inside = true;
                known.align = alignment_of(self.convention.interface.buffers[buffer].placement.skew.into());
            }
            Imm(bits) => (known.align, known.is_absolute) = (alignment_of(bits), bits != 0),
            _ => {}
        }
        known
    }

    pub fn learn(&mut self, pointer: Operand, known: Known) {
        if let Operand::Reg(reg) = pointer {
            self.pointers.known.insert(reg, known);
        }
    }

    /// A pointer of `width` bits to the start of `buffer`.
    pub fn start_of(&mut self, buffer: BufferId, width: u8) -> Operand {
        let (code, address) = (self.code, Operand::Address(buffer));
        if self.globals.is_in_initializer {
            let skew = self.convention.interface.buffers[buffer].placement.skew;
            return code.convert_pointer(Imm(pointer_to(buffer) + u64::from(skew)), 64, width);
        }
        if width == 64 {
            return address;
        }
        let narrow = || code.at_start(|| code.convert_pointer(address, 64, width));
        let start = *self.pointers.narrow_starts.entry(buffer).or_insert_with(narrow);
        self.learn(start, self.known(address));
        start
    }

    /// `pointer` in 64 bits.
    pub fn widened(&mut self, pointer: Operand, of: Scalar) -> Operand {
        let code = self.code;
        match self.known(pointer).object() {
            Some(buffer) if of.width < 64 => {
                let offset = code.op(Sub, of.width, [pointer, self.start_of(buffer, of.width)]);
                code.wide(Add, Operand::Address(buffer), code.op(Sext, of.width, [offset]))
            }
            _ => code.convert_pointer(pointer, of.width, 64),
        }
    }

    /// Whether nothing writes to this address space while a kernel runs.
    pub fn is_constant_space(&self, space: u32) -> bool {
        self.module.is_gpu() && matches!(space, 4 | 6 | 101)
    }

    pub fn is_null_valid(&self, of: Scalar) -> bool {
        of.space != 0 || self.frame.is_null_valid
    }

    /// Whether `pointer` may be a small address that is not in any object, and yet can be accessed.
    fn may_be_absolute(&self, pointer: Operand, of: Scalar) -> bool {
        let known = self.known(pointer);
        // A plain function can be given null by its caller.
        let may_be_null = matches!(known.base, Imm(_)) || (self.role.is_paired() && !self.convention.is_kernel);
        !matches!(self.role, Role::Alone(Use::Translate) | Role::Written(_))
            && known.object().is_none()
            && (known.is_absolute || (may_be_null && self.is_null_valid(of)))
    }

    /// Where an access through `pointer` goes. The small addresses of each address space are a buffer of their own.
    pub fn address(&mut self, pointer: Operand, of: Scalar, at: &Token) -> Read<Operand> {
        let (code, wide) = (self.code, self.widened(pointer, of));
        if !self.may_be_absolute(pointer, of) {
            return Ok(wide);
        }
        let first = u64::from(!self.is_null_valid(of));
        let is_absolute = code.wide(Ltu, code.wide(Sub, wide, first), ABSOLUTE_END - first);
        let name = format!("addrspace({})", of.space);
        // Where only the output has such addresses, it has laid out objects there in a way that we cannot see.
        let is_unknown = matches!(self.role, Role::After(_)) && !self.convention.buffers.contains_key(&name);
        if is_unknown || !self.role.owns_memory() || (self.module.is_gpu() && of.space == 5) {
            code.limit(code.not(is_absolute), "it accesses an absolute address, and what lies there is not known");
            return Ok(wide);
        }
        let is_shared = of.space == 3 && self.convention.is_kernel;
        let make = |name: &str| Buffer::guessed(name, if is_shared { Space::Shared } else { Space::Input });
        let buffer = self.convention.shared_buffer(&name, at, make)?;
        Ok(code.select(64, is_absolute, code.wide(Add, wide, Operand::Address(buffer)), wide))
    }

    pub fn is_aligned(&self, pointer: Operand, align: u64) -> Operand {
        if !align.is_power_of_two() || self.known(pointer).align >= align || self.role.is_translated() {
            return Imm(1);
        }
        self.code.is_aligned(pointer, align.min(1 << 32))
    }

    /// Whether the addresses from `pointer` to `other`, which has 64 bits, are in one object.
    fn spans(&mut self, pointer: Operand, of: Scalar, other: Operand) -> Operand {
        let (code, wide) = (self.code, self.widened(pointer, of));
        let spans = code.wide(Spans, wide, other);
        if self.may_be_absolute(pointer, of) { code.either(spans, code.wide(Ltu, wide, ABSOLUTE_END)) } else { spans }
    }

    fn object_bytes(&self, known: &Known) -> Option<u64> {
        Some(self.objects.get(&known.object()?)?.bytes)
    }

    /// Whether `bytes` exist at `pointer`. In a source's run, a guessed buffer then has them.
    pub fn has_bytes(&mut self, pointer: Operand, of: Scalar, bytes: Operand) -> Operand {
        let known = self.known(pointer);
        if let (Some(size), Some(offset), Imm(bytes)) = (self.object_bytes(&known), known.offset, bytes) {
            return Imm(u64::try_from(offset).is_ok_and(|offset| offset.saturating_add(bytes) <= size).into());
        }
        let end = self.code.wide(Add, self.widened(pointer, of), bytes);
        self.spans(pointer, of, end)
    }

    pub fn element_pointer(&mut self, at: &Token, flags: &Attributes, cursor: &mut Cursor<'m>) -> Read<Made> {
        let (code, pointee) = (self.code, self.module.read_type(cursor)?);
        let base = self.next_typed(cursor)?;
        let of = element(&base, Some(Class::Pointer), at)?;
        let (mut pointers, mut inside) = (base.parts, None::<Type>);
        while !cursor.peek_second().text.starts_with('!') && cursor.eat(",") {
            cursor.eat("inrange");
            let mut index = self.typed(cursor)?;
            let mut index_width = element(&index, Some(Class::Integer), at)?.width;
            let (next, stride) = match inside.as_ref().map(|outer| (outer, &outer.shape)) {
                None => (pointee.clone(), pointee.size(at)?),
                Some((_, Shape::Array(_, element))) => (element.clone(), element.size(at)?),
                Some((_, &Shape::Vector(_, element))) => {
                    (self.module.layout.scalar(element), (element.width / 8).into())
                }
                Some((outer, _)) => {
                    let field = code.literal_bits(index.parts[0]);
                    let (offset, field) =
                        outer.member(field.ok_or_else(|| at.error("a field's number is a constant"))?, at)?;
                    // A field is one step of its offset.
                    index.parts.fill(Imm(1));
                    index_width = 32;
                    (field, offset)
                }
            };
            let pairs = pointers.iter().cycle().zip(index.parts.iter().cycle());
            let step = |(&pointer, &index)| self.step(flags, pointer, of, (index, index_width), stride);
            pointers = pairs.take(pointers.len().max(index.parts.len())).map(step).collect();
            inside = Some(next);
        }
        Ok((smallvec![of; pointers.len()], pointers))
    }

    /// `pointer + index × stride`
    fn step(&mut self, flags: &Attributes, pointer: Operand, of: Scalar, index: (Operand, u8), stride: u64) -> Operand {
        let (code, width, (given, index_width)) = (self.code, of.width, index);
        let op = |opcode, x, y| code.op(opcode, width, [x, y]);
        if given == Imm(0) || stride == 0 {
            return pointer;
        }
        let index = code.resize_signed(given, index_width, width);
        let offset = if stride == 1 { index } else { op(Mul, index, Imm(stride)) };
        let mut result = op(Add, pointer, offset);
        if self.globals.is_in_initializer {
            return result;
        }
        if pointer == Imm(0) && !self.is_null_valid(of) {
            // As a literal it would pass for an absolute address, which can be accessed.
            result = code.copy_of(result, width).into();
        }
        let (before, distance) = (self.known(pointer), code.literal_bits(offset).map(|bits| signed(bits, width)));
        let mut after = Known {
            offset: before.offset.zip(distance).and_then(|(a, b)| a.checked_add(b)),
            align: before.align.min(alignment_of(distance.map_or(stride, |distance| distance as u64))),
            is_inside: flags.has("inbounds"),
            ..before
        };
        let offset_width = u32::from(index_width) + stride.next_power_of_two().ilog2();
        // No buffer is as large as half the distance between two.
        let reach = (1 << (offset_bits(width) - 1)) / stride;
        let is_too_far = || op(Ltu, Imm(2 * reach), op(Add, index, Imm(reach)));
        let mut poison = Imm(0);
        let is_alone = matches!(self.role, Role::Alone(Use::Translate | Use::Run));
        if flags.has("inbounds") && is_alone {
            // With nothing to compare, an overrun is better told by the access that makes it.
            let from_null = if before.object().is_some() { Imm(0) } else { op(Eq, pointer, Imm(0)) };
            poison = code.either(is_too_far(), code.both(from_null, op(Ne, index, Imm(0))));
        } else if flags.has("inbounds") {
            self.learn(result, after);
            poison = self.leaves_object(pointer, result, of);
            // An offset that has wrapped may be in bounds again.
            if stride > 1 && offset_width > width.into() {
                poison = code.either(poison, is_too_far());
            }
        } else {
            if flags.has("nusw") {
                let below_zero = code.both(code.is_negative(offset, width), op(Ltu, pointer, result));
                poison = code.either(below_zero, code.wraps(Mul, true, width, [index, Imm(stride), offset]));
            }
            after.may_stray |= !before.is_absolute
                && match distance {
                    Some(distance) => distance.unsigned_abs() >> (offset_bits(width) - 1) != 0,
                    None => u64::from(offset_width) > offset_bits(width),
                };
        }
        // In bounds, a step up cannot wrap.
        if flags.has("nuw") && !(flags.has("inbounds") && distance.is_some_and(|distance| distance > 0)) {
            let too_large = op(Ltu, Imm(low_bits(width) / stride), index);
            poison = code.either(poison, code.either(too_large, op(Ltu, result, pointer)));
        }
        // An index that is wider than the pointer has to keep its value when it is cut.
        if index_width > width && !is_alone {
            if flags.has_any(&["inbounds", "nusw"]) {
                let kept = code.resize_signed(index, width, index_width);
                poison = code.either(poison, code.op(Ne, index_width, [kept, given]));
            }
            if flags.has("nuw") {
                poison = code.either(poison, code.op(Ltu, index_width, [Imm(low_bits(width)), given]));
            }
        }
        result = code.poison_if(result, width, poison);
        self.learn(result, after);
        result
    }

    /// Whether a step from `pointer` to `result` starts or ends out of bounds.
    fn leaves_object(&mut self, pointer: Operand, result: Operand, of: Scalar) -> Operand {
        let (code, before, after) = (self.code, self.known(pointer), self.known(result));
        if let (Some(buffer), Some(bytes), true) = (before.object(), self.object_bytes(&before), before.is_inside) {
            let offset = match after.offset {
                Some(offset) => Imm(offset as u64),
                None => code.op(Sub, of.width, [result, self.start_of(buffer, of.width)]),
            };
            return code.op(Ltu, of.width, [Imm(bytes), offset]);
        }
        let end = self.widened(result, of);
        code.not(self.spans(pointer, of, end))
    }

    /// Notes that `pointer` goes where its base is not known: into a phi, a select, memory or an inlined function.
    pub fn lose_track(&mut self, pointer: Operand, of: Scalar) {
        self.note_stray(pointer, of, true);
    }

    pub fn note_stray(&mut self, pointer: Operand, of: Scalar, is_used: bool) {
        if of.is_pointer() && self.known(pointer).may_stray {
            self.note(pointer, of, Act::Strays { is_used });
        }
    }

    /// Whether `pointer` is still within reach of its base.
    pub fn is_near_base(&mut self, pointer: Operand, of: Scalar) -> Operand {
        let (code, known, half) = (self.code, self.known(pointer), 1 << (offset_bits(of.width) - 1));
        let base = known.object().map_or(known.base, |buffer| self.start_of(buffer, of.width));
        let op = |opcode, x, y| code.op(opcode, of.width, [x, y]);
        op(Ltu, op(Add, op(Sub, pointer, base), Imm(half)), Imm(2 * half))
    }

    /// Whether an access through `pointer` is to the object that it was made from.
    pub fn keeps_provenance(&mut self, pointer: Operand, of: Scalar) -> Operand {
        if self.known(pointer).may_stray { self.is_near_base(pointer, of) } else { Imm(1) }
    }

    /// `addrspacecast`
    pub fn cast_space(&mut self, pointer: Operand, from: Scalar, to: Scalar, at: &Token) -> Read<Operand> {
        let (code, mut known) = (self.code, self.known(pointer));
        if self.module.is_amdgcn() && from.width == 32 && to.width == 32 && from.space != to.space {
            return Err(unsupported(at, "a cast between address spaces that have nothing in common"));
        }
        if from.width == to.width {
            return Ok(pointer);
        }
        let narrow = if from.width < to.width { from } else { to };
        let has_high_null = self.module.is_amdgcn() && matches!(narrow.space, 3 | 5) && known.object().is_none();
        if has_high_null && matches!(self.role, Role::Alone(Use::Compare(Some(_)))) {
            self.excuse("where shared and private memory lie among flat addresses is the hardware's choice");
        }
        let (old_null, new_null) = if from == narrow { (HIGH_NULL, 0) } else { (0, HIGH_NULL) };
        if has_high_null && pointer == Imm(old_null) {
            return Ok(Imm(new_null));
        }
        let mut result = match known.base {
            // An absolute address keeps its meaning in the flat address space.
            Imm(_) if from == narrow && !self.globals.is_in_initializer => self.address(pointer, from, at)?,
            _ => code.convert_pointer(pointer, from.width, to.width),
        };
        if has_high_null {
            result = code.select(to.width, code.op(Eq, from.width, [pointer, Imm(old_null)]), Imm(new_null), result);
        }
        if known.object().is_none() {
            self.lose_track(pointer, from);
            known = self.known(result);
        }
        self.learn(result, known);
        Ok(result)
    }

    /// `ptrtoint`. Where a stack object lies is the compiler's choice.
    pub fn pointer_to_integer(&mut self, pointer: Operand, of: Scalar) -> Operand {
        if matches!(pointer, Imm(_)) {
            return pointer;
        }
        self.pointers.become_integers = true;
        self.note(pointer, of, Act::Exposes);
        let number = self.code.convert_pointer(pointer, of.width, self.number_width(of));
        self.code.open(Mov, of.width, &[number], Freedom { address: true, ..Freedom::default() })
    }

    /// The bits that a pointer has as a number. Code cuts one into NVIDIA's shared memory to a word, for inline PTX.
    fn number_width(&self, of: Scalar) -> u8 {
        if of.space == 3 && self.module.is_nvptx() && !self.role.is_paired() { 32 } else { of.width }
    }

    /// `inttoptr`
    pub fn integer_to_pointer(&mut self, address: Operand, of: Scalar) -> Operand {
        if matches!(address, Imm(_)) {
            return address;
        }
        let (code, width) = (self.code, self.number_width(of));
        let pointer =
            code.copy_of(code.convert_pointer(code.resize(address, of.width, width), width, of.width), of.width);
        self.pointers.from_integers.insert(pointer);
        self.learn(pointer.into(), Known { is_absolute: true, ..self.known(pointer.into()) });
        pointer.into()
    }
}
