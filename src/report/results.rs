//! All that one `check` or `validate` found, and which of it fails the command.

use std::sync::Arc;

use serde::Serialize;

use super::{Case, Checked, Compilation, worst};
use crate::kernel::Name;

#[derive(Default)]
pub struct Results {
    pub cases: Vec<Case>,
    pub errors: Vec<String>,
    /// There for a run over many files that is meant to pass or stop a merge.
    pub gate: Option<Gate>,
    /// Whether the terminal gets each machine's own report, the compiler's text and the counters.
    pub is_verbose: bool,
}

#[derive(Default)]
pub struct Gate {
    pub has_baseline: bool,
    pub fails_on_unknown: bool,
    pub fails_on_warnings: bool,
    pub files: usize,
    /// How many commands were run on them, the baseline's aside.
    pub compilations: usize,
    pub alike: Vec<Alike>,
    pub skipped: Vec<Skipped>,
    pub was_interrupted: bool,
}

/// The functions of one file that both compilers made the same code of. They are not validated.
pub struct Alike {
    pub compilation: Arc<Compilation>,
    pub kernels: Vec<Name>,
}

/// A command that gave nothing to validate.
#[derive(Serialize)]
pub struct Skipped {
    pub path: String,
    /// Of its RUN line.
    pub line: Option<usize>,
    /// One of a few sentences.
    pub reason: &'static str,
    /// What a tool said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// It fails or is `unknown`, and the baseline does not have that.
    New,
    /// The baseline has that too.
    Known,
    /// It holds, and the baseline fails.
    Fixed,
}

impl Results {
    pub fn rows(&self) -> impl Iterator<Item = (&Case, &Checked)> + Clone {
        self.cases.iter().flat_map(|case| case.checked.iter().map(move |checked| (case, checked)))
    }

    /// One row's share of the exit status.
    pub fn status_of(&self, checked: &Checked) -> u8 {
        let status = checked.outcome.status();
        match &self.gate {
            None => status,
            Some(gate) if gate.fails_on_warnings && !checked.outcome.warnings.is_empty() => 1,
            Some(_) if checked.standing == Some(Standing::Known) => 0,
            Some(gate) if status == 3 && !gate.fails_on_unknown => 0,
            Some(_) => status,
        }
    }

    /// Why a run in which no row fails still shows nothing.
    pub fn gap(&self) -> Option<&'static str> {
        let gate = self.gate.as_ref()?;
        if gate.was_interrupted {
            return Some("the run was interrupted");
        }
        let is_blind = gate.alike.is_empty() && self.rows().all(|(_, checked)| checked.outcome.status() == 3);
        is_blind.then_some("nothing got a verdict")
    }

    pub fn status(&self) -> u8 {
        let rows = self.rows().map(|(_, checked)| self.status_of(checked));
        worst(rows.chain(self.errors.iter().map(|_| 2)).chain(self.gap().map(|_| 3)))
    }
}
