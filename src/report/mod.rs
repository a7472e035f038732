//! Results for people and for scripts: the terminal, JSON, JUnit, SARIF and HTML.

pub mod campaign;
mod excerpt;
mod findings;
pub mod html;
pub mod json;
pub mod junit;
mod names;
pub mod picture;
mod results;
pub mod sarif;
pub mod summary;
mod table;
pub mod terminal;
mod text;
mod wording;

use std::sync::Arc;

pub use findings::Finding;
pub use names::{callings, demangled, is_called};
pub use results::{Alike, Gate, Results, Skipped, Standing};
pub use text::{grouped, paint, plain};

use crate::check::{Outcome, Side, Warning};
use crate::kernel::Kernel;
use crate::run::Subject;
use crate::warp::Schedule;

/// An input file.
pub struct File {
    pub path: String,
    pub text: String,
}

/// One kernel, and its results.
pub struct Case {
    pub before: Arc<File>,
    /// The compiler's output, under `validate`.
    pub after: Option<Arc<File>>,
    /// There if we ran the compiler.
    pub compilation: Option<Arc<Compilation>>,
    /// `None` for a program that is checked alone, and for what could not be read.
    pub kernel: Option<Box<Kernel>>,
    /// The order of sides and lanes that was asked for.
    pub schedule: Schedule,
    pub checked: Vec<Checked>,
}

pub struct Checked {
    /// What was run, unless that is the kernel itself or nothing.
    pub subject: Option<Subject>,
    pub outcome: Outcome,
    /// The command that gives this result again.
    pub replay: String,
    /// How it compares with a baseline. `None` if there is none, or if it holds in both.
    pub standing: Option<Standing>,
    /// Those that a baseline lists. They are no longer among the outcome's.
    pub known_warnings: Vec<Warning>,
    /// The first pass that goes wrong, if that was asked for and found.
    pub guilty_pass: Option<String>,
}

impl Checked {
    pub fn new(subject: Option<Subject>, outcome: Outcome, replay: String) -> Checked {
        Checked { subject, outcome, replay, standing: None, known_warnings: Vec::new(), guilty_pass: None }
    }
}

/// One run of a compiler on one of the user's files.
pub struct Compilation {
    pub path: String,
    pub command: String,
}

impl Case {
    /// The user's file. `before` may be what some passes made of it.
    pub fn path(&self) -> &str {
        self.compilation.as_ref().map_or(&self.before.path, |compilation| &compilation.path)
    }

    /// Whether the user's file is source code, of which `before` is what we had a compiler make.
    pub fn is_from_source(&self) -> bool {
        self.compilation.is_some() && self.after.is_none()
    }

    pub fn file(&self, side: Side) -> &File {
        match (side, &self.after) {
            (Side::After, Some(after)) => after,
            _ => &self.before,
        }
    }
}

/// The exit status where several apply: 2 beats 1, and 1 beats 3.
pub fn worst(statuses: impl IntoIterator<Item = u8>) -> u8 {
    statuses.into_iter().max_by_key(|status| [0, 3, 1, 2].iter().position(|ranked| ranked == status)).unwrap_or(0)
}
