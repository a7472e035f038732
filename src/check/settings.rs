//! What a check is asked for, and its bounds.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::pins::Pin;
use super::searches::Searches;
use crate::kernel::{Asked, Interface};
use crate::machine::Options;
use crate::smt::Limits;
use crate::warp::{Budget, Schedule};

#[derive(Clone, Debug)]
pub struct Settings {
    pub options: Options,
    pub schedule: Schedule,
    /// Whether the user chose the order of sides, so that no other is tried.
    pub sides_are_chosen: bool,
    /// What the user chose of the launch of every input.
    pub launch: Asked,
    /// Whether to report data races. `None` does where a kernel that declares no input is checked.
    pub races: Option<bool>,
    /// The step bound of one run on the declared input.
    pub max_steps: u64,
    /// If set, a subject is also stopped after this many steps for each operation that a lane of the source ran.
    pub steps_per_operation: Option<u64>,
    /// How many inputs to try besides the declared one. Code that declares none gets a multiple of this.
    pub samples: u32,
    /// What every input has.
    pub pins: Vec<Pin>,
    /// Whether warnings are findings.
    pub strict: bool,
    /// A backstop for the bounds on work, which come first and are the same on every computer.
    pub timeout: Option<Duration>,
    pub searches: Searches,
    pub solving: Solving,
}

/// What is asked of the solver.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "smt"), allow(dead_code))]
pub struct Solving {
    pub all_inputs: bool,
    /// The queries for inputs that samples miss. With 0, only `all_inputs` uses the solver.
    pub solve: u32,
    pub unroll: u32,
    pub max_paths: u32,
    pub limits: Limits,
}

impl Solving {
    /// What a plain check spends, where there is a solver.
    pub const QUERIES: u32 = if cfg!(feature = "smt") { 64 } else { 0 };

    /// What a plain check asks. With the memory that Z3 then gets, the whole check stays under a gigabyte.
    pub fn usual() -> Solving {
        Solving {
            solve: Solving::QUERIES,
            limits: Limits { solver_memory: 600, ..Limits::default() },
            ..Solving::default()
        }
    }
}

/// The solver is not used.
impl Default for Solving {
    fn default() -> Solving {
        Solving { all_inputs: false, solve: 0, unroll: 100, max_paths: 20_000, limits: Limits::default() }
    }
}

/// Neither the solver nor the clock is used, so that results repeat.
impl Default for Settings {
    fn default() -> Settings {
        Settings {
            options: Options::default(),
            schedule: Schedule::default(),
            sides_are_chosen: false,
            launch: Asked::default(),
            races: None,
            max_steps: Settings::STEPS,
            steps_per_operation: None,
            samples: Settings::SAMPLES,
            pins: Vec::new(),
            strict: false,
            timeout: None,
            searches: Searches::default(),
            solving: Solving::default(),
        }
    }
}

impl Settings {
    const STEPS: u64 = 10_000_000;
    pub const SAMPLES: u32 = 16;
    /// The work that goes with one step of the bound.
    const WORK_OF_A_STEP: u64 = 16;

    /// What the command and the library do when nothing else is asked for.
    pub fn usual() -> Settings {
        Settings { solving: Solving::usual(), ..Settings::default() }
    }

    /// The same settings, with the clock running.
    pub(super) fn started(&self) -> Cow<'_, Settings> {
        let Some(deadline) = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout)) else {
            return Cow::Borrowed(self);
        };
        let mut started = self.clone();
        (started.searches.explore.deadline, started.solving.limits.deadline) = (Some(deadline), Some(deadline));
        Cow::Owned(started)
    }

    pub(super) fn is_past_deadline(&self) -> bool {
        self.searches.explore.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }

    /// A sampled input may well never end, so it gets a hundredth of the bound.
    pub fn source_steps(&self, is_declared: bool) -> u64 {
        if is_declared { self.max_steps } else { self.max_steps.div_ceil(100) }
    }

    /// A machine takes several steps for one of the reference, and runs apart what that runs together.
    pub fn subject_steps(&self, is_declared: bool) -> u64 {
        self.source_steps(is_declared).saturating_mul(if is_declared { 10 } else { 100 })
    }

    /// The work of the source on one input. One step can be any number of operations, so they have a bound too.
    pub fn source_work(&self, is_declared: bool) -> u64 {
        let work = self.max_steps.max(Settings::STEPS).saturating_mul(Settings::WORK_OF_A_STEP);
        if is_declared { work } else { work / 20 }
    }

    /// The work of the source on all inputs that are sampled, in proportion to the samples.
    pub(super) fn sampling_work(&self) -> u64 {
        (self.source_work(false) / u64::from(Settings::SAMPLES)).saturating_mul(2 * u64::from(self.samples.max(4)))
    }

    /// How many times the work of one warp an input gets.
    pub(super) fn share_of(input: &Interface) -> u64 {
        u64::from(input.running_warps()).div_ceil(4).min(8)
    }

    pub fn budget(&self, work: u64) -> Budget {
        Budget::new(work, self.searches.explore.deadline)
    }
}
