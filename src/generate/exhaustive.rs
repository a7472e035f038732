//! Every graph of a given size, up to renaming.
//!
//! A block exits, jumps, or branches to two different ordered targets. Every block can be reached, and
//! can reach an exit. Blocks are numbered in the order in which a breadth-first search first names them,
//! which is the same for graphs that differ only in their names, and so gives each graph once.

use rand::RngExt;

use super::{Rng, Shape};
use crate::kernel::{Buffer, Interface, Kernel, Location, Name, Op, Opcode, Operand, Size, Space, Terminator};

/// The graphs are listed in memory, and there are hundreds of millions with one more block.
pub const MOST_BLOCKS: usize = 7;

/// For each block, a bit for each of its two targets, or 0 for none.
type Edges = [[u8; 2]; MOST_BLOCKS];

pub struct Exhaustive {
    blocks: usize,
    /// Four bits for each target: one more than its number, or 0.
    graphs: Vec<u64>,
}

impl Exhaustive {
    /// `blocks` is 1 to [`MOST_BLOCKS`].
    pub fn new(blocks: usize) -> Exhaustive {
        let mut all = Exhaustive { blocks, graphs: Vec::new() };
        all.extend(&mut Edges::default(), 0, 1);
        all
    }

    /// Tries each target for edge number `edge`, where `named` blocks have been named so far.
    fn extend(&mut self, edges: &mut Edges, edge: usize, named: usize) {
        let (block, side) = (edge / 2, edge % 2);
        if block == named {
            if named == self.blocks && can_all_exit(&edges[..named]) {
                let number = |target: u8| u64::from(u8::BITS - target.leading_zeros());
                self.graphs.push(edges.as_flattened().iter().rev().fold(0, |all, &target| all << 4 | number(target)));
            }
            return;
        }
        edges[block][side..].fill(0);
        self.extend(edges, 2 * block + 2, named);
        for target in 0..self.blocks.min(named + 1) {
            if side == 0 || edges[block][0] != 1 << target {
                edges[block][side] = 1 << target;
                self.extend(edges, edge + 1, named.max(target + 1));
            }
        }
    }

    pub fn count(&self) -> u64 {
        self.graphs.len() as u64
    }

    pub fn shape(&self, index: u64) -> Option<Shape> {
        let packed = *self.graphs.get(usize::try_from(index).ok()?)?;
        let target = |edge: usize| ((packed >> (4 * edge)) as usize & 0xf).checked_sub(1);
        Some(Shape((0..self.blocks).map(|block| (2 * block..2 * block + 2).filter_map(target).collect()).collect()))
    }
}

fn can_all_exit(edges: &[[u8; 2]]) -> bool {
    let widen = |known: u8| {
        let leads_out = |&block: &usize| edges[block][0] == 0 || (edges[block][0] | edges[block][1]) & known != 0;
        (0..edges.len()).filter(leads_out).fold(known, |known, block| known | 1 << block)
    };
    edges.iter().fold(0, |known, _| widen(known)).count_ones() as usize == edges.len()
}

/// The plainest kernel of a shape, in which any lane can take any path.
///
/// A lane's nth branch reads bit n of its input word. A 0 takes the side that is nearer to an exit,
/// so the kernel ends on every input.
pub fn steered_by_input(shape: &Shape, lanes: u32, rng: &mut Rng) -> Kernel {
    let mut interface = Interface::new("k", lanes);
    let [out, input] = [("out", Space::Global), ("in", Space::Input)]
        .map(|(name, space)| interface.buffers.push(Buffer::new(name, space, Size::WordsPerLane(1))));
    interface.buffers[input].initial = (0..lanes).map(|_| rng.random_range(0..64)).collect();
    let mut kernel = Kernel::new(interface);
    let [path, turns, bit] = ["path", "n", "c"].map(|name| kernel.add_register(name));
    let distances = shape.distances_to_exit(&shape.cfg());
    for (block, successors) in shape.0.iter().enumerate() {
        let mut ops = Vec::with_capacity(8);
        ops.extend([Op::binary(path, Opcode::Mul, path, 11), Op::binary(path, Opcode::Add, path, block as u64 + 1)]);
        let terminator = match successors[..] {
            [] => {
                ops.push(Op::store(Location::word(out, Operand::Lane), path));
                Terminator::Exit
            }
            [next] => Terminator::Jump(next.into()),
            [taken, not_taken, ..] => {
                ops.extend([
                    Op::load(bit, Location::word(input, Operand::Lane)),
                    Op::compute(bit, Opcode::Shr, 64, &[bit.into(), turns.into()]),
                    Op::binary(turns, Opcode::Add, turns, 1),
                    if distances[taken] < distances[not_taken] {
                        Op::binary(bit, Opcode::Andn, 1, bit)
                    } else {
                        Op::binary(bit, Opcode::And, bit, 1)
                    },
                ]);
                Terminator::branch(bit, taken.into(), not_taken.into())
            }
        };
        kernel.add_block(Name::numbered("b", block), ops, terminator);
    }
    kernel
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::analysis::Cycles;

    #[test]
    fn the_counts_are_the_known_ones() {
        let counts = [1, 2, 3, 4, 5].map(|blocks| {
            let all = Exhaustive::new(blocks);
            let shapes: BTreeSet<Shape> = (0..).map_while(|index| all.shape(index)).collect();
            assert_eq!(shapes.len() as u64, all.count());
            (shapes.len(), shapes.iter().filter(|shape| Cycles::of(&shape.cfg()).is_irreducible()).count())
        });
        assert_eq!(counts, [(1, 0), (3, 0), (32, 0), (565, 24), (13_931, 1_808)]);
    }
}
