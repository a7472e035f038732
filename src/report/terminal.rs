//! The report of `check` and `validate`: a table, and then each failure in full.

use std::fmt::Write;

use ariadne::{CharSet, Color, Config, Label, Report, ReportKind, Source};
use indexmap::IndexSet;

use super::text::{BOLD, DIM, counted, is_unsafe, paint, plain};
use super::{Case, Checked, File, picture};
use crate::check::{Outcome, Side, Spot};
use crate::kernel::Verdict;
use crate::machine::MACHINES;

/// The verdict, with a star if an `expect` line predicted it.
fn cell(outcome: &Outcome) -> (Verdict, String) {
    match outcome.expected {
        Some(expected) if expected != outcome.verdict => {
            (Verdict::Fault, format!("{}, not {expected}", outcome.verdict))
        }
        Some(expected) if expected != Verdict::Ok => (Verdict::Ok, format!("{expected}*")),
        _ => (outcome.verdict, outcome.verdict.to_string()),
    }
}

fn table(cases: &[Case]) -> String {
    let outcomes = || cases.iter().flat_map(|case| &case.checked).map(|checked| &checked.outcome);
    let mut machines: IndexSet<&str> = outcomes().map(|outcome| &*outcome.machine).collect();
    if cases.len() > 1 {
        machines.sort_by_key(|name| MACHINES.iter().position(|machine| machine.name == *name));
    }
    let width_of = |machine: &str| {
        outcomes()
            .filter(|outcome| &*outcome.machine == machine)
            .map(|outcome| cell(outcome).1.len())
            .fold(machine.len(), usize::max)
    };
    let widths: Vec<usize> = machines.iter().map(|machine| width_of(machine)).collect();
    let name = |case: &Case| case.checked.first().map(|checked| plain(&checked.outcome.kernel)).unwrap_or_default();
    let first = cases.iter().map(|case| name(case).chars().count()).fold("kernel".len(), usize::max).min(48);
    let has_several_files = cases.iter().any(|case| case.before.path != cases[0].before.path);
    let titles: String = machines.iter().zip(&widths).map(|(machine, &width)| format!("  {machine:width$}")).collect();
    let mut text = format!("{BOLD}{:first$}{}{BOLD:#}\n", "kernel", titles.trim_end());
    for case in cases {
        let mut row = format!("{:first$}", name(case));
        for (machine, &width) in machines.iter().zip(&widths) {
            let found = case
                .checked
                .iter()
                .find(|checked| *checked.outcome.machine == **machine)
                .map(|checked| cell(&checked.outcome));
            let padding = " ".repeat(width - found.as_ref().map_or(1, |(_, word)| word.len()));
            _ = write!(row, "  {}{padding}", found.map_or("-".into(), |(verdict, word)| paint(verdict, &word)));
        }
        if has_several_files {
            _ = write!(row, "  {DIM}{}{DIM:#}", plain(&case.before.path));
        }
        _ = writeln!(text, "{}", row.trim_end());
    }
    text
}

/// The lines at fault in one file.
fn excerpt(file: &File, spots: &[&Spot]) -> String {
    let mut lines: Vec<&&Spot> = spots.iter().collect();
    lines.sort_by_key(|spot| spot.line);
    let (mut text, mut characters, mut labels) = (String::new(), 0, Vec::new());
    let path = plain(&file.path);
    for (number, line) in
        (1..=lines.last().map_or(0, |spot| spot.line)).zip(file.text.trim_start_matches('\u{feff}').lines())
    {
        let shown: String = line.trim_end().chars().take(160).map(|c| if is_unsafe(c) { ' ' } else { c }).collect();
        let length = shown.chars().count();
        let span = characters + length - shown.trim_start().chars().count()..characters + length;
        labels.extend(lines.iter().find(|spot| spot.line == number).map(|spot| (span, plain(&spot.words()))));
        characters += length + 1;
        text.extend([&shown, "\n"]);
    }
    let Some((first, _)) = labels.first().cloned() else { return String::new() };
    let labels =
        labels.into_iter().map(|(span, label)| Label::new((&path, span)).with_message(label).with_color(Color::Red));
    let config = Config::new().with_char_set(CharSet::Unicode).with_compact(true);
    let mut drawn = Vec::new();
    _ = Report::build(ReportKind::Error, (&path, first))
        .with_config(config)
        .with_labels(labels)
        .finish()
        .write((&path, Source::from(text)), &mut drawn);
    // The heading is ours, so ariadne's own first line goes.
    String::from_utf8_lossy(&drawn).lines().skip(1).map(|line| format!(" {}\n", line.trim_end())).collect()
}

/// One result in full.
pub fn details(case: &Case, checked: &Checked, with_picture: bool) -> String {
    let outcome = &checked.outcome;
    let (verdict, word) = cell(outcome);
    let mut text = format!(
        "{}: {BOLD}{} on {}{BOLD:#}: {}\n",
        paint(verdict, &word),
        plain(&outcome.kernel),
        outcome.machine,
        plain(&outcome.message)
    );
    for side in [Side::Before, Side::After] {
        text += &excerpt(case.file(side), &outcome.spots.iter().filter(|spot| spot.side == side).collect::<Vec<_>>());
    }
    text.extend(
        outcome.picture.as_ref().filter(|_| with_picture).map(|drawn| picture::draw(drawn, picture::focus(drawn))),
    );
    outcome.notes.iter().for_each(|note| _ = writeln!(text, "  {}", plain(note)));
    if outcome.verdict != Verdict::Unknown && !checked.replay.is_empty() {
        _ = writeln!(text, "  {DIM}replay:{DIM:#} {}", plain(&checked.replay));
    }
    text
}

/// A kernel's warnings are the same on every machine, and are told once.
pub(super) fn warnings(case: &Case) -> String {
    let mut text = String::new();
    let Some(Checked { outcome, .. }) = case.checked.iter().find(|checked| !checked.outcome.warnings.is_empty()) else {
        return text;
    };
    for warning in &outcome.warnings {
        let (title, kernel, message) =
            (paint(Verdict::Unknown, "warning"), plain(&outcome.kernel), plain(&warning.message));
        _ = writeln!(text, "\n{title}: {BOLD}{kernel}{BOLD:#}: {} on a guessed input: {message}", warning.verdict);
        let lines = warning.line.into_iter().chain(warning.other_line).zip(["here", "and here"]);
        let mut sources = warning.sources.iter().cloned();
        let spot =
            |(line, label): (_, &str)| Spot { side: Side::Before, line, label: label.into(), source: sources.next() };
        text += &excerpt(&case.before, &lines.map(spot).collect::<Vec<_>>().iter().collect::<Vec<_>>());
        _ = writeln!(text, "  Input: {}", plain(&warning.input));
    }
    text
}

pub fn render(cases: &[Case]) -> String {
    let mut text = table(cases);
    let all = || cases.iter().flat_map(|case| case.checked.iter().map(move |checked| (case, checked)));
    let is_predicted = |outcome: &Outcome| outcome.expected == Some(outcome.verdict) && outcome.verdict != Verdict::Ok;
    // With one kernel, the user wants to see even a failure that was expected.
    let is_worth_telling = |outcome: &Outcome| {
        outcome.status() != 0 || (outcome.verdict != Verdict::Ok && (cases.len() == 1 || !is_predicted(outcome)))
    };
    for (case, checked) in all().filter(|(_, checked)| is_worth_telling(&checked.outcome)) {
        text += &format!("\n{}", details(case, checked, true));
    }
    cases.iter().for_each(|case| text += &warnings(case));
    text.push('\n');
    let passed = all().map(|(_, checked)| &checked.outcome).filter(|outcome| outcome.verdict == Verdict::Ok);
    let scopes: IndexSet<String> =
        passed.map(|outcome| [std::slice::from_ref(&outcome.message), &outcome.notes].concat().join("; ")).collect();
    if scopes.len() <= 4 {
        scopes.iter().for_each(|scope| _ = writeln!(text, "{}: {}", paint(Verdict::Ok, "ok"), plain(scope)));
    }
    let count = |status| all().filter(|(_, checked)| checked.outcome.status() == status).count();
    let predicted = all().filter(|(_, checked)| is_predicted(&checked.outcome)).count();
    let aside =
        if predicted > 0 { format!(" ({predicted} of them * as an `expect` line says)") } else { String::new() };
    let of_case = |case: &Case| case.checked.iter().map(|checked| checked.outcome.warnings.len() as u64).max();
    let warned = match cases.iter().filter_map(of_case).sum() {
        0 => String::new(),
        warnings => format!("; {} (--strict makes those findings)", counted(warnings, "warning")),
    };
    _ = writeln!(
        text,
        "{}: {} hold{aside}, {} fail, {} unknown{warned}",
        counted(all().count() as u64, "check"),
        count(0),
        count(1),
        count(3)
    );
    text
}
