//! Votes, shuffles and reductions, among the lanes that are active.

use super::decoder::{Decoded, Decoder, ONE, ZERO};
use super::statement::File;
use crate::kernel::Opcode::*;
use crate::kernel::{Collective, Op, Operand};

/// `VOTE` and `VOTEU`: the ballot, if there is a register for it, and whether all, any or all alike voted.
pub fn vote(d: &mut Decoder) -> Decoded {
    let (all, none) = d.required(&[("ALL", (true, false)), ("ANY", (false, false)), ("EQ", (true, true))])?;
    let (mask, outcome) = ((!d.at_predicate()).then(|| d.dest()).transpose()?, d.predicate_dest()?);
    let uniform = std::mem::take(&mut d.uniform);
    let condition = d.predicate()?;
    d.uniform = uniform;
    let ballot = match mask {
        // This is `activemask`, with which each of a kernel's mask-reading operations starts.
        Some(_) if condition == ONE => {
            let active = d.temporary(false);
            d.ops.push(Op::collective(active, Collective::Activemask, &[]));
            if uniform { d.ballot(ONE) } else { active.into() }
        }
        _ => d.ballot(condition),
    };
    d.write_with(outcome, |d| {
        if !all {
            return d.word(Ne, ballot, 0);
        }
        let active = d.ballot(ONE);
        let (everyone, nobody) = (d.word(Eq, ballot, active), if none { d.word(Eq, ballot, 0) } else { ZERO });
        d.op(Or, 1, &[everyone, nobody])
    });
    mask.map_or(Ok(()), |mask| d.write(mask, ballot))
}

/// `SHFL`, as PTX defines `shfl.sync`. What it reads from an inactive lane is undefined.
pub fn shuffle(d: &mut Decoder) -> Decoded {
    let mode = d.required(&[("IDX", Or), ("UP", Sub), ("DOWN", Add), ("BFLY", Xor)])?;
    let (in_range, dest, value, offset, bounds) =
        (d.predicate_dest()?, d.dest()?, d.source()?, d.source()?, d.source()?);
    let [offset, clamp, segment] =
        [(offset, 0), (bounds, 0), (bounds, 8)].map(|(word, at)| d.field_of(word, at, 5, false));
    let (first, within) = (d.word(And, Operand::Lane, segment), d.word(Andn, clamp, segment));
    let bound = d.word(Or, first, within);
    let (start, offset) = if mode == Or { (first, d.word(Andn, offset, segment)) } else { (Operand::Lane, offset) };
    let wanted = d.word(mode, start, offset);
    let allowed = if mode == Sub { d.word(Le, bound, wanted) } else { d.word(Le, wanted, bound) };
    d.write(in_range, allowed)?;
    let (source, read) = (d.select(allowed, wanted, Operand::Lane), d.temporary(false));
    d.ops.push(Op::collective(read, Collective::Readlane, &[value, source]));
    let active = d.ballot(ONE);
    let shifted = d.word(Shr, active, source);
    let is_active = d.word(And, shifted, 1);
    d.write_with(dest, |d| d.select(is_active, read.into(), Operand::Undef));
    Ok(())
}

/// `R2UR`: the lowest active lane's value.
pub fn to_uniform(d: &mut Decoder) -> Decoded {
    let (dest, source, value) = (d.dest()?, d.register(&[File::Lane])?, d.temporary(true));
    let source = d.read(source);
    d.ops.push(Op::collective(value, Collective::Readfirst, &[source]));
    d.write(dest, value.into())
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
    for lane in 0..u64::from(d.launch.interface.lanes) {
        let (value, is_active) = (d.temporary(true), d.word(And, active, 1 << lane));
        d.ops.push(Op::collective(value, Collective::Readlane, &[source, lane.into()]));
        let value = d.select(is_active, value.into(), neutral.into());
        result = d.word(opcode, result, value);
    }
    d.write(dest, result)
}
