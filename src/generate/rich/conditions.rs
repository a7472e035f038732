//! The conditions of branches.

use rand::RngExt;

use super::features::{Feature, Features};
use super::state::State;
use crate::generate::{Rng, pick};
use crate::kernel::Opcode::{Add, And, Eq, Leu, Lt, Ltu, Ne, Or, Shr, Xor};
use crate::kernel::{Collective, Op, Operand, Reg};

/// What a condition depends on.
#[derive(Clone, Copy)]
enum Cause {
    /// The lane alone.
    Lane,
    /// The lane and the trip, as in a loop that lanes leave one by one.
    LaneAndTrip,
    /// The lane's path and its input.
    Noise,
    Argument,
    /// The trip and an argument.
    Trip,
    /// The constant that some earlier block has left.
    Constant,
    /// Whatever an earlier block or trip left in a flag.
    OldFlag,
    /// The same, by way of a number.
    FlagAsNumber,
    BothFlags,
    Literal,
    Vote,
}

pub struct Conditions {
    /// Each as often as it is to come.
    causes: Vec<Cause>,
    /// Of 8, how many are kept in a flag. The fewer, the longer a flag lives.
    kept: u32,
}

impl Conditions {
    pub fn draw(features: &Features, rng: &mut Rng) -> Conditions {
        use Cause::*;
        let uniform_loops = if features.has(Feature::UniformLoops) { 2 } else { 1 };
        let weights = [
            (Lane, 2),
            (LaneAndTrip, 2 * uniform_loops),
            (Noise, 3 / uniform_loops),
            (Argument, uniform_loops),
            (Trip, uniform_loops),
            (Constant, features.has(Feature::Constants).into()),
            (OldFlag, 3),
            (FlagAsNumber, 1),
            (BothFlags, 1),
            (Literal, 1),
            (Vote, features.has(Feature::Collectives).into()),
        ];
        let mut causes = vec![Lane, LaneAndTrip, LaneAndTrip, Noise, Noise];
        for (cause, weight) in weights {
            causes.extend(std::iter::repeat_n(cause, weight * pick(rng, &[0, 1, 1, 2, 3])));
        }
        Conditions { causes, kept: pick(rng, &[1, 2, 4, 8]) }
    }

    /// Something that is 0 or 1. `trip` changes from trip to trip. Lanes vote only if they `may_meet`.
    pub fn any(&self, state: &State, trip: Reg, may_meet: bool, ops: &mut Vec<Op>, rng: &mut Rng) -> Operand {
        let flag = if rng.random_ratio(self.kept, 8) { pick(rng, &state.flags) } else { state.condition };
        let t = state.scratch;
        let (equality, argument) = (pick(rng, &[Eq, Ne]), pick(rng, &state.arguments));
        let test = match pick(rng, &self.causes) {
            Cause::Lane if rng.random() => {
                Op::binary(flag, pick(rng, &[Ltu, Eq, Ne]), state.low, rng.random_range(1..4))
            }
            Cause::Lane => {
                ops.push(Op::binary(t, And, Operand::Lane, rng.random_range(1..8)));
                Op::binary(flag, equality, t, 0)
            }
            Cause::LaneAndTrip => Op::binary(flag, pick(rng, &[Eq, Ne, Ltu, Leu]), state.low, trip),
            Cause::Argument => {
                ops.push(Op::binary(t, And, argument, 1 << rng.random_range(0..4)));
                Op::binary(flag, equality, t, 0)
            }
            Cause::Trip => {
                ops.push(Op::binary(t, Add, trip, argument));
                ops.push(Op::binary(t, And, t, rng.random_range(1..4)));
                Op::binary(flag, equality, t, 0)
            }
            Cause::Constant => Op::binary(flag, pick(rng, &[Eq, Ne, Lt]), state.constant, rng.random_range(0..3)),
            Cause::OldFlag => return pick(rng, &state.flags).into(),
            Cause::FlagAsNumber => Op::binary(flag, equality, pick(rng, &state.flags), 0),
            Cause::BothFlags => Op::binary(flag, pick(rng, &[And, Or, Xor]), state.flags[0], state.flags[1]),
            Cause::Literal => return rng.random_range(0..2).into(),
            Cause::Vote if may_meet => {
                ops.push(Op::collective(state.mask, Collective::Ballot, &[pick(rng, &state.flags).into()]));
                Op::compute(flag, equality, 64, &[state.mask.into(), 0.into()])
            }
            Cause::Noise | Cause::Vote => {
                ops.push(Op::binary(t, Add, pick(rng, &[state.path, trip]), pick(rng, &state.values)));
                if rng.random() {
                    ops.push(Op::binary(t, Shr, t, rng.random_range(1..4)));
                }
                ops.push(Op::binary(t, And, t, 3));
                Op::binary(flag, Ltu, t, pick(rng, &[1, 2, 2, 3]))
            }
        };
        ops.push(test);
        flag.into()
    }
}
