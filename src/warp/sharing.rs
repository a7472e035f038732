//! Notices when the order of lanes can matter: two lanes touch one byte, and one of them writes it.
//!
//! Atomics of one kind whose results nobody reads leave the same memory in any order, so they do not count.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::Memory;
use crate::kernel::{Atomic, Dest, Location, Op, OpKind, Operand};

/// The registers that something reads.
#[derive(Clone, Debug, Default)]
pub struct ReadRegisters(Option<Arc<FixedBitSet>>);

impl ReadRegisters {
    /// `conditions` are the operands of branches and other control instructions.
    pub fn of<'a>(
        ops: impl Iterator<Item = &'a Op> + Clone,
        conditions: impl Iterator<Item = Operand>,
    ) -> ReadRegisters {
        if !ops.clone().any(|op| matches!(op.kind, OpKind::Atomic { .. })) {
            return ReadRegisters(None);
        }
        let mut read = FixedBitSet::new();
        for operand in ops.flat_map(Op::operands).chain(conditions) {
            if let Operand::Reg(reg) = operand {
                read.grow_and_insert(reg.index());
            }
        }
        ReadRegisters(Some(Arc::new(read)))
    }

    /// The kind and place of `op`, if it is an atomic whose result nobody looks at.
    fn unread_atomic(&self, op: &Op) -> Option<(Atomic, Location)> {
        let OpKind::Atomic { dest: Dest::Reg(dest), atomic, at, .. } = op.kind else { return None };
        (!self.0.as_ref()?.contains(dest.index())).then_some((atomic, at))
    }

    /// Whether `op` is an exchange that only serves as a store.
    pub(super) fn is_blind_exchange(&self, op: &Op) -> bool {
        matches!(self.unread_atomic(op), Some((Atomic::Exch, _)))
    }

    /// A number that `op` has in common with exactly the accesses that it commutes with.
    pub(super) fn family(&self, op: &Op) -> Option<u8> {
        let (atomic, at) = self.unread_atomic(op)?;
        let operation = match atomic {
            Atomic::Cas | Atomic::Exch | Atomic::Fadd | Atomic::Inc | Atomic::Dec => return None,
            Atomic::Sub => Atomic::Add,
            other => other,
        };
        Some(4 * operation as u8 + (at.width / 8).ilog2() as u8)
    }
}

/// Who has touched one byte, and how.
#[derive(Clone, Copy, Debug, Default)]
struct Touched {
    /// 0 for nobody, else one more than the lane, or `MANY`. Also holds the flag `WRITTEN`.
    who: u8,
    /// The family of all accesses so far, or `NO_FAMILY`.
    family: u8,
}

const MANY: u8 = 0x7f;
const WRITTEN: u8 = 0x80;
const NO_FAMILY: u8 = 0xff;

#[derive(Clone, Debug, Default)]
pub struct Sharing {
    touched: Vec<Touched>,
    read_registers: ReadRegisters,
    /// Whether another order of lanes may give another result.
    pub found: bool,
    /// Whether lanes met at one byte at all, if only with atomics that commute.
    pub is_contended: bool,
}

impl Sharing {
    pub fn new(memory: &Memory, read_registers: ReadRegisters) -> Sharing {
        Sharing { touched: vec![Touched::default(); memory.bytes.len()], read_registers, ..Sharing::default() }
    }

    #[inline]
    pub(super) fn touch(&mut self, at: usize, size: usize, lane: u32, op: &Op) {
        // Atomics that overlap only in part do not commute.
        let family = self.read_registers.family(op).filter(|_| at.is_multiple_of(size)).unwrap_or(NO_FAMILY);
        let (me, written) = (lane as u8 + 1, if op.writes_memory() { WRITTEN } else { 0 });
        for byte in &mut self.touched[at..at + size] {
            let owner = byte.who & MANY;
            byte.family = if owner == 0 || byte.family == family { family } else { NO_FAMILY };
            byte.who = if owner == 0 || owner == me { me } else { MANY } | (byte.who & WRITTEN) | written;
            if byte.who == MANY | WRITTEN {
                self.is_contended = true;
                self.found |= byte.family == NO_FAMILY;
            }
        }
    }
}
