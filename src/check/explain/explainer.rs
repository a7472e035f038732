//! Puts one failing run into words, and points at its lines.

use super::first_wrong::{Symptom, point_at_first_wrong};
use super::function::in_terms_of_function;
use crate::check::judge::{Failure, first_volatile_difference, term_value};
use crate::check::outcome::{Outcome, Picture, Side, Witness};
use crate::kernel::text::Spelling;
use crate::kernel::{BufferId, Interface, Kernel, Name, Number, Observed, Term, Verdict};
use crate::machine::Program;
use crate::machine::predicated::{Alarm, Instr};
use crate::run::{Origin, Run, Runner};
use crate::warp::{Access, Domain, Ending, Mask, Memory, Schedule, Trap};

impl Picture {
    /// The trace of the warp that a run is about, with nothing marked yet.
    pub fn of(subject: &Runner, run: &Run) -> Picture {
        let names = subject.block_names();
        let own = run.warp.log.trace.iter().flatten().filter(|entered| entered.warp as usize == run.warp.current);
        let steps = own.map(|entered| (names[entered.block].clone(), entered.lanes)).collect();
        Picture { lanes: run.warp.lanes().count(), steps, wrong: None, cycle: None }
    }
}

/// Where `memory` has the word `index` of the `buffer` of `other`.
fn address_in(memory: &Memory, other: &Memory, buffer: BufferId, index: usize) -> Option<u64> {
    Some(memory.address_of_word(memory.namesake(other, buffer)?, index))
}

/// The last store of `run` to what is the word `index` of `buffer` in `other`.
pub fn last_write(run: &Run, other: &Memory, buffer: BufferId, index: usize) -> Option<Access> {
    let word = address_in(&run.warp.data.memory, other, buffer, index)?;
    let covers = |access: &&Access| {
        let end = access.pointer + u64::from(access.width / 8);
        access.written.is_some() && access.pointer < word + 4 && word < end
    };
    run.warp.log.accesses.iter().flatten().rfind(covers).copied()
}

/// What the source did on the same input.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub kernel: &'a Kernel,
    pub observed: &'a Observed,
    pub run: &'a Run,
    /// Its memory, with what it leaves open accepting the subject's, if that is known.
    pub widest: Option<&'a Memory>,
    pub shares_memory: bool,
    /// Whether independent lanes can hang, on this schedule or another.
    pub can_hang: bool,
}

/// Both runs have their traces and accesses logged.
pub struct Explainer<'a> {
    pub subject: &'a Runner<'a>,
    pub run: &'a Run,
    pub input: &'a Interface,
    pub is_in_file: bool,
    pub source: Option<Expected<'a>>,
}

impl Explainer<'_> {
    /// Where the subject's lines are.
    pub(super) fn side(&self) -> Side {
        Side::of(self.subject)
    }

    fn name(&self, thread: u32) -> String {
        self.run.warp.seating.name_thread(thread)
    }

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
            (Some(Failure::Volatile), _) => self.volatile(&mut outcome),
            (_, Ending::Trapped(trap)) => self.trap(trap, &mut outcome, &mut picture),
            (Some(failure), _) => self.memory(failure, &mut outcome, &mut picture),
        }
        outcome.witness = Some(Box::new(Witness {
            input: self.input.clone(),
            schedule: schedule.clone(),
            is_in_file: self.is_in_file,
        }));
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
            self.run.warp.seating.name_lanes(self.run.warp.current, trap.lanes),
            if is_introduced { "; the source is well defined there" } else { "" }
        );
        outcome.point_at(self.side(), trap.line, what);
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

    fn volatile(&self, outcome: &mut Outcome) {
        let Some(source) = self.source else { return };
        let Some(difference) = first_volatile_difference(&source.run.warp, &self.run.warp) else { return };
        let words = |access: Option<Access>, run: &Run| match access {
            None => "nothing".into(),
            Some(Access { written: Some(value), pointer, .. }) => {
                format!("a volatile store of {value} to {}", run.warp.data.memory.describe(pointer))
            }
            Some(Access { pointer, .. }) => format!("a volatile load of {}", run.warp.data.memory.describe(pointer)),
        };
        let (made, right) = (words(difference.made, self.run), words(difference.right, source.run));
        outcome.verdict = Verdict::Mismatch;
        outcome.message = format!("{} does {made}, where the source does {right}", self.name(difference.lane));
        if let Some(right) = difference.right {
            outcome.point_at(Side::Before, right.line, "this access has to stay");
        }
        if let Some(made) = difference.made {
            outcome.point_at(Side::After, made.line, "this one comes in its place");
        }
    }

    fn memory(&self, failure: Failure, outcome: &mut Outcome, picture: &mut Picture) {
        let Some(source) = self.source else { return };
        outcome.verdict = if failure == Failure::Convergence { Verdict::Convergence } else { Verdict::Mismatch };
        outcome.is_lawful = failure == Failure::Convergence && self.subject.program().is_some();
        let (ours, theirs) = (&self.run.warp.data.memory, &source.run.warp.data.memory);
        // A call that went wrong is the cause of what differs after it, and what is open is no fault.
        let first_in = |bound: &Memory| {
            let Observed { calls, result } = source.observed;
            let special = calls.iter().map(|calls| calls.buffer).chain(result.iter().map(|result| result.buffer));
            let mut special = special.filter(|&buffer| buffer < bound.extents.len());
            special.find_map(|buffer| ours.first_difference_in(bound, buffer)).or_else(|| ours.first_difference(bound))
        };
        let difference = source.widest.and_then(first_in).or_else(|| first_in(theirs));
        let (Some((buffer, index, value)), Ending::Finished) = (difference, &source.run.ending) else {
            outcome.message = "it finishes, but independent lanes never do".into();
            return;
        };

        let (place, right) = (theirs.describe(theirs.address_of_word(buffer, index)), theirs.word(buffer, index));
        let [wrong_write, right_write] = [self.run, source.run].map(|run| last_write(run, theirs, buffer, index));
        let of_stores = || {
            let message = match (wrong_write, right_write) {
                _ if source.shares_memory => format!(
                    "{place} ends as {value}, and no order of independent lanes gives this memory (one gives {right})"
                ),
                (Some(write), _) => {
                    format!("{} leaves {value} in {place}, where the right value is {right}", self.name(write.lane))
                }
                (None, Some(write)) => {
                    format!("{} never stores {right} in {place}, which stays {value}", self.name(write.lane))
                }
                (None, None) => format!("{place} starts as {value}, where the source has {right}"),
            };
            (message, [format!("stores {value} in {place}"), format!("should store {right} in {place}")])
        };
        let (message, [did, should]) =
            in_terms_of_function(source.observed, buffer, index, [ours, theirs]).unwrap_or_else(of_stores);
        outcome.message = message;
        if failure == Failure::Convergence {
            outcome.message += "; the only difference is which lanes meet at a mask-reading operation";
        }
        if let Some(write) = wrong_write {
            outcome.point_at(self.side(), write.line, did);
        }
        if let Some(write) = right_write {
            outcome.point_at(Side::Before, write.line, should);
        }

        // Where lanes race, the source's run is only one of many, and a difference from it is no lead.
        if failure != Failure::Memory || source.shares_memory || self.input.running_warps() > 1 {
            return;
        }
        self.first_wrong_step(source, outcome, picture);
        if self.subject.origin == Origin::Compiled
            && let (Some(program), Some(write), Some(word)) =
                (self.subject.program(), wrong_write.or(right_write), address_in(ours, theirs, buffer, index))
        {
            let start = (program, self.subject.warp(self.input));
            point_at_first_wrong((source.kernel, self.input), start, Symptom { lane: write.lane, word }, outcome);
        }
    }

    /// Compares each lane's blocks with its own path, where the subject has the kernel's blocks.
    pub(super) fn first_wrong_step(&self, source: Expected, outcome: &mut Outcome, picture: &mut Picture) {
        let (names, own_names) = (source.kernel.block_names(), self.subject.block_names());
        let is_comparable = !picture.steps.is_empty() && (self.subject.program().is_some() || own_names == names);
        if !is_comparable
            || self.input.running_warps() > 1
            || self.run.warp.log.truncated
            || source.run.warp.log.truncated
        {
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
        if let Some(block) = *last {
            outcome.point_at(Side::Before, source.kernel.blocks[block].line, &sentence);
        }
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
