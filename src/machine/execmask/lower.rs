//! Structures a kernel, and spells each construct as saves and restores of EXEC.
//!
//! With loops in single-exit form, the dominator tree is walked from the top. A block with one
//! predecessor is nested in that edge's `if` or `else`. A block with several follows its immediate
//! dominator. If some lanes can bypass it, the edges that lead there collect their lanes in a flow
//! mask, and the block is one more `if` on that mask.
//!
//! Invariant: the code for a block and all that it dominates ends with the EXEC that it began with.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::{Condition, EXEC, Exited, Instr, Logic, VCC};
use crate::analysis::{CycleId, Dominators, LoopForm};
use crate::kernel::{BlockId, Collective, Dest, Kernel, Line, Op, Operand, Terminator, WarpReg};
use crate::machine::{Fault, Guard, Label, Options, Program, Unsupported};
use crate::transform::structure_loops;

/// What is left to emit. A stack of these stands in for recursion.
enum Task {
    Block(BlockId),
    /// The active lanes take an edge to this block.
    Edge(BlockId),
    Instr(Instr),
    Bind(Label),
}

struct Lowering<'a> {
    kernel: &'a Kernel,
    form: &'a LoopForm,
    options: &'a Options,
    program: Program<Instr>,
    /// The blocks with several predecessors that each block immediately dominates, in order.
    merges: IndexVec<BlockId, SmallVec<[BlockId; 2]>>,
    flow_masks: IndexVec<BlockId, Option<WarpReg>>,
    /// Each loop's top, and the mask of the lanes that have left it.
    loops: IndexVec<CycleId, (Label, WarpReg)>,
    exited: Exited,
}

const ACTIVE: Operand = Operand::Warp(EXEC);

pub fn add_scalar(program: &mut Program<Instr>) -> WarpReg {
    program.add_warp_register("s", program.code.warp_registers.len() - 3)
}

pub fn add_active_to(mask: WarpReg) -> Instr {
    Instr::Logic(Logic::Or, mask, Operand::Warp(mask), ACTIVE)
}

pub fn lower(original: &Kernel, options: &Options) -> Result<Program<Instr>, Unsupported> {
    let (program, mut kernel) = Program::prepare(original)?;
    structure_loops(&mut kernel)?;
    let mut program = program.with_fixed_registers();
    program.code.registers.clone_from(&kernel.registers);
    let form = LoopForm::of(&kernel);
    let dominators = Dominators::of(&form.forward);
    let mut merges = index_vec![SmallVec::new(); kernel.blocks.len()];
    let mut flow_masks = index_vec![None; kernel.blocks.len()];
    for &block in form.cycles.order().iter().filter(|&&block| form.forward.predecessors(block).nth(1).is_some()) {
        let Some(parent) = dominators.immediate(block) else { continue };
        merges[parent].push(block);
        // Only the nearest post-dominator can be a child: those beyond it are its own children.
        if form.post_dominators.immediate(parent) != Some(block) {
            flow_masks[block] = Some(add_scalar(&mut program));
        }
    }
    let headers = form.cycles.all.iter().map(|cycle| kernel.blocks[cycle.header()].name.clone());
    let loops = headers.map(|name| (program.label(name), add_scalar(&mut program))).collect();
    let exited = Exited::start(&mut program, &kernel);
    let mut lowering = Lowering { kernel: &kernel, form: &form, options, program, merges, flow_masks, loops, exited };
    let mut tasks = vec![Task::Instr(Instr::Endpgm), Task::Block(Kernel::ENTRY)];
    while let Some(task) = tasks.pop() {
        match task {
            Task::Edge(to) if lowering.is_merge(to) => {
                lowering.flow_masks[to].into_iter().for_each(|mask| lowering.program.push(add_active_to(mask)))
            }
            Task::Block(block) | Task::Edge(block) => {
                let first = tasks.len();
                lowering.block(block, &mut tasks);
                tasks[first..].reverse();
            }
            Task::Instr(instr) => lowering.program.push(instr),
            Task::Bind(label) => lowering.program.bind(label),
        }
    }
    Ok(lowering.program)
}

impl Lowering<'_> {
    fn is_merge(&self, block: BlockId) -> bool {
        self.form.forward.predecessors(block).nth(1).is_some()
    }

    /// Emits the block's own code, and appends what has to follow it.
    fn block(&mut self, id: BlockId, rest: &mut Vec<Task>) {
        let block = &self.kernel.blocks[id];
        if let Some(cycle) = self.form.cycles.headed_by(id) {
            let (top, left) = self.loops[cycle];
            self.program.push(Instr::Mov(left, Operand::Imm(0)));
            self.program.bind(top);
        }
        for mask in self.merges[id].iter().filter_map(|&merge| self.flow_masks[merge]) {
            self.program.push(Instr::Mov(mask, Operand::Imm(0)));
        }
        self.exited.push_ops(&mut self.program, &block.ops);
        match (self.form.latch(self.kernel, id), &block.terminator) {
            (Some(latch), _) => {
                let (top, left) = self.loops[latch.cycle];
                self.compare(latch.condition, !latch.again_if, block.line);
                self.program.push(Instr::Logic(Logic::Or, left, Operand::Warp(left), Operand::Warp(VCC)));
                self.program.push(Instr::Logic(Logic::Andn2, EXEC, ACTIVE, Operand::Warp(left)));
                self.program.push_guarded(Guard::ALWAYS, Instr::Branch(Condition::Execnz, top), block.line);
                self.program.push(Instr::Logic(Logic::Or, EXEC, ACTIVE, Operand::Warp(left)));
                rest.push(Task::Edge(latch.after));
            }
            (_, &Terminator::Branch { condition, taken, not_taken }) => {
                let has_code = |side| !self.is_merge(side) || self.flow_masks[side].is_some();
                let (when, first, second) = match has_code(taken) {
                    true => (true, taken, has_code(not_taken).then_some(not_taken)),
                    false => (false, not_taken, None),
                };
                self.compare(condition, when, block.line);
                self.conditional(id, VCC, Task::Edge(first), second, rest);
            }
            (_, &Terminator::Jump(next)) => rest.push(Task::Edge(next)),
            _ => self.exited.add_active(&mut self.program),
        }
        for merge in std::mem::take(&mut self.merges[id]) {
            match self.flow_masks[merge] {
                Some(mask) => self.conditional(merge, mask, Task::Block(merge), None, rest),
                None => rest.push(Task::Block(merge)),
            }
        }
    }

    /// Sets VCC to the active lanes in which the truth of `condition` is `when`.
    fn compare(&mut self, condition: Operand, when: bool, line: Line) {
        self.program.push_ops(&[Op::collective(Dest::Warp(VCC), Collective::Ballot, &[condition]).at(line)]);
        if !when {
            self.program.push(Instr::Logic(Logic::Andn2, VCC, ACTIVE, Operand::Warp(VCC)));
        }
    }

    /// `if mask { body } else { the edge to otherwise }`
    fn conditional(
        &mut self,
        at: BlockId,
        mask: WarpReg,
        body: Task,
        otherwise: Option<BlockId>,
        rest: &mut Vec<Task>,
    ) {
        let saved = add_scalar(&mut self.program);
        let (others, name) = (Operand::Warp(saved), &self.kernel.blocks[at].name);
        let mut skippable = |rest: &mut Vec<Task>, role: &str, body| {
            let end = self.program.label([name, role].concat());
            rest.extend([Task::Instr(Instr::Branch(Condition::Execz, end)), body, Task::Bind(end)]);
        };
        rest.push(Task::Instr(Instr::Saveexec(Logic::And, saved, Operand::Warp(mask))));
        if let Some(otherwise) = otherwise {
            rest.push(Task::Instr(Instr::Logic(Logic::Xor, saved, ACTIVE, others)));
            skippable(rest, ".else", body);
            rest.extend(
                [Instr::Saveexec(Logic::Or, saved, others), Instr::Logic(Logic::Xor, EXEC, ACTIVE, others)]
                    .map(Task::Instr),
            );
            skippable(rest, ".end", Task::Edge(otherwise));
        } else {
            skippable(rest, ".end", body);
        }
        if !self.options.injects(Fault::DropExecRestore) {
            rest.push(Task::Instr(Instr::Logic(Logic::Or, EXEC, ACTIVE, others)));
        }
    }
}
