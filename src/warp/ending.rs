//! How a run ends, and how a run that never would is caught.

use super::Trap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// Lanes are left, and none can move.
    Stuck,
    /// The state now is exactly the state `period` steps ago.
    Repeats {
        period: u64,
    },
    Trapped(Box<Trap>),
    OutOfSteps,
}

/// Brent's cycle detection: keeps one earlier state, and moves it up at doubling distances.
pub struct Repeats<S> {
    kept: Option<(S, u64)>,
    looks: u64,
}

impl<S> Repeats<S> {
    pub fn new() -> Self {
        Repeats { kept: None, looks: 0 }
    }

    /// The period, if the state at `step` is the kept one. Looks must come at steps that depend on the state alone.
    pub fn look(&mut self, step: u64, is_same: impl FnOnce(&S) -> bool, copy: impl FnOnce() -> S) -> Option<u64> {
        if let Some((kept, then)) = &self.kept
            && is_same(kept)
        {
            return Some(step - then);
        }
        self.looks += 1;
        // Most runs end within a few looks, and never pay for a copy.
        if self.looks >= 8 && self.looks.is_power_of_two() {
            self.kept = Some((copy(), step));
        }
        None
    }
}
