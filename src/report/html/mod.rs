//! One self-contained page. The data goes in as JSON, and the page's script draws it with text nodes
//! only, so no name from a user's file can become markup.

mod film;
mod source;

use serde_json::{Value, json};

use super::campaign::{coverage, findings, gaps, headline, title};
use super::text::{markup, plain};
use super::{Case, Checked, Results};
use crate::campaign::Merged;
use crate::check::Side;
use crate::kernel::{Kernel, Source, Terminator, Verdict};
use crate::run::Subject;
use source::{BlockTexts, block_texts};

/// More cases than this get only their row in the table. Failures come first.
const DRAWN_CASES: usize = 60;
/// A larger graph is no picture any more.
const DRAWN_BLOCKS: usize = 300;

fn graph(kernel: &Kernel, code: &BlockTexts) -> Value {
    if kernel.blocks.len() > DRAWN_BLOCKS {
        return Value::Null;
    }
    let blocks = kernel.blocks.iter().zip(code).map(|(block, code)| {
        let label = |side: usize| match &block.terminator {
            Terminator::Branch { .. } => ["T", "F"][side].into(),
            Terminator::Switch { cases, .. } => cases.get(side).map_or("else".into(), |(case, _)| case.to_string()),
            _ => String::new(),
        };
        let edges = block.terminator.successors().enumerate().map(|(side, next)| json!([next.index(), label(side)]));
        let call = block.terminator.callee().map(|callee| json!([callee.index(), "call"]));
        json!({ "name": block.name, "code": code, "edges": edges.chain(call).collect::<Vec<_>>() })
    });
    blocks.collect()
}

fn result(case: &Case, checked: &Checked) -> Value {
    let outcome = &checked.outcome;
    let lines = outcome.spots.iter().map(|spot| {
        let file = case.file(spot.side);
        let text = file.text.lines().nth(spot.line - 1).unwrap_or_default().trim();
        json!({ "place": format!("{}:{}", file.path, spot.line), "text": text.chars().take(200).collect::<String>(), "label": spot.words() })
    });
    json!({
        "machine": if matches!(checked.subject, Some(Subject::Kernel(_))) && case.after.is_some() { "output" } else { &outcome.machine },
        "verdict": outcome.verdict,
        "expected": outcome.expected,
        "message": outcome.message,
        "notes": outcome.notes.iter().cloned().chain(outcome.warnings.iter().map(|it| format!("warning: {it}"))).collect::<Vec<_>>(),
        "lines": lines.collect::<Vec<_>>(),
        "replay": checked.replay,
    })
}

/// All runs of a case show the input of its first failure, so that they can be compared.
fn runs(case: &Case) -> Vec<Value> {
    let witness = case.checked.iter().find_map(|checked| checked.outcome.witness.as_deref());
    let source = case.kernel.as_deref().cloned().map(Subject::from);
    let own_result =
        case.checked.iter().position(|checked| checked.subject.is_none() && &*checked.outcome.machine == "reference");
    let subjects =
        case.checked.iter().enumerate().filter_map(|(result, checked)| Some((checked.subject.as_ref()?, Some(result))));
    let film = |(subject, result): (&Subject, Option<usize>)| {
        let outcome = result.map(|result| &case.checked[result].outcome);
        let witness = outcome.and_then(|outcome| outcome.witness.as_deref()).or(witness);
        let input = witness.map_or(source.as_ref().unwrap_or(subject).interface(), |witness| &witness.input);
        let is_output = result.is_some_and(|result| case.checked[result].subject.is_some()) && source.is_some();
        let file = &case.file(if is_output { Side::of(&subject.runner()) } else { Side::Before }).text;
        let schedule = witness.map_or(&case.schedule, |witness| &witness.schedule);
        let mut film =
            film::shoot(subject, input, schedule, outcome.and_then(|outcome| outcome.picture.as_deref()), file);
        film["result"] = json!(result);
        if let Some(Source { kernel, .. }) = subject.source() {
            film["graph"] = graph(kernel, &block_texts(kernel, file));
        }
        film
    };
    source.iter().map(|source| (source, own_result)).chain(subjects).map(film).collect()
}

fn cases_data(cases: &[&Case]) -> Vec<Value> {
    let mut order: Vec<usize> = (0..cases.len()).collect();
    order.sort_by_key(|&case| cases[case].checked.iter().all(|checked| checked.outcome.verdict == Verdict::Ok));
    order.truncate(DRAWN_CASES);
    let data = cases.iter().enumerate().map(|(number, case)| {
        json!({
            "name": case.checked.first().map(|checked| &checked.outcome.kernel),
            "path": case.path(),
            "results": case.checked.iter().map(|checked| result(case, checked)).collect::<Vec<_>>(),
            "runs": if order.contains(&number) { runs(case) } else { Vec::new() },
        })
    });
    data.collect()
}

fn page(title: &str, data: &Value) -> String {
    // JSON has `<` only inside strings, where an escape means the same and cannot end the element.
    let data = data.to_string().replace('<', "\\u003c");
    let (style, layout, script) = (include_str!("page.css"), include_str!("graph.js"), include_str!("page.js"));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>{}</title>\n<style>\n{style}</style>\n\
         <body>\n<noscript>This page draws itself with a script. It uses no network.</noscript>\n\
         <script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{layout}{script}</script>\n</body>\n</html>\n",
        markup(title)
    )
}

/// Of a run before a merge, only what fails it is shown.
pub fn results(results: &Results) -> String {
    let matters = |checked: &Checked| results.status_of(checked) != 0;
    let is_shown = |case: &&Case| results.gate.is_none() || case.checked.iter().any(matters);
    let (cases, errors) = (&results.cases.iter().filter(is_shown).collect::<Vec<_>>(), &results.errors);
    let title = match cases[..] {
        [only] => format!("warpcheck: {}", only.path()),
        _ => "warpcheck".into(),
    };
    page(
        &title,
        &json!({ "cases": cases_data(cases), "problems": errors.iter().map(|error| plain(error)).collect::<Vec<_>>() }),
    )
}

/// `replays` has, for each group, its smallest example checked again, if that could be done.
pub fn campaign(merged: &Merged, replays: Vec<Option<Case>>) -> String {
    let mut cases = Vec::new();
    let groups: Vec<Value> = findings(&merged.record)
        .zip(replays)
        .map(|((group, finding), replay)| {
            let case = replay.is_some().then_some(cases.len());
            cases.extend(replay);
            json!({
                "title": title(group),
                "verdict": group.verdict,
                "count": group.count,
                "blocks": finding.blocks,
                "lanes": finding.lanes,
                "message": finding.message,
                "replay": finding.replay_command(),
                "case": case,
            })
        })
        .collect();
    let campaign =
        json!({ "headline": headline(&merged.record), "coverage": coverage(&merged.record.tally), "groups": groups });
    page(
        "warpcheck: campaign",
        &json!({ "campaign": campaign, "cases": cases_data(&cases.iter().collect::<Vec<_>>()), "problems": gaps(merged) }),
    )
}
