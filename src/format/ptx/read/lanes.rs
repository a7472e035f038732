//! Barriers, and what the lanes of a warp ask of each other.

use super::lifter::{Lifted, Lifter, unknown};
use super::types::Type;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm, Lane};
use crate::kernel::{Action, Barrier, Collective, Company, OpKind};
use crate::lift::{Build, Shuffle};

pub fn barrier(p: &mut Lifter) -> Lifted {
    p.effects.knows_lanes = true;
    p.ignore(&["cta"]);
    if p.stem == "bar" && p.flag("warp") && p.flag("sync") {
        let members = p.source(Type::WORD)?;
        p.code.push(OpKind::Sync(members));
        return Ok(());
    }
    let company = if p.stem == "bar" || p.flag("aligned") { Company::Aligned } else { Company::Any };
    if !p.flag("red") {
        let action = p.required(&[("sync", Action::Sync), ("arrive", Action::Arrive)])?;
        let (id, count) = (p.source(Type::WORD)?, p.optional_source(Type::WORD)?);
        let count = count.unwrap_or(Imm(0));
        p.code.require_whole_warps(count);
        p.code.push(Barrier::new(action, company).op(id, count));
        return Ok(());
    }
    let (of, kind, dest, id) = (p.take_type()?, p.take(Some), p.field()?, p.source(Type::WORD)?);
    let count = if p.fields.len() > 1 { p.source(Type::WORD)? } else { Imm(0) };
    p.code.require_whole_warps(count);
    let condition = p.source(Type::PREDICATE)?;
    let votes = |vote| p.result_of(|dest| Barrier::new(Action::Sync, company).counting_op(dest, [id, count, vote]));
    let result = match (kind, of.width) {
        (Some("popc"), 32) => votes(condition),
        (Some("or"), 1) => p.word(Ne, votes(condition), 0),
        (Some("and"), 1) => p.word(Eq, votes(p.not(condition)), 0),
        _ => return unknown(""),
    };
    p.write(dest, result, of)
}

/// The last operand of an instruction with `.sync`. Without that, as before Volta, the active lanes take part.
fn members(p: &mut Lifter) -> Lifted<Option<Operand>> {
    if p.flag("sync") { p.source(Type::WORD).map(Some) } else { Ok(None) }
}

fn required_members(p: &mut Lifter) -> Lifted<Operand> {
    members(p)?.map_or_else(|| unknown(""), Ok)
}

pub fn within_warp(p: &mut Lifter) -> Lifted {
    p.effects.knows_lanes = true;
    let (code, dest) = (p.code, p.field()?);
    let of = if p.stem == "elect" { Type::WORD } else { p.take_type()? };
    let word = |value| code.resize(value, 64, 32);
    match p.stem {
        "activemask" => p.write(dest, word(code.across(Collective::Activemask, [])), of),
        "vote" => {
            let (condition, members, kind) = (p.source(Type::PREDICATE)?, members(p)?, p.take(Some));
            let Some(outcome) = code.vote(kind.unwrap_or_default(), members, condition) else { return unknown("") };
            p.write(dest, code.resize(outcome, 64, of.width), of)
        }
        "shfl" => {
            let (args, members) = (p.sources(Type::WORD)?, members(p)?);
            let Some(mode) = p.take(Shuffle::named) else { return unknown("") };
            let [value, is_in_range] = code.shuffle(mode, members, args);
            p.write_both(dest, (value, Type::WORD), |_| is_in_range)
        }
        "match" => {
            let (wants_all, value) = (p.required(&[("any", false), ("all", true)])?, p.source(of)?);
            let [alike, present] = code.matching_lanes(required_members(p)?, value, of.width);
            let all_agree = p.word(Eq, alike, present);
            let result = if wants_all { p.select(32, all_agree, alike, Imm(0)) } else { alike };
            p.write_both(dest, (result, Type::WORD), |_| all_agree)
        }
        "redux" if of.format().is_none() => {
            let (value, members) = (p.source(Type::WORD)?, required_members(p)?);
            let operation = match p.take(Some).unwrap_or_default() {
                extreme @ ("min" | "max") if !of.is_signed() => format!("u{extreme}"),
                other => other.into(),
            };
            let Some(result) = code.reduce_lanes(&operation, members, value) else { return unknown("") };
            p.write(dest, result, Type::WORD)
        }
        // Which lane is elected is the hardware's choice. We take the lowest.
        "elect" => {
            let present = code.meet(Some(required_members(p)?), Imm(0), 32, |met| met.present());
            let leader = p.op(Ctz, 32, [present]);
            p.write_both(dest, (leader, Type::WORD), |p| p.word(Eq, leader, Lane))
        }
        _ => unknown(""),
    }
}
