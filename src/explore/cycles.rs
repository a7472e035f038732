//! Finds the nearest cycle that a scheduler may follow for ever.
//!
//! Weak fairness allows it in a strongly connected component that has an inner edge, and one for each
//! lane that is owed a turn all through it. Strong fairness allows it where the owed lanes cannot get
//! out by themselves: in a component of their edges that none of their edges leaves.
//!
//! Lanes are told apart by an *actor* number. Under symmetry that is the lane's own part of the state.
//! This is enough, since a lane that never moves keeps its part, and can take the edge of any lane
//! that has the same one.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::graph::{Edge, Graph};

pub type Actors = SmallVec<[u32; 8]>;

/// What a scheduler has to do. By default, nothing.
pub trait Scheduler<L> {
    /// Whether a cycle may take an edge with this label.
    fn allows(&self, _label: L) -> bool {
        true
    }

    /// Whether the actor of an edge with this label is owed a turn, and has no other edge in that state.
    fn is_forced(&self, _label: L) -> bool {
        false
    }

    /// Whether a cycle counts only if no allowed edge leads away from it.
    fn takes_any_way_out(&self) -> bool {
        false
    }

    /// The actors that are owed a turn in `state` and can take it. At most 64.
    fn owed(&self, _state: &[u8]) -> Actors {
        Actors::new()
    }

    /// Who takes the edge with this label out of `state`.
    fn actor(&self, _state: &[u8], _label: L) -> u32 {
        0
    }
}

/// The nearest state on a cycle that `scheduler` may follow for ever, and that cycle.
pub fn nearest<L: Copy>(graph: &Graph<L>, scheduler: &impl Scheduler<L>) -> Option<(u32, Vec<Edge>)> {
    let mut best: Option<(u32, FxHashSet<u32>)> = None;
    components(graph, scheduler, |members, is_member| {
        let first = members.iter().copied().min().unwrap_or(0);
        if best.as_ref().is_none_or(|&(nearest, _)| first < nearest) && can_stay(graph, scheduler, members, is_member) {
            best = Some((first, members.iter().copied().collect()));
        }
    });
    let (start, members) = best?;
    let mut owed = scheduler.owed(graph.states.get(start));
    owed.sort_unstable();
    owed.dedup();
    Some((start, Lap { graph, scheduler, members, owed }.from(start)?))
}

fn can_stay<L: Copy>(
    graph: &Graph<L>,
    scheduler: &impl Scheduler<L>,
    members: &[u32],
    is_member: &dyn Fn(u32) -> bool,
) -> bool {
    let allowed = |state| graph.edges(state).filter(|&edge| scheduler.allows(graph.label(edge)));
    let inner = |state| allowed(state).filter(|&edge| is_member(graph.target(edge)));
    // Most components are one state, in which some lanes spin and another can go on.
    if let [only] = *members
        && allowed(only).any(|edge| graph.target(edge) != only && scheduler.is_forced(graph.label(edge)))
    {
        return false;
    }
    if inner(members[0]).next().is_none() {
        return false;
    }
    if scheduler.takes_any_way_out() {
        return members.iter().all(|&state| allowed(state).all(|edge| is_member(graph.target(edge))));
    }
    let mut starved = scheduler.owed(graph.states.get(members[0]));
    for &state in members {
        for edge in inner(state) {
            let actor = scheduler.actor(graph.states.get(state), graph.label(edge));
            starved.retain(|starved| *starved != actor);
        }
    }
    // A lane that has to wait somewhere on the cycle is not starved by the scheduler.
    starved.is_empty()
        || members[1..].iter().any(|&state| {
            let owed = scheduler.owed(graph.states.get(state));
            starved.retain(|starved| owed.contains(starved));
            starved.is_empty()
        })
}

/// Pearce's "A Space-Efficient Algorithm for Finding Strongly Connected Components", without recursion.
fn components<L: Copy>(
    graph: &Graph<L>,
    scheduler: &impl Scheduler<L>,
    mut visit: impl FnMut(&[u32], &dyn Fn(u32) -> bool),
) {
    // 0 before a state is entered, then the lowest rank that it reaches, and at last its component.
    let mut ranks = vec![0u32; graph.states.len()];
    let (mut next_rank, mut component) = (1, u32::MAX);
    let mut open: Vec<u32> = Vec::new();
    // Each state on the path, with its next edge and its own rank.
    let mut path: Vec<(u32, u32, u32)> = Vec::new();
    for root in 0..graph.current() {
        let mut entering = Some(root).filter(|&root| ranks[root as usize] == 0);
        loop {
            if let Some(state) = entering.take() {
                ranks[state as usize] = next_rank;
                path.push((state, graph.edges(state).start as u32, next_rank));
                next_rank += 1;
            }
            let Some(&mut (state, ref mut next_edge, rank)) = path.last_mut() else { break };
            for edge in *next_edge as Edge..graph.edges(state).end {
                match ranks[graph.target(edge) as usize] {
                    _ if !scheduler.allows(graph.label(edge)) => {}
                    0 => {
                        (entering, *next_edge) = (Some(graph.target(edge)), edge as u32);
                        break;
                    }
                    reached => ranks[state as usize] = ranks[state as usize].min(reached),
                }
            }
            if entering.is_some() {
                continue;
            }
            path.pop();
            open.push(state);
            if ranks[state as usize] == rank {
                let first =
                    open.iter().rposition(|&other| ranks[other as usize] < rank).map_or(0, |outside| outside + 1);
                open[first..].iter().for_each(|&member| ranks[member as usize] = component);
                visit(&open[first..], &|other| ranks[other as usize] == component);
                open.truncate(first);
                component -= 1;
            }
        }
    }
}

/// Builds a cycle inside one component that serves every owed actor.
struct Lap<'a, L, S> {
    graph: &'a Graph<L>,
    scheduler: &'a S,
    members: FxHashSet<u32>,
    owed: Actors,
}

/// A state, and a bit for each owed actor that has not been served yet.
type Stage = (u32, u64);

impl<L: Copy, S: Scheduler<L>> Lap<'_, L, S> {
    /// The shortest cycle takes a search that is exponential in the actors. Past this, they are served one by one.
    const STAGES: usize = 1 << 18;

    fn from(&self, start: u32) -> Option<Vec<Edge>> {
        let mut stage = (start, u64::MAX.unbounded_shr(64 - self.owed.len() as u32));
        if let Some((_, lap)) = self.walk(stage, Self::STAGES, |next| next == (start, 0)) {
            return Some(lap);
        }
        let mut lap = Vec::new();
        while lap.is_empty() || stage != (start, 0) {
            let (reached, edges) = self.walk(stage, usize::MAX, |next| next.1 != stage.1 || next == (start, 0))?;
            stage = reached;
            lap.extend(edges);
        }
        Some(lap)
    }

    /// A shortest walk of at least one edge to a stage that `is_goal`.
    fn walk(&self, from: Stage, most: usize, is_goal: impl Fn(Stage) -> bool) -> Option<(Stage, Vec<Edge>)> {
        let Lap { graph, scheduler, .. } = *self;
        let mut seen = IndexMap::<Stage, (usize, Edge), FxBuildHasher>::from_iter([(from, (0, 0))]);
        for position in 0..most {
            let (state, unserved) = *seen.get_index(position)?.0;
            for edge in graph.edges(state) {
                let (label, target) = (graph.label(edge), graph.target(edge));
                if !scheduler.allows(label) || !self.members.contains(&target) {
                    continue;
                }
                let (actor, still_owed) =
                    (scheduler.actor(graph.states.get(state), label), scheduler.owed(graph.states.get(target)));
                let waiting =
                    self.owed.iter().enumerate().filter(|&(_, owed)| *owed != actor && still_owed.contains(owed));
                let next = (target, unserved & waiting.fold(0, |bits, (bit, _)| bits | 1 << bit));
                if is_goal(next) {
                    let back = std::iter::successors(Some((position, edge)), |&(at, _)| (at != 0).then(|| seen[at]));
                    let mut edges: Vec<Edge> = back.map(|(_, edge)| edge).collect();
                    edges.reverse();
                    return Some((next, edges));
                }
                seen.entry(next).or_insert((position, edge));
            }
        }
        None
    }
}
