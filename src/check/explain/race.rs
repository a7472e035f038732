//! Puts a data race into words.

use crate::check::judge::Baseline;
use crate::check::outcome::{Outcome, Side, Witness};
use crate::kernel::{Space, Verdict};
use crate::run::{Run, Runner};
use crate::warp::{Conflict, Touch};

/// `is_shown` says that another order was seen to give other memory.
pub fn explain_race(own: &Runner, baseline: &Baseline, run: &Run, conflict: &Conflict, is_shown: bool) -> Outcome {
    let (seating, memory) = (&run.warp.seating, &run.warp.data.memory);
    let place = memory.describe(conflict.pointer);
    let did = |touch: &Touch| {
        let verb = match (touch.is_atomic, touch.writes) {
            (true, _) => "updates",
            (false, true) => "writes",
            (false, false) => "reads",
        };
        format!("{} {verb}", seating.name_thread(touch.thread))
    };
    let (earlier, later) = (did(&conflict.earlier), did(&conflict.later));
    let is_shared = memory.split(conflict.pointer).is_some_and(|(id, _)| memory.extents[id].space == Space::Shared);
    let space = if is_shared { "shared" } else { "global" };
    let message = format!("{earlier} {place} in {space} memory, {later} it, and nothing orders the two");
    let mut outcome = Outcome::new(&baseline.input.name, own.machine(), Verdict::Race, message);
    if conflict.earlier.line.number() == conflict.later.line.number() {
        outcome.point_at(Side::Before, conflict.later.line, format!("{earlier} {place} here, and {later} it"));
    }
    outcome.point_at(Side::Before, conflict.later.line, format!("{later} {place}"));
    outcome.point_at(Side::Before, conflict.earlier.line, format!("{earlier} {place}"));

    let [one, other] = [conflict.earlier, conflict.later].map(|touch| (touch.thread / seating.stride) as usize);
    if one == other && conflict.lines()[0] != conflict.lines()[1] {
        outcome.notes.push(
            "Both are in one warp. Lockstep orders them, but since Volta it takes a warp sync or a barrier.".into(),
        );
    } else if seating.seat(one).group != seating.seat(other).group {
        outcome.notes.push("They are in different groups, which no barrier orders.".into());
    }
    if is_shown {
        outcome.notes.push("Another order of the threads gives other memory.".into());
    }
    outcome.kernel_to_blame = own.kernel().is_some();
    let (input, schedule) = (baseline.input.clone(), run.warp.schedule.clone());
    outcome.witness = Some(Box::new(Witness { input, schedule, is_in_file: baseline.is_declared() }));
    outcome
}
