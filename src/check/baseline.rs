//! The reference's run on one input.

use std::sync::OnceLock;

use super::reachable::Reachable;
use super::{Run, Settings};
use crate::kernel::{Interface, Verdict};
use crate::reference::Reference;
use crate::warp::{Ending, Sharing};

pub struct Baseline {
    pub input: Interface,
    /// Whether the file itself gives this input. Only then do `ensure` lines and the kernel's own failures count.
    pub is_declared: bool,
    pub run: Run,
    /// What its other schedules give, once that has been asked.
    pub reachable: OnceLock<Reachable>,
    pub can_hang: OnceLock<bool>,
}

impl Baseline {
    pub fn new(reference: &Reference, input: Interface, is_declared: bool, settings: &Settings) -> Baseline {
        let mut warp = reference.warp(&input);
        warp.sharing = Some(Sharing::new(&warp.data.memory, Default::default()));
        (warp.schedule.lanes, warp.schedule.frozen) = (settings.schedule.lanes, settings.schedule.frozen);
        let run = Run::of_reference(reference, warp, settings.source_steps(is_declared));
        Baseline { input, is_declared, run, reachable: OnceLock::new(), can_hang: OnceLock::new() }
    }

    /// Whether two lanes touched one location, one of them with a write. If not, no schedule gives another result.
    pub fn shares_memory(&self) -> bool {
        self.run.warp.sharing.as_ref().is_some_and(|sharing| sharing.found)
    }

    /// Why nothing can be learnt from this input, if so.
    pub fn flaw(&self) -> Option<&'static str> {
        match &self.run.ending {
            Ending::OutOfSteps => Some("the source hit the step bound (--max-steps)"),
            Ending::Trapped(trap) if trap.verdict == Verdict::Unknown => Some("the source hit the limit on call depth"),
            Ending::Trapped(_) if !self.is_declared => Some("the source has undefined behaviour"),
            _ if self.run.hangs() && !self.is_declared => Some("the source never ends"),
            _ => None,
        }
    }
}
