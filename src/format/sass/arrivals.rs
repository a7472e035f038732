//! The instructions of an `mbarrier`. Ampere has two, and sets and reads its words with plain accesses. Hopper does all
//! with `SYNCS`, so its own layout shows only in the first value.

use super::decoder::{Decoded, Decoder, ONE, Unknown, ZERO};
use super::memory::{Window, pointer};
use super::statement::File;
use crate::kernel::Opcode::*;
use crate::lift::{ArrivalBarrier, Build, Effect};

/// `ATOMS.ARRIVE.64`
pub fn arrive_on_ampere(d: &mut Decoder) -> Decoded {
    let ((), dest, pointer) = (d.required(&[("64", ())])?, d.dest()?, pointer(d, Window::Shared)?);
    d.write_pair(dest, ArrivalBarrier { code: d, pointer }.arrive(ONE))
}

/// `SYNCS.EXCH`, which runs once for the warp. Its first word has 2^20 less the count, from bit 1 up.
fn initialize(d: &mut Decoder) -> Decoded {
    let ((), old, pointer) = (d.required(&[("64", ())])?, d.register(&[File::Uniform])?, pointer(d, Window::Shared)?);
    if old.number.is_some() {
        return Err(Unknown("with a result".into()));
    }
    let state = d.pair()?;
    let missing = d.word(And, d.word(Shr, state, 1), 0xf_ffff);
    let is_plain = d.wide(Eq, state, d.wide(Mul, missing, 1 << 43 | 2));
    d.stay_within(is_plain, "an `mbarrier` is set to a state that is not its first");
    ArrivalBarrier { code: d, pointer }.initialize(d.word(Sub, (1 << 20).into(), missing));
    Ok(())
}

/// `SYNCS.ARRIVE`: `A1T0` is one arrival, and `ART0` as many as its operand. `A0T1` announces a copy in flight.
fn arrive(d: &mut Decoder) -> Decoded {
    d.ignore(&["RED"]);
    let (drops_out, dest, pointer, given) = (d.flag("OPTOUT"), d.dest()?, pointer(d, Window::Shared)?, d.source()?);
    let count = d.required(&[("A1T0", ONE), ("ART0", given), ("A0T1", ZERO)])?;
    let barrier = ArrivalBarrier { code: d, pointer };
    if count == ZERO && dest.number.is_none() {
        barrier.expect_one_more();
        return Ok(());
    }
    if drops_out {
        barrier.drop_out(count);
    }
    d.write_pair(dest, barrier.arrive(count))
}

/// `SYNCS`, and `ARRIVES`, which arrives once a thread's copies are done.
pub fn decode(d: &mut Decoder) -> Decoded {
    d.ignore(&["TRANS64"]);
    if d.flag("LDGSTSBAR") {
        d.ignore(&["64", "TRANSCNT", "ARVCNT"]);
        let pointer = pointer(d, Window::Shared)?;
        ArrivalBarrier { code: d, pointer }.arrive(ONE);
        Ok(())
    } else if d.flag("PHASECHK") {
        d.ignore(&["TRYWAIT"]);
        let (dest, pointer, state) = (d.predicate_dest()?, pointer(d, Window::Shared)?, d.source()?);
        d.write(dest, ArrivalBarrier { code: d, pointer }.has_left(state))
    } else if d.flag("CCTL") {
        d.ignore(&["IV", "IVALL"]);
        d.statement.fields.clear();
        Ok(())
    } else if d.flag("EXCH") {
        initialize(d)
    } else {
        d.required(&[("ARRIVE", ())]).and_then(|()| arrive(d))
    }
}
