//! Addresses, and the loads and stores that an access comes to.
//!
//! A 64-bit pointer is the warp's own address: a buffer's number above bit 40, plus an offset. A 32-bit
//! one, as AMD has for shared and private memory, keeps the number above bit 20.

use super::types::{Class, Scalar};
use super::values::Parts;
use crate::kernel::{Atomic, Location, Op, Opcode::*, Operand, Operand::Imm, low_bits};
use crate::lift::{Build, Code, Floats, offset_bits};

/// Bytes in a buffer that a 32-bit pointer can reach.
pub const NARROW_BYTES: u64 = 1 << 19;
/// Up to this many bytes, a copy or a fill needs no loop.
const UNROLLED_BYTES: u64 = 32;

pub fn location(pointer: Operand, width: u8, volatile: bool) -> Location {
    Location { buffer: None, index: pointer, width, volatile }
}

/// What becomes of the bits that a value such as an `i20` leaves over in its last byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Padding {
    /// A store clears them, and a load ignores them.
    Zero,
    /// A store leaves them undefined, as the language does.
    Undefined,
    /// A store clears them, and a load that finds others gives poison. Back ends rely on that.
    MustBeZero,
}

/// The offsets and widths, in bits, of the fewest accesses that cover a value of `width` bits.
fn pieces(width: u8) -> impl Iterator<Item = (u8, u8)> {
    let whole = width.next_multiple_of(8);
    [64, 32, 16, 8]
        .into_iter()
        .filter(move |piece| whole & piece != 0)
        .map(move |piece| (whole & !(2 * piece - 1), piece))
}

impl Code {
    /// The number that the high bits of `pointer` hold: 0 near null, and else one more than that of a buffer.
    pub fn buffer_number(&self, pointer: Operand, width: u8) -> Operand {
        let bits = offset_bits(width);
        self.op(Shr, width, [self.op(Add, width, [pointer, Imm(1 << (bits - 1))]), Imm(bits)])
    }

    pub fn offset(&self, pointer: Operand, bytes: u64) -> Operand {
        if bytes == 0 { pointer } else { self.op(Add, 64, [pointer, Imm(bytes)]) }
    }

    /// The bits of `parts`, which have `from` bits each, as `count` parts of `to` bits. Those past the end are 0.
    pub fn repack(&self, parts: &[Operand], from: u8, count: usize, to: u8) -> Parts {
        let (old, new) = (usize::from(from), usize::from(to));
        let part = |index: usize| {
            let (start, end) = (index * new, (index + 1) * new);
            let pieces = (start / old..end.div_ceil(old).min(parts.len())).map(|at| match (at * old).cmp(&start) {
                std::cmp::Ordering::Less => {
                    self.resize(self.op(Shr, from, [parts[at], Imm((start - at * old) as u64)]), from, to)
                }
                std::cmp::Ordering::Equal => self.resize(parts[at], from, to),
                _ => self.op(Shl, to, [self.resize(parts[at], from, to), Imm((at * old - start) as u64)]),
            });
            pieces.reduce(|all, piece| self.op(Or, to, [all, piece])).unwrap_or(Imm(0))
        };
        (0..count).map(part).collect()
    }

    /// Reads the whole bytes that hold `width` bits.
    fn load_bytes(&self, pointer: Operand, width: u8, volatile: bool) -> Operand {
        let loaded = pieces(width).map(|(bit, piece)| {
            let at = location(self.offset(pointer, (bit / 8).into()), piece, volatile);
            let value = self.result_of(|dest| Op::load(dest, at));
            if bit == 0 { value } else { self.op(Shl, 64, [value, Imm(bit.into())]) }
        });
        loaded.reduce(|all, piece| self.op(Or, 64, [all, piece])).unwrap_or(Imm(0))
    }

    pub fn store_scalar(&self, pointer: Operand, value: Operand, width: u8, volatile: bool) {
        for (bit, piece) in pieces(width) {
            let value = if bit == 0 { value } else { self.op(Shr, width, [value, Imm(bit.into())]) };
            self.push(Op::store(location(self.offset(pointer, (bit / 8).into()), piece, volatile), value));
        }
    }

    /// Each field's offset is in bits, and a whole number of bytes.
    pub fn load(&self, pointer: Operand, fields: &[(u64, Scalar)], padding: Padding, volatile: bool) -> Parts {
        let mut parts = Parts::new();
        for &(bit, Scalar { width, .. }) in fields {
            let (bytes, whole) =
                (self.load_bytes(self.offset(pointer, bit / 8), width, volatile), width.next_multiple_of(8));
            let mut value = self.resize(bytes, whole, width);
            if width < whole && padding == Padding::MustBeZero {
                value = self.poison_if(value, width, self.op(Shr, whole, [bytes, Imm(width.into())]));
            }
            parts.push(value);
        }
        parts
    }

    pub fn store(
        &self,
        pointer: Operand,
        fields: &[(u64, Scalar)],
        parts: &[Operand],
        padding: Padding,
        volatile: bool,
    ) {
        for (&(bit, Scalar { width, .. }), &part) in fields.iter().zip(parts) {
            let (mut value, whole) = (self.resize(part, width, width.next_multiple_of(8)), width.next_multiple_of(8));
            if width < whole && padding == Padding::Undefined {
                value = self.op(Or, whole, [value, self.op(Andn, whole, [Operand::Undef, Imm(low_bits(width))])]);
            }
            self.store_scalar(self.offset(pointer, bit / 8), value, whole, volatile);
        }
    }

    /// Runs `body` with each number below `count`, upwards.
    fn for_each(&self, count: Operand, body: impl Fn(Operand)) {
        if let Imm(count @ ..=UNROLLED_BYTES) = count {
            return (0..count).for_each(|index| body(Imm(index)));
        }
        let index = self.register();
        self.assign(index, Imm(0), 64);
        self.only_if(count, || {
            self.repeat(|| {
                body(index.into());
                self.push(Op::compute(index, Add, 64, &[index.into(), Imm(1)]));
                self.op(Ltu, 64, [index.into(), count])
            });
        });
    }

    pub fn fill(&self, to: Operand, byte: Operand, length: Operand, volatile: bool) {
        self.for_each(length, |index| self.store_scalar(self.op(Add, 64, [to, index]), byte, 8, volatile));
    }

    /// Whether [`Code::fill_object`] needs no loop for this many bytes.
    pub fn is_small_object(bytes: u64) -> bool {
        bytes / 8 <= UNROLLED_BYTES
    }

    /// Makes `bytes` at `pointer` zero, undefined or poison.
    pub fn fill_object(&self, pointer: Operand, bytes: u64, value: Operand) {
        self.for_each(Imm(bytes / 8), |index| {
            self.store_scalar(self.op(Add, 64, [pointer, self.op(Mul, 64, [index, Imm(8)])]), value, 64, false);
        });
        for (bit, piece) in pieces(8 * (bytes % 8) as u8) {
            self.store_scalar(self.offset(pointer, bytes / 8 * 8 + u64::from(bit / 8)), value, piece, false);
        }
    }

    /// Copies byte by byte, so that poison stays where it is.
    pub fn copy(&self, to: Operand, from: Operand, length: Operand, may_overlap: bool, volatile: bool) {
        let op = |opcode, x, y| self.op(opcode, 64, [x, y]);
        let direction = may_overlap.then(|| (op(Ltu, from, to), op(Sub, length, Imm(1))));
        self.for_each(length, |index| {
            let index =
                direction.map_or(index, |(backwards, last)| self.select(64, backwards, op(Sub, last, index), index));
            self.store_scalar(op(Add, to, index), self.load_bytes(op(Add, from, index), 8, volatile), 8, volatile);
        });
    }

    /// `atomicrmw`. One that the warp lacks becomes a loop around a compare-and-swap.
    pub fn read_modify_write(&self, operation: &str, at: Location, value: Operand, of: Scalar) -> Option<Operand> {
        let width = at.width;
        if operation.starts_with('f') != (of.class == Class::Float) && operation != "xchg" {
            return None;
        }
        let direct = |atomic, value| Some(self.result_of(|dest| Op::atomic(dest, atomic, at, &[value])));
        let op = |opcode, x, y| self.op(opcode, width, [x, y]);
        // A pair of narrow floats is updated as one word.
        let on_floats = |opcode, old| {
            let count = usize::from(width / of.width);
            let [olds, values] = [old, value].map(|whole| self.repack(&[whole], width, count, of.width));
            let each = olds.into_iter().zip(values).map(|(a, b)| self.in_format(opcode, of.format(), &[a, b]));
            self.repack(&each.collect::<Parts>(), of.width, 1, width)[0]
        };
        let is_plain_float = of.width == width && width >= 32;
        let update: &dyn Fn(Operand) -> Operand = match operation {
            "xchg" => return direct(Atomic::Exch, value),
            "umin" => return direct(Atomic::Minu, value),
            "umax" => return direct(Atomic::Maxu, value),
            "fadd" if is_plain_float => return direct(Atomic::Fadd, value),
            "fsub" if is_plain_float => return direct(Atomic::Fadd, self.negate(value, width)),
            "fmin" if is_plain_float => return direct(Atomic::Fmin, value),
            "fmax" if is_plain_float => return direct(Atomic::Fmax, value),
            "fadd" => &|old| on_floats(Fadd, old),
            "fsub" => &|old| on_floats(Fsub, old),
            "fmin" => &|old| on_floats(Fmin, old),
            "fmax" => &|old| on_floats(Fmax, old),
            "nand" => &|old| op(Xor, op(And, old, value), Imm(u64::MAX)),
            "uinc_wrap" => return direct(Atomic::Inc, value),
            "udec_wrap" => return direct(Atomic::Dec, value),
            "usub_cond" => &|old| self.select(width, op(Leu, value, old), op(Sub, old, value), old),
            "usub_sat" => &|old| op(Sub, op(Maxu, old, value), value),
            _ => return direct(format!("atomic_{operation}").parse().ok()?, value),
        };
        Some(self.update_atomically(at, update))
    }
}
