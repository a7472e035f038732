//! Turns a shape into a kernel with the same blocks and edges, which always terminates.
//!
//! Every block has an edge that leads nearer to an exit. A branch inside a cycle that has another kind
//! of edge counts its visits, and after a few takes only the nearer one.

use rand::RngExt;

use super::data::Data;
use super::{Rng, Shape};
use crate::analysis::Cycles;
use crate::kernel::{BlockId, Kernel, Name, Op, Opcode, Terminator};

pub fn dress(shape: &Shape, lanes: u32, rng: &mut Rng) -> Kernel {
    with_subroutine(shape, None, lanes, rng)
}

/// Some of the jumps of `main` become calls to `subroutine`.
pub fn with_subroutine(main: &Shape, subroutine: Option<&Shape>, lanes: u32, rng: &mut Rng) -> Kernel {
    let (mut kernel, data) = Data::new(lanes, rng);
    add_routine(&mut kernel, &data, main, rng);
    let mut callee = None;
    for caller in kernel.blocks.indices() {
        if let (Terminator::Jump(next), Some(subroutine)) = (kernel.blocks[caller].terminator.clone(), subroutine)
            && (callee.is_none() || rng.random_ratio(1, 3))
        {
            let callee = *callee.get_or_insert_with(|| add_routine(&mut kernel, &data, subroutine, rng));
            kernel.blocks[caller].terminator = Terminator::Call { callee, next };
        }
    }
    kernel
}

/// Gives its first block. Unless that is the entry, it ends with `ret`.
pub fn add_routine(kernel: &mut Kernel, data: &Data, shape: &Shape, rng: &mut Rng) -> BlockId {
    let first = kernel.blocks.next_idx();
    let cfg = shape.cfg();
    let (cycles, distances) = (Cycles::of(&cfg), shape.distances_to_exit(&cfg));
    let nest = |block: usize| cycles.around(BlockId::new(block)).last();
    for (block, successors) in shape.0.iter().enumerate() {
        let number = first.index() + block;
        let mut ops = Vec::with_capacity(12);
        if number == 0 {
            data.prologue(&mut ops);
        }
        data.body(number, &mut ops, rng);
        let nearest = (0..successors.len()).min_by_key(|&side| distances[successors[side]]).unwrap_or(0);
        let can_linger =
            |&next: &usize| distances[next] >= distances[block] && nest(block).is_some() && nest(next) == nest(block);
        let mut count_visit = |ops: &mut Vec<Op>, rng: &mut Rng| {
            let visits = kernel.add_register(Name::numbered("n", number));
            ops.push(Op::binary(visits, Opcode::Add, visits, 1));
            (visits, rng.random_range(1..=5))
        };
        let counter = successors.iter().any(can_linger).then(|| count_visit(&mut ops, rng));
        let t = data.scratch;
        let terminator = match successors[..] {
            [] if first == Kernel::ENTRY => {
                data.epilogue(&mut ops);
                Terminator::Exit
            }
            [] => Terminator::Return,
            [next] => Terminator::Jump(first + next),
            [taken, not_taken] => {
                let mut condition = data.condition(&mut ops, rng);
                if let Some((visits, most)) = counter {
                    let (test, combine) = match nearest {
                        0 => (Op::binary(t, Opcode::Ltu, most, visits), Opcode::Or),
                        _ => (Op::binary(t, Opcode::Leu, visits, most), Opcode::And),
                    };
                    ops.extend([test, Op::binary(t, combine, t, condition)]);
                    condition = t;
                }
                Terminator::branch(condition, first + taken, first + not_taken)
            }
            [ref cases @ .., default] => {
                data.noise(3, &mut ops, rng);
                if let Some((visits, most)) = counter {
                    let is_free = kernel.add_register(Name::numbered("free", number));
                    ops.push(Op::binary(is_free, Opcode::Leu, visits, most));
                    ops.push(Op::compute(t, Opcode::Select, 32, &[is_free.into(), t.into(), (nearest as u64).into()]));
                }
                let cases = (0..).zip(cases).map(|(case, &next)| (case, first + next)).collect();
                Terminator::Switch { value: t.into(), width: 32, cases, default: first + default }
            }
        };
        kernel.add_block(Name::numbered("b", number), ops, terminator);
    }
    first
}
