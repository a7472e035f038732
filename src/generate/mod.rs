//! Kernels from a seed. Kernel number i of a seed depends on nothing else, so any thread, shard or
//! resumed run makes the same one.

mod block;
mod data;
mod dress;
pub mod exhaustive;
mod lean;
pub mod mutants;
pub mod rich;
pub mod shader;
mod shape;
mod sync;

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

pub use block::keep_plain_barriers;
pub use dress::dress;
pub use lean::lean;
pub use shape::Shape;

use crate::kernel::Kernel;

/// Its stream is fixed for good, which saved campaigns rely on.
pub type Rng = rand_pcg::Pcg64Mcg;

/// The generator for item `index` of `seed`.
pub fn rng(seed: u64, index: u64) -> Rng {
    Rng::seed_from_u64(Rng::seed_from_u64(seed).random::<u64>() ^ index)
}

/// One of `items`, which is not empty.
pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.random_range(0..items.len())]
}

/// A kind of random kernel. All but `Sync` terminate, are free of races, and store each lane's path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Family {
    /// Nested `if`, `else`, `while` and `do`.
    Structured,
    /// Any graph whose cycles have one entry.
    Reducible,
    /// Graphs with a cycle that has several entries. They have at least four blocks.
    Irreducible,
    /// All of those, sometimes with switches and calls.
    #[default]
    Mixed,
    /// Locks, flags, tickets and barriers, some of them wrong. Deadlocks are to be expected.
    Sync,
    /// Reducible graphs with ballots and other operations that read the active mask.
    Convergent,
    /// Several warps that exchange values through shared memory, across barriers.
    Block,
    /// All that structured shaders allow: `break`, `continue` and `return` from any depth, switches that fall through,
    /// calls, subgroup operations and barriers.
    Shader,
}

/// Any lane count, with the usual ones and the tiny ones more often.
pub fn random_lanes(rng: &mut Rng) -> u32 {
    match rng.random_range(0..10) {
        0..3 => 32,
        3 => 64,
        4..6 => rng.random_range(2..=8),
        _ => rng.random_range(1..=64),
    }
}

/// A kernel of up to `blocks` blocks. A `Sync` kernel has as many as its protocol needs.
pub fn random_kernel(family: Family, blocks: usize, lanes: Option<u32>, rng: &mut Rng) -> Kernel {
    if family == Family::Sync {
        return sync::kernel(lanes, rng);
    }
    if family == Family::Block {
        return block::kernel(blocks, lanes, rng);
    }
    if family == Family::Shader {
        return shader::kernel(blocks.max(1), lanes, None, rng);
    }
    if family == Family::Convergent {
        let mut kernel = random_kernel(pick(rng, &[Family::Structured, Family::Reducible]), blocks, lanes, rng);
        lean::add_ballots(&mut kernel, rng);
        return kernel;
    }
    let lanes = lanes.unwrap_or_else(|| random_lanes(rng));
    let blocks = blocks.max(1);
    let size = rng.random_range(blocks.div_ceil(4)..=blocks).max(rng.random_range(1..=blocks));
    let shape = |rng: &mut Rng, size: usize| match (family, rng.random_range(0..10)) {
        (Family::Structured, _) | (Family::Mixed, 0..3) => Shape::structured(size, rng),
        (Family::Irreducible, _) => Shape::irreducible(size.max(4), rng),
        (Family::Mixed, 6..) if size >= 4 => Shape::irreducible(size, rng),
        _ => Shape::reducible(size, rng),
    };
    if family != Family::Mixed {
        return dress(&shape(rng, size), lanes, rng);
    }
    let subroutine = (size >= 6 && rng.random_ratio(1, 8)).then(|| rng.random_range(1..=size / 3));
    let mut main = shape(rng, size - subroutine.unwrap_or(0));
    if rng.random_ratio(1, 6) {
        main.widen_branches(rng);
    }
    dress::with_subroutine(&main, subroutine.map(|size| shape(rng, size)).as_ref(), lanes, rng)
}
