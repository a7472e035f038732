//! Votes, shuffles and reductions, among the lanes that are active.

use super::decoder::{Decoded, Decoder, ONE, Slot, Unknown, ZERO};
use super::statement::File;
use crate::format::ptx::LANES;
use crate::kernel::Opcode::*;
use crate::kernel::{Collective, Operand};
use crate::lift::{Bits, Build, Shuffle, Unit};

/// `VOTE` and `VOTEU`: the ballot, if there is a register for it, and whether all, any or all alike voted.
pub fn vote(d: &mut Decoder) -> Decoded {
    let (all, none) = d.required(&[("ALL", (true, false)), ("ANY", (false, false)), ("EQ", (true, true))])?;
    let mask = if d.at_predicate() { None } else { Some(d.dest()?) };
    let outcome = d.predicate_dest()?;
    let uniform = std::mem::take(&mut d.uniform);
    let condition = d.predicate()?;
    d.uniform = uniform;
    let ballot = match mask {
        // This is `activemask`, with which each of a kernel's mask-reading operations starts.
        Some(_) if condition == ONE => {
            let active = d.stream.on(Unit::Vector).across(Collective::Activemask, []);
            if uniform { d.ballot(ONE) } else { active }
        }
        _ => d.ballot(condition),
    };
    d.write_with(outcome, |d| {
        if !all {
            return d.word(Ne, ballot, 0);
        }
        let active = d.ballot(ONE);
        let (everyone, nobody) = (d.word(Eq, ballot, active), if none { d.word(Eq, ballot, 0) } else { ZERO });
        d.op(Or, 1, [everyone, nobody])
    });
    mask.map_or(Ok(()), |mask| d.write(mask, ballot))
}

/// `SHFL`, as PTX defines `shfl.sync`. What it reads from an inactive lane is undefined.
pub fn shuffle(d: &mut Decoder) -> Decoded {
    let modes = [("IDX", Shuffle::Index), ("UP", Shuffle::Up), ("DOWN", Shuffle::Down), ("BFLY", Shuffle::Butterfly)];
    let (mode, predicate, dest) = (d.required(&modes)?, d.predicate_dest()?, d.dest()?);
    let (value, offset, bounds) = (d.source()?, d.source()?, d.source()?);
    let (lane, in_range) = d.shuffled_lane(mode, offset, bounds);
    d.write(predicate, in_range)?;
    let (read, is_active) = (d.across(Collective::Readlane, [value, lane]), d.has_lane(d.ballot(ONE), lane));
    d.write(dest, d.select(32, is_active, read, Operand::Undef))
}

/// `R2UR`: the lowest active lane's value. A predicate says of each lane whether its own is another.
pub fn to_uniform(d: &mut Decoder) -> Decoded {
    let differs = if d.at_predicate() { Some(d.register(&[File::Predicate])?) } else { None };
    let (dest, own) = (d.dest()?, d.register(&[File::Lane]).map(|source| d.read(source))?);
    let first = d.across(Collective::Readfirst, [own]);
    d.write(dest, first)?;
    let Some(differs) = differs else { return Ok(()) };
    d.uniform = false;
    let before = if d.flag("OR") { d.read(differs) } else { ZERO };
    d.write(differs, d.either(before, d.word(Ne, own, first)))
}

/// `REDUX`
pub fn reduce(d: &mut Decoder) -> Decoded {
    let signed = d.flag("S32");
    let (least, most) =
        if signed { ((Min, 0x7fff_ffff), (Max, 0x8000_0000)) } else { ((Minu, 0xffff_ffff), (Maxu, 0)) };
    let choices = [("SUM", (Add, 0)), ("OR", (Or, 0)), ("XOR", (Xor, 0)), ("MIN", least), ("MAX", most)];
    let (opcode, neutral): (_, u64) = d.choice(&choices).unwrap_or((And, 0xffff_ffff));
    let (dest, source, active) = (d.dest()?, d.register(&[File::Lane])?, d.ballot(ONE));
    let (source, mut result) = (d.read(source), neutral.into());
    for lane in 0..u64::from(LANES) {
        let value = d.across(Collective::Readlane, [source, lane.into()]);
        result = d.word(opcode, result, d.select(32, d.word(And, active, 1 << lane), value, neutral.into()));
    }
    d.write(dest, result)
}

/// `MATCH.ANY`: the active lanes that have this lane's value. `MATCH.ALL`: all of them if that is all, and else none.
pub fn matching(d: &mut Decoder) -> Decoded {
    let (wants_all, width) = (d.required(&[("ANY", false), ("ALL", true)])?, if d.flag("U64") { 64 } else { 32 });
    let (all_agree, dest) = (d.optional_predicate_dest()?, d.dest()?);
    let (own, active, mut alike) = (d.sized_source(width)?, d.across(Collective::Activemask, []), ZERO);
    for lane in 0..u64::from(LANES) {
        let is_equal = d.op(Eq, width, [own, d.across(Collective::Readlane, [own, lane.into()])]);
        alike = d.word(Or, alike, d.word(Shl, is_equal, lane));
    }
    let alike = d.word(And, alike, active);
    if !wants_all {
        return if all_agree.number.is_none() {
            d.write(dest, alike)
        } else {
            Err(Unknown("with a predicate result".into()))
        };
    }
    let holds = d.word(Eq, alike, active);
    d.write(all_agree, holds)?;
    d.write(dest, d.select(32, holds, active, ZERO))
}

/// What `BAR.RED` leaves for `B2R.RESULT`.
pub const BARRIER_COUNT: Slot = Slot::Hidden("barrier.count");
pub const BARRIER_WANTS_NONE: Slot = Slot::Hidden("barrier.wants_none");

/// `B2R.RESULT`
pub fn barrier_result(d: &mut Decoder) -> Decoded {
    let ((), count, vote) = (d.required(&[("RESULT", ())])?, d.dest()?, d.optional_predicate_dest()?);
    let counted = d.slot(BARRIER_COUNT).into();
    d.write(count, counted)?;
    d.write(vote, d.word(Xor, d.word(Ne, counted, 0), d.slot(BARRIER_WANTS_NONE)))
}
