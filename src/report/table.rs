//! The table of kernels by machines, and its totals. The terminal and the page show the same cells.

use std::fmt::Write;

use indexmap::IndexSet;

use super::findings::{is_predicted, warnings};
use super::names::demangled;
use super::text::{BOLD, DIM, counted, grouped, paint, plain};
use super::{Case, Checked};
use crate::check::Outcome;
use crate::kernel::Verdict;
use crate::machine::MACHINES;

/// A longer name pushes its own row out of line, and not all the others.
const WIDEST_NAME: usize = 48;

/// The verdict to colour it as, and its words. It has a star if an `expect` line predicted it.
pub fn cell(outcome: &Outcome) -> (Verdict, String) {
    match outcome.expected {
        Some(expected) if expected != outcome.verdict => {
            (Verdict::Fault, format!("{}, not {expected}", outcome.verdict))
        }
        Some(expected) if expected != Verdict::Ok => (Verdict::Ok, format!("{expected}*")),
        _ => (outcome.verdict, outcome.verdict.to_string()),
    }
}

pub fn name(case: &Case) -> String {
    case.checked.first().map(|checked| demangled(&checked.outcome.kernel)).unwrap_or_default()
}

/// The result that got furthest, since a failure ends a check early.
fn furthest(case: &Case) -> Option<&Outcome> {
    case.checked.iter().map(|checked| &checked.outcome).max_by_key(|it| (it.evidence.held, it.evidence.launch.lanes))
}

/// `256 threads`, or `≤64 threads (guess)`.
pub fn launch(case: &Case) -> String {
    let Some(launch) = furthest(case).map(|outcome| outcome.evidence.launch).filter(|it| it.lanes > 0) else {
        return String::new();
    };
    let is_one_warp = !launch.has_several_warps() && launch.threads.0[1..] == [1, 1] && case.compilation.is_none();
    let block = if is_one_warp { counted(launch.lanes.into(), "lane") } else { format!("{} threads", launch.threads) };
    let grid = match u64::from(launch.groups_run) {
        ..=1 => String::new(),
        all if all == launch.groups => format!(" × {all} blocks"),
        some => format!(" × {some} of {} blocks", grouped(launch.groups)),
    };
    if launch.is_guessed && launch.lanes > 1 { format!("≤{block}{grid} (guess)") } else { block + &grid }
}

/// The share of the code that inputs reached, where that was counted.
fn share_reached(outcome: &Outcome) -> Option<String> {
    if let Some(blocks) = outcome.evidence.blocks {
        return Some(format!("{}% of code", 100 * blocks.reached / blocks.total.max(1)));
    }
    #[cfg(feature = "smt")]
    if let Some(coverage) = outcome.coverage.as_ref().filter(|coverage| coverage.edges > 0) {
        return Some(format!("{}% of edges", 100 * coverage.edges_taken / coverage.edges));
    }
    None
}

/// `100% of code, 73 of 187 inputs`, where the other inputs were skipped. A failure needs no such evidence.
pub fn covered(case: &Case) -> String {
    let passed = case.checked.iter().map(|checked| &checked.outcome).filter(|outcome| !outcome.is_failure());
    // The least, so that the row claims no more than holds on each machine.
    let Some(outcome) = passed.min_by_key(|outcome| (outcome.verdict != Verdict::Ok, outcome.evidence.held)) else {
        return String::new();
    };
    let evidence = &outcome.evidence;
    if let (Verdict::Ok, Some(proof)) = (outcome.verdict, &evidence.all_inputs) {
        return format!("all inputs of {}", counted(proof.lanes.into(), "lane"));
    }
    if let (Verdict::Ok, Some(lanes)) = (outcome.verdict, evidence.all_paths) {
        return format!("all paths of {}", counted(lanes.into(), "lane"));
    }
    let skipped: usize = evidence.skipped.values().map(|skipped| skipped.count).sum();
    let tried = counted((evidence.held + skipped) as u64, "input");
    let inputs = match (evidence.held, skipped) {
        (0, 0) => return String::new(),
        (_, 0) => tried,
        (held, _) => format!("{} of {tried}", grouped(held as u64)),
    };
    share_reached(outcome).map_or(inputs.clone(), |share| format!("{share}, {inputs}"))
}

/// The columns of verdicts.
pub fn machines<'a>(cases: impl ExactSizeIterator<Item = &'a Case>) -> IndexSet<&'a str> {
    let has_several = cases.len() > 1;
    let mut machines: IndexSet<&str> = cases.flat_map(|case| &case.checked).map(|it| &*it.outcome.machine).collect();
    if has_several {
        machines.sort_by_key(|name| MACHINES.iter().position(|machine| machine.name == *name));
    }
    machines
}

/// A cell's text, and the same with its colour.
type Cell = (String, String);

fn row(case: &Case, machines: &IndexSet<&str>, shows_file: bool) -> Vec<Cell> {
    let bare = |text: String| (text.clone(), text);
    let dim = |text: String| (text.clone(), format!("{DIM}{text}{DIM:#}"));
    let painted = |(verdict, word): (Verdict, String)| (word.clone(), paint(verdict, &word));
    let mut cells = vec![bare(plain(&name(case)))];
    for machine in machines {
        let result = case.checked.iter().find(|checked| *checked.outcome.machine == **machine);
        cells.push(result.map_or(bare("-".into()), |Checked { outcome, .. }| painted(cell(outcome))));
    }
    cells.push(match warnings(case).len() {
        0 => bare(String::new()),
        count => painted((Verdict::Unknown, format!("! {}", counted(count as u64, "warning")))),
    });
    cells.extend([bare(launch(case)), bare(covered(case))]);
    cells.push(dim(if shows_file { plain(case.path()) } else { String::new() }));
    cells
}

pub fn draw(cases: &[Case]) -> String {
    let machines = machines(cases.iter());
    let has_several_files = cases.iter().any(|case| case.path() != cases[0].path());
    let mut rows: Vec<Vec<Cell>> = cases.iter().map(|case| row(case, &machines, has_several_files)).collect();
    let titles: Vec<&str> =
        ["kernel"].into_iter().chain(machines).chain(["warnings", "launch", "covered", "file"]).collect();
    let columns: Vec<usize> =
        (0..titles.len()).filter(|&column| column == 0 || rows.iter().any(|row| !row[column].0.is_empty())).collect();
    rows.insert(0, titles.iter().map(|title| (title.to_string(), format!("{BOLD}{title}{BOLD:#}"))).collect());
    let length = |cell: &Cell| cell.0.chars().count();
    let width = |column: usize| rows.iter().map(|row| length(&row[column])).max().unwrap_or(0).min(WIDEST_NAME);
    let widths: Vec<usize> = (0..titles.len()).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        let mut line = String::new();
        for &column in &columns {
            let padding = " ".repeat(2 + widths[column].saturating_sub(length(&row[column])));
            line.extend([if row[column].0.is_empty() { "" } else { &row[column].1 }, &padding]);
        }
        _ = writeln!(text, "{}", line.trim_end());
    }
    text
}

/// `12 checks: 8 hold, 3 fail, 1 unknown`
pub fn totals(cases: &[Case]) -> String {
    let outcomes = || cases.iter().flat_map(|case| &case.checked).map(|checked| &checked.outcome);
    let count = |status| outcomes().filter(|outcome| outcome.status() == status).count();
    let aside = match outcomes().filter(|outcome| is_predicted(outcome)).count() {
        0 => String::new(),
        predicted => format!(" ({predicted} of them * as an `expect` line says)"),
    };
    let warned = match cases.iter().map(|case| warnings(case).len() as u64).sum() {
        0 => String::new(),
        warnings => format!("; {} (--strict makes those findings)", counted(warnings, "warning")),
    };
    let checks = counted(outcomes().count() as u64, "check");
    format!("{checks}: {} hold{aside}, {} fail, {} unknown{warned}", count(0), count(1), count(3))
}
