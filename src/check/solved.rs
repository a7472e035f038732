//! Inputs that the solver makes for the edges and splits that sampled inputs miss.

use super::inputs::has_inputs;
use super::{Checker, Outcome, Settings, Solving, Subject};
use crate::kernel::{Interface, Kernel, Verdict};
use crate::reference::Reference;
use crate::smt::{Code, Coverage, Runner, cover};

fn pinned(settings: &Settings) -> Vec<&str> {
    settings.pins.iter().filter(|pin| !pin.values.is_empty()).map(|pin| &*pin.name).collect()
}

/// Gives `job` a runner for the kernel whose inputs these are.
pub fn with_source<R>(reference: &Reference, settings: &Settings, job: impl FnOnce(Runner) -> R) -> R {
    let (bind, warp) = (&Interface::clone, &|input: &Interface| reference.warp(input));
    job(Runner {
        code: Code::Kernel(reference),
        bind,
        warp,
        pinned: &pinned(settings),
        max_steps: settings.source_steps(false),
    })
}

/// Gives `job` a runner for a subject.
pub fn with_subject<R>(subject: &Subject, settings: &Settings, job: impl FnOnce(Runner) -> R) -> R {
    let (bind, warp) = (&|input: &Interface| subject.bind(input), &|input: &Interface| subject.warp(input));
    // Terms make a step slow, and a run that needs more is replayed with the full bound anyway.
    let max_steps = settings.subject_steps(false).div_ceil(10);
    match subject {
        Subject::Kernel(kernel) => job(Runner {
            code: Code::Kernel(&Reference::new(kernel)),
            bind,
            warp,
            pinned: &pinned(settings),
            max_steps,
        }),
        Subject::Program(program, _) => {
            job(Runner { code: Code::Program(&**program), bind, warp, pinned: &pinned(settings), max_steps })
        }
    }
}

/// What the inputs cover, or why the solver could not add to them.
pub type Covered = Result<Coverage, String>;

fn describe(kernel: &Kernel, whose: &str, covered: &Covered) -> Option<String> {
    let coverage = match covered {
        Ok(coverage) => Some(coverage).filter(|coverage| coverage.edges > 0)?,
        Err(why) => return Some(format!("no inputs were solved for {whose}: {why}")),
    };
    let Coverage { edges, edges_taken, branches, branches_diverged, solved_inputs, .. } = *coverage;
    let mut text = format!(
        "in {whose}, inputs take {edges_taken} of {edges} branch edges, and lanes part at {branches_diverged} of {branches} \
         branches ({solved_inputs} solved input{})",
        if solved_inputs == 1 { "" } else { "s" }
    );
    if !coverage.missed.is_empty() {
        let name = |&(from, to): &(_, _)| format!("{} → {}", kernel.block_names()[from], kernel.block_names()[to]);
        let mut names: Vec<String> = coverage.missed.iter().take(4).map(name).collect();
        names.extend((coverage.missed.len() > 4).then(|| "…".into()));
        let how = if coverage.is_complete { "no usable input can take" } else { "none was found for" };
        text += &format!("; {how} {}", names.join(", "));
    }
    Some(text)
}

impl Checker<'_> {
    fn solve_for(&self, kernel: &Kernel, runner: Runner, solving: &Solving) -> (Covered, Vec<Interface>) {
        let usable = self.baselines.iter().filter(|baseline| baseline.flaw().is_none());
        let mut known: Vec<&Interface> = usable.map(|baseline| &baseline.input).collect();
        known.extend(known.is_empty().then_some(&self.baselines[0].input));
        match cover(kernel, runner, &known, solving.solve as usize, &solving.limits) {
            Ok((coverage, inputs)) => (Ok(coverage), inputs),
            Err(why) => (Err(why.0), Vec::new()),
        }
    }

    pub fn solve_inputs(&mut self, solving: &Solving) {
        if solving.solve > 0 && has_inputs(&self.kernel().interface) {
            let (covered, inputs) =
                with_source(&self.reference, self.settings, |runner| self.solve_for(self.kernel(), runner, solving));
            self.covered = Some(covered);
            inputs.into_iter().for_each(|input| self.add_input(input, false));
        }
    }

    /// Reports coverage. A compiler's output has edges of its own, so it gets inputs of its own first.
    pub(super) fn add_coverage(&self, subject: Option<&Subject>, outcome: &mut Outcome) {
        let Some(covered) = self.covered.as_ref().filter(|_| !outcome.is_failure()) else { return };
        let mut notes = Vec::new();
        if let Some(subject @ Subject::Kernel(output)) = subject {
            let (covered, inputs) =
                with_subject(subject, self.settings, |runner| self.solve_for(output, runner, &self.settings.solving));
            if let Some(failure) = inputs.into_iter().find_map(|input| self.failure_on(Some(subject), input, false)) {
                return *outcome = failure;
            }
            notes.extend(describe(output, "the output", &covered));
        }
        let whose = if subject.is_none_or(Subject::is_lowered) { "the kernel" } else { "the source" };
        if outcome.verdict == Verdict::Ok {
            outcome.notes.extend(describe(self.kernel(), whose, covered).into_iter().chain(notes));
        }
        outcome.coverage = covered.clone().ok();
    }

    /// What is wrong on one input, as runs without the solver show it.
    pub(super) fn failure_on(&self, subject: Option<&Subject>, input: Interface, is_declared: bool) -> Option<Outcome> {
        let mut alone = Checker::without_inputs(self.kernel(), self.settings);
        alone.add_input(input, is_declared);
        let outcome = subject.map_or_else(|| alone.judge_reference(), |subject| alone.judge(subject, &mut []));
        outcome.is_failure().then_some(outcome)
    }
}
