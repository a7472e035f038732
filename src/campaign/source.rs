//! Makes a plan's kernels, each from its number alone.

use std::sync::Arc;

use rand::RngExt;

use super::Plan;
use super::ordered::Ordered;
use super::plan::Origin;
use super::seeds::{Mutated, Seeds};
use crate::error::Error;
use crate::generate::exhaustive::{Exhaustive, MOST_BLOCKS, steered_by_input};
use crate::generate::rich::{self, Feature, Rich};
use crate::generate::{
    Family, Rng, Shape, dress, keep_plain_barriers, lean, pick, random_kernel, random_lanes, rng, shader,
};
use crate::kernel::{Kernel, Name, limits};
use crate::machine::{Fault, Options, Reconverge};
use crate::warp::{Schedule, SideOrder};

/// A prime, so that shards share the work.
const SOLVE_EVERY: u64 = 2003;

/// A kernel, and how to lower and run it.
#[derive(Clone)]
pub struct Sample {
    pub index: u64,
    pub kernel: Kernel,
    pub options: Options,
    pub schedule: Schedule,
    /// Which source made it.
    pub source: &'static str,
    pub features: Vec<Feature>,
    /// The IR that the kernel was read from, if it is a mutant of the user's.
    pub mutated: Option<Arc<Mutated>>,
    /// There if the solver is to add inputs for the edges that its own input misses.
    pub solver: Option<crate::smt::Limits>,
}

pub struct Source<'a> {
    plan: &'a Plan,
    ordered: Ordered<'a>,
    exhaustive: Option<Exhaustive>,
    seeds: Option<Seeds>,
}

impl<'a> Source<'a> {
    pub fn new(plan: &'a Plan) -> Result<Source<'a>, Error> {
        if plan.family == Some(Family::Irreducible) && plan.blocks.is_some_and(|blocks| blocks < 4) {
            return Err(Error("no irreducible graph has fewer than 4 blocks".into()));
        }
        let has_features = plan.features.as_ref().is_some_and(|features| !features.is_empty());
        if has_features && (!rich::takes_features(plan.family()) || plan.source == Some(Origin::Exhaustive)) {
            return Err(Error("--features would do nothing here: these kernels have operations of their own".into()));
        }
        let exhaustive = match (plan.source, plan.blocks.map(|blocks| blocks as usize), plan.family) {
            (Some(Origin::Exhaustive), Some(blocks @ ..=MOST_BLOCKS), None) => Some(Exhaustive::new(blocks)),
            (Some(Origin::Exhaustive), ..) => {
                return Err(Error(format!(
                    "--source exhaustive needs --blocks, from 1 to {MOST_BLOCKS}, and takes no --family"
                )));
            }
            _ => None,
        };
        let seeds = plan.seeds.as_deref().map(Seeds::read).transpose()?;
        Ok(Source { plan, ordered: Ordered::new(plan)?, exhaustive, seeds })
    }

    /// How many kernels there are, if that is known and finite.
    pub fn total(&self) -> Option<u64> {
        self.exhaustive.as_ref().map(Exhaustive::count).or(self.ordered.total())
    }

    /// Kernel number `index`, or `None` if the source has run out.
    pub fn sample(&self, index: u64) -> Result<Option<Sample>, Error> {
        let plan = self.plan;
        let rng = &mut rng(plan.seed, index);
        let (bx, reconverge) = match (plan.inject, pick(rng, &[1, 2, 3, 8, 8]), rng.random()) {
            (Some(Fault::DropBmov), ..) => (1, Reconverge::Ipdom),
            (Some(Fault::DropBreak), ..) => (8, Reconverge::Early),
            _ if self.exhaustive.is_some() => (Options::default().bx, Options::default().reconverge),
            (_, bx, early) => (bx, if early { Reconverge::Early } else { Reconverge::Ipdom }),
        };
        let options = Options {
            bx: plan.bx.unwrap_or(bx),
            reconverge: plan.reconverge.unwrap_or(reconverge),
            fault: plan.inject,
        };
        let bare = |source, kernel| {
            let (schedule, features) = Default::default();
            Sample { index, kernel, options, schedule, source, features, mutated: None, solver: None }
        };
        if let Some(seeds) = &self.seeds {
            let (mutated, kernel) = seeds.mutant(rng)?;
            return Ok(Some(Sample { mutated: Some(mutated.into()), ..bare("seeds", kernel) }));
        }
        if let Some(exhaustive) = &self.exhaustive {
            return Ok(exhaustive.shape(index).map(|shape| {
                let mut kernel = steered_by_input(&shape, plan.lanes.unwrap_or(3), rng);
                kernel.interface.name = Name::numbered("k", index as usize);
                bare("exhaustive", kernel)
            }));
        }
        let sides = pick(rng, &[SideOrder::Documented, SideOrder::Documented, SideOrder::Taken, SideOrder::NotTaken]);
        let family = plan.family();
        // Whether a waiting lane hangs can depend on the order, and users expect the documented one.
        let schedule = Schedule {
            sides: if family == Family::Sync { SideOrder::Documented } else { sides },
            ..Schedule::default()
        };
        let (source, shape) = match self.ordered.shape(index, rng)? {
            Some((_, None)) => return Ok(None),
            Some(ordered) => ordered,
            None => ("random", None),
        };
        let Rich { mut kernel, features } = match plan.features() {
            [_, ..] if rich::takes_features(family) => self.rich_kernel(shape, rng),
            _ => Rich { kernel: self.plain_kernel(shape, rng), features: Vec::new() },
        };
        kernel.interface.name = Name::numbered("k", index as usize);
        let period = plan.solve_every.unwrap_or(SOLVE_EVERY);
        let solver = index.checked_rem(period).filter(|&rest| rest == 11 % period).map(|_| plan.solver.clone());
        Ok(Some(Sample { schedule, features, solver, ..bare(source, kernel) }))
    }

    /// Of `shape`, or else of a random graph.
    fn rich_kernel(&self, shape: Option<Shape>, rng: &mut Rng) -> Rich {
        let plan = self.plan;
        // Few lanes take few paths, and would waste what a compiler's run costs.
        let lanes = plan.lanes.unwrap_or_else(|| random_lanes(rng).max(if plan.compiler.is_given() { 8 } else { 1 }));
        match shape {
            Some(shape) => rich::dress(&shape, lanes, plan.features(), rng),
            None => rich::kernel(plan.family(), plan.blocks(), lanes, plan.features(), rng),
        }
    }

    fn plain_kernel(&self, shape: Option<Shape>, rng: &mut Rng) -> Kernel {
        let (plan, family, is_compiled) = (self.plan, self.plan.family(), self.plan.compiler.is_given());
        // A compiler may count on full warps. Those of 64 lanes are halved later if the GPU has no such.
        let lanes = plan.lanes.or((is_compiled && family == Family::Block).then_some(limits::LANES));
        if family == Family::Shader {
            return shader::kernel(plan.blocks(), lanes, is_compiled.then_some(limits::LANES), rng);
        }
        let mut kernel = match shape {
            Some(shape) => dress(&shape, lanes.unwrap_or_else(|| random_lanes(rng)), rng),
            None => random_kernel(family, plan.blocks(), lanes, rng),
        };
        match family {
            Family::Block if is_compiled && plan.compiler.is_for_amd() => keep_plain_barriers(&mut kernel),
            Family::Block | Family::Sync => {}
            _ if is_compiled => lean(&mut kernel, rng),
            _ => {}
        }
        kernel
    }
}
