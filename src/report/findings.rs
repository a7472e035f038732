//! One kernel's results as a reader wants them: each finding once, with the machines that have it.

use super::{Case, Checked};
use crate::check::{Outcome, Side, Spot, Warning};
use crate::kernel::Verdict;

/// The results of one kernel that say the same.
pub struct Finding<'a> {
    /// It speaks for all.
    pub first: &'a Checked,
    machines: Vec<&'a str>,
}

impl<'a> Finding<'a> {
    pub fn alone(checked: &'a Checked) -> Finding<'a> {
        Finding { first: checked, machines: vec![&checked.outcome.machine] }
    }

    /// `stack, predicated and execmask`
    pub fn machines(&self) -> String {
        match &self.machines[..] {
            [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
            only => only.concat(),
        }
    }
}

fn say_the_same(one: &Checked, other: &Checked) -> bool {
    let (ours, theirs) = (&one.outcome, &other.outcome);
    if (ours.verdict, ours.expected, one.standing) != (theirs.verdict, theirs.expected, other.standing) {
        return false;
    }
    match (ours.spots.first(), theirs.spots.first()) {
        // The same lanes hang at the same line, though each machine parks the other lanes in its own way.
        (Some(here), Some(there)) if ours.verdict == Verdict::Deadlock => {
            (here.side, here.line, &here.label) == (there.side, there.line, &there.label)
        }
        (here, there) => ours.message == theirs.message && here.map(|it| it.line) == there.map(|it| it.line),
    }
}

pub fn merged<'a>(results: impl Iterator<Item = &'a Checked>) -> Vec<Finding<'a>> {
    let mut findings: Vec<Finding> = Vec::new();
    for checked in results {
        match findings.iter_mut().find(|finding| say_the_same(finding.first, checked)) {
            Some(finding) => finding.machines.push(&checked.outcome.machine),
            None => findings.push(Finding::alone(checked)),
        }
    }
    findings
}

/// Each of a kernel's warnings once, with the first result that has it.
pub fn warnings(case: &Case) -> Vec<(&Outcome, &Warning)> {
    let mut all: Vec<(&Outcome, &Warning)> = Vec::new();
    let place = |warning: &Warning| (warning.verdict, warning.line, warning.other_line);
    for Checked { outcome, .. } in &case.checked {
        for warning in &outcome.warnings {
            if !all.iter().any(|(_, known)| place(known) == place(warning)) {
                all.push((outcome, warning));
            }
        }
    }
    all
}

/// The lines that a warning points at.
pub fn spots_of(warning: &Warning) -> Vec<Spot> {
    let mut lines: Vec<usize> = warning.line.into_iter().chain(warning.other_line).collect();
    // The places of source code say which line they belong to only if each line has one.
    let mut sources = if warning.sources.len() == lines.len() { warning.sources.clone() } else { Vec::new() };
    if !lines.is_sorted() {
        lines.reverse();
        sources.reverse();
    }
    let mut sources = sources.into_iter();
    let spot =
        |(line, label): (_, &str)| Spot { side: Side::Before, line, label: label.into(), source: sources.next() };
    lines.into_iter().zip(["here", "and here"]).map(spot).collect()
}

pub fn is_predicted(outcome: &Outcome) -> bool {
    outcome.expected == Some(outcome.verdict) && outcome.verdict != Verdict::Ok
}
