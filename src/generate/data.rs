//! Random data operations and conditions, free of undefined behaviour and of races.

use rand::RngExt;

use super::{Rng, pick};
use crate::kernel::{
    ArgValue, Argument, Buffer, BufferId, Dimensions, Interface, Kernel, LaunchValue, Location, Name, Op, Opcode,
    Operand, Reg, Size, Space,
};

/// The registers and memory that every random kernel has.
pub struct Data {
    /// The lane, or in a block the thread.
    pub id: Operand,
    input: BufferId,
    out: BufferId,
    notes: BufferId,
    pub arguments: [Operand; 2],
    /// A hash of the blocks that the lane has been through.
    pub path: Reg,
    pub values: [Reg; 3],
    /// Computed from the arguments alone, so it differs between lanes only where their paths do.
    uniform: Reg,
    /// Truth values, which outlive the block that sets them.
    flags: [Reg; 2],
    pub scratch: Reg,
    /// Out of 8, how many conditions are uniform.
    uniformity: u32,
}

const ARITHMETIC: [Opcode; 16] = {
    use Opcode::*;
    [Add, Add, Add, Sub, Sub, Mul, And, Or, Xor, Xor, Shl, Shr, Sar, Minu, Max, Andn]
};
const COMPARISONS: [Opcode; 4] = [Opcode::Lt, Opcode::Le, Opcode::Ltu, Opcode::Leu];

fn literal(rng: &mut Rng) -> u64 {
    match rng.random_range(0..8) {
        0 => rng.random::<u32>().into(),
        1 => pick(rng, &[0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 0xff, 0x1_0000]),
        _ => rng.random_range(0..16),
    }
}

impl Data {
    /// An empty kernel, and what it can compute with.
    pub fn new(lanes: u32, rng: &mut Rng) -> (Kernel, Data) {
        Data::over(Interface::new("k", lanes), rng)
    }

    pub fn for_block(lanes: u32, block: Dimensions, rng: &mut Rng) -> (Kernel, Data) {
        let mut interface = Interface::new("k", lanes);
        interface.set_block(block);
        let (mut kernel, data) = Data::over(interface, rng);
        let id = kernel.interface.launch_operand(LaunchValue::ThreadNumber);
        (kernel, Data { id, ..data })
    }

    fn over(mut interface: Interface, rng: &mut Rng) -> (Kernel, Data) {
        let mut buffer = |name: &str, space| interface.buffers.push(Buffer::new(name, space, Size::WordsPerLane(1)));
        let (out, notes, input) =
            (buffer("out", Space::Global), buffer("notes", Space::Global), buffer("in", Space::Input));
        let range = pick(rng, &[0xff, 0xffff, u32::MAX]);
        interface.buffers[input].initial = (0..interface.threads()).map(|_| rng.random::<u32>() & range).collect();
        let mut argument =
            |name: &str| interface.arguments.push(Argument::new(name, 32, ArgValue::Uniform(literal(rng))));
        let arguments = [argument("a"), argument("b")].map(Operand::Arg);
        let mut kernel = Kernel::new(interface);
        let mut register = |name: &str| kernel.add_register(Name::from(name));
        let data = Data {
            id: Operand::Lane,
            input,
            out,
            notes,
            arguments,
            path: register("path"),
            values: ["x", "y", "z"].map(&mut register),
            uniform: register("u"),
            flags: ["f", "g"].map(&mut register),
            scratch: register("t"),
            uniformity: pick(rng, &[0, 1, 2, 4]),
        };
        (kernel, data)
    }

    pub fn prologue(&self, ops: &mut Vec<Op>) {
        ops.push(Op::load(self.values[0], Location::word(self.input, self.id)));
        ops.push(Op::binary(self.values[1], Opcode::Add, self.values[1], self.id));
    }

    pub fn epilogue(&self, ops: &mut Vec<Op>) {
        let [x, y, z] = self.values;
        for (opcode, value) in [(Opcode::Xor, x), (Opcode::Add, y), (Opcode::Xor, z), (Opcode::Add, self.uniform)] {
            ops.push(Op::binary(self.path, opcode, self.path, value));
        }
        ops.push(Op::store(Location::word(self.out, self.id), self.path));
    }

    /// Folds block `number` into the path, and adds a few operations.
    pub fn body(&self, number: usize, ops: &mut Vec<Op>, rng: &mut Rng) {
        ops.push(Op::binary(self.path, Opcode::Mul, self.path, 0x0100_0193));
        ops.push(Op::binary(self.path, Opcode::Add, self.path, number as u64 + 1));
        for _ in 0..rng.random_range(0..3) {
            self.operation(ops, rng);
        }
    }

    fn operand(&self, rng: &mut Rng) -> Operand {
        match rng.random_range(0..12) {
            0..5 => pick(rng, &self.values).into(),
            5 => self.id,
            6 => self.path.into(),
            7 => self.uniform.into(),
            8 => pick(rng, &self.arguments),
            _ => literal(rng).into(),
        }
    }

    fn uniform_operand(&self, rng: &mut Rng) -> Operand {
        if rng.random() { pick(rng, &self.arguments) } else { literal(rng).into() }
    }

    fn operation(&self, ops: &mut Vec<Op>, rng: &mut Rng) {
        let (dest, flag) = (pick(rng, &self.values), pick(rng, &self.flags));
        let (a, b) = (pick(rng, &self.values).into(), self.operand(rng));
        ops.push(match rng.random_range(0..64) {
            0..6 => Op::binary(
                self.uniform,
                pick(rng, &[Opcode::Add, Opcode::Xor]),
                self.uniform,
                self.uniform_operand(rng),
            ),
            6..11 => Op::binary(flag, pick(rng, &COMPARISONS), a, b),
            11..17 => Op::compute(dest, Opcode::Select, 32, &[flag.into(), a, b]),
            17..19 => Op::store(Location::word(self.notes, self.id), a),
            19 => Op::load(dest, Location::word(self.notes, self.id)),
            20 => Op::compute(flag, Opcode::Carry, 32, &[a, b, flag.into()]),
            21 => Op::compute(dest, Opcode::Addc, 32, &[a, b, flag.into()]),
            _ => Op::binary(dest, pick(rng, &ARITHMETIC), a, b),
        });
    }

    /// A register that holds 0 or 1.
    pub fn condition(&self, ops: &mut Vec<Op>, rng: &mut Rng) -> Reg {
        let (flag, t) = (pick(rng, &self.flags), self.scratch);
        let test = if rng.random_ratio(self.uniformity, 8) {
            let left = pick(rng, &[self.arguments[0], self.arguments[1], self.uniform.into()]);
            Op::compute(
                flag,
                pick(rng, &COMPARISONS[2..]),
                pick(rng, &[32, 32, 32, 64]),
                &[left, self.uniform_operand(rng)],
            )
        } else {
            match rng.random_range(0..16) {
                // Whatever an earlier block left there.
                0 => return flag,
                1..3 => Op::binary(flag, pick(rng, &COMPARISONS), pick(rng, &self.values), self.operand(rng)),
                3..5 => {
                    ops.push(Op::binary(t, Opcode::And, self.id, rng.random_range(1..8)));
                    Op::binary(flag, pick(rng, &[Opcode::Eq, Opcode::Ne]), t, 0)
                }
                _ => {
                    self.noise(3, ops, rng);
                    Op::binary(flag, Opcode::Ltu, t, pick(rng, &[1, 2, 2, 2, 3]))
                }
            }
        };
        ops.push(test);
        flag
    }

    /// Leaves bits in the scratch register that change from lane to lane and from trip to trip.
    pub fn noise(&self, mask: u64, ops: &mut Vec<Op>, rng: &mut Rng) {
        let t = self.scratch;
        ops.push(Op::binary(
            t,
            Opcode::Add,
            self.path,
            pick(rng, &[self.values[0].into(), self.values[1].into(), self.id]),
        ));
        if rng.random() {
            ops.push(Op::binary(t, Opcode::Shr, t, rng.random_range(1..4)));
        }
        ops.push(Op::binary(t, Opcode::And, t, mask));
    }
}
