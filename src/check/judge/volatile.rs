//! Volatile accesses are observed one by one, in each lane's order.

use crate::kernel::Space;
use crate::warp::{Access, Warp};

/// One lane's first volatile access that the source and the output do not share. Either side may have none left.
#[derive(Clone, Copy)]
pub struct VolatileDifference {
    pub lane: u32,
    pub right: Option<Access>,
    pub made: Option<Access>,
    /// Whether all that differs is the value that is stored.
    pub is_in_value: bool,
}

/// Of a list that was cut short, only its start is compared.
pub fn first_volatile_difference(source: &Warp, output: &Warp) -> Option<VolatileDifference> {
    let (theirs, ours) = (source.log.volatiles.as_ref()?, output.log.volatiles.as_ref()?);
    let mut in_value = None;
    let mut lanes: Vec<u32> = theirs.iter().chain(ours).map(|access| access.lane).collect();
    lanes.sort_unstable();
    lanes.dedup();
    for lane in lanes {
        let [mut theirs, mut ours] = [theirs, ours].map(|all| all.iter().copied().filter(move |it| it.lane == lane));
        loop {
            match (theirs.next(), ours.next()) {
                (None, None) => break,
                (None, _) if source.log.truncated => break,
                (_, None) if output.log.truncated => break,
                (Some(right), Some(made)) if place(source, &right) == place(output, &made) => {
                    if right.written.zip(made.written).is_some_and(|(right, made)| !made.refines(right)) {
                        let (right, made) = (Some(right), Some(made));
                        in_value.get_or_insert(VolatileDifference { lane, right, made, is_in_value: true });
                    }
                }
                (right, made) => return Some(VolatileDifference { lane, right, made, is_in_value: false }),
            }
        }
    }
    in_value
}

/// What an access is, but for its value. Each side lays out its private and shared memory for itself.
fn place<'w>(warp: &'w Warp, access: &Access) -> (Option<(&'w str, i64)>, u8, bool) {
    let memory = &warp.data.memory;
    let named = memory.split(access.pointer).and_then(|(buffer, offset)| {
        let extent = &memory.extents[buffer];
        matches!(extent.space, Space::Global | Space::Input).then_some((&*extent.name, offset))
    });
    (named, access.width, access.written.is_some())
}
