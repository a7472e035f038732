//! The runs of one kernel that the page shows: that of its source, and one for each result.
//!
//! A result that fails shows its own input. The others show that of the first failure, so that they can be compared.

use serde_json::{Value, json};

use super::code::Graph;
use super::film::Shot;
use super::focus::Clue;
use super::scene::{Difference, Scene, difference};
use crate::check::{Outcome, Picture, Side};
use crate::format::Format;
use crate::kernel::Verdict;
use crate::report::wording::Wording;
use crate::report::{Case, Checked};
use crate::run::{Origin, Run, Runner, Subject};

pub struct Director<'a> {
    pub case: &'a Case,
    pub wording: &'a Wording<'a>,
    /// Of the source, and of an output that is a kernel too.
    pub graphs: &'a [Option<Graph<'a>>; 2],
    pub most_steps: usize,
}

/// The picture of a failure that no run of ours repeats: one that a search of paths or of interleavings found.
fn searched_picture(outcome: &Outcome) -> Option<&Picture> {
    let is_interleaving =
        outcome.search.as_ref().is_some_and(|search| !search.stem.is_empty() || !search.lap.is_empty());
    if outcome.witness.is_none() || is_interleaving { outcome.picture.as_deref() } else { None }
}

fn has_failure(checked: &&Checked) -> bool {
    checked.outcome.witness.is_some() || checked.outcome.picture.is_some()
}

/// The file that the lines of `subject` are in.
pub fn side_of(case: &Case, subject: &Subject) -> Side {
    if case.after.is_some() && !subject.runner().is_lowered() { Side::After } else { Side::Before }
}

impl<'a> Director<'a> {
    fn scene(&self, runner: Runner<'a>, side: Side, failure: Option<&'a Outcome>) -> Scene<'a> {
        let witness = failure.and_then(|outcome| outcome.witness.as_deref());
        let declared = self.case.kernel.as_ref().map_or(runner.interface(), |kernel| &kernel.interface);
        Scene {
            input: witness.map_or(declared, |witness| &witness.input),
            schedule: witness.map_or(&self.case.schedule, |witness| &witness.schedule),
            refuses_unwritten: self.case.after.is_none() && failure.is_some_and(|it| it.evidence.blocks.is_some()),
            fills_shared: false,
            runner,
            side,
            failure,
        }
    }

    fn source_scene(&self, failure: Option<&'a Outcome>) -> Option<Scene<'a>> {
        Some(self.scene(Runner::of_kernel(self.case.kernel.as_deref()?, Origin::Own), Side::Before, failure))
    }

    fn subject_scene(&self, subject: &'a Subject, failure: Option<&'a Outcome>) -> Scene<'a> {
        let runner = if self.case.after.is_some() { subject.runner() } else { subject.own_runner() };
        self.scene(runner, side_of(self.case, subject), failure)
    }

    fn film(&self, (scene, run): (&Scene<'a>, &Run), clue: Clue, own: Option<&Outcome>, most_steps: usize) -> Value {
        let file = &self.case.file(scene.side).text;
        let own_graph = self.graphs[scene.side as usize].as_ref();
        // A machine program that a person wrote marks the blocks of its source.
        let graph = if Format::of(file) == Some(Format::Program) { self.graphs[0].as_ref() } else { own_graph };
        let say = &|text: &str| self.wording.say(&self.case.checked[0].outcome, text);
        let (is_failing, picture) = (own.is_some(), own.and_then(searched_picture));
        Shot { scene, run, clue, is_failing, picture, file, graph, most_steps, say }.film()
    }

    /// What the failure of `checked` is about, for the source's run and for its own. A race may change how both start.
    fn clues(&self, checked: &'a Checked, source: &mut Option<Scene<'a>>) -> ([Clue; 2], Option<Value>, bool) {
        let outcome = &checked.outcome;
        let mut own = checked.subject.as_ref().map(|subject| self.subject_scene(subject, Some(outcome)));
        let departure = outcome.picture.as_deref().and_then(Clue::of_departure);
        match (outcome.verdict, source.as_mut(), own.as_mut()) {
            (Verdict::Race, Some(scene), _) | (Verdict::Race, None, Some(scene)) => {
                let is_lockstep =
                    checked.subject.as_ref().and_then(Subject::program).is_some_and(|it| it.is_lockstep());
                let clue = scene.find_race(is_lockstep).map_or(Clue::None, Clue::Race);
                ([clue; 2], None, scene.fills_shared)
            }
            (Verdict::Assertion, _, Some(scene)) | (Verdict::Assertion, Some(scene), None) => {
                let clue = Clue::of_assertion(outcome, scene.input, &scene.warp());
                ([clue.unwrap_or(Clue::None); 2], None, false)
            }
            (Verdict::Mismatch | Verdict::Convergence, Some(source), Some(own)) => {
                match difference([(source, &source.run()), (own, &own.run())]) {
                    Some(Difference { table, clues }) => {
                        (departure.map_or(clues, |clue| [clue; 2]), Some(table), false)
                    }
                    None => ([Clue::None; 2], None, false),
                }
            }
            _ => ([Clue::None; 2], None, false),
        }
    }

    /// The run of the result `number`, which has a subject.
    fn of_subject(&self, number: usize, subject: &'a Subject, first_failure: Option<&'a Checked>) -> Value {
        let checked = &self.case.checked[number];
        if !has_failure(&checked) {
            let mut scene = self.subject_scene(subject, first_failure.map(|it| &it.outcome));
            // It has the other's input, and nothing to do with its lines.
            scene.failure = None;
            return self.film((&scene, &scene.run()), Clue::None, None, self.most_steps);
        }
        let outcome = &checked.outcome;
        let mut source = self.source_scene(Some(outcome));
        let ([source_clue, clue], memory, fills_shared) = self.clues(checked, &mut source);
        let scene = Scene { fills_shared, ..self.subject_scene(subject, Some(outcome)) };
        let mut film = self.film((&scene, &scene.run()), clue, Some(outcome), self.most_steps);
        if let (Some(source), Some(memory)) = (source, memory) {
            // The one step of the source to hold this run against.
            film["twin"] = self.film((&source, &source.run()), source_clue, None, 1);
            film["memory"] = memory;
        }
        film
    }

    pub fn runs(&self) -> Vec<Value> {
        let results = &self.case.checked;
        let first_failure = results.iter().find(has_failure);
        // Of guessed inputs, the checker keeps only one that fails.
        if first_failure.is_none() && results.iter().any(|checked| checked.outcome.evidence.blocks.is_some()) {
            return Vec::new();
        }
        let mut runs = Vec::new();
        let own_result = results.iter().position(|it| it.subject.is_none() && &*it.outcome.machine == "reference");
        let own_failure = own_result.map(|number| &results[number]).filter(has_failure);
        let shown = own_failure.or(first_failure);
        let mut source = self.source_scene(shown.map(|checked| &checked.outcome));
        let clue = shown.map_or(Clue::None, |checked| self.clues(checked, &mut source).0[0]);
        if let Some(mut scene) = source {
            // Independent lanes that finish have no part in a machine's hang or trap.
            if own_failure.is_none()
                && matches!(clue, Clue::None)
                && !shown.is_some_and(|it| it.outcome.kernel_to_blame)
            {
                scene.failure = None;
            }
            let mut film = self.film((&scene, &scene.run()), clue, own_failure.map(|it| &it.outcome), self.most_steps);
            film["result"] = json!(own_result);
            runs.push(film);
        }
        for (number, checked) in results.iter().enumerate() {
            if let Some(subject) = &checked.subject {
                let mut film = self.of_subject(number, subject, first_failure);
                film["result"] = json!(number);
                runs.push(film);
            }
        }
        runs
    }
}
