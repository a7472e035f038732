//! Pure operations on defined values of any width, a whole warp at a time. Real kernels spend most of their time on
//! 64-bit addresses, which the 32-bit SIMD path leaves alone.

use super::registers::Row;
use super::scalar::on_bits;
use super::{Mask, Registers};
use crate::kernel::{Dest, Opcode, Operand, low_bits};

/// For fewer lanes than this, one at a time is faster.
const FEWEST_LANES: u32 = 4;

impl Registers {
    /// The first `N` lanes of `operand`, cut to `width`, unless an active one has an undefined bit.
    #[inline(always)]
    fn gather<const N: usize>(&self, operand: Operand, width: u8, active: Mask) -> Option<[u64; N]> {
        let keep = low_bits(width);
        let row = match operand {
            Operand::Reg(reg) => reg.index(),
            Operand::Arg(argument) => self.first_argument + argument.index(),
            Operand::Lane => return Some(std::array::from_fn(|lane| lane as u64 & keep)),
            Operand::Pred(_) => return None,
            _ => return Some([self.get(operand, 0).defined()? & keep; N]),
        };
        let (flags, low) = (self.flags[row], &self.rows[row].0);
        if (flags.tainted & active).any() {
            return None;
        }
        let high = if flags.wide.any() { &self.upper[row].0 } else { &[0; 64] };
        Some(std::array::from_fn(|lane| (u64::from(low[lane]) | u64::from(high[lane]) << 32) & keep))
    }

    #[inline(always)]
    fn scatter<const N: usize>(&mut self, row: usize, values: &[u64; N], active: Mask) {
        let wide = active & Mask((0..N).fold(0, |wide, lane| wide | u64::from(values[lane] >> 32 != 0) << lane));
        if (self.flags[row].tainted & active).any() {
            self.make_plain(row, active);
        }
        let blend = |row: &mut Row, shift: u32| {
            for (lane, (old, new)) in row.0.iter_mut().zip(values).enumerate() {
                *old = if active.0 >> lane & 1 == 1 { (new >> shift) as u32 } else { *old };
            }
        };
        blend(&mut self.rows[row], 0);
        let flags = &mut self.flags[row];
        if (wide | (flags.wide & active)).any() {
            self.upper.resize(self.rows.len(), Row([0; 64]));
            blend(&mut self.upper[row], 32);
            flags.wide = (flags.wide - active) | wide;
        }
    }

    /// `N` is 32 or 64, and takes in every active lane. `None` leaves the operation to the scalar path.
    #[inline(always)]
    pub(super) fn compute_wide<const N: usize>(
        &mut self,
        (dest, opcode, width): (Dest, Opcode, u8),
        args: &[Operand; 3],
        active: Mask,
    ) -> Option<()> {
        let (Dest::Reg(dest), true) = (dest, active.count() >= FEWEST_LANES) else { return None };
        if !opcode.is_pure() || opcode.is_division() {
            return None;
        }
        let operand = |position: usize| self.gather::<N>(args[position], opcode.operand_width(position, width), active);
        let (a, b, c) = (operand(0)?, operand(1)?, operand(2)?);
        if opcode == Opcode::PoisonIf && active.iter().any(|lane| b[lane as usize] != 0) {
            return None;
        }
        let mut results = [0; N];
        // With the opcode known, the compiler makes vector code of each loop.
        macro_rules! each_lane {
            ($($common:ident)*) => {
                match opcode {
                    $(Opcode::$common => {
                        for lane in 0..N {
                            results[lane] = on_bits(Opcode::$common, width, [a[lane], b[lane], c[lane]]).ok()?;
                        }
                    })*
                    _ => {
                        for lane in active.iter().map(|lane| lane as usize) {
                            results[lane] = on_bits(opcode, width, [a[lane], b[lane], c[lane]]).ok()?;
                        }
                    }
                }
            };
        }
        each_lane!(Mov PoisonIf Sext Add Sub Mul And Or Xor Shl Shr Sar Eq Ne Lt Ltu Leu Select);
        self.scatter(dest.index(), &results, active);
        Some(())
    }
}
