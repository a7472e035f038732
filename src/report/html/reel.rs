//! Records a run as the steps that the page walks through.
//!
//! A step is what some lanes of one warp do on one line of the user's file, or one control instruction of a machine.
//! Every step gets a small [`Step`]. Only those that are asked for get a [`Detail`], with values and the machine's
//! state. So a run is recorded twice: once to find its failure, and once more for the details around that.

use std::collections::BTreeMap;
use std::ops::Range;

use super::values::{self, Column, Names};
use crate::check::{Picture, line_at};
use crate::kernel::{BlockId, Kernel, Line, Mark, Name, Op, OpKind, Operand};
use crate::machine::{self, Executable, Execution, Pc, Status};
use crate::run::Runner;
use crate::warp::{Domain, Mask, Trapped, Warp};

/// Later steps are not recorded.
const MOST_STEPS: usize = 500_000;

#[derive(Clone, Default)]
pub struct Step {
    pub warp: usize,
    pub lanes: Mask,
    /// The lanes that have not exited, and do not run in this step.
    pub waiting: Mask,
    pub line: Option<usize>,
    pub pc: Option<Pc>,
    /// Which operations of the instruction at `pc`. Empty for all.
    pub ops: Range<usize>,
    pub row: Option<usize>,
    /// Its entries in the log of accesses.
    pub accesses: Range<usize>,
    /// The barriers that its warp has come to before.
    pub barriers_before: u32,
    pub is_barrier: bool,
    /// Whether it is the instruction that these lanes never get past.
    pub is_stuck: bool,
}

/// Some lanes start on a basic block, or on straight code of a program that has no marks.
pub struct Row {
    pub warp: usize,
    pub block: Option<BlockId>,
    pub name: Name,
    pub lanes: Mask,
    pub waiting: Mask,
}

#[derive(Default)]
pub struct Detail {
    pub columns: Vec<Column>,
    /// The machine's state after the step.
    pub state: Vec<(String, String)>,
    /// The live lanes in each basic block.
    pub places: BTreeMap<BlockId, Mask>,
}

/// What is known of one warp.
#[derive(Clone)]
struct Progress {
    live: Mask,
    blocks: [Option<BlockId>; 64],
    /// On the reference: the lanes that have entered a block and done nothing there, and those that have branched.
    fresh: Mask,
    branched: Mask,
    row: Option<usize>,
    pc: Option<Pc>,
    barriers: u32,
}

pub struct Reel<'a> {
    kernel: Option<&'a Kernel>,
    program: Option<&'a dyn Executable>,
    names: &'a Names<'a>,
    blocks: index_vec::IndexVec<BlockId, Name>,
    is_marked: bool,
    wanted: &'a [Range<usize>],
    warps: Vec<Progress>,
    /// Whether the next operation may join the last step.
    is_open: bool,
    /// The first step of the instruction that a machine is issuing, and the operations that it has run.
    issuing: (usize, usize),
    pub steps: Vec<Step>,
    pub rows: Vec<Row>,
    pub details: BTreeMap<usize, Detail>,
}

impl<'a> Reel<'a> {
    pub fn new(runner: &Runner<'a>, warp: &Warp, names: &'a Names<'a>, wanted: &'a [Range<usize>]) -> Reel<'a> {
        let (fresh, branched) = Default::default();
        let progress = |number| {
            let live = warp.seating.lanes_of(number);
            Progress { live, blocks: [None; 64], fresh, branched, row: None, pc: None, barriers: 0 }
        };
        Reel {
            kernel: runner.kernel(),
            program: runner.program(),
            names,
            blocks: runner.block_names(),
            is_marked: runner.kernel().is_some()
                || runner.ops().any(|op| matches!(op.kind, OpKind::Mark(Mark::Block(_)))),
            wanted,
            warps: (0..warp.seating.warps()).map(progress).collect(),
            is_open: false,
            issuing: (0, 0),
            steps: Vec::new(),
            rows: Vec::new(),
            details: BTreeMap::new(),
        }
    }

    /// A failure that a search found cannot be run again, so each row of its picture becomes one step.
    pub fn play(&mut self, picture: &Picture, graph: Option<&Kernel>) {
        self.warps[0].live = Mask::first(picture.lanes);
        for (name, lanes) in &picture.steps {
            let block = self.blocks.position(|other| other == name);
            let line =
                graph.and_then(|kernel| kernel.blocks.iter().find(|block| block.name == *name)).map(|it| it.line);
            self.put(0, *lanes, block);
            self.add_row(0, block, name.clone(), *lanes);
            self.open(0, *lanes, line.unwrap_or_default());
        }
    }

    fn is_full(&self) -> bool {
        self.steps.len() >= MOST_STEPS
    }

    fn put(&mut self, warp: usize, lanes: Mask, block: Option<BlockId>) {
        for lane in lanes.iter() {
            self.warps[warp].blocks[lane as usize] = block;
        }
    }

    fn block_of(&self, warp: usize, lanes: Mask) -> Option<BlockId> {
        self.warps[warp].blocks[lanes.lowest()? as usize]
    }

    fn add_row(&mut self, warp: usize, block: Option<BlockId>, name: Name, lanes: Mask) {
        self.warps[warp].row = Some(self.rows.len());
        self.rows.push(Row { warp, block, name, lanes, waiting: self.warps[warp].live - lanes });
    }

    fn open(&mut self, warp: usize, lanes: Mask, line: Line) {
        if let Some(block) = self.block_of(warp, lanes)
            && (self.warps[warp].fresh & lanes).any()
        {
            self.warps[warp].fresh -= lanes;
            self.add_row(warp, Some(block), self.blocks[block].clone(), lanes);
        }
        let Progress { live, row, barriers, blocks, .. } = &self.warps[warp];
        if self.wanted.iter().any(|range| range.contains(&self.steps.len())) {
            let places = &mut self.details.entry(self.steps.len()).or_default().places;
            for lane in (*live | lanes).iter() {
                if let Some(block) = blocks[lane as usize] {
                    *places.entry(block).or_default() |= Mask::lane(lane);
                }
            }
        }
        let (waiting, line) = (*live - lanes, line.number());
        self.steps.push(Step { warp, lanes, waiting, line, row: *row, barriers_before: *barriers, ..Step::default() });
        self.is_open = true;
    }

    fn last_detail(&mut self) -> Option<&mut Detail> {
        self.details.get_mut(&self.steps.len().checked_sub(1)?)
    }

    fn note_value(&mut self, operand: Operand, is_result: bool, warp: &Warp) {
        let (names, line) = (self.names, self.steps.last().and_then(|step| step.line));
        if let Some(detail) = self.last_detail() {
            values::note(&mut detail.columns, names, line, (operand, is_result), warp);
        }
    }

    /// The reference shows a jump or an exit only by the mark that follows it.
    fn leave_block(&mut self, warp: usize, lanes: Mask) {
        let (Some(kernel), Some(block)) = (self.kernel, self.block_of(warp, lanes)) else { return };
        if !self.warps[warp].branched.covers(lanes) {
            self.open(warp, lanes, kernel.blocks[block].line);
        }
        self.warps[warp].branched -= lanes;
    }

    fn enter(&mut self, warp: usize, lanes: Mask, block: BlockId) {
        self.leave_block(warp, lanes);
        self.put(warp, lanes, Some(block));
        match self.kernel {
            Some(_) => self.warps[warp].fresh |= lanes,
            None => self.add_row(warp, Some(block), self.blocks[block].clone(), lanes),
        }
        self.is_open = false;
    }

    pub fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        let (me, position) = (warp.current, self.issuing.1);
        self.issuing.1 += 1;
        match op.kind {
            _ if self.is_full() => return,
            OpKind::Mark(Mark::Block(block)) if active.any() => return self.enter(me, active, block),
            OpKind::Mark(Mark::Block(_)) => return,
            OpKind::Mark(Mark::Exit) => {
                self.leave_block(me, active);
                return self.warps[me].live -= active;
            }
            // A reader's own preparations are on no line.
            _ if self.kernel.is_some() && op.line.number().is_none() => return self.is_open = false,
            _ => {}
        }
        let continues = |last: &Step| (last.warp, last.lanes, last.line) == (me, active, op.line.number());
        if !(self.is_open && self.steps.last().is_some_and(continues)) {
            self.open(me, active, op.line);
            let logged = warp.log.accesses.as_ref().map_or(0, Vec::len);
            if let Some(step) = self.steps.last_mut() {
                (step.ops, step.accesses) = (position..position + 1, logged..logged);
            }
        }
        for operand in op.operands() {
            self.note_value(operand, false, warp);
        }
    }

    pub fn after(&mut self, op: &Op, warp: &Warp) {
        let is_recorded = self.is_open && !self.is_full() && !matches!(op.kind, OpKind::Mark(_));
        let (Some(step), true) = (self.steps.last_mut(), is_recorded) else { return };
        (step.ops.end, step.accesses.end) = (self.issuing.1, warp.log.accesses.as_ref().map_or(0, Vec::len));
        if op.is_barrier() && !step.is_barrier {
            step.is_barrier = true;
            self.warps[warp.current].barriers += 1;
        }
        if let Some(dest) = op.dest() {
            self.note_value(dest.into(), true, warp);
        }
    }

    /// On the reference that is a branch, or a sync, whose mask is read lane by lane.
    pub fn steers(&mut self, operand: Operand, lanes: Mask, warp: &Warp) {
        let me = warp.current;
        let (Some(kernel), Some(block), false) = (self.kernel, self.block_of(me, lanes), self.is_full()) else {
            return;
        };
        let block = &kernel.blocks[block];
        let last = self.steps.last().filter(|last| last.warp == me);
        let has_fresh_lanes = !(self.warps[me].fresh & lanes).is_empty();
        let last_line = if has_fresh_lanes { None } else { last.and_then(|last| last.line) };
        let mut syncs = block.ops.iter().filter(|op| op.kind == OpKind::Sync(operand));
        match syncs.clone().find(|op| op.line.number() >= last_line).or_else(|| syncs.next()) {
            Some(sync) if block.terminator.condition() != Some(operand) => {
                match self.steps.last_mut().filter(|last| (last.warp, last.line) == (me, sync.line.number())) {
                    Some(step) => (step.lanes, step.waiting) = (step.lanes | lanes, step.waiting - lanes),
                    None => self.open(me, lanes, sync.line),
                }
                self.warps[me].fresh -= lanes;
                if let (Some(row), Some(step)) = (self.warps[me].row, self.steps.last()) {
                    self.rows[row].lanes |= step.lanes;
                    self.rows[row].waiting -= step.lanes;
                }
            }
            // A switch asks once for each case.
            _ if self.warps[me].branched.covers(lanes) => {}
            _ => {
                self.warps[me].branched |= lanes;
                self.open(me, lanes, block.line);
                self.note_value(operand, false, warp);
            }
        }
    }

    pub fn start_instruction(&mut self) {
        (self.issuing, self.is_open) = ((self.steps.len(), 0), false);
    }

    /// The instruction that trapped, on a machine that may not say where it was.
    fn trapping_pc(&self, program: &dyn Executable, warp: usize, running: Option<Pc>, line: Line) -> Option<Pc> {
        let next = self.warps[warp].pc.map_or(Pc::new(0), |pc| pc + 1);
        let has_line = |&pc: &Pc| {
            let mut lines = program.stretch(pc).iter().map(|op| op.line).chain([program.line(pc)]);
            line.number().is_none() || lines.any(|other| other.number() == line.number())
        };
        running.or_else(|| std::iter::once(next).chain((0..program.len()).map(Pc::new)).find(has_line))
    }

    /// `running` is the pc that was to be issued, where the machine says so.
    pub fn end_instruction(
        &mut self,
        (warp, running): (usize, Option<Pc>),
        result: &Trapped<machine::Step>,
        execution: &dyn Execution,
        domain: &dyn Domain,
    ) {
        let (Some(program), false) = (self.program, self.is_full()) else { return };
        let groups = execution.groups();
        let stuck = groups.iter().find(|group| matches!(group.status, Status::WaitingFor(_)));
        let (pc, lanes) = match (result, stuck) {
            (Ok(machine::Step::Issued(pc, lanes)), _) => (Some(*pc), *lanes),
            (Ok(machine::Step::Stuck), Some(group)) => (Some(group.pc), group.lanes),
            (Ok(_), _) => return,
            (Err(trap), _) => (self.trapping_pc(program, warp, running, trap.line), trap.lanes),
        };
        let first = self.issuing.0;
        if self.steps.len() == first {
            self.open(warp, lanes, pc.map(|pc| line_at(program, pc)).unwrap_or_default());
        }
        if let Some(pc) = pc
            && !self.is_marked
        {
            self.add_row_at(program, warp, pc, self.steps[first].lanes);
            // With no marks, only the machine knows which lanes have exited.
            if running.is_some() {
                self.warps[warp].live = groups.iter().fold(Mask::NONE, |live, group| live | group.lanes);
            }
        }
        self.warps[warp].pc = pc;
        for number in first..self.steps.len() {
            let step = &mut self.steps[number];
            (step.pc, step.is_stuck) = (pc, matches!(result, Ok(machine::Step::Stuck)));
            if !self.is_marked {
                step.row = self.warps[warp].row;
            }
            let Some(detail) = self.details.get_mut(&number) else { continue };
            detail.state = values::state(program, execution, domain, self.names, step.line);
            // Lanes that wait for a block to start are drawn in that block, as a hang's sentence has them.
            for group in groups.iter().filter(|group| (group.lanes & step.lanes).is_empty()) {
                if let Some(OpKind::Mark(Mark::Block(next))) = program.stretch(group.pc).first().map(|op| op.kind) {
                    for lanes in detail.places.values_mut() {
                        *lanes -= group.lanes;
                    }
                    *detail.places.entry(next).or_default() |= group.lanes;
                }
            }
        }
    }

    /// A new row starts after a jump, and where the lanes change.
    fn add_row_at(&mut self, program: &dyn Executable, warp: usize, pc: Pc, lanes: Mask) {
        let Progress { row, pc: last, .. } = self.warps[warp];
        let is_same = |row: usize| lanes.is_empty() || self.rows[row].lanes == lanes;
        if last.is_some_and(|last| last + 1 == pc) && row.is_some_and(is_same) {
            return;
        }
        let line = (pc.index()..program.len()).find_map(|pc| line_at(program, Pc::new(pc)).number());
        let name = line.map_or_else(|| program.code().place(pc), |line| format!("line {line}"));
        self.add_row(warp, None, name.into(), lanes);
    }
}
