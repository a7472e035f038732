//! Makes each branch a fork, and ends each of Hanoi's regions with a join.
//!
//! An edge that enters a region saves the stack's depth and EXEC. An edge from inside the region to its
//! join leads to a pad, which pops until the depth is the saved one and then restores EXEC. An `exit`
//! pops until the stack is empty. One group at a time is inside a region, so its two scalars are its own.

use index_vec::{IndexVec, index_vec};

use crate::analysis::{Cfg, PostDominators};
use crate::kernel::{BlockId, Collective, Dest, Kernel, Line, Op, Operand, Terminator, WarpReg};
use crate::machine::execmask::{Condition, EXEC, Exited, Instr, VCC, add_scalar};
use crate::machine::hanoi::Regions;
use crate::machine::{Guard, Label, Program, Unsupported};

#[derive(Clone, Copy)]
struct Pad {
    label: Label,
    depth: WarpReg,
    lanes: WarpReg,
}

struct Lowering {
    program: Program<Instr>,
    regions: Regions,
    labels: IndexVec<BlockId, Label>,
    pads: IndexVec<BlockId, Option<Pad>>,
    /// A jump that is not needed if its target comes next.
    pending_jump: Option<Label>,
}

pub fn lower(original: &Kernel) -> Result<Program<Instr>, Unsupported> {
    let (program, kernel) = Program::prepare(original)?;
    let mut program = program.with_fixed_registers();
    let cfg = Cfg::of(&kernel);
    let regions = Regions::of(&cfg, &PostDominators::of(&cfg), None);
    let labels = kernel.blocks.iter().map(|block| program.label(block.name.clone())).collect();
    let mut pads = index_vec![None; cfg.len()];
    for &join in &regions.joins {
        let label = program.label([&kernel.blocks[join].name, ".join"].concat());
        pads[join] = Some(Pad { label, depth: add_scalar(&mut program), lanes: add_scalar(&mut program) });
    }
    let exited = Exited::start(&mut program, &kernel);
    let mut lowering = Lowering { program, regions, labels, pads, pending_jump: None };
    lowering.cross(None, Kernel::ENTRY);
    for &id in cfg.order() {
        let (block, region) = (&kernel.blocks[id], lowering.regions.owner[id]);
        lowering.pad_before(id);
        lowering.bind(lowering.labels[id]);
        exited.push_ops(&mut lowering.program, &block.ops);
        match block.terminator {
            Terminator::Jump(next) => lowering.cross(region, next),
            Terminator::Branch { condition, taken, not_taken } => {
                let (entered, target) = lowering.edge(region, taken);
                let detour = (!entered.is_empty()).then(|| lowering.program.label([&block.name, ".taken"].concat()));
                lowering.fork(condition, detour.unwrap_or(target), block.line);
                lowering.cross(region, not_taken);
                if let Some(detour) = detour {
                    lowering.bind(detour);
                    lowering.cross(region, taken);
                }
            }
            _ => {
                exited.add_active(&mut lowering.program);
                lowering.program.push_guarded(Guard::ALWAYS, Instr::Join(Operand::Imm(0)), block.line);
                lowering.program.push(Instr::Endpgm);
            }
        }
    }
    lowering.flush_jump();
    Ok(lowering.program)
}

impl Lowering {
    fn flush_jump(&mut self) {
        if let Some(target) = self.pending_jump.take() {
            self.program.push(Instr::Branch(Condition::Always, target));
        }
    }

    fn bind(&mut self, label: Label) {
        self.pending_jump.take_if(|target| *target == label);
        self.flush_jump();
        self.program.bind(label);
    }

    /// The regions that lanes in `region` enter on their way to `to`, and where they jump.
    fn edge(&self, region: Option<BlockId>, to: BlockId) -> (Vec<Pad>, Label) {
        if let Some(pad) = self.pads[to].filter(|_| region == Some(to)) {
            return (Vec::new(), pad.label);
        }
        let entered = self.regions.chain(self.regions.owner[to]).take_while(|&entered| Some(entered) != region);
        (entered.filter_map(|join| self.pads[join]).collect(), self.labels[to])
    }

    fn cross(&mut self, region: Option<BlockId>, to: BlockId) {
        let (entered, target) = self.edge(region, to);
        for pad in entered {
            self.program.push(Instr::SaveDepth(pad.depth));
            self.program.push(Instr::Mov(pad.lanes, Operand::Warp(EXEC)));
        }
        self.pending_jump = Some(target);
    }

    fn fork(&mut self, condition: Operand, target: Label, line: Line) {
        self.program.push_ops(&[Op::collective(Dest::Warp(VCC), Collective::Ballot, &[condition]).at(line)]);
        self.program.push_guarded(Guard::ALWAYS, Instr::Fork(VCC, target), line);
    }

    fn pad_before(&mut self, id: BlockId) {
        if let Some(pad) = self.pads[id] {
            self.bind(pad.label);
            self.program.push(Instr::Join(Operand::Warp(pad.depth)));
            self.program.push(Instr::Mov(EXEC, Operand::Warp(pad.lanes)));
            self.cross(self.regions.parent[id], id);
        }
    }
}
