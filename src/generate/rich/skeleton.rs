//! Kernels that are nearly all control flow.
//!
//! What a back end gets wrong about divergence shows in few instructions: a flag that crosses a loop, a phi of constants
//! or of arguments, a counter that is read after its loop, an edge that is folded away late. Other work costs the compiler
//! time, and often hides the fault, since a value that is used twice or mixed with a divergent one is no longer a special
//! case. So the blocks of a skeleton only set flags and values, which its branches and exits read.

use rand::RngExt;

use super::guards::Guards;
use super::shapes;
use crate::analysis::{Cfg, Dominators};
use crate::generate::{Family, Rng, Shape, pick};
use crate::kernel::Opcode::{Add, And, Eq, Leu, Ltu, Mul, Ne, Select, Xor};
use crate::kernel::{
    ArgValue, Argument, Atomic, BlockId, Buffer, BufferId, Interface, Kernel, Location, Name, Op, Operand, Reg, Size,
    Space, Terminator,
};

const MOST_ARGUMENTS: usize = 8;
/// Each exit reads every counter, so the work grows with the square of this.
const MOST_BLOCKS: usize = 200;

/// What a skeleton carries through its graph.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cargo {
    /// A few truth values, which later branches test.
    Flags,
    /// So many of those, in so many blocks, that their masks are spilled.
    ManyFlags,
    /// Arguments that are read in one place each, so that a compiler moves their loads there.
    Arguments,
    /// Constants, which all lanes add to one word at the end. How an atomic is compiled relies on uniformity.
    Summands,
}

struct Builder<'a> {
    kernel: Kernel,
    rng: &'a mut Rng,
    cargo: Cargo,
    out: BufferId,
    /// The lane's number and an argument, both below 4.
    low: Reg,
    bound: Reg,
    path: Reg,
    /// Each with how many of 16 blocks set it.
    flags: Vec<(Reg, u32)>,
    values: Vec<(Reg, u32)>,
    test: Reg,
    scratch: Reg,
}

pub fn kernel(family: Family, blocks: usize, lanes: u32, rng: &mut Rng) -> Kernel {
    use Cargo::*;
    let cargo = pick(rng, &[Flags, Flags, Flags, Arguments, Arguments, Summands, Summands, ManyFlags]);
    let (most_blocks, flag_count) = match cargo {
        Flags => (blocks.div_ceil(2), rng.random_range(1..=3)),
        ManyFlags => (blocks, 10),
        Arguments => (blocks - blocks / 4, 0),
        Summands => (blocks.div_ceil(2), 0),
    };
    let shape =
        shapes::with_own_entry(shapes::tangled(family, most_blocks.clamp(1, MOST_BLOCKS), cargo != Summands, rng));

    let mut interface = Interface::new("k", lanes);
    let out = interface.buffers.push(Buffer::new("out", Space::Global, Size::WordsPerLane(1)));
    let mut kernel = Kernel::new(interface);
    let [low, bound, path, test, scratch] = ["low", "bound", "path", "c", "t"].map(|name| kernel.add_register(name));
    let value_count = rng.random_range(1..=2);
    let mut several = |stem, count, rates: &[u32]| {
        (0..count).map(|at| (kernel.add_register(Name::numbered(stem, at)), pick(rng, rates))).collect()
    };
    // A flag that no live block sets is a constant in the end.
    let flags = several("f", flag_count, if cargo == Flags { &[0, 2, 4, 6] } else { &[2, 4, 6] });
    let values = several("v", value_count, &[3, 5, 8]);
    let mut builder = Builder { kernel, rng, cargo, out, low, bound, path, flags, values, test, scratch };
    builder.blocks(&shape);
    if cargo == Flags && family != Family::Structured && builder.rng.random_ratio(2, 3) {
        builder.add_dead_edges();
    }
    builder.kernel
}

impl Builder<'_> {
    fn has_sum(&self) -> bool {
        self.cargo == Cargo::Summands
    }

    fn new_argument(&mut self) -> Operand {
        let arguments = &mut self.kernel.interface.arguments;
        if arguments.len() == MOST_ARGUMENTS {
            return Operand::Arg(self.rng.random_range(0..MOST_ARGUMENTS).into());
        }
        let value = ArgValue::Uniform(self.rng.random_range(0..1000));
        Operand::Arg(arguments.push(Argument::new(Name::numbered("a", arguments.len()), 32, value)))
    }

    fn blocks(&mut self, shape: &Shape) {
        let guards = Guards::of(shape, if self.has_sum() { 7 } else { 2 }, self.rng);
        let mut counters = Vec::new();
        for (block, guard) in guards.at.iter().enumerate() {
            counters.push(guard.is_some().then(|| self.kernel.add_register(Name::numbered("n", block))));
        }
        let all_counters: Vec<Reg> = counters.iter().flatten().copied().collect();
        for (block, successors) in shape.0.iter().enumerate() {
            let mut ops = Vec::new();
            if block == 0 {
                ops.push(Op::binary(self.low, And, Operand::Lane, 3));
                ops.push(Op::binary(self.bound, And, self.new_argument(), 3));
            }
            ops.extend(guards.restarts(block, &counters));
            let trip = guards.nearby(block).and_then(|guard| counters[guard]).unwrap_or(self.bound);
            if !successors.is_empty() {
                self.work(block, trip, &mut ops);
            }
            let terminator = match successors[..] {
                [] => {
                    self.store_results(block, &all_counters, &mut ops);
                    Terminator::Exit
                }
                [next] => Terminator::Jump(BlockId::new(next)),
                [taken, not_taken, ..] => {
                    let condition = match guards.at[block].as_ref().zip(counters[block]) {
                        Some((guard, counter)) => self.guarded(guard.way_out, counter, &mut ops),
                        None => self.condition(trip, &mut ops),
                    };
                    Terminator::branch(condition, BlockId::new(taken), BlockId::new(not_taken))
                }
            };
            self.kernel.add_block(Name::numbered("b", block), ops, terminator);
        }
    }

    /// Gives some jumps an arm that no lane takes, which sets the flags and goes back to a dominator. Once a compiler
    /// has folded that away, phis turn out to be constants.
    fn add_dead_edges(&mut self) {
        let dominators = Dominators::of(&Cfg::of(&self.kernel));
        for id in self.kernel.blocks.indices() {
            let above = std::iter::successors(Some(id), |&block| dominators.immediate(block));
            let above: Vec<BlockId> = above.filter(|&block| block != Kernel::ENTRY).collect();
            if let Terminator::Jump(next) = self.kernel.blocks[id].terminator
                && !above.is_empty()
                && self.rng.random()
            {
                let ops = self.flags.iter().map(|&(flag, _)| Op::mov(flag, 1)).collect();
                let name = Name::numbered("dead", id.index());
                let dead = self.kernel.add_block(name, ops, Terminator::Jump(pick(self.rng, &above)));
                self.kernel.blocks[id].terminator = Terminator::branch(0, dead, next);
            }
        }
    }

    fn work(&mut self, block: usize, trip: Reg, ops: &mut Vec<Op>) {
        if !self.has_sum() && self.rng.random_ratio(1, 8) {
            ops.push(Op::binary(self.path, Mul, self.path, 3));
            ops.push(Op::binary(self.path, Add, self.path, block as u64 + 1));
        }
        for (flag, rate) in self.flags.clone() {
            if self.rng.random_ratio(rate, 16) {
                ops.push(match self.rng.random_range(0..8) {
                    0..4 => Op::mov(flag, u64::from(self.rng.random_ratio(2, 3))),
                    4 | 5 => Op::binary(flag, Xor, flag, 1),
                    6 => Op::binary(flag, pick(self.rng, &[Eq, Ltu]), self.bound, trip),
                    _ => self.comparison(flag, trip),
                });
            }
        }
        for (value, rate) in self.values.clone() {
            if self.rng.random_ratio(rate, 16) {
                let source = if self.has_sum() { self.rng.random_range(1..100).into() } else { self.new_argument() };
                ops.push(Op::mov(value, source));
            }
        }
    }

    /// Of the lane or an argument, with the trip or a number.
    fn comparison(&mut self, dest: Reg, trip: Reg) -> Op {
        let (opcode, number) = (pick(self.rng, &[Eq, Ne, Ltu, Leu]), Operand::Imm(self.rng.random_range(1..3)));
        let is_uniform = self.rng.random_ratio(if self.has_sum() { 3 } else { 2 }, 8);
        Op::binary(dest, opcode, if is_uniform { self.bound } else { self.low }, pick(self.rng, &[number, trip.into()]))
    }

    fn condition(&mut self, trip: Reg, ops: &mut Vec<Op>) -> Operand {
        if self.cargo == Cargo::Arguments && self.rng.random_ratio(1, 8) {
            return Operand::Imm(self.rng.random_range(0..2));
        }
        if self.flags.is_empty() || !self.rng.random_ratio(3, 8) {
            ops.push(self.comparison(self.scratch, trip));
            return self.scratch.into();
        }
        let (flag, _) = pick(self.rng, &self.flags);
        if !self.rng.random_ratio(5, 8) {
            return flag.into();
        }
        ops.push(Op::binary(self.scratch, pick(self.rng, &[Eq, Eq, Ne]), flag, 0));
        self.scratch.into()
    }

    /// A condition that leads to side `way_out` once `counter` has passed a bound.
    fn guarded(&mut self, way_out: usize, counter: Reg, ops: &mut Vec<Op>) -> Operand {
        let only_counts = self.rng.random_ratio(if self.has_sum() { 7 } else { 2 }, 8);
        let wish = (!only_counts).then(|| self.condition(counter, ops));
        let most = pick(self.rng, &[self.bound.into(), self.low.into(), Operand::Imm(2)]);
        ops.push(Op::binary(counter, Add, counter, 1));
        ops.extend(Guards::test(way_out, self.test, counter, most, wish));
        self.test.into()
    }

    fn store_results(&mut self, block: usize, counters: &[Reg], ops: &mut Vec<Op>) {
        let values = self.values.iter().map(|&(value, _)| value).chain(counters.iter().copied());
        if self.has_sum() {
            let (old, sum) = (self.kernel.add_register("old"), Location::word(self.out, 0));
            return ops.extend(values.map(|value| Op::atomic(old, Atomic::Add, sum, &[value.into()])));
        }
        ops.extend(values.map(|value| Op::binary(self.path, Add, self.path, value)));
        for (position, &(flag, _)) in (12..).zip(&self.flags) {
            if self.rng.random() {
                let choice = [flag.into(), Operand::Imm(1 << position), self.low.into()];
                ops.push(Op::compute(self.scratch, Select, 32, &choice));
                ops.push(Op::binary(self.path, Add, self.path, self.scratch));
            }
        }
        ops.push(Op::binary(self.path, Add, self.path, block as u64));
        ops.push(Op::store(Location::word(self.out, Operand::Lane), self.path));
    }
}
