//! Reading the masks of a `syncwarp`, and other values that can differ between lanes.

use smallvec::SmallVec;

use super::{Domain, Mask, Trap, Trapped};
use crate::kernel::Operand;

/// The `active` lanes, grouped by what they hold in `value`. The lowest lane's group is first.
pub fn group_by_value(value: Operand, active: Mask, domain: &mut dyn Domain) -> Trapped<SmallVec<[(u64, Mask); 2]>> {
    let mut groups = SmallVec::new();
    let mut rest = active;
    while let Some(lane) = rest.lowest() {
        let bits = domain.read(value, lane)?;
        let lanes = domain.equals(value, 64, bits, rest)? | Mask::lane(lane);
        groups.push((bits, lanes));
        rest -= lanes;
    }
    Ok(groups)
}

/// For each mask that the `active` lanes give to a sync: the mask, and the lanes that gave it.
pub fn sync_groups(mask: Operand, active: Mask, domain: &mut dyn Domain) -> Trapped<SmallVec<[(Mask, Mask); 2]>> {
    let all = domain.lanes();
    let check = |(bits, lanes): (u64, Mask)| match lanes - Mask(bits) {
        Mask::NONE => Ok((Mask(bits) & all, lanes)),
        outside => Err(Trap::fault(outside, format!("a lane is not in the mask {bits:#x} of its own syncwarp"))),
    };
    group_by_value(mask, active, domain)?.into_iter().map(check).collect()
}

/// The `live` lanes that a sync needs and that are not there with the same mask. In lockstep they never come.
pub fn missing_at_sync(mask: Operand, active: Mask, live: Mask, domain: &mut dyn Domain) -> Trapped<Mask> {
    let groups = sync_groups(mask, active, domain)?;
    Ok(groups.into_iter().fold(Mask::NONE, |missing, (mask, lanes)| missing | ((mask & live) - lanes)))
}
