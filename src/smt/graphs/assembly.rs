//! Large graphs, put together from small ones that the solver made.
//!
//! The formulas for post-dominators and predicates are cubic in the blocks, and counting far is hard
//! for a SAT solver. So the solver makes a core that meets the requirements, with the counts that add up
//! cut down. Then blocks of the core are replaced by pieces that have one entry and one exit, which the
//! solver made too. A piece stays only if it breaks nothing, and raises the counts fast enough.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::generate::{Rng, Shape};
use crate::kernel::BlockId;
use crate::smt::requirement::{Measure, Requirement};

/// The highest count that is left to the core, of those that pieces can add to.
const CORE_COUNT: usize = 2;
/// How many pieces and places are tried for one replacement.
const TRIES: usize = 1000;

/// How much of the requirement is left to pieces.
pub fn left_to_pieces(requirement: &Requirement) -> usize {
    let adds_up = matches!(requirement.measure, Measure::LoopDepth | Measure::Nesting | Measure::NeedsInit);
    if adds_up && !requirement.negated { requirement.value.saturating_sub(CORE_COUNT) } else { 0 }
}

pub fn for_core(requirement: &Requirement) -> Requirement {
    Requirement { value: requirement.value - left_to_pieces(requirement), ..*requirement }
}

/// How far the counts are below what is required, or `None` if adding blocks cannot help.
fn deficit(graph: &Shape, requirements: &[Requirement]) -> Option<usize> {
    let missing = |requirement: &Requirement| match requirement.measure.of(graph).ok()? {
        found if requirement.accepts(found) => Some(0),
        found => requirement.value.checked_sub(found).filter(|_| left_to_pieces(requirement) > 0),
    };
    requirements.iter().map(missing).sum()
}

/// The piece's entry takes over the block's number, and its exit the block's successors.
fn replace(graph: &Shape, block: usize, piece: &Shape) -> Shape {
    let renamed = |&inner: &usize| if inner == 0 { block } else { graph.0.len() + inner - 1 };
    let mut blocks = piece
        .0
        .iter()
        .map(|targets| if targets.is_empty() { graph.0[block].clone() } else { targets.iter().map(renamed).collect() });
    let mut grown = graph.0.clone();
    grown.splice(block..=block, blocks.next());
    grown.extend(blocks);
    Shape(grown)
}

/// The same graph, numbered as the solver would.
pub fn renumber(graph: &Shape) -> Shape {
    let cfg = graph.cfg();
    let renamed = |&block: &BlockId| cfg.successors(block).map(|target| cfg.rank(target)).collect();
    Shape(cfg.order().iter().map(renamed).collect())
}

/// Grows `graph` to `blocks`, or gives up.
pub fn grow(
    mut graph: Shape,
    blocks: usize,
    requirements: &[Requirement],
    pieces: &[Shape],
    rng: &mut Rng,
) -> Option<Shape> {
    let mut missing = deficit(&graph, requirements)?;
    while graph.0.len() < blocks {
        let room = blocks - graph.0.len();
        let fitting: Vec<&Shape> = pieces.iter().filter(|piece| piece.0.len() - 1 <= room).collect();
        let mut best: Option<(Shape, usize)> = None;
        for tried in 0..TRIES {
            // Small pieces waste the fewest blocks.
            let piece =
                (0..=tried.min(256) / 16).filter_map(|_| fitting.choose(rng)).min_by_key(|piece| piece.0.len())?;
            let grown = replace(&graph, rng.random_range(0..graph.0.len()), piece);
            let Some(left) = deficit(&grown, requirements).filter(|&left| left <= missing) else { continue };
            let keeps_pace = left * room <= missing * (blocks - grown.0.len());
            let gain =
                |(grown, left): &(Shape, usize)| (missing - left) as f64 / (grown.0.len() - graph.0.len()) as f64;
            let candidate = (grown, left);
            if keeps_pace || best.as_ref().is_none_or(|best| gain(&candidate) > gain(best)) {
                best = Some(candidate);
            }
            if keeps_pace {
                break;
            }
        }
        (graph, missing) = best?;
    }
    (missing == 0).then(|| renumber(&graph))
}
