//! Says what a verdict rests on.

use super::input::{describe_input, describe_launch};
use crate::check::evidence::{Evidence, InputProof, Launched, Schedules, Skip};
use crate::check::outcome::Outcome;
use crate::explore::Progress;
use crate::kernel::{Launch, Space, Verdict};

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl std::fmt::Display for Skip {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Skip::UndefinedBehaviour => f.write_str("the source has undefined behaviour"),
            Skip::NeverEnds => f.write_str("the source never ends"),
            Skip::StepBound => f.write_str("the source hit the step bound (--max-steps)"),
            Skip::Limit(why) => write!(f, "in the source, {why}"),
            Skip::OpenResult => f.write_str("on such floats, the source's flags leave the result open"),
            Skip::OpenOrder => f.write_str("the source's result depends on the order of its threads"),
        }
    }
}

impl std::fmt::Display for Schedules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Schedules::Independent => {
                f.write_str("no lane touches what another writes, so one schedule stands for all")
            }
            Schedules::Ordered => f.write_str("all that threads share is ordered, so one schedule stands for all"),
            Schedules::FewOrders => {
                f.write_str("threads share memory in an open order, and only a few orders were run")
            }
            Schedules::Commuting => {
                f.write_str("lanes meet only in atomics that commute, so one schedule stands for all")
            }
            Schedules::SharedRegisters { both_orders } => {
                let orders = if *both_orders { "both orders of sides were" } else { "one order of sides was" };
                write!(f, "divergent lanes write a uniform register, and {orders} run")
            }
            Schedules::One => f.write_str("lanes share memory, and one schedule was run"),
            Schedules::SearchedOnSome => {
                f.write_str("lanes share memory, and only some inputs got a search of schedules")
            }
            Schedules::Stopped(bound) => write!(f, "not all schedules were run: their search stopped at {bound}"),
            Schedules::Interleavings(Progress::Unfair, _) => {
                f.write_str("every interleaving was searched, with no fairness")
            }
            Schedules::Interleavings(progress, fairness) => {
                write!(f, "every interleaving was searched, with `{progress}` progress and {fairness} fairness")
            }
            Schedules::Accesses => f.write_str("every order of accesses was searched, with one order of sides"),
            Schedules::All => f.write_str("every schedule was searched"),
        }
    }
}

fn runs(evidence: &Evidence) -> String {
    let (inputs, schedules) = (counted(evidence.held, "input"), evidence.schedules);
    match evidence.is_alone {
        true => format!("finishes on {inputs}, and is compared with nothing; {schedules}"),
        false => format!("holds on {inputs}; {schedules}"),
    }
}

fn paths(lanes: u32) -> String {
    format!(
        "proved for every path of {}, on all inputs and any number of trips, \
         but cycles are ignored, so this says nothing of waiting through memory",
        counted(lanes as usize, "lane")
    )
}

fn inputs(proof: &InputProof) -> String {
    let (width, paths) = (counted(proof.lanes as usize, "lane"), counted(proof.paths, "path"));
    let limits = match (proof.fixes_pointers, proof.leaves_out_undef) {
        (true, true) => ", where no argument is undef and pointers are aligned, apart and not null",
        (true, false) => ", where pointer arguments are aligned, apart and not null",
        (false, true) => ", where no argument is undef",
        (false, false) => "",
    };
    let schedules = if proof.may_share { Schedules::One } else { Schedules::Independent };
    format!("proved for all inputs on {width} ({paths}){limits}; {schedules}")
}

/// `0, 1, 65534`
fn running_groups(launched: &Launched) -> String {
    let launch = Launch { block: Some(launched.threads), grid: launched.grid, runs_grid: true, ..Launch::default() };
    (0..launched.groups_run).map(|nth| launch.grid.name_of(launch.running_group(nth))).collect::<Vec<_>>().join(", ")
}

fn launch(launch: &Launched) -> String {
    let Launched { threads, grid, groups, groups_run, .. } = *launch;
    let shared =
        launch.shared_bytes.map_or(String::new(), |bytes| format!(" and {bytes} bytes of dynamic shared memory"));
    let blocks = match groups_run {
        1 => "one block".into(),
        _ if u64::from(groups_run) == groups => format!("{grid} blocks"),
        _ => format!("{groups_run} of {grid} blocks [{}], each", running_groups(launch)),
    };
    match launch.is_guessed {
        true => format!("the launch is a guess: {blocks} of up to {threads} threads{shared} (--threads)"),
        false => format!("the launch: {blocks} of {threads} threads{shared}"),
    }
}

fn skipped(evidence: &Evidence) -> impl Iterator<Item = String> {
    evidence.skipped.iter().map(|(cause, skipped)| {
        let place = skipped.line.map_or(String::new(), |line| format!(" (line {line})"));
        format!("{} skipped: {cause}{place}", counted(skipped.count, "input"))
    })
}

impl Outcome {
    /// Whether it is `unknown` for no other reason than that the code itself failed on every input.
    pub(crate) fn has_only_failing_inputs(&self) -> bool {
        let is_own_failure = |cause: &Skip| matches!(cause, Skip::UndefinedBehaviour | Skip::NeverEnds);
        self.message.starts_with("no input was usable") && self.evidence.skipped.keys().all(is_own_failure)
    }
}

/// Whether one of the notes of `outcome` only counts what a report's table sums up: the launch, edges and skipped inputs.
pub fn is_counter(outcome: &Outcome, note: &str) -> bool {
    // What was skipped may be the very reason for an `unknown`.
    let is_skip = || outcome.verdict == Verdict::Ok && skipped(&outcome.evidence).any(|words| words == note);
    note == launch(&outcome.evidence.launch) || note.contains(" branch edges, and lanes part at ") || is_skip()
}

/// How far an `ok` looked, but for a proof over all inputs.
pub fn scope(evidence: &Evidence) -> String {
    evidence.all_paths.map_or_else(|| runs(evidence), paths)
}

/// Gives an `ok` its sentence, and any outcome the notes that come of its evidence and its input.
pub fn put_into_words(outcome: &mut Outcome, is_guessed: bool) {
    let evidence = &*outcome.evidence;
    let (mut first, mut last) = (Vec::new(), Vec::new());
    if outcome.verdict == Verdict::Ok {
        outcome.all_schedules = evidence.schedules.stand_for_all();
        outcome.message = scope(evidence);
        if let Some(proof) = &evidence.all_inputs {
            let apart = std::mem::replace(&mut outcome.message, inputs(proof));
            outcome.all_schedules = !proof.may_share;
            if !proof.replaces_runs {
                first.push(format!(
                    "apart from that proof, on {}: {apart}",
                    counted(evidence.launch.lanes as usize, "lane")
                ));
            }
        }
        if let [why, others @ ..] = &evidence.unreached[..] {
            let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
            last.push(format!("no input reaches the code that is not modelled: {why}{more}"));
        }
        if evidence.all_paths.is_some() && evidence.held > 0 {
            first.push(format!("when run: {}", runs(evidence)));
        }
    } else if !outcome.is_failure() {
        last.extend(evidence.all_paths.map(|lanes| format!("The program is {}.", paths(lanes))));
        last.extend(evidence.all_inputs.as_ref().map(inputs));
    }
    if let Some(InputProof { excluded: excluded @ 1.., .. }) = evidence.all_inputs {
        last.push(format!("{} left out: {}", counted(excluded, "path"), Skip::UndefinedBehaviour));
    }
    if !outcome.is_failure() {
        last.extend(skipped(evidence));
    }
    if outcome.witness.is_none() && (is_guessed || evidence.launch.has_several_warps()) && evidence.launch.lanes > 1 {
        last.push(launch(&evidence.launch));
    }
    if let Some(witness) = outcome.witness.as_ref().filter(|witness| !witness.is_in_file) {
        let input = &witness.input;
        let mut parts = vec![describe_input(input)];
        if is_guessed || input.lanes != evidence.launch.lanes {
            parts.insert(0, describe_launch(input));
        }
        parts.retain(|part| !part.is_empty());
        let has_memory = is_guessed && input.buffers.iter().any(|buffer| buffer.space == Space::Input);
        if !parts.is_empty() {
            first.insert(
                0,
                format!("Input: {}{}", parts.join(", "), if has_memory { "; other memory is 0" } else { "" }),
            );
        }
    }
    outcome.notes.splice(0..0, first);
    outcome.notes.extend(last);
}
