//! Kernels with all that the structured control flow of shaders allows.
//!
//! They are grown from statements: `if`, three kinds of loop, switches that fall through, calls, and `break`, `continue`
//! and `return` from any depth. Every loop counts its trips, so they end. Some are several warps that exchange values
//! through shared memory. Between two barriers, either each thread writes its own slot or threads only read.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::data::Data;
use super::{Rng, pick};
use crate::kernel::Opcode::{Add, And, Eq, Leu, Ltu, Popcount, Remu, Xor};
use crate::kernel::{
    Action, Atomic, Barrier, BlockId, Buffer, BufferId, Collective, Company, Dimensions, Kernel, Location, Name, Op,
    Operand, Reg, Size, Space, Terminator,
};
use crate::transform::drop_unused;
use crate::transform::structure::Structure;

/// Loops inside one another, through calls too. Each multiplies the time that a kernel runs.
const LOOP_DEPTH: u32 = 4;

/// What threads do with shared memory until the next barrier.
#[derive(Clone, Copy)]
enum Phase {
    Writing(BufferId),
    Reading(BufferId),
}

/// What the code at hand may do.
#[derive(Clone, Copy, Default)]
struct Context {
    end_of_switch: Option<BlockId>,
    inner_loop: Option<Loop>,
    loop_depth: u32,
    is_subroutine: bool,
    /// No thread may return then.
    is_before_barrier: bool,
    phase: Option<Phase>,
}

#[derive(Clone, Copy)]
struct Loop {
    next_trip: BlockId,
    end: BlockId,
    trips: Reg,
}

struct Builder<'a> {
    kernel: Kernel,
    data: Data,
    rng: &'a mut Rng,
    subroutines: Vec<BlockId>,
    sum: Option<BufferId>,
    /// Takes the result of a collective or a load. Nothing reads `old`, the result of atomics.
    moved: Reg,
    old: Reg,
    /// Of 8 blocks, how many have a collective. Of 8 arms, how many end in a jump.
    meeting: u32,
    jumping: u32,
}

/// A kernel of about `blocks` blocks at most. `lanes` fixes the size of the warp. Without it, a thread block of several
/// warps has warps of `usual_in_block` lanes. A size that neither gives is drawn.
pub fn kernel(blocks: usize, lanes: Option<u32>, usual_in_block: Option<u32>, rng: &mut Rng) -> Kernel {
    let own_lanes = lanes.unwrap_or_else(|| pick(rng, &[4, 8, 8, 16, 32, 32, 64]));
    let lanes_in_block = lanes.or(usual_in_block).unwrap_or(own_lanes);
    loop {
        let is_block = lanes_in_block.is_power_of_two() && rng.random_ratio(1, 4);
        let (mut kernel, data) = if is_block {
            Data::for_block(lanes_in_block, Dimensions::along_x(lanes_in_block * rng.random_range(2..=3)), rng)
        } else {
            Data::new(own_lanes, rng)
        };
        let mut buffer = |name, space, size| kernel.interface.buffers.push(Buffer::new(name, space, size));
        let sum = rng.random_ratio(1, 6).then(|| buffer("sum", Space::Global, Size::Bytes(4)));
        let tile = is_block.then(|| buffer("tile", Space::Shared, Size::WordsPerLane(1)));
        let [moved, old] = ["moved", "old"].map(|name| kernel.add_register(name));
        let (meeting, jumping) = (pick(rng, &[0, 1, 2, 4]), pick(rng, &[1, 2, 4]));
        let size = rng.random_range(blocks.div_ceil(2)..=blocks);
        let mut builder = Builder { kernel, data, rng, subroutines: Vec::new(), sum, moved, old, meeting, jumping };
        builder.main(size, tile);
        let mut kernel = builder.kernel;
        drop_unused(&mut kernel);
        if keep_definite_meetings(&mut kernel) {
            return kernel;
        }
    }
}

/// Removes the collectives at which a shader leaves it open who meets. False if the kernel has no structured form.
fn keep_definite_meetings(kernel: &mut Kernel) -> bool {
    let Ok(routines) = kernel.routines() else { return false };
    loop {
        let Ok(Structure { indefinite, .. }) = Structure::of(kernel) else { return false };
        if indefinite.is_empty() {
            return true;
        }
        let operations = kernel.ops().count();
        let callees: Vec<_> = indefinite.iter().filter_map(|&block| kernel.blocks[block].terminator.callee()).collect();
        for (id, block) in kernel.blocks.iter_mut_enumerated() {
            if indefinite.contains(&id) || routines[id].is_some_and(|routine| callees.contains(&routine)) {
                block.ops.retain(|op| !op.reads_mask());
            }
        }
        if kernel.ops().count() == operations {
            return false;
        }
    }
}

impl Builder<'_> {
    fn empty_block(&mut self) -> BlockId {
        self.kernel.add_block(Name::numbered("b", self.kernel.blocks.len()), Vec::new(), Terminator::Exit)
    }

    fn push(&mut self, block: BlockId, ops: impl IntoIterator<Item = Op>) {
        self.kernel.blocks[block].ops.extend(ops);
    }

    fn end(&mut self, block: BlockId, terminator: Terminator) {
        self.kernel.blocks[block].terminator = terminator;
    }

    fn main(&mut self, mut size: usize, tile: Option<BufferId>) {
        let mut here = self.empty_block();
        self.data.prologue(&mut self.kernel.blocks[here].ops);
        if size >= 8 && self.rng.random_ratio(1, 4) {
            let (first, own) = (self.empty_block(), self.rng.random_range(1..=size / 2));
            let context = Context { is_subroutine: true, loop_depth: LOOP_DEPTH / 2, ..Context::default() };
            let last = self.statements(first, own, context);
            self.leave(last, context);
            self.subroutines.push(first);
            size -= own;
        }
        if let Some(tile) = tile {
            here = self.exchange(here, size * 2 / 3, tile);
            size /= 3;
        }
        let context = Context { phase: tile.map(Phase::Reading), ..Context::default() };
        let last = self.statements(here, size, context);
        self.leave(last, context);
    }

    /// Threads write, read and write again, at times in a loop that all go round together.
    fn exchange(&mut self, before: BlockId, size: usize, tile: BufferId) -> BlockId {
        let barrier = Barrier::new(Action::Sync, Company::Block).plain_op();
        self.push(before, [Op::store(Location::word(tile, self.data.id), self.data.values[0]), barrier]);
        let first = self.empty_block();
        self.end(before, Terminator::Jump(first));
        let mut here = first;
        for phase in [Phase::Reading(tile), Phase::Writing(tile)] {
            let context = Context { is_before_barrier: true, phase: Some(phase), loop_depth: 1, ..Context::default() };
            here = self.statements(here, size / 2, context);
            self.push(here, [barrier]);
        }
        if self.rng.random() {
            return here;
        }
        let (rounds, t, after) = (self.kernel.add_register("rounds"), self.data.scratch, self.empty_block());
        let most = Op::binary(t, And, self.data.arguments[0], 3);
        self.push(here, [Op::binary(rounds, Add, rounds, 1), most, Op::binary(t, Leu, rounds, t)]);
        self.end(here, Terminator::branch(t, first, after));
        after
    }

    fn leave(&mut self, block: BlockId, context: Context) {
        if context.is_subroutine {
            return self.end(block, Terminator::Return);
        }
        self.data.epilogue(&mut self.kernel.blocks[block].ops);
    }

    /// Adds some operations to `block`, or now and then none.
    fn work(&mut self, block: BlockId, context: Context) {
        let (data, rng, moved) = (&self.data, &mut *self.rng, self.moved);
        let threads = u64::from(self.kernel.interface.threads());
        let (ops, value) = (&mut self.kernel.blocks[block].ops, pick(rng, &data.values));
        if rng.random_ratio(1, 5) {
            return;
        }
        data.body(block.index(), ops, rng);
        if rng.random_ratio(self.meeting, 8) {
            collective(data, moved, ops, rng);
        }
        match context.phase {
            Some(Phase::Writing(tile)) if rng.random() => ops.push(Op::store(Location::word(tile, data.id), value)),
            Some(Phase::Reading(tile)) if rng.random() => ops.extend([
                Op::binary(moved, Add, data.id, pick(rng, &[Operand::Imm(threads / 2 + 1), value.into()])),
                Op::binary(moved, Remu, moved, threads),
                Op::load(moved, Location::word(tile, moved)),
                Op::binary(value, Add, value, moved),
            ]),
            _ => {}
        }
        if rng.random_ratio(1, 4)
            && let Some(sum) = self.sum
        {
            let operand = pick(rng, &[value.into(), data.arguments[0], Operand::Imm(1)]);
            ops.push(Op::atomic(self.old, Atomic::Add, Location::word(sum, 0), &[operand]));
        }
    }

    fn condition(&mut self, block: BlockId, context: Context) -> Operand {
        let (ops, t) = (&mut self.kernel.blocks[block].ops, self.data.scratch);
        match (self.rng.random_range(0..16), context.inner_loop) {
            // One arm is dead.
            (0, _) => Operand::Imm(self.rng.random_range(0..2)),
            // A compiler that unrolls the loop knows the answer.
            (1..5, Some(Loop { trips, .. })) => {
                ops.push(Op::binary(t, pick(self.rng, &[Eq, Leu]), self.rng.random_range(0..3), trips));
                t.into()
            }
            _ => self.data.condition(ops, self.rng).into(),
        }
    }

    /// Writes statements of about `size` blocks from `here` on, and gives the block in which they end.
    fn statements(&mut self, mut here: BlockId, mut size: usize, context: Context) -> BlockId {
        self.work(here, context);
        while size >= 2 {
            let own = self.rng.random_range(2..=size).max(self.rng.random_range(2..=size));
            let end = self.empty_block();
            match self.rng.random_range(0..8) {
                0 | 1 if !self.subroutines.is_empty() && context.loop_depth <= LOOP_DEPTH / 2 => {
                    let callee = pick(self.rng, &self.subroutines);
                    self.end(here, Terminator::Call { callee, next: end });
                    size += own - 1;
                }
                2..5 if own >= 3 && context.loop_depth < LOOP_DEPTH => self.a_loop(here, end, own - 3, context),
                5 | 6 if own >= 3 => self.switch(here, end, own - 1, context),
                _ => self.conditional(here, end, own - 2, context),
            }
            (here, size) = (end, size - own);
            self.work(here, context);
        }
        here
    }

    /// Statements from `first` on, which go on in `next` unless they end in a jump.
    fn arm(&mut self, first: BlockId, size: usize, next: BlockId, may_jump: bool, context: Context) {
        let mut last = self.statements(first, size, context);
        if !may_jump || !self.rng.random_ratio(self.jumping, 8) {
            return self.end(last, Terminator::Jump(next));
        }
        // `None` returns.
        let mut targets = Vec::from_iter((!context.is_before_barrier).then_some(None));
        targets.extend(context.end_of_switch.map(Some));
        if let Some(inner) = context.inner_loop {
            targets.extend([inner.next_trip, inner.next_trip, inner.end, inner.end].map(Some));
            // A `continue` that no lane takes keeps this code in the cycle, where the reference tells trips apart.
            if self.kernel.blocks[last].ops.iter().any(Op::reads_mask) {
                let exit = self.empty_block();
                self.end(last, Terminator::branch(0, inner.next_trip, exit));
                last = exit;
            }
        }
        targets.push(Some(next));
        match pick(self.rng, &targets) {
            Some(target) => self.end(last, Terminator::Jump(target)),
            None => self.leave(last, context),
        }
    }

    fn conditional(&mut self, head: BlockId, end: BlockId, size: usize, context: Context) {
        let condition = self.condition(head, context);
        let has_else = size > 0 && self.rng.random();
        let in_else = if has_else { self.rng.random_range(1..=size) } else { 0 };
        let mut sides = [self.empty_block(), end];
        self.arm(sides[0], size - in_else, end, true, context);
        if has_else {
            sides[1] = self.empty_block();
            self.arm(sides[1], in_else - 1, end, false, context);
        }
        sides.shuffle(self.rng);
        self.end(head, Terminator::branch(condition, sides[0], sides[1]));
    }

    fn switch(&mut self, head: BlockId, end: BlockId, size: usize, context: Context) {
        let (t, count) = (self.data.scratch, self.rng.random_range(2..=size.min(4)));
        let ops = &mut self.kernel.blocks[head].ops;
        match self.rng.random_range(0..6) {
            0 => ops.push(Op::binary(t, And, self.data.arguments[1], 3)),
            1 => ops.push(Op::binary(t, And, self.data.id, 7)),
            _ => self.data.noise(pick(self.rng, &[3, 3, 7]), ops, self.rng),
        }
        let arms: Vec<BlockId> = (0..count).map(|_| self.empty_block()).collect();
        let (context, mut left) = (Context { end_of_switch: Some(end), ..context }, size - count);
        for (position, &arm) in arms.iter().enumerate() {
            let own = self.rng.random_range(0..=left);
            let next = if self.rng.random_ratio(1, 3) { arms.get(position + 1).copied() } else { None };
            self.arm(arm, own, next.unwrap_or(end), true, context);
            left -= own;
        }
        let default = if self.rng.random_ratio(1, 4) { end } else { pick(self.rng, &arms) };
        let mut targets: Vec<BlockId> = arms.iter().copied().filter(|&arm| arm != default).collect();
        if self.rng.random_ratio(1, 3) {
            targets.push(pick(self.rng, &arms));
        }
        targets.shuffle(self.rng);
        self.end(head, Terminator::Switch { value: t.into(), width: 32, cases: (0..).zip(targets).collect(), default });
    }

    /// A `for`, a `while` or a `do`.
    fn a_loop(&mut self, before: BlockId, end: BlockId, size: usize, context: Context) {
        let (trips, t) = (self.kernel.add_register(Name::numbered("n", end.index())), self.data.scratch);
        let [body, tester] = [(); 2].map(|()| self.empty_block());
        let count = Op::binary(trips, Add, trips, 1);
        let (first, next_trip) = match self.rng.random_range(0..3) {
            0 => {
                let step = self.empty_block();
                self.push(step, [count]);
                self.end(step, Terminator::Jump(tester));
                (tester, step)
            }
            1 => (tester, tester),
            _ => (body, tester),
        };
        self.push(before, [Op::mov(trips, 0)]);
        self.end(before, Terminator::Jump(first));
        let inner_loop = Some(Loop { next_trip, end, trips });
        let context = Context { inner_loop, end_of_switch: None, loop_depth: context.loop_depth + 1, ..context };
        self.work(tester, context);
        let limit = pick(self.rng, &[self.data.id, self.data.arguments[1], Operand::Imm(1), Operand::Imm(2)]);
        self.push(tester, [Op::binary(t, And, limit, 3), Op::binary(t, Ltu, trips, t)]);
        if next_trip == tester {
            self.push(tester, [count]);
        }
        self.end(tester, Terminator::branch(t, body, end));
        self.arm(body, size, next_trip, false, context);
    }
}

/// A ballot, a broadcast or a shuffle, whose result goes into what the thread stores.
fn collective(data: &Data, moved: Reg, ops: &mut Vec<Op>, rng: &mut Rng) {
    let (value, t) = (pick(rng, &data.values), data.scratch);
    match rng.random_range(0..6) {
        0 | 1 => {
            let vote = data.condition(ops, rng);
            ops.push(Op::collective(moved, Collective::Ballot, &[vote.into()]));
        }
        2 | 3 => ops.push(Op::collective(moved, Collective::Activemask, &[])),
        4 => ops.push(Op::collective(moved, Collective::Readfirst, &[pick(rng, &[value.into(), data.id])])),
        _ => {
            ops.push(Op::binary(t, Xor, Operand::Lane, rng.random_range(1..4)));
            ops.push(Op::collective(moved, Collective::Shuffle, &[value.into(), t.into()]));
        }
    }
    if rng.random_ratio(1, 4) {
        ops.push(Op::compute(moved, Popcount, 64, &[moved.into()]));
    }
    ops.push(Op::binary(data.path, Add, data.path, moved));
}
