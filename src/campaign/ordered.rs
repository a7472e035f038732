//! Graphs that are made to order: by the solver, or by drawing random ones until one fits.

#[cfg(feature = "smt")]
use std::sync::{Mutex, PoisonError};

use super::Plan;
use super::plan::Origin;
#[cfg(feature = "smt")]
use super::solvers_share::SolversShare;
use crate::error::Error;
use crate::generate::{Family, Rng, Shape, pick};
use crate::machine::Fault;
use crate::smt;

/// How many random graphs are drawn for one kernel.
const DRAWS: u32 = 1_000_000;

enum Mode {
    Off,
    Filter,
    #[cfg(feature = "smt")]
    Sometimes(Box<SolversShare>),
    #[cfg(feature = "smt")]
    Solver(Box<Mutex<smt::Graphs>>),
}

pub struct Ordered<'a> {
    plan: &'a Plan,
    blocks: usize,
    mode: Mode,
}

impl<'a> Ordered<'a> {
    pub fn new(plan: &'a Plan) -> Result<Ordered<'a>, Error> {
        let blocks = plan.blocks();
        let waits = matches!(plan.family(), Family::Sync | Family::Block)
            || plan.inject.is_some_and(|fault| fault.involves_waiting() || fault == Fault::DropBarrier);
        let source = plan.source.or((!plan.require.is_empty()).then_some(Origin::Smt));
        let refusal = |why: &str| Err(Error(why.into()));
        let mode = match source {
            None | Some(Origin::Random) if plan.family() == Family::Shader && plan.require.is_empty() => Mode::Off,
            _ if plan.family() == Family::Shader => {
                return refusal("shaders are grown from statements, and take neither --require nor another --source");
            }
            Some(Origin::Smt) if waits => return refusal("the solver's kernels never wait for each other"),
            Some(Origin::Smt) if plan.family.is_some() => {
                return refusal("--family is for random graphs: tell the solver what you want with --require");
            }
            #[cfg(feature = "smt")]
            Some(Origin::Smt) if blocks > smt::Graphs::MOST_BLOCKS => {
                return refusal(&format!("the solver's graphs have at most {} blocks", smt::Graphs::MOST_BLOCKS));
            }
            #[cfg(feature = "smt")]
            Some(Origin::Smt) => {
                Mode::Solver(Box::new(Mutex::new(smt::Graphs::new(blocks, &plan.require, plan.seed, &plan.solver))))
            }
            #[cfg(not(feature = "smt"))]
            Some(Origin::Smt) => return refusal(&smt::missing("--source smt")),
            #[cfg(feature = "smt")]
            None if plan.family.is_none() && !waits => Mode::Sometimes(Box::new(SolversShare::new(plan))),
            _ if plan.require.is_empty() => Mode::Off,
            Some(Origin::Random) if !waits => Mode::Filter,
            _ => return refusal("--require is for the solver's graphs, or for random ones that do not wait"),
        };
        Ok(Ordered { plan, blocks, mode })
    }

    /// How many graphs there are, where they are few enough to count at once.
    pub fn total(&self) -> Option<u64> {
        #[cfg(feature = "smt")]
        if let Mode::Solver(graphs) = &self.mode
            && self.blocks <= 4
        {
            let mut graphs = graphs.lock().unwrap_or_else(PoisonError::into_inner);
            return (0..)
                .map_while(|index| Some((index, graphs.get(index).ok()?.is_none())))
                .find_map(|(index, is_past_end)| is_past_end.then_some(index as u64));
        }
        None
    }

    /// If kernel `index` is ours: its source, and its graph unless that source has run out.
    #[cfg_attr(not(feature = "smt"), expect(unused_variables))]
    pub fn shape(&self, index: u64, rng: &mut Rng) -> Result<Option<(&'static str, Option<Shape>)>, Error> {
        Ok(match &self.mode {
            Mode::Off => None,
            Mode::Filter => Some(("random", Some(self.draw(rng)?))),
            #[cfg(feature = "smt")]
            Mode::Sometimes(share) => share.shape(index)?.map(|shape| ("smt", Some(shape))),
            #[cfg(feature = "smt")]
            Mode::Solver(graphs) => {
                let mut graphs = graphs.lock().unwrap_or_else(PoisonError::into_inner);
                Some(("smt", graphs.get(index as usize).map_err(|why| Error(why.0))?.cloned()))
            }
        })
    }

    /// A random graph of exactly the size asked for, which meets the requirements.
    fn draw(&self, rng: &mut Rng) -> Result<Shape, Error> {
        let families = [Family::Structured, Family::Reducible, Family::Irreducible];
        let mut shapes = (0..DRAWS).map(|_| {
            match self.plan.family.filter(|&family| family != Family::Mixed).unwrap_or_else(|| pick(rng, &families)) {
                Family::Structured => Shape::structured(self.blocks, rng),
                Family::Irreducible if self.blocks >= 4 => Shape::irreducible(self.blocks, rng),
                _ => Shape::reducible(self.blocks, rng),
            }
        });
        let found = shapes.find(|shape| self.plan.require.iter().all(|requirement| requirement.is_met_by(shape)));
        found.ok_or_else(|| Error(format!("none of {DRAWS} random graphs meets the requirements: try --source smt")))
    }
}
