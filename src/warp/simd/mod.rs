//! The fast path: data operations on a whole warp at once, with AVX2.
//!
//! `words` has the commonest operations on 32 bits, and is inlined into the loop. `wide` and `floats` have the other
//! pure operations, `memory` has the accesses, and `collectives` has votes and shuffles. Each may decline an operation, or leave some lanes, and what is
//! left takes the scalar path. That path is the definition: nothing here traps, and a property test holds the two equal.
//!
//! Only what `words` does is cheap in the [`Budget`](super::Budget). All else costs as much as on the scalar path.

mod collectives;
mod floats;
mod lanes;
mod memory;
#[cfg(test)]
mod tests;
mod wide;
mod words;

use lanes::Active;
use words::is_test;
pub use words::{equals, test};

use super::{Frozen, Mask, Trapped, Warp};
use crate::kernel::{Dest, Op, OpKind, Opcode};

/// Whether this processor can take the fast path.
pub fn is_available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("popcnt")
}

impl Warp {
    /// The `active` lanes all lie in the first `N` chunks of eight.
    #[target_feature(enable = "avx2,fma,popcnt")]
    pub(super) fn run_with_simd<const N: usize>(&mut self, ops: &[Op], active: Mask) -> Trapped<()> {
        self.log.count(ops.len(), active);
        let lanes = Active::<N>::new(active);
        for op in ops {
            let registers = &mut self.data.registers;
            let done = match op.kind {
                OpKind::Compute { dest: Dest::Reg(dest), opcode, width: 32, ref args } => {
                    lanes.compute::<true>(registers, dest.into(), opcode, 32, args)
                }
                OpKind::Compute { dest: Dest::Warp(dest), opcode, width: 64, ref args } => {
                    registers.compute_mask(dest, opcode, args)
                }
                OpKind::Compute { dest: Dest::Pred(dest), opcode, width, ref args } if is_test(opcode, width, args) => {
                    lanes.test_into(registers, dest, opcode, width, args[0])
                }
                OpKind::Compute { dest: dest @ (Dest::Reg(_) | Dest::Pred(_)), opcode, width, ref args } => {
                    lanes.compute::<false>(registers, dest, opcode, width, args)
                }
                OpKind::Mark(mark) => {
                    self.mark(mark, active);
                    continue;
                }
                _ => None,
            };
            if done.is_none() {
                self.run_costly(op, &lanes)?;
            }
        }
        Ok(())
    }

    /// Runs an operation that `words` has declined.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline(never)]
    fn run_costly<const N: usize>(&mut self, op: &Op, lanes: &Active<N>) -> Trapped<()> {
        let active = lanes.mask;
        self.budget.spend(active.count().into())?;
        let left = match op.kind {
            OpKind::Compute { dest: Dest::Warp(dest), opcode, width, ref args } => {
                self.data.registers.compute_scalar(dest, opcode, width, args).map(|()| Mask::NONE)
            }
            OpKind::Compute { dest, opcode, width, ref args } if opcode.is_pure() => {
                let left = lanes.compute_wide(&mut self.data.registers, (dest, opcode, width), args);
                left.map(|left| if left.any() { self.pass_on_undefined(op, left) } else { left })
            }
            OpKind::Load { dest: Dest::Reg(dest), ref from } => self.load_together(op, dest, from, lanes),
            OpKind::Store { ref to, value } => self.store_together(op, to, value, lanes),
            OpKind::Atomic { .. } => self.update_together(op, lanes),
            OpKind::Assume(condition) => {
                (test(&self.data.registers, condition, active) == Some(active)).then_some(Mask::NONE)
            }
            OpKind::Collective { dest, collective, args } => self.collective_together(dest, collective, args, lanes),
            _ => None,
        };
        match left {
            Some(Mask::NONE) => Ok(()),
            Some(left) => self.execute(op, left),
            None => self.execute(op, active),
        }
    }

    /// Does the commonest work on undefined values: a word that nothing has written, such as one of shared memory, is
    /// moved or added to. Gives those of `lanes` in which `op` is something else.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[inline(never)]
    fn pass_on_undefined(&mut self, op: &Op, lanes: Mask) -> Mask {
        use Opcode::*;
        let OpKind::Compute { dest: Dest::Reg(dest), opcode, width: 32, args } = op.kind else { return lanes };
        let is_float = matches!(opcode, Fadd | Fsub | Fmul | Fdiv | Fma | Fmin | Fmax);
        let picks_values = matches!(self.schedule.frozen, Frozen::Narrowly(_));
        if !(matches!(opcode, Mov | Add | Sub) || (is_float && !picks_values)) {
            return lanes;
        }
        let registers = &mut self.data.registers;
        let left = args.iter().fold(Mask::NONE, |left, &arg| left | (registers.tainted(arg) - registers.blank(arg)));
        let done = lanes - left;
        registers.make_blank(dest.index(), done);
        if is_float && done.any() {
            (self.log.widened, self.log.had_undefined_floats) = (true, true);
        }
        lanes - done
    }
}
