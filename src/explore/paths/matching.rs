//! Pairs a program's names with the kernel's, and sorts its operations into the kernel's and added ones.
//!
//! The proof is sound under any one-to-one pairing, so a poor one can only fail.

use index_vec::{Idx, IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::facts::Facts;
use crate::kernel::text::unique;
use crate::kernel::{
    ArgId, ArgValue, BlockId, Buffer, BufferId, Collective, Dest, Mark, Name, Op, OpKind, Operand, Reg, Space,
};
use crate::machine::Code;
use crate::transform::Unsupported;

#[derive(Clone, Copy)]
pub enum Register {
    Kernel(Reg),
    /// The lowering added it. These are numbered from 0.
    Added(usize),
}

/// What an operation of the program is. Blocks and operations are in the kernel's names.
#[derive(Clone, Copy)]
pub enum Role {
    /// It writes only added registers.
    Added,
    /// It writes the kernel's registers or touches memory, so it has to be one of the kernel's.
    Kernel,
    /// A block's mark, and how many operations after it are that block's first ones.
    Block(BlockId, u32),
    Branch(BlockId),
    Exit,
}

pub struct Matching<'a> {
    pub code: &'a Code,
    pub registers: IndexVec<Reg, Register>,
    pub added_registers: usize,
    pub roles: Vec<Role>,
    buffers: IndexVec<BufferId, Option<BufferId>>,
    arguments: IndexVec<ArgId, Option<ArgId>>,
}

/// For each of `ours`, the one of `theirs` that prints the same.
fn by_name<'a, I: Idx>(
    ours: impl Iterator<Item = &'a Name> + Clone,
    theirs: impl Iterator<Item = &'a Name> + Clone,
) -> IndexVec<I, Option<I>> {
    // A lowering keeps the kernel's names in their order, and adds its own after them.
    let count = theirs.clone().count();
    if ours.clone().take(count).eq(theirs.clone()) {
        return ours.enumerate().map(|(index, _)| (index < count).then(|| I::from_usize(index))).collect();
    }
    let ids: FxHashMap<Name, usize> = unique(theirs).zip(0..).collect();
    unique(ours).map(|name| ids.get(&name).copied().map(I::from_usize)).collect()
}

impl<'a> Matching<'a> {
    pub fn of(facts: &Facts, code: &'a Code) -> Result<Matching<'a>, Unsupported> {
        let (kernel, ours, theirs) = (facts.kernel, &code.interface, &facts.kernel.interface);
        let mut added_registers = 0;
        let mut add = || {
            added_registers += 1;
            Register::Added(added_registers - 1)
        };
        let registers = by_name::<Reg>(code.registers.iter(), kernel.registers.iter());
        let registers = registers.iter().map(|reg| reg.map_or_else(&mut add, Register::Kernel)).collect();
        let mut buffers =
            by_name::<BufferId>(ours.buffers.iter().map(|at| &at.name), theirs.buffers.iter().map(|at| &at.name));
        for (paired, ours) in buffers.iter_mut().zip(&ours.buffers) {
            let size = ours.bytes(theirs.lanes);
            paired.take_if(|id| {
                let other = &theirs.buffers[*id];
                // Only an input's contents come from the launch. Any other buffer starts as its own file says.
                let word = |of: &Buffer, index: usize| of.initial.get(index).copied().unwrap_or(0);
                let listed = ours.initial.len().max(other.initial.len()).min(size.div_ceil(4) as usize);
                let starts_alike =
                    ours.space == Space::Input || (0..listed).all(|at| word(ours, at) == word(other, at));
                other.space != ours.space || other.bytes(theirs.lanes) != size || !starts_alike
            });
        }
        let mut arguments =
            by_name::<ArgId>(ours.arguments.iter().map(|at| &at.name), theirs.arguments.iter().map(|at| &at.name));
        for (paired, ours) in arguments.iter_mut().zip(&ours.arguments) {
            paired.take_if(|id| match (&ours.value, &theirs.arguments[*id].value) {
                (&ArgValue::Pointer(ours), &ArgValue::Pointer(theirs)) => buffers[ours] != Some(theirs),
                (a, b) => {
                    std::mem::discriminant(a) != std::mem::discriminant(b) || ours.width != theirs.arguments[*id].width
                }
            });
        }
        let mut matching = Matching { code, registers, added_registers, roles: Vec::new(), buffers, arguments };
        let blocks = by_name(code.blocks.iter(), kernel.blocks.iter().map(|block| &block.name));
        matching.roles =
            (0..code.ops.len()).map(|index| matching.role(facts, &blocks, index)).collect::<Result<_, _>>()?;
        matching.require_marks(facts)?;
        Ok(matching)
    }

    fn role(
        &self,
        facts: &Facts,
        blocks: &IndexVec<BlockId, Option<BlockId>>,
        index: usize,
    ) -> Result<Role, Unsupported> {
        let op = &self.code.ops[index];
        let refusal = |why: &str| Unsupported(format!("`{}` {why}", self.code.spelling().op(op)));
        let block = |id: BlockId| blocks[id].ok_or_else(|| refusal("names no block of the kernel"));
        let writes_kernel =
            matches!(op.dest(), Some(Dest::Reg(reg)) if matches!(self.registers[reg], Register::Kernel(_)));
        Ok(match op.kind {
            OpKind::Mark(Mark::Block(id)) => {
                let pairs = self.code.ops[index + 1..].iter().zip(&facts.kernel.blocks[block(id)?].ops);
                Role::Block(
                    block(id)?,
                    pairs.take_while(|(ours, theirs)| self.op(ours) == Some(**theirs)).count() as u32,
                )
            }
            OpKind::Mark(Mark::Branch(id, _)) => Role::Branch(block(id)?),
            OpKind::Mark(_) => Role::Exit,
            OpKind::Collective { collective: Collective::Readlane | Collective::Writelane, .. } => {
                return Err(refusal("reaches into lanes that are not active"));
            }
            OpKind::Compute { .. }
            | OpKind::Collective { collective: Collective::Ballot | Collective::Activemask, .. }
                if !writes_kernel =>
            {
                Role::Added
            }
            _ if self.op(op).is_some() => Role::Kernel,
            _ => {
                return Err(refusal(
                    "mixes the kernel's data with registers or memory that the kernel does not declare",
                ));
            }
        })
    }

    fn require_marks(&self, facts: &Facts) -> Result<(), Unsupported> {
        let kernel = facts.kernel;
        let mut marked = index_vec![(false, false); kernel.blocks.len()];
        for &role in &self.roles {
            match role {
                Role::Block(id, _) => marked[id].0 = true,
                Role::Branch(id) => marked[id].1 = true,
                _ => {}
            }
        }
        for (id, block) in kernel.blocks.iter_enumerated().filter(|&(id, _)| facts.is_reachable[id]) {
            let missing = match marked[id] {
                (false, _) => ".block",
                (_, false) if block.terminator.condition().is_some() => ".branch",
                _ => continue,
            };
            return Err(Unsupported(format!("the program has no `{missing}` mark for `{}`", block.name)));
        }
        let mut paired = index_vec![false; kernel.registers.len()];
        for register in &self.registers {
            if let Register::Kernel(reg) = *register {
                paired[reg] = true;
            }
        }
        match kernel.registers.indices().find(|&reg: &Reg| facts.widths[reg] > 0 && !paired[reg]) {
            Some(reg) => Err(Unsupported(format!("the program has no register called `{}`", kernel.registers[reg]))),
            None => Ok(()),
        }
    }

    /// The same operand in the kernel's names, if the kernel has it.
    #[inline]
    pub fn operand(&self, operand: Operand) -> Option<Operand> {
        match operand {
            Operand::Reg(reg) => match self.registers[reg] {
                Register::Kernel(reg) => Some(reg.into()),
                Register::Added(_) => None,
            },
            Operand::Warp(_) | Operand::Pred(_) => None,
            Operand::Arg(id) => self.arguments[id].map(Operand::Arg),
            Operand::Address(id) => self.buffers[id].map(Operand::Address),
            _ => Some(operand),
        }
    }

    /// The same operation in the kernel's names, if it mentions only what the kernel has.
    pub fn op(&self, op: &Op) -> Option<Op> {
        let mut op = *op;
        for operand in op.operands_mut() {
            *operand = self.operand(*operand)?;
        }
        if let Some(dest) = op.dest_mut() {
            let Operand::Reg(reg) = self.operand((*dest).into())? else { return None };
            *dest = reg.into();
        }
        if let Some(buffer) = op.location_mut().and_then(|at| at.buffer.as_mut()) {
            *buffer = self.buffers[*buffer]?;
        }
        Some(op)
    }
}
