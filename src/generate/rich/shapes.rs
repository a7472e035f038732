//! The graphs of rich kernels.

use rand::RngExt;
use smallvec::smallvec;

use super::features::{Feature, Features};
use crate::analysis::Cycles;
use crate::generate::{Family, Rng, Shape, pick};
use crate::kernel::BlockId;

/// With fewer blocks there is no room for a second loop or a subroutine.
pub const FEWEST_FOR_MORE: usize = 6;

fn of_family(family: Family, size: usize, rng: &mut Rng) -> Shape {
    match (family, rng.random_range(0..10)) {
        (Family::Structured, _) | (Family::Mixed, 0..2) => Shape::structured(size, rng),
        (Family::Irreducible, _) => Shape::irreducible(size.max(4), rng),
        (Family::Mixed, 8..) if size >= 4 => Shape::irreducible(size, rng),
        _ => Shape::reducible(size, rng),
    }
}

/// Of a few graphs, the first that has a cycle.
fn with_cycle(family: Family, size: usize, rng: &mut Rng) -> Shape {
    let mut shape = of_family(family, size, rng);
    for _ in 0..4 {
        if Cycles::of(&shape.cfg()).all.is_empty() {
            shape = of_family(family, size, rng);
        }
    }
    shape
}

pub fn main(family: Family, blocks: usize, features: &Features, rng: &mut Rng) -> Shape {
    let size = rng.random_range(blocks.div_ceil(3).max(1)..=blocks.max(1));
    // Blocks that only pass lanes on are where phis get their constants, and a loop its second latch.
    let spare = if family == Family::Structured { 0 } else { pick(rng, &[0, size / 6, size / 3]) };
    let mut shape = if features.has(Feature::Sequences) {
        let parts = rng.random_range(2..=3).min(blocks / 3);
        let each = ((size - spare) / parts).max(3);
        let loops: Vec<Shape> = (0..parts).map(|_| with_cycle(family, each, rng)).collect();
        loops.into_iter().reduce(followed_by).unwrap_or(Shape(vec![smallvec![]]))
    } else {
        with_cycle(family, size - spare, rng)
    };
    if family == Family::Mixed && rng.random_ratio(1, 8) {
        shape.widen_branches(rng);
    }
    if family != Family::Structured && rng.random_ratio(1, 3) {
        add_a_latch(&mut shape, rng);
    }
    for _ in 0..spare {
        split_an_edge(&mut shape, rng);
    }
    if features.has(Feature::Spills) {
        // Each level keeps a mask.
        for _ in 0..rng.random_range(0..=blocks / 2) {
            shape = under_condition(shape);
        }
        shape = followed_by(shape, Shape(vec![smallvec![]]));
    }
    shape
}

/// A graph with a cycle and no switch. With `has_latches`, loops often have several ways back.
pub fn tangled(family: Family, blocks: usize, has_latches: bool, rng: &mut Rng) -> Shape {
    let size = rng.random_range(blocks.div_ceil(2)..=blocks);
    let mut shape = with_cycle(family, size, rng);
    if family == Family::Structured {
        return shape;
    }
    for _ in 0..if has_latches { rng.random_range(0..=2) } else { 0 } {
        split_an_edge(&mut shape, rng);
        add_a_latch(&mut shape, rng);
    }
    for _ in 0..rng.random_range(0..=size / 2) {
        split_an_edge(&mut shape, rng);
    }
    shape
}

pub fn subroutine(family: Family, blocks: usize, rng: &mut Rng) -> Shape {
    let size = rng.random_range(1..=blocks / 3);
    of_family(if family == Family::Irreducible { Family::Reducible } else { family }, size, rng)
}

/// Every exit of `first` leads to the entry of `second`.
fn followed_by(mut first: Shape, second: Shape) -> Shape {
    let offset = first.0.len();
    for successors in first.0.iter_mut().filter(|successors| successors.is_empty()) {
        successors.push(offset);
    }
    first.0.extend(second.0.into_iter().map(|successors| successors.iter().map(|next| next + offset).collect()));
    first
}

/// `if (…) { shape }`
fn under_condition(shape: Shape) -> Shape {
    let only_block = || Shape(vec![smallvec![]]);
    let mut whole = followed_by(followed_by(only_block(), shape), only_block());
    let last = whole.0.len() - 1;
    whole.0[0].push(last);
    whole
}

/// The same graph, with no edge to its entry.
pub fn with_own_entry(shape: Shape) -> Shape {
    if shape.0.iter().any(|successors| successors.contains(&0)) {
        return followed_by(Shape(vec![smallvec![]]), shape);
    }
    shape
}

/// A `continue`: some block of a loop that only jumps may now go back to the header too.
fn add_a_latch(shape: &mut Shape, rng: &mut Rng) {
    let cycles = Cycles::of(&shape.cfg());
    let header_of = |block: usize| Some((block, cycles.all[cycles.innermost(BlockId::new(block))?].header().index()));
    let jumps: Vec<(usize, usize)> =
        (0..shape.0.len()).filter(|&it| shape.0[it].len() == 1).filter_map(header_of).collect();
    if !jumps.is_empty() {
        let ((block, header), latch) = (pick(rng, &jumps), shape.0.len());
        shape.0[block].push(latch);
        shape.0.push(smallvec![header]);
    }
}

/// Puts a block on an edge of some branch.
fn split_an_edge(shape: &mut Shape, rng: &mut Rng) {
    let branches: Vec<usize> = (0..shape.0.len()).filter(|&block| shape.0[block].len() > 1).collect();
    if branches.is_empty() {
        return;
    }
    let (from, new) = (pick(rng, &branches), shape.0.len());
    let side = rng.random_range(0..shape.0[from].len());
    let target = std::mem::replace(&mut shape.0[from][side], new);
    shape.0.push(smallvec![target]);
}
