//! Graphs made to order: the solver chooses the edges so that the requirements hold.
//!
//! The graphs of a request form one fixed sequence without repeats, which is made in batches as far as it
//! is asked for. A batch takes the cheapest way that still gives new graphs: a core with pieces put into
//! it, then the whole graph from a sample of the edges, then from all edges. Only that last way can show
//! that there are no more.

mod assembly;
mod batch;
mod circuit;
mod encoding;
mod joins;
mod loops;
mod predicates;
mod skeleton;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use indexmap::IndexSet;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxBuildHasher;

use super::query::{GaveUp, isolated};
use super::requirement::Measure;
use super::{Limits, Requirement};
use crate::generate::{Rng, Shape};
use batch::{Batch, Range, Shortfall};

/// The most blocks that the solver is given at once.
const WHOLE: usize = 48;
/// Up to this many blocks, all edges are on offer from the start.
const SMALL: usize = 7;

/// What takes turns when nothing is required.
const ROTATION: &[&str] = &[
    "irreducible",
    "irreducible,loop-depth>=3",
    "irreducible,loop-exits>=3",
    "irreducible,exits>=3",
    "irreducible,early-join",
    "irreducible,needs-init>=2",
    "acyclic,early-join,exits=1",
    "acyclic,needs-init>=3,shared-predicate",
    "not-irreducible,loop-depth>=3,loop-exits>=3",
    "not-irreducible,loop-depth>=1,early-join",
    "loop-depth>=2,exits>=2,shared-predicate",
    "nesting>=3",
    "nesting>=9",
];

/// Requirements, and how they are being met.
struct Order {
    requirements: Vec<Requirement>,
    /// Whether the sequence ends when this order does. Others are dropped once they get hard.
    is_essential: bool,
    /// How many of the cheap ways are skipped, since they gave too little.
    setbacks: usize,
    batches: u32,
}

pub struct Graphs {
    blocks: usize,
    limits: Limits,
    rng: Rng,
    orders: VecDeque<Order>,
    made: IndexSet<Shape, FxBuildHasher>,
    pieces: Vec<Shape>,
    first_batch: usize,
    /// Why there are no more, once that is known.
    end: Option<Result<Shortfall, GaveUp>>,
}

impl Graphs {
    /// Putting a graph together takes time that is quadratic in its blocks.
    pub const MOST_BLOCKS: usize = 500;

    /// Graphs of exactly `blocks` blocks. With no requirements, combinations of them take turns.
    pub fn new(blocks: usize, requirements: &[Requirement], seed: u64, limits: &Limits) -> Graphs {
        let mut rng = Rng::seed_from_u64(seed);
        let order = |requirements, is_essential| Order { requirements, is_essential, setbacks: 0, batches: 0 };
        let mut orders = vec![order(requirements.to_vec(), true)];
        if requirements.is_empty() {
            orders.extend(ROTATION.iter().map(|list| order(list.split(',').flat_map(str::parse).collect(), false)));
            // A count that takes up most of the blocks is slow to meet, and slower to rule out.
            orders.retain(|order| order.requirements.iter().all(|requirement| 2 * requirement.value <= blocks));
            orders.shuffle(&mut rng);
        }
        let (made, pieces) = Default::default();
        Graphs { blocks, limits: limits.clone(), rng, orders: orders.into(), made, pieces, first_batch: 8, end: None }
    }

    /// One graph of some combination, at no more cost than that takes.
    pub fn single(blocks: usize, seed: u64, limits: &Limits) -> Result<Option<Shape>, GaveUp> {
        Ok(Graphs { first_batch: 1, ..Graphs::new(blocks, &[], seed, limits) }.get(0)?.cloned())
    }

    /// Graph number `index`, or `None` if there are not that many. It is an error if there are none at
    /// all, or if the solver can neither find that many nor rule them out.
    pub fn get(&mut self, index: usize) -> Result<Option<&Shape>, GaveUp> {
        while self.made.len() <= index && self.end.is_none() {
            self.end = self.extend().transpose();
        }
        match (self.made.get_index(index), &self.end) {
            (None, Some(Err(why))) => Err(GaveUp(format!("{}: {why}", self.explain(&Shortfall::Lost)))),
            (None, Some(Ok(Shortfall::RanOut(_)))) if self.blocks <= WHOLE && !self.made.is_empty() => Ok(None),
            (None, Some(Ok(shortfall))) => Err(GaveUp(self.explain(shortfall))),
            (graph, _) => Ok(graph),
        }
    }

    fn explain(&self, shortfall: &Shortfall) -> String {
        let quoted = |requirements: &[Requirement]| {
            requirements.iter().map(|requirement| format!("`{requirement}`")).collect::<Vec<_>>().join(" and ")
        };
        let size = |blocks| format!("{blocks} block{}", if blocks == 1 { "" } else { "s" });
        let (wanted, found) = (size(self.blocks), self.made.len());
        let Shortfall::RanOut(clashing) = shortfall else {
            let more = if found == 0 { "no graph".into() } else { format!("only {found} graphs") };
            return format!(
                "the solver found {more} of {wanted} that meet the requirements, and cannot rule others out"
            );
        };
        let why = match clashing.len() {
            1 => format!("{} cannot be met", quoted(clashing)),
            _ => format!("{} clash", quoted(clashing)),
        };
        match self.blocks <= WHOLE {
            true => format!("no such graph exists with {wanted}: {why} at that size"),
            false => format!("found no such graph with {wanted}: {why} at {}, the most solved at once", size(WHOLE)),
        }
    }

    /// Makes one batch, and says if it was the last.
    fn extend(&mut self) -> Result<Option<Shortfall>, GaveUp> {
        let Some(mut order) = self.orders.pop_front() else { return Ok(Some(Shortfall::Lost)) };
        // Short batches come first, so that a short campaign neither waits long nor sees one order only.
        let count = self.first_batch << order.batches.min(4);
        let before = self.made.len();
        let Some((size, range)) = self.plan(&order) else {
            let shortfall = self.drain(&order, count.max(before / 2))?;
            match shortfall {
                None => self.orders.push_back(order),
                Some(_) if order.is_essential => return Ok(shortfall),
                Some(_) => {}
            }
            return Ok(None);
        };
        let graphs = if size < self.blocks {
            self.assemble(size, &order.requirements, range, count)?
        } else {
            self.solve(size, &order.requirements, range, count, false)?.0
        };
        self.made.extend(graphs);
        if 4 * (self.made.len() - before) >= count {
            (order.batches, order.setbacks) = (order.batches + 1, order.setbacks.saturating_sub(1));
        } else {
            order.setbacks += 1;
        }
        if order.is_essential || order.setbacks < 3 {
            self.orders.push_back(order);
        }
        Ok(None)
    }

    /// The size and range of the next batch, unless the cheap ways are spent.
    fn plan(&mut self, order: &Order) -> Option<(usize, Range)> {
        let is_cheap = |requirement: &Requirement| {
            use Measure::*;
            !matches!(requirement.measure, EarlyJoin | NeedsInit | SharedPredicate | Nesting)
        };
        let comfortable = if order.requirements.iter().all(is_cheap) { 32 } else { 10 };
        let left_to_pieces = order.requirements.iter().map(assembly::left_to_pieces).max().unwrap_or(0);
        let reserved = left_to_pieces * self.rng.random_range(3..=9) / 3;
        let largest = self.blocks.min(WHOLE);
        // Each size has a few tries, since a sample of edges can be unlucky.
        let ceiling = comfortable + 4 * (order.setbacks / if left_to_pieces > 0 { 4 } else { 2 });
        if self.blocks <= SMALL || (order.setbacks >= 6 && ceiling > largest + 4) {
            return None;
        }
        let size = self.blocks.saturating_sub(reserved).max(4 + order.setbacks % 4).min(ceiling).min(largest);
        Some((
            size,
            if size <= SMALL || (order.setbacks % 2 == 1 && size <= 16) { Range::Wide } else { Range::Sampled },
        ))
    }

    /// A batch from all edges, which knows the graphs made so far.
    fn drain(&mut self, order: &Order, count: usize) -> Result<Option<Shortfall>, GaveUp> {
        if self.blocks > WHOLE {
            let cores: Vec<Requirement> = order.requirements.iter().map(assembly::for_core).collect();
            let shortfall = self.solve(WHOLE, &cores, Range::Complete, 1, false)?.1;
            return Ok(shortfall.filter(|_| cores == order.requirements).or(Some(Shortfall::Lost)));
        }
        let (range, count) = if order.is_essential { (Range::Complete, count) } else { (Range::Wide, count.min(64)) };
        let (graphs, shortfall) = self.solve(self.blocks, &order.requirements, range, count, true)?;
        self.made.extend(graphs);
        Ok(shortfall)
    }

    fn assemble(
        &mut self,
        core: usize,
        requirements: &[Requirement],
        range: Range,
        count: usize,
    ) -> Result<Vec<Shape>, GaveUp> {
        let one_exit = Requirement { measure: Measure::Exits, value: 1, or_more: false, negated: false };
        let acyclic = Requirement { measure: Measure::Acyclic, ..one_exit };
        let sizes = if self.pieces.is_empty() { 2..=5 } else { 6..=8 };
        for size in sizes.filter(|_| self.pieces.len() < 500).collect::<Vec<_>>() {
            for kind in [&[one_exit][..], &[one_exit, acyclic]] {
                let pieces = self.solve(size, kind, Range::Wide, self.first_batch.max(3), false)?.0;
                self.pieces.extend(pieces);
            }
        }
        let for_core: Vec<Requirement> = requirements.iter().map(assembly::for_core).collect();
        let cores = self.solve(core, &for_core, range, count, false)?.0;
        let grow = |core| assembly::grow(core, self.blocks, requirements, &self.pieces, &mut self.rng);
        Ok(cores.into_iter().filter_map(grow).collect())
    }

    fn solve(
        &mut self,
        blocks: usize,
        requirements: &[Requirement],
        range: Range,
        count: usize,
        only_new: bool,
    ) -> Result<(Vec<Shape>, Option<Shortfall>), GaveUp> {
        let rng = Rng::seed_from_u64(self.rng.random());
        isolated(|| {
            let batch = Batch::new(&self.limits, blocks, requirements, range, rng);
            self.made.iter().filter(|_| only_new).for_each(|graph| batch.exclude(graph));
            batch.take(count)
        })
    }
}
