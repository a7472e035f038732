//! Replays a failure with everything logged, and puts it into words.

use super::first_wrong::{Symptom, point_at_first_wrong};
use super::judge::{Failure, Judge, Judgement, term_value};
use super::{Origin, Outcome, Picture, Run, Side, Subject, Witness, inputs};
use crate::kernel::text::Spelling;
use crate::kernel::{Interface, Kernel, Name, Number, Term, Verdict};
use crate::machine::Program;
use crate::machine::predicated::{Alarm, Instr};
use crate::warp::{Access, Domain, Ending, Mask, Schedule, Trap, pointer_to};

impl Judge<'_> {
    /// Runs the subject again under `schedule`. A failure that does not come back is `unknown`.
    pub fn replay(&self, failure: Failure, schedule: &Schedule) -> Outcome {
        let input = &self.baseline.input;
        let logging = |mut warp: crate::warp::Warp| {
            (warp.log.trace, warp.log.accesses) = (Some(Vec::new()), Some(Vec::new()));
            warp
        };
        let mut source_warp = logging(self.reference.warp(input));
        source_warp.schedule = self.baseline.run.warp.schedule.clone();
        let source_run =
            Run::of_reference(self.reference, source_warp, self.settings.source_steps(self.baseline.is_declared));
        let kernel = self.reference.kernel;
        let mut outcome = if failure == Failure::Source {
            let explainer = Explainer {
                subject: &Subject::Kernel(kernel.clone()),
                run: &source_run,
                input,
                side: Side::Before,
                source: None,
            };
            Outcome {
                machine: self.subject.machine().into(),
                kernel_to_blame: true,
                ..explainer.explain(Some(Failure::Trap), schedule)
            }
        } else {
            let run = self.run(logging(self.warp(schedule)), &mut []);
            let source = Source { kernel, run: &source_run, shares_memory: self.baseline.shares_memory() };
            let explainer =
                Explainer { subject: self.subject, run: &run, input, side: self.subject.side(), source: Some(source) };
            explainer.explain(Some(failure).filter(|&failure| self.judge(&run) == Judgement::Fails(failure)), schedule)
        };
        if outcome.is_failure() {
            self.blame_uniform_registers(schedule, &mut outcome);
        }
        if outcome.kernel_to_blame {
            outcome.notes.push("The kernel is to blame: independent lanes fail too.".into());
        }
        let values = inputs::describe(input);
        if !self.baseline.is_declared && !values.is_empty() {
            outcome.notes.push(format!("Input: {values}"));
        }
        outcome
    }
}

impl Picture {
    /// The trace of a run, with nothing marked yet.
    pub fn of(subject: &Subject, run: &Run) -> Picture {
        let names = subject.block_names();
        let steps =
            run.warp.log.trace.iter().flatten().map(|entered| (names[entered.block].clone(), entered.lanes)).collect();
        Picture { lanes: run.warp.lanes().count(), steps, wrong: None, cycle: None }
    }
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub kernel: &'a Kernel,
    pub run: &'a Run,
    pub shares_memory: bool,
}

/// Both runs have their traces and accesses logged.
pub struct Explainer<'a> {
    pub subject: &'a Subject,
    pub run: &'a Run,
    pub input: &'a Interface,
    /// Where the subject's lines are.
    pub side: Side,
    pub source: Option<Source<'a>>,
}

impl Explainer<'_> {
    pub fn explain(&self, failure: Option<Failure>, schedule: &Schedule) -> Outcome {
        let mut outcome = Outcome::new(
            &self.input.name,
            self.subject.machine(),
            Verdict::Unknown,
            "a failure did not happen again when it was replayed",
        );
        let mut picture = Picture::of(self.subject, self.run);
        match (failure, &self.run.ending) {
            (None, _) => return outcome,
            (Some(Failure::Hang), _) => self.hang(&mut outcome, &mut picture),
            (Some(Failure::Ensure(number, lane)), _) => self.ensure(number, lane, &mut outcome),
            (_, Ending::Trapped(trap)) => self.trap(trap, &mut outcome, &mut picture),
            (Some(failure), _) => self.memory(failure, &mut outcome, &mut picture),
        }
        outcome.witness = Some(Box::new(Witness { input: self.input.clone(), schedule: schedule.clone() }));
        outcome.picture = (!picture.steps.is_empty()).then(|| Box::new(picture));
        outcome
    }

    fn trap(&self, trap: &Trap, outcome: &mut Outcome, picture: &mut Picture) {
        let what = match trap.undefined {
            Some(operand) => {
                format!("`{}` is undefined, and {}", self.subject.spelling().operand(operand), trap.message)
            }
            None => trap.message.clone(),
        };
        // Undefined behaviour that a compiler brought in is a miscompile.
        let is_introduced = self.source.is_some() && self.subject.program().is_none();
        outcome.verdict = if is_introduced { Verdict::Mismatch } else { trap.verdict };
        outcome.message = format!(
            "in {}, {what}{}",
            trap.lanes,
            if is_introduced { "; the source is well defined there" } else { "" }
        );
        outcome.point_at(self.side, trap.line, what);
        picture.wrong = Some((picture.steps.len(), trap.lanes));
    }

    fn ensure(&self, number: usize, lane: u32, outcome: &mut Outcome) {
        let ensure = &self.input.ensures[number];
        let spelling = Spelling::new(self.input, &Default::default(), None, &Default::default());
        let words = [ensure.left, ensure.right].into_iter().filter_map(|term| {
            let Term::Word(buffer, index) = term else { return None };
            let value = term_value(term, lane, self.input, &self.run.warp.data.memory)
                .map_or("undefined".into(), |value| value.to_string());
            Some(format!(
                "{}[{}] is {value}",
                self.input.buffers[buffer].name,
                Number::value(index, lane, self.input.lanes)
            ))
        });
        let values = words.collect::<Vec<_>>().join(" and ");
        outcome.verdict = Verdict::Assertion;
        outcome.message =
            format!("`{}` fails{}{values}", spelling.ensure(ensure), if values.is_empty() { "" } else { ": " });
        outcome.point_at(Side::Before, ensure.line, values);
    }

    fn memory(&self, failure: Failure, outcome: &mut Outcome, picture: &mut Picture) {
        let Some(source) = self.source else { return };
        outcome.verdict = if failure == Failure::Convergence { Verdict::Convergence } else { Verdict::Mismatch };
        outcome.is_lawful = failure == Failure::Convergence && self.subject.program().is_some();
        let (ours, theirs) = (&self.run.warp.data.memory, &source.run.warp.data.memory);
        let Some((buffer, index, value)) =
            ours.first_difference(theirs).filter(|_| source.run.ending == Ending::Finished)
        else {
            outcome.message = "it finishes, but independent lanes never do".into();
            return;
        };
        let (name, right) = (&theirs.extents[buffer].name, theirs.word(buffer, index));
        let word_in = |run: &Run| {
            Some(pointer_to(run.warp.data.memory.extents.position(|extent| extent.name == *name)?) + 4 * index as u64)
        };
        let last_write = |run: &Run| -> Option<Access> {
            let word = word_in(run)?;
            let covers = |access: &&Access| {
                access.written.is_some()
                    && access.pointer < word + 4
                    && word < access.pointer + u64::from(access.width / 8)
            };
            run.warp.log.accesses.iter().flatten().rfind(covers).copied()
        };
        let (wrong_write, right_write) = (last_write(self.run), last_write(source.run));
        outcome.message = match (wrong_write, right_write) {
            _ if source.shares_memory => format!(
                "{name}[{index}] ends as {value}, and no order of independent lanes gives this memory (one gives {right})"
            ),
            (Some(write), _) => {
                format!("lane {} leaves {value} in {name}[{index}], where the right value is {right}", write.lane)
            }
            (None, Some(write)) => {
                format!("lane {} never stores {right} in {name}[{index}], which stays {value}", write.lane)
            }
            (None, None) => format!("{name}[{index}] starts as {value}, where the source has {right}"),
        };
        if failure == Failure::Convergence {
            outcome.message += "; the only difference is which lanes meet at a mask-reading operation";
        }
        wrong_write
            .into_iter()
            .for_each(|write| outcome.point_at(self.side, write.line, format!("stores {value} in {name}[{index}]")));
        right_write.into_iter().for_each(|write| {
            outcome.point_at(Side::Before, write.line, format!("should store {right} in {name}[{index}]"))
        });
        if failure == Failure::Memory && !source.shares_memory {
            self.first_wrong_step(source, outcome, picture);
            if let (Subject::Program(program, Origin::Compiled), Some(write), Some(word)) =
                (self.subject, wrong_write.or(right_write), word_in(self.run))
            {
                let start = (&**program, self.subject.warp(self.input));
                point_at_first_wrong((source.kernel, self.input), start, Symptom { lane: write.lane, word }, outcome);
            }
        }
    }

    /// Compares each lane's blocks with its own path, where the subject has the kernel's blocks.
    pub(super) fn first_wrong_step(&self, source: Source, outcome: &mut Outcome, picture: &mut Picture) {
        let (names, own_names) = (source.kernel.block_names(), self.subject.block_names());
        let is_comparable = !picture.steps.is_empty() && (self.subject.program().is_some() || own_names == names);
        if !is_comparable || self.run.warp.log.truncated || source.run.warp.log.truncated {
            return;
        }
        let departure = |lane: u32| {
            let right = source.run.warp.log.trace.iter().flatten().filter(|entered| entered.lanes.has(lane));
            let mut right = right.map(|entered| entered.block);
            let mut last = None;
            for (step, (name, _)) in picture.steps.iter().enumerate().filter(|(_, (_, lanes))| lanes.has(lane)) {
                match right.next() {
                    Some(block) if names[block] == *name => last = Some((step, block)),
                    next => return Some((step, last.map(|(_, block)| block), Some(name.clone()), next)),
                }
            }
            let next = right.next().filter(|_| self.run.ending == Ending::Finished)?;
            Some((last.map_or(0, |(step, _)| step + 1), last.map(|(_, block)| block), None, Some(next)))
        };
        let departures: Vec<_> = (0..self.input.lanes).filter_map(|lane| Some((departure(lane)?, lane))).collect();
        let Some((first @ (step, last, went, due), _)) = departures.iter().min() else { return };
        let lanes: Mask =
            departures.iter().filter(|(departure, _)| departure == first).map(|&(_, lane)| lane).collect();
        let after = last.map(|block| format!("after `{}`, ", names[block])).unwrap_or_default();
        let did = went.as_ref().map_or(format!("{} lost", lanes.verb("is", "are")), |name: &Name| {
            format!("{} `{name}`", lanes.verb("enters", "enter"))
        });
        let should = due.map_or("exit".into(), |block| format!("enter `{}`", names[block]));
        let sentence = format!("{lanes} {did}, but should {should}");
        last.iter()
            .for_each(|&block| outcome.point_at(Side::Before, source.kernel.blocks[block].line, sentence.clone()));
        outcome.notes.push(format!("First wrong step: {after}{sentence}."));
        picture.wrong = Some((*step, lanes));
    }
}

pub fn explain_alarm(alarm: &Alarm, program: &Program<Instr>) -> String {
    let code = &program.code;
    let place = alarm
        .block
        .map_or_else(|| format!("at {}", code.place(alarm.pc)), |block| format!("in {}", code.blocks[block]));
    let mut turns: Vec<String> =
        alarm.path.iter().map(|&(block, taken)| format!("{} {taken}", code.blocks[block])).collect();
    let path = match turns.pop() {
        None => "on some path".into(),
        Some(only) if turns.is_empty() => format!("on the path with {only}"),
        Some(last) => format!("on the path with {} and {last}", turns.join(", ")),
    };
    format!("{} is read {place} before anything writes it, {path}", code.warp_registers[alarm.predicate])
}
