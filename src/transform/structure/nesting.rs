//! Walks a routine's dominator tree, and turns each edge into nesting or into a jump.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::{Case, Flow, Latch, falls_through};
use crate::analysis::CycleId;
use crate::kernel::{BlockId, Operand, Terminator};
use crate::transform::Unsupported;

/// Constructs inside one another. The walk recurses up to here, and SPIR-V allows 1,023.
const NESTING: usize = 250;

/// A construct around the code at hand.
#[derive(Clone, Copy)]
enum Around {
    Loop {
        cycle: CycleId,
        next_trip: BlockId,
        end: Option<BlockId>,
    },
    Switch {
        end: Option<BlockId>,
    },
    /// Code after which this block comes. No jump leads there.
    Before(BlockId),
    /// An arm of an `if`, or a case for one value.
    Arm,
    /// A case that lanes enter with different values.
    SharedCase,
}

struct Walk<'a> {
    graph: &'a Graph<'a>,
    around: Vec<Around>,
    /// The joins that a `break` has to lead to.
    broken_to: FxHashSet<BlockId>,
    indefinite: Vec<BlockId>,
}

type Nested<T = Vec<Flow>> = Result<T, Unsupported>;

/// The routine's body, and the blocks in which it is open who meets.
pub fn nest(graph: &Graph) -> Nested<(Vec<Flow>, Vec<BlockId>)> {
    let mut walk = Walk { graph, around: Vec::new(), broken_to: FxHashSet::default(), indefinite: Vec::new() };
    // Which joins need a `break` shows only on the way, and changes what other jumps have to cross.
    loop {
        let known = walk.broken_to.len();
        let body = walk.sequence(graph.first, None, false)?;
        if walk.broken_to.len() == known {
            return Ok((body, walk.indefinite));
        }
        walk.indefinite.clear();
    }
}

fn with_break(mut body: Vec<Flow>) -> Vec<Flow> {
    if falls_through(&body) {
        body.push(Flow::Break);
    }
    body
}

/// An `if`. After an arm that jumps away, the other needs no `else`.
fn conditional(condition: Operand, then: Vec<Flow>, otherwise: Vec<Flow>) -> Vec<Flow> {
    let keeps_then = !falls_through(&then) && (falls_through(&otherwise) || then.len() <= otherwise.len());
    let (choice, rest) = if keeps_then {
        (Flow::If { condition, then, otherwise: Vec::new() }, otherwise)
    } else if !falls_through(&otherwise) {
        (Flow::If { condition, then: Vec::new(), otherwise }, then)
    } else {
        (Flow::If { condition, then, otherwise }, Vec::new())
    };
    [choice].into_iter().chain(rest).collect()
}

impl Walk<'_> {
    fn refusal(&self, block: BlockId, why: &str) -> Unsupported {
        Unsupported(format!("it has no structured form: `{}` {why}", self.graph.kernel.blocks[block].name))
    }

    fn within<T>(&mut self, construct: Around, walk: impl FnOnce(&mut Self) -> Nested<T>) -> Nested<T> {
        if self.around.len() == NESTING {
            return Err(Unsupported(format!("its structured form nests more than {NESTING} deep")));
        }
        self.around.push(construct);
        let result = walk(self);
        self.around.pop();
        result
    }

    /// Whether a construct around here writes `block`, or has written it.
    fn is_elsewhere(&self, block: BlockId) -> bool {
        self.around.iter().any(|&construct| match construct {
            Around::Loop { next_trip, end, .. } => next_trip == block || end == Some(block),
            Around::Switch { end } => end == Some(block),
            Around::Before(join) => join == block,
            Around::SharedCase | Around::Arm => false,
        })
    }

    /// The jump to a block that is written elsewhere.
    fn jump(&mut self, to: BlockId) -> Nested<Flow> {
        let mut leaves_switch = false;
        for &construct in self.around.iter().rev() {
            match construct {
                Around::Loop { next_trip, .. } if next_trip == to => return Ok(Flow::Continue),
                Around::Loop { end, .. } if end == Some(to) => {
                    return Ok(if leaves_switch { Flow::BreakLoop } else { Flow::Break });
                }
                Around::Loop { .. } => break,
                Around::Switch { end } if end == Some(to) && !leaves_switch => return Ok(Flow::Break),
                Around::Switch { .. } => leaves_switch = true,
                Around::Before(join) if join == to && !leaves_switch => {
                    self.broken_to.insert(to);
                    return Ok(Flow::Break);
                }
                _ => {}
            }
        }
        Err(self.refusal(to, "is reached by a jump out of several constructs at once"))
    }

    /// The code from `block` on. Lanes that come out at its end go on in `follow`. With `is_in_loop`, the loop that
    /// `block` heads has been opened.
    fn sequence(&mut self, mut block: BlockId, follow: Option<BlockId>, mut is_in_loop: bool) -> Nested {
        let mut flows = Vec::new();
        loop {
            if !is_in_loop && Some(block) == follow {
                return Ok(flows);
            }
            if !is_in_loop && self.is_elsewhere(block) {
                flows.push(self.jump(block)?);
                return Ok(flows);
            }
            let next = match self.graph.cycles.headed_by(block) {
                Some(cycle) if !is_in_loop => self.a_loop(cycle, &mut flows)?,
                _ => self.block(block, follow, &mut flows)?,
            };
            let Some(next) = next else { return Ok(flows) };
            (block, is_in_loop) = (next, false);
        }
    }

    /// Writes a loop, and gives what comes after it.
    fn a_loop(&mut self, cycle: CycleId, flows: &mut Vec<Flow>) -> Nested<Option<BlockId>> {
        let (header, end) = (self.graph.cycles.all[cycle].header(), self.graph.end_of_loop(cycle)?);
        let latch = self.latch(cycle, end);
        let next_trip = latch.map_or(header, |latch| latch.block);
        let body = self.within(Around::Loop { cycle, next_trip, end }, |walk| {
            if let Some(latch) = latch {
                walk.note_meetings(latch.block);
            }
            walk.sequence(header, Some(next_trip), true)
        })?;
        flows.push(Flow::Loop { body, latch });
        Ok(end)
    }

    /// The only block that leads back to the header, if it leads nowhere else but to the loop's `end`.
    fn latch(&self, cycle: CycleId, end: Option<BlockId>) -> Option<Latch> {
        let Graph { cfg, cycles, kernel, .. } = self.graph;
        let header = cycles.all[cycle].header();
        let mut latches = cfg.predecessors(header).filter(|&from| cycles.contains(cycle, from));
        let (Some(block), None) = (latches.next(), latches.next()) else { return None };
        let test = match kernel.blocks[block].terminator {
            _ if block == header => return None,
            Terminator::Jump(_) => None,
            Terminator::Branch { condition, not_taken, .. } if Some(not_taken) == end => Some((condition, true)),
            Terminator::Branch { condition, taken, .. } if Some(taken) == end => Some((condition, false)),
            _ => return None,
        };
        Some(Latch { block, test })
    }

    fn note_meetings(&mut self, block: BlockId) {
        let graph = self.graph;
        let keeps_apart = |&construct: &Around| match construct {
            Around::Loop { cycle, .. } => !graph.cycles.contains(cycle, block),
            // All threads come to a barrier, so the case cannot have split them.
            Around::SharedCase => graph.meets_in_warp(block),
            _ => false,
        };
        if (graph.meets_in_warp(block) || graph.has_barrier(block)) && self.around.iter().any(keeps_apart) {
            self.indefinite.push(block);
        }
    }

    /// Writes a block and the construct that it starts, and gives what comes after those.
    fn block(&mut self, block: BlockId, follow: Option<BlockId>, flows: &mut Vec<Flow>) -> Nested<Option<BlockId>> {
        let graph = self.graph;
        self.note_meetings(block);
        flows.push(Flow::Ops(block));
        let mut joins = graph.subtrees[block].children.clone();
        joins.retain(|&child| graph.is_join(child) && !self.is_elsewhere(child));
        match graph.kernel.blocks[block].terminator {
            Terminator::Jump(next) => return Ok(Some(next)),
            Terminator::Branch { taken, not_taken, .. } if taken == not_taken => return Ok(Some(taken)),
            Terminator::Call { callee, next } => {
                flows.push(Flow::Call(callee));
                return Ok(Some(next));
            }
            Terminator::Return | Terminator::Exit => {
                flows.push(Flow::Return);
                return Ok(None);
            }
            Terminator::Branch { .. } => {}
            Terminator::Switch { .. } => self.keep_ends_of_switch(block, follow, &mut joins),
        }
        flows.extend(self.choice_before(block, &joins, follow)?);
        Ok(joins.last().copied())
    }

    /// Drops the joins that are cases which another falls into. The last of those serves as the switch's end, unless
    /// some case has to get past it.
    fn keep_ends_of_switch(&self, head: BlockId, follow: Option<BlockId>, joins: &mut Vec<BlockId>) {
        let graph = self.graph;
        let last = joins.last().copied();
        joins.retain(|&join| graph.case_falling_into(head, join).is_none());
        if let Some(last) = last
            && joins.is_empty()
        {
            let leads_past = |target: BlockId| {
                let is_own = target != last && !self.is_elsewhere(target);
                follow.is_some_and(|follow| target == follow || (is_own && graph.subtree_leads_to(target, follow)))
            };
            if !graph.cfg.successors(head).any(leads_past) {
                joins.push(last);
            }
        }
    }

    /// The code that lanes leave for `join`.
    fn before(&mut self, join: BlockId, walk: impl FnOnce(&mut Self) -> Nested) -> Nested {
        if !self.broken_to.contains(&join) {
            return self.within(Around::Before(join), walk);
        }
        let body = with_break(self.within(Around::Switch { end: Some(join) }, walk)?);
        let cases = vec![Case { values: Vec::new(), is_default: true, body }];
        Ok(vec![Flow::Switch { value: Operand::Imm(0), width: 32, cases }])
    }

    /// The branch or switch in `head`, and the code of all its `joins` but the last.
    fn choice_before(&mut self, head: BlockId, joins: &[BlockId], follow: Option<BlockId>) -> Nested {
        let Some((&last, earlier)) = joins.split_last() else { return self.choice(head, follow) };
        self.before(last, |walk| {
            let mut flows = walk.choice_before(head, earlier, Some(last))?;
            if let Some(&previous) = earlier.last() {
                flows.extend(walk.sequence(previous, Some(last), false)?);
            }
            Ok(flows)
        })
    }

    fn choice(&mut self, head: BlockId, end: Option<BlockId>) -> Nested {
        match self.graph.kernel.blocks[head].terminator {
            Terminator::Branch { condition, taken, not_taken } => self.within(Around::Arm, |walk| {
                Ok(conditional(condition, walk.sequence(taken, end, false)?, walk.sequence(not_taken, end, false)?))
            }),
            Terminator::Switch { value, width, ref cases, default } => {
                let mut by_target = IndexMap::<BlockId, Case>::new();
                let mut seen = FxHashSet::default();
                for (number, target) in cases.iter().map(|&(it, to)| (Some(it), to)).chain([(None, default)]) {
                    if !seen.insert(number) {
                        return Err(self.refusal(head, "has two cases with one value"));
                    }
                    let case = by_target.entry(target).or_default();
                    case.values.extend(number);
                    case.is_default |= number.is_none();
                }
                // Lanes that find no case go to the end anyway.
                if Some(default) == end {
                    by_target.shift_remove(&default);
                }
                let cases = self.within(Around::Switch { end }, |walk| walk.cases(head, by_target, end))?;
                Ok(vec![Flow::Switch { value, width, cases }])
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Gives the cases their bodies, in an order in which each can fall into the next.
    fn cases(&mut self, head: BlockId, mut cases: IndexMap<BlockId, Case>, end: Option<BlockId>) -> Nested<Vec<Case>> {
        let graph = self.graph;
        cases.sort_keys();
        let mut falls_to = FxHashMap::default();
        for &target in cases.keys().filter(|&&target| graph.is_join(target) && !self.is_elsewhere(target)) {
            let from = graph.case_falling_into(head, target);
            if from.is_none_or(|from| falls_to.insert(from, target).is_some()) {
                return Err(self.refusal(head, "has a case that falls into two others"));
            }
        }
        let fallen_into: FxHashSet<BlockId> = falls_to.values().copied().collect();
        let mut written = Vec::new();
        for &first in cases.keys().filter(|target| !fallen_into.contains(target)) {
            for target in std::iter::successors(Some(first), |target| falls_to.get(target).copied()) {
                let case = &cases[&target];
                let is_shared = target != first || case.is_default || case.values.len() > 1;
                let body =
                    self.within(if is_shared { Around::SharedCase } else { Around::Arm }, |walk| {
                        match falls_to.get(&target) {
                            Some(&next) => walk.before(next, |walk| walk.sequence(target, Some(next), false)),
                            None => walk.sequence(target, end, false).map(with_break),
                        }
                    })?;
                written.push(Case { body, ..case.clone() });
            }
        }
        Ok(written)
    }
}
