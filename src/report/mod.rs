//! Results for people and for scripts: the terminal, JSON, JUnit and HTML.

pub mod campaign;
pub mod html;
pub mod json;
pub mod junit;
pub mod picture;
pub mod terminal;
mod text;

use std::sync::Arc;

pub use text::{grouped, paint, plain};

use crate::check::{Outcome, Side};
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
    /// `None` for a program that is checked alone, and for what could not be read.
    pub kernel: Option<Kernel>,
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
}

impl Case {
    pub fn file(&self, side: Side) -> &File {
        self.after.as_ref().filter(|_| side == Side::After).unwrap_or(&self.before)
    }
}

/// The exit status where several apply: 2 beats 1, and 1 beats 3.
pub fn worst(statuses: impl IntoIterator<Item = u8>) -> u8 {
    statuses.into_iter().max_by_key(|status| [0, 3, 1, 2].iter().position(|ranked| ranked == status)).unwrap_or(0)
}
