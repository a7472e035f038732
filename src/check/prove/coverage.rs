//! Inputs that the solver makes for the edges and splits that sampled inputs miss.

use crate::check::examine::Examination;
use crate::check::explain::counted;
use crate::check::inputs::{Input, InputKind, has_inputs};
use crate::check::outcome::Outcome;
use crate::check::settings::Settings;
use crate::check::trial::Bench;
use crate::kernel::{ArgKind, BlockId, Interface, Kernel, Name, Verdict};
use crate::run::{Runner, Subject};
use crate::smt::{Coverage, Solvable, cover};

/// On guessed inputs the solver works with this many lanes, since its terms multiply with them.
pub const FEW_LANES: u32 = 4;

/// What the inputs cover, or why the solver could not add to them.
type Covered = Result<Coverage, String>;

/// The arguments and buffers of `input` whose values the user has fixed.
pub fn pinned(input: &Interface, settings: &Settings) -> Vec<Name> {
    let mut names = Vec::new();
    for pin in settings.pins.iter().filter(|pin| pin.has_values()) {
        names.extend(pin.buffer(input).map(|buffer| input.buffers[buffer].name.clone()));
        if let Some(id) = pin.argument(input) {
            let flag = input.arguments.get(id + 1).filter(|next| next.kind == ArgKind::Definedness);
            names.extend([&input.arguments[id]].into_iter().chain(flag).map(|argument| argument.name.clone()));
        }
    }
    names
}

pub fn solvable<'a>(runner: &'a Runner<'a>, pinned: &'a [Name], settings: &Settings) -> Solvable<'a> {
    // Terms make a step slow, and a run that needs more is replayed with the full bound anyway.
    let is_source = runner.kernel().is_some() && !runner.is_output();
    let max_steps = if is_source { settings.source_steps(false) } else { settings.subject_steps(false).div_ceil(10) };
    Solvable { runner, pinned, max_steps }
}

/// `input` as the solver is to vary it: an argument may be poison, but not `undef`.
pub fn without_undef(mut input: Interface) -> Interface {
    for argument in input.arguments.iter_mut().filter(|argument| argument.kind == ArgKind::Definedness) {
        argument.width = 1;
    }
    input
}

#[derive(Default)]
pub struct Solved {
    of_source: Option<Covered>,
    /// There if the only subject is a kernel, which has edges of its own.
    of_output: Option<Covered>,
    /// Whether no input can take an edge of the source that none has.
    pub is_complete: bool,
}

impl Solved {
    pub fn for_missed_edges(examination: &mut Examination, first: &Interface) -> Solved {
        let Bench { own, settings, .. } = examination.bench;
        let mut solved = Solved::default();
        let Some(kernel) = own.kernel() else { return solved };
        if settings.solving.solve == 0 || !has_inputs(first) || !examination.is_open() {
            return solved;
        }
        // The solver knows one warp, and what it finds for that says nothing of a block that the user chose.
        if first.running_warps() > 1 && !examination.plan.varies_lanes {
            return solved;
        }
        let (covered, inputs) = solve(examination, kernel, own, first);
        // What is out of reach in the launch that we guessed may be within reach in the real one.
        solved.is_complete = !examination.plan.varies_lanes && covered.as_ref().is_ok_and(|it| it.is_complete);
        // What one warp can reach is no news about code that needs a block.
        solved.of_source = (!examination.plan.needs_block).then_some(covered);
        for input in inputs {
            examination.try_input(input, None);
        }
        if let [trial] = &examination.trials[..]
            && trial.is_open()
            && let Some(output) = trial.subject
            && let Some(source) = output.source()
        {
            let (covered, inputs) = solve(examination, &source.kernel, &output.runner(), first);
            solved.of_output = Some(covered);
            for input in inputs {
                examination.try_input(input, Some(0));
            }
        }
        solved
    }

    pub fn report(&self, bench: &Bench, subject: Option<&Subject>, outcome: &mut Outcome) {
        let (Some(covered), Some(kernel), false) = (&self.of_source, bench.own.kernel(), outcome.is_failure()) else {
            return;
        };
        if outcome.verdict == Verdict::Ok {
            let is_output = subject.is_some_and(|subject| subject.runner().is_output());
            outcome.notes.extend(describe(kernel, if is_output { "the source" } else { "the kernel" }, covered));
            if let (Some(covered), Some(output)) = (&self.of_output, subject.and_then(Subject::source)) {
                outcome.notes.extend(describe(&output.kernel, "the output", covered));
            }
        }
        outcome.coverage = covered.clone().ok();
        outcome.evidence.solver_gave_up = covered.clone().err();
    }
}

/// Inputs for the edges of `kernel`, which `runner` runs.
fn solve(examination: &Examination, kernel: &Kernel, runner: &Runner, first: &Interface) -> (Covered, Vec<Input>) {
    let (settings, plan) = (examination.bench.settings, examination.plan);
    let lanes = if plan.varies_lanes { first.lanes.min(FEW_LANES) } else { first.lanes };
    let start = without_undef(first.on_one_warp(lanes));
    let known: Vec<&Interface> = examination.kept.iter().map(|input| &input.values).collect();
    let pinned = pinned(first, settings);
    let solvable = solvable(runner, &pinned, settings);
    match cover(kernel, solvable, &start, &known, settings.solving.solve as usize, &settings.solving.limits) {
        Ok((coverage, inputs)) => {
            // The solver is free to make an argument poison.
            let is_usual = lanes == plan.lanes
                && !plan.needs_block
                && first.arguments.iter().all(|it| it.kind != ArgKind::Definedness);
            let kind = if is_usual { InputKind::Ordinary } else { InputKind::Unusual };
            (Ok(coverage), inputs.into_iter().map(|values| Input { values, kind }).collect())
        }
        Err(why) => (Err(why.0), Vec::new()),
    }
}

fn describe(kernel: &Kernel, whose: &str, covered: &Covered) -> Option<String> {
    let coverage = match covered {
        Ok(coverage) if coverage.edges == 0 => return None,
        Ok(coverage) => coverage,
        Err(why) => return Some(format!("no inputs were solved for {whose}: {why}")),
    };
    let Coverage { edges, edges_taken, branches, branches_diverged, solved_inputs, .. } = *coverage;
    let mut text = format!(
        "in {whose}, inputs take {edges_taken} of {edges} branch edges, and lanes part at {branches_diverged} of {branches} \
         branches ({})",
        counted(solved_inputs, "solved input")
    );
    if !coverage.missed.is_empty() {
        let name =
            |&(from, to): &(BlockId, BlockId)| format!("{} → {}", kernel.blocks[from].name, kernel.blocks[to].name);
        let mut names: Vec<String> = coverage.missed.iter().take(4).map(name).collect();
        names.extend((coverage.missed.len() > 4).then(|| "…".into()));
        let how = if coverage.is_complete { "no usable input can take" } else { "none was found for" };
        text += &format!("; {how} {}", names.join(", "));
    }
    Some(text)
}
