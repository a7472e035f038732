//! The control instructions of Volta and later GPUs.

use crate::kernel::{Dest, Operand, SyntaxError};
use crate::machine::text::{Fields, Readable};
use crate::machine::{Control, Field, JumpTable, Label};

/// Each acts on the lanes that pass its guard. A `u16` is the number of a Bx register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Instr {
    Bra(Label),
    Brx(JumpTable),
    /// The label is the `BSYNC`, or the instruction after it.
    Bssy(u16, Label),
    Bsync(u16),
    Break(u16),
    /// `BMOV R, Bx`
    Spill(Dest, u16),
    /// `BMOV Bx, R`
    Restore(u16, Operand),
    Yield,
    /// Reads the lanes that have not exited. Real code's `BRA.CONV` and `BRA.DIV` are made from it.
    Live(Dest),
    Warpsync(Operand),
    /// Follows a barrier of the block, and holds its lanes until every live lane has come to one.
    Gather,
    /// Puts the return address in a register, and jumps.
    Call(Dest, Label),
    Ret(Operand),
    Exit,
    /// Real code goes on in a way that the machines cannot follow, so the verdict is `unknown`.
    Unmodelled,
}

impl Instr {
    /// The others move masks through lane registers, or break a tie by lane.
    pub fn treats_lanes_alike(&self) -> bool {
        matches!(self, Instr::Bra(_) | Instr::Bssy(..) | Instr::Bsync(_) | Instr::Break(_) | Instr::Yield | Instr::Exit)
    }
}

impl Control for Instr {
    fn spell(&self) -> (&'static str, Vec<Field>) {
        match *self {
            Instr::Bra(target) => ("BRA", vec![Field::Label(target)]),
            Instr::Brx(ref table) => ("BRX", table.fields()),
            Instr::Bssy(barrier, join) => ("BSSY", vec![Field::Barrier(barrier), Field::Label(join)]),
            Instr::Bsync(barrier) => ("BSYNC", vec![Field::Barrier(barrier)]),
            Instr::Break(barrier) => ("BREAK", vec![Field::Barrier(barrier)]),
            Instr::Spill(dest, barrier) => ("BMOV", vec![Field::Operand(dest.into()), Field::Barrier(barrier)]),
            Instr::Restore(barrier, source) => ("BMOV", vec![Field::Barrier(barrier), Field::Operand(source)]),
            Instr::Yield => ("YIELD", vec![]),
            Instr::Live(dest) => ("LIVE", vec![Field::Operand(dest.into())]),
            Instr::Warpsync(mask) => ("WARPSYNC", vec![Field::Operand(mask)]),
            Instr::Call(link, target) => ("CALL", vec![Field::Operand(link.into()), Field::Label(target)]),
            Instr::Ret(link) => ("RET", vec![Field::Operand(link)]),
            Instr::Gather => ("GATHER", vec![]),
            Instr::Exit => ("EXIT", vec![]),
            Instr::Unmodelled => ("UNMODELLED", vec![]),
        }
    }
}

impl Readable for Instr {
    fn read(mnemonic: &str, fields: &mut Fields) -> Result<Option<Instr>, SyntaxError> {
        Ok(Some(match mnemonic {
            "BRA" => {
                fields.second_guard()?;
                Instr::Bra(fields.label()?)
            }
            "BRX" => Instr::Brx(JumpTable::read(fields)?),
            "BSSY" => Instr::Bssy(fields.barrier()?, fields.label()?),
            "BSYNC" => Instr::Bsync(fields.barrier()?),
            "BREAK" => {
                fields.second_guard()?;
                Instr::Break(fields.barrier()?)
            }
            "BMOV" if fields.at_barrier() => Instr::Restore(fields.barrier()?, fields.operand()?),
            "BMOV" => Instr::Spill(fields.dest()?, fields.barrier()?),
            "YIELD" => Instr::Yield,
            "LIVE" => Instr::Live(fields.dest()?),
            "WARPSYNC" => Instr::Warpsync(fields.operand()?),
            "CALL" => Instr::Call(fields.dest()?, fields.label()?),
            "RET" => Instr::Ret(fields.operand()?),
            "GATHER" => Instr::Gather,
            "EXIT" => Instr::Exit,
            "UNMODELLED" => Instr::Unmodelled,
            _ => return Ok(None),
        }))
    }
}
