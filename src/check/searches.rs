//! Which searches a check makes besides its single runs, and what it says of them.

use serde::Serialize;

use crate::explore::{self, Bound, Size};

#[derive(Clone, Debug)]
pub struct Searches {
    pub all_schedules: bool,
    pub all_paths: bool,
    /// The lanes of a proof over all paths.
    pub path_lanes: u32,
    pub explore: explore::Settings,
}

impl Default for Searches {
    fn default() -> Searches {
        Searches { all_schedules: false, all_paths: false, path_lanes: 3, explore: explore::Settings::default() }
    }
}

impl Searches {
    /// What a plain check spends on the orders of accesses, on the file's own input. Other inputs get a sixteenth.
    const PLAIN_STATES: u64 = 4096;
    /// What it spends on the reference, whose states are cheaper, and which is searched once for all machines.
    const PLAIN_REFERENCE_STATES: u64 = 50_000;

    fn within(&self, plain_states: u64, is_declared: bool) -> explore::Settings {
        let plain_states = if is_declared { plain_states } else { plain_states / 16 };
        let most = if self.all_schedules { u64::MAX } else { plain_states };
        explore::Settings { max_states: self.explore.max_states.min(most), ..self.explore.clone() }
    }

    pub(super) fn for_machine(&self, is_declared: bool) -> explore::Settings {
        self.within(Searches::PLAIN_STATES, is_declared)
    }

    pub(super) fn for_reference(&self, is_declared: bool) -> explore::Settings {
        self.within(Searches::PLAIN_REFERENCE_STATES, is_declared)
    }

    /// The options that ask for these searches, each after a space.
    pub fn flags(&self) -> String {
        let lanes = (self.all_paths && self.path_lanes != 3).then(|| format!(" --lanes {}", self.path_lanes));
        let flags = [self.all_schedules.then_some(" --all-schedules"), self.all_paths.then_some(" --all-paths")];
        flags.into_iter().chain([lanes.as_deref()]).flatten().collect()
    }
}

/// On how many schedules a kernel hangs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Hangs {
    Always,
    Sometimes,
    /// No schedule that finishes was found, but not all were searched.
    Perhaps,
}

/// The searches behind one verdict.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Searched {
    pub states: u64,
    pub transitions: u64,
    /// The most that one search held.
    pub bytes: u64,
    /// The bound at which one of them gave up.
    #[serde(serialize_with = "in_words")]
    pub bound: Option<Bound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hangs: Option<Hangs>,
    /// The reference's moves on the way to a failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stem: Vec<String>,
    /// The moves that then repeat for ever.
    #[serde(rename = "loop", skip_serializing_if = "Vec::is_empty")]
    pub lap: Vec<String>,
}

fn in_words<S: serde::Serializer>(bound: &Option<Bound>, serializer: S) -> Result<S::Ok, S::Error> {
    bound.map(|bound| bound.to_string()).serialize(serializer)
}

impl Searched {
    pub(super) fn add(&mut self, size: Size, bound: Option<Bound>) {
        self.states += size.states;
        self.transitions += size.transitions;
        self.bytes = self.bytes.max(size.bytes);
        self.bound = self.bound.or(bound);
    }
}
