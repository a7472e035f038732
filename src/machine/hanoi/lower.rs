//! Emits a Hanoi program from the regions of a kernel.
//!
//! `BSSY` goes on the edges that enter a region, outermost first, and `BSYNC` on a pad that only the
//! edges from inside the region lead to. Bx is the nesting depth, modulo the registers there are. A
//! region whose Bx is used again inside it is spilled after its `BSSY`, and each arriving group restores
//! it before the `BSYNC`. A region around a waiting loop, a sync or a barrier would shut out the lanes that are
//! waited for, so it is dropped. Syncs at different places meet at one shared `WARPSYNC`, which they call.

use index_vec::{IndexVec, index_vec};

use super::Instr;
use super::regions::{EarlyJoins, Regions};
use super::waiting::{Signals, Waiting};
use crate::analysis::{Cfg, PostDominators};
use crate::kernel::{BlockId, Kernel, Line, Op, OpKind, Opcode, Reg, Terminator, limits};
use crate::machine::{Fault, Guard, Label, Options, Program, Reconverge, Unsupported};
use crate::transform::{Calls, callers_first, prepare};

/// A place where lanes meet.
#[derive(Clone, Copy)]
struct Pad {
    /// Where arriving lanes jump.
    label: Label,
    /// The `BSYNC`, which a restore may come before.
    bsync: Label,
    bx: u16,
    spill: Option<Reg>,
}

/// The innermost region and the early join's stretch that lanes are in.
#[derive(Clone, Copy)]
struct Context {
    region: Option<BlockId>,
    early: Option<BlockId>,
}

/// The instructions on an edge, and where lanes go after them.
type Crossing = (Vec<Instr>, Label);

/// The subroutine that syncs call.
#[derive(Clone, Copy)]
struct Stub {
    label: Label,
    link: Reg,
    members: Reg,
}

struct Lowering<'a> {
    kernel: &'a Kernel,
    options: &'a Options,
    regions: Regions,
    early: EarlyJoins,
    program: Program<Instr>,
    labels: IndexVec<BlockId, Label>,
    pads: IndexVec<BlockId, Option<Pad>>,
    early_pads: IndexVec<BlockId, Option<Pad>>,
    /// For each block of a subroutine, the register with its return address.
    links: IndexVec<BlockId, Option<Reg>>,
    stub: Option<Stub>,
    /// A jump that is not needed if its target comes next.
    pending_jump: Option<(Label, Line)>,
}

pub fn lower(original: &Kernel, options: &Options) -> Result<Program<Instr>, Unsupported> {
    let signals = Signals::of(original);
    let may_wait = original.ops().any(|op| signals.is_read(op));
    let has_syncs = original.ops().any(Op::waits);
    let mut kernel = prepare(original, if may_wait || has_syncs { Calls::Inline } else { Calls::Keep })?;
    let mut waiting = if may_wait { Waiting::insert(&mut kernel, &signals) } else { Waiting::default() };
    let cfg = Cfg::of(&kernel);
    let keeps_joins = options.injects(Fault::BsyncBeforeUnlock);
    waiting.join = waiting.join.filter(|_| !keeps_joins);
    let mut regions = Regions::of(&cfg, &PostDominators::of(&cfg), waiting.join);
    let syncing = || cfg.order().iter().copied().filter(|&id| has_syncs && kernel.blocks[id].ops.iter().any(Op::waits));
    regions.remove_around(waiting.latches.iter().copied().filter(|_| !keeps_joins).chain(syncing()), waiting.join);
    let joins_early = options.reconverge == Reconverge::Early && waiting.latches.is_empty() && !has_syncs;
    let early = EarlyJoins::of(&cfg, &regions, if joins_early { usize::from(options.bx / 2) } else { 0 });

    let mut program = Program::for_kernel(original, &kernel);
    let labels = kernel.blocks.iter().map(|block| program.label(block.name.clone())).collect();
    let stub = (has_syncs && kernel.ops().filter(|op| op.is_sync()).count() > 1).then(|| Stub {
        label: program.label("warpsync"),
        link: program.add_register("link"),
        members: program.add_register("members"),
    });
    let none = index_vec![None; cfg.len()];
    let (pads, early_pads, links) = (none.clone(), none, index_vec![None; cfg.len()]);
    let mut lowering = Lowering {
        kernel: &kernel,
        options,
        regions,
        early,
        program,
        labels,
        pads,
        early_pads,
        links,
        stub,
        pending_jump: None,
    };
    lowering.allocate(&cfg)?;
    let mut yields = index_vec![false; cfg.len()];
    waiting.latches.iter().for_each(|&latch| yields[latch] = !options.injects(Fault::DropYield));
    lowering.cross(Context { region: None, early: None }, Kernel::ENTRY, Line::default());
    cfg.order().iter().for_each(|&id| lowering.block(id, yields[id]));
    Ok(lowering.finish())
}

impl Lowering<'_> {
    /// Gives each join its Bx, and each subroutine its link register.
    fn allocate(&mut self, cfg: &Cfg) -> Result<(), Unsupported> {
        let (kernel, regions) = (self.kernel, &self.regions);
        // For a join, the regions around its region, that one included.
        let mut nesting = index_vec![0; cfg.len()];
        for &join in regions.joins.iter().rev() {
            nesting[join] = 1 + regions.parent[join].map_or(0, |parent| nesting[parent]);
        }
        let local = |id: BlockId| regions.owner[id].map_or(0, |region| nesting[region]);
        // For a block, the regions that its callers hold, and the most that are held while it runs.
        let mut base = index_vec![0; cfg.len()];
        let mut deepest: IndexVec<BlockId, usize> = kernel.blocks.indices().map(local).collect();
        if kernel.has_calls() {
            let routines = kernel.routines().map_err(|error| Unsupported(error.message))?;
            let mut members: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); cfg.len()];
            cfg.order().iter().for_each(|&id| members[routines[id].unwrap_or(id)].push(id));
            let order = callers_first(kernel, &routines)?;
            for &first in &order {
                let link = (first != Kernel::ENTRY)
                    .then(|| self.program.add_register(format!("{}.link", kernel.blocks[first].name)));
                for &id in &members[first] {
                    (base[id], self.links[id]) = (base[first], link);
                    kernel.blocks[id]
                        .terminator
                        .callee()
                        .into_iter()
                        .for_each(|callee| base[callee] = base[callee].max(base[id] + local(id)));
                }
            }
            let mut within = index_vec![0; cfg.len()];
            for &first in order.iter().rev() {
                for &id in &members[first] {
                    deepest[id] =
                        kernel.blocks[id].terminator.callee().map_or(base[id] + local(id), |callee| within[callee]);
                    within[first] = within[first].max(deepest[id]);
                }
            }
        }
        let mut deepest_inside = index_vec![0; cfg.len()];
        for (id, region) in regions.owner.iter_enumerated().filter_map(|(id, owner)| Some((id, (*owner)?))) {
            deepest_inside[region] = deepest_inside[region].max(deepest[id]);
        }
        let registers = usize::from(self.options.bx.clamp(1, limits::BARRIERS)) - self.early.joins.len();
        for &join in &regions.joins {
            regions.parent[join]
                .into_iter()
                .for_each(|parent| deepest_inside[parent] = deepest_inside[parent].max(deepest_inside[join]));
            let (depth, name) = (base[join] + nesting[join] - 1, &kernel.blocks[join].name);
            let spill = (deepest_inside[join] > depth + registers)
                .then(|| self.program.add_register([name, ".saved"].concat()));
            let bsync = self.program.label([name, ".join"].concat());
            let label = if spill.is_some() { self.program.label([name, ".restore"].concat()) } else { bsync };
            self.pads[join] = Some(Pad { label, bsync, bx: (depth % registers) as u16, spill });
        }
        let first_free = registers.min(deepest.iter().copied().max().unwrap_or(0));
        for (bx, &join) in (first_free as u16..).zip(&self.early.joins) {
            let label = self.program.label([&kernel.blocks[join].name, ".early"].concat());
            self.early_pads[join] = Some(Pad { label, bsync: label, bx, spill: None });
        }
        Ok(())
    }

    fn push(&mut self, instr: Instr, line: Line) {
        self.program.push_guarded(Guard::ALWAYS, instr, line);
    }

    fn bind(&mut self, label: Label) {
        if let Some((target, line)) = self.pending_jump.take().filter(|&(target, _)| target != label) {
            self.push(Instr::Bra(target), line);
        }
        self.program.bind(label);
    }

    fn edge(&self, from: Context, to: BlockId) -> Crossing {
        let mut instrs = Vec::new();
        let ends_region = from.region == Some(to);
        let pad = if ends_region { self.pads[to] } else { self.early_pads[to].filter(|_| from.early == Some(to)) };
        let stays_in =
            if ends_region { self.early.around[to] } else { pad.map_or(self.early.owner[to], |_| from.early) };
        if let Some(left) = from.early.filter(|_| from.early != stays_in).and_then(|join| self.early_pads[join])
            && !self.options.injects(Fault::DropBreak)
        {
            instrs.push(Instr::Break(left.bx));
        }
        if let Some(pad) = pad {
            return (instrs, pad.label);
        }
        let regions = self.regions.chain(self.regions.owner[to]).take_while(|&region| Some(region) != from.region);
        let early = stays_in.filter(|_| stays_in != from.early).and_then(|join| self.early_pads[join]);
        let entered: Vec<Pad> = early.into_iter().chain(regions.filter_map(|region| self.pads[region])).collect();
        for pad in entered.iter().rev() {
            instrs.push(Instr::Bssy(pad.bx, pad.bsync));
            instrs.extend(pad.spill.map(|saved| Instr::Spill(saved.into(), pad.bx)));
        }
        (instrs, self.labels[to])
    }

    fn follow(&mut self, (instrs, target): Crossing, line: Line) {
        instrs.into_iter().for_each(|instr| self.push(instr, line));
        self.pending_jump = Some((target, line));
    }

    fn cross(&mut self, from: Context, to: BlockId, line: Line) {
        self.follow(self.edge(from, to), line);
    }

    fn pads_before(&mut self, id: BlockId) {
        let line = self.kernel.blocks[id]
            .ops
            .iter()
            .map(|op| op.line)
            .find(|line| line.number().is_some())
            .unwrap_or(self.kernel.blocks[id].line);
        if let Some(pad) = self.pads[id] {
            let restore = pad.spill.filter(|_| !self.options.injects(Fault::DropBmov));
            self.bind(pad.label);
            if let Some(saved) = restore {
                self.push(Instr::Restore(pad.bx, saved.into()), line);
            }
            self.bind(pad.bsync);
            if !self.options.injects(Fault::WrongJoin) {
                self.push(Instr::Bsync(pad.bx), line);
            }
            self.cross(Context { region: self.regions.parent[id], early: self.early.around[id] }, id, line);
        }
        if let Some(pad) = self.early_pads[id] {
            self.bind(pad.label);
            self.push(Instr::Bsync(pad.bx), line);
            self.cross(Context { region: self.regions.owner[id], early: None }, id, line);
        }
    }

    fn block(&mut self, id: BlockId, yields: bool) {
        let block = &self.kernel.blocks[id];
        self.pads_before(id);
        self.bind(self.labels[id]);
        for stretch in block.ops.split_inclusive(Op::waits) {
            if let [ops @ .., barrier] = stretch
                && barrier.is_barrier()
            {
                self.program.push_ops(ops);
                if !self.options.injects(Fault::DropBarrier) || barrier.dest().is_some() {
                    self.program.push_ops(&[*barrier]);
                    self.push(Instr::Gather, barrier.line);
                }
                continue;
            }
            let [ops @ .., Op { kind: OpKind::Sync(mask), line }] = stretch else {
                self.program.push_ops(stretch);
                continue;
            };
            self.program.push_ops(ops);
            if let Some(stub) = self.stub {
                self.program.push_ops(&[Op::compute(stub.members, Opcode::Mov, 64, &[*mask])]);
            }
            self.push(
                self.stub.map_or(Instr::Warpsync(*mask), |stub| Instr::Call(stub.link.into(), stub.label)),
                *line,
            );
        }
        if let Some(pad) = self.pads[id].filter(|_| self.options.injects(Fault::WrongJoin)) {
            self.push(Instr::Bsync(pad.bx), block.line);
        }
        if yields {
            self.push(Instr::Yield, block.line);
        }
        let here = Context { region: self.regions.owner[id], early: self.early.owner[id] };
        match block.terminator {
            Terminator::Jump(next) => self.cross(here, next, block.line),
            Terminator::Branch { condition, taken, not_taken } => {
                self.fork(id, (Guard::when(condition), Instr::Bra), self.edge(here, taken), self.edge(here, not_taken));
            }
            Terminator::Call { callee, next } => {
                // The caller's regions stay open, and the callee's are entered on the way in.
                let way_in = self.edge(Context { region: None, early: None }, callee);
                if let Some(link) = self.links[callee] {
                    self.fork(
                        id,
                        (Guard::ALWAYS, |target| Instr::Call(link.into(), target)),
                        way_in,
                        self.edge(here, next),
                    );
                }
            }
            _ => self.push(self.links[id].map_or(Instr::Exit, |link| Instr::Ret(link.into())), block.line),
        }
    }

    /// Emits a jump along the edge `away`, and then the edge that follows it in line.
    fn fork(
        &mut self,
        id: BlockId,
        (guard, jump): (Guard, impl FnOnce(Label) -> Instr),
        away: Crossing,
        onward: Crossing,
    ) {
        let block = &self.kernel.blocks[id];
        let detour = (!away.0.is_empty()).then(|| self.program.label([&block.name, ".taken"].concat()));
        self.program.push_guarded(guard, jump(detour.unwrap_or(away.1)), block.line);
        self.follow(onward, block.line);
        if let Some(detour) = detour {
            self.bind(detour);
            self.follow(away, block.line);
        }
    }

    fn finish(mut self) -> Program<Instr> {
        if let Some(stub) = self.stub {
            self.bind(stub.label);
            self.program.push(Instr::Warpsync(stub.members.into()));
            self.program.push(Instr::Ret(stub.link.into()));
        }
        if let Some((target, line)) = self.pending_jump {
            self.push(Instr::Bra(target), line);
        }
        self.program
    }
}
