//! The meaning of each pure operation, on one lane.
//!
//! Poison spreads through everything but `freeze` and the side that a `select` leaves. Undefined bits
//! are tracked one by one through logic, shifts, selects and bit scans, upwards through sums and products, and
//! not at all through the rest, whose result is then wholly undefined.

use super::{Value, float};
use crate::kernel::{Atomic, Opcode, low_bits};

/// A division by zero, by an undefined value, or of the lowest number by -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadDivision;

/// The low `width` bits as a signed number.
pub fn signed(bits: u64, width: u8) -> i64 {
    let spare = 64 - u32::from(width);
    (bits << spare) as i64 >> spare
}

#[inline]
pub fn evaluate(opcode: Opcode, width: u8, args: [Value; 3]) -> Result<Value, BadDivision> {
    let cut = |position: usize| args[position].cut(opcode.operand_width(position, width));
    let args = [cut(0), cut(1), cut(2)];
    if args[0].undefined | args[1].undefined | args[2].undefined == 0 {
        if opcode == Opcode::PoisonIf && args[1].bits != 0 {
            return Ok(Value::POISON);
        }
        return on_bits(opcode, width, [args[0].bits, args[1].bits, args[2].bits]).map(Value::of);
    }
    with_undefined_bits(opcode, width, args)
}

/// Whether every value that the undefined bits of `result` stand for can come of the operands.
pub fn is_exact(opcode: Opcode, width: u8, args: [Value; 3], result: Value) -> bool {
    use Opcode::*;
    let [a, b, c] = std::array::from_fn(|position| args[position].cut(opcode.operand_width(position, width)));
    let is_any = |value: Value| value.undefined == low_bits(width);
    let has_known_sign = a.undefined >> (width - 1) == 0;
    match opcode {
        Select if a.poison || a.truth().is_some() => true,
        // One side has to take in the other, or they differ in one bit.
        Select => result == b || result == c || result.undefined.count_ones() == 1,
        _ if a.poison || b.poison || c.poison => true,
        Mov | Not | And | Or | Xor | Andn | Brev | Eq | Ne | Freeze => true,
        Shl | Shr => b.undefined == 0,
        Sar | Sext => b.undefined == 0 && has_known_sign,
        Add | Sub => is_any(a) || is_any(b),
        Mul => (is_any(a) && (is_any(b) || b.undefined == 0)) || (is_any(b) && a.undefined == 0),
        PoisonIf => b.truth().is_some(),
        _ => false,
    }
}

/// What an atomic leaves in memory.
pub fn atomic_result(atomic: Atomic, width: u8, old: Value, [first, second]: [Value; 2]) -> Value {
    let apply = |opcode, args| evaluate(opcode, width, args).unwrap_or(Value::POISON);
    let (zero, one) = (Value::of(0), Value::of(1));
    match atomic.opcode() {
        Some(opcode) => apply(opcode, [old, first, zero]),
        None if atomic == Atomic::Exch => first.cut(width),
        None if atomic == Atomic::Inc => {
            let (is_below, next) = (apply(Opcode::Ltu, [old, first, zero]), apply(Opcode::Add, [old, one, zero]));
            apply(Opcode::Select, [is_below, next, zero])
        }
        None if atomic == Atomic::Dec => apply(Opcode::Minu, [apply(Opcode::Sub, [old, one, zero]), first, zero]),
        None => apply(Opcode::Select, [apply(Opcode::Eq, [old, first, zero]), second, old]),
    }
}

/// The operands are already cut to their widths.
#[inline(always)]
pub fn on_bits(opcode: Opcode, width: u8, [a, b, c]: [u64; 3]) -> Result<u64, BadDivision> {
    use Opcode::*;
    let (sa, sb) = (signed(a, width), signed(b, width));
    let amount = || if width.is_power_of_two() { b & u64::from(width - 1) } else { b % u64::from(width) };
    let sum = || u128::from(a) + u128::from(b) + u128::from(c != 0);
    let spare = 64 - u32::from(width);
    let result = match opcode {
        Div | Divu | Rem | Remu if b == 0 => return Err(BadDivision),
        Div | Rem if sb == -1 && sa == i64::MIN >> spare => return Err(BadDivision),
        Mov | Freeze | PoisonIf => a,
        Not => !a,
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Andn => a & !b,
        Shl => a << amount(),
        Shr => a >> amount(),
        Sar => (sa >> amount()) as u64,
        Eq => (a == b).into(),
        Ne => (a != b).into(),
        Lt => (sa < sb).into(),
        Le => (sa <= sb).into(),
        Ltu => (a < b).into(),
        Leu => (a <= b).into(),
        Select => {
            if a != 0 {
                b
            } else {
                c
            }
        }
        Addc => sum() as u64,
        Carry => (sum() >> width) as u64,
        Div => (sa / sb) as u64,
        Divu => a / b,
        Rem => (sa % sb) as u64,
        Remu => a % b,
        Mulhi => ((i128::from(sa) * i128::from(sb)) >> width) as u64,
        Mulhiu => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Min => sa.min(sb) as u64,
        Max => sa.max(sb) as u64,
        Minu => a.min(b),
        Maxu => a.max(b),
        Popcount => a.count_ones().into(),
        Clz => (a.leading_zeros() - spare).into(),
        Ctz => a.trailing_zeros().min(width.into()).into(),
        Brev => a.reverse_bits() >> spare,
        Sext => sa as u64,
        _ => float::evaluate(opcode, width, [a, b, c]),
    };
    Ok(result & low_bits(opcode.result_width(width)))
}

#[cold]
fn with_undefined_bits(opcode: Opcode, width: u8, [a, b, c]: [Value; 3]) -> Result<Value, BadDivision> {
    use Opcode::*;
    let any = a.undefined | b.undefined | c.undefined;
    let bits = match opcode {
        Freeze => return Ok(Value::of(a.bits)),
        Select if !a.poison => {
            return Ok(match a.truth() {
                Some(holds) => {
                    if holds {
                        b
                    } else {
                        c
                    }
                }
                None if b.poison || c.poison => Value::POISON,
                None => Value::partial(b.bits, b.undefined | c.undefined | (b.bits ^ c.bits)),
            });
        }
        PoisonIf => return Ok(if b.truth() == Some(false) { a } else { Value::POISON }),
        _ if opcode.is_division() && b.undefined != 0 => return Err(BadDivision),
        // The dividend might be the lowest number.
        Div | Rem if signed(b.bits, width) == -1 && a.bits << (64 - width) << 1 == 0 => return Err(BadDivision),
        _ => on_bits(opcode, width, [a.bits, b.bits, c.bits])?,
    };
    if a.poison || b.poison || c.poison {
        return Ok(Value::POISON);
    }
    let upwards = |undefined: u64| undefined | undefined.wrapping_neg();
    let maybe_set = |value: Value| value.bits | value.undefined;
    let carry_in = u64::from(c.truth().is_none());
    let undefined = match opcode {
        Mov | Not | Xor => any,
        And => any & maybe_set(a) & maybe_set(b),
        Or => any & !a.bits & !b.bits,
        Andn => any & maybe_set(a) & !b.bits,
        Shl | Shr | Sar | Sext | Brev if b.undefined == 0 => on_bits(opcode, width, [a.undefined, b.bits, 0])?,
        // Only the bits that pick the amount matter.
        Shl | Shr | Sar if width.is_power_of_two() && b.undefined & u64::from(width - 1) == 0 => {
            on_bits(opcode, width, [a.undefined, b.bits, 0])?
        }
        Add | Sub => upwards(any),
        Addc => upwards(a.undefined | b.undefined | carry_in),
        Carry if a.undefined | b.undefined | carry_in == 0 => 0,
        Mul => {
            let spread = |from: Value, by: Value| upwards(from.undefined).unbounded_shl(maybe_set(by).trailing_zeros());
            spread(a, b) | spread(b, a)
        }
        // The count stops at the first set bit, whatever lies past it.
        Clz | Ctz if on_bits(opcode, width, [maybe_set(a), 0, 0])? == bits => 0,
        Eq | Ne if (a.bits ^ b.bits) & !any != 0 => 0,
        _ => u64::MAX,
    };
    Ok(Value::partial(bits, undefined & low_bits(opcode.result_width(width))))
}
