//! The registers and memory of a rich kernel: how they start, what a block does with them, and how they end up in `out`.

use rand::RngExt;

use super::features::{Feature, Features};
use crate::generate::{Rng, pick};
use crate::kernel::Opcode::{Add, And, Fadd, Itof, Mul, Select, Shr, Xor};
use crate::kernel::{
    ArgValue, Argument, Buffer, BufferId, Interface, Kernel, Location, Name, Op, Opcode, Operand, Reg, Size, Space,
};

/// The words that each lane has to itself in private and in shared memory.
pub const OWN_WORDS: u64 = 4;
/// The first values of `sums`. Each word has one kind of atomic, and the last two are one of 64 bits.
const SUMS: [u32; 10] = [0, 0, 0, u32::MAX, u32::MAX, 0, 100, 0, 0, 0];

pub struct State {
    input: BufferId,
    out: BufferId,
    pub notes: BufferId,
    /// Read at indices that are often uniform.
    pub table: Option<BufferId>,
    pub sums: Option<BufferId>,
    pub private: Option<BufferId>,
    pub shared: Option<BufferId>,
    pub arguments: [Operand; 2],
    /// A hash of some of the blocks that the lane has been through.
    pub path: Reg,
    pub values: [Reg; 2],
    /// Computed from arguments and counters, so it differs between lanes only where their paths do.
    pub uniform: Reg,
    /// Only ever given literals.
    pub constant: Reg,
    pub flags: [Reg; 2],
    /// The lane's number and an argument, both below 4. Neither ever changes.
    pub low: Reg,
    pub bound: Reg,
    /// These five are dead between blocks. Nothing ever reads `old`, the result of atomics that commute.
    pub scratch: Reg,
    pub condition: Reg,
    pub test: Reg,
    pub mask: Reg,
    pub old: Reg,
    /// Each with its width.
    pub narrow: (Reg, u8),
    pub wide: Reg,
    pub float: (Reg, u8),
    pub vector: (Vec<Reg>, u8),
    /// Values of 64 bits that live from the entry to the exit, and whether they differ by lane.
    ballast: (Vec<Reg>, bool),
    pub features: Vec<Feature>,
    /// Of 8 blocks, how many add themselves to the path, do other work, and set a constant.
    hashing: u32,
    working: u32,
    setting: u32,
}

pub fn literal(rng: &mut Rng) -> u64 {
    match rng.random_range(0..12) {
        0 => rng.random::<u32>().into(),
        1 => pick(rng, &[0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 0xff, 0xffff, 0xff_ffff, 0x1_0000]),
        _ => rng.random_range(0..16),
    }
}

impl State {
    /// An empty kernel, and what it can compute with.
    pub fn new(lanes: u32, features: &Features, rng: &mut Rng) -> (Kernel, State) {
        let mut interface = Interface::new("k", lanes);
        let mut buffer = |name: &str, space, size| interface.buffers.push(Buffer::new(name, space, size));
        let [out, notes] = ["out", "notes"].map(|name| buffer(name, Space::Global, Size::WordsPerLane(1)));
        let input = buffer("in", Space::Input, Size::WordsPerLane(1));
        let mut buffer_for = |feature, name, space, size| features.has(feature).then(|| buffer(name, space, size));
        let table = buffer_for(Feature::Constants, "table", Space::Constant, Size::Bytes(16));
        let sums = buffer_for(Feature::Atomics, "sums", Space::Global, Size::Bytes(4 * SUMS.len() as u64));
        let private = buffer_for(Feature::Private, "stack", Space::Private, Size::Bytes(4 * OWN_WORDS));
        let shared = buffer_for(Feature::Shared, "tile", Space::Shared, Size::WordsPerLane(OWN_WORDS as _));
        let range = pick(rng, &[0xff, 0xffff, u32::MAX]);
        interface.buffers[input].initial = (0..lanes).map(|_| rng.random::<u32>() & range).collect();
        for (buffer, words) in [(table, &[3, 5, 8, 13][..]), (sums, &SUMS)] {
            if let Some(buffer) = buffer {
                interface.buffers[buffer].initial = words.to_vec();
            }
        }
        let mut argument = |name| interface.arguments.push(Argument::new(name, 32, ArgValue::Uniform(literal(rng))));
        let arguments = [argument("a"), argument("b")].map(Operand::Arg);

        let mut kernel = Kernel::new(interface);
        let mut several = |stem, count| (0..count).map(|at| kernel.add_register(Name::numbered(stem, at))).collect();
        let elements = if features.has(Feature::Vectors) { pick(rng, &[2, 2, 3, 4]) } else { 0 };
        let vector = (several("vec", elements), pick(rng, &[32, 32, 16, 16, 8]));
        // A wave of gfx9 has about 100 scalar registers, and 128 vector registers in a block of 1,024 threads.
        let ballast = match (features.has(Feature::Spills), rng.random_ratio(1, 3)) {
            (false, _) => (Vec::new(), false),
            (true, false) => (several("keep", rng.random_range(38..56)), false),
            (true, true) => (several("keep", rng.random_range(60..70)), true),
        };
        let mut register = |name: &str| kernel.add_register(name);
        let state = State {
            input,
            out,
            notes,
            table,
            sums,
            private,
            shared,
            arguments,
            path: register("path"),
            values: ["x", "y"].map(&mut register),
            uniform: register("u"),
            constant: register("k"),
            flags: ["f", "g"].map(&mut register),
            low: register("low"),
            bound: register("bound"),
            scratch: register("t"),
            condition: register("c"),
            test: register("more"),
            mask: register("mask"),
            old: register("old"),
            narrow: (register("h"), pick(rng, &[8, 8, 16, 16, 16, 24])),
            wide: register("w"),
            float: (register("r"), pick(rng, &[32, 32, 64])),
            vector,
            ballast,
            features: features.list().to_vec(),
            hashing: pick(rng, &[1, 2, 3, 5, 8]),
            working: pick(rng, &[1, 2, 3, 5]),
            setting: if features.has(Feature::Constants) { pick(rng, &[2, 4, 6]) } else { 0 },
        };
        (kernel, state)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn operand(&self, rng: &mut Rng) -> Operand {
        match rng.random_range(0..12) {
            0..3 => pick(rng, &self.values).into(),
            3 => Operand::Lane,
            4 => self.path.into(),
            5 | 6 => self.uniform.into(),
            7 | 8 => pick(rng, &self.arguments),
            9 if self.has(Feature::Constants) => self.constant.into(),
            _ => literal(rng).into(),
        }
    }

    pub fn prologue(&self, ops: &mut Vec<Op>, rng: &mut Rng) {
        let [x, y] = self.values;
        ops.push(Op::load(x, Location::word(self.input, Operand::Lane)));
        ops.push(Op::mov(y, pick(rng, &[Operand::Lane, Operand::Lane, self.arguments[0]])));
        ops.push(Op::binary(self.low, And, Operand::Lane, 3));
        ops.push(Op::binary(self.bound, And, self.arguments[1], 3));
        for flag in self.flags {
            if rng.random() {
                ops.push(Op::binary(flag, Opcode::Ltu, self.low, rng.random_range(1..4)));
            }
        }
        for buffer in [self.private, self.shared].into_iter().flatten() {
            for word in 0..OWN_WORDS {
                let at = self.own_place(buffer, word.into(), 32, ops);
                ops.push(Op::store(at, self.operand(rng)));
            }
        }
        if self.has(Feature::Floats) {
            let (float, width) = self.float;
            ops.push(Op::binary(self.scratch, And, pick(rng, &[x.into(), self.arguments[0]]), 0xff));
            ops.push(Op::compute(float, Itof, width, &[self.scratch.into()]));
        }
        for &element in &self.vector.0 {
            ops.push(Op::compute(element, Opcode::Mov, self.vector.1, &[self.operand(rng)]));
        }
        // Each comes of the last, which is stored. So none can be computed later, where it is used.
        let mut last = if self.ballast.1 { x.into() } else { self.arguments[0] };
        for (position, &value) in self.ballast.0.iter().enumerate() {
            ops.push(match position % 2 {
                0 => Op::compute(value, Add, 64, &[last, rng.random::<u64>().into()]),
                _ => Op::compute(value, Xor, 64, &[last, rng.random::<u64>().into()]),
            });
            last = value.into();
        }
        if !self.ballast.0.is_empty() {
            ops.push(Op::compute(self.mask, Shr, 64, &[last, 16.into()]));
            ops.push(Op::store(Location::word(self.notes, Operand::Lane), self.mask));
        }
    }

    /// Element `index` among the lane's own words of `buffer`, which has to lie within them.
    pub fn own_place(&self, buffer: BufferId, index: Operand, width: u8, ops: &mut Vec<Op>) -> Location {
        if Some(buffer) == self.private {
            return Location { width, ..Location::word(buffer, index) };
        }
        ops.push(Op::binary(self.mask, Mul, Operand::Lane, OWN_WORDS * 32 / u64::from(width)));
        ops.push(Op::binary(self.mask, Add, self.mask, index));
        Location { width, ..Location::word(buffer, self.mask) }
    }

    fn fold(&self, value: impl Into<Operand>, ops: &mut Vec<Op>) {
        ops.push(Op::binary(self.path, Mul, self.path, 33));
        ops.push(Op::binary(self.path, Add, self.path, value));
    }

    fn fold_wide(&self, value: Reg, ops: &mut Vec<Op>) {
        ops.push(Op::compute(self.mask, Shr, 64, &[value.into(), 32.into()]));
        ops.push(Op::binary(self.path, Xor, self.path, self.mask));
        self.fold(value, ops);
    }

    /// The operations of block `number`. `trip` changes from trip to trip. Lanes work together only if they `may_meet`.
    pub fn body(&self, number: usize, trip: Reg, may_meet: bool, ops: &mut Vec<Op>, rng: &mut Rng) {
        if rng.random_ratio(self.hashing, 8) {
            self.fold(number as u64 + 1, ops);
        }
        while rng.random_ratio(self.working, 10) {
            self.plain_operation(trip, ops, rng);
        }
        for &feature in &self.features {
            self.operation_of(feature, trip, may_meet, ops, rng);
        }
        if rng.random_ratio(self.setting, 8) {
            ops.push(Op::mov(self.constant, rng.random_range(0..4)));
        }
        if rng.random_ratio(self.setting, 24) {
            ops.push(Op::mov(pick(rng, &self.values), pick(rng, &self.arguments)));
        }
        if rng.random_ratio(self.setting, 12) {
            ops.push(Op::mov(pick(rng, &self.flags), rng.random_range(0..2)));
        }
    }

    /// The operations of an exit, which first use what the blocks before it have left, and then store all results.
    pub fn last_body(&self, number: usize, trip: Reg, ops: &mut Vec<Op>, rng: &mut Rng) {
        if self.has(Feature::Atomics) && rng.random_ratio(3, 4) {
            self.commuting_atomic(trip, ops, rng);
        }
        for &feature in &self.features {
            self.operation_of(feature, trip, true, ops, rng);
        }
        // A value that no exit reads has fewer phis, and those are what differs between kernels.
        for value in [self.values[0], self.values[1], self.uniform, self.constant] {
            if rng.random_ratio(2, 3) {
                ops.push(Op::binary(self.path, pick(rng, &[Add, Xor]), self.path, value));
            }
        }
        for flag in self.flags {
            if rng.random() {
                ops.push(Op::compute(self.scratch, Select, 32, &[flag.into(), 64.into(), self.operand(rng)]));
                ops.push(Op::binary(self.path, Add, self.path, self.scratch));
            }
        }
        self.fold_features(ops, rng);
        ops.push(Op::binary(self.path, Add, self.path, number as u64));
        ops.push(Op::store(Location::word(self.out, Operand::Lane), self.path));
    }

    fn fold_features(&self, ops: &mut Vec<Op>, rng: &mut Rng) {
        if self.has(Feature::Narrow) {
            self.fold(self.narrow.0, ops);
        }
        if self.has(Feature::Wide) {
            self.fold_wide(self.wide, ops);
        }
        if self.has(Feature::Floats) {
            // Adding zero leaves no negative one.
            let (float, width) = self.float;
            ops.push(Op::compute(float, Fadd, width, &[float.into(), 0.into()]));
            self.fold_wide(float, ops);
        }
        for &element in &self.vector.0 {
            self.fold(element, ops);
        }
        for buffer in [self.private, self.shared].into_iter().flatten() {
            let at = self.own_place(buffer, pick(rng, &[self.low, self.bound]).into(), 32, ops);
            ops.push(Op::load(self.scratch, at));
            self.fold(self.scratch, ops);
        }
        if !self.ballast.0.is_empty() {
            ops.push(Op::compute(self.mask, Opcode::Mov, 64, &[self.path.into()]));
            for (position, &value) in self.ballast.0.iter().rev().enumerate() {
                let opcode = if position % 2 == 0 { Add } else { Xor };
                ops.push(Op::compute(self.mask, opcode, 64, &[self.mask.into(), value.into()]));
            }
            self.fold(self.mask, ops);
            self.fold_wide(self.mask, ops);
        }
    }
}
