//! JUnit XML. A finding is a failure, and `unknown` is an error, so that neither passes for a success.
//! What a run before a merge lets pass without an `ok` is skipped.

use super::Results;
use super::campaign::{findings, gaps, title};
use super::text::markup;
use crate::campaign::Merged;

struct Test {
    class: String,
    name: String,
    /// As a command's exit status.
    status: u8,
    is_skipped: bool,
    kind: String,
    message: String,
    details: Vec<String>,
}

impl Test {
    fn new(class: &str, name: &str, status: u8, kind: impl ToString, message: &str) -> Test {
        Test {
            class: class.into(),
            name: name.into(),
            status,
            is_skipped: false,
            kind: kind.to_string(),
            message: message.into(),
            details: Vec::new(),
        }
    }

    fn skipped(class: &str, name: &str, why: &str) -> Test {
        Test { is_skipped: true, ..Test::new(class, name, 0, "", why) }
    }

    fn xml(&self) -> String {
        let open = format!("    <testcase classname=\"{}\" name=\"{}\"", markup(&self.class), markup(&self.name));
        let tag = match self.status {
            0 if self.is_skipped => {
                return format!("{open}>\n      <skipped message=\"{}\"/>\n    </testcase>\n", markup(&self.message));
            }
            0 => return format!("{open}/>\n"),
            1 => "failure",
            _ => "error",
        };
        let details: Vec<String> = self.details.iter().map(|line| markup(line)).collect();
        format!(
            "{open}>\n      <{tag} type=\"{}\" message=\"{}\">{}</{tag}>\n    </testcase>\n",
            markup(&self.kind),
            markup(&self.message),
            details.join("\n")
        )
    }
}

fn suite(tests: &[Test]) -> String {
    let count = |wanted: fn(u8) -> bool| tests.iter().filter(|test| wanted(test.status)).count();
    let totals = format!(
        "name=\"warpcheck\" tests=\"{}\" failures=\"{}\" errors=\"{}\"",
        tests.len(),
        count(|status| status == 1),
        count(|status| status > 1)
    );
    let body: String = tests.iter().map(Test::xml).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals}>\n{body}  </testsuite>\n</testsuites>\n"
    )
}

pub fn results(results: &Results) -> String {
    let mut tests: Vec<Test> =
        results.errors.iter().map(|error| Test::new("input", error, 2, "input", error)).collect();
    for (case, checked) in results.rows() {
        let (outcome, status) = (&checked.outcome, results.status_of(checked));
        let command = match &case.compilation {
            Some(compilation) if !case.is_from_source() => format!(", by {}", compilation.command),
            _ => String::new(),
        };
        let name = format!("{} on {}{command}", outcome.kernel, outcome.machine);
        let mut test = Test::new(case.path(), &name, status, outcome.verdict, &outcome.message);
        if status == 0 {
            tests.push(Test { is_skipped: outcome.status() != 0, ..test });
            continue;
        }
        test.details.extend(outcome.warnings.iter().map(|warning| format!("warning: {warning}")));
        test.details.extend(outcome.expected.map(|expected| format!("expected: {expected}")));
        for spot in &outcome.spots {
            test.details.push(match spot.source {
                Some(_) if case.is_from_source() => spot.words(),
                _ => format!("{}:{}: {}", case.file(spot.side).path, spot.line, spot.words()),
            });
        }
        test.details.extend(outcome.notes.iter().cloned().chain([format!("replay: {}", checked.replay)]));
        tests.push(test);
    }
    for alike in results.gate.iter().flat_map(|gate| &gate.alike) {
        let (path, command) = (&alike.compilation.path, &alike.compilation.command);
        let skipped =
            |kernel| Test::skipped(path, &format!("{kernel}, by {command}"), "the baseline compiles it alike");
        tests.extend(alike.kernels.iter().map(skipped));
    }
    for skipped in results.gate.iter().flat_map(|gate| &gate.skipped) {
        let name = skipped.line.map_or("the file".into(), |line| format!("line {line}"));
        tests.push(Test::skipped(&skipped.path, &name, skipped.reason));
    }
    tests.extend(results.gap().map(|gap| Test::new("run", gap, 3, "incomplete", gap)));
    suite(&tests)
}

pub fn campaign(merged: &Merged) -> String {
    let tally = &merged.record.tally;
    let status = if tally.is_too_unknown() { 3 } else { 0 };
    let mut tests = vec![Test::new(
        "fuzz",
        "kernels get a verdict",
        status,
        "unknown",
        &format!("{} of {} kernels were unknown", tally.unknown, tally.kernels),
    )];
    tests.extend(gaps(merged).iter().map(|gap| Test::new("fuzz", gap, 3, "incomplete", gap)));
    for (group, finding) in findings(&merged.record) {
        let details = vec![format!("{} kernels", group.count), format!("replay: {}", finding.replay_command())];
        tests.push(Test { details, ..Test::new("fuzz", &title(group), 1, group.verdict, &finding.message) });
    }
    suite(&tests)
}
