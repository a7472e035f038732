//! Greedy shrinking, and the file that keeps its result.

use clap::ValueEnum;

use super::Settings;
use crate::kernel::{Kernel, Verdict};
use crate::machine::Options;
use crate::transform::reductions;

/// Yields simpler kernels, lap after lap, until a whole lap passes in which none is accepted.
pub struct Shrinker {
    /// The simplest kernel accepted so far.
    pub kernel: Kernel,
    steps: Box<dyn Iterator<Item = Option<Kernel>>>,
    position: usize,
    lap_is_whole: bool,
}

impl Shrinker {
    pub fn new(kernel: Kernel) -> Shrinker {
        Shrinker { kernel, steps: Box::new(std::iter::empty()), position: 0, lap_is_whole: false }
    }

    /// Goes on from the step that made `smaller`, since the earlier ones have just failed.
    pub fn accept(&mut self, smaller: Kernel) {
        self.position = self.position.saturating_sub(1);
        (self.steps, self.lap_is_whole) = (Box::new(reductions(&smaller, self.position)), false);
        self.kernel = smaller;
    }
}

impl Iterator for Shrinker {
    type Item = Kernel;

    fn next(&mut self) -> Option<Kernel> {
        loop {
            self.position += 1;
            match self.steps.next() {
                Some(Some(candidate)) => return Some(candidate),
                Some(None) => {}
                None if self.lap_is_whole => return None,
                None => {
                    (self.steps, self.position, self.lap_is_whole) = (Box::new(reductions(&self.kernel, 0)), 0, true)
                }
            }
        }
    }
}

/// A kernel that `still_fails`, and that no single step can make simpler without curing it.
pub fn shrink(kernel: Kernel, mut still_fails: impl FnMut(&Kernel) -> bool) -> Kernel {
    let mut shrinker = Shrinker::new(kernel);
    while let Some(smaller) = shrinker.find(&mut still_fails) {
        shrinker.accept(smaller);
    }
    shrinker.kernel
}

/// `--name value`, unless the value is the default.
fn flag<T: ValueEnum + PartialEq>(name: &str, value: T, default: T) -> Option<String> {
    value.to_possible_value().filter(|_| value != default).map(|value| format!(" --{name} {}", value.get_name()))
}

/// A `.simt` file that says what fails, and carries the options under which `check` shows it again.
pub fn reproducer(kernel: &Kernel, settings: &Settings, verdict: Verdict, machine: &str, message: &str) -> String {
    let (Settings { options, schedule, .. }, default) = (settings, Options::default());
    let has_barriers = matches!(machine, "hanoi" | "barriers");
    let flags = [
        (has_barriers && options.bx != default.bx).then(|| format!(" --bx {}", options.bx)),
        flag("reconverge", options.reconverge, default.reconverge).filter(|_| has_barriers),
        options.fault.map(|fault| format!(" --inject {fault}")),
        flag("sides", schedule.sides, Default::default()),
        flag("lane-order", schedule.lanes, Default::default()),
        Some(settings.searches.flags()),
    ];
    let flags: String = flags.into_iter().flatten().collect();
    format!(
        "# {verdict} on {machine}: {}\n# warpcheck: --machine {machine}{flags}\n{kernel}",
        message.replace(char::is_control, " ")
    )
}
