//! The core instructions that compute: on each scalar by itself, and the products of vectors and matrices.

use super::floats::Real;
use super::reader::{Plain, Read, Reader, invalid, unknown};
use super::types::{Scalar, Type};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm, Undef};
use crate::kernel::{FloatFormat, Freedom, Rounding};
use crate::lift::{Build, Code, Fields, Floats, Rounding as _};

/// Applies `rule` to the first scalars of `values`, then to their second ones, and so on.
pub fn on_each(values: &[Plain], mut rule: impl FnMut(&[Operand]) -> Read<Operand>) -> Read<Vec<Operand>> {
    let count = values.iter().map(|value| value.parts.len()).max().unwrap_or(0);
    (0..count).map(|index| rule(&values.iter().map(|value| value.at(index)).collect::<Read<Vec<_>>>()?)).collect()
}

/// The opcode of an instruction on two integers, and whether it takes them in the other order.
pub fn integer_opcode(name: &str) -> Option<(Opcode, bool)> {
    let opcode = match name {
        "IAdd" => Add,
        "ISub" => Sub,
        "IMul" => Mul,
        "UDiv" => Divu,
        "SDiv" => Div,
        "UMod" => Remu,
        "SRem" => Rem,
        "BitwiseAnd" | "LogicalAnd" => And,
        "BitwiseOr" | "LogicalOr" => Or,
        "BitwiseXor" | "LogicalXor" => Xor,
        "IEqual" | "LogicalEqual" => Eq,
        "INotEqual" | "LogicalNotEqual" => Ne,
        "ULessThan" | "UGreaterThan" => Ltu,
        "SLessThan" | "SGreaterThan" => Lt,
        "ULessThanEqual" | "UGreaterThanEqual" => Leu,
        "SLessThanEqual" | "SGreaterThanEqual" => Le,
        "UMin" => Minu,
        "SMin" => Min,
        "UMax" => Maxu,
        "SMax" => Max,
        _ => return None,
    };
    Some((opcode, name.contains("Greater")))
}

fn on_integers(code: &Code, name: &str, width: u8, result: Scalar, args: &[Operand]) -> Read<Operand> {
    let op = |opcode, args: &[Operand]| code.op(opcode, width, args);
    // Past the width, the result is undefined.
    let shift = |opcode, a, by| code.select(width, code.wide(Ltu, by, u64::from(width)), op(opcode, &[a, by]), Undef);
    Ok(match (name, args, integer_opcode(name)) {
        (_, &[a, b], Some((opcode, is_swapped))) => op(opcode, &if is_swapped { [b, a] } else { [a, b] }),
        ("ShiftLeftLogical", &[a, by], _) => shift(Shl, a, by),
        ("ShiftRightLogical", &[a, by], _) => shift(Shr, a, by),
        ("ShiftRightArithmetic", &[a, by], _) => shift(Sar, a, by),
        // Its sign is the divisor's.
        ("SMod", &[a, b], _) => {
            let rest = op(Rem, &[a, b]);
            let is_opposite = code.both(op(Ne, &[rest, Imm(0)]), op(Lt, &[op(Xor, &[rest, b]), Imm(0)]));
            code.select(width, is_opposite, op(Add, &[rest, b]), rest)
        }
        ("SNegate", &[a], _) => op(Sub, &[Imm(0), a]),
        ("Not" | "LogicalNot", &[a], _) => op(Not, &[a]),
        ("BitReverse", &[a], _) => op(Brev, &[a]),
        ("BitCount", &[a], _) => op(Popcount, &[a]),
        ("BitFieldInsert", &[base, new, at, count], _) => code.insert_field(width, new, base, [at, count]),
        ("BitFieldSExtract" | "BitFieldUExtract", &[a, at, count], _) => {
            code.extract(width, a, [at, count], name == "BitFieldSExtract")
        }
        ("UConvert", &[a], _) => code.resize(a, width, result.width),
        ("SConvert", &[a], _) => code.resize_signed(a, width, result.width),
        ("ConvertUToF", &[a], _) => code.integer_to_float(code.resize(a, width, 64), false, result.format()?, None),
        ("ConvertSToF", &[a], _) => {
            code.integer_to_float(code.resize_signed(a, width, 64), true, result.format()?, None)
        }
        _ => return unknown(""),
    })
}

/// It is undefined if it does not fit.
fn to_integer(real: Real, value: Operand, width: u8, is_signed: bool) -> Operand {
    let (code, end) = (real.code, 2f64.powi(i32::from(width) - i32::from(is_signed)));
    let whole = code.op(Ftrunc, 64, [code.convert(value, real.format, FloatFormat::Double)]);
    let is_above = code.wide(Fle, Imm(if is_signed { (-end).to_bits() } else { 0 }), whole);
    let fits = code.both(is_above, code.wide(Flt, whole, end.to_bits()));
    code.select(width, fits, code.saturated_integer(value, real.format, width, is_signed), Undef)
}

fn on_floats(real: Real, name: &str, result: Scalar, args: &[Operand]) -> Read<Operand> {
    let (code, width, infinity) = (real.code, real.format.width(), real.constant(f64::INFINITY));
    // A narrower result may be rounded either way.
    let narrowed = Freedom { rounding: Rounding::Approximate, flushes: true, ..Freedom::default() };
    Ok(match (name, args) {
        ("FAdd", [_, _]) => real.op(Fadd, args),
        ("FSub", [_, _]) => real.op(Fsub, args),
        ("FMul" | "VectorTimesScalar" | "MatrixTimesScalar", [_, _]) => real.op(Fmul, args),
        ("FDiv", [_, _]) => real.op(Fdiv, args),
        ("FRem" | "FMod", &[a, b]) => {
            let whole = real.op(if name == "FRem" { Ftrunc } else { Ffloor }, &[real.op(Fdiv, args)]);
            real.op(Fsub, &[a, real.op(Fmul, &[b, whole])])
        }
        ("FNegate", &[a]) => code.negate(a, width),
        ("IsNan", &[a]) => code.op(Ltu, width, [infinity, real.magnitude(a)]),
        ("IsInf", &[a]) => code.op(Eq, width, [infinity, real.magnitude(a)]),
        ("FConvert", &[a]) if result.width > width => code.convert(a, real.format, result.format()?),
        ("FConvert", &[a]) => code.open_conversion(a, real.format, result.format()?, narrowed),
        ("QuantizeToF16", &[a]) => code.convert(
            code.open_conversion(a, real.format, FloatFormat::Half, narrowed),
            FloatFormat::Half,
            real.format,
        ),
        ("ConvertFToU" | "ConvertFToS", &[a]) => to_integer(real, a, result.width, name == "ConvertFToS"),
        (_, &[a, b]) => {
            let relation = name.strip_prefix("FOrd").or(name.strip_prefix("FUnord")).unwrap_or_default();
            return real.compare(relation, name.starts_with("FOrd"), a, b).map_or_else(|| unknown(""), Ok);
        }
        _ => return unknown(""),
    })
}

/// The product of two matrices whose columns follow one another. The first has `inner` columns.
fn product(real: Real, left: &[Operand], right: &[Operand], inner: usize) -> Read<Vec<Operand>> {
    if inner == 0 || left.len().max(right.len()) > 16 {
        return invalid("these cannot be multiplied");
    }
    let (rows, mut parts) = (left.len() / inner, Vec::new());
    for column in right.chunks(inner) {
        for row in 0..rows {
            parts.push(real.dot(left.iter().copied().skip(row).step_by(rows).zip(column.iter().copied())));
        }
    }
    Ok(parts)
}

pub fn compute<'m>(r: &mut Reader<'m>, id: &'m str, name: &str, of: &Type, ids: &[&'m str]) -> Read<Vec<Operand>> {
    // Other instructions have literals among their operands.
    if ids.is_empty() || ids.iter().any(|id| !id.starts_with('%')) {
        return unknown("");
    }
    let (code, values) = (r.code, r.plains(ids)?);
    let first = values[0].element().or_else(|_| unknown(""))?;
    let in_two = |opcodes: [Opcode; 2]| {
        let halves = opcodes.map(|opcode| on_each(&values, |args| Ok(code.op(opcode, first.width, args))));
        halves.into_iter().collect::<Read<Vec<_>>>().map(|halves| halves.concat())
    };
    match (name, &values[..]) {
        ("IAddCarry", [_, _]) => in_two([Add, Carry]),
        ("ISubBorrow", [_, _]) => in_two([Sub, Ltu]),
        ("UMulExtended", [_, _]) => in_two([Mul, Mulhiu]),
        ("SMulExtended", [_, _]) => in_two([Mul, Mulhi]),
        ("Dot" | "VectorTimesMatrix", [a, b]) => product(r.real(id, first)?, &a.parts, &b.parts, a.parts.len()),
        ("MatrixTimesVector", [a, b]) => product(r.real(id, first)?, &a.parts, &b.parts, b.parts.len()),
        ("MatrixTimesMatrix", [a, b]) => {
            product(r.real(id, first)?, &a.parts, &b.parts, b.of.part(0)?.0.scalars as usize)
        }
        ("OuterProduct", [a, b]) => product(r.real(id, first)?, &a.parts, &b.parts, 1),
        _ => {
            let result = of.element().or_else(|_| unknown(""))?;
            match r.real(id, first) {
                Ok(real) => on_each(&values, |args| on_floats(real, name, result, args)),
                Err(_) => on_each(&values, |args| on_integers(code, name, first.width, result, args)),
            }
        }
    }
}
