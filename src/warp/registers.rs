//! The register file, stored lane by lane so that one SIMD instruction serves eight lanes.
//!
//! The low 32 bits of a register fill one row. Upper halves and partly undefined values are rare,
//! and live in tables that exist only once they are needed.

use index_vec::{IndexVec, index_vec};

use super::{Mask, Value, pointer_to};
use crate::kernel::{ArgValue, BufferId, Dest, Interface, LaunchValue, Opcode, Operand, Seat, WarpReg, low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(32))]
pub(super) struct Row(pub [u32; 64]);

/// The lanes in which a register holds more than its row says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Flags {
    /// Has bits in `upper`.
    pub wide: Mask,
    /// Has an undefined bit. All are, unless the lane is also `word` or `partial`.
    pub tainted: Mask,
    /// Has just its low 32 bits undefined.
    pub word: Mask,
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
                let in_lane = |lane: usize| interface.launch_value(value, seat, lane as u32);
                let differs = matches!(value, LaunchValue::ThreadId(_) | LaunchValue::ThreadNumber);
                registers.rows[row].0 = if differs { std::array::from_fn(in_lane) } else { [in_lane(0); 64] };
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
            match &argument.value {
                ArgValue::Uniform(value) => registers.fill(row, interface.lanes, value & low_bits(argument.width)),
                ArgValue::Pointer(buffer) => registers.fill(row, interface.lanes, registers.address(*buffer).bits),
                ArgValue::PerLane(all) => {
                    for lane in 0..interface.lanes {
                        let value = all.get((seat.warp * interface.lanes + lane) as usize).copied().unwrap_or(0);
                        registers.set_row(row, lane, Value::of(value).cut(argument.width));
                    }
                }
            }
        }
        registers
    }

    /// Sets the first `lanes` of a row that nothing has written.
    fn fill(&mut self, row: usize, lanes: u32, bits: u64) {
        self.make_defined(row, Mask::first(lanes));
        self.rows[row].0[..lanes as usize].fill(bits as u32);
        if bits >> 32 != 0 {
            self.flags[row].wide = Mask::first(lanes);
            self.upper_mut(row).0[..lanes as usize].fill((bits >> 32) as u32);
        }
    }

    fn address(&self, buffer: BufferId) -> Value {
        Value::of(pointer_to(buffer) + u64::from(self.skews.get(buffer.index()).copied().unwrap_or(0)))
    }

    /// About how much memory it takes.
    pub fn size_in_bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.upper[..]) + size_of_val(&self.shadows[..])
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
            value.undefined = if flags.partial.has(lane) {
                self.shadows[row][column]
            } else {
                low_bits(if flags.word.has(lane) { 32 } else { 64 })
            };
            value.poison = flags.poison.has(lane);
        }
        value
    }

    #[inline]
    fn set_row(&mut self, row: usize, lane: u32, value: Value) {
        let (mask, column) = (Mask::lane(lane), lane as usize % 64);
        self.rows[row].0[column] = value.bits as u32;
        if (self.flags[row].tainted & mask).any() {
            self.make_defined(row, mask);
        }
        let (wide, high) = (self.flags[row].wide, (value.bits >> 32) as u32);
        if high != 0 || (wide & mask).any() {
            self.flags[row].wide = if high != 0 { wide | mask } else { wide - mask };
            self.upper_mut(row).0[column] = high;
        }
        if value.undefined != 0 {
            let flags = &mut self.flags[row];
            flags.tainted |= mask;
            if value.poison {
                flags.poison |= mask;
            } else if value.undefined == low_bits(32) {
                flags.word |= mask;
            } else if value.undefined != u64::MAX {
                flags.partial |= mask;
                self.shadows.resize(self.rows.len(), [0; 64]);
                self.shadows[row][column] = value.undefined;
            }
        }
    }

    #[inline]
    pub(super) fn upper_mut(&mut self, row: usize) -> &mut Row {
        if self.upper.is_empty() {
            self.upper = vec![Row([0; 64]); self.rows.len()];
        }
        &mut self.upper[row]
    }

    /// Says that in `lanes` the register has no undefined bit.
    #[inline]
    pub(super) fn make_defined(&mut self, row: usize, lanes: Mask) {
        let flags = &mut self.flags[row];
        (flags.partial & lanes).iter().for_each(|lane| self.shadows[row][lane as usize] = 0);
        flags.tainted -= lanes;
        flags.word -= lanes;
        flags.partial -= lanes;
        flags.poison -= lanes;
    }
}

/// What the fast path asks of many lanes at once.
#[cfg(target_arch = "x86_64")]
impl Registers {
    #[inline]
    pub(super) fn row_of(&self, operand: Operand) -> Option<usize> {
        match operand {
            Operand::Reg(reg) => Some(reg.index()),
            Operand::Arg(argument) => Some(self.first_argument + argument.index()),
            _ => None,
        }
    }

    /// Any pure operation on defined scalars. `None` if it is not that, or does not give a plain value.
    #[inline(never)]
    pub(super) fn compute_scalar(
        &mut self,
        dest: WarpReg,
        opcode: Opcode,
        width: u8,
        args: &[Operand; 3],
    ) -> Option<()> {
        if !opcode.is_pure() || opcode == Opcode::PoisonIf {
            return None;
        }
        let mut bits = [0; 3];
        for position in 0..opcode.arity() {
            bits[position] = self.get(args[position], 0).defined()? & low_bits(opcode.operand_width(position, width));
        }
        self.warp[dest] = Value::of(super::scalar::on_bits(opcode, width, bits).ok()?);
        Some(())
    }

    /// The lanes in which `operand` has an undefined bit.
    #[inline(always)]
    pub(super) fn tainted(&self, operand: Operand) -> Mask {
        if let Some(row) = self.row_of(operand) {
            return self.flags[row].tainted;
        }
        match operand {
            Operand::Imm(_) | Operand::Lane | Operand::Address(_) => Mask::NONE,
            Operand::Pred(reg) => Mask(self.warp[reg].undefined),
            Operand::Warp(reg) if self.warp[reg].undefined == 0 => Mask::NONE,
            _ => Mask(u64::MAX),
        }
    }

    /// Lanes in which `operand` is *blank*: no poison, but undefined in all of its low 32 bits.
    #[inline]
    pub(super) fn blank(&self, operand: Operand) -> Mask {
        let Some(row) = self.row_of(operand) else { return Mask::NONE };
        let flags = &self.flags[row];
        flags.tainted - flags.partial - flags.poison
    }

    /// Sets `lanes` to a 32-bit value of which no bit is defined.
    #[inline]
    pub(super) fn make_blank(&mut self, row: usize, lanes: Mask) {
        self.make_defined(row, lanes);
        let flags = &mut self.flags[row];
        lanes.iter().for_each(|lane| self.rows[row].0[lane as usize] = 0);
        (flags.wide & lanes).iter().for_each(|lane| self.upper[row].0[lane as usize] = 0);
        flags.wide -= lanes;
        flags.tainted |= lanes;
        flags.word |= lanes;
    }
}
