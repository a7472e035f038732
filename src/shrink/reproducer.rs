//! A `.simt` file that says what fails, and carries the options under which `check` shows it again.

use std::fmt::Display;

use crate::check::Settings;
use crate::kernel::{Kernel, Verdict};
use crate::machine::Options;

const OPTIONS_LINE: &str = "# warpcheck: --machine ";

/// ` --name value`, unless the value is the default.
fn flag<T: Display + PartialEq>(name: &str, value: T, default: T) -> String {
    if value == default { String::new() } else { format!(" --{name} {value}") }
}

/// Each of `lines` as one line of comment, which `mark` opens.
pub fn commented(mark: &str, lines: &[String]) -> String {
    lines.iter().map(|line| format!("{mark} {}\n", line.replace(char::is_control, " "))).collect()
}

pub fn reproducer(kernel: &Kernel, settings: &Settings, verdict: Verdict, machine: &str, message: &str) -> String {
    let (Settings { options, schedule, .. }, default) = (settings, Options::default());
    let mut flags = String::new();
    if matches!(machine, "hanoi" | "barriers") {
        flags += &flag("bx", options.bx, default.bx);
        flags += &flag("reconverge", options.reconverge, default.reconverge);
    }
    flags.extend(options.fault.map(|fault| format!(" --inject {fault}")));
    flags += &flag("sides", schedule.sides, Default::default());
    flags += &flag("lane-order", schedule.lanes, Default::default());
    if settings.races == Some(true) {
        flags += " --races";
    }
    flags += &settings.searches.flags();
    let message = message.replace(char::is_control, " ");
    format!("# {verdict} on {machine}: {message}\n{OPTIONS_LINE}{machine}{flags}\n{kernel}")
}

/// Whether [`reproducer`] wrote `text`, so that it is no work of the user's.
pub fn is_reproducer(text: &str) -> bool {
    let mut lines = text.lines();
    let verdict =
        lines.next().and_then(|first| first.strip_prefix("# ")?.split_once(" on ")?.0.parse::<Verdict>().ok());
    verdict.is_some() && lines.next().is_some_and(|second| second.starts_with(OPTIONS_LINE))
}
