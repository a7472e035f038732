//! Lane symmetry for proofs over all paths.
//!
//! With the kernel's data left out, nothing tells lanes apart unless the machine or an added operation
//! does. Where neither does, each state is kept with its lanes sorted, and lanes that are alike in
//! everything take their sides in one order only.

use smallvec::SmallVec;

use super::domain::Now;
use super::matching::{Matching, Role};
use crate::kernel::{Dest, OpKind, Opcode, Operand, WarpReg};
use crate::machine::{Body, Executable, Execution, Pc};
use crate::warp::Mask;

pub struct Symmetry {
    /// The warp registers that hold masks. The others hold numbers.
    masks: Vec<usize>,
}

/// Mixes one more fact into a lane's signature.
#[inline]
fn mix(signature: u64, fact: u64) -> u64 {
    (signature ^ fact).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
}

impl Symmetry {
    pub fn of(program: &dyn Executable, matching: &Matching) -> Option<Symmetry> {
        let (numbers, code) = (program.numbers_if_symmetric()?, matching.code);
        let is_number = |operand| matches!(operand, Operand::Warp(reg) | Operand::Pred(reg) if numbers.contains(&reg));
        let is_mask = |operand| matches!(operand, Operand::Warp(_) | Operand::Imm(0));
        let mut added = code.ops.iter().zip(&matching.roles).filter(|(_, role)| matches!(role, Role::Added));
        let ops_are_blind = added.all(|(op, _)| {
            let is_blind = match (op.kind, op.dest()) {
                (OpKind::Compute { opcode, width, .. }, Some(Dest::Warp(_))) => {
                    let is_bitwise =
                        matches!(opcode, Opcode::Mov | Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Andn);
                    is_bitwise && width == 64 && op.operands().all(is_mask)
                }
                (OpKind::Compute { .. }, _) => !op.operands().any(|operand| matches!(operand, Operand::Warp(_))),
                (_, dest) => matches!(dest, Some(Dest::Warp(_))),
            };
            is_blind && !op.operands().chain(op.dest().map(Operand::from)).any(is_number)
        });
        let rest_is_blind = (0..program.len()).map(|pc| program.outline(Pc::new(pc))).all(|(guard, body)| {
            !matches!(body, Body::Sync(_)) && !guard.0.iter().any(|test| is_number(test.condition))
        });
        let masks = (0..code.warp_registers.len()).filter(|&reg| !numbers.contains(&WarpReg::new(reg)));
        (ops_are_blind && rest_is_blind).then(|| Symmetry { masks: masks.collect() })
    }

    fn each_mask(&self, now: &mut Now, execution: &mut dyn Execution, mut visit: impl FnMut(&mut u64)) {
        execution.each_mask(&mut |mask| visit(&mut mask.0));
        for &reg in &self.masks {
            // A register that is undefined all over is the same in any order.
            if now.warp[reg].undefined != u64::MAX {
                visit(&mut now.warp[reg].bits);
                visit(&mut now.warp[reg].undefined);
            }
        }
        now.zeroed.iter_mut().for_each(|lanes| visit(&mut lanes.0));
        if let Some((_, lanes)) = &mut now.pending {
            visit(&mut lanes.0);
        }
    }

    /// Puts the lanes in the order of their signatures. Any order is sound, so a collision costs only a state.
    pub fn sort(&self, now: &mut Now, execution: &mut dyn Execution) {
        let (count, all) = (now.places.len(), Mask::first(now.places.len() as u32).0);
        let mut buffer = [(0, 0); 64];
        let order = &mut buffer[..count];
        for (lane, entry) in order.iter_mut().enumerate() {
            let added = now.added.iter().skip(lane).step_by(count);
            *entry =
                (added.fold(now.places[lane].signature(), |sum, value| mix(sum, value.bits ^ value.undefined)), lane);
        }
        self.each_mask(now, execution, |&mut mask| {
            if mask & all != 0 && mask & all != all {
                order.iter_mut().for_each(|(signature, lane)| *signature = mix(*signature, mask >> *lane & 1));
            }
        });
        if order.is_sorted() {
            return;
        }
        order.sort_unstable();
        self.each_mask(now, execution, |mask| {
            let old = *mask;
            *mask &= !all;
            for (to, &(_, from)) in order.iter().enumerate() {
                *mask |= (old >> from & 1) << to;
            }
        });
        rearrange(&mut now.places, order);
        now.added.chunks_mut(count).for_each(|register| rearrange(register, order));
    }

    /// The lanes that differ in nothing from the lane below them.
    pub fn twins(&self, now: &mut Now, execution: &mut dyn Execution) -> Mask {
        let count = now.places.len();
        let has_same_data = |&lane: &usize| {
            now.places[lane] == now.places[lane - 1] && now.added.chunks(count).all(|all| all[lane] == all[lane - 1])
        };
        let mut twins: Mask = (1..count).filter(has_same_data).map(|lane| lane as u32).collect();
        if twins.any() {
            self.each_mask(now, execution, |&mut mask| twins -= Mask(mask ^ mask << 1));
        }
        twins
    }
}

fn rearrange<T: Copy>(lanes: &mut [T], order: &[(u64, usize)]) {
    let old = SmallVec::<[T; 8]>::from_slice(lanes);
    lanes.iter_mut().zip(order).for_each(|(lane, &(_, from))| *lane = old[from]);
}
