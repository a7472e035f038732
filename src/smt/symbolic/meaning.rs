//! The meaning of each pure operation on terms. It mirrors `warp::scalar`, and a test holds it to that.

use z3::ast::{BV, Bool};

use super::float::Floats;
use super::term::{Term, any_poison, as_bit, is_zero, number, resize};
use crate::kernel::{Atomic, Opcode, low_bits};
use crate::warp::Value;

/// The result, which means nothing where a division is illegal.
pub fn evaluate(floats: &Floats, opcode: Opcode, width: u8, args: &[Term; 3]) -> Term {
    let args: [Term; 3] = std::array::from_fn(|position| args[position].cut(opcode.operand_width(position, width)));
    let [a, b, c] = &args;
    match opcode {
        Opcode::PoisonIf => a.or_else(&(!b.is_true() & b.is_defined()), &Value::POISON.into()),
        Opcode::Select => select(a, b, c),
        Opcode::Freeze => a.bits.clone().into(),
        _ => {
            let on_bits = |bits: [&BV; 3]| on_bits(floats, opcode, width, bits);
            let bits = on_bits([&a.bits, &b.bits, &c.bits]);
            if args.iter().all(Term::is_whole) {
                return Term::poisoned(&bits, any_poison(&args));
            }
            let undefined = undefined_bits(opcode, width, &args, on_bits);
            let undefined =
                Bool::and(&args.each_ref().map(Term::is_defined)).ite(&number(0, 64), &resize(&undefined, 64));
            let poison = any_poison(&args);
            Term::new(&bits, &resize(&undefined, opcode.result_width(width)), &poison)
        }
    }
}

/// Whether a division is by zero, by an undefined value, or may be of the lowest number by -1.
pub fn is_bad_division(opcode: Opcode, width: u8, [a, b, _]: &[Term; 3]) -> Bool {
    let by_zero = is_zero(&b.bits(width)) | !b.cut(width).is_defined();
    if matches!(opcode, Opcode::Divu | Opcode::Remu) {
        return by_zero;
    }
    let lowest = number(1 << (width - 1), width);
    let may_be_lowest = a.bits(width).eq(&lowest) | (is_zero(&a.bits(width)) & !a.cut(width).is_defined());
    by_zero | (is_zero(&!b.bits(width)) & may_be_lowest)
}

/// What an atomic leaves in memory.
pub fn atomic_result(floats: &Floats, atomic: Atomic, width: u8, old: &Term, [first, second]: [Term; 2]) -> Term {
    let apply = |opcode, args| evaluate(floats, opcode, width, &args);
    let with_old = |first| [old.clone(), first, Value::of(0).into()];
    match atomic.opcode() {
        Some(opcode) => apply(opcode, with_old(first)),
        None if atomic == Atomic::Exch => first.cut(width),
        None if atomic == Atomic::Inc => {
            let next = apply(Opcode::Add, with_old(Value::of(1).into()));
            apply(Opcode::Select, [apply(Opcode::Ltu, with_old(first)), next, Value::of(0).into()])
        }
        None if atomic == Atomic::Dec => {
            apply(Opcode::Minu, [apply(Opcode::Sub, with_old(Value::of(1).into())), first, Value::of(0).into()])
        }
        None => apply(Opcode::Select, [apply(Opcode::Eq, with_old(first)), second, old.clone()]),
    }
}

fn select(condition: &Term, b: &Term, c: &Term) -> Term {
    let chosen = b.or_else(&condition.is_true(), c);
    if condition.taint.is_none() {
        return chosen;
    }
    if condition.is_whole() {
        return chosen.or_else(&!condition.is_poison(), &Value::POISON.into());
    }
    let undefined = b.undefined(64) | c.undefined(64) | (b.bits(64) ^ c.bits(64));
    let either = Term::new(&b.bits, &undefined, &any_poison([condition, b, c]));
    either.or_else(&condition.is_undecided(), &chosen)
}

fn bit(bits: &BV, position: u8) -> BV {
    bits.extract(position.into(), position.into())
}

/// How many of the bits at `positions` are zero before the first that is not.
fn zeros_before(bits: &BV, positions: impl DoubleEndedIterator<Item = u8> + ExactSizeIterator) -> BV {
    let width = bits.get_size() as u8;
    positions.enumerate().rfold(number(width.into(), width), |later, (count, position)| {
        is_zero(&bit(bits, position)).ite(&later, &number(count as u64, width))
    })
}

/// Z3 can take half a second to turn one product into gates, even by a literal. A literal that is a few runs of ones,
/// as in addresses, takes only shifts and sums.
fn product(a: BV, b: BV) -> BV {
    const MOST_SHIFTS: u32 = 6;
    let width = a.get_size() as u8;
    let (literal, other) = match (a.as_u64(), b.as_u64()) {
        (_, Some(literal)) => (literal, &a),
        (Some(literal), _) => (literal, &b),
        _ => return a * b,
    };
    let shifted = |by: u8| other.bvshl(number(by.into(), width));
    if literal.is_power_of_two() {
        return shifted(literal.ilog2() as u8);
    }
    // The ones from bit `low` up to `high` are 2^high - 2^low.
    let edges = (literal ^ (literal << 1)) & low_bits(width);
    if edges.count_ones() > MOST_SHIFTS {
        return a * b;
    }
    let mut sum = number(0, width);
    for edge in (0..width).filter(|edge| edges >> edge & 1 == 1) {
        sum = if literal >> edge & 1 == 1 { sum - shifted(edge) } else { sum + shifted(edge) };
    }
    sum
}

fn on_bits(floats: &Floats, opcode: Opcode, width: u8, [a, b, c]: [&BV; 3]) -> BV {
    use Opcode::*;
    if opcode.is_float() {
        return floats.apply(opcode, width, [a, b, c]);
    }
    let (a, b, wide) = (resize(a, width), resize(b, width), u32::from(width));
    let amount = || match width.is_power_of_two() {
        true => &b & number(u64::from(width - 1), width),
        false => b.bvurem(number(width.into(), width)),
    };
    let sum = || a.zero_ext(1) + b.zero_ext(1) + as_bit(&!is_zero(c)).zero_ext(wide);
    let upper_half = |product: BV| product.extract(2 * wide - 1, wide);
    match opcode {
        Not => !a,
        Add => a + b,
        Sub => a - b,
        Mul => product(a, b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Andn => a & !b,
        Shl => a.bvshl(amount()),
        Shr => a.bvlshr(amount()),
        Sar => a.bvashr(amount()),
        Eq => as_bit(&a.eq(b)),
        Ne => as_bit(&!a.eq(b)),
        Lt => as_bit(&a.bvslt(b)),
        Le => as_bit(&a.bvsle(b)),
        Ltu => as_bit(&a.bvult(b)),
        Leu => as_bit(&a.bvule(b)),
        Addc => resize(&sum(), width),
        Carry => bit(&sum(), width),
        Div => a.bvsdiv(b),
        Divu => a.bvudiv(b),
        Rem => a.bvsrem(b),
        Remu => a.bvurem(b),
        Mulhi => upper_half(a.sign_ext(wide) * b.sign_ext(wide)),
        Mulhiu => upper_half(a.zero_ext(wide) * b.zero_ext(wide)),
        Min => a.bvsle(&b).ite(&a, &b),
        Max => a.bvsle(&b).ite(&b, &a),
        Minu => a.bvule(&b).ite(&a, &b),
        Maxu => a.bvule(&b).ite(&b, &a),
        Popcount => (0..width).fold(number(0, width), |sum, position| sum + resize(&bit(&a, position), width)),
        Clz => zeros_before(&a, (0..width).rev()),
        Ctz => zeros_before(&a, 0..width),
        Brev => (1..width).fold(bit(&a, 0), |high, position| high.concat(bit(&a, position))),
        Sext => a.sign_ext(64 - wide),
        Mov => a,
        other => unreachable!("{other:?} is dealt with by `evaluate`"),
    }
}

/// Where some operand has an undefined bit and none is poison.
fn undefined_bits(opcode: Opcode, width: u8, [a, b, c]: &[Term; 3], on_bits: impl Fn([&BV; 3]) -> BV) -> BV {
    use Opcode::*;
    let (nothing, everything) = (number(0, 64), number(u64::MAX, 64));
    let [in_a, in_b] = [a, b].map(|arg| arg.undefined(width));
    let any = &in_a | &in_b;
    let upwards = |undefined: &BV| undefined | undefined.bvneg();
    let maybe_set = |value: &Term| value.bits(width) | value.undefined(width);
    let in_sum = || &any | resize(&as_bit(&c.is_undecided()), width);
    let moved = || resize(&on_bits([&in_a, &b.bits, &nothing]), 64);
    match opcode {
        Mov | Not | Xor => any,
        And => any & maybe_set(a) & maybe_set(b),
        Or => any & !a.bits(width) & !b.bits(width),
        Andn => any & maybe_set(a) & !b.bits(width),
        Shl | Shr | Sar if width.is_power_of_two() => {
            is_zero(&(&in_b & number(u64::from(width - 1), width))).ite(&moved(), &everything)
        }
        Shl | Shr | Sar | Sext | Brev => is_zero(&in_b).ite(&moved(), &everything),
        Add | Sub => upwards(&any),
        Addc => upwards(&in_sum()),
        Carry => is_zero(&in_sum()).ite(&nothing, &everything),
        Mul => {
            // Multiplying by the lowest bit that may be set shifts by the trailing zeros.
            let spread = |from: &BV, by: BV| upwards(&((from & from.bvneg()) * (&by & by.bvneg())));
            spread(&in_a, maybe_set(b)) | spread(&in_b, maybe_set(a))
        }
        Clz | Ctz => on_bits([&maybe_set(a), &nothing, &nothing])
            .eq(on_bits([&a.bits, &nothing, &nothing]))
            .ite(&nothing, &everything),
        Eq | Ne => is_zero(&((a.bits(width) ^ b.bits(width)) & !any)).ite(&everything, &nothing),
        _ => everything,
    }
}
