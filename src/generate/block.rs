//! Kernels of several warps that exchange values through shared memory.
//!
//! A random graph whose branches all threads take alike leads from phase to phase. A phase is a random divergent graph,
//! and ends at a barrier. In it, either each thread writes a slot that no other does, or threads only read. So there is no
//! race, and the result does not depend on the size of a warp.

use rand::RngExt;

use super::data::Data;
use super::dress::add_routine;
use super::{Rng, Shape, pick, random_lanes};
use crate::kernel::LaunchValue::BlockSize;
use crate::kernel::Opcode::{Add, And, Leu, Ltu, Mul, Or, Remu, Xor};
use crate::kernel::{
    Action, Axis, Barrier, BlockId, Buffer, BufferId, Company, Dimensions, Kernel, Location, Name, Op, Operand, Reg,
    Size, Space, Terminator,
};

struct Builder {
    kernel: Kernel,
    data: Data,
    tile: BufferId,
    barrier: Barrier,
    threads: Reg,
    slot: Reg,
    /// The same in all threads: a hash of the phases so far and of their votes, and how many there were.
    course: Reg,
    phases: Reg,
    exits_early: bool,
}

/// A kernel of about `blocks` basic blocks, and a few more for each barrier.
pub fn kernel(blocks: usize, lanes: Option<u32>, rng: &mut Rng) -> Kernel {
    let lanes = lanes.unwrap_or_else(|| random_lanes(rng));
    let block = match rng.random_range(0..4) {
        0 => Dimensions::along_x(rng.random_range(lanes + 1..=4 * lanes)),
        1 => Dimensions([lanes.div_ceil(2), rng.random_range(3..=6), 1]),
        _ => Dimensions::along_x(lanes * rng.random_range(2..=3)),
    };
    let (mut kernel, data) = Data::for_block(lanes, block, rng);
    let tile = kernel.interface.buffers.push(Buffer::new("tile", Space::Shared, Size::WordsPerLane(1)));
    let [threads, slot, course, phases] = ["threads", "slot", "course", "phases"].map(|name| kernel.add_register(name));
    let barrier = Barrier::new(Action::Sync, pick(rng, &[Company::Aligned, Company::Aligned, Company::Any]));
    let exits_early = rng.random_ratio(1, 4);
    let mut builder = Builder { kernel, data, tile, barrier, threads, slot, course, phases, exits_early };

    let count = rng.random_range(2..=(blocks / 3).max(2));
    let outline = if rng.random() { Shape::structured(count, rng) } else { Shape::reducible(count, rng) };
    builder.start();
    let ends: Vec<[BlockId; 2]> = (0..count).map(|_| builder.phase((blocks / count).max(1), rng)).collect();
    builder.kernel.blocks[Kernel::ENTRY].terminator = Terminator::Jump(ends[0][0]);
    builder.connect(&outline, &ends, rng);
    builder.kernel
}

/// Leaves only what every GPU has: barrier 0, with no vote.
pub fn keep_plain_barriers(kernel: &mut Kernel) {
    for op in kernel.blocks.iter_mut().flat_map(|block| &mut block.ops).filter(|op| op.is_barrier()) {
        *op = Barrier::new(Action::Sync, Company::Aligned).plain_op();
    }
}

impl Builder {
    fn add_block(&mut self, ops: Vec<Op>, terminator: Terminator) -> BlockId {
        self.kernel.add_block(Name::numbered("b", self.kernel.blocks.len()), ops, terminator)
    }

    /// Fills every slot, so that any can be read.
    fn start(&mut self) {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| self.kernel.interface.launch_operand(BlockSize(axis)));
        let mut ops = vec![Op::binary(self.threads, Mul, x, y), Op::mov(self.course, self.data.arguments[0])];
        self.data.prologue(&mut ops);
        ops.extend([Op::store(Location::word(self.tile, self.data.id), self.data.values[0]), self.barrier.plain_op()]);
        self.add_block(ops, Terminator::Exit);
    }

    /// Gives the phase's first block and its last, which holds the barrier.
    fn phase(&mut self, blocks: usize, rng: &mut Rng) -> [BlockId; 2] {
        let size = rng.random_range(1..=blocks);
        let shape = match rng.random_range(0..4) {
            0 if size >= 4 => Shape::irreducible(size, rng),
            0 | 1 => Shape::reducible(size, rng),
            _ => Shape::structured(size, rng),
        };
        // Loops of phases start here and loops within one start later. With one header for both, a compiler could take
        // threads to reach the barrier on different trips.
        let count = Op::binary(self.phases, Add, self.phases, 1);
        let head = self.add_block(vec![count], Terminator::Jump(self.kernel.blocks.next_idx() + 1));
        let first = add_routine(&mut self.kernel, &self.data, &shape, rng);
        let (last, writes, turn) = (self.kernel.blocks.next_idx(), rng.random(), rng.random_range(0..256));
        for id in (first.index()..last.index()).map(BlockId::new) {
            if id == first || rng.random() {
                let access = if writes { self.write(turn, rng) } else { self.read(rng) };
                self.kernel.blocks[id].ops.splice(0..0, access);
            }
            if self.kernel.blocks[id].terminator == Terminator::Return {
                self.kernel.blocks[id].terminator = Terminator::Jump(last);
            }
        }
        let ops = self.meeting(rng);
        self.add_block(ops, Terminator::Exit);
        [if self.exits_early && rng.random() { self.early_exit(head, rng) } else { head }, last]
    }

    /// Within a phase `turn` stays the same, so that no two threads have one slot.
    fn write(&self, turn: u64, rng: &mut Rng) -> Vec<Op> {
        vec![
            Op::binary(self.slot, Add, self.data.id, turn),
            Op::binary(self.slot, Remu, self.slot, self.threads),
            Op::store(Location::word(self.tile, self.slot), pick(rng, &self.data.values)),
        ]
    }

    fn read(&self, rng: &mut Rng) -> Vec<Op> {
        let (value, near) = (pick(rng, &self.data.values), Operand::Imm(rng.random_range(1..256)));
        vec![
            Op::binary(self.slot, pick(rng, &[Add, Xor]), self.data.id, pick(rng, &[near, near, value.into()])),
            Op::binary(self.slot, Remu, self.slot, self.threads),
            Op::load(self.slot, Location::word(self.tile, self.slot)),
            Op::binary(value, Add, value, self.slot),
        ]
    }

    fn meeting(&self, rng: &mut Rng) -> Vec<Op> {
        let mut ops = Vec::new();
        let id = Operand::Imm(pick(rng, &[0, 0, 0, 1, 5]));
        if rng.random_ratio(1, 5) && self.barrier.company == Company::Aligned && !self.exits_early {
            let vote = self.data.condition(&mut ops, rng);
            ops.push(Op::mov(self.slot, 0));
            ops.push(self.barrier.counting_op(self.slot, [Operand::Imm(0), Operand::Imm(0), vote.into()]));
            ops.push(Op::binary(self.course, Add, self.course, self.slot));
        } else {
            ops.push(self.barrier.op(id, Operand::Imm(0)));
        }
        ops.push(Op::binary(self.course, Mul, self.course, 5));
        ops.push(Op::binary(self.course, Add, self.course, rng.random_range(0..16)));
        ops
    }

    /// Some threads leave before `next`. They store their results first, since a thread may skip a barrier only to exit.
    fn early_exit(&mut self, next: BlockId, rng: &mut Rng) -> BlockId {
        let (mut ops, gone) = (Vec::new(), self.add_block(Vec::new(), Terminator::Exit));
        self.data.epilogue(&mut ops);
        let condition = self.data.condition(&mut ops, rng);
        self.add_block(ops, Terminator::branch(condition, gone, next))
    }

    /// Leads from each phase to those that follow it in `outline`. After a few, a branch takes the nearer way out.
    fn connect(&mut self, outline: &Shape, ends: &[[BlockId; 2]], rng: &mut Rng) {
        let (distances, t) = (outline.distances_to_exit(&outline.cfg()), self.data.scratch);
        let most = rng.random_range(2..=8);
        for (successors, &[_, last]) in outline.0.iter().zip(ends) {
            let block = &mut self.kernel.blocks[last];
            block.terminator = match successors[..] {
                [] => {
                    self.data.epilogue(&mut block.ops);
                    Terminator::Exit
                }
                [next] => Terminator::Jump(ends[next][0]),
                [taken, not_taken, ..] => {
                    block.ops.push(Op::binary(t, And, self.course, pick(rng, &[1, 2, 4])));
                    block.ops.push(Op::binary(t, Ltu, 0, t));
                    block.ops.extend(if distances[taken] <= distances[not_taken] {
                        [Op::binary(self.slot, Ltu, most, self.phases), Op::binary(t, Or, t, self.slot)]
                    } else {
                        [Op::binary(self.slot, Leu, self.phases, most), Op::binary(t, And, t, self.slot)]
                    });
                    Terminator::branch(t, ends[taken][0], ends[not_taken][0])
                }
            };
        }
    }
}
