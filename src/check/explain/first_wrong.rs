//! Finds where a wrong result starts in a vendor's listing, which has none of the kernel's blocks to compare.
//!
//! It follows the one lane whose store is wrong or missing, and compares values. The first wrong value is the earliest
//! that flows into the store and that the source's lane never holds. A compiler's own intermediate values are
//! told apart because they lead on to values that the source does hold. The first wrong mask is the one that switches the
//! lane off after the last new value that it got right.
//!
//! These are leads for a reader, and no verdict rests on them: an intermediate value that feeds only wrong ones is
//! taken for wrong, and a wrong value that the source holds at another time is taken for right.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::check::outcome::{Outcome, Side};
use crate::kernel::{Collective, Dest, Interface, Kernel, Line, Op, OpKind, Opcode, Operand};
use crate::machine::{Executable, Step};
use crate::reference::Reference;
use crate::run::{Watched, Watcher};
use crate::warp::{Mask, Warp};

/// A run of more steps or operations than this gets no lead.
const LONGEST_RUN: usize = 1 << 18;
/// Smaller values agree by chance too often to vouch for what they were computed from.
const DISTINCTIVE: u32 = 256;

/// Each word that the source reads or computes, with the lanes that hold it.
#[derive(Default)]
struct Held(FxHashMap<u32, Mask>);

impl Held {
    fn note(&mut self, operand: Operand, active: Mask, warp: &Warp) {
        for lane in active.iter() {
            let bits = warp.data.registers.get(operand, lane).bits;
            [bits, bits >> 32].into_iter().for_each(|word| *self.0.entry(word as u32).or_default() |= Mask::lane(lane));
        }
    }

    fn of(kernel: &Kernel, input: &Interface) -> Option<Held> {
        let reference = Reference::new(kernel);
        let mut watched = Watched { warp: reference.warp(input), watcher: Held::default() };
        let mut threads = reference.start(&mut watched).ok()?;
        while reference.round(&mut threads, &mut watched).ok()? > 0 {
            if watched.warp.log.operations > LONGEST_RUN as u64 {
                return None;
            }
        }
        Some(watched.watcher)
    }
}

impl Watcher for Held {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        op.operands().for_each(|operand| self.note(operand, active, warp));
    }

    fn after(&mut self, op: &Op, active: Mask, warp: &mut Warp) {
        if let Some(dest) = op.dest() {
            self.note(dest.into(), active, warp);
        }
    }
}

/// Where the followed lane can find a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Home {
    Register(Operand),
    /// Another lane of a register, to which scalars are spilled.
    Lane(Operand, u64),
    Memory(u64),
}

/// A value that the lane, or the scalar unit, computed or stored.
struct Event {
    line: Line,
    value: u32,
    is_scalar: bool,
    /// The events whose values went into it. Addresses and conditions are left out.
    inputs: SmallVec<[usize; 3]>,
}

struct Follower {
    lane: u32,
    events: Vec<Event>,
    latest: FxHashMap<Home, usize>,
    /// Where the current operation reads, and where it writes.
    current: (SmallVec<[Home; 3]>, Option<Home>),
    last_line: Line,
    /// Each time that the lane was switched on or off: the events so far, the line, and whether it is now on.
    switches: Vec<(usize, Line, bool)>,
}

impl Watcher for Follower {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        let value = |operand| warp.data.registers.get(operand, self.lane).bits;
        let is_scalar = matches!(op.dest(), Some(Dest::Warp(_)));
        let memory = op.location().and_then(|at| warp.pointer(at, if is_scalar { 0 } else { self.lane }).ok());
        let memory = memory.map(Home::Memory);
        let dest = op.dest().map(|dest| Home::Register(dest.into()));
        let registers = |operands: &[Operand]| operands.iter().copied().map(Home::Register).collect();
        self.current = match op.kind {
            OpKind::Collective { dest, collective: Collective::Writelane, args: [source, lane] } => {
                (registers(&[source]), Some(Home::Lane(dest.into(), value(lane))))
            }
            _ if !is_scalar && !active.has(self.lane) => (SmallVec::new(), None),
            OpKind::Compute { opcode: Opcode::Select, args: [condition, a, b], .. } => {
                (registers(&[if value(condition) != 0 { a } else { b }]), dest)
            }
            OpKind::Compute { opcode, args, .. } => (registers(&args[..opcode.arity()]), dest),
            OpKind::Collective { collective: Collective::Readlane, args: [source, lane], .. } => {
                ([Home::Lane(source, value(lane))].into_iter().collect(), dest)
            }
            OpKind::Store { value, .. } => (registers(&[value]), memory),
            _ => (memory.into_iter().collect(), dest),
        };
    }

    fn after(&mut self, op: &Op, _: Mask, warp: &mut Warp) {
        self.last_line = op.line;
        let (reads, Some(written)) = std::mem::take(&mut self.current) else { return };
        let holder = [written].into_iter().chain(reads.iter().copied()).find_map(|home| match home {
            Home::Register(operand) => Some(operand),
            _ => None,
        });
        let is_condition = |home: &&Home| matches!(home, Home::Register(Operand::Pred(_)));
        let inputs = reads.iter().filter(|home| !is_condition(home)).filter_map(|home| self.latest.get(home).copied());
        self.events.push(Event {
            line: op.line,
            value: holder.map_or(0, |operand| warp.data.registers.get(operand, self.lane).bits as u32),
            is_scalar: matches!(holder, Some(Operand::Warp(_))),
            inputs: inputs.collect(),
        });
        self.latest.insert(written, self.events.len() - 1);
    }
}

impl Follower {
    fn of(program: &dyn Executable, warp: Warp, lane: u32) -> Option<Follower> {
        let (events, latest, current, last_line, switches) = Default::default();
        let mut watched = Watched { warp, watcher: Follower { lane, events, latest, current, last_line, switches } };
        let mut execution = program.start(&mut watched);
        // The last line that could change which lanes run. Without a mask register, a data operation cannot.
        let mut steering = None;
        for _ in 0..LONGEST_RUN {
            let events = watched.watcher.events.len();
            let Step::Issued(pc, lanes) = execution.step(&mut watched).ok()? else { return Some(watched.watcher) };
            let follower = &mut watched.watcher;
            let was_on = follower.switches.last().is_none_or(|&(_, _, is_on)| is_on);
            if let Some(line) = steering.filter(|_| lanes.has(lane) != was_on) {
                follower.switches.push((events, line, !was_on));
            }
            steering = match program.mnemonic(pc) {
                Some(_) => Some(program.line(pc)),
                None => program.code().mask_register.map(|_| follower.last_line),
            };
        }
        None
    }

    fn is_right(&self, event: &Event, held: &Held) -> bool {
        held.0.get(&event.value).is_some_and(|lanes| event.is_scalar || lanes.has(self.lane))
    }

    /// For each event, whether it is the first in this lane to reach some value of the source's.
    fn progress(&self, held: &Held) -> Vec<bool> {
        let mut seen = FxHashSet::default();
        let is_new = |event: &Event| {
            !event.is_scalar && !event.inputs.is_empty() && self.is_right(event, held) && seen.insert(event.value)
        };
        self.events.iter().map(is_new).collect()
    }

    /// The earliest wrong event on the way to the last store at `word`.
    fn first_wrong(&self, word: u64, held: &Held, progress: &[bool]) -> Option<usize> {
        let store = *self.latest.get(&Home::Memory(word))?;
        let mut vouched_for = vec![false; self.events.len()];
        // `Some(true)` for the result of a whole instruction, and `Some(false)` for a step within one.
        let mut on_the_way = vec![None; self.events.len()];
        on_the_way[store] = Some(false);
        let mut first = None;
        for (index, event) in self.events.iter().enumerate().rev() {
            let is_result = on_the_way[index] == Some(true);
            let is_sound = vouched_for[index] || (progress[index] && event.value >= DISTINCTIVE);
            let is_wrong = !is_sound && !self.is_right(event, held);
            if is_result && is_wrong && !event.inputs.is_empty() && event.line.number().is_some() {
                first = Some(index);
            }
            for &input in &event.inputs {
                vouched_for[input] |= is_sound;
                if on_the_way[index].is_some() && (is_wrong || !is_result) {
                    let crosses = self.events[input].line.number() != event.line.number();
                    on_the_way[input] = on_the_way[input].max(Some(crosses));
                }
            }
        }
        first
    }
}

/// A word of memory that a lane leaves wrong.
pub struct Symptom {
    pub lane: u32,
    /// Its address in the program's memory.
    pub word: u64,
}

/// Points at the first wrong value and mask that lead to `symptom`, when `program` starts from `warp`.
pub fn point_at_first_wrong(
    (kernel, input): (&Kernel, &Interface),
    (program, warp): (&dyn Executable, Warp),
    Symptom { lane, word }: Symptom,
    outcome: &mut Outcome,
) {
    let Some((held, follower)) = Held::of(kernel, input).zip(Follower::of(program, warp, lane)) else { return };
    let progress = follower.progress(&held);
    let wrong = follower.first_wrong(word, &held, &progress);
    let end = wrong.unwrap_or(follower.events.len());
    let last_right = progress[..end].iter().rposition(|&is_new| is_new).unwrap_or(0);
    let mut offs = follower.switches.iter().filter(|&&(events, _, is_on)| !is_on && events <= end);
    // With no wrong value at all, the lane left a loop too early, and then stored what it had.
    let off = offs.clone().find(|&&(events, ..)| last_right < events).or(offs.next_back().filter(|_| wrong.is_none()));
    let mut lead = |what: &str, line: Line, sentence: String| {
        outcome
            .notes
            .extend(line.number().map(|number| format!("{what}: at line {number} of the listing, {sentence}.")));
        outcome.point_at(Side::After, line, sentence);
    };
    if let Some(&(_, line, _)) = off {
        lead(
            "First suspect mask",
            line,
            format!("lane {lane} is switched off, and gets no further as the source does"),
        );
    }
    if let Some(Event { line, value, .. }) = wrong.map(|index| &follower.events[index]) {
        lead("First wrong value", *line, format!("lane {lane} gets {value}, which it never holds in the source"));
    }
}
