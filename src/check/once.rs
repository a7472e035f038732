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
    // The reference gets as many steps as a machine here.
    let max_steps = if own.program().is_some() { settings.max_steps } else { settings.subject_steps(true) };
    let settings = &Settings { max_steps, ..settings.started().into_owned() };
    let recording =
        Recording { places: false, volatiles: false, most_work: settings.source_work(true).saturating_mul(10) };
    let baseline = |values| Baseline::new(&own, Input { values, kind: InputKind::Declared }, recording, settings);
    // A first run lets the buffers grow, and looks for races.
    let is_sparse = interface.buffers.iter().any(|buffer| buffer.placement.sparse.is_some());
    let first = (is_sparse || own.looks_for_races).then(|| baseline(interface.clone()));
    let input = first.as_ref().map_or(interface, |first| &first.input).clone();
    let mut races = RaceSites::new(own.program().is_some());
    if let (Some(first), true) = (&first, own.looks_for_races) {
        races.add(&own, first, settings);
    }
    let steps = own_steps(&own, settings, true);
    let mut issued = vec![Issued::default(); own.program().map_or(0, |program| program.len())];
    let run = match first {
        // With no trace or counts to keep, a second run would show nothing new.
        Some(first)
            if !keeps_trace && issued.is_empty() && first.flaw().is_none() && first.run.ending == Ending::Finished =>
        {
            first.run
        }
        _ => {
            let mut warp = own_warp(&own, &input, settings, recording.most_work);
            warp.log.trace = keeps_trace.then(Vec::new);
            own.run(warp, steps, &mut issued)
        }
    };
    if let Some(race) = races.finding(&own, true) {
        return (run, issued, race.clone());
    }
    let answer = |verdict, message: String| Outcome::new(&interface.name, own.machine(), verdict, message);
    let outcome = match own_failure(&run, &input, true) {
        Some(failure) => replay_alone(&own, &baseline(input), failure, &settings.schedule, settings),
        None if run.ending == Ending::OutOfSteps => answer(Verdict::Unknown, out_of_steps(steps)),
        None => answer(Verdict::Ok, "finishes on 1 input and one schedule, and is compared with nothing".into()),
    };
    (run, issued, outcome)
}
