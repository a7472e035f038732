//! One solver's worth of graphs.
//!
//! Left alone, a solver answers with near copies of its last graph. So each query also wishes for a few
//! random edges, exits and jumps, and gives up only the wishes that clash with the requirements.

use rand::RngExt;
use rand::seq::IndexedRandom;
use z3::ast::Bool;

use super::circuit::{Facts, all};
use super::encoding::Encoder;
use super::skeleton::Skeleton;
use crate::generate::{Rng, Shape};
use crate::smt::query::{Answer, Effort, GaveUp};
use crate::smt::{Limits, Requirement};

/// Which graphs a batch chooses from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Range {
    /// Those made of a random few of the possible edges, which keeps the formulas small.
    Sampled,
    /// All, as far as a bounded effort goes.
    Wide,
    /// All, for as long as the limits allow.
    Complete,
}

/// How a batch fell short.
#[derive(Clone)]
pub enum Shortfall {
    /// There are no more graphs in its range, already for these requirements.
    RanOut(Vec<Requirement>),
    /// There may be more, but the formulas do not say where.
    Lost,
}

pub struct Batch<'a> {
    limits: &'a Limits,
    requirements: &'a [Requirement],
    range: Range,
    facts: Facts,
    graph: Skeleton,
    /// Makes every requirement hold for certain.
    surely: Bool,
    /// For each requirement, a literal that rules out only graphs that fail it.
    possibly: Vec<Bool>,
    /// For each block, literals that decide something about it.
    wishes: Vec<Vec<Bool>>,
    rng: Rng,
    /// How many more graphs may be tried that only possibly meet the requirements, once no others are left.
    guesses_left: Option<usize>,
}

impl<'a> Batch<'a> {
    const GUESSES: usize = 2000;
    /// The conflicts that a query with wishes may take.
    const EFFORT: Effort = Effort::Conflicts(50);
    /// The conflicts after which another range is the better bet.
    const PATIENCE: Effort = Effort::Conflicts(3000);

    pub fn new(
        limits: &'a Limits,
        blocks: usize,
        requirements: &'a [Requirement],
        range: Range,
        mut rng: Rng,
    ) -> Batch<'a> {
        let offered: Vec<bool> = (0..blocks * blocks)
            .map(|at| {
                let (from, to) = (at / blocks, at % blocks);
                range != Range::Sampled || to == from + 1 || rng.random_bool(chance(blocks, from, to))
            })
            .collect();
        let facts = Facts::new();
        let graph = Skeleton::new(&facts, blocks, |from, to| offered[from * blocks + to]);
        let encoder = Encoder::new(&facts, &graph);
        let encoded: Vec<_> = requirements.iter().map(|requirement| encoder.encode(requirement)).collect();
        let surely = facts.switch("surely", &all(encoded.iter().map(|one| one.surely.clone())));
        let possibly = encoded.iter().map(|one| facts.switch("possibly", &one.possibly)).collect();
        let wishes = (0..blocks).map(|block| {
            let edges = graph.taken.row(block).chain(graph.not_taken.row(block)).filter(|edge| !edge.is_no());
            let mut wishes: Vec<Bool> = edges.map(|edge| edge.term()).collect();
            let jumps = facts.switch("jumps", &(!&graph.is_branch[block] & !&graph.is_exit[block]));
            wishes.extend(vec![jumps; wishes.len().div_ceil(3)]);
            wishes.extend(vec![facts.switch("exits", &graph.is_exit[block]); wishes.len().div_ceil(16)]);
            wishes
        });
        let wishes = wishes.collect();
        Batch { limits, requirements, range, facts, graph, surely, possibly, wishes, rng, guesses_left: None }
    }

    pub fn exclude(&self, graph: &Shape) {
        self.facts.require(!self.graph.is(graph));
    }

    /// Up to `count` graphs that meet the requirements and were not excluded, and why there are no more.
    pub fn take(mut self, count: usize) -> Result<(Vec<Shape>, Option<Shortfall>), GaveUp> {
        let mut graphs = Vec::new();
        while graphs.len() < count {
            match self.next()? {
                Ok(graph) => graphs.push(graph),
                Err(shortfall) => return Ok((graphs, Some(shortfall))),
            }
        }
        Ok((graphs, None))
    }

    fn next(&mut self) -> Result<Result<Shape, Shortfall>, GaveUp> {
        loop {
            let required = if self.guesses_left.is_some() { self.possibly.clone() } else { vec![self.surely.clone()] };
            let graph = match (self.solve(&required)?, self.guesses_left) {
                (Answer::Possible(model), _) => self.graph.read(&model),
                (Answer::Impossible, None) if self.range == Range::Complete => {
                    self.guesses_left = Some(Batch::GUESSES);
                    continue;
                }
                (Answer::Impossible, Some(_)) => return Ok(Err(Shortfall::RanOut(self.clashing()?))),
                _ => return Ok(Err(Shortfall::Lost)),
            };
            self.exclude(&graph);
            match (self.requirements.iter().find(|requirement| !requirement.is_met_by(&graph)), &mut self.guesses_left)
            {
                (None, left) => {
                    *left = left.and(Some(Batch::GUESSES));
                    return Ok(Ok(graph));
                }
                (Some(failed), None) => {
                    return Err(GaveUp(format!("a bug in warpcheck: the solver's graph {graph:?} is not `{failed}`")));
                }
                (Some(_), Some(0)) => return Ok(Err(Shortfall::Lost)),
                (Some(_), Some(left)) => *left -= 1,
            }
        }
    }

    fn solve(&mut self, required: &[Bool]) -> Result<Answer, GaveUp> {
        let share = self.rng.random_range(0.2..0.8);
        let rng = &mut self.rng;
        let mut wishes: Vec<Bool> =
            self.wishes.iter().filter_map(|all| all.choose(rng).filter(|_| rng.random_bool(share)).cloned()).collect();
        while !wishes.is_empty() {
            match self.limits.ask(&self.facts.0, &[required, &wishes].concat(), Batch::EFFORT)? {
                Answer::Impossible => {
                    let (core, before) = (self.facts.0.solver.get_unsat_core(), wishes.len());
                    wishes.retain(|wish| !core.contains(wish));
                    if wishes.len() == before {
                        return Ok(Answer::Impossible);
                    }
                }
                Answer::TooHard => wishes.retain(|_| rng.random_bool(0.3)),
                possible => return Ok(possible),
            }
        }
        self.limits.ask(
            &self.facts.0,
            required,
            if self.range == Range::Complete { Effort::Unbounded } else { Batch::PATIENCE },
        )
    }

    /// Requirements that leave no graph, none of which can be dropped.
    fn clashing(&self) -> Result<Vec<Requirement>, GaveUp> {
        let mut kept: Vec<usize> = (0..self.requirements.len()).collect();
        for dropped in 0..self.requirements.len() {
            let others: Vec<usize> = kept.iter().copied().filter(|&other| other != dropped).collect();
            let assumed: Vec<Bool> = others.iter().map(|&other| self.possibly[other].clone()).collect();
            if matches!(self.limits.ask(&self.facts.0, &assumed, Batch::PATIENCE)?, Answer::Impossible) {
                kept = others;
            }
        }
        Ok(kept.into_iter().map(|position| self.requirements[position]).collect())
    }
}

/// How likely an edge is to be on offer in a sampled range. Short edges are what nests are made of.
fn chance(blocks: usize, from: usize, to: usize) -> f64 {
    (1.0 / (1.0 + from.abs_diff(to) as f64) + 3.0 / blocks as f64).min(1.0)
}
