//! The instructions of `GLSL.std.450`.

use std::f64::consts::{LN_2, LOG2_E, PI};

use super::arithmetic::{integer_opcode, on_each};
use super::floats::Real;
use super::reader::{Plain, Read, Reader, Role, Unread, unknown};
use super::types::{Scalar, Type};
use crate::kernel::FloatFormat::{Half, Single};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::low_bits;
use crate::lift::{Build, Code, Fields, Floats, Rounding, opaque};

/// Those that have no rule, and whose results are opaque.
const OPAQUE: [&str; 11] =
    ["Asin", "Acos", "Atan", "Atan2", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Determinant", "MatrixInverse"];

fn on_integers(code: &Code, name: &str, width: u8, args: &[Operand]) -> Read<Operand> {
    let op = |opcode, a, b| code.op(opcode, width, [a, b]);
    Ok(match (name, args, integer_opcode(name)) {
        (_, &[a, b], Some((opcode, _))) => op(opcode, a, b),
        ("UClamp", &[a, low, high], _) => op(Minu, op(Maxu, a, low), high),
        ("SClamp", &[a, low, high], _) => op(Min, op(Max, a, low), high),
        ("SAbs", &[a], _) => op(Max, a, op(Sub, Imm(0), a)),
        ("SSign", &[a], _) => op(Min, op(Max, a, Imm(low_bits(width))), Imm(1)),
        ("FindILsb", &[a], _) => code.select(width, a, code.op(Ctz, width, [a]), Imm(low_bits(width))),
        ("FindSMsb" | "FindUMsb", &[a], _) => code.leading_one(width, a, name == "FindSMsb", false),
        _ => return unknown(""),
    })
}

fn on_floats(real: Real, name: &str, args: &[Operand]) -> Read<Operand> {
    let (zero, one) = (real.constant(0.0), real.constant(1.0));
    let (of, op) = (|opcode, a| real.op(opcode, &[a]), |opcode, a, b| real.op(opcode, &[a, b]));
    let times = |a, factor| op(Fmul, a, real.constant(factor));
    Ok(match (name, args) {
        ("Round" | "RoundEven", &[a]) => of(Frint, a),
        ("Trunc", &[a]) => of(Ftrunc, a),
        ("Floor", &[a]) => of(Ffloor, a),
        ("Ceil", &[a]) => of(Fceil, a),
        ("Fract", &[a]) => op(Fsub, a, of(Ffloor, a)),
        ("FAbs", &[a]) => real.magnitude(a),
        ("FSign", &[a]) => real.select(op(Flt, zero, a), one, real.select(op(Flt, a, zero), real.constant(-1.0), zero)),
        ("Radians", &[a]) => times(a, PI / 180.0),
        ("Degrees", &[a]) => times(a, 180.0 / PI),
        ("Sin", &[a]) => of(Fsin, a),
        ("Cos", &[a]) => of(Fcos, a),
        ("Tan", &[a]) => op(Fdiv, of(Fsin, a), of(Fcos, a)),
        ("Tanh", &[a]) => of(Ftanh, a),
        ("Exp2", &[a]) => of(Fexp2, a),
        ("Exp", &[a]) => of(Fexp2, times(a, LOG2_E)),
        ("Log2", &[a]) => of(Flog2, a),
        ("Log", &[a]) => times(of(Flog2, a), LN_2),
        ("Pow", &[a, b]) => of(Fexp2, op(Fmul, b, of(Flog2, a))),
        ("Sqrt", &[a]) => of(Fsqrt, a),
        ("InverseSqrt", &[a]) => op(Fdiv, one, of(Fsqrt, a)),
        ("FMin" | "NMin", &[a, b]) => op(Fmin, a, b),
        ("FMax" | "NMax", &[a, b]) => op(Fmax, a, b),
        ("FClamp" | "NClamp", &[a, low, high]) => real.clamp(a, low, high),
        ("FMix", &[a, b, share]) => op(Fadd, op(Fmul, a, op(Fsub, one, share)), op(Fmul, b, share)),
        ("Step", &[edge, a]) => real.select(op(Flt, a, edge), zero, one),
        ("SmoothStep", &[low, high, a]) => {
            let along = real.clamp(op(Fdiv, op(Fsub, a, low), op(Fsub, high, low)), zero, one);
            op(Fmul, op(Fmul, along, along), op(Fsub, real.constant(3.0), times(along, 2.0)))
        }
        ("Fma", [_, _, _]) => real.op(Fma, args),
        ("Ldexp", &[a, power]) if real.format != Half => real.code.scale(a, power, real.format.width()),
        _ => return unknown(""),
    })
}

/// Those whose scalars are not each on their own. `None` if `name` is none of them.
fn on_vectors(real: Real, name: &str, values: &[Plain]) -> Read<Option<Vec<Operand>>> {
    let dot = |a: &[Operand], b: &[Operand]| real.dot(a.iter().copied().zip(b.iter().copied()));
    let (length, op) = (|a: &[Operand]| real.op(Fsqrt, &[dot(a, a)]), |opcode, a, b| real.op(opcode, &[a, b]));
    Ok(Some(match (name, values) {
        ("Length", [a]) => vec![length(&a.parts)],
        ("Distance", [_, _]) => vec![length(&on_each(values, |args| Ok(real.op(Fsub, args)))?)],
        ("Normalize", [a]) => {
            let length = length(&a.parts);
            a.parts.iter().map(|&part| op(Fdiv, part, length)).collect()
        }
        ("Cross", [a, b]) if a.parts.len() == 3 && b.parts.len() == 3 => {
            let term = |i: usize, j: usize| op(Fmul, a.parts[i % 3], b.parts[j % 3]);
            (0..3).map(|axis| op(Fsub, term(axis + 1, axis + 2), term(axis + 2, axis + 1))).collect()
        }
        ("Reflect", [ray, normal]) => {
            let twice = op(Fmul, real.constant(2.0), dot(&ray.parts, &normal.parts));
            on_each(values, |args| Ok(op(Fsub, args[0], op(Fmul, twice, args[1]))))?
        }
        _ => return Ok(None),
    }))
}

/// `PackKIND` and `UnpackKIND`, between singles and the fields of a word.
fn packed(real: Real, kind: &str, parts: &[Operand], is_packing: bool) -> Read<Vec<Operand>> {
    let (code, bits, is_signed) = (real.code, if kind.ends_with("4x8") { 8 } else { 16 }, kind.starts_with('S'));
    let (most, least) =
        (real.constant(low_bits(bits - u8::from(is_signed)) as f64), real.constant(-f64::from(is_signed)));
    let shifts = (0..32).step_by(bits.into());
    let pack = |value| match kind {
        "Half2x16" => code.convert(value, Single, Half),
        _ => {
            let scaled = real.op(Fmul, &[real.clamp(value, least, real.constant(1.0)), most]);
            code.saturated_integer(real.op(Frint, &[scaled]), Single, bits, is_signed)
        }
    };
    let unpack = |field| match kind {
        "Half2x16" => code.convert(field, Half, Single),
        _ => {
            let whole = code.integer_to_float(code.resize_signed(field, 32, 64), true, Single, None);
            real.op(Fmax, &[real.op(Fdiv, &[whole, most]), least])
        }
    };
    match (is_packing, parts) {
        _ if kind == "Double2x32" => unknown(""),
        (false, &[word]) => Ok(shifts.map(|shift| unpack(code.field_of(word, shift, bits, is_signed))).collect()),
        _ => {
            let fields = parts.iter().zip(shifts).map(|(&part, shift)| code.word(Shl, pack(part), Imm(shift)));
            Ok(vec![fields.fold(Imm(0), |word, field| code.word(Or, word, field))])
        }
    }
}

fn by_rule<'m>(r: &mut Reader<'m>, id: &str, name: &str, of: &Type, ids: &[&'m str]) -> Read<Vec<Operand>> {
    let (code, values) = (r.code, r.plains(ids)?);
    let Some(first) = values.first() else { return unknown("") };
    if let Some(kind) = name.strip_prefix("Pack").or(name.strip_prefix("Unpack")) {
        let real = r.real(id, Scalar { width: 32, is_float: true })?;
        return packed(real, kind, &first.parts, name.starts_with('P'));
    }
    if OPAQUE.contains(&name) && r.role == Role::Alone {
        return Ok(of.fields()?.into_iter().map(|(_, scalar)| opaque(code, scalar.width)).collect());
    }
    let element = first.element()?;
    let Ok(real) = r.real(id, element) else {
        return on_each(&values, |args| on_integers(code, name, element.width, args));
    };
    on_vectors(real, name, &values)?.map_or_else(|| on_each(&values, |args| on_floats(real, name, args)), Ok)
}

pub fn compute<'m>(r: &mut Reader<'m>, id: &str, name: &str, of: &Type, ids: &[&'m str]) -> Read<Vec<Operand>> {
    match by_rule(r, id, name, of, ids) {
        Err(Unread::Unknown(_)) => unknown(format!("with `{name}`")),
        other => other,
    }
}
