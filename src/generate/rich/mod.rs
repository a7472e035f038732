//! Kernels for compilers. Like the plain ones they end on every input, and have one right result.
//!
//! A compiler's time goes by the instruction, and its faults of control flow need few. So these kernels are sparse:
//! many blocks are empty, and a loop has only the tests that it needs to end. How often each kind of operation and of
//! condition comes is drawn anew for each kernel.

mod conditions;
mod features;
mod guards;
mod operations;
mod shapes;
mod skeleton;
mod state;

use rand::RngExt;

pub use features::Feature;

use super::{Family, Rng, Shape, pick};
use crate::analysis::{Cfg, Cycles};
use crate::kernel::{BlockId, Kernel, Name, Op, Opcode, Operand, Reg, Terminator};
use conditions::Conditions;
use features::Features;
use guards::{Guard, Guards};
use state::State;

pub struct Rich {
    pub kernel: Kernel,
    pub features: Vec<Feature>,
}

/// Whether `family` is about graphs only, so that its kernels can have features.
pub fn takes_features(family: Family) -> bool {
    matches!(family, Family::Structured | Family::Reducible | Family::Irreducible | Family::Mixed)
}

/// A kernel of about `blocks` blocks at most, with some of the `allowed` features.
pub fn kernel(family: Family, blocks: usize, lanes: u32, allowed: &[Feature], rng: &mut Rng) -> Rich {
    if allowed.contains(&Feature::Skeleton) && (allowed.len() == 1 || rng.random_ratio(5, 8)) {
        return Rich { kernel: skeleton::kernel(family, blocks, lanes, rng), features: vec![Feature::Skeleton] };
    }
    let mut features = Features::draw(allowed, rng);
    if blocks < shapes::FEWEST_FOR_MORE {
        for feature in [Feature::Calls, Feature::Sequences] {
            features.remove(feature);
        }
    }
    let main = shapes::main(family, blocks, &features, rng);
    let subroutine = features.has(Feature::Calls).then(|| shapes::subroutine(family, blocks, rng));
    build(main, subroutine, lanes, features, rng)
}

/// A kernel with the blocks and edges of `shape`, and an entry of its own if a cycle holds the shape's.
pub fn dress(shape: &Shape, lanes: u32, allowed: &[Feature], rng: &mut Rng) -> Rich {
    let mut features = Features::draw(allowed, rng);
    for feature in [Feature::Calls, Feature::Sequences] {
        features.remove(feature);
    }
    build(shape.clone(), None, lanes, features, rng)
}

fn build(main: Shape, subroutine: Option<Shape>, lanes: u32, mut features: Features, rng: &mut Rng) -> Rich {
    let main = shapes::with_own_entry(main);
    // No language says which lanes meet in a cycle that has several entries.
    if Cycles::of(&main.cfg()).is_irreducible() {
        features.remove(Feature::Collectives);
    }
    let (mut kernel, state) = State::new(lanes, &features, rng);
    let conditions = Conditions::draw(&features, rng);
    let fuel = rng.random_ratio(1, 4).then(|| kernel.add_register("fuel"));
    let mut builder = Builder { kernel, state, conditions, features: &features, fuel };
    builder.routine(&main, rng);
    if let Some(subroutine) = subroutine {
        builder.call(&shapes::with_own_entry(subroutine), rng);
    }
    let mut kernel = builder.kernel;
    // Many passes abort on convergence tokens, so they are kept rare.
    if features.has(Feature::Collectives) && rng.random_ratio(2, 3) {
        keep_collectives_outside_cycles(&mut kernel);
    }
    if !kernel.has_calls() {
        features.remove(Feature::Calls);
    }
    Rich { kernel, features: features.list().to_vec() }
}

struct Builder<'a> {
    kernel: Kernel,
    state: State,
    conditions: Conditions,
    features: &'a Features,
    /// One counter for all guards that never start again, in place of one each.
    fuel: Option<Reg>,
}

impl Builder<'_> {
    /// Makes up to three jumps calls of `subroutine`.
    fn call(&mut self, subroutine: &Shape, rng: &mut Rng) {
        let jump = |id: BlockId| match self.kernel.blocks[id].terminator {
            Terminator::Jump(next) => Some((id, next)),
            _ => None,
        };
        let jumps: Vec<(BlockId, BlockId)> = self.kernel.blocks.indices().filter_map(jump).collect();
        if jumps.is_empty() {
            return;
        }
        let callee = self.routine(subroutine, rng);
        for _ in 0..rng.random_range(1..=3) {
            let (caller, next) = pick(rng, &jumps);
            self.kernel.blocks[caller].terminator = Terminator::Call { callee, next };
        }
    }

    /// Gives its first block. Unless that is the entry, it ends with `ret`.
    fn routine(&mut self, shape: &Shape, rng: &mut Rng) -> BlockId {
        let first = self.kernel.blocks.next_idx();
        let is_main = first == Kernel::ENTRY;
        let restarts = if self.features.has(Feature::UniformLoops) { 7 } else { 1 };
        let guards = Guards::of(shape, restarts, rng);
        let mut counters = vec![None; shape.0.len()];
        for (block, guard) in guards.at.iter().enumerate() {
            if let Some(guard) = guard {
                let shared = if guard.restarts_in.is_empty() { self.fuel } else { None };
                let name = Name::numbered("n", first.index() + block);
                counters[block] = Some(shared.unwrap_or_else(|| self.kernel.add_register(name)));
            }
        }

        for (block, successors) in shape.0.iter().enumerate() {
            let (number, mut ops) = (first.index() + block, Vec::new());
            // What changes from trip to trip here, and is often the same in all lanes.
            let trip = guards.nearby(block).and_then(|guard| counters[guard]).unwrap_or(self.state.uniform);
            if number == 0 {
                self.state.prologue(&mut ops, rng);
            }
            ops.extend(guards.restarts(block, &counters));
            if successors.is_empty() && is_main {
                self.state.last_body(number, trip, &mut ops, rng);
            } else {
                self.state.body(number, trip, is_main, &mut ops, rng);
            }
            let guard = guards.at[block].as_ref().zip(counters[block]);
            let targets: Vec<BlockId> = successors.iter().map(|&next| first + next).collect();
            let terminator = match targets[..] {
                [] if is_main => Terminator::Exit,
                [] => Terminator::Return,
                [next] => Terminator::Jump(next),
                [taken, not_taken] => {
                    let condition = match guard {
                        Some((guard, counter)) => self.guarded(guard, counter, is_main, &mut ops, rng),
                        None => self.conditions.any(&self.state, trip, is_main, &mut ops, rng),
                    };
                    Terminator::branch(condition, taken, not_taken)
                }
                [ref cases @ .., default] => {
                    let value = self.choice(guard, trip, &mut ops, rng).into();
                    Terminator::Switch { value, width: 32, cases: (0..).zip(cases.iter().copied()).collect(), default }
                }
            };
            self.kernel.add_block(Name::numbered("b", number), ops, terminator);
        }
        first
    }

    /// Counts a visit, and gives how many there may be.
    fn count(&self, counter: Reg, ops: &mut Vec<Op>, rng: &mut Rng) -> Operand {
        ops.push(Op::binary(counter, Opcode::Add, counter, 1));
        match rng.random_range(0..6) {
            _ if Some(counter) == self.fuel => rng.random_range(3..=9).into(),
            0 | 1 => self.state.bound.into(),
            2 => self.state.low.into(),
            _ => rng.random_range(1..=4).into(),
        }
    }

    /// A condition that leads to the guard's way out once `counter` has passed a bound.
    fn guarded(&self, guard: &Guard, counter: Reg, is_main: bool, ops: &mut Vec<Op>, rng: &mut Rng) -> Operand {
        let only_counts = rng.random_ratio(if self.features.has(Feature::UniformLoops) { 6 } else { 3 }, 8);
        let wish = (!only_counts).then(|| self.conditions.any(&self.state, counter, is_main, ops, rng));
        let most = self.count(counter, ops, rng);
        // A flag keeps the answer for later blocks.
        let test = if only_counts && rng.random() { pick(rng, &self.state.flags) } else { self.state.test };
        ops.extend(Guards::test(guard.way_out, test, counter, most, wish));
        test.into()
    }

    /// The value of a switch.
    fn choice(&self, guard: Option<(&Guard, Reg)>, trip: Reg, ops: &mut Vec<Op>, rng: &mut Rng) -> Reg {
        let State { scratch, test, .. } = self.state;
        ops.push(Op::binary(scratch, Opcode::Add, trip, self.state.operand(rng)));
        ops.push(Op::binary(scratch, Opcode::And, scratch, 3));
        if let Some((guard, counter)) = guard {
            let most = self.count(counter, ops, rng);
            ops.push(Op::binary(test, Opcode::Leu, counter, most));
            let way_out = (guard.way_out as u64).into();
            ops.push(Op::compute(scratch, Opcode::Select, 32, &[test.into(), scratch.into(), way_out]));
        }
        scratch
    }
}

/// For a compiler that cannot be told which trips of a cycle meet.
pub fn keep_collectives_outside_cycles(kernel: &mut Kernel) {
    let cycles = Cycles::of(&Cfg::of(kernel));
    for (id, block) in kernel.blocks.iter_mut_enumerated() {
        if cycles.innermost(id).is_some() {
            block.ops.retain(|op| !op.reads_mask());
        }
    }
}
