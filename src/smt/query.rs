//! Every question to Z3 goes through here, under the user's limits.
//!
//! Z3's answers depend on all that its context has seen. Each job therefore gets a context of its own,
//! and gives the same result on any thread and in any order.

use std::cell::RefCell;
use std::fs;
use std::hash::BuildHasher;
use std::time::Instant;

use rustc_hash::FxBuildHasher;
use z3::ast::Bool;
use z3::{Config, Model, Params, SatResult, Solver};

use super::Limits;

/// Runs `job` in a new context, which no term outlives.
pub fn isolated<R: Send + Sync>(job: impl FnOnce() -> R + Send + Sync) -> R {
    z3::with_z3_config(&Config::new(), job)
}

/// A bound that, unlike a timeout, is the same on every run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Unbounded,
    Conflicts(u32),
    /// Z3's own count of all its work. A solver that this stops while it reads its assertions loses some of
    /// them, so it is for solvers that are asked once.
    Steps(u32),
}

pub enum Answer {
    Possible(Model),
    Impossible,
    /// The effort that the caller allowed is spent.
    TooHard,
}

/// Why the solver gave no answer. The solver that was asked is not to be used again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct GaveUp(pub String);

/// A solver, and what it was told. Z3 itself gives back only what it has made of that.
pub struct Query {
    pub solver: Solver,
    asserted: RefCell<Vec<Bool>>,
}

impl Query {
    /// Z3 picks its methods by the SMT-LIB `logic`.
    pub fn new(logic: &str) -> Query {
        Query { solver: Solver::new_for_logic(logic).unwrap_or_default(), asserted: RefCell::default() }
    }

    pub fn assert(&self, fact: Bool) {
        self.solver.assert(&fact);
        self.asserted.borrow_mut().push(fact);
    }
}

impl Limits {
    /// Whether the query's assertions and `assumed` can all hold.
    pub(super) fn ask(&self, query: &Query, assumed: &[Bool], effort: Effort) -> Result<Answer, GaveUp> {
        let solver = &query.solver;
        let mut params = Params::new();
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let time = left.map_or(self.solver_time, |left| left.min(self.solver_time));
        params.set_u32("timeout", u32::try_from(time.as_millis()).unwrap_or(u32::MAX).max(1));
        params.set_u32("max_memory", self.solver_memory);
        match effort {
            Effort::Unbounded => params.set_u32("max_conflicts", u32::MAX),
            Effort::Conflicts(conflicts) => params.set_u32("max_conflicts", conflicts),
            Effort::Steps(steps) => params.set_u32("rlimit", steps),
        }
        // Ctrl-C belongs to the campaign.
        params.set_bool("ctrl_c", false);
        solver.set_params(&params);
        if time.is_zero() {
            return Err(GaveUp("the time ran out (--timeout)".into()));
        }
        self.save(query, assumed)?;
        let started = Instant::now();
        let result = solver.check_assumptions(assumed);
        if result == SatResult::Unsat {
            return Ok(Answer::Impossible);
        }
        if let Some(model) = (result == SatResult::Sat).then(|| solver.get_model()).flatten() {
            return Ok(Answer::Possible(model));
        }
        let reason = solver.get_reason_unknown().unwrap_or_default();
        let why = if reason.contains("memory") || reason.contains("memout") {
            format!("a query passed the solver's limit of {} MB (--solver-memory)", self.solver_memory)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            "the time ran out (--timeout)".into()
        } else if reason.contains("timeout") || started.elapsed() >= self.solver_time {
            format!(
                "a query passed the solver's limit of {} (--solver-time)",
                humantime::format_duration(self.solver_time)
            )
        } else if effort != Effort::Unbounded {
            return Ok(Answer::TooHard);
        } else {
            format!("the solver gave up: {reason}")
        };
        Err(GaveUp(why))
    }

    /// A file is named after its content, so that threads and runs never clash.
    fn save(&self, query: &Query, assumed: &[Bool]) -> Result<(), GaveUp> {
        let Some(folder) = &self.save_queries else { return Ok(()) };
        let printer = Solver::new();
        query.asserted.borrow().iter().chain(assumed).for_each(|fact| printer.assert(fact));
        let text = format!("{printer}(check-sat)\n");
        let path = folder.join(format!("{:016x}.smt2", FxBuildHasher.hash_one(&text)));
        let saved = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
        saved.map_err(|error| GaveUp(format!("cannot save a query as {}: {error}", path.display())))
    }
}
