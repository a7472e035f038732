//! Atomics and barriers. Memory is sequentially consistent, so scopes and semantics change nothing.

use super::memory::Pointer;
use super::reader::{Read, Reader, Role, unknown};
use crate::kernel::Collective::Activemask;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Action, Atomic, Barrier, Company, Location, Op, OpKind};
use crate::lift::Build;

const WORKGROUP: u64 = 2;
pub const SUBGROUP: u64 = 3;

impl<'m> Reader<'m> {
    pub fn wait_for_workgroup(&self) {
        self.code.push(Barrier::new(Action::Sync, Company::Block).plain_op());
    }

    /// `OpControlBarrier`
    pub fn barrier(&mut self, scope: &'m str) -> Read {
        match self.literal(scope)? {
            WORKGROUP => self.wait_for_workgroup(),
            SUBGROUP => self.code.push(OpKind::Sync(self.code.across(Activemask, []))),
            _ => return unknown("with such a scope"),
        }
        Ok(())
    }

    /// `OpAtomicNAME`, whose operands follow the pointer's scope and semantics. Gives the old value.
    pub fn atomic(&mut self, name: &str, pointer: &Pointer, operands: &[&'m str]) -> Read<Operand> {
        let (code, of) = (self.code, pointer.of.element()?);
        let at = self.location(pointer, 0, of.stored_width())?;
        // Volatile accesses are compared, and a tool may make an atomic load of a plain one.
        let volatile = self.role == Role::Alone;
        let (atomic, ids) = match (name, operands) {
            ("Load", []) => return Ok(code.result_of(|dest| Op::load(dest, Location { volatile, ..at }))),
            ("IIncrement" | "IDecrement", []) => {
                let atomic = if name == "IIncrement" { Atomic::Add } else { Atomic::Sub };
                return Ok(code.result_of(|old| Op::atomic(old, atomic, at, &[Imm(1)])));
            }
            ("CompareExchange", &[_, new, expected]) => (Atomic::Cas, vec![expected, new]),
            ("Store" | "Exchange", &[value]) => (Atomic::Exch, vec![value]),
            ("IAdd", &[value]) => (Atomic::Add, vec![value]),
            ("ISub", &[value]) => (Atomic::Sub, vec![value]),
            ("SMin", &[value]) => (Atomic::Min, vec![value]),
            ("UMin", &[value]) => (Atomic::Minu, vec![value]),
            ("SMax", &[value]) => (Atomic::Max, vec![value]),
            ("UMax", &[value]) => (Atomic::Maxu, vec![value]),
            ("And", &[value]) => (Atomic::And, vec![value]),
            ("Or", &[value]) => (Atomic::Or, vec![value]),
            ("Xor", &[value]) => (Atomic::Xor, vec![value]),
            ("FAddEXT", &[value]) if of.is_float && of.width > 16 => (Atomic::Fadd, vec![value]),
            _ => return unknown(""),
        };
        let args = ids.into_iter().map(|id| Ok(self.scalar(id)?.0)).collect::<Read<Vec<_>>>()?;
        Ok(code.result_of(|old| Op::atomic(old, atomic, at, &args)))
    }
}
