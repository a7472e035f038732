//! Explains a hang: who loops, who waits where, and for whom.

use super::explainer::Explainer;
use crate::check::outcome::{Outcome, Picture, Side};
use crate::kernel::{Line, Mark, Name, OpKind, Verdict};
use crate::machine::{self, Executable, Execution, Pc, Status};
use crate::run::Held;
use crate::warp::{Domain, Ending, Log, Mask, Warp};

/// Lanes that have stopped.
struct Waiter {
    lanes: Mask,
    place: String,
    awaited: Mask,
    line: Line,
}

/// The first line of the instruction at `pc`.
pub fn line_at(program: &dyn Executable, pc: Pc) -> Line {
    program.stretch(pc).iter().map(|op| op.line).find(|line| line.number().is_some()).unwrap_or(program.line(pc))
}

fn line_or_label(program: &dyn Executable, pc: Pc, line: Line) -> String {
    line.number().map_or_else(|| program.code().place(pc), |line| format!("line {line}"))
}

impl Explainer<'_> {
    pub(super) fn hang(&self, outcome: &mut Outcome, picture: &mut Picture) {
        outcome.verdict = Verdict::Deadlock;
        let loops = matches!(self.run.ending, Ending::Repeats { .. });
        if loops && !self.run.warp.log.truncated {
            picture.cycle = final_cycle(&picture.steps);
        }
        if let Some(cycle) = &picture.cycle {
            picture.steps.truncate(cycle.end);
        }
        let lap = &picture.steps[picture.cycle.clone().unwrap_or_default()];
        let mut looping = lap.iter().fold(Mask::NONE, |all, &(_, lanes)| all | lanes);
        let mut clauses = Vec::new();
        if looping.any() {
            let blocks: indexmap::IndexSet<&Name> = lap.iter().map(|(name, _)| name).collect();
            let through: Vec<String> = blocks.iter().take(6).map(|name| format!("`{name}`")).collect();
            let more = if blocks.len() > 6 { ", …" } else { "" };
            clauses.push(format!(
                "{looping} {} through {}{more} for ever",
                looping.verb("loops", "loop"),
                through.join(", ")
            ));
            if let Some((side, line)) = lap.last().and_then(|(name, _)| self.end_of(name)) {
                outcome.point_at(side, line, format!("{looping} {} going round", looping.verb("keeps", "keep")));
            }
        } else if loops {
            let running = self.run.groups.iter().find(|group| group.status == Status::Running);
            let running = running.map(|group| (group.pc, group.lanes)).or_else(|| self.end_of_lap());
            looping = running.map_or(Mask::NONE, |(_, lanes)| lanes);
            let place = running.zip(self.subject.program()).map(|((pc, _), program)| {
                let line = line_at(program, pc);
                (line_or_label(program, pc, line), line)
            });
            clauses.push(place.as_ref().map_or("the warp loops for ever".into(), |(place, _)| {
                format!("{looping} {} for ever around {place}", looping.verb("loops", "loop"))
            }));
            if let Some((_, line)) = place {
                outcome.point_at(self.side(), line, "inside the endless loop");
            }
        }
        let waiters = if self.run.is_held { Vec::new() } else { self.waiters(looping, picture) };
        for Waiter { lanes, place, awaited, line } in waiters.iter().take(4) {
            let whom = if awaited.any() { format!(" for {awaited}") } else { String::new() };
            let wait = lanes.verb("waits", "wait");
            clauses.push(format!("{lanes} {wait} {place}{whom}"));
            outcome.point_at(self.side(), *line, format!("{lanes} {wait} here{whom}"));
        }
        let (seating, current) = (&self.run.warp.seating, self.run.warp.current);
        if let (Some(first), 2..) = (clauses.first_mut(), seating.warps()) {
            *first = format!("in {}, {first}", seating.name_warps(&[current]));
        }
        for Held { warps, id, line, awaited, count } in self.run.held.iter().take(4) {
            let whom = match count {
                Some((come, due)) => format!("{due} threads, of which {come} have come"),
                None => seating.name_warps(awaited),
            };
            let (who, wait) = (seating.name_warps(warps), if warps.len() == 1 { "waits" } else { "wait" });
            clauses.push(format!("{who} {wait} at barrier {id} for {whom}"));
            outcome.point_at(self.side(), *line, format!("{who} {wait} here for {whom}"));
        }
        outcome.message = match &clauses[..] {
            [] => "no lane can move".into(),
            [first, rest @ ..] if loops && !rest.is_empty() => format!("{first}, while {}", rest.join(", and ")),
            all => all.join(", and "),
        };
        if !loops {
            picture.wrong =
                Some((picture.steps.len(), waiters.iter().fold(Mask::NONE, |all, waiter| all | waiter.lanes)));
        }
        let Some(source) = self.source else { return };
        outcome.kernel_to_blame = source.can_hang;
        if !source.can_hang && !source.shares_memory {
            self.first_wrong_step(source, outcome, picture);
        }
        outcome.notes.push(String::from(match self.subject.program() {
            _ if source.run.hangs() => "The kernel is to blame: independent lanes fail too.",
            _ if source.can_hang => "The kernel is to blame: independent lanes can hang too, under fair scheduling.",
            Some(_) => "The hang is SIMT-induced: independent lanes finish under fair scheduling.",
            None => "The source finishes on this input.",
        }));
    }

    /// The last instruction of the endless loop, and the lanes that go round, on a machine that keeps no groups.
    fn end_of_lap(&self) -> Option<(Pc, Mask)> {
        if self.input.running_warps() > 1 {
            return None;
        }
        let mut warp = self.subject.warp(self.input);
        (warp.schedule.lanes, warp.may_store_undefined) = (self.run.warp.schedule.lanes, true);
        let mut execution = self.subject.program()?.start(&mut warp);
        let mut issued = Vec::new();
        let note = |pc: Pc, lanes: Mask, _: &dyn Execution, _: &Warp| issued.push((pc, lanes));
        let Ending::Repeats { period } = machine::run(&mut *execution, &mut warp, Log::LONGEST as u64, note) else {
            return None;
        };
        let lap = issued.iter().rev().take(period as usize);
        let lanes = lap.clone().fold(Mask::NONE, |all, &(_, lanes)| all | lanes) & warp.lanes();
        Some((lap.map(|&(pc, _)| pc).max()?, lanes)).filter(|_| lanes.any())
    }

    /// The line that ends a block of the trace.
    fn end_of(&self, block: &Name) -> Option<(Side, Line)> {
        let (kernel, side) = match self.subject.kernel() {
            Some(kernel) => (kernel, self.side()),
            None => (self.source?.kernel, Side::Before),
        };
        kernel.blocks.iter().find(|candidate| candidate.name == *block).map(|block| (side, block.line))
    }

    fn waiters(&self, looping: Mask, picture: &Picture) -> Vec<Waiter> {
        let mut waiters = Vec::new();
        if let (Some(threads), Some(kernel)) = (&self.run.threads, self.subject.kernel()) {
            for (place, lanes) in threads.groups().iter().filter(|(_, lanes)| (*lanes - looping).any()) {
                let block = &kernel.blocks[place.block];
                let line = block.ops.get(place.index as usize).map_or(block.line, |op| op.line);
                let awaited = place.sync.map_or(looping, |mask| (mask & threads.live()) - *lanes);
                let place = self.by_line(line).unwrap_or_else(|| format!("in `{}`", block.name));
                waiters.push(Waiter { lanes: *lanes - looping, place, awaited, line });
            }
            return waiters;
        }
        let mut placed = looping | self.run.warp.log.exited;
        for group in self.run.groups.iter().filter(|group| (group.lanes - looping).any()) {
            let awaited = if let Status::WaitingFor(awaited) = group.status { awaited } else { looping };
            let last = picture.steps.iter().rfind(|(_, lanes)| lanes.covers(group.lanes - looping));
            let (place, line) = self.place_of(group.pc, last.map(|(name, _)| name));
            waiters.push(Waiter { lanes: group.lanes - looping, place, awaited, line });
            placed |= group.lanes;
        }
        // A machine with one pc keeps no place for the lanes that it has switched off. The trace knows where they stopped.
        for (name, lanes) in picture.steps.iter().rev().filter(|_| !self.run.warp.log.truncated) {
            if (*lanes - placed).any() {
                let line = self
                    .end_of(name)
                    .filter(|&(side, _)| side == self.side())
                    .map(|(_, line)| line)
                    .unwrap_or_default();
                waiters.push(Waiter {
                    lanes: *lanes - placed,
                    place: format!("after `{name}`, switched off,"),
                    awaited: looping,
                    line,
                });
                placed |= *lanes;
            }
        }
        waiters
    }

    /// A compiler's labels are not the user's, and one of them may cover many places. So there a place is its line.
    fn by_line(&self, line: Line) -> Option<String> {
        if self.is_in_file { None } else { Some(format!("at line {}", line.number()?)) }
    }

    /// Names a pc by the block that starts there, by the `last` block before a mere jump, or else by its line.
    fn place_of(&self, pc: Pc, last: Option<&Name>) -> (String, Line) {
        let Some(program) = self.subject.program() else { return Default::default() };
        let code = program.code();
        let ops = program.stretch(pc);
        let line = line_at(program, pc);
        if let Some(place) = self.by_line(line) {
            return (place, line);
        }
        if let (Some(last), Some("BRA" | "YIELD")) = (last, program.mnemonic(pc)) {
            return (format!("after `{last}`"), line);
        }
        match (ops.first().map(|op| op.kind), line.number(), last) {
            (Some(OpKind::Mark(Mark::Block(block))), ..) => (format!("before `{}`", code.blocks[block]), line),
            // Only our lowering has this instruction.
            (_, None, Some(last)) => (format!("after `{last}`"), line),
            _ => {
                let place = line_or_label(program, pc, line);
                let what = program.mnemonic(pc).map(|name| format!("the {name} of ")).unwrap_or_default();
                (format!("at {what}{place}"), line)
            }
        }
    }
}

/// The first lap of the shortest cycle that `steps` ends in. The run went round it many times.
pub fn final_cycle<T: PartialEq>(steps: &[T]) -> Option<std::ops::Range<usize>> {
    // The run's second half is all laps, but for a long way in, so a last stretch is tried too.
    let is_period =
        |length: usize, from: usize| (from + length..steps.len()).all(|step| steps[step] == steps[step - length]);
    let length = [2, 4, 16, 64].into_iter().find_map(|share| {
        let from = steps.len() - steps.len() / share;
        (1..=(steps.len() - from) / 2).take(4096).find(|&length| is_period(length, from))
    })?;
    let start = (0..steps.len() - length).rev().take_while(|&step| steps[step] == steps[step + length]).last()?;
    Some(start..start + length)
}
