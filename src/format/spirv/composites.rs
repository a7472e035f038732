//! The instructions that only move the scalars of vectors, matrices, arrays and structures.

use super::reader::{Plain, Read, Reader, invalid};
use super::types::{Type, number};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm, Undef};
use crate::lift::Build;

/// The scalars of the part of `whole` that `indices` lead to.
fn part(whole: &Plain, indices: &[&str]) -> Read<std::ops::Range<usize>> {
    let (mut of, mut first) = (whole.of.clone(), 0);
    for index in indices {
        let (inner, _, before) = of.part(number(index)?)?;
        (of, first) = (inner, first + before as usize);
    }
    Ok(first..first + of.scalars as usize)
}

/// The bits of `value` as scalars of `width` bits.
fn bitcast(code: &impl Build, value: &Plain, width: u8) -> Read<Vec<Operand>> {
    let old = value.element()?.width;
    if old >= width {
        let split = |&part| (0..old / width).map(move |nth| code.wide(Shr, part, u64::from(nth * width)));
        return Ok(value.parts.iter().flat_map(split).map(|bits| code.resize(bits, 64, width)).collect());
    }
    let join = |parts: &[Operand]| {
        parts.iter().rev().fold(Imm(0), |high, &low| code.wide(Or, code.wide(Shl, high, u64::from(old)), low))
    };
    Ok(value.parts.chunks((width / old).into()).map(join).collect())
}

/// `None` if `OpNAME` is none of them.
pub fn compute<'m>(r: &mut Reader<'m>, name: &str, of: &Type, operands: &[&'m str]) -> Read<Option<Vec<Operand>>> {
    let code = r.code;
    Ok(Some(match (name, operands) {
        ("CompositeConstruct" | "CopyLogical", ids) => {
            of.fields()?;
            r.plains(ids)?.into_iter().flat_map(|value| value.parts).collect()
        }
        ("CompositeExtract", &[whole, ref indices @ ..]) => {
            let whole = r.plain(whole)?;
            whole.parts[part(&whole, indices)?].to_vec()
        }
        ("CompositeInsert", &[new, whole, ref indices @ ..]) => {
            let (new, mut whole) = (r.plain(new)?, r.plain(whole)?);
            whole.parts.splice(part(&whole, indices)?, new.parts);
            whole.parts
        }
        ("VectorShuffle", &[first, second, ref picks @ ..]) => {
            let both = [r.plain(first)?.parts, r.plain(second)?.parts].concat();
            picks
                .iter()
                .map(|pick| Ok(both.get(number(pick)? as usize).copied().unwrap_or(Undef)))
                .collect::<Read<_>>()?
        }
        ("VectorExtractDynamic", &[vector, index]) => {
            let (vector, (index, _), width) = (r.plain(vector)?, r.scalar(index)?, of.element()?.width);
            let choose = |other, (at, part)| code.select(width, code.wide(Eq, index, Imm(at)), part, other);
            vec![(0..).zip(vector.parts).fold(Undef, choose)]
        }
        ("VectorInsertDynamic", &[vector, new, index]) => {
            let (vector, (new, of), (index, _)) = (r.plain(vector)?, r.scalar(new)?, r.scalar(index)?);
            (0..)
                .zip(vector.parts)
                .map(|(at, old)| code.select(of.width, code.wide(Eq, index, Imm(at)), new, old))
                .collect()
        }
        ("Transpose", &[matrix]) => {
            let matrix = r.plain(matrix)?;
            let rows = matrix.of.part(0)?.0.scalars as usize;
            (0..rows).flat_map(|row| matrix.parts.iter().skip(row).step_by(rows).copied()).collect()
        }
        ("Select", &[condition, a, b]) => {
            let (condition, a, b, mut parts) = (r.plain(condition)?, r.plain(a)?, r.plain(b)?, Vec::new());
            for (index, (_, scalar)) in of.fields()?.into_iter().enumerate() {
                parts.push(code.select(scalar.width, condition.at(index)?, a.at(index)?, b.at(index)?));
            }
            parts
        }
        ("Bitcast", &[value]) => bitcast(code, &r.plain(value)?, of.element()?.width)?,
        ("Any" | "All", &[vector]) => {
            let opcode = if name == "Any" { Or } else { And };
            let all = r.plain(vector)?.parts.into_iter().reduce(|a, b| code.op(opcode, 1, [a, b]));
            all.map_or_else(|| invalid("a vector is needed here"), |all| Ok(vec![all]))?
        }
        _ => return Ok(None),
    }))
}
