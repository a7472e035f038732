//! `mbarrier`, within one block and without a count of bytes in flight.

use super::lifter::{Lifted, Lifter, unknown};
use super::types::Type;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::lift::{ArrivalBarrier, Build};

fn address(p: &mut Lifter) -> Lifted<Operand> {
    p.effects.knows_lanes = true;
    p.ignore(&["b64", "cta", "cluster", "acquire", "release", "relaxed", "noComplete"]);
    let window = p.window();
    p.pointer(window)
}

/// `cp.async.mbarrier.arrive`. The copies are done at once, and so is the arrival.
pub fn after_copies(p: &mut Lifter) -> Lifted {
    p.ignore(&["async", "mbarrier", "arrive"]);
    let (is_expected, pointer) = (p.flag("noinc"), address(p)?);
    let barrier = ArrivalBarrier { code: p, pointer };
    if !is_expected {
        barrier.expect_one_more();
    }
    barrier.arrive(Imm(1));
    Ok(())
}

pub fn on_barrier(p: &mut Lifter) -> Lifted {
    let verb = p.take(Some).unwrap_or_default();
    match verb {
        "init" => {
            let (pointer, expected) = (address(p)?, p.source(Type::WORD)?);
            ArrivalBarrier { code: p, pointer }.initialize(expected);
            p.require_alignment(pointer, 8);
            Ok(())
        }
        "inval" => address(p).map(drop),
        "arrive" | "arrive_drop" => {
            let (dest, pointer, count) = (p.field()?, address(p)?, p.optional_source(Type::WORD)?.unwrap_or(Imm(1)));
            let barrier = ArrivalBarrier { code: p, pointer };
            if verb == "arrive_drop" {
                barrier.drop_out(count);
            }
            p.write(dest, barrier.arrive(count), Type::bits(64))
        }
        "test_wait" | "try_wait" => {
            let (is_parity, dest, pointer) = (p.flag("parity"), p.field()?, address(p)?);
            let given = p.source(Type::bits(if is_parity { 32 } else { 64 }))?;
            let state = if is_parity { p.word(Shl, given, 31) } else { p.wide(Shr, given, 32) };
            // How long it may be suspended.
            p.optional_source(Type::WORD)?;
            p.write(dest, ArrivalBarrier { code: p, pointer }.has_left(state), Type::PREDICATE)
        }
        _ => unknown(""),
    }
}
