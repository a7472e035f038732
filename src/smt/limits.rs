//! How far the solver may go.

use std::path::PathBuf;
use std::time::Duration;

const TIME: &str = "30s";
const MEGABYTES: u32 = 2048;

#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
#[group(id = "solver")]
pub struct Limits {
    /// The most time for one query to Z3
    #[arg(long, value_name = "T", value_parser = duration, default_value = TIME, help_heading = "Solver")]
    pub solver_time: Duration,
    /// The most memory that Z3 may hold, in megabytes
    #[arg(long, value_name = "MB", default_value_t = MEGABYTES, help_heading = "Solver")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=4_000_000))]
    pub solver_memory: u32,
    /// Save each query as an SMT-LIB file in this folder
    #[arg(long, value_name = "DIR", help_heading = "Solver")]
    pub save_queries: Option<PathBuf>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { solver_time: duration(TIME).unwrap_or_default(), solver_memory: MEGABYTES, save_queries: None }
    }
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(text).or_else(|error| humantime::parse_duration(&format!("{text}s")).map_err(|_| error))
}
