//! Which arguments and objects a pointer may be based on.
//!
//! This follows the registers of the finished code backwards. The reader always writes the pointer first among the
//! operands of a step, a cast or a mask, so that needs no types.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::reader::Reader;
use crate::kernel::{BufferId, Collective, Dest, OpKind, Opcode::*, Operand, Operand::Imm, Reg};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    /// One of the pointers that the scope was given.
    Lent(usize),
    Object(BufferId),
    /// It was loaded, or made of an integer.
    Unknown,
}

/// Null and poison have none.
pub type Roots = SmallVec<[Root; 2]>;

#[derive(Default)]
pub struct Origins {
    /// For each register, the operands that it is copied or stepped from, or `None` where it is not.
    sources: IndexVec<Reg, SmallVec<[Option<Operand>; 1]>>,
    /// By scope. What a scope was given is a root of itself.
    found: FxHashMap<(usize, Operand), Roots>,
    /// Steps that have been taken since this was last reset.
    pub work: usize,
}

impl Origins {
    pub fn of(reader: &Reader) -> Origins {
        let mut sources = index_vec![SmallVec::new(); reader.code.kernel.borrow().registers.len()];
        reader.code.visit_ops(|op| {
            let Some(Dest::Reg(dest)) = op.dest() else { return };
            match op.kind {
                _ if reader.pointers.from_integers.contains(&dest) => sources[dest].push(None),
                OpKind::Compute { opcode: Mov | Freeze | PoisonIf | Add | And, args: [first, ..], .. }
                | OpKind::Collective {
                    collective: Collective::Readfirst | Collective::Shuffle,
                    args: [first, _],
                    ..
                } => {
                    sources[dest].push(Some(first));
                }
                OpKind::Compute { opcode: Select, args: [_, a, b], .. } => sources[dest].extend([Some(a), Some(b)]),
                _ => sources[dest].push(None),
            }
        });
        let mut found = FxHashMap::default();
        for (number, scope) in reader.scopes.iter().enumerate() {
            for (index, lent) in scope.pointers.iter().enumerate() {
                found.insert((number, lent.pointer), smallvec::smallvec![Root::Lent(index)]);
            }
        }
        Origins { sources, found, work: 0 }
    }

    /// The roots of `pointer` as `scope` sees them. Scope 0 sees through all inlined calls.
    pub fn roots(&mut self, scope: usize, pointer: Operand) -> Roots {
        let (mut roots, mut seen, mut work) = (Roots::new(), FxHashSet::default(), vec![Some(pointer)]);
        while let Some(next) = work.pop() {
            self.work += 1;
            match next {
                Some(operand) if !seen.insert(operand) => {}
                Some(operand) if self.found.contains_key(&(scope, operand)) => {
                    roots.extend_from_slice(&self.found[&(scope, operand)]);
                }
                Some(Operand::Reg(reg)) => work.extend(self.sources.get(reg).into_iter().flatten()),
                Some(Operand::Address(buffer)) => roots.push(Root::Object(buffer)),
                Some(Imm(0) | Operand::Undef | Operand::Poison) => {}
                _ => roots.push(Root::Unknown),
            }
        }
        roots.sort_unstable();
        roots.dedup();
        self.work += roots.len();
        self.found.insert((scope, pointer), roots.clone());
        roots
    }
}
