//! The report of a run over many files, on one screen: what fails, what was fixed, what was left open, and the totals.

use std::collections::HashSet;
use std::fmt::Write;

use indexmap::IndexMap;

use super::terminal::Teller;
use super::text::{self, BOLD, DIM, counted, grouped, paint, plain};
use super::wording::Wording;
use super::{Case, Checked, Finding, Gate, Results, Standing, demangled};
use crate::check::without_lines;
use crate::kernel::Verdict;
use crate::outside::COMPILER;

/// With more failures than this, each gets a line and none is shown in full.
const IN_FULL: usize = 2;
const LISTED_FAILURES: usize = 20;
const LISTED: usize = 5;
const WIDTH: usize = 150;

type Row<'a> = (&'a Case, &'a Checked);

fn shortened(text: &str) -> String {
    text::shortened(&plain(text), WIDTH)
}

/// A sentence of one row, for a list.
fn in_brief((case, checked): Row, sentence: &str) -> String {
    shortened(&Wording::of(case).say(&checked.outcome, sentence))
}

/// The first row of each function, and how many it has: one for each command or machine. A compiler's crashes are one
/// if they say the same.
fn once_each<'a>(rows: impl Iterator<Item = Row<'a>>) -> Vec<(Row<'a>, u64)> {
    let mut groups = IndexMap::new();
    for row @ (case, Checked { outcome, .. }) in rows {
        let key = if &*outcome.machine == COMPILER { ("", &*outcome.message) } else { (case.path(), &*outcome.kernel) };
        groups.entry(key).or_insert((row, 0)).1 += 1;
    }
    groups.into_values().collect()
}

fn place((case, checked): Row) -> String {
    let name = if &*checked.outcome.machine == COMPILER {
        String::new()
    } else {
        format!(": {}", demangled(&checked.outcome.kernel))
    };
    plain(&format!("{}{name}", case.path()))
}

/// `lines` under a title, up to `most` of them.
fn list(title: &str, lines: Vec<String>, most: usize) -> String {
    let mut text = if lines.is_empty() { String::new() } else { format!("{BOLD}{title}{BOLD:#}\n") };
    lines.iter().take(most).for_each(|line| _ = writeln!(text, "  {line}"));
    if lines.len() > most {
        _ = writeln!(
            text,
            "  {DIM}and {} more, which --json and --junit list{DIM:#}",
            grouped((lines.len() - most) as u64)
        );
    }
    text
}

fn failures(results: &Results, gate: &Gate) -> String {
    let fails = |(_, checked): &Row| results.status_of(checked) == 1 && checked.outcome.status() == 1;
    let failures = once_each(results.rows().filter(fails));
    let times = |count| if count > 1 { format!(" ({count} times)") } else { String::new() };
    if failures.len() <= IN_FULL {
        let in_full = |&(row, count): &(Row, u64)| {
            let details = Teller::new(row.0, results.is_verbose).finding(&Finding::alone(row.1), false);
            format!("{BOLD}{}{BOLD:#}{}\n{details}\n", place(row), times(count))
        };
        return failures.iter().map(in_full).collect();
    }
    let line = |&(row @ (_, Checked { outcome, guilty_pass, .. }), count): &(Row, u64)| {
        let pass = guilty_pass.as_ref().map_or(String::new(), |pass| format!(" after {}", plain(pass)));
        let verdict = paint(outcome.verdict, &outcome.verdict.to_string());
        format!("{}{}: {verdict}{pass}: {}", place(row), times(count), in_brief(row, &outcome.message))
    };
    let title = if gate.has_baseline { "New failures" } else { "Failures" };
    let first = plain(&failures[0].0.1.replay);
    // Where not all fit, one file with many must not crowd out the others.
    let mut files = HashSet::new();
    let (firsts, others): (Vec<_>, Vec<_>) =
        failures.iter().partition(|((case, _), _)| files.insert(case.path()) || failures.len() <= LISTED_FAILURES);
    list(title, firsts.into_iter().chain(others).map(line).collect(), LISTED_FAILURES)
        + &format!("  {DIM}replay the first:{DIM:#} {first}\n")
}

fn new_warnings(results: &Results) -> String {
    let rows = once_each(results.rows().filter(|(_, checked)| !checked.outcome.warnings.is_empty()));
    if rows.len() <= IN_FULL {
        let warnings = |case| Teller::new(case, results.is_verbose).warnings();
        return rows.iter().map(|&(row, _)| format!("{BOLD}{}{BOLD:#}{}\n", place(row), warnings(row.0))).collect();
    }
    let line =
        |&(row, _): &(Row, u64)| format!("{}: {}", place(row), in_brief(row, &row.1.outcome.warnings[0].to_string()));
    list("New warnings", rows.iter().map(line).collect(), LISTED_FAILURES)
}

/// The most frequent of `reasons` first, each after its count.
fn ranked(reasons: impl Iterator<Item = String>) -> Vec<String> {
    let mut counts: IndexMap<String, u64> = IndexMap::new();
    reasons.for_each(|reason| *counts.entry(reason).or_default() += 1);
    counts.sort_by(|_, ours, _, theirs| theirs.cmp(ours));
    counts.iter().map(|(reason, &count)| format!("{:>7}  {}", grouped(count), shortened(reason))).collect()
}

pub(super) fn totals(results: &Results, gate: &Gate) -> String {
    let count = |is_it: &dyn Fn(&Checked) -> bool| results.rows().filter(|(_, checked)| is_it(checked)).count() as u64;
    let is_known = |checked: &Checked| checked.standing == Some(Standing::Known);
    let alike: u64 = gate.alike.iter().map(|alike| alike.kernels.len() as u64).sum();
    let mut parts = Vec::new();
    if gate.has_baseline && gate.compilations > 0 {
        parts.push(format!("{} compiled alike", grouped(alike)));
    }
    parts.push(format!("{} hold", grouped(count(&|checked| checked.outcome.status() == 0))));
    let new = grouped(count(&|checked| checked.outcome.status() == 1 && !is_known(checked)));
    if gate.has_baseline {
        let known = grouped(count(&|checked| checked.outcome.status() == 1 && is_known(checked)));
        parts.extend([format!("{new} newly fail"), format!("{known} fail as in the baseline")]);
    } else {
        parts.push(format!("{new} fail"));
    }
    parts.push(format!("{} unknown", grouped(count(&|checked| checked.outcome.status() == 3))));

    let warnings: u64 = once_each(results.rows()).iter().map(|((_, it), _)| it.outcome.warnings.len() as u64).sum();
    if gate.compilations == 0 && warnings > 0 {
        let effect =
            if gate.fails_on_warnings { "which --strict makes failures" } else { "which --strict would make failures" };
        parts.push(format!("{}, {effect}", counted(warnings, "new warning")));
    }

    let mut scope = counted(gate.files as u64, "file");
    if gate.compilations > 0 {
        scope += &format!(", {}", counted(gate.compilations as u64, "command"));
    }
    let checks = counted(count(&|_| true) + alike, "check");
    format!("{scope}, {checks}: {}", parts.join(", "))
}

pub fn render(results: &Results, gate: &Gate) -> String {
    let mut text = failures(results, gate);
    // Under `validate`, a source's own faults are not the question.
    if gate.compilations == 0 {
        text += &new_warnings(results);
    }
    let fixed = once_each(results.rows().filter(|(_, checked)| checked.standing == Some(Standing::Fixed)));
    text += &list("Fixed", fixed.iter().map(|&(row, _)| place(row)).collect(), LISTED);

    let is_lost = |(_, it): &Row| it.standing == Some(Standing::New) && it.outcome.verdict == Verdict::Unknown;
    let line = |&(row, _): &(Row, u64)| format!("{}: {}", place(row), in_brief(row, &row.1.outcome.message));
    text += &list("Newly unknown", once_each(results.rows().filter(is_lost)).iter().map(line).collect(), LISTED);

    let unknown = results.rows().map(|(_, checked)| &checked.outcome).filter(|it| it.verdict == Verdict::Unknown);
    let reasons = unknown.map(|it| without_lines(&it.message).replace(&format!("`{}`", it.kernel), "`…`"));
    text += &list("Unknown, by reason", ranked(reasons), LISTED);
    let title = format!("{} skipped", counted(gate.skipped.len() as u64, "command"));
    text += &list(&title, ranked(gate.skipped.iter().map(|skipped| skipped.reason.into())), usize::MAX);
    let diverged = results.rows().filter(|(_, it)| it.outcome.status() == 0 && it.outcome.evidence.diverged).count();
    _ = writeln!(text, "{BOLD}{}{BOLD:#}", totals(results, gate));
    _ = writeln!(text, "Lanes diverged in {} of the checks that hold.", grouped(diverged as u64));
    if let Some(gap) = results.gap() {
        _ = writeln!(text, "{}", paint(Verdict::Unknown, gap));
    }
    text
}
