//! Votes and shuffles of defined values.

use super::lanes::{Active, Wide, WideColumn, fetch};
use super::words::test;
use crate::kernel::{Collective, Dest, Operand};
use crate::warp::{Mask, Registers, Value, Warp};

impl Warp {
    /// Gives the lanes that are left, which are none, or `None` if it has done nothing.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline]
    pub(super) fn collective_together<const N: usize>(
        &mut self,
        dest: Dest,
        collective: Collective,
        [value, from]: [Operand; 2],
        lanes: &Active<N>,
    ) -> Option<Mask> {
        let (registers, active) = (&mut self.data.registers, lanes.mask);
        match (collective, dest) {
            (Collective::Ballot, Dest::Warp(dest)) => {
                registers.warp[dest] = Value::of(test(registers, value, active)?.0)
            }
            (Collective::Ballot, Dest::Reg(_)) => {
                let holds = test(registers, value, active)?;
                lanes.write(registers, dest, &[Wide::splat(holds.0); N]);
                self.note_meeting(active);
            }
            (Collective::Poll, Dest::Reg(_)) => {
                let holds = test(registers, value, self.lanes)?;
                lanes.write(registers, dest, &[Wide::splat(holds.0); N]);
            }
            (Collective::Shuffle | Collective::Readlane, Dest::Reg(_)) => {
                let is_shuffle = collective == Collective::Shuffle;
                let results =
                    shuffled(registers, value, from, active, if is_shuffle { active } else { Mask(u64::MAX) })?;
                lanes.write(registers, dest, &results);
                self.log.read_unwritten = true;
                if is_shuffle {
                    self.note_meeting(active);
                }
            }
            _ => return None,
        }
        Some(Mask::NONE)
    }
}

/// For each `active` lane, the `value` of the lane that it names in `from`, or 0 if that one is not `readable`.
#[target_feature(enable = "avx2,fma,popcnt")]
#[inline(never)]
fn shuffled<const N: usize>(
    registers: &Registers,
    value: Operand,
    from: Operand,
    active: Mask,
    readable: Mask,
) -> Option<[Wide; N]> {
    if (registers.tainted(from) & active).any() {
        return None;
    }
    let values = WideColumn::<N>::of(&fetch(registers, value, 64));
    let from = WideColumn::<N>::of(&fetch(registers, from, 6));
    let (mut results, mut read) = (WideColumn::ZERO, Mask::NONE);
    for lane in active.iter() {
        let from = from.get(lane) as u32;
        if readable.has(from) {
            results.set(lane, values.get(from));
            read |= Mask::lane(from);
        }
    }
    (Mask::first(8 * N as u32) - registers.tainted(value)).covers(read).then(|| results.chunks())
}
