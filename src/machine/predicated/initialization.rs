//! Finds, without running it, where any predicated program may read an undefined predicate.
//!
//! It follows one lane along every path. Predicates are concrete, and conditions are free, but the
//! same condition tested twice in a row gives the same answer. `AGAIN` may jump for another lane's
//! sake. Paths that agree on which live predicates are true are merged, and keep the union of the
//! undefined ones: that loses nothing, since an undefined guard ends the search.
//!
//! It misses no path, but it can report one that no input takes.

use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::Instr;
use crate::kernel::{BlockId, Dest, Line, Mark, Op, OpKind, Opcode, Operand, WarpReg};
use crate::machine::{Body, Instruction, Pc, Program, Unsupported};
use crate::warp::Value;
use crate::warp::scalar::evaluate;

/// The most words of predicate sets that one search may hold.
const BUDGET: usize = 1 << 23;

/// A path on which a lane reads an undefined predicate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alarm {
    pub predicate: WarpReg,
    pub pc: Pc,
    pub line: Line,
    /// The kernel's block that the instruction belongs to, if marks say so.
    pub block: Option<BlockId>,
    /// The kernel's branches on the way, and whether each was taken.
    pub path: Vec<(BlockId, bool)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Set(SmallVec<[u64; 2]>);

impl Set {
    fn has(&self, reg: WarpReg) -> bool {
        self.0[reg.index() / 64] >> (reg.index() % 64) & 1 == 1
    }

    fn set(&mut self, reg: WarpReg, member: bool) {
        let (word, bit) = (&mut self.0[reg.index() / 64], reg.index() % 64);
        *word = *word & !(1 << bit) | u64::from(member) << bit;
    }

    fn keep(&mut self, other: &Set) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    /// Gives whether anything was new.
    fn add(&mut self, other: &Set) -> bool {
        self.0
            .iter_mut()
            .zip(&other.0)
            .fold(false, |grew, (word, other)| grew | (std::mem::replace(word, *word | other) != *word))
    }
}

#[derive(Clone)]
struct Lane {
    holding: Set,
    undefined: Set,
    /// The last condition tested, until something else is done.
    tested: Option<(Operand, bool)>,
    /// The last branch mark passed.
    branch: Option<(BlockId, Operand)>,
    /// Kept only while a path is wanted.
    path: Option<Vec<(BlockId, bool)>>,
}

type Lanes = SmallVec<[Lane; 2]>;

/// Why a lane cannot be followed.
enum Stop {
    /// It reads this predicate, after this path.
    Undefined(WarpReg, Option<Vec<(BlockId, bool)>>),
    /// Each free define doubles the lanes to follow, and one stretch has too many.
    TooMany,
}

fn predicate(operand: Operand) -> Option<WarpReg> {
    match operand {
        Operand::Pred(reg) | Operand::Warp(reg) => Some(reg),
        _ => None,
    }
}

impl Lane {
    fn write(&mut self, reg: WarpReg, truth: Option<bool>) {
        self.holding.set(reg, truth == Some(true));
        self.undefined.set(reg, truth.is_none());
    }

    /// Calls `next` for each truth that `condition` can have. An undefined predicate is the error.
    fn test(mut self, condition: Operand, mut next: impl FnMut(Lane, bool)) -> Result<(), Stop> {
        let known = match (condition, self.tested) {
            (Operand::Pred(reg) | Operand::Warp(reg), _) if self.undefined.has(reg) => {
                return Err(Stop::Undefined(reg, self.path));
            }
            (Operand::Pred(reg), _) => Some(self.holding.has(reg)),
            (Operand::Imm(value), _) => Some(value != 0),
            (_, tested) => tested.filter(|&(tested, _)| tested == condition).map(|(_, truth)| truth),
        };
        if let Some(truth) = known {
            next(self, truth);
            return Ok(());
        }
        let block = self.branch.take().filter(|&(_, marked)| marked == condition).map(|(block, _)| block);
        for (mut lane, truth) in [(self.clone(), true), (self, false)] {
            lane.tested = Some((condition, truth));
            lane.path.iter_mut().for_each(|path| path.extend(block.map(|block| (block, truth))));
            next(lane, truth);
        }
        Ok(())
    }

    fn define(mut self, reg: WarpReg, op: &Op, out: &mut Lanes) -> Result<(), Stop> {
        let mut finish = |mut lane: Lane, truth| {
            lane.write(reg, truth);
            out.push(lane);
        };
        if let (OpKind::Compute { opcode, width, args, .. }, Some(Dest::Pred(_))) = (op.kind, op.dest()) {
            let value = |arg| match arg {
                Operand::Pred(reg) if self.undefined.has(reg) => Some(Value::partial(0, 1)),
                Operand::Pred(reg) => Some(Value::of(self.holding.has(reg).into())),
                Operand::Imm(bits) => Some(Value::of(bits)),
                Operand::Undef | Operand::Poison => Some(Value::UNDEFINED),
                _ => None,
            };
            if let [Some(a), Some(b), Some(c)] = args.map(value) {
                finish(self, evaluate(opcode, width, [a, b, c]).ok().and_then(Value::truth));
                return Ok(());
            }
            if matches!(opcode, Opcode::Mov | Opcode::Eq | Opcode::Ne) && args[1] == Operand::Imm(0) {
                return self.test(args[0], |lane, truth| finish(lane, Some(truth != (opcode == Opcode::Eq))));
            }
        }
        self = self.read(op)?;
        self.tested = None;
        finish(self.clone(), Some(true));
        finish(self, Some(false));
        Ok(())
    }

    /// A predicate that becomes data is followed no further, so it has to be defined here.
    fn read(self, op: &Op) -> Result<Lane, Stop> {
        match op.operands().filter_map(predicate).find(|&reg| self.undefined.has(reg)) {
            Some(reg) => Err(Stop::Undefined(reg, self.path)),
            None => Ok(self),
        }
    }
}

struct Search<'a> {
    program: &'a Program<Instr>,
    /// The predicates that may be read, from each pc on, before they are next written in every lane.
    live: IndexVec<Pc, Set>,
    /// For each instruction, its operations that matter here.
    relevant: IndexVec<Pc, SmallVec<[&'a Op; 4]>>,
}

/// The first read of a predicate that may be undefined, if there is one.
pub fn may_be_undefined(program: &Program<Instr>) -> Result<Option<Alarm>, Unsupported> {
    let words = program.code.warp_registers.len().div_ceil(64);
    if words * program.instructions.len() > BUDGET {
        return Err(too_large());
    }
    let search = Search::new(program, words);
    // The first search finds the predicate. The second keeps its paths apart, and so can give one.
    let Some(found) = search.run(None)? else { return Ok(None) };
    Ok(search.run(Some(found.predicate)).ok().flatten().or(Some(found)))
}

fn too_large() -> Unsupported {
    Unsupported("the static check of predicates passed its bound on states".into())
}

impl<'a> Search<'a> {
    fn new(program: &'a Program<Instr>, words: usize) -> Search<'a> {
        let relevant = program.instructions.iter().map(|instruction| {
            let Body::Data(stretch) = &instruction.body else { return SmallVec::new() };
            let mut after_data = false;
            // One of a run of plain operations stands for them all: it makes the last test stale.
            let matters = |op: &&Op| {
                let is_mark = matches!(op.kind, OpKind::Mark(_));
                let is_plain = !is_mark
                    && op.operands().chain(op.dest().map(Operand::from)).all(|operand| predicate(operand).is_none());
                !(std::mem::replace(&mut after_data, is_plain) && is_plain)
            };
            program.code.ops[stretch.clone()].iter().filter(matters).collect()
        });
        let mut search = Search {
            program,
            live: index_vec![Set(smallvec![0; words]); program.instructions.len() + 1],
            relevant: relevant.collect(),
        };
        while program.instructions.indices().rev().fold(false, |grew, pc| search.update_liveness(pc) | grew) {}
        search
    }

    fn update_liveness(&mut self, pc: Pc) -> bool {
        let Instruction { guard, body, .. } = &self.program.instructions[pc];
        let mut live = self.live[pc + 1].clone();
        let read = |live: &mut Set, operand| predicate(operand).into_iter().for_each(|reg| live.set(reg, true));
        for op in self.relevant[pc].iter().rev() {
            if let Some(reg) = op.dest().and_then(|dest| predicate(dest.into())).filter(|_| guard.0.is_empty()) {
                live.set(reg, false);
            }
            op.operands().for_each(|operand| read(&mut live, operand));
        }
        match body {
            Body::Control(Instr::Loop(guards)) if guard.0.is_empty() => {
                guards.iter().for_each(|&reg| live.set(reg, false))
            }
            &Body::Control(Instr::Again(condition, target)) => {
                live.add(&self.live[self.program.pc(target)]);
                read(&mut live, condition);
            }
            &Body::Sync(mask) => read(&mut live, mask),
            _ => {}
        }
        guard.0.iter().for_each(|test| read(&mut live, test.condition));
        self.live[pc].add(&live)
    }

    /// With a `focus`, only that predicate counts as undefined, and paths are kept.
    fn run(&self, focus: Option<WarpReg>) -> Result<Option<Alarm>, Unsupported> {
        let words = self.live[0].0.len();
        let (holding, undefined) = (Set(smallvec![0; words]), Set(smallvec![u64::MAX; words]));
        let mut work = VecDeque::from([(
            Pc::new(0),
            Lane { holding, undefined, tested: None, branch: None, path: focus.map(|_| Vec::new()) },
        )]);
        let mut seen = IndexMap::<_, Set, FxBuildHasher>::default();
        let mut steps = 0;
        while let Some((mut pc, mut lane)) = work.pop_front() {
            while self.program.instructions.get(pc).is_some_and(|instruction| is_skipped(instruction, &lane)) {
                (pc, steps) = (pc + 1, steps + 1);
            }
            let Some(instruction) = self.program.instructions.get(pc) else { continue };
            lane.holding.keep(&self.live[pc]);
            lane.undefined.keep(&self.live[pc]);
            if self.starts_with_data(pc) {
                lane.tested = None;
            }
            let key = (pc, lane.holding.clone(), lane.tested, focus.map(|reg| lane.undefined.has(reg)));
            let mut is_new = false;
            let known = seen.entry(key).or_insert_with(|| {
                is_new = true;
                lane.undefined.clone()
            });
            if !is_new && (focus.is_some() || !known.add(&lane.undefined)) {
                continue;
            }
            if seen.len() * (2 * words + 8) + work.len() > BUDGET || steps > 64 * BUDGET {
                return Err(too_large());
            }
            match self.execute(pc, instruction, lane, &mut work) {
                Err(Stop::Undefined(predicate, path)) if focus.is_none_or(|focus| focus == predicate) => {
                    let (block, path) = (self.block_at(pc), path.unwrap_or_default());
                    return Ok(Some(Alarm { predicate, pc, line: instruction.line, block, path }));
                }
                Err(Stop::TooMany) => return Err(too_large()),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Whether the instruction is sure to forget the last test before it could use it.
    fn starts_with_data(&self, pc: Pc) -> bool {
        let guard = &self.program.instructions[pc].guard;
        let first = self.relevant[pc].iter().find(|op| !matches!(op.kind, OpKind::Mark(_)));
        guard.0.iter().all(|test| matches!(test.condition, Operand::Pred(_)))
            && first.is_some_and(|op| matches!(op.dest(), Some(Dest::Reg(_))))
    }

    fn execute(
        &self,
        pc: Pc,
        instruction: &Instruction<Instr>,
        lane: Lane,
        work: &mut VecDeque<(Pc, Lane)>,
    ) -> Result<(), Stop> {
        let again = match instruction.body {
            Body::Control(Instr::Again(_, target)) => Some(self.program.pc(target)),
            _ => None,
        };
        let mut lanes: Lanes = smallvec![lane];
        for test in &instruction.guard.0 {
            for lane in std::mem::take(&mut lanes) {
                lane.test(test.condition, |lane, truth| match truth != test.negated {
                    true => lanes.push(lane),
                    false => work.extend([pc + 1].into_iter().chain(again).map(|next| (next, lane.clone()))),
                })?;
            }
        }
        for op in &self.relevant[pc] {
            for mut lane in std::mem::take(&mut lanes) {
                match (op.kind, op.dest().and_then(|dest| predicate(dest.into()))) {
                    (_, Some(reg)) => lane.define(reg, op, &mut lanes)?,
                    (OpKind::Mark(mark), _) => {
                        if let Mark::Branch(block, condition) = mark {
                            lane.branch = Some((block, condition));
                        }
                        lanes.push(lane);
                    }
                    _ => lanes.push(Lane { tested: None, ..lane.read(op)? }),
                }
            }
            if lanes.len() > 1 << 12 {
                return Err(Stop::TooMany);
            }
        }
        for mut lane in lanes {
            match (&instruction.body, again) {
                (Body::Control(Instr::Exit), _) => {}
                (&Body::Control(Instr::Again(condition, _)), Some(top)) => lane.test(condition, |lane, truth| {
                    work.extend((!truth).then(|| (pc + 1, lane.clone())));
                    work.push_back((top, lane));
                })?,
                (&Body::Sync(mask), _) => work.push_back((pc + 1, lane.read(&OpKind::Sync(mask).into())?)),
                (body, _) => {
                    if let Body::Control(Instr::Loop(guards)) = body {
                        guards.iter().for_each(|&reg| lane.write(reg, None));
                    }
                    work.push_back((pc + 1, lane));
                }
            }
        }
        Ok(())
    }

    /// The block whose mark is in this instruction, or in the nearest one before it with the same guard.
    fn block_at(&self, pc: Pc) -> Option<BlockId> {
        let instructions = &self.program.instructions;
        let mut same_guard =
            (0..=pc.index()).rev().map(Pc::new).take_while(|&at| instructions[at].guard == instructions[pc].guard);
        same_guard.find_map(|at| {
            self.relevant[at].iter().find_map(|op| match op.kind {
                OpKind::Mark(Mark::Block(block)) => Some(block),
                _ => None,
            })
        })
    }
}

/// Whether a defined predicate in the guard keeps the lane out, so that nothing happens to it.
fn is_skipped(instruction: &Instruction<Instr>, lane: &Lane) -> bool {
    let fails = |reg, negated| !lane.undefined.has(reg) && lane.holding.has(reg) == negated;
    !matches!(instruction.body, Body::Control(Instr::Again(..)))
        && instruction
            .guard
            .0
            .iter()
            .any(|test| matches!(test.condition, Operand::Pred(reg) if fails(reg, test.negated)))
}
