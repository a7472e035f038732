//! The options of model checking, and the progress of a long search.

use std::sync::Mutex;

use clap::Args;
use indicatif::ProgressBar;

use super::flags::choice;
use crate::check::Searches;
use crate::explore::{self, Fairness, Progress, Reduction, Size};
use crate::report::grouped;

#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
pub struct SearchArgs {
    /// Search every interleaving of the reference, and every order of sides and accesses on a machine
    #[arg(long, help_heading = HEADING)]
    all_schedules: bool,
    /// Prove a machine's program for every path of 3 lanes, or of --lanes
    #[arg(long, help_heading = HEADING)]
    all_paths: bool,
    /// Which lanes of the reference are owed a turn [default: fair]
    #[arg(long, value_parser = choice::<Progress>(), value_name = "P", help_heading = HEADING)]
    progress: Option<Progress>,
    /// What being owed a turn is worth [default: weak]
    #[arg(long, value_parser = choice::<Fairness>(), value_name = "F", help_heading = HEADING)]
    fairness: Option<Fairness>,
    /// Turn these reductions off
    #[arg(long, value_parser = choice::<Reduction>(), value_name = "R", value_delimiter = ',', help_heading = HEADING)]
    without: Vec<Reduction>,
    /// Turn all reductions off
    #[arg(long, help_heading = HEADING)]
    no_reductions: bool,
    /// States that one search may keep [default: 10000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 30), help_heading = HEADING)]
    max_states: Option<u64>,
    /// Megabytes that the states and edges of one search may take [default: 1024]
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u64).range(1..=3900), help_heading = HEADING)]
    max_memory: Option<u64>,
}

const HEADING: &str = "Model checking";

impl SearchArgs {
    /// These options, with `other` where they say nothing.
    pub fn or(&self, other: &SearchArgs) -> SearchArgs {
        SearchArgs {
            all_schedules: self.all_schedules || other.all_schedules,
            all_paths: self.all_paths || other.all_paths,
            progress: self.progress.or(other.progress),
            fairness: self.fairness.or(other.fairness),
            without: [&self.without[..], &other.without].concat(),
            no_reductions: self.no_reductions || other.no_reductions,
            max_states: self.max_states.or(other.max_states),
            max_memory: self.max_memory.or(other.max_memory),
        }
    }

    pub fn searches(&self, lanes: Option<u32>) -> Searches {
        let default = Searches::default();
        let explore = explore::Settings {
            progress: self.progress.unwrap_or_default(),
            fairness: self.fairness.unwrap_or_default(),
            without: if self.no_reductions { Reduction::ALL.into() } else { self.without.clone() },
            max_states: self.max_states.unwrap_or(default.explore.max_states),
            max_megabytes: self.max_memory.unwrap_or(default.explore.max_megabytes),
            deadline: None,
            watch: Some(show_progress),
        };
        let path_lanes = lanes.unwrap_or(default.path_lanes);
        Searches { all_schedules: self.all_schedules, all_paths: self.all_paths, path_lanes, explore }
    }
}

/// Drawn on standard error, and only if that is a terminal.
fn show_progress(size: Option<Size>) {
    static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);
    let Ok(mut spinner) = SPINNER.lock() else { return };
    match size {
        Some(Size { states, transitions, bytes }) => {
            let spinner = spinner.get_or_insert_with(ProgressBar::new_spinner);
            let [states, transitions] = [states, transitions].map(grouped);
            spinner.set_message(format!("searching: {states} states, {transitions} transitions, {} MB", bytes >> 20));
            spinner.tick();
        }
        None => {
            if let Some(spinner) = spinner.take() {
                spinner.finish_and_clear();
            }
        }
    }
}
