//! The objects that `--json` prints. docs/schema.json describes them; keys are only ever added.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::campaign::findings;
use super::wording::Wording;
use super::{Alike, Case, Checked, Results};
use crate::campaign::Merged;
use crate::check::Side;

/// Raised only if a key ever has to change its meaning.
const SCHEMA: u32 = 1;

/// `body`, with the schema's version first.
pub fn document(body: impl Serialize) -> String {
    #[derive(Serialize)]
    struct Document<Body> {
        schema: u32,
        #[serde(flatten)]
        body: Body,
    }
    // Writing to a string fails only for a map whose keys are no text.
    serde_json::to_string(&Document { schema: SCHEMA, body }).unwrap_or_default() + "\n"
}

/// Nobody has the text that a source file was compiled to, so its lines give way to the source's.
fn in_lines_of_source(row: &mut Value, case: &Case) {
    let wording = Wording::of(case);
    for list in ["lines", "warnings"] {
        for entry in row[list].as_array_mut().into_iter().flatten() {
            for key in ["line", "other_line"] {
                let Some(line) = entry[key].as_u64() else { continue };
                entry[key] = json!(wording.location(Side::Before, line as usize).1.unwrap_or(1));
            }
        }
    }
}

fn row(results: &Results, case: &Case, checked: &Checked) -> Value {
    let mut row = json!(checked.outcome);
    row["path"] = json!(case.path());
    row["holds"] = json!(results.status_of(checked) == 0);
    row["replay"] = json!(checked.replay);
    if case.is_from_source() {
        in_lines_of_source(&mut row, case);
    }
    let extras = [
        ("command", json!(case.compilation.as_ref().map(|compilation| &compilation.command))),
        ("baseline", json!(checked.standing)),
        ("pass", json!(checked.guilty_pass)),
        ("known_warnings", json!(Some(&checked.known_warnings).filter(|known| !known.is_empty()))),
    ];
    extras.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(key, value)| row[key] = value);
    row
}

/// Rows become text one at a time, since a tree of them all would take gigabytes.
struct Rows<'a>(&'a Results);

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.rows().map(|(case, checked)| row(self.0, case, checked)))
    }
}

pub fn results(results: &Results) -> String {
    #[derive(Serialize)]
    struct Body<'a> {
        results: Rows<'a>,
        errors: &'a [String],
        #[serde(flatten)]
        gate: Option<Value>,
    }
    let alike = |Alike { compilation, kernels }: &Alike| json!({ "path": compilation.path, "command": compilation.command, "kernels": kernels });
    let gate = results.gate.as_ref().map(|gate| {
        let alike: Vec<Value> = gate.alike.iter().map(alike).collect();
        json!({ "alike": alike, "skipped": gate.skipped, "finished": !gate.was_interrupted })
    });
    document(Body { results: Rows(results), errors: &results.errors, gate })
}

pub fn campaign(merged: &Merged) -> Value {
    let record = &merged.record;
    let findings = findings(record).map(|(group, finding)| {
        json!({
            "verdict": group.verdict,
            "machine": group.machine,
            "signature": group.signature,
            "count": group.count,
            "kernel": finding.kernel,
            "blocks": finding.blocks,
            "lanes": finding.lanes,
            "message": finding.message,
            "path": finding.path().to_string_lossy(),
            "replay": finding.replay_command(),
            "examples": group.examples.iter().map(|example| example.path().to_string_lossy()).collect::<Vec<_>>(),
        })
    });
    json!({
        "kernels": record.tally.kernels,
        "unknown": record.tally.unknown,
        "unknown_kernels": record.tally.unknown_kernels,
        "findings": findings.collect::<Vec<_>>(),
        "seed": record.plan.seed,
        "finished": record.finished,
        "missing_shards": merged.missing,
        "unfinished_shards": merged.unfinished,
        "exercised": record.tally.counts,
    })
}
