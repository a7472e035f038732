//! Subgroup operations, among the lanes that are active. What is read from another lane is undefined.

use super::arithmetic::{integer_opcode, on_each};
use super::atomics::SUBGROUP;
use super::reader::{Plain, Read, Reader, unknown};
use super::types::Type;
use crate::kernel::Collective::{Activemask, Ballot, Readfirst, Readlane};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm, Lane, Undef};
use crate::kernel::low_bits;
use crate::lift::{Bits, Build, Code};

/// `value` of the lane `from`, if that is one of `active`.
fn read_lane(code: &Code, value: &Plain, from: Operand, active: Operand) -> Read<Vec<Operand>> {
    let (width, is_there) = (value.element()?.width, code.both(code.wide(Ltu, from, 64), code.has_lane(active, from)));
    Ok(value
        .parts
        .iter()
        .map(|&part| code.select(width, is_there, code.across(Readlane, [part, from]), Undef))
        .collect())
}

/// The lanes that have a part in this one's result, by the group operation and the size of a cluster.
fn partners<'m>(r: &mut Reader<'m>, operation: &str, cluster: &[&'m str]) -> Read<Operand> {
    let code = r.code;
    Ok(match (operation, cluster) {
        ("Reduce", []) => Imm(u64::MAX),
        ("InclusiveScan", []) => code.op(Not, 64, [code.wide(Shl, Imm(!1), Lane)]),
        ("ExclusiveScan", []) => code.op(Not, 64, [code.wide(Shl, Imm(!0), Lane)]),
        ("ClusteredReduce", &[size]) => match r.literal(size)? {
            size @ 1..=64 if size <= r.subgroup_size.into() => {
                code.wide(Shl, Imm(low_bits(size as u8)), code.wide(Andn, Lane, size - 1))
            }
            _ => return unknown("with a cluster that is larger than the subgroup"),
        },
        _ => return unknown(format!("with `{operation}`")),
    })
}

/// The opcode of a reduction, and its result among no lanes.
fn reduction(name: &str, value: &Plain) -> Read<(Opcode, u64)> {
    let (of, all) = (value.element()?, low_bits(value.element()?.width));
    let float = |opcode, neutral| Ok((opcode, of.format()?.bits(neutral)));
    match (name, integer_opcode(name)) {
        ("FAdd", _) => float(Fadd, 0.0),
        ("FMul", _) => float(Fmul, 1.0),
        ("FMin", _) => float(Fmin, f64::INFINITY),
        ("FMax", _) => float(Fmax, f64::NEG_INFINITY),
        (_, Some((opcode @ (Add | Or | Xor | Maxu), _))) => Ok((opcode, 0)),
        (_, Some((opcode @ (And | Minu), _))) => Ok((opcode, all)),
        (_, Some((Mul, _))) => Ok((Mul, 1)),
        (_, Some((Min, _))) => Ok((Min, all >> 1)),
        (_, Some((Max, _))) => Ok((Max, (all >> 1) + 1)),
        _ => unknown(""),
    }
}

fn reduce(r: &Reader, name: &str, value: &Plain, lanes: Operand) -> Read<Vec<Operand>> {
    let (code, of, (opcode, neutral)) = (r.code, value.element()?, reduction(name, value)?);
    let real = r.real("", of).ok();
    on_each(std::slice::from_ref(value), |own| {
        let mut result = Imm(neutral);
        for lane in 0..u64::from(r.interface.lanes) {
            let theirs = code.across(Readlane, [own[0], Imm(lane)]);
            let args = [result, code.select(of.width, code.wide(And, lanes, 1 << lane), theirs, Imm(neutral))];
            result = real.map_or_else(|| code.op(opcode, of.width, args), |real| real.op(opcode, &args));
        }
        Ok(result)
    })
}

/// The lanes of the subgroup that a ballot's words name.
fn mask<'m>(r: &mut Reader<'m>, ballot: &'m str) -> Read<Operand> {
    let words = r.plain(ballot)?;
    Ok(r.code.wide(And, r.code.join(words.at(0)?, words.at(1)?), low_bits(r.subgroup_size as u8)))
}

/// `OpGroupNonUniformNAME`
pub fn compute<'m>(r: &mut Reader<'m>, name: &str, of: &Type, operands: &[&'m str]) -> Read<Vec<Operand>> {
    let (code, Some((scope, operands))) = (r.code, operands.split_first()) else { return unknown("") };
    if r.literal(scope)? != SUBGROUP {
        return unknown("with such a scope");
    }
    let (active, width) = (|| code.across(Activemask, []), of.element()?.width);
    let holds_in_all = |condition| code.wide(Eq, code.across(Ballot, [code.not(condition)]), 0);
    let unless_empty = |mask, result| code.select(width, mask, result, Undef);
    Ok(vec![match (name, operands) {
        ("Elect", []) => code.wide(Eq, code.op(Ctz, 64, [active()]), Lane),
        ("All", &[vote]) => holds_in_all(r.scalar(vote)?.0),
        ("Any", &[vote]) => code.wide(Ne, code.across(Ballot, [r.scalar(vote)?.0]), 0),
        ("AllEqual", &[value]) => {
            let value = r.plain(value)?;
            let (of, real) = (value.element()?, r.real("", value.element()?).ok());
            let is_first = |&part| {
                let args = [part, code.across(Readfirst, [part])];
                real.map_or_else(|| code.op(Eq, of.width, args), |real| real.op(Feq, &args))
            };
            holds_in_all(value.parts.iter().map(is_first).fold(Imm(1), |all, one| code.both(all, one)))
        }
        ("Ballot", &[vote]) => {
            let (vote, _) = r.scalar(vote)?;
            return Ok(r.ballot_words(code.across(Ballot, [vote])));
        }
        ("InverseBallot", &[ballot]) => code.has_lane(mask(r, ballot)?, Lane),
        ("BallotBitExtract", &[ballot, lane]) => code.has_lane(mask(r, ballot)?, r.scalar(lane)?.0),
        ("BallotBitCount", &[operation, ballot]) => {
            code.op(Popcount, 64, [code.wide(And, mask(r, ballot)?, partners(r, operation, &[])?)])
        }
        ("BallotFindLSB", &[ballot]) => mask(r, ballot).map(|mask| unless_empty(mask, code.op(Ctz, 64, [mask])))?,
        ("BallotFindMSB", &[ballot]) => {
            mask(r, ballot).map(|mask| unless_empty(mask, code.word(Sub, Imm(63), code.op(Clz, 64, [mask]))))?
        }
        ("BroadcastFirst", &[value]) => {
            return Ok(r.plain(value)?.parts.into_iter().map(|part| code.across(Readfirst, [part])).collect());
        }
        (_, &[value, which]) if value.starts_with('%') => {
            let (which, _) = r.scalar(which)?;
            let from = match name {
                "Broadcast" | "Shuffle" => which,
                "ShuffleXor" => code.word(Xor, Lane, which),
                "ShuffleUp" => code.wide(Sub, Lane, which),
                "ShuffleDown" => code.wide(Add, Lane, which),
                "QuadBroadcast" => code.word(Add, code.word(Andn, Lane, 3), which),
                "QuadSwap" => code.word(Xor, Lane, code.word(Add, which, 1)),
                "RotateKHR" => code.word(And, code.word(Add, Lane, which), u64::from(r.subgroup_size) - 1),
                _ => return unknown(""),
            };
            return read_lane(code, &r.plain(value)?, from, active());
        }
        (_, &[operation, value, ref cluster @ ..]) => {
            let (lanes, value) = (code.wide(And, partners(r, operation, cluster)?, active()), r.plain(value)?);
            return reduce(r, name, &value, lanes);
        }
        _ => return unknown(""),
    }])
}
