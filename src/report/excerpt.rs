//! The lines at fault, drawn for a terminal.

use std::collections::BTreeMap;

use ariadne::{CharSet, Color, Config, Label, Report, ReportKind, Source};

use super::File;
use super::text::{is_unsafe, plain};

const LONGEST_LINE: usize = 160;

/// The lines of `file` that have `labels`, by their numbers. Empty if the file has none of them.
pub fn draw(file: &File, labels: &BTreeMap<usize, String>) -> String {
    let (mut text, mut characters, mut spans) = (String::new(), 0, Vec::new());
    let (path, last) = (plain(&file.path), labels.last_key_value().map_or(0, |(&line, _)| line));
    for (number, line) in (1..=last).zip(file.text.trim_start_matches('\u{feff}').lines()) {
        let safe = |c| if is_unsafe(c) { ' ' } else { c };
        let shown: String = line.trim_end().chars().take(LONGEST_LINE).map(safe).collect();
        let length = shown.chars().count();
        let span = characters + length - shown.trim_start().chars().count()..characters + length;
        spans.extend(labels.get(&number).map(|label| (span, plain(label))));
        characters += length + 1;
        text.extend([&shown, "\n"]);
    }
    let Some((first, _)) = spans.first().cloned() else { return String::new() };
    let labels =
        spans.into_iter().map(|(span, label)| Label::new((&path, span)).with_message(label).with_color(Color::Red));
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
