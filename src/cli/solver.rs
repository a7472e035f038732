//! The options of the solver.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::flags::Typed;
use crate::check::Solving;
use crate::error::Error;
use crate::smt::{Limits, duration};

#[derive(Args)]
#[command(next_help_heading = "Solver")]
pub struct SolverArgs {
    /// Prove the verdict for all values of `input` memory and arguments, on a few lanes
    #[arg(long)]
    pub all_inputs: bool,
    /// Queries to spend on inputs for edges that sampled inputs miss; with 0, only --all-inputs uses Z3
    #[arg(long, value_name = "N", default_value_t = Solving::QUERIES)]
    solve: u32,
    /// How often one lane's way may depend on its input before --all-inputs cuts a loop off
    #[arg(long, value_name = "N", default_value_t = Solving::default().unroll)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    unroll: u32,
    /// The most paths of the whole warp that --all-inputs follows
    #[arg(long, value_name = "N", default_value_t = Solving::default().max_paths)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    max_paths: u32,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Args)]
pub struct LimitArgs {
    /// The most time for one query to Z3 [default: 30s]
    #[arg(long, value_name = "T", value_parser = duration, help_heading = "Solver")]
    solver_time: Option<Duration>,
    /// The most memory that Z3 may hold, in megabytes [default: 600, or 2048 for a proof or a campaign]
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u32).range(1..=4_000_000), help_heading = "Solver")]
    solver_memory: Option<u32>,
    /// Save each query as an SMT-LIB file in this folder
    #[arg(long, value_name = "DIR", help_heading = "Solver")]
    save_queries: Option<PathBuf>,
}

impl LimitArgs {
    pub const NAMES: [&str; 3] = ["solver-time", "solver-memory", "save-queries"];

    pub fn or(&self, default: Limits) -> Limits {
        Limits {
            solver_time: self.solver_time.unwrap_or(default.solver_time),
            solver_memory: self.solver_memory.unwrap_or(default.solver_memory),
            save_queries: self.save_queries.clone(),
            ..default
        }
    }
}

impl SolverArgs {
    /// The options that bound a solver which is asked.
    pub const LIMITS: [&str; 5] = ["solver-time", "solver-memory", "save-queries", "unroll", "max-paths"];

    /// Refuses what this build cannot do, and limits on a solver that is not asked.
    pub fn solving(&self, typed: &Typed) -> Result<Solving, Error> {
        #[cfg(not(feature = "smt"))]
        if self.all_inputs || self.solve > 0 {
            return Err(Error(crate::smt::missing(if self.all_inputs { "--all-inputs" } else { "--solve" })));
        }
        if !self.all_inputs && self.solve == 0 {
            typed.refuse(&SolverArgs::LIMITS, "where the solver is not used")?;
        }
        let limits = self.limits.or(if self.all_inputs { Limits::default() } else { Solving::usual().limits });
        Ok(Solving {
            all_inputs: self.all_inputs,
            solve: self.solve,
            unroll: self.unroll,
            max_paths: self.max_paths,
            limits,
        })
    }
}
