//! The control instructions of sm_50 to sm_62, for `tokens`.

use super::control::{Assembler, Flow};
use super::decoder::Decoded;
use super::flags;
use crate::machine::tokens::{self, Reason};

impl Flow for tokens::Instr {
    fn decode(a: &mut Assembler<Self>) -> Decoded<bool> {
        let opcode = a.d.statement.opcode;
        if matches!(opcode, "BRA" | "SYNC" | "BRK" | "CONT" | "RET" | "EXIT") {
            a.guard.0.extend(flags::guard(&mut a.d));
        }
        let control = match opcode {
            "BRA" => Self::Bra(a.branch()?),
            "BRX" => Self::Brx(a.jump_table()?),
            "CAL" => Self::Cal(a.label()?),
            "EXIT" => Self::Exit,
            "BAR" => return a.block_barrier().map(|()| true),
            _ => match Reason::ALL.into_iter().find(|reason| <[&str; 2]>::from(reason.mnemonics()).contains(&opcode)) {
                Some(reason) if reason.mnemonics().0 == opcode => Self::Push(reason, a.label()?),
                Some(reason) => Self::Park(reason),
                None => return Ok(false),
            },
        };
        a.push(control);
        Ok(true)
    }
}
