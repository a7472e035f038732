//! All that the reference can do on one input: the memory that it can end with, and whether it can hang.

use rustc_hash::FxHashSet;

use crate::explore::interleavings::{Judged, interleavings};
use crate::explore::{Bound, Fairness, Progress, Settings};
use crate::kernel::Interface;
use crate::reference::Reference;
use crate::warp::{Ending, Memory};

pub struct Reachable {
    memories: Vec<Memory>,
    /// The bytes of those that have no undefined bit.
    exact: FxHashSet<Vec<u8>>,
    /// Why there may be more, if so.
    doubt: Option<String>,
    /// Whether some schedule has undefined behaviour.
    pub can_trap: bool,
}

fn fair(settings: Settings) -> Settings {
    Settings { progress: Progress::Fair, fairness: Fairness::Weak, ..settings }
}

/// Whether independent lanes were seen to hang under fair scheduling.
pub fn can_hang(reference: &Reference, input: &Interface, settings: Settings) -> bool {
    let found = interleavings(reference, input, &fair(settings), Judged::Ensures, &mut |_| false);
    found.witness.is_some_and(|witness| matches!(witness.ending, Ending::Stuck | Ending::Repeats { .. }))
}

fn is_defined(memory: &Memory) -> bool {
    memory.shadow.iter().all(|&byte| byte == 0)
}

impl Reachable {
    pub fn of(reference: &Reference, input: &Interface, settings: Settings) -> Reachable {
        let (mut memories, mut exact, mut bytes) = (Vec::new(), FxHashSet::default(), 0);
        let most = settings.max_megabytes;
        let found = interleavings(reference, input, &fair(settings), Judged::Memory, &mut |memory| {
            if !is_defined(memory) || exact.insert(memory.bytes.clone()) {
                memories.push(memory.clone());
                bytes += 4 * memory.bytes.len() as u64 + 64 * memory.extents.len() as u64;
            }
            bytes >> 20 >= most
        });
        let ending = found.witness.map(|witness| witness.ending);
        let can_trap = matches!(ending, Some(Ending::Trapped(_)));
        let doubt = match ending {
            Some(Ending::Trapped(trap)) => {
                Some(format!("a schedule of the source on which, in {}, {}", trap.lanes, trap.message))
            }
            Some(Ending::Finished) => Some(Bound::Megabytes(most).to_string()),
            _ => found.bound.map(|bound| bound.to_string()),
        };
        Reachable { memories, exact, doubt, can_trap }
    }

    /// Whether the reference can end with `memory`, or why that is not known.
    pub fn includes(&self, memory: &Memory) -> Result<bool, String> {
        let is_laid_out_alike = self.memories.first().is_some_and(|first| first.extents == memory.extents);
        let is_found = (is_laid_out_alike && is_defined(memory) && self.exact.contains(&memory.bytes))
            || self.memories.iter().any(|source| memory.first_difference(source).is_none());
        match &self.doubt {
            Some(doubt) if !is_found => Err(format!(
                "lanes share memory, and the search for an order of independent lanes with this result stopped at {doubt}"
            )),
            _ => Ok(is_found),
        }
    }
}
