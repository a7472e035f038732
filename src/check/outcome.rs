//! The result of one check, as reports need it.

use std::ops::Range;

use serde::Serialize;

use super::evidence::Evidence;
use super::searches::Searched;
use crate::kernel::{Interface, Line, Name, Verdict};
use crate::run::Runner;
use crate::warp::{Mask, Schedule};

/// One kernel's verdict on one machine.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The kernel's name.
    pub kernel: Name,
    /// The machine's name. A kernel that is compared with another runs on `reference`.
    pub machine: Name,
    /// The verdict.
    pub verdict: Verdict,
    /// One sentence: what went wrong, or for `ok`, how far the check looked.
    pub message: String,
    /// What else a reader should know.
    pub notes: Vec<String>,
    /// Failures of the kernel itself on some guessed inputs, which its callers may rule out.
    pub warnings: Vec<Warning>,
    /// Whether the schedules that were run stand for all of them.
    pub(crate) all_schedules: bool,
    /// Whether independent lanes fail too, so that no machine or compiler is at fault.
    pub(crate) kernel_to_blame: bool,
    /// A known kind of miscompile that was shown to account for the failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<&'static str>,
    /// Whether the verdict is only a note: a machine may lawfully converge otherwise than the reference.
    #[serde(skip)]
    pub(crate) is_lawful: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) expected: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) search: Option<Box<Searched>>,
    #[cfg(feature = "smt")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) coverage: Option<crate::smt::Coverage>,
    pub(crate) evidence: Box<Evidence>,
    #[serde(rename = "lines")]
    pub(crate) spots: Vec<Spot>,
    #[serde(skip)]
    pub(crate) witness: Option<Box<Witness>>,
    #[serde(skip)]
    pub(crate) picture: Option<Box<Picture>>,
}

/// A failure of the kernel itself that shows only on some of the inputs that were guessed for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// The verdict that it would be on an input of the kernel's own.
    pub verdict: Verdict,
    /// What goes wrong.
    pub message: String,
    /// Where, in the kernel's file.
    pub line: Option<usize>,
    /// The other place that has a part in it, such as the other access of a race.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_line: Option<usize>,
    /// The lines of source code that those were compiled from, as `file:line`, where the file says so.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The values of an input that shows it.
    pub input: String,
}

impl Outcome {
    pub(crate) fn new(kernel: &Name, machine: &str, verdict: Verdict, message: impl Into<String>) -> Outcome {
        Outcome {
            kernel: kernel.clone(),
            machine: machine.into(),
            verdict,
            message: message.into(),
            notes: Vec::new(),
            warnings: Vec::new(),
            evidence: Box::default(),
            all_schedules: false,
            kernel_to_blame: false,
            cause: None,
            is_lawful: false,
            expected: None,
            search: None,
            #[cfg(feature = "smt")]
            coverage: None,
            spots: Vec::new(),
            witness: None,
            picture: None,
        }
    }

    /// Whether it is a finding: neither `ok`, nor `unknown`, nor a lawful difference.
    pub fn is_failure(&self) -> bool {
        !matches!(self.verdict, Verdict::Ok | Verdict::Unknown) && !self.is_lawful
    }

    /// The input on which it fails, as the source's interface with that input's values and lanes.
    pub fn input(&self) -> Option<&Interface> {
        self.witness.as_ref().map(|witness| &witness.input)
    }

    /// The same result, taken back to `unknown`. What it said stays as a note.
    pub(crate) fn doubted(self, message: String) -> Outcome {
        let notes = [self.message].into_iter().chain(self.notes).collect();
        let unknown = Outcome::new(&self.kernel, &self.machine, Verdict::Unknown, message);
        Outcome { notes, witness: self.witness, spots: self.spots, evidence: self.evidence, ..unknown }
    }

    /// Its share of the command's exit status: 0, 1 or 3.
    pub(crate) fn status(&self) -> u8 {
        match self.expected {
            Some(expected) => u8::from(expected != self.verdict),
            None if self.verdict == Verdict::Unknown => 3,
            None => self.is_failure().into(),
        }
    }

    pub(crate) fn point_at(&mut self, side: Side, line: Line, label: impl Into<String>) {
        if let Some(line) =
            line.number().filter(|&line| !self.spots.iter().any(|spot| (spot.side, spot.line) == (side, line)))
        {
            self.spots.push(Spot { side, line, label: label.into(), source: None });
        }
    }
}

/// The verdict, its sentence, and its notes.
impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {} on {}: {}", self.verdict, self.kernel, self.machine, self.message)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\n  warning: {warning}"))
    }
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}. Input: {}", self.verdict, self.message, self.input)
    }
}

/// Which file a line is in. `check` has only one, which is `Before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Before,
    After,
}

impl Side {
    /// The file that the lines of some code are in.
    pub fn of(runner: &Runner) -> Side {
        if runner.is_output() { Side::After } else { Side::Before }
    }
}

/// A line at fault.
#[derive(Clone, Debug, Serialize)]
pub struct Spot {
    pub side: Side,
    pub line: usize,
    pub label: String,
    /// The line of source code that it was compiled from, as `file:line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Spot {
    /// Its label, after the line of source code if that is known.
    pub fn words(&self) -> String {
        self.source.as_ref().map_or(self.label.clone(), |source| format!("{source}: {}", self.label))
    }
}

/// What it takes to see a failure again.
#[derive(Clone, Debug)]
pub struct Witness {
    pub input: Interface,
    pub schedule: Schedule,
    /// Whether the input is the one that the file declares, and so needs no words.
    pub is_in_file: bool,
}

/// Lanes by time.
#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub lanes: u32,
    /// Each block that was entered, and by whom.
    pub steps: Vec<(Name, Mask)>,
    /// The first wrong step, and its wrong lanes. It is one past the end if a step is missing.
    pub wrong: Option<(usize, Mask)>,
    /// The steps that repeat for ever.
    pub cycle: Option<Range<usize>>,
}

/// `why` without the places that it names, so that like reasons can be counted together.
pub fn without_lines(why: &str) -> String {
    let mut pieces = why.split("line ");
    let first = pieces.next().unwrap_or_default().to_string();
    let rest = pieces.map(|piece| match piece.trim_start_matches(|c: char| c.is_ascii_digit()) {
        after if after.len() < piece.len() => format!("line N{after}"),
        _ => format!("line {piece}"),
    });
    (first + &rest.collect::<String>()).replace(" (line N)", "").replace("line N: ", "")
}
