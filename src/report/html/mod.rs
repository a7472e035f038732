//! One self-contained page. The data goes in as JSON, and the page's script draws it with text nodes
//! only, so no name from a user's file can become markup.
//!
//! `runs` picks the runs of a kernel, and `scene` sets each up. `camera` runs it onto a `reel`, `focus` finds its
//! failure there, and `film` writes the steps around that. `code` has the text and the graphs that they point into.

mod camera;
mod code;
mod film;
mod focus;
mod reel;
mod runs;
mod scene;
mod values;

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::campaign::{coverage, gaps, headline, options, title};
use super::findings::{is_predicted, spots_of, warnings};
use super::text::{grouped, markup, plain};
use super::wording::Wording;
use super::{Case, Checked, Results, Standing, summary, table};
use crate::campaign::{Finding, Merged};
use crate::check::{Outcome, Side, Spot, Warning};
use crate::kernel::Verdict;
use crate::run::{Origin, Runner, Subject};
use code::Graph;
use runs::{Director, side_of};

/// More kernels than this get only their row and their sentences. Failures come first.
const DRAWN_FAILURES: usize = 200;
const DRAWN_CASES: usize = 60;
/// A run before a merge with more kernels than this lists only those that fail it.
const LISTED_CASES: usize = 3000;
/// The steps of all runs together, and the least and the most of one run.
const STEPS_OF_A_PAGE: usize = 20_000;
const STEPS_OF_A_RUN: [usize; 2] = [40, 800];

/// How a result is coloured. A failure that was foreseen is neither good nor bad.
fn tone(checked: &Checked) -> &'static str {
    match (checked.outcome.status(), checked.outcome.verdict) {
        (1, _) if checked.standing == Some(Standing::Known) => "expected",
        (1, _) => "bad",
        _ if is_predicted(&checked.outcome) => "expected",
        (_, Verdict::Ok) => "good",
        _ => "unsure",
    }
}

fn marks(wording: &Wording, outcome: &Outcome, spots: &[Spot]) -> Value {
    let mark = |spot: &Spot| json!({ "side": spot.side, "line": spot.line, "label": plain(&wording.say(outcome, &spot.label)) });
    spots.iter().map(mark).collect()
}

fn result(wording: &Wording, checked: &Checked) -> Value {
    let outcome = &checked.outcome;
    let say = |text: &String| plain(&wording.say(outcome, text));
    let is_known = checked.standing == Some(Standing::Known);
    json!({
        "machine": outcome.machine,
        "word": table::cell(outcome).1 + if is_known { " (known)" } else { "" },
        "tone": tone(checked),
        "status": outcome.status(),
        "expected": outcome.expected,
        "message": say(&outcome.message),
        "notes": outcome.notes.iter().map(say).collect::<Vec<_>>(),
        "marks": marks(wording, outcome, &outcome.spots),
        "replay": plain(&checked.replay),
    })
}

/// The lines of each file that belong to the kernel, that a result points at, or that a step of `runs` is on.
fn used_lines(case: &Case, runs: &[Value]) -> [BTreeSet<usize>; 2] {
    let mut used: [BTreeSet<usize>; 2] = Default::default();
    let source = case.kernel.iter().map(|kernel| (Side::Before, Runner::of_kernel(kernel, Origin::Own)));
    let subjects = case.checked.iter().filter_map(|checked| checked.subject.as_ref());
    for (side, runner) in source.chain(subjects.map(|subject| (side_of(case, subject), subject.runner()))) {
        let lines = code::lines_of(&runner);
        if lines.len() <= code::MOST_LINES {
            used[side as usize].extend(lines);
        }
    }
    for run in runs.iter().flat_map(|run| [run, &run["twin"]]) {
        let lines = run["frames"].as_array().into_iter().flatten().filter_map(|frame| frame["line"].as_u64());
        used[usize::from(run["side"] == "after")].extend(lines.map(|line| line as usize));
    }
    let warned: Vec<Spot> = warnings(case).into_iter().flat_map(|(_, warning)| spots_of(warning)).collect();
    for spot in case.checked.iter().flat_map(|checked| &checked.outcome.spots).chain(&warned) {
        used[if case.after.is_some() { spot.side as usize } else { 0 }].insert(spot.line);
    }
    used
}

/// With `steps_of_a_run`, also its code and its runs.
fn case_data(case: &Case, steps_of_a_run: Option<usize>) -> Value {
    let wording = &Wording::of(case);
    let warning = |(outcome, warning): (&Outcome, &Warning)| {
        let [message, input] = [&warning.message, &warning.input].map(|text| plain(&wording.say(outcome, text)));
        json!({ "word": warning.verdict, "message": message, "input": input, "marks": marks(wording, outcome, &spots_of(warning)) })
    };
    let mut data = json!({
        "name": plain(&table::name(case)),
        "path": plain(case.path()),
        "launch": table::launch(case),
        "covered": table::covered(case),
        "isComparison": case.after.is_some(),
        "results": case.checked.iter().map(|checked| result(wording, checked)).collect::<Vec<_>>(),
        "warnings": warnings(case).into_iter().map(warning).collect::<Vec<_>>(),
    });
    let Some(most_steps) = steps_of_a_run else { return data };
    let output = case.checked.iter().find_map(|checked| checked.subject.as_ref().and_then(Subject::source));
    // Under `run`, the kernel is the only subject.
    let (before, after) = match (case.kernel.as_deref(), output.map(|output| &output.kernel)) {
        (None, only) if case.after.is_none() => (only, None),
        both => both,
    };
    let graphs =
        &[(before, Side::Before), (after, Side::After)].map(|(kernel, side)| Some(Graph::new(kernel?, side, wording)));
    let runs = Director { case, wording, graphs, most_steps }.runs();
    (data["panes"], data["origins"]) = code::panes(case, wording, &used_lines(case, &runs));
    if !runs.is_empty() {
        let [before, after] =
            graphs.each_ref().map(|graph| graph.as_ref().map(|it| it.drawn(case.file(it.side), wording)));
        data["graphs"] = json!({ "before": before, "after": after });
    }
    data["runs"] = runs.into();
    data
}

fn cases_data(cases: &[&Case]) -> Vec<Value> {
    // The lower, the more a reader wants to see it.
    let rank = |case: &Case| {
        let of_result = |checked: &Checked| match (tone(checked), checked.outcome.warnings.is_empty()) {
            ("bad", _) => 0,
            ("expected", _) | (_, false) => 1,
            ("unsure", _) => 2,
            _ => 3,
        };
        case.checked.iter().map(of_result).min()
    };
    let mut drawn: Vec<usize> = (0..cases.len()).collect();
    drawn.sort_by_key(|&number| rank(cases[number]));
    let failures = cases.iter().filter(|case| rank(case) == Some(0)).count();
    drawn.truncate(failures.clamp(DRAWN_CASES, DRAWN_FAILURES));
    let runs: usize = drawn.iter().map(|&number| 1 + cases[number].checked.len()).sum();
    let steps = (STEPS_OF_A_PAGE / runs.max(1)).clamp(STEPS_OF_A_RUN[0], STEPS_OF_A_RUN[1]);
    cases
        .par_iter()
        .enumerate()
        .map(|(number, case)| case_data(case, drawn.contains(&number).then_some(steps)))
        .collect()
}

fn page(title: &str, data: &Value) -> String {
    // JSON has `<` only inside strings, where an escape means the same and cannot end the element.
    let data = data.to_string().replace('<', "\\u003c");
    let style = include_str!("page.css");
    let script = [
        include_str!("parts.js"),
        include_str!("graph.js"),
        include_str!("panels.js"),
        include_str!("kernel.js"),
        include_str!("page.js"),
    ]
    .concat();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>{}</title>\n<style>\n{style}</style>\n\
         <body>\n<noscript>This page draws itself with a script. It uses no network.</noscript>\n\
         <script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{script}</script>\n</body>\n</html>\n",
        markup(title)
    )
}

pub fn results(results: &Results) -> String {
    let mut problems: Vec<String> = results.errors.iter().map(|error| plain(error)).collect();
    problems.extend(results.gap().map(String::from));
    let mut cases: Vec<&Case> = results.cases.iter().collect();
    if results.gate.is_some() && cases.len() > LISTED_CASES {
        cases.retain(|case| case.checked.iter().any(|checked| results.status_of(checked) != 0));
        let others = grouped((results.cases.len() - cases.len()) as u64);
        problems.push(format!("{others} kernels that do not fail this run are not listed: --json has them all"));
    }
    let title = match cases[..] {
        [only] => format!("warpcheck: {}", only.path()),
        _ => "warpcheck".into(),
    };
    let data = json!({
        "totals": results.gate.as_ref().map_or_else(|| table::totals(&results.cases), |gate| summary::totals(results, gate)),
        "machines": table::machines(cases.iter().copied()),
        "cases": cases_data(&cases),
        "problems": problems,
    });
    page(&title, &data)
}

/// `replay` checks a saved finding again, from the words of its command, if it can.
pub fn campaign(merged: &Merged, replay: impl Fn(&[String]) -> Option<Case>) -> String {
    let (mut cases, mut groups) = (Vec::new(), Vec::new());
    for group in &merged.record.groups {
        let mut examples: Vec<&Finding> = group.examples.iter().collect();
        examples.sort_by_key(|finding| (finding.blocks, finding.lanes, finding.kernel));
        let example = |finding: &Finding| {
            let case = if cases.len() < DRAWN_FAILURES { replay(&finding.replay_words()) } else { None };
            let number = case.is_some().then_some(cases.len());
            cases.extend(case);
            json!({
                "kernel": finding.kernel,
                "blocks": finding.blocks,
                "lanes": finding.lanes,
                "message": plain(&finding.message),
                "replay": plain(&finding.replay_command()),
                "case": number,
            })
        };
        let examples: Vec<Value> = examples.into_iter().map(example).collect();
        groups.push(json!({ "title": plain(&title(group)), "count": group.count, "examples": examples }));
    }
    let record = &merged.record;
    let data = json!({
        "totals": headline(record),
        "campaign": { "options": plain(&options(&record.plan)), "coverage": coverage(&record.tally), "groups": groups },
        "cases": cases_data(&cases.iter().collect::<Vec<_>>()),
        "problems": gaps(merged),
    });
    page("warpcheck: campaign", &data)
}
