//! The control instructions of Maxwell and Pascal GPUs.

use crate::kernel::SyntaxError;
use crate::machine::text::{Fields, Readable};
use crate::machine::{Control, Field, JumpTable, Label};

/// Why lanes are parked, and so which type of token wakes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    Sync,
    Break,
    Continue,
    Return,
}

impl Reason {
    pub const ALL: [Reason; 4] = [Reason::Sync, Reason::Break, Reason::Continue, Reason::Return];

    /// The instruction that pushes the token, and the one that parks lanes for it.
    pub fn mnemonics(self) -> (&'static str, &'static str) {
        match self {
            Reason::Sync => ("SSY", "SYNC"),
            Reason::Break => ("PBK", "BRK"),
            Reason::Continue => ("PCNT", "CONT"),
            Reason::Return => ("PRET", "RET"),
        }
    }
}

/// Each acts on the lanes that pass its guard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Instr {
    Bra(Label),
    Brx(JumpTable),
    /// Pushes a token that resumes at the label.
    Push(Reason, Label),
    Park(Reason),
    /// Pushes a return token for the next instruction, and jumps.
    Cal(Label),
    Exit,
}

impl Control for Instr {
    fn spell(&self) -> (&'static str, Vec<Field>) {
        match *self {
            Instr::Bra(target) => ("BRA", vec![Field::Label(target)]),
            Instr::Brx(ref table) => ("BRX", table.fields()),
            Instr::Push(reason, resume) => (reason.mnemonics().0, vec![Field::Label(resume)]),
            Instr::Park(reason) => (reason.mnemonics().1, vec![]),
            Instr::Cal(target) => ("CAL", vec![Field::Label(target)]),
            Instr::Exit => ("EXIT", vec![]),
        }
    }
}

impl Readable for Instr {
    fn read(mnemonic: &str, fields: &mut Fields) -> Result<Option<Instr>, SyntaxError> {
        for reason in Reason::ALL {
            match reason.mnemonics() {
                (push, _) if push == mnemonic => return Ok(Some(Instr::Push(reason, fields.label()?))),
                (_, park) if park == mnemonic => return Ok(Some(Instr::Park(reason))),
                _ => {}
            }
        }
        Ok(Some(match mnemonic {
            "BRA" => Instr::Bra(fields.label()?),
            "BRX" => Instr::Brx(JumpTable::read(fields)?),
            "CAL" => Instr::Cal(fields.label()?),
            "EXIT" => Instr::Exit,
            _ => return Ok(None),
        }))
    }
}
