//! Breadth-first search, which keeps every state and every edge.
//!
//! States are numbered as they are found, so a lower number is never farther from the start. Whatever
//! a search finds in the part that it has expanded is real, also when it stops at a bound.

use std::ops::Range;

use super::store::Store;
use super::{Bound, Settings, Size};

/// A transition system whose states are byte strings.
pub trait System {
    /// What it notes on each edge.
    type Label: Copy;

    /// Adds the edges out of `state`, in the same order each time.
    fn expand(&mut self, state: &[u8], graph: &mut Graph<Self::Label>) -> Result<(), Stop>;

    /// The memory that its own tables take.
    fn size_in_bytes(&self) -> usize;
}

/// Why a search ends early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Bound(Bound),
    /// The system has found what it was looking for, in the state being expanded.
    Found,
}

/// An edge's place among all edges.
pub type Edge = usize;

pub struct Graph<L> {
    pub states: Store,
    /// Where the edges of each expanded state start, and where the last one's end.
    starts: Vec<u32>,
    targets: Vec<u32>,
    labels: Vec<L>,
    pub stop: Option<Stop>,
    settings: Settings,
    steps: u64,
    next_look: u64,
    /// The system's tables, when they were last measured.
    other_bytes: usize,
    most_bytes: u64,
    watched_at: u64,
}

/// Numbers and offsets have 32 bits.
const MOST_MEGABYTES: u64 = 3900;
const STEPS_BETWEEN_LOOKS: u64 = 1 << 10;
const STEPS_BETWEEN_REPORTS: u64 = 1 << 22;

impl<L: Copy> Graph<L> {
    pub fn search(system: &mut impl System<Label = L>, start: &[u8], settings: &Settings) -> Graph<L> {
        let mut graph = Graph {
            states: Store::new(),
            starts: Vec::with_capacity(64),
            targets: Vec::with_capacity(256),
            labels: Vec::with_capacity(256),
            stop: None,
            settings: settings.clone(),
            steps: 0,
            next_look: 0,
            other_bytes: 0,
            most_bytes: 0,
            watched_at: 0,
        };
        graph.starts.push(0);
        graph.states.intern(start);
        let mut state = Vec::new();
        while graph.stop.is_none() && (graph.current() as usize) < graph.states.len() {
            state.clear();
            state.extend_from_slice(graph.states.get(graph.current()));
            graph.other_bytes = system.size_in_bytes();
            match system.expand(&state, &mut graph) {
                Ok(()) => graph.starts.push(graph.targets.len() as u32),
                Err(stop) => graph.stop = Some(stop),
            }
        }
        graph.most_bytes = graph.size().bytes;
        graph.states.forget_table();
        if let Some(watch) = settings.watch.filter(|_| graph.watched_at > 0) {
            watch(None);
        }
        graph
    }

    /// The state being expanded. After the search, the first that was not expanded in full.
    pub fn current(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// Adds an edge out of the current state.
    #[inline]
    pub fn add(&mut self, label: L, target: &[u8]) -> Result<(), Stop> {
        self.targets.push(self.states.intern(target));
        self.labels.push(label);
        if self.states.len() as u64 > self.settings.max_states {
            return Err(Stop::Bound(Bound::States(self.settings.max_states)));
        }
        self.spend(1 + target.len() as u64 / 32)
    }

    /// Adds an edge from the current state to itself.
    #[inline]
    pub fn add_loop(&mut self, label: L) -> Result<(), Stop> {
        self.targets.push(self.current());
        self.labels.push(label);
        self.spend(1)
    }

    /// Counts memory that the system's tables have just taken.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), Stop> {
        self.other_bytes += bytes;
        self.spend(bytes as u64 / 32)
    }

    /// Counts work against the bounds.
    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.steps += steps;
        if self.steps < self.next_look { Ok(()) } else { self.look() }
    }

    #[cold]
    fn look(&mut self) -> Result<(), Stop> {
        self.next_look = self.steps + STEPS_BETWEEN_LOOKS;
        let (size, megabytes) = (self.size(), self.settings.max_megabytes.min(MOST_MEGABYTES));
        if let Some(watch) = self.settings.watch.filter(|_| self.steps >= self.watched_at + STEPS_BETWEEN_REPORTS) {
            self.watched_at = self.steps;
            watch(Some(size));
        }
        if size.bytes > megabytes << 20 {
            Err(Stop::Bound(Bound::Megabytes(megabytes)))
        } else if self.steps > self.settings.max_steps() {
            Err(Stop::Bound(Bound::Steps(self.settings.max_steps())))
        } else if self.settings.deadline.is_some_and(|deadline| std::time::Instant::now() > deadline) {
            Err(Stop::Bound(Bound::Time))
        } else {
            Ok(())
        }
    }

    pub fn size(&self) -> Size {
        let edges = self.targets.len() * (4 + size_of::<L>()) + 4 * self.starts.len();
        let bytes = (self.states.size_in_bytes() + edges + self.other_bytes) as u64;
        Size {
            states: self.states.len() as u64,
            transitions: self.targets.len() as u64,
            bytes: bytes.max(self.most_bytes),
        }
    }

    pub fn bound(&self) -> Option<Bound> {
        match self.stop {
            Some(Stop::Bound(bound)) => Some(bound),
            _ => None,
        }
    }

    /// None for a state that was not expanded in full.
    #[inline]
    pub fn edges(&self, state: u32) -> Range<Edge> {
        match self.starts.get(state as usize..state as usize + 2) {
            Some(&[start, end]) => start as Edge..end as Edge,
            _ => 0..0,
        }
    }

    pub fn source(&self, edge: Edge) -> u32 {
        self.starts.partition_point(|&start| start as Edge <= edge) as u32 - 1
    }

    #[inline]
    pub fn target(&self, edge: Edge) -> u32 {
        self.targets[edge]
    }

    #[inline]
    pub fn label(&self, edge: Edge) -> L {
        self.labels[edge]
    }

    /// Gives a shortest path from the start to any state.
    pub fn stems(&self) -> impl Fn(u32) -> Vec<Edge> {
        // The edge that found a state is the first one to it.
        let mut found_by = vec![0];
        for (edge, &target) in (0u32..).zip(&self.targets) {
            if target as usize == found_by.len() {
                found_by.push(edge);
            }
        }
        move |state| {
            let edge_to = |state: u32| (state != 0).then(|| found_by[state as usize] as Edge);
            let mut stem: Vec<Edge> =
                std::iter::successors(edge_to(state), |&edge| edge_to(self.source(edge))).collect();
            stem.reverse();
            stem
        }
    }
}
