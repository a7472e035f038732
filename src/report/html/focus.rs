//! Finds the step of a recorded run at which the page opens.

use std::ops::Range;

use super::reel::{Reel, Step};
use crate::check::{Outcome, Picture, final_cycle};
use crate::kernel::{Interface, Number, Term};
use crate::run::Run;
use crate::warp::{Access, Conflict, Ending, Mask, Touch, Warp};

/// Of each side of a race, this many accesses are looked at.
const MOST_TOUCHES: usize = 256;

pub struct Focus {
    pub step: usize,
    /// The lanes at fault.
    pub lanes: Mask,
    /// The rows that repeat for ever.
    pub cycle: Vec<usize>,
    /// The two accesses of a race, by their steps.
    pub race: Vec<(usize, Touch)>,
}

impl Focus {
    fn at(step: usize, lanes: Mask) -> Focus {
        Focus { step, lanes, cycle: Vec::new(), race: Vec::new() }
    }
}

/// What a failure is about, in terms that fit the run of a source and that of its output alike.
#[derive(Clone, Copy)]
pub enum Clue {
    Race(Conflict),
    /// These lanes leave their own path after this many basic blocks.
    Departure(Mask, usize),
    /// The last store to the word at `pointer`, or unless that `is_exact`, to any word of its buffer.
    Store {
        pointer: u64,
        is_exact: bool,
    },
    None,
}

impl Clue {
    pub fn of_departure(picture: &Picture) -> Option<Clue> {
        let (row, lanes) = picture.wrong?;
        let lane = lanes.lowest()?;
        Some(Clue::Departure(lanes, picture.steps.iter().take(row).filter(|(_, active)| active.has(lane)).count()))
    }

    /// The memory that the failing `ensure` line is about.
    pub fn of_assertion(outcome: &Outcome, input: &Interface, warp: &Warp) -> Option<Clue> {
        let line = outcome.spots.first()?.line;
        let ensure = input.ensures.iter().find(|ensure| ensure.line.number() == Some(line))?;
        [ensure.left, ensure.right].into_iter().find_map(|term| {
            let Term::Word(buffer, index) = term else { return None };
            let [first, second] = [0, 1].map(|lane| Number::value(index, lane, input.lanes));
            let buffer = warp.data.memory.extents.position(|extent| extent.name == input.buffers[buffer].name)?;
            let pointer = warp.data.memory.address_of_word(buffer, first as usize);
            Some(Clue::Store { pointer, is_exact: first == second })
        })
    }
}

/// A run, recorded.
pub struct Take<'t, 'a> {
    pub reel: &'t Reel<'a>,
    pub warp: &'t Warp,
    /// The same run under the checker's driver, which proves a hang.
    pub run: &'t Run,
    /// The lines at fault in this run's file, the chief one first.
    pub lines: &'t [usize],
}

impl Take<'_, '_> {
    fn last(&self, is_it: impl Fn(&Step) -> bool) -> Option<usize> {
        self.reel.steps.iter().rposition(is_it)
    }

    fn accesses(&self, step: &Step) -> &[Access] {
        self.warp.log.accesses.as_ref().and_then(|all| all.get(step.accesses.clone())).unwrap_or_default()
    }

    fn lane_of(&self, thread: u32) -> Mask {
        Mask::lane(thread % self.warp.seating.stride)
    }

    /// The last of `steps` that is on a line at fault, or else the last of them.
    fn last_at_fault(&self, lines: &[usize], is_among: impl Fn(&Step) -> bool) -> Option<usize> {
        let on_line = lines.iter().find_map(|&line| self.last(|step| is_among(step) && step.line == Some(line)));
        on_line.or_else(|| self.last(&is_among))
    }

    fn endless_loop(&self, warp: usize) -> Option<Focus> {
        let (numbers, rows): (Vec<usize>, Vec<_>) = (self.reel.rows.iter().enumerate())
            .filter(|(_, row)| row.warp == warp)
            .map(|(number, row)| (number, (row.block, &row.name, row.lanes)))
            .unzip();
        let lap: Range<usize> = final_cycle(&rows)?;
        let (first, last) = (numbers[lap.start], numbers[lap.end - 1]);
        let is_in_lap = |step: &Step| step.warp == warp && step.row.is_some_and(|row| (first..=last).contains(&row));
        let lanes = rows[lap.clone()].iter().fold(Mask::NONE, |all, &(.., lanes)| all | lanes);
        let step = self.last_at_fault(self.lines.get(..1).unwrap_or_default(), is_in_lap)?;
        Some(Focus { cycle: numbers[lap].to_vec(), ..Focus::at(step, lanes) })
    }

    /// Where the run stopped, if it did not finish.
    fn ending(&self) -> Option<Focus> {
        let warp = self.run.warp.current;
        let is_own = |step: &Step| step.warp == warp;
        match &self.run.ending {
            Ending::Trapped(trap) if !self.run.warp.budget.is_spent() => {
                Some(Focus::at(self.last_at_fault(trap.line.number().as_slice(), is_own)?, trap.lanes))
            }
            Ending::Stuck => {
                let stuck = self.last(|step| is_own(step) && step.is_stuck);
                let step = stuck.or_else(|| self.last_at_fault(self.lines, is_own))?;
                Some(Focus::at(step, self.reel.steps[step].lanes))
            }
            Ending::Repeats { .. } => self.endless_loop(warp),
            _ => None,
        }
    }

    fn race(&self, conflict: Conflict) -> Option<Focus> {
        let steps_of = |touch: Touch| -> Vec<usize> {
            let is_it = |access: &Access| {
                let is_there = access.pointer.abs_diff(conflict.pointer) < 8
                    && (access.pointer & !3..access.pointer + u64::from(access.width / 8))
                        .contains(&(conflict.pointer & !3));
                is_there && access.lane == touch.thread && access.line.number() == touch.line.number()
            };
            let has_it = |&number: &usize| self.accesses(&self.reel.steps[number]).iter().any(is_it);
            (0..self.reel.steps.len()).filter(has_it).take(MOST_TOUCHES).collect()
        };
        let (earlier, later) = (steps_of(conflict.earlier), steps_of(conflict.later));
        // In a loop, the two that race have no barrier between them.
        let barriers = |step: usize| self.reel.steps[step].barriers_before;
        let mut pairs = later.iter().flat_map(|&second| earlier.iter().map(move |&first| (first, second)));
        let (first, second) =
            pairs.clone().find(|&(one, other)| barriers(one) == barriers(other)).or_else(|| pairs.next())?;
        let mut race = vec![(first, conflict.earlier), (second, conflict.later)];
        race.sort_by_key(|&(step, _)| step);
        let (step, touch) = race[1];
        Some(Focus { race, ..Focus::at(step, self.lane_of(touch.thread)) })
    }

    /// The last thing that `lanes` do before they enter one more block.
    fn departure(&self, lanes: Mask, blocks: usize) -> Option<Focus> {
        let lane = lanes.lowest()?;
        let mut own_rows = self.reel.rows.iter().enumerate().filter(|(_, row)| row.lanes.has(lane));
        let next = own_rows.nth(blocks).map_or(usize::MAX, |(number, _)| number);
        let is_before = |step: &Step| step.lanes.has(lane) && step.row.is_none_or(|row| row < next);
        Some(Focus::at(self.last(|step| is_before(step) && step.line.is_some())?, lanes))
    }

    fn store(&self, pointer: u64, is_exact: bool) -> Option<Focus> {
        let buffer = |pointer| self.warp.data.memory.split(pointer).map(|(buffer, _)| buffer);
        let is_it = |access: &&Access| {
            let overlaps = access.pointer < pointer + 4 && pointer < access.pointer + u64::from(access.width / 8);
            access.written.is_some() && if is_exact { overlaps } else { buffer(access.pointer) == buffer(pointer) }
        };
        self.reel.steps.iter().enumerate().rev().find_map(|(number, step)| {
            Some(Focus::at(number, self.lane_of(self.accesses(step).iter().rfind(is_it)?.lane)))
        })
    }

    /// `None` if nothing in this run has to do with a failure.
    pub fn focus(&self, clue: Clue) -> Option<Focus> {
        let by_clue = match clue {
            Clue::Race(conflict) => self.race(conflict),
            Clue::Departure(lanes, blocks) => self.departure(lanes, blocks),
            Clue::Store { pointer, is_exact } => self.store(pointer, is_exact),
            Clue::None => None,
        };
        let on_line = || self.lines.iter().find_map(|&line| self.last(|step| step.line == Some(line)));
        by_clue.or_else(|| self.ending()).or_else(|| Some(Focus::at(on_line()?, Mask::NONE)))
    }

    /// For a failure that no step stands for, such as a store that never happens.
    pub fn end(&self) -> Option<Focus> {
        Some(Focus::at(self.reel.steps.len().checked_sub(1)?, Mask::NONE))
    }
}

/// The focus of a reel that has a step for each row of `picture`.
pub fn of_picture(picture: &Picture) -> Option<Focus> {
    let last = picture.steps.len().checked_sub(1)?;
    let (step, lanes) = picture.wrong.unwrap_or((last, picture.steps[last].1));
    Some(Focus { cycle: picture.cycle.clone().unwrap_or_default().collect(), ..Focus::at(step.min(last), lanes) })
}
