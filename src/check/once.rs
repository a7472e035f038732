//! One run on the code's own input. It is compared with nothing.

use super::explain::replay_alone;
use super::inputs::{Input, InputKind};
use super::judge::{Baseline, Recording, out_of_steps, own_failure, own_steps, own_warp};
use super::outcome::Outcome;
use super::races::RaceSites;
use super::settings::Settings;
use crate::kernel::Verdict;
use crate::run::{Issued, Run, Subject};
use crate::warp::Ending;

/// Also gives how often each instruction of a program was issued.
pub fn run_once(subject: &Subject, keeps_trace: bool, settings: &Settings) -> (Run, Vec<Issued>, Outcome) {
    let (mut own, interface) = (subject.own_runner(), subject.interface());
    own.looks_for_races = settings.races == Some(true);
    let mut input = interface.clone();
    // The reference gets as many steps as a machine here.
    let max_steps = if own.program().is_some() { settings.max_steps } else { settings.subject_steps(true) };
    let settings = &Settings { max_steps, ..settings.started().into_owned() };
    let recording =
        Recording { places: false, volatiles: false, most_work: settings.source_work(true).saturating_mul(10) };
    let baseline = |values| Baseline::new(&own, Input { values, kind: InputKind::Declared }, recording, settings);
    if input.buffers.iter().any(|buffer| buffer.placement.sparse.is_some()) {
        // A first run lets the buffers grow.
        input = baseline(input).input;
    }

    let (steps, mut warp) = (own_steps(&own, settings, true), own_warp(&own, &input, settings, recording.most_work));
    warp.log.trace = keeps_trace.then(Vec::new);
    let mut issued = vec![Issued::default(); own.program().map_or(0, |program| program.len())];
    let run = own.run(warp, steps, &mut issued);
    let answer = |verdict, message: String| Outcome::new(&interface.name, own.machine(), verdict, message);
    if own.looks_for_races {
        let mut races = RaceSites::new(own.program().is_some());
        races.add(&own, &baseline(input.clone()), settings);
        if let Some(race) = races.finding(&own, true) {
            return (run, issued, race.clone());
        }
    }
    let outcome = match own_failure(&run, &input, true) {
        Some(failure) => replay_alone(&own, &baseline(input), failure, &settings.schedule, settings),
        None if run.ending == Ending::OutOfSteps => answer(Verdict::Unknown, out_of_steps(steps)),
        None => answer(Verdict::Ok, "finishes on 1 input and one schedule, and is compared with nothing".into()),
    };
    (run, issued, outcome)
}
