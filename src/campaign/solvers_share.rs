//! The solver's part of a campaign that names no source: one kernel in nine.
//!
//! A graph from the solver costs as much as a hundred random kernels, so each is dressed in many ways. Which graph a
//! kernel gets follows from its number alone.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rand::RngExt;

use super::Plan;
use crate::error::Error;
use crate::generate::{Shape, rng};
use crate::smt::{self, Graphs};

const PERIOD: u64 = 9;
/// How often one graph is dressed. Next to an outside tool, a graph costs little.
const DRESSINGS: u64 = 112;
const DRESSINGS_FOR_TOOL: u64 = 8;
/// After the first so many graphs, so many are in use at a time, each for the numbers with one remainder. Then up to that
/// many shards, if they are a power of two, do not solve each other's graphs.
const CLASSES: u64 = 64;

type Solved = Arc<OnceLock<Result<Option<Shape>, String>>>;

pub struct SolversShare {
    seed: u64,
    blocks: usize,
    limits: smt::Limits,
    /// How many kernels of the campaign there are to one graph.
    stretch: u64,
    recent: Mutex<BTreeMap<u64, Solved>>,
}

impl SolversShare {
    pub fn new(plan: &Plan) -> SolversShare {
        let stretch = PERIOD * if plan.compiler.is_given() { DRESSINGS_FOR_TOOL } else { DRESSINGS };
        let (seed, blocks, limits) = (plan.seed, plan.blocks(), plan.solver.clone());
        SolversShare { seed, blocks, limits, stretch, recent: Mutex::default() }
    }

    fn graph_number(&self, index: u64) -> u64 {
        match index / (self.stretch * CLASSES) {
            0 => index / self.stretch,
            era => era * CLASSES + index % CLASSES,
        }
    }

    /// The graph of kernel `index`, if that is one of the solver's.
    pub fn shape(&self, index: u64) -> Result<Option<Shape>, Error> {
        if index % PERIOD != 7 {
            return Ok(None);
        }
        let number = self.graph_number(index);
        let solved = {
            let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
            while recent.len() as u64 > 4 * CLASSES {
                recent.pop_first();
            }
            recent.entry(number).or_default().clone()
        };
        let solve = || {
            // No kernel has such a number, so the graph shares its randomness with none.
            let rng = &mut rng(self.seed, !number);
            let blocks = rng.random_range(self.blocks.min(6)..=self.blocks.min(10));
            Graphs::single(blocks, rng.random(), &self.limits).map_err(|why| why.0)
        };
        solved.get_or_init(solve).clone().map_err(Error)
    }
}
