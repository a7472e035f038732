//! The operations of each feature. None has undefined behaviour, and none gives a result that depends on a schedule.

use rand::RngExt;

use super::features::Feature;
use super::state::{OWN_WORDS, State, literal};
use crate::generate::{Rng, pick};
use crate::kernel::Opcode::*;
use crate::kernel::{Atomic, BufferId, Collective, Location, Op, Opcode, Operand, Reg};

const ARITHMETIC: [Opcode; 18] =
    [Add, Add, Add, Sub, Sub, Mul, And, Or, Xor, Xor, Shl, Shr, Sar, Min, Max, Minu, Maxu, Andn];
const BIT_COUNTS: [Opcode; 4] = [Popcount, Clz, Ctz, Brev];
const COMPARISONS: [Opcode; 4] = [Lt, Le, Ltu, Leu];

impl State {
    /// Something that a compiler often takes for uniform, rightly or not.
    fn likely_uniform(&self, trip: Reg, rng: &mut Rng) -> Operand {
        let constant = if self.has(Feature::Constants) { self.constant } else { self.uniform };
        pick(rng, &[constant, constant, constant, self.uniform, trip, self.flags[0], self.flags[1]]).into()
    }

    pub fn plain_operation(&self, trip: Reg, ops: &mut Vec<Op>, rng: &mut Rng) {
        let (dest, flag) = (pick(rng, &self.values), pick(rng, &self.flags));
        let (a, b) = (pick(rng, &self.values).into(), self.operand(rng));
        let argument = pick(rng, &self.arguments);
        ops.push(match rng.random_range(0..32) {
            0..3 => Op::binary(self.uniform, pick(rng, &[Add, Xor]), self.uniform, argument),
            3..6 => Op::binary(self.uniform, pick(rng, &[Add, Mul, Shl]), argument, trip),
            6..8 => Op::mov(pick(rng, &[dest, self.uniform]), argument),
            8..10 => Op::binary(flag, pick(rng, &COMPARISONS), a, b),
            10..12 => Op::binary(flag, pick(rng, &[Ltu, Eq]), trip, self.bound),
            12 => Op::binary(flag, Xor, pick(rng, &self.flags), rng.random_range(0..2)),
            13..18 => Op::compute(dest, Select, 32, &[flag.into(), self.operand(rng), b]),
            18 => Op::binary(dest, Add, a, flag),
            19..21 => Op::store(Location::word(self.notes, Operand::Lane), pick(rng, &[a, b])),
            21 => Op::load(dest, Location::word(self.notes, Operand::Lane)),
            22 => Op::compute(flag, Carry, 32, &[a, b, flag.into()]),
            23 => Op::compute(dest, Addc, 32, &[a, b, flag.into()]),
            _ => Op::binary(dest, pick(rng, &ARITHMETIC), a, b),
        });
    }

    /// Adds one to some blocks.
    pub fn operation_of(&self, feature: Feature, trip: Reg, may_meet: bool, ops: &mut Vec<Op>, rng: &mut Rng) {
        match (feature, rng.random_range(0..16)) {
            (Feature::Atomics, 0..2) => self.commuting_atomic(trip, ops, rng),
            (Feature::Atomics, 2) if rng.random_ratio(1, 4) => self.own_atomic(ops, rng),
            (Feature::Collectives, 0..4) if may_meet => self.collective(trip, ops, rng),
            (Feature::Narrow, 0..8) => self.at_width(self.narrow, ops, rng),
            (Feature::Wide, 0..8) => self.at_width((self.wide, 64), ops, rng),
            (Feature::Vectors, 0..8) => self.on_vector(ops, rng),
            (Feature::Floats, 0..6) => self.on_float(ops, rng),
            (Feature::Private, 0..6) => self.own_access(self.private, trip, ops, rng),
            (Feature::Shared, 0..6) => self.own_access(self.shared, trip, ops, rng),
            (Feature::Constants, 0) => self.look_up(trip, ops, rng),
            _ => {}
        }
    }

    /// All lanes change one word, in a way whose order does not matter.
    pub fn commuting_atomic(&self, trip: Reg, ops: &mut Vec<Op>, rng: &mut Rng) {
        let Some(sums) = self.sums else { return };
        let (atomic, index, width) = match rng.random_range(0..24) {
            0..10 => (Atomic::Add, 0, 32),
            10..13 => (Atomic::Sub, 0, 32),
            13..16 => (Atomic::Xor, 1, 32),
            16 => (Atomic::Or, 2, 32),
            17 => (Atomic::And, 3, 32),
            18 => (Atomic::Minu, 4, 32),
            19 => (Atomic::Maxu, 5, 32),
            20 => (Atomic::Min, 6, 32),
            21 => (Atomic::Max, 7, 32),
            _ => (Atomic::Add, 4, 64),
        };
        let value = if rng.random_ratio(1, 6) { self.operand(rng) } else { self.likely_uniform(trip, rng) };
        ops.push(Op::atomic(self.old, atomic, Location { width, ..Location::word(sums, index) }, &[value]));
    }

    /// On the lane's own word, where the old value has one right answer too.
    fn own_atomic(&self, ops: &mut Vec<Op>, rng: &mut Rng) {
        let atomic = pick(rng, &[Atomic::Add, Atomic::Exch, Atomic::Cas]);
        let (at, operands) = (Location::word(self.notes, Operand::Lane), [self.operand(rng), self.operand(rng)]);
        ops.push(Op::atomic(pick(rng, &self.values), atomic, at, &operands[..atomic.arity()]));
    }

    fn collective(&self, trip: Reg, ops: &mut Vec<Op>, rng: &mut Rng) {
        let (mask, t, flag) = (self.mask, self.scratch, pick(rng, &self.flags));
        let (value, kept) = (pick(rng, &self.values), pick(rng, &[self.path, self.values[0], self.uniform]));
        match rng.random_range(0..8) {
            0 | 1 => {
                ops.push(Op::collective(mask, Collective::Ballot, &[flag.into()]));
                ops.push(Op::compute(t, pick(rng, &[Popcount, Ctz, Mov]), 64, &[mask.into()]));
            }
            2 => ops.push(Op::collective(t, Collective::Activemask, &[])),
            3 => ops.push(Op::collective(t, Collective::Readfirst, &[value.into()])),
            4 => ops.push(Op::collective(t, Collective::Readfirst, &[self.likely_uniform(trip, rng)])),
            5 => {
                ops.push(Op::binary(t, Xor, Operand::Lane, pick(rng, &[1, 2, 3, 8])));
                ops.push(Op::collective(t, Collective::Shuffle, &[value.into(), t.into()]));
            }
            // How many of the lanes below this one vote.
            6 => {
                ops.push(Op::collective(mask, Collective::Ballot, &[flag.into()]));
                ops.push(Op::compute(t, Shl, 64, &[u64::MAX.into(), Operand::Lane]));
                ops.push(Op::compute(mask, Andn, 64, &[mask.into(), t.into()]));
                ops.push(Op::compute(t, Popcount, 64, &[mask.into()]));
            }
            // Two steps of a sum over the lanes below.
            _ => {
                for distance in [1, 2] {
                    ops.push(Op::binary(t, Sub, Operand::Lane, distance));
                    ops.push(Op::binary(t, And, t, 31));
                    ops.push(Op::collective(t, Collective::Shuffle, &[value.into(), t.into()]));
                    ops.push(Op::binary(value, Add, value, t));
                }
            }
        }
        ops.push(Op::binary(kept, Add, kept, t));
    }

    fn at_width(&self, (own, width): (Reg, u8), ops: &mut Vec<Op>, rng: &mut Rng) {
        let (value, flag) = (pick(rng, &self.values), pick(rng, &self.flags));
        let other = if width == 64 && rng.random_ratio(1, 4) { rng.random::<u64>().into() } else { self.operand(rng) };
        match rng.random_range(0..16) {
            0 => ops.push(Op::compute(own, pick(rng, &BIT_COUNTS), width, &[pick(rng, &[own, value]).into()])),
            1 | 2 => ops.push(Op::compute(flag, pick(rng, &COMPARISONS), width, &[own.into(), other])),
            3 | 4 => ops.push(Op::compute(own, Select, width, &[flag.into(), own.into(), other])),
            5 | 6 if width == 64 => ops.push(Op::compute(own, Sext, 32, &[other])),
            5 | 6 => {
                ops.push(Op::compute(self.mask, Sext, width, &[own.into()]));
                ops.push(Op::binary(value, pick(rng, &[Add, Mul, Min]), value, self.mask));
            }
            7 => ops.push(Op::compute(own, pick(rng, &[Mulhi, Mulhiu]), width.min(32), &[own.into(), other])),
            8 if width < 32 => {
                let divisor = pick(rng, &[3, 5, 7, 10, 100]).into();
                ops.push(Op::compute(own, pick(rng, &[Div, Divu, Rem, Remu]), width, &[own.into(), divisor]));
            }
            9 | 10 => ops.push(Op::compute(own, pick(rng, &[Add, Xor]), width, &[value.into(), other])),
            _ => ops.push(Op::compute(own, pick(rng, &ARITHMETIC), width, &[own.into(), other])),
        }
    }

    /// One operation on every element, which the writer of LLVM IR makes one on a vector.
    fn on_vector(&self, ops: &mut Vec<Op>, rng: &mut Rng) {
        let (elements, width) = (&self.vector.0, self.vector.1);
        let (element, value) = (pick(rng, elements), pick(rng, &self.values));
        match rng.random_range(0..8) {
            0 => ops.push(Op::binary(value, Add, value, element)),
            1 => ops.push(Op::compute(element, Mov, width, &[self.operand(rng)])),
            2 => {
                let other = pick(rng, elements);
                for (to, from) in [(self.scratch, element), (element, other), (other, self.scratch)] {
                    ops.push(Op::compute(to, Mov, width, &[from.into()]));
                }
            }
            way => {
                let opcode = pick(rng, &[Add, Add, Sub, Mul, And, Or, Xor, Min, Max, Minu, Maxu]);
                let same = self.operand(rng);
                for &element in elements {
                    let other = if way < 5 { same } else { self.operand(rng) };
                    ops.push(Op::compute(element, opcode, width, &[element.into(), other]));
                }
            }
        }
    }

    /// With no fast-math flag, each of these has one right result.
    fn on_float(&self, ops: &mut Vec<Op>, rng: &mut Rng) {
        let ((float, width), t) = (self.float, self.mask);
        let other: Operand = if rng.random() {
            ops.push(Op::binary(t, And, self.operand(rng), pick(rng, &[7, 0xff, 0xffff])));
            ops.push(Op::compute(t, pick(rng, &[Itof, Utof]), width, &[t.into()]));
            t.into()
        } else {
            let number: f32 = pick(rng, &[0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, 4.0, 0.25, 3.0, 100.0]);
            if width == 32 { number.to_bits().into() } else { f64::from(number).to_bits() }.into()
        };
        let (own, flag) = (float.into(), pick(rng, &self.flags));
        ops.push(match rng.random_range(0..12) {
            0 | 1 => Op::compute(flag, pick(rng, &[Flt, Fle, Feq]), width, &[own, other]),
            2 => Op::compute(float, Select, width, &[flag.into(), own, other]),
            3 => Op::compute(float, pick(rng, &[Ffloor, Fceil, Ftrunc, Frint]), width, &[own]),
            4 => Op::compute(float, Fma, width, &[own, other, own]),
            5 => Op::compute(float, pick(rng, &[Fmin, Fmax]), width, &[own, other]),
            _ => Op::compute(float, pick(rng, &[Fadd, Fadd, Fsub, Fmul]), width, &[own, other]),
        });
    }

    /// A load or a store within the lane's own words, at an index that is known only when it runs.
    fn own_access(&self, buffer: Option<BufferId>, trip: Reg, ops: &mut Vec<Op>, rng: &mut Rng) {
        let Some(buffer) = buffer else { return };
        let (width, value) = (pick(rng, &[32, 32, 32, 32, 32, 16, 8, 64]), pick(rng, &self.values));
        let indices = [trip.into(), value.into(), self.likely_uniform(trip, rng), literal(rng).into()];
        let index = pick(rng, &indices);
        ops.push(Op::binary(self.scratch, And, index, OWN_WORDS * 32 / u64::from(width) - 1));
        let at = self.own_place(buffer, self.scratch.into(), width, ops);
        if rng.random() {
            ops.push(Op::store(at, self.operand(rng)));
        } else {
            ops.push(Op::load(self.scratch, at));
            ops.push(Op::binary(value, Add, value, self.scratch));
        }
    }

    /// Where the index is taken for uniform, this becomes a scalar load.
    fn look_up(&self, trip: Reg, ops: &mut Vec<Op>, rng: &mut Rng) {
        let Some(table) = self.table else { return };
        ops.push(Op::binary(self.scratch, And, self.likely_uniform(trip, rng), 3));
        ops.push(Op::load(pick(rng, &[self.uniform, self.values[1]]), Location::word(table, self.scratch)));
    }
}
