//! The report of `check` and `validate`: a table, and then each finding once, in full.

use std::collections::BTreeMap;
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use super::findings::{Finding, is_predicted, merged, spots_of, warnings};
use super::names::demangled;
use super::text::{BOLD, DIM, paint, plain, shortened};
use super::wording::{Wording, split_place};
use super::{Case, Checked, excerpt, picture, table};
use crate::check::{Outcome, Side, Spot, Warning, is_counter};
use crate::kernel::Verdict;

/// More ways to be `ok` than this are left to the table.
const MOST_SCOPES: usize = 4;
const LONGEST_NOTE: usize = 240;
/// A label this long is not repeated from the sentence above it.
const LONG_LABEL: usize = 48;

/// Tells the results of one kernel.
pub struct Teller<'a> {
    case: &'a Case,
    wording: Wording<'a>,
    is_verbose: bool,
}

fn add_label(labels: &mut BTreeMap<usize, String>, line: usize, words: String, short: &str) {
    labels.entry(line).and_modify(|known| *known += &format!("; {short}")).or_insert(words);
}

impl<'a> Teller<'a> {
    pub fn new(case: &'a Case, is_verbose: bool) -> Teller<'a> {
        Teller { case, wording: Wording::of(case), is_verbose }
    }

    fn say(&self, outcome: &Outcome, text: &str) -> String {
        plain(&self.wording.say(outcome, text))
    }

    fn label(&self, outcome: &Outcome, spot: &Spot) -> String {
        let label = self.wording.say(outcome, &spot.label);
        if label.len() > LONG_LABEL && outcome.message.contains(&spot.label) { "here".into() } else { label }
    }

    /// The lines at fault in the user's source, if every one of `spots` can be shown there.
    fn in_source(&self, outcome: &Outcome, spots: &[Spot]) -> Option<String> {
        let mut files: IndexMap<&str, BTreeMap<usize, String>> = IndexMap::new();
        for spot in spots {
            let (place, label) = (spot.source.as_deref()?, self.label(outcome, spot));
            let (file, line) = split_place(place)?;
            add_label(files.entry(file).or_default(), line, format!("{place}: {label}"), &label);
        }
        let draw = |(file, labels): (&&str, _)| {
            Some(excerpt::draw(&*self.wording.source(file)?, labels)).filter(|drawn| !drawn.is_empty())
        };
        files.iter().map(draw).collect::<Option<String>>().filter(|drawn| !drawn.is_empty())
    }

    /// The same lines in the files that were checked.
    fn in_files(&self, outcome: &Outcome, spots: &[Spot]) -> String {
        let mut text = String::new();
        for side in [Side::Before, Side::After] {
            let mut labels = BTreeMap::new();
            for spot in spots.iter().filter(|spot| spot.side == side) {
                let label = self.label(outcome, spot);
                add_label(&mut labels, spot.line, Spot { label: label.clone(), ..spot.clone() }.words(), &label);
            }
            text += &excerpt::draw(self.case.file(side), &labels);
        }
        text
    }

    /// The lines at fault, and whether the compiler's text is among them.
    fn excerpts(&self, outcome: &Outcome, spots: &[Spot]) -> (String, bool) {
        match self.in_source(outcome, spots) {
            Some(source) if !self.is_verbose => (source, false),
            source => (source.unwrap_or_default() + &self.in_files(outcome, spots), true),
        }
    }

    fn notes(&self, outcome: &Outcome) -> Vec<String> {
        let is_shown = |note: &&String| self.is_verbose || !is_counter(outcome, note);
        outcome.notes.iter().filter(is_shown).map(|note| self.say(outcome, note)).collect()
    }

    /// An input may fill a screen.
    fn in_brief(&self, note: &str) -> String {
        if self.is_verbose { note.into() } else { shortened(note, LONGEST_NOTE) }
    }

    /// One finding in full.
    pub fn finding(&self, finding: &Finding, with_picture: bool) -> String {
        let Checked { outcome, replay, .. } = finding.first;
        let (verdict, word) = table::cell(outcome);
        let mut text = format!(
            "{}: {BOLD}{} on {}{BOLD:#}: {}\n",
            paint(verdict, &word),
            plain(&demangled(&outcome.kernel)),
            finding.machines(),
            self.say(outcome, &outcome.message)
        );
        let (excerpts, shows_blocks) = self.excerpts(outcome, &outcome.spots);
        text += &excerpts;
        // The picture names basic blocks, which mean nothing beside source code.
        if with_picture
            && shows_blocks
            && let Some(drawn) = &outcome.picture
        {
            text += &picture::draw(drawn, picture::focus(drawn));
        }
        for note in self.notes(outcome) {
            _ = writeln!(text, "  {}", self.in_brief(&note));
        }
        if outcome.verdict != Verdict::Unknown && !replay.is_empty() {
            _ = writeln!(text, "  {DIM}replay:{DIM:#} {}", plain(replay));
        }
        text
    }

    fn warning(&self, outcome: &Outcome, warning: &Warning) -> String {
        let (title, kernel) = (paint(Verdict::Unknown, "warning"), plain(&demangled(&outcome.kernel)));
        let message = self.say(outcome, &warning.message);
        let input = self.say(outcome, &warning.input);
        format!(
            "\n{BOLD}{title}: {BOLD}{kernel}{BOLD:#}: {} on a guessed input: {message}\n{}  Input: {}\n",
            warning.verdict,
            self.excerpts(outcome, &spots_of(warning)).0,
            self.in_brief(&input)
        )
    }

    pub fn warnings(&self) -> String {
        let all = warnings(self.case);
        let has_race = all.iter().any(|(_, warning)| warning.verdict == Verdict::Race);
        // A read that wins a race finds nothing written, and that is no second fault.
        let (effects, causes): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|(_, it)| has_race && it.verdict == Verdict::Uninitialized && !self.is_verbose);
        let mut text: String = causes.iter().map(|(outcome, warning)| self.warning(outcome, warning)).collect();
        for (outcome, Warning { line, .. }) in effects {
            let place = line.map_or(String::new(), |line| self.say(outcome, &format!(" at line {line}")));
            _ = writeln!(text, "  Perhaps because of a race, a value that nothing wrote is used{place}.");
        }
        if self.case.checked.iter().any(|checked| self.is_told_by_warnings(&checked.outcome)) {
            text += "  No input ran without such a failure, so the verdict is `unknown`.\n";
        }
        if has_race && self.case.checked.iter().any(|checked| checked.outcome.evidence.launch.is_guessed) {
            text += "  The launch is a guess. Give yours with --threads, and a race on every input is a finding.\n";
        }
        text
    }

    /// Whether it is `unknown` only because each input ran into what the warnings say.
    fn is_told_by_warnings(&self, outcome: &Outcome) -> bool {
        !self.is_verbose && outcome.status() == 3 && !outcome.warnings.is_empty() && outcome.has_only_failing_inputs()
    }

    /// With one kernel, the user wants to see even a failure that was expected.
    fn findings(&self, is_only_kernel: bool) -> String {
        let is_worth_telling = |Checked { outcome, .. }: &&Checked| {
            let is_news = outcome.verdict != Verdict::Ok && (is_only_kernel || !is_predicted(outcome));
            (outcome.status() != 0 || is_news) && !self.is_told_by_warnings(outcome)
        };
        let told = self.case.checked.iter().filter(is_worth_telling);
        let findings = if self.is_verbose { told.map(Finding::alone).collect() } else { merged(told) };
        findings.iter().map(|finding| format!("\n{}", self.finding(finding, true))).collect()
    }

    /// How far each `ok` looked.
    fn scopes(&self) -> impl Iterator<Item = String> {
        let passed = self.case.checked.iter().map(|it| &it.outcome).filter(|it| it.verdict == Verdict::Ok);
        passed.map(|outcome| [vec![self.say(outcome, &outcome.message)], self.notes(outcome)].concat().join("; "))
    }
}

pub fn render(cases: &[Case], is_verbose: bool) -> String {
    let (mut text, mut warned, mut scopes) = (table::draw(cases), String::new(), IndexSet::new());
    for case in cases {
        let teller = Teller::new(case, is_verbose);
        text += &teller.findings(cases.len() == 1);
        warned += &teller.warnings();
        if is_verbose && cases.len() > 1 {
            scopes.extend(teller.scopes().map(|scope| format!("{}: {scope}", plain(&table::name(case)))));
        } else if is_verbose || scopes.len() <= MOST_SCOPES {
            scopes.extend(teller.scopes());
        }
    }
    _ = writeln!(text, "{warned}");
    if is_verbose || scopes.len() <= MOST_SCOPES {
        text.extend(scopes.iter().map(|scope| format!("{}: {scope}\n", paint(Verdict::Ok, "ok"))));
    }
    text + &table::totals(cases) + "\n"
}
