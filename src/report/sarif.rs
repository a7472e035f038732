//! SARIF 2.1.0, which code review tools show beside the lines at fault.
//!
//! A finding is an `error`, a warning a `warning`, and `unknown` a `note`. Every message is plain text.

use std::fmt::Write;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::campaign::{findings, gaps, title};
use super::findings::{Finding, merged, spots_of, warnings};
use super::names::demangled;
use super::text::{counted, plain};
use super::wording::Wording;
use super::{Case, Checked, Results, Standing, table};
use crate::campaign::Merged;
use crate::check::{Outcome, Spot};
use crate::kernel::Verdict;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

fn meaning(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "An expected failure did not happen",
        Verdict::Mismatch => "The result is wrong",
        Verdict::Deadlock => "The kernel hangs",
        Verdict::Race => "Two threads have a data race",
        Verdict::Uninitialized => "A value that nothing wrote is used",
        Verdict::Assertion => "An ensure line fails",
        Verdict::Convergence => "Other lanes meet at a vote",
        Verdict::Fault => "A rule of the GPU is broken, or a compiler crashed",
        Verdict::Unknown => "The kernel could not be checked",
    }
}

/// SARIF reads `{0}` as a placeholder and `[text](target)` as a link, so no name may spell either.
fn message(text: &str) -> Value {
    json!({ "text": plain(text).replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

/// A path below the current folder is relative, which is how review tools find it in a repository.
fn artifact(path: &str) -> Value {
    let here = std::env::current_dir().map(|here| format!("{}/", here.display())).unwrap_or_default();
    let path = path.strip_prefix(&here).unwrap_or(path).trim_start_matches("./");
    let mut uri = String::from(if path.starts_with('/') { "file://" } else { "" });
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(byte.into());
        } else {
            _ = write!(uri, "%{byte:02X}");
        }
    }
    json!({ "uri": uri })
}

/// Review tools drop a result with no line, so one about a whole file is at its first.
fn location(path: &str, line: Option<usize>) -> Value {
    json!({ "physicalLocation": { "artifactLocation": artifact(path), "region": { "startLine": line.unwrap_or(1) } } })
}

#[derive(Default)]
struct Log {
    rules: IndexSet<Verdict>,
    results: Vec<Value>,
}

impl Log {
    fn add(&mut self, verdict: Verdict, level: &str, text: &str, location: Value) -> &mut Value {
        let (rule, _) = self.rules.insert_full(verdict);
        let result = json!({
            "ruleId": verdict, "ruleIndex": rule, "level": level, "message": message(text), "locations": [location],
        });
        self.results.push(result);
        let last = self.results.len() - 1;
        &mut self.results[last]
    }

    fn add_case(&mut self, case: &Case) {
        let (wording, name) = (Wording::of(case), table::name(case));
        // The first line at fault is the result's own, and all of them are its related ones.
        let places = |outcome: &Outcome, spots: &[Spot]| {
            let place = |(id, spot): (usize, &Spot)| {
                let (path, line) = wording.location(spot.side, spot.line);
                let mut place = location(&path, line);
                (place["id"], place["message"]) = (json!(id), message(&wording.say(outcome, &spot.label)));
                place
            };
            let related: Vec<Value> = spots.iter().enumerate().map(place).collect();
            let first = related.iter().zip(spots).find(|(_, it)| wording.location(it.side, it.line).1.is_some());
            let mut own = first.map_or_else(|| location(case.path(), None), |(place, _)| place.clone());
            let kernel = plain(&outcome.kernel);
            own["logicalLocations"] =
                json!([{ "name": plain(&demangled(&outcome.kernel)), "decoratedName": kernel, "kind": "function" }]);
            (own, json!(related))
        };
        for finding @ Finding { first, .. } in &merged(case.checked.iter().filter(|it| it.outcome.status() != 0)) {
            let Checked { outcome, standing, replay, .. } = first;
            let (own, related) = places(outcome, &outcome.spots);
            let (word, sentence) = (table::cell(outcome).1, wording.say(outcome, &outcome.message));
            let level = if outcome.status() == 3 { "note" } else { "error" };
            let result =
                self.add(outcome.verdict, level, &format!("{word}: {name} on {}: {sentence}", finding.machines()), own);
            result["relatedLocations"] = related;
            let notes: Vec<String> = outcome.notes.iter().map(|note| plain(&wording.say(outcome, note))).collect();
            result["properties"] = json!({ "notes": notes, "replay": plain(replay) });
            match standing {
                Some(Standing::Known) => {
                    result["baselineState"] = json!("unchanged");
                    result["suppressions"] =
                        json!([{ "kind": "external", "justification": "The baseline has it too." }]);
                }
                Some(_) => result["baselineState"] = json!("new"),
                None => {}
            }
        }
        for (outcome, warning) in warnings(case) {
            let (own, related) = places(outcome, &spots_of(warning));
            let text =
                format!("{name}: {} on a guessed input: {}", warning.verdict, wording.say(outcome, &warning.message));
            let result = self.add(warning.verdict, "warning", &text, own);
            result["relatedLocations"] = related;
            result["properties"] = json!({ "input": plain(&wording.say(outcome, &warning.input)) });
        }
    }

    /// `problems` are what kept the run from being whole.
    fn finish(self, problems: &[String]) -> String {
        let rule = |&verdict: &Verdict| json!({ "id": verdict, "shortDescription": { "text": meaning(verdict) } });
        let notification = |problem: &String| json!({ "level": "error", "message": message(problem) });
        let run = json!({
            "tool": { "driver": {
                "name": "warpcheck",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": self.rules.iter().map(rule).collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": problems.is_empty(),
                "toolExecutionNotifications": problems.iter().map(notification).collect::<Vec<_>>(),
            }],
            "results": self.results,
        });
        format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
    }
}

pub fn results(results: &Results) -> String {
    let mut log = Log::default();
    for case in &results.cases {
        log.add_case(case);
    }
    let problems: Vec<String> = results.errors.iter().cloned().chain(results.gap().map(String::from)).collect();
    log.finish(&problems)
}

pub fn campaign(merged: &Merged) -> String {
    let mut log = Log::default();
    for (group, finding) in findings(&merged.record) {
        let text = format!("{}, in {}: {}", title(group), counted(group.count, "kernel"), finding.message);
        let result = log.add(group.verdict, "error", &text, location(&finding.path().to_string_lossy(), None));
        result["properties"] = json!({ "replay": plain(&finding.replay_command()) });
    }
    log.finish(&gaps(merged))
}
