//! The rules that a kernel keeps. Everything above this folder relies on them.

use index_vec::{IndexVec, index_vec};

use super::{
    ArgValue, BlockId, Collective, Dest, Dimensions, Interface, Kernel, Line, Op, OpKind, Operand, Term, Terminator,
    limits, low_bits,
};

/// Why a kernel is not valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Malformed {
    /// What is wrong.
    pub message: String,
    /// Where, if the kernel came from text.
    pub line: Line,
}

fn require(holds: bool, line: Line, message: impl FnOnce() -> String) -> Result<(), Malformed> {
    if holds { Ok(()) } else { Err(Malformed { message: message(), line }) }
}

fn within_limit(count: u64, limit: u64, what: &str) -> Result<(), Malformed> {
    require(count <= limit, Line::default(), || format!("{count} {what} are more than the limit of {limit}"))
}

impl Interface {
    pub(crate) fn verify(&self) -> Result<(), Malformed> {
        let nowhere = Line::default();
        require((1..=limits::LANES).contains(&self.lanes), nowhere, || {
            format!("a warp has 1 to {} lanes, not {}", limits::LANES, self.lanes)
        })?;
        within_limit(self.launch.block.map_or(0, Dimensions::count), limits::THREADS.into(), "threads in a block")?;
        within_limit(self.buffers.len() as u64, limits::BUFFERS as u64, "buffers")?;
        within_limit(self.memory_bytes(), limits::MEMORY_BYTES, "bytes of memory")?;
        for argument in &self.arguments {
            let points_nowhere = matches!(argument.value, ArgValue::Pointer(id) if id >= self.buffers.len());
            require((1..=64).contains(&argument.width) && !points_nowhere, nowhere, || {
                format!("argument `{}` needs a width of 1 to 64, and a buffer if it is a pointer", argument.name)
            })?;
        }
        for ensure in &self.ensures {
            for term in [ensure.left, ensure.right] {
                let Term::Word(id, index) = term else { continue };
                let index = u64::from(index.value(self.lanes - 1, self.lanes));
                let buffer = self.buffers.get(id).filter(|buffer| buffer.space.is_observed());
                require(
                    buffer.is_some_and(|buffer| index * 4 + 4 <= buffer.bytes(self.running_threads())),
                    ensure.line,
                    || format!("`ensure` reads word {index}, which is not inside a global or input buffer"),
                )?;
            }
        }
        Ok(())
    }
}

impl Op {
    /// Checks what holds in kernels and machine programs alike.
    pub(crate) fn verify_widths(&self) -> Result<(), Malformed> {
        let float = |width: u8| require(width == 32 || width == 64, self.line, || "a float has 32 or 64 bits".into());
        match self.kind {
            OpKind::Compute { opcode, width, .. } if opcode.is_float() => float(width)?,
            OpKind::Atomic { atomic, at, .. } if atomic.is_float() => float(at.width)?,
            OpKind::Compute { width, .. } => {
                require((1..=64).contains(&width), self.line, || "a width is 1 to 64 bits".into())?;
            }
            _ => {}
        }
        require(self.location().is_none_or(|at| matches!(at.width, 8 | 16 | 32 | 64)), self.line, || {
            "memory is accessed 8, 16, 32 or 64 bits at a time".into()
        })
    }
}

impl Kernel {
    /// Checks that every id is in range, that widths are legal, that routines are kept apart, and
    /// that no size limit is passed.
    pub fn verify(&self) -> Result<(), Malformed> {
        self.interface.verify()?;
        require(!self.blocks.is_empty(), Line::default(), || "a kernel needs at least one block".into())?;
        within_limit(self.blocks.len() as u64, limits::BLOCKS as u64, "blocks")?;
        within_limit(self.registers.len() as u64, limits::REGISTERS as u64, "registers")?;
        let operations = self.blocks.iter().map(|block| block.ops.len() as u64).sum();
        within_limit(operations, limits::OPERATIONS as u64, "operations")?;
        for block in &self.blocks {
            block.ops.iter().try_for_each(|op| self.verify_op(op))?;
            self.verify_terminator(&block.terminator, block.line)?;
        }
        self.routines().map(drop)
    }

    fn verify_terminator(&self, terminator: &Terminator, line: Line) -> Result<(), Malformed> {
        let mut targets = terminator.successors().chain(terminator.callee());
        require(targets.all(|target| target < self.blocks.len()), line, || "a target is no block".into())?;
        if let Terminator::Switch { width, cases, .. } = terminator {
            let fits = (1..=64).contains(width) && cases.iter().all(|(case, _)| *case <= low_bits(*width));
            require(fits, line, || "a switch has a width of 1 to 64 bits, and cases that fit it".into())?;
        }
        terminator.condition().map_or(Ok(()), |condition| self.verify_operand(condition, line))
    }

    fn verify_op(&self, op: &Op) -> Result<(), Malformed> {
        op.verify_widths()?;
        let machine_only =
            matches!(op.kind, OpKind::Mark(_) | OpKind::Collective { collective: Collective::Writelane, .. });
        require(!machine_only, op.line, || "this operation belongs in machine programs, not in kernels".into())?;
        let unused = match &op.kind {
            OpKind::Compute { opcode, args, .. } => &args[opcode.arity()..],
            OpKind::Atomic { atomic, args, .. } => &args[atomic.arity()..],
            OpKind::Collective { collective, args, .. } => &args[collective.arity()..],
            _ => &[],
        };
        require(unused.iter().all(|&operand| operand == Operand::Imm(0)), op.line, || {
            "an operand past an operation's arity is not `Imm(0)`: build it with `Op::compute`".into()
        })?;
        let buffer = op.location().and_then(|at| at.buffer).map(Operand::Address);
        let mut mentioned = op.operands().chain(op.dest().map(<Operand as From<Dest>>::from)).chain(buffer);
        mentioned.try_for_each(|operand| self.verify_operand(operand, op.line))
    }

    fn verify_operand(&self, operand: Operand, line: Line) -> Result<(), Malformed> {
        let known = match operand {
            Operand::Reg(reg) => reg < self.registers.len(),
            Operand::Arg(argument) => argument < self.interface.arguments.len(),
            Operand::Address(buffer) => buffer < self.interface.buffers.len(),
            Operand::Warp(_) | Operand::Pred(_) => false,
            Operand::Lane | Operand::Imm(_) | Operand::Undef | Operand::Poison => true,
        };
        require(known, line, || format!("the kernel has no {operand:?}"))
    }

    /// For each block, the first block of the routine that it belongs to, or `None` if no lane can
    /// get there.
    pub(crate) fn routines(&self) -> Result<IndexVec<BlockId, Option<BlockId>>, Malformed> {
        let mut routine_of = index_vec![None; self.blocks.len()];
        let mut work = vec![(Kernel::ENTRY, Kernel::ENTRY)];
        while let Some((id, routine)) = work.pop() {
            let block = &self.blocks[id];
            let name = &block.name;
            if let Some(other) = routine_of[id].replace(routine) {
                require(other == routine, block.line, || {
                    let (one, other) = (&self.blocks[routine].name, &self.blocks[other].name);
                    format!(
                        "block `{name}` is in two routines, `{one}` and `{other}`: a subroutine is entered only by `call`"
                    )
                })?;
                continue;
            }
            match block.terminator {
                Terminator::Exit => require(routine == Kernel::ENTRY, block.line, || {
                    format!("block `{name}` is in a subroutine, which ends with `ret`, not `exit`")
                })?,
                Terminator::Return => require(routine != Kernel::ENTRY, block.line, || {
                    format!("block `{name}` has `ret`, but nothing calls it: use `exit`")
                })?,
                Terminator::Call { callee, .. } => {
                    require(callee != Kernel::ENTRY, block.line, || "the entry block cannot be called".into())?;
                    work.push((callee, callee));
                }
                _ => {}
            }
            work.extend(block.terminator.successors().map(|next| (next, routine)));
        }
        Ok(routine_of)
    }
}
