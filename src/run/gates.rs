//! The barriers of the running blocks: which warps have arrived at each, and when it opens.

use std::collections::{BTreeMap, BTreeSet};

use super::alignment::Site;
use crate::kernel::{Action, Company, Line, Verdict};
use crate::warp::{Arrival, Clock, Domain, Trap, Trapped, Warp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    Ready,
    /// It waits at a barrier, to which its lanes came like this.
    Held(Vec<Arrival>),
    /// Its lanes wait for each other for ever.
    Stuck,
    Exited,
}

/// A barrier at which some warp has arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Gate {
    warps: Vec<usize>,
    votes: u32,
    /// Whether it opens only on its count.
    needs_count: bool,
    first: Arrival,
    /// The instruction at which all have to arrive, if there is one.
    site: Option<Site>,
}

/// All that decides what warps do next at barriers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gates {
    pub standings: Vec<Standing>,
    /// By block and id.
    gates: BTreeMap<(u32, u64), Gate>,
    /// Those at which some warp has ever arrived without waiting.
    have_arrivers: BTreeSet<(u32, u64)>,
}

/// What barriers tell the race detector.
#[derive(Default)]
pub struct News {
    /// By block and id: what the warps that have arrived had done.
    gathered: BTreeMap<(u32, u64), Clock>,
    /// By warp and id: what a warp that went on learns when it waits.
    unread: BTreeMap<(usize, u64), Clock>,
}

/// Warps that wait at one barrier instruction for ever.
#[derive(Clone, Debug)]
pub struct Held {
    pub warps: Vec<usize>,
    pub id: u64,
    pub line: Line,
    /// The warps that have neither come nor exited.
    pub awaited: Vec<usize>,
    /// For a barrier with a count: the threads that have come, and those that it takes.
    pub count: Option<(u64, u64)>,
}

impl Gates {
    pub fn new(warps: usize) -> Gates {
        Gates { standings: vec![Standing::Ready; warps], gates: BTreeMap::new(), have_arrivers: BTreeSet::new() }
    }

    /// The current warp has come to a barrier. `site` is its place, if all warps have to come there.
    pub fn arrive(
        &mut self,
        arrivals: Vec<Arrival>,
        site: Option<Site>,
        news: &mut News,
        warp: &mut Warp,
    ) -> Trapped<()> {
        let Some(&first) = arrivals.first() else { return Ok(()) };
        if let Some(other) = arrivals.iter().find(|other| other.id != first.id) {
            let (id, lanes, other) = (first.id, other.lanes, other.id);
            let why =
                format!("barrier {id} waits for {lanes}, which {} at barrier {other}", lanes.verb("waits", "wait"));
            return Err(Trap::new(Verdict::Deadlock, first.lanes, why).at(first.line));
        }
        let (me, key) = (warp.current, (warp.seating.seat(warp.current).group, first.id));
        if first.barrier.action == Action::Wait {
            match (news.unread.remove(&(me, first.id)), &mut warp.races) {
                _ if self.gates.get(&key).is_some_and(|gate| gate.warps.contains(&me)) => {
                    self.standings[me] = Standing::Held(arrivals);
                }
                (Some(clock), Some(races)) => races.acquire(me, &clock),
                _ => {}
            }
            return Ok(());
        }

        // Warps with different jobs meet at barriers with a count, each from its own code.
        let site = site.filter(|_| first.count == 0 && first.barrier.action == Action::Sync);
        if first.barrier.action == Action::Arrive && first.count != 0 {
            self.have_arrivers.insert(key);
        }
        let needs_count = first.count != 0 && self.have_arrivers.contains(&key);
        let gate = self.gates.entry(key).or_insert(Gate {
            warps: Vec::new(),
            votes: 0,
            needs_count,
            first,
            site: site.clone(),
        });
        if site.is_some() && gate.site.is_some() && site != gate.site {
            let place = gate.first.line.number().map_or(String::new(), |line| format!(" (line {line})"));
            let others = warp.seating.name_warps(&gate.warps);
            let why = format!("an aligned barrier meets another{place}, with {others}");
            return Err(Trap::fault(first.lanes, why).at(first.line));
        }
        gate.warps.push(me);
        gate.votes += arrivals.iter().map(|arrival| arrival.votes).sum::<u32>();
        if let Some(races) = &warp.races {
            races.release(me, first.barrier.orders, news.gathered.entry(key).or_insert_with(|| races.blank()));
        }
        if first.barrier.action == Action::Sync {
            self.standings[me] = Standing::Held(arrivals);
        }
        self.try_to_open(key, news, warp)
    }

    /// The current warp has ended, and so holds up no barrier.
    pub fn exit(&mut self, news: &mut News, warp: &mut Warp) -> Trapped<()> {
        self.standings[warp.current] = Standing::Exited;
        let group = warp.seating.seat(warp.current).group;
        let keys: Vec<(u32, u64)> = self.gates.keys().copied().filter(|key| key.0 == group).collect();
        keys.into_iter().try_for_each(|key| self.try_to_open(key, news, warp))
    }

    /// The threads that have come to a gate with a count, and those that it takes. Each warp counts as a full one.
    fn count(gate: &Gate, warp: &Warp) -> Option<(u64, u64)> {
        let lanes = u64::from(warp.seating.lanes);
        (gate.first.count != 0).then_some((gate.warps.len() as u64 * lanes, gate.first.count))
    }

    /// Whether it takes the whole block, of which warps that have exited are no part.
    fn is_for_all(gate: &Gate, warp: &Warp) -> bool {
        let warps = gate.first.count.div_ceil(warp.seating.lanes.into());
        warps == 0 || warps == u64::from(warp.seating.warps_per_group)
    }

    fn absent(&self, gate: &Gate, warp: &Warp) -> impl Iterator<Item = usize> {
        warp.seating.group_of(gate.warps[0]).filter(|other| !gate.warps.contains(other))
    }

    /// Whether enough warps have come that all the others may have exited. This is quicker than to see who they are.
    fn may_have_all(&self, gate: &Gate, warp: &Warp) -> bool {
        let group = &self.standings[warp.seating.group_of(gate.warps[0])];
        gate.warps.len() >= group.iter().filter(|standing| !matches!(standing, Standing::Exited)).count()
    }

    fn try_to_open(&mut self, key: (u32, u64), news: &mut News, warp: &mut Warp) -> Trapped<()> {
        let gate = &self.gates[&key];
        let exited: Vec<usize> = match Gates::count(gate, warp) {
            Some((come, due)) if come >= due => Vec::new(),
            // A warp that only arrives can run ahead and count twice, and no exit makes up for that.
            _ if Gates::is_for_all(gate, warp)
                && !gate.needs_count
                && self.may_have_all(gate, warp)
                && self.absent(gate, warp).all(|other| self.standings[other] == Standing::Exited) =>
            {
                self.absent(gate, warp).collect()
            }
            _ => return Ok(()),
        };
        if !exited.is_empty() && gate.site.is_some() && gate.first.barrier.company == Company::Block {
            let why =
                format!("an aligned barrier is reached without {}, which exited", warp.seating.name_warps(&exited));
            warp.switch_to(gate.warps[0]);
            return Err(Trap::fault(gate.first.lanes, why).at(gate.first.line));
        }
        let (Some(gate), mut clock) = (self.gates.remove(&key), news.gathered.remove(&key)) else { return Ok(()) };
        if let (Some(races), Some(clock)) = (&warp.races, &mut clock) {
            exited.iter().for_each(|&other| races.release(other, gate.first.barrier.orders, clock));
        }
        let orders = gate.first.barrier.orders;
        let has_waited = |other: usize| match &self.standings[other] {
            Standing::Held(arrivals) => {
                let Arrival { id, barrier, .. } = arrivals[0];
                gate.warps.contains(&other) && (id, barrier.action, barrier.orders) == (key.1, Action::Sync, orders)
            }
            _ => exited.contains(&other),
        };
        if let Some(screen) = &mut warp.screen
            && warp.seating.group_of(gate.warps[0]).all(has_waited)
        {
            screen.pass_barrier(key.0, orders);
        }
        let current = warp.current;
        for other in gate.warps {
            match std::mem::replace(&mut self.standings[other], Standing::Ready) {
                Standing::Held(arrivals) if arrivals[0].id == key.1 => {
                    for Arrival { dest, lanes, .. } in arrivals {
                        if let Some(dest) = dest {
                            warp.switch_to(other);
                            warp.assign(dest, Some(gate.votes.into()), lanes);
                        }
                    }
                    if let (Some(races), Some(clock)) = (&mut warp.races, &clock) {
                        races.acquire(other, clock);
                    }
                }
                standing => {
                    self.standings[other] = standing;
                    news.unread.extend(clock.clone().map(|clock| ((other, key.1), clock)));
                }
            }
        }
        warp.switch_to(current);
        Ok(())
    }

    /// The warps that wait at barriers, and for whom.
    pub fn held(&self, warp: &Warp) -> Vec<Held> {
        let mut all: Vec<Held> = Vec::new();
        for (&(_, id), gate) in &self.gates {
            let awaited: Vec<usize> =
                self.absent(gate, warp).filter(|&other| self.standings[other] != Standing::Exited).collect();
            let first = all.len();
            for &other in &gate.warps {
                let Standing::Held(arrivals) = &self.standings[other] else { continue };
                let (line, count) = (arrivals[0].line, Gates::count(gate, warp));
                match all[first..].iter_mut().find(|held| held.line.number() == line.number()) {
                    _ if arrivals[0].id != id => {}
                    Some(held) => held.warps.push(other),
                    None => all.push(Held { warps: vec![other], id, line, awaited: awaited.clone(), count }),
                }
            }
        }
        all.iter_mut().for_each(|held| held.warps.sort_unstable());
        all
    }
}
