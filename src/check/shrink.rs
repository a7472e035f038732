//! Greedy shrinking, and the file that keeps its result.

use clap::ValueEnum;

use super::Settings;
use crate::kernel::{Kernel, Verdict};
use crate::machine::Options;
use crate::transform::reductions;

/// A kernel that `still_fails`, and that no single step can make simpler without curing it.
pub fn shrink(mut kernel: Kernel, mut still_fails: impl FnMut(&Kernel) -> bool) -> Kernel {
    // After a success, go on from the same step: the earlier ones have just failed. End when a whole lap fails.
    let (mut position, mut lap_is_whole) = (0, true);
    loop {
        let mut candidates = reductions(&kernel, position).enumerate();
        match candidates.find_map(|(offset, candidate)| Some((offset, candidate.filter(&mut still_fails)?))) {
            Some((offset, smaller)) => (kernel, position, lap_is_whole) = (smaller, position + offset, false),
            None if lap_is_whole => return kernel,
            None => (position, lap_is_whole) = (0, true),
        }
    }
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
    ];
    let flags: String = flags.into_iter().flatten().collect();
    format!(
        "# {verdict} on {machine}: {}\n# warpcheck: --machine {machine}{flags}\n{kernel}",
        message.replace(char::is_control, " ")
    )
}
