//! How far the solver may go.

use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// For one query.
    pub solver_time: Duration,
    /// In megabytes.
    pub solver_memory: u32,
    /// The folder in which each query is saved.
    pub save_queries: Option<PathBuf>,
    /// When the whole check has to end.
    pub deadline: Option<Instant>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { solver_time: Duration::from_secs(30), solver_memory: 2048, save_queries: None, deadline: None }
    }
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(text).or_else(|error| humantime::parse_duration(&format!("{text}s")).map_err(|_| error))
}
