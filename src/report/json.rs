//! The objects that `--json` prints. docs/schema.json describes them; keys are only ever added.

use serde_json::{Value, json};

use super::Case;
use super::campaign::findings;
use crate::campaign::Merged;

/// Raised only if a key ever has to change its meaning.
const SCHEMA: u32 = 1;

/// `body`, with the schema's version first.
pub fn document(body: Value) -> String {
    let mut object = serde_json::Map::from_iter([("schema".into(), SCHEMA.into())]);
    if let Value::Object(fields) = body {
        object.extend(fields);
    }
    format!("{}\n", Value::Object(object))
}

pub fn results(cases: &[Case], errors: &[String]) -> Value {
    let results = cases.iter().flat_map(|case| {
        case.checked.iter().map(|checked| {
            let mut result = json!(checked.outcome);
            result["path"] = json!(case.before.path);
            result["holds"] = json!(checked.outcome.status() == 0);
            result["replay"] = json!(checked.replay);
            result
        })
    });
    json!({ "results": results.collect::<Vec<_>>(), "errors": errors })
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
