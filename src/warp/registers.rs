//! The register file, stored lane by lane so that one SIMD instruction serves eight lanes.
//!
//! The low 32 bits of a register fill one row. Upper halves and partly undefined values are rare,
//! and live in tables that exist only once they are needed.

use index_vec::{IndexVec, index_vec};

use super::{Mask, Value, pointer_to};
use crate::kernel::{ArgValue, BufferId, Dest, Interface, Opcode, Operand, Seat, WarpReg, low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(32))]
pub(super) struct Row(pub [u32; 64]);

/// The lanes in which a register holds more than its row says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Flags {
    /// Has bits in `upper`.
    pub wide: Mask,
    /// Has an undefined bit. All are, unless the lane is also `partial`.
    pub tainted: Mask,
    /// Has its undefined bits in `shadows`.
    pub partial: Mask,
    pub poison: Mask,
}

/// What registers hold before they are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Zero,
    Undefined,
}

/// Entries of `upper` and `shadows` that no flag points to are 0, so that equal files are equal structs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub(super) warp: IndexVec<WarpReg, Value>,
    pub(super) flags: Vec<Flags>,
    /// The lane registers, then the arguments.
    pub(super) rows: Vec<Row>,
    pub(super) upper: Vec<Row>,
    shadows: Vec<[u64; 64]>,
    pub(super) first_argument: usize,
    /// Of each buffer, up to the last that has one.
    skews: Vec<u32>,
}

impl Registers {
    /// Those of the warp at `seat`. The counts are of lane registers and of warp registers.
    pub fn new(interface: &Interface, seat: Seat, counts: (usize, usize), start: Start) -> Registers {
        let (lane_registers, warp_registers) = counts;
        let undefined = start == Start::Undefined;
        let count = lane_registers + interface.arguments.len();
        let tainted = if undefined { Mask(u64::MAX) } else { Mask::NONE };
        let mut registers = Registers {
            warp: index_vec![if undefined { Value::UNDEFINED } else { Value::of(0) }; warp_registers],
            flags: vec![Flags { tainted, ..Flags::default() }; count],
            rows: vec![Row([0; 64]); count],
            upper: Vec::new(),
            shadows: Vec::new(),
            first_argument: lane_registers,
            skews: Vec::new(),
        };
        if let Some(last) = interface.buffers.raw.iter().rposition(|buffer| buffer.placement.skew != 0) {
            registers.skews.extend(interface.buffers.raw[..=last].iter().map(|buffer| buffer.placement.skew));
        }
        for (row, argument) in (lane_registers..).zip(&interface.arguments) {
            if let Some(value) = interface.launch_value_in(argument) {
                registers.rows[row].0 = std::array::from_fn(|lane| interface.launch_value(value, seat, lane as u32));
                registers.flags[row] = Flags::default();
                continue;
            }
            if let ArgValue::Uniform(value) = argument.value
                && argument.width <= 32
            {
                registers.rows[row].0.fill((value & low_bits(argument.width)) as u32);
                registers.flags[row] = Flags::default();
                continue;
            }
            for lane in 0..interface.lanes {
                let value = match &argument.value {
                    ArgValue::Uniform(value) => Value::of(*value).cut(argument.width),
                    ArgValue::PerLane(all) => {
                        Value::of(all.get((seat.warp * interface.lanes + lane) as usize).copied().unwrap_or(0))
                            .cut(argument.width)
                    }
                    ArgValue::Pointer(buffer) => registers.address(*buffer),
                };
                registers.set_row(row, lane, value);
            }
        }
        registers
    }

    fn address(&self, buffer: BufferId) -> Value {
        Value::of(pointer_to(buffer) + u64::from(self.skews.get(buffer.index()).copied().unwrap_or(0)))
    }

    /// How many lane registers and warp registers there are.
    pub fn counts(&self) -> (usize, usize) {
        (self.first_argument, self.warp.len())
    }

    #[inline]
    pub fn get(&self, operand: Operand, lane: u32) -> Value {
        match operand {
            Operand::Reg(reg) => self.get_row(reg.index(), lane),
            Operand::Arg(argument) => self.get_row(self.first_argument + argument.index(), lane),
            Operand::Warp(reg) => self.warp[reg],
            Operand::Pred(reg) => Value::partial(self.warp[reg].bits >> lane & 1, self.warp[reg].undefined >> lane & 1),
            Operand::Lane => Value::of(lane.into()),
            Operand::Imm(bits) => Value::of(bits),
            Operand::Address(buffer) => self.address(buffer),
            Operand::Undef => Value::UNDEFINED,
            Operand::Poison => Value::POISON,
        }
    }

    #[inline]
    pub fn set(&mut self, dest: Dest, lane: u32, value: Value) {
        match dest {
            Dest::Reg(reg) => self.set_row(reg.index(), lane, value),
            Dest::Warp(reg) => self.warp[reg] = value,
            Dest::Pred(reg) => {
                self.set_predicate(reg, Mask::lane(lane), value.truth().map(|holds| Mask(u64::from(holds) << lane)))
            }
        }
    }

    /// The short way for what machines do to their masks: 64-bit logic on defined scalars. `None` if it is not that.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    #[inline(always)]
    pub(super) fn compute_mask(&mut self, dest: WarpReg, opcode: Opcode, args: &[Operand; 3]) -> Option<()> {
        let bits = |operand| match operand {
            Operand::Warp(reg) => self.warp[reg].defined(),
            Operand::Imm(bits) => Some(bits),
            _ => None,
        };
        let (a, b) = (bits(args[0])?, bits(args[1])?);
        self.warp[dest] = Value::of(match opcode {
            Opcode::Mov => a,
            Opcode::And => a & b,
            Opcode::Or => a | b,
            Opcode::Xor => a ^ b,
            Opcode::Andn => a & !b,
            Opcode::Ne => (a != b).into(),
            _ => return None,
        });
        Some(())
    }

    /// Sets the bits of the `active` lanes to those of `holds`, or makes them undefined.
    #[inline]
    pub(super) fn set_predicate(&mut self, reg: WarpReg, active: Mask, holds: Option<Mask>) {
        let old = self.warp[reg];
        self.warp[reg] = match holds {
            Some(holds) => Value::partial((old.bits & !active.0) | (holds & active).0, old.undefined & !active.0),
            None => Value::partial(old.bits, old.undefined | active.0),
        };
    }

    #[inline]
    fn get_row(&self, row: usize, lane: u32) -> Value {
        let (flags, column) = (&self.flags[row], lane as usize % 64);
        let mut value = Value::of(self.rows[row].0[column].into());
        if flags.wide.has(lane) {
            value.bits |= u64::from(self.upper[row].0[column]) << 32;
        }
        if flags.tainted.has(lane) {
            value.undefined = if flags.partial.has(lane) { self.shadows[row][column] } else { u64::MAX };
            value.poison = flags.poison.has(lane);
        }
        value
    }

    #[inline]
    fn set_row(&mut self, row: usize, lane: u32, value: Value) {
        let (mask, column) = (Mask::lane(lane), lane as usize % 64);
        self.rows[row].0[column] = value.bits as u32;
        self.make_plain(row, mask);
        let flags = &mut self.flags[row];
        if value.bits >> 32 != 0 {
            flags.wide |= mask;
            self.upper.resize(self.rows.len(), Row([0; 64]));
            self.upper[row].0[column] = (value.bits >> 32) as u32;
        }
        if value.undefined != 0 {
            flags.tainted |= mask;
            if value.poison {
                flags.poison |= mask;
            } else if value.undefined != u64::MAX {
                flags.partial |= mask;
                self.shadows.resize(self.rows.len(), [0; 64]);
                self.shadows[row][column] = value.undefined;
            }
        }
    }

    /// Says that in `lanes` the row is all there is to the register.
    #[inline]
    pub(super) fn make_plain(&mut self, row: usize, lanes: Mask) {
        let flags = &mut self.flags[row];
        if ((flags.wide | flags.tainted) & lanes).any() {
            self.clear_flags(row, lanes);
        }
    }

    #[inline(never)]
    fn clear_flags(&mut self, row: usize, lanes: Mask) {
        let flags = &mut self.flags[row];
        (flags.wide & lanes).iter().for_each(|lane| self.upper[row].0[lane as usize] = 0);
        (flags.partial & lanes).iter().for_each(|lane| self.shadows[row][lane as usize] = 0);
        flags.wide -= lanes;
        flags.tainted -= lanes;
        flags.partial -= lanes;
        flags.poison -= lanes;
    }
}
