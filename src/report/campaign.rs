//! A campaign's summary, in words.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};

use super::text::{BOLD, DIM, counted, grouped, paint, plain};
use crate::campaign::{Finding, Group, Merged, Plan, Record, Shard, Tally};
use crate::kernel::Verdict;

/// Each group with its smallest example.
pub fn findings(record: &Record) -> impl Iterator<Item = (&Group, &Finding)> {
    record.groups.iter().filter_map(|group| Some((group, group.smallest()?)))
}

pub fn title(group: &Group) -> String {
    let signature = if group.signature.is_empty() { String::new() } else { format!(" ({})", group.signature) };
    format!("{} on {}{signature}", group.verdict, group.machine)
}

/// What the totals leave out.
pub fn gaps(merged: &Merged) -> Vec<String> {
    let list = |shards: &[Shard]| {
        let named: Vec<String> = shards.iter().take(20).map(Shard::to_string).collect();
        named.join(", ") + if shards.len() > 20 { ", …" } else { "" }
    };
    let missing = (!merged.missing.is_empty()).then(|| format!("missing: shard {}", list(&merged.missing)));
    let unfinished = match merged.unfinished[..] {
        [] => None,
        [Shard { count: 1, .. }] => {
            Some("stopped early: `fuzz --resume --out DIR` goes on with a saved campaign".into())
        }
        _ => Some(format!(
            "stopped early: shard {}; `fuzz --resume --out DIR` goes on with each",
            list(&merged.unfinished)
        )),
    };
    missing.into_iter().chain(unfinished).collect()
}

fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// What was exercised, as titled lines.
pub fn coverage(tally: &Tally) -> Vec<(String, String)> {
    let ranked = |counts: &BTreeMap<String, u64>, show: &dyn Fn(u64) -> String| {
        let mut entries: Vec<(&String, &u64)> = counts.iter().collect();
        entries.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
        entries.iter().take(16).map(|&(key, &count)| format!("{key} {}", show(count))).collect::<Vec<_>>()
    };
    let mut lines = Vec::new();
    for (topic, counts) in &tally.counts {
        let line = match topic.as_str() {
            "divergence" => {
                let several = tally.get(topic, "several lanes");
                format!(
                    "{} of the {} with several lanes",
                    share(tally.get(topic, "diverged"), several),
                    counted(several, "kernel")
                )
            }
            "size" => {
                format!("{:.1} blocks on average", tally.get(topic, "blocks") as f64 / tally.kernels.max(1) as f64)
            }
            "sources" | "shapes" | "features" => ranked(counts, &|count| share(count, tally.kernels)).join(", "),
            Tally::UNKNOWN => {
                lines.extend(
                    ranked(counts, &|count| format!("({})", grouped(count)))
                        .into_iter()
                        .map(|reason| (topic.clone(), reason)),
                );
                continue;
            }
            _ => ranked(counts, &grouped).join(", "),
        };
        lines.push((topic.clone(), line));
    }
    lines.sort_by_key(|(topic, _)| (topic == Tally::UNKNOWN, topic.starts_with("executed")));
    let numbers: Vec<String> = tally.unknown_kernels.iter().take(10).map(u64::to_string).collect();
    if !numbers.is_empty() {
        let more = if tally.unknown > numbers.len() as u64 { ", …" } else { "" };
        lines.push(("unknown kernels".into(), numbers.join(", ") + more));
    }
    lines
}

/// The options that make this campaign, as they are typed. The saved plan has each under its own name.
pub fn options(plan: &Plan) -> String {
    let mut words = Vec::new();
    for (key, value) in json!(plan).as_object().into_iter().flatten() {
        let option = if key == "machines" { "--machine".into() } else { format!("--{}", key.replace('_', "-")) };
        // A second --features would not add to the first.
        if let (Some(list), "features") = (value.as_array(), key.as_str()) {
            let names: Vec<&str> = list.iter().filter_map(Value::as_str).collect();
            words.extend([option, if names.is_empty() { "none".into() } else { names.join(",") }]);
            continue;
        }
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            match (value, plan.compiler.timeout) {
                (Value::Null | Value::Bool(false), _) => {}
                (Value::Bool(true), _) => words.push(option.clone()),
                (Value::String(text), _) => words.extend([option.clone(), text.clone()]),
                (_, Some(time)) if key == "timeout" => {
                    words.extend([option.clone(), humantime::format_duration(time).to_string()]);
                }
                (number, _) => words.extend([option.clone(), number.to_string()]),
            }
        }
    }
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

pub fn headline(record: &Record) -> String {
    let (tally, failures) =
        (&record.tally, record.groups.iter().fold(0, |sum: u64, group| sum.saturating_add(group.count)));
    let found = match record.groups.len() as u64 {
        0 => "no finding".into(),
        groups => format!("{} in {}", counted(failures, "finding"), counted(groups, "group")),
    };
    let shard = record.plan.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
    format!(
        "{} in {:.1} s (seed {}{shard}): {found}, {} unknown",
        counted(tally.kernels, "kernel"),
        record.seconds,
        record.plan.seed,
        grouped(tally.unknown)
    )
}

pub fn render(merged: &Merged) -> String {
    let mut text = String::new();
    for (group, finding) in findings(&merged.record) {
        let size = format!("{} and {}", counted(finding.blocks as u64, "block"), counted(finding.lanes.into(), "lane"));
        _ = writeln!(
            text,
            "{}: {}, shrunk to {size}",
            paint(group.verdict, &plain(&title(group))),
            counted(group.count, "kernel")
        );
        _ = writeln!(
            text,
            "  {}\n  {DIM}replay:{DIM:#} {}\n",
            plain(&finding.message),
            plain(&finding.replay_command())
        );
    }
    _ = writeln!(text, "{BOLD}{}{BOLD:#}", headline(&merged.record));
    let lines = coverage(&merged.record.tally);
    let width = lines.iter().map(|(topic, _)| topic.len()).max().unwrap_or(0).min(40);
    lines.iter().for_each(|(topic, line)| _ = writeln!(text, "  {DIM}{:width$}{DIM:#}  {}", plain(topic), plain(line)));
    gaps(merged).iter().for_each(|gap| _ = writeln!(text, "{}", paint(Verdict::Unknown, gap)));
    text
}
